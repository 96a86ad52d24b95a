"""The replay itself: each call in its order, with the judging of one done while the server works on the next."""

from collections import Counter
from collections.abc import Iterable
from typing import Protocol

from msgspec.structs import replace

from mcpver.config.tables import ReplayConfig
from mcpver.protocol.recorded_call import RecordedCall, ToolAnswer
from mcpver.replay.field_kinds import word_stems
from mcpver.replay.results.evidence import ResultPair
from mcpver.replay.results.judging import CallJudge, ExecutedCall
from mcpver.replay.results.outcome import (
    UNMARKED,
    CallOutcome,
    align_views,
    find_unmarked_error,
    read_outcome,
)
from mcpver.replay.runner.id_tracking import IdTracker
from mcpver.replay.runner.planning import MAY_WRITE, CallPlanner
from mcpver.replay.transcripts.formats.reader import NEVER_RAN
from mcpver.support.errors import McpverError
from mcpver.support.json_value import JsonObject, as_object
from mcpver.support.recent_cache import RecentCache

# A tool that hangs every time would otherwise cost the timeout for each of its calls.
_FAILURES_IN_A_ROW = 3
_MOST_STEMS = 1_000


class ReplayTarget(Protocol):
    is_down: bool

    def restart(self) -> None: ...
    def send(self, name: str, arguments: JsonObject) -> None: ...
    def receive(self) -> ToolAnswer: ...


def check_calls(calls: Iterable[RecordedCall], planner: CallPlanner, options: ReplayConfig) -> CallJudge:
    """Against the schemas alone."""
    judge = CallJudge(planner.tools, options, planner.former_tools)
    ledger = judge.ledger
    for call in calls:
        plan = planner.plan(call)
        ledger.calls[call.name] += 1
        ledger.checked += plan.is_checked or bool(plan.refusal)
        if call.obstacle:
            ledger.leave_out(call, call.obstacle)
        if (plan.refusal or plan.faults or plan.ignored) and worked(call):
            judge.by_schema(call, plan)
    return judge


def worked(call: RecordedCall) -> bool:
    """As far as the transcript says."""
    reply = call.reply or {}
    return call.obstacle != NEVER_RAN and not (
        "error" in reply or as_object(reply.get("result")).get("isError")
    )


class ReplayRunner:
    def __init__(self, server: ReplayTarget, planner: CallPlanner, judge: CallJudge) -> None:
        self._server, self._planner, self._judge, self._ledger = server, planner, judge, judge.ledger
        self._ids = IdTracker(planner.tools)
        self._failures: Counter[str] = Counter()
        self._skipped_writes = 0
        self._written: RecentCache[str, None] = RecentCache(_MOST_STEMS)
        self._is_server_gone = False

    def replay(self, calls: Iterable[RecordedCall]) -> None:
        in_flight: ExecutedCall | None = None
        for call in calls:
            old = read_outcome(call.reply, is_rendered=call.is_rendered) if call.reply else None
            answered = in_flight and self._receive(in_flight)
            in_flight = self._send(call, old)
            if answered:
                self._judge.by_answer(answered)
        if in_flight:
            self._judge.by_answer(self._receive(in_flight))

    def _send(self, call: RecordedCall, old: CallOutcome | None) -> ExecutedCall | None:
        is_revived = self._revive()
        forwarded = call.forwarded and (call.forwarded[0], self._ids.carried(call.name, call.forwarded[1]))
        plan = self._planner.plan(
            replace(call, arguments=self._ids.carried(call.name, call.arguments), forwarded=forwarded)
        )
        self._ledger.calls[call.name] += 1
        self._ledger.checked += plan.is_checked or bool(plan.refusal)
        if not plan.obstacle and self._failures[plan.target] >= _FAILURES_IN_A_ROW:
            plan.obstacle = f"the tool hung, or ended the server, {_FAILURES_IN_A_ROW} times in a row"
        elif not (plan.obstacle or is_revived):
            plan.obstacle = "the server could not be started again"
        if not plan.obstacle:
            self._server.send(plan.name, plan.arguments)
            return ExecutedCall(call, plan, old, self._ids.doubt(call.arguments))
        self._ledger.leave_out(call, plan.obstacle)
        if worked(call):
            self._judge.by_schema(call, plan)
            returned = [old.structured, old.readings] if old else None
            if plan.obstacle in MAY_WRITE or not self._planner.only_reads(plan.target):
                self._skipped_writes += 1
                for stem in set().union(*map(word_stems, (call.name, *call.arguments))):
                    self._written.store(stem, None)
                self._ids.skip_write(call.name, call.arguments, returned)
            else:
                self._ids.lose(call.name, returned)
        return None

    def _receive(self, attempt: ExecutedCall) -> ExecutedCall:
        call, old = attempt.call, attempt.old
        answer = attempt.answer = self._server.receive()
        new = attempt.new = read_outcome(answer.reply)
        has_failed = answer.failure in ("timeout", "lost")
        self._failures[attempt.plan.target] = (self._failures[attempt.plan.target] + 1) * has_failed
        if (
            old
            and old.error is None
            and new.error is None
            and not find_unmarked_error(old)
            and (said := find_unmarked_error(new))
        ):
            new = attempt.new = CallOutcome(said, UNMARKED)
        if old and old.error is None and new.error is None:
            pair = attempt.pair = ResultPair(call, *align_views(old, new, is_rendered=call.is_rendered))
            pair.is_affected, pair.skipped_writes = bool(attempt.doubt), self._skipped_writes
            pair.written, pair.doubt_about = self._written, self._ids.doubt
            self._ids.learn(call.name, pair.old, pair.new)
        elif old and old.error is None:
            self._ids.lose(call.name, [old.structured, old.readings])
        return attempt

    def _revive(self) -> bool:
        if self._server.is_down and not self._is_server_gone:
            self._ids.forget_state()
            try:
                self._server.restart()
            except McpverError:
                self._is_server_gone = True
        return not self._is_server_gone
