"""Finds the regular expression syntax that JavaScript, or a model provider, refuses."""

import re

from mcpver.schema.reading import engine
from mcpver.support.lazy_pattern import LazyPattern

# An escape, a whole character class, or the opening of a group that is not plain.
_TOKEN = LazyPattern(r"\\[pP]\{\w+\}|\\.|\[(?:\\.|[^\]\\])*+\]?|\(\?(?:<?[=!]|[-ims]+:)", re.DOTALL)
_ESCAPE = LazyPattern(r"\\[pP]\{(\w+)\}|\\(.)", re.DOTALL)
_LOOKAROUND = ("(?=", "(?!", "(?<=", "(?<!")
_ESCAPABLE = "^$\\.*+?()[]{}|/"
# Other languages take these alone in `\p{…}`. JavaScript has no POSIX classes, and wants `Script=Han`.
_FOREIGN_PROPERTY = LazyPattern(
    r"Alnum|Blank|Cntrl|Digit|Graph|Print|Punct|Space|Word|XDigit|I[ns][A-Z]\w+|[a-z]{1,2}"
    r"|Arabic|Cyrillic|Devanagari|Greek|Han|Hangul|Hebrew|Hiragana|Katakana|Latin|Thai"
)


def is_valid_in_javascript(pattern: str) -> bool:
    """Tells whether `new RegExp(pattern, "u")` succeeds on every Node version that the SDK supports."""
    if not engine.is_ecma_pattern(pattern):
        return False
    # The engine is more lenient than JavaScript about inline flags and escapes.
    for token in _TOKEN.findall(pattern):
        if token.startswith("(") and token not in _LOOKAROUND:
            return False  # Inline flags need Node 23.
        if _has_invalid_escape(token):
            return False
    return True


def _has_invalid_escape(token: str) -> bool:
    escapable = _ESCAPABLE + "-" if token.startswith("[") else _ESCAPABLE
    for property_name, character in _ESCAPE.findall(token):
        if property_name:
            is_valid = _is_javascript_property(property_name)
        else:
            is_valid = character in escapable or (character.isascii() and character.isalnum())
        if not is_valid:
            return True
    return False


def _is_javascript_property(name: str) -> bool:
    return not _FOREIGN_PROPERTY.fullmatch(name) and engine.can_compile_pattern(rf"\p{{{name}}}")


def has_lookaround(pattern: str) -> bool:
    """Tells whether a pattern has a lookahead or a lookbehind."""
    return any(token in _LOOKAROUND for token in _TOKEN.findall(pattern))


def has_bracket_in_class(pattern: str) -> bool:
    """Tells whether a character class holds an unescaped `[`, which some engines take for a nested class."""
    classes = (token for token in _TOKEN.findall(pattern) if token.startswith("["))
    return any("[" in _ESCAPE.sub("", token[1:]) for token in classes)
