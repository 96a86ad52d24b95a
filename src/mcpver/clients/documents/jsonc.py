"""JSON, with comments and trailing commas."""

import json
import re

from mcpver.clients.documents.node import NOTHING, Node, UnreadableDocumentError, check_depth

_SPACE = re.compile(r"(?:\s++|//[^\r\n]*+|/\*.*?\*/)*+", re.DOTALL)
# A template has placeholders where values will be.
_SCALAR = re.compile(
    r'"(?:[^"\\\n]++|\\.)*+"|true|false|null|-?\d[\d.eE+-]{0,400}|(\$\{\{.*?\}\}|\$\{[^{}\n]*+\})'
)
_decode = json.JSONDecoder(strict=False).decode


class JsonReader:
    def __init__(self, text: str, start: int = 0) -> None:
        self._text, self._at = text, start
        # The place of the first thing that strict JSON forbids.
        self.extension: int | None = None

    def document(self) -> Node:
        root = self.value() if self._peek() else NOTHING
        if self._peek():
            raise UnreadableDocumentError(self._at, "there is more after the end of the JSON value")
        return root

    def value(self, depth: int = 0) -> Node:
        opener, start = self._peek(), self._at
        check_depth(depth, start)
        if opener not in ("{", "["):
            return self._scalar()
        node, closer = (Node({}, start, start), "}") if opener == "{" else (Node([], start, start), "]")
        self._at += 1
        while self._peek() != closer:
            key = self._key() if opener == "{" else None
            node.add(self.value(depth + 1), key)
            if self._peek() != closer:
                self._expect(",")
                self._note_extension(self._peek() == closer)
        node.end = self._at = self._at + 1
        return node

    def _key(self) -> Node:
        if self._peek() != '"':
            raise UnreadableDocumentError(self._at, "it is not valid JSON: a key in double quotes is missing")
        key = self._scalar()
        self._expect(":")
        return key

    def _scalar(self) -> Node:
        found = _SCALAR.match(self._text, self._at)
        try:
            value = found[1] or _decode(found[0]) if found else _decode("")
        except ValueError:
            raise UnreadableDocumentError(
                self._at, "it is not valid JSON: a value is missing or broken"
            ) from None
        assert found
        self._at = found.end()
        return Node(value, *found.span())

    def _expect(self, mark: str) -> None:
        if self._peek() != mark:
            raise UnreadableDocumentError(
                self._at, f"it is not valid JSON: a {mark!r} or a closing bracket is missing"
            )
        self._at += 1

    def _peek(self) -> str:
        char = self._text[self._at : self._at + 1]
        if char != "/" and not char.isspace():
            return char
        space = _SPACE.match(self._text, self._at)
        assert space
        self._note_extension(bool(space[0].strip()))
        self._at = space.end()
        return self._text[self._at : self._at + 1]

    def _note_extension(self, is_one: bool) -> None:
        if is_one and self.extension is None:
            self.extension = self._at
