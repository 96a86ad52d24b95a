"""Compares the keywords of paired branches that concern the whole, such as `maxItems` or `if`."""

from collections.abc import Iterator

from mcpver.schema.diff.annotations import compare_nested_descriptions
from mcpver.schema.diff.change_collector import ChangeCollector
from mcpver.schema.diff.describe import describe_condition_change
from mcpver.schema.diff.equivalence import are_equivalent
from mcpver.schema.diff.formats import compare_formats
from mcpver.schema.reading.document import SchemaDocument
from mcpver.schema.reading.keywords import ANYTHING, SchemaNode, without
from mcpver.schema.reading.sent_values import declared_properties, list_requirable_names
from mcpver.schema.witness.builder import WalkPosition
from mcpver.support.json_value import encode_json


def compare_conditions(
    ledger: ChangeCollector,
    place: WalkPosition,
    type_name: str,
    branches: tuple[SchemaNode, SchemaNode],
    conditions: tuple[SchemaNode, SchemaNode],
) -> None:
    """Each argument is (old, new). The members of `allOf` are judged one by one, which keeps the engine quick."""
    old, new = conditions
    if not old and not new:
        return
    compare_nested_descriptions(ledger, place, old, new)
    if are_equivalent(ledger.old, old, ledger.new, new):
        return
    for keyword, label in (("propertyNames", "keys"), ("contains", "contains")):
        before, after = (
            ledger.old.shape(old.get(keyword, ANYTHING)),
            ledger.new.shape(new.get(keyword, ANYTHING)),
        )
        ours, theirs = ledger.roles(before.branches, after.branches)
        compare_formats(ledger, place, ours, theirs, f"{label}: ")
    sender, receiver = ({**branch, "type": [type_name]} for branch in ledger.roles(*branches))
    promised, asked = ledger.roles(_parts(ledger.old, old), _parts(ledger.new, new))
    start = len(ledger.changes)
    for part, mate in _changed(ledger.receiver, asked, ledger.sender, promised):
        detail = describe_condition_change(*ledger.roles(mate, part))
        # The other conditions can only rule a counterexample out, so they matter only if none is confirmed.
        for sent in _in_growing_context(ledger.sender, sender, mate):
            verdict = ledger.forward(place, sent, part)
            if verdict.holds:
                break
            ledger.add_refusal(place, verdict, detail, *ledger.roles(mate, part))
            if ledger.changes[-1].witness or sent is sender:
                break
            ledger.changes.pop()
    if len(ledger.changes) > start:
        return
    for part, mate in _changed(ledger.sender, promised, ledger.receiver, asked):
        contexts = _in_growing_context(ledger.receiver, receiver, mate)
        if not any(ledger.backward(part, received).holds for received in contexts):
            ledger.add_relaxation(
                place, describe_condition_change(*ledger.roles(part, mate)), *ledger.roles(part, mate)
            )


def _parts(document: SchemaDocument, conditions: SchemaNode) -> dict[bytes, SchemaNode]:
    parts = (without(conditions, "allOf"), *conditions.get("allOf", ()))
    return {encode_json(document.standalone(part)): part for part in parts if part}


def _changed(
    document: SchemaDocument,
    parts: dict[bytes, SchemaNode],
    other: SchemaDocument,
    others: dict[bytes, SchemaNode],
) -> Iterator[tuple[SchemaNode, SchemaNode]]:
    """Each part that the other side lacks, with the other's part for the same case, or ANYTHING."""
    unmatched = [part for key, part in others.items() if key not in parts]
    by_case = {_case(other, part): part for part in unmatched}
    for key, part in parts.items():
        if key not in others:
            yield part, by_case.get(_case(document, part), ANYTHING)


def _case(document: SchemaDocument, part: SchemaNode) -> bytes:
    return encode_json(document.standalone(part["if"])) if "if" in part else b""


def _in_growing_context(
    document: SchemaDocument, branch: SchemaNode, mate: SchemaNode
) -> Iterator[SchemaNode]:
    """The branch with only one of its `allOf` members, and then whole."""
    if "allOf" in branch:
        local = {**branch, "allOf": [mate]}
        if names := declared_properties(document, branch):
            sendable = dict.fromkeys((*names, *list_requirable_names(document, branch)), ANYTHING)
            local["properties"] = {**sendable, **branch.get("properties", {})}
        yield local
    yield branch
