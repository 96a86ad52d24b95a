"""The replay command: what it executes, how it survives a server, and what it lets out."""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers.build import INTEGER, STRING, array, closed, count, record, tool
from helpers.clients import LEGACY, MODERN, StdioClient, proxy
from helpers.depot import depot
from helpers.replaying import Stage, both, failure, jsonl, line, reader, text
from helpers.running import ROOT, assert_refused, cli, installed, listening, write

OK = text("ok")
DRIFTING = [sys.executable, str(ROOT / "examples/parcels/drifting.py")]
CHARGE = tool("charge", schema=record("cents", cents=count(maximum=100)))


def report(*words, cwd=None):
    result = cli("replay", "--format", "json", *words, cwd=cwd)
    assert result.returncode < 2, result.stderr
    return json.loads(result.stdout)


@pytest.fixture(scope="module")
def traffic(tmp_path_factory):
    path = tmp_path_factory.mktemp("traffic") / "calls.jsonl"
    with StdioClient(proxy("--record", path, "--", *DRIFTING), MODERN) as client:
        client.open().call("find_parcels", sender_id="zenith")
        for parcel in client.call("find_parcels", sender_id="acme")["structuredContent"]["parcels"][:3]:
            client.call("get_parcel", id=parcel["id"])
        client.call("get_parcel", id=client.call("send_parcel", sender_id="new")["structuredContent"]["id"])
        assert client.hang_up() == 0
    return path


@pytest.mark.parametrize(
    ("change", "rule"),
    [
        ("status", "values-replaced"),
        ("date", "date-format-changed"),
        ("cents", "scale-changed"),
        ("page", "page-size-changed"),
        ("order", "order-changed"),
        ("field", "result-field-gone"),
    ],
)
@pytest.mark.slow
def test_a_planted_change_that_no_schema_shows(change, rule, traffic):
    assert "No changes" in cli("diff", f"cmd:{shlex.join(DRIFTING)}", "--", *DRIFTING, change).stdout
    found = report("--transcripts", traffic, "--", *DRIFTING, change)["findings"]
    assert {finding["rule"] for finding in found} == {rule}


def test_the_unchanged_server_with_fresh_ids_and_times(traffic):
    careful = report("--transcripts", traffic, "--", *DRIFTING)
    assert (careful["findings"], careful["executed"], len(careful["inconclusive"])) == ([], 5, 1)
    whole = report("--transcripts", traffic, "--allow-writes", "send_*", "--", *DRIFTING)
    assert (whole["findings"], whole["executed"], whole["inconclusive"]) == ([], 7, [])


def test_traffic_of_an_old_filesystem_server_on_a_new_one(tmp_path):
    (files := tmp_path / "files").mkdir()
    (files / "a.json").write_text('{"a": 1}')
    old, new = (
        ["node", installed(f"node/node_modules/{package}/dist/index.js"), str(files)]
        for package in ("filesystem-2025", "@modelcontextprotocol/server-filesystem")
    )
    with StdioClient(proxy("--record", tmp_path / "calls.jsonl", "--", *old)) as client:
        client.open().call("list_allowed_directories")
        client.call("write_file", path=str(files / "b.txt"), content="Recorded")
        for name in ("read_file", "get_file_info"):
            for file in ("a.json", "b.txt", "missing.txt"):
                client.call(name, path=str(files / file))
        for name in ("list_directory", "directory_tree"):
            client.call(name, path=str(files))
        for pattern in ("json", "txt"):
            client.call("search_files", path=str(files), pattern=pattern)
        client.call("read_multiple_files", paths=[])
        client.hang_up()
    (files / "b.txt").write_text("Edited since")
    result = report("--transcripts", tmp_path / "calls.jsonl", "--", *new)
    assert [(f["rule"], f["name"], f["message"]) for f in result["findings"]] == [
        ("call-rejected", "read_multiple_files", "paths: violates the schema's minItems (1)"),
        # The pattern was a part of a name, and is now a glob.
        ("result-emptied", "search_files", "text: is now empty in every call"),
    ]
    assert (result["executed"], result["not_executed"][0]["name"]) == (12, "write_file")
    assert (files / "b.txt").read_text() == "Edited since"


