"""Builds permission rules from the forms that several clients share."""

import re
from collections.abc import Callable, Iterable, Mapping
from fnmatch import fnmatchcase
from typing import Any

from msgspec import Struct

from mcpver.clients.client import RuleContext
from mcpver.clients.files import ClientFile
from mcpver.clients.policy import FILTER_RANK, Allowlist, ClientTool, Decision, ExactName, PermissionRule
from mcpver.schema.reading import engine
from mcpver.support.documents.node import Node

# The words that most clients use, from the strictest.
DECISION_WORDS = {"deny": Decision.DENY, "ask": Decision.ASK, "allow": Decision.ALLOW}


class RuleGrammar(Struct, frozen=True):
    """The syntax of rules that name a server and a tool in one string."""

    # Takes the server's key and the tool's name.
    spell_name: Callable[[str, str], str]
    wildcards: str = ""
    # Gives the other strings that match every tool of a server, from its key.
    server_names: Callable[[str], Iterable[str]] = lambda _: ()
    ignores_case: bool = False

    def spell(self, tool: ClientTool) -> str:
        """Give the string that names just this tool."""
        return self.spell_name(tool.server, tool.name)

    def make_rule(
        self, context: RuleContext, file: ClientFile, node: Node, decision: Decision, **options: Any
    ) -> PermissionRule:
        """Make the rule that a string stands for. `options` set other fields of the rule."""
        entry = self._fold_case(node.text)

        def matches(tool: ClientTool) -> bool:
            name, *server_names = self._list_spellings(tool)
            return matches_glob(name, entry, self.wildcards) or entry in server_names

        fields: dict[str, Any] = {
            "spell": self.spell,
            "matches": matches,
            "names_audited_server": self._names_audited_server(context, entry),
        }
        if not any(wildcard in entry for wildcard in self.wildcards):
            fields["exact_name"] = ExactName(entry, self._list_spellings)
        return PermissionRule(file=file, node=node, decision=decision, **fields | options)

    def _names_audited_server(self, context: RuleContext, entry: str) -> bool:
        # The longest key wins, because a rule for `sentry_dev` starts as one for `sentry` does.
        if self._measure_prefix(entry, context.keys) > self._measure_prefix(entry, context.other_keys):
            return True
        return any(entry in self.server_names(key) for key in context.keys)

    def _measure_prefix(self, entry: str, keys: Iterable[str]) -> int:
        """Give the length of the longest server prefix that the entry starts with, or 0."""
        placeholder = "\0"
        spellings = [self._fold_case(self.spell_name(key, placeholder)) for key in keys]
        # The placeholder may have been replaced, so it is cut off by its position.
        prefixes = [spelling.rstrip(")")[:-1] for spelling in spellings]
        return max((len(prefix) for prefix in prefixes if entry.startswith(prefix)), default=0)

    def _list_spellings(self, tool: ClientTool) -> list[str]:
        return [self._fold_case(name) for name in (self.spell(tool), *self.server_names(tool.server))]

    def _fold_case(self, text: str) -> str:
        return text.lower() if self.ignores_case else text


def matches_glob(name: str, pattern: str, wildcards: str = "*") -> bool:
    """Tell whether a name matches a pattern in which only `wildcards` are special."""
    if not any(wildcard in pattern for wildcard in wildcards):
        return name == pattern

    def escape(special: re.Match[str]) -> str:
        return special[0] if special[0] in wildcards else f"[{special[0]}]"

    return fnmatchcase(name, re.sub(r"[\[?*]", escape, pattern))


def make_name_rule(
    file: ClientFile,
    node: Node,
    decision: Decision,
    server: str | None,
    *,
    has_star: bool = False,
    takes_arguments: bool = False,
    **options: Any,
) -> PermissionRule:
    """Make a rule from a tool's plain name, which stands in the block of its server.

    With `has_star`, `*` matches every tool. With `takes_arguments`, text in parentheses may follow the name.
    """
    name = node.text.partition("(")[0] if takes_arguments else node.text
    matches_all = has_star and node.text == "*"

    def matches(tool: ClientTool) -> bool:
        return server in (None, tool.server) and (matches_all or tool.name == name)

    fields: dict[str, Any] = {
        "matches": matches,
        "spell": lambda tool: tool.name,
        "names_audited_server": True,
        "rank": FILTER_RANK if decision is Decision.DENY else 0,
    }
    if node.text != "*":
        fields["exact_name"] = ExactName(name, _list_plain_name)
    return PermissionRule(file=file, node=node, decision=decision, **fields | options)


