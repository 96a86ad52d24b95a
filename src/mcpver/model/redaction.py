"""Takes the credentials out of any JSON value."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache

from mcpver.model.credentials import REDACTED, is_secret_name, looks_random
from mcpver.model.json_value import Json, as_text, parse, pointer_step

_MIN_ECHO_LENGTH = 6
_MAX_ECHOES = 200
_MAX_KEY_LENGTH = 100
_MAX_PAIR_FIELDS = 10
_MAX_VALUE_LENGTH = 8192
# More often those of a keyboard, a map or a function.
_VAGUE_NAMES = ("key", "sig", "signature")
_MAX_VAGUE_LENGTH = 200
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
# What follows the group is a password: in a URL, as curl takes it, in SQL and in XML.
_PASSWORDS = re.compile(
    r"(://[^/\s:@]{0,200}+:)[^/\s@]{1,500}+(?=@)|(://)(?=[\w-]{0,200}\d)[\w-]{20,200}+(?=@)"
    r"""|(\s(?:-u|--user)[ =]["']?[^\s:]{1,200}+:)[^\s"']++|(\b(?:PASSWORD|IDENTIFIED BY) ')[^'\n]{1,500}+"""
    r"|(<(?:\w{1,20}:)?\w{0,30}?(?:password|secret|token|apikey)>)[^<]{1,4000}+(?=<)",
    re.I,
)
# As in a header, a query, a command line, YAML or code.
_SETTING = re.compile(
    r"""(?<![\w-])(?:([\w-]{2,100}+)\\?["']?[ \t]{0,4}+[:=][ \t]{0,4}+|(--[\w-]{2,100}+) ++(?!-))"""
)
_QUOTED = re.compile(r"""\\"(.*?)\\"|"((?:[^"\\\n]|\\.)*+)"|'([^'\n]*+)[']""")
_WORD = re.compile(r"""["']?((?:(?:Bearer|Basic|[Tt]oken) )?[^\s"',;&}]++)""")
_REST_OF_LINE = re.compile(r"""([^\n"']++)""")
_CODE = re.compile(
    r"(?:[Ss]tr(?:ing)?|bytes|int|bool|None|null|[Tt]rue|[Ff]alse)\b(?!-)|[a-z_][a-z_.]*+[(\[]"
)


class Redactor:
    """For one call. A credential that it finds by its key is also taken out wherever that call repeats it."""

    def __init__(self, known: Iterable[str]) -> None:
        self._known = {value for value in known if len(value) >= _MIN_ECHO_LENGTH}
        # JSON Pointers to what it changed.
        self.places: list[str] = []

    def learn(self, value: Json, is_secret: bool = False, is_inside: bool = False) -> None:
        """Of what is merely inside a secret, such as a login's user and type, a plain word is no secret."""
        if isinstance(value, dict | list):
            for key in _keys(value):
                self.learn(value[key], _holds_a_secret(value, key), is_inside or is_secret)
        elif isinstance(value, str) and (is_secret or (is_inside and not value.isalpha())):
            spellings = (value, value.removeprefix("Bearer "), json.dumps(value)[1:-1], repr(value)[1:-1])
            if len(self._known) < _MAX_ECHOES:
                self._known |= {text for text in spellings if len(text) >= _MIN_ECHO_LENGTH}

    def redacted(self, value: Json, place: str) -> Json:
        if isinstance(value, dict):
            return {self._key(key): self._member(value, key, place) for key in value}
        if isinstance(value, list):
            return [self._member(value, index, place) for index in _keys(value)]
        if isinstance(value, str) and (clean := self._text(value)) != value:
            self.places.append(place)
            return clean
        return value

    def _key(self, key: str) -> str:
        """A password that is a plain word must not change the structure."""
        return key if key.isalpha() else self._text(key)

    def _member(self, holder: Json, key: Json, parent: str) -> Json:
        place = f"{parent}/{pointer_step(self._key(str(key)))}"
        if _holds_a_secret(holder, key):
            self.places.append(place)
            return REDACTED
        # Base64, in which a match would be chance, and would spoil the picture.
        is_binary = key == "blob" or (key == "data" and holder.get("type") in ("image", "audio"))
        return (
            holder[key]
            if is_binary and "mimeType" in holder and place.startswith("/result/content/")
            else self.redacted(holder[key], place)
        )

    def _text(self, text: str) -> str:
        if len(text) < _MIN_ECHO_LENGTH:
            return text
        if text.lstrip()[:1] in ("{", "["):
            with suppress(ValueError):
                value = parse(text)
                try:
                    clean = Redactor(self._known).redacted(value, "")
                except RecursionError:
                    # JSON inside strings has no limit of depth, and what cannot be searched may hold anything.
                    return REDACTED
                return text if clean == value else json.dumps(clean, ensure_ascii=False)
        for secret in sorted(self._known, key=len, reverse=True):
            text = text.replace(secret, REDACTED)
        text = _PASSWORDS.sub(
            lambda found: found[found.lastindex or 0] + REDACTED, _SHAPES.sub(REDACTED, text)
        )
        return _without_settings(text)


def _keys(holder: Json) -> Iterable[Json]:
    return holder if isinstance(holder, dict) else range(len(holder))


def _holds_a_secret(holder: Json, key: Json) -> bool:
    value = holder[key]
    return not isinstance(value, bool | None) and value != "" and _is_secret(_name_of(holder, key), value)


def _name_of(holder: Json, key: Json) -> str:
    """It may stand beside the value: as a flag, as the first of a pair, or as the Name of a Value."""
    if isinstance(holder, list):
        before = as_text(holder[key - 1]) if key else ""
        is_a_name = before.startswith("-") or (len(holder) == 2 and not _is_secret(as_text(holder[key]), ""))
        return before if is_a_name and " " not in before else ""
    pair = re.fullmatch(r"(.*)(value|key)", key.lower()) if len(holder) <= _MAX_PAIR_FIELDS else None
    if pair and not _is_telling(pair[1].rstrip("_-")):
        fields = {name.lower(): value for name, value in holder.items()}
        name = as_text(fields.get(f"{pair[1]}name") or fields.get(f"{pair[1]}key"))
        if name and f"{pair[1]}value" in fields:
            return name if pair[2] == "value" else "key"
    return as_text(key)


def _is_secret(name: str, value: Json) -> bool:
    if name.lower() in _VAGUE_NAMES:
        return isinstance(value, str) and looks_random(value)
    return _is_telling(name[-_MAX_KEY_LENGTH:])


@lru_cache(1024)
def _is_telling(name: str) -> bool:
    return (is_secret_name(name) or bool(_MORE_NAMES.search(name))) and not _NO_CREDENTIAL.search(name)


def _without_settings(text: str) -> str:
    pieces, done = [], 0
    for setting in _SETTING.finditer(text):
        name = setting[1] or setting[2]
        if setting.start() < done or not (name.lower() in _VAGUE_NAMES or _is_telling(name)):
            continue
        span = (
            setting.end(),
            setting.end() + (_MAX_VAGUE_LENGTH if name.lower() in _VAGUE_NAMES else _MAX_VALUE_LENGTH),
        )
        # A cookie header, and a line of YAML, have spaces in their values.
        starts_a_line = not text[max(setting.start() - 40, 0) : setting.start()].rpartition("\n")[2].strip()
        unquoted = (
            _REST_OF_LINE
            if name.lower().endswith("cookie") or (starts_a_line and ":" in setting[0])
            else _WORD
        )
        value = (
            None if _CODE.match(text, *span) else _QUOTED.match(text, *span) or unquoted.match(text, *span)
        )
        if value and value.lastindex and _is_secret(name, value[value.lastindex]):
            pieces += [text[done : value.start(value.lastindex)], REDACTED]
            done = value.end(value.lastindex)
    return "".join([*pieces, text[done:]])
