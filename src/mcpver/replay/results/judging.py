"""Judges one call: by the schema alone, or by what the server answered."""

import re
from collections.abc import Iterator

from msgspec import Struct

from mcpver.config.tables import ReplayConfig
from mcpver.protocol.meta_keys import NOTICES
from mcpver.replay.recorded_call import RecordedCall
from mcpver.replay.results.evidence import DraftFinding, ResultPair
from mcpver.replay.results.exact import ExactComparer
from mcpver.replay.results.findings_collector import ReplayCollector
from mcpver.replay.results.ignoring import IgnoredPaths
from mcpver.replay.results.key_privacy import KeyPrivacy
from mcpver.replay.results.outcome import (
    STRUCTURED,
    TEXT,
    UNMARKED,
    CallOutcome,
    describe_lost_json,
    read_outcome,
)
from mcpver.replay.results.structural import StructuralComparer
from mcpver.replay.runner.id_tracking import IdDoubt
from mcpver.replay.runner.planning import PreparedCall
from mcpver.schema.reading.value_errors import ValueChecker
from mcpver.support.json_value import Json, JsonObject, as_object
from mcpver.transport.calling import ToolAnswer

_TEMPORARY_ERROR = re.compile(
    r"timed? ?out|rate.?limit|too many requests|temporar|try again|unavailable|\b(429|502|503|504)\b|ECONN"
    r"|(connection|transport) (closed|reset|refused)|not connected|session (terminated|expired|not found)",
    re.I,
)
_NOT_FOUND = re.compile(
    r"not.?found|no such|unknown|not exist|n't exist|ENOENT|\b404\b|KeyError"
    r"|(^|: )no \w|\bno \w+ (with|named|for|found)",
    re.I,
)
_FAILURES = {"timeout": "now times out", "lost": "now ends the server, or its connection"}
_INCONCLUSIVE_FAILURES = {"busy": "the server was busy", "asks": "the server asked for a person or a model"}
_AFTER_A_WRITE = "it depends on a call that was not executed"


class ExecutedCall(Struct, gc=False):
    """A call that was executed."""

    call: RecordedCall
    plan: PreparedCall
    # None where the transcript has no result.
    old: CallOutcome | None
    doubt: IdDoubt
    answer: ToolAnswer = ToolAnswer()
    new: CallOutcome = CallOutcome()
    # Where both worked.
    pair: ResultPair | None = None
    # The call worked, but its result cannot be taken back to the form in which it was recorded.
    is_unconvertible: bool = False


