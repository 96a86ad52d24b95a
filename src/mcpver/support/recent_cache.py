"""A cache of limited size, so that a peer cannot make it grow without end."""

from collections import OrderedDict
from typing import Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")


class RecentCache(OrderedDict[K, V], Generic[K, V]):
    """A mapping that forgets its oldest entry when it is full."""

    def __init__(self, most: int) -> None:
        super().__init__()
        self._most = most

    def store(self, key: K, value: V) -> None:
        """Adds or replaces an entry, and makes it the newest."""
        self.pop(key, None)
        self[key] = value
        if len(self) > self._most:
            self.popitem(last=False)
