"""Claude Code's permission rules, in settings, subagents, skills, workflows, commands and programs."""

import re
from collections.abc import Iterator

from mcpver.clients.client import RuleContext
from mcpver.clients.configured_server import passes_own_server_list
from mcpver.clients.documents.words import read_entries, read_flag_values, span_inside_quotes
from mcpver.clients.files import ClientFile, FileProblem, group_merged_files, select_shared_files
from mcpver.clients.known.claude_code.grammar import ClaudeGrammar
from mcpver.clients.policy import Allowlist, Decision, PermissionRule, Policy
from mcpver.clients.rule_builders import DECISION_WORDS
from mcpver.clients.tool_names import CLAUDE_PREFIX
from mcpver.support.documents.node import NOTHING, Node

# Without a mode, or in `auto`, a classifier may approve.
_MODES = {
    "default": Decision.ASK,
    "acceptEdits": Decision.ASK,
    "plan": Decision.ASK,
    "bypassPermissions": Decision.ALLOW,
    "dontAsk": Decision.DENY,
}
_OPTION_NAMES = {
    Decision.ALLOW: ("allowed-tools", "allowedTools", "allowed_tools"),
    Decision.DENY: ("disallowed-tools", "disallowedTools", "disallowed_tools"),
}
_INLINE_SETTINGS = re.compile(r"--settings[= ]\s*'\s*\{")


def read_permission_policies(grammar: ClaudeGrammar, settings_files: list[ClientFile]) -> Iterator[Policy]:
    """Read a policy for each project's settings, and one for everything that adds rules to those."""
    by_project: dict[str, Policy] = {}
    for files in group_merged_files(settings_files):
        projects = [file.location.project for file in files if file.location.level == "project"]
        by_project[projects[0] if projects else ""] = _read_settings(grammar, files)
    _require_strict_json(grammar.context, list(by_project.values()))
    yield from by_project.values()
    shared = _read_settings(grammar, select_shared_files(settings_files))
    for file in grammar.context.files:
        if file.location.stands_alone:
            settings = Policy([], Decision.UNRULED)
        else:
            settings = by_project.get(file.location.project, shared)
        yield from _read_added_policies(grammar, file, settings)


def read_step_settings(file: ClientFile, step: Node) -> Node:
    """Read the settings that a workflow's step passes to Claude Code as JSON."""
    settings = step["with"]["settings"]
    if settings.text and "claude" in step["uses"].text:
        return file.read_embedded_json(settings.start, settings.end)
    return NOTHING


def _read_settings(grammar: ClaudeGrammar, files: list[ClientFile]) -> Policy:
    managed = [file for file in files if file.location.level == "managed"]
    is_locked = any(file.root["allowManagedPermissionRulesOnly"].value is True for file in managed)
    rules = []
    for file in managed if is_locked else files:
        rules += _read_permissions(grammar, file, file.root)
    mode = ""
    for file in files:
        # Versions before 2.0.8 saved approvals here.
        for _, project in file.root["projects"].members():
            rules += grammar.make_rules(file, project["allowedTools"].strings(), Decision.ALLOW)
        mode = file.root["permissions"]["defaultMode"].text or mode
    for rule in rules:
        if not rule.manual_reason and rule.file.is_at(r"\.claude\.json"):
            rule.manual_reason = "it is the application's own state"
    return Policy(rules, _MODES.get(mode, Decision.UNRULED))


def _read_permissions(grammar: ClaudeGrammar, file: ClientFile, settings: Node) -> list[PermissionRule]:
    rules = []
    for key, decision in DECISION_WORDS.items():
        rules += grammar.make_rules(file, file.read_names(settings["permissions"][key]), decision)
    for rule in rules:
        if not rule.is_restriction:
            rule.ask_list_key = "ask"
    return rules


