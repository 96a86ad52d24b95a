"""rename, deprecate and retire, and what the gate makes of migrations."""

import json
import os
import pty
import shlex
import subprocess

import pytest
from helpers.build import INTEGER, STRING, array, record, tool
from helpers.project import BOOK, GET, LATER, QUOTE, SUNSET, TRACK, Project, aliased
from helpers.running import MCPVER, assert_refused, scripted

READ = tool(
    "parcel_read", "Read a parcel.", record("method", "id", method={"enum": ["get", "events"]}, id=STRING)
)


def entry(old="get_parcel", new="track_parcel", more="", mode="forward"):
    return f'[[rename]]\nfrom = "{old}"\nto = "{new}"\nmode = "{mode}"\nsunset = {SUNSET}\n{more}\n'


def test_a_declaration_replaces_the_guess_and_signs_off_only_what_it_explains(tmp_path):
    project = Project.started(tmp_path, GET)
    project.serve(
        TRACK, tool("locate", "Show where a parcel is now.", record("key", key={**STRING, "maxLength": 8}))
    )
    project.ok("rename", "get_parcel", "locate", "--map", "id=key")
    report = project.json("check")
    assert report["renames"] == [
        {
            "kind": "tool",
            "from": "get_parcel",
            "to": "locate",
            "merge": False,
            "declared": True,
            "confidence": 1,
            "params": {"id": "key"},
        }
    ]
    assert (report["bump"], project.blocked_by()) == ("major", ["input-narrowed"])
    assert 'mode = "error"' in project.config.read_text()


