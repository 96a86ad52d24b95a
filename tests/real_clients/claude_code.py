"""How to run Claude Code."""

import re

from real_clients.client_run import RealClient
from real_clients.messages_model import MessagesModel
from real_clients.mock_model import ModelCall
from real_clients.workspace import MODEL_URL


def spell_tool(key, name):
    return re.sub(r"[^A-Za-z0-9_-]", "_", f"mcp__{key}__{name}")


def list_server(key, command):
    return {"mcpServers": {key: {"command": command[0], "args": command[1:]}}}


def _add_server(workspace, key, command):
    workspace.write(".mcp.json", list_server(key, command))
    workspace.write("~/.claude/settings.json", {"permissions": {"allow": [spell_tool(key, "") + "*"]}})


CLAUDE_CODE = RealClient(
    id="claude-code",
    model=MessagesModel,
    command=["claude", "-p", "go", "--model", "claude-sonnet-4-5"],
    environment={
        "ANTHROPIC_BASE_URL": MODEL_URL,
        "ANTHROPIC_API_KEY": "mock",
        # Otherwise it asks the model after a few seconds, without the servers that are still starting.
        "CLAUDE_CODE_MCP_STARTUP_WAIT_MS": "300000",
        "MCP_TIMEOUT": "300000",
        "ENABLE_TOOL_SEARCH": "false",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_TELEMETRY": "1",
        "DISABLE_AUTOUPDATER": "1",
        "DISABLE_ERROR_REPORTING": "1",
    },
    spell_call=lambda key, name, arguments: ModelCall(spell_tool(key, name), arguments),
    add_server=_add_server,
)
