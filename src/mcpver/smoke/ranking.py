"""Without a chat model: is the expected tool's description still the closest to the prompt?

Names are left out of the text. They do not change with a description, and so would hide its drift.
"""

from collections.abc import Callable, Collection
from typing import TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from mcpver.smoke.offer import ToolOffer
from mcpver.smoke.result import Expectation, PromptOutcome, PromptStatus, SideResult
from mcpver.smoke.server_change import ServerChange

# Similarities closer than this are a tie: fixing a typo moves one about as far.
MARGIN = 0.02
# A prompt that was nearly tied flips at any edit, so the lead must also fall by this much.
SMALLEST_FALL = 0.1
_UNDESCRIBED = -1.0

Similarity: TypeAlias = Callable[[str, str], float]


class _ToolRank(Struct, frozen=True):
    """Where the expected tool stands among all the tools, by its similarity to a prompt."""

    similarity: float
    rank: int
    # The closest of the other tools.
    rival: str | None
    rival_similarity: float

    @property
    def lead(self) -> float:
        return self.similarity - self.rival_similarity

    @property
    def result(self) -> SideResult:
        is_described = self.similarity > _UNDESCRIBED
        text = f"rank {self.rank} at {self.similarity:.2f}" if is_described else "no description"
        if self.rival:
            position = "ahead of" if self.rank == 1 else "behind"
            text += f", {position} {self.rival} at {self.rival_similarity:.2f}"
        facts = {
            "rank": self.rank,
            "similarity": round(self.similarity, 3),
            "rival": self.rival,
            "rival_similarity": round(self.rival_similarity, 3),
        }
        return SideResult(is_described and self.lead >= -MARGIN, text, facts)


def rank_prompt(change: ServerChange, expectation: Expectation, similarity: Similarity) -> PromptOutcome:
    """Ranks the tools of both sides for one prompt, and says whether the expected one has fallen behind."""
    prompt = expectation.case.prompt
    if expectation.tool is None:
        return PromptOutcome(
            expectation=expectation, status="skipped", remark="a ranking cannot choose no tool"
        )
    new = _rank_tool(
        prompt, change.new, (expectation.tool, *expectation.other_parts, expectation.replacement), similarity
    )
    if expectation.is_new:
        return PromptOutcome(expectation=expectation, status="new", new=new.result)
    old = _rank_tool(prompt, change.old, (*expectation.old_tools, expectation.replacement), similarity)
    if new.rival is None and new.result.works:
        return PromptOutcome(
            expectation=expectation, status="skipped", remark="no other tool has a description"
        )
    status = _compare_ranks(old, new)
    outcome = PromptOutcome(expectation=expectation, status=status, old=old.result, new=new.result)
    if status == "regressed":
        return replace(outcome, rule="routing-drifted", rival=new.rival)
    return outcome


def _compare_ranks(old: _ToolRank, new: _ToolRank) -> PromptStatus:
    if not old.result.works:
        return "improved" if new.result.works else "failing"
    if not new.result.works and old.lead - new.lead > SMALLEST_FALL:
        return "regressed"
    return "kept"


def _rank_tool(
    prompt: str, offer: ToolOffer, wanted: Collection[str | None], similarity: Similarity
) -> _ToolRank:
    scores = {
        name: similarity(prompt, tool.description)
        for name, tool in offer.tools.items()
        if tool.description.strip()
    }
    own = max((score for name, score in scores.items() if name in wanted), default=_UNDESCRIBED)
    others = {name: score for name, score in scores.items() if name not in wanted}
    rival = max(others, key=others.__getitem__, default=None)
    rank = 1 + sum(score > own for score in others.values())
    return _ToolRank(own, rank, rival, others[rival] if rival else _UNDESCRIBED)
