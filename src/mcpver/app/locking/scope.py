"""Which servers and which locks a command is about."""

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from mcpver.clients.configured_server import ConfiguredServer
from mcpver.clients.server_variables import EntryVariables
from mcpver.lock.locations import find_guard_lock, find_user_lock
from mcpver.lock.lock_file import LOCK_FILE_NAME
from mcpver.sources.settings import SourceSettings
from mcpver.sources.spec import Source
from mcpver.support.errors import McpverError


class LockScope(Struct, frozen=True, kw_only=True):
    """The options that `lock`, `status`, `accept` and `upgrade` share."""

    # Where the clients' files are. Default: this project and the clients' own folders.
    paths: Sequence[Path] = ()
    lock: Path | None = None
    # Keys in the clients or in the lock. None stands for every server.
    keys: Sequence[str] = ()
    is_user: bool = False
    # Stands in for the entry of the one server in `keys`.
    source: Source | None = None
    # The configured servers may be started without a question.
    connects: bool = False
    settings: SourceSettings = SourceSettings()

    def __post_init__(self) -> None:
        if self.source and len(self.keys) != 1:
            raise McpverError("--source stands for one server; name it with --server KEY, once")

    def choose_lock(self, project: Path) -> Path:
        """Give the absolute path of the lock that these options name, or else of the project's."""
        if self.lock:
            return Path(os.path.abspath(self.lock))
        return find_user_lock() if self.is_user else project / LOCK_FILE_NAME


def is_users_own(entry: ConfiguredServer) -> bool:
    """Tell whether an entry comes from the user's or the administrator's files, and not from a project's."""
    return entry.file.location.level != "project"


def find_entry_folder(entry: ConfiguredServer, workspace: Path) -> Path:
    """Give the folder in which an entry's server runs. Raises McpverError if only its client knows."""
    variables = EntryVariables(entry, entry.project or workspace, {})
    return Path(os.path.abspath(variables.expand_path(entry.cwd or ".")))


def find_wrapped_lock(entry: ConfiguredServer, workspace: Path) -> Path | None:
    """Give the lock that a wrapped entry names. Gives None if it is not wrapped, or only its client knows."""
    if entry.guard is None:
        return None
    try:
        written = EntryVariables(entry, entry.project or workspace, {}).expand(entry.guard.value("--lock"))
        return find_guard_lock(Path(written) if written else None, find_entry_folder(entry, workspace))
    except McpverError:
        return None


def is_same_file(first: Path, second: Path) -> bool:
    """Tell whether two paths lead to one file, which need not exist."""
    return os.path.realpath(first) == os.path.realpath(second)
