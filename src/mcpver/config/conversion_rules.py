"""Refuses a `[[convert]]` entry that could not apply to any server. Places are keys of the entry."""

import math

from msgspec import UNSET

from mcpver.config.mistakes import ConfigMistakeError
from mcpver.migrations.declarations import Conversion
from mcpver.migrations.steps.value_editing import split_at_last_wildcard
from mcpver.support.errors import McpverError
from mcpver.support.field_path import FieldPath, parse_path
from mcpver.support.json_value import Json, encode_json, normalise_numbers, sort_keys
from mcpver.support.phrasing import show_value

_CASTS_BY_OPTION = {"separator": ("join", "split"), "unit": ("to-unix", "from-unix")}


def validate_conversion(entry: Conversion) -> None:
    """Raises ConfigMistakeError for the first rule that the entry breaks."""
    if (entry.param is None) == (entry.result is None):
        raise ConfigMistakeError((), "give exactly one of param and result")
    if entry.result is not None and entry.kind == "prompt":
        raise ConfigMistakeError(("result",), "a prompt has no structured result to convert")
    path = validate_path("param" if entry.result is None else "result", entry.path)
    if entry.param is not None and entry.path.startswith("["):
        raise ConfigMistakeError(("param",), "arguments are an object, so the path starts with a name")
    _validate_operation(entry, path)
    _validate_options(entry)
    _validate_values(entry)
    if entry.to is not None:
        _validate_move(entry, path, validate_path("to", entry.to))
    if entry.copy is not None:
        _validate_copy(path, validate_path("copy", entry.copy))


def validate_path(key: str, text: str) -> FieldPath:
    """Reads the path that a key holds. Raises ConfigMistakeError if it is not one."""
    try:
        return parse_path(text)
    except McpverError as error:
        raise ConfigMistakeError((key,), error.message) from None


def _validate_operation(entry: Conversion, path: FieldPath) -> None:
    operations = entry.operations
    if len(operations) > 1:
        raise ConfigMistakeError(
            (operations[1],), f"an entry has one operation, and this has {' and '.join(operations)}"
        )
    if not operations and entry.to is None:
        raise ConfigMistakeError(
            (), "it does nothing; give to, or one of values, cast, scale, default, copy and drop"
        )
    if (entry.is_fill or entry.drop) and not isinstance(path[-1], str):
        raise ConfigMistakeError(
            (operations[0],), f"it needs a path that ends in a name, and {entry.path} does not"
        )
    if entry.scale is not None and not 0 < entry.scale < math.inf:
        raise ConfigMistakeError(("scale",), "it must be a finite number above zero")


def _validate_options(entry: Conversion) -> None:
    for option, casts in _CASTS_BY_OPTION.items():
        if getattr(entry, option) is not None and entry.cast not in casts:
            raise ConfigMistakeError((option,), f"it belongs with the cast {' or '.join(casts)}")
    if entry.separator == "":
        raise ConfigMistakeError(("separator",), "it is empty; leave it out for a comma")


def _validate_values(entry: Conversion) -> None:
    old_values: set[bytes] = set()
    old_by_new: dict[bytes, Json] = {}
    for index, pair in enumerate(entry.values):
        old, new = _identify(pair.old), _identify(pair.new)
        if old in old_values:
            raise ConfigMistakeError(("values", index), f"{show_value(pair.old)} is replaced twice; keep one")
        if entry.result is not None and new in old_by_new:
            both = f"{show_value(old_by_new[new])} and {show_value(pair.old)}"
            raise ConfigMistakeError(
                ("values", index), f"{both} become the same, so a result cannot be converted back"
            )
        old_values.add(old)
        old_by_new[new] = pair.old


def _identify(value: Json) -> bytes:
    """Gives the same bytes for values that are equal as JSON."""
    return b"" if value is UNSET else encode_json(sort_keys(normalise_numbers(value)))


def _validate_move(entry: Conversion, old: FieldPath, new: FieldPath) -> None:
    if entry.drop:
        raise ConfigMistakeError(("to",), "a value that is dropped has no new path; give drop or to")
    if old == new and not entry.operations:
        raise ConfigMistakeError(("to",), "it is the old path, so the entry does nothing")
    # One name alone stays in the object that held the old one.
    stays_beside = len(new) == 1 and isinstance(new[0], str) and isinstance(old[-1], str)
    if not stays_beside and _list_steps(old) != _list_steps(new):
        raise ConfigMistakeError(
            ("to",),
            f"{entry.path} cannot move to {entry.to}, because it would enter or leave a list; "
            "the casts to-list and from-list turn a value into a list, and back",
        )


def _list_steps(path: FieldPath) -> FieldPath:
    return tuple(step for step in path if not isinstance(step, str))


def _validate_copy(path: FieldPath, source: FieldPath) -> None:
    if source == path:
        raise ConfigMistakeError(("copy",), "a value cannot be copied from itself")
    if split_at_last_wildcard(source)[0] != split_at_last_wildcard(path)[0]:
        raise ConfigMistakeError(
            ("copy",), "both paths must be in the same item of one list, or outside any list"
        )
