"""Finds the files to audit, and reads those that matter.

A project may have tens of thousands of files, so the walk keeps paths as strings and reads with `os` calls.
"""

import os
import stat
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from pathspec import GitIgnoreSpec

from mcpver.clients.files import ClientFile, FileLocation, detect_syntax, strip_template_suffix
from mcpver.clients.known import CLIENTS
from mcpver.clients.locations import CLIENT_FOLDERS, ClientLocations
from mcpver.clients.servers import select_client_files
from mcpver.support.errors import McpverError
from mcpver.support.progress import track
from mcpver.support.text_encoding import decode_text, encoding_of

MAX_FILE_BYTES = 16 * 1024 * 1024
_NEVER_ENTERED = frozenset({".git", ".hg", ".svn", "node_modules", "__pycache__", ".venv", "site-packages"})
_MARKERS = tuple({marker.encode() for client in CLIENTS for marker in client.markers})
# Each star makes a .gitignore pattern slower to match, and no real pattern has this many.
_MAX_STARS = 6
_SHALLOW_DEPTH = 3
# Without O_NONBLOCK, opening a named pipe would wait for a writer.
_OPEN_FLAGS = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)


class _Gitignore(NamedTuple):
    # The length of its folder's path, with the slash. Its patterns apply to the rest of a path.
    prefix_length: int
    patterns: GitIgnoreSpec


# The .gitignore files that apply in a folder, innermost first.
_Gitignores: TypeAlias = tuple[_Gitignore, ...]


class _Folder(NamedTuple):
    path: str
    gitignores: _Gitignores
    # In an ignored folder, only the clients' own files are read.
    is_ignored: bool


class FileDiscovery:
    """Reads the clients' own files at once, and searches the other files on request."""

    def __init__(self, paths: Sequence[Path]) -> None:
        """Look in `paths`, or without them in the project and the user's own folders."""
        self._locations = ClientLocations()
        self._has_paths = bool(paths)
        self._other_files: list[tuple[str, _Gitignores]] = []
        self._followed_links: set[str] = set()
        self._loaded_paths: set[str] = set()
        # A sentence for each file or folder that could not be read.
        self.problems: list[str] = []
        self.client_files: list[ClientFile] = []
        locations = [] if paths else list(self._locations.shared.values())
        # The files and folders that were searched.
        self.roots = [Path(os.path.abspath(path)) for path in paths or [find_project_folder()]]
        for root in self.roots:
            locations += self._locate_client_files(root)
        for location in dict.fromkeys(locations):
            if file := self._read_client_file(location):
                self.client_files.append(file)
        self.client_files += self._read_named_files(self.client_files)

    def search_other_files(self, names: Collection[str], keys: Collection[str]) -> list[ClientFile]:
        """Read the other files that have one of these tool names, or that look like a client's rules.

        No file is returned twice, even by separate calls.
        """
        names_by_start = _group_by_first_word(name.encode(errors="replace") for name in names)
        key_bytes = [key.encode(errors="replace") for key in keys]
        files = []
        for path, gitignores in track(self._other_files, "Searching the files"):
            try:
                data = _read_file(path)
            except OSError:
                continue
            content = _make_searchable(data)
            is_wanted = _has_any_name(content, names_by_start) or _looks_like_rules(path, content, key_bytes)
            if not is_wanted or _is_ignored(path, gitignores):
                continue
            if file := self._decode_once(self._locations.locate(Path(path)), data):
                files.append(file)
        return files + self._read_named_files(files)

    def _read_named_files(self, files: list[ClientFile]) -> list[ClientFile]:
        """Read the files of rules that these name. With a PATH, only those inside it are read."""
        named = []
        for client in CLIENTS:
            for file in select_client_files(client, files):
                for path in client.find_named_files(file):
                    is_in_scope = not self._has_paths or any(map(path.is_relative_to, self.roots))
                    if is_in_scope and os.path.lexists(path):
                        location = self._locations.locate(path)
                        location.owners.add(client.id)
                        named.append(self._read_client_file(location))
        return [file for file in named if file]

    def _locate_client_files(self, path: Path) -> list[FileLocation]:
        if not os.path.lexists(path):
            raise McpverError(f"there is no file or folder {self._locations.label(path)}; check the PATH")
        if path.is_dir():
            return [self._locations.locate(found) for found in self._walk(path)]
        location = self._locations.locate(path)
        location.is_named = True
        return [location]

    def _read_client_file(self, location: FileLocation) -> ClientFile | None:
        try:
            data = _read_file(str(location.path))
        except OSError as error:
            self._note_unreadable(location.path, error)
            return None
        return self._decode_once(location, data)

    def _note_unreadable(self, path: Path, error: OSError) -> None:
        self.problems.append(f"{self._locations.label(path)}: it cannot be read ({error.strerror})")

    def _decode_once(self, location: FileLocation, data: bytes) -> ClientFile | None:
        """Decode a file, unless it was already loaded, perhaps through a link."""
        real_path = os.path.realpath(location.path)
        if real_path in self._loaded_paths:
            return None
        self._loaded_paths.add(real_path)
        encoding = encoding_of(data)
        # A repair must write invalid UTF-8 bytes back as they were.
        errors = "surrogateescape" if encoding.startswith("utf-8") else "replace"
        return ClientFile(location, decode_text(data, errors), encoding)

    def _walk(self, top: Path) -> Iterator[Path]:
        """Yield the clients' own files, even if git ignores them, and remember the others for a search."""
        # A home folder is not a project, and holds the clients' logs and caches.
        is_shallow = top in (Path.home(), Path(top.anchor)) and not self._has_paths
        waiting = [_Folder(top.as_posix().rstrip("/"), _read_gitignores_above(top), is_ignored=False)]
        for folder in waiting:
            entries = self._list_folder(folder.path)
            gitignores = folder.gitignores
            if any(entry.name == ".gitignore" for entry in entries):
                gitignores = (*_read_gitignore(folder.path), *gitignores)
            steps = folder.path.split("/")[len(top.parts) - 1 :]
            is_in_client_folder = not CLIENT_FOLDERS.isdisjoint(steps)
            is_too_deep = is_shallow and len(steps) > _SHALLOW_DEPTH
            for entry in entries:
                path = f"{folder.path}/{entry.name}"
                is_client_entry = is_in_client_folder or entry.name in CLIENT_FOLDERS
                if entry.is_dir(follow_symlinks=False) or (is_client_entry and self._follow_link(entry, top)):
                    if is_too_deep or entry.name in _NEVER_ENTERED:
                        continue
                    is_ignored = folder.is_ignored or is_shallow or _is_ignored(f"{path}/", gitignores)
                    if is_client_entry or not is_ignored:
                        waiting.append(_Folder(path, gitignores, is_ignored or entry.is_symlink()))
                elif self._locations.is_client_path(strip_template_suffix(path)):
                    yield Path(path)
                elif not folder.is_ignored and entry.is_file(follow_symlinks=False):
                    self._other_files.append((path, gitignores))

    def _list_folder(self, path: str) -> list[os.DirEntry[str]]:
        try:
            return sorted(os.scandir(f"{path}/"), key=lambda entry: entry.name)
        except OSError as error:
            if not CLIENT_FOLDERS.isdisjoint(path.split("/")):
                self._note_unreadable(Path(path), error)
            return []

    def _follow_link(self, entry: os.DirEntry[str], top: Path) -> bool:
        """Tell whether this is a link to a folder that has not been entered, and remember that it now is."""
        if not entry.is_symlink():
            return False
        target = os.path.realpath(entry.path)
        is_new = target not in self._followed_links
        self._followed_links.add(target)
        return is_new and os.path.isdir(target) and not top.is_relative_to(target)


