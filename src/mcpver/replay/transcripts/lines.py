"""The JSON values in transcript files, with their lines. Streamed, so that memory does not grow with a file."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

from mcpver.replay.transcripts.unread import UnreadLines
from mcpver.support.errors import McpverError
from mcpver.support.json_value import MAX_BYTES, TOO_LARGE, Json, TooDeepError, parse_json, parse_json_at
from mcpver.support.merge_conflicts import find_conflict_marker
from mcpver.support.text_encoding import encoding_of

_START_OF_JSON = re.compile(r'\[?\{\s*"')
_UNDECODED = re.compile("[\udc80-\udcff]")
_STARTS_AS_JSON = re.compile(r'\[?\s*\{\s*(?:"|$)')
# What only a call or its result has, in JSON or as Python prints it.
_PART_OF_A_CALL = re.compile(
    r"""["'](?:tools/call|tool_use|mcp_call)["']|["'](?:jsonrpc|arguments|structuredContent|isError)["']\s*:"""
)
# Loggers shorten long messages, and the longest are these replies, which answer no call.
_REPLY_TO_NO_CALL = re.compile(
    r'"result":\s*\{\s*"(?:tools|prompts|resources|resourceTemplates|protocolVersion)"'
)
# A log line starts with a time, a [tag] or a level.
_LOG_LINE = re.compile(
    r"\d{4}[-/]\d\d[-/]\d\d|\d\d:\d\d:\d\d|\[[A-Za-z][^\]\"]*\]|\[\d[^\]\"]*:|(?:trace|debug|info|warn|warning|error)\b",
    re.IGNORECASE,
)
_BROKEN = "is broken or cut off"
_SQLITE_HEADER, _ZSTD_HEADER = b"SQLite format 3\0", b"\x28\xb5\x2f\xfd"


def read_json_values(path: Path, unread: UnreadLines) -> Iterator[tuple[int, str, Json]]:
    """Yields (line number, text that a logger put before the value, value) for each JSON value."""
    header = _read_header(path)
    if header == _SQLITE_HEADER:
        from mcpver.replay.transcripts.database import read_database_values

        return read_database_values(path, unread)
    if header.startswith(_ZSTD_HEADER):
        raise McpverError(f"{path} is compressed with zstd; unpack it first, with unzstd")
    return _read_text_values(path, unread)


def _read_header(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(len(_SQLITE_HEADER))
    except OSError as error:
        raise McpverError(f"cannot read {path}: {error.strerror}") from None


def _read_text_values(path: Path, unread: UnreadLines) -> Iterator[tuple[int, str, Json]]:
    for number, text in _join_documents(_read_lines(path, unread), unread):
        if not text.isascii() and _UNDECODED.search(text):
            if "{" in text or not _LOG_LINE.match(text):
                unread.add(number, "is not UTF-8")
            continue
        try:
            value = parse_json(text)
        except TooDeepError as error:
            unread.add(number, f"holds {error}")
        except ValueError:
            yield from _read_mixed_line(number, text, unread)
        else:
            yield number, "", value


def _read_mixed_line(number: int, line: str, unread: UnreadLines) -> Iterator[tuple[int, str, Json]]:
    """Yield the objects in a line that is not one JSON value, and judge the text around them."""
    text = line.strip().lstrip("\ufeff")
    if not text or text.startswith(("#", "//")):
        return
    values, around = _split_embedded(text)
    prefix, rest = around[0], "".join(around).strip(", \t")
    yield from ((number, prefix, value) for value in values)
    is_cut_at_end_of_file = not line.endswith("\n") and _START_OF_JSON.search(rest)
    if find_conflict_marker(text) is not None:
        unread.add(number, "is the marker of an unresolved merge conflict")
    elif is_cut_at_end_of_file or _is_damaged(rest):
        unread.add(number, _BROKEN)
    elif values and '":' in rest:
        unread.add_foreign(number, _BROKEN)
    elif not (values or _LOG_LINE.match(text)):
        unread.add_foreign(number, "is not JSON")


def _is_damaged(text: str) -> bool:
    # A crash leaves zeros where the data had not reached the disk.
    if _STARTS_AS_JSON.match(text) or "\0" in text:
        return True
    return bool(_PART_OF_A_CALL.search(text)) and not _REPLY_TO_NO_CALL.search(text)


def _split_embedded(text: str) -> tuple[list[Json], list[str]]:
    """Give the objects in a line up to the first broken one, and the texts before, between and after them."""
    values: list[Json] = []
    around, done = [], 0
    while start := _START_OF_JSON.search(text, done):
        try:
            value, end = parse_json_at(text, start.start())
        except ValueError:
            break
        values.append(value)
        around.append(text[done : start.start()])
        done = end
    return values, [*around, text[done:]]


def _join_documents(lines: Iterator[tuple[int, str]], unread: UnreadLines) -> Iterator[tuple[int, str]]:
    """Joins the lines of indented JSON. Each member of an outermost list is a document, so a list streams too."""
    held: list[str] = []
    first = size = number = 0
    closing_line, is_in_list = "", False
    for number, line in lines:
        if held:
            is_indented_deeper = line[: len(closing_line)].isspace()
            if line.startswith(closing_line) or (size < MAX_BYTES and is_indented_deeper):
                held.append(line)
                size += len(line)
                if line.startswith(closing_line):
                    yield first, "".join(held).rstrip().removesuffix(",")
                    held = []
                continue
            yield first, "".join(held)
            held = []
        # A long line outside a list is no lone bracket, so it is not worth copying.
        bare = line.strip() if is_in_list or len(line) < 100 else line
        if bare == "{":
            held, first, size = [line], number, 0
            closing_line = line[: line.index("{")] + "}"
        elif bare in ("[", "]"):
            is_in_list = bare == "["
        else:
            yield number, bare.removesuffix(",") if is_in_list else line
    if held:
        yield first, "".join(held)
    elif is_in_list:
        unread.add(number, "ends the file in the middle of a list")


def _read_lines(path: Path, unread: UnreadLines) -> Iterator[tuple[int, str]]:
    """Yields numbered lines. It decompresses gzip, and skips a line that is over the size limit."""
    number = 0
    try:
        with path.open("rb") as raw:
            data = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw
            stream = io.TextIOWrapper(data, encoding_of(data.peek(4)[:4]), "surrogateescape")
            while line := stream.readline(MAX_BYTES):
                number += 1
                if len(line) == MAX_BYTES:
                    unread.add(number, f"holds {TOO_LARGE}")
                    while line and not line.endswith("\n"):
                        line = stream.readline(2**20)
                else:
                    yield number, line
    except (EOFError, UnicodeError, gzip.BadGzipFile, zlib.error):
        unread.add(number + 1, "is where the file is damaged or cut off")
    except OSError as error:
        raise McpverError(f"cannot read {path}: {error.strerror}") from None
