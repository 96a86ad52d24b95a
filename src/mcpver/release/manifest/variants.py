"""Chooses what goes into a manifest, depending on how much is known of the server and its releases."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import TypeAlias

from msgspec.structs import replace

from mcpver.config.tables import Config
from mcpver.migrations.declarations import Conversion, Migration, Migrations, NameChange
from mcpver.migrations.families import expand_families, translate_name
from mcpver.migrations.manifest import Manifest
from mcpver.migrations.stored_formats import list_renamed_paths
from mcpver.protocol.contract import Contract
from mcpver.release.gate.gate_input import GateInput, migrations_in_force
from mcpver.release.gate.record import first_record, next_record, with_since
from mcpver.release.gate.verdict import GateVerdict
from mcpver.release.manifest.builder import VersionedContract, build_manifest
from mcpver.release.manifest.definition_history import DefinitionHistory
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
    first = Release(ReleaseStamp(version=text), contract or Contract(tools=()))
    migrations = migrations_in_force(with_since(config.migrations, text), first, first.contract)
    return build_manifest(
        config.server.name,
        text,
        releases=[text] if version else [],
        record=first_record(first.contract, text, migrations),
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
    declared = expand_families(
        config.migrations, baseline.record.migrations, partial(_predict_members, baseline.contract)
    )
    contract = Contract(
        tools=_predict_definitions(baseline, declared, "tool"),
        prompts=_predict_definitions(baseline, declared, "prompt"),
    )
    migrations = migrations_in_force(declared, baseline, contract)
    manifest = build_manifest(
        config.server.name,
        baseline.stamp.version,
        releases=[stamp.version for stamp in stamps],
        record=next_record(baseline, contract, NO_CHANGES, migrations, UNRELEASED),
        surfaces=config.surface,
    )
    # A proxy starts with this manifest, so releases are read only as far as its migrations need them.
    has_aliases_in_profiles = baseline.contract.profiles and migrations.rename
    if has_aliases_in_profiles or any(map(depends_on_schemas, migrations.entries())):
        history = DefinitionHistory()
        for release in _read_contracts(stamps, read):
            history.add(*release)
        manifest = replace(
            manifest, history=history.changes_for(migrations), profiles=history.describe_profiles(migrations)
        )
    newest_first = (read(stamp).contract for stamp in reversed(stamps))
    return replace(manifest, open_outputs=find_open_outputs(migrations, newest_first))


def depends_on_schemas(entry: Migration) -> bool:
    """Tells whether the plan for a migration depends on the old and new definitions, as a plain rename's does not."""
    if isinstance(entry, Conversion) or (isinstance(entry, NameChange) and entry.when):
        return True
    # A dot may lead into an object, or be part of one name.
    return any("." in path for path in list_renamed_paths(entry))


def _predict_members(old: Contract, family: NameChange) -> list[str]:
    """Takes every name that matches to be renamed, except one that already has the added prefix or suffix."""
    names = list(old.callables(family.kind))
    if len(family.new) <= len(family.old):
        return names
    return [name for name in names if translate_name(name, family.new, family.old) is None]


def _predict_definitions(baseline: Release, migrations: Migrations, kind: str) -> tuple[Json, ...]:
    """The tools or prompts that the server lists once the migrations are done. New ones have only a name."""
    old = baseline.contract.callables(kind)
    released = baseline.record.migrations.by_key()
    renames = [entry for entry in migrations.rename if entry.kind == kind]
    names = [entry.new for entry in renames]
    if kind == "tool":
        names += [entry.tool for entry in migrations.deprecate if not entry.retired]
    # A released split may have left its old name listed.
    ended = {e.old for e in renames if not (e.when and e.key in released and e.old in old)}
    ended |= {entry.tool for entry in migrations.remove if entry.kind == kind}
    definitions = {name: {"name": name} for name in names} | old
    return tuple(definition for name, definition in definitions.items() if name not in ended)


def _read_contracts(stamps: Iterable[ReleaseStamp], read: ReadRelease) -> Iterator[VersionedContract]:
    for stamp in stamps:
        yield VersionedContract(stamp.version, read(stamp).contract)
