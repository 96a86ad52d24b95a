"""What every step can do, and the base of those that convert the value at one path."""

from collections.abc import Iterable

from msgspec import Struct

from mcpver.migrations.schema_lookup import list_choices
from mcpver.migrations.steps.schema_editing import edit_schema
from mcpver.migrations.steps.value_editing import ABSENT, edit_values, json_type
from mcpver.support.field_path import FieldPath, format_path
from mcpver.support.json_value import Json, JsonObject


class CannotConvertError(Exception):
    """A value cannot be converted without loss. The text is for the caller, and never repeats the value."""


class Step(Struct, frozen=True):
    """One change to the arguments of a call, or to a result."""

    def apply(self, value: Json) -> Json:
        """Gives the converted arguments or result, or raises CannotConvertError.

        `value` is never changed, and is itself given back if there is nothing to convert.
        """
        raise NotImplementedError

    def convert_schema(self, schema: JsonObject) -> JsonObject:
        """Gives a schema for everything that `apply` can make of the values that `schema` accepts."""
        raise NotImplementedError

    def inverse(self) -> "Step":
        """Gives the step that takes a new result back to its old form."""
        raise NotImplementedError

    def describe(self) -> str:
        """Says what the step does, as a clause for notices and release notes."""
        raise NotImplementedError

    @property
    def place(self) -> str:
        """Names what the step acts on, as the subject of its refusals."""
        raise NotImplementedError

    @property
    def reasons(self) -> dict[str, str]:
        """Why a value may be refused, by a name for each cause. The shim gets these texts as data."""
        return {}

    def refuse(self, cause: str) -> CannotConvertError:
        """Makes the error for a value that this step cannot convert."""
        return CannotConvertError(f"{self.place} {self.reasons[cause]}.")


def convert_schema(schema: JsonObject, steps: Iterable[Step]) -> JsonObject:
    """Gives the schema of the values that these steps make, one after another."""
    for step in steps:
        schema = step.convert_schema(schema)
    return schema


class ValueStep(Step, frozen=True):
    """Converts the value at a path, and leaves it in its place. A null is left as it is."""

    path: FieldPath
    # If given, values of other JSON types pass unconverted. See `json_type` for the names.
    only_types: frozenset[str] | None = None

    def apply(self, value: Json) -> Json:
        return edit_values(value, self.path, self._convert_if_present)

    def convert_schema(self, schema: JsonObject) -> JsonObject:
        return edit_schema(schema, self.path, self._convert_whole_node, whole=True)

    def convert(self, value: Json) -> Json:
        """Converts one value. One that is in the new form already is given back as it is."""
        raise NotImplementedError

    def can_convert(self, value: Json) -> bool:
        """Tells whether `convert` takes a value."""
        try:
            self.convert(value)
        except CannotConvertError:
            return False
        return True

    def convert_node(self, node: JsonObject) -> JsonObject:
        """Gives the schema of the converted values, for a schema with no union, enum or reference at its top."""
        raise NotImplementedError

    @property
    def place(self) -> str:
        return format_path(self.path)

    def _convert_if_present(self, value: Json) -> Json:
        if value is ABSENT or value is None:
            return value
        if self.only_types is not None and json_type(value) not in self.only_types:
            return value
        return self.convert(value)

    def _convert_whole_node(self, node: JsonObject) -> JsonObject:
        notes: JsonObject = {key: node[key] for key in ("title", "description") if key in node}
        if "default" in node:
            for default in self._convert_each([node["default"]]):
                notes["default"] = default
        union = node.get("anyOf", node.get("oneOf"))
        if (choices := list_choices(node)) is not None:
            return {**notes, "enum": self._convert_each(choices)}
        if isinstance(union, list):
            branches = [self._convert_whole_node(b) if isinstance(b, dict) else b for b in union]
            return {**notes, "anyOf": branches}
        if isinstance(node.get("type"), list):
            rest = {
                key: value for key, value in node.items() if key not in ("title", "description", "default")
            }
            return {
                **notes,
                "anyOf": [self._convert_whole_node(rest | {"type": one}) for one in node["type"]],
            }
        if node.get("type") == "null":
            return node
        if node.get("type") == "boolean":
            return {**notes, "enum": self._convert_each([True, False])}
        converted = {key: value for key, value in self.convert_node(node).items() if key != "default"}
        return converted | notes

    def _convert_each(self, values: list[Json]) -> list[Json]:
        """Leaves out the values that are refused or omitted."""
        converted = []
        for value in values:
            try:
                result = self._convert_if_present(value)
            except CannotConvertError:
                continue
            if result is not ABSENT:
                converted.append(result)
        return converted
