"""Each kind of transcript, in the forms that files really take."""

import gzip
import json
import random
from pathlib import Path

import pytest
from helpers.client_logs import CLIENT_FORMS, copilot_call, gemini_call, gemini_output
from helpers.replaying import failure, jsonl, line, text

from mcpver import McpverError
from mcpver.replay.results.outcome import read_outcome
from mcpver.replay.transcripts.calls import ServerHints, Transcripts
from mcpver.support.json_value import MAX_BYTES


def read(*paths, key=None, names=("parcels",), tools=("get",)):
    transcripts = Transcripts(list(map(str, paths)))
    return transcripts.read_with(list, ServerHints(key, names, tools))[1], transcripts.problems.first


def gist(call):
    outcome = read_outcome(call.reply) if call.reply else None
    said = outcome and ("error" if outcome.error is not None else outcome.readings or [outcome.structured])
    return call.name, call.arguments, call.obstacle or said


def request(number, method="tools/call", **params):
    return {"jsonrpc": "2.0", "id": number, "method": method, "params": params}


def reply(number, **fields):
    return {"jsonrpc": "2.0", "id": number, **fields}


def use(number, name, **arguments):
    block = {"type": "tool_use", "id": f"toolu_{number}", "name": name, "input": arguments}
    return {
        "type": "assistant",
        "message": {"role": "assistant", "content": [{"type": "text", "text": "Hm"}, block]},
    }


def outcome(number, content, **more):
    block = {"type": "tool_result", "tool_use_id": f"toolu_{number}", "content": content, **more}
    return {"type": "user", "message": {"role": "user", "content": [block]}}


def item(number, output=None, **more):
    fields = {
        "server_label": "parcels",
        "name": "get",
        "arguments": json.dumps({"n": number}),
        "output": output,
    }
    return {"type": "mcp_call", "id": f"mcp_{number}", **fields, "error": None, **more}


GOOD, BAD = text({"a": 1}), failure()
RPC = [
    request(1, name="get", arguments={"n": 1}),
    request(2, name="get", arguments={"n": 2}),
    reply(2, error={"code": -32602, "message": "no"}),
    reply(1, result=GOOD),
]
FORMS = {
    "plain": [line("get", {"n": 1}, GOOD), line("get", {"n": 2}, BAD)],
    "plain, with bare results": [
        line("get", {"n": 1}, {"a": 1}),
        {"name": "get", "arguments": {"n": 2}, "error": "no"},
    ],
    "plain, from the SDK's models": [
        line("get", {"n": 1}, {"content": [], "structured_content": {"a": 1}, "is_error": False}),
        line("mcp__parcels__get", '{"n": 2}', {**text("no"), "structured_content": None, "is_error": True}),
    ],
    "json-rpc": RPC,
    "json-rpc batches": [RPC[:2], RPC[2:]],
    "json-rpc, wrapped": [{"direction": "?", "message": message} for message in RPC],
    "json-rpc, in pairs": [{"request": RPC[0], "response": RPC[3]}, {"request": RPC[1], "response": RPC[2]}],
    "json-rpc, as events": [row for m in RPC for row in ("event: message", f"data: {json.dumps(m)}", "")],
    "json-rpc, from a logger": [
        "2027-01-01T09:00:00Z [parcels] [info] Server started { metadata: undefined }",
        *(
            f"2027-01-01T09:00:00Z [parcels] [info] Message from x: {json.dumps(m)} {{ metadata: 1 }}"
            for m in RPC
        ),
        f"2027-01-01T09:00:00Z [other] [info] Message from client: {json.dumps(RPC[0])}",
    ],
    "claude code": [
        {"type": "summary", "summary": "Parcels", "leafUuid": "u"},
        {"type": "user", "message": {"role": "user", "content": "Where is it?"}},
        use(0, "Bash", command="ls"),
        outcome(0, "README.md"),
        use(1, "mcp__parcels__get", n=1),
        use(2, "mcp__parcels__get", n=2),
        use(3, "mcp__github__get", n=3),
        outcome(2, "no", is_error=True),
        outcome(
            1, [*GOOD["content"], {"type": "text", "text": "<system-reminder>Be brief.</system-reminder>"}]
        ),
        use(1, "mcp__parcels__get", n=1),
    ],
    "openai items": [item(1, '{"a": 1}'), item(2, error="no"), item(3, "x", server_label="github")],
    "an openai response": [
        {
            "object": "response",
            "output": [{"type": "mcp_list_tools"}, item(1, json.dumps(GOOD)), item(2, error={"type": "x"})],
        }
    ],
    "openai events": [
        {"type": "response.output_item.added", "item": item(1, status="in_progress")},
        {"type": "response.mcp_call.in_progress", "item_id": "mcp_1"},
        {"type": "mcp_approval_request", "name": "get", "arguments": "{}", "server_label": "parcels"},
        {"type": "response.output_item.done", "item": item(1, '{"a": 1}')},
        {"type": "response.completed", "response": {"output": [item(1, '{"a": 1}'), item(2, error="no")]}},
    ],
    **CLIENT_FORMS,
}
EXPECTED = [("get", {"n": 1}, [{"a": 1}]), ("get", {"n": 2}, "error")]
SAVINGS = {
    "clean": lambda text: text.encode(),
    "bom and crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "blank lines and comments": lambda text: ("# calls\n\n" + text.replace("\n", "\n \n").rstrip()).encode(),
    "joined from files with a bom": lambda text: text.replace("\n", "\n\ufeff").encode(),
}


