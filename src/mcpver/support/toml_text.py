"""TOML as text: reading it within limits, telling what an editor did to it, and spelling its strings."""

import re
import tomllib
import unicodedata

from mcpver.support.json_value import MAX_NESTING, JsonObject, TooDeepError
from mcpver.support.merge_conflicts import refuse_merge_conflict

PATH_REMEDY = "write a Windows path in single quotes, where a backslash is no escape"
CONFLICT_REMEDY = "keep the lines that you want, and delete git's markers"
_SHORT_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\t": "\\t"}
# The standard library needs time and memory that grow with the square of a key's parts.
_DEEP_KEY = re.compile(
    rf"""(?m)(?:^|[{{,])[ \t]*+\[{{0,2}}+(?:[ \t]*+(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*+\.){{{MAX_NESTING}}}"""
)
_CURLY_QUOTES = "\u2018\u2019\u201c\u201d"


def parse_toml(text: str) -> JsonObject:
    """Raises ValueError, which is tomllib's own for a mistake of syntax, or else MergeConflictError."""
    try:
        if text.count(".") >= MAX_NESTING and _DEEP_KEY.search(text):
            raise TooDeepError
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        # A multi-line string may hold markers on purpose, so they count only where reading stops at one.
        line = syntax_mistake(text, error)[0]
        if text.split("\n")[line - 1].startswith(("<<<<<<<", "|||||||", "=======", ">>>>>>>")):
            refuse_merge_conflict(text)
        raise
    except RecursionError:
        raise TooDeepError from None


def syntax_mistake(text: str, error: tomllib.TOMLDecodeError) -> tuple[int, str, str]:
    """Its line, the problem, and a remedy where the cause is one that is hard to see."""
    problem, _, place = str(error).rpartition(" (at ")
    lines = text.replace("\r\n", "\n").split("\n")
    found = re.match(r"line (\d+), column (\d+)", place)
    number, column = (int(found[1]), int(found[2])) if found else (len(lines), len(lines[-1]) + 1)
    line = lines[number - 1]
    char, remedy = line[column - 1 : column], ""
    if "\0" in line:
        remedy = "part of the file is UTF-16, as PowerShell's >> writes it; save all of it as UTF-8"
    elif char == "\r":
        remedy = "save the file with LF or CRLF line ends"
    elif char and (char in _CURLY_QUOTES or not char.isprintable()) and char != "\t":
        remedy = f"column {column} holds U+{ord(char):04X} {unicodedata.name(char, 'CONTROL')}; retype it"
    elif "\\" in line and re.search("hex value|Unescaped|Escaped", problem):
        remedy = PATH_REMEDY
    return number, problem, remedy


def toml_string(text: str) -> str:
    """On one line, and with nothing invisible. Raises UnicodeError for a lone surrogate, which has no form in TOML."""
    text.encode()
    return f'"{"".join(map(_character, text))}"'


def toml_key(name: str) -> str:
    return name if re.fullmatch(r"[\w-]+", name, re.ASCII) else toml_string(name)


def _character(char: str) -> str:
    return _SHORT_ESCAPES.get(char) or (char if char.isprintable() else f"\\U{ord(char):08x}")
