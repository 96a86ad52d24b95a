"""Follows each request to its reply: picks the view, edits the result, and counts and records the call."""

import time
from collections.abc import Callable, Sequence
from datetime import datetime
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Protocol

from msgspec import Struct

from mcpver.protocol.http_headers import Headers
from mcpver.protocol.meta_keys import CLIENT_INFO, REPLAYED
from mcpver.protocol.replies import RpcReply
from mcpver.rewrite import notices, rewriter
from mcpver.rewrite.calls import ResolvedCall
from mcpver.rewrite.rewriter import RequestHandling, Rewriter
from mcpver.rewrite.server_lists import MayAskServer
from mcpver.rewrite.usage_counts import OTHER, UsageKey
from mcpver.serve.runtime.callers import CallerLabeller, clean_label, list_credentials, read_client_name
from mcpver.serve.runtime.catalogues import CallerCatalogues
from mcpver.support.json_value import Json, JsonObject, as_object, as_text
from mcpver.support.recent_cache import RecentCache
from mcpver.usage.counter import LabelLimit

if TYPE_CHECKING:
    from mcpver.serve.runtime.recording import Recorder

_TASK_RESULTS = ("tasks/get", "tasks/result")
TASK_NOTIFICATIONS = ("notifications/tasks", "notifications/tasks/status")
# Any other request passes without a look.
METHODS = rewriter.METHODS | {*_TASK_RESULTS}
_MAX_TASKS = 10_000
_MAX_UNLISTED_NAMES = 100


class UsageCounter(Protocol):
    """Somewhere that calls are counted, such as the usage database or the Prometheus metrics."""

    def add(self, use: UsageKey) -> None: ...

    def close(self) -> None: ...


class Peer(Struct, kw_only=True):
    """A client: for as long as it is connected over stdio, or for one HTTP request."""

    rewriter: Rewriter
    client: str = ""
    # The id of its session, within which the ids of its tasks are unique.
    session: str = ""
    headers: Headers | None = None
    # Of the request's URL.
    query: str = ""


class Runtime:
    """The state that outlives a request: the rewriters, running tasks, usage counters and the recorder."""

    def __init__(
        self,
        main: Rewriter,
        *,
        server: str,
        tools: Sequence[str],
        client_pins: Sequence[tuple[str, Rewriter]],
        counters: Sequence[UsageCounter],
        recorder: "Recorder | None",
        labeller: CallerLabeller,
        now: Callable[[], datetime],
        warn: Callable[[str], None],
    ) -> None:
        self.main, self.client_pins, self.warn = main, client_pins, warn
        self.server, self.recorder, self.now = server, recorder, now
        self.tasks: RecentCache[tuple[str, str], Exchange] = RecentCache(_MAX_TASKS)
        self._counters, self._labeller = counters, labeller
        self._known_names = {("tool", name) for name in tools}
        self._catalogues = CallerCatalogues()
        self._unlisted_names = LabelLimit(_MAX_UNLISTED_NAMES)

    def identify_client(self, peer: Peer, info: Json) -> None:
        """Notes the `clientInfo` of a legacy handshake, and pins the client if a pattern matches it.

        Modern clients are never pinned this way, because a modern list may not vary by connection.
        """
        peer.client = read_client_name(info)
        if peer.rewriter is not self.main:
            return
        name = as_text(as_object(info).get("name")).lower()
        version = as_text(as_object(info).get("version")).lower()
        for pattern, pinned in self.client_pins:
            if fnmatchcase(name, pattern.lower()) or fnmatchcase(f"{name}/{version}", pattern.lower()):
                peer.rewriter = pinned
                return

    def begin_exchange(
        self, peer: Peer, method: str, params: JsonObject, *, is_only_client: bool = False
    ) -> MayAskServer["Exchange"]:
        """Decides how a request is handled, and returns the exchange that will see its reply."""
        if method in _TASK_RESULTS:
            task = self.tasks.get((peer.session, as_text(params.get("taskId"))))
            if task is None:
                return Exchange(self, peer, params, RequestHandling())
            edit = task.on_reply if method == "tasks/result" else task.on_task_status
            handling = RequestHandling(edit=edit, result_conversion=task.handling.result_conversion)
            return Exchange(self, peer, params, handling)
        if method == "initialize":
            self.identify_client(peer, params.get("clientInfo"))
        view = peer.rewriter.view
        if is_only_client:
            catalogue = self._catalogues.find_for_only_client(view)
        else:
            catalogue = self._catalogues.find(view, peer.headers or {"user-agent": peer.client}, peer.query)
        handling = yield from peer.rewriter.decide(
            method, params, catalogue, peer.headers, is_only_client=is_only_client
        )
        return Exchange(self, peer, params, handling)

    def on_task_notification(self, peer: Peer, params: JsonObject) -> JsonObject | None:
        """Edits the result in a task's notification. Returns None if its params stay as they are."""
        task = self.tasks.get((peer.session, as_text(params.get("taskId"))))
        edited = task.on_task_status({"result": params}) if task else None
        return as_object(edited["result"]) if edited else None

    def can_count_before_reply(self, peer: Peer, call: ResolvedCall) -> bool:
        """Whether a call's name is known to exist.

        A caller can make any name up, so a name that nothing lists is counted as itself only if the call works.
        """
        key = (call.kind, call.target)
        return (
            bool(call.entry)
            or not self._counters
            or key in self._known_names
            or key in peer.rewriter.known.schemas
        )

    def count_call(self, peer: Peer, client: str, call: ResolvedCall, *, has_worked: bool = False) -> None:
        """Counts a call, and each old parameter and conversion that it used."""
        tool = call.target
        if not self.can_count_before_reply(peer, call):
            tool = self._unlisted_names.admit(clean_label(tool)) if has_worked else OTHER
            if tool != OTHER:
                self._known_names.add((call.kind, tool))
        old_name = call.old_name
        # Only deprecated use is attributed to a caller.
        caller = ""
        if peer.headers and (old_name or call.old_parameters):
            caller = self._labeller.label(peer.headers)
        uses = call.list_parameter_uses()
        for counter in self._counters:
            counter.add(UsageKey(call.kind, tool, old_name, "", client, caller if old_name else ""))
            for use in uses:
                counter.add(UsageKey(call.kind, tool, use.old_name, use.old_param, client, caller))

    def close_counters(self) -> None:
        """Writes out the counts that are still in memory."""
        for counter in self._counters:
            counter.close()

    def close(self) -> None:
        """Writes out the remaining counts and recorded calls."""
        self.close_counters()
        if self.recorder:
            self.recorder.close()


