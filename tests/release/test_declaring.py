"""`convert`, splits and removals: from the command, through the gate, into releases and manifests."""

import json
import shlex
import tomllib

import pytest
from helpers.build import INTEGER, STRING, record, tool
from helpers.project import GET, LATER, QUOTE, SUNSET, TRACK, Project
from helpers.running import assert_refused
from msgspec.structs import replace

from mcpver.config.manifest_file import decode_manifest
from mcpver.config.reading import read_config
from mcpver.migrations.declarations import Conversion, NameChange, Removal, ValueChange
from mcpver.release.gate.migration_findings import declaring_command, migration_finding

TAGS = {"type": "array", "items": STRING}
ORDER = {"type": "string", "enum": ["asc", "desc"]}
SEARCH = tool("search", "Find parcels.", record(seconds=INTEGER, tags=TAGS, order=ORDER, q=STRING))
SEARCH_IN_MS = tool("search", "Find parcels.", record(ms=INTEGER, tags=TAGS, order=ORDER, q=STRING))
ACTION = {"type": "string", "enum": ["add", "remove"]}
MANAGE = tool("manage_label", "Change a label.", record("action", "label", action=ACTION, label=STRING))
ADD = tool("add_label", "Change a label.", record("label", label=STRING))
REMOVE = tool("remove_label", "Change a label.", record("label", label=STRING))


def declared(project, table):
    return tomllib.loads(project.config.read_text()).get(table, [])


def run_printed(project, command):
    project.ok(*shlex.split(command)[1:])


def scaled(folder):
    """At 2.0.0, in which seconds became ms."""
    project = Project.started(folder, SEARCH)
    project.serve(SEARCH_IN_MS)
    project.ok("convert", "search.seconds", "--to", "ms", "--scale", "1000", "--sunset", SUNSET)
    project.ok("release", "2.0.0")
    return project


def test_a_conversion_is_released_served_and_retired(tmp_path):
    project = scaled(tmp_path)
    assert (project.recorded("1.0.0")["format"], project.recorded("2.0.0")["format"]) == (1, 2)
    manifest = decode_manifest(project.ok("manifest").encode(), "manifest")
    assert (manifest.format, manifest.migrations.convert[0].since) == (2, "2.0.0")
    assert manifest.planner("tool").plan("search").convert_call({"seconds": 30}).arguments == {"ms": 30_000}
    assert project.run("retire", "search.seconds").returncode == 1
    project.today = LATER
    [overdue] = project.blocking()
    assert overdue["rule"] == "sunset-passed"
    run_printed(project, overdue["remedy"])
    project.ok("release", "3.0.0")
    assert project.recorded("3.0.0")["migrations"]["convert"][0]["retired"]


def test_a_deleted_conversion_needs_a_sign_off_and_stays_on_record(tmp_path):
    project = scaled(tmp_path)
    project.delete_entries("convert")
    assert project.blocked_by() == ["ended-early", "migration-ended"]
    assert json.loads(project.ok("manifest"))["migrations"]["convert"][0]["retired"]


def test_a_hotfix_leaves_out_a_later_conversion(tmp_path):
    project = scaled(tmp_path)
    project.serve(SEARCH, QUOTE)
    project.ok("release", "1.1.0", "--baseline", "1.0.0")
    assert (project.recorded("1.1.0")["migrations"], project.recorded("1.1.0")["format"]) == ({}, 1)


def test_declaring_again_replaces_the_unreleased_conversion_of_a_path(tmp_path):
    project = Project.started(tmp_path, SEARCH)
    project.ok("convert", "search.seconds", "--scale", "100", "--to", "ms", "--sunset", SUNSET)
    project.ok("convert", "search.seconds", "--default", "5")
    assert "That replaces:" in project.ok("convert", "search.seconds", "--cast", "string")
    cast, default = read_config(project.config).config.convert
    assert (cast.cast, cast.scale, cast.to, str(cast.sunset), default.default) == (
        "string",
        None,
        None,
        SUNSET,
        5,
    )
    project.ok("convert", "search.seconds", "--sunset", LATER)
    assert [str(entry["sunset"]) for entry in declared(project, "convert")] == [LATER, LATER]


