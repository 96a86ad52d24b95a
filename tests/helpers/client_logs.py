"""Records as each client logs them, for calls of tools on the server `parcels`."""

import json
import sqlite3

from helpers.replaying import failure, text


def codex_record(kind, **payload):
    return {"timestamp": "2027-01-01T09:00:00Z", "type": kind, "payload": payload}


def codex_call(number, tool="get", session="a", output="Wall time: 1 seconds", **outcome):
    """Without an `outcome`, which is a `result` or an `error`, the call has no item."""
    call_id, arguments = f"call_{number}", {"n": number}
    request = {"id": f"fc_{session}{number}", "namespace": "mcp__parcels", "name": tool, "call_id": call_id}
    item = {"type": "McpToolCall", "id": call_id, "server": "parcels", "tool": tool, "arguments": arguments}
    records = [
        codex_record("response_item", type="function_call", arguments=json.dumps(arguments), **request)
    ]
    if outcome:
        records.append(codex_record("event_msg", type="item_completed", item=item | outcome))
    return [
        *records,
        codex_record("response_item", type="function_call_output", call_id=call_id, output=output),
    ]


def codex_end_event(number, **result):
    invocation = {"server": "parcels", "tool": "get", "arguments": {"n": number}}
    return codex_record(
        "event_msg", type="mcp_tool_call_end", call_id=f"call_{number}", invocation=invocation, result=result
    )


def codex_exec_item(number, event="item.completed", **outcome):
    item = {"id": f"item_{number}", "type": "mcp_tool_call", "server": "parcels", "tool": "get"}
    return {"type": event, "item": {**item, "arguments": {"n": number}, "result": None, **outcome}}


def copilot_event(kind, session="a", **data):
    return {"type": kind, "data": data, "id": "e", "timestamp": session, "parentId": None}


def copilot_call(number, tool="get", session="a", **outcome):
    """Without an `outcome`, the call has not completed."""
    call = {"toolCallId": f"call_{number}", "arguments": {"n": number}}
    call |= {"toolName": f"parcels-{tool}", "mcpServerName": "parcels", "mcpToolName": tool}
    events = [
        copilot_event("assistant.message", toolRequests=[call]),
        copilot_event("tool.execution_start", session, **call),
    ]
    if outcome:
        completion = {"toolCallId": call["toolCallId"], "success": "result" in outcome, **outcome}
        events.append(copilot_event("tool.execution_complete", **completion))
    return events


def gemini_call(number, tool="get", session="a", status="success", shown="", **response):
    """The message as it is written when the call is scheduled, and again when it has ended."""
    call = {"id": f"call_{number}", "name": f"mcp_parcels_{tool}"[:63], "args": {"n": number}}
    call["displayName"] = f"{tool} (parcels MCP Server)"
    ending = {
        "status": status,
        "result": [{"functionResponse": {"response": response}}],
        "resultDisplay": shown,
    }
    message = {"id": f"{session}{number}", "type": "gemini", "content": ""}
    return [
        message | {"toolCalls": [call | {"status": "scheduled"}]},
        {"$set": {"lastUpdated": "2027-01-01T09:00:00Z"}},
        message | {"toolCalls": [call | ending]},
    ]


def gemini_output(*texts):
    return "\n".join(f"<untrusted_context>\n{part}\n</untrusted_context>" for part in texts)


def gemini_error(answer):
    parts = json.dumps([{"functionResponse": {"name": "get", "response": answer}}])
    return (
        f"""MCP tool 'get' reported tool error for function call: {{"name":"get"}} with response: {parts}"""
    )


def opencode_part(number, name="parcels_get", started=1, **state):
    status = "error" if "error" in state else "completed"
    state = {"status": status, "input": {"n": number}, "time": {"start": started}, **state}
    return {"type": "tool", "tool": name, "callID": f"call_{number}", "state": state}


def open_opencode_database(path, *parts):
    """Writes parts, each a value or its text. Until the connection is closed, they are only in the WAL."""
    path.parent.mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(path, isolation_level=None)
    database.execute("PRAGMA synchronous = OFF")
    database.execute("PRAGMA journal_mode = WAL")
    database.execute("CREATE TABLE part (id text PRIMARY KEY, data text NOT NULL)")
    for number, part in enumerate(parts):
        data = part if isinstance(part, str) else json.dumps(part)
        database.execute("INSERT INTO part VALUES (?, ?)", (f"prt_{-number}", data))
    return database


_GOOD = '{"a": 1}'
_GEMINI_CHAT = [
    *gemini_call(1, output=gemini_output(_GOOD)),
    {"id": "own", "type": "gemini", "toolCalls": [{"id": "x", "name": "read_file", "args": {}}]},
    *gemini_call(2, status="error", error=gemini_error(failure())),
]
_OPENCODE_PARTS = [
    opencode_part(0, "bash", output="README.md"),
    opencode_part(1, output=_GOOD),
    opencode_part(2, error="MCP error -32602: no"),
    opencode_part(3, "github_get", output=_GOOD),
]
# In each, `get` gives {"a": 1} for {"n": 1}, and an error for {"n": 2}.
CLIENT_FORMS = {
    "codex": [
        codex_record("session_meta", id="a"),
        codex_record("response_item", type="function_call", name="shell", arguments="{}", call_id="own"),
        codex_record("a_later_kind", name="shell", arguments="{}"),
        *codex_call(1, result=text(_GOOD)),
        *codex_call(2, result=failure(), status="failed"),
    ],
    "codex, older": [
        codex_end_event(1, Ok=text(_GOOD)),
        codex_end_event(2, Err="tool call error: tool call failed\n\nCaused by:\n    Mcp error: -32602: no"),
    ],
    "codex exec": [
        codex_exec_item(1, "item.started", status="in_progress"),
        codex_exec_item(1, result={**text(_GOOD), "structured_content": None}, status="completed"),
        codex_exec_item(2, result=text("no"), status="failed"),
    ],
    "copilot": [
        copilot_event("session.start", sessionId="a"),
        copilot_event("tool.execution_start", toolCallId="own", toolName="bash", arguments={}),
        copilot_event("external_tool.requested", toolName="own", arguments={}),
        *copilot_call(1, result={"content": _GOOD}),
        *copilot_call(2, error={"message": "MCP server 'parcels': no", "code": "failure"}),
    ],
    "gemini": [{"sessionId": "a", "projectHash": "b"}, *_GEMINI_CHAT, {"$rewindTo": "a1"}],
    "gemini, as one document": [{"sessionId": "a", "projectHash": "b", "messages": _GEMINI_CHAT[2:]}],
    "opencode run": [{"type": "tool_use", "sessionID": "a", "part": part} for part in _OPENCODE_PARTS],
    "opencode export": [{"info": {}, "messages": [{"info": {}, "parts": _OPENCODE_PARTS}]}],
}
