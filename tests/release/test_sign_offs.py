"""approve: a sign-off is for one exact change."""

import re
import shlex

import pytest
from helpers.build import INTEGER, record, tool
from helpers.project import BOOK, GET, QUOTE, InProcessProject, Project
from helpers.running import assert_refused

IN_CENTS = {**QUOTE, "description": "Price a delivery, in cents."}


@pytest.fixture
def reworded(tmp_path):
    project = Project.started(tmp_path, QUOTE)
    project.serve(IN_CENTS)
    return project


def test_it_holds_for_that_change_alone_and_moves_into_the_release(reworded):
    [finding] = reworded.blocking()
    reworded.ok("approve", finding["fingerprint"][:6], "--reason", "Billing moved", "--by", "Reviewer")
    assert reworded.blocked_by() == []
    reworded.serve({**QUOTE, "description": "Price a delivery, in euros."})
    assert reworded.blocked_by() == ["meaning-changed"]
    reworded.ok("approve", "--all", "--reason", "Second thoughts")
    reworded.serve(IN_CENTS)
    reworded.ok("release")
    [approval] = reworded.recorded("2.0.0")["approvals"]
    assert (approval["by"], approval["date"], approval["reason"]) == (
        "Reviewer",
        "2027-01-01T00:00:00Z",
        "Billing moved",
    )
    assert list(reworded.folder.glob("contracts/approvals/*")) == []


def test_a_released_sign_off_does_not_cover_the_same_change_again(tmp_path):
    project = Project.started(tmp_path, GET, BOOK)
    project.serve(GET)
    assert "Removed, but never deprecated: book" in project.run("check").stdout
    project.ok("approve", "--all", "--reason", "Unused")
    project.ok("release")
    project.serve(GET, BOOK)
    project.ok("release")
    project.serve(GET)
    assert project.blocked_by() == ["tool-removed"]


def test_a_reviewer_sets_the_bump_of_a_review_finding_only(reworded):
    reworded.ok("approve", "--all", "--reason", "It always was cents", "--bump", "patch")
    assert reworded.json("check")["proposed_version"] == "1.0.1"
    reworded.serve({**IN_CENTS, "inputSchema": record()})
    [finding] = reworded.blocking()
    assert_refused(
        reworded.run("approve", finding["fingerprint"], "--reason", "No", "--bump", "patch"), "only for"
    )
    reworded.ok("approve", "--all", "--reason", "Unused", "--bump", "patch")
    assert reworded.json("check")["bump"] == "major"


def test_the_printed_command_signs_one_change_on_many_tools_off_at_once(tmp_path):
    def tools(maximum):
        return [tool(f"list_{n}", schema=record(limit={**INTEGER, "maximum": maximum})) for n in range(25)]

    project = Project.started(tmp_path, *tools(100), QUOTE)
    project.serve(*tools(50), IN_CENTS)
    first, _ = re.findall(r"to resolve: mcpver (.*)", project.run("check").stdout)
    project.ok(*shlex.split(first))
    assert project.blocked_by() == ["meaning-changed"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--reason", "x"], "either fingerprints or --all"),
        (["--all"], "--reason"),
        (["--all", "--reason", " "], "says nothing"),
        (["0000", "--reason", "x"], "no finding has"),
        (["../x", "--reason", "x"], "no fingerprint"),
    ],
)
def test_mistakes_sign_nothing_off(reworded, words, cause):
    before = reworded.files()
    assert_refused(reworded.run("approve", *words), cause)
    assert reworded.files() == before


@pytest.mark.parametrize(
    ("text", "cause"),
    [("<<<<<<< HEAD", "merge conflict"), ('{"format": 2}', "upgrade mcpver"), ("{}", "damaged")],
)
def test_a_sign_off_that_cannot_be_read_is_named(reworded, text, cause):
    reworded.ok("approve", "--all", "--reason", "Billing moved")
    [path] = reworded.folder.glob("contracts/approvals/*")
    path.write_text(text)
    assert_refused(reworded.run("check"), path.name, cause)


def release_and_leave_sign_offs(project, *words):
    """As a release does that is killed just after it was recorded."""
    waiting = {path: data for path, data in project.files().items() if path.parent.name == "approvals"}
    project.ok("release", *words)
    for path, data in waiting.items():
        path.write_bytes(data)
    return list(waiting)


@pytest.mark.parametrize(("words", "code"), [(["2.0.0"], 2), ([], 0)])
def test_a_second_release_deletes_the_sign_offs_that_the_first_one_left(reworded, words, code):
    reworded.ok("approve", "--all", "--reason", "Billing moved")
    [left] = release_and_leave_sign_offs(reworded, *words)
    assert (reworded.run("release", *words, "--dry-run").returncode, left.exists()) == (code, True)
    assert (reworded.run("release", *words).returncode, left.exists()) == (code, False)


def test_a_sign_off_that_a_hotfix_left_does_not_count_on_the_main_line(tmp_path):
    project = InProcessProject.started(tmp_path, QUOTE)
    project.serve(QUOTE, BOOK)
    project.ok("release", "1.1.0")
    project.serve(IN_CENTS)
    project.ok("approve", "--all", "--reason", "It always was", "--bump", "patch", "--baseline", "1.0.0")
    release_and_leave_sign_offs(project, "1.0.1", "--baseline", "1.0.0")
    project.serve(IN_CENTS, BOOK)
    assert project.blocked_by() == ["meaning-changed"]
