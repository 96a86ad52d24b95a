"""Memory that a peer cannot make grow."""

from collections import OrderedDict
from typing import Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")


class RecentCache(OrderedDict[K, V], Generic[K, V]):
    """Forgets what was stored longest ago."""

    def __init__(self, most: int) -> None:
        super().__init__()
        self._most = most

    def store(self, key: K, value: V) -> None:
        self.pop(key, None)
        self[key] = value
        if len(self) > self._most:
            self.popitem(last=False)
