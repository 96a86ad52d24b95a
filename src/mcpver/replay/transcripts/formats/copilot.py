"""The `events.jsonl` of a Copilot CLI session."""

import re

from mcpver.replay.recorded_call import NEVER_RAN, UNCONFIRMED, RecordedCall
from mcpver.replay.transcripts.formats.client_errors import set_client_error
from mcpver.replay.transcripts.formats.reader import (
    TranscriptReader,
    build_call,
    mark_as_sent,
    set_joined_text,
    set_result,
)
from mcpver.replay.transcripts.unread import UNKNOWN_SHAPE
from mcpver.support.json_value import JsonObject, as_object, as_text

_START, _COMPLETE = "tool.execution_start", "tool.execution_complete"
_EVENT_TYPE = re.compile(r"(?:session|system|user|assistant|hook|permission|subagent)\.\w+")
_REFUSAL_CODES = ("denied", "rejected")
_FROM_A_SERVER = re.compile(r"MCP server '.{1,200}?': ")
_FROM_THE_LIBRARY = re.compile(r"McpError: |(?:Error: )?Not connected")
_CUT = re.compile(r"^Output too large to read at once|<output too long - dropped ")


class CopilotReader(TranscriptReader):
    """Pairs the start of each MCP call with its completion. Copilot CLI logs the start before it asks."""

    def take(self, value: JsonObject, line: int, prefix: str) -> bool:
        """Takes any event of a session, also one that holds no call."""
        if "data" not in value:
            return False
        kind, data = as_text(value.get("type")), as_object(value["data"])
        if kind == _START:
            self._take_start(data, as_text(value.get("timestamp")), line)
        elif kind == _COMPLETE:
            if call := self.calls.close(as_text(data.get("toolCallId"))):
                _set_outcome(call, data)
        else:
            return "parentId" in value or bool(_EVENT_TYPE.fullmatch(kind))
        return True

    def _take_start(self, start: JsonObject, time: str, line: int) -> None:
        server, tool = as_text(start.get("mcpServerName")), as_text(start.get("mcpToolName"))
        call_id = as_text(start.get("toolCallId"))
        if not server:
            return
        if not (tool and call_id):
            self.calls.unread.add(line, UNKNOWN_SHAPE)
        elif self.calls.is_new(f"{call_id} {time}"):
            call = build_call(tool, start.get("arguments"), line)
            call.server, call.client, call.obstacle = server, "copilot-cli", NEVER_RAN
            self.calls.add(call, awaits=call_id)


def _set_outcome(call: RecordedCall, completion: JsonObject) -> None:
    if completion.get("success") is True:
        mark_as_sent(call)
        _set_success(call, as_object(completion.get("result")))
    else:
        details = as_object(as_object(completion.get("toolTelemetry")).get("properties"))
        _set_failure(call, as_object(completion.get("error")), details)


def _set_success(call: RecordedCall, result: JsonObject) -> None:
    text = as_text(result.get("content"))
    if result.get("structuredContent") is not None:
        # The text has a copy of it mixed in, so only this part is as the server gave it.
        call.reply, call.is_rendered = {"result": {"structuredContent": result["structuredContent"]}}, True
    elif result.get("detailedContent", text) != text or _CUT.search(text):
        # The text for the screen differs when a hook or a limit has changed the text for the model.
        call.succeeded = True
    else:
        set_joined_text(call, text, separator="")


def _set_failure(call: RecordedCall, error: JsonObject, details: JsonObject) -> None:
    if error.get("code") in _REFUSAL_CODES or details.get("failure_stage", "invoke") != "invoke":
        return
    message = as_text(error.get("message"))
    lead = _FROM_A_SERVER.match(message)
    if lead is None:
        call.obstacle = UNCONFIRMED
        return
    message = message[lead.end() :]
    if details.get("failure_category", "server_error") != "server_error" or _FROM_THE_LIBRARY.match(message):
        set_client_error(call, message)
    else:
        mark_as_sent(call)
        set_result(call, message, is_error=True)
