"""Recognises one schema in two spellings, without the engine: `$ref` or inline, members in any order."""

from mcpver.schema.reading.document import SchemaDocument
from mcpver.schema.reading.keywords import (
    HOLDS_LIST,
    HOLDS_MAP,
    HOLDS_ONE,
    NOTES,
    REF_PREFIX,
    SchemaNode,
    without,
)
from mcpver.support.json_value import Json, encode_json

# Only references can make the work outgrow the text.
_MAX_STEPS = 5_000
_MAX_DEPTH = 70


def are_equivalent(
    left: SchemaDocument, left_node: SchemaNode, right: SchemaDocument, right_node: SchemaNode
) -> bool:
    """True proves that the two assert the same. False proves nothing."""
    if _Matcher(left, right).nodes(left_node, right_node):
        return True
    # The matcher gives up on a large graph of definitions, which may still be the same to the letter.
    return bool(left.definitions) and encode_json(left.standalone(left_node)) == encode_json(
        right.standalone(right_node)
    )


class _Matcher:
    def __init__(self, left: SchemaDocument, right: SchemaDocument) -> None:
        self._left, self._right = left, right
        # A pair met again inside itself is equal unless something else shows that it is not.
        self._assumed: set[tuple[int, int]] = set()
        self._steps = 0

    def nodes(self, left: SchemaNode, right: SchemaNode) -> bool:
        left, right = _unwrapped(self._left, left), _unwrapped(self._right, right)
        pair = (id(left), id(right))
        if pair in self._assumed:
            return True
        self._steps += bool(self._left.definitions)
        keywords = left.keys() - {NOTES}
        if keywords != right.keys() - {NOTES} or self._steps > _MAX_STEPS or len(self._assumed) > _MAX_DEPTH:
            return False
        self._assumed.add(pair)
        equal = all(self._values(keyword, left[keyword], right[keyword]) for keyword in sorted(keywords))
        self._assumed.remove(pair)
        return equal

    def _values(self, keyword: str, left: Json, right: Json) -> bool:
        if keyword == "$ref":
            return self.nodes({keyword: left}, {keyword: right})
        if keyword in HOLDS_ONE:
            return self.nodes(left, right)
        if keyword in HOLDS_MAP:
            return left.keys() == right.keys() and all(self.nodes(left[name], right[name]) for name in left)
        if keyword == "prefixItems":
            return len(left) == len(right) and all(map(self.nodes, left, right))
        if keyword in HOLDS_LIST:
            return len(left) == len(right) and self._in_any_order(left, list(right))
        if keyword == "enum":
            return set(map(encode_json, left)) == set(map(encode_json, right))
        return encode_json(left) == encode_json(right)

    def _in_any_order(self, members: list[SchemaNode], unmatched: list[SchemaNode]) -> bool:
        for member in members:
            index = next((i for i, other in enumerate(unmatched) if self.nodes(member, other)), None)
            if index is None:
                return False
            del unmatched[index]
        return True


def _unwrapped(document: SchemaDocument, node: SchemaNode) -> SchemaNode:
    while len(assertions := without(node, NOTES)) == 1:
        if "$ref" in assertions:
            node = document.definitions[node["$ref"].removeprefix(REF_PREFIX)]
        elif len(assertions.get("allOf", ())) == 1:
            node = node["allOf"][0]
        else:
            break
    return node
