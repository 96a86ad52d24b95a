"""Chooses the rule for each change to an input or output schema, and makes its finding."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from msgspec import Struct
from msgspec.structs import replace

from mcpver.diff.wording.texts import compare_texts
from mcpver.findings.finding import UNDECIDED, Finding, TextEdit
from mcpver.findings.subject import FindingSubject, reclassify_finding
from mcpver.schema.diff.change import ChangeKind, SchemaChange
from mcpver.support.field_path import format_path, path_as_pointer
from mcpver.support.json_value import Json, encode_json, is_empty
from mcpver.support.phrasing import show_value


class _RuleBySide(Struct, frozen=True):
    input: str
    output: str


# An empty rule marks a change that does not occur on that side, or that has code of its own below.
_RULES = {
    ChangeKind.REFUSED: _RuleBySide("input-narrowed", "output-widened"),
    ChangeKind.NEW_ENUM_VALUE: _RuleBySide("input-narrowed", "output-widened"),
    ChangeKind.NULL_REFUSED: _RuleBySide("input-narrowed", "output-widened"),
    ChangeKind.REQUIRED: _RuleBySide("parameter-required", "output-field-optional"),
    ChangeKind.FORMAT: _RuleBySide("format-changed", "format-changed"),
    ChangeKind.RELAXED: _RuleBySide("input-widened", "output-narrowed"),
    ChangeKind.TYPE_LOST: _RuleBySide("input-widened", "output-narrowed"),
    ChangeKind.MAP_REPLACED: _RuleBySide("", "output-map-replaced"),
    ChangeKind.CLOSED: _RuleBySide("extras-closed", "metadata-changed"),
    ChangeKind.NULL_DROPPED: _RuleBySide("null-dropped", "output-narrowed"),
    ChangeKind.REQUIRED_WITH_DEFAULT: _RuleBySide("required-with-default", "output-narrowed"),
    ChangeKind.UNDECIDED: _RuleBySide(UNDECIDED, UNDECIDED),
    ChangeKind.REMOVED: _RuleBySide("parameter-removed", "output-field-removed"),
    ChangeKind.RENAMED: _RuleBySide("parameter-renamed", "output-field-removed"),
    ChangeKind.ADDED: _RuleBySide("parameter-added", "output-field-added"),
    ChangeKind.DESCRIPTION: _RuleBySide("", "metadata-changed"),
    ChangeKind.ANNOTATION: _RuleBySide("metadata-changed", "metadata-changed"),
}
_RULES_WITHOUT_WITNESS = ("metadata-changed", "open-enum-extended", "default-edited")


def report_change(subject: FindingSubject, change: SchemaChange, open_enums: Sequence[str]) -> list[Finding]:
    """Make the findings for one change to the schema on `subject.side`."""
    path = path_as_pointer(change.path)
    if subject.side == "output":
        place = format_path(("result", *change.path), quote=False)
    else:
        place = format_path(change.path, quote=False) or "arguments"
        if change.effect is ChangeKind.DESCRIPTION:
            return compare_texts(subject, "description", change.old, change.new, path=path, place=place)

    rule, detail = _choose_rule(subject, change, open_enums)
    witness = None if rule in _RULES_WITHOUT_WITNESS else change.witness
    # These two rules refine another, whose fingerprint they keep so that stored sign-offs still match.
    reported_rule = rule
    if change.effect is ChangeKind.TYPE_LOST:
        reported_rule, detail = "type-lost", "no longer has a type"
    elif rule == "default-changed" and _is_reordered_text(change.old["default"], change.new["default"]):
        reported_rule, detail, witness = "default-edited", "default reordered", None
    finding = subject.finding(
        rule, detail, path=path, place=place, old=change.old, new=change.new, witness=witness
    )
    if reported_rule != rule:
        finding = reclassify_finding(finding, reported_rule)
    if change.effect is ChangeKind.DESCRIPTION:
        finding = replace(finding, text_edit=TextEdit(change.old, change.new))
    if change.effect is ChangeKind.RENAMED and change.confidence == 1:
        finding = replace(finding, signed_off="migration")
    return [finding]


def is_open_enum(place: str, globs: Sequence[str]) -> bool:
    """Tell whether the user declared that the enum at this place may grow.

    The `*` that stands for array items in a path may be left out of a glob.
    """
    spellings = (place, place.replace("/*", ""))
    return any(fnmatchcase(spelling, glob) for glob in globs for spelling in spellings)


def _choose_rule(subject: FindingSubject, change: SchemaChange, open_enums: Sequence[str]) -> tuple[str, str]:
    """Give the rule for a change, and the words that describe it."""
    if change.effect is ChangeKind.DEFAULT:
        rule, detail = _classify_default(change.old, change.new)
    else:
        rules = _RULES[change.effect]
        rule = rules.output if subject.side == "output" else rules.input
        detail = change.detail or "description changed"
    is_new_value = change.effect is ChangeKind.NEW_ENUM_VALUE
    if is_new_value and is_open_enum(subject.name + path_as_pointer(change.path), open_enums):
        rule = "open-enum-extended"
    if change.scope:
        detail += f" ({change.scope})"
    if rule == UNDECIDED:
        detail += "; undecided whether that breaks callers"
    return rule, detail


def _classify_default(old: dict[str, Json], new: dict[str, Json]) -> tuple[str, str]:
    """Give the rule and the words for a default. Each side is `{"default": value}`, or empty."""
    old_value, new_value = old.get("default"), new.get("default")
    if old and new:
        detail = f"default changed from {show_value(old_value)} to {show_value(new_value)}"
    elif new:
        detail = f"default {show_value(new_value)} added"
    else:
        detail = f"default {show_value(old_value)} removed"
    if is_empty(old_value) and is_empty(new_value):
        return "metadata-changed", detail
    if is_empty(old_value) or is_empty(new_value):
        return "default-edited", detail
    if _is_reordered_list(old_value, new_value):
        return "default-edited", "default reordered"
    return "default-changed", detail


def _is_reordered_list(old: Json, new: Json) -> bool:
    if not (isinstance(old, list) and isinstance(new, list)):
        return False
    return sorted(map(encode_json, old)) == sorted(map(encode_json, new))


def _is_reordered_text(old: Json, new: Json) -> bool:
    """Tell whether two strings are comma-separated lists of the same items, in another order."""
    if not (isinstance(old, str) and isinstance(new, str)):
        return False
    old_items = [item.strip() for item in old.split(",")]
    new_items = [item.strip() for item in new.split(",")]
    return old_items != new_items and sorted(old_items) == sorted(new_items)