class Exchange:
    """One request on its way to the server and back. Its call is counted once and recorded once."""

    def __init__(self, runtime: Runtime, peer: Peer, params: JsonObject, handling: RequestHandling) -> None:
        self.handling, self._runtime, self._peer, self._call = handling, runtime, peer, handling.call
        self._is_uncounted = self._is_unrecorded = False
        meta = as_object(params.get("_meta"))
        if self._call and REPLAYED not in meta:
            self._client = read_client_name(meta.get(CLIENT_INFO)) or peer.client
            # The rounds of one call repeat it.
            self._is_a_later_round = "requestState" in params or "inputResponses" in params
            self._is_uncounted = not self._is_a_later_round
            self._is_unrecorded = bool(runtime.recorder) and self._call.kind == "tool"
            self._started = time.monotonic()

    @property
    def needs_reply(self) -> bool:
        """Whether the reply must go through `on_reply`. If not, a proxy relays it without parsing it."""
        return bool(
            self.handling.edit
            or self.handling.result_conversion
            or self._is_uncounted
            or self._is_unrecorded
            or (self._call and self._call.notices)
        )

    def admit(self) -> None:
        """Counts the call, once it is clear that the server did not reject the caller's credentials."""
        call, answer = self._call, self.handling.answer
        if call and self._is_uncounted and (answer or self._runtime.can_count_before_reply(self._peer, call)):
            self._is_uncounted = False
            self._runtime.count_call(self._peer, self._client, call)
        if answer:
            self._record(answer)

    def on_reply(self, reply: RpcReply) -> RpcReply | None:
        """Counts and records the call, and returns the edited reply, or None if it stays as it is."""
        call = self._call
        if call is None:
            return self.handling.edit(reply) if self.handling.edit else None
        result = as_object(reply.get("result"))
        if self._is_uncounted:
            self._is_uncounted = False
            self._runtime.count_call(
                self._peer, self._client, call, has_worked=bool(result) and not result.get("isError")
            )
        result_type = result.get("resultType") or "complete"
        task = result if result_type == "task" and "taskId" in result else as_object(result.get("task"))
        if "taskId" in task and "content" not in result:
            self._runtime.tasks.store((self._peer.session, as_text(task["taskId"])), self)
            return None
        if result_type != "complete":
            return None
        self._record(reply)
        if "result" not in reply:
            return None
        conversion = self.handling.result_conversion
        edited = conversion.apply(result) if conversion else result
        if call.notices:
            has_room = self.handling.has_room_for_notice
            edited = notices.add_to_result(call.kind, edited, call.notices, has_room=has_room)
        return None if edited is result else {"result": edited}

    def abandon(self) -> None:
        """Records a forwarded call whose reply will not be seen. It may have run all the same."""
        self._record({})

    def on_task_status(self, reply: RpcReply) -> RpcReply | None:
        """Handles the status of the task that this call started, which may hold the call's result."""
        status = as_object(reply.get("result"))
        outcome = {key: status[key] for key in ("result", "error") if isinstance(status.get(key), dict)}
        edited = self.on_reply(outcome) if outcome else None
        return {"result": status | edited} if edited else None

    def _record(self, reply: RpcReply) -> None:
        call, runtime = self._call, self._runtime
        if not (call and runtime.recorder and self._is_unrecorded):
            return
        self._is_unrecorded = False
        record: JsonObject = {
            "time": runtime.now().isoformat(),
            "duration_ms": round(1000 * (time.monotonic() - self._started), 1),
            "server": runtime.server,
            "client": self._client,
            "name": call.name,
            "arguments": {} if call.arguments is None else call.arguments,
        }
        if call.refusal:
            record["refused"] = True
        elif call.is_rewritten:
            record["forwarded"] = {"name": call.target, "arguments": call.forwarded or {}}
        if self._is_a_later_round:
            record["interactive"] = True
        record |= {key: reply[key] for key in ("result", "error") if key in reply}
        try:
            runtime.recorder.add(record, list_credentials(self._peer.headers or {}))
        except (TypeError, ValueError, RecursionError):
            runtime.warn("a call could not be recorded, because it is not plain JSON")
