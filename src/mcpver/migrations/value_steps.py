"""Turns the operation of one `[[convert]]` entry into its step."""

from fractions import Fraction

from msgspec import UNSET, Struct

from mcpver.migrations.declarations import Conversion
from mcpver.migrations.declared_paths import read_path
from mcpver.migrations.schema_lookup import keyword_at, nodes_at, types_at
from mcpver.migrations.steps.list_casts import FromList, Join, Split, ToList
from mcpver.migrations.steps.replace_values import Replacement, ReplaceValues
from mcpver.migrations.steps.scalar_casts import CastScalar, FromJson, ScalarType, ToJson
from mcpver.migrations.steps.scale import Scale
from mcpver.migrations.steps.step import Step
from mcpver.migrations.steps.supply import CopyValue, DropValue, SupplyDefault
from mcpver.migrations.steps.time_casts import FromUnix, ToUnix
from mcpver.migrations.steps.value_editing import ABSENT, NUMBER_TYPES
from mcpver.support.field_path import EACH_ITEM, FieldPath
from mcpver.support.json_value import JsonObject, as_object


class SchemaPlace(Struct, frozen=True):
    """A path in a schema, which is empty if it is not known."""

    schema: JsonObject
    path: FieldPath

    @property
    def types(self) -> frozenset[str]:
        return types_at(self.schema, self.path) - {"null"}

    @property
    def is_date(self) -> bool:
        return bool(keyword_at(self.schema, self.path, "format") == "date")

    @property
    def node(self) -> JsonObject:
        return as_object(next(iter(nodes_at(self.schema, self.path)), None))


def make_step(entry: Conversion, old: SchemaPlace, new: SchemaPlace) -> Step | None:
    """Gives the step from the old form to the new, which acts at the old path. None for a plain move."""
    if entry.values:
        replacements = (
            Replacement(pair.old, ABSENT if pair.new is UNSET else pair.new) for pair in entry.values
        )
        return ReplaceValues(old.path, replacements=tuple(replacements))
    if entry.scale is not None:
        return Scale(
            old.path,
            factor=Fraction(repr(entry.scale)),
            from_integer=old.types == {"integer"},
            to_integer=new.types == {"integer"},
        )
    if entry.default is not UNSET:
        return SupplyDefault(old.path, default=entry.default)
    if entry.copy is not None:
        return CopyValue(old.path, source=read_path(entry.copy, old.schema))
    if entry.drop:
        return DropValue(old.path)
    return _make_cast(entry, old, new)


def make_result_steps(entry: Conversion, old: SchemaPlace, new: SchemaPlace) -> list[Step]:
    """Gives the steps that take a value of a result, once it is at its old path, back to its old form."""
    step = make_step(entry, old, new)
    if isinstance(step, ToJson):
        return [FromJson(old.path, expected=old.node)]
    steps = [step.inverse()] if step else []
    items = SchemaPlace(old.schema, (*old.path, EACH_ITEM))
    if isinstance(step, Join) and items.types and items.types <= NUMBER_TYPES:
        steps.append(CastScalar(items.path, target=_scalar_type(items, "number"), source="string"))
    return steps


def _make_cast(entry: Conversion, old: SchemaPlace, new: SchemaPlace) -> Step | None:
    path, separator, unit = old.path, entry.separator or ",", entry.unit or "s"
    match entry.cast:
        case "string":
            return CastScalar(path, target="string", source=_scalar_type(old, "number"))
        case "number" | "integer" | "boolean":
            return CastScalar(path, target=entry.cast, source=_scalar_type(old, "string"))
        case "to-json":
            return ToJson(path)
        case "from-json":
            return FromJson(path, expected=new.node)
        case "to-list":
            return ToList(path, wraps_lists=old.types == {"array"})
        case "from-list":
            return FromList(path)
        case "join":
            return Join(path, separator=separator)
        case "split":
            return Split(path, separator=separator)
        case "to-unix":
            return ToUnix(path, unit=unit, is_date=old.is_date)
        case "from-unix":
            return FromUnix(path, unit=unit, is_date=new.is_date)
    return None


def _scalar_type(place: SchemaPlace, if_unknown: ScalarType) -> ScalarType:
    types = place.types
    if "string" in types:
        return "string"
    if "fraction" in types:
        return "number"
    if "integer" in types:
        return "integer"
    return "boolean" if "boolean" in types else if_unknown