def test_another_operation_leaves_a_released_conversion_alone(tmp_path):
    project = Project.started(tmp_path, SEARCH)
    project.serve(
        tool("search", "Find parcels.", record(seconds=INTEGER, tags=STRING, order=ORDER, q=STRING))
    )
    project.ok("convert", "search.tags", "--cast", "join")
    project.ok("release", "2.0.0")
    project.ok("convert", "search.tags", "--drop")
    assert [entry.get("cast") for entry in declared(project, "convert")] == ["join", None]


def test_the_command_refuses_what_the_last_release_shows_to_be_wrong(tmp_path):
    project = Project.started(tmp_path, {**SEARCH, "outputSchema": record(order=ORDER)})
    project.ok("rename", "search", "find")
    before = project.files()
    for words, message in [
        ("serach.q --drop", "did you mean search?"),
        ("find.q --drop", "the name that old callers use, which is search"),
        ("search --drop", "name the parameter too"),
        ("search.secnds --scale 2", "did you mean seconds?"),
        ("search.q.x --drop", "has no parameter q.x"),
        ("search.q --result --drop", "has no result field q"),
        ("search.new --copy qq", "did you mean q?"),
        ("search.q --scale 2", "scale fits none of its old values, whose type is string"),
        ("search.order --cast integer", 'which are "asc", "desc"'),
        ("search.order --values up=UP", 'accepts none of "up"'),
        ("search.order --result --values asc=desc", "cannot be converted back"),
        ("search.q --default null", "TOML has no null"),
        ("search.q --cast string --drop", "an entry has one operation"),
        ("search.q", "it does nothing"),
    ]:
        assert_refused(project.run("convert", *words.split()), message)
    assert project.files() == before


def test_the_known_tools_settle_a_target_with_several_dots(tmp_path):
    nested = tool("files", "Show files.", record(list=record(depth=STRING)))
    project = Project.started(tmp_path, nested, tool("files.list", "List files.", record(path=STRING)))
    project.ok("convert", "files.list.path", "--drop")
    project.ok("convert", "files.list.depth", "--drop")
    pairs = [(entry["tool"], entry["param"]) for entry in declared(project, "convert")]
    assert pairs == [("files", "list.depth"), ("files.list", "path")]


def test_values_may_be_one_list_in_json(tmp_path):
    project = Project.started(tmp_path, SEARCH)
    values = [{"from": "asc", "to": 1}, {"from": "desc"}]
    project.ok("convert", "search.order", "--values", json.dumps(values))
    assert declared(project, "convert")[0]["values"] == values


AWKWARD = ("a=b", "7", -7, "true", "", "-x", 'say "x"', {"k": "="}, [], 1.5)


@pytest.mark.parametrize(
    "entry",
    [
        Conversion("search", "q", values=tuple(map(ValueChange, AWKWARD))),
        Conversion("search", "q", values=tuple(map(ValueChange, AWKWARD, reversed(AWKWARD)))),
        Conversion("search", "tags", to="labels", cast="join", separator="-"),
        Conversion("search", result="rows[].at", cast="to-unix", unit="ms"),
        Conversion("search", "seconds", scale=1e-07),
        Conversion("search", "limit", default="10"),
        NameChange(
            "search", "run", "error", params={"*": "arguments.*"}, constants={"name": "7"}, when={"q": "1"}
        ),
        Removal("search"),
    ],
)
def test_the_printed_command_declares_the_same_entry(entry, tmp_path):
    project = Project.started(tmp_path, SEARCH)
    run_printed(project, declaring_command(entry))
    [written] = read_config(project.config).config.entries()
    assert replace(written, sunset=None) == entry


