"""Suggests the conversions between one old definition and the definition that its calls now reach."""

from collections.abc import Iterator

from msgspec import UNSET
from msgspec.structs import asdict, replace

from mcpver.diff.conversions import evidence
from mcpver.diff.conversions.casts import find_operations
from mcpver.diff.conversions.field_pairs import FieldPairing
from mcpver.diff.conversions.schema_field import SchemaField
from mcpver.diff.conversions.suggestion import FieldPair, Operation, SuggestedConversion
from mcpver.diff.conversions.unit_doubts import doubt_unit
from mcpver.migrations.declarations import CallableKind, Conversion
from mcpver.migrations.history import schema_of
from mcpver.migrations.plan import Branch
from mcpver.migrations.schema_lookup import accepts_at
from mcpver.migrations.steps.moves import find_destination
from mcpver.support.field_path import FieldPath
from mcpver.support.json_value import Json, JsonObject, as_text, same_json


def suggest_conversions(
    kind: CallableKind, old: JsonObject, new: JsonObject, branch: Branch
) -> list[SuggestedConversion]:
    """Lists what the two definitions suggest, given the moves and fixed arguments that `branch` has.

    Nothing here is proved yet: a suggestion may be needless, or may not fit.
    """
    template = Conversion(tool=old["name"], kind=kind)
    return [
        *_suggest_for_arguments(template, old, new, branch),
        *_suggest_for_result(template, old, new, branch),
    ]


def _suggest_for_arguments(
    template: Conversion, old: JsonObject, new: JsonObject, branch: Branch
) -> Iterator[SuggestedConversion]:
    fixed = branch.fixed_arguments()
    operations = [value for value in fixed.values() if isinstance(value, str)]
    pairing = FieldPairing(branch.find_destination, fixed, operations)
    old_root = _read_root(template.kind, old, "inputSchema")
    new_root = _read_root(template.kind, new, "inputSchema").find(branch.find_destination(()))
    if not old_root.schema or not new_root.schema or (new_root.path and not new_root.members):
        return
    pairing.pair_members(old_root, new_root)
    selectors = {condition.path for condition in branch.conditions}
    for pair in pairing.pairs:
        if pair.old.path not in selectors:
            entry = replace(template, param=pair.old.place)
            yield from _suggest_for_pair(entry, pair)
            yield from _suggest_old_default(entry, pair)
    for pair in pairing.added:
        yield from _suggest_first_value(replace(template, param=pair.old.place), pair.new)
    for field in pairing.removed:
        if field.path not in selectors:
            entry = replace(template, param=field.place, drop=True)
            yield SuggestedConversion(entry, "the caller's value would be ignored")


def _suggest_for_result(
    template: Conversion, old: JsonObject, new: JsonObject, branch: Branch
) -> Iterator[SuggestedConversion]:
    forward_steps = [planned.step.inverse() for planned in reversed(branch.result_steps)]

    def find_new_path(path: FieldPath) -> FieldPath:
        return find_destination(path, forward_steps)

    old_root, new_root = (_read_root(template.kind, tool, "outputSchema") for tool in (old, new))
    pairing = FieldPairing(find_new_path)
    pairing.pair_members(old_root, new_root)
    for pair in pairing.pairs:
        yield from _suggest_for_pair(replace(template, result=pair.old.place), pair)


def _read_root(kind: str, definition: JsonObject, key: str) -> SchemaField:
    description = as_text(definition.get("description")) if key == "inputSchema" else ""
    return SchemaField(schema_of(kind, definition, key) or {}, (), description)


def _suggest_for_pair(entry: Conversion, pair: FieldPair) -> Iterator[SuggestedConversion]:
    if pair.is_moved:
        entry = replace(entry, to=pair.new.place)
    operations = _list_operations(pair, is_result=entry.result is not None)
    for operation in operations:
        keys = asdict(operation)
        doubt = keys.pop("doubt")
        yield SuggestedConversion(replace(entry, **keys), pair.doubt or doubt)
    if pair.is_moved and not operations:
        yield SuggestedConversion(entry, pair.doubt)


def _list_operations(pair: FieldPair, *, is_result: bool) -> list[Operation]:
    if pair.values:
        doubt = f"nothing says which results have a false {pair.old.place}" if is_result else ""
        return [Operation(values=pair.values, doubt=doubt)]
    old, new = pair.old, pair.new
    operations = find_operations(old, new, is_result=is_result)
    rescaling = doubt_unit(old, new)
    if rescaling is None or any(operation.cast in ("to-unix", "from-unix") for operation in operations):
        return operations
    if operations:
        return [replace(operation, doubt=rescaling.doubt) for operation in operations]
    return [rescaling] if rescaling.scale or pair.is_moved else []


def _suggest_old_default(entry: Conversion, pair: FieldPair) -> Iterator[SuggestedConversion]:
    """A call that leaves a parameter out keeps its meaning if it is given the old default."""
    old, new = pair.old, pair.new
    if old.is_required or not isinstance(old.path[-1], str):
        return
    old_default, new_default = evidence.find_default(old), evidence.find_default(new)
    if old_default is None:
        if new.is_required and (value := _find_only_value(new)) is not UNSET:
            doubt = f"nothing says what a call without {old.place} did"
            yield SuggestedConversion(replace(entry, default=value), doubt)
        return
    if same_json(old_default, new_default) and not new.is_required:
        return
    if not accepts_at(old.schema, old.path, old_default):
        return
    # The default is an old value, so it is only right together with the conversion of its parameter.
    operations = _list_operations(pair, is_result=False)
    is_in_doubt = pair.doubt or (operations and operations[0].doubt) or doubt_unit(old, new)
    if not is_in_doubt:
        yield SuggestedConversion(replace(entry, default=old_default))


def _suggest_first_value(entry: Conversion, new: SchemaField) -> Iterator[SuggestedConversion]:
    """Supplies a new parameter that is required, if its definition has a value for it."""
    if new.is_required and (value := _find_only_value(new)) is not UNSET:
        yield SuggestedConversion(replace(entry, default=value))


def _find_only_value(field: SchemaField) -> Json:
    """Gives the default of a field, or the one value that it takes. UNSET if it has neither."""
    if len(field.choices) == 1:
        return field.choices[0]
    default = evidence.find_default(field)
    return UNSET if default is None else default
