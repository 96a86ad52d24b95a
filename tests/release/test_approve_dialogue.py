"""`mcpver approve` without arguments, on a pseudo-terminal."""

import sys
import tomllib

import pytest
from helpers.build import INTEGER, STRING, record, tool
from helpers.project import BOOK, GET, QUOTE, START, SUNSET, TRACK, Project
from helpers.reviewing import run_on_terminal
from helpers.running import assert_refused

on_posix = pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
IN_CENTS = {**QUOTE, "description": "Price a delivery, in cents."}
ACTION, REASON = "[q]uit?", "notes:"


def approve(project, *words):
    env = {"MCPVER_NOW": START, "NO_COLOR": "1", "MCPVER_TRACEBACK": "1"}
    return run_on_terminal(["approve", "--by", "Maintainer", *words], project.folder, env)


def list_sign_offs(project):
    return sorted((one["name"], one["reason"]) for one in project.json("check")["approvals"])


def read_tables(project, name):
    return tomllib.loads(project.config.read_text()).get(name, [])


def test_without_a_terminal_it_says_what_to_give(tmp_path):
    project = Project.started(tmp_path, GET, BOOK)
    project.serve(GET)
    assert_refused(project.run("approve"), "without a terminal", "fingerprints or --all")
    assert_refused(project.run("approve", "--bump", "patch"), "with --bump")
    assert_refused(project.run("approve", "--all"), "--reason")


@on_posix
def test_a_release_is_approved_declared_and_given_its_bump(tmp_path):
    project = Project.started(tmp_path, GET, QUOTE, BOOK)
    project.serve(TRACK, IN_CENTS)
    with approve(project) as terminal:
        assert "[d]eclare" not in terminal.answer(ACTION, "a")
        terminal.answer(REASON, "")
        assert "needs a reason" in terminal.answer(ACTION, "approve")
        terminal.answer(REASON, "Nobody books")
        assert "mcpver rename get_parcel track_parcel --map id=parcel_id" in terminal.answer(ACTION, "d")
        terminal.answer("Mode [error]:", "forward")
        terminal.answer("]:", "soon")
        terminal.answer("]:", SUNSET)
        shown = terminal.answer(ACTION, "b")
        terminal.answer("[ma]jor?", "m")
        terminal.answer("[ma]jor?", "p")
        terminal.answer("[Nobody books]:", "It always was cents")
        summary, code = terminal.finish()
    assert "- Price a delivery, in dollars.\r\n      + Price a delivery, in cents." in shown
    assert (code, "Signed off 2 changes" in summary, "Declared 1 migration" in summary) == (0, True, True)
    [rename] = read_tables(project, "rename")
    assert (rename["mode"], str(rename["sunset"])) == ("forward", SUNSET)
    assert list_sign_offs(project) == [("book", "Nobody books"), ("quote", "It always was cents")]
    report = project.json("check")
    assert report["passed"]
    assert [one["bump"] for one in report["findings"] if one["name"] == "quote"] == ["patch"]


@on_posix
@pytest.mark.parametrize("ending", ["quit", "ctrl-c", "end of input"])
def test_stopping_keeps_what_was_decided_and_nothing_else(tmp_path, ending):
    project = Project.started(tmp_path, GET, BOOK)
    project.serve(TRACK)
    config = project.config.read_bytes()
    with approve(project, "--reason", "Nobody books") as terminal:
        terminal.answer(ACTION, "a")
        terminal.answer("[Nobody books]:", "")
        if ending == "quit":
            terminal.answer(ACTION, "q")
        else:
            terminal.answer(ACTION, "d")
            terminal.answer("Mode [error]:", "listed")
            terminal.read_until("]:")
            if ending == "ctrl-c":
                terminal.interrupt()
            else:
                terminal.type("\x04")
        summary, code = terminal.finish()
    assert (code, "Still to sign off" in summary) == (0, True)
    assert list_sign_offs(project) == [("book", "Nobody books")]
    assert project.config.read_bytes() == config


@on_posix
def test_equal_findings_are_decided_together_or_one_by_one(tmp_path):
    def list_tools(name, unit):
        text = f"Weigh a parcel, in {unit}."
        return [tool(one, text, record(name, **{name: STRING})) for one in ("left", "right")]

    project = Project.started(tmp_path, *list_tools("id", "grams"))
    project.serve(*list_tools("parcel_id", "ounces"))
    with approve(project) as terminal:
        assert "(1 to 2 of 4)" in terminal.answer(ACTION, "o")
        terminal.answer(ACTION, "s")
        terminal.answer(ACTION, "d")
        terminal.answer("]:", "")
        assert "(3 to 4 of 4)" in terminal.answer(ACTION, "a")
        terminal.answer(REASON, "New scales")
        terminal.finish()
    assert [entry["tool"] for entry in read_tables(project, "rename_param")] == ["right"]
    assert list_sign_offs(project) == [("left", "New scales"), ("right", "New scales")]
    assert project.blocked_by() == ["parameter-renamed"]


@on_posix
def test_a_conversion_and_a_deprecation_are_declared(tmp_path):
    project = Project.started(tmp_path, GET, BOOK, tool("count", "Count parcels.", record("n", n=INTEGER)))
    deprecated = {**BOOK, "_meta": {"deprecated": True}}
    project.serve(GET, deprecated, tool("count", "Count parcels.", record("n", n=STRING)))
    with approve(project) as terminal:
        for command in ("mcpver convert count.n", "mcpver deprecate book"):
            assert command in terminal.answer(ACTION, "d")
            terminal.answer("]:", "")
        terminal.finish()
    assert (len(read_tables(project, "convert")), len(read_tables(project, "deprecate"))) == (1, 1)
    assert project.blocked_by() == []
    with approve(project) as terminal:
        assert terminal.finish() == ("No change waits for a sign-off.\r\n", 0)
