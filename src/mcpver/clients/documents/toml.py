"""TOML. The standard library judges it and reads its scalars; this only finds the places."""

import re
import tomllib

from mcpver.clients.documents.node import Node, UnreadableDocumentError, check_depth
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
    try:
        parse_toml(text)
    except TooDeepError:
        check_depth(MAX_NESTING + 1, 0)
    except ValueError as error:
        line = re.search(r"at line (\d+)", str(error))
        offset = sum(map(len, re.split("(?<=\n)", text)[: int(line[1]) - 1])) if line else len(text)
        raise UnreadableDocumentError(offset, "it is not valid TOML") from None
    return _Reader(text).document()


class _Reader:
    def __init__(self, text: str) -> None:
        self._text, self._at = text, 0

    def document(self) -> Node:
        table = root = Node({}, 0, len(self._text), "lines")
        section = [0, 0]
        while mark := self._peek():
            if mark == "[":
                section, brackets = [self._at, 0], 1 + self._text.startswith("[[", self._at)
                self._at += brackets
                *parents, last = self._keys()
                table = self._descend(root, parents, section)
                table = (
                    self._element(table, last, section)
                    if brackets == 2
                    else self._descend(table, [last], section)
                )
                self._at += brackets
                section[1] = self._at
            else:
                section[1] = self._pair(table, 0)
        return root

    def _pair(self, table: Node, depth: int) -> int:
        self._peek()
        statement = [self._at, 0]
        *parents, last = self._keys()
        self._at += 1
        value = self._value(depth + 1)
        self._descend(table, parents, statement).add(value, last)
        statement[1], value.unit = value.end, statement
        return value.end

    def _descend(self, table: Node, keys: list[Node], unit: list[int]) -> Node:
        check_depth(len(keys), self._at)
        for key in keys:
            if child := table[key.text]:
                table = child.items()[-1] if child.is_list else child
                table.unit = None
            else:
                table.add(child := Node({}, key.start, key.end, table.layout), key)
                table, child.unit = child, unit
        return table

    def _element(self, table: Node, key: Node, unit: list[int]) -> Node:
        if not table[key.text]:
            table.add(Node([], key.start, key.end, "lines"), key)
        table[key.text].add(element := Node({}, key.start, key.end, "lines"))
        element.unit = unit
        return element

    def _keys(self) -> list[Node]:
        keys = [self._token(_KEY)]
        while self._peek() == ".":
            self._at += 1
            keys.append(self._token(_KEY))
        return keys

    def _value(self, depth: int) -> Node:
        opener = self._peek()
        check_depth(depth, self._at)
        if opener not in "[{":
            return self._token(_SCALAR)
        node = Node([] if opener == "[" else {}, self._at, self._at)
        self._at += 1
        while self._peek() not in "]}":
            if opener == "[":
                node.add(self._value(depth + 1))
            else:
                self._pair(node, depth)
            if self._peek() == ",":
                self._at += 1
        node.end = self._at = self._at + 1
        return node

    def _token(self, pattern: re.Pattern[str]) -> Node:
        self._peek()
        found = pattern.match(self._text, self._at)
        assert found
        self._at = found.end()
        is_bare = pattern is _KEY and found[0][0] not in "\"'"
        return Node(found[0] if is_bare else tomllib.loads(f"v = {found[0]}")["v"], *found.span())

    def _peek(self) -> str:
        space = _SPACE.match(self._text, self._at)
        assert space
        self._at = space.end()
        return self._text[self._at : self._at + 1]
