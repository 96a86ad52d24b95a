"""The rules that a subagent, a skill, a program, a workflow's step or a command adds to Claude Code's settings."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from mcpver.clients.configured_server import passes_own_server_list
from mcpver.clients.documents.words import read_entries, read_flag_values, span_inside_quotes
from mcpver.clients.files import ClientFile
from mcpver.clients.known.claude_code.grammar import ClaudeGrammar, RulePlace
from mcpver.clients.known.claude_code.setting_rules import MODES, read_permissions
from mcpver.clients.known.claude_code.settings import (
    Settings,
    find_wrong_value,
    read_flag_json,
    read_step_settings,
)
from mcpver.clients.policy import Allowlist, Decision, PermissionRule, Policy
from mcpver.clients.tool_names import CLAUDE_PREFIX
from mcpver.support.documents.node import Node

_OPTION_NAMES = {
    Decision.ALLOW: ("allowed-tools", "allowedTools", "allowed_tools"),
    Decision.DENY: ("disallowed-tools", "disallowedTools", "disallowed_tools"),
}
_MODE_FLAG = re.compile(r"""--permission-mode["']?[= ,]\s*["']?(\w+)""")


class AddedRuleReader:
    """Reads the policies of one file, which build on the settings around it."""

    def __init__(
        self, grammar: ClaudeGrammar, file: ClientFile, settings: Policy, *, is_locked: bool
    ) -> None:
        """With `is_locked`, an administrator allows no other settings, and no other grants."""
        self._grammar = grammar
        self._file = file
        self._settings = settings
        self._is_locked = is_locked
        self._decisions = [Decision.DENY] if is_locked else list(_OPTION_NAMES)

    def read_policies(self) -> Iterator[Policy]:
        """Read a policy for each thing in the file that starts Claude Code, or a part of its work."""
        file = self._file
        if file.syntax == "markdown":
            yield self._read_frontmatter()
        elif file.syntax in ("python", "script"):
            for options in file.root.items():
                if rules := self._read_options(options):
                    yield Policy(rules, Decision.UNRULED)
        elif file.syntax == "yaml":
            for step in file.root.walk():
                yield from self._read_step(step)
        for start, end in file.find_commands():
            yield from self._read_command(
                Policy([], self._settings.fallback, (), self._settings.rules), start, end
            )

    def _read_frontmatter(self) -> Policy:
        file = self._file
        policy = Policy([], self._settings.fallback, inherited=self._settings.rules)
        if file.is_at(r"SKILL\.md|(\.claude|cache/.+)/commands/.+"):
            rules = self._read_skill_lists()
            return replace(policy, rules=[*rules, *self._read_misspelt_list("disallowed-tools")])
        if file.is_at(r"agents/.+"):
            return self._read_subagent(policy, file.root, self._read_misspelt_list("disallowedTools"))
        # At any other path, it may be either.
        return self._read_subagent(policy, file.root, self._read_skill_lists())

    def _read_subagent(self, around: Policy, definition: Node, more_rules: list[PermissionRule]) -> Policy:
        file, names = self._file, definition["tools"]
        rules: list[PermissionRule] = []
        allowlists = []
        if names and (file.location.owners or file.is_code or CLAUDE_PREFIX in file.source_of(names)):
            allowlists = [Allowlist()]
            listed = read_entries(file.text, names)
            rules = self._grammar.make_rules(file, listed, Decision.ALLOW, RulePlace.SUBAGENT, allowlists[0])
        denied = read_entries(file.text, definition["disallowedTools"])
        rules += self._grammar.make_rules(file, denied, Decision.DENY, RulePlace.SUBAGENT)
        return Policy([*rules, *more_rules], around.fallback, allowlists, [*around.inherited, *around.rules])

    def _read_skill_lists(self) -> list[PermissionRule]:
        keys = {Decision.ALLOW: "allowed-tools", Decision.DENY: "disallowed-tools"}
        rules = []
        for decision in self._decisions:
            rules += self._make_rules(
                read_entries(self._file.text, self._file.root[keys[decision]]), decision
            )
        return rules

    def _read_misspelt_list(self, right_key: str) -> list[PermissionRule]:
        """Read denied tools under a key that Claude Code takes only elsewhere. They deny nothing."""
        wrong_keys = [key for key in _OPTION_NAMES[Decision.DENY] if key != right_key]
        names = read_entries(self._file.text, self._file.root.either(*wrong_keys))
        flaw = f"in this file, Claude Code reads the list only under the key {right_key}"
        return [replace(rule, flaw=flaw) for rule in self._make_rules(names, Decision.DENY)]

    def _read_step(self, step: Node) -> Iterator[Policy]:
        file, inputs = self._file, step["with"]
        if not inputs:
            return
        # A workflow has nobody to ask, so what is not allowed fails.
        policy = Policy(
            self._read_options(inputs, separator=","), Decision.ASK, inherited=self._settings.rules
        )
        policy = self._add_settings(policy, read_step_settings(file, step))
        policies = [policy]
        if inputs["claude_args"].text:
            policies = list(self._read_command(policy, *span_inside_quotes(file.text, inputs["claude_args"])))
        if any(policy.rules for policy in policies) and self._uses_bundled_server(step):
            self._grammar.context.notes.append(
                f"{file.describe_offset(step.start)} is not audited: claude-code-action pins its own GitHub server"
            )
        else:
            yield from policies

    def _uses_bundled_server(self, step: Node) -> bool:
        """Tell whether the action starts its own GitHub server, at a fixed version, because it is given none."""
        return (
            self._grammar.context.key == "github"
            and "anthropics/claude-code-action" in step["uses"].text
            and not passes_own_server_list(self._file.source_of(step))
        )

    def _read_command(self, around: Policy, start: int, end: int) -> Iterator[Policy]:
        """Read a command's own policy, and one for each subagent that it defines."""
        file = self._file
        policy = self._add_settings(around, read_flag_json(file, "settings", start, end))
        rules = list(policy.rules)
        for decision in self._decisions:
            names = read_flag_values(file.text, "|".join(_OPTION_NAMES[decision]), start, end)
            rules += self._make_rules(list(names), decision)
        fallback = policy.fallback
        if "--dangerously-skip-permissions" in file.text[start:end]:
            fallback = Decision.ALLOW
        elif mode := _MODE_FLAG.search(file.text, start, end):
            fallback = MODES.get(mode[1], Decision.UNRULED)
        policy = replace(policy, rules=rules, fallback=fallback)
        yield policy
        for _, definition in read_flag_json(file, "agents", start, end).members():
            yield self._read_subagent(policy, definition, [])

    def _add_settings(self, policy: Policy, settings: Node) -> Policy:
        if self._is_locked or find_wrong_value(Settings(self._file, settings)):
            return policy
        return replace(policy, rules=[*policy.rules, *read_permissions(self._grammar, self._file, settings)])

    def _read_options(self, options: Node, separator: str = ", ") -> list[PermissionRule]:
        rules = []
        for decision in self._decisions:
            names = read_entries(self._file.text, options.either(*_OPTION_NAMES[decision]), separator)
            rules += self._make_rules(names, decision)
        return rules

    def _make_rules(self, names: list[Node], decision: Decision) -> list[PermissionRule]:
        return self._grammar.make_rules(self._file, names, decision, RulePlace.FLAG)
