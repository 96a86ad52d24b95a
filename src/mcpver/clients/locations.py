"""Where the clients keep their files."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from mcpver.clients.client import Client
from mcpver.clients.files import FileLevel, FileLocation
from mcpver.clients.known import CLIENTS

# Settings that no audit can read, so that the user must check them.
SETTINGS_OUTSIDE_FILES = "claude.ai's connector controls or VS Code's saved approvals"

_PATHS = [(client, re.compile(f"(?:^|/)(?:{client.paths})$")) for client in CLIENTS if client.paths]
_ANY_PATH = re.compile("|".join(f"(?:/(?:{client.paths})$)" for client, _ in _PATHS))
# Folders such as `.claude`. Git often ignores these, and a dotfile manager may make them links.
CLIENT_FOLDERS = frozenset(name for client, _ in _PATHS for name in re.findall(r"\\(\.\w+)/", client.paths))


class ClientLocations:
    """Tells which clients read the file at a path.

    It looks in the folders of Linux, macOS and Windows at once, since those of another system do not exist.
    """

    def __init__(self) -> None:
        self._here = Path.cwd()
        # The user's and the administrator's files that exist on this machine.
        self.shared: dict[Path, FileLocation] = {}
        for client in CLIENTS:
            self._add_shared_files(client, "user", client.user_files)
            self._add_shared_files(client, "managed", client.managed_files)
        self._shared_paths = {location.posix for location in self.shared.values()}

    def label(self, path: Path) -> str:
        """Give a path as reports show it: relative, if it is inside the current folder."""
        return (path.relative_to(self._here) if path.is_relative_to(self._here) else path).as_posix()

    def is_client_path(self, posix: str) -> bool:
        """Tell whether any client reads the file at this path."""
        return posix in self._shared_paths or bool(_ANY_PATH.search(posix))

    def locate(self, path: Path) -> FileLocation:
        """Work out the clients, the project and the level of the file at a path."""
        if path in self.shared:
            return self.shared[path]
        location = FileLocation(path, self.label(path))
        is_template = location.posix != path.as_posix()
        for client, pattern in _PATHS:
            found = pattern.search(location.posix)
            if not found:
                continue
            location.owners.add(client.id)
            if is_template:
                continue
            location.project = location.posix[: found.start()] + "/"
            if client.managed_paths and re.search(client.managed_paths, location.posix):
                location.level = "managed"
        return location

    def _add_shared_files(self, client: Client, level: FileLevel, patterns: Sequence[str]) -> None:
        for pattern in patterns:
            for path in _find_paths(pattern):
                location = self.shared.setdefault(path, FileLocation(path, self.label(path), level))
                location.owners.add(client.id)
                location.found_by.add(pattern)


def _find_paths(pattern: str) -> Iterator[Path]:
    for expanded in _expand_placeholders(pattern):
        if not os.path.isabs(expanded):
            continue
        # Three levels stand in for any depth, which a loop of links would make endless.
        depths = ("", "*/", "*/*/") if "**/" in expanded else ("",)
        for depth in depths:
            yield from map(Path, sorted(glob.glob(expanded.replace("**/", depth))))


def _expand_placeholders(pattern: str) -> Iterator[str]:
    """Fill in {home}, {config} and {VARIABLE|default}. With {app}, there is a result for each system."""
    home = glob.escape(Path.home().as_posix())
    config = _read_folder_variable("XDG_CONFIG_HOME") or f"{home}/.config"
    windows = _read_folder_variable("APPDATA") or f"{home}/AppData/Roaming"
    app_folders = [config, f"{home}/Library/Application Support", windows]
    pattern = pattern.replace("{home}", home).replace("{config}", config)
    for text in dict.fromkeys(pattern.replace("{app}", folder) for folder in app_folders):
        yield re.sub(r"^\{([A-Z_]+)\|(.*)\}", lambda found: _read_folder_variable(found[1]) or found[2], text)


def _read_folder_variable(name: str) -> str:
    value = os.environ.get(name)
    return glob.escape(Path(value).absolute().as_posix()) if value else ""
