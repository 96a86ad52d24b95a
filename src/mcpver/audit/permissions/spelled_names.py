"""Reads the server's key and the tool's name back out of a rule, in any client's spelling."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from mcpver.audit.permissions.stale_rule import NAME_PLACEHOLDER
from mcpver.clients.client import Client
from mcpver.clients.policy import ClientTool, PermissionRule

_KEY_PLACEHOLDER = "0key0"
# What stands in a tool's place in a rule on the whole server.
ANY_TOOL = ("", "*", ".*")


class SpelledName(NamedTuple):
    """The two parts of a rule, as they are written."""

    key: str
    # A tool's name, or a pattern.
    tool: str


def read_spelled_names(client: Client, rule: PermissionRule) -> Iterator[SpelledName]:
    """Yield each way to read a rule as a key and a tool. A key may have the separator in it."""
    entry = rule.entry
    if client.key_in_rule and (found := client.key_in_rule.match(entry)):
        yield SpelledName(found[1], entry[found.end() :].partition("(")[0].rstrip(")"))
        return
    if rule.spell is None:
        return
    spelling = rule.spell(ClientTool(_KEY_PLACEHOLDER, NAME_PLACEHOLDER))
    prefix, has_key, rest = spelling.partition(_KEY_PLACEHOLDER)
    separator, has_tool, suffix = rest.partition(NAME_PLACEHOLDER)
    if has_key and has_tool and separator and entry.startswith(prefix):
        body = entry.removeprefix(prefix).removesuffix(suffix)
        for found in re.finditer(re.escape(separator), body):
            if "*" not in body[: found.start()]:
                yield SpelledName(body[: found.start()], body[found.end() :])


def is_written_as(rule: PermissionRule, key: str, written: str) -> bool:
    """Tell whether a rule's client writes a configured key in this way."""
    if rule.spell is None:
        return key == written
    spelling = rule.spell(ClientTool(key, NAME_PLACEHOLDER))
    is_same_key = spelling == rule.spell(ClientTool(written, NAME_PLACEHOLDER))
    depends_on_key = spelling != rule.spell(ClientTool(_KEY_PLACEHOLDER, NAME_PLACEHOLDER))
    # The client may replace characters in a key, but it does not replace them in a rule.
    return depends_on_key and is_same_key and written.lower() in spelling.lower()


def would_match(rule: PermissionRule, name: SpelledName, tool: ClientTool) -> bool:
    """Tell whether a rule would match a tool if it had the right key."""
    return name.tool in (*ANY_TOOL, tool.name) or rule.matches(replace(tool, server=name.key))
