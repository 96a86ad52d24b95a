"""Compares two input schemas or two output schemas, including those that are invalid or unreadable."""

from collections.abc import Mapping, Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from mcpver.diff.contract.schema_rules import report_change
from mcpver.findings.finding import UNDECIDED, Finding
from mcpver.findings.subject import FindingSubject
from mcpver.schema.diff.change import REFUSALS, ChangeKind, SchemaChange
from mcpver.schema.diff.change_collector import PropertyProfile
from mcpver.schema.diff.walk import find_schema_changes
from mcpver.schema.reading.document import SchemaDocument, find_unchanged_optional_parameters
from mcpver.schema.reading.normalise import BeyondLimitsError, SchemaFlaw
from mcpver.support.field_path import FieldPath, format_path
from mcpver.support.json_value import Json, encode_json
from mcpver.support.phrasing import show_value

_VALUE_KEYWORDS = frozenset({"type", "properties", "$ref", "allOf", "anyOf", "oneOf", "enum", "const"})


class SchemaComparison(Struct, frozen=True):
    """The findings on a schema, and the parameters that were renamed in it."""

    findings: list[Finding]
    # Maps the old path of a parameter to its new one.
    renamed: dict[str, str] = {}
    # The confidence of the weakest guess, and the old paths whose renames are guesses.
    confidence: float = 1
    guessed: tuple[str, ...] = ()


def compare_schemas(
    subject: FindingSubject,
    old: Json,
    new: Json,
    open_enums: Sequence[str] = (),
    declared: Mapping[str, str] | None = None,
) -> SchemaComparison:
    """Compare two schemas of the arguments or of the result, as `subject.side` says.

    `declared` maps the old paths of parameters to their new ones.
    """
    if encode_json(old) == encode_json(new):
        return SchemaComparison([])
    if finding := _compare_roots(subject, old, new):
        return SchemaComparison([finding])
    try:
        unchanged = find_unchanged_optional_parameters(old, new) if subject.side == "input" else ()
        old_document, new_document = SchemaDocument(old, unchanged), SchemaDocument(new, unchanged)
        if added_flaws := _subtract_flaws(new_document, old_document):
            return SchemaComparison([_report_flaws(subject, added_flaws)])
        match_properties = partial(_match_properties, declared or {})
        changes = find_schema_changes(old_document, new_document, subject.side or "input", match_properties)
    except (BeyondLimitsError, RecursionError) as error:
        reason = error if isinstance(error, BeyondLimitsError) else "its references chain too deep"
        message = f"{subject.side} schema changed, and cannot be analysed: {reason}"
        return SchemaComparison([subject.finding(UNDECIDED, message, old=old, new=new)])

    findings = _compare_dialects(subject, old_document, new_document)
    if fixed_flaws := _subtract_flaws(old_document, new_document):
        # Part of the old schema was unreadable, so what the comparison says of it proves nothing.
        changes = [_mark_undecided(change, fixed_flaws[0]) for change in changes]
        if subject.side == "output" and not all(flaw.invalid for flaw in fixed_flaws):
            detail = f"the old schema: {fixed_flaws[0].reason}"
            changes.append(SchemaChange(ChangeKind.UNDECIDED, (), detail, old, new))
        message = f"{subject.side} schema is now readable"
        findings.append(subject.finding("metadata-changed", message, old=old))
    for change in _drop_first_defaults(_drop_fields_of_replaced_maps(changes)):
        findings += report_change(subject, change, open_enums)
    if subject.side == "input":
        return _collect_renames(findings, changes)
    return SchemaComparison(findings)


def check_schema(subject: FindingSubject, schema: Json) -> list[Finding]:
    """Check that a schema with no predecessor is valid. Clients refuse a whole list if one is not."""
    if problem := _find_root_problem(subject, schema):
        return [subject.finding("schema-invalid", problem, new=schema)]
    try:
        flaws = [flaw for flaw in SchemaDocument(schema).flaws if flaw.invalid]
    except BeyondLimitsError as error:
        return [subject.finding(UNDECIDED, f"{subject.side} schema cannot be analysed: {error}", new=schema)]
    return [_report_flaws(subject, flaws)] if flaws else []


def _collect_renames(findings: list[Finding], changes: list[SchemaChange]) -> SchemaComparison:
    renamed = {}
    guesses = {}
    for change in changes:
        if change.effect is ChangeKind.RENAMED:
            old_path = format_path(change.path, quote=False)
            renamed[old_path] = format_path(change.successor, quote=False)
            if change.confidence < 1:
                guesses[old_path] = change.confidence
    return SchemaComparison(findings, renamed, min(guesses.values(), default=1), tuple(guesses))


