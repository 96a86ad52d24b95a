"""Puts an old and a new schema into the same terms, so that the ordinary comparison can take them.

Values have their new form, and their old names. Findings then speak of the names that an old caller knows.
"""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from mcpver.migrations.proof.paths import (
    CONVERTING_STEPS,
    MOVING_STEPS,
    invert_moves,
    list_destinations,
    list_moves,
)
from mcpver.migrations.schema_lookup import (
    DEFINITION_KEYWORDS,
    ROOT_KEYWORDS,
    declares,
    is_in_free_form_object,
    is_required,
    nodes_at,
    write_out_reference,
)
from mcpver.migrations.steps.moves import Nest, find_destination
from mcpver.migrations.steps.schema_editing import add_property, edit_schema, remove_property
from mcpver.migrations.steps.select import OtherBranchError, SelectBranch
from mcpver.migrations.steps.step import CannotConvertError, Step, convert_schema
from mcpver.migrations.steps.supply import CopyValue, DropValue, FixValue, SupplyDefault
from mcpver.migrations.steps.value_editing import split_at_last_wildcard
from mcpver.schema.reading.parameters import Parameters
from mcpver.support.field_path import FieldPath
from mcpver.support.json_value import Json, JsonObject, as_object, as_text


class SchemaPair(NamedTuple):
    """An old schema and a new one."""

    old: JsonObject
    new: JsonObject


def view_inputs(schemas: SchemaPair, steps: Sequence[Step], taken: Sequence[SelectBranch] = ()) -> SchemaPair:
    """Pushes the old input schema through the steps that convert, and pulls the new one back through the moves.

    `taken` are the conditions under which a call goes to another part of a split instead.
    """
    old, new = _detach_references(schemas.old), _detach_references(schemas.new)
    converting = _cut_after_last_conversion(steps)
    # The first step takes its selector out of the schema. Narrowing that first would cost much, to no effect.
    selector = converting[0].path if converting and isinstance(converting[0], SelectBranch) else None
    for condition in taken:
        if condition.path != selector or condition.is_default:
            old = condition.exclude_from_schema(old)
    pushed = convert_schema(old, [*converting, *invert_moves(converting)])
    pulled = convert_schema(new, invert_moves(steps))
    moved = _list_moved_paths(pushed, steps)
    arrivals = Counter(moved.values())
    for origin, destination in moved.items():
        if is_in_free_form_object(new, destination):
            pulled = _copy_property(pushed, origin, pulled, origin)
        elif declares(pushed, destination) and find_destination(destination, list(steps)) == destination:
            # The old release had the new name too, and its callers may go on using it.
            pulled = _copy_property(new, destination, pulled, destination)
        if arrivals[destination] > 1 and not declares(pulled, origin):
            # Undoing the moves gave the property to another of the parameters that share it.
            pulled = _copy_property(new, destination, pulled, origin)
    return SchemaPair(_borrow_definitions(pushed, new), _borrow_definitions(pulled, old))


def view_outputs(schemas: SchemaPair, steps: Sequence[Step]) -> SchemaPair:
    """Takes the new output schema through the steps that give a result its old form."""
    old = _detach_references(schemas.old)
    for path, step in list_destinations(steps):
        # Callers could never count on an optional field, so `drop` may end it.
        if isinstance(step, DropValue) and not is_required(old, path):
            old = remove_property(old, path)
    converted = convert_schema(_detach_references(schemas.new), steps)
    return SchemaPair(old, _borrow_definitions(converted, old))


def restore_call(viewed: Json, steps: Sequence[Step]) -> Json:
    """Guesses the old call that a value of the old schema's view stands for. The caller must check it."""
    converting = _cut_after_last_conversion(steps)
    moves: list[Step] = [step for step in converting if isinstance(step, MOVING_STEPS)]
    return undo_steps(apply_leniently(viewed, moves), converting)


