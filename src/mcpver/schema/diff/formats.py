"""Compares `format`, which the engine is told to ignore."""

from mcpver.schema.diff.change import ChangeKind
from mcpver.schema.diff.change_collector import ChangeCollector
from mcpver.schema.reading import engine
from mcpver.schema.reading.keywords import SchemaNode, type_family, types_of
from mcpver.schema.witness.builder import WalkPosition
from mcpver.support.json_value import Json
from mcpver.support.phrasing import show_value


def compare_formats(
    ledger: ChangeCollector,
    place: WalkPosition,
    sent: list[SchemaNode],
    received: list[SchemaNode],
    prefix: str = "",
) -> bool:
    """There is no witness for this: validators may ignore `format`, so none can be said to fail."""
    if not has_unpromised_format(sent, received):
        return False
    old, new = (
        sorted({b["format"] for b in branches if "format" in b}) for branches in ledger.roles(sent, received)
    )
    before, after = (" or ".join(map(show_value, names)) for names in (old, new))
    if old == new:
        detail = (
            f"now limited to format {after}" if ledger.is_input else f"no longer always of format {after}"
        )
    elif old and new:
        detail = f"format changed from {before} to {after}"
    else:
        detail = f"format {after} added" if new else f"format {before} removed"
    ledger.add(ChangeKind.FORMAT, place, prefix + detail, old, new)
    return True


def has_unpromised_format(sent: list[SchemaNode], received: list[SchemaNode]) -> bool:
    for type_name in ("string", "number"):
        asked = {
            b.get("format")
            for b in received
            if type_name in map(type_family, types_of(b)) and "enum" not in b
        }
        if not asked or None in asked:
            continue
        for branch in sent:
            if type_name in map(type_family, types_of(branch)) and branch.get("format") not in asked:
                values = branch.get("enum")
                if values is None or not all(_is_spared(value, asked, received) for value in values):
                    return True
    return False


def _is_spared(value: Json, formats: set[Json], received: list[SchemaNode]) -> bool:
    options = [{"format": name} for name in formats] + [{"enum": b["enum"]} for b in received if "enum" in b]
    accepts = engine.compile_validator({"anyOf": options}, formats=True)
    return accepts is not None and accepts(value)
