"""Detects conversions in each profile's own definitions, since a parameter may be in only one of them."""

from collections.abc import Sequence

from msgspec.structs import replace

from mcpver.findings.finding import Comparison, Finding
from mcpver.migrations.declarations import MigrationKey, Migrations
from mcpver.protocol.contract import DEFAULT_PROFILE, Contract
from mcpver.protocol.profiles import prefer_profile
from mcpver.release.gate.conversions import DetectedConversion, detect_conversions
from mcpver.release.store.records import Release


def detect_profile_conversions(
    baseline: Release,
    contract: Contract,
    migrations: Migrations,
    comparison: Comparison,
    open_enums: Sequence[str],
) -> list[DetectedConversion]:
    """Searches for each break in the first profile that has it. An earlier profile's conversion of a path wins."""
    by_profile: dict[str, list[Finding]] = {DEFAULT_PROFILE: []}
    for finding in comparison.findings:
        by_profile.setdefault(next(iter(finding.profiles), DEFAULT_PROFILE), []).append(finding)
    detected: list[DetectedConversion] = []
    for profile, findings in by_profile.items():
        known: set[MigrationKey] = {found.entry.key for found in detected}
        old = replace(baseline, contract=prefer_profile(baseline.contract, profile))
        new, own = prefer_profile(contract, profile), replace(comparison, findings=tuple(findings))
        found_here = detect_conversions(old, new, migrations, own, open_enums)
        detected += [found for found in found_here if found.entry.key not in known]
    return detected
