"""Finds the ids that a call or a result mentions, and the kind of thing that each names."""

import re
from collections.abc import Iterator
from functools import lru_cache

from mcpver.replay.field_kinds import COMMON_VERBS, CREATING_VERBS, DATE, ID_IN_TEXT, is_an_id, words_of
from mcpver.support.json_value import Json

LONGEST_TEXT = 5_000
_LONGEST_NAME = 200
_NO_NOUNS = COMMON_VERBS | {
    "id",
    "number",
    "no",
    "key",
    "result",
    "text",
    "data",
    "item",
    "by",
    "uuid",
    "ref",
}
_LABELLED = re.compile(
    rf"(#|\b[A-Za-z_]{{1,30}}[:= ]{{1,3}}#?|)({ID_IN_TEXT.pattern}|(?<![\w.-])\d++(?!\.\d))"
)
_TOKEN = re.compile(r"""[^\s"'`(),;:#]*[^\s"'`(),;:#.!]""")


@lru_cache(4096)
def find_nouns(name: str) -> frozenset[str]:
    """The words of a name that say what kind of thing it is about: `order`, for order_id."""
    return frozenset(words_of(name)) - _NO_NOUNS


@lru_cache(4096)
def find_tool_subject(tool: str) -> frozenset[str]:
    """The kind of thing that a tool works on: `order`, for cancel_order and order_get. If no word is a
    known verb, the first word is taken as the verb.
    """
    words = words_of(tool)
    return frozenset(words[1:] if COMMON_VERBS.isdisjoint(words) else words) - _NO_NOUNS


def _creates_things(tool: str) -> bool:
    return not CREATING_VERBS.isdisjoint(words_of(tool))


def find_ids_in_text(text: str, tool: str) -> list[str]:
    """Finds ids in a text such as "Created parcel PX-1042". A bare number counts only after a word that
    marks it as an id.
    """
    labels = find_tool_subject(tool) | {"id", "number"}
    return [
        word
        for label, word in _LABELLED.findall(DATE.sub("", text[:LONGEST_TEXT]))
        if not word.isdecimal() or label.endswith("#") or not labels.isdisjoint(words_of(label))
    ]


def find_possible_ids(value: Json, tool: str) -> list[str]:
    """Splits the short answer of a tool that creates things into words. Any of them may be the new id."""
    is_brief = isinstance(value, str | int) and len(str(value)) <= _LONGEST_NAME
    return _TOKEN.findall(DATE.sub("", str(value))) if is_brief and _creates_things(tool) else []


def find_mentions(
    value: Json, tool: str = "", key: str = "", *, looks_inside: bool = True
) -> Iterator[tuple[str, bool]]:
    """Yields each value that could name a thing, and whether it is an id."""
    if isinstance(value, dict):
        for inner, member in value.items():
            yield from find_mentions(member, tool, inner, looks_inside=looks_inside)
        return
    if isinstance(value, list):
        for item in value:
            yield from find_mentions(item, tool, key, looks_inside=looks_inside)
        return
    if is_an_id(value, key):
        yield str(value), True
    elif isinstance(value, str) and 0 < len(value) <= _LONGEST_NAME:
        yield value, False
    if looks_inside and isinstance(value, str):
        yield from ((word, True) for word in find_ids_in_text(value, tool))
