"""Dates as people write them."""

import re
from contextlib import suppress
from datetime import date, datetime

from mcpver.support.phrasing import show_value

_SPELLINGS = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y", "%d-%b-%Y")


def parse_date(text: str) -> date:
    """Raises ValueError, with the remedy, for what is no date or could be two."""
    text = " ".join(text.replace(",", " ").split())
    with suppress(ValueError):
        return datetime.fromisoformat(text).date()
    for spelling in _SPELLINGS:
        with suppress(ValueError):
            return datetime.strptime(text, spelling).date()
    is_unordered = re.fullmatch(r"\d\d?[-/.]\d\d?[-/.]\d{2,4}", text)
    problem = "does not say which number is the month" if is_unordered else "is not a date"
    raise ValueError(f"{show_value(text)} {problem}; write it as year-month-day, such as 2027-06-01")
