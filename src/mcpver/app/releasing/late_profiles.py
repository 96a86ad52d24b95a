"""Adds to the last release the profiles that mcpver.toml got after it, as happens right after `init`."""

from msgspec.structs import replace

from mcpver.app.project import Project, project_flags
from mcpver.findings.finding import GateObservations
from mcpver.protocol.contract import DEFAULT_PROFILE
from mcpver.protocol.profiles import split_profiles, unite_profiles
from mcpver.release.gate.gate_input import GateInput
from mcpver.release.gate.record import first_record
from mcpver.release.gate.verdict import GateVerdict
from mcpver.release.store.records import Release


def list_late_profiles(project: Project) -> list[str]:
    """Names the profiles of mcpver.toml that the baseline does not record."""
    recorded = project.baseline.contract.profiles if project.baseline else {}
    return [name for name in project.config.profile if name not in recorded]


def adds_only_profiles(verdict: GateVerdict) -> bool:
    """Whether the server is as it was released, except that more of its profiles are known."""
    return {finding.rule for finding in verdict.comparison.findings} == {"profile-added"}


def observe_late_profiles(project: Project, gate: GateInput, verdict: GateVerdict) -> GateObservations:
    """Says that profiles need no version of their own, if nothing else has changed."""
    if not adds_only_profiles(verdict):
        return GateObservations()
    version = gate.baseline.stamp.version
    note = (
        f"A profile is not protected until a release records it. If {version} had it already, "
        f"add it there: mcpver release {version}{project_flags(project)}"
    )
    return GateObservations(notes=(note,))


def add_late_profiles(gate: GateInput) -> Release:
    """Gives the baseline with the server's new profiles. All that it recorded stays as it is."""
    baseline = gate.baseline
    profiles = split_profiles(gate.contract) | split_profiles(baseline.contract)
    contract = unite_profiles(profiles.pop(DEFAULT_PROFILE), profiles)
    first = first_record(contract, baseline.stamp.version, baseline.record.migrations)
    record = replace(baseline.record, tool_versions=first.tool_versions | baseline.record.tool_versions)
    stamp = replace(baseline.stamp, ttl_ms=max(baseline.stamp.ttl_ms, contract.ttl_ms))
    return Release(stamp, contract, record)