@pytest.mark.parametrize(
    ("tools", "declared", "problem"),
    [
        ([TRACK], entry(new="trak_parcel"), "which the server does not list"),
        ([TRACK], entry(), "requires parcel_id, which is left unmapped"),
        ([TRACK], entry(mode="error"), "requires parcel_id, which is left unmapped"),
        ([TRACK], entry(more='params = { id = "parcelid" }'), "no parameter of track_parcel"),
        ([TRACK], entry(more='params = { idd = "parcel_id" }'), "was no parameter"),
        ([READ], entry(new="parcel_read"), "requires method"),
        ([READ], entry(new="parcel_read", more='set = { method = "fetch" }'), "does not accept"),
        ([BOOK], entry(new="a") + entry("a", "get_parcel"), "cycle"),
        ([GET, TRACK], entry(), "lists a tool of that name"),
        ([GET, TRACK], entry("get_parcle"), "no release had"),
        ([GET], f'[[deprecate]]\ntool = "qoute"\nsunset = {SUNSET}', "does not list it"),
        ([GET], f'[[deprecate]]\ntool = "get_parcel"\nreplacement = "x"\nsunset = {SUNSET}', "no other tool"),
        (
            [GET],
            f'[[rename_param]]\ntool = "get_parcel"\nfrom = "id"\nto = "key"\nsunset = {SUNSET}',
            "no parameter",
        ),
        ([GET], '[[deprecate]]\ntool = "get_parcel"', "has no sunset"),
        ([GET], '[[deprecate]]\ntool = "get_parcel"\nsunset = 2027-03-31', "gives users 89 days"),
        (
            [],
            f'[[deprecate]]\ntool = "get_parcel"\nsunset = {SUNSET}\nretired = true',
            "no release has announced",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and "=" not in value else "",
)
def test_what_does_not_fit_fails_whatever_is_signed_off(tmp_path, tools, declared, problem):
    project = Project.started(tmp_path, GET)
    project.serve(*tools)
    project.add(declared)
    project.ok("approve", "--all", "--reason", "In a hurry")
    assert any(problem in finding["message"] for finding in project.blocking())


@pytest.mark.parametrize(
    "declared",
    [
        entry(new="trak_parcel", more='params = { id = "parcel_id" }'),
        entry(),
        entry(more='params = { id = "parcelid" }'),
        entry(more='params = { id = "parcel_id" }').replace(f"sunset = {SUNSET}", ""),
        entry(more='params = { id = "parcel_id" }').replace(SUNSET, "2027-01-02"),
    ],
    ids=["target", "unmapped", "map", "no sunset", "runway"],
)
def test_the_printed_command_resolves_the_failure(tmp_path, declared):
    project = Project.started(tmp_path, GET)
    project.serve(TRACK)
    project.add(declared)
    problem = next(finding for finding in project.blocking() if finding["bump"] == "none")
    project.ok(*shlex.split(problem["remedy"])[1:])
    assert project.blocked_by() == []


def test_chains_resolve_through_tools_and_parameters(tmp_path):
    project = aliased(tmp_path)
    project.serve({**TRACK, "inputSchema": record("code", code=STRING)}, QUOTE)
    project.ok("rename", "parcel_id", "code", "--param", "track_parcel")
    project.ok("release", "3.0.0")
    project.serve(tool("where_is", TRACK["description"], record("number", number=STRING)), QUOTE)
    project.ok("rename", "track_parcel", "where_is", "--map", "code=number", "--mode", "forward")
    project.ok("release", "4.0.0")
    [rename] = project.json("notes", "--from", "release:1.0.0", "--to", "release:4.0.0")["moves"][:1]
    assert (rename["old"], rename["new"], rename["arguments"], rename["guessed"]) == (
        "get_parcel",
        "where_is",
        "id → number",
        False,
    )


def test_a_nested_parameter_and_a_prompt(tmp_path):
    def server(field, prompt):
        return [tool("fill", schema=record(rows=array(record(field, **{field: STRING}))))], {
            "prompts": [{"name": prompt}]
        }

    tools, more = server("ref", "review")
    project = Project.started(tmp_path, *tools, **more)
    tools, more = server("target", "audit")
    project.serve(*tools, **more)
    project.ok("rename", "rows[].ref", "target", "--param", "fill")
    project.ok("rename", "review", "audit", "--prompt")
    assert (project.blocked_by(), project.json("check")["bump"]) == ([], "major")


def test_a_deprecation_from_start_to_end(tmp_path):
    project = Project.started(tmp_path, QUOTE, BOOK)
    project.ok("deprecate", "quote", "--replacement", "book", "--sunset", "1 June 2027")
    project.ok("release")
    quote = json.loads(project.ok("manifest"))["tools"][1]
    assert (quote["version"], quote["deprecated"], quote["sunset_date"], quote["replacement"]) == (
        "1.1.0",
        True,
        SUNSET,
        "book",
    )
    project.serve(BOOK)
    project.ok("approve", "--all", "--reason", "In a hurry")
    assert project.blocked_by() == ["ended-early"]
    project.today = SUNSET
    project.ok("retire", "quote")
    assert "never deprecated" not in project.ok("release")
    assert project.recorded("2.0.0")["removed"] == {"tool": {"quote": QUOTE}}


@pytest.mark.parametrize(
    "shortcut",
    [('mode = "forward"', 'mode = "error"'), (f"sunset = {SUNSET}", "sunset = 2026-01-01\nretired = true")],
    ids=["mode", "sunset"],
)
def test_an_alias_cannot_be_ended_early_by_hand(tmp_path, shortcut):
    project = aliased(tmp_path)
    project.edit(*shortcut)
    project.ok("approve", "--all", "--reason", "In a hurry")
    assert project.blocked_by() == ["ended-early"]


def test_a_deleted_rename_is_a_break_and_stays_in_the_manifest(tmp_path):
    project = aliased(tmp_path)
    project.delete_entries("rename")
    assert project.blocked_by() == ["ended-early", "migration-ended"]
    project.today = LATER
    project.ok("approve", "--all", "--reason", "Nobody calls it")
    project.ok("release")
    [rename] = json.loads(project.ok("manifest"))["migrations"]["rename"]
    assert (project.json("check")["baseline"], rename["from"], rename["retired"]) == (
        "3.0.0",
        "get_parcel",
        True,
    )
    project.serve(TRACK, QUOTE, tool("get_parcel", "Something else.", record(n=INTEGER)))
    assert project.blocked_by() == ["name-reused"]


def test_an_emergency_needs_a_waiver(tmp_path):
    project = aliased(tmp_path)
    project.ok("retire", "get_parcel", "--force")
    [problem] = project.blocking()
    assert_refused(project.run("approve", problem["fingerprint"], "--reason", "It leaks"), "--waive")
    project.ok("approve", problem["fingerprint"], "--reason", "It leaks", "--waive")
    project.ok("release")
    assert [approval["waiver"] for approval in project.recorded("3.0.0")["approvals"]] == [True]


def test_retire_waits_for_cached_lists(tmp_path):
    def server(*tools):
        result = {"tools": tools, "ttlMs": 3 * 86_400_000}
        return ("--", *scripted(replies={"tools/list": {"result": result}}))

    project = Project(tmp_path)
    project.ok("init", "--version", "1.0.0", *server(GET))
    project.set("policy.min_deprecation_days = 0")
    project.ok("rename", "--detected", "--mode", "forward", "--sunset", project.today, *server(TRACK))
    project.ok("release", *server(TRACK))
    project.today = "2027-01-03"
    refusal = project.run("retire", "get_parcel")
    assert (refusal.returncode, "cached list (ttlMs 259200000) until 2027-01-04" in refusal.stdout) == (
        1,
        True,
    )
    project.today = "2027-01-04"
    project.ok("retire", "get_parcel")


def test_a_change_older_than_the_history(tmp_path):
    project = Project.started(tmp_path, TRACK)
    assert_refused(project.run("rename", "get_parcel", "track_parcel"), "--since")
    project.ok("rename", "get_parcel", "track_parcel", "--since", "0.9.0", "--sunset", "2027-01-10")
    assert (project.blocked_by(), project.json("check")["bump"]) == ([], "none")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["rename", "get_parcle", "x"], "did you mean get_parcel?"),
        (["rename", "a"], "OLD NEW or --detected"),
        (["rename", "get_parcel", "x", "--since", "soon"], "not a version"),
        (["deprecate", "get_parcel", "--sunset", "01/06/2027"], "which number is the month"),
        (["retire", "get_parcel"], "no migration"),
    ],
)
def test_a_mistake_changes_nothing(tmp_path, words, cause):
    project = Project.started(tmp_path, GET)
    before = project.files()
    assert_refused(project.run(*words), cause)
    assert project.files() == before


