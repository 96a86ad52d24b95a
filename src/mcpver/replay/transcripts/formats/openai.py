"""The `mcp_call` items of OpenAI's Responses API: alone, or in a response, a request, a batch or an event."""

from collections.abc import Iterator
from contextlib import suppress

from mcpver.replay.recorded_call import NEVER_RAN
from mcpver.replay.transcripts.formats.reader import (
    TranscriptReader,
    are_content_blocks,
    build_call,
    is_tool_result,
    set_result,
)
from mcpver.replay.transcripts.unread import UNKNOWN_SHAPE
from mcpver.support.json_value import Json, JsonObject, as_object, as_text, parse_json

_HOLDERS = ("output", "input", "data", "items", "item", "response", "body")
_UNFINISHED = ("in_progress", "calling")


class OpenAiReader(TranscriptReader):
    """Reads the finished `mcp_call` items, each once."""

    def take(self, value: JsonObject, line: int, prefix: str) -> bool:
        """Takes an item, or a response, event or list that may hold some."""
        kind = value.get("type")
        if kind in ("mcp_approval_request", "function_call", "custom_tool_call"):
            # These have a name and arguments too, but no MCP server was called.
            return True
        is_an_event = as_text(kind).startswith("response.")
        if kind != "mcp_call" and "name" in value and not is_an_event:
            return False
        items = list(_find_call_items(value))
        for item in items:
            has_result = item.get("output") is not None or bool(item.get("error"))
            is_starting = item.get("status") in _UNFINISHED or kind == "response.output_item.added"
            if is_starting and not has_result:
                continue
            if not as_text(item.get("name")):
                self.calls.unread.add(line, UNKNOWN_SHAPE)
            elif self.calls.is_new(as_text(item.get("id"))):
                self._add_call(item, line)
        return (
            bool(items) or is_an_event or "custom_id" in value or value.get("object") in ("response", "list")
        )

    def _add_call(self, item: JsonObject, line: int) -> None:
        call = build_call(item["name"], item.get("arguments"), line)
        call.server, call.client = as_text(item.get("server_label")), "openai"
        output, error = item.get("output"), item.get("error")
        if as_object(error).get("type") == "http_error":
            call.obstacle = NEVER_RAN
        elif error:
            call.reply = {"error": error if isinstance(error, dict) else {"message": as_text(error)}}
        elif output is not None:
            set_result(call, _unwrap_output(output))
        self.calls.add(call)


def _find_call_items(value: Json) -> Iterator[JsonObject]:
    if isinstance(value, list):
        for member in value:
            yield from _find_call_items(member)
    elif isinstance(value, dict):
        if value.get("type") == "mcp_call":
            yield value
        else:
            yield from (item for key in _HOLDERS if key in value for item in _find_call_items(value[key]))


def _unwrap_output(output: Json) -> Json:
    """The output is the tool's text, or its blocks or whole result written as JSON."""
    with suppress(ValueError):
        inner = parse_json(output) if isinstance(output, str) and '"type"' in output else None
        if is_tool_result(inner) or are_content_blocks(inner):
            return inner
    return output