def undo_steps(value: Json, steps: Sequence[Step]) -> Json:
    """Guesses what the steps made this value of. The caller must check it."""
    reversible = [step for step in steps if not isinstance(step, SupplyDefault | CopyValue | DropValue)]
    return apply_leniently(value, [step.inverse() for step in reversed(reversible)])


def omit_fixed_arguments(new_schema: JsonObject, steps: Sequence[Step]) -> JsonObject:
    """Gives the new schema as an old caller meets it, once the fixed arguments are supplied for it."""
    for path, step in list_destinations(steps):
        if isinstance(step, FixValue):
            new_schema = remove_property(new_schema, path)
    return new_schema


def select_calls(old_schema: JsonObject, steps: Sequence[Step]) -> JsonObject:
    """Gives the schema of the old calls that these steps take, without the arguments that select them."""
    selecting = [step for step in steps if isinstance(step, SelectBranch)]
    return convert_schema(_detach_references(old_schema), selecting) if selecting else old_schema


def apply_leniently(value: Json, steps: Sequence[Step]) -> Json:
    """Applies the steps, and skips each that refuses the value."""
    for step in steps:
        with suppress(CannotConvertError, OtherBranchError):
            value = step.apply(value)
    return value


def _cut_after_last_conversion(steps: Sequence[Step]) -> Sequence[Step]:
    """Later moves would only have to be undone again."""
    kinds = (*CONVERTING_STEPS, SelectBranch)
    return steps[: max((index + 1 for index, step in enumerate(steps) if isinstance(step, kinds)), default=0)]


def _list_moved_paths(old_schema: JsonObject, steps: Sequence[Step]) -> dict[FieldPath, FieldPath]:
    moved = list_moves(steps)
    if any(isinstance(step, Nest) for step in steps):
        for name in Parameters(old_schema).names:
            moved[name,] = find_destination((name,), list(steps))
    return moved


def _copy_property(source: JsonObject, path: FieldPath, schema: JsonObject, place: FieldPath) -> JsonObject:
    """Gives `schema` with the property that `source` has at `path`, put at `place`."""
    nodes = nodes_at(source, path)
    scope, names = split_at_last_wildcard(place)
    if not nodes or not names:
        return schema
    member = nodes[0] if len(nodes) == 1 else {"anyOf": nodes}
    return edit_schema(
        schema, scope, lambda node: add_property(node, names, member, required=False, root=schema), whole=True
    )


def _borrow_definitions(schema: JsonObject, other: JsonObject) -> JsonObject:
    """Adds the definitions that parts copied from the other schema may refer to."""
    for keyword in DEFINITION_KEYWORDS:
        if keyword in other:
            schema = schema | {keyword: as_object(other[keyword]) | as_object(schema.get(keyword))}
    return schema


def _detach_references(schema: JsonObject) -> JsonObject:
    """Makes a definition of each part that a `$ref` such as `#/properties/id` names, because that part may move."""
    names: dict[str, str] = {}
    references: list[str] = []

    def redirect(node: Json) -> Json:
        if isinstance(node, list):
            return [redirect(item) for item in node]
        if not isinstance(node, dict):
            return node
        redirected = {key: redirect(value) for key, value in node.items()}
        reference = as_text(node.get("$ref"))
        if reference == "#" or (
            reference.startswith("#/") and reference.split("/")[1] not in DEFINITION_KEYWORDS
        ):
            if reference not in names:
                names[reference] = f"detached{len(names)}"
                references.append(reference)
            redirected["$ref"] = f"#/$defs/{names[reference]}"
        return redirected

    result: JsonObject = redirect(schema)
    definitions = {}
    for reference in references:
        target = write_out_reference({"$ref": reference}, result)
        definitions[names[reference]] = {
            key: value for key, value in target.items() if key not in (*ROOT_KEYWORDS, "$id")
        }
    return result | {"$defs": as_object(result.get("$defs")) | definitions} if definitions else schema
