"""Asks a hosted server whether it has an OAuth sign-in, in the places where a client looks for one."""

from http import HTTPStatus
from urllib.parse import urljoin, urlsplit

import httpx2

from mcpver.support.about import USER_AGENT

_TIMEOUT_SECONDS = 5
_ABSENT = (HTTPStatus.BAD_REQUEST, HTTPStatus.NOT_FOUND, HTTPStatus.METHOD_NOT_ALLOWED)


def has_sign_in(url: str) -> bool | None:
    """Tells whether the server publishes OAuth metadata. Gives None if its answers do not show that."""
    resource = "/.well-known/oauth-protected-resource"
    paths = (resource + urlsplit(url).path.rstrip("/"), resource, "/.well-known/oauth-authorization-server")
    try:
        with httpx2.Client(headers={"User-Agent": USER_AGENT}, timeout=_TIMEOUT_SECONDS) as client:
            answers = {_has_document(client, urljoin(url, path)) for path in dict.fromkeys(paths)}
    except (httpx2.HTTPError, httpx2.InvalidURL):
        return None
    if True in answers:
        return True
    return None if None in answers else False


def _has_document(client: httpx2.Client, url: str) -> bool | None:
    with client.stream("GET", url) as response:
        if response.is_success:
            # Some hosts answer every path with a page.
            return "json" in response.headers.get("Content-Type", "")
        return False if response.status_code in _ABSENT else None
