"""Joins and orders the results of several comparisons, such as one for each kind of client."""

from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from mcpver.findings.finding import LEVELS, Comparison, Coverage, Finding, Rename
from mcpver.support.bump import BUMPS


def merge_renames(parts: Iterable[Comparison]) -> tuple[Rename, ...]:
    """Where comparisons disagree on the successors of a name, the first one counts."""
    renames: list[Rename] = []
    for part in parts:
        known = {(rename.kind, rename.old) for rename in renames}
        renames += [rename for rename in part.renames if (rename.kind, rename.old) not in known]
    return tuple(sorted(renames, key=lambda rename: (rename.kind != "tool", rename.kind, rename.old)))


def merge_coverage(entries: Iterable[Coverage]) -> tuple[Coverage, ...]:
    """Where entries disagree on a name, the one in which the fewest calls work counts."""
    best_first = sorted(entries, key=lambda entry: ("all", "pinned", "some", "none").index(entry.status))
    worst = {(entry.kind != "tool", entry.name): entry for entry in best_first}
    return tuple(worst[key] for key in sorted(worst))


def merge_profile_findings(by_profile: Mapping[str, Iterable[Finding]]) -> list[Finding]:
    """Gives each finding once, with the profiles that have it. With only one profile, none is named."""
    if len(by_profile) == 1:
        return [finding for findings in by_profile.values() for finding in findings]
    equal: dict[str, dict[str, Finding]] = {}
    for profile, findings in by_profile.items():
        for finding in findings:
            equal.setdefault(finding.fingerprint, {})[profile] = finding
    return [replace(next(iter(found.values())), profiles=tuple(found)) for found in equal.values()]


def rank_finding(finding: Finding) -> tuple[int | str, ...]:
    """Put the most serious findings first, and tools before other kinds."""
    return (
        LEVELS.index(finding.level),
        -BUMPS.index(finding.bump),
        finding.kind != "tool",
        finding.kind,
        finding.name,
        finding.path,
        finding.rule,
        finding.message,
    )
