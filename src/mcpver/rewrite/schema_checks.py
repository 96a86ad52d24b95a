"""Checks calls and results against schemas. The validator is loaded when the first value is checked."""

from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from mcpver.support.field_path import format_path
from mcpver.support.json_value import Json, JsonObject, as_object, encode_json, parse_json

if TYPE_CHECKING:
    from mcpver.schema.reading.value_errors import ValueChecker, ValueFault

_MAX_SHARED_CHECKS = 4_096
_MAX_FAULTS_SHOWN = 3


class SchemaCheck:
    """One schema, ready to check values. Two checks with the same `text` accept the same values."""

    def __init__(self, text: bytes) -> None:
        self.text = text

    @cached_property
    def schema(self) -> JsonObject:
        try:
            return as_object(parse_json(self.text))
        except ValueError:
            # It is nested too deep to be read, and so refuses nothing.
            return {}

    def list_faults(self, value: Json) -> "list[ValueFault]":
        """Lists why the schema refuses a value. The list is empty if the value is valid."""
        # The validator cannot read the numbers that a proxy keeps as they were written.
        return self._checker.faults(parse_json(encode_json(value, sort=False)))

    @cached_property
    def _checker(self) -> "ValueChecker":
        from mcpver.schema.reading.value_errors import ValueChecker

        return ValueChecker(self.schema)


def find_schema_check(schema: Json) -> SchemaCheck | None:
    """Gives the check for a schema, or None if there is no schema. All callers of a server share one."""
    if not isinstance(schema, dict):
        return None
    # Generators put the tool's name into the title.
    return _share_check(encode_json({key: value for key, value in schema.items() if key != "title"}))


@lru_cache(maxsize=_MAX_SHARED_CHECKS)
def _share_check(text: bytes) -> SchemaCheck:
    return SchemaCheck(text)


def describe_faults(faults: "list[ValueFault]", whole: str) -> str:
    """Names the first few faults, without their values. `whole` stands for the empty path."""
    shown = faults[:_MAX_FAULTS_SHOWN]
    return "; ".join(f"{format_path(fault.path) or whole} {fault.reason}" for fault in shown)
