"""Sends the recorded calls in order. Each answer is judged while the server works on the next call."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Protocol

from msgspec.structs import replace

from mcpver.config.tables import ReplayConfig
from mcpver.replay.field_kinds import word_stems
from mcpver.replay.recorded_call import RecordedCall, has_worked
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
from mcpver.replay.runner.planning import MAY_WRITE, PreparedCall
from mcpver.replay.runner.profiles import ProfilePlanner
from mcpver.rewrite.results.conversion import ResultConversion
from mcpver.support.errors import McpverError
from mcpver.support.json_value import JsonObject
from mcpver.support.progress import track
from mcpver.support.recent_cache import RecentCache
from mcpver.transport.calling import ToolAnswer

# A tool that hangs every time would otherwise cost the timeout for each of its calls.
_FAILURES_IN_A_ROW = 3
_MOST_STEMS = 1_000


class ReplayTarget(Protocol):
    """The running server that the calls are sent to."""

    is_down: bool

    def restart(self) -> None:
        """Starts the server again. Raises McpverError if that fails."""

    def send(self, name: str, arguments: JsonObject) -> None:
        """Sends a call, without waiting for its answer."""

    def receive(self) -> ToolAnswer:
        """Waits for the answer to the last call."""


def check_calls(calls: Iterable[RecordedCall], planner: ProfilePlanner, options: ReplayConfig) -> CallJudge:
    """Checks the calls against the input schemas, and executes none."""
    judge = CallJudge(planner.tools, options, planner.old_tools)
    collector = judge.collector
    for call in track(calls, "Checking the recorded calls"):
        plan = planner.plan(call)
        collector.count_call(call, is_checked=plan.is_checked or bool(plan.refusal))
        if call.obstacle:
            collector.count_not_executed(call, call.obstacle)
        if (plan.refusal or plan.faults or plan.ignored) and has_worked(call):
            judge.judge_by_schema(call, plan)
    return judge


def _convert_result_back(executed: ExecutedCall) -> None:
    """Gives the new result the form that the recorded caller would get, so that like is compared with like."""
    branch = executed.plan.result_branch
    if branch is None or executed.new.error is not None:
        return
    conversion = ResultConversion(executed.call.name, branch, old_output=None)
    converted = conversion.apply(executed.answer.reply["result"])
    executed.new = read_outcome({"result": converted}, separator=executed.call.text_separator)
    executed.is_unconvertible = executed.new.error is not None


class ReplayRunner:
    """Executes recorded calls on a server, and hands the answers to the judge."""

    def __init__(
        self, connect: Callable[[str], ReplayTarget], planner: ProfilePlanner, judge: CallJudge
    ) -> None:
        """`connect` gives the server in a profile. It is asked once for each profile that gets a call."""
        self._connect, self._planner, self._judge, self._collector = connect, planner, judge, judge.collector
        self._servers: dict[str, ReplayTarget] = {}
        # How many calls each profile was sent.
        self.sent: Counter[str] = Counter()
        self._ids = IdTracker(planner.tools)
        self._failures: Counter[str] = Counter()
        self._skipped_writes = 0
        self._written: RecentCache[str, None] = RecentCache(_MOST_STEMS)
        self._gone_profiles: set[str] = set()

    def replay(self, calls: Iterable[RecordedCall]) -> None:
        """Executes the calls that may run, one at a time."""
        in_flight: ExecutedCall | None = None
        for call in track(calls, "Replaying the recorded calls"):
            old = None
            if call.reply:
                old = read_outcome(call.reply, is_rendered=call.is_rendered, separator=call.text_separator)
            # The next call may use an id from this answer, so it is sent only after the answer is read.
            answered = self._receive(in_flight) if in_flight else None
            in_flight = self._send(call, old)
            if answered:
                self._judge.judge_by_answer(answered)
        if in_flight:
            self._judge.judge_by_answer(self._receive(in_flight))

    def _send(self, call: RecordedCall, old: CallOutcome | None) -> ExecutedCall | None:
        """Sends a call. Returns None if it may not run."""
        self._restart_if_down()
        plan = self._planner.plan(self._update_ids(call))
        self._collector.count_call(call, is_checked=plan.is_checked or bool(plan.refusal))
        if not plan.obstacle:
            if self._failures[plan.target] >= _FAILURES_IN_A_ROW:
                plan.obstacle = f"the tool hung, or ended the server, {_FAILURES_IN_A_ROW} times in a row"
            elif plan.profile in self._gone_profiles:
                plan.obstacle = "the server could not be started again"
        if plan.obstacle:
            self._skip(call, plan, old)
            return None
        if plan.profile not in self._servers:
            self._servers[plan.profile] = self._connect(plan.profile)
        self._servers[plan.profile].send(plan.name, plan.arguments)
        self.sent[plan.profile] += 1
        return ExecutedCall(call, plan, old, self._ids.find_doubt(call.arguments))

    def _update_ids(self, call: RecordedCall) -> RecordedCall:
        forwarded = None
        if call.forwarded:
            name, arguments = call.forwarded
            forwarded = (name, self._ids.replace_ids(call.name, arguments))
        return replace(call, arguments=self._ids.replace_ids(call.name, call.arguments), forwarded=forwarded)

    def _skip(self, call: RecordedCall, plan: PreparedCall, old: CallOutcome | None) -> None:
        """Judges a call by its schema alone, and remembers what later calls will miss because it did not run."""
        self._collector.count_not_executed(call, plan.obstacle)
        if not has_worked(call):
            return
        self._judge.judge_by_schema(call, plan)
        returned = [old.structured, old.readings] if old else None
        if plan.obstacle in MAY_WRITE or not self._planner.only_reads(plan.target):
            self._skipped_writes += 1
            for name in (call.name, *call.arguments):
                for stem in word_stems(name):
                    self._written.store(stem, None)
            self._ids.skip_write(call.name, call.arguments, returned)
        else:
            self._ids.mark_lost(call.name, returned)

    def _receive(self, executed: ExecutedCall) -> ExecutedCall:
        """Waits for the answer to a call, and learns the new ids in it."""
        executed.answer = self._servers[executed.plan.profile].receive()
        executed.new = read_outcome(executed.answer.reply, separator=executed.call.text_separator)
        _convert_result_back(executed)
        if executed.answer.failure in ("timeout", "lost"):
            self._failures[executed.plan.target] += 1
        else:
            self._failures[executed.plan.target] = 0
        call, old = executed.call, executed.old
        if old is None or old.error is not None:
            return executed
        if executed.new.error is None and not find_unmarked_error(old):
            error = find_unmarked_error(executed.new)
            if error:
                executed.new = CallOutcome(error, UNMARKED)
        if executed.new.error is not None:
            self._ids.mark_lost(call.name, [old.structured, old.readings])
            return executed
        pair = ResultPair(call, *align_views(old, executed.new, is_rendered=call.is_rendered))
        pair.is_affected = bool(executed.doubt)
        pair.skipped_writes = self._skipped_writes
        pair.written = self._written
        pair.doubt_about = self._ids.find_doubt
        executed.pair = pair
        self._ids.learn(call.name, pair.old, pair.new)
        return executed

    def _restart_if_down(self) -> None:
        for profile, server in self._servers.items():
            if server.is_down and profile not in self._gone_profiles:
                self._ids.forget_state()
                try:
                    server.restart()
                except McpverError:
                    self._gone_profiles.add(profile)
