"""Finds the files to audit, and reads those that matter."""

import json
import os
import stat
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

from pathspec import GitIgnoreSpec

from mcpver.clients.files import ClientFile, FileLocation, detect_syntax, strip_template_suffix
from mcpver.clients.known import CLIENTS
from mcpver.clients.locations import CLIENT_FOLDERS, ClientLocations
from mcpver.support.errors import McpverError

MAX_FILE_BYTES = 16 * 1024 * 1024
_NEVER_ENTERED = frozenset({".git", ".hg", ".svn", "node_modules", "__pycache__", ".venv", "site-packages"})
_MARKERS = tuple({marker.encode() for client in CLIENTS for marker in client.markers})
# A pattern takes a time that grows with each star, and no real one has this many.
_MAX_STARS = 6
_SHALLOW_DEPTH = 3

# Each .gitignore above a file, with the length of its folder's path. The innermost is first.
_Ignores: TypeAlias = tuple[tuple[int, GitIgnoreSpec], ...]


class FileDiscovery:
    def __init__(self, paths: Sequence[Path]) -> None:
        """Only `paths`; or without them, the project and the user's own folders."""
        self._places, self._has_paths = ClientLocations(), bool(paths)
        self.problems: list[str] = []
        self._others: list[tuple[str, _Ignores]] = []
        self._entered: set[str] = set()
        own = [] if paths else list(self._places.known.values())
        for path in (Path(os.path.abspath(path)) for path in paths or [_project()]):
            if not os.path.lexists(path):
                raise McpverError(f"there is no file or folder {self._places.label(path)}; check the PATH")
            if path.is_dir():
                own += map(self._places.of, self._walk(path))
            else:
                own.append(self._places.of(path))
                own[-1].is_named = True
        self._loaded: set[str] = set()
        self.configs = [file for place in dict.fromkeys(own) if (file := self._config(place))]

    def others(self, names: Collection[str], key: str) -> list[ClientFile]:
        """Those that have one of these names, or the look of a client's rules."""
        words, files = [name.encode(errors="replace") for name in names], []
        for path, ignores in self._others:
            try:
                data = _read(path)
            except OSError:
                continue
            if data.startswith((b"\xff\xfe", b"\xfe\xff")):
                text = data.decode("utf-16", "replace").encode()
            else:
                text = b"" if b"\0" in data[:4096] else data
            is_wanted = any(word in text for word in words) or (
                (detect_syntax(path) or text.startswith(b"#!"))
                and (b"mcp" in text.lower() or key.encode(errors="replace") in text)
                and any(marker in text for marker in _MARKERS)
            )
            if (
                is_wanted
                and not _is_ignored(path, ignores)
                and (file := self._file(self._places.of(Path(path)), data))
            ):
                files.append(file)
        return files

    def _config(self, place: FileLocation) -> ClientFile | None:
        try:
            return self._file(place, _read(str(place.path)))
        except OSError as error:
            self.problems.append(f"{place.label}: it cannot be read ({error.strerror})")
            return None

    def _file(self, place: FileLocation, data: bytes) -> ClientFile | None:
        real = os.path.realpath(place.path)
        if real in self._loaded:
            return None
        self._loaded.add(real)
        encoding = json.detect_encoding(data)
        return ClientFile(
            place, data.decode(encoding, "surrogateescape" if "8" in encoding else "replace"), encoding
        )

    def _walk(self, top: Path) -> Iterator[Path]:
        """Gives the clients' own files, even if git ignores them, and notes the others for later."""
        # A home folder is no project, and holds the clients' logs and caches.
        is_shallow = top in (Path.home(), Path(top.anchor)) and not self._has_paths
        waiting = [(top.as_posix().rstrip("/"), _ignores_above(top), False)]
        for folder, ignores, is_ignored in waiting:
            try:
                entries = sorted(os.scandir(f"{folder}/"), key=lambda entry: entry.name)
            except OSError as error:
                if not CLIENT_FOLDERS.isdisjoint(folder.split("/")):
                    self.problems.append(
                        f"{self._places.label(Path(folder))}: it cannot be read ({error.strerror})"
                    )
                continue
            if any(entry.name == ".gitignore" for entry in entries):
                ignores = (*_ignores_in(folder), *ignores)
            steps = folder.split("/")[len(top.parts) - 1 :]
            is_clients = not CLIENT_FOLDERS.isdisjoint(steps)
            for entry in entries:
                path = f"{folder}/{entry.name}"
                is_link_to_follow = entry.is_symlink() and (is_clients or entry.name in CLIENT_FOLDERS)
                if entry.is_dir(follow_symlinks=False) or (
                    is_link_to_follow and self._is_new_folder(path, top)
                ):
                    is_out = is_ignored or is_shallow or _is_ignored(f"{path}/", ignores)
                    if is_shallow and len(steps) > _SHALLOW_DEPTH:
                        continue
                    if entry.name not in _NEVER_ENTERED and (
                        not is_out or is_clients or entry.name in CLIENT_FOLDERS
                    ):
                        waiting.append((path, ignores, is_out or entry.is_symlink()))
                elif self._places.is_a_clients(strip_template_suffix(path)):
                    yield Path(path)
                elif not is_ignored and entry.is_file(follow_symlinks=False):
                    self._others.append((path, ignores))

    def _is_new_folder(self, link: str, top: Path) -> bool:
        real = os.path.realpath(link)
        is_new = os.path.isdir(real) and real not in self._entered and not top.is_relative_to(real)
        self._entered.add(real)
        return is_new


def _project() -> Path:
    """The repository around here, unless that is only a home folder's dotfiles; or else this folder."""
    here = Path.cwd()
    return next((f for f in (here, *here.parents) if (f / ".git").exists() and f != Path.home()), here)


def _read(path: str) -> bytes:
    # Without waiting, in case it is a pipe.
    descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0))
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            raise OSError(0, "it is no ordinary file")
        if status.st_size > MAX_FILE_BYTES:
            raise OSError(0, f"it holds more than the limit of {MAX_FILE_BYTES // 2**20} MiB")
        return os.read(descriptor, status.st_size)
    finally:
        os.close(descriptor)


def _ignores_above(folder: Path) -> _Ignores:
    """Up to the top of its repository."""
    line = [folder, *folder.parents]
    top = next((index for index, parent in enumerate(line) if (parent / ".git").exists()), 0)
    return tuple(found for parent in line[1 : top + 1] for found in _ignores_in(parent.as_posix()))


def _ignores_in(folder: str) -> _Ignores:
    patterns: list[Any] = []
    with suppress(OSError):
        for line in _read(f"{folder}/.gitignore").decode("utf-8-sig", "replace").splitlines():
            with suppress(ValueError):
                patterns += GitIgnoreSpec.from_lines([line] * (line.count("*") <= _MAX_STARS)).patterns
    return ((len(folder) + 1, GitIgnoreSpec(patterns)),) if patterns else ()


def _is_ignored(path: str, ignores: _Ignores) -> bool:
    verdicts = (spec.check_file(path[start:]).include for start, spec in ignores)
    return next((verdict for verdict in verdicts if verdict is not None), False)
