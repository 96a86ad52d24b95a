"""Starts the server as it ships, with its shim or middleware on, so that the gate can see what users get."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from mcpver.app.project import Project
from mcpver.app.wiring.lines import describe_code
from mcpver.app.wiring.node_project import find_node_wiring
from mcpver.app.wiring.python_project import find_python_wiring
from mcpver.findings.finding import GateObservations
from mcpver.migrations.manifest import Manifest
from mcpver.protocol.contract import Contract
from mcpver.protocol.meta_keys import BARE
from mcpver.release.gate.gate_input import GateInput
from mcpver.release.gate.runtime import compare_runtime, report_missing_runtime
from mcpver.release.gate.verdict import GateVerdict
from mcpver.sources.live import LiveServer, start_server
from mcpver.support.errors import McpverError


def read_both_servers(
    project: Project, read_gate: Callable[[], GateInput]
) -> tuple[GateInput, Contract | McpverError]:
    """Reads the server bare, and as it ships. For the latter it may give the reason why that failed."""
    source, _ = project.server()
    gate = None
    # Two installs of one package would share a cache, and a URL has no start to wait for.
    if source.kind == "cmd":
        # A server that holds a port or a lock cannot run twice at once, so a failure is tried again in turn.
        with suppress(McpverError), _start_as_shipped(project) as server:
            gate = read_gate()
            return gate, _read_lists(server, gate)
    gate = gate or read_gate()
    try:
        with _start_as_shipped(project) as server:
            return gate, _read_lists(server, gate)
    except McpverError as error:
        message = f"the server runs with {BARE}=1, but not as it ships: {error.message}"
        return gate, McpverError(message, error.log)


def judge_shipped_server(
    project: Project, shipped: Contract, verdict: GateVerdict, wanted: Manifest | None
) -> GateObservations:
    """Says whether the runtime is wired in, and whether it serves the `wanted` manifest, if one is given."""
    server = project.config.server
    if not shipped.manifest:
        if server.shim or any(verdict.migrations.entries()):
            return GateObservations(findings=(report_missing_runtime(server.name, _advise_wiring(project)),))
        return GateObservations(notes=("The server does not serve its manifest. It has no migrations yet.",))
    if wanted is None:
        return GateObservations()
    remedy = f"{_describe_rebuild(project)}, so that it has the current {server.shim or server.manifest}"
    return compare_runtime(shipped, wanted, remedy)


@contextmanager
def _start_as_shipped(project: Project) -> Iterator[LiveServer]:
    source, settings = project.server()
    env = {name: value for name, value in settings.env.items() if name != BARE}
    if BARE in os.environ:
        env[BARE] = ""
    with TemporaryDirectory(prefix="mcpver-", ignore_cleanup_errors=True) as scratch:
        # In the real database, this start would count as a day on which nobody used the old names.
        env["MCPVER_USAGE_DB"] = str(Path(scratch, "usage.db"))
        with start_server(source, replace(settings, env=env, reads_manifest=True)) as server:
            yield server


def _read_lists(server: LiveServer, gate: GateInput) -> Contract:
    """Reads as the kind of client that gets the tools which old names lead to."""
    targets = {entry.new for entry in gate.config.rename} & gate.contract.callables("tool").keys()
    return server.read(is_all=False, tool_names=targets)


def _advise_wiring(project: Project) -> str:
    wiring = find_node_wiring(project) if project.config.server.shim else find_python_wiring(project)
    assert wiring
    rebuild = _describe_rebuild(project)
    if wiring.has_code:
        advice = f"{rebuild}, and see that it runs this line: `{wiring.call_line}`"
    else:
        advice = f"{describe_code(wiring)}, and {rebuild}"
    if wiring.key == "manifest":
        advice += ". If the manifest is only for mcpver proxy, set server.behind_proxy = true"
    return advice


def _describe_rebuild(project: Project) -> str:
    source, _ = project.server()
    if source.kind == "url":
        return "build and restart the server"
    return "build the server again" if source.kind == "cmd" else "build and pack the server again"
