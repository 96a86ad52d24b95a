"""Compares conditions: the keywords about an object or array as a whole, such as `maxItems` or `if`."""

from collections.abc import Iterator

from msgspec import Struct

from mcpver.schema.diff.annotations import compare_nested_descriptions
from mcpver.schema.diff.change_collector import ChangeCollector
from mcpver.schema.diff.describe import describe_condition_change
from mcpver.schema.diff.equivalence import are_equivalent
from mcpver.schema.diff.formats import compare_formats
from mcpver.schema.reading.document import SchemaDocument
from mcpver.schema.reading.keywords import (
    ANYTHING,
    IN_PLACE,
    KEYWORDS_BY_TYPE,
    SchemaNode,
    select_keywords,
    without,
)
from mcpver.schema.reading.sent_values import declared_properties, list_requirable_names
from mcpver.schema.witness.builder import WalkPosition
from mcpver.support.json_value import encode_json

_CHILD_KEYWORDS = {
    "additionalProperties",
    "items",
    "patternProperties",
    "prefixItems",
    "properties",
    "required",
}
# The walk compares the keywords above child by child. All the others are conditions.
CONDITION_KEYWORDS = {
    name: (KEYWORDS_BY_TYPE[name] | IN_PLACE) - _CHILD_KEYWORDS for name in ("object", "array")
}


class _Conditions(Struct, frozen=True):
    """The conditions of the sender or of the receiver."""

    document: SchemaDocument
    # The whole branch that they belong to.
    branch: SchemaNode
    # Each member of `allOf` is one part, and the other keywords together are one more. Keyed by their JSON.
    parts: dict[bytes, SchemaNode]


def compare_conditions(
    collector: ChangeCollector,
    position: WalkPosition,
    pair_type: str,
    branches: tuple[SchemaNode, SchemaNode],
    uncompared: tuple[SchemaNode, SchemaNode],
) -> None:
    """Records the changes to the conditions of two paired branches.

    `branches` is the (old, new) pair. `uncompared` is that pair without the cases already compared.
    """
    old, new = (select_keywords(branch, CONDITION_KEYWORDS[pair_type]) for branch in uncompared)
    if not old and not new:
        return
    compare_nested_descriptions(collector, position, old, new)
    if are_equivalent(collector.old, old, collector.new, new):
        return
    _compare_nested_formats(collector, position, old, new)
    old_branch, new_branch = ({**branch, "type": [pair_type]} for branch in branches)
    sender, receiver = collector.to_sender_receiver(
        _split_conditions(collector.old, old_branch, old), _split_conditions(collector.new, new_branch, new)
    )
    count_before = len(collector.changes)
    _report_tightened(collector, position, sender, receiver)
    if len(collector.changes) == count_before:
        _report_relaxed(collector, position, sender, receiver)


def _compare_nested_formats(
    collector: ChangeCollector, position: WalkPosition, old: SchemaNode, new: SchemaNode
) -> None:
    for keyword, label in (("propertyNames", "keys"), ("contains", "contains")):
        old_shape = collector.old.shape(old.get(keyword, ANYTHING))
        new_shape = collector.new.shape(new.get(keyword, ANYTHING))
        sent, received = collector.to_sender_receiver(old_shape.branches, new_shape.branches)
        compare_formats(collector, position, sent, received, f"{label}: ")


def _split_conditions(document: SchemaDocument, branch: SchemaNode, conditions: SchemaNode) -> _Conditions:
    """Splits conditions into parts. The engine is much quicker with one part at a time."""
    parts = (without(conditions, "allOf"), *conditions.get("allOf", ()))
    return _Conditions(
        document, branch, {encode_json(document.standalone(part)): part for part in parts if part}
    )


def _report_tightened(
    collector: ChangeCollector, position: WalkPosition, sender: _Conditions, receiver: _Conditions
) -> None:
    for part, counterpart in _find_changed_parts(receiver, sender):
        old, new = collector.to_old_new(counterpart, part)
        detail = describe_condition_change(old, new)
        # The sender's other conditions can only rule a counterexample out. So the whole branch is
        # needed only if the smaller context gives no witness.
        for sent in _list_contexts(sender, counterpart):
            containment = collector.check_receiver_accepts(position, sent, part)
            if containment.holds:
                break
            collector.add_refusal(position, containment, detail, old, new)
            if collector.changes[-1].witness or sent is sender.branch:
                break
            collector.changes.pop()


def _report_relaxed(
    collector: ChangeCollector, position: WalkPosition, sender: _Conditions, receiver: _Conditions
) -> None:
    for part, counterpart in _find_changed_parts(sender, receiver):
        contexts = _list_contexts(receiver, counterpart)
        if not any(collector.check_sender_accepts(part, received).holds for received in contexts):
            old, new = collector.to_old_new(part, counterpart)
            collector.add_relaxation(position, describe_condition_change(old, new), old, new)


def _find_changed_parts(side: _Conditions, other: _Conditions) -> Iterator[tuple[SchemaNode, SchemaNode]]:
    """Yields each part that `other` lacks, with the part of `other` that has the same `if`, or ANYTHING."""
    unmatched = [part for key, part in other.parts.items() if key not in side.parts]
    counterparts = {_encode_if(other.document, part): part for part in unmatched}
    for key, part in side.parts.items():
        if key not in other.parts:
            yield part, counterparts.get(_encode_if(side.document, part), ANYTHING)


def _encode_if(document: SchemaDocument, part: SchemaNode) -> bytes:
    return encode_json(document.standalone(part["if"])) if "if" in part else b""


def _list_contexts(side: _Conditions, part: SchemaNode) -> list[SchemaNode]:
    """Lists the branch with `part` as its only `allOf` member, and then the whole branch."""
    document, branch = side.document, side.branch
    if "allOf" not in branch:
        return [branch]
    reduced = {**branch, "allOf": [part]}
    if names := declared_properties(document, branch):
        # The members that were left out may be the only ones to declare some properties.
        sendable = dict.fromkeys((*names, *list_requirable_names(document, branch)), ANYTHING)
        reduced["properties"] = {**sendable, **branch.get("properties", {})}
    return [reduced, branch]
