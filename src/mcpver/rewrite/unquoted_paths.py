"""Reads and writes field paths as format 1 of mcpver.toml and the manifest stores them: with no quoting.

Every dot separates two steps, and quotes and other brackets are part of a name. `parse_path` would read
such a name, for example `filter[name]`, differently or refuse it.
"""

from mcpver.support.field_path import EACH_ITEM, EACH_VALUE, FieldPath, PathStep

_STEP_BY_MARK: dict[str, PathStep] = {"[]": EACH_ITEM, "*": EACH_VALUE}
_MARK_BY_STEP = {step: mark for mark, step in _STEP_BY_MARK.items()}


def parse_unquoted_path(text: str) -> FieldPath:
    """Splits a stored path, such as `fields[].ref`, into its steps."""
    return tuple(_STEP_BY_MARK.get(part, part) for part in text.replace("[]", ".[]").split("."))


def format_unquoted_path(path: FieldPath) -> str:
    """Writes a path so that `parse_unquoted_path` gives it back."""
    return ".".join(map(format_step, path)).replace(".[]", "[]")


def format_step(step: PathStep) -> str:
    """Writes one step. Without quoting, this is also the name of the property that the step matches."""
    return _MARK_BY_STEP.get(step) or str(step)
