"""The parts of OpenCode's messages: from its database, from `opencode export`, or from `run --format json`."""

import re

from mcpver.replay.recorded_call import NEVER_RAN, RecordedCall
from mcpver.replay.transcripts.formats.client_errors import set_client_error
from mcpver.replay.transcripts.formats.reader import TranscriptReader, build_call, set_joined_text, set_result
from mcpver.replay.transcripts.unread import UNKNOWN_SHAPE
from mcpver.support.json_value import JsonObject, as_list, as_object, as_text, encode_json

# An MCP tool is named SERVER_TOOL. OpenCode's other tools have no underscore.
_OWN_TOOLS = frozenset(
    {
        "apply_patch",
        "list_mcp_resource_templates",
        "list_mcp_resources",
        "plan_enter",
        "plan_exit",
        "read_mcp_resource",
    }
)
_REFUSED = re.compile(r"The user rejected permission|The user has specified a rule|Tool execution aborted")
# A tool's error is stored exactly as a plugin's refusal is. Only the words of an SDK show that it is the server's.
_TOOL_ERROR = re.compile(
    r"Error (?:executing|calling) tool\b|(?:Input|Output) validation error|Unknown tool\b|MCP tool returned an error"
)
_BLOB_OMITTED = "[Binary MCP resource omitted: "


class OpenCodeReader(TranscriptReader):
    """Reads one call from each part of the type `tool`."""

    def take(self, value: JsonObject, line: int, prefix: str) -> bool:
        """Takes a part, an event that holds one, or an exported session."""
        if "callID" in value:
            parts = [value]
        elif "part" in value and "sessionID" in value:
            parts = [as_object(value["part"])]
        elif "messages" in value and "info" in value:
            parts = _list_exported_parts(value)
        else:
            return False
        for part in parts:
            if part.get("type") == "tool":
                self._take_tool_part(part, line)
            elif "callID" in part:
                self.calls.unread.add(line, UNKNOWN_SHAPE)
        return True

    def _take_tool_part(self, part: JsonObject, line: int) -> None:
        name, state = as_text(part.get("tool")), as_object(part.get("state"))
        if not (name and state):
            self.calls.unread.add(line, UNKNOWN_SHAPE)
            return
        if "_" not in name or name in _OWN_TOOLS:
            return
        # A forked session has copies of the parts under new ids, with the same times.
        started = as_object(state.get("time")).get("start")
        if self.calls.is_new(encode_json([part.get("callID"), name, started]).decode()):
            call = build_call(name, state.get("input"), line)
            call.client, call.has_joined_name = "opencode", True
            _set_outcome(call, state)
            self.calls.add(call)


def _list_exported_parts(session: JsonObject) -> list[JsonObject]:
    parts: list[JsonObject] = []
    for message in map(as_object, as_list(session["messages"])):
        parts += map(as_object, as_list(message.get("parts")))
    return parts


def _set_outcome(call: RecordedCall, state: JsonObject) -> None:
    status, output, error = state.get("status"), as_text(state.get("output")), as_text(state.get("error"))
    # Older versions write an error out with its class.
    error = error.removeprefix("Error: ")
    if status == "completed":
        if as_object(state.get("metadata")).get("truncated") or _BLOB_OMITTED in output:
            call.succeeded = True
        else:
            set_joined_text(call, output, separator="\n\n")
    elif status != "error" or _REFUSED.match(error):
        call.obstacle = NEVER_RAN
    elif _TOOL_ERROR.match(error):
        set_result(call, error, is_error=True)
    else:
        set_client_error(call, error)
