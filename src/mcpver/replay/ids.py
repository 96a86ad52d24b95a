"""Carries an id that one call returned into the later calls that used it."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

from mcpver.model.json_value import Json, JsonObject
from mcpver.model.recent import Recent
from mcpver.replay.counterparts import counterparts
from mcpver.replay.kinds import DATE, ID_IN_TEXT, is_an_id, names_an_id, words_of

_REMEMBERED = 50_000
_LONGEST_TEXT = 5_000
# Shorter numbers recur by chance, as the ids of different things.
_DIGITS_OF_A_UNIQUE_NUMBER = 4
_NO_NOUNS = frozenset(
    {
        "id",
        "number",
        "no",
        "key",
        "result",
        "text",
        "data",
        "item",
        "get",
        "list",
        "create",
        "add",
        "new",
        "read",
    }
    | {"update", "delete", "find", "search", "set", "by", "remove", "fetch", "show"}
)
_LABELLED = re.compile(
    rf"(#|\b[A-Za-z_]{{1,30}}[:= ]{{1,3}}#?|)({ID_IN_TEXT.pattern}|(?<![\w.-])\d++(?!\.\d))"
)
# "lost": an id in it came from a call that has no counterpart now. "affected": a skipped write named the same thing.
Doubt = Literal["", "affected", "lost"]


class Ids:
    def __init__(self) -> None:
        # By noun and recorded id. The noun "" is for any.
        self._now: Recent[tuple[str, str], Json] = Recent(_REMEMBERED)
        self._doubts: Recent[str, Doubt] = Recent(_REMEMBERED)

    def carried(self, tool: str, value: Json, name: str = "") -> Json:
        if not self._now:
            return value
        if isinstance(value, dict):
            return {key: self.carried(tool, member, key) for key, member in value.items()}
        if isinstance(value, list):
            return [self.carried(tool, member, name) for member in value]
        if not is_an_id(value, name) and not isinstance(value, str):
            return value
        text = str(value)
        if is_an_id(value, name):
            own = _nouns(name) if _is_short_number(text) else []
            for noun in own or [*(_nouns(tool) if _is_short_number(text) else ()), ""]:
                if (now := self._now.get((noun, text))) is not None:
                    return int(now) if isinstance(value, int) and _is_a_number(str(now)) else str(now)
        if not isinstance(value, str) or len(text) > _LONGEST_TEXT:
            return value
        return ID_IN_TEXT.sub(
            lambda word: word[0] if word[0].isdecimal() else str(self._now.get(("", word[0]), word[0])), text
        )

    def doubt(self, arguments: JsonObject) -> Doubt:
        found = [self._doubts.get(text, "") for text, _ in _words(arguments)] if self._doubts else []
        return max(found, default="")

    def learn(self, tool: str, old: Json, new: Json, name: str = "", parent: str = "") -> None:
        if isinstance(old, dict) and isinstance(new, dict):
            for key in old.keys() & new.keys():
                # An id that is as it was overrules what an earlier call made of it.
                if old[key] != new[key] or names_an_id(key):
                    self.learn(tool, old[key], new[key], key, name)
        elif isinstance(old, list) and isinstance(new, list):
            for before, after in counterparts(old, new):
                if after is None:
                    self.lose(tool, {name: before})
                else:
                    self.learn(tool, before, after, name, parent)
        elif is_an_id(old, name) and isinstance(new, str | int) and new != "":
            self._map(str(old), new, _nouns(name) or _nouns(parent) or _nouns(tool))
        elif isinstance(old, str) and isinstance(new, str) and old != new and len(old) <= _LONGEST_TEXT:
            if DATE.fullmatch(old):
                return
            before, after = (_ids_in(text, _nouns(tool)) for text in (old, new))
            for was, now in zip(before, after, strict=True) if len(before) == len(after) else ():
                if was not in after and now not in before:
                    self._map(was, now, _nouns(tool))

    def lose(self, tool: str, result: Json) -> None:
        """Its ids may mean nothing to the server."""
        for text, is_id in _words(result, nouns=_nouns(tool)):
            if is_id and ("", text) not in self._now:
                self._doubts.store(text, "lost")

    def skip_write(self, tool: str, arguments: JsonObject, result: Json) -> None:
        # It did not make what it was given, although its result may repeat that.
        given = {text: self._doubts.get(text) or "affected" for text, _ in _words(arguments)}
        self.lose(tool, result)
        for text, doubt in given.items():
            self._doubts.store(text, doubt)

    def forget_state(self) -> None:
        """The server has started afresh."""
        for (_, text), now in list(self._now.items()):
            if str(now) != text:
                self._doubts.store(text, "lost")

    def _map(self, old: str, new: Json, nouns: list[str]) -> None:
        if self._doubts.get(old) == "lost":
            del self._doubts[old]
        for noun in ["", *nouns] if _is_short_number(old) else [""]:
            self._now.store((noun, old), new)


def _is_a_number(text: str) -> bool:
    return text.isdecimal() and len(text) < 100


def _is_short_number(text: str) -> bool:
    return text.isdecimal() and len(text) < _DIGITS_OF_A_UNIQUE_NUMBER


def _nouns(name: str) -> list[str]:
    return [word for word in words_of(name) if word not in _NO_NOUNS]


def _words(value: Json, name: str = "", nouns: Sequence[str] = ()) -> Iterator[tuple[str, bool]]:
    """Each value that could name a thing, and whether it is an id."""
    if isinstance(value, dict | list):
        for key, member in value.items() if isinstance(value, dict) else ((name, item) for item in value):
            yield from _words(member, key, nouns)
    elif is_an_id(value, name):
        yield str(value), True
    elif isinstance(value, str) and value:
        yield from [(value, False)] * (len(value) <= 200)
        yield from ((word, True) for word in _ids_in(value, nouns))


def _ids_in(text: str, nouns: Sequence[str]) -> list[str]:
    """As in "Created parcel PX-1042". A bare number is an id only after a word that says so."""
    return [
        word
        for label, word in _LABELLED.findall(DATE.sub("", text[:_LONGEST_TEXT]))
        if not word.isdecimal()
        or label.endswith("#")
        or not {"id", "number", *nouns}.isdisjoint(words_of(label))
    ]
