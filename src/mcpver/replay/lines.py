"""The JSON values in transcript files, with their lines. Streamed, so that memory does not grow with a file."""

import gzip
import io
import json
import os
import re
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from mcpver.model.errors import McpverError
from mcpver.model.json_value import MAX_BYTES, TOO_LARGE, Json, TooDeepError, parse, parse_at

# With the number that rotation adds, and the suffix that gzip does.
_TRANSCRIPT = re.compile(r"(.*\.(?:jsonl|ndjson|json|log))(?:\.(\d+))?(?:\.gz)?", re.I | re.S)
_START_OF_JSON = re.compile(r'\[?\{\s*"')
_UNDECODED = re.compile("[\udc80-\udcff]")
_MOST_PROBLEMS = 20


class Problems:
    """The lines that could not be read. The first few are kept, and the rest counted."""

    def __init__(self) -> None:
        self.count = 0
        self.first: list[tuple[str, int, str]] = []

    def add(self, file: str, line: int, cause: str) -> None:
        self.count += 1
        self.first += [(file, line, cause)] * (len(self.first) < _MOST_PROBLEMS)

    def extend(self, other: "Problems") -> None:
        self.count += other.count
        self.first = sorted([*self.first, *other.first])[:_MOST_PROBLEMS]


def files_in(paths: Sequence[Path]) -> list[Path]:
    """In the order given. A folder gives its transcripts by name, and the rotated parts of one oldest first."""
    files: list[Path] = []
    for path in paths:
        if path.is_dir():
            found = sorted(_transcripts_under(path))
            if not found:
                raise McpverError(f"{path} holds no .jsonl, .json or .log file; name the transcript itself")
            files += [file for *_, file in found]
        elif path.is_file():
            files.append(path)
        elif path.exists():
            raise McpverError(f"{path} is no regular file, and a transcript is read twice; save it first")
        else:
            raise McpverError(f"there is no transcript {path}; record one with mcpver proxy --record {path}")
    return list({os.path.realpath(file): file for file in files}.values())


def _transcripts_under(folder: Path) -> Iterator[tuple[Path, int, Path]]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        # `gzip --keep` leaves both, and a write in them would be sent twice.
        for name in set(names) - {f"{name}.gz" for name in names}:
            if (match := _TRANSCRIPT.fullmatch(name)) and name[0] != "." and Path(parent, name).is_file():
                yield Path(parent, match[1]), -int(match[2] or 0), Path(parent, name)


def values_in(path: Path, problems: Problems) -> Iterator[tuple[int, str, Json]]:
    """Each value with its line, and the text that a logger put before it."""
    file, prose, is_a_log = str(path), Problems(), False
    for number, text in _documents(_lines(path, problems)):
        try:
            if not text.isascii() and _UNDECODED.search(text):
                problems.add(file, number, "is not UTF-8")
                continue
            value = parse(text)
        except TooDeepError as error:
            problems.add(file, number, f"holds {error}")
        except ValueError:
            text = text.strip().lstrip("\ufeff")
            if not text or text.startswith(("#", "//")):
                continue
            found, is_cut = _embedded(text)
            yield from ((number, prefix, value) for prefix, value in found)
            is_a_log = is_a_log or any(prefix for prefix, _ in found)
            if is_cut and (text[0] in "{[" or '"jsonrpc"' in text) and not (found and found[0][0]):
                problems.add(file, number, "is broken or cut off")
            elif not found:
                prose.add(file, number, "is not JSON")
        else:
            yield number, "", value
    # Between the messages of a log, other lines are to be expected.
    if not is_a_log:
        problems.extend(prose)


def _embedded(text: str) -> tuple[list[tuple[str, Json]], bool]:
    """The objects in a line that holds more than one, and whether one of them is broken."""
    found: list[tuple[str, Json]] = []
    start = _START_OF_JSON.search(text)
    if not start:
        return [], bool(re.match(r"\{|\[\s*($|\{)", text))
    while start:
        try:
            value, end = parse_at(text, start.start())
        except ValueError:
            return found, True
        found.append((text[: start.start()] if not found else "", value))
        start = _START_OF_JSON.match(text, end)
    return found, False


def _documents(lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Joins the lines of indented JSON. Each member of an outermost list is a document, so a list streams too."""
    held: list[str] = []
    first = size = 0
    closer, is_in_list = "", False
    for number, line in lines:
        if held:
            if line.startswith(closer) or (size < MAX_BYTES and line[: len(closer)].isspace()):
                held.append(line)
                size += len(line)
                if line.startswith(closer):
                    yield first, "".join(held).rstrip().removesuffix(",")
                    held = []
                continue
            yield first, "".join(held)
            held = []
        bare = line.strip() if is_in_list or len(line) < 100 else line
        if bare == "{":
            held, first, size, closer = [line], number, 0, line[: line.index("{")] + "}"
        elif bare in ("[", "]"):
            is_in_list = bare == "["
        else:
            yield number, bare.removesuffix(",") if is_in_list else line
    if held:
        yield first, "".join(held)


def _lines(path: Path, problems: Problems) -> Iterator[tuple[int, str]]:
    number = 0
    try:
        with path.open("rb") as raw:
            data = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw
            stream = io.TextIOWrapper(data, json.detect_encoding(data.peek(4)[:4]), "surrogateescape")
            while line := stream.readline(MAX_BYTES):
                number += 1
                if len(line) == MAX_BYTES:
                    problems.add(str(path), number, f"holds {TOO_LARGE}")
                    while line and not line.endswith("\n"):
                        line = stream.readline(2**20)
                else:
                    yield number, line
    except (EOFError, UnicodeError, gzip.BadGzipFile, zlib.error):
        problems.add(str(path), number + 1, "is where the file is damaged or cut off")
    except OSError as error:
        raise McpverError(f"cannot read {path}: {error.strerror}") from None
