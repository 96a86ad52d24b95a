"""JSON with comments and trailing commas, as editors allow it."""

import json
import re

from mcpver.support.documents.node import NOTHING, Node, UnreadableDocumentError, check_depth

_COMMENT = r"//[^\r\n]*+|/\*.*?\*/"
_SPACE = re.compile(rf"(?:\s++|{_COMMENT})*+", re.DOTALL)
_SCALAR = re.compile(
    r'"(?:[^"\\\n]++|\\.)*+"|true|false|null|-?\d[\d.eE+-]{0,400}'
    # A template has placeholders where values will be.
    r"|(?P<placeholder>\$\{\{.*?\}\}|\$\{[^{}\n]*+\})"
)
# A string or a comment that is never closed runs to the end, so that the text is scanned only once.
_STRING = r'(?P<string>"(?:[^"\\]++|\\.)*+"?)'
_STRING_OR_COMMENT = rf"{_STRING}|{_COMMENT}|/\*.*"
_STRING_OR_TRAILING_COMMA = rf"{_STRING}|,(?=\s*+[}}\]])"
_decode_scalar = json.JSONDecoder(strict=False).decode


def blank_comments_and_trailing_commas(text: str) -> str:
    """Make the text fit for a strict JSON parser. Spaces take their place, so positions in errors stay true."""

    def blank(found: re.Match[str]) -> str:
        return found["string"] or re.sub(r"\S", " ", found[0])

    for pattern in (_STRING_OR_COMMENT, _STRING_OR_TRAILING_COMMA):
        text = re.sub(pattern, blank, text, flags=re.DOTALL)
    return text


class JsonReader:
    """Reads JSON into nodes, for callers that need the place of each value."""

    def __init__(self, text: str, start: int = 0) -> None:
        self._text = text
        self._offset = start
        # The offset of the first comment or trailing comma.
        self.nonstandard_at: int | None = None

    def read_document(self) -> Node:
        """Read the whole text. One without a value gives NOTHING."""
        root = self.read_value() if self._peek() else NOTHING
        if self._peek():
            raise UnreadableDocumentError(self._offset, "there is more after the end of the JSON value")
        return root

    def read_value(self, depth: int = 0) -> Node:
        """Read the next value, whatever follows it."""
        opener = self._peek()
        check_depth(depth, self._offset)
        if opener not in ("{", "["):
            return self._read_scalar()
        is_object = opener == "{"
        closer = "}" if is_object else "]"
        node = Node({} if is_object else [], self._offset, self._offset)
        self._offset += 1
        while self._peek() != closer:
            key = self._read_key() if is_object else None
            node.add(self.read_value(depth + 1), key)
            if self._peek() != closer:
                self._expect(",")
                if self._peek() == closer:
                    self._note_nonstandard()
        self._offset += 1
        node.end = self._offset
        return node

    def _read_key(self) -> Node:
        if self._peek() != '"':
            raise self._syntax_error("a key in double quotes is missing")
        key = self._read_scalar()
        self._expect(":")
        return key

    def _read_scalar(self) -> Node:
        found = _SCALAR.match(self._text, self._offset)
        if not found:
            raise self._syntax_error("a value is missing or broken")
        try:
            value = found["placeholder"] or _decode_scalar(found[0])
        except ValueError:
            raise self._syntax_error("a value is missing or broken") from None
        self._offset = found.end()
        return Node(value, *found.span())

    def _expect(self, mark: str) -> None:
        if self._peek() != mark:
            raise self._syntax_error(f"a {mark!r} or a closing bracket is missing")
        self._offset += 1

    def _peek(self) -> str:
        """Skip spaces and comments, and give the next character. At the end, give an empty string."""
        char = self._text[self._offset : self._offset + 1]
        if char != "/" and not char.isspace():
            return char
        space = _SPACE.match(self._text, self._offset)
        assert space
        if space[0].strip():
            self._note_nonstandard()
        self._offset = space.end()
        return self._text[self._offset : self._offset + 1]

    def _note_nonstandard(self) -> None:
        if self.nonstandard_at is None:
            self.nonstandard_at = self._offset

    def _syntax_error(self, problem: str) -> UnreadableDocumentError:
        return UnreadableDocumentError(self._offset, f"it is not valid JSON: {problem}")
