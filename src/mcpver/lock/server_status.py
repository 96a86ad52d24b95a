"""What `status` found out about one server."""

from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from mcpver.lock.lock_file import LockedServer
from mcpver.lock.offer import Offer
from mcpver.lock.review.change import PendingChange
from mcpver.support.errors import McpverError


class LastSeen(NamedTuple):
    """When an offer that was not read just now was seen, and by whom."""

    time: datetime
    observer: str


class GuardCoverage(Struct, frozen=True, kw_only=True):
    """Which of the clients' entries for a server have a guard. Each entry is named by its place."""

    guarded: tuple[str, ...] = ()
    unguarded: tuple[str, ...] = ()
    # One of the guards holds every change.
    is_strict: bool = False

    @property
    def is_only_watched(self) -> bool:
        """Whether every known client gets the server as it is, so that nothing is really held."""
        return bool(self.unguarded) and not self.guarded


class ServerStatus(Struct, frozen=True, kw_only=True):
    """A server, compared with its lock."""

    key: str
    lock_path: Path
    # None if it is not locked.
    locked: LockedServer | None
    guards: GuardCoverage = GuardCoverage()
    # Empty if nothing is known.
    offer: Offer = Offer()
    # None if the offer was read just now.
    last_seen: LastSeen | None = None
    changes: list[PendingChange] = []
    # Why it could not be checked. It may still have changes, from what was seen earlier.
    problem: McpverError | None = None
