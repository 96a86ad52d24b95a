"""Compares notes: the keywords that do not affect which values are valid, such as `description`."""

from collections.abc import Iterator

from mcpver.schema.diff.change import ChangeKind
from mcpver.schema.diff.change_collector import ChangeCollector
from mcpver.schema.reading.dialects import IGNORED
from mcpver.schema.reading.document import SchemaDocument
from mcpver.schema.reading.keywords import (
    NOTES,
    SchemaNode,
    iter_subschemas,
    select_keywords,
    types_of,
    without,
)
from mcpver.schema.reading.merging import DESCRIPTION_SEPARATOR
from mcpver.schema.reading.shape import SchemaShape
from mcpver.schema.witness.builder import WalkPosition
from mcpver.support.json_value import JsonObject, as_text, encode_json, same_json
from mcpver.support.phrasing import join_names, show_value

# Like `format`, these say how a string is to be read.
_ENCODING_KEYWORDS = ("contentEncoding", "contentMediaType")


def compare_shape_notes(
    collector: ChangeCollector, position: WalkPosition, old: SchemaShape, new: SchemaShape
) -> None:
    """Compares the notes of two shapes, including OpenAPI's `nullable`."""
    old_notes, new_notes = _gather_notes(old, new), _gather_notes(new, old)
    sender_notes, receiver_notes = collector.to_sender_receiver(old_notes, new_notes)
    _, receiver = collector.to_sender_receiver(old, new)
    # Validators disagree on `nullable`, so there is no witness. Senders act on it all the same.
    if sender_notes.get("nullable") is True and not _allows_null(receiver, receiver_notes):
        kind = ChangeKind.NULL_REFUSED
        if collector.is_input and has_null_default(old_notes) and has_null_default(new_notes):
            kind = ChangeKind.NULL_DROPPED
        detail = "no longer nullable" if collector.is_input else "now nullable"
        collector.add(kind, position, detail, old_notes.get("nullable"), new_notes.get("nullable"))
        old_notes, new_notes = without(old_notes, "nullable"), without(new_notes, "nullable")
    compare_notes(collector, position, old_notes, new_notes)


def has_null_default(notes: JsonObject) -> bool:
    """Tells whether the notes state a default, and it is null."""
    return "default" in notes and notes["default"] is None


def _allows_null(shape: SchemaShape, notes: JsonObject) -> bool:
    return notes.get("nullable") is True or any("null" in types_of(branch) for branch in shape.branches)


def _gather_notes(shape: SchemaShape, other: SchemaShape) -> JsonObject:
    """Gives a shape's notes, and takes from its branches any note that only `other` has at the top.

    When a schema is wrapped in a union, its description and default move down into a branch. That is
    not a change.
    """
    notes = dict(shape.notes)
    for key in other.notes.keys() - notes.keys():
        inner = [branch[NOTES][key] for branch in shape.branches if key in branch.get(NOTES, ())]
        if inner:
            notes[key] = other.notes[key] if other.notes[key] in inner else inner[0]
    return notes


def compare_notes(
    collector: ChangeCollector, position: WalkPosition, old: JsonObject, new: JsonObject
) -> None:
    """Records the changes to the encoding, the description, the default and any other note."""
    if encode_json(old) == encode_json(new):
        return
    changed = [
        key
        for key in sorted(old.keys() | new.keys())
        if key not in old or key not in new or not same_json(old[key], new[key])
    ]
    if collector.old.dialect != collector.new.dialect:
        # A keyword that only one of the two dialects ignores is compared as an assertion instead.
        changed = [key for key in changed if not key.endswith(IGNORED)]
    for key in _ENCODING_KEYWORDS:
        if key in changed and key in old and key in new:
            changed.remove(key)
            detail = f"{key} changed from {show_value(old[key])} to {show_value(new[key])}"
            collector.add(ChangeKind.FORMAT, position, detail, {key: old[key]}, {key: new[key]})
    if "description" in changed:
        changed.remove("description")
        old_text, new_text = as_text(old.get("description")), as_text(new.get("description"))
        _compare_descriptions(collector, position, old_text, new_text)
    if "default" in changed and collector.is_input:
        changed.remove("default")
        _report_default(collector, position, old, new)
    _report_other_notes(collector, position, old, new, changed)


def _report_default(
    collector: ChangeCollector, position: WalkPosition, old: JsonObject, new: JsonObject
) -> None:
    old_default, new_default = select_keywords(old, {"default"}), select_keywords(new, {"default"})
    witness = None
    if old_default and new_default:
        witness = collector.witnesses.for_changed_default(position)
    collector.add(ChangeKind.DEFAULT, position, "", old_default, new_default, witness)


def _report_other_notes(
    collector: ChangeCollector, position: WalkPosition, old: JsonObject, new: JsonObject, changed: list[str]
) -> None:
    keys_by_verb = {
        "added": [key for key in changed if key not in old],
        "removed": [key for key in changed if key not in new],
        "changed": [key for key in changed if key in old and key in new],
    }
    for verb, keys in keys_by_verb.items():
        if keys:
            old_values = {key: old.get(key) for key in keys}
            new_values = {key: new.get(key) for key in keys}
            collector.add(
                ChangeKind.ANNOTATION, position, f"{join_names(keys)} {verb}", old_values, new_values
            )


def _compare_descriptions(collector: ChangeCollector, position: WalkPosition, old: str, new: str) -> None:
    # A `$ref` has two descriptions: the one beside it, then the one in its definition. When the definition
    # is inlined, or moved out, the first stays the same. Then only the second is reported.
    if new and old.startswith(new + DESCRIPTION_SEPARATOR):
        old, new = old.removeprefix(new + DESCRIPTION_SEPARATOR), ""
    elif old and new.startswith(old + DESCRIPTION_SEPARATOR):
        old, new = "", new.removeprefix(old + DESCRIPTION_SEPARATOR)
    if old != new:
        collector.add(ChangeKind.DESCRIPTION, position, "", old, new)


def compare_nested_descriptions(
    collector: ChangeCollector, position: WalkPosition, old: SchemaNode, new: SchemaNode
) -> None:
    """Compares the descriptions under keywords that the walk does not enter, such as `contains`.

    A model reads those too.
    """
    old_text = "\n".join(sorted(_find_descriptions(collector.old, old, set())))
    new_text = "\n".join(sorted(_find_descriptions(collector.new, new, set())))
    _compare_descriptions(collector, position, old_text, new_text)


def _find_descriptions(
    document: SchemaDocument, node: SchemaNode, seen_references: set[str]
) -> Iterator[str]:
    if text := node.get(NOTES, {}).get("description"):
        yield text
    if "$ref" in node and node["$ref"] not in seen_references:
        seen_references.add(node["$ref"])
        yield from _find_descriptions(document, document.follow_reference(node), seen_references)
    for keyword, value in node.items():
        for child in iter_subschemas(keyword, value):
            yield from _find_descriptions(document, child, seen_references)
