"""Finds what a release from a merged branch offered, and the main line lacks.

If two releases have the same predecessor, the patch release is treated as a hotfix, and the gate
compares with the other one. Without this check, a tool that only the patch release had could go unseen.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from mcpver.diff.contract.contracts import compare_contracts
from mcpver.findings.finding import Finding
from mcpver.protocol.contract import Contract
from mcpver.release.gate.gate_input import GateInput
from mcpver.release.store.records import Release, ReleaseStamp


def losses_from_merged_branches(
    gate: GateInput, read: Callable[[ReleaseStamp], Release]
) -> tuple[Finding, ...]:
    """Finds the breaks that users of a merged branch's release would meet, and that no release has judged."""
    main_line = gate.lineage.up_to(gate.baseline.stamp)
    losses: dict[str, Finding] = {}
    for last in _ends_of_merged_branches(gate, main_line):
        shared = [stamp for stamp in gate.lineage.up_to(last) if stamp in main_line]
        branch = read(last)
        lost = _find_breaks(gate, branch, gate.contract)
        if lost and shared:
            # What the main line changed since the fork was judged by the main line's own releases.
            own_changes = _find_breaks(gate, read(shared[-1]), gate.contract)
            lost = {key: finding for key, finding in lost.items() if key not in own_changes}
        for stamp in reversed(main_line[len(shared) :]):
            if not lost:
                break
            lost = _still_unjudged(gate, lost, branch, read(stamp))
        for finding in lost.values():
            origin = ("released in", f"{last.version}, on a branch that was merged")
            losses[finding.fingerprint] = replace(finding, evidence=(*finding.evidence, origin))
    return tuple(losses.values())


class _BreakKey(NamedTuple):
    """Identifies one break across comparisons with different releases."""

    rule: str
    kind: str
    name: str
    path: str

    @property
    def location(self) -> tuple[str, str, str]:
        return self.kind, self.name, self.path


def _ends_of_merged_branches(gate: GateInput, main_line: list[ReleaseStamp]) -> Iterator[ReleaseStamp]:
    """Yields the last release of each side branch, except hotfixes, which are meant to stay apart."""
    stamps = gate.lineage.stamps.values()
    predecessors = {stamp.predecessor for stamp in stamps if not stamp.hotfix}
    on_main_line = {stamp.version for stamp in main_line}
    for stamp in stamps:
        if stamp.version in on_main_line or stamp.version in predecessors:
            continue
        branch = [step for step in gate.lineage.up_to(stamp) if step.version not in on_main_line]
        if not any(step.hotfix for step in branch):
            yield stamp


def _find_breaks(gate: GateInput, old: Release, new: Contract) -> dict[_BreakKey, Finding]:
    comparison = compare_contracts(
        old.contract,
        new,
        gate.config.policy.open_enums,
        gate.expand_declared(),
        released=old.record.migrations,
    )
    return {
        _BreakKey(finding.rule, finding.kind, finding.name, finding.path): finding
        for finding in comparison.findings
        if finding.blocks and finding.fails("breaking")
    }


def _still_unjudged(
    gate: GateInput, lost: dict[_BreakKey, Finding], branch: Release, release: Release
) -> dict[_BreakKey, Finding]:
    """Drops the losses that this main-line release signed off, and those of things that it still had.

    If it still had the thing, the gate judged its removal in the ordinary way.
    """
    signed_off = {approval.fingerprint for approval in release.record.approvals}
    lost_in_release = {key.location for key in _find_breaks(gate, branch, release.contract)}
    return {
        key: finding
        for key, finding in lost.items()
        if key.location in lost_in_release and finding.fingerprint not in signed_off
    }
