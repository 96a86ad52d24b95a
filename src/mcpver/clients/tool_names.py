"""How each client spells a tool's name together with its server's key.

This module does no I/O and imports no client, so that any feature can use it cheaply.
"""

import hashlib
import re
from collections.abc import Sequence

CLAUDE_PREFIX = "mcp__"
# Finds the server's key and the tool's name in any text.
CLAUDE_TOOL_NAME = re.compile(r"mcp__([\w-]+?)__([\w-]*)")
GEMINI_MAX_LENGTH = 63
VSCODE_MAX_LENGTH = 64
VSCODE_MAX_SERVER_LENGTH = 13
_CLINE_MAX_LENGTH = 64
_CODEX_MAX_LENGTH = 128
_COPILOT_MAX_LENGTH = 64


def sanitize_name(name: str) -> str:
    """Replace the characters that Claude Code, VS Code and OpenCode do not keep in a name."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


def join_mcp_name(server: str, tool: str) -> str:
    """Give `mcp__SERVER__TOOL` with no character replaced, as Windsurf does."""
    return f"{CLAUDE_PREFIX}{server}__{tool}"


def split_mcp_name(name: str) -> tuple[str, str]:
    """Split `mcp__SERVER__TOOL` into the server and the tool. Any other name has an empty server."""
    server, separator, tool = name.removeprefix(CLAUDE_PREFIX).partition("__")
    if separator and name.startswith(CLAUDE_PREFIX):
        return server, tool
    return "", name


def spell_for_claude(server: str, tool: str) -> str:
    """Give the name that Claude Code shows the model, and matches rules against."""
    return join_mcp_name(sanitize_name(server), sanitize_name(tool))


def spell_claude_glob(server: str, glob: str) -> str:
    """Give Claude Code's rule for a tool's name that may end in `*`."""
    return join_mcp_name(sanitize_name(server), _sanitize_glob(glob))


def spell_for_cline(server: str, tool: str) -> str:
    """Give the name in Cline's disabledTools. One that has to be altered ends in a hash."""
    name = f"{server}__{tool}"
    sanitized = re.sub(r"[^A-Za-z0-9_-]+", "_", name)
    if sanitized == name and len(name) <= _CLINE_MAX_LENGTH:
        return name
    return _cut_and_add_hash(sanitized, _CLINE_MAX_LENGTH, name, digits=8)


def spell_for_codex_hook(server: str, tool: str) -> str:
    """Give the name that Codex matches a hook against. A very long one ends in a hash."""
    namespace, name = (re.sub(r"[^A-Za-z0-9_]", "_", part) for part in (server, tool))
    namespace = CLAUDE_PREFIX + namespace.removeprefix(CLAUDE_PREFIX)
    room = _CODEX_MAX_LENGTH - len(namespace) - len("__")
    if len(name) > room:
        name = _cut_and_add_hash(name, room, "\0".join((server, server, "", tool, tool)), digits=12)
    return f"{namespace.rstrip('_')}__{name.lstrip('_')}"


def spell_for_copilot_rule(server: str, tool: str) -> str:
    """Give the name in Copilot CLI's --allow-tool and --deny-tool."""
    return f"{server}({spell_copilot_tool_part(server, tool)})"


def spell_copilot_tool_part(server: str, tool: str) -> str:
    """Give a tool's name as Copilot CLI's permissions see it: what is left of it in the model's name."""
    return spell_for_copilot_model(server, tool)[len(server) + len("-") :]


def spell_for_copilot_model(server: str, tool: str) -> str:
    """Give the name that Copilot CLI shows the model."""
    return re.sub(r"[^A-Za-z0-9_-]", "-", f"{server}-{tool}")[:_COPILOT_MAX_LENGTH]


def spell_for_cursor(server: str, tool: str) -> str:
    """Give the name in Cursor's allowlist."""
    return f"{server}:{tool}"


def gemini_prefix(server: str) -> str:
    """Give the text that Gemini CLI puts before the names of a server's tools."""
    return f"mcp_{server}_"


def spell_for_gemini(server: str, tool: str) -> str:
    """Give Gemini CLI's name for a tool. A long one loses its middle."""
    name = f"{server}_{tool}"
    if not name.startswith("mcp_"):
        name = f"mcp_{name}"
    name = re.sub(r"[^A-Za-z0-9_.:-]", "_", name)
    return f"{name[:30]}...{name[-30:]}" if len(name) > GEMINI_MAX_LENGTH else name


def spell_for_goose(server: str, tool: str) -> str:
    """Give the name in Goose's permission.yaml."""
    without_spaces = "".join(server.split())
    return f"{sanitize_name(without_spaces).lower()}__{tool}"


def spell_for_kiro(server: str, tool: str) -> str:
    """Give the name in Kiro's permissions.yaml."""
    return f"{server}/{tool}"


def spell_for_opencode(server: str, tool: str) -> str:
    """Give the name in OpenCode's permissions."""
    return sanitize_name(f"{server}_{tool}")


def vscode_prefix(server: str) -> str:
    """Give the text that VS Code puts before the names of a server's tools."""
    return f"mcp_{server[:VSCODE_MAX_SERVER_LENGTH]}_"


def spell_for_vscode(server: str, tool: str) -> str:
    """Give the id that VS Code keeps a tool's approval under."""
    prefix = vscode_prefix(re.sub(r"[^a-z0-9_.-]+", "_", server.lower()))
    return sanitize_name(prefix + tool)[:VSCODE_MAX_LENGTH]


def spell_for_zed(server: str, tool: str) -> str:
    """Give the name in Zed's tool permissions."""
    return f"mcp:{server}:{tool}"


def spell_allow_rules(server: str, globs: Sequence[str]) -> dict[str, list[str]]:
    """Spell globs of tool names as rules, for each client that has globs. Without globs there are no entries."""
    if not globs:
        return {}
    return {
        "Claude Code": [spell_claude_glob(server, glob) for glob in globs],
        "Cursor": [spell_for_cursor(server, glob) for glob in globs],
        "Kiro": [spell_for_kiro(server, glob) for glob in globs],
        "OpenCode": [spell_for_opencode(server, "") + _sanitize_glob(glob) for glob in globs],
    }


def build_prefix_pattern(keys: Sequence[str]) -> str:
    """Build a regular expression for what clients join to the front of a tool's name with underscores."""
    any_key = "|".join(re.escape(sanitize_name(key)) for key in keys)
    return f"(?:mcp__?(?:plugin_[A-Za-z0-9_-]{{1,64}}_|claude_ai_)?)?(?i:{any_key})__?"


def _sanitize_glob(glob: str) -> str:
    if glob.endswith("*"):
        return sanitize_name(glob[:-1]) + "*"
    return sanitize_name(glob)


def _cut_and_add_hash(name: str, max_length: int, identity: str, *, digits: int) -> str:
    digest = hashlib.sha1(identity.encode(errors="replace"), usedforsecurity=False).hexdigest()
    suffix = f"_{digest[:digits]}"
    return name[: max(max_length - len(suffix), 0)] + suffix