@pytest.mark.parametrize("save", SAVINGS.values(), ids=SAVINGS)
@pytest.mark.parametrize("rows", FORMS.values(), ids=FORMS)
def test_every_form_gives_the_same_calls(rows, save, tmp_path):
    path = jsonl(tmp_path / "calls.jsonl", *rows)
    path.write_bytes(save(path.read_text()))
    calls, problems = read(path)
    assert ([gist(call) for call in calls], problems) == (EXPECTED, [])


@pytest.mark.parametrize("indent", [None, 2, "\t"])
@pytest.mark.parametrize("form", ["plain", "json-rpc", "an openai response"])
def test_json_that_is_not_in_lines(form, indent, tmp_path):
    path = tmp_path / "calls.json"
    for whole in (
        json.dumps(FORMS[form], indent=indent),
        "\n".join(json.dumps(r, indent=indent) for r in FORMS[form]),
    ):
        path.write_text(whole)
        calls, problems = read(path)
        assert ([gist(call) for call in calls], problems) == (EXPECTED, [])


def test_a_folder_is_read_oldest_first(tmp_path):
    for number, name in enumerate(["a/x.json", "calls.jsonl.10", "calls.jsonl.2", "calls.jsonl"]):
        jsonl(tmp_path / name, line("get", {"n": number}))
    for name in ("notes.md", ".hidden.jsonl", ".git/x.jsonl"):
        jsonl(tmp_path / name, line("other"))
    assert [call.arguments for call in read(tmp_path, tmp_path / "calls.jsonl")[0]] == [
        {"n": n} for n in range(4)
    ]


def test_a_gzipped_copy_beside_its_original_is_not_read_too(tmp_path):
    path = jsonl(tmp_path / "calls.jsonl", line("get"))
    (tmp_path / "calls.jsonl.gz").write_bytes(gzip.compress(path.read_bytes()))
    (tmp_path / "older.jsonl.gz").write_bytes(gzip.compress(path.read_bytes()))
    assert [Path(call.file).name for call in read(tmp_path)[0]] == ["calls.jsonl", "older.jsonl.gz"]


