"""Defines the report that each command with findings hands to the renderers."""

from collections.abc import Callable, Iterable
from typing import TypeAlias

from msgspec import Struct

from mcpver.findings.finding import LEVELS, Comparison, FailOn, Finding, Level
from mcpver.render.coverage import CoverageLine
from mcpver.render.definitions import FindDefinitions
from mcpver.render.outline import ReportEntry, describe_size_change, group_findings
from mcpver.support.json_value import JsonObject

# The file and line that a finding is shown at.
LocateFinding: TypeAlias = Callable[[Finding], tuple[str, int]]
EXPLAIN_HINT = "mcpver explain RULE gives the reason and the remedy for a [rule]."


class ReportSection(Struct, frozen=True):
    """One heading of a report, with its entries."""

    title: str
    # How serious it looks.
    tone: Level
    entries: list[ReportEntry]
    # The title says what all entries are about, so the text report need not repeat that.
    names_subject: bool = False


class Report(Struct, frozen=True, kw_only=True):
    """Everything that a renderer needs, in whichever format."""

    command: str
    # What was looked at: one thing, or the old and the new.
    sources: tuple[str, ...]
    headline: str
    comparison: Comparison
    sections: tuple[ReportSection, ...]
    # The fingerprints of the findings that make the command exit 1.
    failing: frozenset[str]
    # Lines that follow the headline.
    summary: tuple[str, ...] = ()
    # Which old calls still work.
    coverage: tuple[CoverageLine, ...] = ()
    # The lines of a diff.
    patch: tuple[str, ...] = ()
    footer: tuple[str, ...] = ()
    # More keys for the JSON report.
    extra: JsonObject = {}
    locate: LocateFinding | None = None
    # For the page: the definitions that a finding is about, and what their two sides are called.
    definitions: FindDefinitions | None = None
    side_titles: tuple[str, str] = ("Old", "New")
    # Turns the path of a file that a finding names into its path in the repository.
    resolve_path: Callable[[str], str] = str
    # Where SARIF shows a finding that has no file. GitHub refuses a whole report if one result has none.
    default_file: str = "mcpver.toml"

    @property
    def tone(self) -> Level:
        """How serious the most serious section is."""
        return self.sections[0].tone if self.sections else "compatible"

    def place_of(self, finding: Finding) -> tuple[str, int]:
        """Give the file and line at which a finding is shown, or ("", 0) if it has none."""
        if "file" in finding.facts:
            return self.resolve_path(finding.facts["file"]), finding.facts["line"]
        if finding.site:
            return self.resolve_path(finding.site.file), finding.site.line
        return self.locate(finding) if self.locate else ("", 0)


def build_sections(*parts: tuple[str, Level, Iterable[Finding]]) -> tuple[ReportSection, ...]:
    """Make a section of each (title, tone, findings) that has any findings."""
    sections = []
    for title, tone, findings in parts:
        if entries := group_findings(findings):
            sections.append(ReportSection(title, tone, entries))
    return tuple(sections)


def build_level_sections(comparison: Comparison, titles: tuple[str, str, str]) -> tuple[ReportSection, ...]:
    """Make a section for each level. `titles` names breaking, review and compatible, in that order."""
    parts = []
    for title, level in zip(titles, LEVELS, strict=True):
        parts.append((title, level, [finding for finding in comparison.findings if finding.level == level]))
    return build_sections(*parts)


def select_failing(comparison: Comparison, fail_on: FailOn) -> frozenset[str]:
    """Give the fingerprints of the findings that make the command exit 1."""
    return frozenset(finding.fingerprint for finding in comparison.findings if finding.fails(fail_on))


def split_footer_line(line: str) -> tuple[str, str]:
    """Split a line of the footer into its words and the mcpver command after them, which may be empty."""
    words, separator, arguments = line.partition(": mcpver ")
    return words, f"mcpver {arguments}" if separator else ""


def build_diff_report(
    comparison: Comparison,
    old: str,
    new: str,
    fail_on: FailOn,
    locate: LocateFinding | None,
    definitions: FindDefinitions | None = None,
) -> Report:
    """Build the report of `diff`. `old` and `new` name the two sources."""
    sections = build_level_sections(comparison, ("Breaking", "Review", "Compatible"))
    headline, footer = "No changes: no bump needed", comparison.notes
    if sections:
        labels = {"breaking": "breaking", "review": "to review", "compatible": "compatible"}
        counts = ", ".join(f"{len(section.entries)} {labels[section.tone]}" for section in sections)
        headline = f"Needs a {comparison.bump} bump: {counts}"
        footer += (describe_size_change(comparison.size),)
    return Report(
        command="diff",
        sources=(old, new),
        headline=headline,
        comparison=comparison,
        sections=sections,
        failing=select_failing(comparison, fail_on),
        footer=footer,
        locate=locate,
        definitions=definitions,
    )
