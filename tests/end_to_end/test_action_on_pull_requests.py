"""The GitHub Action in a shallow checkout of a pull request, and with a report that is too long."""

import runpy
import subprocess

import pytest
from helpers.action import github, run_action
from helpers.build import tool
from helpers.project import BOOK, GET, QUOTE, InProcessProject, Project
from helpers.running import ROOT

pytestmark = pytest.mark.slow


@pytest.fixture
def origin(tmp_path):
    """Since 1.0.0, main has removed one tool and added another. The branch `topic` edits the README."""
    project = InProcessProject.started(tmp_path / "origin/server", GET, QUOTE)
    project.git("init", "-b", "main", "..")
    project.commit()
    project.git("switch", "-c", "topic")
    (project.folder / "README.md").write_text("Parcels")
    project.commit()
    project.git("switch", "main")
    project.serve(GET, BOOK)
    project.ok("approve", "--all", "--reason", "Unused")
    project.commit()
    project.git("switch", "-c", "merged")
    project.git("merge", "topic", "-m", "Merge")
    return project


def check_out(origin, folder):
    """Fetches one commit and no branch, as actions/checkout does."""
    checkout = Project(folder)
    checkout.git("init")
    checkout.git("remote", "add", "origin", origin.folder.parent.as_uri())
    checkout.git("fetch", "--depth=1", "origin", "+merged:refs/remotes/pull/7/merge")
    checkout.git("switch", "--detach", "refs/remotes/pull/7/merge")
    return checkout


def test_only_a_pull_request_with_a_change_of_its_own_gets_a_comment(origin, tmp_path):
    checkout, comments = check_out(origin, tmp_path / "checkout"), []
    server = Project(checkout.folder / "server")
    with github(comments) as (api, _):

        def run():
            return run_action(checkout.folder, api, config="server/mcpver.toml", base="main")

        code, summary = run()
        assert (code, comments, "Left out 1 change that origin/main" in summary) == (0, [], True)
        server.serve(BOOK)
        assert (run()[0], "## Blocked" in comments[0]["body"]) == (1, True)
        server.serve(GET, BOOK)
        assert (run()[0], len(comments), "## Passes" in comments[0]["body"]) == (0, 1, True)


def test_a_merge_queue_names_its_base_by_commit(origin, tmp_path):
    commit = subprocess.check_output(["git", "rev-parse", "main"], cwd=origin.folder, text=True).strip()
    checkout = check_out(origin, tmp_path / "checkout")
    code, summary = run_action_quietly(checkout, base=commit)
    assert (code, "Left out 1 change" in summary) == (0, True)


def test_everything_is_reported_if_the_base_cannot_be_fetched(origin, tmp_path):
    code, summary = run_action_quietly(check_out(origin, tmp_path / "checkout"), base="gone")
    assert (code, "`quote`" in summary) == (0, True)


def run_action_quietly(checkout, base):
    with github([]) as (api, _):
        return run_action(checkout.folder, api, config="server", base=base)


def test_a_long_report_is_cut_between_entries(tmp_path):
    def tools(verb):
        return [
            tool(f"tool_{n}", f"{verb} the größe of box {n}. " + f"Row {verb}{n} " * 60) for n in range(80)
        ]

    InProcessProject.started(tmp_path, *tools("Read")).serve(*tools("Erase"))
    comments = []
    with github(comments) as (api, _):
        code, summary = run_action(tmp_path, api)
    body = comments[0]["body"]
    assert (code, len(summary) > 65_536 > len(body) > 50_000) == (1, True)
    assert body.splitlines()[1] == summary.splitlines()[0]
    assert (body.count("```") % 2, body.endswith("/o/r/actions/runs/9).\n")) == (0, True)

    shorten = runpy.run_path(str(ROOT / "action/shorten.py"))["shorten"]
    for limit in range(300, 9000, 97):
        short = shorten(summary, limit, "See the log.")
        assert (len(short.encode()) <= limit, short.count("```") % 2) == (True, 0)
