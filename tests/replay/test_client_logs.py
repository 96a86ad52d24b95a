"""The logs of clients: which calls may run again, and how much of a result is compared."""

import json
from contextlib import closing
from pathlib import Path

import pytest
from helpers.client_logs import (
    CLIENT_FORMS,
    codex_call,
    codex_end_event,
    copilot_call,
    gemini_call,
    gemini_error,
    gemini_output,
    open_opencode_database,
    opencode_part,
)
from helpers.desk import Desk
from helpers.replaying import Stage, both, jsonl, line, reader, text
from helpers.running import cli, write
from replay.test_transcripts import EXPECTED, gist, outcome, read, use

from mcpver import McpverError
from mcpver.replay.recorded_call import NEVER_RAN, REWRITTEN, UNCONFIRMED
from mcpver.replay.transcripts import database


def claude_call(content, is_error=False, **marks):
    return [use(1, "mcp__parcels__get"), outcome(1, content, is_error=is_error) | marks]


def copilot_failure(message, code="failure", **details):
    return copilot_call(1, error={"message": message, "code": code}, toolTelemetry={"properties": details})


NOT_MADE_AGAIN = {
    "claude, by a mark": (claude_call("No.", True, permissionDecision={"decision": "reject"}), NEVER_RAN),
    "claude, with a copy first": (
        [
            *(row | {"type": "api-request-blob"} for row in claude_call("No.", True)),
            *claude_call("No.", True, toolDenialKind="permission-rule"),
        ],
        NEVER_RAN,
    ),
    "claude, with other arguments": (
        claude_call("ok", executedInput={"sources": ["settings-hook"]}),
        REWRITTEN,
    ),
    "codex, by the user": (codex_call(1, error={"message": "user rejected MCP tool call"}), NEVER_RAN),
    "codex, in any words": ([codex_end_event(1, Err="Not on Fridays: MCP error -1: no")], NEVER_RAN),
    "codex, by a hook": (codex_call(1, output="Tool call blocked by PreToolUse hook: no"), NEVER_RAN),
    "codex, with no item": (codex_call(1), UNCONFIRMED),
    "codex, disabled": (
        codex_call(1, error={"message": "tool call error: tool 'get' is disabled"}),
        UNCONFIRMED,
    ),
    "copilot, by a rule": (copilot_failure("MCP server 'parcels': no", "denied"), NEVER_RAN),
    "copilot, before the call": (copilot_failure("no", failure_stage="permission"), NEVER_RAN),
    "copilot, in other words": (copilot_failure("Operation cancelled"), UNCONFIRMED),
    "copilot, not connected": (copilot_failure("MCP server 'parcels': Not connected"), NEVER_RAN),
    "copilot, still asking": (copilot_call(1), NEVER_RAN),
    "gemini, by a hook": (gemini_call(1, status="error", error="Tool execution blocked: no"), NEVER_RAN),
    "gemini, by the user": (gemini_call(1, status="cancelled", error="User denied"), NEVER_RAN),
    "gemini, still asking": (gemini_call(1)[:1], NEVER_RAN),
    "gemini, with other arguments": (
        gemini_call(1, output=gemini_output("ok") + "\n\n\n[System] Tool input parameters (n) were modified"),
        REWRITTEN,
    ),
    "opencode, by the user": (
        [opencode_part(1, error="The user rejected permission to use this")],
        NEVER_RAN,
    ),
    "opencode, still asking": ([opencode_part(1, status="running")], NEVER_RAN),
    "opencode, by a plugin": ([opencode_part(1, error="Not on Fridays.")], UNCONFIRMED),
}


@pytest.mark.parametrize(("rows", "reason"), NOT_MADE_AGAIN.values(), ids=NOT_MADE_AGAIN)
def test_a_call_is_made_again_only_if_the_log_shows_that_it_was_sent(rows, reason, tmp_path):
    calls, problems = read(jsonl(tmp_path / "log.jsonl", *rows))
    assert ([(call.server, call.name, call.obstacle) for call in calls], problems) == (
        [("parcels", "get", reason)],
        [],
    )


