"""The prompts that `smoke` tries, and the result of each."""

from typing import Literal, TypeAlias

from msgspec import Struct

from mcpver.findings.finding import Finding, Rename
from mcpver.support.json_value import JsonObject

PromptStatus: TypeAlias = Literal[
    "regressed", "gone", "unfinished", "unsure", "failing", "new", "skipped", "improved", "kept"
]


class SmokeCase(Struct, frozen=True, kw_only=True):
    """A `[[case]]`, as it is written."""

    prompt: str
    # None where no tool is expected.
    tool: str | None
    arguments: JsonObject = {}
    line: int = 1


class PromptsFile(Struct, frozen=True):
    """The cases of a prompts file, with its path."""

    file: str
    cases: tuple[SmokeCase, ...]


class ModelCall(Struct, frozen=True):
    """A call that a model asked for. It is untrusted, and never made."""

    name: str
    # None where they are no JSON object, or too long to read.
    arguments: JsonObject | None


# Empty where the model answered in words.
ModelReply: TypeAlias = tuple[ModelCall, ...]


class Expectation(Struct, frozen=True, kw_only=True):
    """What a case expects, translated into the candidate's terms."""

    case: SmokeCase
    tool: str | None
    arguments: JsonObject = {}
    # If the tool was split and the case selects no part: the other parts, with their expected arguments.
    other_parts: dict[str, JsonObject] = {}
    # Declared to take the place of a deprecated tool, and so as right as that.
    replacement: str | None = None
    # The tools that did this job in the baseline. A new tool has none.
    old_tools: tuple[str, ...] = ()
    is_removed: bool = False

    @property
    def is_new(self) -> bool:
        """Whether it expects a tool that the baseline did not have."""
        return self.tool is not None and not self.old_tools


class SideResult(Struct, frozen=True):
    """How one side did on one prompt."""

    # The prompt mostly gets what is expected.
    works: bool
    text: str
    facts: JsonObject


class PromptOutcome(Struct, frozen=True, kw_only=True):
    """How one prompt did on the old side and on the new one."""

    expectation: Expectation
    status: PromptStatus
    old: SideResult | None = None
    new: SideResult | None = None
    # Where it regressed: by which rule, and which tool of the candidate takes it now.
    rule: str = ""
    rival: str | None = None
    # Why it was skipped, or how likely its drop is by chance.
    remark: str = ""


class ModelUsage(Struct, kw_only=True):
    """What a run cost in calls to the model, and in tokens."""

    calls: int = 0
    # Trials of the baseline that were not paid for again.
    cached: int = 0
    input_tokens: int = 0
    output_tokens: int = 0


class SmokeRun(Struct, frozen=True, kw_only=True):
    """The result of a whole run."""

    file: str
    model: str
    outcomes: tuple[PromptOutcome, ...]
    findings: tuple[Finding, ...]
    renames: tuple[Rename, ...]
    notes: tuple[str, ...]
    # None where the tools were ranked, and no chat model was asked.
    usage: ModelUsage | None

    def select_outcomes(self, *statuses: PromptStatus) -> list[PromptOutcome]:
        """Lists the outcomes that have one of these statuses."""
        return [outcome for outcome in self.outcomes if outcome.status in statuses]
