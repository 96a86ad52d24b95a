"""What replay and smoke add to the changes that the contracts show."""

from collections.abc import Container, Iterable, Sequence

from msgspec.structs import replace

from mcpver.findings.finding import Finding
from mcpver.findings.rules import RULES
from mcpver.release.store.records import Approval

# The comparison proves these for every call, and says how many recorded ones they concern.
_KNOWN_FROM_SCHEMAS = ("call-rejected", "call-off-schema", "argument-ignored")


def drop_known_findings(
    observed: Iterable[Finding], changes: Sequence[Finding], shipped: Container[str]
) -> tuple[Finding, ...]:
    """Without what the contracts say already, and what has shipped, which old recordings go on showing."""
    outputs = {(f.name, f.path) for f in changes if f.side == "output" and f.level == "breaking"}
    schemaless = {f.name for f in changes if f.rule == "output-schema-removed"}
    return tuple(
        finding
        for finding in observed
        if finding.rule not in _KNOWN_FROM_SCHEMAS
        and not (finding.side == "output" and (finding.name, finding.path) in outputs)
        and not (finding.rule == "structured-content-missing" and finding.name in schemaless)
        and not (RULES[finding.rule].command == "replay" and finding.fingerprint in shipped)
    )


def add_wording_evidence(finding: Finding, on_wording: dict[str, tuple[str, str]]) -> Finding:
    line = on_wording.get(finding.name if finding.kind == "tool" else "")
    is_wording = finding.word_diff and finding.kind in ("tool", "server")
    return replace(finding, evidence=(*finding.evidence, line)) if line and is_wording else finding


def behaviour_findings_from(approvals: Iterable[Approval]) -> tuple[Finding, ...]:
    """No contract shows such a change, so its sign-off is all that the notes have of it."""
    return tuple(
        Finding(
            rule=rule.id,
            level=rule.level,
            bump=rule.bump,
            kind="tool",
            name=approval.name,
            path="",
            message=approval.message,
            fingerprint=approval.fingerprint,
        )
        for approval in approvals
        if (rule := RULES.get(approval.rule)) and rule.command == "replay"
    )
