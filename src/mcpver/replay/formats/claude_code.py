"""Claude Code's transcripts and its stream-json output. Each line holds a message of the Claude API."""

import re

from mcpver.model.json_value import Json, JsonObject, as_object, as_text
from mcpver.replay.formats.reader import NEVER_RAN, Reader, call_of, qualified, set_result

_OF_A_LINE = frozenset({"type", "sessionId", "session_id", "uuid"})
# The client's own answers: a rule, a hook or the user said no.
_REFUSED = re.compile(
    r"<tool_use_error>|The user doesn't want|\[Request interrupted|Permission (to use|for this)"
    r"|.{0,40}requested permissions to use|Tool (use|call) (was )?(rejected|denied|cancel)|User (rejected|denied)"
    r"|.{0,200}\bhook\b.{0,200}\b(denied|blocked|blocking|error)\b|Blocked by hook"
    r"|MCP server .{1,100} is not connected|(Error: )?No such tool available",
    re.I | re.S,
)
_NOT_KEPT = re.compile(
    r"exceeds maximum allowed tokens|<persisted-output>|\[OUTPUT TRUNCATED|completed with no output\)"
    r"|\[Old tool result content cleared\]"
)
_REMINDER = "<system-reminder>"


class ClaudeCodeReader(Reader):
    takes_leftovers = True

    def take(self, value: JsonObject, line: int, prefix: str) -> bool:
        if _OF_A_LINE.isdisjoint(value) and "role" not in value:
            return False
        content = as_object(value.get("message", value)).get("content")
        for block in map(as_object, content if isinstance(content, list) else ()):
            if block.get("type") in ("tool_use", "mcp_tool_use"):
                self._use(block, line)
            elif block.get("type") in ("tool_result", "mcp_tool_result"):
                self._answer(block, was_denied=bool(value.get("toolDenialKind")))
        return True

    def _use(self, block: JsonObject, line: int) -> None:
        server, tool = qualified(as_text(block.get("name")))
        server, use_id = as_text(block.get("server_name")) or server, as_text(block.get("id"))
        if server and self.calls.is_new(use_id):
            call = call_of(tool, block.get("input"), line)
            call.server, call.client = server, "claude-code" if block["type"] == "tool_use" else "claude-api"
            # Until a result shows otherwise, it may be waiting for a permission that never came.
            call.obstacle = NEVER_RAN
            self.calls.add(call, awaits=use_id)

    def _answer(self, block: JsonObject, *, was_denied: bool) -> None:
        call = self.calls.open.pop(as_text(block.get("tool_use_id")), None)
        blocks, is_error = _without_reminders(block.get("content")), block.get("is_error") is True
        text = "\n".join(as_text(part.get("text")) for part in blocks)
        if call is None or (is_error and (was_denied or _REFUSED.match(text))):
            return
        call.obstacle = ""
        if _NOT_KEPT.search(text[:500] + text[-1000:]) or not (blocks or is_error):
            call.succeeded = True
        else:
            set_result(call, blocks, is_error=is_error)


def _without_reminders(content: Json) -> list[JsonObject]:
    blocks = content if isinstance(content, list) else [{"type": "text", "text": as_text(content)}]
    return [
        {**block, "text": own} if own else block
        for block in map(as_object, blocks)
        if (own := as_text(block.get("text")).partition(_REMINDER)[0].rstrip()) or block.get("type") != "text"
    ]
