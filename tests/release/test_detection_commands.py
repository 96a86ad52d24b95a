"""`rename --detected`, `convert --detected`, `check` and `manifest` act on what detection finds."""

import json
import re
import shlex
import textwrap
import tomllib

import pytest
from helpers.build import INTEGER, STRING, array, record, tool
from helpers.project import GET, QUOTE, TRACK, Project
from helpers.running import cli, write


def enum(*values):
    return {"type": "string", "enum": list(values)}


def search(**parameters):
    return tool("search", "Search parcels.", record(**parameters))


def read_entries(project, table):
    entries = tomllib.loads(project.config.read_text()).get(table, [])
    return [
        {key: value for key, value in entry.items() if key not in ("sunset", "mode")} for entry in entries
    ]


def run_manifest(folder, old, new, *flags, migrations=None):
    if migrations is not None:
        (folder / "more.toml").write_text(migrations)
        flags += ("--migrations", "more.toml")
    write(folder / "a.json", old)
    write(folder / "b.json", new)
    return cli("manifest", "--from", "a.json", "--to", "b.json", *flags, cwd=folder)


def test_convert_declares_what_is_proved_and_prints_the_rest(tmp_path):
    project = Project.started(tmp_path, search(order=enum("asc", "desc"), debug=INTEGER))
    project.serve(search(order=enum("ASC", "DESC")))
    output = project.ok("convert", "--detected")
    assert [entry["param"] for entry in read_entries(project, "convert")] == ["order"]
    [command] = re.findall(r"^  mcpver (convert .*)", output, re.MULTILINE)
    assert command == "convert search.debug --drop"
    project.ok(*shlex.split(command))
    assert project.blocked_by() == []


def test_check_gives_the_command_that_repairs_a_break_and_the_one_that_signs_it_off(tmp_path):
    project = Project.started(tmp_path, search(id=INTEGER))
    project.serve(search(id=STRING))
    [finding] = project.blocking()
    assert finding["remedy"] == "mcpver convert search.id --cast string"
    assert f"mcpver approve {finding['fingerprint'][:10]}" in project.run("check").stdout
    project.ok(*shlex.split(finding["remedy"])[1:])
    assert project.blocked_by() == []


@pytest.mark.parametrize("only", [(), ("search",)])
def test_a_change_of_unit_is_never_declared_as_a_rename(tmp_path, only):
    wait = INTEGER | {"description": "How long to wait."}
    project = Project.started(tmp_path, search(timeout_seconds=wait))
    project.serve(search(timeout_ms=wait))
    output = project.ok("rename", "--detected", *only)
    assert "mcpver convert search.timeout_seconds --to timeout_ms --scale 1000" in output
    assert "timeout" not in project.config.read_text()


def test_deprecated_tools_are_found_in_their_replacement(tmp_path):
    parts = ["status", "weight", "route", "sender", "label", "invoice", "photo", "history"]
    old = [tool(f"get_parcel_{p}", f"Get the {p} of a parcel.", record("id", id=STRING)) for p in parts]
    method = enum(*(f"get_{part}" for part in parts))
    reader = tool("parcel_read", "Read a parcel.", record("id", "method", id=STRING, method=method))
    project = Project.started(tmp_path, *old, reader)
    project.ok("deprecate", "get_parcel_*", "--replacement", "parcel_read")
    project.serve(reader)
    assert {f["remedy"] for f in project.blocking() if f["rule"] == "tool-removed"} == {
        "mcpver rename --detected"
    }
    project.ok("rename", "--detected", "--mode", "forward")
    found = {entry["from"]: entry["set"]["method"] for entry in read_entries(project, "rename")}
    assert found == {f"get_parcel_{part}": f"get_{part}" for part in parts}


def test_a_prefix_on_many_tools_is_one_entry(tmp_path):
    old = [tool(name, None, record(id=STRING)) for name in ("get_issue", "list_boards", "close_sprint")]
    project = Project.started(tmp_path, *old, GET)
    project.serve(*(t | {"name": f"jira_{t['name']}"} for t in old), TRACK)
    project.ok("rename", "--detected", "--mode", "forward")
    assert [(e["from"], e["to"]) for e in read_entries(project, "rename")] == [
        ("*", "jira_*"),
        ("get_parcel", "track_parcel"),
    ]
    assert project.blocked_by() == []