def find_project_folder() -> Path:
    """Find the repository around here, unless it only holds a home folder's dotfiles. Else give this folder."""
    here = Path.cwd()
    for folder in (here, *here.parents):
        if (folder / ".git").exists() and folder != Path.home():
            return folder
    return here


def _read_file(path: str) -> bytes:
    descriptor = os.open(path, _OPEN_FLAGS)
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            raise OSError(0, "it is no ordinary file")
        if status.st_size > MAX_FILE_BYTES:
            raise OSError(0, f"it holds more than the limit of {MAX_FILE_BYTES // 2**20} MiB")
        return os.read(descriptor, status.st_size)
    finally:
        os.close(descriptor)


def _group_by_first_word(names: Iterable[bytes]) -> dict[bytes, list[bytes]]:
    """Group names by their start, as in `get_`. Many tools share few verbs, so one search rules out many names."""
    groups: dict[bytes, list[bytes]] = {}
    for name in names:
        first_word, separator, _ = name.partition(b"_" if b"_" in name else b"-")
        groups.setdefault(first_word + separator, []).append(name)
    return groups


def _has_any_name(content: bytes, names_by_start: dict[bytes, list[bytes]]) -> bool:
    return any(
        name in content for start, names in names_by_start.items() if start in content for name in names
    )


def _make_searchable(data: bytes) -> bytes:
    """Give a text file's content as UTF-8, and nothing for a binary file."""
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        return decode_text(data, "replace").encode()
    return b"" if b"\0" in data[:4096] else data


def _looks_like_rules(path: str, content: bytes, keys: list[bytes]) -> bool:
    if not detect_syntax(path) and not content.startswith(b"#!"):
        return False
    if b"mcp" not in content.lower() and not any(key in content for key in keys):
        return False
    return any(marker in content for marker in _MARKERS)


def _read_gitignores_above(folder: Path) -> _Gitignores:
    """Read the .gitignore files of a folder's parents, up to the top of its repository."""
    if (folder / ".git").exists():
        return ()
    for count, parent in enumerate(folder.parents, 1):
        if (parent / ".git").exists():
            parents = folder.parents[:count]
            return tuple(found for above in parents for found in _read_gitignore(above.as_posix()))
    return ()


def _read_gitignore(folder: str) -> _Gitignores:
    try:
        text = decode_text(_read_file(f"{folder}/.gitignore"), "replace")
    except OSError:
        return ()
    patterns: list[Any] = []
    for line in text.splitlines():
        if line.count("*") <= _MAX_STARS:
            # Git skips an invalid pattern too.
            with suppress(ValueError):
                patterns += GitIgnoreSpec.from_lines([line]).patterns
    return (_Gitignore(len(folder) + 1, GitIgnoreSpec(patterns)),) if patterns else ()


def _is_ignored(path: str, gitignores: _Gitignores) -> bool:
    for prefix_length, patterns in gitignores:
        is_ignored = patterns.check_file(path[prefix_length:]).include
        if is_ignored is not None:
            return is_ignored
    return False
