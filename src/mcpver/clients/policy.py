"""The one form that every client's rules are read into, and the decision that they give."""

from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum
from functools import cache, cached_property
from typing import NamedTuple, TypeAlias

from msgspec import Struct

from mcpver.clients.files import ClientFile
from mcpver.support.documents.node import Node
from mcpver.support.json_value import JsonObject, as_object

# The rank of a rule that hides a tool. It is above that of any rule that approves one.
FILTER_RANK = 1_000_000.0


class Decision(IntEnum):
    """What a client does with a call, from the strictest to the loosest."""

    DENY = 0
    ASK = 1
    # No rule decides, and the client's mode may approve without a person.
    UNRULED = 2
    ALLOW = 3


class ClientTool(Struct, frozen=True, eq=False):
    """A tool as a client sees it."""

    # The key that the user gave the server.
    server: str
    name: str
    hints: JsonObject = {}
    # What the server calls itself.
    server_title: str = ""
    # Whether it belongs to the old version. A rule on the server's command or URL needs to know.
    is_old: bool = False
    # The `_meta` of its definition.
    meta: JsonObject = {}
    # The names of its top-level parameters.
    parameters: frozenset[str] = frozenset()

    @property
    def is_read_only(self) -> bool:
        """Whether the tool's hints say that it changes nothing."""
        return self.hints.get("readOnlyHint") is True

    @property
    def is_hidden_from_model(self) -> bool:
        """Whether its `_meta.ui.visibility` leaves the model out, so that only an app may call it."""
        visibility = as_object(self.meta.get("ui")).get("visibility")
        return isinstance(visibility, list) and "model" not in visibility


class Allowlist(Struct, frozen=True, eq=False):
    """A list of the only tools that may be used. Its entries are the rules that refer to it."""

    # Set if it filters only the tools of one server.
    server: str | None = None


ListSpellings: TypeAlias = Callable[[ClientTool], Iterable[str]]


class ExactName(NamedTuple):
    """The text of a rule without wildcards. The rule can match only a tool that has it among its spellings."""

    text: str
    list_spellings: ListSpellings


class PermissionRule(Struct, kw_only=True, eq=False):
    """One entry in a client's file that decides about tools."""

    file: ClientFile
    # The string that names the tool.
    node: Node
    decision: Decision
    matches: Callable[[ClientTool], bool]
    # With this, a policy can look the rule up instead of trying it on every tool.
    exact_name: ExactName | None = None
    # Gives the string that would name just one tool.
    spell: Callable[[ClientTool], str] | None = None
    # Of the rules that match, the highest decides, and among equals the strictest.
    rank: float = 0
    # Set for an entry of an allowlist, which lets a tool through and decides nothing more.
    allowlist: Allowlist | None = None
    # What a repair copies. The default is the string, or the member whose key it is.
    node_to_copy: Node | None = None
    # For an allow rule: the key of a neighbouring list whose names outrank it and are asked about.
    ask_list_key: str = ""
    # If this is set and the rule matches nothing, the rule is dead.
    names_audited_server: bool = False
    # Nobody wrote it: it is what the client itself does with a tool's hints or `_meta`.
    is_built_in: bool = False
    # For a built-in rule: gives the lines that, at the end of its file, keep its decision for one tool.
    spell_setting: Callable[[ClientTool], str] | None = None
    # Set if it applies only to the calls whose arguments meet this condition, as it is written.
    argument_condition: str = ""
    # The words in such a condition that may be names of parameters.
    argument_names: frozenset[str] = frozenset()
    # Why it can match nothing at all.
    flaw: str = ""
    # Why a person must repair it.
    manual_reason: str = ""
    # What a report calls it and how it shows it, where its decision and its string would not do.
    noun: str = ""
    shown_as: str = ""

    def __post_init__(self) -> None:
        if self.flaw:
            self.matches = lambda _: False
        else:
            self.matches = cache(self.matches)

    @property
    def entry(self) -> str:
        """The rule as a report shows it."""
        return self.shown_as or self.node.text

    @property
    def is_restriction(self) -> bool:
        """Whether it does anything other than allow."""
        return self.decision < Decision.ALLOW

    def add_condition(self, condition: Callable[[ClientTool], bool]) -> None:
        """Make the rule match only tools that also meet the condition."""
        matches = self.matches
        self.matches = lambda tool: matches(tool) and condition(tool)

    def add_flaw(self, flaw: str) -> None:
        """Make the rule match nothing, and say why."""
        self.flaw = flaw
        self.matches = lambda _: False

    def names_exactly(self, tool: ClientTool) -> bool:
        """Tell whether the rule spells this tool's name out, rather than matching it by a pattern."""
        return self.spell is not None and self.spell(tool) == self.node.text


