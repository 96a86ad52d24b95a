"""Takes the credentials out of any JSON value."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress

from mcpver.model.credentials import REDACTED, is_secret_name, looks_random
from mcpver.model.json_value import Json, as_text, parse

_MIN_ECHO_LENGTH = 4
_MAX_ECHOES = 200
_MAX_KEY_LENGTH = 100
# A replay needs these, and they open nothing.
_NO_CREDENTIAL = re.compile(
    r"(page|next|continuation|cursor|progress|sync|idempotency)[_-]?(token|key)$", re.I
)
_MORE_NAMES = re.compile(
    r"^(pwd|otp|pin|jwt|bearer|dsn|cvv|cvc|mnemonic)$|(secret|password|cookie|(api|access|auth)[_-]?(key|token))s$"
    r"|(session[_-]?id|connection[_-]?string|(password|secret)[_-]?(hash|confirm\w*))$",
    re.I,
)
_SHAPES = re.compile(
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?s:.*?)(?:-----END [A-Z ]{0,60}-----|\Z)"
    r"|(?<![\w-])(?:eyJ[\w-]{5,}+\.[\w-]{2,}+\.[\w-]*+"
    r"|(?:gh[pousr]|github_pat|[rs]k_(?:live|test)|whsec|npm|hf|shp(?:at|ss)|sbp|ntn|lin_api|dop_v1)_\w{16,}+"
    r"|(?:sk|glpat|xox[a-z]|xapp|pypi|xai)-(?=[\w-]{0,200}?[\dA-Z])[\w-]{16,}+"
    r"|(?:AKIA|ASIA)[A-Z\d]{16}|AIza[\w-]{30,}+|ya29\.[\w.-]{20,}+|SG\.[\w.-]{30,}+)"
    r"|(?<=[Bb]earer )(?![a-z]{1,15}\b(?![.~+/=-]\w))[\w.~+/=-]{8,}+"
    r"|(?<=Basic )(?![A-Z]?[a-z]+\b)[A-Za-z\d+/]{8,}+=*"
    r"|(?<=hooks\.slack\.com/services/)[\w/]++",
    re.ASCII,
)
_URL_PASSWORD = re.compile(r"(://[^/\s:@]{0,200}+:)[^/\s@]{1,500}+(?=@)")
# As in a header, a query, a command line, YAML or code.
_SETTING = re.compile(
    r"""(?<![\w-])([\w-]{2,100}+)\\?["']?[ \t]{0,4}+[:=][ \t]{0,4}+|(--[\w-]{2,100}+) ++(?!-)"""
)
_VALUE = re.compile(
    r"""\\"(.*?)\\"|"((?:[^"\\\n]|\\.)*+)"|'([^'\n]*+)'|["']?((?:(?:Bearer|Basic|[Tt]oken) )?[^\s"',;&}]++)"""
)
_REST_OF_LINE = re.compile(r"""([^\n"']*+)""")


class Redactor:
    """For one call. A credential that it finds by its key is also taken out wherever that call repeats it."""

    def __init__(self, known: Iterable[str]) -> None:
        self._known = {value for value in known if len(value) >= _MIN_ECHO_LENGTH}
        # JSON Pointers to what it changed.
        self.places: list[str] = []

    def learn(self, value: Json, is_secret: bool = False) -> None:
        if isinstance(value, dict):
            for key, item in value.items():
                self.learn(item, is_secret or _holds_a_secret(value, key))
        elif isinstance(value, list):
            for item in value:
                self.learn(item, is_secret)
        elif is_secret and isinstance(value, str) and len(self._known) < _MAX_ECHOES:
            spellings = (value, value.removeprefix("Bearer "), json.dumps(value)[1:-1], repr(value)[1:-1])
            self._known |= {text for text in spellings if len(text) >= _MIN_ECHO_LENGTH}

    def redacted(self, value: Json, place: str) -> Json:
        if isinstance(value, dict):
            return {self._text(key): self._member(value, key, place) for key in value}
        if isinstance(value, list):
            return [self.redacted(item, f"{place}/{index}") for index, item in enumerate(value)]
        if isinstance(value, str) and (clean := self._text(value)) != value:
            self.places.append(place)
            return clean
        return value

    def _member(self, holder: dict[str, Json], key: str, parent: str) -> Json:
        place = f"{parent}/{self._text(key).replace('~', '~0').replace('/', '~1')}"
        if _holds_a_secret(holder, key):
            self.places.append(place)
            return REDACTED
        return self.redacted(holder[key], place)

    def _text(self, text: str) -> str:
        if len(text) < _MIN_ECHO_LENGTH:
            return text
        if text.lstrip()[:1] in ("{", "["):
            with suppress(ValueError):
                inner, value = Redactor(self._known), parse(text)
                clean = inner.redacted(value, "")
                return text if clean == value else json.dumps(clean, ensure_ascii=False)
        for secret in sorted(self._known, key=len, reverse=True):
            text = text.replace(secret, REDACTED)
        return _without_settings(_URL_PASSWORD.sub(rf"\1{REDACTED}", _SHAPES.sub(REDACTED, text)))


def _holds_a_secret(holder: dict[str, Json], key: str) -> bool:
    value = holder[key]
    # A list of headers or variables has the telling name in a field beside the value.
    name = as_text(holder.get("name") or holder.get("key")) if key == "value" else key
    return not isinstance(value, bool | None) and value != "" and _is_secret(name, value)


def _is_secret(name: str, value: Json) -> bool:
    name = name[-_MAX_KEY_LENGTH:]
    if name.lower() in ("key", "sig", "signature"):
        # More often that of a keyboard, a map or a function.
        return isinstance(value, str) and looks_random(value)
    return (is_secret_name(name) or bool(_MORE_NAMES.search(name))) and not _NO_CREDENTIAL.search(name)


def _without_settings(text: str) -> str:
    pieces, done = [], 0
    for setting in _SETTING.finditer(text):
        name = setting[1] or setting[2]
        if setting.start() < done or not (
            _is_secret(name, "") or name.lower() in ("key", "sig", "signature")
        ):
            continue
        value = _VALUE.match(text, setting.end(), setting.end() + 8192)
        if value and value.lastindex == 4 and name.lower().endswith("cookie"):
            value = _REST_OF_LINE.match(text, value.start(4))
        if value and value.lastindex and _is_secret(name, value[value.lastindex]):
            pieces += [text[done : value.start(value.lastindex)], REDACTED]
            done = value.end(value.lastindex)
    return "".join([*pieces, text[done:]])
