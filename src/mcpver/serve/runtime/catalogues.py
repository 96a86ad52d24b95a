"""Keeps each caller's list apart from the others', where one runtime has many callers."""

import re
import time
from functools import lru_cache
from typing import NamedTuple

from mcpver.findings.fingerprints import compute_fingerprint
from mcpver.protocol.http_headers import Headers
from mcpver.rewrite.catalogue import Catalogue
from mcpver.rewrite.view import NameView
from mcpver.support.recent_cache import RecentCache

_MAX_CALLERS = 1_000
# A server can be deployed anew without telling anyone that its list has changed.
_LIFETIME_SECONDS = 30
# Headers that describe one message. Any other header may be what the server tells its callers apart by.
_PER_MESSAGE_HEADERS = re.compile(
    r"accept(-encoding)?|content-.*|connection|transfer-encoding|last-event-id|mcp-(method|name|param-.*)"
    r"|traceparent|tracestate|b3|x-b3-.*|sentry-trace|x-amzn-trace-id|x-cloud-trace-context|cf-ray"
    r"|(x-)?(request|correlation)-id"
)


class _CachedCatalogue(NamedTuple):
    catalogue: Catalogue
    expires_at: float


class CallerCatalogues:
    """The catalogue of each recent caller."""

    def __init__(self) -> None:
        self._lists: RecentCache[tuple[NameView, str], _CachedCatalogue] = RecentCache(_MAX_CALLERS)
        self._only_lists: dict[NameView, Catalogue] = {}

    def find_for_only_client(self, view: NameView) -> Catalogue:
        """Returns the catalogue of a stdio proxy's one client. It holds until the server announces a change."""
        if view not in self._only_lists:
            self._only_lists[view] = Catalogue(view)
        return self._only_lists[view]

    def find(self, view: NameView, headers: Headers, query: str) -> Catalogue:
        """Returns the catalogue of the caller who sent these. It is empty for a new caller, and once it expires."""
        identity = [(name, value) for name, value in headers.items() if _may_identify_caller(name)]
        # Hashed, so that no credential is kept.
        key = (view, compute_fingerprint(ascii((identity, query)).encode()))
        known, now = self._lists.get(key), time.monotonic()
        if known is None or now > known.expires_at:
            known = _CachedCatalogue(Catalogue(view), now + _LIFETIME_SECONDS)
            self._lists.store(key, known)
        return known.catalogue


@lru_cache(maxsize=256)
def _may_identify_caller(header: str) -> bool:
    return not _PER_MESSAGE_HEADERS.fullmatch(header)