def test_the_command_line_of_mcp_replay(tmp_path):
    stage = Stage(tmp_path, [reader()], {"t": [text({"a": 1})]}, line("t", {}, text({"a": 1, "b": 2})))
    (server := tmp_path / "server").write_text(f"#!/bin/sh\nexec {shlex.join(stage.command)}\n")
    words = shlex.split("--transcripts calls.jsonl --server ./server --diff-mode structural --fail-on-break")
    assert_refused(cli("replay", *words, cwd=tmp_path), "./server is not executable")
    server.chmod(0o755)
    program = shutil.which("mcp-replay", path=Path(sys.executable).parent)
    own = subprocess.run([program, *words], cwd=tmp_path, capture_output=True, text=True)
    assert (own.returncode, own.stdout) == (1, cli("replay", *words, cwd=tmp_path).stdout)
    assert "t text.*: is gone [result-field-gone]\n      seen: 1 of 1 call, at calls.jsonl:1" in own.stdout
    quiet = stage.run("--no-fail-on-break")
    assert (quiet.returncode, "is gone" in quiet.stdout) == (0, True)
    assert "::error file=calls.jsonl,line=1," in stage.run("--format", "github").stdout


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"due": "2027-03-01"}, {"due": "01/03/2027"}),
        ({"price": 12.5}, {"price": 1250}),
        ({"items": [1, 2, 3, 4], "more": True}, {"items": [1, 2], "more": True}),
        ({"items": [1, 2, 3]}, {"items": [3, 2, 1]}),
        ({"status": "sent"}, {"status": "in_transit"}),
    ],
    ids=["date", "scale", "page", "order", "values"],
)
def test_drift_fails_by_default(old, new, tmp_path):
    stage = Stage(tmp_path, [reader()], {"t": [both(new)]}, line("t", {}, both(old)))
    assert stage.run().returncode == 1
    stage.serve([reader()], {"t": [both(old)]})
    assert stage.run().returncode == 0


def test_what_drift_does_under_each_flag(tmp_path):
    stage = Stage(tmp_path, [reader()], {"t": [both({"price": 1250})]}, line("t", {}, both({"price": 12.5})))
    codes = {"--fail-on-break": 1, "--fail-on=review": 1, "--fail-on=breaking": 0, "--no-fail-on-break": 0}
    assert {flag: stage.run(flag).returncode for flag in codes} == codes


@pytest.fixture
def shop(tmp_path):
    calls = [line("look"), line("charge", {"cents": 5}), line("peek"), line("look", {"n": 2})]
    return Stage(
        tmp_path,
        [reader("look"), reader("peek"), CHARGE],
        dict.fromkeys(("look", "peek", "charge"), (OK,)),
        *calls,
    )


def test_only_what_is_read_only_is_executed(shop):
    result = shop.run()
    assert (result.returncode, result.stderr) == (0, "Executing, as read-only: look, peek\n")
    assert "Not executed (not marked read-only): charge (1)" in result.stdout
    assert "--allow-writes" in result.stdout
    assert shop.executed == [("look", {}), ("peek", {}), ("look", {"n": 2})]


def test_allowing_and_skipping(shop):
    result = shop.run("--allow-writes", "*", "--skip", "pe*")
    assert result.stderr == "Executing, as read-only: look\nExecuting, as allowed to write: charge\n"
    assert [name for name, _ in shop.executed] == ["look", "charge", "look"]


def test_a_misspelt_skip_is_refused_before_anything_runs(shop):
    assert_refused(shop.run("--skip", "peak"), "did you mean peek?")
    assert shop.executed == []
    assert "warning: --skip drop_* names no tool" in shop.run("--skip", "drop_*").stderr


