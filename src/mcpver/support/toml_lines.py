"""Finds the line on which a key, a table or an item of a list stands in valid TOML."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

# The keys and list positions that lead to a value.
TomlKeyPath = tuple[str | int, ...]

_TOKEN = re.compile(
    r"(?P<space>\s++|#[^\n]*+)"
    r'|"""(?:[^"\\]|\\.|"(?!""))*+"{3,5}'
    r"|'''.*?'{3,5}"
    r'|"(?:[^"\\]|\\.)*+"'
    r"|'[^']*+'"
    r"|[\w+:-]++|.",
    re.DOTALL,
)


def find_toml_line(text: str, place: TomlKeyPath) -> int:
    """Give the line of a place. If the file does not have it, give that of the closest place above it."""
    lines = _find_lines(text)
    while place and place not in lines:
        place = place[:-1]
    return lines.get(place, 1)


@lru_cache(maxsize=2)
def _find_lines(text: str) -> dict[TomlKeyPath, int]:
    return _Scanner(text).scan_document()


def _split_tokens(text: str) -> Iterator[tuple[str, int]]:
    """Yield each token with its line. A string is one token, so nothing in it passes for a key."""
    line = 1
    for token in _TOKEN.finditer(text):
        if not token["space"]:
            yield token[0], line
        line += token[0].count("\n")


class _Scanner:
    def __init__(self, text: str) -> None:
        self._tokens = _split_tokens(text)
        self._token, self._line = next(self._tokens, ("", 0))
        self._lines: dict[TomlKeyPath, int] = {}
        # How many [[tables]] each place has had so far.
        self._table_counts: Counter[TomlKeyPath] = Counter()

    def scan_document(self) -> dict[TomlKeyPath, int]:
        table: TomlKeyPath = ()
        while self._token:
            if self._token == "[":
                table = self._scan_header()
            else:
                self._scan_pair(table)
        return self._lines

    def _scan_header(self) -> TomlKeyPath:
        line = self._line
        self._advance()
        is_repeated = self._token == "["
        if is_repeated:
            self._advance()
        keys = self._scan_keys()
        place: TomlKeyPath = ()
        for depth, key in enumerate(keys, 1):
            place = (*place, key)
            self._lines.setdefault(place, line)
            if is_repeated and depth == len(keys):
                self._table_counts[place] += 1
            if self._table_counts[place]:
                place = (*place, self._table_counts[place] - 1)
        # A table's own header wins over an earlier header that only implied it.
        self._lines[place] = line
        while self._token == "]":
            self._advance()
        return place

    def _scan_pair(self, place: TomlKeyPath) -> None:
        line = self._line
        for key in self._scan_keys():
            place = (*place, key)
            self._lines.setdefault(place, line)
        self._advance()  # The equals sign.
        self._scan_value(place)

    def _scan_keys(self) -> list[str]:
        keys = [self._advance()]
        while self._token == ".":
            self._advance()
            keys.append(self._advance())
        return [tomllib.loads(f"key = {key}")["key"] if key[0] in "\"'" else key for key in keys]

    def _scan_value(self, place: TomlKeyPath) -> None:
        line = self._line
        opener = self._advance()
        if opener not in ("[", "{"):
            # A fraction, or a date with a time, is several tokens.
            while self._line == line and self._token not in (",", "]", "}", ""):
                self._advance()
            return
        position = 0
        while self._token not in ("]", "}", ""):
            if self._token == ",":
                self._advance()
                position += 1
            elif opener == "{":
                self._scan_pair(place)
            else:
                self._lines[*place, position] = self._line
                self._scan_value((*place, position))
        self._advance()

    def _advance(self) -> str:
        token = self._token
        self._token, self._line = next(self._tokens, ("", 0))
        return token
