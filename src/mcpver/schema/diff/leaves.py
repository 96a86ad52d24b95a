"""Compares what the walk cannot take apart: scalars, enums, unmatched variants and conditions."""

from mcpver.schema.diff.annotations import compare_notes
from mcpver.schema.diff.change import ChangeKind
from mcpver.schema.diff.change_collector import ChangeCollector
from mcpver.schema.diff.describe import describe_branch_changes, enum_values
from mcpver.schema.diff.equivalence import are_equivalent
from mcpver.schema.diff.formats import compare_formats, has_unpromised_format
from mcpver.schema.diff.variants import find_undeclared_properties, label_variant, select_structured
from mcpver.schema.reading.keywords import (
    NOTES,
    SchemaNode,
    any_of,
    strip_notes,
    type_family,
    types_of,
    without,
)
from mcpver.schema.reading.normalise import SAFE_BOUNDS
from mcpver.schema.reading.sent_values import declared_properties
from mcpver.schema.reading.shape import SchemaShape
from mcpver.schema.witness.builder import WalkPosition
from mcpver.support.field_path import EACH_VALUE
from mcpver.support.json_value import encode_json
from mcpver.support.phrasing import join_names


def compare_leaves(
    ledger: ChangeCollector,
    place: WalkPosition,
    nodes: tuple[SchemaNode, SchemaNode],
    shapes: tuple[SchemaShape, SchemaShape],
    rests: tuple[list[SchemaNode], list[SchemaNode]],
) -> None:
    """Each argument is (old, new); `rests` are the branches that found no pair."""
    old_rest, new_rest = rests
    _compare_variant_notes(ledger, place, old_rest, new_rest)
    old, new = any_of(old_rest), any_of(new_rest)
    if not (old_rest or new_rest) or are_equivalent(ledger.old, old, ledger.new, new):
        return
    sent, received = ledger.roles(old_rest, new_rest)
    sender_node, receiver_node = ledger.roles(*nodes)
    all_sent, all_received = (shape.branches for shape in ledger.roles(*shapes))
    formats_differ = compare_formats(ledger, place, sent, received)
    verdict = ledger.forward(place, any_of(sent), receiver_node)
    if verdict.holds is not True:
        effect = _mitigation(ledger, place, shapes, sent, receiver_node)
        if formats_differ:
            rests = [without(b, "format") for b in old_rest], [without(b, "format") for b in new_rest]
        ledger.add_refusal(place, verdict, _describe(ledger, shapes, rests), old, new, effect)
    elif not (formats_differ or _report_undeclared(ledger, place, sent, all_received)) and (
        has_unpromised_format(received, sent)
        or any(find_undeclared_properties(ledger.receiver, received, ledger.sender, all_sent))
        or ledger.backward(sender_node, any_of(received)).holds is not True
    ):
        ledger.add_relaxation(place, _describe(ledger, shapes, rests), old, new)


def restore_safe_bounds(node: SchemaNode, shape: SchemaShape, other: SchemaShape) -> SchemaNode:
    """A safe-integer bound is generator noise, unless it stands against a bound that someone chose."""
    bounds = shape.notes.get(SAFE_BOUNDS, {})
    opposed = {key: bounds[key] for key in bounds if any(key in branch for branch in other.branches)}
    return {**node, **opposed} if opposed else node


def _report_undeclared(
    ledger: ChangeCollector, place: WalkPosition, sent: list[SchemaNode], received: list[SchemaNode]
) -> bool:
    """An open object accepts any name, and still knows only those that it declares."""
    strangers = list(find_undeclared_properties(ledger.sender, sent, ledger.receiver, received))
    for branch, name, node in strangers:
        at = place.into(branch, branch, EACH_VALUE if name is None else name)
        value = ledger.sender.standalone(node)
        if not ledger.is_input:
            ledger.add(ChangeKind.ADDED, at, "field added", None, value)
            continue
        names = [key for other in received for key in declared_properties(ledger.receiver, other)]
        detail = (
            f"no longer a map: it declares only {join_names(names)}" if name is None else "parameter removed"
        )
        ledger.add(ChangeKind.REMOVED, at, detail, value, None, ledger.prover.dropped(at, node))
    return bool(strangers)


def _describe(
    ledger: ChangeCollector,
    shapes: tuple[SchemaShape, SchemaShape],
    rests: tuple[list[SchemaNode], list[SchemaNode]],
) -> str:
    whole = [select_structured(shape.branches, "object") for shape in shapes]
    if all(whole) and max(map(len, whole)) > 1:
        phrases = [
            f"variant{'s' * (len(labels) > 1)} {join_names(labels, 3)} {verb}"
            for document, rest, verb in zip(
                (ledger.old, ledger.new), rests, ("removed", "added"), strict=True
            )
            if (labels := [label_variant(document, branch) for branch in select_structured(rest, "object")])
        ]
        if phrases:
            others = [[b for b in rest if not select_structured([b], "object")] for rest in rests]
            if not all(others):
                others = [[*side, {"type": ["object"]}] for side in others]
            return "; ".join(filter(None, (describe_branch_changes(*others), *phrases)))
    # A paired branch is described where it is compared; here only its type counts.
    old, new = (
        rest
        + [
            {"type": [name]}
            for name in ("object", "array")
            if select_structured(shape.branches, name) and not select_structured(rest, name)
        ]
        for shape, rest in zip(shapes, rests, strict=True)
    )
    return describe_branch_changes(old, new)


def _mitigation(
    ledger: ChangeCollector,
    place: WalkPosition,
    shapes: tuple[SchemaShape, SchemaShape],
    sent: list[SchemaNode],
    receiver: SchemaNode,
) -> ChangeKind:
    """Two kinds of refusal have a rule of their own."""
    if ledger.is_input and all(shape.notes.get("default", ...) is None for shape in shapes):
        not_null = {"allOf": [any_of(sent), {"not": {"type": ["null"]}}]}
        if ledger.forward(place, not_null, receiver).holds:
            return ChangeKind.NULL_DROPPED
    if not ledger.is_input and all(enum_values(shape.branches) for shape in shapes):
        old_types, new_types = (
            {type_family(name) for b in shape.branches for name in types_of(b)} for shape in shapes
        )
        if new_types <= old_types:
            return ChangeKind.NEW_ENUM_VALUE
    return ChangeKind.REFUSED


def _compare_variant_notes(
    ledger: ChangeCollector, place: WalkPosition, old: list[SchemaNode], new: list[SchemaNode]
) -> None:
    if any(NOTES in branch for branch in old + new) and min(len(old), len(new)) > 1:
        before, after = (
            {_variant_key(branch): branch.get(NOTES, {}) for branch in side} for side in (old, new)
        )
        for key in before:
            if key in after:
                compare_notes(ledger, place, before[key], after[key])


def _variant_key(branch: SchemaNode) -> bytes:
    return encode_json(strip_notes(branch).get("enum") or [types_of(branch), branch.get("format")])
