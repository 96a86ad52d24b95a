"""Small edits of JSON, TOML and YAML that leave every other byte alone. Each has an exact inverse here."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mcpver.support.documents.lines import read_line_start
from mcpver.support.documents.node import Node, TextSpan

_ONLY_SEPARATOR = re.compile(r"\s*,?\s*")
_KEY_GAP = re.compile(r"[ \t]*[:=][ \t]*")


class SpanEdit(NamedTuple):
    """Text that takes the place of a stretch of a file."""

    start: int
    end: int
    text: str


class LeftAloneError(Exception):
    """An entry cannot be changed safely. The message says why, and quotes nothing of the file."""


UNUSUAL_LAYOUT = (
    "it is written in a way that cannot be edited safely, such as with an alias or in several places"
)


def apply_edits(text: str, edits: Iterable[SpanEdit]) -> str:
    """Make edits, whose offsets all refer to this text."""
    pieces, position = [], 0
    for edit in sorted(edits):
        if edit.start < position:
            raise LeftAloneError(UNUSUAL_LAYOUT)
        pieces += [text[position : edit.start], edit.text]
        position = edit.end
    return "".join([*pieces, text[position:]])


def quote_word(word: str) -> str:
    """Write a string in a form that JSON, TOML and YAML all read."""
    return json.dumps(word, ensure_ascii=False)


def replace_node(node: Node, text: str) -> SpanEdit:
    """Put text in the place of a value."""
    return SpanEdit(node.start, node.end, text)


def respell(text: str, node: Node, name: str) -> SpanEdit:
    """Put a plain name in the place of a key or a string, in the same quotes."""
    return replace_node(node, _quote_like(text, node, name))


def rename_member(text: str, member: Node, name: str) -> SpanEdit:
    """Give a member of a map another key."""
    return respell(text, _find_key(member), name)


def prepend_items(text: str, items: Node, tokens: Sequence[str]) -> SpanEdit:
    """Insert values at the start of a list, laid out like its first item."""
    if not items.items():
        return SpanEdit(items.start + 1, items.start + 1, ", ".join(tokens))
    first = items.items()[0].start
    line_break, lead = read_line_start(text, first)
    separator = line_break + lead if items.layout == "lines" else _separate_with_comma(line_break, lead)
    return SpanEdit(first, first, "".join(token + separator for token in tokens))


def remove_first_items(text: str, items: Node, count: int) -> SpanEdit:
    """Undo `prepend_items`."""
    nodes = items.items()
    if count < len(nodes):
        return SpanEdit(nodes[0].start, nodes[count].start, "")
    if items.layout == "lines":
        return SpanEdit(_find_key(items).end, items.end, ": []")
    # A formatter may have added a trailing comma, which an empty list cannot have.
    has_comma = text[nodes[-1].end : items.end].lstrip().startswith(",")
    return SpanEdit(nodes[0].start, text.index(",", nodes[-1].end) + 1 if has_comma else nodes[-1].end, "")


def add_member_after(text: str, member: Node, name: str, value: str) -> SpanEdit:
    """Add a member to a map right after another one, laid out like that."""
    key, span = _find_key(member), _find_span(member)
    gap = text[key.end : member.start]
    if member.parent is None or not _KEY_GAP.fullmatch(gap):
        raise LeftAloneError(UNUSUAL_LAYOUT)
    line_break, lead = read_line_start(text, span.start)
    if member.parent.layout == "lines":
        # In YAML, a key may share its line with the dash of the list around it.
        separator = line_break + lead.replace("-", " ")
    else:
        separator = _separate_with_comma(line_break, lead)
    # In TOML, the keys of the tables above may come first.
    dotted_keys = text[span.start : key.start]
    return SpanEdit(
        member.end, member.end, separator + dotted_keys + _quote_like(text, key, name) + gap + value
    )


def remove_member(text: str, member: Node) -> SpanEdit:
    """Undo `add_member_after`, also if a client has put the keys in another order since."""
    span = _find_span(member)
    siblings = [value for _, value in member.parent.members()] if member.parent else []
    for sibling in siblings:
        if sibling.end <= span.start and _ONLY_SEPARATOR.fullmatch(text, sibling.end, span.start):
            return SpanEdit(sibling.end, span.end, "")
    for other in filter(None, (sibling.entry_span for sibling in siblings)):
        if span.end <= other.start and _ONLY_SEPARATOR.fullmatch(text, span.end, other.start):
            return SpanEdit(span.start, other.start, "")
    raise LeftAloneError(UNUSUAL_LAYOUT)


def _separate_with_comma(line_break: str, lead: str) -> str:
    """Give the text between two values: they have a line each if the one that is there starts its line."""
    return ", " if lead.strip() else f",{line_break}{lead}"


def _quote_like(text: str, node: Node, name: str) -> str:
    quote = text[node.start] if text[node.start] in "\"'" else ""
    return quote + name + quote


def _find_key(member: Node) -> Node:
    if member.key is None:
        raise LeftAloneError(UNUSUAL_LAYOUT)
    return member.key


def _find_span(member: Node) -> TextSpan:
    if member.entry_span is None:
        raise LeftAloneError(UNUSUAL_LAYOUT)
    return member.entry_span
