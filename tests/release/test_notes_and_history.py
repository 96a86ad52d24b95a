"""notes, manifest and history."""

import json
import subprocess
from html.parser import HTMLParser

import jsonschema
import pytest
from helpers.build import STRING, record, tool
from helpers.project import BOOK, GET, QUOTE, SUNSET, TRACK, Project, aliased
from helpers.running import ROOT, assert_refused, cli, write
from markdown_it import MarkdownIt

HOSTILE = "</script><img src=x onerror=alert(1)>|`\n# [a](http://e.com) \x1b[2J $(id) '"


@pytest.fixture
def pair(tmp_path):
    return write(tmp_path / "1.0.0.json", [GET, QUOTE]), write(tmp_path / "2.0.0.json", [TRACK, QUOTE])


def test_the_note_has_the_table_the_warning_and_commands_that_work(tmp_path):
    project = aliased(tmp_path / "server")
    project.set('server.published = "npm:parcels@{version}"')
    note = project.ok("notes")
    assert (
        f"| `get_parcel` | `track_parcel` | `id → parcel_id` | works only behind mcpver proxy | {SUNSET} |"
        in note
    )
    assert "A deny rule on an old name silently stops matching" in note
    assert "`mcp__parcels__*` survives a rename" in note
    audit, grep = project.json("notes")["commands"]
    assert audit == "mcpver audit --from npm:parcels@1.0.0 --to npm:parcels@2.0.0"
    write(tmp_path / "user/.claude/settings.json", {"deny": ["mcp__parcels__get_parcel"]})
    write(tmp_path / "user/other.json", {"deny": ["mcp__parcels__get_parcel_events"]})
    found = subprocess.run(grep, shell=True, cwd=tmp_path / "user", capture_output=True, text=True).stdout
    assert [line.partition(":")[0] for line in found.splitlines()] == ["./.claude/settings.json"]


def test_notes_cover_what_is_unreleased_and_then_each_release(tmp_path):
    project = aliased(tmp_path)
    project.serve(TRACK, QUOTE, BOOK)
    notes = project.json("notes")
    assert (notes["version"], list(notes["changes"]), notes["warning"]) == ("Unreleased", ["book"], "")
    assert [notes["version"] for notes in project.json("notes", "--all")] == ["2.0.0", "1.0.0"]


def test_between_sources_a_guess_is_marked_and_enters_a_manifest_only_when_accepted(pair):
    sources = ("--from", pair[0], "--to", pair[1])
    assert "probably `track_parcel`" in cli("notes", *sources).stdout
    plain, accepted = cli("manifest", *sources), cli("manifest", *sources, "--accept")
    assert (json.loads(plain.stdout)["migrations"], "--accept" in plain.stderr) == ({}, True)
    assert "get_parcel → track_parcel" in accepted.stderr
    assert json.loads(accepted.stdout)["migrations"]["rename"] == [
        {
            "from": "get_parcel",
            "to": "track_parcel",
            "mode": "error",
            "params": {"id": "parcel_id"},
            "since": "2.0.0",
        }
    ]


def test_the_manifest_fits_its_schema_and_a_stale_copy_fails(tmp_path):
    project = aliased(tmp_path)
    project.set('server.manifest = "manifest.json"')
    assert project.blocked_by() == ["manifest-stale"]
    project.ok("manifest", "-o", "manifest.json")
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    jsonschema.validate(manifest, json.loads((ROOT / "schemas/manifest.schema.json").read_text()))
    write(tmp_path / "manifest.json", manifest)
    assert project.blocked_by() == []
    project.ok("deprecate", "quote")
    assert project.blocked_by() == []
    write(tmp_path / "manifest.json", manifest)
    assert project.blocked_by() == ["manifest-stale"]
    project.ok("release")
    assert project.blocked_by() == []


def test_a_manifest_needs_no_history(tmp_path):
    project = Project(tmp_path)
    project.config.write_text('[server]\nname = "p"\n[[rename]]\nfrom = "a"\nto = "b"\nmode = "forward"')
    assert project.json("manifest")["migrations"]["rename"] == [
        {"from": "a", "to": "b", "mode": "forward", "since": "unreleased"}
    ]


