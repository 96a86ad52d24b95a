"""Codex's rollout files, and the output of `codex exec --json`."""

import re

from mcpver.clients.tool_names import CLAUDE_PREFIX
from mcpver.replay.recorded_call import NEVER_RAN, UNCONFIRMED, RecordedCall
from mcpver.replay.transcripts.formats.client_errors import set_client_error
from mcpver.replay.transcripts.formats.reader import CallQueue, TranscriptReader, build_call
from mcpver.replay.transcripts.unread import UNKNOWN_SHAPE
from mcpver.support.json_value import Json, JsonObject, as_object, as_text, encode_json
from mcpver.support.recent_cache import RecentCache

_CLIENT = "codex"
_RECORD_TYPES = ("session_meta", "turn_context", "event_msg", "response_item", "compacted")
_EXEC_ITEM_EVENTS = ("item.started", "item.updated", "item.completed")
_ATTEMPTED = "tool call error:"
_REFUSED = re.compile(r"Tool call blocked|unsupported call|aborted")
# Codex drops the middle of a long result, and media that its model cannot take.
_LEFT_OUT = re.compile(rb"\d (?:chars|tokens|bytes) truncated|<(?:image|audio) content omitted because")
_MOST_OPEN_REQUESTS = 1_000


class CodexReader(TranscriptReader):
    """Reads the item that ends each MCP call. It has the server's own names and its whole result."""

    def __init__(self, calls: CallQueue) -> None:
        super().__init__(calls)
        self._is_a_rollout = False
        # What the model asked for, by call id. A request that a hook refuses gets no item.
        self._requests: RecentCache[str, JsonObject] = RecentCache(_MOST_OPEN_REQUESTS)

    def take(self, value: JsonObject, line: int, prefix: str) -> bool:
        """Takes any record of a rollout, and the events of `codex exec` that hold an item."""
        kind = value.get("type")
        if kind in _EXEC_ITEM_EVENTS and "type" in as_object(value.get("item")):
            if kind == "item.completed" and value["item"]["type"] == "mcp_tool_call":
                self._add_item(value["item"], line)
            return True
        if "payload" not in value or not (self._is_a_rollout or kind in _RECORD_TYPES):
            return False
        self._is_a_rollout = True
        self._take_payload(as_object(value["payload"]), line)
        return True

    def _take_payload(self, payload: JsonObject, line: int) -> None:
        kind, item = payload.get("type"), as_object(payload.get("item"))
        call_id = as_text(payload.get("call_id"))
        if kind == "function_call" and _spell_request(payload).startswith(CLAUDE_PREFIX):
            self._requests.store(call_id, payload)
        elif kind == "function_call_output" and call_id in self._requests:
            self._add_request_without_item(self._requests.pop(call_id), payload.get("output"), line)
        elif kind == "mcp_tool_call_end":
            self._take_rollout_item(_convert_end_event(payload), line)
        elif item.get("type") == "McpToolCall" and kind != "item_started":
            self._take_rollout_item(item, line)

    def _take_rollout_item(self, item: JsonObject, line: int) -> None:
        request = self._requests.pop(as_text(item.get("id")), {})
        if self._is_new(request, item.get("id"), item.get("duration")):
            self._add_item(item, line)

    def _is_new(self, request: JsonObject, call_id: Json, duration: Json = None) -> bool:
        """Whether a call has not been read before. A forked session repeats its parent's calls.

        Some models number their calls from 1 in each session, so the call's id alone does not say.
        """
        if not call_id:
            return True
        return self.calls.is_new(encode_json([call_id, request.get("id") or duration]).decode())

    def _add_item(self, item: JsonObject, line: int) -> None:
        server, tool = as_text(item.get("server")), as_text(item.get("tool"))
        if not (server and tool):
            self.calls.unread.add(line, UNKNOWN_SHAPE)
            return
        call = build_call(tool, item.get("arguments"), line)
        call.server, call.client = server, _CLIENT
        error = as_text(as_object(item.get("error")).get("message"))
        if isinstance(item.get("result"), dict):
            _set_whole_result(call, item["result"], has_failed=item.get("status") == "failed")
        elif error.startswith(_ATTEMPTED):
            set_client_error(call, error)
        else:
            call.obstacle = NEVER_RAN
        self.calls.add(call)

    def _add_request_without_item(self, request: JsonObject, output: Json, line: int) -> None:
        if not self._is_new(request, request.get("call_id")):
            return
        name = _spell_request(request).removeprefix(CLAUDE_PREFIX).replace("__", "_", 1)
        call = build_call(name, request.get("arguments"), line)
        call.client, call.has_joined_name = _CLIENT, True
        call.obstacle = NEVER_RAN if _REFUSED.match(as_text(output)) else UNCONFIRMED
        self.calls.add(call)


def _spell_request(request: JsonObject) -> str:
    """Gives `mcp__SERVER__TOOL` for a request to an MCP tool. Older versions have no namespace."""
    namespace, name = as_text(request.get("namespace")), as_text(request.get("name"))
    return f"{namespace.removesuffix('__')}__{name}" if namespace else name


def _convert_end_event(event: JsonObject) -> JsonObject:
    """Gives the item for the event with which older versions end a call."""
    outcome = as_object(event.get("result"))
    return as_object(event.get("invocation")) | {
        "id": event.get("call_id"),
        "duration": event.get("duration"),
        "result": outcome.get("Ok"),
        "error": {"message": outcome.get("Err")},
    }


def _set_whole_result(call: RecordedCall, logged: JsonObject, *, has_failed: bool) -> None:
    result = {key: value for key, value in logged.items() if value is not None}
    if "structured_content" in result:
        result["structuredContent"] = result.pop("structured_content")
    if has_failed:
        result["isError"] = True
    if not result.get("isError") and _LEFT_OUT.search(encode_json(result, sort=False)):
        call.succeeded = True
    else:
        call.reply = {"result": result}
