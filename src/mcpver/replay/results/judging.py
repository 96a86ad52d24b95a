"""Judges one call: by the schema alone, or by what the server answered."""

import re
from collections.abc import Iterator

from msgspec import Struct

from mcpver.config.tables import ReplayConfig
from mcpver.protocol.meta_keys import NOTICES
from mcpver.protocol.recorded_call import RecordedCall, ToolAnswer
from mcpver.replay.results.evidence import DraftFinding, ResultPair
from mcpver.replay.results.exact import ExactComparer
from mcpver.replay.results.findings_collector import ReplayCollector
from mcpver.replay.results.ignoring import IgnoredPaths
from mcpver.replay.results.key_privacy import KeyPrivacy
from mcpver.replay.results.outcome import STRUCTURED, TEXT, UNMARKED, CallOutcome, describe_lost_json
from mcpver.replay.results.structural import StructuralComparer
from mcpver.replay.runner.id_tracking import IdDoubt
from mcpver.replay.runner.planning import PreparedCall
from mcpver.schema.reading.value_errors import ValueChecker
from mcpver.support.json_value import JsonObject, as_object

_PASSING_TROUBLE = re.compile(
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
_DOUBTS = {"busy": "the server was busy", "asks": "the server asked for a person or a model"}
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


class CallJudge:
    def __init__(
        self,
        tools: dict[str, JsonObject],
        options: ReplayConfig,
        former_tools: dict[str, JsonObject] | None = None,
    ) -> None:
        self._tools, self._is_exact = tools, options.diff_mode == "exact"
        self._keys = KeyPrivacy(tools, former_tools or {})
        self.ledger = ReplayCollector(self._keys)
        self.ignored = IgnoredPaths(options.ignore)
        self._has_ignores = bool(options.ignore)
        self._outputs: dict[str, ValueChecker] = {}
        self._observers: dict[str, StructuralComparer | ExactComparer] = {}

    def by_schema(self, call: RecordedCall, plan: PreparedCall) -> bool:
        """For a call that worked. Gives whether it would be rejected."""
        if plan.refusal:
            self.ledger.add(call, "call-rejected", plan.refusal)
        self._note_faults(call, plan, "call-rejected")
        self._note_ignored(call, plan)
        return bool(plan.refusal or plan.faults)

    def by_answer(self, attempt: ExecutedCall) -> None:
        if reason := self._judged(attempt):
            self.ledger.doubt(attempt.call, reason)
        else:
            self.ledger.executed += 1

    def causes(self) -> Iterator[tuple[str, DraftFinding]]:
        return ((tool, cause) for tool, observer in self._observers.items() for cause in observer.causes())

    def _judged(self, attempt: ExecutedCall) -> str:
        """Gives the reason where the call shows nothing."""
        call, old, new, failure = attempt.call, attempt.old, attempt.new, attempt.answer.failure
        used_to_fail = old is not None and old.error is not None
        if failure in _DOUBTS:
            return _DOUBTS[failure]
        if failure:
            if used_to_fail and _PASSING_TROUBLE.search(old.error or "" if old else ""):
                return "it failed in the same way when it was recorded"
            self.ledger.add(call, "call-fails", _FAILURES[failure])
        elif new.error is not None:
            return "" if used_to_fail else self._failed(attempt)
        elif old and old.error is not None:
            if attempt.doubt:
                return _AFTER_A_WRITE
            if not _PASSING_TROUBLE.search(old.error):
                self.ledger.add(
                    call, "call-now-succeeds", "was an error, and now succeeds", recorded=old.error
                )
            self._check_output(attempt)
        else:
            self._check_output(attempt)
            self._compare(attempt)
        return ""

    def _failed(self, attempt: ExecutedCall) -> str:
        call, new = attempt.call, attempt.new
        if self.by_schema(call, attempt.plan):
            return ""
        if attempt.doubt == "lost" or (attempt.doubt and _NOT_FOUND.search((new.error or "")[:2_000])):
            return _AFTER_A_WRITE
        if attempt.old is None and not call.succeeded:
            return "it fails, and no result was recorded"
        hows = {None: "a tool error", UNMARKED: "an error that is not marked as one"}
        how = f"error {new.code}" if type(new.code) is int else hows.get(new.code, "an error")
        self.ledger.add(call, "call-fails", f"now fails with {how}", now=new.error)
        return ""

    def _check_output(self, attempt: ExecutedCall) -> None:
        call, old, structured, target = attempt.call, attempt.old, attempt.new.structured, attempt.plan.target
        schema = self._tools.get(target, {}).get("outputSchema")
        if structured is None and "structuredContent" not in attempt.answer.reply["result"]:
            if schema is not None:
                self.ledger.add(
                    call, "structured-content-missing", "has an output schema, and no structuredContent"
                )
                return
            if old and old.structured is not None and not call.is_rendered:
                self.ledger.add(call, "structured-content-missing", "no longer returns structuredContent")
        elif schema is not None:
            if target not in self._outputs:
                self._outputs[target] = ValueChecker(schema)
            result = attempt.answer.reply["result"]
            if NOTICES not in as_object(result.get("_meta")):
                # No proxy added a notice, so every key is the server's own, and its schema must allow it.
                structured = result["structuredContent"]
            faults = self._outputs[target].faults(structured)
            if faults:
                self._keys.count_results(call, {STRUCTURED: structured})
            for fault in faults:
                message = f"{fault.reason}, against the output schema"
                self.ledger.add(call, "result-invalid", message, (STRUCTURED, *fault.path), now=structured)

    def _compare(self, attempt: ExecutedCall) -> None:
        call, plan, pair = attempt.call, attempt.plan, attempt.pair
        # With no baseline, the old schema may have refused it too.
        self._note_faults(call, plan, "call-rejected" if plan.has_baseline else "call-off-schema")
        # And the same result shows that the old server ignored that argument too.
        if plan.ignored and (plan.has_baseline or not (pair and pair.is_steady)):
            self._note_ignored(call, plan)
        elif pair:
            if self._has_ignores:
                pair.old, pair.new = (self.ignored.without(call.name, side) for side in (pair.old, pair.new))
            if call.name not in self._observers:
                schema = self._tools.get(plan.target, {}).get("outputSchema")
                self._observers[call.name] = (
                    ExactComparer(schema) if self._is_exact else StructuralComparer(call.name, schema)
                )
            self._observers[call.name].observe(pair)
            self._keys.count_results(call, pair.old)
            if pair.new != pair.old:
                self._keys.count_results(call, pair.new)
            # The exact comparison has found it already, and an ignored text is not in the pair.
            if not self._is_exact and TEXT in pair.old:
                self._note_lost_json(attempt)

    def _note_lost_json(self, attempt: ExecutedCall) -> None:
        call, old, new = attempt.call, attempt.old, attempt.new
        if old and (message := describe_lost_json(old, new, is_rendered=call.is_rendered)):
            self.ledger.add(call, "result-not-json", message, (TEXT,), recorded=old.texts, now=new.texts)

    def _note_ignored(self, call: RecordedCall, plan: PreparedCall) -> None:
        if plan.ignored:
            self._keys.count_arguments(call, plan.arguments)
        for path in plan.ignored:
            self.ledger.add(call, "argument-ignored", "is not a parameter of the tool", path)

    def _note_faults(self, call: RecordedCall, plan: PreparedCall, rule: str) -> None:
        if plan.faults:
            self._keys.count_arguments(call, plan.arguments)
        for fault in plan.faults:
            self.ledger.add(
                call, rule, fault.reason if fault.path else f"the call {fault.reason}", fault.path
            )
