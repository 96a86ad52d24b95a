"""Decides whether a drop in right answers is more than chance."""

from itertools import count
from math import comb, sqrt

from msgspec import Struct

from mcpver.support.errors import McpverError

# The most that a whole run may raise a false alarm, however many prompts it has.
FALSE_ALARM_RATE = 0.05
_LOOKS = 3


class TrialSchedule(Struct, frozen=True):
    """When to test a prompt for a drop, and how strictly."""

    # The numbers of trials, on each side, at which a drop is tested.
    looks: tuple[int, ...]
    # A drop is real where chance would give it at most this often.
    threshold: float


def chance_of_drop(old_hits: int, new_hits: int, trials: int) -> float:
    """Fisher's exact test, one-sided: how often two equal sides would split their hits this unevenly."""
    hits = old_hits + new_hits
    splits = sum(comb(trials, own) * comb(trials, hits - own) for own in range(new_hits + 1))
    return splits / comb(2 * trials, hits)


def schedule_trials(tests: int, most_trials: int) -> TrialSchedule:
    """Shares the false-alarm rate out among all tests and looks (Bonferroni)."""
    shared = FALSE_ALARM_RATE / max(tests, 1)
    first = _fewest_trials(shared / _LOOKS)
    if first + _LOOKS - 1 <= most_trials:
        # Each look has the same multiple of the trials of the one before.
        return TrialSchedule((first, round(sqrt(first * most_trials)), most_trials), shared / _LOOKS)
    if most_trials < (fewest := _fewest_trials(shared)):
        raise McpverError(
            f"with these prompts, no drop in {most_trials} trials could be told from chance; "
            f"set --trials to {fewest} or more"
        )
    return TrialSchedule((most_trials,), shared)


def _fewest_trials(threshold: float) -> int:
    """Returns the fewest trials in which a fall from always right to never right would be significant."""
    return next(trials for trials in count(1) if chance_of_drop(trials, 0, trials) <= threshold)
