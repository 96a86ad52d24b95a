"""Nothing that is given on the command line is silently dropped, changed or taken for empty."""

import json
import re
import shlex

import pytest
from helpers.project import GET, LATER, TRACK, Project, aliased
from helpers.running import assert_refused, cli, scripted, write


def test_audit_covers_every_server_key(tmp_path):
    write(
        tmp_path / ".claude/settings.json",
        {"permissions": {"deny": ["mcp__a__get_parcel", "mcp__b__get_parcel"]}},
    )
    versions = ("--from", write(tmp_path / "old.json", [GET]), "--to", write(tmp_path / "new.json", [TRACK]))
    result = cli(
        "audit", ".claude", "--server", "a", "--server", "b", *versions, "--format", "json", cwd=tmp_path
    )
    suggestions = [finding["suggestion"] for finding in json.loads(result.stdout)["findings"]]
    assert suggestions == ["mcp__a__track_parcel", "mcp__b__track_parcel"]


def test_audit_connects_to_each_server_that_is_named(tmp_path):
    commands = {"a": scripted(tools=[GET]), "b": scripted(tools=[TRACK])}
    servers = {key: {"command": words[0], "args": words[1:]} for key, words in commands.items()}
    write(tmp_path / ".mcp.json", {"mcpServers": servers})
    denied = ["mcp__a__track_parcel", "mcp__b__get_parcel"]
    write(tmp_path / ".claude/settings.json", {"permissions": {"deny": denied}})
    result = cli(
        "audit", ".", "--server", "a", "--server", "b", "--connect", "--format", "json", cwd=tmp_path
    )
    dead = [finding["entry"] for finding in json.loads(result.stdout)["findings"]]
    assert dead == ["mcp__a__track_parcel", "mcp__b__get_parcel"]


def test_a_second_value_for_an_input_is_refused_and_a_setting_is_overridden(tmp_path):
    project = Project.started(tmp_path, GET)
    assert_refused(
        project.run("check", "--source", "a.json", "--source", "tools.json"), "--source takes one value"
    )
    assert project.json("check", "--format", "text")["passed"]


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("null", "no null"),
        ('{"a":null}', "no null"),
        ("[1,null]", "no null"),
        ("NaN", "cannot hold the number"),
        ("1e400", "cannot hold the number"),
        ("1234567890.123456789012", "cannot hold the number"),
    ],
)
def test_a_fixed_argument_that_toml_cannot_hold_is_refused(tmp_path, value, cause):
    project = Project.started(tmp_path, GET)
    before = project.files()
    assert_refused(project.run("rename", "get_parcel", "track_parcel", "--set", f"o={value}"), cause)
    assert project.files() == before


@pytest.mark.parametrize("named_by", ["flag", "config", "environment"])
@pytest.mark.parametrize("command", [["retire", "get_parcel"], ["usage"]])
def test_a_named_usage_database_must_exist(tmp_path, command, named_by):
    project = aliased(tmp_path)
    project.today = LATER
    if named_by == "config":
        project.add('[usage]\ndb = "typo.db"')
    flags = ["--usage-db", "typo.db"] if named_by == "flag" else []
    environment = {"MCPVER_USAGE_DB": "typo.db"} if named_by == "environment" else {}
    assert_refused(project.run(*command, *flags, **environment), "typo.db does not exist")
    assert "retired" not in project.config.read_text()


@pytest.mark.parametrize("command", ["notes", "manifest", "smoke"])
@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--", "python", "server.py"], "one source too many"),
        (["--source", "other.json"], "are for a project"),
        (["--baseline", "1.0.0"], "are for a project"),
    ],
)
def test_a_third_source_beside_from_and_to_is_refused(tmp_path, command, words, cause):
    tools = write(tmp_path / "tools.json", [GET])
    assert_refused(cli(command, "--from", tools, "--to", tools, *words, cwd=tmp_path), cause)


def test_the_notes_of_two_sources_take_no_version(tmp_path):
    tools = write(tmp_path / "tools.json", [GET])
    assert_refused(cli("notes", "1.0.0", "--from", tools, "--to", tools, cwd=tmp_path), "is for a project")


@pytest.mark.parametrize("words", [["--param", "get_parcel"], ["--since", "0.9.0"]])
def test_detected_renames_take_no_flag_of_one_rename(tmp_path, words):
    project = Project.started(tmp_path, GET)
    assert_refused(project.run("rename", "--detected", *words), "belong to one rename")


def test_the_command_that_init_suggests_keeps_a_path_with_a_space_whole(tmp_path):
    tools = write(tmp_path / "my server" / "tools.json", [GET])
    result = cli("init", tools, "--config", "my server/mcpver.toml", cwd=tmp_path)
    [command] = re.findall(r"run this in CI: mcpver (.*)", result.stdout)
    assert cli(*shlex.split(command), cwd=tmp_path).returncode == 0
