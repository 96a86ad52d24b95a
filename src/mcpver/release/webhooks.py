"""Posts one message to a webhook. A URL may itself be the secret, so no error repeats it."""

import hmac
import json
import time
from base64 import b64decode, b64encode
from contextlib import suppress
from urllib.parse import urlsplit

from mcpver.support.about import USER_AGENT
from mcpver.support.errors import McpverError
from mcpver.support.json_value import JsonObject

_TIMEOUT_SECONDS = 15
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def check_url(url: str) -> None:
    """Raises McpverError unless the URL is https, or http on loopback."""
    try:
        parts = urlsplit(url)
    except ValueError:
        parts = urlsplit("")
    if not parts.hostname or parts.scheme not in ("http", "https"):
        raise McpverError("its URL is not valid; write it as https://HOST/PATH")
    if parts.scheme == "http" and parts.hostname not in _LOOPBACK:
        raise McpverError("its URL is not encrypted; use https")


def signing_key(secret: str) -> bytes:
    """Decode a secret, which Standard Webhooks writes as whsec_ and the key in base64.

    Other text is refused: the official verifiers would decode it as base64, and other receivers would not.
    """
    if not secret.startswith("whsec_"):
        raise McpverError("its secret does not start with whsec_; write it as whsec_ and the key in base64")
    encoded = secret.removeprefix("whsec_")
    padding = "=" * (-len(encoded) % 4)
    with suppress(ValueError):
        if key := b64decode(encoded + padding, validate=True):
            return key
    raise McpverError("its secret starts with whsec_, but the rest is no key in base64")


def post_message(
    url: str, message: JsonObject, message_id: str, key: bytes | None, timeout: float | None
) -> None:
    """Posts a message, signed as Standard Webhooks says if there is a key.

    A redirect counts as a failure, because the message must not go anywhere else.
    """
    import httpx2

    body = json.dumps(message).encode()
    headers = {"Content-Type": "application/json", "User-Agent": USER_AGENT}
    if key:
        sent_at = str(int(time.time()))
        signature = b64encode(hmac.digest(key, f"{message_id}.{sent_at}.".encode() + body, "sha256")).decode()
        headers |= {
            "webhook-id": message_id,
            "webhook-timestamp": sent_at,
            "webhook-signature": f"v1,{signature}",
        }
    try:
        with httpx2.stream(
            "POST", url, content=body, headers=headers, timeout=timeout or _TIMEOUT_SECONDS
        ) as response:
            if not response.is_success:
                raise McpverError(f"it answered HTTP {response.status_code}")
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise McpverError(f"the request failed ({type(error).__name__})") from None
