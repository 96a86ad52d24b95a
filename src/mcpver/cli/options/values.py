"""Reads the values that the flags of `rename` and `convert` take, each of which is JSON or else text."""

import json
import re
from argparse import ArgumentTypeError
from decimal import Decimal

from mcpver.migrations.declarations import ValueChange
from mcpver.support.errors import McpverError
from mcpver.support.json_value import Json


def parse_assignment(text: str) -> tuple[str, str]:
    """Splits NAME=VALUE."""
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise ArgumentTypeError("write it as NAME=VALUE")
    return name, value


def parse_json_or_text(text: str) -> Json:
    """Reads a value as JSON if it is valid as that, and otherwise takes it as text."""
    try:
        return json.loads(text, parse_float=_parse_exact_float, parse_constant=_parse_exact_float)
    except ValueError:
        return text
    except RecursionError:
        raise McpverError("a value is nested too deep; shorten it") from None


def parse_scale(text: str) -> int | float:
    """Reads the factor of --scale."""
    number = parse_json_or_text(text)
    if isinstance(number, bool) or not isinstance(number, int | float):
        raise ArgumentTypeError("write a number, such as 1000 or 0.01")
    return number


def parse_value_changes(text: str) -> list[ValueChange]:
    """Reads one --values: OLD=NEW, OLD alone, or the whole list as in mcpver.toml."""
    whole = parse_json_or_text(text)
    if isinstance(whole, list) and whole and all(isinstance(item, dict) and "from" in item for item in whole):
        return [_read_value_change(item) for item in whole]
    if whole != text:
        return [ValueChange(whole)]
    # An old value in JSON may itself hold an equals sign.
    splits = [(text[: sign.start()], text[sign.end() :]) for sign in re.finditer("=", text)]
    after_json = [(old, new) for old, new in splits if parse_json_or_text(old) != old]
    if not splits:
        return [ValueChange(text)]
    old, new = (after_json or splits)[0]
    return [ValueChange(parse_json_or_text(old), parse_json_or_text(new))]


def _read_value_change(item: dict[str, Json]) -> ValueChange:
    if item.keys() - {"from", "to"}:
        raise ArgumentTypeError('each item of the list has the key "from", and may have "to"')
    return ValueChange(item["from"], item["to"]) if "to" in item else ValueChange(item["from"])


def _parse_exact_float(text: str) -> float:
    number = float(text)
    if not Decimal(text).is_finite() or Decimal(repr(number)) != Decimal(text):
        raise McpverError(
            f"TOML cannot hold the number {text} exactly; give fewer digits, or quote it as text"
        )
    return number
