"""The caller's reading: a sender sends the properties that its schema declares, and no others.

Plain containment would call a new optional parameter breaking, because an open object could already
have held that name with any value.
"""

from mcpver.schema.reading.document import SchemaDocument
from mcpver.schema.reading.keywords import (
    ANYTHING,
    ARGUMENTS,
    IN_PLACE,
    NOTHING,
    REF_PREFIX,
    SchemaNode,
    any_of,
    iter_subschemas,
    types_of,
)
from mcpver.support.json_value import encode_json

_MAX_DEFINITIONS = 500


def declared_properties(document: SchemaDocument, branch: SchemaNode) -> dict[str, SchemaNode]:
    """The properties of an object branch, with those that only a condition (`if`, `then`) declares."""
    properties: dict[str, SchemaNode] = branch.get("properties", {})
    for keyword in sorted(IN_PLACE.intersection(branch) - {"not"}):
        for child in iter_subschemas(keyword, branch[keyword]):
            for option in document.shape(child).branches:
                properties = {**declared_properties(document, option), **properties}
    return properties


def list_requirable_names(document: SchemaDocument, branch: SchemaNode) -> list[str]:
    """Names that the branch may require, which a sender must therefore be able to send."""
    names = list(branch.get("required", ()))
    for trigger, dependents in branch.get("dependentRequired", {}).items():
        names += [trigger, *dependents]
    for keyword in sorted(IN_PLACE.intersection(branch) - {"not"}):
        for child in iter_subschemas(keyword, branch[keyword]):
            for option in document.shape(child).branches:
                names += list_requirable_names(document, option)
    return names


def is_free_form(document: SchemaDocument, branch: SchemaNode) -> bool:
    return ARGUMENTS not in branch and not declared_properties(document, branch)


def sendable_extras(document: SchemaDocument, branch: SchemaNode) -> SchemaNode:
    """What a sender may put under names that it does not declare."""
    extras: SchemaNode | None = branch.get("additionalProperties")
    if extras is not None:
        return extras
    return ANYTHING if is_free_form(document, branch) else NOTHING


def build_sent_schema(document: SchemaDocument, node: SchemaNode) -> SchemaNode:
    """A standalone schema for the values that a sender of `node` sends."""
    closer = _Closer(document)
    closed = closer.close(node)
    while closer.waiting:
        name, target = closer.waiting.pop()
        closer.definitions[name] = closer.expand(target)
    return document.standalone(closed, closer.definitions)


class _Closer:
    def __init__(self, document: SchemaDocument) -> None:
        self._document = document
        self._names: dict[bytes, str] = {}
        self.waiting: list[tuple[str, SchemaNode]] = []
        self.definitions: dict[str, SchemaNode] = {}

    def close(self, node: SchemaNode) -> SchemaNode:
        key = encode_json(node)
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

    def expand(self, node: SchemaNode) -> SchemaNode:
        shape = self._document.shape(node)
        closed = any_of([self._close_branch(branch) for branch in shape.branches])
        return closed if shape.exact else {"allOf": [node, closed]}

    def _close_branch(self, branch: SchemaNode) -> SchemaNode:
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
            names = [
                *declared_properties(self._document, branch),
                *list_requirable_names(self._document, branch),
            ]
            closed["properties"] = {**dict.fromkeys(names, ANYTHING), **closed.get("properties", {})}
            closed["additionalProperties"] = NOTHING
        return closed