class PermissionVerdict(Struct, frozen=True):
    """What a policy decides about one tool, and by which rules."""

    decision: Decision
    matched: list[PermissionRule]
    winner: PermissionRule | None


class VoidingMistake(NamedTuple):
    """A mistake for which a client ignores all the settings around it."""

    file: ClientFile
    node: Node
    # The setting that is wrong. Empty for a mistake of syntax, which is reported as a file that cannot be read.
    setting: str
    cause: str


class Policy(Struct, frozen=True, eq=False, dict=True):
    """All the rules that decide in one setting, such as a project, a subagent, a workflow's step or a hook."""

    rules: Sequence[PermissionRule]
    # The decision when no rule matches.
    fallback: Decision
    allowlists: Sequence[Allowlist] = ()
    # These decide too, but another policy reports on them.
    inherited: Sequence[PermissionRule] = ()
    # Its rules only say whether a hook runs.
    is_hook: bool = False
    # If this is set, the policy is not in force. It is what the rules would do without the mistake.
    voided_by: VoidingMistake | None = None

    def judge(self, tool: ClientTool) -> PermissionVerdict:
        """Decide about a tool as the client would."""
        matched = self.find_matching_rules(tool)
        passed = {rule.allowlist for rule in matched}
        for allowlist in self.allowlists:
            if allowlist not in passed and allowlist.server in (None, tool.server):
                return PermissionVerdict(Decision.DENY, matched, None)
        deciding = [rule for rule in matched if not rule.allowlist]
        winner = max(deciding, key=lambda rule: (rule.rank, -rule.decision), default=None)
        return PermissionVerdict(winner.decision if winner else self.fallback, matched, winner)

    def find_matching_rules(self, tool: ClientTool) -> list[PermissionRule]:
        """Find the rules that match a tool, in the order of the policy."""
        candidates: dict[int, PermissionRule] = {}
        for list_spellings, rules_by_text in self._index.items():
            for text in list_spellings(tool):
                candidates.update(rules_by_text.get(text, ()))
        return [rule for _, rule in sorted(candidates.items()) if rule.matches(tool)]

    @cached_property
    def _index(self) -> dict[ListSpellings, dict[str, list[tuple[int, PermissionRule]]]]:
        """The rules with their positions, by exact name.

        People list each tool, so trying every rule on every tool would take the square of their number.
        """
        index: dict[ListSpellings, dict[str, list[tuple[int, PermissionRule]]]] = {}
        for position, rule in enumerate((*self.rules, *self.inherited)):
            text, list_spellings = rule.exact_name or _ANY_NAME
            index.setdefault(list_spellings, {}).setdefault(text, []).append((position, rule))
        return index


# Rules with wildcards are indexed under a name that every tool has.
_ANY_NAME = ExactName("", lambda _: ("",))


def group_tools_by_rule(
    tools: Iterable[ClientTool], find_rules: Callable[[ClientTool], list[PermissionRule]]
) -> dict[PermissionRule, list[ClientTool]]:
    """Give the tools that each rule matches. A rule that matches none is left out."""
    tools_by_rule: dict[PermissionRule, list[ClientTool]] = {}
    for tool in tools:
        for rule in find_rules(tool):
            tools_by_rule.setdefault(rule, []).append(tool)
    return tools_by_rule
