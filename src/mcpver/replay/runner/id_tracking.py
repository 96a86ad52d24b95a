"""Carries an id that one call returned into the later calls that used it."""

from collections.abc import Iterable
from typing import Literal

from mcpver.replay.field_kinds import DATE, ID_IN_TEXT, is_an_id, names_an_id
from mcpver.replay.results.outcome import STRUCTURED, TEXT
from mcpver.replay.results.record_matching import match_records
from mcpver.replay.runner.id_search import (
    LONGEST_TEXT,
    find_ids_in_text,
    find_mentions,
    find_nouns,
    find_possible_ids,
    find_tool_subject,
)
from mcpver.support.json_value import Json, JsonObject
from mcpver.support.recent_cache import RecentCache

_REMEMBERED = 50_000
# Shorter numbers recur by chance, as the ids of different things.
_DIGITS_OF_A_UNIQUE_NUMBER = 4
_MOST_NEW_TOKENS = 2
_WHOLE_RESULT = ("", STRUCTURED, TEXT)
_ANY, _UNSAID = "*", ""
# "lost": an id in it came from a call that has no counterpart now. "affected": a skipped write named the same thing.
IdDoubt = Literal["", "affected", "lost"]


class IdTracker:
    def __init__(self, tools: Iterable[str]) -> None:
        self._kinds = {noun for tool in tools for noun in find_tool_subject(tool)}
        # By kind of thing and recorded id. Only a number needs its kind: orders and customers both count from 1.
        self._now: RecentCache[tuple[str, str], Json] = RecentCache(_REMEMBERED)
        self._lost: RecentCache[str, None] = RecentCache(_REMEMBERED)
        self._affected: RecentCache[str, None] = RecentCache(_REMEMBERED)

    def carried(self, tool: str, value: Json, name: str = "") -> Json:
        if not self._now:
            return value
        if isinstance(value, dict):
            return {key: self.carried(tool, member, key) for key, member in value.items()}
        if isinstance(value, list):
            return [self.carried(tool, member, name) for member in value]
        for kind in self._kinds_for(tool, name, str(value)) if is_an_id(value, name) else ():
            if (now := self._now.get((kind, str(value)))) is not None:
                is_a_number = isinstance(value, int) and str(now).isdecimal() and len(str(now)) < 100
                return int(now) if is_a_number else str(now)
        if not isinstance(value, str) or len(value) > LONGEST_TEXT:
            return value
        return ID_IN_TEXT.sub(
            lambda word: word[0] if word[0].isdecimal() else str(self._now.get((_ANY, word[0]), word[0])),
            value,
        )

    def doubt(self, value: Json) -> IdDoubt:
        names = list(find_mentions(value)) if self._lost or self._affected else []
        if any(is_id and text in self._lost for text, is_id in names):
            return "lost"
        return "affected" if any(text in self._affected for text, _ in names) else ""

    def learn(self, tool: str, old: Json, new: Json, keys: tuple[str, str] = ("", "")) -> None:
        """`keys` are those of the holder of this value, and of the value."""
        if isinstance(old, dict) and isinstance(new, dict):
            for key in old.keys() & new.keys():
                if old[key] != new[key] or names_an_id(key):
                    self.learn(tool, old[key], new[key], (keys[1], key))
        elif isinstance(old, list) and isinstance(new, list):
            for before, after in match_records(old, new):
                if after is None:
                    self.lose(tool, before, keys[1])
                # Where ids have shifted, an equal one in a list is another record's.
                elif before != after or len(old) == 1:
                    self.learn(tool, before, after, keys)
        elif isinstance(old, str | int) and isinstance(new, str | int) and new != "":
            kinds = find_nouns(keys[1]) or find_nouns(keys[0]) or find_tool_subject(tool)
            if is_an_id(old, keys[1]):
                self._map(str(old), new, kinds)
            if old != new and not DATE.fullmatch(str(old)):
                for was, now in _replaced_words(tool, old, new, is_whole=keys[1] in _WHOLE_RESULT):
                    self._map(was, now, find_tool_subject(tool))

    def lose(self, tool: str, result: Json, key: str = "") -> None:
        """Its ids may mean nothing to the server."""
        if isinstance(result, dict):
            # Beside a record's own id, the ids of other things were there before it.
            own = [k for k in result if names_an_id(k) and find_nouns(k) <= find_tool_subject(tool)]
            for inner, member in result.items():
                if own and inner not in own and names_an_id(inner) and find_nouns(inner) & self._kinds:
                    self._affected.store(str(member), None)
                else:
                    self.lose(tool, member, inner)
        elif isinstance(result, list):
            for member in result:
                self.lose(tool, member, key)
        else:
            found = [text for text, is_id in find_mentions(result, tool, key) if is_id]
            for text in found + (find_possible_ids(result, tool) if key in _WHOLE_RESULT else []):
                if (_ANY, text) not in self._now:
                    self._lost.store(text, None)

    def skip_write(self, tool: str, arguments: JsonObject, result: Json) -> None:
        # It did not make what it was given, although its result may repeat that.
        given = [text for text, _ in find_mentions(arguments) if text not in self._lost]
        self.lose(tool, result)
        for text in given:
            self._lost.pop(text, None)
        # Not the words inside a value: a folder in a path is shared by many files.
        for text, _ in find_mentions(arguments, looks_inside=False):
            self._affected.store(text, None)

    def forget_state(self) -> None:
        """The server has started afresh."""
        for (_, text), now in list(self._now.items()):
            if str(now) != text:
                self._lost.store(text, None)

    def _kinds_for(self, tool: str, name: str, text: str) -> list[str]:
        if not text.isdecimal():
            return [_ANY]
        said = find_nouns(name) or find_tool_subject(tool)
        # Such as parent_id, which says nothing of what it is the id of.
        is_open = not said or (said.isdisjoint(self._kinds) and len(text) >= _DIGITS_OF_A_UNIQUE_NUMBER)
        return [*sorted(said), _ANY if is_open else _UNSAID]

    def _map(self, old: str, new: Json, kinds: frozenset[str]) -> None:
        self._lost.pop(old, None)
        for kind in [_ANY, *(kinds or [_UNSAID])] if old.isdecimal() else [_ANY]:
            self._now.store((kind, old), new)


def _replaced_words(tool: str, old: Json, new: Json, *, is_whole: bool) -> list[tuple[str, str]]:
    before, after = (find_possible_ids(value, tool) if is_whole else [] for value in (old, new))
    if len(before) != len(after) or not 0 < len(set(before) - set(after)) <= _MOST_NEW_TOKENS:
        before, after = [], []
    inner = [find_ids_in_text(value, tool) if isinstance(value, str) else [] for value in (old, new)]
    if len(inner[0]) == len(inner[1]):
        before, after = before + inner[0], after + inner[1]
    kept = set(before) & set(after)
    return [pair for pair in zip(before, after, strict=True) if kept.isdisjoint(pair)]
