"""Values that differ between two captures of the same code, and the ignores that `check` prints for them."""

import re
import sys

import pytest
from helpers.build import STRING, record, tool
from helpers.project import InProcessProject
from helpers.running import SERVERS

# It lists the tools of tools.json, with another value for NONCE on each start.
COUNTING_SERVER = f"""
import pathlib, runpy, sys
with open("starts.log", "a") as log:
    log.write("started\\n")
    nonce = log.tell()
if pathlib.Path(f"fail-at-{{nonce // 8}}").exists():
    sys.exit("port in use")
sys.argv[1:] = [pathlib.Path("tools.json").read_text().replace("NONCE", str(nonce))]
sys.path.insert(0, {str(SERVERS)!r})
runpy.run_path({str(SERVERS / "scripted.py")!r}, run_name="__main__")
"""


def start_project(folder, *tools, **more):
    project = InProcessProject(folder)
    project.serve(*tools, **more)
    (folder / "server.py").write_text(COUNTING_SERVER)
    project.ok("init", "--version", "1.0.0", "--", sys.executable, "server.py")
    return project


def count_starts(project, *words):
    log = project.folder / "starts.log"
    before = len(log.read_text().split())
    project.run(*words)
    return len(log.read_text().split()) - before


def paste_ignores(project, *words):
    result = project.run("check", *words)
    assert (result.returncode, "unstable" in result.stdout) == (1, True), result.stdout + result.stderr
    project.add(re.search(r"\[\[policy\.ignore\]\].*?\n\n", result.stdout, re.DOTALL)[0])


def with_default(name, parameter, default):
    return tool(name, "Finds things.", record(**{parameter: {**STRING, "default": default}}))


@pytest.mark.slow
def test_a_real_server_with_a_random_id_and_a_clock(tmp_path):
    project = InProcessProject(tmp_path)
    project.ok(
        "init", "--version", "1.0.0", "--", sys.executable, SERVERS / "unstable_server.py", "random", "clock"
    )
    project.edit('"clock"', '"clock", "changed"')
    paste_ignores(project)
    report = project.json("check")
    assert {(one["path"], "unstable" in one) for one in report["findings"]} == {("/limit", False)}
    assert {one["kind"] + one["path"] for one in report["ignored"]} == {"server", "tool/session"}


@pytest.mark.parametrize("report_format", ["text", "markdown"])
def test_the_printed_ignore_works_whatever_the_names(tmp_path, report_format):
    names = ["a*", "[b]?", 'c"\\', "d\ne\u202e", "::f ##[g] ::h", "é  ü\ufe0f", "i/~j.k", "x" * 300]
    unstable = [with_default(name, name, "NONCE") for name in names]
    project = start_project(tmp_path, *unstable, with_default("ab", "a*", "old"))
    project.serve(*unstable, with_default("ab", "a*", "new"))
    paste_ignores(project, "--format", report_format)
    report = project.json("check")
    assert {one["name"] for one in report["findings"]} == {"ab"}
    assert (sorted(one["name"] for one in report["ignored"]), report["unused_ignores"]) == (sorted(names), [])


def test_the_ignore_of_a_text_covers_any_wording_and_nothing_else(tmp_path):
    described = record(query={**STRING, "description": "What to find."})
    project = start_project(tmp_path, tool("find", "Finds at most NONCE things.", described))
    assert [finding["unstable"] for finding in project.blocking()] == [True]
    paste_ignores(project)
    project.serve(tool("find", "finds at most 8 things", record(query={**STRING, "description": "A city."})))
    assert [finding["path"] for finding in project.blocking()] == ["/query"]


@pytest.mark.slow
def test_the_server_is_captured_again_only_for_a_failing_value(tmp_path):
    project = start_project(tmp_path, with_default("find", "mode", "old"), tool("book"))
    once = count_starts(project, "check")
    project.serve(with_default("find", "mode", "old"))
    assert count_starts(project, "check") == once
    # Each kind of client had a start of its own, so this value is known to be stable.
    project.serve(with_default("find", "mode", "new"))
    assert count_starts(project, "check") == once
    project.serve(with_default("find", "mode", "NONCE"))
    assert count_starts(project, "check") == 2 * once
    # Starts that follow one another agree on the time.
    project.serve(with_default("find", "mode", "12:00:00"))
    assert count_starts(project, "check") == 2 * once
    assert "unstable" not in project.run("check").stdout
    assert count_starts(project, "approve", "--all", "--reason", "Better") == once
    assert count_starts(project, "check") == once


def test_a_value_that_was_compared_for_one_client_only_is_captured_again(tmp_path):
    project = InProcessProject(tmp_path)
    project.serve(with_default("find", "mode", "old"))
    (tmp_path / "server.py").write_text(COUNTING_SERVER)
    project.ok("init", "--version", "1.0.0", "tools.json")
    project.serve(with_default("find", "mode", "NONCE"))
    assert "unstable" in project.run("check", "--", sys.executable, "server.py").stdout


def test_a_second_capture_that_fails_leaves_the_verdict(tmp_path):
    project = start_project(tmp_path, with_default("find", "mode", "old"))
    once = count_starts(project, "check")
    for start in range(3 * once + 1, 5 * once + 1):
        (tmp_path / f"fail-at-{start}").touch()
    project.serve(with_default("find", "mode", "NONCE"))
    result = project.run("check")
    assert (result.returncode, "A second capture failed" in result.stdout) == (1, True)
