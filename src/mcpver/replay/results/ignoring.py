"""Takes out of a result the paths that the user wants ignored."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from mcpver.replay.results.outcome import BLOCKS, STRUCTURED, TEXT
from mcpver.support.errors import McpverError
from mcpver.support.json_value import Json, JsonObject

_ANYWHERE = "**"
_VIEWS = {STRUCTURED: None, "structuredContent": None, TEXT: TEXT, BLOCKS: BLOCKS}
Steps = tuple[str, ...]


class IgnoredPaths:
    """A path is `a.b[].c` or `/a/b/*/c`, perhaps after `TOOL:`. A bare name stands for that key at any depth."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._rules: list[tuple[str, Steps, str]] = []
        self.unused = dict.fromkeys(patterns)
        for pattern in patterns:
            tool, _, path = pattern.rpartition(":")
            steps = tuple(
                filter(None, re.split(r"[./\[\]]", re.sub(r"^\$?\.\.", "**.", path).removeprefix("$")))
            )
            if not steps:
                raise McpverError("an ignore path is empty; write it as id, items[].id or TOOL:items[].id")
            is_bare = len(steps) == 1 and path[0] not in "$/."
            spellings = [(_ANYWHERE, *steps)] if is_bare else [("*", *steps), ("*", STRUCTURED, *steps)]
            if steps[0] in _VIEWS and len(steps) > 1:
                spellings += [(_VIEWS[steps[0]] or "*", *steps[1:])]
            self._rules += [(tool or "*", spelling, pattern) for spelling in spellings]
            # As in --open-enum: TOOL/PATH.
            self._rules += [(steps[0], ("*", *steps[1:]), pattern)] * (
                not tool and "/" in path[1:] and path[0] != "/"
            )

    def without(self, tool: str, views: JsonObject) -> JsonObject:
        rules = [(steps, pattern) for glob, steps, pattern in self._rules if fnmatchcase(tool, glob)]
        kept: JsonObject = self._pruned(views, rules)
        return kept

    def _pruned(self, value: Json, rules: list[tuple[Steps, str]]) -> Json:
        if not rules or not isinstance(value, dict | list):
            return value
        is_a_list, kept = isinstance(value, list), {}
        for key, member in enumerate(value) if isinstance(value, list) else value.items():
            onward = {
                (rest, pattern) for steps, pattern in rules for rest in _after(steps, str(key), is_a_list)
            }
            matched = [pattern for rest, pattern in onward if not rest]
            for pattern in matched:
                self.unused.pop(pattern, None)
            if not matched:
                kept[key] = self._pruned(member, list(onward))
        return list(kept.values()) if is_a_list else kept


def _after(steps: Steps, key: str, is_in_a_list: bool) -> list[Steps]:
    """What is left to match below a key. The step into a list need not be written."""
    if steps[0] == _ANYWHERE:
        return [steps, *(_after(steps[1:], key, is_in_a_list) if steps[1:] else [()])]
    return [steps] * is_in_a_list + [steps[1:]] * fnmatchcase(key, steps[0])
