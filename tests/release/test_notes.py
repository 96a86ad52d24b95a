"""The notes lead with what to do, tell each fact once, and print only commands that run."""

import json
import re
import shlex

import pytest
from helpers.build import INTEGER, STRING, record, tool
from helpers.project import BOOK, GET, QUOTE, TRACK, Project, aliased
from helpers.running import cli, write

PLACEHOLDER = re.compile(r"OLD|NEW|SOURCE|KEY|WHY|\{version\}|<\w+>|\[-|\{\+")


def page_tool(name, parameter, **limit):
    return tool(name, f"Does {name}.", record(**{parameter: STRING}, limit={**INTEGER, **limit}))


@pytest.fixture
def reworked(tmp_path):
    """A release with a renamed and a removed tool, and the same two changes in three others."""
    names = ("click", "hover", "drag")
    project = Project.started(tmp_path, GET, QUOTE, *(page_tool(name, "ref") for name in names))
    project.serve(TRACK, BOOK, *(page_tool(name, "target", maximum=50) for name in names))
    project.ok("rename", "--detected")
    project.ok("approve", "--all", "--reason", "Pages are cheaper now")
    project.ok("release", "2.0.0")
    return project


@pytest.mark.parametrize("form", ["markdown", "text"])
def test_the_first_lines_say_what_to_do_and_each_fact_stands_once(reworked, form):
    notes = reworked.ok("notes", "--format", form).replace("`", "")
    summary = [line for line in notes.splitlines() if line][1]
    for words in (
        "1 renamed tool",
        "Update your calls to get_parcel",
        "Stop calling quote",
        "permission rules",
    ):
        assert words in summary
    for fact in (
        "Pages are cheaper now",
        "maximum 50 added",
        "target",
        "parcel_id",
        "tool removed",
        "tool added",
    ):
        assert notes.count(fact) == 1, fact
    assert notes.index("maximum 50") < notes.index("deny rule") < notes.index("tool added")
    assert not PLACEHOLDER.search(notes)


def test_json_still_has_every_change_by_tool(reworked):
    notes = reworked.json("notes")
    keys = "format server version previous date bump families moves needs_proxy old_calls warning rules"
    assert set(notes) == {*keys.split(), "commands", "changes", "reasons", "markdown"}
    assert [change["reason"] for change in notes["changes"]["quote"]] == ["Pages are cheaper now"]
    assert notes["reasons"] == {"Pages are cheaper now": ["click", "drag", "hover", "quote"]}
    assert not PLACEHOLDER.search(json.dumps(notes))


def test_a_patch_is_one_item(tmp_path):
    project = Project.started(tmp_path, tool("find", "Find a parcel"))
    project.serve(tool("find", "Find a parcel."))
    assert project.ok("notes").splitlines()[2:5] == [
        "A patch change from 1.0.0. Existing calls keep working.",
        "",
        "- Smaller edits to the wording: `find`.",
    ]


def test_a_new_meaning_is_shown_and_the_summary_points_to_it(tmp_path):
    project = Project.started(tmp_path, tool("wait", "Wait. The timeout is in seconds."))
    project.serve(tool("wait", "Wait. The timeout is in milliseconds."))
    notes = project.ok("notes")
    assert "Check your use of `wait` against the new text." in notes
    assert "- The timeout is in seconds.\n  + The timeout is in milliseconds." in notes


def test_an_error_that_only_the_proxy_gives_is_not_promised_without_it(reworked):
    assert "gets an error, which names the new tool only behind mcpver proxy" in reworked.ok("notes")


def test_a_guess_is_told_once_and_no_key_is_made_up(tmp_path):
    old = write(tmp_path / "1.0.0.json", [GET, page_tool("click", "ref")])
    new = write(tmp_path / "2.0.0.json", [TRACK, page_tool("click", "target")])
    notes = cli("notes", "--from", old, "--to", new).stdout
    assert "1 probably renamed tool" in notes
    assert (notes.count("target"), "mcp__" in notes) == (1, False)


def test_a_reason_that_was_never_filled_in_is_not_told(tmp_path):
    project = Project.started(tmp_path, GET, QUOTE)
    project.serve(GET)
    project.ok("approve", "--all", "--reason", "WHY")
    assert "WHY" not in json.dumps(project.json("notes"))


NPM = {"name": "@acme/parcels", "version": "2.0.0", "bin": "cli.js", "publishConfig": {"access": "public"}}
PYPI = '[project]\nname = "parcels-mcp"\nversion = "2.0.0"\nscripts = {parcels = "parcels:main"}\n'


@pytest.mark.parametrize(
    ("file", "content", "source"),
    [
        ("package.json", json.dumps(NPM), "npm:@acme/parcels@"),
        ("package.json", "\ufeff" + json.dumps(NPM), "npm:@acme/parcels@"),
        ("package.json", json.dumps(NPM | {"private": True}), None),
        ("package.json", json.dumps(NPM | {"publishConfig": {"registry": "https://npm.example"}}), None),
        ("package.json", json.dumps(NPM | {"bin": None}), None),
        ("pyproject.toml", PYPI, "pypi:parcels-mcp=="),
        ("pyproject.toml", PYPI.replace("parcels-mcp", "unregistered"), None),
        ("package.json", json.dumps(NPM | {"publishConfig": {}}), None),
        ("VERSION", "2.0.0", None),
    ],
)
def test_the_audit_names_the_published_package_or_is_left_out(tmp_path, file, content, source):
    project = aliased(tmp_path)
    (tmp_path / file).write_text(content, encoding="utf-8")
    entry = {"name": "com.example/parcels", "packages": [{"identifier": "parcels-mcp"}]}
    (tmp_path / "server.json").write_text(json.dumps(entry))
    project.set(f'server.version_from = "{file}"')
    *audit, grep = project.json("notes", "2.0.0")["commands"]
    assert audit == ([f"mcpver audit --from {source}1.0.0 --to {source}2.0.0"] if source else [])
    assert grep.startswith("grep ")


def test_the_audit_runs_as_printed_and_finds_the_users_own_key(tmp_path):
    for version, definition in (("1.0.0", GET), ("2.0.0", TRACK)):
        write(tmp_path / f"{version}.json", {"serverInfo": {"name": "parcels"}, "tools": [definition]})
    notes = cli("notes", "--from", "1.0.0.json", "--to", "2.0.0.json", "--format", "json", cwd=tmp_path)
    write(tmp_path / ".mcp.json", {"mcpServers": {"Parcels": {"command": "parcels"}}})
    write(tmp_path / ".claude/settings.json", {"permissions": {"deny": ["mcp__Parcels__get_parcel"]}})
    result = cli(*shlex.split(json.loads(notes.stdout)["commands"][0])[1:], cwd=tmp_path)
    assert (result.returncode, "mcp__Parcels__track_parcel" in result.stdout) == (1, True), result.stderr
