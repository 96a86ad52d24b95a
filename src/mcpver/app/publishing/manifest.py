"""The use case of `mcpver manifest`: gives the manifest of a project, or of two sources."""

from itertools import chain
from pathlib import Path

from msgspec import Struct

from mcpver.app.profile_reading import capture_profiles
from mcpver.app.project import Project
from mcpver.app.publishing.transitions import compare_in_order, find_owning_project
from mcpver.app.releasing.gate_inputs import open_gate_input
from mcpver.config.reading import ConfigFile, read_migrations_file
from mcpver.migrations.declarations import KINDS, Mode
from mcpver.migrations.manifest import Manifest
from mcpver.protocol.contract import Contract
from mcpver.release.gate.families import expand_declared, find_empty_families
from mcpver.release.gate.gate_input import GateInput
from mcpver.release.gate.validate_migrations import validate_migrations
from mcpver.release.gate.verdict import judge_release
from mcpver.release.history.accepted_guesses import (
    AcceptedGuesses,
    accept_safe_guesses,
    with_migrations_added,
)
from mcpver.release.manifest.variants import (
    draft_manifest,
    manifest_before_first_release,
    manifest_of_release,
    manifest_of_transition,
)
from mcpver.release.store.records import ReleaseTransition
from mcpver.rewrite.pins.builder import PinGap
from mcpver.rewrite.servability import list_pin_gaps
from mcpver.sources.settings import SourceSettings
from mcpver.sources.spec import Source
from mcpver.storage.clock import now
from mcpver.support.errors import McpverError


class SourcesManifest(Struct, frozen=True):
    """The manifest of two sources, and what became of the guessed renames."""

    manifest: Manifest
    # Set if the guesses were to be accepted.
    guesses: AcceptedGuesses | None = None
    # The old names of the guesses that were ignored, because they were not to be accepted.
    ignored: tuple[str, ...] = ()
    # What --pin takes to serve the old source, and what that pin would lack.
    pin: str | None = None
    pin_gaps: tuple[PinGap, ...] = ()


def project_manifest(project: Project) -> Manifest:
    """Gives the manifest of the server as it is now. If no server is configured, that of the last release."""
    config, baseline = project.config, project.baseline
    if baseline is None:
        contract = capture_profiles(project) if project.has_server else None
        declared = project.declared_version(contract or Contract(tools=()))
        return manifest_before_first_release(config, contract, declared)
    if project.has_server:
        with open_gate_input(project) as gate:
            verdict = judge_release(gate, suggests_conversions=False)
            return draft_manifest(gate, verdict, project.store.read)
    gate = GateInput(
        config=config, lineage=project.lineage, baseline=baseline, contract=baseline.contract, now=now()
    )
    return draft_manifest(gate, judge_release(gate), project.store.read)


def manifest_of_sources(
    old: Source,
    new: Source,
    settings: SourceSettings,
    *,
    name: str | None,
    accept_as: Mode | None,
    migrations_file: Path | None = None,
) -> SourcesManifest:
    """Gives the manifest that leads from one source to another, with the migrations of the file if there is one.

    Guesses are left out, unless `accept_as` gives a mode for those that are strong and safe.
    """
    file = read_migrations_file(migrations_file) if migrations_file else None
    transition = compare_in_order([old, new], settings)[-1]
    owner = find_owning_project(new, settings)
    if owner and old.kind == "release" and accept_as is None and file is None:
        server = owner.config.server.name
        return SourcesManifest(manifest_of_release(server, transition.new, owner.lineage, owner.store.read))
    if not name:
        name = owner.config.server.name if owner else transition.new.contract.name
    if file:
        transition = _add_migrations_of(file, transition)
    guesses = accept_safe_guesses(transition, accept_as) if accept_as else None
    if guesses:
        transition = guesses.transition
    if file:
        _refuse_misfits(file, transition)
    manifest = manifest_of_transition(name, transition)
    pin = manifest.releases[0]
    return SourcesManifest(
        manifest,
        guesses,
        ignored=() if guesses else _list_guessed_names(transition),
        pin=pin,
        pin_gaps=tuple(list_pin_gaps(manifest, pin)),
    )


def _list_guessed_names(transition: ReleaseTransition) -> tuple[str, ...]:
    renames = transition.comparison.renames
    return tuple(
        dict.fromkeys(rename.old for rename in renames if rename.kind in KINDS and not rename.declared)
    )


def _add_migrations_of(file: ConfigFile, transition: ReleaseTransition) -> ReleaseTransition:
    assert transition.old
    declared = expand_declared(file.config.migrations, transition.old, transition.new.contract)
    return with_migrations_added(transition, list(declared.entries()))


def _refuse_misfits(file: ConfigFile, transition: ReleaseTransition) -> None:
    """Raises McpverError, with the line, for an entry of the file that does not fit the two sources."""
    assert transition.old
    old, contract, migrations = transition.old, transition.new.contract, transition.new.record.migrations
    own = expand_declared(file.config.migrations, old, contract).by_key() | file.config.by_key()
    empty_families = find_empty_families(file.config.migrations, old, migrations)
    for misfit in chain(empty_families, validate_migrations(old, contract, migrations)):
        if misfit.migration in own:
            where = f"{file.path}:{file.line_of_migration(misfit.migration)}"
            raise McpverError(f"{where}: {misfit.name}: {misfit.message}; correct or delete this entry")
