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
_WORDS: dict[PromptStatus, str] = {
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
    comparison = Comparison(findings=run.findings, renames=run.renames, size=Size(0, 0, {}), notes=run.notes)
    others = [outcome for outcome in run.outcomes if not outcome.rule]
    verdict = "Regressed" if run.findings else "Not finished" if run.having("unfinished") else "No regression"
    return Report(
        command="smoke",
        sources=sources,
        headline=f"{verdict}. {_counts(run)}",
        comparison=comparison,
        sections=build_level_sections(comparison, ("Regressed", "Drifted", "")),
        failing=select_failing(comparison, fail_on),
        footer=(*_listed(run, others, verbose=verbose), *run.notes, _method(run)),
        extra={
            "mode": "model" if run.spending else "ranking",
            "model": run.model,
            "cases": [_as_json(outcome) for outcome in run.outcomes],
            "usage": msgspec.to_builtins(run.spending),
        },
    )


def list_gate_notes(run: SmokeRun) -> Iterator[str]:
    yield f"Smoke: {_counts(run)}. {_method(run)}"
    others = [outcome for outcome in run.outcomes if outcome.status not in ("regressed", "skipped")]
    yield from (f"Smoke: {line}" for line in (*_listed(run, others, verbose=False), *run.notes))


def _counts(run: SmokeRun) -> str:
    counts, total = Counter(outcome.status for outcome in run.outcomes), len(run.outcomes)
    parts = [f"{counts[status]} {words}" for status, words in _WORDS.items() if counts[status]]
    return f"{plural(total, 'prompt')}: {'; '.join(parts)}"


def _method(run: SmokeRun) -> str:
    if not (spent := run.spending):
        return (
            f"This checks routing drift only: {run.model} ranked the descriptions. "
            "Arguments, names and instructions need --model."
        )
    cached = f", and {spent.cached:,} answers for the baseline from the cache" * bool(spent.cached)
    tokens = f"{spent.input_tokens:,} tokens in and {spent.output_tokens:,} out"
    return f"{run.model}: {spent.calls:,} calls with {tokens}{cached}. No tool was executed."


def _listed(run: SmokeRun, outcomes: list[PromptOutcome], *, verbose: bool) -> Iterator[str]:
    shown = [outcome for outcome in outcomes if verbose or _needs_a_look(outcome)]
    shown.sort(key=lambda outcome: list(_WORDS).index(outcome.status))
    for outcome in shown if verbose else shown[:_MOST_LISTED]:
        case, before, after = outcome.expectation.case, outcome.before, outcome.after
        details = [f"before: {before.text}"] if before and before != after else []
        details += [f"{'now' if details else 'both' if before else 'now'}: {after.text}"] if after else []
        details += [outcome.remark] * bool(outcome.remark)
        details += ["More --trials can tell"] * (outcome.status == "unsure")
        start = f"{run.file}:{case.line}: {show_value(case.prompt)}: {_WORDS[outcome.status]}"
        yield f"{start} ({'. '.join(details)})" if details else start
    if not verbose and len(shown) > _MOST_LISTED:
        yield f"{len(shown) - _MOST_LISTED} more such prompts are listed by mcpver smoke --verbose."


def _needs_a_look(outcome: PromptOutcome) -> bool:
    if outcome.status == "new":
        return not (outcome.after and outcome.after.works)
    return outcome.status not in ("kept", "improved")


def _as_json(outcome: PromptOutcome) -> JsonObject:
    expectation = outcome.expectation
    return {
        "prompt": expectation.case.prompt,
        "line": expectation.case.line,
        "tool": expectation.tool,
        "arguments": expectation.arguments,
        "status": outcome.status,
        "old": outcome.before and outcome.before.facts,
        "new": outcome.after and outcome.after.facts,
    }
