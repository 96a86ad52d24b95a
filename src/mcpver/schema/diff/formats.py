"""Compares `format`, which the engine is told to ignore."""

from mcpver.schema.diff.change import Effect
from mcpver.schema.diff.change_collector import Ledger
from mcpver.schema.reading import engine
from mcpver.schema.reading.keywords import Node, family, types_of
from mcpver.schema.witness.build import Place
from mcpver.support.json_value import Json, show


def compare_formats(
    ledger: Ledger, place: Place, sent: list[Node], received: list[Node], prefix: str = ""
) -> bool:
    """There is no witness for this: validators may ignore `format`, so none can be said to fail."""
    if not unpromised_formats(sent, received):
        return False
    old, new = (
        sorted({b["format"] for b in branches if "format" in b}) for branches in ledger.roles(sent, received)
    )
    before, after = (" or ".join(map(show, names)) for names in (old, new))
    if old == new:
        detail = (
            f"now limited to format {after}" if ledger.is_input else f"no longer always of format {after}"
        )
    elif old and new:
        detail = f"format changed from {before} to {after}"
    else:
        detail = f"format {after} added" if new else f"format {before} removed"
    ledger.add(Effect.FORMAT, place, prefix + detail, old, new)
    return True


def unpromised_formats(sent: list[Node], received: list[Node]) -> bool:
    for type_name in ("string", "number"):
        asked = {
            b.get("format") for b in received if type_name in map(family, types_of(b)) and "enum" not in b
        }
        if not asked or None in asked:
            continue
        for branch in sent:
            if type_name in map(family, types_of(branch)) and branch.get("format") not in asked:
                values = branch.get("enum")
                if values is None or not all(_is_spared(value, asked, received) for value in values):
                    return True
    return False


def _is_spared(value: Json, formats: set[Json], received: list[Node]) -> bool:
    options = [{"format": name} for name in formats] + [{"enum": b["enum"]} for b in received if "enum" in b]
    accepts = engine.validator({"anyOf": options}, formats=True)
    return accepts is not None and accepts(value)
