"""What every shell shares: the view for each caller, and each request's way from plan to reply."""

import time
from collections.abc import Callable, Sequence
from datetime import datetime
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Protocol

from msgspec import Struct

from mcpver.protocol.headers import Headers
from mcpver.protocol.meta_keys import REPLAYED
from mcpver.protocol.replies import ENVELOPE, RpcReply
from mcpver.rewrite import notices, rewriter
from mcpver.rewrite.calls import ResolvedCall
from mcpver.rewrite.rewriter import MayAskServer, RequestHandling, Rewriter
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
    def __init__(
        self,
        main: Rewriter,
        *,
        server: str,
        tools: Sequence[str],
        client_pins: Sequence[tuple[str, Rewriter]],
        tallies: Sequence[UsageCounter],
        recorder: "Recorder | None",
        labeller: CallerLabeller,
        now: Callable[[], datetime],
        warn: Callable[[str], None],
    ) -> None:
        self.main, self.client_pins, self.warn = main, client_pins, warn
        self.server, self.recorder, self.now = server, recorder, now
        self.tasks: RecentCache[tuple[str, str], Exchange] = RecentCache(_MAX_TASKS)
        self._tallies, self._labeller = tallies, labeller
        self._served = {("tool", name) for name in tools}
        self._catalogues = CallerCatalogues()
        self._unlisted = LabelLimit(_MAX_UNLISTED_NAMES)

    def greet(self, peer: Peer, info: Json) -> None:
        """For the `clientInfo` of a legacy handshake. A modern list may not vary by connection."""
        name, version = (as_text(as_object(info).get(key)).lower() for key in ("name", "version"))
        pins = (
            pinned
            for pattern, pinned in self.client_pins
            if fnmatchcase(name, pattern.lower()) or fnmatchcase(f"{name}/{version}", pattern.lower())
        )
        peer.client = read_client_name(info)
        peer.rewriter = next(pins, peer.rewriter) if peer.rewriter is self.main else peer.rewriter

    def begin(
        self, peer: Peer, method: str, params: JsonObject, *, is_alone: bool = False
    ) -> MayAskServer["Exchange"]:
        if method in _TASK_RESULTS:
            task = self.tasks.get((peer.session, as_text(params.get("taskId"))))
            edit = (task.on_reply if method == "tasks/result" else task.on_task_status) if task else None
            return Exchange(self, peer, params, RequestHandling(edit=edit))
        if method == "initialize":
            self.greet(peer, params.get("clientInfo"))
        view = peer.rewriter.view
        if is_alone:
            catalogue = self._catalogues.find_only(view)
        else:
            catalogue = self._catalogues.find(view, peer.headers or {"user-agent": peer.client}, peer.query)
        plan = yield from peer.rewriter.plan(method, params, catalogue, peer.headers, is_alone=is_alone)
        return Exchange(self, peer, params, plan)

    def on_task_news(self, peer: Peer, params: JsonObject) -> JsonObject | None:
        """The params of a notification, if they are to change."""
        task = self.tasks.get((peer.session, as_text(params.get("taskId"))))
        edited = task.on_task_status({"result": params}) if task else None
        return as_object(edited["result"]) if edited else None

    def is_counted_at_once(self, peer: Peer, call: ResolvedCall) -> bool:
        """A caller can make any name up. One that nothing lists is counted as itself only if it works."""
        key = (call.kind, call.target)
        return (
            bool(call.entry) or not self._tallies or key in self._served or key in peer.rewriter.known.schemas
        )

    def count(self, peer: Peer, client: str, call: ResolvedCall, *, has_worked: bool = False) -> None:
        tool = call.target
        if not self.is_counted_at_once(peer, call):
            tool = self._unlisted.admit(clean_label(tool)) if has_worked else OTHER
            self._served |= {(call.kind, tool)} - {(call.kind, OTHER)}
        old_name = call.entry.old_name if call.entry else ""
        caller = (
            self._labeller.label(peer.headers) if peer.headers and (old_name or call.old_parameters) else ""
        )
        for tally in self._tallies:
            tally.add(UsageKey(call.kind, tool, old_name, "", client, caller if old_name else ""))
            for parameter in call.old_parameters:
                tally.add(UsageKey(call.kind, tool, old_name, parameter, client, caller))

    def close_tallies(self) -> None:
        for tally in self._tallies:
            tally.close()

    def close(self) -> None:
        self.close_tallies()
        if self.recorder:
            self.recorder.close()


class Exchange:
    """One request that a plan was made for."""

    def __init__(self, runtime: Runtime, peer: Peer, params: JsonObject, plan: RequestHandling) -> None:
        self.plan, self._runtime, self._peer, self._call = plan, runtime, peer, plan.call
        self._is_uncounted = self._is_unrecorded = False
        meta = as_object(params.get("_meta"))
        if self._call and REPLAYED not in meta:
            self._client = read_client_name(meta.get(f"{ENVELOPE}clientInfo")) or peer.client
            # The rounds of one call repeat it.
            self._is_a_later_round = "requestState" in params or "inputResponses" in params
            self._is_uncounted = not self._is_a_later_round
            self._is_unrecorded = bool(runtime.recorder) and self._call.kind == "tool"
            self._started = time.monotonic()

    @property
    def needs_reply(self) -> bool:
        return bool(
            self.plan.edit or self._is_uncounted or self._is_unrecorded or (self._call and self._call.notices)
        )

    def admit(self) -> None:
        """The caller was not turned away for its credentials, so its call counts."""
        call, answer = self._call, self.plan.answer
        if call and self._is_uncounted and (answer or self._runtime.is_counted_at_once(self._peer, call)):
            self._is_uncounted = False
            self._runtime.count(self._peer, self._client, call)
        if answer:
            self._record(answer)

    def on_reply(self, reply: RpcReply) -> RpcReply | None:
        """None where the reply stays as it is."""
        call = self._call
        if call is None:
            return self.plan.edit(reply) if self.plan.edit else None
        result = as_object(reply.get("result"))
        if self._is_uncounted:
            self._is_uncounted = False
            self._runtime.count(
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
        if not call.notices or "result" not in reply:
            return None
        has_room = self.plan.has_room_for_notice
        return {"result": notices.add_to_result(call.kind, result, call.notices, has_room=has_room)}

    def abandon(self) -> None:
        """Records a forwarded call whose reply will not be seen. It may have run all the same."""
        self._record({})

    def on_task_status(self, reply: RpcReply) -> RpcReply | None:
        status = as_object(reply.get("result"))
        outcome = {key: status[key] for key in ("result", "error") if isinstance(status.get(key), dict)}
        edited = self.on_reply(outcome) if outcome else None
        return edited and {"result": status | edited}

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
