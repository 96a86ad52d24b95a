"""Reads the transitions that notes and history describe, from a project's releases or from any sources."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from msgspec.structs import replace

from mcpver.app.project import Project, ProjectOptions
from mcpver.release.history.transitions import compare_releases
from mcpver.release.store.records import Release, ReleaseStamp, ReleaseTransition
from mcpver.sources.opening import read_source
from mcpver.sources.settings import SourceSettings
from mcpver.sources.spec import Source, refuse_shared_headers
from mcpver.sources.stored_profiles import select_profile
from mcpver.support.errors import McpverError


def read_transitions(project: Project, stamps: Sequence[ReleaseStamp]) -> Iterator[ReleaseTransition]:
    """Compares each of these releases with its predecessor."""
    last_read: Release | None = None
    for stamp in stamps:
        predecessor = project.lineage.stamps.get(stamp.predecessor or "")
        if predecessor is None:
            old = None
        elif last_read and last_read.stamp == predecessor:
            old = last_read
        else:
            old = project.store.read(predecessor)
        last_read = project.store.read(stamp)
        yield compare_releases(old, last_read, project.config.policy.open_enums)


def find_release(project: Project, version: str | None) -> ReleaseStamp:
    """Finds the release with this version, or by default the baseline."""
    stamp = project.lineage.named(version) if version else project.baseline_stamp
    if stamp is None:
        raise McpverError(f"{project.store.folder} has no release; record one with mcpver release VERSION")
    return stamp


def compare_in_order(sources: Sequence[Source], settings: SourceSettings) -> list[ReleaseTransition]:
    """Treats sources as successive releases. Only a `release:` has declared migrations; other renames are guesses."""
    refuse_shared_headers(sources, settings.headers)
    releases = [_read_as_release(source, settings) for source in sources]
    if any(source.kind != "release" or source.profile for source in sources):
        # Any other source is one configuration, which says nothing of a release's profiles.
        releases = [replace(release, contract=release.contract.default_profile) for release in releases]
    labels = [release.stamp.version for release in releases]
    for index, release in enumerate(releases):
        # Two commands, or two URLs, may differ only in what a label leaves out.
        if labels.count(labels[index]) > 1:
            stamp = replace(release.stamp, version=f"{labels[index]} ({index + 1})")
            releases[index] = replace(release, stamp=stamp)
    return [
        compare_releases(None, releases[0]),
        *(compare_releases(old, new) for old, new in pairwise(releases)),
    ]


def find_owning_project(source: Source, settings: SourceSettings) -> Project | None:
    """Opens the project that a `release:` source belongs to. Other sources have none."""
    return Project(ProjectOptions(settings)) if source.kind == "release" else None


def _read_as_release(source: Source, settings: SourceSettings) -> Release:
    if project := find_owning_project(source, settings):
        release = project.store.read(project.lineage.named(source.target))
        return (
            replace(release, contract=select_profile(release.contract, source)) if source.profile else release
        )
    label = source.version.text if source.version else source.label
    return Release(ReleaseStamp(version=label), read_source(source, settings))