def test_a_broken_line_is_named_and_the_rest_is_read(tmp_path):
    whole = json.dumps(line("get"))
    rows = [
        whole,
        whole[:30],
        "{",
        whole,
        "oops",
        '{"a": 1}',
        "[" * 300 + "]" * 300,
        whole + whole,
        whole[:-1],
    ]
    path = jsonl(tmp_path / "calls.jsonl", *rows)
    path.write_bytes(path.read_bytes() + whole.replace("ok", "é").encode("latin-1"))
    calls, problems = read(path)
    assert [call.line for call in calls] == [1, 4, 8, 8]
    assert [number for _, number, _ in problems] == [2, 3, 5, 6, 7, 9, 10]


UNREAD = {
    "a trailing comma": '{"name": "get", "arguments": {"n": 1,}}',
    "a lost start": 'me": "get", "arguments": {"n": 1}}',
    "a cut second call": '{"name": "get", "arguments": {}} {"name": "g',
    "as python prints it": "{'name': 'get', 'arguments': {}}",
    "zeros after a crash": "INFO \0\0\0\0",
    "a merge conflict": "<<<<<<< HEAD",
    "a cut message of a logger": '09:00:00 sent {"jsonrpc": "2.0", "id": 1, "meth',
    "other keys": {"tool_name": "get", "args": {"n": 1}},
    "other keys, with a type": {"type": "tool_call", "session_id": "s", "tool": "get", "args": {}},
    "arguments under another key": {"name": "get", "args": {"n": 1}, "result": GOOD},
    "arguments that are cut": {"name": "get", "arguments": '{"n": '},
    "a nested call": {"type": "item.completed", "item": {"tool": "get", "arguments": {}}},
    "a request in a string": {"level": "info", "msg": json.dumps(RPC[0])},
    "a request without a name": request(9, arguments={}),
    "a use without a name": use(9, None),
}
NOT_CALLS = {
    "a log line": "2027-01-01 09:00:00 INFO handling tools/call",
    "a tagged log line": "[server] listening",
    "a log line with an object": 'INFO settings {"port": 80}',
    "a structured log line": {"level": 30, "name": "app", "msg": "started"},
    "a notification": {"jsonrpc": "2.0", "method": "notifications/initialized"},
    "a shortened list of tools": '09:00:00 got {"jsonrpc":"2.0","id":7,"result":{"tools":[{"na[900 chars cut]',
    "a snapshot of files": {"type": "file-history-snapshot", "messageId": "m", "snapshot": {}},
    "a question": {"type": "control_request", "request": {"tool_name": "mcp__parcels__get", "input": {}}},
    "a denial": {"type": "system", "session_id": "s", "tool_name": "mcp__parcels__get", "tool_input": {}},
    "a function of the caller's": {
        "type": "response.output_item.done",
        "item": {"type": "function_call", "name": "f", "arguments": "{}"},
    },
}


@pytest.mark.parametrize("form", ["plain", "json-rpc", "json-rpc, from a logger", "claude code"])
@pytest.mark.parametrize("row", UNREAD.values(), ids=UNREAD)
def test_a_line_that_may_hold_a_call_is_unread(row, form, tmp_path):
    _, problems = read(jsonl(tmp_path / "calls.jsonl", row, *FORMS[form]))
    assert [number for _, number, _ in problems] == [1]


@pytest.mark.parametrize("form", ["plain", "json-rpc", "claude code"])
@pytest.mark.parametrize("row", NOT_CALLS.values(), ids=NOT_CALLS)
def test_a_line_that_holds_no_call_is_no_problem(row, form, tmp_path):
    calls, problems = read(jsonl(tmp_path / "calls.jsonl", row, *FORMS[form]))
    assert ([gist(call) for call in calls], problems) == (EXPECTED, [])


def test_other_files_in_a_folder_and_other_output_in_a_log_are_no_problem(tmp_path):
    jsonl(tmp_path / "wire.jsonl", "Server running on stdio", *RPC)
    jsonl(tmp_path / "server.log", "Starting", "    at main (index.js:1)")
    jsonl(tmp_path / "index.json", {"version": 1, "entries": []})
    calls, problems = read(tmp_path)
    assert ([gist(call) for call in calls], problems) == (EXPECTED, [])


