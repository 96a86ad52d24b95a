"""Gathers what the gate needs from a project: its history, its sign-offs and its server's contract."""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from mcpver.app.profile_reading import capture_profiles, serving_profiles
from mcpver.app.project import Project
from mcpver.diff.contract.contracts import compare_contracts
from mcpver.protocol.contract import DEFAULT_PROFILE, TOOLS, Contract
from mcpver.protocol.profiles import split_profiles, unite_profiles
from mcpver.release.gate.gate_input import GateInput, config_for_hotfix
from mcpver.release.gate.merged_branches import losses_from_merged_branches
from mcpver.release.gate.sign_offs import unspent_sign_offs
from mcpver.release.store.records import Lineage, Release, ReleaseStamp
from mcpver.storage.clock import now
from mcpver.support.errors import McpverError
from mcpver.support.version import Version


@contextmanager
def open_gate_input(project: Project) -> Iterator[GateInput]:
    """Starts the server, and gives the gate's input for a project that has a release.

    This is a context manager so that the history is read while the server starts.
    """
    with serving_profiles(project) as read_contract:
        baseline, store = project.baseline, project.store
        if baseline is None:
            raise McpverError(f"{store.folder} has no release; record the first with mcpver release VERSION")
        config = project.config
        if project.main_line_head:
            config = config_for_hotfix(config, baseline, store.read(project.main_line_head))
        approvals = unspent_sign_offs(project.approvals.values(), project.lineage, baseline.stamp, store.read)
        contract = _hide_retired_tools(project, read_contract(), baseline)
        gate = GateInput(
            config=config,
            lineage=project.lineage,
            baseline=baseline,
            contract=contract,
            now=now(),
            approvals=approvals,
            declared=project.declared_version(contract),
            is_hotfix=bool(project.options.baseline),
        )
        if not gate.is_hotfix:
            gate = replace(gate, beyond_baseline=losses_from_merged_branches(gate, store.read))
        yield gate


def _hide_retired_tools(project: Project, contract: Contract, baseline: Release) -> Contract:
    """A runtime at a URL cannot be turned off, so a retired tool is taken as gone even before that is deployed."""
    retired = {entry.tool for entry in project.config.deprecate if entry.retired}
    if not retired or project.served_by == "proxy" or project.server()[0].kind != "url":
        return contract
    retired &= baseline.contract.callables("tool").keys()
    profiles = {
        name: replace(own, tools=tuple(tool for tool in own.tools if TOOLS.name_of(tool) not in retired))
        for name, own in split_profiles(contract).items()
    }
    return unite_profiles(profiles.pop(DEFAULT_PROFILE), profiles)


def read_gate_input(project: Project) -> GateInput:
    """Reads the server, stops it, and gives the gate's input for a project that has a release."""
    with open_gate_input(project) as gate:
        return gate


def read_first_gate_input(project: Project, version: Version | None) -> GateInput:
    """Reads the server, and gives the gate's input for a project that has no release yet."""
    approvals = tuple(project.approvals.values())
    contract = capture_profiles(project)
    version = version or project.declared_version(contract)
    if version is None:
        raise McpverError("the first release needs a version; run mcpver release VERSION")
    stamp = ReleaseStamp(version=version.text, date=now())
    additions = compare_contracts(Contract(tools=()), contract).findings
    return GateInput(
        config=project.config,
        lineage=Lineage([stamp]),
        baseline=Release(stamp, contract),
        contract=contract,
        now=now(),
        approvals=approvals,
        beyond_baseline=tuple(finding for finding in additions if finding.blocks),
        is_first_release=True,
    )
