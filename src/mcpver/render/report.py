"""What every command that has findings hands to the renderers."""

from collections.abc import Callable, Iterable
from typing import TypeAlias

from msgspec import Struct

from mcpver.findings.finding import LEVELS, Comparison, FailOn, Finding, Level
from mcpver.render.outline import ReportEntry, describe_size_change, group_findings
from mcpver.support.json_value import JsonObject

# The file and line that a finding is shown at.
LocateFinding: TypeAlias = Callable[[Finding], tuple[str, int]]
EXPLAIN = "mcpver explain RULE gives the reason and the remedy for a [rule]."


class ReportSection(Struct, frozen=True):
    title: str
    # How serious it looks.
    tone: Level
    entries: list[ReportEntry]


class Report(Struct, frozen=True, kw_only=True):
    command: str
    # What was looked at: one thing, or the old and the new.
    sources: tuple[str, ...]
    headline: str
    comparison: Comparison
    sections: tuple[ReportSection, ...]
    # The fingerprints of the findings that make the command exit 1.
    failing: frozenset[str]
    # The lines of a diff.
    patch: tuple[str, ...] = ()
    footer: tuple[str, ...] = ()
    # More keys for the JSON report.
    extra: JsonObject = {}
    locate: LocateFinding | None = None
    # Turns the path of a file that a finding names into its path in the repository.
    resolve_path: Callable[[str], str] = str
    # Where SARIF shows a finding that has no file. GitHub refuses a whole report if one result has none.
    default_file: str = "mcpver.toml"

    @property
    def tone(self) -> Level:
        return self.sections[0].tone if self.sections else "compatible"

    def place_of(self, finding: Finding) -> tuple[str, int]:
        if "file" in finding.facts:
            return self.resolve_path(finding.facts["file"]), finding.facts["line"]
        if finding.site:
            return self.resolve_path(finding.site.file), finding.site.line
        return self.locate(finding) if self.locate else ("", 0)


def build_sections(*parts: tuple[str, Level, Iterable[Finding]]) -> tuple[ReportSection, ...]:
    return tuple(
        ReportSection(title, tone, found)
        for title, tone, findings in parts
        if (found := group_findings(findings))
    )


def build_level_sections(comparison: Comparison, titles: tuple[str, str, str]) -> tuple[ReportSection, ...]:
    return build_sections(
        *(
            (title, level, [f for f in comparison.findings if f.level == level])
            for title, level in zip(titles, LEVELS, strict=True)
        )
    )


def select_failing(comparison: Comparison, fail_on: FailOn) -> frozenset[str]:
    return frozenset(finding.fingerprint for finding in comparison.findings if finding.fails(fail_on))


def build_diff_report(
    comparison: Comparison, old: str, new: str, fail_on: FailOn, locate: LocateFinding | None
) -> Report:
    found = build_level_sections(comparison, ("Breaking", "Review", "Compatible"))
    words = {"breaking": "breaking", "review": "to review", "compatible": "compatible"}
    counts = ", ".join(f"{len(section.entries)} {words[section.tone]}" for section in found)
    return Report(
        command="diff",
        sources=(old, new),
        headline=f"Needs a {comparison.bump} bump: {counts}" if found else "No changes: no bump needed",
        comparison=comparison,
        sections=found,
        failing=select_failing(comparison, fail_on),
        footer=(*comparison.notes, *[describe_size_change(comparison.size)] * bool(found)),
        locate=locate,
    )