@pytest.mark.parametrize("indent", [None, 2])
def test_a_list_that_is_cut_anywhere_is_unread(indent, tmp_path):
    whole, path = json.dumps([line("get"), line("get")], indent=indent), tmp_path / "cut.json"
    intact = jsonl(tmp_path / "intact.jsonl", line("get"))
    for length in range(1, len(whole)):
        path.write_text(whole[:length])
        assert read(intact, path)[1], whole[:length]


def test_a_cut_gzip_and_an_endless_line(tmp_path):
    rows = "".join(f"{json.dumps(line('get', {'n': n}))}\n" for n in range(5000)).encode()
    (path := tmp_path / "calls.gz").write_bytes(gzip.compress(rows)[:-2000])
    calls, [(_, number, cause)] = read(path)
    assert (number, "cut off" in cause, len(calls) > 1000) == (len(calls) + 1, True, True)
    path.write_bytes(gzip.compress(b"x" * (MAX_BYTES + 10) + b"\n" + rows, 1))
    calls, [(_, number, cause)] = read(path)
    assert (len(calls), calls[0].line, number, "64 MiB" in cause) == (5000, 2, 1, True)


def test_each_side_of_json_rpc_numbers_its_own_requests(tmp_path):
    rows = [
        request(0, "initialize", clientInfo={"name": "cursor"}),
        reply(0, result={"serverInfo": {"name": "parcels"}}),
        request(1, name="get", arguments={"n": 1}),
        request(1, "roots/list"),
        reply(1, result={"roots": []}),
        reply(1, result=GOOD),
        request(2, name="get", arguments={"n": 2}),
        request(2, "sampling/createMessage"),
        reply(2, result={"role": "assistant", "content": {}}),
        reply(2, result=GOOD),
        request(3, name="get", arguments={"n": 3}),
        request(3, name="get", arguments={"n": 4}),
        reply(3, result={"resultType": "input_required"}),
    ]
    calls, _ = read(jsonl(tmp_path / "log", *rows))
    asks = "it needed a person or a model"
    assert [gist(call)[2] for call in calls] == [[{"a": 1}], asks, None, asks]
    assert {(call.client, call.server) for call in calls} == {("cursor", "parcels")}


@pytest.mark.parametrize(
    "said",
    [
        "The user doesn't want to proceed with this tool use. The tool use was rejected.",
        "Permission to use mcp__parcels__get has been denied.",
        "Claude requested permissions to use mcp__parcels__get, but you haven't granted it yet.",
        "<tool_use_error>InputValidationError</tool_use_error>",
        "PreToolUse:mcp__parcels__get hook error: not now",
        None,
    ],
)
def test_a_call_that_the_client_stopped_is_never_made(said, tmp_path):
    rows = [use(1, "mcp__parcels__get")]
    if said:
        rows.append(outcome(1, said, is_error=True))
    assert [call.obstacle for call in read(jsonl(tmp_path / "t", *rows))[0]] == [
        "it never reached the server"
    ]


def test_a_denial_is_known_by_its_mark_whatever_it_says(tmp_path):
    denial = outcome(1, "Not on Fridays.", is_error=True) | {"toolDenialKind": "permission-rule"}
    [call], _ = read(jsonl(tmp_path / "t", use(1, "mcp__parcels__get"), denial))
    assert call.obstacle == "it never reached the server"


def test_a_result_that_the_client_cut_is_not_compared(tmp_path):
    said = "Error: result (90,000 characters) exceeds maximum allowed tokens."
    [call], _ = read(jsonl(tmp_path / "t", use(1, "mcp__parcels__get"), outcome(1, said)))
    assert (call.reply, call.succeeded, call.obstacle) == (None, True, "")


