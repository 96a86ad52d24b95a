"""A log of JSON-RPC messages: bare, after a logger's prefix, or inside a wrapper object."""

import re

from mcpver.protocol.meta_keys import CLIENT_INFO, SERVER_INFO
from mcpver.replay.recorded_call import INTERACTIVE
from mcpver.replay.transcripts.formats.reader import CallQueue, TranscriptReader, build_call
from mcpver.replay.transcripts.unread import UNKNOWN_SHAPE
from mcpver.support.json_value import JsonObject, as_object, as_text, encode_json
from mcpver.support.recent_cache import RecentCache

_WRAPPERS = ("request", "response", "message", "msg", "payload", "data", "body")
_QUESTIONS = ("sampling/createMessage", "elicitation/create")
_ONLY_IN_A_TOOL_RESULT = frozenset({"content", "structuredContent", "isError", "resultType", "task"})
# As Claude Desktop writes it: TIME [server] [info] Message from client.
_SERVER_IN_PREFIX = re.compile(r"\[([^\]]{1,100})\] \[(?:info|debug)\] Message from")
_MOST_OTHER_REQUESTS = 1_000


class JsonRpcReader(TranscriptReader):
    """Pairs each tools/call request with its reply, by server, session and id."""

    def __init__(self, calls: CallQueue) -> None:
        super().__init__(calls)
        self._server = self._client = ""
        # Each side numbers its own requests, so a reply's id may be that of one of these too.
        self._other_requests: RecentCache[tuple[str, bytes], None] = RecentCache(_MOST_OTHER_REQUESTS)

    def take(self, value: JsonObject, line: int, prefix: str) -> bool:
        """Takes a message, or an object that wraps one."""
        if _is_message(value):
            messages, stream = [value], ""
        elif value.keys().isdisjoint(_WRAPPERS):
            return False
        else:
            messages = [value[key] for key in _WRAPPERS if key in value and _is_message(value[key])]
            if not messages:
                return False
            stream = as_text(value.get("session", value.get("session_id", value.get("sessionId"))))
        # A server's other output often stands between its messages.
        self.calls.unread.is_a_log = True
        named = _SERVER_IN_PREFIX.search(prefix)
        server = named[1] if named else as_text(value.get("server"))
        for message in messages:
            key = (server + stream, encode_json(message.get("id")))
            if _is_malformed_call(message):
                self.calls.unread.add(line, UNKNOWN_SHAPE)
            elif "method" not in message:
                self._take_reply(key, message)
            elif "id" in message:
                self._take_request(key, message, line, server)
        return True

    def _take_request(self, key: tuple[str, bytes], request: JsonObject, line: int, server: str) -> None:
        method, params = request["method"], as_object(request.get("params"))
        client = params.get("clientInfo") or as_object(params.get("_meta")).get(CLIENT_INFO)
        self._client = as_text(as_object(client).get("name")) or self._client
        if method != "tools/call":
            self._other_requests.store(key, None)
            if method in _QUESTIONS:
                # The log does not say which of the open calls caused the question.
                for waiting in self.calls.open.values():
                    waiting.obstacle = INTERACTIVE
            return
        call = build_call(params["name"], params.get("arguments"), line)
        call.server, call.client = server or self._server, self._client
        if "requestState" in params or "inputResponses" in params:
            call.obstacle = INTERACTIVE
        self.calls.add(call, awaits=key)

    def _take_reply(self, key: tuple[str, bytes], reply: JsonObject) -> None:
        result = as_object(reply.get("result"))
        info = result.get("serverInfo") or as_object(result.get("_meta")).get(SERVER_INFO)
        self._server = as_text(as_object(info).get("name")) or self._server
        is_from_a_tool = not _ONLY_IN_A_TOOL_RESULT.isdisjoint(result) and "role" not in result
        if key in self._other_requests and not (is_from_a_tool and key in self.calls.open):
            del self._other_requests[key]
        elif call := self.calls.close(key):
            if result.get("resultType") == "input_required":
                call.obstacle = INTERACTIVE
            elif result.get("resultType") != "task" and "task" not in result:
                call.reply = reply


def _is_malformed_call(message: JsonObject) -> bool:
    if message.get("method") != "tools/call":
        return False
    return "id" not in message or not as_text(as_object(message.get("params")).get("name"))


def _is_message(value: object) -> bool:
    return isinstance(value, dict) and (
        "jsonrpc" in value or ("id" in value and "method" in value and "params" in value)
    )
