"""Recognises the schemas on which the engine would take far too much time or memory.

This has to be known beforehand, because a call into native code cannot be interrupted.
"""

from contextlib import suppress
from graphlib import CycleError, TopologicalSorter

from mcpver.schema.reading.keywords import SchemaNode, iter_subschemas, list_references
from mcpver.support.json_value import encode_json

# The engine inlines shared definitions, which can double its work with each level.
_MAX_INLINED_REFERENCES = 20_000
# The engine builds the smallest valid value, whose size is the product of nested `minItems`.
_MAX_SMALLEST_VALUE = 100_000
# The engine tries every combination of the alternatives in conditions that must all hold.
_MAX_CONDITIONS = 6
# Subtracting a `oneOf` of hundreds of objects takes the engine many minutes.
_MAX_SUBTRACTED_VARIANTS = 64
_BRANCHING_KEYWORDS = frozenset({"anyOf", "if", "oneOf"})


def is_tractable(schema: SchemaNode) -> bool:
    """Tells whether a standalone schema is safe to hand to the engine."""
    definitions = schema.get("$defs", {})
    if _count_inlined_references(definitions) > _MAX_INLINED_REFERENCES:
        return False
    encoded = encode_json(schema, sort=False)
    if b'"minItems"' not in encoded and b'"allOf"' not in encoded:
        return True
    return all(_is_within_limits(node, 1) for node in (schema, *definitions.values()))


def has_wide_choice(schema: SchemaNode) -> bool:
    """Tells whether a standalone schema has a `oneOf` with too many objects for a subtraction."""
    waiting = [schema, *schema.get("$defs", {}).values()]
    for node in waiting:
        variants = [member for member in node.get("oneOf", ()) if "properties" in member or "$ref" in member]
        if len(variants) > _MAX_SUBTRACTED_VARIANTS:
            return True
        waiting += [child for keyword, value in node.items() for child in iter_subschemas(keyword, value)]
    return False


def _is_within_limits(node: SchemaNode, copies: int) -> bool:
    """Checks a node and its subschemas. The smallest whole value holds `copies` values of this node."""
    copies *= max(node.get("minItems", 1), 1)
    conditions = [member for member in node.get("allOf", ()) if not _BRANCHING_KEYWORDS.isdisjoint(member)]
    if copies > _MAX_SMALLEST_VALUE or len(conditions) > _MAX_CONDITIONS:
        return False
    children = (child for keyword, value in node.items() for child in iter_subschemas(keyword, value))
    return all(_is_within_limits(child, copies) for child in children)


def _count_inlined_references(definitions: dict[str, SchemaNode]) -> int:
    """Counts the references in the largest definition, once its own references are inlined."""
    targets = {name: list_references(encode_json(node)) for name, node in definitions.items()}
    order = TopologicalSorter(targets)
    # The engine never inlines a recursive definition. The sorter still yields all of the others.
    with suppress(CycleError):
        order.prepare()
    sizes: dict[str, int] = {}
    while ready := order.get_ready():
        for name in ready:
            sizes[name] = 1 + sum(sizes[target] for target in targets.get(name, ()))
        order.done(*ready)
    return max(sizes.values(), default=0)
