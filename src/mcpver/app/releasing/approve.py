"""The use case of `mcpver approve`: signs changes off."""

import getpass
import os
from collections.abc import Sequence
from pathlib import Path

from mcpver.app.project import Project
from mcpver.app.releasing.check import add_behaviour_checks, judge_project
from mcpver.app.releasing.gate_inputs import read_first_gate_input, read_gate_input
from mcpver.findings.finding import Finding
from mcpver.findings.fingerprints import complete_fingerprint
from mcpver.release.gate.gate_input import GateInput
from mcpver.release.gate.verdict import GateVerdict, judge_release
from mcpver.release.store.records import Approval
from mcpver.render.outline import group_findings
from mcpver.storage.clock import now
from mcpver.storage.files import write_together
from mcpver.storage.git import ask_git
from mcpver.support.bump import Bump
from mcpver.support.errors import McpverError
from mcpver.support.phrasing import shorten
from mcpver.support.version import Version

_NEVER_WAIVED = ("version-too-small", "manifest-stale", "shim-stale", "runtime-missing", "runtime-stale")


def approve(
    project: Project,
    prefixes: Sequence[str] | None,
    reason: str,
    *,
    by: str | None,
    bump: Bump | None,
    waive: bool,
) -> list[Finding]:
    """Signs off the findings whose fingerprints start with `prefixes`, and returns them.

    If `prefixes` is None, it signs off every change that waits.
    """
    if not is_reason(reason):
        raise McpverError("--reason says nothing; write why the change is right")
    if project.baseline_stamp:
        verdict = judge_project(project, suggests_conversions=False)
    else:
        _, verdict = judge_for_sign_off(project)
    chosen = _choose_findings(verdict.comparison.findings, prefixes, bump)
    for finding in chosen:
        _refuse_unsignable(finding, bump if prefixes else None, waive=waive)
    sign_off(project, verdict, chosen, reason, by=by or identify_signer(project), bump=bump)
    return chosen


def is_reason(text: str) -> bool:
    """Tells whether a text says anything."""
    return any(character.isalnum() for character in text)


def sign_off(
    project: Project,
    verdict: GateVerdict,
    findings: Sequence[Finding],
    reason: str,
    *,
    by: str,
    bump: Bump | None,
) -> None:
    """Writes the sign-offs for these findings of a verdict."""
    moment = now()
    approvals = [
        Approval(
            fingerprint=finding.fingerprint,
            rule=finding.rule,
            name=finding.name,
            message=shorten(finding.message, 500),
            by=by,
            date=moment,
            reason=reason.strip(),
            bump=bump if finding.level == "review" else None,
            baseline=verdict.baseline or "",
            waiver=finding.is_problem,
        )
        for finding in findings
    ]
    _write_approvals(project, approvals)


def judge_for_sign_off(project: Project) -> tuple[GateInput, GateVerdict]:
    """Reads the server, and gives the gate's input with a verdict that has all that can be signed off."""
    # No finding of a first release depends on its version.
    any_version = Version.parse("0")
    gate = read_gate_input(project) if project.baseline_stamp else read_first_gate_input(project, any_version)
    return gate, add_behaviour_checks(project, gate, judge_release(gate))


def _choose_findings(
    findings: Sequence[Finding], prefixes: Sequence[str] | None, bump: Bump | None
) -> list[Finding]:
    if prefixes is None:
        # With --bump, a change that was signed off before is signed again, to correct its bump.
        return [f for f in findings if (f.blocks and not f.is_problem) or (bump and f.level == "review")]
    chosen = {}
    for prefix in prefixes:
        for finding in _find_by_prefix(prefix, findings):
            chosen[finding.fingerprint] = finding
    return list(chosen.values())


def _find_by_prefix(prefix: str, findings: Sequence[Finding]) -> list[Finding]:
    """A fingerprint names one finding. That of an entry in the report names all of the entry's findings."""
    entries = group_findings(finding for finding in findings if finding.blocks)
    known = {entry.fingerprint: entry.findings for entry in entries}
    known |= {finding.fingerprint: [finding] for finding in findings}
    fingerprint = complete_fingerprint(prefix, known)
    if fingerprint is None:
        raise McpverError(
            f"no finding has the fingerprint {prefix}: it may have changed since; run mcpver check"
        )
    return known[fingerprint]


def _refuse_unsignable(finding: Finding, bump: Bump | None, *, waive: bool) -> None:
    label = f"{finding.fingerprint[:10]} ({finding.rule})"
    if finding.level == "compatible":
        raise McpverError(f"{label} is compatible, and needs no sign-off")
    if finding.rule in _NEVER_WAIVED:
        raise McpverError(f"{label} cannot be signed off; instead, {finding.remedy}")
    if finding.is_problem and not waive:
        raise McpverError(f"{label} is a rule of the gate, not a change; fix it, or lift it with --waive")
    if bump and finding.level != "review":
        raise McpverError(f"{label} is breaking; --bump is only for findings that need review")


def identify_signer(project: Project) -> str:
    """Names the person who signs off: by git's settings, or else by their account."""
    name = ask_git(project.folder, "config", "user.name")
    email = ask_git(project.folder, "config", "user.email")
    if email:
        return f"{name} <{email}>".strip()
    if name:
        return name
    try:
        return os.environ.get("GITHUB_ACTOR") or getpass.getuser()
    except (KeyError, OSError):
        raise McpverError("cannot tell who you are; pass --by NAME") from None


def _write_approvals(project: Project, approvals: Sequence[Approval]) -> None:
    """Writes the sign-offs, and deletes earlier ones of the same changes against the same baseline."""
    signed = {(approval.fingerprint, approval.baseline) for approval in approvals}
    with project.locked() as current:
        if current.baseline_stamp != project.baseline_stamp:
            raise McpverError("a release was recorded meanwhile, so nothing was signed off; run mcpver check")
        files: dict[Path, bytes | None] = {}
        for approval in approvals:
            files |= project.store.file_of_approval(approval)
        # A sign-off goes only once the one that replaces it is there.
        for path, earlier in current.approvals.items():
            if (earlier.fingerprint, earlier.baseline) in signed:
                files.setdefault(path, None)
        write_together(files | current.ignore_in_prettier())
