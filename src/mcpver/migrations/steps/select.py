"""`when`: lets only the calls of one branch of a split go on."""

from mcpver.migrations.steps.schema_editing import remove_property
from mcpver.migrations.steps.step import Step
from mcpver.migrations.steps.supply import FixValue
from mcpver.migrations.steps.value_editing import ABSENT, remove_value, value_at
from mcpver.support.field_path import FieldPath, format_path
from mcpver.support.json_value import Json, JsonObject, same_json
from mcpver.support.phrasing import show_value


class OtherBranchError(Exception):
    """The call is not for this branch."""


class SelectBranch(Step, frozen=True):
    """Passes a call that has this value, and takes the value out of it."""

    path: FieldPath
    value: Json
    # The old schema has this value as its default, so a call that leaves it out is meant too.
    is_default: bool = False

    def apply(self, value: Json) -> Json:
        given = value_at(value, self.path)
        if given is ABSENT and self.is_default:
            return value
        if given is ABSENT or not same_json(given, self.value):
            raise OtherBranchError
        return remove_value(value, self.path)

    def convert_schema(self, schema: JsonObject) -> JsonObject:
        return remove_property(schema, self.path)

    def inverse(self) -> Step:
        return FixValue(self.path, self.value)

    def describe(self) -> str:
        return f"{format_path(self.path)} = {show_value(self.value)}"
