"""Asks a model in rounds, and goes on only with the prompts that are still in doubt."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

from msgspec import Struct

from mcpver.smoke.result import Expectation, ModelReply, PromptOutcome, PromptStatus
from mcpver.smoke.scoring import PromptScore, ReplyScorer, SmokeSide
from mcpver.smoke.server_change import ServerChange
from mcpver.smoke.significance import chance_of_drop, schedule_trials
from mcpver.support.errors import McpverError

# Too few to prove a drop, and enough to let most prompts go.
FIRST_TRIALS = 3
# A drop of up to this share of the trials is not followed up.
_NEGLIGIBLE = 0.2


class ModelQuestion(Struct, frozen=True):
    """One prompt, to be asked with the tools of one side."""

    side: SmokeSide
    prompt: str


# Hands each reply to the callback as it comes, so that an error loses none that was paid for.
Ask: TypeAlias = Callable[[Sequence[ModelQuestion], Callable[[ModelQuestion, ModelReply], None]], None]


class TrialRunner:
    """Runs the trials of all prompts, within a budget of calls. Stopping early can lose a finding but
    never makes one, so the false-alarm rate holds.
    """

    def __init__(self, change: ServerChange, expectations: Sequence[Expectation], most_trials: int) -> None:
        self._expectations = [expected for expected in expectations if not expected.is_removed]
        self._is_invisible = change.is_invisible
        self._old_scorer = ReplyScorer(change, "old")
        self._new_scorer = ReplyScorer(change, "new")
        # Arguments are a second test, so that a case which never gets them right still guards the choice.
        tests = sum(2 if expected.arguments else 1 for expected in self._expectations if not expected.is_new)
        self._schedule = schedule_trials(tests, most_trials)
        # By prompt. It may be filled from a cache old_hits the run.
        self.baseline: dict[str, list[ModelReply]] = {
            expected.case.prompt: [] for expected in self._expectations
        }
        # Where both sides look the same, one set of replies serves both.
        self._candidate = self.baseline if self._is_invisible else {prompt: [] for prompt in self.baseline}

    def run(self, ask: Ask, budget: int) -> list[PromptOutcome]:
        """Asks each prompt until its status is clear, or the budget has run out."""
        least = sum(len(self._list_questions(expected, FIRST_TRIALS)) for expected in self._expectations)
        if least > budget:
            raise McpverError(f"these prompts need at least {least} calls; raise --budget from {budget}")
        latest: dict[str, PromptOutcome] = {}
        waiting = self._expectations
        for trials in (FIRST_TRIALS, *(look for look in self._schedule.looks if look >= FIRST_TRIALS)):
            questions: list[ModelQuestion] = []
            afforded = []
            for expectation in waiting:
                needed = self._list_questions(expectation, trials)
                if len(questions) + len(needed) <= budget:
                    questions += needed
                    afforded.append(expectation)
            budget -= len(questions)
            if questions:
                ask(questions, self._keep)
            latest |= {expected.case.prompt: self._build_outcome(expected, trials) for expected in afforded}
            waiting = [
                expected for expected in afforded if latest[expected.case.prompt].status == "unfinished"
            ]
        self._refuse_a_model_without_tools()
        return list(latest.values())

    def _keep(self, question: ModelQuestion, reply: ModelReply) -> None:
        replies = self.baseline if question.side == "old" else self._candidate
        replies[question.prompt].append(reply)

    def _list_questions(self, expectation: Expectation, trials: int) -> list[ModelQuestion]:
        """Lists the questions that bring both sides up to `trials` replies.

        The sides take turns, so that a provider's bad minute hits both.
        """
        prompt = expectation.case.prompt
        known: dict[SmokeSide, int] = {
            "old": trials if expectation.is_new else len(self.baseline[prompt]),
            "new": trials if self._is_invisible else len(self._candidate[prompt]),
        }
        return [ModelQuestion(side, prompt) for n in range(trials) for side in known if n >= known[side]]

    def _build_outcome(self, expectation: Expectation, trials: int) -> PromptOutcome:
        prompt = expectation.case.prompt
        old = self._old_scorer.score(expectation, self.baseline[prompt][:trials])
        new = self._new_scorer.score(expectation, self._candidate[prompt][:trials])
        if expectation.is_new:
            return PromptOutcome(expectation=expectation, status="new", new=new.result)
        chance = min(
            chance_of_drop(old_hits, new_hits, trials) for old_hits, new_hits in _pair_counts(old, new)
        )
        status = self._decide_status(old, new, chance)
        rule = _choose_rule(expectation, old, new) if status == "regressed" else ""
        remark = ""
        if status in ("regressed", "unsure"):
            remark = f"p = {chance:.2g}, against a limit of {self._schedule.threshold:.2g}"
        return PromptOutcome(
            expectation=expectation,
            status=status,
            old=old.result,
            new=new.result,
            rule=rule,
            rival=new.rival if rule in ("choice-changed", "needless-call") else None,
            remark=remark,
        )

    def _decide_status(self, old: PromptScore, new: PromptScore, chance: float) -> PromptStatus:
        trials = len(new.grades)
        if trials in self._schedule.looks and chance <= self._schedule.threshold:
            return "regressed"
        if trials == FIRST_TRIALS and not self._is_invisible:
            # So few trials say little of the size of a drop. Any miss is followed up, if there is room to fall.
            is_in_doubt = any(
                old_hits > 0 and new_hits < trials for old_hits, new_hits in _pair_counts(old, new)
            )
        else:
            is_in_doubt = any(
                old_hits - new_hits > _NEGLIGIBLE * trials for old_hits, new_hits in _pair_counts(old, new)
            )
        if is_in_doubt:
            return "unsure" if trials == self._schedule.looks[-1] else "unfinished"
        if old.result.works:
            return "kept"
        return "improved" if new.result.works else "failing"

    def _refuse_a_model_without_tools(self) -> None:
        """With such a model every prompt fails on both sides, which would pass whatever had changed."""
        has_called_a_tool = any(
            any(replies) for replies in (*self.baseline.values(), *self._candidate.values())
        )
        if any(expectation.tool for expectation in self._expectations) and not has_called_a_tool:
            raise McpverError(
                "the model called no tool for any prompt, so nothing was checked; "
                "use one that can call tools, and prompts that give the values a call needs"
            )


def _pair_counts(old: PromptScore, new: PromptScore) -> Iterator[tuple[int, int]]:
    yield old.chosen, new.chosen
    yield old.right, new.right


def _choose_rule(expectation: Expectation, old: PromptScore, new: PromptScore) -> str:
    if expectation.tool is None:
        return "needless-call"
    lost_to_the_choice = old.chosen - new.chosen
    return "choice-changed" if 2 * lost_to_the_choice >= old.right - new.right else "arguments-changed"
