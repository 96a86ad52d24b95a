"""`cast` between strings, numbers and booleans, and between a value and its JSON text."""

import json
import re
from typing import Literal, NoReturn, TypeAlias

from msgspec import field
from msgspec.structs import replace

from mcpver.migrations.steps.numbers import from_fraction, read_number, to_fraction, write_number
from mcpver.migrations.steps.step import Step, ValueStep
from mcpver.migrations.steps.value_editing import json_type
from mcpver.support.json_value import Json, JsonObject, is_number, parse_json, parse_json_exactly

ScalarType: TypeAlias = Literal["string", "number", "integer", "boolean"]
# The shim runs this pattern too, so it keeps to what JavaScript reads alike.
JSON_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,400})(?:\.\d{1,400})?(?:[eE][+-]?\d{1,3})?", re.ASCII)
_BOOLEANS: dict[Json, bool] = {"true": True, "false": False, 1: True, 0: False}
_MAX_LISTED_INTEGERS = 100
_ARTICLES = {"string": "a string", "number": "a number", "integer": "an integer", "boolean": "true or false"}


class CastScalar(ValueStep, frozen=True, kw_only=True):
    """Gives a value another scalar type: 7 becomes "7". `source` is the type to which the inverse casts."""

    target: ScalarType
    source: ScalarType

    def convert(self, value: Json) -> Json:
        if isinstance(value, list | dict):
            converted = None
        elif self.target == "string":
            converted = _to_string(value)
        elif self.target == "boolean":
            converted = value if isinstance(value, bool) else _BOOLEANS.get(value)
        else:
            converted = _to_number(value, whole=self.target == "integer")
        if converted is None:
            raise self.refuse("loss")
        return converted

    @property
    def reasons(self) -> dict[str, str]:
        return {"loss": f"cannot be turned into {_ARTICLES[self.target]} without loss"}

    def convert_node(self, node: JsonObject) -> JsonObject:
        is_numeric = node.get("type") in ("integer", "number")
        if node.get("type") == self.target or (is_numeric and self.target == "number"):
            return node
        if is_numeric and self.target == "integer":
            return node | {"type": "integer"}
        if integers := _list_few_integers(node):
            return {"enum": self._convert_each(integers)}
        if is_numeric and self.target == "string":
            return {"type": "string", "minLength": 1, **_pattern_of_integers(node)}
        return {"type": self.target}

    def inverse(self) -> Step:
        return replace(self, target=self.source, source=self.target)

    def describe(self) -> str:
        return f"{self.place} is now {_ARTICLES[self.target]}"


def _to_string(value: Json) -> Json:
    if isinstance(value, str):
        return value
    if isinstance(value, float) and to_fraction(value) is None:
        return None
    return _write_json(value)


def _write_json(value: Json) -> str:
    """Writes compact JSON text as JavaScript does, so that the shim gives the same."""
    if isinstance(value, list):
        return f"[{','.join(map(_write_json, value))}]"
    if isinstance(value, dict):
        members = [f"{_write_json(key)}:{_write_json(member)}" for key, member in value.items()]
        return f"{{{','.join(members)}}}"
    if is_number(value):
        return write_number(value)
    # Only a lone surrogate cannot be encoded, and so gets an escape.
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()


def _to_number(value: Json, *, whole: bool) -> Json:
    if isinstance(value, bool):
        return int(value)
    if isinstance(value, str):
        # Not "007" or " 7", which the way back would not restore.
        value = read_number(value) if JSON_NUMBER.fullmatch(value) else None
    if not is_number(value) or type(value) is int:
        return value
    fraction = to_fraction(value)
    if fraction is None:
        return None
    if not whole:
        return value
    return from_fraction(fraction) if fraction.denominator == 1 else None


def _list_few_integers(node: JsonObject) -> list[Json]:
    """Lists the values of a small range, for which the new schema may have an enum. Empty for any other node."""
    lowest, highest = node.get("minimum"), node.get("maximum")
    if node.get("type") != "integer" or type(lowest) is not int or type(highest) is not int:
        return []
    return list(range(lowest, highest + 1)) if highest - lowest < _MAX_LISTED_INTEGERS else []


def _pattern_of_integers(node: JsonObject) -> JsonObject:
    if node.get("type") != "integer":
        return {}
    lowest: Json = node.get("minimum", node.get("exclusiveMinimum"))
    return {"pattern": "^[0-9]+$" if is_number(lowest) and lowest >= 0 else "^-?[0-9]+$"}


class ToJson(ValueStep, frozen=True, kw_only=True):
    """Replaces a value by its JSON text."""

    def convert(self, value: Json) -> Json:
        return _write_json(value)

    def convert_node(self, node: JsonObject) -> JsonObject:
        return {"type": "string", "minLength": 1}

    def inverse(self) -> Step:
        return FromJson(self.path)

    def describe(self) -> str:
        return f"{self.place} is now JSON text"


class FromJson(ValueStep, frozen=True, kw_only=True):
    """Replaces JSON text by its value. `expected` is the schema that the value is for, if that is known."""

    expected: JsonObject = field(default_factory=dict)

    def convert(self, value: Json) -> Json:
        if json_type(value) != "string":
            return value
        try:
            # The first parser holds the text to the limit of nesting, and the second refuses NaN.
            parse_json(value)
            json.loads(value, parse_constant=_refuse_constant)
            return parse_json_exactly(value.encode(errors="surrogatepass"))
        except ValueError:
            raise self.refuse("no_json") from None

    @property
    def reasons(self) -> dict[str, str]:
        return {"no_json": "is not JSON text"}

    def convert_node(self, node: JsonObject) -> JsonObject:
        """A schema says nothing of what is inside a text, so that is checked for each call."""
        return self.expected if node.get("type", "string") == "string" else node

    def inverse(self) -> Step:
        return ToJson(self.path)

    def describe(self) -> str:
        return f"{self.place} is now a value, and no longer its JSON text"


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")