NOT_WHOLE = {
    "claude, replaced": claude_call("changed", mcpOutputReplaced=True),
    "claude, reworded": claude_call(text("a", "[Resource link: c] a://c")["content"]),
    "codex, cut": codex_call(1, result=text('{"content":[{"text":"a…900 chars truncated…z"}]}')),
    "codex, cut in its text": codex_call(1, result=text("Truncated tool output:\na…900 chars truncated…z")),
    "codex, without its image": codex_call(1, result=text("<image content omitted because you do not>")),
    "copilot, cut": copilot_call(1, result={"content": "Output too large to read at once (1 MB). Saved to"}),
    "copilot, replaced": copilot_call(1, result={"content": "changed", "detailedContent": "ok"}),
    "gemini, cut": gemini_call(1, output="Output too large. Showing first 1\n" + gemini_output("a ... z")),
    "gemini, summarised": gemini_call(1, output="It lists parcels.", shown="[1, 2]"),
    "gemini, only structured": gemini_call(1),
    "gemini, refused by its own check": gemini_call(
        1, status="error", error=gemini_error({"error": {"message": '[\n  {\n    "expected": "record"'}})
    ),
    "opencode, cut": [opencode_part(1, output="a", metadata={"truncated": True})],
}


@pytest.mark.parametrize("rows", NOT_WHOLE.values(), ids=NOT_WHOLE)
def test_a_result_that_the_client_changed_is_not_compared(rows, tmp_path):
    [call], _ = read(jsonl(tmp_path / "log.jsonl", *rows))
    assert (call.reply, call.obstacle) == (None, "")


def test_arguments_that_were_lost_are_not_replaced_with_none(tmp_path):
    rows = copilot_call(1, result={"content": "ok"})
    rows[1]["data"]["arguments"] = '{"n": '
    [call], problems = read(jsonl(tmp_path / "log.jsonl", *rows))
    assert (call.obstacle, len(problems)) == ("its arguments are not an object", 1)


LOG_TEXTS = {
    "copilot": lambda number, texts: copilot_call(number, result={"content": "".join(texts)}),
    "gemini": lambda number, texts: gemini_call(number, output=gemini_output(*texts)),
    "opencode": lambda number, texts: [opencode_part(number, output="\n\n".join(texts))],
}


@pytest.mark.parametrize("log", LOG_TEXTS.values(), ids=LOG_TEXTS)
def test_joined_texts_match_an_unchanged_server_and_show_a_change(log, tmp_path):
    items = [json.dumps({"kg": kg, "to": "Oslo"}, indent=1) for kg in (1, 2)]
    embedded = {"type": "resource", "resource": {"uri": "a://b", "text": "two"}}
    answers = [text(*items), text("Found:", *items), {"content": [*text("one")["content"], embedded]}]
    rows = [*log(1, items), *log(2, ["Found:", *items]), *log(3, ["one", "two"])]
    stage = Stage(tmp_path, [reader("get", {"type": "object"})], {"get": answers}, *rows)
    assert (stage.found("--diff-mode", "exact"), len(stage.executed)) == ([], 3)

    jsonl(tmp_path / "calls.jsonl", *log(1, items))
    stage.serve([reader("get", {"type": "object"})], {"get": [text({"to": "Oslo"}, {"to": "Oslo"})]})
    assert [rule for rule, _, _ in stage.found()] == ["result-field-gone"]


def test_copilot_keeps_structured_content_apart_from_its_text(tmp_path):
    rows = copilot_call(1, result={"content": 'One\n\n{"kg":1}', "structuredContent": {"kg": 1}})
    tools = [reader("get", {"type": "object"})]
    stage = Stage(tmp_path, tools, {"get": [{**text("One"), "structuredContent": {"kg": 1}}]}, *rows)
    assert stage.found("--diff-mode", "exact") == []
    stage.serve(tools, {"get": [both({"kg": "1"})]})
    assert len(stage.found()) == 1


LOG_SESSION = {
    "codex": lambda session: codex_call(1, session=session, result=text("ok")),
    "copilot": lambda session: copilot_call(1, session=session, result={"content": "ok"}),
    "gemini": lambda session: gemini_call(1, session=session, output=gemini_output("ok")),
    "opencode": lambda session: [opencode_part(1, started=ord(session), output="ok")],
}


@pytest.mark.parametrize("log", LOG_SESSION.values(), ids=LOG_SESSION)
def test_a_fork_repeats_no_call_and_another_session_may_reuse_an_id(log, tmp_path):
    for name, session in (("1-first", "a"), ("2-fork", "a"), ("3-other", "b")):
        jsonl(tmp_path / f"{name}.jsonl", *log(session))
    assert [Path(call.file).stem for call in read(tmp_path)[0]] == ["1-first", "3-other"]


