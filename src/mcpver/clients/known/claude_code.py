"""Claude Code: settings, subagents, skills, workflows, and the Agent SDK's options."""

import re
from collections.abc import Iterator

from mcpver.clients.client import Client, RuleContext, group_merged_files
from mcpver.clients.documents.node import Node
from mcpver.clients.documents.words import read_entries, read_flag_values, span_inside_quotes
from mcpver.clients.files import ClientFile
from mcpver.clients.known.claude_hooks import hook_policies
from mcpver.clients.known.claude_rules import Dialect, dialects
from mcpver.clients.known.claude_server_lists import server_policies
from mcpver.clients.policy import Allowlist, Decision, PermissionRule, Policy

_LISTS = {"deny": Decision.DENY, "ask": Decision.ASK, "allow": Decision.ALLOW}
# Without a mode, or in `auto`, a classifier may approve.
_MODES = {
    **dict.fromkeys(("default", "acceptEdits", "plan"), Decision.ASK),
    "bypassPermissions": Decision.ALLOW,
    "dontAsk": Decision.DENY,
}
_OPTIONS = {
    Decision.ALLOW: ("allowed-tools", "allowedTools", "allowed_tools"),
    Decision.DENY: ("disallowed-tools", "disallowedTools", "disallowed_tools"),
}
_HOME = "{CLAUDE_CONFIG_DIR|{home}/.claude}"
_MANAGED = ("/etc/claude-code", "/Library/Application Support/ClaudeCode", "C:/Program Files/ClaudeCode")


def _policies(reading: RuleContext) -> Iterator[Policy]:
    settings = [file for file in reading.data if file.syntax == "json"]
    for dialect in dialects(reading):
        by_project: dict[str, Policy] = {}
        for files in group_merged_files(settings):
            by_project[next((f.place.project for f in files if f.place.level == "project"), "")] = _settings(
                dialect, files
            )
        reading.demand_strict_json(by_project.values())
        yield from by_project.values()
        shared = _settings(dialect, [file for file in settings if file.place.level != "project"])
        for file in reading.files:
            around = (
                Policy([], Decision.UNRULED)
                if file.place.stands_alone
                else by_project.get(file.place.project, shared)
            )
            yield from _narrower(dialect, file, around)
        yield from hook_policies(dialect)
    yield from server_policies(reading, group_merged_files(settings))


def _settings(dialect: Dialect, files: list[ClientFile]) -> Policy:
    managed = [file for file in files if file.place.level == "managed"]
    is_locked = any(file.root["allowManagedPermissionRulesOnly"].value is True for file in managed)
    rules = [
        rule for file in (managed if is_locked else files) for rule in _permissions(dialect, file, file.root)
    ]
    for file in files:
        # Versions before 2.0.8 saved approvals here.
        for _, project in file.root["projects"].members():
            rules += dialect.rules(file, project["allowedTools"].strings(), Decision.ALLOW)
    for rule in rules:
        rule.by_hand = rule.by_hand or "it is the application's own state" * rule.file.is_at(
            r"\.claude\.json"
        )
    modes = [mode for file in files if (mode := file.root["permissions"]["defaultMode"].text)]
    return Policy(rules, _MODES.get(modes[-1] if modes else "", Decision.UNRULED))


def _permissions(dialect: Dialect, file: ClientFile, settings: Node) -> list[PermissionRule]:
    lists = ((file.names(settings["permissions"][key]), decision) for key, decision in _LISTS.items())
    rules = [rule for nodes, decision in lists for rule in dialect.rules(file, nodes, decision)]
    for rule in rules:
        rule.asking_list = "ask" * (not rule.is_restriction)
    return rules


