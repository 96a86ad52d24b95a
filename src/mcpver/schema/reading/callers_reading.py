"""The caller's reading: a sender sends the properties that its schema declares, and no others.

Plain containment would call a new optional parameter breaking, because an open object could already
have held that name with any value.
"""

from mcpver.schema.reading.document import Document
from mcpver.schema.reading.keywords import (
    ANYTHING,
    ARGUMENTS,
    IN_PLACE,
    NOTHING,
    REF_PREFIX,
    Node,
    any_of,
    children,
    types_of,
)
from mcpver.support.json_value import encode

_MAX_DEFINITIONS = 500


def declared(document: Document, branch: Node) -> dict[str, Node]:
    """The properties of an object branch, with those that only a condition (`if`, `then`) declares."""
    properties: dict[str, Node] = branch.get("properties", {})
    for keyword in sorted(IN_PLACE.intersection(branch) - {"not"}):
        for child in children(keyword, branch[keyword]):
            for option in document.shape(child).branches:
                properties = {**declared(document, option), **properties}
    return properties


def mentioned(document: Document, branch: Node) -> list[str]:
    """Names that the branch may require, which a sender must therefore be able to send."""
    names = list(branch.get("required", ()))
    for trigger, dependents in branch.get("dependentRequired", {}).items():
        names += [trigger, *dependents]
    for keyword in sorted(IN_PLACE.intersection(branch) - {"not"}):
        for child in children(keyword, branch[keyword]):
            for option in document.shape(child).branches:
                names += mentioned(document, option)
    return names


def is_free_form(document: Document, branch: Node) -> bool:
    return ARGUMENTS not in branch and not declared(document, branch)


def sendable_extras(document: Document, branch: Node) -> Node:
    """What a sender may put under names that it does not declare."""
    extras: Node | None = branch.get("additionalProperties")
    if extras is not None:
        return extras
    return ANYTHING if is_free_form(document, branch) else NOTHING


def as_sent(document: Document, node: Node) -> Node:
    """A standalone schema for the values that a sender of `node` sends."""
    closer = _Closer(document)
    closed = closer.close(node)
    while closer.waiting:
        name, target = closer.waiting.pop()
        closer.definitions[name] = closer.expand(target)
    return document.standalone(closed, closer.definitions)


class _Closer:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._names: dict[bytes, str] = {}
        self.waiting: list[tuple[str, Node]] = []
        self.definitions: dict[str, Node] = {}

    def close(self, node: Node) -> Node:
        key = encode(node)
        if b'"properties"' not in key and b'"$ref"' not in key and ARGUMENTS not in node:
            return node
        if b'"$ref"' not in key:
            return self.expand(node)
        # Named, so that recursion ends and a shared definition is closed once.
        if key not in self._names:
            if len(self._names) >= _MAX_DEFINITIONS:
                return node
            self._names[key] = f"sent{len(self._names)}"
            self.waiting.append((self._names[key], node))
        return {"$ref": REF_PREFIX + self._names[key]}

    def expand(self, node: Node) -> Node:
        shape = self._document.shape(node)
        closed = any_of([self._close_branch(branch) for branch in shape.branches])
        return closed if shape.exact else {"allOf": [node, closed]}

    def _close_branch(self, branch: Node) -> Node:
        closed = dict(branch)
        for keyword in ("properties", "patternProperties"):
            if keyword in branch:
                closed[keyword] = {name: self.close(child) for name, child in branch[keyword].items()}
        for keyword in ("additionalProperties", "items"):
            if keyword in branch:
                closed[keyword] = self.close(branch[keyword])
        if "prefixItems" in branch:
            closed["prefixItems"] = [self.close(child) for child in branch["prefixItems"]]
        silent = "additionalProperties" not in branch and "object" in types_of(branch)
        if silent and "enum" not in branch and not is_free_form(self._document, branch):
            names = [*declared(self._document, branch), *mentioned(self._document, branch)]
            closed["properties"] = {**dict.fromkeys(names, ANYTHING), **closed.get("properties", {})}
            closed["additionalProperties"] = NOTHING
        return closed
