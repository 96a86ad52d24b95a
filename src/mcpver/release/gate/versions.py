"""Is the version large enough for what changed, and which one would be?"""

from msgspec.structs import replace

from mcpver.findings.finding import Finding
from mcpver.findings.subject import FindingSubject
from mcpver.release.gate.gate_input import GateInput
from mcpver.support.bump import BUMPS, Bump
from mcpver.support.version import Version


def uses_calendar_versions(case: GateInput) -> bool:
    return case.config.policy.calendar_versions or Version.parse(case.baseline.stamp.version).is_calendar


def new_declared_version(case: GateInput) -> Version | None:
    """The declared version, unless it is still that of the baseline or of a release before it."""
    recorded = case.declared and case.lineage.find(case.declared.text)
    return None if recorded and recorded in case.lineage.up_to(case.baseline.stamp) else case.declared


def may_choose_version(case: GateInput) -> bool:
    """Where the version lives in the project, the release must not run ahead of it unasked."""
    source = case.config.server.version_from
    return not source or source.startswith("git-tag")


def propose_version(case: GateInput, bump: Bump) -> Version:
    today = case.now.date() if uses_calendar_versions(case) else None
    version = Version.parse(case.baseline.stamp.version).next(bump, today)
    while case.lineage.find(version.text):
        version = version.next(bump, today)
    return version


def _overtaken(case: GateInput, version: Version) -> str | None:
    """A release that came after the baseline, and that this version would sort after."""
    last, line = Version.parse(case.baseline.stamp.version), case.lineage.up_to(case.baseline.stamp)
    others = (Version.parse(stamp.version) for stamp in case.lineage.stamps.values() if stamp not in line)
    return next((other.text for other in others if last.precedes(other) and other.precedes(version)), None)


def find_version_problem(
    case: GateInput, version: Version | None, proposed: Version, bump: Bump, *, ships: bool
) -> Finding | None:
    """`version` is None where it has not moved. `ships`: this is the release itself."""
    last = Version.parse(case.baseline.stamp.version)
    wanted = proposed if bump != "none" else last
    source = case.config.server.version_from
    remedy = f"mcpver release {proposed.text}"
    if source:
        place = (
            "with a git tag"
            if source.startswith("git-tag")
            else "in the server"
            if source == "server"
            else f"in {source}"
        )
        remedy = f"set the version to {wanted.text} {place}" + f"; when it ships: {remedy}" * (bump != "none")
    if version is None:
        if bump == "none" or not (ships or case.config.policy.require_bump):
            return None
        message = f"the version is still {last.text}, and this is a {bump} change"
    elif version.precedes(last):
        message = f"{version.text} is lower than the last release, {last.text}"
        if earlier := [
            s for s in case.lineage.up_to(case.baseline.stamp) if Version.parse(s.version).precedes(version)
        ]:
            remedy = f"for a hotfix, add --baseline {earlier[-1].version}; otherwise {remedy}"
    elif case.lineage.find(version.text):
        message = f"{version.text} is released already"
    elif case.is_hotfix and not uses_calendar_versions(case) and (later := _overtaken(case, version)):
        message = f"{version.text} would pass for an update of {later}, which it is not built on"
        remedy = f"keep the hotfix to a change that fits a version below {later}"
    elif not uses_calendar_versions(case) and BUMPS.index(version.announces(last)) < BUMPS.index(bump):
        message = f"{last.text} to {version.text} is too small a step for a {bump} change"
    else:
        return None
    subject = FindingSubject("server", case.config.server.name)
    finding = subject.finding(
        "version-too-small", message, old=last.text, new=[version and version.text, bump]
    )
    return replace(finding, remedy=remedy)
