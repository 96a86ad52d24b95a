"""Reads the server's lists in a caller's name, and keeps their reviews while they are current."""

import time
from collections.abc import Callable, Sequence
from weakref import WeakKeyDictionary

from msgspec import Struct

from mcpver.lock.guard.guarded_list import GuardedList, GuardedName
from mcpver.lock.guard.handshake import read_server_info
from mcpver.lock.guard.reviewer import ReviewedList, Reviewer
from mcpver.lock.offer import GREETING, LOCKED_SECTIONS, LockedKind, build_greeting, group_definitions
from mcpver.protocol.http_headers import Headers
from mcpver.rewrite.catalogue import Catalogue
from mcpver.rewrite.known_schemas import KnownSchemas
from mcpver.rewrite.server_lists import MayAskServer, read_server_list
from mcpver.support.json_value import JsonObject, as_text

_DEFAULT_LIFETIME_SECONDS = 2
_MAX_LIFETIME_SECONDS = 30
# Listing again before calls may take at most this share of the time, however short the server's `ttlMs` is.
_MAX_LISTING_SHARE = 0.05


class GuardedRequest(Struct, frozen=True, kw_only=True):
    """One request, with its caller and the approvals that hold for it."""

    params: JsonObject
    # The runtime has one for each caller, so it stands for the caller.
    caller: Catalogue
    # None over stdio, where there is only one caller.
    headers: Headers | None
    reviewer: Reviewer
    # Those that reached the server in this caller's name. A sign-in may obtain one while the request runs.
    list_credentials: Callable[[], Sequence[str]]


class _CallerList(Struct, frozen=True, kw_only=True):
    """The list that the server last gave to one caller."""

    reviewed: ReviewedList
    reviewer: Reviewer
    # How many changes the server had announced when it was asked.
    announced_changes: int
    expires_at: float


class CallerLists:
    """The reviewed lists of each caller. A server may give different callers different lists."""

    def __init__(self, known: KnownSchemas, on_silent_change: Callable[[], None]) -> None:
        """`on_silent_change` is told when a caller's list has changed, and the server did not announce it."""
        self._known, self._on_silent_change = known, on_silent_change
        self._lists: WeakKeyDictionary[Catalogue, dict[LockedKind, _CallerList]] = WeakKeyDictionary()
        self._version = ""

    def review_greeting(self, request: GuardedRequest, result: JsonObject) -> GuardedName | None:
        """Reviews what the server says of itself in a handshake. Gives None if nothing of it is approved."""
        self._note_version(request, result)
        greeting = build_greeting(read_server_info(result), result.get("instructions"))
        reviewed = request.reviewer.review("server", {GREETING: [greeting]}, request.list_credentials())
        self._save(request, reviewed, has_changed=False)
        return reviewed.names.get(GREETING)

    def read(self, kind: LockedKind, request: GuardedRequest) -> MayAskServer[GuardedList]:
        """Reads and reviews a list that the caller asked for. Raises ListUnavailableError if there is none."""
        return (yield from self._read(kind, request, is_timed=False)).reviewed.names

    def find_name(
        self, kind: LockedKind, name: str, request: GuardedRequest
    ) -> MayAskServer[GuardedName | None]:
        """Looks a name up in the caller's list, after reading that again if it is not current."""
        old = self._lists.get(request.caller, {}).get(kind)
        if old and self._is_unchanged(old, request) and time.monotonic() < old.expires_at:
            guarded = old.reviewed.names.get(name)
            # An approved name may have come since, as when a call switches on a set of tools.
            if guarded or not request.reviewer.may_serve(kind, name):
                return guarded
        # A first list is not timed, because it may have waited for the server to start.
        new = yield from self._read(kind, request, is_timed=old is not None)
        if old and self._is_unchanged(old, request) and _list_shown(old) != _list_shown(new):
            self._on_silent_change()
        return new.reviewed.names.get(name)

    def _is_unchanged(self, known: _CallerList, request: GuardedRequest) -> bool:
        """Tells whether, since a list was read, the lock is the same and the server has announced no change."""
        return known.reviewer is request.reviewer and known.announced_changes == self._known.changes

    def _read(
        self, kind: LockedKind, request: GuardedRequest, *, is_timed: bool
    ) -> MayAskServer[_CallerList]:
        section, lists = LOCKED_SECTIONS[kind], self._lists.setdefault(request.caller, {})
        # If this reading fails, the earlier list must not be used either.
        old = lists.pop(kind, None)
        announced_changes, started = self._known.changes, time.monotonic()
        listed = yield from read_server_list(section, request.params, self._known)
        listing_seconds = time.monotonic() - started if is_timed else 0
        self._note_version(request, listed.last_result)
        offered = group_definitions(section, listed.definitions)
        reviewed = request.reviewer.review(kind, offered, request.list_credentials())
        self._save(request, reviewed, has_changed=old is not None and old.reviewed is not reviewed)
        lists[kind] = new = _CallerList(
            reviewed=reviewed,
            reviewer=request.reviewer,
            announced_changes=announced_changes,
            expires_at=time.monotonic() + _choose_lifetime(listed.last_result, listing_seconds),
        )
        return new

    def _note_version(self, request: GuardedRequest, result: JsonObject) -> None:
        if version := as_text(read_server_info(result).get("version")):
            self._version = request.reviewer.mask_version(version, request.list_credentials())

    def _save(self, request: GuardedRequest, reviewed: ReviewedList, *, has_changed: bool) -> None:
        if request.headers is None:
            request.reviewer.save(reviewed, self._version)
        else:
            request.reviewer.save_among_callers(reviewed, self._version, has_changed=has_changed)


def _choose_lifetime(result: JsonObject, listing_seconds: float) -> float:
    """Gives the seconds for which calls are judged by a list."""
    ttl_ms = result.get("ttlMs")
    lifetime: float = _DEFAULT_LIFETIME_SECONDS
    if isinstance(ttl_ms, int | float) and ttl_ms >= 0:
        lifetime = min(ttl_ms, 1000 * _MAX_LIFETIME_SECONDS) / 1000
    return min(max(lifetime, listing_seconds / _MAX_LISTING_SHARE), _MAX_LIFETIME_SECONDS)


def _list_shown(known: _CallerList) -> dict[str, JsonObject]:
    return {name: guarded.shown for name, guarded in known.reviewed.names.items()}
