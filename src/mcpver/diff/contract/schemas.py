"""Gives a verdict on each change to an input or output schema."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from mcpver.diff.wording.texts import compare_texts
from mcpver.findings.finding import UNDECIDED, Finding
from mcpver.findings.subject import FindingSubject, reclassify_finding
from mcpver.schema.diff.change import REFUSALS, ChangeKind, SchemaChange
from mcpver.schema.diff.change_collector import PropertyProfile
from mcpver.schema.diff.walk import find_schema_changes
from mcpver.schema.reading.document import SchemaDocument, find_unchanged_optional_parameters
from mcpver.schema.reading.normalise import BeyondLimitsError, SchemaFlaw
from mcpver.support.field_path import FieldPath, format_path, path_as_pointer
from mcpver.support.json_value import Json, encode_json, is_empty
from mcpver.support.phrasing import show_value

# For each effect, its rule on an input and on an output.
_RULES = {
    ChangeKind.REFUSED: ("input-narrowed", "output-widened"),
    ChangeKind.NEW_ENUM_VALUE: ("input-narrowed", "output-widened"),
    ChangeKind.NULL_REFUSED: ("input-narrowed", "output-widened"),
    ChangeKind.REQUIRED: ("parameter-required", "output-field-optional"),
    ChangeKind.FORMAT: ("format-changed", "format-changed"),
    ChangeKind.RELAXED: ("input-widened", "output-narrowed"),
    ChangeKind.TYPE_LOST: ("input-widened", "output-narrowed"),
    ChangeKind.MAP_REPLACED: ("", "output-map-replaced"),
    ChangeKind.CLOSED: ("extras-closed", "metadata-changed"),
    ChangeKind.NULL_DROPPED: ("null-dropped", "output-narrowed"),
    ChangeKind.REQUIRED_WITH_DEFAULT: ("required-with-default", "output-narrowed"),
    ChangeKind.UNDECIDED: (UNDECIDED, UNDECIDED),
    ChangeKind.REMOVED: ("parameter-removed", "output-field-removed"),
    ChangeKind.RENAMED: ("parameter-renamed", "output-field-removed"),
    ChangeKind.ADDED: ("parameter-added", "output-field-added"),
    ChangeKind.DESCRIPTION: ("", "metadata-changed"),
    ChangeKind.ANNOTATION: ("metadata-changed", "metadata-changed"),
}
_DESCRIBES_A_VALUE = frozenset({"type", "properties", "$ref", "allOf", "anyOf", "oneOf", "enum", "const"})


class SchemaComparison(Struct, frozen=True):
    findings: list[Finding]
    # Old parameter path to new, and the confidence of the weakest guess.
    renamed: dict[str, str] = {}
    confidence: float = 1
    guessed: tuple[str, ...] = ()


def compare_schemas(
    subject: FindingSubject,
    old: Json,
    new: Json,
    open_enums: Sequence[str] = (),
    declared: Mapping[str, str] | None = None,
) -> SchemaComparison:
    """`subject.side` says whether these describe arguments or results. `declared` renames parameters."""
    if encode_json(old) == encode_json(new):
        return SchemaComparison([])
    if finding := _compare_roots(subject, old, new):
        return SchemaComparison([finding])
    try:
        unchanged = find_unchanged_optional_parameters(old, new) if subject.side == "input" else ()
        before, after = SchemaDocument(old, unchanged), SchemaDocument(new, unchanged)
        if new_flaws := _flaws_beyond(after, before):
            return SchemaComparison([_flaw_finding(subject, new_flaws)])
        changes = find_schema_changes(
            before, after, subject.side or "input", partial(_matched, declared or {})
        )
    except (BeyondLimitsError, RecursionError) as error:
        reason = error if isinstance(error, BeyondLimitsError) else "its references chain too deep"
        message = f"{subject.side} schema changed, and cannot be analysed: {reason}"
        return SchemaComparison([subject.finding(UNDECIDED, message, old=old, new=new)])

    findings = _dialect_findings(subject, before, after)
    if lost_flaws := _flaws_beyond(before, after):
        # Part of the old schema was unreadable, so what the comparison says of it proves nothing.
        changes = [
            _doubted(change, lost_flaws[0]) if change.effect in REFUSALS else change for change in changes
        ]
        if subject.side == "output" and not all(flaw.invalid for flaw in lost_flaws):
            changes.append(
                SchemaChange(ChangeKind.UNDECIDED, (), f"the old schema: {lost_flaws[0].reason}", old, new)
            )
        findings.append(
            subject.finding("metadata-changed", f"{subject.side} schema is now readable", old=old)
        )
    made_optional = {
        change.path for change in changes if change.effect is ChangeKind.RELAXED and change.old == "required"
    }
    for change in _drop_fields_of_replaced_maps(changes):
        if change.effect is ChangeKind.DEFAULT and not change.old and change.path in made_optional:
            continue  # No old call omitted it, so none can be affected.
        findings += _findings(subject, change, open_enums)
    renames = [
        change for change in changes if change.effect is ChangeKind.RENAMED and subject.side == "input"
    ]
    renamed = {format_path(change.path): format_path(change.successor) for change in renames}
    guesses = {format_path(change.path): change.confidence for change in renames if change.confidence < 1}
    return SchemaComparison(findings, renamed, min(guesses.values(), default=1), tuple(guesses))


def check_schema(subject: FindingSubject, schema: Json) -> list[Finding]:
    """A schema with no predecessor can still be invalid, and clients fail a whole list on that."""
    if problem := _root_problem(subject, schema):
        return [subject.finding("schema-invalid", problem, new=schema)]
    try:
        flaws = [flaw for flaw in SchemaDocument(schema).flaws if flaw.invalid]
    except BeyondLimitsError as error:
        return [subject.finding(UNDECIDED, f"{subject.side} schema cannot be analysed: {error}", new=schema)]
    return [_flaw_finding(subject, flaws)] if flaws else []


def _drop_fields_of_replaced_maps(changes: list[SchemaChange]) -> list[SchemaChange]:
    """The finding on a replaced map names its new fields, so they need none of their own."""
    maps = {change.path for change in changes if change.effect is ChangeKind.MAP_REPLACED}
    return [
        change for change in changes if change.effect is not ChangeKind.ADDED or change.path[:-1] not in maps
    ]


def _matched(
    declared: Mapping[str, str],
    path: FieldPath,
    gone: Sequence[PropertyProfile],
    fresh: Sequence[PropertyProfile],
) -> list[tuple[str, str, float]]:
    if not (gone and fresh):
        return []
    from mcpver.diff.renames.parameters import match_properties

    return match_properties(declared, path, gone, fresh)


def _root_problem(subject: FindingSubject, schema: Json) -> str | None:
    if isinstance(schema, dict):
        is_fit = subject.side == "output" or schema.get("type") in ("object", ["object"])
        return None if is_fit else 'input schema lacks "type": "object" at its root'
    if subject.side == "output" and isinstance(schema, bool):
        return None
    return (
        f"{subject.side} schema is {'missing' if schema is None else f'not an object: {show_value(schema)}'}"
    )


def _compare_roots(subject: FindingSubject, old: Json, new: Json) -> Finding | None:
    """The verdicts that leave nothing further to compare."""
    was_whole, is_whole = (isinstance(s, dict) and not _DESCRIBES_A_VALUE.isdisjoint(s) for s in (old, new))
    if was_whole and not is_whole and isinstance(new, dict):
        message = f"{subject.side} schema collapsed: it has no type and no properties"
        return subject.finding("schema-collapsed", message, old=old, new=new)
    problem = _root_problem(subject, new)
    if problem and (not _root_problem(subject, old) or not isinstance(new, dict)):
        return subject.finding("schema-invalid", problem, new=new)
    if not isinstance(old, dict | bool) or (is_whole and not was_whole and subject.side == "input"):
        restored = subject.finding("schema-restored", f"{subject.side} schema restored", new=new)
        return next(iter(check_schema(subject, new)), restored)
    return None


def _flaws_beyond(document: SchemaDocument, other: SchemaDocument) -> list[SchemaFlaw]:
    shared = {flaw.identity for flaw in other.flaws}
    return sorted(
        (flaw for flaw in document.flaws if flaw.identity not in shared), key=lambda f: (not f.invalid, f)
    )


def _flaw_finding(subject: FindingSubject, flaws: list[SchemaFlaw]) -> Finding:
    rule, verdict = (
        ("schema-invalid", "is invalid") if flaws[0].invalid else (UNDECIDED, "cannot be analysed")
    )
    more = f" (and {len(flaws) - 1} more)" if len(flaws) > 1 else ""
    message = f"{subject.side} schema {verdict}: {flaws[0].reason}{more}"
    return subject.finding(rule, message, new=[flaw.identity.decode() for flaw in flaws])


def _doubted(change: SchemaChange, flaw: SchemaFlaw) -> SchemaChange:
    if change.effect is ChangeKind.REQUIRED and "required" not in flaw.reason:
        return change
    return replace(
        change, effect=ChangeKind.UNDECIDED, detail=f"{change.detail} (in the old schema, {flaw.reason})"
    )


def _dialect_findings(subject: FindingSubject, old: SchemaDocument, new: SchemaDocument) -> list[Finding]:
    before, after = old.raw.get("$schema"), new.raw.get("$schema")
    if before == after:
        return []
    if before and after:
        message = (
            f"$schema changed from {old.dialect} to {new.dialect}"
            if old.dialect != new.dialect
            else "$schema changed"
        )
    else:
        message = f"$schema {new.dialect} added" if after else f"$schema {old.dialect} removed"
    return [subject.finding("dialect-changed", f"{subject.side} {message}", old=before, new=after)]


def _findings(subject: FindingSubject, change: SchemaChange, open_enums: Sequence[str]) -> list[Finding]:
    path, is_output = path_as_pointer(change.path), subject.side == "output"
    place = format_path(("result", *change.path) if is_output else change.path) or "arguments"
    if change.effect is ChangeKind.DESCRIPTION and not is_output:
        return compare_texts(subject, "description", change.old, change.new, path=path, place=place)
    if change.effect is ChangeKind.DEFAULT:
        rule, detail = _judge_default(change.old, change.new)
    else:
        rule, detail = _RULES[change.effect][is_output], change.detail or "description changed"
    if change.effect is ChangeKind.NEW_ENUM_VALUE and is_open_enum(subject.name + path, open_enums):
        rule = "open-enum-extended"
    if change.scope:
        detail += f" ({change.scope})"
    if rule == UNDECIDED:
        detail += "; undecided whether that breaks callers"
    witness = None if rule in ("metadata-changed", "open-enum-extended", "default-edited") else change.witness
    finding = subject.finding(
        rule, detail, path=path, place=place, old=change.old, new=change.new, witness=witness
    )
    if change.effect is ChangeKind.TYPE_LOST:
        return [replace(reclassify_finding(finding, "type-lost"), message=f"{place}: no longer has a type")]
    if rule == "default-changed" and _is_reordered_text(change.old["default"], change.new["default"]):
        finding = reclassify_finding(finding, "default-edited")
        return [replace(finding, message=f"{place}: default reordered", witness=None)]
    is_declared = change.effect is ChangeKind.RENAMED and change.confidence == 1
    return [replace(finding, signed_off="migration") if is_declared else finding]


def _judge_default(old: dict[str, Json], new: dict[str, Json]) -> tuple[str, str]:
    """Each side is `{"default": value}`, or empty where there is none."""
    before, after = old.get("default"), new.get("default")
    if old and new:
        detail = f"default changed from {show_value(before)} to {show_value(after)}"
    else:
        detail = f"default {show_value(after)} added" if new else f"default {show_value(before)} removed"
    if is_empty(before) and is_empty(after):
        return "metadata-changed", detail
    if is_empty(before) or is_empty(after):
        return "default-edited", detail
    if (
        isinstance(before, list)
        and isinstance(after, list)
        and sorted(map(encode_json, before)) == sorted(map(encode_json, after))
    ):
        return "default-edited", "default reordered"
    return "default-changed", detail


def _is_reordered_text(old: Json, new: Json) -> bool:
    """Tell whether two strings are comma-separated lists of the same items, in another order."""
    if not (isinstance(old, str) and isinstance(new, str)):
        return False
    before, after = ([item.strip() for item in text.split(",")] for text in (old, new))
    return before != after and sorted(before) == sorted(after)


def is_open_enum(place: str, globs: Sequence[str]) -> bool:
    """The `*` that stands for array items in a path may be left out of a glob."""
    return any(fnmatchcase(spelling, glob) for glob in globs for spelling in (place, place.replace("/*", "")))
