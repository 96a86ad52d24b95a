"""`cast` between an ISO date or time and a Unix time."""

import re
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from typing import Literal, TypeAlias

from mcpver.migrations.steps.numbers import to_fraction
from mcpver.migrations.steps.step import Step, ValueStep
from mcpver.support.json_value import Json, JsonObject, is_number

TimeUnit: TypeAlias = Literal["s", "ms"]
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# How many decimals of a second each unit holds.
DECIMAL_PLACES = {"s": 0, "ms": 3}
_UNIT_NAMES = {"s": "seconds", "ms": "milliseconds"}
_HOURS = r"(?:[01]\d|2[0-3])"
# Its groups are the date, the time, the decimals and the zone. The shim runs it too, so they have no names.
ISO_TIME = re.compile(
    r"((?!0000)\d{4}-\d\d-\d\d)"
    rf"(?:[T ]({_HOURS}:[0-5]\d(?::[0-5]\d)?)(?:(?<=:\d\d:\d\d)\.(\d{{1,30}}))?(Z|[+-]{_HOURS}:?[0-5]\d)?)?",
    re.ASCII,
)


class ToUnix(ValueStep, frozen=True, kw_only=True):
    """Turns an ISO time into a whole number of units. A date counts from its midnight in UTC.

    `is_date` says that the old values are dates, which the inverse must restore.
    """

    unit: TimeUnit
    is_date: bool = False

    def convert(self, value: Json) -> Json:
        if not isinstance(value, str):
            return value
        match = ISO_TIME.fullmatch(value.upper())
        try:
            moment = datetime.fromisoformat(match[0] if match else "")
        except ValueError:
            raise self.refuse("no_time") from None
        assert match
        _, time, decimals, zone = match.groups()
        if time and not zone:
            raise self.refuse("no_zone")
        whole = moment.replace(microsecond=0, tzinfo=moment.tzinfo or UTC) - _EPOCH
        seconds = whole // timedelta(seconds=1) + Fraction(f"0.{decimals or 0}")
        units = seconds * 10 ** DECIMAL_PLACES[self.unit]
        if units.denominator != 1:
            raise self.refuse("inexact")
        return units.numerator

    @property
    def reasons(self) -> dict[str, str]:
        return {
            "no_time": "is not an ISO date or time, such as 2027-06-01T12:00:00Z",
            "no_zone": "names no time zone; add one, as in 2027-06-01T12:00:00Z",
            "inexact": f"is more exact than whole {_UNIT_NAMES[self.unit]}",
        }

    def convert_node(self, node: JsonObject) -> JsonObject:
        return {"type": "integer"} if node.get("type", "string") == "string" else node

    def inverse(self) -> Step:
        return FromUnix(self.path, unit=self.unit, is_date=self.is_date)

    def describe(self) -> str:
        return f"{self.place} is now a Unix time in {_UNIT_NAMES[self.unit]}"


class FromUnix(ValueStep, frozen=True, kw_only=True):
    """Turns a Unix time into an ISO time in UTC, or with `is_date` into a date."""

    unit: TimeUnit
    is_date: bool = False

    def convert(self, value: Json) -> Json:
        if not is_number(value):
            return value
        moment = self._read_moment(value)
        if self.is_date:
            if moment.time() != _EPOCH.time():
                raise self.refuse("no_midnight")
            return moment.date().isoformat()
        precision = "milliseconds" if moment.microsecond and moment.microsecond % 1_000 == 0 else "auto"
        return moment.isoformat(timespec=precision).replace("+00:00", "Z")

    @property
    def reasons(self) -> dict[str, str]:
        return {
            "inexact": "is more exact than a microsecond",
            "out_of_range": "is outside the years 1 to 9999",
            "no_midnight": "is not a midnight in UTC, so no date can stand for it",
        }

    def convert_node(self, node: JsonObject) -> JsonObject:
        if node.get("type", "number") not in ("integer", "number"):
            return node
        return {"type": "string", "format": "date" if self.is_date else "date-time"}

    def inverse(self) -> Step:
        return ToUnix(self.path, unit=self.unit)

    def describe(self) -> str:
        return f"{self.place} is now an ISO {'date' if self.is_date else 'time'}"

    def _read_moment(self, number: Json) -> datetime:
        units = to_fraction(number)
        microseconds = None if units is None else units * 10 ** (6 - DECIMAL_PLACES[self.unit])
        if microseconds is None or microseconds.denominator != 1:
            raise self.refuse("inexact")
        try:
            return _EPOCH + timedelta(microseconds=microseconds.numerator)
        except OverflowError:
            raise self.refuse("out_of_range") from None
