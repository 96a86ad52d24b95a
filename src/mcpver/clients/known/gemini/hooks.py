"""Gemini CLI's hooks. A matcher is a regular expression that may match any part of a tool's name."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from mcpver.clients.client import RuleContext
from mcpver.clients.hook_matchers import MatcherGrammar
from mcpver.clients.known.gemini.grammar import spell_tool
from mcpver.clients.layers import SettingsLayer
from mcpver.clients.policy import Decision, PermissionRule, Policy
from mcpver.clients.tool_names import spell_for_gemini

_TOOL_EVENTS = ("BeforeTool", "AfterTool")


def read_hook_policies(context: RuleContext, layers: Sequence[SettingsLayer]) -> Iterator[Policy]:
    """Read a policy for each command, with all the matchers that lead to it in one file's settings."""
    grammar = MatcherGrammar(spell_tool, lambda key: spell_for_gemini(key, ""), context, is_anchored=False)
    for file, settings in layers:
        by_handler: defaultdict[tuple[str, ...], list[PermissionRule]] = defaultdict(list)
        for event in _TOOL_EVENTS:
            for group in settings["hooks"][event].items():
                commands = [handler["command"].text for handler in group["hooks"].items()]
                by_handler[(event, *commands)] += grammar.make_rules(file, group["matcher"])
        for rules in by_handler.values():
            yield Policy(rules, Decision.ALLOW, is_hook=True)
