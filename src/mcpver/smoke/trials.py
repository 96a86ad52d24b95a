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
    side: SmokeSide
    prompt: str


# Hands each reply to the callback as it comes, so that an error loses none that was paid for.
Ask: TypeAlias = Callable[[Sequence[ModelQuestion], Callable[[ModelQuestion, ModelReply], None]], None]


class TrialRunner:
    """Stopping early can lose a finding, but never makes one. So the plan's false-alarm rate holds."""

    def __init__(self, change: ServerChange, expectations: Sequence[Expectation], most_trials: int) -> None:
        self._expectations = [e for e in expectations if not e.is_gone]
        self._is_invisible = change.is_invisible
        self._markers = ReplyScorer(change, "old"), ReplyScorer(change, "new")
        # Arguments are a second test, so that a case which never gets them right still guards the choice.
        tests = sum(1 + bool(e.arguments) for e in self._expectations if not e.is_new)
        self._plan = schedule_trials(tests, most_trials)
        # By prompt. It may be filled from a cache before the run.
        self.baseline: dict[str, list[ModelReply]] = {e.case.prompt: [] for e in self._expectations}
        # Where both sides look the same, one set of replies serves both.
        self._candidate = self.baseline if self._is_invisible else {prompt: [] for prompt in self.baseline}

    def run(self, ask: Ask, budget: int) -> list[PromptOutcome]:
        least = sum(len(self._questions(e, FIRST_TRIALS)) for e in self._expectations)
        if least > budget:
            raise McpverError(f"these prompts need at least {least} calls; raise --budget from {budget}")
        latest: dict[str, PromptOutcome] = {}
        waiting = self._expectations
        for trials in (FIRST_TRIALS, *(look for look in self._plan.looks if look >= FIRST_TRIALS)):
            questions: list[ModelQuestion] = []
            afforded = []
            for expectation in waiting:
                if len(questions) + len(own := self._questions(expectation, trials)) <= budget:
                    questions += own
                    afforded.append(expectation)
            budget -= len(questions)
            if questions:
                ask(questions, self._keep)
            latest |= {e.case.prompt: self._outcome(e, trials) for e in afforded}
            waiting = [e for e in afforded if latest[e.case.prompt].status == "unfinished"]
        self._refuse_a_model_without_tools()
        return list(latest.values())

    def _keep(self, question: ModelQuestion, reply: ModelReply) -> None:
        (self.baseline if question.side == "old" else self._candidate)[question.prompt].append(reply)

    def _questions(self, expectation: Expectation, trials: int) -> list[ModelQuestion]:
        """The sides take turns, so that a provider's bad minute hits both."""
        prompt = expectation.case.prompt
        known: dict[SmokeSide, int] = {
            "old": trials if expectation.is_new else len(self.baseline[prompt]),
            "new": trials if self._is_invisible else len(self._candidate[prompt]),
        }
        return [ModelQuestion(side, prompt) for n in range(trials) for side in known if n >= known[side]]

    def _outcome(self, expectation: Expectation, trials: int) -> PromptOutcome:
        old, new = (
            marker.score(expectation, replies[expectation.case.prompt][:trials])
            for marker, replies in zip(self._markers, (self.baseline, self._candidate), strict=True)
        )
        if expectation.is_new:
            return PromptOutcome(expectation=expectation, status="new", after=new.reading)
        chance = min(chance_of_drop(before, after, trials) for before, after in _hits(old, new))
        status = self._status(old, new, chance)
        rule = _rule(expectation, old, new) if status == "regressed" else ""
        return PromptOutcome(
            expectation=expectation,
            status=status,
            before=old.reading,
            after=new.reading,
            rule=rule,
            rival=new.rival if rule in ("choice-changed", "needless-call") else None,
            remark=f"p = {chance:.2g}, against a limit of {self._plan.threshold:.2g}"
            * (status in ("regressed", "unsure")),
        )

    def _status(self, old: PromptScore, new: PromptScore, chance: float) -> PromptStatus:
        trials = len(new.marks)
        if trials in self._plan.looks and chance <= self._plan.threshold:
            return "regressed"
        if trials == FIRST_TRIALS and not self._is_invisible:
            # So few trials say little of the size of a drop. Any miss is followed up, if there is room to fall.
            is_in_doubt = any(before > 0 and after < trials for before, after in _hits(old, new))
        else:
            is_in_doubt = any(before - after > _NEGLIGIBLE * trials for before, after in _hits(old, new))
        if is_in_doubt:
            return "unsure" if trials == self._plan.looks[-1] else "unfinished"
        return "kept" if old.reading.works else "improved" if new.reading.works else "failing"

    def _refuse_a_model_without_tools(self) -> None:
        """Every prompt would fail on both sides, which is no regression, whatever had changed."""
        replies = (
            reply for side in (self.baseline, self._candidate) for own in side.values() for reply in own
        )
        if any(e.tool for e in self._expectations) and not any(replies):
            raise McpverError(
                "the model called no tool for any prompt, so nothing was checked; "
                "use one that can call tools, and prompts that give the values a call needs"
            )


def _hits(old: PromptScore, new: PromptScore) -> Iterator[tuple[int, int]]:
    yield old.chosen, new.chosen
    yield old.right, new.right


def _rule(expectation: Expectation, old: PromptScore, new: PromptScore) -> str:
    if expectation.tool is None:
        return "needless-call"
    lost_to_the_choice = old.chosen - new.chosen
    return "choice-changed" if 2 * lost_to_the_choice >= old.right - new.right else "arguments-changed"
