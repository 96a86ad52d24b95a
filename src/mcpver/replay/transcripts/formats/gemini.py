"""Gemini CLI's chats: a line for each change of a message, or in older versions one document."""

import re

from mcpver.replay.recorded_call import NEVER_RAN, REWRITTEN, UNCONFIRMED, RecordedCall
from mcpver.replay.transcripts.formats.client_errors import set_client_error
from mcpver.replay.transcripts.formats.reader import (
    TranscriptReader,
    build_call,
    mark_as_sent,
    set_joined_text,
)
from mcpver.support.json_value import Json, JsonObject, as_list, as_object, as_text, parse_json_at

_MCP_PREFIX = "mcp_"
_EDITS = frozenset({"$set", "$patch", "$rewindTo"})
# `name` is respelled and may be cut. The display name has the tool and the server as they are.
_DISPLAY_NAME = re.compile(r"(\S{1,1000}) \((.{1,200}) MCP Server\)")
_FINISHED = ("success", "error", "cancelled")
_TOOL_ERROR = re.compile(r"MCP tool '.{1,1000}?' reported tool error for function call: ")
_BEFORE_RESPONSE = " with response: "
_RESULT_BLOCKED = "Tool result blocked"
_OPENING, _CLOSING = "<untrusted_context>\n", "\n</untrusted_context>"
# What Gemini CLI writes in place of a block that is not text.
_NOTE = re.compile(r"\[Tool '.*\]|\[SYSTEM: Binary content .*\]|Resource Link: .*")
_HOOK_CONTEXT = "<hook_context>"
_INPUT_REWRITTEN = "[System] Tool input parameters"


class GeminiReader(TranscriptReader):
    """Reads the `toolCalls` of each message. A message is written again whenever one of its calls moves on."""

    def take(self, value: JsonObject, line: int, prefix: str) -> bool:
        """Takes a message of the model, a whole chat, or an edit of the chat."""
        if value.get("type") == "gemini":
            messages = [value]
        elif "projectHash" in value:
            messages = as_list(value.get("messages"))
        elif not _EDITS.isdisjoint(value):
            # A patch only changes what the model is shown later. A call that was rewound has still run.
            messages = as_list(as_object(value.get("$set")).get("messages"))
        else:
            return False
        for message in map(as_object, messages):
            for record in as_list(message.get("toolCalls")):
                self._take_call(as_text(message.get("id")), as_object(record), line)
        return True

    def _take_call(self, message_id: str, record: JsonObject, line: int) -> None:
        key = f"{message_id} {as_text(record.get('id'))}".strip()
        call = self.calls.open.get(key)
        if call is None:
            call = _build_call(record, line)
            if call is None or not self.calls.is_new(key):
                return
            self.calls.add(call, awaits=key)
        if record.get("status") in _FINISHED:
            self.calls.close(key)
            # The user may have edited the arguments before allowing the call.
            call.arguments = build_call(call.name, record.get("args"), line).arguments
            _set_outcome(call, record)


def _build_call(record: JsonObject, line: int) -> RecordedCall | None:
    """Builds a call that has not run yet. None for a tool of Gemini CLI's own."""
    name = as_text(record.get("name"))
    if shown := _DISPLAY_NAME.fullmatch(as_text(record.get("displayName"))):
        call = build_call(shown[1], record.get("args"), line)
        call.server = shown[2]
    elif name.startswith(_MCP_PREFIX):
        call = build_call(name.removeprefix(_MCP_PREFIX), record.get("args"), line)
        call.has_joined_name = True
    else:
        return None
    call.client, call.obstacle = "gemini-cli", NEVER_RAN
    return call


def _set_outcome(call: RecordedCall, record: JsonObject) -> None:
    response = _find_response(record.get("result"))
    error = as_text(response.get("error"))
    if record["status"] == "success":
        _set_output(call, as_text(response.get("output")), record.get("resultDisplay"))
    elif record["status"] == "error" and (lead := _TOOL_ERROR.match(error)):
        _set_tool_error(call, error, lead.end())
    elif error.startswith(_RESULT_BLOCKED):
        call.obstacle = UNCONFIRMED


def _find_response(parts: Json) -> JsonObject:
    for part in map(as_object, as_list(parts)):
        if "functionResponse" in part:
            return as_object(as_object(part["functionResponse"]).get("response"))
    return {}


def _set_output(call: RecordedCall, output: str, displayed: Json) -> None:
    *wrapped, rest = output.split(_CLOSING)
    if _INPUT_REWRITTEN in rest:
        call.obstacle = REWRITTEN
        return
    mark_as_sent(call)
    texts = _unwrap_texts(wrapped, rest.partition(_HOOK_CONTEXT)[0])
    if texts is not None:
        set_joined_text(call, "\n".join(texts), separator="\n")
    elif output == displayed:
        # Older versions wrap nothing.
        set_joined_text(call, output, separator="\n")
    else:
        call.succeeded = True


def _unwrap_texts(wrapped: list[str], rest: str) -> list[str] | None:
    """Gives the server's texts. None if other words stand around them, as they do after a cut or a summary."""
    texts, outside = [], [rest]
    for piece in wrapped:
        before, _, text = piece.partition(_OPENING)
        outside.append(before)
        texts.append(text.replace("&lt;/untrusted_context&gt;", "</untrusted_context>"))
    lines = filter(None, "\n".join(outside).split("\n"))
    return texts if all(map(_NOTE.fullmatch, lines)) else None


def _set_tool_error(call: RecordedCall, error: str, start_of_request: int) -> None:
    """Reads the server's answer out of the error, which quotes the request and then the answer as JSON."""
    mark_as_sent(call)
    try:
        _, end_of_request = parse_json_at(error, start_of_request)
        parts, _ = parse_json_at(error, end_of_request + len(_BEFORE_RESPONSE))
    except ValueError:
        call.reply = {"error": {"message": error}}
        return
    answer = _find_response(parts)
    if "error" in answer:
        set_client_error(call, as_text(as_object(answer["error"]).get("message")))
    else:
        call.reply = {"result": answer | {"isError": True}}
