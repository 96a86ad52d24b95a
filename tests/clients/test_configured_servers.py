"""An entry in a list of servers reads into the same form, however its client spells it."""

import json

import pytest

from mcpver.clients.files import ClientFile
from mcpver.clients.locations import ClientLocations
from mcpver.clients.servers import list_all_servers

LOCAL = {
    "vscode": (
        ".vscode/mcp.json",
        '{"servers": {"shop": {"command": "npx", "args": ["-y", "shop"], '
        '"env": {"A": "${env:T}"}, "cwd": "${workspaceFolder}"}}}',
        "${workspaceFolder}",
    ),
    "claude-code": (
        ".mcp.json",
        '{"mcpServers": {"shop": {"command": "npx", "args": ["-y", "shop"], '
        '"env": {"A": "${T:-x}"}, "cwd": "unread"}}}',
        None,
    ),
    "gemini-cli": (
        ".gemini/settings.json",
        '{"mcpServers": {"shop": {"command": "npx", "args": ["-y", "shop"], '
        '"env": {"A": "$T"}, "cwd": "sub"}}}',
        "sub",
    ),
    "opencode": (
        "opencode.json",
        '{"mcp": {"shop": {"command": ["npx", "-y", "shop"], "env": {"B": ""}, '
        '"environment": {"A": "{env:T}"}}}}',
        None,
    ),
    "codex": (
        ".codex/config.toml",
        '[mcp_servers.shop]\ncommand = "npx"\nargs = ["-y", "shop"]\n'
        'env = { A = "${LITERAL}" }\nenv_vars = ["T"]\ncwd = "sub"',
        "sub",
    ),
    "goose": (
        ".goose/config.yaml",
        "extensions:\n  shop:\n    cmd: npx\n    args: [-y, shop]\n    envs: {A: a}\n    env_keys: [T]",
        None,
    ),
}


def read_server(folder, client, name, text):
    file = ClientFile(ClientLocations().locate(folder / name), text, "utf-8")
    [server] = [server for server in list_all_servers([file]) if server.client == client]
    return server


@pytest.mark.parametrize("client", LOCAL)
def test_a_command_is_read_with_its_place(tmp_path, client):
    name, text, cwd = LOCAL[client]
    server = read_server(tmp_path, client, name, text)
    assert (server.key, server.command, server.arguments, server.url) == ("shop", "npx", ("-y", "shop"), None)
    assert (list(server.env), server.cwd, server.variables) == (["A"], cwd, ("T",))
    assert [text[node.start : node.end].strip('"') for node in server.launch_nodes] == ["npx", "-y", "shop"]


def test_a_url_is_read_with_its_headers_and_they_stay_out_of_its_repr(tmp_path):
    entry = {"serverUrl": "https://shop.example/mcp", "headers": {"X-Team": "blue ${env:T}"}}
    server = read_server(
        tmp_path, "windsurf", ".windsurf/mcp_config.json", json.dumps({"mcpServers": {"shop": entry}})
    )
    assert (server.command, server.url, server.launch) == (None, entry["serverUrl"], (entry["serverUrl"],))
    assert (server.headers, server.variables) == (entry["headers"], ("T",))
    assert "blue" not in repr(server)
