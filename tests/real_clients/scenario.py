"""What a generator of rules gives to the comparison, and the parts that the generators share."""

import os
from dataclasses import dataclass, field
from typing import NamedTuple

# The tool that every scenario lets through, which shows that the client and the server really ran.
CONTROL = "control"
# Every call has these, so a rule on arguments that is to apply must match them.
ARGUMENTS = {"id": "prod-1"}

_VERBS = ("get", "list", "delete", "send", "move", "close", "export", "merge")
_NEW_VERBS = ("fetch", "show", "remove", "post", "shift", "finish", "dump", "join")
_NOUNS = ("note", "page", "user", "file", "task", "team", "card", "rule", "link", "mail", "plan", "item")
_KEYS = ("notes", "my-notes", "my_notes", "Notes2", "notes.app")
_STYLES = ("snake", "snake", "snake", "dotted", "dashed", "camel", "long")


def define_tool(name, **fields):
    schema = {"type": "object", "properties": {"id": {"type": "string"}}}
    return {"name": name, "description": f"Does {name}.", "inputSchema": schema, **fields}


class ToolVersions(NamedTuple):
    """A tool's definition in the server's old version and in its new one."""

    old: dict
    new: dict

    @property
    def old_name(self):
        return self.old["name"]

    @property
    def new_name(self):
        return self.new["name"]


@dataclass(frozen=True, kw_only=True)
class Scenario:
    """A server's upgrade, and how to run the client whose rules are in the workspace."""

    key: str
    # CONTROL is served too, and the rules must let it through.
    tools: list[ToolVersions]
    # Whether the client, as it is started here, runs a tool that mcpver says is left to the client's mode.
    runs_unruled: bool
    # Replaces the client's usual command, for example with a script that has rules in its flags.
    command: list[str] | None = None
    # Variables that both the client and mcpver get.
    environment: dict[str, str] = field(default_factory=dict)
    # What the model's calls name the server, if that is not its key.
    called_key: str = ""


def list_seeds(count):
    """Give a client's usual seeds, or those of a range such as MCPVER_CLIENT_SEEDS=100-120."""
    if chosen := os.environ.get("MCPVER_CLIENT_SEEDS"):
        first, _, last = chosen.partition("-")
        return range(int(first), int(last or first) + 1)
    return range(count)


def choose_key(random):
    return random.choice(_KEYS)


def generate_tools(random, count):
    """Make up to 96 tools, most of them renamed. No two names become equal when a client replaces or cuts them."""
    subjects = [(verb, noun) for verb in range(len(_VERBS)) for noun in _NOUNS]
    tools = []
    for verb, noun in random.sample(subjects, count):
        style = random.choice(_STYLES)
        old_name = _join_words(_VERBS[verb], noun, style)
        new_name = old_name
        if random.random() < 0.8:
            new_name = _join_words(_NEW_VERBS[verb], noun, random.choice((style, *_STYLES)))
        tools.append(ToolVersions(define_tool(old_name), define_tool(new_name)))
    return tools


def choose_hints(random, tool):
    """Give a tool hints. They change only together with its name, so that one run can serve both versions."""
    choices = ({}, {}, {}, {"readOnlyHint": True}, {"readOnlyHint": False, "destructiveHint": True})
    old_hints = new_hints = random.choice(choices)
    if tool.old_name != tool.new_name and random.random() < 0.3:
        new_hints = random.choice(choices)
    return ToolVersions(tool.old | {"annotations": old_hints}, tool.new | {"annotations": new_hints})


def choose_glob(random, name):
    """Make a pattern that matches a name, and perhaps a few others."""
    cut = random.randint(min(5, len(name) - 1), min(len(name) - 1, 12))
    return random.choice((f"{name[:cut]}*", f"*{name[-cut:]}", f"{name[:3]}*{name[-3:]}", f"{name}*"))


def _join_words(verb, noun, style):
    if style == "camel":
        return verb + noun.title()
    if style == "long":
        return f"{verb}_{noun}_with_all_of_its_attachments_and_history_for_{verb}_{noun}"
    separator = {"snake": "_", "dotted": ".", "dashed": "-"}[style]
    return verb + separator + noun