def test_history_of_sources(pair):
    tools = json.loads(cli("history", *pair, "--format", "json").stdout)["tools"]
    assert {name: [(e["release"], e["event"]) for e in events] for name, events in tools.items()} == {
        "get_parcel": [("1.0.0", "added"), ("2.0.0", "renamed")],
        "quote": [("1.0.0", "added")],
        "track_parcel": [("2.0.0", "added")],
    }
    assert "quote" not in cli("history", *pair, "--tool", "*_parcel").stdout


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags = []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def values(self, attribute):
        return [attributes[attribute] for _, attributes in self.tags if attribute in attributes]


@pytest.fixture
def hostile_pair(tmp_path):
    old = [tool(HOSTILE, "Same text here."), tool("a", "Find parcels.", record(**{HOSTILE: STRING}))]
    new = [tool(HOSTILE + "2", "Same text here."), tool("a", HOSTILE)]
    return write(tmp_path / "old.json", old), write(tmp_path / "new.json", new)


def test_the_page_is_self_contained_and_each_mark_has_its_findings(hostile_pair):
    page = Page(cli("history", *hostile_pair, "--format", "html", "--name", HOSTILE).stdout)
    assert (page.values("src"), page.values("onerror"), [tag for tag, _ in page.tags].count("script")) == (
        [],
        [],
        1,
    )
    assert set(page.values("href")) == {f"#{anchor}" for anchor in page.values("id")} != set()


@pytest.mark.parametrize("command", ["notes", "history"])
def test_hostile_text_stays_text_in_markdown(hostile_pair, command):
    old, new = hostile_pair
    sources = ("--from", old, "--to", new) if command == "notes" else (old, new)
    text = cli(command, *sources, "--format", "markdown").stdout
    page = Page(MarkdownIt().enable("table").render(text))
    assert "onerror" in text
    assert {tag for tag, _ in page.tags}.isdisjoint({"img", "a", "script"})
    assert all(line.isprintable() for line in text.split("\n"))


def test_the_grep_finds_a_dotted_name_as_clients_spell_it(tmp_path):
    old, new = (
        write(tmp_path / f"{name}.json", [tool(f"files.{name}", "Delete a file.")])
        for name in ("delete", "remove")
    )
    notes = json.loads(cli("notes", "--from", old, "--to", new, "--format", "json").stdout)
    folder = write(tmp_path / "user/settings.json", {"deny": ["mcp__shop__files_delete"]}).parent
    assert subprocess.run(notes["commands"][-1], shell=True, cwd=folder, capture_output=True).returncode == 0


def test_a_retired_name_points_to_the_end_of_its_chain(tmp_path):
    project = aliased(tmp_path)
    project.today = SUNSET
    project.ok("retire", "get_parcel")
    project.serve({**TRACK, "name": "where_is"}, QUOTE)
    project.ok("rename", "track_parcel", "where_is")
    assert {move["old"]: move["new"] for move in project.json("notes")["moves"]} == dict.fromkeys(
        ("get_parcel", "track_parcel"), "where_is"
    )


def test_a_guess_that_could_not_be_forwarded_is_accepted_as_an_error(pair):
    write(
        pair[1],
        [{**TRACK, "inputSchema": record("parcel_id", "depot", parcel_id=STRING, depot=STRING)}, QUOTE],
    )
    result = cli("manifest", "--from", pair[0], "--to", pair[1], "--accept", "--mode", "forward")
    assert (
        json.loads(result.stdout)["migrations"]["rename"][0]["mode"],
        "requires depot" in result.stderr,
    ) == ("error", True)


@pytest.mark.parametrize("target", ["mcpver.toml", "contracts/1.0.0.json"])
def test_no_output_overwrites_the_record(tmp_path, target):
    assert_refused(Project.started(tmp_path, GET).run("manifest", "-o", target), "never overwritten")


def test_notes_as_text_have_no_markdown(tmp_path):
    notes = aliased(tmp_path).ok("notes", "2.0.0", "--format", "text")
    assert notes.startswith("parcels 2.0.0 (2027-01-01)\nA major change from 1.0.0.")
    assert (
        "  - get_parcel → track_parcel (id → parcel_id). Old name: works only behind mcpver proxy. Sunset 2027-06-01.\n"
        in notes
    )
    assert "grep -rniE" in notes
    assert [mark for mark in ("#", "`", "**", "| ", "\\_") if mark in notes] == []
