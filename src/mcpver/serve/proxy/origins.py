"""Keeps web pages away from a listener. The server behind it sees only the proxy, so it cannot."""

import ipaddress
import re
from collections.abc import Iterable
from functools import lru_cache

from mcpver.support.errors import McpverError

_ORIGIN = re.compile(r"([a-z][a-z\d+.-]*)://([\w.-]+|\[[\da-f:.]+\])(:\d+)?", re.ASCII)
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}


class OriginCheck:
    """Checks the Host and Origin headers of requests against the allowed origins."""

    def __init__(self, host: str, allowed: Iterable[str]) -> None:
        self._is_local = is_loopback(host)
        self.find_refusal = lru_cache(64)(self._find_refusal)
        self._allowed, self._hosts = set(), set()
        for origin in allowed:
            parts = _ORIGIN.fullmatch(origin.lower().rstrip("/"))
            if not parts:
                raise McpverError("--allow-origin takes a scheme and a host, such as https://app.example.com")
            self._allowed.add(parts[0].removesuffix(_DEFAULT_PORTS.get(parts[1], "")))
            self._hosts.add(parts[2])

    def _find_refusal(self, host: str | None, origin: str | None) -> str | None:
        """Returns why a request is refused, or None if it is allowed."""
        # A page whose name is made to point at loopback sends no Origin with a GET, but its Host gives it away.
        name = re.sub(r":\d*$", "", (host or "localhost").lower())
        if self._is_local and not is_loopback(name) and name not in self._hosts:
            return "this Host is not allowed; to allow it, start the proxy with --allow-origin"
        if origin is None or origin.lower() in self._allowed:
            return None
        parts = _ORIGIN.fullmatch(origin.lower())
        if self._is_local and parts and is_loopback(parts[2]):
            return None
        return "this Origin is not allowed; to allow it, start the proxy with --allow-origin"


def is_loopback(host: str) -> bool:
    """Whether a host name or address means this machine."""
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"
