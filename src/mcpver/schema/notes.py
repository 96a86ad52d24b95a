"""Compares the keywords that assert nothing: descriptions, defaults and the rest."""

from collections.abc import Iterator

from mcpver.model.json_value import JsonObject, as_text, encode, listing, same
from mcpver.schema.change import Effect
from mcpver.schema.document import Document
from mcpver.schema.keywords import NOTES, REF_PREFIX, Node, children
from mcpver.schema.ledger import Ledger
from mcpver.schema.witness import Place


def compare_notes(ledger: Ledger, place: Place, old: JsonObject, new: JsonObject) -> None:
    if encode(old) == encode(new):
        return
    changed = [
        key
        for key in sorted(old.keys() | new.keys())
        if key not in old or key not in new or not same(old[key], new[key])
    ]
    if "description" in changed:
        changed.remove("description")
        compare_text(ledger, place, as_text(old.get("description")), as_text(new.get("description")))
    if "default" in changed and ledger.is_input:
        changed.remove("default")
        before, after = ({key: notes[key] for key in notes.keys() & {"default"}} for notes in (old, new))
        witness = ledger.prover.defaulted(place) if before and after else None
        ledger.add(Effect.DEFAULT, place, "", before, after, witness)
    for verb, keys in (
        ("added", [key for key in changed if key not in old]),
        ("removed", [key for key in changed if key not in new]),
        ("changed", [key for key in changed if key in old and key in new]),
    ):
        if keys:
            before, after = ({key: notes.get(key) for key in keys} for notes in (old, new))
            ledger.add(Effect.ANNOTATION, place, f"{listing(keys)} {verb}", before, after)


def compare_text(ledger: Ledger, place: Place, old: str, new: str) -> None:
    if old != new:
        ledger.add(Effect.DESCRIPTION, place, "", old, new)


def compare_buried_text(ledger: Ledger, place: Place, old: Node, new: Node) -> None:
    """A model also reads descriptions under keywords that the walk does not enter, such as `then`."""
    texts = (
        "\n".join(sorted(_descriptions(document, node, set())))
        for document, node in ((ledger.old, old), (ledger.new, new))
    )
    compare_text(ledger, place, *texts)


def _descriptions(document: Document, node: Node, seen: set[str]) -> Iterator[str]:
    if text := node.get(NOTES, {}).get("description"):
        yield text
    if "$ref" in node and node["$ref"] not in seen:
        seen.add(node["$ref"])
        yield from _descriptions(document, document.definitions[node["$ref"].removeprefix(REF_PREFIX)], seen)
    for keyword, value in node.items():
        for child in children(keyword, value):
            yield from _descriptions(document, child, seen)
