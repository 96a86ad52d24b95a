"""Compares one release with the next."""

from collections.abc import Sequence

from msgspec.structs import replace

from mcpver.release.gate.behaviour import behaviour_findings_from
from mcpver.release.gate.changes import changes_since, with_approvals
from mcpver.release.gate.policy import apply_policy
from mcpver.release.store.records import NO_CHANGES, Release, ReleaseTransition


def compare_releases(old: Release | None, new: Release, open_enums: Sequence[str] = ()) -> ReleaseTransition:
    """Finds what changed between two releases, with the policy and sign-offs that the new one recorded."""
    if old is None:
        return ReleaseTransition(None, new, NO_CHANGES)
    approvals = new.record.approvals
    comparison = changes_since(old, new.contract, new.record.migrations, open_enums)
    comparison = replace(comparison, findings=(*comparison.findings, *behaviour_findings_from(approvals)))
    if new.record.policy:
        comparison, _ = apply_policy(comparison, new.record.policy)
    findings = with_approvals(comparison.findings, approvals)
    return ReleaseTransition(old, new, replace(comparison, findings=findings))
