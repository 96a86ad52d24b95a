"""Reads a hook's matcher, for the clients in which that is always a regular expression."""

import re
from collections.abc import Callable

from msgspec import Struct

from mcpver.clients.client import RuleContext
from mcpver.clients.documents.words import read_entries
from mcpver.clients.files import ClientFile
from mcpver.clients.policy import ClientTool, PermissionRule
from mcpver.clients.rule_builders import make_regex_hook_rule
from mcpver.support.documents.node import Node

_ALTERNATIVE_NAMES = re.compile(r"\w[\w.-]*(?:\|\w[\w.-]*)*", re.ASCII)


class MatcherGrammar(Struct, frozen=True):
    """How a client matches a hook against a tool."""

    spell: Callable[[ClientTool], str]
    # Gives what the names of a server's tools start with, from its key.
    spell_prefix: Callable[[str], str]
    context: RuleContext
    # Whether the expression must match the whole name.
    is_anchored: bool

    def make_rules(self, file: ClientFile, matcher: Node) -> list[PermissionRule]:
        """Make the rules of a matcher. One of the form `name|name` has a rule for each, and can be repaired."""
        if matcher.text.strip() in ("", "*"):
            return []
        if not _ALTERNATIVE_NAMES.fullmatch(matcher.text):
            return [self._make_rule(file, matcher)]
        rules = [self._make_rule(file, name) for name in read_entries(file.text, matcher, "|")]
        for rule in rules:
            rule.manual_reason = ""
        return rules

    def _make_rule(self, file: ClientFile, node: Node) -> PermissionRule:
        names_server = any(self._names_server(node.text, key) for key in self.context.keys)
        pattern = f"^(?:{node.text})$" if self.is_anchored else node.text.strip()
        return make_regex_hook_rule(file, node, self.spell, names_server, pattern=pattern)

    def _names_server(self, matcher: str, key: str) -> bool:
        prefix = self.spell_prefix(key)
        # The names of a server `sentry_dev` start as those of `sentry` do.
        others = map(self.spell_prefix, self.context.other_keys)
        longer = "".join(f"(?!{re.escape(other)})" for other in others if len(other) > len(prefix))
        return bool(re.search(rf"(?<![\w-]){longer}{re.escape(prefix)}", matcher))
