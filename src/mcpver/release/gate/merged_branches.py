"""Finds what a release from a merged branch offered, and the main line lacks.

If two releases have the same predecessor, the patch release is treated as a hotfix, and the gate
compares with the other one. Without this check, a tool that only the patch release had could go unseen.
"""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from mcpver.diff.contract.contracts import compare_contracts
from mcpver.findings.finding import Finding
from mcpver.protocol.contract import Contract
from mcpver.release.gate.gate_input import GateInput
from mcpver.release.store.records import Release, ReleaseStamp


def losses_from_merged_branches(
    case: GateInput, read: Callable[[ReleaseStamp], Release]
) -> tuple[Finding, ...]:
    """The breaks that users of a merged branch's release would meet, and that no release has judged."""
    main_line = case.lineage.up_to(case.baseline.stamp)
    losses: dict[str, Finding] = {}
    for last in _ends_of_merged_branches(case, main_line):
        shared = [stamp for stamp in case.lineage.up_to(last) if stamp in main_line]
        branch = read(last)
        lost = _breaks(case, branch.contract, case.contract)
        if lost and shared:
            # What the main line changed since the fork was judged by the main line's own releases.
            own_changes = _breaks(case, read(shared[-1]).contract, case.contract)
            lost = {place: finding for place, finding in lost.items() if place not in own_changes}
        for stamp in reversed(main_line[len(shared) :]):
            if not lost:
                break
            lost = _still_unjudged(case, lost, branch, read(stamp))
        for finding in lost.values():
            origin = ("released in", f"{last.version}, on a branch that was merged")
            losses[finding.fingerprint] = replace(finding, evidence=(*finding.evidence, origin))
    return tuple(losses.values())


# The rule, kind, name and path of a break.
_Place = tuple[str, str, str, str]


def _ends_of_merged_branches(case: GateInput, main_line: list[ReleaseStamp]) -> Iterator[ReleaseStamp]:
    """A release that is recorded as a hotfix was meant to stay off the main line."""
    stamps = case.lineage.stamps.values()
    predecessors = {stamp.predecessor for stamp in stamps if not stamp.hotfix}
    on_main_line = {stamp.version for stamp in main_line}
    for stamp in stamps:
        if stamp.version in on_main_line or stamp.version in predecessors:
            continue
        branch = [step for step in case.lineage.up_to(stamp) if step.version not in on_main_line]
        if not any(step.hotfix for step in branch):
            yield stamp


def _breaks(case: GateInput, old: Contract, new: Contract) -> dict[_Place, Finding]:
    comparison = compare_contracts(old, new, case.config.policy.open_enums, case.config.migrations)
    return {
        (finding.rule, finding.kind, finding.name, finding.path): finding
        for finding in comparison.findings
        if finding.blocks and finding.fails("breaking")
    }


def _still_unjudged(
    case: GateInput, lost: dict[_Place, Finding], branch: Release, release: Release
) -> dict[_Place, Finding]:
    """Drops the losses that this main-line release signed off, and those of things that it still had.

    If it still had the thing, the gate judged its removal in the ordinary way.
    """
    signed_off = {approval.fingerprint for approval in release.record.approvals}
    lost_then = {
        (kind, name, path) for _, kind, name, path in _breaks(case, branch.contract, release.contract)
    }
    return {
        place: finding
        for place, finding in lost.items()
        if place[1:] in lost_then and finding.fingerprint not in signed_off
    }
