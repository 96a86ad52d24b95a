"""Carries an id that one call returned into the later calls that used it."""

import re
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
_ANY_KIND, _NO_KIND = "*", ""
# "lost": an id in it came from a call that was not repeated. "affected": a skipped write named the same thing.
IdDoubt = Literal["", "affected", "lost"]


class IdTracker:
    """Remembers which new id stands for each recorded one, and which ids the server may not know."""

    def __init__(self, tools: Iterable[str]) -> None:
        self._kinds = {noun for tool in tools for noun in find_tool_subject(tool)}
        # By kind of thing and recorded id. Only a number needs its kind: orders and customers both count from 1.
        self._new_ids: RecentCache[tuple[str, str], Json] = RecentCache(_REMEMBERED)
        self._lost: RecentCache[str, None] = RecentCache(_REMEMBERED)
        self._affected: RecentCache[str, None] = RecentCache(_REMEMBERED)

    def replace_ids(self, tool: str, value: Json, name: str = "") -> Json:
        """Returns the arguments with the new id in place of each recorded one. `name` is the key of `value`."""
        if not self._new_ids:
            return value
        if isinstance(value, dict):
            return {key: self.replace_ids(tool, member, key) for key, member in value.items()}
        if isinstance(value, list):
            return [self.replace_ids(tool, member, name) for member in value]
        if is_an_id(value, name):
            for kind in self._kinds_for(tool, name, str(value)):
                new_id = self._new_ids.get((kind, str(value)))
                if new_id is not None:
                    is_a_number = (
                        isinstance(value, int) and str(new_id).isdecimal() and len(str(new_id)) < 100
                    )
                    return int(new_id) if is_a_number else str(new_id)
        if isinstance(value, str) and len(value) <= LONGEST_TEXT:
            return ID_IN_TEXT.sub(self._replace_word, value)
        return value

    def _replace_word(self, match: re.Match[str]) -> str:
        word = match[0]
        return word if word.isdecimal() else str(self._new_ids.get((_ANY_KIND, word), word))

    def find_doubt(self, value: Json) -> IdDoubt:
        """Says whether a value mentions something that a call which did not run may have made or changed."""
        if not (self._lost or self._affected):
            return ""
        mentions = list(find_mentions(value))
        if any(is_id and text in self._lost for text, is_id in mentions):
            return "lost"
        return "affected" if any(text in self._affected for text, _ in mentions) else ""

    def learn(self, tool: str, old: Json, new: Json, parent_key: str = "", key: str = "") -> None:
        """Learns new ids by walking a recorded result and the new one side by side."""
        if isinstance(old, dict) and isinstance(new, dict):
            for inner in old.keys() & new.keys():
                if old[inner] != new[inner] or names_an_id(inner):
                    self.learn(tool, old[inner], new[inner], key, inner)
        elif isinstance(old, list) and isinstance(new, list):
            for old_item, new_item in match_records(old, new):
                if new_item is None:
                    self.mark_lost(tool, old_item, key)
                # Where ids have shifted, an equal one in a list is another record's.
                elif old_item != new_item or len(old) == 1:
                    self.learn(tool, old_item, new_item, parent_key, key)
        elif isinstance(old, str | int) and isinstance(new, str | int) and new != "":
            self._learn_scalar(tool, old, new, parent_key, key)

    def _learn_scalar(self, tool: str, old: str | int, new: str | int, parent_key: str, key: str) -> None:
        if is_an_id(old, key):
            kinds = find_nouns(key) or find_nouns(parent_key) or find_tool_subject(tool)
            self._store_new_id(str(old), new, kinds)
        if old != new and not DATE.fullmatch(str(old)):
            for old_id, new_id in _pair_ids_in_text(tool, old, new, is_whole=key in _WHOLE_RESULT):
                self._store_new_id(old_id, new_id, find_tool_subject(tool))

    def mark_lost(self, tool: str, result: Json, key: str = "") -> None:
        """Notes that the server may not know the ids in a recorded result."""
        if isinstance(result, dict):
            # Beside a record's own id, the ids of other things were there before it.
            own = [k for k in result if names_an_id(k) and find_nouns(k) <= find_tool_subject(tool)]
            for inner, member in result.items():
                if own and inner not in own and names_an_id(inner) and find_nouns(inner) & self._kinds:
                    self._affected.store(str(member), None)
                else:
                    self.mark_lost(tool, member, inner)
        elif isinstance(result, list):
            for member in result:
                self.mark_lost(tool, member, key)
        else:
            found = [text for text, is_id in find_mentions(result, tool, key) if is_id]
            if key in _WHOLE_RESULT:
                found += find_possible_ids(result, tool)
            for text in found:
                if (_ANY_KIND, text) not in self._new_ids:
                    self._lost.store(text, None)

    def skip_write(self, tool: str, arguments: JsonObject, result: Json) -> None:
        """Notes a write that was not executed: the ids it made are lost, and what it named is affected."""
        # It did not make what it was given, although its result may repeat that.
        given = [text for text, _ in find_mentions(arguments) if text not in self._lost]
        self.mark_lost(tool, result)
        for text in given:
            self._lost.pop(text, None)
        # Not the words inside a value: a folder in a path is shared by many files.
        for text, _ in find_mentions(arguments, looks_inside=False):
            self._affected.store(text, None)

    def forget_state(self) -> None:
        """Marks the learned ids as lost, because the server has restarted."""
        for (_, text), new_id in list(self._new_ids.items()):
            if str(new_id) != text:
                self._lost.store(text, None)

    def _kinds_for(self, tool: str, name: str, text: str) -> list[str]:
        """The kinds of thing under which to look an id up, best first."""
        if not text.isdecimal():
            return [_ANY_KIND]
        named_kinds = find_nouns(name) or find_tool_subject(tool)
        # Such as parent_id, which says nothing of what it is the id of.
        may_be_any_kind = not named_kinds or (
            named_kinds.isdisjoint(self._kinds) and len(text) >= _DIGITS_OF_A_UNIQUE_NUMBER
        )
        return [*sorted(named_kinds), _ANY_KIND if may_be_any_kind else _NO_KIND]

    def _store_new_id(self, old: str, new: Json, kinds: frozenset[str]) -> None:
        self._lost.pop(old, None)
        self._new_ids.store((_ANY_KIND, old), new)
        if old.isdecimal():
            for kind in kinds or {_NO_KIND}:
                self._new_ids.store((kind, old), new)


def _pair_ids_in_text(tool: str, old: Json, new: Json, *, is_whole: bool) -> list[tuple[str, str]]:
    """Pairs each id in a recorded text with the word that has taken its place."""
    pairs: list[tuple[str, str]] = []
    if is_whole:
        old_words, new_words = find_possible_ids(old, tool), find_possible_ids(new, tool)
        replaced = set(old_words) - set(new_words)
        if len(old_words) == len(new_words) and 0 < len(replaced) <= _MOST_NEW_TOKENS:
            pairs += zip(old_words, new_words, strict=True)
    if isinstance(old, str) and isinstance(new, str):
        old_ids, new_ids = find_ids_in_text(old, tool), find_ids_in_text(new, tool)
        if len(old_ids) == len(new_ids):
            pairs += zip(old_ids, new_ids, strict=True)
    on_both_sides = {old_word for old_word, _ in pairs} & {new_word for _, new_word in pairs}
    return [pair for pair in pairs if on_both_sides.isdisjoint(pair)]
