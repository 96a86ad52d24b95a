"""check and approve."""

import getpass
import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from mcpver.app.project import Project
from mcpver.findings.finding import Finding
from mcpver.release.store.records import Approval
from mcpver.storage.clock import now
from mcpver.storage.files import write_together
from mcpver.support.bump import Bump
from mcpver.support.errors import McpverError
from mcpver.support.phrasing import join_names, shorten, show_value
from mcpver.support.version import Version

if TYPE_CHECKING:
    from mcpver.release.gate.verdict import GateVerdict
    from mcpver.render.report import Report

_SHORTEST_PREFIX = 4


def check(project: Project) -> "GateVerdict":
    with project.case() as case:
        from mcpver.release.gate.verdict import judge_release

        verdict = judge_release(case)
    stale: tuple[Finding, ...] = ()
    if project.manifest_path:
        from mcpver.app.publishing.manifest import staleness

        # By the contract alone, as `mcpver manifest` writes it.
        stale = tuple(staleness(project, case, verdict))
    if project.has_behaviour_checks:
        from mcpver.app.releasing.behaviour_checks import with_behaviour

        verdict = with_behaviour(project, case, verdict, judge_release)
    findings = (*verdict.comparison.findings, *stale)
    return replace(verdict, comparison=replace(verdict.comparison, findings=findings))


def build_check_report(project: Project, verdict: "GateVerdict") -> "Report":
    from mcpver.release.gate.report import gate_report

    return gate_report(
        verdict.comparison,
        server=project.config.server.name,
        baseline=verdict.baseline,
        version=verdict.version.text if verdict.version else None,
        proposed=verdict.proposed.text,
        approvals=verdict.approvals,
        flags=project_flags(project),
        locate=project.locate,
    )


def project_flags(project: Project) -> str:
    """What a suggested command needs, to reach the same project and baseline."""
    options = project.options
    words = ["--baseline", options.baseline] if options.baseline else []
    words += ["--source", options.source.target] if options.source and options.source.kind == "file" else []
    return config_flag(project) + (f" {shlex.join(words)}" if words else "")


def config_flag(project: Project) -> str:
    config = project.options.settings.config
    return f" --config {shlex.quote(str(config))}" if config else ""


def approve(
    project: Project,
    prefixes: Sequence[str] | None,
    reason: str,
    *,
    by: str | None,
    bump: Bump | None,
    waive: bool,
) -> list[Finding]:
    """Signs off the findings with these fingerprints, or for None all changes that wait. Gives what it signed."""
    verdict = check(project) if project.baseline_stamp else _check_first_release(project)
    findings = verdict.comparison.findings
    if prefixes is None:
        chosen = [f for f in findings if (f.blocks and not f.is_problem) or (bump and f.level == "review")]
    else:
        chosen = list({f.fingerprint: f for prefix in prefixes for f in _named(prefix, findings)}.values())
    for finding in chosen:
        _check_signable(finding, bump if prefixes else None, waive=waive)
    signer, moment = by or _signer(project), now()
    again = {(finding.fingerprint, verdict.baseline or "") for finding in chosen}
    files: dict[Path, bytes | None] = {}
    for finding in chosen:
        approval = Approval(
            fingerprint=finding.fingerprint,
            rule=finding.rule,
            name=finding.name,
            message=shorten(finding.message, 500),
            by=signer,
            date=moment,
            reason=reason,
            bump=bump if finding.level == "review" else None,
            baseline=verdict.baseline or "",
            waiver=finding.is_problem,
        )
        files |= project.contracts.file_of_approval(approval)
    with project.locked() as current:
        if current.baseline_stamp != project.baseline_stamp:
            raise McpverError("a release was recorded meanwhile, so nothing was signed off; run mcpver check")
        replaced = [path for path, a in current.approvals.items() if (a.fingerprint, a.baseline) in again]
        write_together(dict.fromkeys(replaced) | files)
    return chosen


def _check_first_release(project: Project) -> "GateVerdict":
    """What `release` would say. No finding of a first release depends on its version."""
    from mcpver.app.releasing.behaviour_checks import with_behaviour
    from mcpver.release.gate.verdict import judge_release

    case = project.first_case(Version.parse("0"))
    verdict = judge_release(case)
    return with_behaviour(project, case, verdict, judge_release) if project.has_behaviour_checks else verdict


def _named(prefix: str, findings: Sequence[Finding]) -> list[Finding]:
    """A fingerprint names one finding; that of an entry in the report names all of its findings."""
    from mcpver.render.outline import group_findings

    prefix = prefix.lower().rstrip("…")
    if not re.fullmatch(f"[0-9a-f]{{{_SHORTEST_PREFIX},}}", prefix):
        raise McpverError(
            f"{show_value(prefix)} is no fingerprint; give at least {_SHORTEST_PREFIX} of its hex digits"
        )
    known = {entry.fingerprint: entry.findings for entry in group_findings(f for f in findings if f.blocks)}
    known |= {finding.fingerprint: [finding] for finding in findings}
    matches = [fingerprint for fingerprint in known if fingerprint.startswith(prefix)]
    if not matches:
        raise McpverError(
            f"no finding has the fingerprint {prefix}: it may have changed since; run mcpver check"
        )
    if len(matches) > 1:
        raise McpverError(
            f"{prefix} could be {join_names([match[:12] for match in matches])}; give more digits"
        )
    return known[matches[0]]


def _check_signable(finding: Finding, bump: Bump | None, *, waive: bool) -> None:
    what = f"{finding.fingerprint[:10]} ({finding.rule})"
    if finding.level == "compatible":
        raise McpverError(f"{what} is compatible, and needs no sign-off")
    if finding.rule in ("version-too-small", "manifest-stale"):
        raise McpverError(f"{what} cannot be signed off; instead, {finding.remedy}")
    if finding.is_problem and not waive:
        raise McpverError(f"{what} is a rule of the gate, not a change; mend it, or lift it with --waive")
    if bump and finding.level != "review":
        raise McpverError(f"{what} is breaking; --bump is only for findings that need review")


def _signer(project: Project) -> str:
    from mcpver.storage.git import ask_git

    name, email = (ask_git(project.folder, "config", f"user.{key}") for key in ("name", "email"))
    if name or email:
        return f"{name} <{email}>".strip() if email else name
    try:
        return os.environ.get("GITHUB_ACTOR") or getpass.getuser()
    except (KeyError, OSError):
        raise McpverError("cannot tell who you are; pass --by NAME") from None
