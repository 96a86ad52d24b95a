"""Claude Code's grammar for a permission rule, which differs with the place where the rule stands."""

import re
from collections.abc import Iterable
from enum import Enum, auto

from mcpver.clients.client import RuleContext
from mcpver.clients.files import ClientFile
from mcpver.clients.policy import Allowlist, ClientTool, Decision, PermissionRule
from mcpver.clients.rule_builders import RuleGrammar
from mcpver.clients.tool_names import CLAUDE_PREFIX, sanitize_name, spell_for_claude
from mcpver.support.documents.node import Node

_ONE_TOOL = re.compile(r"mcp__[^*]+?__[^*]+")
_WHOLE_SERVER_GLOB = re.compile(r"mcp__[^*]+__\*")
_ARGUMENT_CONDITION = re.compile(r"\(\s*[\w.-]+\s*:\s*\S.*\)", re.DOTALL)
_NO_CONDITION = ("", "()", "(*)")


class RulePlace(Enum):
    """Where a rule stands."""

    SETTINGS = auto()
    # A command's flag, an option of the Agent SDK, or a skill's frontmatter.
    FLAG = auto()
    SUBAGENT = auto()
    HOOK_CONDITION = auto()


class ClaudeGrammar:
    """Reads rules for one of the names that the server goes by."""

    def __init__(
        self, context: RuleContext, prefixed_name: str = "", *, is_only_prefixed: bool = False
    ) -> None:
        """With a `prefixed_name`, rules use that in place of the server's key."""
        self.context = context
        self._prefixed_name = prefixed_name
        self._is_only_prefixed = is_only_prefixed
        self._grammar = RuleGrammar(self._spell_name, "*", self._list_server_names)

    def spell(self, tool: ClientTool) -> str:
        """Give the rule that names just this tool."""
        return self._spell_name(tool.server, tool.name)

    def spell_server(self, key: str) -> str:
        """Give the rule that names the whole server."""
        return CLAUDE_PREFIX + (self._prefixed_name or sanitize_name(key))

    def make_rules(
        self,
        file: ClientFile,
        nodes: Iterable[Node],
        decision: Decision,
        place: RulePlace,
        allowlist: Allowlist | None = None,
    ) -> list[PermissionRule]:
        """Make a rule of each string that can match an MCP tool."""
        return [
            self._make_rule(file, node, decision, place, allowlist)
            for node in nodes
            if node.text.startswith(("mcp", "*"))
        ]

    def explain_missing_prefix(self, file: ClientFile, text: str) -> str:
        """Give the flaw of a rule that has the bare key of a plugin's server, unless the right form is there too."""
        if not self._is_only_prefixed:
            return ""
        plain, prefixed = CLAUDE_PREFIX + sanitize_name(self.context.key), self.spell_server(self.context.key)
        if not re.search(rf"{re.escape(plain)}(__|[^\w-]|$)", text):
            return ""
        if prefixed in text or text.replace(plain, prefixed) in file.text:
            return ""
        return f"the server comes from a plugin, so Claude Code calls it {prefixed}"

    def _spell_name(self, key: str, name: str) -> str:
        if self._prefixed_name and key not in self.context.other_keys:
            return spell_for_claude(self._prefixed_name, name)
        return spell_for_claude(key, name)

    def _list_server_names(self, key: str) -> list[str]:
        """Claude Code takes a server's name to end at the first `__`, even if its key goes on."""
        name = self.spell_server(key).removeprefix(CLAUDE_PREFIX)
        return [CLAUDE_PREFIX + name, CLAUDE_PREFIX + name.partition("__")[0]]

    def _make_rule(
        self, file: ClientFile, node: Node, decision: Decision, place: RulePlace, allowlist: Allowlist | None
    ) -> PermissionRule:
        name = node.text.partition("(")[0]
        parentheses = node.text.removeprefix(name)
        name_rule = self._grammar.make_rule(self.context, file, Node(name, node.start, node.end), decision)
        names_audited_server = name_rule.names_audited_server
        if place is RulePlace.SUBAGENT:
            flaw = _find_subagent_flaw(name, parentheses, decision)
        elif place is RulePlace.HOOK_CONDITION:
            flaw = _find_hook_condition_flaw(name, parentheses, self._list_server_names(self.context.key))
        else:
            flaw = _find_permission_flaw(name, parentheses, decision, place)
        if flaw and "*" in name:
            # A glob that would also cover built-in tools is not about this server.
            prefix = self._spell_name(self.context.key, "")
            names_audited_server |= name.startswith("mcp") and prefix.startswith(name.partition("*")[0])
        if missing_prefix := self.explain_missing_prefix(file, node.text):
            flaw, names_audited_server = missing_prefix, True
        # A subagent's lists take no notice of what is in the parentheses.
        has_condition = not flaw and parentheses not in _NO_CONDITION and place is not RulePlace.SUBAGENT
        parameter = parentheses.removeprefix("(").partition(":")[0].strip()
        return PermissionRule(
            file=file,
            node=node,
            decision=decision,
            matches=name_rule.matches,
            exact_name=name_rule.exact_name,
            spell=lambda tool: self.spell(tool) + parentheses,
            allowlist=allowlist,
            names_audited_server=names_audited_server,
            flaw=flaw,
            argument_condition=parentheses if has_condition else "",
            argument_names=frozenset([parameter] if has_condition else []),
            manual_reason="its arguments may have new names" if has_condition else "",
        )


def is_skipped_in_settings(rule: PermissionRule) -> bool:
    """Tell whether Claude Code refuses a rule in settings as malformed, whichever server it names."""
    name = rule.entry.partition("(")[0]
    parentheses = rule.entry.removeprefix(name)
    return bool(_find_permission_flaw(name, parentheses, rule.decision, RulePlace.SETTINGS))


def _find_permission_flaw(name: str, parentheses: str, decision: Decision, place: RulePlace) -> str:
    if parentheses and not (place is RulePlace.FLAG and parentheses in _NO_CONDITION):
        if decision is Decision.ALLOW or not _ONE_TOOL.fullmatch(name):
            return "Claude Code takes parentheses only in a deny or ask rule on one MCP tool"
        if not _ARGUMENT_CONDITION.fullmatch(parentheses):
            return "Claude Code skips an MCP rule whose parentheses are not of the form (parameter:value)"
    if decision is Decision.ALLOW and "*" in name and not re.match(r"mcp__[^*]+__", name):
        return "Claude Code skips an allow glob that does not start with mcp__SERVER__"
    return ""


def _find_subagent_flaw(name: str, parentheses: str, decision: Decision) -> str:
    if parentheses and not parentheses.endswith(")"):
        return "its parenthesis is not closed"
    glob_for_all = "*" if decision is Decision.ALLOW else "mcp__*"
    if "*" in name and name != glob_for_all and not _WHOLE_SERVER_GLOB.fullmatch(name):
        return (
            f"in this list of a subagent, Claude Code takes no glob except mcp__SERVER__* and {glob_for_all}"
        )
    return ""


def _find_hook_condition_flaw(name: str, parentheses: str, server_names: list[str]) -> str:
    if "*" in name or name in server_names or parentheses not in _NO_CONDITION:
        return "in a hook's `if`, Claude Code matches an MCP tool only by its whole name, with no arguments"
    return ""