class CallJudge:
    """Decides what each call proves, and gives that to its collector."""

    def __init__(
        self,
        tools: dict[str, JsonObject],
        options: ReplayConfig,
        old_tools: dict[str, JsonObject] | None = None,
    ) -> None:
        self._is_exact = options.diff_mode == "exact"
        self._keys = KeyPrivacy(tools, old_tools or {})
        self.collector = ReplayCollector(self._keys)
        self.ignored = IgnoredPaths(options.ignore)
        self._has_ignores = bool(options.ignore)
        self._outputs: dict[tuple[str, str, str], ValueChecker] = {}
        self._comparers: dict[str, StructuralComparer | ExactComparer] = {}

    def judge_by_schema(self, call: RecordedCall, plan: PreparedCall) -> bool:
        """Checks a call that worked when it was recorded. Returns whether it would now be rejected."""
        if plan.refusal:
            self.collector.add(call, "call-rejected", plan.refusal)
        self._note_faults(call, plan, "call-rejected")
        self._note_ignored(call, plan)
        return bool(plan.refusal or plan.faults)

    def judge_by_answer(self, executed: ExecutedCall) -> None:
        """Compares the server's answer with the recorded one."""
        if reason := self._judge_answer(executed):
            self.collector.count_inconclusive(executed.call, reason)
        else:
            self.collector.executed += 1

    def list_drafts(self) -> Iterator[tuple[str, DraftFinding]]:
        """Yields each tool with a difference that its results showed over all the calls."""
        return (
            (tool, draft) for tool, comparer in self._comparers.items() for draft in comparer.list_drafts()
        )

    def _judge_answer(self, executed: ExecutedCall) -> str:
        """Notes the faults in an answer. Returns why it is inconclusive, or "" if it is not."""
        call, old, new, failure = executed.call, executed.old, executed.new, executed.answer.failure
        old_error = old.error if old else None
        if failure in _INCONCLUSIVE_FAILURES:
            return _INCONCLUSIVE_FAILURES[failure]
        if failure:
            if old_error is not None and _TEMPORARY_ERROR.search(old_error):
                return "it failed in the same way when it was recorded"
            self.collector.add(call, "call-fails", _FAILURES[failure])
        elif executed.is_unconvertible:
            self.collector.add(
                call, "call-fails", "runs, but its result cannot be converted back", now=new.error
            )
        elif new.error is not None:
            return "" if old_error is not None else self._judge_new_error(executed)
        elif old_error is not None:
            if executed.doubt:
                return _AFTER_A_WRITE
            if not _TEMPORARY_ERROR.search(old_error):
                self.collector.add(
                    call, "call-now-succeeds", "was an error, and now succeeds", recorded=old_error
                )
            self._check_output(executed)
        else:
            self._check_output(executed)
            self._compare(executed)
        return ""

    def _judge_new_error(self, executed: ExecutedCall) -> str:
        call, new = executed.call, executed.new
        if self.judge_by_schema(call, executed.plan):
            return ""
        if executed.doubt == "lost" or (executed.doubt and _NOT_FOUND.search((new.error or "")[:2_000])):
            return _AFTER_A_WRITE
        if executed.old is None and not call.succeeded:
            return "it fails, and no result was recorded"
        self.collector.add(call, "call-fails", f"now fails with {_describe_error(new)}", now=new.error)
        return ""

    def _check_output(self, executed: ExecutedCall) -> None:
        call, old = executed.call, executed.old
        schema = executed.plan.answer_schema
        if "structuredContent" in executed.answer.reply["result"]:
            if schema is not None:
                self._check_against_schema(executed, schema)
        elif schema is not None:
            self.collector.add(
                call, "structured-content-missing", "has an output schema, and no structuredContent"
            )
        elif old and old.structured is not None and not call.is_rendered:
            self.collector.add(call, "structured-content-missing", "no longer returns structuredContent")

    def _check_against_schema(self, executed: ExecutedCall, schema: Json) -> None:
        call, result = executed.call, executed.answer.reply["result"]
        route = (executed.plan.profile, executed.plan.name, executed.plan.target)
        if route not in self._outputs:
            self._outputs[route] = ValueChecker(schema)
        # If no proxy added a notice, every key is the server's own, and its schema must allow it.
        has_notice = NOTICES in as_object(result.get("_meta"))
        structured = (
            read_outcome(executed.answer.reply).structured if has_notice else result["structuredContent"]
        )
        faults = self._outputs[route].faults(structured)
        if faults:
            self._keys.count_results(call, {STRUCTURED: structured})
        for fault in faults:
            message = f"{fault.reason}, against the output schema"
            self.collector.add(call, "result-invalid", message, (STRUCTURED, *fault.path), now=structured)

    def _compare(self, executed: ExecutedCall) -> None:
        call, plan, pair = executed.call, executed.plan, executed.pair
        # With no baseline, the old schema may have refused it too.
        self._note_faults(call, plan, "call-rejected" if plan.has_baseline else "call-off-schema")
        # With no baseline, an unchanged result shows that the old server ignored that argument too.
        if plan.ignored and (plan.has_baseline or not (pair and pair.has_same_data)):
            self._note_ignored(call, plan)
        elif pair:
            self._compare_results(executed, pair)

    def _compare_results(self, executed: ExecutedCall, pair: ResultPair) -> None:
        call = executed.call
        if self._has_ignores:
            pair.old = self.ignored.remove_from(call.name, pair.old)
            pair.new = self.ignored.remove_from(call.name, pair.new)
        if call.name not in self._comparers:
            schema = executed.plan.recorded_schema
            comparer = ExactComparer(schema) if self._is_exact else StructuralComparer(call.name, schema)
            self._comparers[call.name] = comparer
        self._comparers[call.name].observe(pair)
        self._keys.count_results(call, pair.old)
        if pair.new != pair.old:
            self._keys.count_results(call, pair.new)
        # The exact comparison has found it already, and an ignored text is not in the pair.
        if not self._is_exact and TEXT in pair.old:
            self._note_lost_json(executed)

    def _note_lost_json(self, executed: ExecutedCall) -> None:
        call, old, new = executed.call, executed.old, executed.new
        if old and (message := describe_lost_json(old, new, is_rendered=call.is_rendered)):
            self.collector.add(call, "result-not-json", message, (TEXT,), recorded=old.texts, now=new.texts)

    def _note_ignored(self, call: RecordedCall, plan: PreparedCall) -> None:
        if plan.ignored:
            self._keys.count_arguments(call, plan.arguments)
        for path in plan.ignored:
            self.collector.add(call, "argument-ignored", "is not a parameter of the tool", path)

    def _note_faults(self, call: RecordedCall, plan: PreparedCall, rule: str) -> None:
        if plan.faults:
            self._keys.count_arguments(call, plan.arguments)
        for fault in plan.faults:
            self.collector.add(
                call, rule, fault.reason if fault.path else f"the call {fault.reason}", fault.path
            )


def _describe_error(outcome: CallOutcome) -> str:
    if type(outcome.code) is int:
        return f"error {outcome.code}"
    if outcome.code is None:
        return "a tool error"
    return "an error that is not marked as one" if outcome.code == UNMARKED else "an error"
