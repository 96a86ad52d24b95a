"""Applies a project's policy to a comparison. The gate, `release` and the notes all do it here."""

from collections.abc import Iterator

from msgspec import Struct, to_builtins
from msgspec.structs import replace

from mcpver.findings.finding import Comparison, Coverage, Finding
from mcpver.findings.policy import FindingPolicy, Ignore, IgnoreIndex, RuleOverride
from mcpver.release.gate.unstable_values import join_variants
from mcpver.render.json_report import finding_as_json
from mcpver.support.json_value import JsonObject
from mcpver.support.phrasing import plural, show_value


class IgnoredFinding(Struct, frozen=True):
    """A finding that the policy leaves out, and the reason that it gives."""

    finding: Finding
    reason: str


class PolicyOutcome(Struct, frozen=True):
    """What the policy's ignores did."""

    ignored: tuple[IgnoredFinding, ...] = ()
    # The ignores that match no finding.
    unused: tuple[Ignore, ...] = ()


def apply_policy(comparison: Comparison, policy: FindingPolicy) -> tuple[Comparison, PolicyOutcome]:
    """Takes out the ignored findings, and gives the others the policy's levels and bumps.

    This comes before the sign-offs, so that a sign-off's own bump has the last word.
    """
    kept = []
    selected: dict[Ignore, list[Finding]] = {}
    used: set[Ignore] = set()
    ignores = IgnoreIndex(policy.ignore)
    for finding in comparison.findings:
        if matching := ignores.find_matching(finding):
            used.update(matching)
            selected.setdefault(matching[0], []).append(finding)
        else:
            kept.append(_apply_override(finding, policy.rules.get(finding.rule)))
    ignored = [
        IgnoredFinding(finding, ignore.reason)
        for ignore, findings in selected.items()
        for finding in join_variants(findings)
    ]
    unused = tuple(ignore for ignore in policy.ignore if ignore not in used)
    coverage = _drop_ignored_coverage(comparison.coverage, kept, ignored)
    return replace(comparison, findings=tuple(kept), coverage=coverage), PolicyOutcome(tuple(ignored), unused)


def _apply_override(finding: Finding, override: RuleOverride | None) -> Finding:
    if override is None:
        return finding
    return replace(finding, level=override.level or finding.level, bump=override.bump or finding.bump)


def _drop_ignored_coverage(
    coverage: tuple[Coverage, ...], kept: list[Finding], ignored: list[IgnoredFinding]
) -> tuple[Coverage, ...]:
    """Says nothing about the old calls of a name if all of its changes are ignored."""
    silenced = {(one.finding.kind, one.finding.name) for one in ignored}
    silenced -= {(finding.kind, finding.name) for finding in kept}
    return tuple(entry for entry in coverage if (entry.kind, entry.name) not in silenced)


def write_policy_notes(outcome: PolicyOutcome) -> Iterator[str]:
    """Counts the ignored findings, and names each ignore that matches nothing."""
    if outcome.ignored:
        yield f"{plural(len(outcome.ignored), 'finding')} ignored by the policy (--verbose lists each)."
    for ignore in outcome.unused:
        keys = ", ".join(f"{key} = {show_value(value, 200)}" for key, value in to_builtins(ignore).items())
        yield f"This policy.ignore matches nothing: {keys}."


def list_ignored_findings(outcome: PolicyOutcome) -> list[Finding]:
    """Gives the ignored findings as a report lists them: harmless, and each with its reason."""
    return [
        replace(one.finding, level="compatible", bump="none", remedy="", evidence=(("reason", one.reason),))
        for one in outcome.ignored
    ]


def policy_outcome_as_json(outcome: PolicyOutcome) -> JsonObject:
    """Gives the keys that the JSON report has about ignores."""
    return {
        "ignored": [{**finding_as_json(one.finding), "reason": one.reason} for one in outcome.ignored],
        "unused_ignores": to_builtins(outcome.unused),
    }
