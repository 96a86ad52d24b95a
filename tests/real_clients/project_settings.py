"""Writes a project's servers and the user's deny rules, for each client.

Each function takes the command of each server by its key, and pairs of a key and a tool to deny. Other tools run.
"""

from real_clients import claude_code, codex, copilot_cli, gemini_cli, opencode


def write_claude_code(workspace, commands, denied):
    servers = {key: {"command": command[0], "args": command[1:]} for key, command in commands.items()}
    permissions = {
        "allow": [f"mcp__{key}" for key in commands],
        "deny": [claude_code.spell_tool(key, name) for key, name in denied],
    }
    workspace.write(".mcp.json", {"mcpServers": servers})
    workspace.write("~/.claude/settings.json", {"permissions": permissions})


def write_codex(workspace, commands, denied):
    """Codex is left to decide by a tool's hints, so a tool runs only if they say that it is harmless."""
    servers = {key: codex.describe_server(command) for key, command in commands.items()}
    for key, name in denied:
        servers[key].setdefault("disabled_tools", []).append(name)
    workspace.write("~/.codex/config.toml", codex.render_tables(codex.trust_project(workspace)))
    workspace.write(".codex/config.toml", codex.render_tables({"mcp_servers": servers}))


def write_copilot_cli(workspace, commands, denied):
    servers = {key: copilot_cli.describe_server(command) for key, command in commands.items()}
    for key, name in denied:
        servers[key].setdefault("excludeTools", []).append(name)
    copilot_cli.trust_project(workspace)
    workspace.write(".github/mcp.json", {"mcpServers": servers})


def write_gemini_cli(workspace, commands, denied):
    servers = {
        key: gemini_cli.describe_server(command) | {"trust": True} for key, command in commands.items()
    }
    for key, name in denied:
        servers[key].setdefault("excludeTools", []).append(name)
    workspace.write("~/.gemini/settings.json", gemini_cli.OFFLINE_SETTINGS)
    workspace.write(".gemini/settings.json", {"mcpServers": servers})


def write_opencode(workspace, commands, denied):
    servers = {key: opencode.list_server(key, command)["mcp"][key] for key, command in commands.items()}
    permission = {opencode.spell_tool(key, name): "deny" for key, name in denied}
    workspace.write("opencode.json", {"mcp": servers, "permission": permission})
    opencode.skip_plugin_install(workspace, "~/.config/opencode")
