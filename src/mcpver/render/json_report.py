"""The report for programs. Its keys are public interface."""

from msgspec.structs import asdict

from mcpver.findings.finding import Finding, Rename
from mcpver.render.escaping import harmless_json
from mcpver.render.report import Report
from mcpver.support.json_value import Json, JsonObject

FORMAT = 1


def to_json(value: Json) -> str:
    """Write a value as an indented JSON document that is safe to print."""
    return harmless_json(value, indent=2) + "\n"


def render_json(report: Report) -> str:
    """Write a report as JSON."""
    comparison, size = report.comparison, report.comparison.size
    return to_json(
        {
            "format": FORMAT,
            "bump": comparison.bump,
            "findings": [finding_as_json(finding) for finding in comparison.findings],
            "renames": [_rename_as_json(rename) for rename in comparison.renames],
            "tokens": {
                "old": size.old_tokens,
                "new": size.new_tokens,
                "tools": {name: {"old": old, "new": new} for name, (old, new) in size.tools.items()},
            },
            "notes": comparison.notes,
            **report.extra,
        }
    )


def finding_as_json(finding: Finding) -> JsonObject:
    """Convert a finding to its JSON object, without the optional keys that are empty."""
    keys = ("rule", "level", "bump", "kind", "name", "path", "message", "fingerprint")
    row: JsonObject = {key: getattr(finding, key) for key in keys}
    if finding.site:
        row |= asdict(finding.site)
    row |= finding.facts
    if finding.evidence:
        row["evidence"] = [f"{label}: {text}" for label, text in finding.evidence]
    if finding.profiles:
        row["profiles"] = finding.profiles
    if finding.side:
        row["side"] = finding.side
    if witness := finding.witness:
        row["witness"] = {"side": witness.side, "kind": witness.kind, "value": witness.value}
    if finding.word_diff:
        row["word_diff"] = [{"op": operation, "text": text} for operation, text in finding.word_diff]
    if finding.new_text:
        row["new_text"] = [asdict(new) for new in finding.new_text]
    if finding.signed_off:
        row["signed_off"] = finding.signed_off
    if finding.repair:
        row |= {"remedy": finding.repair, "sign_off": finding.remedy}
    elif finding.remedy:
        row["remedy"] = finding.remedy
    return row


def _rename_as_json(rename: Rename) -> JsonObject:
    row: JsonObject = {"kind": rename.kind, "from": rename.old, "to": rename.new}
    row |= {key: getattr(rename, key) for key in ("merge", "declared", "confidence", "params")}
    optional = {"set": rename.constants, "when": rename.when, "family": rename.family}
    return row | {key: value for key, value in optional.items() if value}
