"""Chooses what goes into a manifest, depending on how much is known of the server and its releases."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import TypeAlias

from msgspec.structs import replace

from mcpver.config.tables import Config
from mcpver.migrations.declarations import Migrations
from mcpver.migrations.manifest import Manifest
from mcpver.protocol.contract import Contract
from mcpver.release.gate.gate_input import GateInput, migrations_in_force
from mcpver.release.gate.record import first_record, next_record
from mcpver.release.gate.verdict import GateVerdict
from mcpver.release.manifest.builder import VersionedContract, build_manifest
from mcpver.release.manifest.open_outputs import find_open_outputs
from mcpver.release.store.records import NO_CHANGES, Lineage, Release, ReleaseStamp, ReleaseTransition
from mcpver.support.json_value import Json
from mcpver.support.version import UNRELEASED, Version

ReadRelease: TypeAlias = Callable[[ReleaseStamp], Release]


def draft_manifest(gate: GateInput, verdict: GateVerdict, read: ReadRelease) -> Manifest:
    """Builds the manifest that a release would write now. Without a new version, news is `unreleased`."""
    stamps = gate.lineage.up_to(gate.baseline.stamp)
    releases = [stamp.version for stamp in stamps]
    since = UNRELEASED
    if verdict.version:
        since = verdict.version.text
        releases.append(since)
    return build_manifest(
        gate.config.server.name,
        releases[-1],
        releases=releases,
        record=next_record(gate.baseline, gate.contract, verdict.comparison, verdict.migrations, since),
        surfaces=gate.config.surface,
        history=chain(_read_contracts(stamps, read), [VersionedContract(since, gate.contract)]),
    )


def manifest_of_release(name: str, release: Release, lineage: Lineage, read: ReadRelease) -> Manifest:
    """Builds the manifest of one release, which need not be on disk yet."""
    stamps = lineage.up_to(release.stamp)
    version = release.stamp.version
    return build_manifest(
        name,
        version,
        releases=[stamp.version for stamp in stamps],
        record=release.record,
        surfaces=release.record.surfaces,
        history=chain(_read_contracts(stamps[:-1], read), [VersionedContract(version, release.contract)]),
    )


def manifest_before_first_release(
    config: Config, contract: Contract | None, version: Version | None
) -> Manifest:
    """Builds the manifest of a project that has no release. `contract` is None if it has no server either."""
    text = version.text if version else UNRELEASED
    return build_manifest(
        config.server.name,
        text,
        releases=[text] if version else [],
        record=first_record(contract or Contract(tools=()), text, config.migrations),
        surfaces=config.surface,
        history=[VersionedContract(text, contract)] if contract else [],
    )


def manifest_of_transition(name: str, transition: ReleaseTransition) -> Manifest:
    """Builds the manifest of two sources, as if they were a server's only releases."""
    assert transition.old
    old, new = transition.old, transition.new
    # A label that is no version may be a local path, which does not belong in a manifest.
    old_version = old.stamp.version if Version.find(old.stamp.version) else "old"
    new_version = new.stamp.version if Version.find(new.stamp.version) else "new"
    old = replace(old, stamp=replace(old.stamp, version=old_version))
    return build_manifest(
        name,
        new_version,
        releases=[old_version, new_version],
        record=next_record(old, new.contract, transition.comparison, new.record.migrations, new_version),
        surfaces={},
        history=[VersionedContract(old_version, old.contract), VersionedContract(new_version, new.contract)],
    )


def predict_manifest(
    config: Config, baseline: Release | None, lineage: Lineage, read: ReadRelease
) -> Manifest:
    """Builds a manifest without the server: the last release, with the migrations since then taken as done."""
    stamps = lineage.up_to(baseline.stamp if baseline else None)
    baseline = baseline or Release(ReleaseStamp(version=UNRELEASED), Contract(tools=()))
    contract = Contract(
        tools=_predict_definitions(baseline.contract, config.migrations, "tool"),
        prompts=_predict_definitions(baseline.contract, config.migrations, "prompt"),
    )
    migrations = migrations_in_force(config.migrations, baseline.record.migrations, contract)
    manifest = build_manifest(
        config.server.name,
        baseline.stamp.version,
        releases=[stamp.version for stamp in stamps],
        record=next_record(baseline, contract, NO_CHANGES, migrations, UNRELEASED),
        surfaces=config.surface,
    )
    # A proxy starts with this manifest, so releases are read only as far back as the notices need.
    newest_first = (read(stamp).contract for stamp in reversed(stamps))
    return replace(manifest, open_outputs=find_open_outputs(migrations, newest_first))


def _predict_definitions(old: Contract, migrations: Migrations, kind: str) -> tuple[Json, ...]:
    """The tools or prompts that the server lists once the migrations are done. New ones have only a name."""
    renames = {entry.old: entry.new for entry in migrations.rename if entry.kind == kind}
    names = list(renames.values())
    if kind == "tool":
        names += [entry.tool for entry in migrations.deprecate if not entry.retired]
    definitions = {name: {"name": name} for name in names} | old.callables(kind)
    return tuple(definition for name, definition in definitions.items() if name not in renames)


def _read_contracts(stamps: Iterable[ReleaseStamp], read: ReadRelease) -> Iterator[VersionedContract]:
    for stamp in stamps:
        yield VersionedContract(stamp.version, read(stamp).contract)