def test_the_baseline_must_agree(shop):
    write(shop.folder / "old.json", [reader("look"), tool("peek")])
    assert "(not marked read-only in the baseline): peek" in shop.run("--baseline", "old.json").stdout
    assert cli("init", "old.json", cwd=shop.folder).returncode == 0
    assert "(not marked read-only in the baseline): peek" in shop.run().stdout
    assert {name for name, _ in shop.executed} == {"look"}


def test_nothing_executed_is_no_pass(shop):
    assert_refused(shop.run("--skip", "*"), "nothing was executed", "--allow-writes", "--schema-only")
    assert (shop.run("--schema-only").returncode, shop.executed) == (0, [])
    write(shop.folder / "new.json", [tool("look"), tool("peek"), CHARGE])
    words = ["replay", "--transcripts", "calls.jsonl", "--server", "new.json"]
    assert_refused(cli(*words, cwd=shop.folder), "new.json is only a contract")
    assert cli(*words, "--schema-only", cwd=shop.folder).returncode == 0


def test_what_is_not_executed_is_checked_against_the_schema(tmp_path):
    order = tool(
        "order", schema=closed(lines=array({"anyOf": [record("sku", sku=STRING), {"type": "null"}]}))
    )
    calls = [
        line("charge", {"cents": 500}),
        line("charge", {"cents": 900}),
        line("charge", {"cents": 5, "note": "x"}),
        line("charge", {"cents": "was refused then too"}, failure()),
        line("order", {"lines": [{"code": "x"}], "gift": True}),
        line("refund"),
        line("invented", {}, failure("Unknown tool")),
    ]
    stage = Stage(tmp_path, [CHARGE, order], {}, *calls)
    assert {(f["name"], f["message"], f["count"], f["line"]) for f in stage.report()["findings"]} == {
        ("charge", "cents: violates the schema's maximum (100)", 2, 1),
        ("charge", "note: is not a parameter of the tool", 1, 3),
        ("order", "lines[].sku: is required, and missing", 1, 5),
        ("order", "lines[].*: is not a parameter of the tool", 1, 5),
        ("order", "gift: is not declared", 1, 5),
        ("refund", "the tool is not listed", 1, 6),
    }
    assert stage.run("--no-fail-on-break").returncode == 2
    write(tmp_path / "old.json", [CHARGE, order])
    assert stage.found("--baseline", "old.json") == [("call-rejected", "refund", "")]


def test_a_server_that_is_more_lenient_than_its_schema(tmp_path):
    stage = Stage(tmp_path, [reader(schema=record(n=INTEGER))], {"t": [OK]}, line("t", {"n": "5", "junk": 1}))
    assert (stage.found(), stage.run().returncode) == ([("call-off-schema", "t", "/n")], 0)
    for old, found in ((record(n=INTEGER), []), (record(n=STRING), [("call-rejected", "t", "/n")])):
        write(tmp_path / "old.json", [reader(schema=old)])
        assert stage.found("--baseline", "old.json") == found


def test_a_recording_of_format_1(tmp_path):
    stage = Stage(tmp_path, [reader("track_parcel")], {"track_parcel": [text("sent")]})
    shutil.copy(ROOT / "tests/stored/recording-format-1.jsonl", tmp_path / "calls.jsonl")
    result = stage.report("--diff-mode", "exact")
    assert (result["findings"], stage.executed) == ([], [("track_parcel", {"parcel_id": "PX-1"})])
    reasons = ["it never reached the server", "it needed a person or a model", "an argument is redacted"]
    assert [row["reason"] for row in result["not_executed"]] == reasons
    jsonl(tmp_path / "calls.jsonl", line("t", format=2))
    assert_refused(stage.run(), "format 2", "upgrade mcpver")


@pytest.mark.parametrize(
    ("trouble", "words"), [("hang", "times out"), ("wedge", "times out"), ("die", "ends the server")]
)
def test_the_run_goes_on_and_no_call_is_sent_twice(trouble, words, tmp_path):
    calls = [line("t", {"n": n}) for n in range(3)]
    stage = Stage(tmp_path, [reader()], {"t": [OK, trouble, OK]}, *calls)
    result = stage.run("--timeout", "4", "--format", "json")
    [finding] = json.loads(result.stdout)["findings"]
    assert (result.returncode, finding["line"], words in finding["message"]) == (1, 2, True)
    assert stage.executed == [("t", {"n": n}) for n in range(3)]
    assert "Lovelace" not in result.stdout + result.stderr


