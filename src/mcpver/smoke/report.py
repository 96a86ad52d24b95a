"""The report of `smoke`, and its lines in that of the gate."""

from collections import Counter
from collections.abc import Iterator

import msgspec

from mcpver.findings.finding import Comparison, FailOn, Size
from mcpver.render.report import Report, by_level, failing
from mcpver.smoke.result import Outcome, SmokeRun, Status
from mcpver.support.json_value import JsonObject, plural, show

# In the order of the headline.
_WORDS: dict[Status, str] = {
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


def smoke_report(run: SmokeRun, sources: tuple[str, str], fail_on: FailOn, *, verbose: bool) -> Report:
    comparison = Comparison(findings=run.findings, renames=run.renames, size=Size(0, 0, {}), notes=run.notes)
    others = [outcome for outcome in run.outcomes if not outcome.rule]
    verdict = "Regressed" if run.findings else "Not finished" if run.having("unfinished") else "No regression"
    return Report(
        command="smoke",
        sources=sources,
        headline=f"{verdict}. {_counts(run)}",
        comparison=comparison,
        sections=by_level(comparison, ("Regressed", "Drifted", "")),
        failing=failing(comparison, fail_on),
        footer=(*_listed(run, others, verbose=verbose), *run.notes, _method(run)),
        extra={
            "mode": "model" if run.spending else "ranking",
            "model": run.model,
            "cases": [_as_json(outcome) for outcome in run.outcomes],
            "usage": msgspec.to_builtins(run.spending),
        },
    )


def gate_notes(run: SmokeRun) -> Iterator[str]:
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


def _listed(run: SmokeRun, outcomes: list[Outcome], *, verbose: bool) -> Iterator[str]:
    shown = [outcome for outcome in outcomes if verbose or _needs_a_look(outcome)]
    shown.sort(key=lambda outcome: list(_WORDS).index(outcome.status))
    for outcome in shown if verbose else shown[:_MOST_LISTED]:
        case, before, after = outcome.expectation.case, outcome.before, outcome.after
        details = [f"before: {before.text}"] if before and before != after else []
        details += [f"{'now' if details else 'both' if before else 'now'}: {after.text}"] if after else []
        details += [outcome.remark] * bool(outcome.remark)
        details += ["More --trials can tell"] * (outcome.status == "unsure")
        start = f"{run.file}:{case.line}: {show(case.prompt)}: {_WORDS[outcome.status]}"
        yield f"{start} ({'. '.join(details)})" if details else start
    if not verbose and len(shown) > _MOST_LISTED:
        yield f"{len(shown) - _MOST_LISTED} more such prompts are listed by mcpver smoke --verbose."


def _needs_a_look(outcome: Outcome) -> bool:
    if outcome.status == "new":
        return not (outcome.after and outcome.after.works)
    return outcome.status not in ("kept", "improved")


def _as_json(outcome: Outcome) -> JsonObject:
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
