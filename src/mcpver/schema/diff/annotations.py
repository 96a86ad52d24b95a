"""Compares the keywords that assert nothing: descriptions, defaults and the rest."""

from collections.abc import Iterator

from mcpver.schema.diff.change import ChangeKind
from mcpver.schema.diff.change_collector import ChangeCollector
from mcpver.schema.reading.dialects import IGNORED
from mcpver.schema.reading.document import SchemaDocument
from mcpver.schema.reading.keywords import NOTES, REF_PREFIX, SchemaNode, iter_subschemas, types_of, without
from mcpver.schema.reading.shape import DESCRIPTION_SEPARATOR, SchemaShape
from mcpver.schema.witness.builder import WalkPosition
from mcpver.support.json_value import JsonObject, as_text, encode_json, same_json
from mcpver.support.phrasing import join_names, show_value

# Like `format`, these say how a string is to be read.
_NAME_AN_ENCODING = ("contentEncoding", "contentMediaType")


def compare_shape_notes(
    ledger: ChangeCollector, place: WalkPosition, old: SchemaShape, new: SchemaShape
) -> None:
    before, after = _own_notes(old, new), _own_notes(new, old)
    sender, receiver = ledger.roles(before, after)
    # OpenAPI's word for null. Validators disagree on it, so there is no witness, but senders act on it.
    if sender.get("nullable") is True and receiver.get("nullable") is not True:
        branches = ledger.roles(old, new)[1].branches
        if not any("null" in types_of(branch) for branch in branches):
            stays_default = (
                ledger.is_input and before.get("default", ...) is after.get("default", ...) is None
            )
            detail = "no longer nullable" if ledger.is_input else "now nullable"
            effect = ChangeKind.NULL_DROPPED if stays_default else ChangeKind.NULL_REFUSED
            ledger.add(effect, place, detail, before.get("nullable"), after.get("nullable"))
            before, after = without(before, "nullable"), without(after, "nullable")
    compare_notes(ledger, place, before, after)


def _own_notes(shape: SchemaShape, other: SchemaShape) -> JsonObject:
    """A schema that is wrapped in a union, or unwrapped, takes its prose and its default along."""
    notes = dict(shape.notes)
    for key in other.notes.keys() - notes.keys():
        inner = [branch[NOTES][key] for branch in shape.branches if key in branch.get(NOTES, ())]
        if inner:
            notes[key] = other.notes[key] if other.notes[key] in inner else inner[0]
    return notes


def compare_notes(ledger: ChangeCollector, place: WalkPosition, old: JsonObject, new: JsonObject) -> None:
    if encode_json(old) == encode_json(new):
        return
    changed = [
        key
        for key in sorted(old.keys() | new.keys())
        if key not in old or key not in new or not same_json(old[key], new[key])
    ]
    if ledger.old.dialect != ledger.new.dialect:
        # A keyword that the new dialect wakes up, or puts to sleep, is compared as an assertion.
        changed = [key for key in changed if not key.endswith(IGNORED)]
    for key in _NAME_AN_ENCODING:
        if key in changed and key in old and key in new:
            changed.remove(key)
            detail = f"{key} changed from {show_value(old[key])} to {show_value(new[key])}"
            ledger.add(ChangeKind.FORMAT, place, detail, {key: old[key]}, {key: new[key]})
    if "description" in changed:
        changed.remove("description")
        compare_text(ledger, place, as_text(old.get("description")), as_text(new.get("description")))
    if "default" in changed and ledger.is_input:
        changed.remove("default")
        before, after = ({key: notes[key] for key in notes.keys() & {"default"}} for notes in (old, new))
        witness = ledger.prover.defaulted(place) if before and after else None
        ledger.add(ChangeKind.DEFAULT, place, "", before, after, witness)
    for verb, keys in (
        ("added", [key for key in changed if key not in old]),
        ("removed", [key for key in changed if key not in new]),
        ("changed", [key for key in changed if key in old and key in new]),
    ):
        if keys:
            before, after = ({key: notes.get(key) for key in keys} for notes in (old, new))
            ledger.add(ChangeKind.ANNOTATION, place, f"{join_names(keys)} {verb}", before, after)


def compare_text(ledger: ChangeCollector, place: WalkPosition, old: str, new: str) -> None:
    # Where a definition is written out in place, its own description goes, and that of its use stays.
    if new and old.startswith(new + DESCRIPTION_SEPARATOR):
        old, new = old.removeprefix(new + DESCRIPTION_SEPARATOR), ""
    elif old and new.startswith(old + DESCRIPTION_SEPARATOR):
        old, new = "", new.removeprefix(old + DESCRIPTION_SEPARATOR)
    if old != new:
        ledger.add(ChangeKind.DESCRIPTION, place, "", old, new)


def compare_nested_descriptions(
    ledger: ChangeCollector, place: WalkPosition, old: SchemaNode, new: SchemaNode
) -> None:
    """A model also reads descriptions under keywords that the walk does not enter, such as `contains`."""
    texts = (
        "\n".join(sorted(_descriptions(document, node, set())))
        for document, node in ((ledger.old, old), (ledger.new, new))
    )
    compare_text(ledger, place, *texts)


def _descriptions(document: SchemaDocument, node: SchemaNode, seen: set[str]) -> Iterator[str]:
    if text := node.get(NOTES, {}).get("description"):
        yield text
    if "$ref" in node and node["$ref"] not in seen:
        seen.add(node["$ref"])
        yield from _descriptions(document, document.definitions[node["$ref"].removeprefix(REF_PREFIX)], seen)
    for keyword, value in node.items():
        for child in iter_subschemas(keyword, value):
            yield from _descriptions(document, child, seen)