def _list_plain_name(tool: ClientTool) -> tuple[str]:
    return (tool.name,)


def make_server_rule(
    file: ClientFile, node: Node, decision: Decision, server: str | None, **options: Any
) -> PermissionRule:
    """Make a rule from a setting in the block of a server, which applies to all of its tools."""
    assert node.key is not None
    value = node.text or str(node.value).lower()
    return PermissionRule(
        file=file,
        node=node,
        decision=decision,
        matches=lambda tool: server in (None, tool.server),
        shown_as=f"{node.key.text} = {value}",
        **options,
    )


def make_key_rule(file: ClientFile, node: Node, decision: Decision, **options: Any) -> PermissionRule:
    """Make a rule from a server's key in a list of allowed or denied servers."""
    fields: dict[str, Any] = {
        "matches": lambda tool: tool.server == node.text,
        "spell": lambda tool: tool.server,
        "noun": "denied server" if decision is Decision.DENY else "allowed server",
    }
    return PermissionRule(file=file, node=node, decision=decision, **fields | options)


def make_built_in_rule(
    file: ClientFile,
    node: Node,
    decision: Decision,
    matches: Callable[[ClientTool], bool],
    shown_as: str,
    **options: Any,
) -> PermissionRule:
    """Make a rule of what the client itself does with a tool's hints or `_meta`.

    It is reported, at `node`, only when it changes the decision about a tool between two versions. The node is
    usually the server's entry. `shown_as` is a phrase such as "asks about a destructive tool". Give it a `rank`
    below 0 if every written rule overrides it.
    """
    return PermissionRule(
        file=file,
        node=node,
        decision=decision,
        matches=matches,
        is_built_in=True,
        noun="default",
        shown_as=shown_as,
        **options,
    )


def make_regex_hook_rule(
    file: ClientFile,
    node: Node,
    spell: Callable[[ClientTool], str],
    names_audited_server: bool,
    *,
    pattern: str = "",
) -> PermissionRule:
    """Make a rule from a hook's matcher that is an unanchored JavaScript regular expression.

    `pattern` replaces the matcher's text, for a client that alters it first.
    """
    # The schema engine limits its own backtracking, which Python's `re` does not.
    accepts = engine.compile_validator({"pattern": pattern or node.text})
    return PermissionRule(
        file=file,
        node=node,
        decision=Decision.ASK,
        matches=lambda tool: accepts is not None and accepts(spell(tool)),
        spell=spell,
        names_audited_server=names_audited_server,
        flaw="it is no valid regular expression" if accepts is None else "",
        manual_reason="it is a regular expression",
        noun="hook",
    )


def read_called_tool(context: RuleContext, file: ClientFile, handler: Node) -> list[PermissionRule]:
    """Read the tool of the server that a hook's handler calls. If that call fails, the hook blocks nothing."""
    server = handler["server"].text
    if handler["type"].text != "mcp_tool" or server not in context.keys:
        return []
    reason = "the handler's input may need new names too"
    return [
        make_name_rule(file, handler["tool"], Decision.ASK, server, noun="hook's tool", manual_reason=reason)
    ]


def read_allowlist(
    file: ClientFile, names: Node, server: str | None, **options: Any
) -> tuple[list[PermissionRule], list[Allowlist]]:
    """Read a list of the only tools that may be used. Give its rules, and the allowlist if there is a list."""
    allowlist = Allowlist(server)
    rules = [
        make_name_rule(file, node, Decision.ALLOW, server, allowlist=allowlist, **options)
        for node in file.read_names(names)
    ]
    return rules, [allowlist] if names.is_list else []


def read_block_rules(
    context: RuleContext,
    file: ClientFile,
    lists: Mapping[str, Decision],
    *,
    star_approves_all: bool = False,
    **options: Any,
) -> list[PermissionRule]:
    """Read the lists of plain names in the server's block under `mcpServers`. A `*` never disables a tool."""
    rules = []
    for block, key in context.find_blocks(file.root["mcpServers"]):
        for list_name, decision in lists.items():
            has_star = star_approves_all and decision is Decision.ALLOW
            for node in file.read_names(block[list_name]):
                rules.append(make_name_rule(file, node, decision, key, has_star=has_star, **options))
    return rules


def read_decision(words: Mapping[Any, Decision], node: Node) -> Decision | None:
    """Give the decision that a client's word, or a boolean, stands for."""
    return words.get(node.value) if isinstance(node.value, str | bool) else None