def test_choosing_the_server(tmp_path):
    rows = [("mine", "get"), ("web", "get"), ("web", "search"), ("web", "fetch"), ("parcels-mcp", "other")]
    path = jsonl(tmp_path / "t", *(line(name, server=server) for server, name in rows))

    def chosen(**known):
        return {call.server for call in read(path, **known)[0]}

    assert chosen() == {"parcels-mcp"}
    assert chosen(names=()) == {"mine"}
    assert chosen(key="web") == {"web"}
    for known, words in (
        ({"names": (), "tools": ("get", "search")}, "mine, web, any of which"),
        ({"names": (), "tools": ("x",)}, "choose with --server-key"),
        ({"key": "wbe"}, "no call of a server wbe"),
    ):
        with pytest.raises(McpverError, match=words):
            chosen(**known)


def test_what_is_appended_during_a_replay_is_left_out(tmp_path):
    path = jsonl(tmp_path / "t", line("get"))
    transcripts = Transcripts([str(path)])
    transcripts.survey()
    jsonl(path, line("get"), line("get"))
    assert len(list(transcripts.calls_of(""))) == 1


def test_damage_never_crashes_a_reader(tmp_path):
    chance = random.Random(1)
    rows = [row for form in FORMS.values() for row in form if isinstance(row, dict)]

    def damaged(value):
        if chance.random() < 0.08:
            return chance.choice([None, 1, "x", [], {}, [value], {"type": value}, True])
        if isinstance(value, dict):
            return {key: damaged(member) for key, member in value.items()}
        return list(map(damaged, value)) if isinstance(value, list) else value

    path = jsonl(tmp_path / "t", *(damaged(chance.choice(rows)) for _ in range(5000)))
    calls, _ = read(path, key="parcels")
    assert len([gist(call) for call in calls]) > 500


def rpc_call(number):
    return [request(number, name="get", arguments={"n": number}), reply(number, result=GOOD)]


LOG_CALL = {
    "json-rpc": rpc_call,
    "claude-code": lambda number: [use(number, "mcp__parcels__get", n=number), outcome(number, '{"a": 1}')],
    "copilot": lambda number: copilot_call(number, result={"content": '{"a": 1}'}),
    "gemini": lambda number: gemini_call(number, output=gemini_output('{"a": 1}')),
}


@pytest.mark.parametrize("log", LOG_CALL.values(), ids=LOG_CALL)
@pytest.mark.parametrize(("later", "position"), [(999, 0), (1_000, 1_000), (2_500, 2_500)])
def test_a_slow_call_keeps_its_reply_however_many_others_finish_first(log, later, position, tmp_path):
    *start, end = log(0)
    others = [row for number in range(1, later + 1) for row in log(number)]
    calls, problems = read(jsonl(tmp_path / "log.jsonl", *start, *others, end, *log(9_999)))
    assert (len(calls), problems) == (later + 2, [])
    assert gist(calls[position]) == ("get", {"n": 0}, gist(calls[-1])[2])
    assert all(call.reply and not call.obstacle for call in calls)


@pytest.mark.parametrize(("waiting", "has_reply"), [(2_000, True), (2_001, False)])
def test_only_so_many_calls_wait_at_once_and_they_keep_their_order(waiting, has_reply, tmp_path):
    requests = [rpc_call(number)[0] for number in range(waiting)]
    calls, _ = read(jsonl(tmp_path / "log.jsonl", *requests, reply(0, result=GOOD)))
    numbers = [call.arguments["n"] for call in calls]
    assert numbers == list(range(waiting))
    assert (calls[0].reply is not None) == has_reply


def test_a_slow_call_whose_id_is_used_again_is_read_once_and_without_a_reply(tmp_path):
    others = [row for number in range(1, 1_500) for row in rpc_call(number)]
    calls, _ = read(jsonl(tmp_path / "log.jsonl", rpc_call(0)[0], *others, *rpc_call(0)))
    assert [call.reply is None for call in calls if call.arguments == {"n": 0}] == [True, False]
