"""How to run Gemini CLI."""

import re

from real_clients.client_run import RealClient
from real_clients.gemini_model import GeminiModel
from real_clients.mock_model import ModelCall
from real_clients.workspace import MODEL_URL

# What the user's settings need for a run with no account, telemetry or update.
OFFLINE_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "telemetry": {"enabled": False},
    "privacy": {"usageStatisticsEnabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "model": {"disableLoopDetection": True},
}


def spell_tool(key, name):
    spelling = re.sub(r"[^A-Za-z0-9_.:-]", "_", f"mcp_{key}_{name}")
    return spelling if len(spelling) < 64 else f"{spelling[:30]}...{spelling[-30:]}"


def describe_server(command):
    return {"command": command[0], "args": command[1:]}


def _add_server(workspace, key, command):
    workspace.write("~/.gemini/settings.json", OFFLINE_SETTINGS)
    workspace.write(
        ".gemini/settings.json", {"mcpServers": {key: describe_server(command) | {"trust": True}}}
    )


GEMINI_CLI = RealClient(
    id="gemini-cli",
    model=GeminiModel,
    command=["gemini", "-m", "gemini-2.5-flash", "-p", "go"],
    environment={
        "GOOGLE_GEMINI_BASE_URL": MODEL_URL,
        "GEMINI_API_KEY": "mock",
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
        "GEMINI_CLI_NO_RELAUNCH": "true",
    },
    spell_call=lambda key, name, arguments: ModelCall(spell_tool(key, name), arguments),
    add_server=_add_server,
)
