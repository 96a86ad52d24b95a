"""The report of `lint`."""

from mcpver.findings.finding import Comparison, FailOn
from mcpver.render.report import LocateFinding, Report, build_level_sections, select_failing


def build_lint_report(
    comparison: Comparison,
    source: str,
    allow_rules: dict[str, list[str]],
    fail_on: FailOn,
    locate: LocateFinding | None,
) -> Report:
    found = build_level_sections(comparison, ("Refused", "At risk", "Advice"))
    counts = ", ".join(f"{len(section.entries)} {section.title.lower()}" for section in found)
    rules = [f"{client}: {' '.join(own)}" for client, own in allow_rules.items()]
    introduction = [
        "These allow rules select exactly the read-only tools, with your own name for the server:"
    ] * bool(rules)
    return Report(
        command="lint",
        sources=(source,),
        headline=f"Findings: {counts}" if found else "No findings",
        comparison=comparison,
        sections=found,
        failing=select_failing(comparison, fail_on),
        footer=(*comparison.notes, *introduction, *rules),
        extra={"allow_rules": allow_rules},
        locate=locate,
    )
