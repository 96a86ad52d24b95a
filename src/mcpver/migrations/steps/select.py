"""`when`: lets only the calls of one branch of a split go on."""

from mcpver.migrations.schema_lookup import (
    DEFINITION_KEYWORDS,
    accepts_at,
    declares,
    list_choices,
    write_out_reference,
)
from mcpver.migrations.steps.schema_editing import edit_schema, remove_property, set_required
from mcpver.migrations.steps.step import Step
from mcpver.migrations.steps.supply import FixValue
from mcpver.migrations.steps.value_editing import ABSENT, remove_value, value_at
from mcpver.support.field_path import FieldPath, format_path
from mcpver.support.json_value import Json, JsonObject, as_object, same_json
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
        narrowed = edit_schema(schema, self.path[:-1], lambda node: self._narrow(node, schema), whole=True)
        return remove_property(narrowed, self.path)

    def exclude_from_schema(self, schema: JsonObject) -> JsonObject:
        """Gives the schema of the calls that this step does not pass."""
        schema = edit_schema(schema, self.path, self._exclude_value)
        if not self.is_default:
            return schema
        name = str(self.path[-1])
        return edit_schema(
            schema, self.path[:-1], lambda node: set_required(node, name, required=True), whole=True
        )

    def inverse(self) -> Step:
        return FixValue(self.path, self.value)

    def describe(self) -> str:
        return f"{format_path(self.path)} = {show_value(self.value)}"

    def _exclude_value(self, node: JsonObject) -> JsonObject:
        choices = list_choices(node)
        if choices is None:
            return node
        rest = {key: value for key, value in node.items() if key != "const"}
        return rest | {"enum": [choice for choice in choices if not same_json(choice, self.value)]}

    def _narrow(self, node: Json, root: JsonObject) -> Json:
        """Drops the variants of an object that are for other values, and settles each `if` about this one."""
        if not isinstance(node, dict):
            return node
        node = dict(node)
        for keyword in ("anyOf", "oneOf"):
            if isinstance(node.get(keyword), list):
                variants = [self._narrow(v, root) for v in node[keyword] if self._is_allowed_by(v, root)]
                node[keyword] = variants or node[keyword]
        if isinstance(node.get("allOf"), list):
            node["allOf"] = [self._narrow(part, root) for part in node["allOf"]]
        condition = as_object(node.get("if"))
        if list(as_object(condition.get("properties"))) == [self.path[-1]]:
            outcomes = {keyword: node.pop(keyword, {}) for keyword in ("if", "then", "else")}
            outcome = outcomes["then" if self._is_allowed_by(condition, root) else "else"]
            if outcome != {}:
                node["allOf"] = [*node.get("allOf", ()), self._narrow(outcome, root)]
        return node

    def _is_allowed_by(self, node: Json, root: JsonObject) -> bool:
        definitions = {key: root[key] for key in DEFINITION_KEYWORDS if key in root}
        schema, name = write_out_reference(as_object(node), root) | definitions, self.path[-1:]
        return not declares(schema, name) or accepts_at(schema, name, self.value)
