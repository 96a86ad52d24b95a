"""Runs the GitHub Action as a runner would, against a mock of GitHub's comments."""

import os
import subprocess
import sys
from pathlib import Path

import yaml
from helpers.running import ROOT, http_mock


def github(comments):
    def respond(exchange):
        if exchange.path == "/user":
            exchange.send(403)
        elif exchange.command == "GET":
            exchange.send(200, comments)
        elif exchange.command == "POST":
            comments.append({"id": len(comments), "user": {"type": "Bot"}, **exchange.message})
            exchange.send(201)
        else:
            comments[int(exchange.path.rpartition("/")[2])].update(exchange.message)
            exchange.send(200)

    return http_mock(respond)


def run_action(workspace, api, env=None, **inputs):
    """Runs each step's script as a runner would, with mcpver installed already. Gives the exit code and the summary."""
    temporary = workspace / "temporary"
    temporary.mkdir(exist_ok=True)
    if not (temporary / "mcpver").exists():
        (temporary / "mcpver").symlink_to(Path(sys.executable).parent.parent)
    summary, outputs = temporary / "summary", temporary / "outputs"
    summary.write_text("")
    runner = {
        "RUNNER_TEMP": temporary,
        "GITHUB_ACTION_PATH": ROOT,
        "GITHUB_STEP_SUMMARY": summary,
        "GITHUB_OUTPUT": outputs,
    }
    runner |= {"GITHUB_API_URL": api, "GITHUB_REPOSITORY": "o/r", "PATH": os.environ["PATH"]}
    runner |= {"GITHUB_SERVER_URL": api, "GITHUB_RUN_ID": "9"}
    runner |= env or {}
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    inputs = {name: one["default"] for name, one in action["inputs"].items()} | {
        "token": "token",
        "base": "",
        **inputs,
    }
    context = {f"inputs.{name}": value for name, value in inputs.items()}
    context["github.event.pull_request.number"] = "7"
    for step in action["runs"]["steps"]:
        own = {name: context.get(value.strip("${ }"), "") for name, value in step["env"].items()}
        command = ["bash", "-eo", "pipefail", "-c", step["run"]]
        if code := subprocess.run(command, cwd=workspace, env=runner | own, capture_output=True).returncode:
            break
        if step.get("id") == "check":
            context["steps.check.outputs.code"] = outputs.read_text().split("=")[-1].strip()
    return code, summary.read_text()
