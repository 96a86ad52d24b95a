"""Judges the server as it ships: whether its shim or middleware is wired in, and serves the declared migrations."""

from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from mcpver.findings.finding import Finding, GateObservations
from mcpver.findings.subject import FindingSubject
from mcpver.migrations.declarations import KINDS, Migration, MigrationKey, Migrations
from mcpver.migrations.manifest import Manifest
from mcpver.migrations.stored_formats import NEWEST_FORMAT
from mcpver.protocol.contract import TOOLS, Contract
from mcpver.protocol.meta_keys import remove_runtime_changes
from mcpver.release.gate.migration_findings import GateRemedy, with_remedy
from mcpver.rewrite.aliases import build_current_view
from mcpver.rewrite.lists import rewrite_page
from mcpver.rewrite.published import build_public_manifest
from mcpver.rewrite.view import NameView
from mcpver.support.errors import McpverError
from mcpver.support.phrasing import join_names, shorten
from mcpver.support.stored_format import load_stored


def report_missing_runtime(server: str, remedy: str) -> Finding:
    """Reports a server that does not serve the manifest resource, which every runtime adds."""
    message = "as it ships, it does not serve its manifest, so no migration takes effect"
    finding = FindingSubject("server", server).finding("runtime-missing", message)
    return with_remedy(finding, GateRemedy(remedy))


def compare_runtime(shipped: Contract, bare: Contract, wanted: Manifest, remedy: str) -> GateObservations:
    """Compares what a wired server serves with what a runtime with the `wanted` manifest would.

    `bare` is the same server without its runtime.
    """
    try:
        served = load_stored(
            shipped.manifest.encode(),
            Manifest,
            label=wanted.name,
            noun="manifest",
            newest=NEWEST_FORMAT,
            remedy=remedy,
        )
    except McpverError:
        return _report_stale(wanted, "it serves a manifest that cannot be read", remedy)
    if served.pinned or (served.releases and served.version != served.releases[-1]):
        return _compare_pin(shipped, bare, wanted, served.version, remedy)
    own = remove_runtime_changes(shipped)
    if names := _list_different_migrations(served.migrations, wanted, own):
        difference = f"its migrations of {join_names(names)} are not those of mcpver.toml"
        return _report_stale(wanted, difference, remedy)
    if names := list(_list_absent_names(shipped, build_current_view(wanted), own)):
        return _report_stale(wanted, f"it does not list {join_names(names)}", remedy)
    notes = ["As it ships, the server serves the declared migrations."]
    if served.version != wanted.version:
        version = shorten(served.version, 40)
        notes.append(f"Its manifest still says version {version}; build it again before you publish.")
    return GateObservations(notes=tuple(notes))


def _compare_pin(
    shipped: Contract, bare: Contract, wanted: Manifest, pin: str, remedy: str
) -> GateObservations:
    """Under a pin the manifest resource names no migration, so only the lists show whether it is current."""
    from mcpver.rewrite.pins.builder import build_pinned_view

    label = shorten(pin, 40)
    if pin not in wanted.names:
        return _report_stale(wanted, f"it is pinned to {label}, which is not a recorded release", remedy)
    # The shipped server was read as the kind of client that gets these, which may lack other tools.
    targets = {entry.new for entry in wanted.migrations.rename}
    renamed = Contract(tools=tuple(tool for name, tool in bare.callables("tool").items() if name in targets))
    if names := list(_list_absent_names(shipped, build_pinned_view(wanted, pin).view, renamed)):
        return _report_stale(
            wanted, f"it is pinned to {label}, and does not list {join_names(names)}", remedy
        )
    note = f"The server ships pinned to {label}, so its names were compared, and not its migrations."
    return GateObservations(notes=(note,))


def _report_stale(wanted: Manifest, difference: str, remedy: str) -> GateObservations:
    finding = FindingSubject("server", wanted.name).finding("runtime-stale", f"as it ships, {difference}")
    return GateObservations(findings=(with_remedy(finding, GateRemedy(remedy)),))


def _list_different_migrations(served: Migrations, wanted: Manifest, own: Contract) -> list[str]:
    """Names the tools and prompts whose migrations differ.

    The resource leaves out what its reader cannot list, so only the rest can be missed in it.
    """
    listable: dict[str, list[str]] = {kind: list(own.callables(kind)) for kind in KINDS}
    public = build_public_manifest(wanted, build_current_view(wanted), listable)
    visible = _without_since(msgspec.convert(public["migrations"], Migrations))
    actual, declared = _without_since(served), _without_since(wanted.migrations)
    missing = [key for key in visible if key not in actual]
    others = [key for key, entry in actual.items() if entry not in (visible.get(key), declared.get(key))]
    return sorted({key.name for key in missing + others})


def _without_since(migrations: Migrations) -> dict[MigrationKey, Migration]:
    """A release fills in `since`, which changes nothing for a caller."""
    return {entry.key: replace(entry, since=None) for entry in migrations.entries()}


def _list_absent_names(shipped: Contract, view: NameView, own: Contract) -> Iterator[str]:
    for kind in KINDS:
        expected = rewrite_page(view, kind, list(own.callables(kind).values()), ())
        listed = shipped.callables(kind)
        yield from (name for name in map(TOOLS.name_of, expected) if name not in listed)
