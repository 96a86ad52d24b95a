"""A copy of a rule under a new name, as insertions. No byte that is there is changed."""

import json
import re
from collections.abc import Sequence
from typing import TypeAlias

from mcpver.clients.documents.node import Node
from mcpver.clients.documents.words import WordNode
from mcpver.clients.policy import PermissionRule

Insertion: TypeAlias = tuple[int, str]

_REST_OF_LINE = re.compile(r"[ \t]*+(,?)[ \t]*+(?:(?://|#)[^\r\n]*|/\*[^\r\n]*?\*/[ \t]*)?(?=[\r\n])")
_LINE_END = re.compile(r"\r\n?|\n")
_END_OF_LINE = re.compile(r"[^\r\n]*")


class UneditableError(Exception):
    pass


def insertions(rule: PermissionRule, spellings: Sequence[str]) -> list[Insertion]:
    text, node = rule.file.text, rule.node
    if isinstance(node, WordNode):
        words = "".join(node.separator + spelling for spelling in spellings)
        return [
            (node.end, re.sub("[()]", r"\\\g<0>", words) if "\\" in text[node.start : node.end] else words)
        ]
    tokens = [_as_written(rule, spelling) for spelling in spellings]
    is_key = node.parent is not None and node.parent.key is node
    unit = rule.unit or (node.parent if is_key else node)
    if unit is None or unit.unit is None or unit.parent is None:
        raise UneditableError("it is written in more than one place")
    if is_key and any(key.text in spellings for key, _ in unit.parent.members()):
        raise UneditableError("the new name has a setting of its own")
    if unit is node and not unit.parent.is_list:
        # One name, where a list may stand.
        return [(node.start, "["), (node.end, f", {', '.join(tokens)}]")]
    start, end = unit.unit[0], len(text[: unit.unit[1]].rstrip())
    if not start <= node.start < end:
        raise UneditableError("it is written in more than one place")
    copies = [text[start : node.start] + token + text[node.end : end] for token in tokens]
    return _after(text, unit, (start, end), copies)


def asking(rule: PermissionRule, spellings: Sequence[str]) -> list[Insertion]:
    """Into the list beside the rule's own, which is made if it is missing."""
    own, text = rule.node.parent, rule.file.text
    if own is None or own.unit is None or own.parent is None or own.parent.layout != "commas":
        raise UneditableError("it is not JSON")
    tokens, target = [json.dumps(spelling) for spelling in spellings], own.parent[rule.asking_list]
    if target.items():
        last = target.items()[-1]
        return _after(text, last, (last.start, last.end), tokens)
    if target.is_list:
        return [(target.start + 1, ", ".join(tokens))]
    return _after(text, own, (own.unit[0], own.end), [f'"{rule.asking_list}": [{", ".join(tokens)}]'])


def applied(text: str, additions: Sequence[Insertion]) -> str:
    pieces, done = [], 0
    for offset, addition in sorted(additions, key=lambda insertion: insertion[0]):
        pieces += [text[done:offset], addition]
        done = offset
    return "".join([*pieces, text[done:]])


def _as_written(rule: PermissionRule, spelling: str) -> str:
    raw = rule.file.text[rule.node.start : rule.node.end]
    if raw[0] in "\"'":
        return raw[0] + spelling + raw[0]
    if raw != rule.node.text:
        raise UneditableError("it has an anchor, a tag or a line break")
    needs_quotes = "." in spelling if rule.file.syntax == "toml" else not re.match(r"[A-Za-z_]", spelling)
    return f'"{spelling}"' if needs_quotes else spelling


def _after(text: str, unit: Node, span: tuple[int, int], copies: list[str]) -> list[Insertion]:
    assert unit.parent is not None
    start, end = span
    line_start = max(text.rfind(mark, 0, start) for mark in "\r\n") + 1
    front = text[line_start:start]
    # That of the line before, so that a file with both kinds stays as it was here.
    nearest = _LINE_END.search(text, max(line_start - 2, 0))
    newline = nearest[0] if nearest else "\n"
    if unit.parent.layout == "lines":
        rest = _END_OF_LINE.match(text, end)
        assert rest
        # A TOML table gets a blank line above it. A key may share its line with the dash of its list.
        gap = newline * (1 + (text[start] == "[" and not front.strip()))
        front = front if unit.parent.is_list else front.replace("-", " ")
        return [(rest.end(), "".join(gap + front + copy for copy in copies))]
    rest = _REST_OF_LINE.match(text, end)
    if rest and not front.strip():
        lines = f",{newline}".join(front + copy for copy in copies)
        # After the line's comment, which is about the old name.
        return [*[(end, ",")] * (not rest[1]), (rest.end(), newline + lines + rest[1])]
    is_tight = not re.search(r"[,:=] [\"'\[{]|\n.", text)
    return [(end, "".join(("," if is_tight else ", ") + copy for copy in copies))]
