"""Works out which values a sender really sends: the properties that its schema declares, and no others.

JSON Schema lets an open object hold any name with any value. Read that way, a new optional parameter
would be a breaking change, because an old caller might already have sent that name with another type.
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
    map_subschemas,
    types_of,
)
from mcpver.support.json_value import encode_json

_MAX_DEFINITIONS = 500


def declared_properties(document: SchemaDocument, branch: SchemaNode) -> dict[str, SchemaNode]:
    """Gives the properties of an object branch, including those that only a condition declares."""
    properties: dict[str, SchemaNode] = branch.get("properties", {})
    for nested in _list_condition_branches(document, branch):
        properties = {**declared_properties(document, nested), **properties}
    return properties


def list_requirable_names(document: SchemaDocument, branch: SchemaNode) -> list[str]:
    """Lists the names that a branch may require. A sender must be able to send them, declared or not."""
    names = list(branch.get("required", ()))
    for trigger, dependents in branch.get("dependentRequired", {}).items():
        names += [trigger, *dependents]
    for nested in _list_condition_branches(document, branch):
        names += list_requirable_names(document, nested)
    return names


def _list_condition_branches(document: SchemaDocument, branch: SchemaNode) -> list[SchemaNode]:
    """Lists the branches of the subschemas that apply to the object itself, such as `if` and `then`."""
    branches = []
    for keyword in sorted(IN_PLACE.intersection(branch) - {"not"}):
        for child in iter_subschemas(keyword, branch[keyword]):
            branches += document.shape(child).branches
    return branches


def is_free_form(document: SchemaDocument, branch: SchemaNode) -> bool:
    """Tells whether an object is a map: it declares no properties, and is not a tool's arguments."""
    return ARGUMENTS not in branch and not declared_properties(document, branch)


def sendable_extras(document: SchemaDocument, branch: SchemaNode) -> SchemaNode:
    """Gives the schema of what a sender may put under names that it does not declare."""
    extras: SchemaNode | None = branch.get("additionalProperties")
    if extras is not None:
        return extras
    return ANYTHING if is_free_form(document, branch) else NOTHING


def can_send_extras(document: SchemaDocument, branch: SchemaNode) -> bool:
    """Tells whether a sender may use names that it does not declare."""
    return document.allows_some_value(sendable_extras(document, branch))


def build_sent_schema(document: SchemaDocument, node: SchemaNode) -> SchemaNode:
    """Builds a standalone schema for the values that a sender of `node` sends."""
    return _ObjectCloser(document).build_schema(node)


class _ObjectCloser:
    """Adds `additionalProperties: false` to each object that declares properties and does not set it."""

    def __init__(self, document: SchemaDocument) -> None:
        self._document = document
        self._definition_names: dict[bytes, str] = {}
        self._waiting: list[tuple[str, SchemaNode]] = []

    def build_schema(self, node: SchemaNode) -> SchemaNode:
        closed = self._close_node(node)
        definitions = {}
        while self._waiting:
            name, target = self._waiting.pop()
            definitions[name] = self._close_branches(target)
        return self._document.standalone(closed, definitions)

    def _close_node(self, node: SchemaNode) -> SchemaNode:
        encoded = encode_json(node)
        if b'"$ref"' not in encoded:
            has_object_to_close = b'"properties"' in encoded or ARGUMENTS in node
            return self._close_branches(node) if has_object_to_close else node
        # It becomes a definition, so that recursion ends and a shared definition is closed only once.
        if encoded not in self._definition_names:
            if len(self._definition_names) >= _MAX_DEFINITIONS:
                return node
            name = f"sent{len(self._definition_names)}"
            self._definition_names[encoded] = name
            self._waiting.append((name, node))
        return {"$ref": REF_PREFIX + self._definition_names[encoded]}

    def _close_branches(self, node: SchemaNode) -> SchemaNode:
        shape = self._document.shape(node)
        closed = any_of([self._close_branch(branch) for branch in shape.branches])
        return closed if shape.exact else {"allOf": [node, closed]}

    def _close_branch(self, branch: SchemaNode) -> SchemaNode:
        document = self._document
        closed = dict(branch)
        for keyword in ("properties", "patternProperties", "additionalProperties", "items", "prefixItems"):
            if keyword in branch:
                closed[keyword] = map_subschemas(keyword, branch[keyword], self._close_node)
        is_open_object = "additionalProperties" not in branch and "object" in types_of(branch)
        if is_open_object and "enum" not in branch and not is_free_form(document, branch):
            names = [*declared_properties(document, branch), *list_requirable_names(document, branch)]
            closed["properties"] = {**dict.fromkeys(names, ANYTHING), **closed.get("properties", {})}
            closed["additionalProperties"] = NOTHING
        return closed
