"""The one form that every client's rules are read into, and the decision that they give."""

from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum
from functools import cache, cached_property
from typing import TypeAlias

from msgspec import Struct

from mcpver.clients.documents.node import Node
from mcpver.clients.files import ClientFile
from mcpver.support.json_value import JsonObject

# The words of a command, or a URL alone.
LaunchWords: TypeAlias = tuple[str, ...]
# A filter is above any rule that approves.
FILTER_RANK = 1_000_000.0


class Decision(IntEnum):
    DENY = 0
    ASK = 1
    # No rule decides, and the client's mode may approve without a person.
    UNRULED = 2
    ALLOW = 3


class ClientTool(Struct, frozen=True, eq=False):
    """As a client meets it."""

    # The key that the user gave the server.
    server: str
    name: str
    hints: JsonObject = {}
    # What the server calls itself.
    announced: str = ""
    # Before the change. A rule on the server's command or URL needs to know.
    is_old: bool = False

    @property
    def is_read_only(self) -> bool:
        return self.hints.get("readOnlyHint") is True


class Allowlist(Struct, frozen=True, eq=False):
    """A list of the only tools that may be used."""

    # Where it filters only the tools of one server.
    server: str | None = None


Spellings: TypeAlias = Callable[[ClientTool], Iterable[str]]


class PermissionRule(Struct, kw_only=True, eq=False):
    file: ClientFile
    # The string that names the tool.
    node: Node
    decision: Decision
    matches: Callable[[ClientTool], bool]
    # For a rule with no wildcard: it can match only a tool that has this text among these spellings.
    literal: tuple[str, Spellings] | None = None
    # The string that would name just this tool.
    spell: Callable[[ClientTool], str] | None = None
    # Of the rules that match, the highest decides, and among equals the strictest.
    rank: float = 0
    # Set for an entry of a gate's list, which lets a tool through and decides nothing more.
    gate: Allowlist | None = None
    # What a repair copies. Default: the string, or the member whose key it is.
    unit: Node | None = None
    # For an allow: the key of a list beside its own, in which a name outranks it and is asked about.
    asking_list: str = ""
    # It names the audited server, so it is dead if it matches nothing.
    is_ours: bool = False
    # Why it can match nothing at all.
    flaw: str = ""
    # Why it is for a person to repair.
    by_hand: str = ""
    # What to call it, and how to show it, where its decision and its string do not do.
    noun: str = ""
    written: str = ""

    def __post_init__(self) -> None:
        self.matches = (lambda _: False) if self.flaw else cache(self.matches)

    @property
    def entry(self) -> str:
        return self.written or self.node.text

    @property
    def is_restriction(self) -> bool:
        return self.decision < Decision.ALLOW

    def narrow(self, condition: Callable[[ClientTool], bool]) -> None:
        own = self.matches
        self.matches = lambda tool: own(tool) and condition(tool)

    def names(self, tool: ClientTool) -> bool:
        return self.spell is not None and self.spell(tool) == self.node.text


class PermissionVerdict(Struct, frozen=True):
    decision: Decision
    matched: list[PermissionRule]
    winner: PermissionRule | None


class Policy(Struct, frozen=True, eq=False, dict=True):
    """Everything that decides in one setting: a project, a subagent, a workflow's step, a hook."""

    rules: Sequence[PermissionRule]
    fallback: Decision
    gates: Sequence[Allowlist] = ()
    # These decide too, but another policy reports on them.
    inherited: Sequence[PermissionRule] = ()
    # Its rules only say whether a hook runs.
    is_hook: bool = False

    def judge(self, tool: ClientTool) -> PermissionVerdict:
        matched = self.matching(tool)
        passed = {rule.gate for rule in matched}
        if any(gate not in passed and gate.server in (None, tool.server) for gate in self.gates):
            return PermissionVerdict(Decision.DENY, matched, None)
        winner = max((r for r in matched if not r.gate), key=lambda r: (r.rank, -r.decision), default=None)
        return PermissionVerdict(winner.decision if winner else self.fallback, matched, winner)

    def matching(self, tool: ClientTool) -> list[PermissionRule]:
        candidates = {
            position: rule
            for spellings, by_text in self._index.items()
            for text in spellings(tool)
            for position, rule in by_text.get(text, ())
        }
        return [rule for _, rule in sorted(candidates.items()) if rule.matches(tool)]

    @cached_property
    def _index(self) -> dict[Spellings, dict[str, list[tuple[int, PermissionRule]]]]:
        """People list each tool, so trying every rule on every tool would take the square of their number."""
        index: dict[Spellings, dict[str, list[tuple[int, PermissionRule]]]] = {}
        for position, rule in enumerate((*self.rules, *self.inherited)):
            text, spellings = rule.literal or ("", _any_tool)
            index.setdefault(spellings, {}).setdefault(text, []).append((position, rule))
        return index


def group_tools_by_rule(
    tools: Iterable[ClientTool], matching: Callable[[ClientTool], list[PermissionRule]]
) -> dict[PermissionRule, list[ClientTool]]:
    """Of the rules that match any."""
    covered: dict[PermissionRule, list[ClientTool]] = {}
    for tool in tools:
        for rule in matching(tool):
            covered.setdefault(rule, []).append(tool)
    return covered


def _any_tool(_: ClientTool) -> tuple[str]:
    return ("",)
