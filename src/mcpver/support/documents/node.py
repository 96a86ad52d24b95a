"""A value in a file, with its place."""

from collections.abc import Iterator
from typing import Literal, TypeAlias

from mcpver.support.json_value import MAX_NESTING

# How a node's members are separated: by commas, by lines, or as words in one string. Code is never edited.
NodeLayout: TypeAlias = Literal["commas", "lines", "words", "code"]


class UnreadableDocumentError(Exception):
    """A file cannot be parsed. The message must not quote the file, which may hold secrets."""

    def __init__(self, offset: int, problem: str) -> None:
        super().__init__(problem)
        self.offset = offset


class TextSpan:
    """A stretch of text. Nodes may share one, and a TOML table's grows as its keys are read."""

    __slots__ = ("end", "start")

    def __init__(self, start: int, end: int) -> None:
        self.start = start
        self.end = end


class Node:
    """A scalar, a list of nodes or a map of nodes, with its offsets in the text.

    Looking up a missing key gives NOTHING, which is false, so lookups can be chained: `root["a"]["b"]`.
    """

    __slots__ = ("callee", "end", "entry_span", "key", "layout", "parent", "start", "value")

    def __init__(self, value: object, start: int, end: int, layout: NodeLayout = "commas") -> None:
        self.value = value
        self.start = start
        self.end = end
        self.layout = layout
        self.parent: Node | None = None
        self.key: Node | None = None
        # The text of the value together with its key. None if that is in more than one piece.
        self.entry_span: TextSpan | None = None
        # In code, the function that these are the arguments of.
        self.callee = ""

    def __bool__(self) -> bool:
        return self.value is not None

    def __getitem__(self, key: str) -> "Node":
        return self.value.get(key, NOTHING) if isinstance(self.value, dict) else NOTHING

    def either(self, *keys: str) -> "Node":
        """Give the value of the first of these keys that is present."""
        for key in keys:
            if node := self[key]:
                return node
        return NOTHING

    @property
    def text(self) -> str:
        """The value if it is a string, and else an empty string."""
        return self.value if isinstance(self.value, str) else ""

    @property
    def is_list(self) -> bool:
        """Whether the value is a list, even an empty one."""
        return isinstance(self.value, list)

    def members(self) -> list[tuple["Node", "Node"]]:
        """Give each key of a map with its value. Any other value has none."""
        if not isinstance(self.value, dict):
            return []
        return [(node.key, node) for node in self.value.values() if node.key is not None]

    def items(self) -> list["Node"]:
        """Give the items of a list. Any other value has none."""
        return self.value if isinstance(self.value, list) else []

    def strings(self) -> list["Node"]:
        """Give the items of a list that are strings and not empty."""
        return [item for item in self.items() if item.text]

    def enclosing_keys(self) -> list[str]:
        """Give the keys of the values around this one, innermost first."""
        keys = []
        node = self.parent
        while node is not None:
            if node.key is not None:
                keys.append(node.key.text)
            node = node.parent
        return keys

    def walk(self) -> Iterator["Node"]:
        """Yield this node and all below it, breadth first. One that YAML aliases share comes once."""
        waiting, seen = [self], {self}
        for node in waiting:
            yield node
            children = node.items() or [value for _, value in node.members()]
            unseen = [child for child in children if child not in seen]
            seen.update(unseen)
            waiting += unseen

    def add(self, child: "Node", key: "Node | None" = None) -> None:
        """Add an item to a list, or a member to a map."""
        child.parent = self
        child.key = key
        child.entry_span = TextSpan(child.start if key is None else key.start, child.end)
        if isinstance(self.value, list):
            self.value.append(child)
        elif isinstance(self.value, dict) and key is not None:
            key.parent = child
            self.value[key.text] = child


NOTHING = Node(None, 0, 0)


def check_depth(depth: int, offset: int) -> None:
    """Refuse a document that is nested too deep to be read safely."""
    if depth > MAX_NESTING:
        raise UnreadableDocumentError(offset, f"it is nested deeper than the limit of {MAX_NESTING} levels")
