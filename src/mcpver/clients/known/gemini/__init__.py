"""Gemini CLI: its settings, policy files, extensions, subagents and hooks, and the commands that start it."""

import re
from collections.abc import Iterator
from pathlib import Path

from mcpver.clients.client import Client, RuleContext
from mcpver.clients.configured_server import DisabledList, ServerSpelling
from mcpver.clients.files import ClientFile, group_merged_files
from mcpver.clients.known.gemini.agents import read_agent
from mcpver.clients.known.gemini.commands import find_commands, find_inline_settings
from mcpver.clients.known.gemini.hooks import read_hook_policies
from mcpver.clients.known.gemini.policy_files import Tier, read_policy_files
from mcpver.clients.known.gemini.projects import read_project
from mcpver.clients.known.gemini.rule_group import RuleGroup, build_policies
from mcpver.clients.known.gemini.settings import POLICY_PATH_TIERS, list_policy_paths, read_settings
from mcpver.clients.layers import SettingsLayer, select_files_around
from mcpver.clients.policy import Decision, Policy

_HOME = "{GEMINI_CLI_HOME|{home}}/.gemini"
_EXTENSION_FILES = ("gemini-extension.json", "policies/*.toml", "hooks/hooks.json", "agents/*.md")
_HOME_FILES = (
    "settings.json",
    "policies/*.toml",
    "agents/*.md",
    *(f"extensions/*/{name}" for name in _EXTENSION_FILES),
)
_SYSTEM_FOLDERS = ("/etc/gemini-cli", "/Library/Application Support/GeminiCli", "C:/ProgramData/gemini-cli")
_SYSTEM_FILES = (
    "{{GEMINI_CLI_SYSTEM_SETTINGS_PATH|{folder}/settings.json}}",
    "{{GEMINI_CLI_SYSTEM_DEFAULTS_PATH|{folder}/system-defaults.json}}",
    "{folder}/policies/*.toml",
)


class _PolicyReader:
    """Reads every policy. It reads each project once, since scripts and subagents build on the same rules."""

    def __init__(self, context: RuleContext) -> None:
        self._context = context
        self._config_files = [file for file in context.files if file.syntax in ("json", "toml")]
        self._projects: dict[tuple[ClientFile, ...], dict[str, RuleGroup]] = {}

    def read_policies(self) -> list[Policy]:
        policies: list[Policy] = []
        for files in group_merged_files(self._config_files):
            policies += build_policies(self._read_project(files).values())
        for file in self._context.files:
            policies += self._read_added_policies(file)
            policies += read_hook_policies(self._context, _list_settings(file))
        loaded = {rule.file for policy in policies for rule in policy.rules}
        unloaded: list[Policy] = []
        for file in self._config_files:
            if file not in loaded and not _is_installed_extension(file):
                unloaded += self._read_unloaded_policy_file(file)
        return unloaded + policies

    def _read_project(self, files: list[ClientFile]) -> dict[str, RuleGroup]:
        if tuple(files) not in self._projects:
            self._projects[tuple(files)] = read_project(self._context, files)
        return self._projects[tuple(files)]

    def _read_project_around(self, file: ClientFile) -> dict[str, RuleGroup]:
        return self._read_project(select_files_around(self._config_files, file))

    def _read_projects_of_agent(self, agent: ClientFile) -> list[dict[str, RuleGroup]]:
        if agent.location.level == "project":
            return [self._read_project_around(agent)]
        # The user's own agents work in every project.
        files = [file for file in self._config_files if not file.location.stands_alone]
        return [self._read_project(group) for group in group_merged_files(files) or [[]]]

    def _read_added_policies(self, file: ClientFile) -> Iterator[Policy]:
        """Read what a subagent, a workflow's step or a command puts on top of the settings."""
        if file.syntax == "markdown":
            agent = read_agent(self._context, file)
            for project in self._read_projects_of_agent(file):
                yield from build_policies(agent, project.values())
        for settings in find_inline_settings(file):
            # The action overwrites the project's settings with these, and starts the client with --yolo.
            yield from build_policies(
                read_settings(self._context, [settings]).values(), fallback=Decision.ALLOW
            )
        for command in find_commands(file):
            own = read_settings(self._context, [command.flags])
            kept = [group for name, group in self._read_project_around(file).items() if name not in own]
            yield from build_policies(
                own.values(), kept, Decision.ALLOW if command.approves_all else Decision.ASK
            )

    def _read_unloaded_policy_file(self, file: ClientFile) -> Iterator[Policy]:
        """Judge a policy file on its own. Nothing that was read loads it, but a person may pass it with --policy."""
        group = read_policy_files(self._context, [file], Tier.USER)
        if file.location.owners and any(rule.names_audited_server for rule in group.rules):
            self._context.notes.append(
                f"Gemini CLI does not load {file.location.label} here unless policyPaths or --policy names it"
            )
        return build_policies([group])


def _is_installed_extension(file: ClientFile) -> bool:
    return file.is_at(r"\.gemini/extensions/.+")


def _list_settings(file: ClientFile) -> list[SettingsLayer]:
    return [SettingsLayer(file, file.root)] if file.syntax == "json" else list(find_inline_settings(file))


def _find_named_files(file: ClientFile) -> Iterator[Path]:
    layers = [*_list_settings(file), *(command.flags for command in find_commands(file))]
    for name in POLICY_PATH_TIERS:
        for path in list_policy_paths(layers, name):
            yield from [path] if path.suffix == ".toml" else sorted(path.glob("*.toml"))


CLIENT = Client(
    id="gemini-cli",
    paths=r"\.gemini/(settings\.json|policies/[^/]+\.toml|agents/[^/]+\.md)|\.github/workflows/[^/]+\.ya?ml",
    user_files=[f"{_HOME}/{name}" for name in _HOME_FILES],
    managed_files=[name.format(folder=folder) for folder in _SYSTEM_FOLDERS for name in _SYSTEM_FILES],
    markers=[
        "includeTools",
        "excludeTools",
        "toolName",
        "mcpName",
        "BeforeTool",
        "policyPaths",
        "run-gemini-cli",
        "gemini -",
        "gemini \\",
        "gemini-cli -",
    ],
    find_named_files=_find_named_files,
    server_lists=lambda root: [root["mcpServers"]],
    server_spelling=ServerSpelling(
        url=("url", "httpUrl"),
        cwd=("cwd",),
        # $NAME, ${NAME} and ${NAME:-default}.
        reference=re.compile(r"\$(\{)?(?P<name>[A-Za-z_]\w*)(?(1)(?::-(?P<default>[^}]*))?\})"),
        disabled_lists=(DisabledList("mcp.excluded"),),
    ),
    policies=lambda context: _PolicyReader(context).read_policies(),
    whole_server="mcp_{}_*",
)
