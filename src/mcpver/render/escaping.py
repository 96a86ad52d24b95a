"""Escapes untrusted text, so that no terminal, CI runner or Markdown reader acts on it."""

import json
import re

from mcpver.support.ci_commands import INLINE_COMMAND, LEADING_COMMAND

_RUNNER_COMMAND = re.compile(f"{LEADING_COMMAND}|{INLINE_COMMAND}")
_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<>&|~#!$]|(?<![^\W_])_|_(?![^\W_])")
# GitHub turns these into links, mentions and pictures even without any markup.
_AUTOLINK = re.compile(r"(?<=\w)(?=://)|(?<=www)(?=\.)|(?<=@)(?=\w)|(?<=\\#)(?=\d)", re.IGNORECASE)
# Python takes these for printable, but they show as nothing: fillers, joiners and variation selectors.
_BLANK = r"[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"


def spell_out_blanks(text: str) -> str:
    """Spell out the characters that show as nothing and that `printable` lets through, since they can hide text."""
    if text.isascii():
        return text
    return re.sub(_BLANK, lambda blank: blank[0].encode("unicode_escape").decode(), text)


def printable(text: str) -> str:
    """Make a text one line, with control, invisible and direction-changing characters spelled out."""
    if not text.isprintable():
        text = "".join(
            char if char.isprintable() else char.encode("unicode_escape").decode() for char in text
        )
    return _RUNNER_COMMAND.sub(_break_command, text)


def _break_command(match: re.Match[str]) -> str:
    """Put a backslash between the two characters of a runner's mark."""
    return f"{match[0][:-1]}\\{match[0][-1]}"


def harmless_json(value: object, indent: int | None = None) -> str:
    """Write valid JSON that `printable` has no need to change. An indented document is all ASCII."""
    text = json.dumps(value, indent=indent, ensure_ascii=indent is not None)
    if indent is None and not text.isprintable():
        text = json.dumps(value)
    return text.replace("##", "#\\u0023")


def markdown_text(text: str) -> str:
    """Escape a text, so that Markdown shows it as it is."""
    escaped = _MARKDOWN_SYNTAX.sub(r"\\\g<0>", printable(text))
    return _AUTOLINK.sub("&#8203;", escaped)


def markdown_code(text: str) -> str:
    """Put a text in a Markdown code span that no backtick inside it can end."""
    text = printable(text) or " "
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{text}{padding}{fence}"
