"""Matches the configured servers with keys in a lock."""

import os
import re
from collections.abc import Hashable
from pathlib import Path

from msgspec import Struct

from mcpver.app.configured_sources import ConfiguredSource
from mcpver.app.locking.scope import is_users_own
from mcpver.app.source_reading import SourceRequest
from mcpver.clients.configured_server import ConfiguredServer
from mcpver.clients.launched_package import find_launched_package
from mcpver.lock.lock_file import Lock, LockedServer
from mcpver.sources.spec import Source
from mcpver.support.errors import McpverError
from mcpver.support.secrets.launch_credentials import find_in_setting

_PYTHON_MODULE = re.compile(r"python[\d.]*(?:\.exe)? -m [\w.]+")


class LockTarget(Struct, frozen=True, kw_only=True):
    """One server, with its place in a lock and the clients' entries that stand for it."""

    # Absolute.
    lock_path: Path
    # Its key in that lock, or the one that it would get.
    key: str
    # None if it is not locked yet.
    locked: LockedServer | None
    # An entry comes once for each client that reads its file. A locked server may have none.
    entries: tuple[ConfiguredServer, ...]
    # How to reach the server itself, without its guard, or why that cannot be known.
    request: SourceRequest | McpverError

    @property
    def client_keys(self) -> list[str]:
        """The keys that it has in the clients, sorted."""
        return sorted({entry.key for entry in self.entries})

    @property
    def keys(self) -> set[str]:
        """Every key by which a user may name it."""
        return {self.key, *self.client_keys, *(self.locked.other_keys if self.locked else ())}

    @property
    def is_guarded(self) -> bool:
        """Whether every client reaches it through the guard."""
        return bool(self.entries) and all(entry.guard for entry in self.entries)


class _Server(Struct):
    """The entries that start one server, while its key is being chosen."""

    entries: list[ConfiguredServer]
    request: SourceRequest | McpverError
    key: str = ""


def name_source_for_lock(source: Source) -> str:
    """Name a server for the lock, by its package, its program or its origin. The name has no credential."""
    if source.kind == "file":
        return os.path.basename(source.target)
    if source.kind != "cmd":
        return source.label
    if package := find_launched_package((source.target, *source.arguments)):
        return f"{package.registry}:{package.name}"
    if module := _PYTHON_MODULE.match(" ".join((os.path.basename(source.target), *source.arguments))):
        return f"cmd:{module[0]}"
    # A teammate's script is in another folder.
    arguments = tuple(os.path.basename(word) if os.path.isabs(word) else word for word in source.arguments)
    return Source("cmd", source.target, arguments).label


def match_lock_keys(sources: list[ConfiguredSource], path: Path, lock: Lock) -> list[LockTarget]:
    """Give each server its key in a lock.

    Entries that start the same server share a key. Of different servers under one key, all but one get the key
    with their file added, as in `github@.cursor/mcp.json`.
    """
    servers = _group_same_servers(sources)
    for server in servers:
        qualified = [_qualify_key(entry, path) for entry in server.entries]
        server.key = server.key or next((key for key in qualified if key in lock.servers), "")
    # A key that is locked goes to the server that it was locked for, before any newcomer.
    for server in sorted(servers, key=lambda server: not _has_locked_source(server, lock, path)):
        if not server.key:
            server.key = _choose_key(server, lock, path, taken={other.key for other in servers})
    return [
        LockTarget(
            lock_path=path,
            key=server.key,
            locked=lock.servers.get(server.key),
            entries=tuple(server.entries),
            request=server.request,
        )
        for server in servers
    ]


def list_possible_keys(entry: ConfiguredServer, lock_path: Path) -> tuple[str, str]:
    """Give the keys under which an entry with no guard may have been locked."""
    return _find_plain_key(entry, lock_path), _qualify_key(entry, lock_path)


def _group_same_servers(sources: list[ConfiguredSource]) -> list[_Server]:
    """Group the entries by the server that they start. A wrapped entry keeps the key that it names."""
    by_named_key: dict[str, _Server] = {}
    by_identity: dict[Hashable, _Server] = {}
    readings = [(entry, source.request) for source in sources for entry in source.entries]
    for entry, request in sorted(readings, key=lambda reading: reading[0].guard is None):
        identity = identify_server(entry, request)
        if named_key := entry.guard.value("--server") if entry.guard else "":
            server = by_named_key.setdefault(named_key, _Server([], request, named_key))
            by_identity.setdefault(identity, server)
        else:
            server = by_identity.setdefault(identity, _Server([], request))
        server.entries.append(entry)
    unnamed = [server for server in by_identity.values() if not server.key]
    return [*by_named_key.values(), *unnamed]


def identify_server(entry: ConfiguredServer, request: SourceRequest | McpverError) -> Hashable:
    """Give what makes a server the same in two entries. Another token does not make it another server."""
    if isinstance(request, McpverError):
        return entry.launch
    settings = [*request.settings.env.items(), *request.settings.headers.items()]
    public = frozenset((name, value) for name, value in settings if not any(find_in_setting(name, value)))
    return _identify_source(request.source), request.settings.folder, public


def _identify_source(source: Source) -> Hashable:
    """Leave out how a package's runner is spelled, since each client's instructions spell it differently."""
    words = (source.target, *source.arguments)
    package = find_launched_package(words) if source.kind == "cmd" else None
    if package is None:
        return source
    before, (name, *arguments) = words[1 : package.word_index], words[package.word_index :]
    runner_options = tuple(word for word in before if word not in ("-y", "--yes"))
    return package.registry, runner_options, name.removesuffix("@latest"), tuple(arguments)


def _has_locked_source(server: _Server, lock: Lock, path: Path) -> bool:
    if isinstance(server.request, McpverError):
        return False
    keys = [lock.find_key(_find_plain_key(entry, path)) for entry in server.entries]
    return any(lock.servers[key].source == name_source_for_lock(server.request.source) for key in keys if key)


def _choose_key(server: _Server, lock: Lock, path: Path, taken: set[str]) -> str:
    plain = [_find_plain_key(entry, path) for entry in server.entries]
    locked = [key for key in map(lock.find_key, plain) if key]
    free = [key for key in plain if not lock.find_key(key)]
    candidates = [*locked, *free, *(_qualify_key(entry, path) for entry in server.entries)]
    return next((key for key in candidates if key not in taken), f"{candidates[-1]}#{len(taken)}")


def _find_plain_key(entry: ConfiguredServer, lock_path: Path) -> str:
    """Give an entry's key. The user's own entries for single projects share one lock, so theirs name the project."""
    return _qualify_key(entry, lock_path) if is_users_own(entry) and entry.project else entry.key


def _qualify_key(entry: ConfiguredServer, lock_path: Path) -> str:
    place = entry.file.location.path
    if not is_users_own(entry) and place.is_relative_to(lock_path.parent):
        return f"{entry.key}@{place.relative_to(lock_path.parent).as_posix()}"
    if is_users_own(entry):
        place = entry.project or place
    if place.is_relative_to(Path.home()):
        place = Path("~", os.path.relpath(place, Path.home()))
    return f"{entry.key}@{place.as_posix()}"