def test_a_tool_that_always_ends_the_server_is_given_up(tmp_path):
    stage = Stage(tmp_path, [reader(), reader("u")], {"t": ["die"], "u": [OK]}, *[line("t")] * 9, line("u"))
    assert (stage.report()["not_executed"][0]["count"], len(stage.executed)) == (6, 4)


def test_a_broken_line_is_no_pass(shop):
    jsonl(shop.folder / "calls.jsonl", line("look"), '{"name": "look", "argu', line("peek"))
    result = shop.run()
    assert (result.returncode, len(shop.executed)) == (2, 2)
    assert "calls.jsonl:2 is broken or cut off" in result.stderr
    assert "No breaks" not in result.stdout
    assert [shop.run(flag).returncode for flag in ("--schema-only", "--no-fail-on-break")] == [2, 2]
    assert "Not read: calls.jsonl:2 is broken or cut off" in result.stdout


@pytest.mark.parametrize("mode", ["structural", "exact"])
def test_values_are_shown_only_when_asked(mode, tmp_path):
    token = "ghp_" + "a1" * 18
    old = {"status": "Lovelace", "by": {"ada@example.com": {"x": 1}}, "sum": 4321.5, "api_key": token}
    new = {"status": "Babbage", "by": {"ada@example.com": {}}, "sum": 432150}
    calls = [
        line("t", {"who": "Lovelace"}, both(old)),
        line("t", {"who": "Lovelace"}),
        line("charge", {"cents": 4321}),
    ]
    stage = Stage(tmp_path, [reader(), CHARGE], {"t": [both(new), failure("Lovelace is barred")]}, *calls)
    formats = [
        word
        for name in ("markdown", "json", "sarif", "junit", "github")
        for word in ("--write", f"{name}={name}")
    ]
    result = stage.run("--diff-mode", mode, "--verbose", *formats)
    everything = (
        result.stdout
        + result.stderr
        + "".join((tmp_path / f.partition("=")[0]).read_text() for f in formats[1::2])
    )
    assert not any(value in everything for value in ("Lovelace", "Babbage", "ada@", "4321.5", token))
    (tmp_path / "script.calls").unlink()
    shown = stage.run("--diff-mode", mode, "--show-values").stdout
    assert all(value in shown for value in ("Lovelace is barred", "Babbage", "4321.5", '"cents": 4321'))
    assert token not in shown


@pytest.mark.parametrize("mode", ["structural", "exact"])
def test_keys_that_are_data_are_in_no_report(mode, tmp_path):
    old = {"lovelace": 1, "owed": {"babbage": 12.5, "hopper": 3}}
    new = {"owed": {"babbage": 1250, "turing": 3}}
    stage = Stage(tmp_path, [reader()], {"t": [both(new)]}, line("t", {}, both(old)))
    formats = ("markdown", "json", "sarif", "junit", "github")
    result = stage.run("--diff-mode", mode, "--verbose", *(f"--write={name}={name}" for name in formats))
    reports = [result.stdout, result.stderr, *((tmp_path / name).read_text() for name in formats)]
    names = ("lovelace", "babbage", "hopper", "turing")
    assert (result.returncode, [name for name in names if name in "".join(reports)]) == (1, [])
    assert "result.owed.babbage" in stage.run("--diff-mode", mode, "--show-values").stdout


def test_a_call_that_stream_json_marks_as_refused_is_not_executed(shop):
    def exchange(number, **marks):
        use = {"type": "tool_use", "id": f"toolu_{number}", "name": "mcp__shop__look", "input": {"n": number}}
        answer = {"type": "tool_result", "tool_use_id": use["id"], "content": "ok"}
        return [
            {"type": "assistant", "session_id": "s", "message": {"content": [use]}},
            {"type": "user", "session_id": "s", "message": {"content": [answer]}, **marks},
        ]

    marks = [{"id": "toolu_1", "non_execution_kind": "permission-rule"}, {"id": "toolu_2"}]
    jsonl(
        shop.folder / "calls.jsonl",
        *exchange(1, tool_result_meta=marks),
        *exchange(2, tool_result_meta=marks),
    )
    assert shop.report()["not_executed"] == [
        {"name": "look", "reason": "it never reached the server", "count": 1}
    ]
    assert shop.executed == [("look", {"n": 2})]


