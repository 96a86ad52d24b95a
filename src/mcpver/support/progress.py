"""Keeps a list of the long work that is under way. It writes nothing: the command line shows it on a terminal."""

import threading
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")


class Activity:
    """A piece of work that a user may have to wait for. Its label may hold untrusted text."""

    def __init__(self, label: str, total: int | None) -> None:
        self.label = label
        self.total = total
        self.done = 0

    def describe(self) -> str:
        """Says what it is, and how far it has come."""
        if self.total:
            return f"[{self.done:,}/{self.total:,}] {self.label}"
        return f"[{self.done:,}] {self.label}" if self.done else self.label


# Those of the main thread, in the order in which they began. It speaks for the threads that it waits for.
_activities: list[Activity] = []


@contextmanager
def working_on(label: str, total: int | None = None) -> Iterator[Activity]:
    """Lists an activity for the length of the block. It has `total` steps, if that is known."""
    activity = Activity(label, total)
    if threading.current_thread() is not threading.main_thread():
        yield activity
        return
    _activities.append(activity)
    try:
        yield activity
    finally:
        _activities.remove(activity)


def track(items: Iterable[T], label: str) -> Iterator[T]:
    """Gives the items, and lists the loop over them as an activity."""
    with working_on(label, len(items) if isinstance(items, Sized) else None) as activity:
        for item in items:
            yield item
            activity.done += 1


def describe_progress() -> str | None:
    """Describes the activity that began first, since the later ones are mostly its parts. None if there is none."""
    return next((activity.describe() for activity in _activities), None)
