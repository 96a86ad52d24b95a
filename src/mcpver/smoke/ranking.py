"""Without a chat model: does the expected tool still fit the prompt best?

The tools are ranked twice. Their whole definitions route a prompt best, but a good name would hide a
description that went wrong. So they are also ranked by their descriptions alone.
"""

from collections.abc import Collection, Mapping
from typing import Literal, TypeAlias

from msgspec import Struct

from mcpver.smoke.embedder import Embedder
from mcpver.smoke.relevance import RelevanceScorer
from mcpver.smoke.result import Expectation, PromptOutcome, PromptStatus, SideResult
from mcpver.smoke.server_change import ServerChange

# Scores closer than this are a tie: fixing a typo moves one about as far.
MARGIN = 0.02
# A prompt that was nearly tied flips at any edit, so the lead must also fall by this much.
SMALLEST_FALL = 0.1
# Two descriptions that are less similar than this say different things. A paraphrase is usually above it.
SAME_MEANING = 0.6
_UNDESCRIBED = -1.0

RankedBy: TypeAlias = Literal["definition", "description"]


class _ToolRank(Struct, frozen=True):
    """Where the expected tool stands among all the tools, by its similarity to a prompt."""

    ranked_by: RankedBy
    similarity: float
    rank: int
    # The closest of the other tools.
    rival: str | None
    rival_similarity: float

    @property
    def lead(self) -> float:
        return self.similarity - self.rival_similarity

    @property
    def is_described(self) -> bool:
        return self.similarity > _UNDESCRIBED

    @property
    def is_first(self) -> bool:
        return self.is_described and self.lead >= -MARGIN

    @property
    def result(self) -> SideResult:
        text = f"rank {self.rank} at {self.similarity:.2f}" if self.is_described else "no description"
        if self.rival:
            position = "ahead of" if self.rank == 1 else "behind"
            text += f", {position} {self.rival} at {self.rival_similarity:.2f}"
        facts = {
            "ranked_by": self.ranked_by,
            "rank": self.rank,
            "similarity": round(self.similarity, 3),
            "rival": self.rival,
            "rival_similarity": round(self.rival_similarity, 3),
        }
        return SideResult(self.is_first, text, facts)


class _SideRanks(Struct, frozen=True):
    """Both ranks of the expected tool on one side."""

    by_definition: _ToolRank
    by_description: _ToolRank
    # By name, for each tool that counts as right. There are several after a split or a deprecation.
    descriptions: dict[str, str]


class PromptRanker:
    """Ranks the tools of both sides of a change, one prompt at a time."""

    def __init__(self, change: ServerChange, embedder: Embedder) -> None:
        self._embedder = embedder
        self._old = RelevanceScorer(change.old, embedder)
        self._new = RelevanceScorer(change.new, embedder)

    def rank(self, expectation: Expectation) -> PromptOutcome:
        """Says whether the expected tool has fallen behind."""
        prompt = expectation.case.prompt
        if expectation.tool is None:
            return PromptOutcome(
                expectation=expectation, status="skipped", remark="a ranking cannot choose no tool"
            )
        new = _rank_side(
            prompt, self._new, (expectation.tool, *expectation.other_parts, expectation.replacement)
        )
        if expectation.is_new:
            return PromptOutcome(expectation=expectation, status="new", new=new.by_definition.result)
        if new.by_description.rival is None and new.by_description.is_first:
            return PromptOutcome(
                expectation=expectation, status="skipped", remark="no other tool has a description"
            )
        old = _rank_side(prompt, self._old, (*expectation.old_tools, expectation.replacement))
        if _has_description_fallen(old, new) or self._has_description_strayed(old, new):
            return _report_drift(expectation, old.by_description, new.by_description)
        if _has_definition_fallen(old, new):
            return _report_drift(expectation, old.by_definition, new.by_definition)
        return PromptOutcome(
            expectation=expectation,
            status=_choose_status(old.by_definition, new.by_definition),
            old=old.by_definition.result,
            new=new.by_definition.result,
        )

    def _has_description_strayed(self, old: _SideRanks, new: _SideRanks) -> bool:
        """Whether the description now says something else, which fits the prompt worse.

        This guards a prompt that reaches its tool with the help of the name.
        """
        if not old.by_definition.is_first or not old.descriptions or new.by_description.is_first:
            return False
        if old.by_definition.similarity - new.by_definition.similarity <= MARGIN:
            return False
        return all(
            self._embedder.similarity(before, now) < SAME_MEANING
            for before in old.descriptions.values()
            for now in new.descriptions.values()
        )


def _has_fallen(old: _ToolRank, new: _ToolRank) -> bool:
    return old.is_first and not new.is_first and old.lead - new.lead > SMALLEST_FALL


def _has_description_fallen(old: _SideRanks, new: _SideRanks) -> bool:
    """Whether it fell behind by its description. A neighbour that only edges past a sound tool does not count."""
    is_sound = (
        old.by_description.similarity - new.by_description.similarity <= MARGIN
        and new.by_definition.lead > MARGIN
    )
    if is_sound and new.by_description.lead > -SMALLEST_FALL:
        return False
    return _has_fallen(old.by_description, new.by_description)


def _has_definition_fallen(old: _SideRanks, new: _SideRanks) -> bool:
    """Whether it fell behind by its definition. A neighbour that wins by its name alone does not count."""
    if old.descriptions == new.descriptions and new.by_description.is_first:
        return False
    return _has_fallen(old.by_definition, new.by_definition)


def _choose_status(old: _ToolRank, new: _ToolRank) -> PromptStatus:
    if old.is_first:
        return "kept"
    return "improved" if new.is_first else "failing"


def _report_drift(expectation: Expectation, old: _ToolRank, new: _ToolRank) -> PromptOutcome:
    return PromptOutcome(
        expectation=expectation,
        status="regressed",
        old=old.result,
        new=new.result,
        rule="routing-drifted",
        rival=new.rival,
    )


def _rank_side(prompt: str, scorer: RelevanceScorer, wanted: Collection[str | None]) -> _SideRanks:
    description_scores = scorer.score_descriptions(prompt)
    return _SideRanks(
        by_definition=_rank_tool("definition", scorer.score_definitions(prompt), wanted),
        by_description=_rank_tool("description", description_scores, wanted),
        descriptions={
            name: scorer.offer.tools[name].description for name in description_scores if name in wanted
        },
    )


def _rank_tool(ranked_by: RankedBy, scores: Mapping[str, float], wanted: Collection[str | None]) -> _ToolRank:
    own = max((score for name, score in scores.items() if name in wanted), default=_UNDESCRIBED)
    others = {name: score for name, score in scores.items() if name not in wanted}
    rival = max(others, key=others.__getitem__, default=None)
    rank = 1 + sum(score > own for score in others.values())
    return _ToolRank(ranked_by, own, rank, rival, others[rival] if rival else _UNDESCRIBED)
