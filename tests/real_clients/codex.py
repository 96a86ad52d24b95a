"""How to run Codex."""

import json
import re

from real_clients.client_run import RealClient
from real_clients.mock_model import ModelCall
from real_clients.responses_model import ResponsesModel
from real_clients.workspace import MODEL_URL

_SETTINGS = (
    'model="mock"',
    'model_provider="mock"',
    f'model_providers.mock={{name="mock",base_url="{MODEL_URL}/v1",env_key="MOCK_KEY",wire_api="responses"}}',
    "analytics.enabled=false",
    "check_for_update_on_startup=false",
    "features.plugins=false",
)


def spell_call(key, name, arguments):
    return ModelCall(re.sub(r"\W", "_", name), arguments, namespace=re.sub(r"\W", "_", f"mcp__{key}"))


def describe_server(command):
    """Give the settings that start a server. Without `required`, Codex may not wait for its tools."""
    return {"command": command[0], "args": command[1:], "required": True, "startup_timeout_sec": 300}


def trust_project(workspace):
    """Give the user's settings without which Codex ignores the project's files."""
    return {"projects": {str(workspace.project): {"trust_level": "trusted"}}}


def render_value(value):
    """Write a value as TOML, on one line."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_render_key(key)} = {render_value(value[key])}" for key in value) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(render_value, value)) + "]"
    return json.dumps(value)


def render_tables(table, path=()):
    """Write a document as TOML, with a header for each table that has values of its own."""
    values = {key: value for key, value in table.items() if not isinstance(value, dict)}
    text = "".join(f"{_render_key(key)} = {render_value(value)}\n" for key, value in values.items())
    if text and path:
        text = f"\n[{'.'.join(map(_render_key, path))}]\n{text}"
    return text + "".join(render_tables(table[key], (*path, key)) for key in table if key not in values)


def _render_key(key):
    return key if re.fullmatch(r"[\w-]+", key) else json.dumps(key)


def _add_server(workspace, key, command):
    server = describe_server(command) | {"default_tools_approval_mode": "approve"}
    settings = trust_project(workspace) | {"mcp_servers": {key: server}}
    workspace.write("~/.codex/config.toml", render_tables(settings))


CODEX = RealClient(
    id="codex",
    model=ResponsesModel,
    command=[
        "codex",
        "exec",
        "go",
        "--dangerously-bypass-hook-trust",
        *(word for setting in _SETTINGS for word in ("-c", setting)),
    ],
    environment={"MOCK_KEY": "mock"},
    spell_call=spell_call,
    add_server=_add_server,
)
