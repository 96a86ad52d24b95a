"""Keeps each caller's list apart from the others', where one runtime has many callers."""

import hashlib
import re
import time
from functools import lru_cache

from mcpver.protocol.headers import Headers
from mcpver.rewrite.catalogue import Catalogue
from mcpver.rewrite.view import NameView
from mcpver.support.recent_cache import RecentCache

_MAX_CALLERS = 1_000
# A server can be deployed anew without telling anyone that its list has changed.
_LIFETIME_SECONDS = 30
# Headers that describe one message. Any other header may be what the server tells its callers apart by.
_OF_ONE_MESSAGE = re.compile(
    r"accept(-encoding)?|content-.*|connection|transfer-encoding|last-event-id|mcp-(method|name|param-.*)"
    r"|traceparent|tracestate|b3|x-b3-.*|sentry-trace|x-amzn-trace-id|x-cloud-trace-context|cf-ray"
    r"|(x-)?(request|correlation)-id"
)


class CallerCatalogues:
    def __init__(self) -> None:
        self._lists: RecentCache[tuple[NameView, bytes], tuple[Catalogue, float]] = RecentCache(_MAX_CALLERS)
        self._only_lists: dict[NameView, Catalogue] = {}

    def find_only(self, view: NameView) -> Catalogue:
        """The list of a stdio proxy's one client, which holds until the server announces a change."""
        if view not in self._only_lists:
            self._only_lists[view] = Catalogue(view)
        return self._only_lists[view]

    def find(self, view: NameView, headers: Headers, query: str) -> Catalogue:
        """The list of the caller who sent these. It is an empty one for a new caller, or after some time."""
        own = [header for header in headers.items() if _may_identify_caller(header[0])]
        # Hashed, so that no credential is kept.
        key = (view, hashlib.sha256(ascii((own, query)).encode()).digest())
        known, now = self._lists.get(key), time.monotonic()
        if known is None or now > known[1]:
            known = (Catalogue(view), now + _LIFETIME_SECONDS)
            self._lists.store(key, known)
        return known[0]


@lru_cache(maxsize=256)
def _may_identify_caller(header: str) -> bool:
    return not _OF_ONE_MESSAGE.fullmatch(header)
