"""The steps that the notes and the history tell of: a project's releases, or any sources in order."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile

from msgspec.structs import replace

from mcpver.app.project import Project, ProjectOptions
from mcpver.release.gate.behaviour import behaviour_findings_from
from mcpver.release.gate.changes import is_for_one_customer
from mcpver.release.gate.verdict import judge_release
from mcpver.release.history.transitions import compare_releases
from mcpver.release.store.records import Release, ReleaseRecord, ReleaseStamp, ReleaseTransition
from mcpver.sources.opening import read_source
from mcpver.sources.settings import SourceSettings
from mcpver.sources.spec import Source, refuse_shared_headers
from mcpver.support.errors import McpverError
from mcpver.support.version import UNRELEASED, Version


def recorded_steps(project: Project, stamps: Sequence[ReleaseStamp]) -> Iterator[ReleaseTransition]:
    last: Release | None = None
    for stamp in stamps:
        before = project.lineage.stamps.get(stamp.predecessor or "")
        old = last if last and last.stamp == before else project.contracts.read(before) if before else None
        last = project.contracts.read(stamp)
        yield compare_releases(old, last, project.config.policy.open_enums)


def for_stable_users(project: Project, step: ReleaseTransition) -> ReleaseTransition:
    """Users who skip pre-releases come to a stable release from the stable one before."""
    version, line = (
        Version.find(step.new.stamp.version),
        project.lineage.up_to(step.old.stamp if step.old else None),
    )
    previews = list(takewhile(lambda stamp: Version.parse(stamp.version).is_preview, reversed(line)))
    if not version or version.is_preview or len(previews) in (0, len(line)):
        return step
    earlier = tuple(
        approval for stamp in previews for approval in project.contracts.read(stamp).record.approvals
    )
    new = replace(step.new, record=replace(step.new.record, approvals=earlier + step.new.record.approvals))
    return compare_releases(
        project.contracts.read(line[-len(previews) - 1]), new, project.config.policy.open_enums
    )


def latest_stamp(project: Project, version: str | None) -> ReleaseStamp:
    stamp = project.lineage.named(version) if version else project.baseline_stamp
    if stamp is None:
        raise McpverError(
            f"{project.contracts.folder} has no release; record one with mcpver release VERSION"
        )
    return stamp


def unreleased_step(project: Project) -> ReleaseTransition | None:
    """None where the server is as it was released."""
    with project.case() as case:
        waiting = [a for a in case.approvals if a.baseline == case.baseline.stamp.version]
        verdict = judge_release(replace(case, behaviour=behaviour_findings_from(waiting)))
    changes = tuple(f for f in verdict.comparison.findings if not (f.is_problem or is_for_one_customer(f)))
    stamp = ReleaseStamp(
        version=verdict.version.text if verdict.version else UNRELEASED, predecessor=verdict.baseline
    )
    draft = Release(
        stamp, case.contract, ReleaseRecord(migrations=verdict.migrations, approvals=verdict.approvals)
    )
    return (
        ReleaseTransition(case.baseline, draft, replace(verdict.comparison, findings=changes, notes=()))
        if changes
        else None
    )


def steps_of_sources(sources: Sequence[Source], settings: SourceSettings) -> list[ReleaseTransition]:
    """A `release:` brings its declared migrations. Between other sources, renames are guesses."""
    refuse_shared_headers(sources, settings.headers)
    releases = [_as_release(source, settings) for source in sources]
    labels = [release.stamp.version for release in releases]
    for index, release in enumerate(releases):
        # Two commands, or two URLs, may differ only in what a label leaves out.
        if labels.count(labels[index]) > 1:
            releases[index] = replace(
                release, stamp=replace(release.stamp, version=f"{labels[index]} ({index + 1})")
            )
    return [
        compare_releases(None, releases[0]),
        *(compare_releases(old, new) for old, new in pairwise(releases)),
    ]


def project_of(source: Source, settings: SourceSettings) -> Project | None:
    return Project(ProjectOptions(settings)) if source.kind == "release" else None


def _as_release(source: Source, settings: SourceSettings) -> Release:
    if project := project_of(source, settings):
        return project.contracts.read(project.lineage.named(source.target))
    return Release(
        ReleaseStamp(version=source.version.text if source.version else source.label),
        read_source(source, settings),
    )
