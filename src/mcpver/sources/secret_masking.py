"""Keeps the credentials that a server was given out of what it says back."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import unquote

from mcpver.sources.settings import SourceSettings
from mcpver.sources.spec import Source
from mcpver.support.json_value import Json, encode_json
from mcpver.support.secrets.credential_search import Occurrence, find_credentials
from mcpver.support.secrets.credentials import looks_generated, looks_random
from mcpver.support.secrets.launch_credentials import find_in_command, find_in_setting
from mcpver.support.secrets.redaction import find_echoes, list_spellings, redact_occurrences

# Shorter values, and plain words, also occur by chance: masking those would falsify the contract.
_MIN_LENGTH = 8
_MIN_LENGTH_IN_LOGS = 4
_LONG_WORD = re.compile(r"[\w.+-]{16,}=*")
_PROSE = re.compile(r"[A-Za-z_ ,.()<>]+")


class ServerSecrets:
    """The credentials of one running server."""

    def __init__(
        self,
        source: Source,
        settings: SourceSettings,
        environment: Mapping[str, str],
        sent: Iterable[str] = (),
    ) -> None:
        """`sent` has the Authorization values that reached the server."""
        credentials = {
            *find_in_command([source.target, *source.arguments]),
            *_find_in_settings([*environment.items(), *settings.headers.items()]),
            *_find_random_words(source, settings),
            *(value.rpartition(" ")[2] for value in sent),
        }
        self.values = sorted(_spell_all(filter(_is_distinctive, credentials)), key=len, reverse=True)
        given = {*credentials, *settings.env.values(), *settings.headers.values(), *settings.private_values}
        parts = {part.strip() for value in given for part in (value, *value.splitlines())}
        self._in_logs = _spell_all(part for part in parts if len(part) >= _MIN_LENGTH_IN_LOGS)

    def mask_log(self, text: str) -> str:
        """Mask the server's credentials in its log or error, and whatever else there looks like one."""
        found = [occurrence for occurrence in find_credentials(text) if not _is_prose(text, occurrence)]
        return redact_occurrences(text, [*found, *find_echoes(text, self._in_logs)])

    def mask(self, value: Json) -> Json:
        """Mask the server's credentials in a contract. Give the very same object if it has none.

        What only looks like a credential stays, because descriptions are full of examples.
        """
        if not self.values:
            return value
        encoded = encode_json(value, sort=False)
        spellings = {json.dumps(s, ensure_ascii=only)[1:-1] for s in self.values for only in (True, False)}
        if any(text.encode(errors="replace") in encoded for text in spellings):
            return self._mask_members(value)
        return value

    def _mask_members(self, value: Json) -> Json:
        if isinstance(value, dict):
            return {self._mask_members(key): self._mask_members(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(map(self._mask_members, value))
        if isinstance(value, str):
            return redact_occurrences(value, find_echoes(value, self.values))
        return value


def _find_in_settings(settings: Iterable[tuple[str, str]]) -> Iterator[str]:
    for name, value in settings:
        credentials = set(find_in_setting(name, value))
        yield from credentials
        # A weak password cannot be masked alone, but the connection string that holds it can.
        if not all(map(_is_distinctive, credentials)):
            yield value


def _find_random_words(source: Source, settings: SourceSettings) -> Iterator[str]:
    """Find the random words in what was given for this server, which differ between launches if nothing else."""
    texts = [*source.arguments, *settings.env.values(), *settings.headers.values()]
    if source.kind == "url":
        texts.append(source.target)
    for text in texts:
        yield from filter(looks_random, _LONG_WORD.findall(f"{text} {unquote(text)}"))


def _spell_all(secrets: Iterable[str]) -> set[str]:
    return {spelling for secret in secrets for spelling in list_spellings(secret)}


def _is_distinctive(value: str) -> bool:
    """Tell whether a value cannot occur by chance, as the password `postgres` of a test database can."""
    is_plain_word = value.isalpha() and (value.islower() or value.isupper()) and len(value) <= 10
    return len(value) >= _MIN_LENGTH and not is_plain_word


def _is_prose(log: str, occurrence: Occurrence) -> bool:
    """Tell whether a setting is really an explanation, such as "API_KEY: not set", which the reader needs."""
    start, end, name = occurrence
    text = log[start:end]
    return bool(name and log[start - 1] == " " and _PROSE.fullmatch(text)) and not looks_generated(text)
