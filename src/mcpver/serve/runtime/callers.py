"""Who is calling: which client program, and which integrator."""

from collections.abc import Mapping

from msgspec import Struct

from mcpver.support.errors import McpverError
from mcpver.support.json_value import Json, as_object, as_text
from mcpver.support.secrets.credentials import is_secret_name, list_credential_parts, remove_scheme

_MAX_LABEL = 64


class CallerLabeller(Struct, frozen=True):
    """Labels callers by a header's value, or with a `key`, by a hash that only the key's holder can repeat."""

    header: str | None = None
    key: bytes | None = None

    def __post_init__(self) -> None:
        if self.header and is_secret_name(self.header) and not self.key:
            raise McpverError(
                f"the header {self.header} holds a credential, and cannot be a label as it is; "
                "have it hashed with --caller-key-env, or usage.caller_key_env"
            )

    def label(self, headers: Mapping[str, str]) -> str:
        """Returns the label of the caller who sent these headers. It is empty if callers are not labelled."""
        if not self.header and not self.key:
            return ""
        value = headers.get((self.header or "authorization").lower(), "")
        if self.key and value:
            return self.hash_credential(value)
        return clean_label(value)

    def hash_credential(self, credential: str) -> str:
        """Returns the label of a credential. It is the same with or without a scheme such as `Bearer`."""
        import hmac

        assert self.key
        token = remove_scheme(credential).encode(errors="replace")
        return f"k:{hmac.new(self.key, token, 'sha256').hexdigest()[:16]}"


def read_client_name(info: Json) -> str:
    """Returns the name of the client program in a `clientInfo`."""
    return clean_label(as_text(as_object(info).get("name")))


def list_credentials(headers: Mapping[str, str]) -> tuple[str, ...]:
    """List the credentials that a caller sent, so that a recording can leave them out."""
    secret_headers = [(name, value) for name, value in headers.items() if is_secret_name(name)]
    return tuple(part for name, value in secret_headers for part in list_credential_parts(name, value))


def read_user_agent(headers: Mapping[str, str]) -> str:
    """Returns the name of the client program in the User-Agent header, without its version."""
    return clean_label(headers.get("user-agent", "").partition("/")[0])


def clean_label(label: str) -> str:
    """Makes text that a caller chose short and printable."""
    label = label[:_MAX_LABEL].strip()
    return label if label.isprintable() else "".join(char if char.isprintable() else "?" for char in label)
