"""Claude Code's hooks. A matcher has a grammar of its own."""

import re
from collections.abc import Callable, Iterator

from mcpver.clients.client import make_name_rule
from mcpver.clients.documents.node import Node
from mcpver.clients.documents.words import read_entries
from mcpver.clients.files import ClientFile
from mcpver.clients.known.claude_rules import Dialect
from mcpver.clients.policy import ClientTool, Decision, PermissionRule, Policy
from mcpver.schema.reading import engine

_EVENTS = ("PreToolUse", "PostToolUse", "PostToolUseFailure", "PermissionRequest", "PermissionDenied")
_EXACT = re.compile(r"[\w ,|-]+", re.ASCII)


def hook_policies(dialect: Dialect) -> Iterator[Policy]:
    """One for each thing that is run, whichever matchers lead to it."""
    handlers: dict[tuple[str, ...], list[PermissionRule]] = {}
    for file, hooks in _hooks(dialect):
        for event, groups in hooks.members():
            for group in groups.items():
                matcher = _matcher(dialect, file, group["matcher"]) if event.text in _EVENTS else []
                for handler in group["hooks"].items() or [group]:
                    run = (event.text, *(handler[key].text for key in ("command", "url", "prompt", "tool")))
                    project = file.place.project if file.syntax == "json" else file.place.label
                    handlers.setdefault((project, *run), []).extend(matcher)
                    handlers.setdefault((project, "if", *run), []).extend(_condition(dialect, file, handler))
                    handlers.setdefault((project, "calls", *run[:1]), []).extend(
                        _called(dialect, file, handler)
                    )
    for file in (file for file in dialect.reading.files if file.is_code):
        for group in (group for group in file.root.items() if group["matcher"].text and group["hooks"]):
            run = (file.place.label, file.text[group["hooks"].start : group["hooks"].end])
            handlers.setdefault(run, []).extend(_matcher(dialect, file, group["matcher"]))
    return (
        Policy(list(dict.fromkeys(rules)), Decision.ALLOW, is_hook=True)
        for rules in handlers.values()
        if rules
    )


def regex_rule(
    file: ClientFile, node: Node, spell: Callable[[ClientTool], str], is_ours: bool
) -> PermissionRule:
    """Unanchored, as in JavaScript. The engine bounds its own backtracking."""
    accepts = engine.compile_validator({"pattern": node.text})
    return PermissionRule(
        file=file,
        node=node,
        decision=Decision.ASK,
        matches=lambda tool: bool(accepts and accepts(spell(tool))),
        spell=spell,
        is_ours=is_ours,
        flaw="it is no valid regular expression" * (accepts is None),
        by_hand="it is a regular expression",
        noun="hook",
    )


def _hooks(dialect: Dialect) -> Iterator[tuple[ClientFile, Node]]:
    for file in dialect.reading.data:
        yield file, file.root["hooks"]
        for step in file.root.walk() if file.syntax == "yaml" else ():
            if (settings := step["with"]["settings"]).text and "claude" in step["uses"].text:
                yield file, file.embedded(settings.start, settings.end)["hooks"]


def _matcher(dialect: Dialect, file: ClientFile, node: Node) -> list[PermissionRule]:
    servers = [dialect.spell(ClientTool(key, "")).removesuffix("__") for key in dialect.reading.keys]
    if node.text in ("", "*"):
        return [
            PermissionRule(file=file, node=node, decision=Decision.ASK, matches=lambda _: True, noun="hook")
        ] * bool(node.text)
    if not _EXACT.fullmatch(node.text):
        is_ours = any(re.search(rf"{re.escape(server)}(__|[^\w-]|$)", node.text) for server in servers)
        return [regex_rule(file, node, dialect.spell, is_ours)]

    def exact(word: Node) -> PermissionRule:
        return PermissionRule(
            file=file,
            node=word,
            decision=Decision.ASK,
            matches=lambda tool: dialect.spell(tool) == word.text,
            spell=dialect.spell,
            is_ours=f"{word.text}__".startswith(tuple(f"{server}__" for server in servers)),
            flaw=f"a matcher is a whole tool name; for the server, write {word.text}__.*"
            * (word.text in servers),
            noun="hook",
        )

    words = read_entries(file.text, node, "|")
    return [exact(word) for word in words if word.text.startswith("mcp__")]


def _condition(dialect: Dialect, file: ClientFile, handler: Node) -> list[PermissionRule]:
    """It holds one rule, so a second name takes a second handler."""
    rules = dialect.rules(file, [handler["if"]], Decision.ASK, takes_arguments=True)
    for rule in rules:
        rule.unit, rule.noun = handler, "hook"
    return rules


def _called(dialect: Dialect, file: ClientFile, handler: Node) -> list[PermissionRule]:
    """A handler that calls a tool of the server. If that fails, it blocks nothing."""
    if handler["type"].text != "mcp_tool" or handler["server"].text not in dialect.reading.keys:
        return []
    advice = "the handler's input may need new names too"
    return [
        make_name_rule(
            file, handler["tool"], Decision.ASK, handler["server"].text, noun="hook's tool", by_hand=advice
        )
    ]
