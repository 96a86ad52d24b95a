"""Says whether a model's reply is the one that a case expects."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Literal, TypeAlias

from msgspec import Struct

from mcpver.schema.reading.document import SchemaDocument
from mcpver.schema.reading.normalise import BeyondLimitsError
from mcpver.smoke.result import Expectation, ModelCall, ModelReply, SideResult
from mcpver.smoke.server_change import ServerChange
from mcpver.support.json_value import Json, JsonObject, as_object, same_json
from mcpver.support.phrasing import shorten, show_value

SmokeSide: TypeAlias = Literal["old", "new"]

_MISSES_SHOWN = 3
_LONGEST_NAME = 130


class ReplyGrade(Struct, frozen=True):
    """Whether one reply of the model was right, and what was wrong with it."""

    # The right tool, or rightly none.
    is_chosen: bool
    # What was wrong with the choice or the arguments. Empty where nothing was.
    miss: str = ""
    # The tool that was called in its place.
    rival: str | None = None


class PromptScore(Struct, frozen=True):
    """The grades of all the replies that one side got to one prompt."""

    grades: Sequence[ReplyGrade]

    @property
    def chosen(self) -> int:
        """How many replies chose the right tool."""
        return sum(grade.is_chosen for grade in self.grades)

    @property
    def right(self) -> int:
        """How many replies had the right tool and the right arguments."""
        return sum(not grade.miss for grade in self.grades)

    @property
    def rival(self) -> str | None:
        """The wrong tool that was called most often."""
        rivals = Counter(grade.rival for grade in self.grades if not grade.is_chosen)
        return rivals.most_common(1)[0][0] if rivals else None

    @property
    def result(self) -> SideResult:
        """The score as a report shows it. The prompt works if most replies were right."""
        misses = Counter(grade.miss for grade in self.grades if grade.miss).most_common(_MISSES_SHOWN)
        parts = [f"{self.right} of {len(self.grades)} right", *(f"{n} {miss}" for miss, n in misses)]
        facts = {
            "trials": len(self.grades),
            "chosen": self.chosen,
            "right": self.right,
            "misses": dict(misses),
        }
        return SideResult(2 * self.right > len(self.grades), "; ".join(parts), facts)


class ReplyScorer:
    """Grades the replies that one side gets."""

    def __init__(self, change: ServerChange, side: SmokeSide) -> None:
        self._offer = change.old if side == "old" else change.new
        self._forwarded = change.forwarded if side == "old" else lambda call: call
        self._schemas = {name: _InputSchema(tool.schema) for name, tool in self._offer.tools.items()}

    def score(self, expectation: Expectation, replies: Sequence[ModelReply]) -> PromptScore:
        """Grades the replies to one prompt."""
        return PromptScore([self._grade_reply(expectation, reply) for reply in replies])

    def _grade_reply(self, expectation: Expectation, reply: ModelReply) -> ReplyGrade:
        if not reply:
            return ReplyGrade(True) if expectation.tool is None else ReplyGrade(False, "called no tool")
        # A model may ask for several calls at once, in any order. The best one counts.
        grades = (self._grade_call(expectation, call) for call in reply)
        return max(grades, key=lambda grade: (grade.is_chosen, not grade.miss))

    def _grade_call(self, expectation: Expectation, call: ModelCall) -> ReplyGrade:
        if call.name not in self._offer.tools:
            return ReplyGrade(False, f"called {show_value(call.name)}, which is no tool")
        target = self._forwarded(call).name
        if target == expectation.replacement:
            return ReplyGrade(True)
        if target != expectation.tool and target not in expectation.other_parts:
            return ReplyGrade(False, f"called {shorten(call.name, _LONGEST_NAME)}", call.name)
        expected = expectation.other_parts.get(target, expectation.arguments)
        return ReplyGrade(True, self._check_arguments(expected, call) if expected else "")

    def _check_arguments(self, expected: JsonObject, call: ModelCall) -> str:
        schema = self._schemas[call.name]
        if call.arguments is None:
            return "gave arguments that are no JSON object, or too long"
        given = self._forwarded(ModelCall(call.name, schema.defaults | call.arguments)).arguments or {}
        for name, value in expected.items():
            if name not in given:
                return f"left out {name}"
            if not _covers(given[name], value):
                return f"gave {name} = {show_value(given[name])}"
        return (
            ""
            if schema.accepts(call.arguments)
            else f"gave {show_value(call.arguments)}, which the schema refuses"
        )


class _InputSchema:
    def __init__(self, schema: JsonObject) -> None:
        self._schema = schema

    @cached_property
    def defaults(self) -> JsonObject:
        """To leave an argument out is to send its default."""
        properties = as_object(self._schema.get("properties")).items()
        return {name: schema["default"] for name, schema in properties if "default" in as_object(schema)}

    @cached_property
    def _document(self) -> SchemaDocument:
        try:
            return SchemaDocument(self._schema)
        except (BeyondLimitsError, RecursionError):
            return SchemaDocument({})

    def accepts(self, arguments: JsonObject) -> bool:
        return self._document.accepts(self._document.root, arguments)


def _covers(given: Json, expected: Json) -> bool:
    """An object may have more keys than are expected, at any depth."""
    if isinstance(expected, dict):
        return isinstance(given, dict) and all(
            k in given and _covers(given[k], v) for k, v in expected.items()
        )
    if isinstance(expected, list):
        return isinstance(given, list) and len(given) == len(expected) and all(map(_covers, given, expected))
    return same_json(given, expected)
