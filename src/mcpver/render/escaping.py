"""Keeps untrusted text as text."""

import json
import re

# A CI runner obeys these anywhere in a log, or at the start of a line.
_RUNNER_COMMAND = re.compile(r"^(\s*):(?=:)|#(?=#(?:vso|teamcity)?\[)")
_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<>&|~#!$]|(?<![^\W_])_|_(?![^\W_])")
# GitHub turns these into links, mentions and pictures even without any markup.
_AUTOLINK = re.compile(r"(?<=\w)(?=://)|(?<=www)(?=\.)|(?<=@)(?=\w)|(?<=\\#)(?=\d)", re.IGNORECASE)


def printable(text: str) -> str:
    """One line, with control, invisible and direction-changing characters spelled out."""
    if not text.isprintable():
        text = "".join(
            char if char.isprintable() else char.encode("unicode_escape").decode() for char in text
        )
    return _RUNNER_COMMAND.sub(lambda match: f"{match[0]}\\", text)


def harmless_json(value: object, indent: int | None = None) -> str:
    """Valid JSON that `printable` has no need to change. An indented document is all ASCII."""
    text = json.dumps(value, indent=indent, ensure_ascii=indent is not None)
    if indent is None and not text.isprintable():
        text = json.dumps(value)
    return text.replace("##", "#\\u0023")


def markdown_text(text: str) -> str:
    escaped = _MARKDOWN_SYNTAX.sub(r"\\\g<0>", printable(text))
    return _AUTOLINK.sub("&#8203;", escaped)


def markdown_code(text: str) -> str:
    text = printable(text) or " "
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{text}{padding}{fence}"
