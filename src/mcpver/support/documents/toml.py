"""Finds the place of every key and value in TOML. The standard library validates it and reads its scalars."""

import re
import tomllib

from mcpver.support.documents.node import Node, TextSpan, UnreadableDocumentError, check_depth
from mcpver.support.json_value import MAX_NESTING, TooDeepError
from mcpver.support.toml_text import parse_toml

_SPACE = re.compile(r"(?:\s++|#[^\n]*+)*+")
_KEY = re.compile(r""""(?:[^"\\]|\\.)*+"|'[^']*+'|[\w-]++""")
_SCALAR = re.compile(
    r'''"""(?:[^"\\]|\\.|"(?!""))*+"{3,5}|"(?:[^"\\]|\\.)*+"'''
    r"""|'''.*?'{3,5}|'[^']*+'|[^,\]}#\r\n]*[^,\]}#\s]""",
    re.DOTALL,
)


def read_toml(text: str) -> Node:
    """Read TOML into nodes. Raises UnreadableDocumentError if it is not valid."""
    try:
        parse_toml(text)
    except TooDeepError:
        check_depth(MAX_NESTING + 1, 0)
    except ValueError as error:
        raise UnreadableDocumentError(_find_error_offset(text, error), "it is not valid TOML") from None
    return TomlReader(text).read_document()


def _find_error_offset(text: str, error: ValueError) -> int:
    # tomllib gives the line only in its message.
    line = re.search(r"at line (\d+)", str(error))
    if not line:
        return len(text)
    lines_before = text.split("\n")[: int(line[1]) - 1]
    return sum(len(before) + 1 for before in lines_before)


class TomlReader:
    """Reads TOML that is known to be valid."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._offset = 0
        # Where each table's own header is. An earlier header, such as [a.b] before [a], may have created it.
        self.header_offsets: dict[Node, int] = {}

    def read_document(self) -> Node:
        """Read the whole text."""
        table = root = Node({}, 0, len(self._text), "lines")
        section = TextSpan(0, 0)
        while next_char := self._peek():
            if next_char == "[":
                section = TextSpan(self._offset, 0)
                table = self._read_header(root, section)
            else:
                self._read_pair(table, 0)
            section.end = self._offset
        return root

    def _read_header(self, root: Node, section: TextSpan) -> Node:
        """Read `[table]` or `[[table]]`, and give the table that the following keys belong to."""
        is_repeated = self._text.startswith("[[", self._offset)
        brackets = 2 if is_repeated else 1
        self._offset += brackets
        *parent_keys, key = self._read_dotted_key()
        parent = self._enter_tables(root, parent_keys, section)
        table = (
            _append_table(parent, key, section) if is_repeated else self._enter_tables(parent, [key], section)
        )
        self._offset += brackets
        self.header_offsets[table] = section.start
        return table

    def _read_pair(self, table: Node, depth: int) -> None:
        self._peek()
        statement = TextSpan(self._offset, 0)
        *parent_keys, key = self._read_dotted_key()
        self._offset += len("=")
        value = self._read_value(depth + 1)
        self._enter_tables(table, parent_keys, statement).add(value, key)
        statement.end = value.end
        value.entry_span = statement

    def _enter_tables(self, table: Node, keys: list[Node], span: TextSpan) -> Node:
        """Follow keys down from a table, and create the tables that are missing."""
        check_depth(len(keys), self._offset)
        for key in keys:
            if child := table[key.text]:
                table = child.items()[-1] if child.is_list else child
                # The table is now written in more than one piece.
                table.entry_span = None
            else:
                child = Node({}, key.start, key.end, table.layout)
                table.add(child, key)
                child.entry_span = span
                table = child
        return table

    def _read_dotted_key(self) -> list[Node]:
        keys = [self._read_key()]
        while self._peek() == ".":
            self._offset += 1
            keys.append(self._read_key())
        return keys

    def _read_key(self) -> Node:
        token = self._read_token(_KEY)
        is_quoted = token[0].startswith(('"', "'"))
        return Node(_parse_scalar(token[0]) if is_quoted else token[0], *token.span())

    def _read_value(self, depth: int) -> Node:
        opener = self._peek()
        check_depth(depth, self._offset)
        if opener not in "[{":
            token = self._read_token(_SCALAR)
            return Node(_parse_scalar(token[0]), *token.span())
        node = Node([] if opener == "[" else {}, self._offset, self._offset)
        self._offset += 1
        while self._peek() not in "]}":
            if node.is_list:
                node.add(self._read_value(depth + 1))
            else:
                self._read_pair(node, depth)
            if self._peek() == ",":
                self._offset += 1
        self._offset += 1
        node.end = self._offset
        return node

    def _read_token(self, pattern: re.Pattern[str]) -> re.Match[str]:
        self._peek()
        token = pattern.match(self._text, self._offset)
        assert token
        self._offset = token.end()
        return token

    def _peek(self) -> str:
        """Skip spaces and comments, and give the next character. At the end, give an empty string."""
        space = _SPACE.match(self._text, self._offset)
        assert space
        self._offset = space.end()
        return self._text[self._offset : self._offset + 1]


def _append_table(parent: Node, key: Node, section: TextSpan) -> Node:
    if not parent[key.text]:
        parent.add(Node([], key.start, key.end, "lines"), key)
    table = Node({}, key.start, key.end, "lines")
    parent[key.text].add(table)
    table.entry_span = section
    return table


def _parse_scalar(source: str) -> object:
    return tomllib.loads(f"value = {source}")["value"]
