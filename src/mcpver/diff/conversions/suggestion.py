"""What detection says about a conversion: the entry, and whether it may be accepted without a person."""

from typing import Literal

from msgspec import UNSET, Struct, UnsetType

from mcpver.migrations.declarations import Cast, Conversion, ValueChange
from mcpver.support.json_value import Json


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
