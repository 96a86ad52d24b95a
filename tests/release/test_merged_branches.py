"""What git brings together: releases of two branches, and sign-offs that were made long ago."""

import pytest
from helpers.build import STRING, record, tool
from helpers.project import BOOK, GET, QUOTE, Project

EXPORT = tool("export", "Save the whole ledger as a spreadsheet.")
WIDER_QUOTE = {**QUOTE, "inputSchema": record(weight=STRING, insured=STRING)}


def set_aside(project, pattern):
    """Takes files out of the project, as switching branches does. The result merges them back."""
    files = {path: path.read_bytes() for path in project.folder.glob(pattern)}
    for path in files:
        path.unlink()
    return lambda: [path.write_bytes(data) for path, data in files.items()]


@pytest.fixture
def merged(tmp_path):
    """One branch added a tool and a parameter in 0.1.1. The other removed a tool in 0.2.0."""
    project = Project.started(tmp_path, GET, QUOTE, BOOK, version="0.1.0")
    project.serve(GET, WIDER_QUOTE, BOOK, EXPORT)
    project.ok("release", "0.1.1")
    merge = set_aside(project, "contracts/0.1.1.json")
    project.serve(GET, QUOTE)
    project.ok("approve", "--all", "--reason", "Unused")
    project.ok("release", "0.2.0")
    merge()
    return project


def test_what_only_the_merged_branch_released_is_a_removal(merged):
    findings = merged.blocking()
    assert [(f["rule"], f["name"]) for f in findings] == [
        ("tool-removed", "export"),
        ("parameter-removed", "quote"),
    ]
    assert "0.1.1, on a branch that was merged" in merged.run("check").stdout


def test_such_a_removal_is_signed_off_once(merged):
    merged.ok("approve", "--all", "--reason", "Lost in the merge, and not missed")
    assert "Released 0.3.0" in merged.ok("release")
    assert merged.json("check")["findings"] == []


def test_a_merge_that_keeps_everything_passes_and_a_later_removal_is_judged_once(merged):
    merged.serve(GET, WIDER_QUOTE, EXPORT)
    merged.ok("release", "0.2.1")
    merged.serve(GET, WIDER_QUOTE)
    assert merged.blocked_by() == ["tool-removed"]
    merged.ok("release", "0.3.0", "--shipped", "2026-12-01")
    assert merged.json("check")["findings"] == []


def test_a_recorded_hotfix_stays_off_the_main_line(merged):
    path = merged.folder / "contracts/0.1.1.json"
    path.write_text(path.read_text().replace('"hotfix": false', '"hotfix": true'))
    assert merged.blocked_by() == []


@pytest.fixture
def signed_on_a_branch(tmp_path):
    project = Project.started(tmp_path, GET, BOOK)
    project.serve(GET)
    project.ok("approve", "--all", "--reason", "Unused")
    project.merge = set_aside(project, "contracts/approvals/*")
    return project


@pytest.mark.parametrize("how", ["signed off again", "imported", "renamed"])
def test_an_old_sign_off_does_not_pass_a_change_that_has_shipped(signed_on_a_branch, how):
    project = signed_on_a_branch
    if how == "renamed":
        project.serve(GET, {**BOOK, "name": "reserve"})
    if how == "signed off again":
        project.ok("approve", "--all", "--reason", "Really unused")
        project.ok("release", "2.0.0")
    else:
        project.ok("release", "2.0.0", "--shipped", "2026-12-01")
    project.serve(GET, BOOK)
    project.ok("release", "2.1.0", "--shipped", "2026-12-02")
    project.merge()
    project.serve(GET)
    assert project.blocked_by() == ["tool-removed"]


def test_a_sign_off_that_only_waited_for_another_release_still_counts(signed_on_a_branch):
    project = signed_on_a_branch
    project.serve(GET, BOOK, QUOTE)
    project.ok("release", "1.1.0")
    project.merge()
    project.serve(GET, QUOTE)
    assert project.blocked_by() == []
