"""Files that start a client with rules of their own. Each function gives the command that runs its file."""

import sys

import yaml
from real_clients.workspace import HERE

_WORKFLOW = ".github/workflows/agent.yml"


def write_script(workspace, name, code):
    workspace.write(name, f'#!/bin/sh\ncd "$(dirname "$0")"\n{code}\n')
    return ["sh", name]


def write_workflow(workspace, step):
    workflow = {"on": "push", "jobs": {"agent": {"runs-on": "ubuntu-latest", "steps": [step]}}}
    workspace.write(_WORKFLOW, yaml.safe_dump(workflow, sort_keys=False))
    return [sys.executable, "-P", HERE / "run_workflow.py", _WORKFLOW]
