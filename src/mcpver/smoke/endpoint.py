"""Reads `--model` and `--base-url`: which model, where, and with which key."""

import re
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from msgspec import Struct

from mcpver.support.errors import McpverError, did_you_mean
from mcpver.support.secrets.credentials import REDACTED


class _ProviderVariables(NamedTuple):
    """The environment variables that a provider's own SDK reads."""

    keys: tuple[str, ...]
    url: str = ""


_VARIABLES = {
    "openai": _ProviderVariables(keys=("OPENAI_API_KEY",), url="OPENAI_BASE_URL"),
    "anthropic": _ProviderVariables(keys=("ANTHROPIC_API_KEY",), url="ANTHROPIC_BASE_URL"),
    "gemini": _ProviderVariables(keys=("GEMINI_API_KEY", "GOOGLE_API_KEY"), url="GOOGLE_GEMINI_BASE_URL"),
    "ollama": _ProviderVariables(keys=("OLLAMA_API_KEY",), url="OLLAMA_HOST"),
    "compatible": _ProviderVariables(keys=("OPENAI_COMPATIBLE_API_KEY",)),
}
_OLLAMA_PORT = 11434


class ModelEndpoint(Struct, frozen=True):
    """A chat model, with its address and key. Its repr shows neither."""

    provider: str
    name: str
    # None for the provider's own.
    url: str | None
    key: str | None

    def __repr__(self) -> str:
        return f"{self.provider}:{self.name}"

    @property
    def key_variable(self) -> str:
        """The environment variable that the user should put the key in."""
        return _VARIABLES[self.provider].keys[0]

    def mask_secrets(self, text: str, shortest: int) -> str:
        """Removes the key, and any credential in the URL, from a text. Those under `shortest` characters
        stay.
        """
        parts = urlsplit(self.url or "")
        secrets = [self.key or "", parts.password or "", *re.findall("=([^&]*)", parts.query)]
        for secret in (*secrets, *map(unquote, secrets)):
            if len(secret) >= shortest:
                text = text.replace(secret, REDACTED)
        return text


def parse_endpoint(model: str, base_url: str | None, environment: Mapping[str, str]) -> ModelEndpoint:
    """Reads PROVIDER:NAME, and finds the URL and the key. Raises McpverError if one is missing or invalid."""
    provider, _, name = model.partition(":")
    if not name:
        raise McpverError(f"write the model as PROVIDER:NAME, with one of {', '.join(_VARIABLES)}")
    if provider not in _VARIABLES:
        hint = did_you_mean(provider.lower(), _VARIABLES) or (
            f"; use one of {', '.join(_VARIABLES)}, the last with --base-url"
        )
        raise McpverError(f"there is no provider {provider[:40]}{hint}")
    key_variables, url_variable = _VARIABLES[provider]
    key = next(filter(None, (environment.get(variable, "").strip() for variable in key_variables)), None)
    url = base_url or environment.get(url_variable) or None
    if provider == "ollama":
        url = _ollama_url(url or "localhost")
    if url:
        _check_url(url)
    elif provider == "compatible":
        raise McpverError("a compatible model needs its URL; pass --base-url, which often ends in /v1")
    elif not key:
        raise McpverError(f"{provider} needs a key; export {key_variables[0]}")
    if key and not (key.isascii() and key.isprintable()):
        raise McpverError(f"{key_variables[0]} holds characters that no key has; export it again")
    return ModelEndpoint(provider, name, url, key)


def _ollama_url(host: str) -> str:
    """Returns the URL of Ollama's OpenAI-compatible API. Ollama's own client drops parts of a schema."""
    if "://" not in host:
        # OLLAMA_HOST is often a bare host, with or without a port.
        host = f"http://{host}" if re.search(r":\d+(/|$)", host) else f"http://{host}:{_OLLAMA_PORT}"
    return host.rstrip("/").removesuffix("/v1") + "/v1"


def _check_url(url: str) -> None:
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid:
        raise McpverError("the model's URL is not valid; write it as http(s)://HOST[:PORT]/PATH")
