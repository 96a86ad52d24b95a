"""The one way to name a place inside a JSON value, such as a parameter or a field of a result.

A path is a tuple of steps. People write it as `fields[].ref`: `[]` is every item of a list, `*` is
every value of a map, and `[0]` is a position. A name that contains one of those marks, or a dot, goes
in double quotes, as in `filter."user.name"`.
"""

import json
import re
from typing import TypeAlias

from mcpver.support.errors import McpverError
from mcpver.support.json_value import pointer_step
from mcpver.support.phrasing import show_value

# A step is a property name, a position in a list, or one of these two.
EACH_ITEM = -1
EACH_VALUE = -2
PathStep: TypeAlias = str | int
FieldPath: TypeAlias = tuple[PathStep, ...]

# No schema that mcpver compares is nested deeper.
_MAX_STEPS = 64
_PLAIN_NAME = r'[^.\["][^.\[]*+'
_STEP = re.compile(
    rf'\[(?P<position>\d{{0,9}})\]|\.(?:(?P<quoted>"(?:[^"\\]|\\.)*+")|(?P<plain>{_PLAIN_NAME}))'
)


def parse_path(text: str) -> FieldPath:
    """Reads a path as people write it. Raises McpverError if it is not one."""
    source = text if text.startswith("[") else f".{text}"
    steps: list[PathStep] = []
    offset = 0
    while offset < len(source):
        match = _STEP.match(source, offset)
        step = _read_step(match) if match else None
        if match is None or step is None:
            raise McpverError(
                f"{show_value(text)} is not a path; write it as fields[].ref, "
                "with double quotes around a name that contains a dot or a bracket"
            )
        if len(steps) == _MAX_STEPS:
            raise McpverError(f"the path {show_value(text)} has more than the limit of {_MAX_STEPS} steps")
        steps.append(step)
        offset = match.end()
    return tuple(steps)


def _read_step(match: re.Match[str]) -> PathStep | None:
    if match["position"] is not None:
        return int(match["position"]) if match["position"] else EACH_ITEM
    if match["plain"]:
        return EACH_VALUE if match["plain"] == "*" else match["plain"]
    try:
        return str(json.loads(match["quoted"]))
    except ValueError:
        return None


def format_path(path: FieldPath, *, quote: bool = True) -> str:
    """Writes a path so that `parse_path` gives it back. Without `quote`, a name with a dot is ambiguous."""
    parts = []
    for step in path:
        if step == EACH_ITEM:
            parts.append("[]")
        elif step == EACH_VALUE:
            parts.append(".*")
        elif isinstance(step, int):
            parts.append(f"[{step}]")
        elif quote and (step == "*" or not re.fullmatch(_PLAIN_NAME, step)):
            parts.append(f".{json.dumps(step, ensure_ascii=False)}")
        else:
            parts.append(f".{step}")
    return "".join(parts).removeprefix(".")


def path_as_pointer(path: FieldPath) -> str:
    """Writes a path as a JSON Pointer into the value, with `*` for every item and every value of a map."""
    steps = ("*" if step in (EACH_ITEM, EACH_VALUE) else pointer_step(str(step)) for step in path)
    return "".join(f"/{step}" for step in steps)
