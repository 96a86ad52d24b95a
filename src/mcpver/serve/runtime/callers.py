"""Who is calling: which client program, and which integrator."""

import hashlib
import hmac
from collections.abc import Mapping

from msgspec import Struct

from mcpver.support.errors import McpverError
from mcpver.support.json_value import Json, as_object, as_text
from mcpver.support.secrets.credentials import is_secret_name, list_credential_parts, remove_scheme

_MAX_LABEL = 64


class CallerLabeller(Struct, frozen=True):
    """By a header's value as it is, or with a `key`, by a hash of it that only the key's holder can repeat."""

    header: str | None = None
    key: bytes | None = None

    def __post_init__(self) -> None:
        if self.header and is_secret_name(self.header) and not self.key:
            raise McpverError(
                f"the header {self.header} holds a credential, and cannot be a label as it is; "
                "have it hashed with --caller-key-env, or usage.caller_key_env"
            )

    def label(self, headers: Mapping[str, str]) -> str:
        value = headers.get((self.header or "authorization").lower(), "") if self.header or self.key else ""
        return self.hashed(value) if self.key and value else clean_label(value)

    def hashed(self, credential: str) -> str:
        assert self.key
        # The token, with or without its scheme.
        token = remove_scheme(credential).encode(errors="replace")
        return f"k:{hmac.new(self.key, token, hashlib.sha256).hexdigest()[:16]}"


def read_client_name(info: Json) -> str:
    return clean_label(as_text(as_object(info).get("name")))


def list_credentials(headers: Mapping[str, str]) -> tuple[str, ...]:
    """List the credentials that a caller sent, so that a recording can leave them out."""
    secret_headers = [(name, value) for name, value in headers.items() if is_secret_name(name)]
    return tuple(part for name, value in secret_headers for part in list_credential_parts(name, value))


def clean_label(label: str) -> str:
    label = label[:_MAX_LABEL].strip()
    return label if label.isprintable() else "".join(char if char.isprintable() else "?" for char in label)
