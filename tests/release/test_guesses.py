"""Only a strong guess, to a tool that is as safe, is accepted without being named."""

import json
import re
import shlex

import pytest
from helpers.build import INTEGER, STRING, record, tool
from helpers.project import GET, TRACK, Project
from helpers.running import cli, write

CLEANUP = record(workspace=STRING, days=INTEGER)
PREVIEW = tool("preview_cleanup", "List the files that a cleanup of the workspace would remove.", CLEANUP)
RUN = tool("run_cleanup", "Remove the files in a cleanup of the workspace.", CLEANUP)
PURGE = tool("purge", "Delete the labels of a parcel that was delivered.", record(id=STRING))


def hinted(definition, name, **hints):
    return {**definition, "name": name, "annotations": hints}


DOUBTFUL = {
    "weak": (
        tool("workload_logs", "Get the logs of a workload in a namespace.", record(workload=STRING)),
        tool("get_logs", "Get recent logs of a pod or a workload, by severity.", record(pod=STRING)),
        "the guess is weak",
    ),
    "another action": (PREVIEW, RUN, "speaks of another action"),
    "no longer read-only": (
        hinted(PURGE, "purge", readOnlyHint=True),
        hinted(PURGE, "purge_labels"),
        "readOnlyHint changed from true to false",
    ),
    "now destructive": (
        hinted(PURGE, "purge", destructiveHint=False),
        hinted(PURGE, "purge_labels", destructiveHint=True),
        "destructiveHint changed from false to true",
    ),
}


@pytest.mark.parametrize(("old", "new", "reason"), DOUBTFUL.values(), ids=DOUBTFUL)
def test_a_manifest_leaves_a_doubtful_guess_out(tmp_path, old, new, reason):
    before, after = write(tmp_path / "a.json", [GET, old]), write(tmp_path / "b.json", [TRACK, new])
    result = cli("manifest", "--from", before, "--to", after, "--accept", "--mode", "forward")
    assert [entry["from"] for entry in json.loads(result.stdout)["migrations"]["rename"]] == ["get_parcel"]
    assert reason in result.stderr
    assert f'from = "{old["name"]}"\n  to = "{new["name"]}"' in result.stderr


@pytest.mark.parametrize(("old", "new", "reason"), DOUBTFUL.values(), ids=DOUBTFUL)
def test_a_project_declares_a_doubtful_guess_only_by_the_printed_command(tmp_path, old, new, reason):
    project = Project.started(tmp_path, GET, old)
    project.serve(TRACK, new)
    output = project.ok("rename", "--detected", "--mode", "forward")
    assert (reason in output, new["name"] in project.config.read_text()) == (True, False)
    [command] = re.findall(r"^  mcpver (rename .*)", output, re.MULTILINE)
    project.ok(*shlex.split(command))
    renames = project.json("manifest")["migrations"]["rename"]
    assert {entry["from"]: entry["to"] for entry in renames} == {
        "get_parcel": "track_parcel",
        old["name"]: new["name"],
    }


def test_naming_the_old_tool_vouches_for_its_guess(tmp_path):
    project = Project.started(tmp_path, PREVIEW)
    project.serve(RUN)
    assert "preview_cleanup → run_cleanup (mode error" in project.ok(
        "rename", "--detected", "preview_cleanup"
    )


def test_a_weak_guess_about_a_parameter_is_left_out(tmp_path):
    old = tool("leave", "Stop listening.", record("channel", channel=STRING))
    new = tool("leave", "Stop listening.", record("ticket", ticket=STRING))
    before, after = write(tmp_path / "a.json", [old]), write(tmp_path / "b.json", [new])
    result = cli("manifest", "--from", before, "--to", after, "--accept")
    assert json.loads(result.stdout)["migrations"] == {}
    assert 'param = "channel"\n  to = "ticket"' in result.stderr
