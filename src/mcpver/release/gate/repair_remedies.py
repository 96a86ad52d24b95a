"""Gives each break that a migration would repair the command that declares that migration."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from mcpver.findings.finding import Comparison, Finding
from mcpver.migrations.declarations import Deprecation, Migrations
from mcpver.release.gate.gate_input import GateInput
from mcpver.release.gate.migration_findings import declaring_command
from mcpver.release.gate.replacements import guess_replacement_renames

if TYPE_CHECKING:
    from mcpver.release.gate.conversions import DetectedConversion

_ACCEPT_ALL = "mcpver convert --detected"


def add_repair_remedies(gate: GateInput, migrations: Migrations, comparison: Comparison) -> Comparison:
    """Sets `repair` on each finding for which a rename or a deprecation would keep old callers working."""
    comparison = _add_replacement_aliases(gate, migrations, comparison)
    return _add_deprecations(migrations, comparison)


def _add_deprecations(migrations: Migrations, comparison: Comparison) -> Comparison:
    """Offers to declare each tool that calls itself deprecated. An edited text needs its sign-off even then."""
    declared = {entry.tool for entry in migrations.deprecate}
    findings = []
    for finding in comparison.findings:
        is_of_tool = finding.kind == "tool" and finding.side is None
        if not (finding.deprecation and is_of_tool and finding.blocks):
            findings.append(finding)
        elif finding.name not in declared:
            entry = Deprecation(tool=finding.name, replacement=finding.deprecation.replacement)
            findings.append(replace(finding, repair=declaring_command(entry)))
        else:
            findings.append(finding if finding.text_edit else replace(finding, signed_off="migration"))
    return replace(comparison, findings=tuple(findings))


def _add_replacement_aliases(gate: GateInput, migrations: Migrations, comparison: Comparison) -> Comparison:
    renames = guess_replacement_renames(gate.baseline.contract, gate.contract, migrations)
    replaced = {rename.old for rename in renames}
    findings = [
        replace(finding, repair="mcpver rename --detected")
        if finding.rule == "tool-removed" and finding.blocks and finding.name in replaced
        else finding
        for finding in comparison.findings
    ]
    return replace(comparison, findings=tuple(findings))


def add_conversion_remedies(gate: GateInput, migrations: Migrations, comparison: Comparison) -> Comparison:
    """Sets `repair` on each finding for which a conversion would keep old callers working."""
    if not any(finding.blocks and finding.side for finding in comparison.findings):
        return comparison
    repairs = index_conversions(gate, migrations, comparison)
    repeats = Counter((finding.rule, finding.place, finding.detail) for finding in comparison.findings)
    findings = []
    for finding in comparison.findings:
        conversions = (
            repairs.get(locate_finding(finding), []) if finding.blocks and not finding.is_problem else []
        )
        is_repeated = repeats[finding.rule, finding.place, finding.detail] > 1
        findings.append(
            _add_repair(finding, conversions, is_repeated=is_repeated) if conversions else finding
        )
    return replace(comparison, findings=tuple(findings))


def index_conversions(
    gate: GateInput, migrations: Migrations, comparison: Comparison
) -> "dict[tuple[str, ...], list[DetectedConversion]]":
    """Detects the conversions, and lists them by the place of each finding that they repair."""
    # A release without breaks is judged faster without the word lists.
    from mcpver.release.gate.profile_conversions import detect_profile_conversions

    open_enums = gate.config.policy.open_enums
    assumed = _assume_guessed_renames(gate, migrations, comparison)
    repairs: dict[tuple[str, ...], list[DetectedConversion]] = {}
    for found in detect_profile_conversions(gate.baseline, gate.contract, assumed, comparison, open_enums):
        for place in {locate_finding(finding) for finding in found.repairs}:
            repairs.setdefault(place, []).append(found)
    return repairs


def _assume_guessed_renames(gate: GateInput, migrations: Migrations, comparison: Comparison) -> Migrations:
    """Takes each guessed successor as declared, so that a conversion is offered beside its tool's rename."""
    from mcpver.release.gate.guesses import as_migrations, sort_guesses

    broken = {
        (finding.kind, finding.name) for finding in comparison.findings if finding.blocks and finding.side
    }
    guesses = [
        rename
        for rename in comparison.renames
        if (rename.kind, rename.old) in broken
        and rename.old != rename.new
        and not (rename.declared or rename.when)
    ]
    renames, _ = sort_guesses(guesses, gate.baseline.contract, gate.contract, is_named=True)
    return Migrations.of([*migrations.entries(), *as_migrations(renames, "forward", None)])


def locate_finding(finding: Finding) -> tuple[str, ...]:
    """Gives a finding's place. Its rule and words may differ beside other conversions, but that does not."""
    aspect = "value"
    if finding.word_diff:
        aspect = "wording"
    elif finding.rule.startswith("default-"):
        aspect = "default"
    return finding.kind, finding.name, finding.side or "", finding.path, aspect


def _add_repair(
    finding: Finding, conversions: "Sequence[DetectedConversion]", *, is_repeated: bool
) -> Finding:
    accepted = [found.entry for found in conversions if not found.doubt]
    if accepted:
        is_plain_rename = finding.rule == "parameter-renamed" and not any(e.operations for e in accepted)
        if is_plain_rename:
            return finding
        command = _ACCEPT_ALL if is_repeated or len(accepted) > 1 else declaring_command(accepted[0])
        return replace(finding, repair=command)
    proposal = conversions[0]
    if proposal.entry.drop:
        return replace(finding, lossy_repair=declaring_command(proposal.entry))
    evidence = (*finding.evidence, ("in doubt", proposal.doubt))
    return replace(finding, repair=declaring_command(proposal.entry), evidence=evidence)
