"""GitHub Copilot CLI: flags, saved approvals, each server's filters, managed settings, agents and hooks."""

from collections.abc import Iterator

from mcpver.clients.client import Client, RuleContext
from mcpver.clients.configured_server import DisabledList, ServerSpelling
from mcpver.clients.files import ClientFile, group_merged_files
from mcpver.clients.known.copilot.commands import find_inline_servers, read_agent, read_flags
from mcpver.clients.known.copilot.hooks import read_hook_policies
from mcpver.clients.known.copilot.settings import (
    find_servers,
    is_only_for_copilot,
    read_approvals,
    read_server_block,
    read_server_list,
    read_settings,
)
from mcpver.clients.layers import select_files_around
from mcpver.clients.policy import Decision, PermissionRule, Policy

_HOME = "{COPILOT_HOME|{home}/.copilot}"
_HOME_FILES = (
    "*-config.json",
    "settings.json",
    "hooks/**/*.json",
    "agents/*.md",
    "installed-plugins/*/*/hooks.json",
    "installed-plugins/*/*/hooks/hooks.json",
)
_MANAGED_FOLDERS = (
    "/etc/github-copilot",
    "/Library/Application Support/GitHubCopilot",
    "C:/Program Files/GitHubCopilot",
)
_MANAGED_FILES = ("managed-settings.json", "policy.d/*.json")


class _PolicyReader:
    """Reads every policy. It reads each project once, since commands build on the same rules."""

    def __init__(self, context: RuleContext) -> None:
        self._context = context
        self._json_files = [file for file in context.files if file.syntax == "json"]
        # Of Claude Code's settings, the client reads only the hooks.
        self._config_files = [file for file in self._json_files if not file.is_at(r"\.claude/[^/]+")]
        self._settings = {file: read_settings(context, file) for file in self._config_files}
        self._server_lists: dict[tuple[ClientFile, ...], Policy] = {}
        self._approvals: dict[str, list[PermissionRule]] = {}
        for file in self._config_files:
            for folder, rules in read_approvals(context, file).items():
                self._approvals.setdefault(folder.replace("\\", "/").rstrip("/") + "/", []).extend(rules)

    def read_policies(self) -> Iterator[Policy]:
        for files in group_merged_files(self._config_files):
            yield self._read_project(files)
        for folder, rules in self._approvals.items():
            project = self._read_project(self._select_files_in(folder))
            yield Policy(rules, Decision.ASK, project.allowlists, project.rules)
        is_in_use = any(map(is_only_for_copilot, self._context.files))
        for file in self._context.files:
            for start, end in file.find_commands():
                yield self._read_command(file, start, end)
            # Without a sign of Copilot CLI, the agents of a project are taken to be VS Code's.
            if file.syntax == "markdown" and file.location.owners and is_in_use:
                yield read_agent(self._context, file)
        yield from read_hook_policies(self._context, self._json_files)

    def _select_files_in(self, folder: str) -> list[ClientFile]:
        return [
            file
            for file in self._config_files
            if file.location.level != "project" or file.location.project == folder
        ]

    def _read_project(self, files: list[ClientFile], servers: Policy | None = None) -> Policy:
        """Read files that the client loads together. `servers` replaces their block of the audited server."""
        if tuple(files) not in self._server_lists:
            self._server_lists[tuple(files)] = read_server_list(self._context, files)
        servers = servers or self._server_lists[tuple(files)]
        settings = [rule for file in files for rule in self._settings[file]]
        return Policy([*servers.rules, *settings], Decision.ASK, servers.allowlists)

    def _read_command(self, file: ClientFile, start: int, end: int) -> Policy:
        flags = read_flags(self._context, file, start, end)
        inline_servers = find_inline_servers(file, start, end)
        own_block = None
        if self._context.find_blocks(inline_servers):
            own_block = read_server_block(self._context, file, inline_servers, is_in_use=True)
        if not flags.rules and own_block is None:
            return flags
        files = select_files_around(self._config_files, file)
        project = self._read_project(files, own_block)
        rules = [*flags.rules, *(own_block.rules if own_block else ())]
        inherited = [rule for rule in project.rules if rule.file is not file]
        for folder, approvals in self._approvals.items():
            if file.location.posix.startswith(folder):
                inherited += [rule for rule in approvals if rule.file in files]
        return Policy(rules, flags.fallback, [*flags.allowlists, *project.allowlists], inherited)


CLIENT = Client(
    id="copilot",
    paths=r"\.copilot/(permissions|mcp)-config\.json|\.mcp\.json|\.claude/settings(\.local)?\.json"
    r"|\.github/(mcp\.json|workflows/[^/]+\.ya?ml|hooks/.+\.json|agents/.+\.md|copilot/settings(\.local)?\.json)",
    user_files=[f"{_HOME}/{name}" for name in _HOME_FILES],
    managed_files=[f"{folder}/{name}" for folder in _MANAGED_FOLDERS for name in _MANAGED_FILES],
    markers=[
        "--allow-tool",
        "--deny-tool",
        "--available-tools",
        "--excluded-tools",
        "tool_approvals",
        "mcpServers",
        "preToolUse",
    ],
    server_lists=lambda root: [find_servers(root)],
    server_spelling=ServerSpelling(cwd=("cwd",), disabled_lists=(DisabledList("disabledMcpServers"),)),
    policies=lambda context: _PolicyReader(context).read_policies(),
    whole_server="--deny-tool {}",
)
