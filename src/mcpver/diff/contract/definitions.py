"""Compares two definitions of one tool or prompt, or checks one that is new."""

from collections.abc import Sequence

from msgspec.structs import replace

from mcpver.diff.acceptance.check import check_acceptance
from mcpver.diff.acceptance.limits import find_refusals
from mcpver.diff.contract.exposure import compare_exposure, omit_exposure
from mcpver.diff.contract.hints import compare_execution, compare_hints
from mcpver.diff.contract.schemas import SchemaComparison, check_schema, compare_schemas
from mcpver.diff.wording.texts import compare_texts
from mcpver.findings.finding import Finding
from mcpver.findings.subject import FindingSubject
from mcpver.support.field_path import path_as_pointer
from mcpver.support.json_value import Json, JsonObject, as_text

# Every other field counts as metadata.
_FIELDS_WITH_RULES = ("name", "description", "inputSchema", "outputSchema", "annotations", "execution")


def check_definition(subject: FindingSubject, tool: JsonObject, revision: str | None) -> list[Finding]:
    """Find the faults of a definition that has no predecessor."""
    findings = check_schema(replace(subject, side="input"), tool.get("inputSchema"))
    if tool.get("outputSchema") is not None:
        findings += check_schema(replace(subject, side="output"), tool["outputSchema"])
    return findings + check_acceptance(subject, None, tool, revision, findings)


def compare_definitions(
    subject: FindingSubject,
    old: JsonObject,
    new: JsonObject,
    open_enums: Sequence[str],
    declared: dict[str, str],
) -> SchemaComparison:
    """Give the findings on every part of a definition, with the parameters that were renamed.

    `declared` maps the old paths of parameters to their new ones.
    """
    inputs = _compare_inputs(subject, old, new, declared)
    old_text, new_text = as_text(old.get("description")), as_text(new.get("description"))
    output_subject = replace(subject, side="output")
    findings = [
        *compare_texts(subject, "description", old_text, new_text),
        *inputs.findings,
        *_compare_outputs(output_subject, old.get("outputSchema"), new.get("outputSchema"), open_enums),
        *compare_hints(subject, old, new),
        *compare_execution(subject, old, new),
        *_compare_metadata(subject, old, new),
    ]
    return replace(inputs, findings=findings)


def find_new_refusals(subject: FindingSubject, old: JsonObject | None, new: JsonObject) -> list[Finding]:
    """Find the limits of clients that the new tool exceeds, except those that the old one exceeded too."""
    if subject.kind != "tool":
        return []
    refusals = list(find_refusals(new))
    if refusals and old:
        already_exceeded = {refusal.limit for refusal in find_refusals(old)}
        refusals = [refusal for refusal in refusals if refusal.limit not in already_exceeded]
    return [
        subject.finding(
            "client-refuses",
            refusal.reason,
            place=".".join(refusal.path).replace(".*", "[]"),
            path=path_as_pointer(refusal.path),
            new=refusal.limit,
        )
        for refusal in refusals
    ]


def _compare_inputs(
    subject: FindingSubject, old: JsonObject, new: JsonObject, declared: dict[str, str]
) -> SchemaComparison:
    old_schema, new_schema = old.get("inputSchema"), new.get("inputSchema")
    comparison = compare_schemas(replace(subject, side="input"), old_schema, new_schema, declared=declared)
    if not comparison.findings and old["name"] == new["name"] and old_schema == new_schema:
        return comparison
    refusals = find_new_refusals(subject, old, new)
    # An array that lost its `items` is one change, and the refusal is what matters about it.
    refused_paths = {path for finding in refusals for path in (finding.path, finding.path + "/*")}
    findings = []
    for finding in comparison.findings:
        is_minor = finding.level == "compatible" or finding.rule == "type-lost"
        if not (is_minor and finding.path in refused_paths):
            findings.append(finding)
    return replace(comparison, findings=findings + refusals)


def _compare_outputs(
    subject: FindingSubject, old: Json, new: Json, open_enums: Sequence[str]
) -> list[Finding]:
    if old is None and new is not None:
        if faults := check_schema(subject, new):
            return faults
        return [subject.finding("output-schema-added", "output schema added", new=new)]
    if new is None and old is not None:
        return [subject.finding("output-schema-removed", "output schema removed", old=old)]
    return compare_schemas(subject, old, new, open_enums).findings


def _compare_metadata(subject: FindingSubject, old: JsonObject, new: JsonObject) -> list[Finding]:
    if subject.kind == "prompt":
        return subject.metadata(old, new, *_FIELDS_WITH_RULES, "arguments")
    exposure = list(compare_exposure(subject, old, new))
    if exposure and not subject.metadata(omit_exposure(old), omit_exposure(new), *_FIELDS_WITH_RULES):
        # Nothing else in the metadata changed.
        return exposure
    return exposure + subject.metadata(old, new, *_FIELDS_WITH_RULES)
