"""Reads the unit of a parameter from its name or its description, and gives the factor between two units."""

import re
from fractions import Fraction
from typing import NamedTuple

from mcpver.migrations.schema_lookup import keyword_at, types_at
from mcpver.support.field_path import FieldPath
from mcpver.support.json_value import JsonObject, as_text
from mcpver.support.words import split_words


class Unit(NamedTuple):
    """A unit of measurement."""

    # In the plural, as a message shows it.
    name: str
    quantity: str
    # Its size in the quantity's base unit. A kilobyte has two, the more usual first.
    sizes: tuple[Fraction, ...]


class UnitChange(NamedTuple):
    """A value is in another unit of the same quantity."""

    old: Unit
    new: Unit
    # What an old value must be multiplied by. The first is the most likely.
    factors: tuple[Fraction, ...]

    @property
    def scale(self) -> int | float:
        """The most likely factor, as the `scale` of a conversion."""
        factor = self.factors[0]
        return factor.numerator if factor.denominator == 1 else float(factor)

    def is_met_by(self, scale: Fraction) -> bool:
        """Tells whether a declared scale is right. A factor such as 1/60 can only be written rounded."""
        return any(abs(scale / factor - 1) < Fraction(1, 10_000) for factor in self.factors)


# By quantity: the words for each unit, starting with its name, and its sizes.
_SIZES: dict[str, dict[str, tuple[int | str, ...]]] = {
    "time": {
        "nanoseconds nanos nsec": ("1e-9",),
        "microseconds micros usec": ("1e-6",),
        "milliseconds millisecond millis millisecs msec msecs ms": ("1e-3",),
        "seconds secs sec": (1,),
        "minutes mins": (60,),
        "hours hrs": (3_600,),
        "days": (86_400,),
        "weeks": (604_800,),
    },
    "data": {
        "bytes": (1,),
        "kilobytes kb": (2**10, 10**3),
        "megabytes mb": (2**20, 10**6),
        "gigabytes gb": (2**30, 10**9),
        "kibibytes kib": (2**10,),
        "mebibytes mib": (2**20,),
        "gibibytes gib": (2**30,),
    },
    "money": {"cents pence": (1,), "dollars usd": (100,), "euros eur": (100,)},
    "length": {
        "millimetres millimeters mm": ("1e-3",),
        "centimetres centimeters cm": ("1e-2",),
        "metres meters": (1,),
        "kilometres kilometers km": (1_000,),
        "inches": ("0.0254",),
        "feet ft": ("0.3048",),
        "miles": ("1609.344",),
    },
    "mass": {"grams": (1,), "kilograms kg": (1_000,), "lbs": ("453.59237",)},
    "share": {"percent pct": (100,), "bps": (1,)},
}
_UNITS = {
    word: Unit(words.split()[0], quantity, tuple(map(Fraction, sizes)))
    for quantity, units in _SIZES.items()
    for words, sizes in units.items()
    for word in words.split()
}
_DURATIONS = "timeout duration delay interval ttl wait age period expiry sleep"
# These end a name as a unit only after a word for what is measured: `timeout_min`, but not `price_min`.
_SHORT_FORMS = {
    "ns": ("nanoseconds", _DURATIONS),
    "us": ("microseconds", _DURATIONS),
    "s": ("seconds", _DURATIONS),
    "min": ("minutes", "timeout ttl sleep"),
    "h": ("hours", _DURATIONS),
    "m": ("metres", "distance radius length height width"),
    "g": ("grams", "weight mass"),
}
# A unit after a number, as in "at most 5 minutes", or after "per", is not the unit of the value.
_MENTION = re.compile(r"(?P<before>\d\s?|\bper |\bin |\bnumber of |\()?(?<![a-z_])(?P<word>[a-z]+)\b")
_ANNOUNCEMENTS = ("in ", "number of ", "(")


def find_unit(name: str, description: str = "") -> Unit | None:
    """Gives the unit that a parameter's name shows, or else the one that its description clearly gives."""
    return _find_unit_in_name(name) or _find_unit_in_description(description)


def find_unit_at(schema: JsonObject, path: FieldPath) -> Unit | None:
    """Gives the unit of the value at a path. The items of a list have the unit of the list."""
    name = next((step for step in reversed(path) if isinstance(step, str)), "")
    description = as_text(keyword_at(schema, path, "description"))
    if not description and path and not isinstance(path[-1], str):
        return find_unit_at(schema, path[:-1])
    return find_unit(name, description)


def compare_units(old: Unit | None, new: Unit | None) -> UnitChange | None:
    """Gives the change between two units. None unless they measure the same quantity in different sizes."""
    if old is None or new is None or old.quantity != new.quantity:
        return None
    if len(old.sizes) == len(new.sizes):
        factors = tuple(old_size / new_size for old_size, new_size in zip(old.sizes, new.sizes, strict=True))
    else:
        factors = tuple(old_size / new_size for old_size in old.sizes for new_size in new.sizes)
    return None if 1 in factors else UnitChange(old, new, factors)


def find_unit_change(
    old_schema: JsonObject, old_path: FieldPath, new_schema: JsonObject, new_path: FieldPath
) -> UnitChange | None:
    """Gives the change of unit between a number in an old schema and its successor in a new one, if any."""
    types = types_at(old_schema, old_path) | types_at(new_schema, new_path)
    if "integer" not in types and "fraction" not in types:
        return None
    return compare_units(find_unit_at(old_schema, old_path), find_unit_at(new_schema, new_path))


def _find_unit_in_name(name: str) -> Unit | None:
    words = split_words(name.replace("iB", "ib"))
    if not words or "per" in words:
        return None
    if words[-1] in _SHORT_FORMS:
        unit, subjects = _SHORT_FORMS[words[-1]]
        if set(words[:-1]) & set(subjects.split()):
            return _UNITS[unit]
    # At the start of a name, an abbreviation is usually something else, as in `kb_id` or `ms_teams`.
    candidates = [word for word in words[:-1] if len(word) > 3] + words[-1:]
    return _choose_only_unit(candidates)


def _find_unit_in_description(description: str) -> Unit | None:
    announced, mentioned = [], []
    for match in _MENTION.finditer(description.lower()):
        if match["before"] in _ANNOUNCEMENTS:
            announced.append(match["word"])
        elif match["before"] is None and (len(match["word"]) > 3 or match["word"] == "ms"):
            mentioned.append(match["word"])
    if any(word in _UNITS for word in announced):
        return _choose_only_unit(announced)
    return _choose_only_unit(mentioned)


def _choose_only_unit(words: list[str]) -> Unit | None:
    units = {_UNITS[word] for word in words if word in _UNITS}
    return units.pop() if len(units) == 1 else None