def _drop_fields_of_replaced_maps(changes: list[SchemaChange]) -> list[SchemaChange]:
    """Drop the new fields of a replaced map, because the finding on the map names them."""
    maps = {change.path for change in changes if change.effect is ChangeKind.MAP_REPLACED}
    return [
        change for change in changes if change.effect is not ChangeKind.ADDED or change.path[:-1] not in maps
    ]


def _drop_first_defaults(changes: list[SchemaChange]) -> list[SchemaChange]:
    """Drop the default added to a parameter that used to be required, because no old call omitted it."""
    made_optional = {
        change.path for change in changes if change.effect is ChangeKind.RELAXED and change.old == "required"
    }
    return [
        change
        for change in changes
        if not (change.effect is ChangeKind.DEFAULT and not change.old and change.path in made_optional)
    ]


def _match_properties(
    declared: Mapping[str, str],
    path: FieldPath,
    removed: Sequence[PropertyProfile],
    added: Sequence[PropertyProfile],
) -> list[tuple[str, str, float]]:
    if not removed or not added:
        return []
    # Most comparisons have nothing to match, and start faster without the word lists.
    from mcpver.diff.renames.parameters import match_properties

    return match_properties(declared, path, removed, added)


def _find_root_problem(subject: FindingSubject, schema: Json) -> str | None:
    if isinstance(schema, dict):
        if subject.side == "output" or schema.get("type") in ("object", ["object"]):
            return None
        return 'input schema lacks "type": "object" at its root'
    if subject.side == "output" and isinstance(schema, bool):
        return None
    if schema is None:
        return f"{subject.side} schema is missing"
    return f"{subject.side} schema is not an object: {show_value(schema)}"


def _describes_a_value(schema: Json) -> bool:
    return isinstance(schema, dict) and not _VALUE_KEYWORDS.isdisjoint(schema)


def _compare_roots(subject: FindingSubject, old: Json, new: Json) -> Finding | None:
    """Report a schema that collapsed, became invalid or was restored. That leaves nothing to compare."""
    had_content, has_content = _describes_a_value(old), _describes_a_value(new)
    if had_content and not has_content and isinstance(new, dict):
        message = f"{subject.side} schema collapsed: it has no type and no properties"
        return subject.finding("schema-collapsed", message, old=old, new=new)
    problem = _find_root_problem(subject, new)
    if problem and (not _find_root_problem(subject, old) or not isinstance(new, dict)):
        return subject.finding("schema-invalid", problem, new=new)
    if not isinstance(old, dict | bool) or (has_content and not had_content and subject.side == "input"):
        if faults := check_schema(subject, new):
            return faults[0]
        return subject.finding("schema-restored", f"{subject.side} schema restored", new=new)
    return None


def _subtract_flaws(document: SchemaDocument, other: SchemaDocument) -> list[SchemaFlaw]:
    """List the flaws that only `document` has, starting with those that make it invalid."""
    shared = {flaw.identity for flaw in other.flaws}
    flaws = [flaw for flaw in document.flaws if flaw.identity not in shared]
    return sorted(flaws, key=lambda flaw: (not flaw.invalid, flaw))


def _report_flaws(subject: FindingSubject, flaws: list[SchemaFlaw]) -> Finding:
    if flaws[0].invalid:
        rule, verdict = "schema-invalid", "is invalid"
    else:
        rule, verdict = UNDECIDED, "cannot be analysed"
    more = f" (and {len(flaws) - 1} more)" if len(flaws) > 1 else ""
    message = f"{subject.side} schema {verdict}: {flaws[0].reason}{more}"
    return subject.finding(rule, message, new=[flaw.identity.decode() for flaw in flaws])


def _mark_undecided(change: SchemaChange, flaw: SchemaFlaw) -> SchemaChange:
    """Make a break undecided if the old schema's flaw may have caused it."""
    if change.effect not in REFUSALS:
        return change
    if change.effect is ChangeKind.REQUIRED and "required" not in flaw.reason:
        return change
    detail = f"{change.detail} (in the old schema, {flaw.reason})"
    return replace(change, effect=ChangeKind.UNDECIDED, detail=detail)


def _compare_dialects(subject: FindingSubject, old: SchemaDocument, new: SchemaDocument) -> list[Finding]:
    old_uri, new_uri = old.raw.get("$schema"), new.raw.get("$schema")
    if old_uri == new_uri:
        return []
    if not new_uri:
        change = f"{old.dialect} removed"
    elif not old_uri:
        change = f"{new.dialect} added"
    elif old.dialect != new.dialect:
        change = f"changed from {old.dialect} to {new.dialect}"
    else:
        change = "changed"
    return [subject.finding("dialect-changed", f"{subject.side} $schema {change}", old=old_uri, new=new_uri)]
