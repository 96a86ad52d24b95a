"""A line for each call, with `name`, `arguments` and `result`. The proxy's recordings are these, with more keys."""

from mcpver.clients.tool_names import split_mcp_name
from mcpver.replay.recorded_call import INTERACTIVE, NEVER_RAN
from mcpver.replay.transcripts.formats.reader import (
    TranscriptReader,
    build_call,
    set_result,
)
from mcpver.replay.transcripts.unread import ARGUMENT_KEYS
from mcpver.support.json_value import JsonObject, as_object, as_text
from mcpver.support.stored_format import refuse_newer_format

_LATEST_FORMAT = 1
_CALL_KEYS = frozenset({"arguments", "result", "error"})


class PlainReader(TranscriptReader):
    """Reads one call from each JSON object."""

    def take(self, value: JsonObject, line: int, prefix: str) -> bool:
        """Takes an object that has a tool's name, and arguments, a result or an error."""
        name = value.get("name", value.get("tool"))
        if not (isinstance(name, str) and name) or _CALL_KEYS.isdisjoint(value):
            return False
        if "arguments" not in value and not ARGUMENT_KEYS.isdisjoint(value):
            # Taking it would replay the call without the arguments that it has under another key.
            return False
        if prefix:
            self.calls.unread.is_a_log = True
        refuse_newer_format("a recording", value.get("format"), _LATEST_FORMAT)
        server, tool = split_mcp_name(name)
        call = build_call(tool, value.get("arguments"), line)
        call.server, client = as_text(value.get("server")) or server, value.get("client")
        call.client = as_text(client.get("name") if isinstance(client, dict) else client)
        if error := value.get("error"):
            call.reply = {"error": error if isinstance(error, dict) else {"message": as_text(error)}}
        elif (result := value.get("result")) is not None:
            set_result(call, result, is_error=value.get("isError", value.get("is_error")) is True)
        if forwarded := as_object(value.get("forwarded")):
            call.forwarded = (as_text(forwarded.get("name")), as_object(forwarded.get("arguments")))
        if value.get("refused"):
            call.obstacle = NEVER_RAN
        elif value.get("interactive"):
            call.obstacle = INTERACTIVE
        self.calls.add(call)
        return True
