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
    """Keeps only the findings of replay and smoke that add something to the contract's `changes`.

    `shipped` has the fingerprints that earlier releases signed off. Old recordings keep showing those.
    """
    broken_outputs = {(f.name, f.path) for f in changes if f.side == "output" and f.level == "breaking"}
    without_schema = {f.name for f in changes if f.rule == "output-schema-removed"}

    def is_known(finding: Finding) -> bool:
        if finding.rule in _KNOWN_FROM_SCHEMAS:
            return True
        if finding.side == "output" and (finding.name, finding.path) in broken_outputs:
            return True
        if finding.rule == "structured-content-missing" and finding.name in without_schema:
            return True
        return RULES[finding.rule].command == "replay" and finding.fingerprint in shipped

    return tuple(finding for finding in observed if not is_known(finding))


def add_wording_evidence(finding: Finding, on_wording: dict[str, tuple[str, str]]) -> Finding:
    """Attaches what smoke saw to a finding about a changed description, or changed instructions."""
    if not finding.word_diff or finding.kind not in ("tool", "server"):
        return finding
    line = on_wording.get(finding.name if finding.kind == "tool" else "")
    return replace(finding, evidence=(*finding.evidence, line)) if line else finding


def behaviour_findings_from(approvals: Iterable[Approval]) -> tuple[Finding, ...]:
    """Rebuilds replay's findings from their sign-offs, for the notes. No contract shows such a change."""
    findings = []
    for approval in approvals:
        rule = RULES.get(approval.rule)
        if rule is None or rule.command != "replay":
            continue
        findings.append(
            Finding(
                rule=rule.id,
                level=rule.level,
                bump=rule.bump,
                kind="tool",
                name=approval.name,
                path="",
                detail=approval.message,
                fingerprint=approval.fingerprint,
            )
        )
    return tuple(findings)
