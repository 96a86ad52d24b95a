"""Claude Code's grammar for a permission rule."""

import re
from collections.abc import Callable, Iterable
from functools import cached_property

from msgspec import Struct

from mcpver.clients.client import Grammar, Reading
from mcpver.clients.documents.node import Node
from mcpver.clients.files import File
from mcpver.clients.policy import Decision, Gate, Rule, Tool
from mcpver.diff.acceptance.limits import in_a_rule

_PREFIXED = re.compile(r"mcp__((?:plugin|claude_ai)_[\w-]{1,200}?)(?=__|[^\w-]|$)")


class Dialect(Struct, frozen=True, dict=True):
    """For one of the names that the server goes by."""

    reading: Reading
    segment: Callable[[Tool], str]

    def spell(self, tool: Tool) -> str:
        return f"mcp__{self.segment(tool)}__{in_a_rule(tool.name)}"

    def rules(
        self,
        file: File,
        nodes: Iterable[Node],
        decision: Decision,
        gate: Gate | None = None,
        *,
        takes_arguments: bool = False,
    ) -> list[Rule]:
        return [
            self._rule(file, node, decision, gate, takes_arguments)
            for node in nodes
            if node.text.startswith(("mcp", "*"))
        ]

    @cached_property
    def _grammar(self) -> Grammar:
        return Grammar(self.spell, "*", lambda tool: [f"mcp__{self.segment(tool)}"])

    def _rule(
        self, file: File, node: Node, decision: Decision, gate: Gate | None, takes_arguments: bool
    ) -> Rule:
        name, bracket, condition = node.text.partition("(")
        plain = self._grammar.rule(self.reading, file, Node(name, node.start, node.end), decision)
        flaw, is_ours = "", plain.is_ours
        if bracket and not takes_arguments:
            flaw = "Claude Code skips an MCP rule with parentheses here"
        elif decision is Decision.ALLOW and not gate and "*" in name and not re.match(r"mcp__[^*]+__", name):
            flaw = "Claude Code skips an allow glob that does not start with mcp__SERVER__"
            # One that would take in other tools than those of MCP is not about this server.
            prefix = f"mcp__{self.segment(Tool(self.reading.key, ''))}__"
            is_ours = name.startswith("mcp") and prefix.startswith(name.partition("*")[0])
        return Rule(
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


def dialects(reading: Reading) -> list[Dialect]:
    """Under its key, and as each plugin's or connector's server that the rules speak of."""
    key = in_a_rule(reading.key).lower()
    found = {segment for file in reading.files for segment in _PREFIXED.findall(file.text)}
    prefixed = sorted(
        segment
        for segment in found - {*map(in_a_rule, reading.keys)}
        if re.fullmatch(rf"(plugin_[^_]+|claude_ai)_{re.escape(key)}", segment.lower())
    )

    def fixed(segment: str) -> Dialect:
        return Dialect(reading, lambda _: segment)

    return [Dialect(reading, lambda tool: in_a_rule(tool.server)), *map(fixed, prefixed)]
