"""Compares `format`, which the engine is told to ignore."""

from mcpver.schema.diff.change import ChangeKind
from mcpver.schema.diff.change_collector import ChangeCollector
from mcpver.schema.reading import engine
from mcpver.schema.reading.keywords import SchemaNode, select_by_family
from mcpver.schema.witness.builder import WalkPosition
from mcpver.support.json_value import Json
from mcpver.support.phrasing import show_value


def compare_formats(
    collector: ChangeCollector,
    position: WalkPosition,
    sent: list[SchemaNode],
    received: list[SchemaNode],
    prefix: str = "",
) -> bool:
    """Records a format that the receiver asks for and the sender does not promise. Tells whether it did.

    The change has no witness: validators may ignore `format`, so no value is certain to be refused.
    """
    if not has_unpromised_format(sent, received):
        return False
    old, new = collector.to_old_new(_list_formats(sent), _list_formats(received))
    detail = _describe_formats(old, new, is_input=collector.is_input)
    collector.add(ChangeKind.FORMAT, position, prefix + detail, old, new)
    return True


def _list_formats(branches: list[SchemaNode]) -> list[str]:
    return sorted({branch["format"] for branch in branches if "format" in branch})


def _describe_formats(old: list[str], new: list[str], *, is_input: bool) -> str:
    old_text, new_text = " or ".join(map(show_value, old)), " or ".join(map(show_value, new))
    if old == new:
        return f"now limited to format {new_text}" if is_input else f"no longer always of format {new_text}"
    if not old:
        return f"format {new_text} added"
    if not new:
        return f"format {old_text} removed"
    return f"format changed from {old_text} to {new_text}"


def has_unpromised_format(sent: list[SchemaNode], received: list[SchemaNode]) -> bool:
    """Tells whether the receiver asks for a format that some value of the sender may not have."""
    for type_name in ("string", "number"):
        candidates = select_by_family(received, type_name)
        formats = {branch.get("format") for branch in candidates if "enum" not in branch}
        if not formats or None in formats:
            continue
        for branch in select_by_family(sent, type_name):
            if branch.get("format") in formats:
                continue
            if "enum" not in branch:
                return True
            if not all(_fits_format_or_enum(value, formats, received) for value in branch["enum"]):
                return True
    return False


def _fits_format_or_enum(value: Json, formats: set[Json], received: list[SchemaNode]) -> bool:
    options = [{"format": name} for name in formats]
    options += [{"enum": branch["enum"]} for branch in received if "enum" in branch]
    accepts = engine.compile_validator({"anyOf": options}, formats=True)
    return accepts is not None and accepts(value)
