"""The use case of `mcpver notes`: gives the release notes of a project, or of two sources."""

from itertools import takewhile

from msgspec.structs import replace

from mcpver.app.project import Project
from mcpver.app.publishing.published_package import find_published_sources
from mcpver.app.publishing.transitions import (
    compare_in_order,
    find_owning_project,
    find_release,
    read_transitions,
)
from mcpver.app.releasing.gate_inputs import open_gate_input
from mcpver.findings.rules import RULES
from mcpver.release.gate.behaviour import behaviour_findings_from
from mcpver.release.gate.changes import is_for_one_customer
from mcpver.release.gate.verdict import judge_release
from mcpver.release.history.notes import ReleaseNotes, build_notes
from mcpver.release.history.transitions import compare_releases
from mcpver.release.store.records import Approval, Release, ReleaseRecord, ReleaseStamp, ReleaseTransition
from mcpver.sources.settings import SourceSettings
from mcpver.sources.spec import Source
from mcpver.support.version import UNRELEASED, Version

# The label of a command or a URL leaves out what may be secret, and a release is only in its project.
_NOT_USABLE_BY_LABEL = ("cmd", "url", "release")


def notes_of_project(project: Project, version: str | None, *, every_release: bool) -> list[ReleaseNotes]:
    """Gives notes, newest first. The default is what is unreleased, or else the last release."""
    if not every_release and not version and project.has_server:
        unreleased = _read_unreleased(project)
        if unreleased:
            return [_build_project_notes(project, unreleased)]
    if not every_release:
        return [notes_of_release(project, version)]
    find_release(project, version)  # Refuses a project without releases, or an unknown version.
    transitions = list(read_transitions(project, project.lineage.in_order()))
    return [_build_project_notes(project, transition) for transition in reversed(transitions)]


def notes_of_release(project: Project, version: str | None) -> ReleaseNotes:
    """Gives the notes of one recorded release, by default the last."""
    [transition] = read_transitions(project, [find_release(project, version)])
    return _build_project_notes(project, transition)


def notes_of_sources(old: Source, new: Source, settings: SourceSettings, name: str | None) -> ReleaseNotes:
    """Gives the notes for users who move from one source to another."""
    transition = compare_in_order([old, new], settings)[-1]
    if owner := find_owning_project(new, settings):
        sources = find_published_sources(owner, transition)
        return build_notes(transition, name or owner.config.server.name, sources)
    labels = None
    if old.kind not in _NOT_USABLE_BY_LABEL and new.kind not in _NOT_USABLE_BY_LABEL:
        labels = (old.label, new.label)
    return build_notes(transition, name or transition.new.contract.likely_key, labels)


def _build_project_notes(project: Project, transition: ReleaseTransition) -> ReleaseNotes:
    transition = _skip_previews(project, transition)
    return build_notes(transition, project.config.server.name, find_published_sources(project, transition))


def _skip_previews(project: Project, transition: ReleaseTransition) -> ReleaseTransition:
    """Compares a stable release with the stable one before it, because most users skip pre-releases."""
    new = transition.new
    version = Version.find(new.stamp.version)
    if transition.old is None or version is None or version.is_preview:
        return transition
    earlier = project.lineage.up_to(transition.old.stamp)
    previews = list(takewhile(lambda stamp: Version.parse(stamp.version).is_preview, reversed(earlier)))
    stable = earlier[: len(earlier) - len(previews)]
    if not previews or not stable:
        return transition
    approvals: list[Approval] = []
    for stamp in previews:
        approvals += project.store.read(stamp).record.approvals
    new = replace(new, record=replace(new.record, approvals=(*approvals, *new.record.approvals)))
    return compare_releases(project.store.read(stable[-1]), new, project.config.policy.open_enums)


def _read_unreleased(project: Project) -> ReleaseTransition | None:
    """Compares the server with its last release. Gives None if nothing has changed for users."""
    with open_gate_input(project) as gate:
        waiting = [
            approval for approval in gate.approvals if approval.baseline == gate.baseline.stamp.version
        ]
        behaviour = behaviour_findings_from(waiting)
        verdict = judge_release(replace(gate, behaviour=behaviour), suggests_conversions=False)
    # A rule without a bump reports a fault and not a change, whatever level the policy gives it.
    changes = tuple(
        f for f in verdict.comparison.findings if RULES[f.rule].bump != "none" and not is_for_one_customer(f)
    )
    if not changes:
        return None
    version = verdict.version.text if verdict.version else UNRELEASED
    stamp = ReleaseStamp(version=version, predecessor=verdict.baseline)
    record = ReleaseRecord(
        migrations=verdict.migrations, approvals=verdict.approvals, served_by=project.served_by
    )
    comparison = replace(verdict.comparison, findings=changes, notes=())
    return ReleaseTransition(gate.baseline, Release(stamp, gate.contract, record), comparison)
