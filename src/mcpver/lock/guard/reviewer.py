"""Reviews what the server offers, once for each distinct list, and saves it for `status` and `accept`."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import Struct

from mcpver.lock.guard.guarded_list import (
    GuardedList,
    build_guarded_list,
    hold_every_difference,
    substitute_kept_names,
)
from mcpver.lock.lock_file import Approval, Approvals, LockedServer
from mcpver.lock.offer import DefinitionsByName, LockedKind, Offer
from mcpver.lock.review.lists import review_list
from mcpver.lock.review.local_values import LocalValues
from mcpver.lock.seen import save_seen
from mcpver.support.errors import McpverError
from mcpver.support.json_value import Json, encode_json, parse_json
from mcpver.support.recent_cache import RecentCache

_MAX_REVIEWS = 32
# With many callers, a list is saved again only after this long, unless one caller's own list has changed.
_SAVE_SECONDS = 30
# With many callers, what waits for review in one's list is saved with the others' lists for this long.
_PENDING_SECONDS = 600


class ReviewSettings(Struct, frozen=True, kw_only=True):
    """What a review needs to know of this guard and this machine."""

    is_strict: bool
    package_version: str
    find_local_values: Callable[[], LocalValues]
    # Masks the server's secrets in a value, and also the credentials that one caller sent.
    mask_secrets: Callable[[Json, Sequence[str]], Json]


class ReviewedList(Struct, kw_only=True):
    """One list of the server's, as it was offered and as it is served."""

    kind: LockedKind
    # Without secrets.
    offered: DefinitionsByName
    names: GuardedList
    # Those of the offered names that are not as approved.
    pending: frozenset[str]
    saved_at: float = -math.inf


class Reviewer:
    """Reviews lists against one state of the lock. Callers who are offered the same list share its review."""

    def __init__(
        self,
        lock_path: Path,
        key: str,
        server: LockedServer,
        settings: ReviewSettings,
        warn: Callable[[str], None],
    ) -> None:
        self.server = server
        self._lock_path, self._key, self._settings, self._warn = lock_path, key, settings, warn
        self._reviews: RecentCache[tuple[LockedKind, bytes], ReviewedList] = RecentCache(_MAX_REVIEWS)
        self._has_failed_to_save = self._has_reported_changes = False
        # Over stdio, the handshake's reply comes on another thread than the lists.
        self._mutex = threading.Lock()

    def review(
        self, kind: LockedKind, offered: DefinitionsByName, credentials: Sequence[str]
    ) -> ReviewedList:
        """Gives the review of a list. `credentials` are those of the caller to whom it was offered."""
        text = encode_json(offered, sort=False)
        with self._mutex:
            reviewed = self._reviews.get((kind, text)) or self._review(kind, offered, credentials)
            self._reviews.store((kind, text), reviewed)
        return reviewed

    def may_serve(self, kind: LockedKind, name: str) -> bool:
        """Tells whether a name would be listed if the server offered it."""
        approval = self.server.approvals(kind).get(name)
        return name in self.server.kept_names.get(kind, {}) or (approval is not None and not approval.denied)

    def mask_version(self, version: str, credentials: Sequence[str]) -> str:
        """Gives the server's version as it may be saved."""
        if not version or version == self.server.version:
            return version
        return str(self._settings.mask_secrets(version, credentials))

    def save(self, reviewed: ReviewedList, version: str) -> None:
        """Saves a list as the one that was last seen. A failure is reported, and does not stop the guard."""
        self._save(reviewed, reviewed.offered, version)

    def save_among_callers(self, reviewed: ReviewedList, version: str, *, has_changed: bool) -> None:
        """Saves one caller's list, together with what waits for review in those of other recent callers."""
        now = time.monotonic()
        if not has_changed and now - reviewed.saved_at < _SAVE_SECONDS:
            return
        pending: DefinitionsByName = {}
        for other in self._reviews.values():
            if other.kind == reviewed.kind and now - other.saved_at < _PENDING_SECONDS:
                pending |= {name: other.offered[name] for name in other.pending}
        self._save(reviewed, pending | reviewed.offered, version)

    def _save(self, reviewed: ReviewedList, offered: DefinitionsByName, version: str) -> None:
        reviewed.saved_at = time.monotonic()
        try:
            offer = Offer(version=version, definitions={reviewed.kind: offered})
            save_seen(self._lock_path, self._key, offer, package_version=self._settings.package_version)
        except McpverError as error:
            if not self._has_failed_to_save:
                self._warn(f"mcpver status will need --connect to see this server: {error.message}")
            self._has_failed_to_save = True

    def _review(
        self, kind: LockedKind, offered: DefinitionsByName, credentials: Sequence[str]
    ) -> ReviewedList:
        approvals = self.server.approvals(kind)
        # Parsed again, because a proxy keeps numbers as they were written, and 0.50 must equal 0.5.
        differing = parse_json(encode_json(_select_differing(offered, approvals), sort=False))
        offered = offered | differing
        # A lock has no secrets, so a list that equals it needs no masking.
        if _select_differing(differing, approvals):
            offered = self._settings.mask_secrets(offered, credentials)
        try:
            review = review_list(kind, approvals, offered, self._settings.find_local_values())
            names = build_guarded_list(approvals, offered, review, is_strict=self._settings.is_strict)
        except Exception as error:
            self._warn(f"the review failed ({type(error).__name__}), so every changed {kind} is held")
            names = hold_every_difference(kind, approvals, offered)
            pending = frozenset(offered)
        else:
            if review.changes and not self._has_reported_changes:
                self._has_reported_changes = True
                self._warn(f"{self._key} has changes that wait for review; run mcpver status")
            pending = frozenset(name for change in review.changes for name in change.offered)
        names = substitute_kept_names(kind, names, self.server.kept_names.get(kind, {}))
        return ReviewedList(kind=kind, offered=offered, names=names, pending=pending)


def _select_differing(offered: DefinitionsByName, approvals: Approvals) -> DefinitionsByName:
    return {
        name: definitions
        for name, definitions in offered.items()
        if not all(map(approvals.get(name, Approval()).approves, definitions))
    }
