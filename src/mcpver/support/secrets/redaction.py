"""Takes the credentials out of any JSON value or text."""

import json
from collections.abc import Iterable, Iterator
from urllib.parse import quote

from mcpver.support.json_value import Json, encode_json, parse_json_exactly, pointer_step
from mcpver.support.secrets.credential_search import Occurrence, find_credentials, is_credential, name_member
from mcpver.support.secrets.credentials import REDACTED, classify_name

# Shorter texts also occur by chance.
_MIN_ECHO_LENGTH = 6
_MAX_ECHOES = 400


class Redactor:
    """Redacts one call. A credential that it has learned is also taken out wherever that call repeats it."""

    def __init__(self, known: Iterable[str]) -> None:
        self._known = {value for value in known if len(value) >= _MIN_ECHO_LENGTH}
        # Each text is searched once, although it is both learned and redacted, and keys recur.
        self._occurrences: dict[str, tuple[Occurrence, ...]] = {}
        # JSON Pointers to what it changed.
        self.places: list[str] = []

    def learn(self, value: Json, is_secret: bool = False, is_inside: bool = False) -> None:
        """Note the credentials of a value. Plain words that are merely inside a login, as its type, are none."""
        if isinstance(value, dict | list):
            for key in _keys(value):
                self.learn(value[key], _holds_credential(value, key), is_inside or is_secret)
        elif isinstance(value, str) and len(value) >= _MIN_ECHO_LENGTH:
            if is_secret or (is_inside and not value.isalpha()):
                self._remember(value)
            else:
                self._learn_text(value)

    def redacted(self, value: Json, place: str) -> Json:
        """Give a copy of the value at the JSON Pointer `place`, without its credentials."""
        if isinstance(value, dict):
            return {self._redact_key(key): self._redact_member(value, key, place) for key in value}
        if isinstance(value, list):
            return [self._redact_member(value, index, place) for index in _keys(value)]
        if isinstance(value, str) and (clean := self._redact_text(value)) != value:
            self.places.append(place)
            return clean
        return value

    def _learn_text(self, text: str) -> None:
        for start, end, _ in self._search(text):
            # In code and prose, what follows "token:" is often an ordinary word or name.
            if not text[start:end].replace("_", "").replace(".", "").isalpha():
                self._remember(text[start:end])

    def _remember(self, secret: str) -> None:
        if len(self._known) < _MAX_ECHOES:
            spellings = {*list_spellings(secret), secret.removeprefix("Bearer ")}
            self._known |= {text for text in spellings if len(text) >= _MIN_ECHO_LENGTH}

    def _search(self, text: str) -> tuple[Occurrence, ...]:
        if text not in self._occurrences:
            self._occurrences[text] = tuple(find_credentials(text))
        return self._occurrences[text]

    def _redact_key(self, key: str) -> str:
        # A password that is a plain word must not change the structure.
        return key if key.isalpha() else self._redact_text(key)

    def _redact_member(self, holder: Json, key: Json, parent: str) -> Json:
        step = pointer_step(self._redact_key(key)) if isinstance(key, str) else key
        place = f"{parent}/{step}"
        if _holds_credential(holder, key):
            self.places.append(place)
            return REDACTED
        # In base64 a match would be chance, and would spoil the picture.
        is_binary = key == "blob" or (key == "data" and holder.get("type") in ("image", "audio"))
        if is_binary and "mimeType" in holder and place.startswith("/result/content/"):
            return holder[key]
        return self.redacted(holder[key], place)

    def _redact_text(self, text: str) -> str:
        if len(text) < _MIN_ECHO_LENGTH:
            return text
        if text.lstrip().startswith(("{", "[")) and (clean := self._redact_json_text(text)) is not None:
            return clean
        return redact_occurrences(text, [*self._search(text), *find_echoes(text, self._known)])

    def _redact_json_text(self, text: str) -> str | None:
        """Redact a string that holds JSON. Give None if it holds something else."""
        try:
            value = parse_json_exactly(text.encode(errors="surrogatepass"))
        except ValueError:
            return None
        inner = Redactor(self._known)
        try:
            clean = inner.redacted(value, "")
            return text if clean == value else encode_json(clean, sort=False).decode()
        except RecursionError:
            # JSON inside strings has no limit of depth, and what cannot be searched may hold anything.
            return REDACTED


def list_spellings(secret: str) -> set[str]:
    """List the ways in which a program may print a secret: as it is, or escaped for JSON, Python or a URL."""
    return {
        secret,
        json.dumps(secret)[1:-1],
        json.dumps(secret, ensure_ascii=False)[1:-1],
        repr(secret)[1:-1],
        quote(secret, safe="", errors="replace"),
    }


def find_echoes(text: str, secrets: Iterable[str]) -> Iterator[Occurrence]:
    """Find where a text repeats secrets that are already known."""
    for secret in filter(None, secrets):
        start = text.find(secret)
        while start >= 0:
            yield Occurrence(start, start + len(secret))
            start = text.find(secret, start + len(secret))


def redact_occurrences(text: str, occurrences: Iterable[Occurrence]) -> str:
    """Replace each occurrence by the marker. Those that overlap share one."""
    pieces, copied = [], 0
    for start, end, _ in sorted(occurrences):
        if start >= copied:
            pieces += [text[copied:start], REDACTED]
        copied = max(copied, end)
    return "".join([*pieces, text[copied:]])


def _keys(holder: Json) -> Iterable[Json]:
    return holder if isinstance(holder, dict) else range(len(holder))


def _holds_credential(holder: Json, key: Json) -> bool:
    return is_credential(classify_name(name_member(holder, key)), holder[key])
