"""Computes fingerprints, and finds the one that a user means by its first digits."""

import re

# This is the function that hashlib.blake2b names. Importing hashlib also loads OpenSSL, which takes about 6 ms.
from _blake2 import blake2b
from collections.abc import Iterable

from mcpver.support.errors import McpverError
from mcpver.support.phrasing import join_names, show_value

_SHORTEST_PREFIX = 4
# Someone else's server could otherwise find a second definition whose fingerprint starts with the same digits.
SHORTEST_PREFIX_IN_LOCK = 8


def compute_fingerprint(change: bytes) -> str:
    """Hashes the description of a change into the fingerprint that sign-offs name."""
    return blake2b(change, digest_size=16).hexdigest()


def complete_fingerprint(written: str, known: Iterable[str], shortest: int = _SHORTEST_PREFIX) -> str | None:
    """Gives the known fingerprint that starts so, if there is one. Raises McpverError if several do."""
    prefix = written.lower().rstrip("…")
    if not re.fullmatch(f"[0-9a-f]{{{shortest},}}", prefix):
        raise McpverError(
            f"{show_value(prefix)} is no fingerprint; give at least {shortest} of its hex digits"
        )
    matches = [fingerprint for fingerprint in dict.fromkeys(known) if fingerprint.startswith(prefix)]
    if len(matches) > 1:
        raise McpverError(
            f"{prefix} could be {join_names([match[:12] for match in matches])}; give more digits"
        )
    return matches[0] if matches else None
