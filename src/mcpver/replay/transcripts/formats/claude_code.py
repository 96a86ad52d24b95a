"""Claude Code's transcripts and its stream-json output. Each line holds a message of the Claude API."""

import re

from mcpver.clients.tool_names import split_mcp_name
from mcpver.replay.recorded_call import NEVER_RAN, REWRITTEN
from mcpver.replay.transcripts.formats.reader import (
    TranscriptReader,
    build_call,
    mark_as_sent,
    set_result,
)
from mcpver.replay.transcripts.unread import UNKNOWN_SHAPE, looks_like_a_call
from mcpver.support.json_value import Json, JsonObject, as_list, as_object, as_text

_SESSION_KEYS = frozenset({"sessionId", "session_id", "uuid"})
_RECORD_KEYS = _SESSION_KEYS | {"type", "role"}
_TYPE_OF_A_CALL = re.compile(r"(?:tool|mcp|function)[_.-]?(?:call|use)$|^call$", re.I)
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
# How Claude Code words a block that is not text.
_REWRITTEN_BLOCK = re.compile(r"\[(?:Image: source: |Resource from |Resource link: |Audio from )")
_REMINDER = "<system-reminder>"


class ClaudeCodeReader(TranscriptReader):
    """Pairs each `tool_use` block of an MCP tool with its `tool_result` block."""

    takes_leftovers = True

    def take(self, value: JsonObject, line: int, prefix: str) -> bool:
        """Takes any record of a session, also one that holds no call."""
        if _RECORD_KEYS.isdisjoint(value):
            return False
        if value.get("type") == "api-request-blob":
            # A copy of a message, without the marks of a refusal.
            return True
        content = as_object(value.get("message", value)).get("content")
        if not isinstance(content, list):
            return _is_bookkeeping(value) or not looks_like_a_call(value)
        for block in map(as_object, content):
            if block.get("type") in ("tool_use", "mcp_tool_use"):
                self._take_tool_use(block, line)
            elif block.get("type") in ("tool_result", "mcp_tool_result"):
                self._take_tool_result(block, value)
        return True

    def _take_tool_use(self, block: JsonObject, line: int) -> None:
        server, tool = split_mcp_name(as_text(block.get("name")))
        if not tool:
            self.calls.unread.add(line, UNKNOWN_SHAPE)
            return
        server, use_id = as_text(block.get("server_name")) or server, as_text(block.get("id"))
        if server and self.calls.is_new(use_id):
            call = build_call(tool, block.get("input"), line)
            call.server, call.client = server, "claude-code" if block["type"] == "tool_use" else "claude-api"
            # Until a result shows otherwise, it may be waiting for a permission that never came.
            call.obstacle = NEVER_RAN
            self.calls.add(call, awaits=use_id)

    def _take_tool_result(self, block: JsonObject, record: JsonObject) -> None:
        use_id = as_text(block.get("tool_use_id"))
        call = self.calls.close(use_id)
        if call is None or _is_marked_as_not_executed(record, use_id):
            return
        blocks, is_error = _remove_reminders(block.get("content")), block.get("is_error") is True
        text = "\n".join(as_text(part.get("text")) for part in blocks)
        if is_error and (_is_marked_as_refused(record) or _REFUSED.match(text)):
            return
        mark_as_sent(call)
        editors = as_list(as_object(record.get("executedInput")).get("sources"))
        if any("hook" in as_text(editor) for editor in editors):
            call.obstacle = REWRITTEN
        elif record.get("mcpOutputReplaced") or not (is_error or _is_whole(blocks, text)):
            call.succeeded = not is_error
        else:
            set_result(call, blocks, is_error=is_error)


def _is_whole(blocks: list[JsonObject], text: str) -> bool:
    """Whether a result is what the server gave, and Claude Code has not cut it or reworded its blocks."""
    if not blocks or _NOT_KEPT.search(text[:500] + text[-1000:]):
        return False
    return not any(_REWRITTEN_BLOCK.match(as_text(block.get("text"))) for block in blocks)


def _is_bookkeeping(record: JsonObject) -> bool:
    """Whether it is one of Claude Code's other records. Some name a tool and its input, but none is a call."""
    kind = as_text(record.get("type"))
    if kind.startswith("control_"):
        return True
    return bool(kind) and not _SESSION_KEYS.isdisjoint(record) and not _TYPE_OF_A_CALL.search(kind)


def _is_marked_as_refused(record: JsonObject) -> bool:
    """Whether a transcript says that the error in a record is the client's, whatever its words."""
    decision = as_object(record.get("permissionDecision")).get("decision")
    return bool(record.get("toolDenialKind") or record.get("toolCallEnded")) or decision == "reject"


def _is_marked_as_not_executed(record: JsonObject, use_id: str) -> bool:
    """Whether stream-json says that a call was refused or cancelled. A mark without an id covers the line."""
    marks = record.get("tool_result_meta")
    return any(
        mark.get("non_execution_kind") and mark.get("id", use_id) == use_id
        for mark in map(as_object, marks if isinstance(marks, list) else [marks])
    )


def _remove_reminders(content: Json) -> list[JsonObject]:
    """The blocks of a result, without the reminders that Claude Code appends for its model."""
    blocks = content if isinstance(content, list) else [{"type": "text", "text": as_text(content)}]
    kept = []
    for block in map(as_object, blocks):
        tool_text = as_text(block.get("text")).partition(_REMINDER)[0].rstrip()
        if tool_text:
            kept.append({**block, "text": tool_text})
        elif block.get("type") != "text":
            kept.append(block)
    return kept
