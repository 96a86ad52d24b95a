"""`scale`: multiplies a number, exactly."""

from fractions import Fraction

from msgspec.structs import replace

from mcpver.migrations.steps.numbers import from_fraction, to_fraction
from mcpver.migrations.steps.step import Step, ValueStep
from mcpver.support.json_value import Json, JsonObject, is_number

_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
# Generators give every integer this bound, which says nothing about its unit.
_LARGEST_SAFE_INTEGER = 2**53 - 1


class Scale(ValueStep, frozen=True, kw_only=True):
    """Multiplies by a positive factor. With `to_integer`, a product with a fraction is refused."""

    factor: Fraction
    from_integer: bool = False
    to_integer: bool = False

    def convert(self, value: Json) -> Json:
        if not is_number(value):
            raise self.refuse("no_number")
        product = self._multiply(value)
        if product is None:
            raise self.refuse("inexact")
        if self.to_integer and not isinstance(product, int):
            raise self.refuse("fraction")
        return product

    @property
    def reasons(self) -> dict[str, str]:
        return {
            "no_number": "must be a number",
            "inexact": f"cannot be {self._operation} exactly",
            "fraction": f"is no whole number once it is {self._operation}",
        }

    def convert_node(self, node: JsonObject) -> JsonObject:
        stays_whole = node.get("type") == "integer" and self.factor.denominator == 1
        converted: JsonObject = {"type": "integer" if self.to_integer or stays_whole else "number"}
        for keyword in _BOUNDS:
            bound: Json = node.get(keyword)
            if is_number(bound) and abs(bound) != _LARGEST_SAFE_INTEGER:
                bound = self._multiply(bound)
            if is_number(bound):
                converted[keyword] = bound
        return converted

    def inverse(self) -> Step:
        return replace(
            self, factor=1 / self.factor, from_integer=self.to_integer, to_integer=self.from_integer
        )

    def describe(self) -> str:
        return f"{self.place} is {self._operation}"

    @property
    def _operation(self) -> str:
        if self.factor.numerator == 1:
            return f"divided by {self.factor.denominator}"
        return f"multiplied by {from_fraction(self.factor) or self.factor}"

    def _multiply(self, number: Json) -> Json:
        if type(number) is int and self.factor.denominator == 1:
            return number * self.factor.numerator
        fraction = to_fraction(number)
        return None if fraction is None else from_fraction(fraction * self.factor)
