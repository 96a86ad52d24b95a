"""Says what the prompts show of each tool, and what they leave untested."""

from collections.abc import Iterator, Sequence

from mcpver.smoke.result import PromptOutcome
from mcpver.smoke.server_change import ServerChange
from mcpver.support.phrasing import join_names

_LABEL = "smoke"


def describe_gaps(change: ServerChange, outcomes: Sequence[PromptOutcome]) -> Iterator[str]:
    """Yields a note for each way in which the prompts test less than they seem to."""
    compared = [outcome for outcome in outcomes if outcome.old]
    if copies := sum(_repeats_a_description(change, outcome) for outcome in outcomes):
        yield (
            f"Prompts that only repeat their tool's description: {copies} of {len(outcomes)}. "
            "They catch a swap, but also harmless rewording, and little else; rewrite them in a user's words."
        )
    if compared and not any(outcome.old and outcome.old.works for outcome in compared):
        yield "No prompt gets what it expects from the baseline, so this run shows next to nothing."
    covered = {name for outcome in outcomes for name in outcome.expectation.old_tools}
    changed = [
        name
        for name, tool in change.old.tools.items()
        if name not in covered
        and any(change.new.tools.get(new, tool) != tool for new in change.successors(name))
    ]
    if changed:
        yield f"Changed, and no prompt expects them: {join_names(changed, 10)}."


def summarise_by_tool(
    change: ServerChange, outcomes: Sequence[PromptOutcome], *, is_ranking: bool
) -> dict[str, tuple[str, str]]:
    """Returns a line of evidence for each tool of the baseline, and under "" one for the server's instructions."""
    compared = [outcome for outcome in outcomes if outcome.old]
    lines = {
        "": "not tested: the ranking reads no instructions"
        if is_ranking
        else _count_statuses(compared, "work")
    }
    for name in change.old.tools:
        expecting = [outcome for outcome in compared if name in outcome.expectation.old_tools]
        text = _count_statuses(expecting, "reach it")
        if taken := sum(outcome.rival in change.successors(name) for outcome in compared):
            text += f"; it now takes {taken} that it should not"
        if is_ranking and expecting:
            text += " (by ranking, with no chat model)"
        lines[name] = text
    return {name: (_LABEL, text) for name, text in lines.items()}


def _count_statuses(outcomes: Sequence[PromptOutcome], verb: str) -> str:
    if not outcomes:
        return "no prompt covers it"
    statuses = [outcome.status for outcome in outcomes]
    kept = statuses.count("kept") + statuses.count("improved")
    remarks = {"unsure": "dropped within chance", "failing": "failed before too"}
    others = [f"{statuses.count(status)} {text}" for status, text in remarks.items() if status in statuses]
    return ", ".join([f"{kept} of {len(outcomes)} prompts still {verb}", *others])


def _repeats_a_description(change: ServerChange, outcome: PromptOutcome) -> bool:
    expectation = outcome.expectation
    tools = [*map(change.old.tools.get, expectation.old_tools), change.new.tools.get(expectation.tool or "")]
    prompt = _normalise_text(expectation.case.prompt)
    return any(tool and _normalise_text(tool.description).startswith(prompt) for tool in tools)


def _normalise_text(text: str) -> str:
    return " ".join(text.casefold().split())
