"""Steps that give values new places: some of them by name, or all of them into or out of an object."""

from msgspec import Struct

from mcpver.migrations.schema_lookup import ROOT_KEYWORDS, branches_at, is_always_given, is_required, nodes_at
from mcpver.migrations.steps.schema_editing import (
    add_property,
    edit_schema,
    remove_property,
    rename_properties,
    without_title,
)
from mcpver.migrations.steps.step import CannotConvertError, Step
from mcpver.migrations.steps.supply import FixValue
from mcpver.migrations.steps.value_editing import ABSENT, edit_values, put_value, remove_value, value_at
from mcpver.support.field_path import FieldPath, format_path
from mcpver.support.json_value import Json, JsonObject, as_object, same_json


class Move(Struct, frozen=True):
    """Two paths of property names. A value cannot move into or out of a list."""

    old: FieldPath
    new: FieldPath
    # It carries a fixed argument, which wins over whatever the caller sent under the new name.
    overwrites: bool = False


class MoveValues(Step, frozen=True):
    """Makes some moves inside each object at `parents`. They happen at once, so two names can swap."""

    parents: FieldPath
    moves: tuple[Move, ...]

    def apply(self, value: Json) -> Json:
        return edit_values(value, self.parents, self._move_within)

    def convert_schema(self, schema: JsonObject) -> JsonObject:
        names = {move.old[0]: str(move.new[0]) for move in self.moves if len(move.old) == len(move.new) == 1}
        across = [move for move in self.moves if len(move.old) > 1 or len(move.new) > 1]
        edited = schema
        for move in across:
            edited = _take_property(edited, self.parents, move.old)
        edited = edit_schema(
            edited, self.parents, lambda node: rename_properties(node, lambda n: names.get(n, n))
        )
        for move in across:
            edited = self._put_property(edited, schema, move)
        return edited

    def inverse(self) -> Step:
        return MoveValues(self.parents, tuple(Move(move.new, move.old) for move in self.moves))

    def describe(self) -> str:
        return ", ".join(f"{self._show(move.old)} is now {self._show(move.new)}" for move in self.moves)

    def find_destination(self, path: FieldPath) -> FieldPath:
        """Gives the path at which the value at `path` is after this step."""
        for move in self.moves:
            source = self.parents + move.old
            if path[: len(source)] == source:
                return self.parents + move.new + path[len(source) :]
        return path

    def explain_conflict(self, move: Move) -> str:
        """Words the refusal of a call that has different values at the two ends of a move."""
        old, new = self._show(move.old), self._show(move.new)
        return f"{old} and {new} are one parameter, and were given different values. Send only {new}."

    def _move_within(self, holder: Json) -> Json:
        found = [(move, value_at(holder, move.old)) for move in self.moves]
        taken = [(move, value) for move, value in found if value is not ABSENT]
        for move, _ in taken:
            holder = remove_value(holder, move.old)
        for move, value in taken:
            if move.overwrites:
                holder = FixValue(move.new, value).apply(holder)
            if _would_overwrite(holder, move.new, value):
                raise CannotConvertError(self.explain_conflict(move))
            holder = put_value(holder, move.new, value)
        return holder

    def _put_property(self, edited: JsonObject, original: JsonObject, move: Move) -> JsonObject:
        source = self.parents + move.old
        nodes = nodes_at(original, source) or _free_form_nodes(original, source[:-1])
        if not nodes:
            return edited
        member = without_title(nodes[0]) if len(nodes) == 1 else {"anyOf": nodes}
        required = is_always_given(original, source, self.parents)

        def add(node: JsonObject) -> JsonObject:
            return add_property(node, move.new, member, required=required, root=original)

        return edit_schema(edited, self.parents, add, whole=True)

    def _show(self, names: FieldPath) -> str:
        return format_path(self.parents + names)


def _would_overwrite(holder: Json, names: FieldPath, value: Json) -> bool:
    """Whether putting a value there would replace something else that the caller sent."""
    for end in range(1, len(names)):
        parent = value_at(holder, names[:end])
        if parent is not ABSENT and not isinstance(parent, dict | None):
            return True
    present = value_at(holder, names)
    return present is not ABSENT and not same_json(present, value)


def _take_property(schema: JsonObject, parents: FieldPath, names: FieldPath) -> JsonObject:
    """Removes a property, and each object around it that then declares nothing."""
    schema = remove_property(schema, parents + names)
    for end in range(len(names) - 1, 0, -1):
        if any(branch.get("properties") for branch in branches_at(schema, parents + names[:end])):
            break
        schema = remove_property(schema, parents + names[:end])
    return schema


def _free_form_nodes(schema: JsonObject, path: FieldPath) -> list[Json]:
    """The schema of any member of an object that declares no properties of its own."""
    objects = [branch for branch in branches_at(schema, path) if branch.get("type") == "object"]
    extras = [branch.get("additionalProperties", True) for branch in objects if not branch.get("properties")]
    return [as_object(extra) for extra in extras if extra is not False]


class Nest(Step, frozen=True):
    """Moves everything into one object, as a dispatcher takes its arguments: `"*" = "arguments.*"`."""

    path: FieldPath

    def apply(self, value: Json) -> Json:
        return put_value({}, self.path, value)

    def convert_schema(self, schema: JsonObject) -> JsonObject:
        outer = {"type": "object", **{key: schema[key] for key in ROOT_KEYWORDS if key in schema}}
        inner = {key: value for key, value in schema.items() if key not in ROOT_KEYWORDS}
        return add_property(outer, self.path, inner, required=True, root=schema)

    def inverse(self) -> Step:
        return Unnest(self.path)

    def describe(self) -> str:
        return f"everything is now inside {format_path(self.path)}"

    def find_destination(self, path: FieldPath) -> FieldPath:
        return self.path + path


class Unnest(Step, frozen=True):
    """Moves the members of one object to the top: `"options.*" = "*"`."""

    path: FieldPath

    def apply(self, value: Json) -> Json:
        inner = value_at(value, self.path)
        if inner is ABSENT:
            return value
        if not isinstance(inner, dict | None):
            raise self.refuse("no_object")
        outer = remove_value(value, self.path)
        for name, member in as_object(inner).items():
            if _would_overwrite(outer, (name,), member):
                raise self.refuse("conflict")
        return outer | as_object(inner)

    @property
    def place(self) -> str:
        return format_path(self.path)

    @property
    def reasons(self) -> dict[str, str]:
        return {"no_object": "must be an object", "conflict": "repeats a name beside it, with another value"}

    def convert_schema(self, schema: JsonObject) -> JsonObject:
        outer = remove_property(schema, self.path)
        is_always_there = is_always_given(schema, self.path)
        for branch in branches_at(schema, self.path):
            for name, member in as_object(branch.get("properties")).items():
                required = is_always_there and is_required(schema, (*self.path, name))
                outer = add_property(outer, (name,), member, required=required, root=schema)
        for extra in _free_form_nodes(schema, self.path):
            outer = outer | {"additionalProperties": extra or True}
        return outer

    def inverse(self) -> Step:
        return Nest(self.path)

    def describe(self) -> str:
        return f"what was inside {format_path(self.path)} is now at the top"

    def find_destination(self, path: FieldPath) -> FieldPath:
        is_inside = path[: len(self.path)] == self.path and len(path) > len(self.path)
        return path[len(self.path) :] if is_inside else path


def find_destination(path: FieldPath, steps: "list[Step]") -> FieldPath:
    """Gives the path at which the value at `path` is after all of the steps."""
    for step in steps:
        if isinstance(step, MoveValues | Nest | Unnest):
            path = step.find_destination(path)
    return path
