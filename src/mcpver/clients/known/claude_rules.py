"""Claude Code's grammar for a permission rule."""

import re
from collections.abc import Callable, Iterable
from functools import cached_property

from msgspec import Struct

from mcpver.clients.client import RuleContext, RuleGrammar
from mcpver.clients.documents.node import Node
from mcpver.clients.files import ClientFile
from mcpver.clients.policy import Allowlist, ClientTool, Decision, PermissionRule
from mcpver.diff.acceptance.limits import sanitize_name

_PREFIXED = re.compile(r"mcp__((?:plugin|claude_ai)_[\w-]{1,200}?)(?=__|[^\w-]|$)")


class Dialect(Struct, frozen=True, dict=True):
    """For one of the names that the server goes by."""

    reading: RuleContext
    segment: Callable[[ClientTool], str]

    def spell(self, tool: ClientTool) -> str:
        return f"mcp__{self.segment(tool)}__{sanitize_name(tool.name)}"

    def rules(
        self,
        file: ClientFile,
        nodes: Iterable[Node],
        decision: Decision,
        gate: Allowlist | None = None,
        *,
        takes_arguments: bool = False,
    ) -> list[PermissionRule]:
        return [
            self._rule(file, node, decision, gate, takes_arguments)
            for node in nodes
            if node.text.startswith(("mcp", "*"))
        ]

    @cached_property
    def _grammar(self) -> RuleGrammar:
        return RuleGrammar(self.spell, "*", lambda tool: [f"mcp__{self.segment(tool)}"])

    def _rule(
        self, file: ClientFile, node: Node, decision: Decision, gate: Allowlist | None, takes_arguments: bool
    ) -> PermissionRule:
        name, bracket, condition = node.text.partition("(")
        plain = self._grammar.rule(self.reading, file, Node(name, node.start, node.end), decision)
        flaw, is_ours = "", plain.is_ours
        if bracket and not takes_arguments:
            flaw = "Claude Code skips an MCP rule with parentheses here"
        elif decision is Decision.ALLOW and not gate and "*" in name and not re.match(r"mcp__[^*]+__", name):
            flaw = "Claude Code skips an allow glob that does not start with mcp__SERVER__"
            # One that would take in other tools than those of MCP is not about this server.
            prefix = f"mcp__{self.segment(ClientTool(self.reading.key, ''))}__"
            is_ours = name.startswith("mcp") and prefix.startswith(name.partition("*")[0])
        return PermissionRule(
            file=file,
            node=node,
            decision=decision,
            matches=plain.matches,
            literal=plain.literal,
            spell=lambda tool: self.spell(tool) + bracket + condition,
            gate=gate,
            is_ours=is_ours,
            flaw=flaw,
            by_hand="its arguments may have new names" * bool(bracket),
        )


def dialects(reading: RuleContext) -> list[Dialect]:
    """Under its key, and as each plugin's or connector's server that the rules speak of."""
    key = sanitize_name(reading.key).lower()
    found = {segment for file in reading.files for segment in _PREFIXED.findall(file.text)}
    prefixed = sorted(
        segment
        for segment in found - {*map(sanitize_name, reading.keys)}
        if re.fullmatch(rf"(plugin_[^_]+|claude_ai)_{re.escape(key)}", segment.lower())
    )

    def fixed(segment: str) -> Dialect:
        return Dialect(reading, lambda _: segment)

    return [Dialect(reading, lambda tool: sanitize_name(tool.server)), *map(fixed, prefixed)]