def _require_strict_json(context: RuleContext, policies: list[Policy]) -> None:
    """Report each file with a rule on the server that Claude Code would refuse to parse."""
    cause = "the client takes only strict JSON here, so a comment or trailing comma voids every rule"
    files = [rule.file for policy in policies for rule in policy.rules if rule.names_audited_server]
    for file in dict.fromkeys(files):
        if file.nonstandard_json_at is not None and file.location.owners and not file.location.stands_alone:
            context.problems.append(FileProblem(file, file.nonstandard_json_at, cause))


def _read_added_policies(grammar: ClaudeGrammar, file: ClientFile, settings: Policy) -> Iterator[Policy]:
    """Read what a subagent, a skill, a program, a step or a command adds to the settings around it."""
    if file.syntax == "markdown":
        yield _read_subagent(grammar, file, settings)
    elif file.syntax in ("python", "script"):
        for options in file.root.items():
            if rules := _read_options(grammar, file, options, takes_arguments=True):
                yield Policy(rules, Decision.UNRULED)
    elif file.syntax == "yaml":
        yield from _read_workflow(grammar, file, settings)
    for start, end in file.find_commands():
        yield Policy(_read_flags(grammar, file, start, end), settings.fallback, inherited=settings.rules)


def _read_subagent(grammar: ClaudeGrammar, file: ClientFile, settings: Policy) -> Policy:
    """Read the frontmatter of a subagent, a skill or a slash command."""
    names = file.root["tools"]
    rules: list[PermissionRule] = []
    allowlists = []
    if names and (file.location.owners or CLAUDE_PREFIX in file.source_of(names)):
        allowlists = [Allowlist()]
        rules = grammar.make_rules(file, read_entries(file.text, names), Decision.ALLOW, allowlists[0])
    rules += _read_options(grammar, file, file.root)
    return Policy(rules, settings.fallback, allowlists, settings.rules)


def _read_workflow(grammar: ClaudeGrammar, file: ClientFile, settings: Policy) -> Iterator[Policy]:
    for step in file.root.walk():
        rules = _read_step(grammar, file, step)
        if not rules:
            continue
        if _uses_bundled_server(grammar.context, file, step):
            grammar.context.notes.append(
                f"{file.describe_offset(step.start)} is not audited: claude-code-action pins its own GitHub server"
            )
        else:
            # A workflow has nobody to ask, so what is not allowed fails.
            yield Policy(rules, Decision.ASK, inherited=settings.rules)


def _read_step(grammar: ClaudeGrammar, file: ClientFile, step: Node) -> list[PermissionRule]:
    inputs = step["with"]
    if not inputs:
        return []
    rules = []
    if inputs["claude_args"].text:
        rules += _read_flags(grammar, file, *span_inside_quotes(file.text, inputs["claude_args"]))
    rules += _read_permissions(grammar, file, read_step_settings(file, step))
    return rules + _read_options(grammar, file, inputs, separator=",")


def _uses_bundled_server(context: RuleContext, file: ClientFile, step: Node) -> bool:
    """Tell whether the action starts its own GitHub server, at a fixed version, because it is given none."""
    return (
        context.key == "github"
        and "anthropics/claude-code-action" in step["uses"].text
        and not passes_own_server_list(file.source_of(step))
    )


def _read_options(
    grammar: ClaudeGrammar,
    file: ClientFile,
    options: Node,
    separator: str = ", ",
    *,
    takes_arguments: bool = False,
) -> list[PermissionRule]:
    rules = []
    for decision, names in _OPTION_NAMES.items():
        entries = read_entries(file.text, options.either(*names), separator)
        rules += grammar.make_rules(file, entries, decision, takes_arguments=takes_arguments)
    return rules


def _read_flags(grammar: ClaudeGrammar, file: ClientFile, start: int, end: int) -> list[PermissionRule]:
    rules = []
    for decision, names in _OPTION_NAMES.items():
        words = read_flag_values(file.text, "|".join(names), start, end)
        rules += grammar.make_rules(file, words, decision, takes_arguments=decision is Decision.DENY)
    if settings := _INLINE_SETTINGS.search(file.text, start, end):
        rules += _read_permissions(grammar, file, file.read_embedded_json(settings.start(), end))
    return rules
