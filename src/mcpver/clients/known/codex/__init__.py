"""Codex: the settings of servers and the hooks, in each way that it may be started."""

from collections.abc import Iterator

from mcpver.clients.client import Client, RuleContext
from mcpver.clients.configured_server import ServerSpelling
from mcpver.clients.known.codex.hooks import TOOL_EVENTS, read_hook_policies
from mcpver.clients.known.codex.setups import list_setups
from mcpver.clients.known.codex.tool_settings import MODES, find_server_lists, read_server_policy
from mcpver.clients.policy import Policy

_SYSTEM_FOLDERS = ("/etc/codex", "{PROGRAMDATA|C:/ProgramData}/OpenAI/Codex")
_SYSTEM_FILES = ("config.toml", "managed_config.toml", "requirements.toml", "hooks.json")
_SYSTEM_PATHS = r"etc/codex/((managed_)?config\.toml|requirements\.toml|hooks\.json)"
_USER_FILES = ("config.toml", "*.config.toml", "managed_config.toml", "hooks.json")


def _read_policies(context: RuleContext) -> Iterator[Policy]:
    setups = list(list_setups(context))
    for setup in setups:
        yield read_server_policy(context, setup)
    yield from read_hook_policies(context, setups)


CLIENT = Client(
    id="codex",
    paths=rf"\.codex/(([^/]+\.)?config\.toml|hooks\.json)|{_SYSTEM_PATHS}|\.github/workflows/[^/]+\.ya?ml",
    user_files=[f"{{CODEX_HOME|{{home}}/.codex}}/{name}" for name in _USER_FILES],
    managed_files=[f"{folder}/{name}" for folder in _SYSTEM_FOLDERS for name in _SYSTEM_FILES],
    managed_paths=_SYSTEM_PATHS,
    markers=["mcp_servers", *(f"hooks.{event}" for event in TOOL_EVENTS)],
    server_lists=find_server_lists,
    server_spelling=ServerSpelling(
        headers=("http_headers",),
        cwd=("cwd",),
        reference=None,
        variable_keys=("env_vars", "bearer_token_env_var", "env_http_headers"),
        bearer_variable=("bearer_token_env_var",),
        header_variables=("env_http_headers",),
        merges_entries=True,
    ),
    policies=_read_policies,
    whole_server="enabled_tools",
    setting_words=["approval_mode", "tools", *MODES],
)
