"""The `mcp_call` items of OpenAI's Responses API: alone, or in a response, a request, a batch or an event."""

from collections.abc import Iterator
from contextlib import suppress

from mcpver.replay.transcripts.formats.reader import (
    NEVER_RAN,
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
    def take(self, value: JsonObject, line: int, prefix: str) -> bool:
        kind = value.get("type")
        if kind in ("mcp_approval_request", "function_call", "custom_tool_call"):
            # These have a name and arguments too, but no MCP server was called.
            return True
        is_an_event = as_text(kind).startswith("response.")
        if kind != "mcp_call" and "name" in value and not is_an_event:
            return False
        items = list(_items(value))
        for item in items:
            is_finished = item.get("output") is not None or item.get("error")
            is_news = is_finished or not (
                item.get("status") in _UNFINISHED or kind == "response.output_item.added"
            )
            if is_news and not as_text(item.get("name")):
                self.calls.unread.add(line, UNKNOWN_SHAPE)
            elif is_news and self.calls.is_new(as_text(item.get("id"))):
                self._add(item, line)
        return (
            bool(items) or is_an_event or "custom_id" in value or value.get("object") in ("response", "list")
        )

    def _add(self, item: JsonObject, line: int) -> None:
        call = build_call(item["name"], item.get("arguments"), line)
        call.server, call.client = as_text(item.get("server_label")), "openai"
        output, error = item.get("output"), item.get("error")
        if as_object(error).get("type") == "http_error":
            call.obstacle = NEVER_RAN
        elif error:
            call.reply = {"error": error if isinstance(error, dict) else {"message": as_text(error)}}
        elif output is not None:
            set_result(call, _unwrapped(output))
        self.calls.add(call)


def _items(value: Json) -> Iterator[JsonObject]:
    if isinstance(value, list):
        for member in value:
            yield from _items(member)
    elif isinstance(value, dict):
        if value.get("type") == "mcp_call":
            yield value
        else:
            yield from (item for key in _HOLDERS if key in value for item in _items(value[key]))


def _unwrapped(output: Json) -> Json:
    """The output is the tool's text, or its blocks or whole result written as JSON."""
    with suppress(ValueError):
        inner = parse_json(output) if isinstance(output, str) and '"type"' in output else None
        if is_tool_result(inner) or are_content_blocks(inner):
            return inner
    return output
