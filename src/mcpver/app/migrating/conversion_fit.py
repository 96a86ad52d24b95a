"""Refuses a new conversion that the tool's last released definition shows to be wrong.

The server is not started, so the gate checks the conversion against the new definition later.
"""

from msgspec import UNSET

from mcpver.migrations.declarations import Conversion, target_of
from mcpver.migrations.declared_paths import read_path
from mcpver.migrations.history import schema_of
from mcpver.migrations.schema_lookup import accepts_at, branches_at, declares, keyword_at, types_at
from mcpver.migrations.steps.step import ValueStep
from mcpver.migrations.steps.value_editing import NUMBER_TYPES, SCALAR_TYPES
from mcpver.migrations.value_steps import SchemaPlace, make_step
from mcpver.support.errors import McpverError, did_you_mean
from mcpver.support.field_path import EACH_VALUE, FieldPath, format_path
from mcpver.support.json_value import Json, JsonObject, as_object, same_json
from mcpver.support.phrasing import join_names, show_value

# The JSON types of the values that each operation takes. One that is not listed takes any.
_TYPES_BY_OPERATION = {
    **dict.fromkeys(("string", "number", "integer", "boolean"), SCALAR_TYPES),
    **dict.fromkeys(("from-json", "split", "to-unix"), frozenset({"string"})),
    **dict.fromkeys(("from-list", "join"), frozenset({"array"})),
    **dict.fromkeys(("from-unix", "scale"), NUMBER_TYPES),
}


def refuse_unfitting_conversion(entry: Conversion, definition: JsonObject) -> None:
    """Raises McpverError if the old tool lacks the path, or the operation fits none of its values."""
    schema = schema_of(entry.kind, definition, "inputSchema" if entry.result is None else "outputSchema")
    if schema is None:
        return
    if entry.copy is not None and entry.result is None:
        _refuse_unknown_path(entry, schema, read_path(entry.copy, schema))
    old = SchemaPlace(schema, read_path(entry.path, schema))
    # A value that is supplied may be for a parameter that is new.
    if not entry.is_fill:
        _refuse_unknown_path(entry, schema, old.path)
    if declares(schema, old.path) and (reason := _why_unfitting(entry, old)):
        raise McpverError(f"cannot declare {target_of(entry)}: {reason}")


def _refuse_unknown_path(entry: Conversion, schema: JsonObject, path: FieldPath) -> None:
    """An object that names no properties may hold anything, and so may a value of no stated type."""
    for depth, step in enumerate(path):
        if declares(schema, path[: depth + 1]):
            continue
        parent = path[:depth]
        holders = branches_at(schema, parent)
        names = [name for holder in holders for name in as_object(holder.get("properties"))]
        types = types_at(schema, parent)
        if isinstance(step, str):
            is_map = any(holder.get("additionalProperties") for holder in holders)
            may_exist = "object" in types and (
                is_map or not any("properties" in holder for holder in holders)
            )
        else:
            may_exist = step == EACH_VALUE or "array" in types
        if may_exist:
            return
        noun = "parameter" if entry.result is None else "result field"
        hint = did_you_mean(format_path(path[: depth + 1]), [format_path((*parent, name)) for name in names])
        raise McpverError(
            f"the last release of {entry.tool} has no {noun} {format_path(path)} "
            f"(for one that is older than that, pass --since VERSION){hint}"
        )


def _why_unfitting(entry: Conversion, old: SchemaPlace) -> str | None:
    if entry.values:
        return _why_values_do_not_fit(entry, old)
    operation = entry.cast or "".join(entry.operations)
    taken = _TYPES_BY_OPERATION.get(operation)
    if taken and old.types and taken.isdisjoint(old.types):
        types = sorted({"number" if name in NUMBER_TYPES else name for name in old.types})
        return f"{operation} fits none of its old values, whose type is {' or '.join(types)}"
    choices = _list_choices(old)
    step = make_step(entry, old, SchemaPlace({}, old.path))
    if choices and isinstance(step, ValueStep) and not any(map(step.can_convert, choices)):
        return f"{operation} fits none of its old values, which are {_show_all(choices)}"
    return None


def _why_values_do_not_fit(entry: Conversion, old: SchemaPlace) -> str | None:
    replaced = [pair.old for pair in entry.values]
    choices = _list_choices(old)
    if not any(accepts_at(old.schema, old.path, value) for value in replaced):
        known = f"; its values were {_show_all(choices)}" if choices else ""
        return f"the last release accepts none of {_show_all(replaced)} there{known}"
    if entry.result is None:
        return None
    unchanged = [choice for choice in choices if not any(same_json(choice, value) for value in replaced)]
    for pair in entry.values:
        if pair.new is not UNSET and any(same_json(pair.new, choice) for choice in unchanged):
            return f"{show_value(pair.new)} was an old value too, so a result cannot be converted back"
    return None


def _list_choices(place: SchemaPlace) -> list[Json]:
    """The values of a plain enum. Empty for any other schema."""
    choices = keyword_at(place.schema, place.path, "enum")
    typed = [b for b in branches_at(place.schema, place.path) if b.keys() & {"type", "enum", "const"}]
    is_plain = sum(branch.get("type") != "null" for branch in typed) == 1
    return choices if is_plain and isinstance(choices, list) else []


def _show_all(values: list[Json]) -> str:
    return join_names([show_value(value) for value in values])
