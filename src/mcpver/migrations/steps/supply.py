"""Steps that add or omit a whole value: `default`, `copy`, `drop` and `set`."""

from mcpver.migrations.schema_lookup import declares, is_always_given, nodes_at
from mcpver.migrations.steps.schema_editing import add_property, edit_schema, remove_property, set_required
from mcpver.migrations.steps.step import Step
from mcpver.migrations.steps.value_editing import (
    ABSENT,
    edit_values,
    put_value,
    split_at_last_wildcard,
    value_at,
)
from mcpver.support.field_path import FieldPath, format_path
from mcpver.support.json_value import Json, JsonObject
from mcpver.support.phrasing import show_value


class _Fill(Step, frozen=True):
    """Supplies a missing value, in each object that is there to hold it. It never replaces a given one."""

    path: FieldPath
    # The value also counts as given if it is here, under its new name.
    unless: FieldPath | None = None

    def apply(self, value: Json) -> Json:
        scope, names = split_at_last_wildcard(self.path)
        return edit_values(value, scope, lambda holder: self._fill(holder, names))

    def inverse(self) -> Step:
        """An old caller's result lacks the value as an old call does."""
        return self

    def supply(self, holder: Json) -> Json:
        """Gives the value for one of the objects that lack it, or ABSENT."""
        raise NotImplementedError

    def _fill(self, holder: Json, names: FieldPath) -> Json:
        parent = value_at(holder, names[:-1])
        if not isinstance(parent, dict) or names[-1] in parent:
            return holder
        if self.unless and value_at(holder, split_at_last_wildcard(self.unless)[1]) is not ABSENT:
            return holder
        supplied = self.supply(holder)
        return holder if supplied is ABSENT else put_value(holder, names, supplied)

    def _with_member(self, schema: JsonObject, member: Json, *, required: bool) -> JsonObject:
        name = str(self.path[-1])
        if not declares(schema, self.path):
            return edit_schema(
                schema,
                self.path[:-1],
                lambda node: add_property(node, (name,), member, required=required, root=schema),
                whole=True,
            )
        schema = edit_schema(schema, self.path, lambda node: _either(node, member), whole=True)
        if not required:
            return schema
        return edit_schema(
            schema, self.path[:-1], lambda node: set_required(node, name, required=True), whole=True
        )


def _either(node: JsonObject, other: Json) -> JsonObject:
    notes = {key: node[key] for key in ("title", "description") if key in node}
    rest = {key: value for key, value in node.items() if key not in (*notes, "default")}
    return notes | {"anyOf": [rest, other]}


class SupplyDefault(_Fill, frozen=True, kw_only=True):
    """Supplies one fixed value where the caller gave none."""

    default: Json

    def supply(self, holder: Json) -> Json:
        return self.default

    def convert_schema(self, schema: JsonObject) -> JsonObject:
        return self._with_member(schema, {"const": self.default}, required=True)

    def describe(self) -> str:
        return f"a missing {format_path(self.path)} is taken to be {show_value(self.default)}"


class CopyValue(_Fill, frozen=True, kw_only=True):
    """Supplies a missing value from another. Inside a list, both belong to the same item."""

    source: FieldPath

    def supply(self, holder: Json) -> Json:
        return value_at(holder, split_at_last_wildcard(self.source)[1])

    def convert_schema(self, schema: JsonObject) -> JsonObject:
        nodes = nodes_at(schema, self.source)
        if not nodes:
            return schema
        scope, _ = split_at_last_wildcard(self.source)
        return self._with_member(
            schema,
            nodes[0] if len(nodes) == 1 else {"anyOf": nodes},
            required=is_always_given(schema, self.source, scope),
        )

    def describe(self) -> str:
        return f"a missing {format_path(self.path)} is taken from {format_path(self.source)}"


class DropValue(Step, frozen=True):
    """Omits a value."""

    path: FieldPath

    def apply(self, value: Json) -> Json:
        return edit_values(value, self.path, lambda _: ABSENT)

    def convert_schema(self, schema: JsonObject) -> JsonObject:
        return remove_property(schema, self.path)

    def inverse(self) -> Step:
        return self

    def describe(self) -> str:
        return f"{format_path(self.path)} is dropped, and has no effect any more"


class FixValue(Step, frozen=True):
    """Sets a fixed argument. Whatever the caller sent under that name goes, in any case of letters.

    Go and .NET servers match keys without regard to case, so another spelling could override the value.
    """

    path: FieldPath
    value: Json

    def apply(self, value: Json) -> Json:
        for depth, step in enumerate(self.path):
            if isinstance(step, str):
                value = _drop_other_spellings(value, self.path[:depth], step)
        scope, names = split_at_last_wildcard(self.path)
        return edit_values(value, scope, lambda holder: self._fix(holder, names))

    def convert_schema(self, schema: JsonObject) -> JsonObject:
        scope, names = split_at_last_wildcard(self.path)
        member = {"const": self.value}
        without = remove_property(schema, self.path)
        return edit_schema(
            without,
            scope,
            lambda node: add_property(node, names, member, required=True, root=schema),
            whole=True,
        )

    def inverse(self) -> Step:
        return DropValue(self.path)

    def describe(self) -> str:
        return f"{format_path(self.path)} = {show_value(self.value)}"

    def _fix(self, holder: Json, names: FieldPath) -> Json:
        return put_value(holder, names, self.value) if isinstance(holder, dict) else holder


def _drop_other_spellings(value: Json, parents: FieldPath, name: str) -> Json:
    def drop(holder: Json) -> Json:
        if not isinstance(holder, dict):
            return holder
        return {key: member for key, member in holder.items() if key == name or _fold(key) != _fold(name)}

    return edit_values(value, parents, drop)


def _fold(key: str) -> str:
    """Joins the spellings that `casefold` does, in a way that JavaScript has too."""
    return key.lower().upper()
