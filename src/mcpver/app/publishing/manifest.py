"""The use case of `mcpver manifest`: gives the manifest of a project, or of two sources."""

from msgspec import Struct

from mcpver.app.project import Project
from mcpver.app.publishing.transitions import compare_in_order, find_owning_project
from mcpver.app.releasing.gate_inputs import open_gate_input
from mcpver.migrations.declarations import KINDS, Mode
from mcpver.migrations.manifest import Manifest
from mcpver.protocol.contract import Contract
from mcpver.release.gate.gate_input import GateInput
from mcpver.release.gate.verdict import judge_release
from mcpver.release.history.transitions import AcceptedGuesses, accept_safe_guesses
from mcpver.release.manifest.variants import (
    draft_manifest,
    manifest_before_first_release,
    manifest_of_release,
    manifest_of_transition,
)
from mcpver.sources.settings import SourceSettings
from mcpver.sources.spec import Source
from mcpver.storage.clock import now


class SourcesManifest(Struct, frozen=True):
    """The manifest of two sources, and what became of the guessed renames."""

    manifest: Manifest
    # Set if the guesses were to be accepted.
    guesses: AcceptedGuesses | None = None
    # The old names of the guesses that were ignored, because they were not to be accepted.
    ignored: tuple[str, ...] = ()


def project_manifest(project: Project) -> Manifest:
    """Gives the manifest of the server as it is now. If no server is configured, that of the last release."""
    config, baseline = project.config, project.baseline
    if baseline is None:
        contract = project.capture() if project.has_server else None
        declared = project.declared_version(contract or Contract(tools=()))
        return manifest_before_first_release(config, contract, declared)
    if project.has_server:
        with open_gate_input(project) as gate:
            return draft_manifest(gate, judge_release(gate), project.contracts.read)
    gate = GateInput(
        config=config, lineage=project.lineage, baseline=baseline, contract=baseline.contract, now=now()
    )
    return draft_manifest(gate, judge_release(gate), project.contracts.read)


def manifest_of_sources(
    old: Source, new: Source, settings: SourceSettings, *, name: str | None, accept_as: Mode | None
) -> SourcesManifest:
    """Gives the manifest that leads from one source to another.

    Guessed renames are left out, unless `accept_as` gives a mode for those that are strong and safe.
    """
    transition = compare_in_order([old, new], settings)[-1]
    owner = find_owning_project(new, settings)
    if owner and old.kind == "release" and accept_as is None:
        server = owner.config.server.name
        return SourcesManifest(
            manifest_of_release(server, transition.new, owner.lineage, owner.contracts.read)
        )
    if not name:
        name = owner.config.server.name if owner else transition.new.contract.name
    if accept_as:
        guesses = accept_safe_guesses(transition, accept_as)
        return SourcesManifest(manifest_of_transition(name, guesses.transition), guesses)
    ignored = tuple(r.old for r in transition.comparison.renames if r.kind in KINDS and not r.declared)
    return SourcesManifest(manifest_of_transition(name, transition), ignored=ignored)
