"""Recorded calls in `diff` and `check`."""

import json

import pytest
from helpers.build import INTEGER, NULL, STRING, array, count, record, text, tool
from helpers.project import Project
from helpers.replaying import Stage, both, failure, jsonl, line, reader
from helpers.running import assert_refused, cli, write


def impact(folder, old, new, *calls):
    sides = write(folder / "old.json", old), write(folder / "new.json", new)
    result = cli("diff", *sides, "--transcripts", jsonl(folder / "calls.jsonl", *calls), "--format", "json")
    return {
        (f["rule"], f["path"]): (f["count"], f["clients"])
        for f in json.loads(result.stdout)["findings"]
        if "count" in f
    }


def test_each_input_break_counts_its_own_calls(tmp_path):
    def find(limit, **more):
        lines = array({"anyOf": [record(n=count(maximum=limit), tag=text(maxLength=limit)), NULL]})
        return [
            tool(
                "find", schema=record(*more.pop("required"), limit=count(maximum=limit), lines=lines, **more)
            )
        ]

    old = find(100, required=[], gone=INTEGER, day=STRING, who=STRING, sort=text(default="up"))
    new = find(50, required=["who"], day=text(format="date"), who=STRING, sort=text(default="down"))
    calls = [
        line("find", {"who": "a", "limit": 60}, client="cursor"),
        line("find", {"who": "a", "limit": 70, "sort": "up"}, client="zed"),
        line("find", {"who": "a", "limit": 70}, failure(), client="zed"),
        line("find", {"who": "a", "limit": 170, "sort": "up"}, client="lenient"),
        line("find", {"limit": 50, "gone": 1, "day": "2027-01-01", "sort": "up"}, client="cursor"),
        line("find", {"who": "a", "lines": [None, {"n": 99, "tag": "x"}], "day": "today", "sort": "up"}),
    ]
    assert impact(tmp_path, old, new, *calls) == {
        ("input-narrowed", "/limit"): (3, {"cursor": 1, "zed": 1, "lenient": 1}),
        ("input-narrowed", "/lines/*/n"): (1, {"unknown": 1}),
        ("input-narrowed", "/lines/*/tag"): (0, {}),
        ("parameter-required", "/who"): (1, {"cursor": 1}),
        ("parameter-removed", "/gone"): (1, {"cursor": 1}),
        ("format-changed", "/day"): (1, {"unknown": 1}),
        ("default-changed", "/sort"): (1, {"cursor": 1}),
    }


def test_a_break_inside_a_renamed_tool(tmp_path):
    about = "Show where a parcel is now."
    old = [tool("get_parcel", about, record("id", id=text(description="Its tracking number.")))]
    new = [
        tool(
            "track_parcel",
            about,
            record("parcel_id", parcel_id=text(description="Its tracking number.", maxLength=4)),
        )
    ]
    found = impact(
        tmp_path, old, new, line("get_parcel", {"id": "PX-1"}), line("get_parcel", {"id": "PX-100"})
    )
    assert {rule: calls for (rule, _), (calls, _) in found.items()} == {
        "tool-renamed": 2,
        "parameter-renamed": 2,
        "input-narrowed": 1,
    }


def test_check_counts_too(tmp_path):
    project = Project.started(tmp_path, tool(schema=record(n=count(maximum=9))))
    project.serve(tool(schema=record(n=count(maximum=5))))
    jsonl(tmp_path / "calls.jsonl", line("t", {"n": 1}), line("t", {"n": 7}, client="cursor"))
    said = project.run("check", "--transcripts", "calls.jsonl").stdout
    assert "recorded calls: would reject 1 of 2, from cursor (1); the first is at calls.jsonl:2" in said


@pytest.fixture
def gated(tmp_path):
    stage = Stage(tmp_path, [reader()], {"t": [both({"price": 12.5})]}, line("t", {}, both({"price": 12.5})))
    project = Project(tmp_path)
    project.ok("init", "--version", "1.0.0", "--name", "parcels", "--", *stage.command)
    project.add('[replay]\ntranscripts = ["calls.jsonl"]')
    return stage, project


def test_drift_blocks_a_release_until_it_is_signed_off_and_then_is_told(gated):
    stage, project = gated
    assert "Replay: 1 of 1 call executed." in project.ok("check")
    assert "1 of 1 call executed" in project.ok("replay")
    stage.serve([reader()], {"t": [both({"price": 1250})]})
    assert project.blocked_by() == project.blocked_by("release", "2.0.0") == ["scale-changed"]
    project.ok("approve", "--all", "--reason", "Prices are in cents")
    assert "100 times larger" in project.ok("notes")
    assert project.blocked_by("release", "1.0.1") == ["version-too-small"]
    project.ok("release", "2.0.0")
    assert all(words in project.ok("notes") for words in ("100 times larger", "Prices are in cents"))
    assert project.blocked_by() == []
    stage.serve([reader()], {"t": [failure()]})
    assert project.blocked_by() == ["call-fails"]


def test_an_unread_line_stops_every_command_that_reads_calls(gated):
    _, project = gated
    jsonl(project.folder / "calls.jsonl", line("t", {}, both({"price": 12.5})), '{"name": "t", "argu')
    release = "contracts/1.0.0.json"
    for words in (
        ["check"],
        ["release", "1.0.1"],
        ["diff", release, release, "--transcripts", "calls.jsonl"],
    ):
        result = project.run(*words)
        assert (result.returncode, "calls.jsonl:2 is broken or cut off" in result.stderr) == (2, True)
    project.add("schema_only = true")
    assert_refused(project.run("check"), "calls.jsonl:2 is broken or cut off")


def test_what_the_contracts_show_is_not_told_twice(gated):
    stage, project = gated
    stage.serve([reader(schema=record("n", n=INTEGER))], {"t": [failure()]})
    [finding] = project.blocking()
    assert (finding["rule"], finding["count"]) == ("parameter-required", 1)


def test_the_gate_replays_through_its_aliases(gated):
    stage, project = gated
    stage.serve([reader("u")], {"u": [both({"cost": 12.5})]})
    project.ok("rename", "t", "u", "--mode", "forward")
    assert project.blocked_by() == ["result-field-gone"]


def test_a_gate_that_executes_nothing_does_not_pass(gated):
    _, project = gated
    project.add('skip = ["*"]')
    assert_refused(project.run("check"), "executed and compared nothing", "schema_only")
    project.add("schema_only = true")
    project.ok("check")


def test_a_shipped_change_does_not_cover_the_next_one(gated):
    stage, project = gated
    jsonl(project.folder / "calls.jsonl", line("t", {}, both({"status": "shipped"})))
    stage.serve([reader()], {"t": [both({"status": "sent"})]})
    project.ok("approve", "--all", "--reason", "Shorter")
    project.ok("release", "2.0.0")
    assert project.blocked_by() == []
    stage.serve([reader()], {"t": [both({"status": "moving"})]})
    assert project.blocked_by() == ["values-replaced"]
