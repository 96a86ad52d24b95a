"""Makes calls through the official Python and TypeScript clients, which validate what they get."""

import json
import subprocess
import sys

from helpers.running import SERVERS, installed

CLIENTS = ("mcp1", "mcp2", "ts1", "ts2")


def results_of(client, calls, *server):
    program = {"mcp1": installed("mcp1/bin/python"), "mcp2": sys.executable}.get(client)
    start = (
        [program, SERVERS / "python_client.py"]
        if program
        else ["node", SERVERS / "typescript_client.mjs", client]
    )
    run = subprocess.run([*start, json.dumps(calls), *server], capture_output=True, text=True, timeout=120)
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout)
