"""Exact arithmetic on JSON numbers, so that 19.99 times 100 is 1999."""

from decimal import Decimal, Inexact, localcontext
from fractions import Fraction

from mcpver.support.json_value import Json, encode_json, parse_json_exactly

# Beyond this a number means nothing to a server, and would only cost time to write out.
_MAX_DIGITS = 400


def to_fraction(number: Json) -> Fraction | None:
    """Reads a number as it was written. None if it is infinite, not a number or absurdly long."""
    if type(number) is int and abs(number) < 10**_MAX_DIGITS:
        return Fraction(number)
    text = encode_json(number).decode()
    if len(text) > _MAX_DIGITS or not text[-1].isdigit():
        return None
    decimal = Decimal(text)
    if decimal.is_zero():
        return Fraction(0)
    return Fraction(decimal) if abs(decimal.adjusted()) <= _MAX_DIGITS else None


def from_fraction(fraction: Fraction) -> Json:
    """Gives the JSON number with exactly this value, or None if its decimals never end."""
    if fraction.denominator == 1:
        return fraction.numerator
    with localcontext(prec=4 * _MAX_DIGITS) as context:
        context.traps[Inexact] = True
        try:
            text = f"{Decimal(fraction.numerator) / Decimal(fraction.denominator):f}"
        except Inexact:
            return None
    return read_number(text)


def write_number(number: Json) -> str:
    """Spells a number by its value alone, as JavaScript does: 7.0 is "7", 1.50 is "1.5" and 1e-07 is "1e-7"."""
    fraction = to_fraction(number)
    if fraction is None:
        return encode_json(number).decode()
    with localcontext(prec=4 * _MAX_DIGITS):
        return str(Decimal(fraction.numerator) / Decimal(fraction.denominator)).lower()


def read_number(text: str) -> Json:
    """Reads the text of a JSON number. It is a plain float unless that would change its value."""
    if text.lstrip("-").isdecimal() or Decimal(repr(float(text))) != Decimal(text):
        return parse_json_exactly(text.encode())
    return float(text)
