"""Compares what the walk cannot take apart: scalars, enums, unmatched variants and conditions."""

from mcpver.schema.diff.annotations import compare_notes
from mcpver.schema.diff.change import EACH_EXTRA, Effect
from mcpver.schema.diff.change_collector import Ledger
from mcpver.schema.diff.describe import describe, enum_values
from mcpver.schema.diff.equivalence import equivalent
from mcpver.schema.diff.formats import compare_formats, unpromised_formats
from mcpver.schema.diff.variants import structured, undeclared, variant_label
from mcpver.schema.reading.callers_reading import declared
from mcpver.schema.reading.keywords import NOTES, Node, any_of, bare, family, types_of, without
from mcpver.schema.reading.normalise import SAFE_BOUNDS
from mcpver.schema.reading.shape import Shape
from mcpver.schema.witness.build import Place
from mcpver.support.json_value import encode, listing


def compare_leaves(
    ledger: Ledger,
    place: Place,
    nodes: tuple[Node, Node],
    shapes: tuple[Shape, Shape],
    rests: tuple[list[Node], list[Node]],
) -> None:
    """Each argument is (old, new); `rests` are the branches that found no pair."""
    old_rest, new_rest = rests
    _compare_variant_notes(ledger, place, old_rest, new_rest)
    old, new = any_of(old_rest), any_of(new_rest)
    if not (old_rest or new_rest) or equivalent(ledger.old, old, ledger.new, new):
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
        unpromised_formats(received, sent)
        or any(undeclared(ledger.receiver, received, ledger.sender, all_sent))
        or ledger.backward(sender_node, any_of(received)).holds is not True
    ):
        ledger.add_relaxation(place, _describe(ledger, shapes, rests), old, new)


def restore_safe_bounds(node: Node, shape: Shape, other: Shape) -> Node:
    """A safe-integer bound is generator noise, unless it stands against a bound that someone chose."""
    bounds = shape.notes.get(SAFE_BOUNDS, {})
    opposed = {key: bounds[key] for key in bounds if any(key in branch for branch in other.branches)}
    return {**node, **opposed} if opposed else node


def _report_undeclared(ledger: Ledger, place: Place, sent: list[Node], received: list[Node]) -> bool:
    """An open object accepts any name, and still knows only those that it declares."""
    strangers = list(undeclared(ledger.sender, sent, ledger.receiver, received))
    for branch, name, node in strangers:
        at = place.into(branch, branch, EACH_EXTRA if name is None else name)
        value = ledger.sender.standalone(node)
        if not ledger.is_input:
            ledger.add(Effect.ADDED, at, "field added", None, value)
            continue
        names = [key for other in received for key in declared(ledger.receiver, other)]
        detail = (
            f"no longer a map: it declares only {listing(names)}" if name is None else "parameter removed"
        )
        ledger.add(Effect.REMOVED, at, detail, value, None, ledger.prover.dropped(at, node))
    return bool(strangers)


def _describe(ledger: Ledger, shapes: tuple[Shape, Shape], rests: tuple[list[Node], list[Node]]) -> str:
    whole = [structured(shape.branches, "object") for shape in shapes]
    if all(whole) and max(map(len, whole)) > 1:
        phrases = [
            f"variant{'s' * (len(labels) > 1)} {listing(labels, 3)} {verb}"
            for document, rest, verb in zip(
                (ledger.old, ledger.new), rests, ("removed", "added"), strict=True
            )
            if (labels := [variant_label(document, branch) for branch in structured(rest, "object")])
        ]
        if phrases:
            others = [[b for b in rest if not structured([b], "object")] for rest in rests]
            if not all(others):
                others = [[*side, {"type": ["object"]}] for side in others]
            return "; ".join(filter(None, (describe(*others), *phrases)))
    # A paired branch is described where it is compared; here only its type counts.
    old, new = (
        rest
        + [
            {"type": [name]}
            for name in ("object", "array")
            if structured(shape.branches, name) and not structured(rest, name)
        ]
        for shape, rest in zip(shapes, rests, strict=True)
    )
    return describe(old, new)


def _mitigation(
    ledger: Ledger, place: Place, shapes: tuple[Shape, Shape], sent: list[Node], receiver: Node
) -> Effect:
    """Two kinds of refusal have a rule of their own."""
    if ledger.is_input and all(shape.notes.get("default", ...) is None for shape in shapes):
        not_null = {"allOf": [any_of(sent), {"not": {"type": ["null"]}}]}
        if ledger.forward(place, not_null, receiver).holds:
            return Effect.NULL_DROPPED
    if not ledger.is_input and all(enum_values(shape.branches) for shape in shapes):
        old_types, new_types = (
            {family(name) for b in shape.branches for name in types_of(b)} for shape in shapes
        )
        if new_types <= old_types:
            return Effect.NEW_ENUM_VALUE
    return Effect.REFUSED


def _compare_variant_notes(ledger: Ledger, place: Place, old: list[Node], new: list[Node]) -> None:
    if any(NOTES in branch for branch in old + new) and min(len(old), len(new)) > 1:
        before, after = (
            {_variant_key(branch): branch.get(NOTES, {}) for branch in side} for side in (old, new)
        )
        for key in before:
            if key in after:
                compare_notes(ledger, place, before[key], after[key])


def _variant_key(branch: Node) -> bytes:
    return encode(bare(branch).get("enum") or [types_of(branch), branch.get("format")])
