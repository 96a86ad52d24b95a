"""Runs a real client once, with a script of calls, and tells what the model and the server saw."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from real_clients.mock_model import MockModel, ModelCall
from real_clients.workspace import CLIENT_PROGRAMS, Workspace


@dataclass(frozen=True, kw_only=True)
class RealClient:
    # mcpver's id for the client.
    id: str
    model: type[MockModel]
    # Runs it headless. The first word is the name of a program in .envs/clients.
    command: list[str]
    environment: dict[str, str]
    # Takes the server's key, the tool's name and the arguments. It must not use mcpver's own spelling.
    spell_call: Callable[[str, str, dict], ModelCall]
    # Takes a workspace, a key and any server's command, and sets the client up to run all of that server's tools.
    add_server: Callable[[Workspace, str, list[str]], None]


@dataclass(frozen=True, kw_only=True)
class ClientRun:
    # The description of each tool that the model was offered, by the client's name for it.
    offered: dict[str, str]
    # The text that the model saw after each call of the script, or None if it saw none.
    results: list[str | None]
    # The `params` of each call that reached the workspace's logging server.
    server_calls: list[dict]
    # The body of each request to the model.
    requests: list[dict]
    home: Path
    output: str

    @property
    def reached(self):
        """The names of the tools that ran."""
        return {call["name"] for call in self.server_calls}


def run_client(client, workspace, calls, command=None, environment=None):
    """Play ModelCalls to a client. `command` replaces the usual one, for example with a script that starts it."""
    assert (CLIENT_PROGRAMS / client.command[0]).exists(), "run python3 scripts/check.py --slow to install it"
    model = client.model(calls)
    process = workspace.run(command or client.command, client.environment | (environment or {}), model)
    output = process.stdout + process.stderr
    assert not model.waiting, f"{client.id} stopped {len(model.waiting)} calls before the end:\n{output}"
    return ClientRun(
        offered=model.offered,
        results=[model.results.get(call_id) for call_id in model.call_ids],
        server_calls=workspace.take_server_calls(),
        requests=model.requests,
        home=workspace.home,
        output=output,
    )
