"""Finds the regular expression syntax that JavaScript, or a model provider, refuses."""

import re

from mcpver.schema.reading import engine

# An escape, a whole character class, or the opening of a group that is not plain.
_TOKEN = re.compile(r"\\[pP]\{\w+\}|\\.|\[(?:\\.|[^\]\\])*+\]?|\(\?(?:<?[=!]|[-ims]+:)", re.DOTALL)
_ESCAPE = re.compile(r"\\[pP]\{(\w+)\}|\\(.)", re.DOTALL)
_LOOKAROUND = ("(?=", "(?!", "(?<=", "(?<!")
_ESCAPABLE = "^$\\.*+?()[]{}|/"
# Other languages take these alone in `\p{…}`. JavaScript has no POSIX classes, and wants `Script=Han`.
_FOREIGN_PROPERTY = re.compile(
    r"Alnum|Blank|Cntrl|Digit|Graph|Print|Punct|Space|Word|XDigit|I[ns][A-Z]\w+|[a-z]{1,2}"
    r"|Arabic|Cyrillic|Devanagari|Greek|Han|Hangul|Hebrew|Hiragana|Katakana|Latin|Thai"
)


def is_valid_in_javascript(pattern: str) -> bool:
    """Tell whether `new RegExp(pattern, "u")` succeeds on every Node version that the SDK supports."""
    if not engine.is_ecma_pattern(pattern):
        return False
    # The engine is more lenient than JavaScript in these ways.
    for token in _TOKEN.findall(pattern):
        if token.startswith("(") and token not in _LOOKAROUND:
            return False  # Inline flags need Node 23.
        escapable = _ESCAPABLE + "-" if token.startswith("[") else _ESCAPABLE
        for name, character in _ESCAPE.findall(token):
            if name and (
                _FOREIGN_PROPERTY.fullmatch(name) or not engine.can_compile_pattern(rf"\p{{{name}}}")
            ):
                return False
            if character and character not in escapable and not (character.isascii() and character.isalnum()):
                return False
    return True


def has_lookaround(pattern: str) -> bool:
    return any(token in _LOOKAROUND for token in _TOKEN.findall(pattern))


def has_bracket_in_class(pattern: str) -> bool:
    """Tell whether a character class holds an unescaped `[`, which some engines take for a nested class."""
    classes = (token for token in _TOKEN.findall(pattern) if token.startswith("["))
    return any("[" in _ESCAPE.sub("", token[1:]) for token in classes)
