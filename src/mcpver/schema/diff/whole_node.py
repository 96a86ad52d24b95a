"""Has the engine judge a whole node, where comparing it part by part is not enough.

If the receiver accepts each part of a value, it normally accepts the whole. That is not so with an
overlapping `oneOf`, `unevaluated*` or `patternProperties`, so the walk can miss a refusal. The walk can
also report a refusal that is not real, as when a value has only moved to another variant.
"""

from msgspec.structs import replace

from mcpver.schema.diff.change import REFUSALS, ChangeKind, SchemaChange
from mcpver.schema.diff.change_collector import ChangeCollector
from mcpver.schema.diff.conditions import CONDITION_KEYWORDS
from mcpver.schema.diff.describe import describe_keyword_changes
from mcpver.schema.diff.equivalence import are_equivalent
from mcpver.schema.diff.pairing import BranchPair
from mcpver.schema.reading.keywords import SchemaNode, select_keywords, types_of
from mcpver.schema.reading.shape import SchemaShape
from mcpver.schema.witness.builder import WalkPosition
from mcpver.support.field_path import FieldPath
from mcpver.support.json_value import Json, as_list, as_object

_WHOLE_NODE_KEYWORDS = ("anyOf", "oneOf", "patternProperties", "unevaluatedItems", "unevaluatedProperties")
_NOTE_CHANGES = {ChangeKind.ANNOTATION, ChangeKind.DEFAULT, ChangeKind.DESCRIPTION}
_POSSIBLE_REFUSALS = REFUSALS | {ChangeKind.UNDECIDED}
_EXPLAINS_A_REFUSAL = _POSSIBLE_REFUSALS | {
    ChangeKind.CLOSED,
    ChangeKind.NULL_DROPPED,
    ChangeKind.REMOVED,
    ChangeKind.RENAMED,
    ChangeKind.REQUIRED_WITH_DEFAULT,
}


def explains_a_refusal(changes: list[SchemaChange]) -> bool:
    """Tells whether any of the changes could be the reason why the receiver refuses a value."""
    return any(change.effect in _EXPLAINS_A_REFUSAL for change in changes)


def needs_whole_node_check(
    sender: SchemaShape, receiver: SchemaShape, pairs: list[BranchPair], found: list[SchemaChange]
) -> bool:
    """Tells whether the changes that the walk found in a node may be incomplete or overstated."""
    if not sender.exact or not receiver.exact or any(map(_has_uncompared_property, pairs)):
        return True
    if not pairs or not any(change.effect in _POSSIBLE_REFUSALS for change in found):
        return False
    containers = [
        branch for branch in receiver.branches if {"object", "array"}.intersection(types_of(branch))
    ]
    if len(containers) > 1:
        # Another variant may accept the value that one refuses.
        return True
    # A condition of the sender may rule the refused value out.
    return any(not CONDITION_KEYWORDS[pair.type_name].isdisjoint(pair.sender) for pair in pairs)


def _has_uncompared_property(pair: BranchPair) -> bool:
    """Tells whether there is a property whose two schemas the walk did not compare with each other."""
    sent, received = set(pair.sender.get("properties", ())), set(pair.receiver.get("properties", ()))
    sent_patterns = set(pair.sender.get("patternProperties", ()))
    received_patterns = set(pair.receiver.get("patternProperties", ()))
    if sent_patterns != received_patterns or (sent_patterns and sent != received):
        return True
    return bool((sent - received) & pair.received_elsewhere or (received - sent) & pair.sent_elsewhere)


def check_whole_node(
    collector: ChangeCollector, position: WalkPosition, old: SchemaNode, new: SchemaNode, start: int
) -> SchemaChange | None:
    """Corrects the collected changes from index `start` on, which are those found in this node.

    If the engine finds a refusal that none of them explains, that is returned for the caller to record.
    """
    found = collector.changes[start:]
    kinds = {change.effect for change in found}
    if are_equivalent(collector.old, old, collector.new, new):
        collector.changes[start:] = [change for change in found if change.effect in _NOTE_CHANGES]
        return None
    sent, received = collector.to_sender_receiver(old, new)
    # The engine's cost is quadratic in the variants of a union, so the witnesses are tried first.
    suspects = _list_witnessed_values(found, position.old_path if collector.is_input else position.new_path)
    containment = collector.check_receiver_accepts(position, sent, received, suspects)
    if containment.holds:
        _drop_disproved_refusals(collector, position, old, new, start)
        return None
    if containment.holds is None and kinds & REFUSALS:
        collector.changes[start:] = map(_mark_undecided_if_unproved, found)
        return None
    # An added output field is compatible even if the old object was closed, which the engine cannot know.
    if explains_a_refusal(found) or (not collector.is_input and ChangeKind.ADDED in kinds):
        return None
    collector.add_refusal(position, containment, _describe_whole_node(old, new), old, new)
    return collector.changes.pop()


def _list_witnessed_values(changes: list[SchemaChange], path: FieldPath) -> list[Json]:
    """Lists the values that the witnesses of the changes have at a path."""
    values = [change.witness.value for change in changes if change.witness]
    for step in path:
        if isinstance(step, str):
            values = [value[step] for value in values if step in as_object(value)]
        else:
            values = [member for value in values for member in (*as_list(value), *as_object(value).values())]
    return values


def _drop_disproved_refusals(
    collector: ChangeCollector, position: WalkPosition, old: SchemaNode, new: SchemaNode, start: int
) -> None:
    """Corrects the changes in a node whose receiver is proved to accept everything that is sent."""
    found = collector.changes[start:]
    kinds = {change.effect for change in found}
    sent, received = collector.to_sender_receiver(old, new)
    if kinds & _POSSIBLE_REFUSALS and collector.is_accepted_only_as_undeclared(position, sent, received):
        # The call is valid, but the server may ignore its arguments.
        collector.changes[start:] = map(_mark_undecided_if_unproved, found)
        return
    collector.changes[start:] = [change for change in found if change.effect not in _POSSIBLE_REFUSALS]
    only_notes_remain = kinds <= _POSSIBLE_REFUSALS | _NOTE_CHANGES
    if only_notes_remain and collector.check_sender_accepts(sent, received).holds is False:
        collector.add_relaxation(position, _describe_whole_node(old, new), old, new)


def _mark_undecided_if_unproved(change: SchemaChange) -> SchemaChange:
    if change.effect in REFUSALS and not change.witness:
        return replace(change, effect=ChangeKind.UNDECIDED)
    return change


def _describe_whole_node(old: SchemaNode, new: SchemaNode) -> str:
    old, new = select_keywords(old, _WHOLE_NODE_KEYWORDS), select_keywords(new, _WHOLE_NODE_KEYWORDS)
    return "; ".join(describe_keyword_changes(old, new))