def test_on_a_terminal_rename_asks_for_the_mode(tmp_path):
    project = Project.started(tmp_path, GET)
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"what\nlisted\n")
    subprocess.run(
        [*MCPVER, "rename", "get_parcel", "x"], cwd=tmp_path, stdin=terminal, capture_output=True, check=True
    )
    assert 'mode = "listed"' in project.config.read_text()


def test_a_backdated_deprecation_signs_nothing_off(tmp_path):
    project = Project.started(tmp_path, GET, BOOK)
    project.serve(GET)
    project.add('[[deprecate]]\ntool = "book"\nsince = "0.9.0"\nsunset = 2026-01-01\nretired = true')
    assert project.blocked_by() == ["tool-removed"]
    project.ok("approve", "--all", "--reason", "Announced on the mailing list")
    project.ok("release")
    project.serve(GET, BOOK)
    assert project.blocked_by() == ["name-reused"]


def test_detected_parameters_join_the_declared_rename(tmp_path):
    project = Project.started(tmp_path, GET)
    project.serve(TRACK)
    project.ok("rename", "get_parcel", "track_parcel", "--mode", "forward")
    project.ok("rename", "--detected")
    assert ("rename_param" in project.config.read_text(), project.blocked_by()) == (False, [])


def test_a_customers_names_do_not_change_unnoticed(tmp_path):
    project = Project.started(tmp_path, GET)
    project.add('[surface.acme]\ntools = { get_parcel = "acme_get" }')
    project.ok("release", "1.1.0")
    project.edit("acme_get", "acme_fetch")
    assert project.blocked_by() == ["migration-changed"]


def test_what_all_users_are_told_names_no_customer(tmp_path):
    project = Project.started(tmp_path, GET)
    project.add('[surface.acme]\ntools = { get_parcel = "acme_get" }')
    project.ok("release", "1.1.0")
    project.edit("acme_get", "acme_fetch")
    project.serve(GET, QUOTE)
    draft = project.ok("notes")
    assert ("quote" in draft, "acme" in draft) == (True, False)
    project.ok("approve", "--all", "--reason", "Agreed")
    project.ok("release", "2.0.0")
    assert "acme" not in str(project.recorded("2.0.0")["toolVersions"])


def test_the_manifest_of_a_release_has_the_surfaces_that_it_shipped_with(tmp_path):
    project = Project.started(tmp_path, GET)
    project.add('[surface.acme]\ntools = { get_parcel = "acme_get" }')
    project.ok("release", "1.1.0")
    project.edit("acme_get", "acme_fetch")
    manifest = project.ok("manifest", "--from", "release:1.0.0", "--to", "release:1.1.0")
    assert ("acme_get" in manifest, "acme_fetch" in manifest) == (True, False)
