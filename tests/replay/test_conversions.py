"""Recorded calls go through the plan, and their results come back through it."""

import json

from helpers.build import INTEGER, NUMBER, STRING, array, record, tool
from helpers.project import Project
from helpers.replaying import Stage, both, jsonl, line, reader
from helpers.running import write

FOREVER = {"since": "2.0.0", "sunset": "2099-01-01"}


def replay(folder, old, new, migrations, answers, *lines):
    """Gives the stage, and the flags for a manifest in which 1.0.0 is `old` and 2.0.0 is `new`."""
    stage = Stage(folder, new, answers, *lines)
    old_tools, new_tools = ({entry["name"]: entry for entry in tools} for tools in (old, new))
    manifest = {
        "format": 2,
        "name": "shop",
        "version": "2.0.0",
        "releases": ["1.0.0", "2.0.0"],
        "tools": [
            {"name": name, "version": "1.0.0", "since": "2.0.0", "deprecated": False} for name in new_tools
        ],
        "definitions": {},
        "migrations": {table: [entry | FOREVER for entry in rows] for table, rows in migrations.items()},
        "history": {"1.0.0": {"tool": old_tools}, "2.0.0": {"tool": dict.fromkeys(old_tools) | new_tools}},
    }
    return stage, [
        "--manifest",
        write(folder / "m.json", manifest),
        "--baseline",
        write(folder / "old.json", old),
    ]


def test_a_baselines_call_is_converted_and_its_result_is_converted_back(tmp_path):
    old = reader("quote", record(value=NUMBER), outputSchema=record("price", price=NUMBER))
    new = reader("quote", record(value=INTEGER), outputSchema=record("cents", cents=INTEGER))
    conversions = [
        {"tool": "quote", "param": "value", "scale": 100},
        {"tool": "quote", "result": "price", "to": "cents", "scale": 100},
    ]
    call = line("quote", {"value": 19.99}, both({"price": 2.5}))
    stage, flags = replay(
        tmp_path, [old], [new], {"convert": conversions}, {"quote": [both({"cents": 250})]}, call
    )
    assert stage.found(*flags, "--diff-mode", "exact") == []
    assert stage.executed == [("quote", {"value": 1999})]
    stage.serve([new], {"quote": [both({"cents": 275})]})
    [(_, _, path)] = stage.found(*flags, "--diff-mode", "exact")
    assert path.endswith("/price")


def test_a_call_that_the_recording_proxy_converted_is_not_converted_twice(tmp_path):
    old, new = reader("price", record(value=NUMBER)), reader("quote", record(value=NUMBER))
    migrations = {
        "rename": [{"from": "price", "to": "quote", "mode": "forward"}],
        "convert": [
            {"tool": "price", "param": "value", "scale": 100},
            {"tool": "price", "result": "sum", "scale": 100},
        ],
    }
    forwarded = {"name": "quote", "arguments": {"value": 200}}
    call = line("price", {"value": 2}, both({"sum": 250}), forwarded=forwarded)
    stage, flags = replay(tmp_path, [old], [new], migrations, {"quote": [call["result"]]}, call)
    write(tmp_path / "old.json", [new])
    assert stage.found(*flags, "--diff-mode", "exact") == []
    assert stage.executed == [("quote", {"value": 200})]


def test_a_refused_value_and_a_result_that_cannot_come_back_are_breaks(tmp_path):
    old, new = reader("find", record(tags=array(STRING))), reader("find", record(tags=STRING))
    conversions = [
        {"tool": "find", "param": "tags", "cast": "join"},
        {"tool": "find", "result": "hit", "cast": "to-list"},
    ]
    calls = [line("find", {"tags": tags}, both({"hit": "x"})) for tags in (["a,b"], ["a", "b"])]
    answers = {"find": [both({"hit": ["x", "y"]})]}
    stage, flags = replay(tmp_path, [old], [new], {"convert": conversions}, answers, *calls)
    messages = {finding["rule"]: finding["message"] for finding in stage.report(*flags)["findings"]}
    assert "the migrations refuse it: tags" in messages["call-rejected"]
    assert "cannot be converted back" in messages["call-fails"]
    assert stage.executed == [("find", {"tags": "a,b"})]


def test_a_call_runs_only_if_the_tool_that_it_reaches_may_run(tmp_path):
    old = [
        reader("labels", record("action", action={"enum": ["list", "sync"]})),
        reader("get", record(id=STRING)),
    ]
    new = [reader("list_labels"), tool("sync_labels"), tool("run", schema=record(name=STRING, arguments={}))]
    renames = [
        {"from": "labels", "to": "list_labels", "when": {"action": "list"}, "mode": "forward"},
        {"from": "labels", "to": "sync_labels", "when": {"action": "sync"}, "mode": "forward"},
        {
            "from": "get",
            "to": "run",
            "set": {"name": "get"},
            "params": {"*": "arguments.*"},
            "mode": "forward",
        },
    ]
    calls = [line("labels", {"action": "list"}), line("labels", {"action": "sync"}), line("get", {"id": "7"})]
    answers = {entry["name"]: [calls[0]["result"]] for entry in new}
    stage, flags = replay(tmp_path, old, new, {"rename": renames}, answers, *calls)
    assert "Executing, as read-only: list_labels\n" in stage.run(*flags).stderr
    assert stage.executed == [("list_labels", {})]
    stage.serve(new, answers)
    assert stage.found(*flags, "--allow-writes", "run") == []
    assert stage.executed == [("list_labels", {}), ("run", {"name": "get", "arguments": {"id": "7"}})]


def test_a_call_that_a_conversion_keeps_working_is_not_counted_as_hit(tmp_path):
    project = Project.started(tmp_path, tool("find", schema=record(tags=array(STRING))))
    project.serve(tool("find", schema=record(tags=STRING)))
    jsonl(tmp_path / "calls.jsonl", *(line("find", {"tags": tags}) for tags in (["a"], ["a", "b"], ["a,b"])))

    def count_hits():
        report = json.loads(project.run("check", "--transcripts", "calls.jsonl", "--format", "json").stdout)
        return [(finding["count"], finding["of"]) for finding in report["findings"] if "count" in finding]

    assert count_hits() == [(3, 3)]
    project.add('[[convert]]\ntool = "find"\nparam = "tags"\ncast = "join"\nsunset = 2027-06-01')
    assert count_hits() == [(1, 3)]