def _narrower(dialect: Dialect, file: ClientFile, around: Policy) -> Iterator[Policy]:
    """What a subagent, a skill, a step or a program adds to the settings around it."""
    if file.syntax == "markdown":
        gate, names = Allowlist(), file.root["tools"]
        has_gate = bool(names) and (bool(file.place.owners) or "mcp__" in file.text[names.start : names.end])
        rules = dialect.rules(file, read_entries(file.text, names), Decision.ALLOW, gate) * has_gate
        yield Policy(
            rules + _options(dialect, file, file.root), around.fallback, [gate] * has_gate, around.rules
        )
    elif file.syntax in ("python", "script"):
        for options in file.root.items():
            if rules := _options(dialect, file, options, takes_arguments=True):
                yield Policy(rules, Decision.UNRULED)
    elif file.syntax == "yaml":
        for step in file.root.walk():
            if (rules := _step(dialect, file, step)) and not _is_bundled(dialect.reading, file, step):
                # With nobody to ask, what is not allowed fails.
                yield Policy(rules, Decision.ASK, inherited=around.rules)
    for command in file.commands():
        yield Policy(_flags(dialect, file, *command), around.fallback, inherited=around.rules)


def _options(
    dialect: Dialect, file: ClientFile, holder: Node, *, takes_arguments: bool = False
) -> list[PermissionRule]:
    return [
        rule
        for decision, keys in _OPTIONS.items()
        for rule in dialect.rules(
            file, read_entries(file.text, holder.either(*keys)), decision, takes_arguments=takes_arguments
        )
    ]


def _flags(dialect: Dialect, file: ClientFile, start: int, end: int) -> list[PermissionRule]:
    rules = []
    for decision, keys in _OPTIONS.items():
        words = read_flag_values(file.text, "|".join(keys), start, end)
        rules += dialect.rules(file, words, decision, takes_arguments=decision is Decision.DENY)
    if settings := re.compile(r"--settings[= ]\s*'\s*\{").search(file.text, start, end):
        rules += _permissions(dialect, file, file.embedded(settings.start(), end))
    return rules


def _step(dialect: Dialect, file: ClientFile, step: Node) -> list[PermissionRule]:
    inputs = step["with"]
    rules = (
        _flags(dialect, file, *span_inside_quotes(file.text, inputs["claude_args"]))
        if inputs["claude_args"].text
        else []
    )
    if inputs["settings"].text and "claude" in step["uses"].text:
        rules += _permissions(dialect, file, file.embedded(inputs["settings"].start, inputs["settings"].end))
    for decision, keys in _OPTIONS.items():
        rules += dialect.rules(file, read_entries(file.text, inputs.either(*keys), ","), decision)
    return rules


def _is_bundled(reading: RuleContext, file: ClientFile, step: Node) -> bool:
    """The action starts a GitHub server of its own, at a fixed version, unless it is given one."""
    text = file.text[step.start : step.end]
    is_bundled = reading.key == "github" and "anthropics/claude-code-action" in step["uses"].text
    if is_bundled and not re.search("mcp[-_]config", text):
        reading.notes.append(
            f"{file.place.label}:{file.line_at(step.start)} is not audited: "
            "claude-code-action pins its own GitHub server"
        )
        return True
    return False


CLIENT = Client(
    id="claude-code",
    paths=r"\.claude/(settings(\.local)?\.json|(agents|commands)/.+\.md|skills/.+/SKILL\.md)|\.mcp\.json"
    r"|managed-(settings|mcp)\.json|managed-settings\.d/[^/]+\.json|\.github/workflows/[^/]+\.ya?ml",
    user_files=[
        "{CLAUDE_CONFIG_DIR|{home}}/.claude.json",
        *(
            f"{_HOME}/{name}"
            for name in ("settings.json", "agents/**/*.md", "commands/**/*.md", "skills/*/SKILL.md")
        ),
    ],
    managed_files=[
        f"{folder}/{name}" for folder in _MANAGED for name in ("managed-*.json", "managed-settings.d/*.json")
    ],
    managed_paths=r"/managed-(settings|mcp)(\.json|\.d/[^/]+)$",
    markers=["mcp__", "McpServers", "mcp_tool"],
    server_lists=lambda root: [
        root["mcpServers"],
        *(own["mcpServers"] for _, own in root["projects"].members()),
    ],
    key_in=re.compile(r"mcp__(?!plugin_|claude_ai_)([\w-]+?)(?:__|$)"),
    policies=_policies,
    whole_server="mcp__{}",
)