def seen(name, **arguments):
    return both({"tool": name, "arguments": arguments})


OLD_TRAFFIC = [
    line("get_parcel", {"id": "PX-1"}, seen("parcel_action", method="get", parcel_id="PX-1")),
    line("find_parcels", {"client_ref": "a"}, seen("find_parcels", sender_id="a")),
]


@pytest.mark.slow
def test_config_replays_through_the_migrations(depot_project, tmp_path):
    words = [
        "--transcripts",
        jsonl(tmp_path / "t", *OLD_TRAFFIC, line("drop_parcel", {"id": "1"})),
        "--allow-writes",
        "*",
    ]
    bare = report(*words, "--", *depot(), cwd=tmp_path)
    assert {f["name"] for f in bare["findings"]} == {"get_parcel", "find_parcels", "drop_parcel"}
    [refused] = report(*words, "--config", depot_project.config, "--", *depot())["findings"]
    assert (refused["name"], "Use cancel_parcel" in refused["message"]) == ("drop_parcel", True)


@pytest.mark.parametrize("sdk", ["mcp1", "mcp2"], ids=[LEGACY, MODERN])
def test_over_http_a_server_that_serves_its_own_aliases(sdk, manifest, tmp_path):
    current = line(
        "parcel_action",
        {"method": "get", "parcel_id": "é"},
        seen("parcel_action", method="get", parcel_id="é"),
    )
    words = ["--transcripts", jsonl(tmp_path / "t", *OLD_TRAFFIC, current), "--allow-writes", "*"]
    with listening(depot(sdk, manifest=manifest, usage_db=tmp_path / "usage.db")) as url:
        result = cli("replay", *words, "--server", f"{url}/mcp", cwd=tmp_path)
    assert (result.returncode, result.stderr) == (
        0,
        "Executing, as allowed to write: find_parcels, parcel_action\n",
    )
    assert "No breaks: 3 of 3 calls executed" in result.stdout
    assert not (tmp_path / "usage.db").exists()


def test_mistakes(shop):
    assert_refused(cli("replay", "--server", shop.source, cwd=shop.folder), "--transcripts is missing")
    assert_refused(cli("replay", "--transcripts", "calls.jsonl", cwd=shop.folder), "--server is missing")
    assert_refused(shop.run("nowhere.jsonl"), "there is no transcript nowhere.jsonl")
    jsonl(shop.folder / "calls.jsonl", "hello")
    assert_refused(shop.run(), "holds no call", "calls.jsonl:1 is not JSON")


@pytest.mark.parametrize(
    ("name", "field", "filters", "rule", "code"),
    [
        ("search_files", "items", {}, "result-emptied", 1),
        ("open_folder", "items", {"include_drafts": True}, "result-emptied", 1),
        ("list_pending_jobs", "items", {}, "backlog-emptied", 0),
        ("check_file", "warnings", {}, "backlog-emptied", 0),
        ("list_jobs", "items", {"status": "running"}, "backlog-emptied", 0),
        ("list_mail", "items", {"unreadOnly": True}, "backlog-emptied", 0),
    ],
)
def test_an_emptied_list_fails_unless_it_is_one_that_runs_empty(name, field, filters, rule, code, tmp_path):
    calls = [line(name, {"q": query, **filters}, both({field: ["a"]})) for query in ("x", "y")]
    stage = Stage(tmp_path, [reader(name, {"type": "object"})], {name: [both({field: []})] * 2}, *calls)
    result = stage.run()
    assert (result.returncode, f"[{rule}]" in result.stdout) == (code, True)
