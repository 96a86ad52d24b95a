"""Keeps the credentials that a server was given out of what it says back."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from urllib.parse import unquote

from mcpver.model.credentials import REDACTED, is_secret_name, looks_random
from mcpver.model.json_value import Json, encode
from mcpver.sources.settings import Settings
from mcpver.sources.spec import Source

# Shorter values, and plain words, also occur by chance: masking those would falsify the contract.
_MIN_LENGTH = 8
_MIN_LENGTH_IN_LOGS = 4
# A setting inside a value: a header, a connection string, a query or JSON.
_SETTING = re.compile(
    r"""(?<![\w-])([\w-]++)["']?\s*+[:=]\s*+["']?(?=((?:\w+ (?!\S*[:=]\S))?[^\s"',;&}]++))"""
)
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s@]+)@")
_TOKEN_LIKE = re.compile(r"[\w.+-]{16,}=*")
_CREDENTIAL_IN_LOG = re.compile(r"(?i)(?<=bearer )[\w.~+/=-]{8,}|(?<=://)[^/\s:@]{0,200}:[^/\s@]{1,500}(?=@)")


def may_be_secret(name: str, value: str) -> bool:
    return bool(next(_credentials(Source("cmd", ""), Settings(env={name: value}), {name: value}), None))


def spells_a_credential(source: Source) -> bool:
    """A random word in a command is more often a path or a digest, so there only a telling name counts."""
    found = _credentials(source, Settings(), {}, random_words=source.kind == "url")
    return source.is_live and any(
        len(value) >= _MIN_LENGTH and not _is_plain_word(value) and "$" not in value for value in found
    )


class Secrets:
    def __init__(
        self, source: Source, settings: Settings, environment: Mapping[str, str], sent: Iterable[str] = ()
    ) -> None:
        """`sent` has the Authorization values that reached the server."""
        certain = {*_credentials(source, settings, environment), *(v.rpartition(" ")[2] for v in sent)}
        given = {*settings.env.values(), *settings.headers.values()}
        in_contracts = {value for value in certain if len(value) >= _MIN_LENGTH and not _is_plain_word(value)}
        self.values = sorted(in_contracts, key=len, reverse=True)
        in_logs = {part.strip() for value in certain | given for part in (value, *value.splitlines())}
        self._in_logs = sorted(
            (value for value in in_logs if len(value) >= _MIN_LENGTH_IN_LOGS), key=len, reverse=True
        )

    def mask_log(self, text: str) -> str:
        return _CREDENTIAL_IN_LOG.sub(REDACTED, _replace(text, self._in_logs))

    def mask(self, value: Json) -> Json:
        """Returns the very same object where there is nothing to mask."""
        if not self.values:
            return value
        encoded = encode(value, sort=False)
        spellings = (json.dumps(s, ensure_ascii=only)[1:-1] for s in self.values for only in (True, False))
        return (
            self._masked(value)
            if any(text.encode(errors="replace") in encoded for text in set(spellings))
            else value
        )

    def _masked(self, value: Json) -> Json:
        if isinstance(value, dict):
            return {self._masked(key): self._masked(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(map(self._masked, value))
        return _replace(value, self.values) if isinstance(value, str) else value


def _replace(text: str, secrets: list[str]) -> str:
    for secret in secrets:
        text = text.replace(secret, REDACTED)
    return text


def _is_plain_word(value: str) -> bool:
    """Such as the password `postgres` or `password` of a test database."""
    return value.isalpha() and (value.islower() or value.isupper()) and len(value) <= 10


def _credentials(
    source: Source, settings: Settings, environment: Mapping[str, str], *, random_words: bool = True
) -> Iterator[str]:
    words = [source.target, *source.arguments]
    named = [*environment.items(), *settings.headers.items()]
    named += [(flag, value) for flag, value in pairwise(words) if flag.startswith("-")]
    named += [(word.partition("=")[0], word.partition("=")[2]) for word in source.arguments]
    for text in (*words[source.kind != "url" :], *settings.env.values(), *settings.headers.values()):
        for spelling in {text, unquote(text)}:
            named += _SETTING.findall(spelling)
            yield from filter(looks_random, _TOKEN_LIKE.findall(spelling) if random_words else ())
    for name, value in named:
        if is_secret_name(name):
            yield value
            # The token of "Bearer TOKEN".
            yield from (word for word in value.split(" ") if word.lower() not in ("basic", "bearer", "token"))
    for value in (*words, *(value for _, value in named)):
        for password in _URL_PASSWORD.findall(value):
            yield from (password, unquote(password))
