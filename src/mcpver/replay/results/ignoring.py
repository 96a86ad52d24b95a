"""Removes from a result the paths that the user wants ignored."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from mcpver.replay.results.outcome import BLOCKS, STRUCTURED, TEXT
from mcpver.support.errors import McpverError
from mcpver.support.field_path import EACH_VALUE, FieldPath, PathStep
from mcpver.support.json_value import Json, JsonObject

_ANY_DEPTH = "**"
# The views that a path may start with. Structured content may also be found in the text, so it is any view.
_VIEWS: dict[str, PathStep] = {
    STRUCTURED: EACH_VALUE,
    "structuredContent": EACH_VALUE,
    TEXT: TEXT,
    BLOCKS: BLOCKS,
}


class _IgnoreRule(NamedTuple):
    # The steps that are left to match. Each name is a glob.
    path: FieldPath
    # What the user wrote.
    pattern: str


class IgnoredPaths:
    """The `--ignore` patterns of a replay.

    A pattern is `a.b[].c` or `/a/b/*/c`, perhaps after `TOOL:`. A bare name stands for that key at any depth.
    """

    def __init__(self, patterns: Sequence[str]) -> None:
        self.unused = dict.fromkeys(patterns)
        self._rules: list[tuple[str, _IgnoreRule]] = []
        for pattern in patterns:
            for tool_glob, path in _interpret_pattern(pattern):
                self._rules.append((tool_glob, _IgnoreRule(path, pattern)))

    def remove_from(self, tool: str, views: JsonObject) -> JsonObject:
        """Returns a result of `tool` without the ignored paths."""
        rules = {rule for tool_glob, rule in self._rules if fnmatchcase(tool, tool_glob)}
        kept: JsonObject = self._prune(views, rules)
        return kept

    def _prune(self, value: Json, rules: set[_IgnoreRule]) -> Json:
        if not rules or not isinstance(value, dict | list):
            return value
        is_a_list = isinstance(value, list)
        members = enumerate(value) if isinstance(value, list) else value.items()
        kept = {}
        for key, member in members:
            inner_rules = set()
            for rule in rules:
                for rest in _match_step(rule.path, str(key), is_a_list):
                    inner_rules.add(_IgnoreRule(rest, rule.pattern))
            matched = [rule.pattern for rule in inner_rules if not rule.path]
            for pattern in matched:
                self.unused.pop(pattern, None)
            if not matched:
                kept[key] = self._prune(member, inner_rules)
        return list(kept.values()) if is_a_list else kept


def _interpret_pattern(pattern: str) -> list[tuple[str, FieldPath]]:
    """Lists what a pattern may mean, each as a glob for the tool and a path that starts with the view."""
    tool, _, text = pattern.rpartition(":")
    # `parse_path` is too strict here: a pattern may also be a JSON Pointer or a JSONPath such as `$..id`.
    relative = re.sub(r"^\$?\.\.", f"{_ANY_DEPTH}.", text).removeprefix("$")
    steps = [step for step in re.split(r"[./\[\]]", relative) if step]
    if not steps:
        raise McpverError("an ignore path is empty; write it as id, items[].id or TOOL:items[].id")
    paths: list[FieldPath]
    if len(steps) == 1 and text[0] not in "$/.":
        paths = [(_ANY_DEPTH, *steps)]
    else:
        # An SDK may have wrapped the value in a key "result".
        paths = [(EACH_VALUE, *steps), (EACH_VALUE, STRUCTURED, *steps)]
    if steps[0] in _VIEWS and len(steps) > 1:
        paths.append((_VIEWS[steps[0]], *steps[1:]))
    meanings = [(tool or "*", path) for path in paths]
    if not tool and "/" in text and not text.startswith("/"):
        # TOOL/PATH, as in --open-enum.
        meanings.append((steps[0], (EACH_VALUE, *steps[1:])))
    return meanings


def _match_step(path: FieldPath, key: str, is_in_a_list: bool) -> list[FieldPath]:
    """Lists what may be left of a path below one key."""
    step, rest = path[0], path[1:]
    if step == _ANY_DEPTH:
        return [path, *_match_step(rest, key, is_in_a_list)] if rest else [path, ()]
    remainders = []
    if is_in_a_list:
        # The step into a list need not be written.
        remainders.append(path)
    if step == EACH_VALUE or fnmatchcase(key, str(step)):
        remainders.append(rest)
    return remainders
