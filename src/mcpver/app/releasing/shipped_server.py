"""Starts the server as it ships, with its shim or middleware on, so that the gate can see what users get."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from mcpver.app.profile_reading import build_profile_requests, may_have_collided
from mcpver.app.project import Project
from mcpver.app.source_reading import SourceRequest
from mcpver.app.wiring.lines import describe_code
from mcpver.app.wiring.node_project import find_node_wiring
from mcpver.app.wiring.python_project import find_python_wiring
from mcpver.diff.contract.merging import merge_profile_findings
from mcpver.findings.finding import GateObservations, describe_profiles
from mcpver.migrations.manifest import Manifest
from mcpver.protocol.contract import DEFAULT_PROFILE, Contract
from mcpver.protocol.meta_keys import BARE
from mcpver.protocol.profiles import split_profiles, unite_profiles
from mcpver.release.gate.gate_input import GateInput
from mcpver.release.gate.runtime import compare_runtime, report_missing_runtime
from mcpver.release.gate.verdict import GateVerdict
from mcpver.sources.live import LiveServer, start_server
from mcpver.support.errors import McpverError


def read_both_servers(
    project: Project, read_gate: Callable[[], GateInput]
) -> tuple[GateInput, Contract | McpverError]:
    """Reads the server bare, and as it ships in each profile. For the latter it may give the reason why that failed."""
    requests = build_profile_requests(project)
    gate = None
    # Two installs of one package would share a cache, and a URL has no start to wait for.
    if requests[DEFAULT_PROFILE].source.kind == "cmd":
        # A server that holds a port or a lock cannot run twice at once, so a failure is tried again in turn.
        with suppress(McpverError), ExitStack() as stack:
            servers = {name: stack.enter_context(_start_as_shipped(one)) for name, one in requests.items()}
            gate = read_gate()
            if not may_have_collided(gate.contract):
                return gate, _unite({name: _read_lists(one, gate, name) for name, one in servers.items()})
    if gate is None or may_have_collided(gate.contract):
        gate = read_gate()
    contracts = {}
    for name, request in requests.items():
        try:
            with _start_as_shipped(request) as server:
                contracts[name] = _read_lists(server, gate, name)
        except McpverError as error:
            subject = "the server" if name == DEFAULT_PROFILE else f"profile {name}"
            message = f"{subject} runs with {BARE}=1, but not as it ships: {error.message}"
            return gate, McpverError(message, error.log)
    return gate, _unite(contracts)


def judge_shipped_server(
    project: Project, shipped: Contract, verdict: GateVerdict, wanted: Manifest | None
) -> GateObservations:
    """Says whether each profile has the runtime wired in, and serves the `wanted` manifest, if one is given."""
    bare = split_profiles(verdict.contracts[1])
    judged = {
        name: _judge_profile(project, contract, bare[name], verdict, wanted)
        for name, contract in split_profiles(shipped).items()
    }
    profiles_by_note: dict[str, list[str]] = {}
    for name, observed in judged.items():
        for note in observed.notes:
            profiles_by_note.setdefault(note, []).append(name)
    return GateObservations(
        findings=tuple(merge_profile_findings({name: one.findings for name, one in judged.items()})),
        notes=tuple(
            note if len(names) == len(judged) else f"In {describe_profiles(names)}: {note}"
            for note, names in profiles_by_note.items()
        ),
    )


def _judge_profile(
    project: Project, shipped: Contract, bare: Contract, verdict: GateVerdict, wanted: Manifest | None
) -> GateObservations:
    server = project.config.server
    if not shipped.manifest:
        if server.shim or any(verdict.migrations.entries()):
            return GateObservations(findings=(report_missing_runtime(server.name, _advise_wiring(project)),))
        return GateObservations(notes=("The server does not serve its manifest. It has no migrations yet.",))
    if wanted is None:
        return GateObservations()
    remedy = f"{_describe_rebuild(project)}, so that it has the current {server.shim or server.manifest}"
    return compare_runtime(shipped, bare, wanted, remedy)


def _unite(contracts: dict[str, Contract]) -> Contract:
    return unite_profiles(contracts.pop(DEFAULT_PROFILE), contracts)


@contextmanager
def _start_as_shipped(request: SourceRequest) -> Iterator[LiveServer]:
    env = {name: value for name, value in request.settings.env.items() if name != BARE}
    if BARE in os.environ:
        env[BARE] = ""
    with TemporaryDirectory(prefix="mcpver-", ignore_cleanup_errors=True) as scratch:
        # In the real database, this start would count as a day on which nobody used the old names.
        env["MCPVER_USAGE_DB"] = str(Path(scratch, "usage.db"))
        with start_server(request.source, replace(request.settings, env=env, reads_manifest=True)) as server:
            yield server


def _read_lists(server: LiveServer, gate: GateInput, profile: str) -> Contract:
    """Reads as the kind of client that gets the tools which old names lead to."""
    listed = split_profiles(gate.contract)[profile].callables("tool")
    return server.read(is_all=False, tool_names={entry.new for entry in gate.config.rename} & listed.keys())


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