def test_a_family_takes_in_no_tool_that_became_less_safe(tmp_path):
    names = ("get_issue", "list_boards", "get_sprint", "get_user")
    old = [tool(name, f"Use {name}.", annotations={"readOnlyHint": True}) for name in names]
    new = [t | {"name": f"jira_{t['name']}"} for t in old]
    project = Project.started(tmp_path, *old)
    project.serve(*new[:3], new[3] | {"annotations": {}})
    project.ok("rename", "--detected", "--mode", "forward")
    assert sorted(entry["from"] for entry in read_entries(project, "rename")) == sorted(names[:3])


def test_a_split_is_declared_with_its_selectors(tmp_path):
    parameters = record("action", "name", action=enum("add", "remove"), name=STRING)
    project = Project.started(tmp_path, tool("manage_label", "Add or remove a label.", parameters))
    project.serve(
        *(tool(f"{v}_label", f"{v} a label.", record("name", name=STRING)) for v in ("add", "remove"))
    )
    project.ok("rename", "--detected", "--mode", "forward")
    assert read_entries(project, "rename") == [
        {"from": "manage_label", "to": f"{verb}_label", "when": {"action": verb}}
        for verb in ("add", "remove")
    ]
    assert project.blocked_by() == []


def test_a_move_behind_a_dispatcher_is_declared_and_passes(tmp_path):
    parameters = record("name", name=enum("get_parcel", "quote"), arguments={"type": "object"})
    project = Project.started(tmp_path, GET, QUOTE)
    project.serve(tool("execute", "Run an operation.", parameters))
    project.ok("rename", "--detected", "--mode", "forward")
    assert read_entries(project, "rename") == [
        {"from": name, "to": "execute", "params": {"*": "arguments.*"}, "set": {"name": name}}
        for name in ("get_parcel", "quote")
    ]
    assert project.blocked_by() == []


def test_a_manifest_prints_a_proposal_as_the_entry_that_declares_it(tmp_path):
    old, new = [search(id=INTEGER, tags=array(STRING))], [search(id=STRING, tags=STRING)]
    result = run_manifest(tmp_path, old, new, "--accept")
    assert [entry["param"] for entry in json.loads(result.stdout)["migrations"]["convert"]] == ["id"]
    entry = textwrap.dedent(re.search(r"  \[\[convert\]\]\n(?:  .*\n)+", result.stderr)[0])
    result = run_manifest(tmp_path, old, new, "--accept", migrations=entry)
    converted = json.loads(result.stdout)["migrations"]["convert"]
    assert {entry["param"]: entry["cast"] for entry in converted} == {"id": "string", "tags": "join"}


def test_a_removal_in_the_file_wins_over_a_guess(tmp_path):
    result = run_manifest(
        tmp_path, [GET], [TRACK], "--accept", migrations='[[remove]]\ntool = "get_parcel"\n'
    )
    assert "rename" not in json.loads(result.stdout)["migrations"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('\n[[convert]]\ntool = "quote"\nparam = "weight"\ncast = "text"\n', "more.toml:5: convert.cast"),
        ('\n[[rename]]\nfrom = "get_parcel"\nto = "nowhere"\nmode = "forward"\n', "more.toml:2: get_parcel"),
        ('\n[[convert]]\ntool = "quote"\nparam = "wait"\ncast = "string"\n', "more.toml:2: quote"),
    ],
)
def test_a_mistake_in_the_file_is_refused_with_its_line(tmp_path, text, expected):
    result = run_manifest(tmp_path, [GET, QUOTE], [TRACK, QUOTE], "-o", "out.json", migrations=text)
    assert result.returncode == 2
    assert expected in result.stderr
    assert not (tmp_path / "out.json").exists()


def test_a_manifest_says_what_its_pin_lacks(tmp_path):
    result = run_manifest(tmp_path, [GET, QUOTE], [TRACK], "--accept")
    assert "--pin old starts only with --partial" in result.stderr
    assert re.search(r"^  .*quote", result.stderr, re.MULTILINE)
    assert "--partial" not in run_manifest(tmp_path, [GET], [TRACK], "--accept").stderr
