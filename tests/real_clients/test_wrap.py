"""The real clients start the entries that `mcpver lock --wrap` writes in a project."""

import sys
from pathlib import Path

import pytest
from real_clients import codex, copilot_cli, gemini_cli, opencode
from real_clients.claude_code import CLAUDE_CODE
from real_clients.client_run import run_client
from real_clients.scenario import ARGUMENTS, define_tool
from real_clients.workspace import HERE

PORT, TOKEN = 8901, "sesame-4f9a27c1"
URL = f"http://127.0.0.1:{PORT}/mcp"
WITH_HOSTED_SERVER = [sys.executable, HERE / "with_hosted_server.py", PORT, TOKEN]
HEADERS = {"Authorization": "Bearer ${SHOP_TOKEN}"}


def write_mcp_json(workspace, local):
    hosted = {"type": "http", "url": URL, "headers": HEADERS}
    workspace.write(".mcp.json", {"mcpServers": {"notes": local, "hosted": hosted}})
    workspace.write("~/.claude/settings.json", {"permissions": {"allow": ["mcp__notes", "mcp__hosted"]}})
    copilot_cli.trust_project(workspace)


def write_codex(workspace, local):
    servers = {"notes": local, "hosted": {"url": URL, "bearer_token_env_var": "SHOP_TOKEN"}}
    servers["hosted"]["http_headers"] = {"X-Team": "blue"}
    for server in servers.values():
        server |= {"default_tools_approval_mode": "approve", "required": True, "startup_timeout_sec": 120}
    workspace.write("~/.codex/config.toml", codex.render_tables(codex.trust_project(workspace)))
    workspace.write(".codex/config.toml", codex.render_tables({"mcp_servers": servers}))


def write_gemini(workspace, local):
    hosted = {"httpUrl": URL, "headers": HEADERS, "trust": True}
    workspace.write("~/.gemini/settings.json", gemini_cli.OFFLINE_SETTINGS)
    workspace.write(
        ".gemini/settings.json", {"mcpServers": {"notes": local | {"trust": True}, "hosted": hosted}}
    )


def write_opencode(workspace, _):
    settings = opencode.list_server("notes", workspace.server_command)
    headers = {"Authorization": "Bearer {env:SHOP_TOKEN}"}
    settings["mcp"]["hosted"] = {"type": "remote", "url": URL, "headers": headers, "timeout": 120_000}
    workspace.write("opencode.json", settings)
    opencode.skip_plugin_install(workspace, "~/.config/opencode")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("client", "write_entries", "folder"),
    [
        (CLAUDE_CODE, write_mcp_json, "src"),
        (codex.CODEX, write_codex, "src"),
        (copilot_cli.COPILOT_CLI, write_mcp_json, "src"),
        (opencode.OPENCODE, write_opencode, "src"),
        # It reads a project's settings only in the folder that it is started in.
        (gemini_cli.GEMINI_CLI, write_gemini, "."),
    ],
    ids=lambda value: getattr(value, "id", ""),
)
def test_a_command_and_a_url_work_behind_the_guard(workspace, client, write_entries, folder):
    workspace.environment["PATH"] += f":{Path(sys.executable).parent}"
    workspace.environment["SHOP_TOKEN"] = TOKEN
    workspace.path(folder).mkdir(exist_ok=True)
    write_entries(workspace, {"command": workspace.server_command[0], "args": workspace.server_command[1:]})
    workspace.serve([define_tool("get_note")])
    locked = workspace.run([*WITH_HOSTED_SERVER, "mcpver", "lock", "--wrap", "--connect"])
    assert "Wrapped hosted, notes" in locked.stdout, locked.stdout + locked.stderr

    workspace.serve([define_tool("get_note"), define_tool("unapproved")])
    calls = [client.spell_call("notes", "get_note", ARGUMENTS), client.spell_call("hosted", "ping", {})]
    run = run_client(client, workspace, calls, [*WITH_HOSTED_SERVER, "env", "-C", folder, *client.command])
    assert run.reached == {"get_note"}, run.output
    assert "hosted pong" in run.results[1]
    assert not any("unapproved" in name for name in run.offered)
