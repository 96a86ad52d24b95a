"""Copies a rule under a new name, in the style of its file. Text is only inserted, never changed."""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

from mcpver.clients.documents.words import WordNode
from mcpver.clients.policy import PermissionRule
from mcpver.support.documents.lines import LINE_BREAK, read_line_start
from mcpver.support.documents.node import Node

# What may follow the last value on a line: a comma, a comment, or both.
_LINE_TAIL = re.compile(r"[ \t]*+(?P<comma>,?)[ \t]*+(?:(?://|#)[^\r\n]*|/\*[^\r\n]*?\*/[ \t]*)?(?=[\r\n])")
# A file with none of these is minified.
_SPACING = re.compile(r"[,:=] [\"'\[{]|\n.")


class Insertion(NamedTuple):
    """Text to insert at an offset of a file."""

    offset: int
    text: str


class UneditableError(Exception):
    """A rule is written in a way that cannot be copied safely."""


def copy_rule(rule: PermissionRule, spellings: Sequence[str]) -> list[Insertion]:
    """Add a copy of the rule beside it for each spelling."""
    text, node = rule.file.text, rule.node
    if isinstance(node, WordNode):
        words = "".join(node.separator + spelling for spelling in spellings)
        if "\\" in rule.file.source_of(node):
            words = re.sub("[()]", r"\\\g<0>", words)
        return [Insertion(node.end, words)]
    tokens = [_quote_like_rule(rule, spelling) for spelling in spellings]
    is_key = node.parent is not None and node.parent.key is node
    entry = rule.node_to_copy or (node.parent if is_key else node)
    if entry is None or entry.entry_span is None or entry.parent is None:
        raise UneditableError("it is written in more than one place")
    if is_key and any(key.text in spellings for key, _ in entry.parent.members()):
        raise UneditableError("the new name has a setting of its own")
    if entry is node and not entry.parent.is_list:
        # A single name, where a list may stand too.
        return [Insertion(node.start, "["), Insertion(node.end, f", {', '.join(tokens)}]")]
    start = entry.entry_span.start
    end = len(text[: entry.entry_span.end].rstrip())
    if not start <= node.start < end:
        raise UneditableError("it is written in more than one place")
    copies = [text[start : node.start] + token + text[node.end : end] for token in tokens]
    return _insert_after(text, entry.parent, start, end, copies)


def add_to_ask_list(rule: PermissionRule, spellings: Sequence[str]) -> list[Insertion]:
    """Add entries to the ask list beside the rule's own list, and create that if it is missing."""
    own_list, text = rule.node.parent, rule.file.text
    if (
        own_list is None
        or own_list.entry_span is None
        or own_list.parent is None
        or own_list.parent.layout != "commas"
    ):
        raise UneditableError("it is not JSON")
    tokens = [json.dumps(spelling) for spelling in spellings]
    ask_list = own_list.parent[rule.ask_list_key]
    if ask_list.items():
        last = ask_list.items()[-1]
        return _insert_after(text, last.parent or ask_list, last.start, last.end, tokens)
    if ask_list.is_list:
        return [Insertion(ask_list.start + 1, ", ".join(tokens))]
    new_list = f'"{rule.ask_list_key}": [{", ".join(tokens)}]'
    return _insert_after(text, own_list.parent, own_list.entry_span.start, own_list.end, [new_list])


def append_settings(rule: PermissionRule, settings: Sequence[str]) -> Insertion:
    """Add settings of several lines at the end of the rule's file, each after a blank line."""
    text = rule.file.text
    lines = "" if text.endswith(("\r", "\n")) else "\n"
    lines += "".join(f"\n{setting}\n" for setting in dict.fromkeys(settings))
    line_break = LINE_BREAK.search(text)
    return Insertion(len(text), lines.replace("\n", line_break[0] if line_break else "\n"))


def apply_insertions(text: str, insertions: Sequence[Insertion]) -> str:
    """Insert the texts. Those at the same offset keep their order."""
    pieces = []
    position = 0
    for offset, addition in sorted(insertions, key=lambda insertion: insertion.offset):
        pieces += [text[position:offset], addition]
        position = offset
    return "".join([*pieces, text[position:]])


def _quote_like_rule(rule: PermissionRule, spelling: str) -> str:
    source = rule.file.source_of(rule.node)
    if source[0] in "\"'":
        return source[0] + spelling + source[0]
    if source != rule.node.text:
        raise UneditableError("it has an anchor, a tag or a line break")
    needs_quotes = "." in spelling if rule.file.syntax == "toml" else not re.match(r"[A-Za-z_]", spelling)
    return f'"{spelling}"' if needs_quotes else spelling


def _insert_after(text: str, container: Node, start: int, end: int, entries: list[str]) -> list[Insertion]:
    """Insert entries into a list or map, after its entry from `start` to `end`, and laid out like that one."""
    newline, indent = read_line_start(text, start)
    starts_line = not indent.strip()
    if container.layout == "lines":
        is_toml_table = starts_line and text[start] == "["
        gap = newline + newline if is_toml_table else newline
        if not container.is_list:
            # In YAML, a key may share its line with the dash of the list around it.
            indent = indent.replace("-", " ")
        line_end = LINE_BREAK.search(text, end)
        offset = line_end.start() if line_end else len(text)
        return [Insertion(offset, "".join(gap + indent + entry for entry in entries))]
    tail = _LINE_TAIL.match(text, end)
    if tail and starts_line:
        lines = f",{newline}".join(indent + entry for entry in entries)
        # The new lines go after the line's comment, which is about the old name.
        new_lines = Insertion(tail.end(), newline + lines + tail["comma"])
        return [new_lines] if tail["comma"] else [Insertion(end, ","), new_lines]
    separator = ", " if _SPACING.search(text) else ","
    return [Insertion(end, "".join(separator + entry for entry in entries))]
