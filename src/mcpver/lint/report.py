"""Builds the report of `lint`."""

from mcpver.findings.finding import Comparison, FailOn
from mcpver.render.report import LocateFinding, Report, build_level_sections, select_failing


def build_lint_report(
    comparison: Comparison,
    source: str,
    allow_rules: dict[str, list[str]],
    fail_on: FailOn,
    locate: LocateFinding | None,
) -> Report:
    """Arrange the findings by level, followed by the allow rules for the read-only tools."""
    sections = build_level_sections(comparison, ("Refused", "At risk", "Advice"))
    counts = ", ".join(f"{len(section.entries)} {section.title.lower()}" for section in sections)
    footer = list(comparison.notes)
    if allow_rules:
        footer.append(
            "These allow rules select exactly the read-only tools, with your own name for the server:"
        )
        footer += [f"{client}: {' '.join(rules)}" for client, rules in allow_rules.items()]
    return Report(
        command="lint",
        sources=(source,),
        headline=f"Findings: {counts}" if sections else "No findings",
        comparison=comparison,
        sections=sections,
        failing=select_failing(comparison, fail_on),
        footer=tuple(footer),
        extra={"allow_rules": allow_rules},
        locate=locate,
    )
