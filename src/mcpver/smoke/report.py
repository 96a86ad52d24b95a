"""The report of `smoke`, and its lines in that of the gate."""

from collections import Counter
from collections.abc import Iterator

import msgspec

from mcpver.findings.finding import Comparison, FailOn, Size
from mcpver.render.report import Report, build_level_sections, select_failing
from mcpver.smoke.result import PromptOutcome, PromptStatus, SmokeRun
from mcpver.support.json_value import JsonObject
from mcpver.support.phrasing import plural, show_value

# In the order of the headline.
_STATUS_WORDS: dict[PromptStatus, str] = {
    "regressed": "regressed",
    "gone": "with its tool gone",
    "unfinished": "left in doubt by the budget",
    "unsure": "lower, but within chance",
    "failing": "failing on both sides",
    "new": "for a new tool",
    "skipped": "not checked",
    "improved": "improved",
    "kept": "as before",
}
_MOST_LISTED = 10


def build_smoke_report(run: SmokeRun, sources: tuple[str, str], fail_on: FailOn, *, verbose: bool) -> Report:
    """Builds the report that `mcpver smoke` prints."""
    comparison = Comparison(findings=run.findings, renames=run.renames, size=Size(0, 0, {}), notes=run.notes)
    others = [outcome for outcome in run.outcomes if not outcome.rule]
    if run.findings:
        verdict = "Regressed"
    elif run.select_outcomes("unfinished"):
        verdict = "Not finished"
    else:
        verdict = "No regression"
    return Report(
        command="smoke",
        sources=sources,
        headline=f"{verdict}. {_count_statuses(run)}",
        comparison=comparison,
        sections=build_level_sections(comparison, ("Regressed", "Drifted", "")),
        failing=select_failing(comparison, fail_on),
        footer=(*_list_prompts(run, others, verbose=verbose), *run.notes, _describe_method(run)),
        extra={
            "mode": "model" if run.usage else "ranking",
            "model": run.model,
            "cases": [_as_json(outcome) for outcome in run.outcomes],
            "usage": msgspec.to_builtins(run.usage),
        },
    )


def list_gate_notes(run: SmokeRun) -> Iterator[str]:
    """Yields the lines that a run adds to the gate's report."""
    yield f"Smoke: {_count_statuses(run)}. {_describe_method(run)}"
    others = [outcome for outcome in run.outcomes if outcome.status not in ("regressed", "skipped")]
    yield from (f"Smoke: {line}" for line in (*_list_prompts(run, others, verbose=False), *run.notes))


def _count_statuses(run: SmokeRun) -> str:
    counts, total = Counter(outcome.status for outcome in run.outcomes), len(run.outcomes)
    parts = [f"{counts[status]} {words}" for status, words in _STATUS_WORDS.items() if counts[status]]
    return f"{plural(total, 'prompt')}: {'; '.join(parts)}"


def _describe_method(run: SmokeRun) -> str:
    if not (usage := run.usage):
        return (
            f"This checks routing drift only: {run.model} ranked the tools. "
            "Arguments and instructions need --model."
        )
    cached = f", and {usage.cached:,} answers for the baseline from the cache" if usage.cached else ""
    tokens = f"{usage.input_tokens:,} tokens in and {usage.output_tokens:,} out"
    return f"{run.model}: {usage.calls:,} calls with {tokens}{cached}. No tool was executed."


def _list_prompts(run: SmokeRun, outcomes: list[PromptOutcome], *, verbose: bool) -> list[str]:
    shown = [outcome for outcome in outcomes if verbose or _needs_a_look(outcome)]
    shown.sort(key=lambda outcome: list(_STATUS_WORDS).index(outcome.status))
    lines = [_describe_outcome(outcome, run.file) for outcome in shown]
    if verbose or len(lines) <= _MOST_LISTED:
        return lines
    rest = f"{len(lines) - _MOST_LISTED} more such prompts are listed by mcpver smoke --verbose."
    return [*lines[:_MOST_LISTED], rest]


def _describe_outcome(outcome: PromptOutcome, file: str) -> str:
    case, old, new = outcome.expectation.case, outcome.old, outcome.new
    details = []
    if old and old == new:
        details.append(f"both: {old.text}")
    else:
        if old:
            details.append(f"before: {old.text}")
        if new:
            details.append(f"now: {new.text}")
    if outcome.remark:
        details.append(outcome.remark)
    if outcome.status == "unsure":
        details.append("More --trials can tell")
    start = f"{file}:{case.line}: {show_value(case.prompt)}: {_STATUS_WORDS[outcome.status]}"
    return f"{start} ({'. '.join(details)})" if details else start


def _needs_a_look(outcome: PromptOutcome) -> bool:
    if outcome.status == "new":
        return not (outcome.new and outcome.new.works)
    return outcome.status not in ("kept", "improved")


def _as_json(outcome: PromptOutcome) -> JsonObject:
    expectation = outcome.expectation
    return {
        "prompt": expectation.case.prompt,
        "line": expectation.case.line,
        "tool": expectation.tool,
        "arguments": expectation.arguments,
        "status": outcome.status,
        "old": outcome.old.facts if outcome.old else None,
        "new": outcome.new.facts if outcome.new else None,
    }
