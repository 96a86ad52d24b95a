"""Finds changed dates and numbers in a sentence that is otherwise as it was."""

import re

from mcpver.replay.field_kinds import DATE, ID_IN_TEXT
from mcpver.replay.results.drift.dates import DateObserver
from mcpver.replay.results.drift.scales import ScaleObserver
from mcpver.replay.results.evidence import DraftFinding, ResultPair

_NUMBER = re.compile(r"(?<![\w.-])\d{1,15}(?:\.\d{1,15})?(?![\w-]|\.\d)")
_LONGEST = 2_000
_MOST_NUMBERS = 8


class ProseObserver:
    """Watches the dates in one text field, and each of its numbers by position."""

    def __init__(self) -> None:
        self._dates = DateObserver("")
        self._numbers = [ScaleObserver("") for _ in range(_MOST_NUMBERS)]

    def observe(self, old: str, new: str, pair: ResultPair) -> None:
        """Takes in the text of one call."""
        if len(old) > _LONGEST or len(new) > _LONGEST:
            return
        (words, dates, numbers), (new_words, new_dates, new_numbers) = (
            _split_sentence(old),
            _split_sentence(new),
        )
        if words == new_words:
            self._dates.observe(dates, new_dates, pair)
            for slot, old_number, new_number in zip(self._numbers, numbers, new_numbers, strict=False):
                slot.observe([old_number], [new_number], pair)

    def conclude(self) -> DraftFinding | None:
        """Returns the first finding on a date format or on a number's unit."""
        return self._dates.conclude() or next(filter(None, (slot.conclude() for slot in self._numbers)), None)


def _split_sentence(text: str) -> tuple[str, list[str], list[float]]:
    """Returns the text with placeholders for its dates, numbers and ids, then the dates, then the numbers."""
    undated = DATE.sub("\0", text)
    numbers = [float(number) for number in _NUMBER.findall(undated)]
    return (
        ID_IN_TEXT.sub("\2", _NUMBER.sub("\1", undated)),
        [date[0] for date in DATE.finditer(text)],
        numbers,
    )
