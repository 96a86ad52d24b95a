"""The gate's checks of how migrations reach users: the files that ship with the server, and its runtime."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeAlias

from msgspec.structs import replace

from mcpver.app.project import Project, config_flag
from mcpver.app.releasing.shipped_manifest import check_shipped_manifest, has_merge_conflict
from mcpver.config.manifest_file import read_manifest
from mcpver.findings.finding import Finding, GateObservations
from mcpver.migrations.manifest import Manifest
from mcpver.protocol.contract import Contract
from mcpver.release.gate.gate_input import GateInput
from mcpver.release.gate.verdict import GateVerdict
from mcpver.release.manifest.variants import draft_manifest
from mcpver.support.errors import McpverError

# The server's lists with its runtime on, or why it did not start. None if there was nothing to start.
ShippedServer: TypeAlias = Contract | McpverError | None

_DOES_NOT_START = "The server did not start as it ships. After the next build, run mcpver check again."
_ONLY_BEHIND_THE_PROXY = "Old names work only behind mcpver proxy."
_HOW_TO_SERVE = (
    "To serve them from the server itself, set server.shim for Node, or server.manifest for Python."
)


def read_servers(project: Project, read_gate: Callable[[], GateInput]) -> tuple[GateInput, ShippedServer]:
    """Gives the gate's input and, if the server is to serve its own migrations, the server as it ships."""
    if project.served_by == "proxy" or not project.server()[0].is_live:
        return read_gate(), None
    from mcpver.app.releasing.shipped_server import read_both_servers

    try:
        return read_both_servers(project, read_gate)
    except McpverError as error:
        if project.shim_path and not project.shim_path.exists():
            hint = f"{project.shim_path} is missing; write it with mcpver shim{config_flag(project)}"
            raise McpverError(f"{error.message}. {hint}", error.log) from None
        if project.shim_path and has_merge_conflict(project.shim_path):
            hint = f"run mcpver shim{config_flag(project)}, which replaces it"
            raise McpverError(f"{project.shim_path} has a merge conflict; {hint}") from None
        raise


def check_shipping(
    project: Project, gate: GateInput, verdict: GateVerdict, shipped: ShippedServer
) -> GateObservations:
    """Checks that the configured manifest and shim are current, and that the server really serves them."""
    if not project.manifest_path and not project.shim_path:
        return check_wiring(project, verdict, shipped)
    wanted = draft_manifest(gate, verdict, project.store.read)
    drafts = [wanted]
    if verdict.version:
        # A release tool raises the version before `release` can write the files again.
        drafts.append(draft_manifest(gate, replace(verdict, version=None), project.store.read))
    stale = tuple(_find_stale_files(project, drafts, is_servable=not verdict.has_misfits))
    # No build can be current until those are fixed.
    must_wait = bool(stale) or verdict.has_misfits
    if isinstance(shipped, McpverError):
        if must_wait:
            return GateObservations(findings=stale, notes=(_DOES_NOT_START,))
        raise shipped
    runtime = _check_runtime(project, verdict, shipped, None if must_wait else wanted)
    return GateObservations(findings=(*stale, *runtime.findings), notes=runtime.notes)


def check_wiring(project: Project, verdict: GateVerdict, shipped: ShippedServer) -> GateObservations:
    """Checks only that the runtime is wired in. A release writes the files, so no build can have them yet."""
    if not isinstance(shipped, McpverError):
        return _check_runtime(project, verdict, shipped, None)
    if verdict.has_misfits or _lacks_manifest(project):
        return GateObservations(notes=(_DOES_NOT_START,))
    raise shipped


def _lacks_manifest(project: Project) -> bool:
    """The middleware cannot start until its manifest is written."""
    try:
        if project.manifest_path:
            read_manifest(project.manifest_path)
    except McpverError:
        return True
    return False


def _find_stale_files(project: Project, drafts: list[Manifest], *, is_servable: bool) -> Iterator[Finding]:
    """A file is stale if it matches none of the drafts."""
    checks = []
    if project.manifest_path:
        checks.append(partial(check_shipped_manifest, project.manifest_path))
    if project.shim_path and is_servable:
        from mcpver.app.releasing.shipped_shim import check_shipped_shim

        checks.append(partial(check_shipped_shim, project.shim_path))
    for check_file in checks:
        findings = [finding for draft in drafts if (finding := check_file(draft))]
        if len(findings) == len(drafts):
            yield findings[0]


def _check_runtime(
    project: Project, verdict: GateVerdict, shipped: Contract | None, wanted: Manifest | None
) -> GateObservations:
    if shipped is not None:
        from mcpver.app.releasing.shipped_server import judge_shipped_server

        return judge_shipped_server(project, shipped, verdict, wanted)
    if project.served_by != "proxy":
        note = (
            f"{project.server()[0].label} is only a contract, so it was not checked that the server serves "
            "its migrations. To check that, name the server with --source."
        )
        return GateObservations(notes=(note,))
    if not verdict.migrations.forwards_calls:
        return GateObservations()
    if project.config.server.behind_proxy:
        return GateObservations(notes=(_ONLY_BEHIND_THE_PROXY,))
    return GateObservations(notes=(f"{_ONLY_BEHIND_THE_PROXY} {_advise_serving(project)}",))


def _advise_serving(project: Project) -> str:
    from mcpver.app.wiring.choice import find_wiring
    from mcpver.app.wiring.lines import describe_setup

    wiring = find_wiring(project)
    return f"To serve them from the server itself, {describe_setup(wiring)}" if wiring else _HOW_TO_SERVE