@pytest.mark.parametrize(
    ("names", "known", "expected"),
    [
        (["parcels_get_all", "web_get"], {"tools": ["get.all"]}, [("parcels", "get_all")]),
        (["parcels_mcp_get", "parcels_mcp_gone"], {}, [("parcels_mcp", "get"), ("parcels_mcp", "gone")]),
        (
            ["my_post_get", "my_post_gone", "my_web_find"],
            {"key": "my_post"},
            [("my_post", "get"), ("my_post", "gone")],
        ),
        (["my_post_list_all", "web_find"], {"tools": ["list_all", "all"]}, [("my_post", "list_all")]),
        (["parcels_get_many", "apply_patch"], {}, [("parcels", "get_many")]),
        (["parcels_weigh_box"], {"tools": ["get_box"]}, [("parcels", "weigh_box")]),
    ],
)
@pytest.mark.usefixtures("no_clients")
def test_a_joined_name_is_split_by_the_servers_name_and_tools(names, known, expected, tmp_path):
    path = jsonl(tmp_path / "log.jsonl", *(opencode_part(1, name, output="ok") for name in names))
    assert [(call.server, call.name) for call in read(path, **known)[0]] == expected


@pytest.fixture
def no_clients(tmp_path, monkeypatch):
    """No client is configured, in the working folder or at home."""
    desk = Desk(tmp_path / "desk")
    for name, value in desk.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(desk.project)
    return desk


@pytest.mark.parametrize(
    ("keys", "old_tools", "code"),
    [
        (["notes", "notes_admin"], None, 0),
        (["notes", "notes.admin"], None, 0),
        (["notes"], None, 1),
        ([], ["get"], 0),
        ([], ["get", "admin_wipe"], 1),
        ([], None, 2),
    ],
)
def test_a_server_with_a_longer_key_is_told_from_a_removed_tool(keys, old_tools, code, no_clients):
    servers = {key: {"type": "local", "command": ["start"]} for key in keys}
    no_clients.write("opencode.json", {"mcp": servers})
    rows = [opencode_part(1, name, output="ok") for name in ("notes_get", "notes_admin_wipe")]
    stage = Stage(no_clients.project, [reader("get", {"type": "object"})], {"get": [text("ok")]}, *rows)
    words = ["--server-key", "notes"]
    if old_tools:
        tools = [reader(name, {"type": "object"}) for name in old_tools]
        words += ["--baseline", write(no_clients.folder / "old.json", {"tools": tools})]
    for mode in ([], ["--schema-only"]):
        result = stage.run(*words, *mode)
        assert (result.returncode, "admin_wipe" in result.stdout) == (code, code == 1), result.stderr
        assert ("cannot tell whether notes_admin_wipe" in result.stderr) == (code == 2)


@pytest.mark.usefixtures("no_clients")
def test_a_longer_key_that_other_calls_name_keeps_its_calls(tmp_path):
    parts = [opencode_part(1, name, output="ok") for name in ("parcels_get", "parcels_get_old_wipe")]
    path = jsonl(tmp_path / "log.jsonl", line("stat", server="parcels_get_old"), *parts)
    assert [call.name for call in read(path)[0]] == ["get"]


def test_a_joined_name_goes_to_the_server_that_other_calls_name(tmp_path):
    rows = [line("get", server="my.parcels"), opencode_part(1, "my_parcels_get", output="ok")]
    assert [call.server for call in read(jsonl(tmp_path / "log.jsonl", *rows))[0]] == ["my.parcels"] * 2


def test_a_respelled_name_runs_only_if_one_tool_has_it(tmp_path):
    tools = [reader(name, {"type": "object"}) for name in ("get.one", "get.all", "get/all", "wipe")]
    rows = [
        opencode_part(1, "parcels_get_one", output="ok"),
        opencode_part(2, "parcels_get_all", output="ok"),
        opencode_part(3, "parcels_wipe", error="The user rejected permission to use this"),
    ]
    stage = Stage(tmp_path, tools, {"get.one": [text("ok")]}, *rows)
    result = stage.run()
    assert (result.returncode, stage.executed) == (0, [("get.one", {"n": 1})])
    assert "Executing, as read-only: get.one\n" in result.stderr
    assert "(the client spells several tools in this way): get_all (1)" in result.stdout


