"""The report of a replay."""

from collections.abc import Iterator
from typing import Literal

from mcpver.findings.finding import Comparison, FailOn, Size
from mcpver.findings.rules.replay import DRIFT_RULES
from mcpver.protocol.recorded_call import NOT_READ_ONLY, ReplayResult
from mcpver.render.report import Report, build_level_sections, select_failing
from mcpver.support.phrasing import join_names, plural


def build_replay_report(replayed: ReplayResult, fail_on: FailOn | Literal["drift"]) -> Report:
    comparison = Comparison(findings=replayed.findings, renames=(), size=Size(0, 0, {}), notes=replayed.notes)
    found = build_level_sections(comparison, ("Breaking", "Review", "Compatible"))
    words = {"breaking": "breaking", "review": "to review"}
    verdict = ", ".join(f"{len(section.entries)} {words[section.tone]}" for section in found)
    has_hidden_values = any("values" not in finding.facts for finding in replayed.findings)
    has_held_writes = any(reason.startswith(NOT_READ_ONLY) for reason in replayed.not_executed)
    if fail_on == "drift":
        drifts = {finding.fingerprint for finding in replayed.findings if finding.rule in DRIFT_RULES}
        failures = select_failing(comparison, "breaking") | drifts
    else:
        failures = select_failing(comparison, fail_on)
    footer = list(list_caveats(replayed))
    if has_held_writes:
        footer.append("Name the tools that are safe to run with --allow-writes PATTERN.")
    if found and not failures and fail_on != "never":
        footer.append("To fail on findings to review, pass --fail-on review.")
    if has_hidden_values:
        footer.append(
            "Recorded values, error messages and keys that may be data (*) are left out; --show-values shows them."
        )
    if not verdict:
        verdict = "Not all calls were read" if replayed.problem_count else "No breaks"
    return Report(
        command="replay",
        sources=replayed.sources,
        headline=f"{verdict}: {summarise_calls(replayed)}",
        comparison=comparison,
        sections=found,
        failing=failures,
        footer=tuple(footer),
        extra={
            "calls": replayed.calls,
            "checked": replayed.checked,
            "executed": replayed.executed,
            "not_executed": _rows(replayed.not_executed),
            "inconclusive": _rows(replayed.inconclusive),
            "problems": [
                dict(zip(("file", "line", "message"), row, strict=True)) for row in replayed.problems
            ],
            "problem_count": replayed.problem_count,
        },
    )


def summarise_calls(replayed: ReplayResult) -> str:
    calls = plural(replayed.calls, "call")
    if not replayed.executed:
        return f"{replayed.checked:,} of {calls} checked against the schemas, and none executed"
    return f"{replayed.executed:,} of {calls} executed"


def list_caveats(replayed: ReplayResult) -> Iterator[str]:
    for title, table in (("Not executed", replayed.not_executed), ("Inconclusive", replayed.inconclusive)):
        for reason, counts in table.items():
            yield f"{title} ({reason}): {join_names([f'{tool} ({count:,})' for tool, count in counts.items()], 12)}"
    yield from describe_unread_lines(replayed.problems, replayed.problem_count)
    yield from replayed.notes


def describe_unread_lines(first: list[tuple[str, int, str]], count: int) -> Iterator[str]:
    yield from (f"Not read: {file}:{line} {cause}" for file, line, cause in first)
    if count > len(first):
        yield f"Not read: {count - len(first):,} more lines"


def _rows(table: dict[str, dict[str, int]]) -> list[dict[str, object]]:
    return [
        {"name": tool, "reason": reason, "count": count}
        for reason, counts in table.items()
        for tool, count in counts.items()
    ]
