"""Claude Code's grammar for a permission rule."""

import re
from collections.abc import Iterable

from mcpver.clients.client import RuleContext
from mcpver.clients.files import ClientFile
from mcpver.clients.policy import Allowlist, ClientTool, Decision, PermissionRule
from mcpver.clients.rule_builders import RuleGrammar
from mcpver.clients.tool_names import CLAUDE_PREFIX, sanitize_name, spell_for_claude
from mcpver.support.documents.node import Node

# The name of a server that comes from a plugin or from a claude.ai connector.
_PREFIXED_SERVER = re.compile(r"mcp__((?:plugin|claude_ai)_[\w-]{1,200}?)(?=__|[^\w-]|$)")


class ClaudeGrammar:
    """Reads rules for one of the names that the server goes by."""

    def __init__(self, context: RuleContext, prefixed_name: str = "") -> None:
        """With a `prefixed_name`, rules use that in place of the server's key."""
        self.context = context
        self._prefixed_name = prefixed_name
        self._grammar = RuleGrammar(self._spell_name, "*", lambda key: [self.spell_server(key)])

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
        allowlist: Allowlist | None = None,
        *,
        takes_arguments: bool = False,
    ) -> list[PermissionRule]:
        """Make a rule of each string that can match an MCP tool."""
        return [
            self._make_rule(file, node, decision, allowlist, takes_arguments)
            for node in nodes
            if node.text.startswith(("mcp", "*"))
        ]

    def _spell_name(self, key: str, name: str) -> str:
        return spell_for_claude(self._prefixed_name or key, name)

    def _make_rule(
        self,
        file: ClientFile,
        node: Node,
        decision: Decision,
        allowlist: Allowlist | None,
        takes_arguments: bool,
    ) -> PermissionRule:
        name, parenthesis, arguments = node.text.partition("(")
        name_rule = self._grammar.make_rule(self.context, file, Node(name, node.start, node.end), decision)
        names_audited_server = name_rule.names_audited_server
        is_allow_glob = decision is Decision.ALLOW and not allowlist and "*" in name
        flaw = ""
        if parenthesis and not takes_arguments:
            flaw = "Claude Code skips an MCP rule with parentheses here"
        elif is_allow_glob and not re.match(r"mcp__[^*]+__", name):
            flaw = "Claude Code skips an allow glob that does not start with mcp__SERVER__"
            # A glob that would also cover built-in tools is not about this server.
            prefix = self._spell_name(self.context.key, "")
            names_audited_server = name.startswith("mcp") and prefix.startswith(name.partition("*")[0])
        return PermissionRule(
            file=file,
            node=node,
            decision=decision,
            matches=name_rule.matches,
            exact_name=name_rule.exact_name,
            spell=lambda tool: self.spell(tool) + parenthesis + arguments,
            allowlist=allowlist,
            names_audited_server=names_audited_server,
            flaw=flaw,
            manual_reason="its arguments may have new names" if parenthesis else "",
        )


def find_grammars(context: RuleContext) -> list[ClaudeGrammar]:
    """Give a grammar for the server's key, and one for each plugin or connector that the files know it from."""
    own_name = re.compile(rf"(plugin_[^_]+|claude_ai)_{re.escape(sanitize_name(context.key).lower())}")
    found = {name for file in context.files for name in _PREFIXED_SERVER.findall(file.text)}
    found -= {sanitize_name(key) for key in context.keys}
    prefixed_names = sorted(name for name in found if own_name.fullmatch(name.lower()))
    return [ClaudeGrammar(context), *(ClaudeGrammar(context, name) for name in prefixed_names)]
