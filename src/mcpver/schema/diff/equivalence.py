"""Recognises the same schema written in two ways, such as by `$ref` and inline, without the engine."""

from mcpver.schema.reading.document import SchemaDocument
from mcpver.schema.reading.keywords import HOLDS_LIST, HOLDS_MAP, HOLDS_ONE, NOTES, SchemaNode, without
from mcpver.support.json_value import Json, encode_json

# Without references, the work is bounded by the size of the text. So steps count only if there are any.
_MAX_STEPS = 5_000
_MAX_DEPTH = 70


def are_equivalent(
    left: SchemaDocument, left_node: SchemaNode, right: SchemaDocument, right_node: SchemaNode
) -> bool:
    """Tells whether two nodes are known to accept the same values. False does not prove that they differ."""
    if _NodeMatcher(left, right).match_nodes(left_node, right_node):
        return True
    if not left.definitions:
        return False
    # The matcher gives up on a large graph of definitions, whose text may still be identical.
    return encode_json(left.standalone(left_node)) == encode_json(right.standalone(right_node))


class _NodeMatcher:
    """Matches two nodes keyword by keyword. It follows references, and ignores notes and order."""

    def __init__(self, left: SchemaDocument, right: SchemaDocument) -> None:
        self._left = left
        self._right = right
        # The pairs that are being matched. One that recurs inside itself is assumed to match there.
        self._in_progress: set[tuple[int, int]] = set()
        self._steps = 0

    def match_nodes(self, left: SchemaNode, right: SchemaNode) -> bool:
        left, right = _unwrap(self._left, left), _unwrap(self._right, right)
        pair = (id(left), id(right))
        if pair in self._in_progress:
            return True
        if self._left.definitions:
            self._steps += 1
        if self._steps > _MAX_STEPS or len(self._in_progress) > _MAX_DEPTH:
            return False
        keywords = left.keys() - {NOTES}
        if keywords != right.keys() - {NOTES}:
            return False
        self._in_progress.add(pair)
        is_match = all(self._match_keyword(key, left[key], right[key]) for key in sorted(keywords))
        self._in_progress.remove(pair)
        return is_match

    def _match_keyword(self, keyword: str, left: Json, right: Json) -> bool:
        if keyword == "$ref":
            return self.match_nodes({keyword: left}, {keyword: right})
        if keyword in HOLDS_ONE:
            return self.match_nodes(left, right)
        if keyword in HOLDS_MAP:
            if left.keys() != right.keys():
                return False
            return all(self.match_nodes(left[name], right[name]) for name in left)
        if keyword == "prefixItems":
            return len(left) == len(right) and all(map(self.match_nodes, left, right))
        if keyword in HOLDS_LIST:
            return len(left) == len(right) and self._match_in_any_order(left, right)
        if keyword == "enum":
            return set(map(encode_json, left)) == set(map(encode_json, right))
        return encode_json(left) == encode_json(right)

    def _match_in_any_order(self, left: list[SchemaNode], right: list[SchemaNode]) -> bool:
        unmatched = list(right)
        for member in left:
            index = next((i for i, other in enumerate(unmatched) if self.match_nodes(member, other)), None)
            if index is None:
                return False
            del unmatched[index]
        return True


def _unwrap(document: SchemaDocument, node: SchemaNode) -> SchemaNode:
    """Skips past any node that is only a `$ref`, or only an `allOf` with one member."""
    while len(assertions := without(node, NOTES)) == 1:
        if "$ref" in assertions:
            node = document.follow_reference(node)
        elif len(assertions.get("allOf", ())) == 1:
            node = node["allOf"][0]
        else:
            break
    return node
