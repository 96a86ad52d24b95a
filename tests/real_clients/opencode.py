"""How to run OpenCode."""

import json
import re

from real_clients.chat_model import ChatModel
from real_clients.client_run import RealClient
from real_clients.mock_model import ModelCall
from real_clients.workspace import MODEL_URL

BASE_SETTINGS = {
    "provider": {
        "mock": {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{MODEL_URL}/v1", "apiKey": "mock"},
            "models": {"m": {}},
        }
    },
    # Otherwise the run ends at the first call that OpenCode would ask about.
    "experimental": {"continue_loop_on_deny": True},
    "snapshot": False,
}


def spell_tool(key, name):
    return re.sub(r"[^A-Za-z0-9_-]", "_", f"{key}_{name}")


def list_server(key, command):
    return {"mcp": {key: {"type": "local", "command": command, "timeout": 120_000}}}


def skip_plugin_install(workspace, folder):
    """Make OpenCode take its plugin package as installed in a folder of settings. Trying to install it is slow."""
    workspace.write(
        f"{folder}/package-lock.json", {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
    )
    workspace.path(f"{folder}/node_modules").mkdir(exist_ok=True)


OPENCODE = RealClient(
    id="opencode",
    model=ChatModel,
    command=["opencode", "run", "go", "--model", "mock/m", "--title", "t"],
    environment={
        "OPENCODE_CONFIG_CONTENT": json.dumps(BASE_SETTINGS),
        "npm_config_offline": "true",
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
        "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
    },
    spell_call=lambda key, name, arguments: ModelCall(spell_tool(key, name), arguments),
    add_server=lambda workspace, key, command: workspace.write("opencode.json", list_server(key, command)),
)
