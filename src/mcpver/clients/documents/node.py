"""A value in a file, with its place."""

from collections.abc import Iterator
from typing import Literal, TypeAlias

from mcpver.support.json_value import MAX_NESTING

# How its members are set apart: by commas, by lines, or as words in one string. Code is never edited.
Layout: TypeAlias = Literal["commas", "lines", "words", "code"]


class UnreadableDocumentError(Exception):
    """The text must not quote the file, which may hold secrets."""

    def __init__(self, offset: int, problem: str) -> None:
        super().__init__(problem)
        self.offset = offset


class Node:
    """Looking up what is not there gives a node that is false, so that lookups chain."""

    __slots__ = ("callee", "end", "key", "layout", "parent", "start", "unit", "value")

    def __init__(self, value: object, start: int, end: int, layout: Layout = "commas") -> None:
        self.value, self.start, self.end, self.layout = value, start, end, layout
        self.parent: Node | None = None
        self.key: Node | None = None
        # The text that a copy of it repeats, with its key. None where it is in more than one piece.
        self.unit: list[int] | None = None
        # In code, the function that these are the arguments of.
        self.callee = ""

    def __bool__(self) -> bool:
        return self.value is not None

    def __getitem__(self, key: str) -> "Node":
        return self.value.get(key, NOTHING) if isinstance(self.value, dict) else NOTHING

    def either(self, *keys: str) -> "Node":
        return next(filter(None, map(self.__getitem__, keys)), NOTHING)

    @property
    def text(self) -> str:
        return self.value if isinstance(self.value, str) else ""

    @property
    def is_list(self) -> bool:
        return isinstance(self.value, list)

    def members(self) -> list[tuple["Node", "Node"]]:
        """Each key, with its value."""
        values = self.value.values() if isinstance(self.value, dict) else ()
        return [(node.key, node) for node in values if node.key is not None]

    def items(self) -> list["Node"]:
        return self.value if isinstance(self.value, list) else []

    def strings(self) -> list["Node"]:
        return [item for item in self.items() if item.text]

    def ancestors(self) -> Iterator["Node"]:
        node = self.parent
        while node is not None:
            yield node
            node = node.parent

    def walk(self) -> Iterator["Node"]:
        waiting, seen = [self], {self}
        for node in waiting:
            yield node
            children = [
                child
                for child in (*node.items(), *(value for _, value in node.members()))
                if child not in seen
            ]
            seen.update(children)
            waiting += children

    def add(self, child: "Node", key: "Node | None" = None) -> None:
        child.parent, child.key = self, key
        child.unit = [(child if key is None else key).start, child.end]
        if isinstance(self.value, list):
            self.value.append(child)
        elif isinstance(self.value, dict) and key is not None:
            key.parent = child
            self.value[key.text] = child


NOTHING = Node(None, 0, 0)


def check_depth(depth: int, offset: int) -> None:
    if depth > MAX_NESTING:
        raise UnreadableDocumentError(offset, f"it is nested deeper than the limit of {MAX_NESTING} levels")
