"""Recognises the schemas on which the engine's time or memory explodes. A native call cannot be cut short."""

from contextlib import suppress
from graphlib import CycleError, TopologicalSorter

from mcpver.schema.reading.keywords import SchemaNode, iter_subschemas, list_references
from mcpver.support.json_value import encode_json

# It writes shared definitions out, which can double its work with each level.
_MAX_UNFOLDED = 20_000
# It builds a smallest value, and nested `minItems` multiply.
_MAX_SMALLEST_VALUE = 100_000
# It multiplies out the alternatives of conditions that must all hold.
_MAX_CONDITIONS = 6
_BRANCHING = frozenset({"anyOf", "if", "oneOf"})


def is_tractable(schema: SchemaNode) -> bool:
    definitions = schema.get("$defs", {})
    if _unfolded_size(definitions) > _MAX_UNFOLDED:
        return False
    encoded = encode_json(schema, sort=False)
    if b'"minItems"' not in encoded and b'"allOf"' not in encoded:
        return True
    return all(_is_modest(node, 1) for node in (schema, *definitions.values()))


def _is_modest(node: SchemaNode, copies: int) -> bool:
    """`copies`: how many values of this node the smallest whole value holds."""
    copies *= max(node.get("minItems", 1), 1)
    conditions = sum(not _BRANCHING.isdisjoint(member) for member in node.get("allOf", ()))
    return (
        copies <= _MAX_SMALLEST_VALUE
        and conditions <= _MAX_CONDITIONS
        and all(
            _is_modest(child, copies) for key, value in node.items() for child in iter_subschemas(key, value)
        )
    )


def _unfolded_size(definitions: dict[str, SchemaNode]) -> int:
    """The most references that one definition holds once written out. Recursive ones are never unfolded."""
    targets = {name: list_references(encode_json(node)) for name, node in definitions.items()}
    order = TopologicalSorter(targets)
    with suppress(CycleError):
        order.prepare()
    sizes: dict[str, int] = {}
    while ready := order.get_ready():
        for name in ready:
            sizes[name] = 1 + sum(sizes[target] for target in targets.get(name, ()))
        order.done(*ready)
    return max(sizes.values(), default=0)
