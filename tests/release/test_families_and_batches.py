"""One entry for many renames, and one command for many names."""

import json
import sqlite3
import tomllib
from contextlib import closing

from helpers.build import tool
from helpers.project import BOOK, GET, LATER, QUOTE, SUNSET, Project
from helpers.running import ROOT, assert_refused

from mcpver.app.project import Project as OpenedProject
from mcpver.app.project import ProjectOptions
from mcpver.app.publishing.served_manifest import served_manifest
from mcpver.sources.settings import SourceSettings

TOOLS = (BOOK, GET, QUOTE)
PREFIXED = tuple({**definition, "name": f"post_{definition['name']}"} for definition in TOOLS)
OLD_NAMES = ["book", "get_parcel", "quote"]


def prefixed(folder):
    """At 2.0.0, in which every tool got a prefix."""
    project = Project.started(folder, *TOOLS)
    project.serve(*PREFIXED)
    project.ok("rename", "*", "post_*", "--mode", "forward", "--sunset", SUNSET)
    project.ok("release", "2.0.0")
    return project


def in_force(project):
    return {entry["from"]: entry for entry in json.loads(project.ok("manifest"))["migrations"]["rename"]}


def retired(project, table, key):
    entries = tomllib.loads(project.config.read_text())[table]
    return [entry[key] for entry in entries if entry.get("retired")]


def test_a_family_is_one_entry_and_is_released_as_its_members(tmp_path):
    project = prefixed(tmp_path)
    assert project.config.read_text().count("[[rename]]") == 1
    members = project.recorded("2.0.0")["migrations"]["rename"]
    assert [(m["from"], m["to"], m["since"], m["family"]) for m in members] == [
        (name, f"post_{name}", "2.0.0", "*") for name in OLD_NAMES
    ]


def test_a_later_tool_does_not_join_a_released_family(tmp_path):
    project = prefixed(tmp_path)
    project.serve(*PREFIXED, tool("cancel", "Call a courier off."))
    project.ok("release", "2.1.0")
    project.serve(*PREFIXED, tool("post_cancel", "Call a courier off."))
    assert project.blocked_by() == ["tool-renamed"]
    assert list(in_force(project)) == OLD_NAMES


def test_an_explicit_rename_wins_and_keeps_the_mode_of_its_family(tmp_path):
    project = Project.started(tmp_path, *TOOLS)
    project.serve(*PREFIXED, {**QUOTE, "name": "price"})
    project.ok("rename", "*", "post_*", "--mode", "listed")
    project.ok("rename", "quote", "price")
    quote = in_force(project)["quote"]
    assert (quote["to"], quote["mode"], "family" in quote) == ("price", "listed", False)


def test_a_family_that_matches_nothing_is_a_misfit(tmp_path):
    project = Project.started(tmp_path, *TOOLS)
    assert_refused(project.run("rename", "mail_*", "post_*"), "no tool of the last release matches mail_*")
    project.ok("rename", "*", "post_*")
    assert project.blocked_by() == ["migration-misfit"]


def test_a_family_may_be_older_than_the_history(tmp_path):
    project = Project.started(tmp_path, *PREFIXED)
    project.ok("rename", "*", "post_*", "--since", "0.9.0")
    assert project.blocked_by() == []
    assert list(in_force(project)) == OLD_NAMES


def test_editing_and_retiring_a_family_reaches_every_member(tmp_path):
    project = prefixed(tmp_path)
    project.today = LATER
    [overdue] = project.blocking()
    assert (overdue["rule"], overdue["remedy"]) == ("sunset-passed", "mcpver retire '*'")
    project.ok("rename", "*", "post_*", "--sunset", "2027-07-01")
    assert {(m["sunset"], m["since"]) for m in in_force(project).values()} == {("2027-07-01", "2.0.0")}
    project.today = "2027-07-02"
    project.ok("retire", "quote")
    assert [name for name, member in in_force(project).items() if member.get("retired")] == ["quote"]
    project.ok("retire", "--due")
    assert retired(project, "rename", "from") == ["*", "quote"]
    assert all(member["retired"] for member in in_force(project).values())
    project.ok("release", "3.0.0")


def test_a_hotfix_leaves_out_a_later_family(tmp_path):
    project = prefixed(tmp_path)
    project.serve(*TOOLS, tool("cancel", "Call a courier off."))
    project.ok("release", "1.1.0", "--baseline", "1.0.0")
    assert project.recorded("1.1.0")["migrations"] == {}


def test_deprecate_takes_names_and_globs_and_writes_nothing_for_a_mistake(tmp_path):
    project = Project.started(tmp_path, *PREFIXED, BOOK)
    before = project.files()
    assert_refused(project.run("deprecate", "book", "bok"), "did you mean book?")
    assert_refused(project.run("deprecate", "book", "mail_*"), "no tool of the last release matches mail_*")
    assert project.files() == before
    project.ok("deprecate", "book", "post_*", "--replacement", "post_book")
    entries = tomllib.loads(project.config.read_text())["deprecate"]
    assert [entry["tool"] for entry in entries] == ["book", "post_get_parcel", "post_quote"]


def test_retire_says_what_happened_to_each_name(tmp_path):
    project = Project.started(tmp_path, *TOOLS)
    project.ok("deprecate", "book", "quote", "--sunset", SUNSET)
    project.ok("deprecate", "get_parcel", "--sunset", "2028-01-01")
    project.ok("release", "1.1.0")
    assert "Nothing is due" in project.ok("retire", "--due")
    project.today = LATER
    result = project.run("retire", "get_*", "book")
    assert result.returncode == 1
    assert "too early to retire get_parcel: its sunset is 2028-01-01" in result.stdout
    assert "Retired book" in result.stdout
    assert retired(project, "deprecate", "tool") == ["book"]
    project.ok("retire", "--due")
    assert retired(project, "deprecate", "tool") == ["book", "quote"]


def test_a_runtime_reads_the_server_only_while_a_family_is_unreleased(tmp_path):
    def served_renames():
        opened = OpenedProject(ProjectOptions(SourceSettings(config=project.config)))
        return [entry.old for entry in served_manifest(opened, for_pins=False).migrations.rename]

    project = Project.started(tmp_path, *TOOLS)
    project.serve(*PREFIXED[:2], QUOTE)
    project.ok("rename", "*", "post_*", "--mode", "forward")
    assert served_renames() == ["book", "get_parcel"]
    project.ok("release", "2.0.0")
    (tmp_path / "tools.json").unlink()
    assert served_renames() == ["book", "get_parcel"]


def test_a_family_is_not_retired_while_one_member_is_used(tmp_path):
    project = prefixed(tmp_path)
    project.today = LATER
    with closing(sqlite3.connect(tmp_path / "usage.db")) as database, database:
        database.executescript((ROOT / "tests/stored/usage-format-1.sql").read_text())
    result = project.run("retire", "--due", "--usage-db", "usage.db")
    assert result.returncode == 1
    assert "too early to retire *: get_parcel is still used" in result.stdout
    assert retired(project, "rename", "from") == []