def test_set_and_map_may_not_name_one_target_and_declaring_again_replaces(tmp_path):
    project = Project.started(tmp_path, GET)
    project.serve(TRACK)
    rename = ("rename", "get_parcel", "track_parcel")
    assert_refused(project.run(*rename, "--map", "id=parcel_id", "--set", "parcel_id=x"), "would be lost")
    project.ok(*rename, "--set", "parcel_id=x", "--mode", "forward", "--sunset", SUNSET)
    project.ok(*rename, "--map", "id=parcel_id")
    [entry] = declared(project, "rename")
    assert ("set" in entry, entry["mode"], str(entry["sunset"])) == (False, "forward", SUNSET)
    assert project.blocked_by() == []
    project.ok(*rename, "--sunset", LATER)
    assert declared(project, "rename")[0]["params"] == {"id": "parcel_id"}
    project.ok(*rename, "--mode", "error")
    assert "params" not in declared(project, "rename")[0]


def test_the_gate_refuses_set_and_params_for_one_target_in_the_file(tmp_path):
    project = Project.started(tmp_path, GET)
    project.serve(TRACK)
    project.ok("rename", "get_parcel", "track_parcel", "--map", "id=parcel_id", "--mode", "forward")
    project.edit("[[rename]]\n", '[[rename]]\nset = { parcel_id = "x" }\n')
    assert "migration-misfit" in project.blocked_by()


def test_a_remedy_keeps_the_rest_of_the_entry(tmp_path):
    project = Project.started(tmp_path, GET, SEARCH)
    project.serve(TRACK, SEARCH_IN_MS)
    soon = ("--sunset", "2027-01-05")
    project.ok("rename", "get_parcel", "track_parcel", "--map", "id=parcel_id", "--mode", "forward", *soon)
    project.ok("convert", "search.seconds", "--to", "ms", "--scale", "1000", *soon)
    findings = project.blocking()
    assert [finding["rule"] for finding in findings] == ["sunset-too-soon"] * 2
    for finding in findings:
        run_printed(project, finding["remedy"])
    assert project.blocked_by() == []
    assert declared(project, "rename")[0]["params"] == {"id": "parcel_id"}


@pytest.mark.parametrize("has_when", [True, False])
def test_both_halves_of_a_split_are_kept(has_when, tmp_path):
    project = Project.started(tmp_path, MANAGE)
    project.serve(ADD, REMOVE)
    for action in ("add", "remove"):
        when = ("--when", f"action={action}") if has_when else ()
        project.ok("rename", "manage_label", f"{action}_label", "--mode", "forward", *when)
    project.ok("rename", "manage_label", "add_label", "--sunset", "2028-01-01")
    branches = [(entry["to"], entry["when"]) for entry in declared(project, "rename")]
    assert branches == [("add_label", {"action": "add"}), ("remove_label", {"action": "remove"})]
    project.ok("release", "2.0.0")
    versions = project.recorded("2.0.0")["toolVersions"]
    assert versions["add_label"] == {"version": "1.0.0", "since": "2.0.0"}
    project.today = LATER
    [overdue] = project.blocking()
    run_printed(project, overdue["remedy"])
    assert [entry.get("retired", False) for entry in declared(project, "rename")] == [False, True]


def test_branches_and_conversions_of_one_name_have_their_own_fingerprints():
    entries = [
        NameChange("a", "b", "forward"),
        NameChange("a", "b", "forward", when={"x": 1}),
        NameChange("a", "b", "forward", when={"x": 2}),
        Conversion("a", "x", scale=2),
        Conversion("a", "x", default=2),
        Conversion("a", result="x", scale=2),
    ]
    assert len({migration_finding(entry, "sunset-missing", "").fingerprint for entry in entries}) == len(
        entries
    )


def test_a_removal_stops_the_guess_and_needs_no_sunset(tmp_path):
    project = Project.started(tmp_path, GET, QUOTE)
    project.serve(TRACK, QUOTE)
    project.ok("rename", "--detected")
    project.ok("rename", "get_parcel", "--removed")
    assert (declared(project, "rename"), declared(project, "remove")) == ([], [{"tool": "get_parcel"}])
    assert project.blocked_by() == ["tool-removed"]
    project.ok("approve", "--all", "--reason", "Tracking is another service.")
    project.ok("release", "2.0.0")
    assert "probably" not in project.ok("notes", "2.0.0")
    project.edit('[[remove]]\ntool = "get_parcel"\n', "")
    assert project.json("check")["findings"] == []
