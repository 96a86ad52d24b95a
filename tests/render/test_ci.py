"""The formats that CI reads, the GitHub Action, the pre-commit hook and the test helper."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml
from helpers.action import github, run_action
from helpers.build import tool
from helpers.project import GET, QUOTE, TRACK, Project
from helpers.replaying import jsonl, line
from helpers.running import ROOT, cli, http_mock, write

from mcpver.testing import assert_releasable

HOSTILE = "a\n::error::x%0A ##[group] <b>&\x00\x1b [l](http://e.com)"
BIN = Path(sys.executable).parent


@pytest.fixture
def blocked(tmp_path):
    """One finding that blocks, and one that is signed off."""
    project = Project.started(tmp_path / "project", GET, QUOTE, tool(HOSTILE))
    project.serve(GET, tool(HOSTILE))
    project.ok("approve", "--all", "--reason", "Unused")
    project.serve(GET)
    return project


def test_sarif(blocked):
    [run] = json.loads(blocked.run("check", "--format", "sarif").stdout)["runs"]
    # The finding that is signed off is left out, because GitHub would keep a suppressed one open.
    assert [(r["ruleId"], r["level"]) for r in run["results"]] == [("tool-removed", "error")]
    assert [rule["id"] for rule in run["tool"]["driver"]["rules"]] == ["tool-removed"]
    assert run["results"][0]["locations"][0]["physicalLocation"]["artifactLocation"] == {"uri": "mcpver.toml"}
    assert "\\[l\\](" in run["results"][0]["message"]["text"]


def sarif_results(project, *words, folder="."):
    result = cli(*words, "--format", "sarif", cwd=project.folder / folder)
    return json.loads(result.stdout)["runs"][0]["results"]


def files_of(results):
    return {result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] for result in results}


def test_sarif_findings_on_one_line_stay_distinct_and_stable(tmp_path):
    project = Project.started(tmp_path, GET, QUOTE, tool("a"), tool("b"))

    def line_hashes():
        return {r["partialFingerprints"]["primaryLocationLineHash"] for r in sarif_results(project, "check")}

    project.serve(GET, QUOTE)
    first = line_hashes()
    project.serve(GET)
    assert (len(first), len(line_hashes() - first), first < line_hashes()) == (2, 1, True)


def test_sarif_places_every_result_in_a_file_of_the_repository(tmp_path):
    project = Project(tmp_path)
    (tmp_path / "api").mkdir()
    write(tmp_path / "api/old.json", [GET, QUOTE])
    jsonl(tmp_path / "api/calls.jsonl", line("quote"))
    write(tmp_path / "api/.mcp.json", {"mcpServers": {"parcels": {"command": "parcels"}}})
    (tmp_path / "api/.claude").mkdir()
    write(tmp_path / "api/.claude/settings.json", {"permissions": {"deny": ["mcp__parcels__quote"]}})
    project.git("init")
    project.commit()
    with http_mock(lambda exchange: exchange.serve({"tools": [GET, tool("a.b")]})) as (url, _):
        commands = {
            "api/old.json": ["diff", "old.json", url],
            "api/.claude/settings.json": [
                "audit",
                ".claude",
                "--server",
                "parcels",
                "--from",
                "old.json",
                "--to",
                url,
            ],
            "api/calls.jsonl": ["replay", "--transcripts", "calls.jsonl", "--server", url, "--schema-only"],
        }
        for file, words in commands.items():
            assert files_of(sarif_results(project, *words, folder="api")) == {file}
        (tmp_path / "README.md").write_text("Parcels")
        assert files_of(sarif_results(project, "lint", url)) == {"README.md"}


def test_junit(blocked):
    suite = ElementTree.fromstring(blocked.run("check", "--format", "junit").stdout)[0]
    assert (suite.get("tests"), suite.get("failures"), len(suite.findall("testcase/failure"))) == (
        "2",
        "1",
        1,
    )


def test_annotations_point_at_the_migration_and_carry_no_command(blocked):
    blocked.add('[[deprecate]]\ntool = "get_parcel"')
    line = blocked.config.read_text().splitlines().index("[[deprecate]]") + 1
    output = blocked.run("check", "--format", "github").stdout
    commands = re.findall(r"^\s*::(\w+) file=mcpver.toml,line=(\d+),title=([\w-]+)::", output, re.MULTILINE)
    assert commands[0] == ("error", str(line), "sunset-missing")
    assert len(commands) == sum(row.lstrip().startswith("::") for row in output.splitlines()) == 2
    assert ("##[" in output, "x%250A" in output) == (False, True)


@pytest.mark.parametrize("command", ["diff", "lint", "release"])
def test_every_command_with_findings_has_every_format(blocked, command):
    old = write(blocked.folder / "old.json", [GET, tool("a.b")])
    words = {"diff": [old, "tools.json"], "lint": [old], "release": []}[command]
    result = blocked.run(
        command, *words, "--format", "github", "--write", "sarif=r.sarif", "--write", "junit=r.xml"
    )
    assert (result.returncode, result.stdout[:8]) == (1, "::error ")
    assert json.loads((blocked.folder / "r.sarif").read_text())["runs"][0]["results"]
    assert ElementTree.parse(blocked.folder / "r.xml").find("*/testcase/failure") is not None


def test_the_test_helper(blocked):
    with pytest.raises(AssertionError, match="mcpver approve"):
        assert_releasable(blocked.folder)
    blocked.ok("approve", "--all", "--reason", "Unused")
    assert_releasable(blocked.config)


def test_the_pre_commit_hook(blocked, tmp_path):
    hooks = Project(tmp_path / "hooks")
    shutil.copy(ROOT / ".pre-commit-hooks.yaml", hooks.folder)
    for repository in (hooks, blocked):
        repository.git("init")
        repository.commit()
    env = {
        **os.environ,
        "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
        "PRE_COMMIT_HOME": str(tmp_path / "home"),
    }
    command = [BIN / "pre-commit", "try-repo", hooks.folder]
    result = subprocess.run(command, cwd=blocked.folder, env=env, capture_output=True, text=True)
    assert (result.returncode, "Blocked: 1 to sign off" in result.stdout) == (1, True), result.stdout


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_actionlint_passes_the_documented_workflow_and_the_steps_of_the_action(tmp_path):
    guide = (ROOT / "docs/guides/ci.md").read_text().replace("OWNER/mcpver@REF", "./")
    workflow, watcher = re.findall(r"```yaml\n(name:.*?)```", guide, re.DOTALL)
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    # It checks only the interface of an action, so its steps are also given to it as a workflow.
    inputs = {name: {"type": "string"} for name in action["inputs"]}
    steps = {
        "on": {"workflow_call": {"inputs": inputs}},
        "jobs": {"a": {"runs-on": "ubuntu-latest", "steps": action["runs"]["steps"]}},
    }
    Project(tmp_path).git("init")
    shutil.copy(ROOT / "action.yml", tmp_path)
    folder = tmp_path / ".github/workflows"
    folder.mkdir(parents=True)
    (folder / "steps.yml").write_text(yaml.safe_dump(steps))
    for text, code in ((workflow, 0), (watcher, 0), (workflow.replace("config:", "confg:"), 1)):
        (folder / "contract.yml").write_text(text)
        result = subprocess.run(["actionlint"], cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == code, result.stdout


def test_the_action_skips_the_comment_of_a_deleted_account(tmp_path):
    Project.started(tmp_path, GET).serve(TRACK)
    comments = [{"id": 0, "user": None, "body": "Looks good"}]
    with github(comments) as (api, _):
        run_action(tmp_path, api, config="mcpver.toml")
    assert [comment["body"][:11] for comment in comments] == ["Looks good", "<!-- mcpver"]


def test_the_action_keeps_one_comment_a_server_current(tmp_path):
    parcels, depots = (Project.started(tmp_path / name, GET) for name in ("parcels", "depots"))
    comments = []
    with github(comments) as (api, _):
        assert (run_action(tmp_path, api, config="parcels/mcpver.toml")[0], comments) == (0, [])
        for project in (parcels, depots):
            project.serve(TRACK)
            code, summary = run_action(tmp_path, api, config=f"{project.folder.name}/mcpver.toml")
            assert (code, summary.startswith("## Blocked"), comments[-1]["body"].endswith(summary)) == (
                1,
                True,
                True,
            )
        forged = {"id": 0, "user": {"type": "User"}, "body": comments[0]["body"]}
        comments[:] = [forged, *({**comment, "id": comment["id"] + 1} for comment in comments)]
        parcels.ok("approve", "--all", "--reason", "Clearer")
        assert run_action(tmp_path, api, config="parcels/mcpver.toml")[0] == 0
        (depots.folder / "tools.json").unlink()
        assert run_action(tmp_path, api, config="depots/mcpver.toml")[0] == 2
    headlines = [re.search(r"## (\w+)", comment["body"])[1] for comment in comments]
    assert headlines == ["Blocked", "Passes", "mcpver"]
