"""Checks that the version is large enough for what changed, and proposes one that is."""

from mcpver.config.tables import PolicyConfig
from mcpver.findings.finding import Finding
from mcpver.findings.subject import FindingSubject
from mcpver.release.gate.gate_input import GateInput
from mcpver.release.gate.migration_findings import GateRemedy, with_remedy
from mcpver.support.bump import BUMPS, Bump
from mcpver.support.version import Version


def uses_calendar_versions(gate: GateInput) -> bool:
    """Tells whether the project numbers its releases by date."""
    return gate.config.policy.calendar_versions or Version.parse(gate.baseline.stamp.version).is_calendar


def new_declared_version(gate: GateInput) -> Version | None:
    """Gives the declared version, unless it is still that of the baseline or of a release before it."""
    if gate.declared is None:
        return None
    if gate.lineage.find(gate.declared.text) in gate.lineage.up_to(gate.baseline.stamp):
        return None
    return gate.declared


def choose_version_to_ship(gate: GateInput, proposed: Version, bump: Bump) -> Version | None:
    """Gives the version that `release` takes when it is given none, or None if there is no new one.

    It picks one itself only where no file declares the version, and no release tool has a say.
    """
    if gate.pending and gate.pending.source == "commits" and gate.pending.version:
        return gate.pending.version
    if declared := new_declared_version(gate):
        return declared
    source = gate.config.server.version_from
    may_pick = not source or source.startswith("git-tag")
    return proposed if may_pick and bump != "none" else None


def find_pending_version(gate: GateInput, *, ships: bool) -> Version | None:
    """Gives the version that a release tool will choose. It counts for nothing once the release is under way."""
    return gate.pending.version if gate.pending and not ships else None


def propose_version(gate: GateInput, bump: Bump) -> Version:
    """Gives the smallest unused version that covers the bump."""
    today = gate.now.date() if uses_calendar_versions(gate) else None
    version = Version.parse(gate.baseline.stamp.version).next(bump, today)
    while gate.lineage.find(version.text):
        version = version.next(bump, today)
    return version


def _find_overtaken_release(gate: GateInput, version: Version) -> str | None:
    """Finds a release that came after the baseline, and that this version would sort after."""
    last = Version.parse(gate.baseline.stamp.version)
    ancestors = gate.lineage.up_to(gate.baseline.stamp)
    for stamp in gate.lineage.stamps.values():
        other = Version.parse(stamp.version)
        if stamp not in ancestors and last.precedes(other) and other.precedes(version):
            return other.text
    return None


def refuses_small_version(policy: PolicyConfig, bump: Bump) -> bool:
    """Tells whether a version that is too small for this bump is refused. If it is not, it gets a warning."""
    return policy.version_check == "all" or (policy.version_check == "major" and bump == "major")


def _describe_small_step(gate: GateInput, version: Version, bump: Bump) -> str | None:
    """Says that a later version announces less than this bump. Gives None if it announces enough."""
    last = Version.parse(gate.baseline.stamp.version)
    if uses_calendar_versions(gate) or BUMPS.index(version.announces(last)) >= BUMPS.index(bump):
        return None
    if gate.pending and gate.pending.version == version:
        return f"{gate.pending.describe()}, which is too small a step from {last.text} for a {bump} change"
    return f"{last.text} to {version.text} is too small a step for a {bump} change"


def _describe_missing_request(gate: GateInput, bump: Bump) -> str | None:
    """Says that the contract changed, and that nothing asks the release tool for a new version."""
    if bump != "none" and gate.pending and gate.pending.version is None:
        return f"{gate.pending.describe()}, and this is a {bump} change"
    return None


def warn_of_small_version(
    gate: GateInput, version: Version | None, proposed: Version, bump: Bump
) -> tuple[str, ...]:
    """Gives the warning, if any, for a version in which `find_version_problem` found nothing to refuse."""
    problem = _describe_small_step(gate, version, bump) if version else _describe_missing_request(gate, bump)
    if problem is None:
        return ()
    if gate.pending and gate.pending.version == version:
        advice = " ".join(filter(None, _suggest_version(gate, version, proposed, bump)))
        return (f"Warning: {problem}. To announce it, {advice}",)
    return (f"Warning: {problem}. {proposed.text} would announce it.",)


def find_version_problem(
    gate: GateInput, version: Version | None, proposed: Version, bump: Bump, *, ships: bool
) -> Finding | None:
    """Checks the version of the coming release against the bump that its changes need.

    `version` is None if it is still that of the last release. `ships` is true during the release itself.
    """
    last = Version.parse(gate.baseline.stamp.version)
    is_semantic = not uses_calendar_versions(gate)
    remedy = _suggest_version(gate, version, proposed, bump)
    if version is None and (missing_request := _describe_missing_request(gate, bump)):
        if not (gate.config.policy.require_bump or refuses_small_version(gate.config.policy, bump)):
            return None
        message = missing_request
    elif version is None:
        if bump == "none" or not (ships or gate.config.policy.require_bump):
            return None
        message = f"the version is still {last.text}, and this is a {bump} change"
    elif version.precedes(last):
        message = f"{version.text} is lower than the last release, {last.text}"
        remedy = _suggest_hotfix(gate, version, otherwise=remedy)
    elif gate.lineage.find(version.text):
        message = f"{version.text} is released already"
    elif gate.is_hotfix and is_semantic and (later := _find_overtaken_release(gate, version)):
        message = f"{version.text} would pass for an update of {later}, which it is not built on"
        remedy = GateRemedy(f"keep the hotfix to a change that fits a version below {later}")
    elif refuses_small_version(gate.config.policy, bump) and (
        small_step := _describe_small_step(gate, version, bump)
    ):
        message = small_step
    else:
        return None
    subject = FindingSubject("server", gate.config.server.name)
    version_text = version.text if version else None
    finding = subject.finding("version-too-small", message, old=last.text, new=[version_text, bump])
    return with_remedy(finding, remedy)


def _suggest_version(gate: GateInput, version: Version | None, proposed: Version, bump: Bump) -> GateRemedy:
    if gate.pending and bump != "none":
        return gate.pending.suggest_remedy(Version.parse(gate.baseline.stamp.version), version, bump)
    command = f"mcpver release {proposed.text}"
    source = gate.config.server.version_from
    if not source:
        return GateRemedy(command=command)
    if source.startswith("git-tag"):
        where = "with a git tag"
    elif source.startswith(("changesets", "conventional-commits")):
        where = "in your release tool"
    elif source == "server":
        where = "in the server"
    else:
        where = f"in {source}"
    if bump == "none":
        return GateRemedy(f"set the version to {Version.parse(gate.baseline.stamp.version).text} {where}")
    return GateRemedy(f"set the version to {proposed.text} {where}; when it ships:", command)


def _suggest_hotfix(gate: GateInput, version: Version, *, otherwise: GateRemedy) -> GateRemedy:
    """A version below the last release may be meant as a hotfix of an earlier one."""
    ancestors = gate.lineage.up_to(gate.baseline.stamp)
    earlier = [stamp for stamp in ancestors if Version.parse(stamp.version).precedes(version)]
    if not earlier:
        return otherwise
    advice = f"for a hotfix, add --baseline {earlier[-1].version}; otherwise {otherwise.advice}"
    return GateRemedy(advice.rstrip(), otherwise.command)
