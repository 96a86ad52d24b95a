"""`values`: replaces some values by others."""

from msgspec import Struct
from msgspec.structs import replace

from mcpver.migrations.steps.schema_editing import edit_schema, set_required
from mcpver.migrations.steps.step import Step, ValueStep
from mcpver.migrations.steps.value_editing import ABSENT, edit_values
from mcpver.support.json_value import Json, JsonObject, as_object, same_json
from mcpver.support.phrasing import join_names, show_value


class Replacement(Struct, frozen=True):
    """Either side may be ABSENT: a value is then omitted, or supplied where it is missing."""

    old: Json
    new: Json


class ReplaceValues(ValueStep, frozen=True, kw_only=True):
    """Replaces the listed values, all at once. Any other value passes."""

    replacements: tuple[Replacement, ...]

    def apply(self, value: Json) -> Json:
        return edit_values(value, self.path, self.convert)

    def convert(self, value: Json) -> Json:
        for replacement in self.replacements:
            if _is_same(replacement.old, value):
                return value if _is_same(replacement.new, value) else replacement.new
        return value

    def convert_node(self, node: JsonObject) -> JsonObject:
        old = [r.old for r in self.replacements if r.old is not ABSENT]
        new = [r.new for r in self.replacements if ABSENT not in (r.old, r.new)]
        others = {"allOf": [node, {"not": {"enum": old}}]} if old else node
        return {"anyOf": [others, {"enum": new}]} if new else others

    def convert_schema(self, schema: JsonObject) -> JsonObject:
        schema = super().convert_schema(schema)
        name = self.path[-1]
        if not isinstance(name, str):
            return schema
        for replacement in self.replacements:
            if replacement.new is ABSENT:
                schema = edit_schema(
                    schema, self.path[:-1], lambda node: set_required(node, name, required=False)
                )
            elif replacement.old is ABSENT:
                schema = _with_supplied_value(schema, self.path[:-1], name, replacement.new)
        return schema

    def inverse(self) -> Step:
        return replace(self, replacements=tuple(Replacement(r.new, r.old) for r in self.replacements))

    def describe(self) -> str:
        parts = [f"{_show(r.old)} is now {_show(r.new)}" for r in self.replacements]
        return f"in {self.place}, {join_names(parts)}"


def _with_supplied_value(
    schema: JsonObject, parent: tuple[str | int, ...], name: str, value: Json
) -> JsonObject:
    def supply(node: JsonObject) -> JsonObject:
        if name not in as_object(node.get("properties")):
            return node
        member = {"anyOf": [node["properties"][name], {"const": value}]}
        return set_required(node | {"properties": node["properties"] | {name: member}}, name, required=True)

    return edit_schema(schema, parent, supply)


def _is_same(listed: Json, value: Json) -> bool:
    if listed is ABSENT or value is ABSENT:
        return listed is value
    return bool(listed == value) and same_json(listed, value)


def _show(value: Json) -> str:
    return "left out" if value is ABSENT else show_value(value)
