"""What detection says about a conversion: the entry, and whether it may be accepted without a person."""

from typing import Literal, NamedTuple

from msgspec import UNSET, Struct, UnsetType

from mcpver.diff.conversions.schema_field import SchemaField
from mcpver.migrations.declarations import Cast, Conversion, ValueChange
from mcpver.support.json_value import Json


class FieldPair(NamedTuple):
    """An old field, and the new one that takes its value."""

    old: SchemaField
    new: SchemaField
    # Whether the value needs a move that is not declared yet.
    is_moved: bool = False
    # Why a person has to confirm that these are one field.
    doubt: str = ""
    # Its new values, if they follow from the fields around it and not from these two alone.
    values: tuple[ValueChange, ...] = ()


class Operation(Struct, frozen=True, kw_only=True):
    """The operation of a conversion, before it is known which tool and path it is for."""

    values: tuple[ValueChange, ...] = ()
    cast: Cast | None = None
    separator: str | None = None
    unit: Literal["s", "ms"] | None = None
    scale: int | float | None = None
    default: Json | UnsetType = UNSET
    drop: bool = False
    # Why a person has to confirm it. Empty if the definitions give evidence for it.
    doubt: str = ""


class SuggestedConversion(Struct, frozen=True):
    """A conversion that would repair a break."""

    entry: Conversion
    # Why it is only proposed, as a clause that follows "because". Empty if it may be accepted.
    doubt: str = ""
