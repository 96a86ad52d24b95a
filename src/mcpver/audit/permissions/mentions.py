"""Finds old tool names outside of rules: in docs, prompts, tests and dashboards."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from mcpver.clients.files import ClientFile
from mcpver.clients.policy import PermissionRule
from mcpver.clients.tool_names import build_prefix_pattern

# Changelogs and release notes are meant to speak of old names.
_CHANGELOG_PATH = re.compile(
    r"(?i)(^|/)((change[-_]?log|changes|history|news|release[-_]?notes)([-_.]?v?[\d.]*)?(\.(md|mdx|rst|txt|adoc))?$"
    r"|(\.changeset|changelog(\.d|s)?|release[-_]?notes)/)"
)
# So are the snapshots, releases and sign-offs that mcpver stores.
_STORED_FILE_START = re.compile(
    r"""\s*\{\s*"format":\s*\d+,\s*"(name|version|time|serverInfo|protocolVersion|capabilities|tools|fingerprint|bump)":"""
)
_MAX_RULE_LENGTH = 1000


class Mention(NamedTuple):
    """An old name on one line of a file."""

    line: int
    # As it is written there, perhaps with a client's prefix.
    text: str
    name: str


def compile_mention_pattern(names: Collection[str], keys: Sequence[str]) -> re.Pattern[str]:
    """Build the pattern for one or more names, each perhaps with a client's prefix for one of the server's keys."""
    any_name = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    # In a string, a name may follow an escaped line break.
    word_start = r"(?:(?<![\w-])|(?<=\\[nt]))"
    return re.compile(rf"{word_start}(?:{build_prefix_pattern(keys)})?({any_name})(?!\w|-\w)")


def find_old_name_mentions(
    file: ClientFile, pattern: re.Pattern[str], rules: Sequence[PermissionRule]
) -> Iterator[Mention]:
    """Find the pattern's names in a file, once for each line, except where they are part of one of its rules."""
    if _records_history(file):
        return
    rule_offsets: set[int] = set()
    for rule in rules:
        rule_offsets.update(range(rule.node.start, min(rule.node.end, rule.node.start + _MAX_RULE_LENGTH)))
    seen = set()
    for found in pattern.finditer(file.text):
        line, name = file.line_at(found.start()), found[1]
        if found.start(1) not in rule_offsets and (line, name) not in seen:
            seen.add((line, name))
            yield Mention(line, found[0], name)


def _records_history(file: ClientFile) -> bool:
    if _CHANGELOG_PATH.search(file.location.label) or _STORED_FILE_START.match(file.text):
        return True
    return file.is_at(r"mcpver\.toml")
