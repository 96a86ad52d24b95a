"""Where the clients keep their files."""

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path

from mcpver.clients.files import FileLevel, FileLocation
from mcpver.clients.known import CLIENTS

_PATHS = [(client, re.compile(f"(?:^|/)(?:{client.paths})$")) for client in CLIENTS if client.paths]
_ANY_PATH = re.compile("|".join(f"(?:/(?:{client.paths})$)" for client, _ in _PATHS))
# Git often ignores these, and a dotfile manager may make them links.
CLIENT_FOLDERS = frozenset(name for client, _ in _PATHS for name in re.findall(r"\\(\.\w+)/", client.paths))


class ClientLocations:
    """For Linux, macOS and Windows at once: a folder of another system is simply not there."""

    def __init__(self) -> None:
        self._here = Path.cwd()
        self.known: dict[Path, FileLocation] = {}
        for client in CLIENTS:
            levels: tuple[tuple[FileLevel, tuple[str, ...]], ...] = (
                ("user", tuple(client.user_files)),
                ("managed", tuple(client.managed_files)),
            )
            for level, patterns in levels:
                for path in (path for pattern in patterns for path in _found(pattern)):
                    place = self.known.setdefault(path, FileLocation(path, self.label(path), level))
                    place.owners.add(client.id)
        self._known_paths = {place.posix for place in self.known.values()}

    def label(self, path: Path) -> str:
        return (path.relative_to(self._here) if path.is_relative_to(self._here) else path).as_posix()

    def is_a_clients(self, posix: str) -> bool:
        return posix in self._known_paths or bool(_ANY_PATH.search(posix))

    def of(self, path: Path) -> FileLocation:
        if path in self.known:
            return self.known[path]
        place = FileLocation(path, self.label(path))
        for client, pattern in _PATHS:
            if found := pattern.search(place.posix):
                place.owners.add(client.id)
                if place.posix == path.as_posix():
                    place.project = place.posix[: found.start()] + "/"
                    is_managed = client.managed_paths and re.search(client.managed_paths, place.posix)
                    place.level = "managed" if is_managed else place.level
        return place


def _found(pattern: str) -> Iterator[Path]:
    home = glob.escape(Path.home().as_posix())
    config = _variable("XDG_CONFIG_HOME") or f"{home}/.config"
    apps = (config, f"{home}/Library/Application Support", _variable("APPDATA") or f"{home}/AppData/Roaming")
    for app in dict.fromkeys(apps if "{app}" in pattern else [""]):
        text = pattern.replace("{home}", home).replace("{config}", config).replace("{app}", app)
        text = re.sub(r"^\{([A-Z_]+)\|(.*)\}", lambda found: _variable(found[1]) or found[2], text)
        # Three levels in place of any depth, which a loop of links would make endless.
        for depth in ("", "*/", "*/*/") if "**/" in text else [""]:
            yield from map(Path, sorted(glob.glob(text.replace("**/", depth))) if os.path.isabs(text) else ())


def _variable(name: str) -> str:
    return glob.escape(Path(os.environ[name]).absolute().as_posix()) if os.environ.get(name) else ""