def test_diff_counts_a_call_that_ran_for_the_tool_that_it_certainly_names(tmp_path):
    names = ("get.one", "get.all", "get/all")
    for file, kind in (("old.json", "integer"), ("new.json", "string")):
        schema = {"type": "object", "properties": {"n": {"type": kind}}}
        write(tmp_path / file, {"tools": [reader(name, schema) for name in names]})
    parts = [
        opencode_part(1, "parcels_get_one", output="ok"),
        opencode_part(2, "parcels_get_one", error="Not on Fridays."),
        opencode_part(3, "parcels_get_all", output="ok"),
    ]
    open_opencode_database(tmp_path / "opencode.db", *parts).close()
    result = cli("diff", "old.json", "new.json", "--transcripts", "opencode.db", cwd=tmp_path)
    assert result.stdout.count("would reject") == 1
    assert "would reject 1 of 1, from opencode (1); the first is at opencode.db:1" in result.stdout


PARTS = [{"type": "text", "text": "tool"}, *(row["part"] for row in CLIENT_FORMS["opencode run"])]


def test_a_database_is_read_while_its_client_writes(tmp_path):
    path = tmp_path / "a #1?.db"
    with closing(open_opencode_database(path, *PARTS)) as client:
        client.execute("BEGIN IMMEDIATE")
        client.execute("DELETE FROM part")
        calls, problems = read(path)
        client.execute("COMMIT")
    assert ([gist(call) for call in calls], problems) == (EXPECTED, [])


def test_a_database_at_rest_is_left_as_it_was(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "_BYTES_IN_A_BATCH", 1)
    path = tmp_path / "opencode.db"
    open_opencode_database(path, *PARTS).close()
    before = path.read_bytes()
    assert [gist(call) for call in read(tmp_path)[0]] == EXPECTED
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], before)


def test_a_row_that_cannot_be_read_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "MAX_BYTES", 1000)
    path = tmp_path / "opencode.db"
    open_opencode_database(path, '{"type":"tool","to', opencode_part(9, output="x" * 1000), *PARTS).close()
    calls, problems = read(path)
    assert ([gist(call) for call in calls], [problem.line for problem in problems]) == (EXPECTED, [1, 2])


def test_a_database_whose_rows_lead_back_is_refused(tmp_path):
    path = tmp_path / "opencode.db"
    open_opencode_database(path, *PARTS[1:]).close()
    data = bytearray(path.read_bytes())
    # A row's number stands before the four bytes of its header, and its id.
    number_at = data.index(b"prt_-3{") - 5
    assert data[number_at] == 4
    data[number_at] = 2
    path.write_bytes(data)
    with pytest.raises(McpverError, match="out of order"):
        read(path)


def test_files_that_cannot_be_read_are_refused_with_the_cause(tmp_path):
    path = tmp_path / "opencode.db"
    with closing(open_opencode_database(path, *PARTS)) as client:
        client.execute("ALTER TABLE part RENAME TO other")
    with pytest.raises(McpverError, match="not OpenCode's"):
        read(path)
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(McpverError, match="cannot read the database"):
        read(path)
    path.unlink()
    (tmp_path / "rollout-1.jsonl.zst").write_bytes(b"\x28\xb5\x2f\xfd\0")
    with pytest.raises(McpverError, match="unzstd"):
        read(tmp_path)
    jsonl(tmp_path / "rollout-1.jsonl", *CLIENT_FORMS["codex"])
    assert len(read(tmp_path)[0]) == 2


@pytest.mark.parametrize(
    ("form", "log", "others"),
    [
        ("codex", "sessions/2027/01/01/rollout-1.jsonl", ["session_index.jsonl", "log/tui.log"]),
        ("copilot", "session-state/a/events.jsonl", ["config.json", "logs/1.log"]),
        ("copilot", "a/events.jsonl", ["a/workspace.yaml", "a/files/data.jsonl"]),
        (
            "gemini",
            "tmp/p/chats/session-1.jsonl",
            ["projects.json", "tmp/p/logs.json", "tmp/p/checkpoint.json"],
        ),
    ],
)
def test_in_a_clients_folder_only_its_logs_are_read(form, log, others, tmp_path):
    jsonl(tmp_path / log, *CLIENT_FORMS[form])
    for name in others:
        jsonl(tmp_path / name, line("get"))
    calls, problems = read(tmp_path)
    assert ([gist(call) for call in calls], problems) == (EXPECTED, [])


def test_a_folder_that_only_resembles_a_clients_is_read_whole(tmp_path):
    for name in ("sessions/a.jsonl", "tmp/b.jsonl", "events.jsonl", "calls.jsonl"):
        jsonl(tmp_path / name, line("get"))
    assert len(read(tmp_path)[0]) == 4
