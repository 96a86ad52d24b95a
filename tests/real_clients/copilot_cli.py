"""How to run GitHub Copilot CLI."""

import re

from real_clients.chat_model import ChatModel
from real_clients.client_run import RealClient
from real_clients.mock_model import ModelCall
from real_clients.workspace import CLIENT_PROGRAMS, MODEL_URL

# It asks before most tools without --allow-all-tools.
COMMAND = ["copilot", "-p", "go", "--no-auto-update", "--disable-builtin-mcps"]


def spell_tool(key, name):
    return re.sub(r"[^A-Za-z0-9_-]", "-", f"{key}-{name}")[:64]


def describe_server(command):
    return {"type": "local", "command": command[0], "args": command[1:], "timeout": 300_000}


def trust_project(workspace):
    """Without this, the client reads none of a project's servers and hooks."""
    workspace.write("~/.copilot/config.json", {"trustedFolders": [str(workspace.project)]})


def _add_server(workspace, key, command):
    trust_project(workspace)
    workspace.write("~/.copilot/mcp-config.json", {"mcpServers": {key: describe_server(command)}})


COPILOT_CLI = RealClient(
    id="copilot",
    model=ChatModel,
    command=[*COMMAND, "--allow-all-tools"],
    environment={
        "COPILOT_PROVIDER_BASE_URL": f"{MODEL_URL}/v1",
        "COPILOT_PROVIDER_API_KEY": "mock",
        "COPILOT_MODEL": "mock",
        "COPILOT_OFFLINE": "true",
        "COPILOT_AUTO_UPDATE": "false",
        # It unpacks over 200 MB into its cache, so the runs share one.
        "XDG_CACHE_HOME": str(CLIENT_PROGRAMS.parents[1] / "cache"),
    },
    spell_call=lambda key, name, arguments: ModelCall(spell_tool(key, name), arguments),
    add_server=_add_server,
)
