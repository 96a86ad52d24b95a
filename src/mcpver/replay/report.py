"""The report of a replay."""

from collections.abc import Iterator
from typing import Literal

from mcpver.findings.finding import Comparison, FailOn, Size
from mcpver.findings.rules.replay import DRIFT_RULES
from mcpver.render.report import Report, build_level_sections, select_failing
from mcpver.replay.result import NOT_READ_ONLY, NOT_READ_ONLY_IN_BASELINE, LineProblem, ReplayResult
from mcpver.support.phrasing import join_names, plural


def build_replay_report(replayed: ReplayResult, fail_on: FailOn | Literal["drift"]) -> Report:
    """Builds the report that `mcpver replay` prints."""
    comparison = Comparison(findings=replayed.findings, renames=(), size=Size(0, 0, {}), notes=replayed.notes)
    sections = build_level_sections(comparison, ("Breaking", "Review", "Compatible"))
    if fail_on == "drift":
        drifts = {finding.fingerprint for finding in replayed.findings if finding.rule in DRIFT_RULES}
        failures = select_failing(comparison, "breaking") | drifts
    else:
        failures = select_failing(comparison, fail_on)
    if sections:
        words = {"breaking": "breaking", "review": "to review"}
        verdict = ", ".join(f"{len(section.entries)} {words[section.tone]}" for section in sections)
    elif replayed.problem_count:
        verdict = "Not all calls were read"
    else:
        verdict = "No breaks"
    could_fail = bool(sections) and not failures and fail_on != "never"
    return Report(
        command="replay",
        sources=replayed.sources,
        headline=f"{verdict}: {summarise_calls(replayed)}",
        comparison=comparison,
        sections=sections,
        failing=failures,
        footer=(*list_caveats(replayed), *_list_hints(replayed, could_fail=could_fail)),
        extra={
            "calls": replayed.calls,
            "checked": replayed.checked,
            "executed": replayed.executed,
            "not_executed": _list_rows(replayed.not_executed),
            "inconclusive": _list_rows(replayed.inconclusive),
            "problems": [problem._asdict() for problem in replayed.problems],
            "problem_count": replayed.problem_count,
        },
    )


def _list_hints(replayed: ReplayResult, *, could_fail: bool) -> Iterator[str]:
    if NOT_READ_ONLY in replayed.not_executed or NOT_READ_ONLY_IN_BASELINE in replayed.not_executed:
        yield "Name the tools that are safe to run with --allow-writes PATTERN."
    if could_fail:
        yield "To fail on findings to review, pass --fail-on review."
    if any("values" not in finding.facts for finding in replayed.findings):
        yield "Recorded values, error messages and keys that may be data (*) are left out; --show-values shows them."


def summarise_calls(replayed: ReplayResult) -> str:
    """Says how many calls were executed, or only checked."""
    calls = plural(replayed.calls, "call")
    if not replayed.executed:
        return f"{replayed.checked:,} of {calls} checked against the schemas, and none executed"
    return f"{replayed.executed:,} of {calls} executed"


def list_caveats(replayed: ReplayResult) -> Iterator[str]:
    """Yields a line for each thing that the replay could not check."""
    for title, table in (("Not executed", replayed.not_executed), ("Inconclusive", replayed.inconclusive)):
        for reason, counts in table.items():
            yield f"{title} ({reason}): {join_names([f'{tool} ({count:,})' for tool, count in counts.items()], 12)}"
    yield from describe_unread_lines(replayed.problems, replayed.problem_count)
    yield from replayed.notes


def describe_unread_lines(first: list[LineProblem], count: int) -> Iterator[str]:
    """Yields a line for each of the `first` problems, and one that counts the rest."""
    yield from (f"Not read: {file}:{line} {cause}" for file, line, cause in first)
    if count > len(first):
        yield f"Not read: {count - len(first):,} more lines"


def _list_rows(table: dict[str, dict[str, int]]) -> list[dict[str, object]]:
    return [
        {"name": tool, "reason": reason, "count": count}
        for reason, counts in table.items()
        for tool, count in counts.items()
    ]
