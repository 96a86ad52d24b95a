"""Reads from a description the form that a value has: JSON text, a separated list, a time, a default, a choice."""

import re
from typing import Literal

from mcpver.diff.conversions.schema_field import SchemaField
from mcpver.support.json_value import Json, as_text, parse_json
from mcpver.support.words import split_words

_SEPARATORS = {
    "comma": ",",
    "semicolon": ";",
    "space": " ",
    "whitespace": " ",
    "pipe": "|",
    "newline": "\n",
    "tab": "\t",
    "colon": ":",
    "slash": "/",
    "dot": ".",
}
_SEPARATOR = "|".join(_SEPARATORS)
_SEPARATED = re.compile(
    rf"\b({_SEPARATOR})[ -](?:separated|delimited|joined)"
    rf"|\b(?:separated?|delimited|joined)(?: \w+){{0,3}}? (?:by|with) (?:an? )?"
    rf"""(?:({_SEPARATOR})s?\b|['"`]([^\w'"`]{{1,3}})['"`])""",
    re.IGNORECASE,
)
_JSON_TEXT = re.compile(r"\bJSON\b(?![ -]?(?:path|pointer|file|schema|lines|key|document is))", re.IGNORECASE)
_DENIAL = re.compile(r"\b(?:not|no|never|no longer|instead of|rather than)\s+(?:\w+\s+){0,2}$", re.IGNORECASE)
_SEVERAL = re.compile(r"\b(?:list|array|multiple|several|separated|delimited|one or more)\b", re.IGNORECASE)
_ISO_TIME = re.compile(r"ISO[ -]?8601|RFC[ -]?3339|\bISO (?:date|time|format)|YYYY-MM-DD", re.IGNORECASE)
_STATED_DEFAULT = re.compile(
    r"""\bdefault(?:s to|s? is|s?:| ?=)\s*"""
    r"""(?:(['"`])(?P<quoted>[^'"`\n]*)\1|(?P<bare>[\w.-]*\w)(?=\s*(?:[.,;)]\B|[,;)]|$)))""",
    re.IGNORECASE | re.MULTILINE,
)
# A string that is described with one of these words is more than a number in quotes.
_FORM_WORDS = frozenset(
    {"uuid", "guid", "ulid", "slug", "cursor", "token", "opaque", "key", "hash", "sha", "hex", "hexadecimal"}
    | {"duration", "iso", "date", "url", "uri", "urn", "arn", "email", "prefix", "prefixed", "suffix"}
    | {"global", "node", "format", "formatted", "unit", "units", "expression", "range", "name", "code"}
)
_EXAMPLE = re.compile(
    r"""(?:e\.g\.|such as|like|for example|example:)[,:]?\s*['"`]?([^\s'"`,)]+)""", re.IGNORECASE
)
# A sentence that says what a boolean gives, up to the value: "If true, returns a", "false, which gives".
_GIVES = (
    r"[,:]? (?:(?:which|then|it|to) )?(?:(?:return|give|use|mean|select|produce|get)s? |for )?(?:an? |the )?"
)
_AFTER_FALSE = rf"\b(?:false|otherwise){_GIVES}"
_AFTER_TRUE = (
    rf"\btrue{_GIVES}|^whether to (?:use|return|output|produce)\b(?:[^.;,()]*\()?(?: ?(?:in|as|an?|the))* ?"
)
_QUOTES = re.compile(r"""['"`]""")


def _find_affirmed(pattern: re.Pattern[str], text: str) -> list[re.Match[str]]:
    """Leaves out the matches that the text denies, as in "not JSON"."""
    return [match for match in pattern.finditer(text) if not _DENIAL.search(text[: match.start()][-40:])]


def find_separator(field: SchemaField) -> str | None:
    """Gives the separator of a list in one string, if the definition names exactly one."""
    found = set()
    for match in _find_affirmed(_SEPARATED, field.text):
        word = match[1] or match[2]
        found.add(_SEPARATORS[word.lower()] if word else match[3])
    if not found and field.words[-1:] == ["csv"]:
        return ","
    return found.pop() if len(found) == 1 else None


def holds_json_text(field: SchemaField) -> bool:
    """Whether the definition says that this string is JSON."""
    if field.keyword("contentMediaType") == "application/json" or field.words[-1:] == ["json"]:
        return True
    return bool(_find_affirmed(_JSON_TEXT, field.text))


def may_hold_several(field: SchemaField) -> bool:
    """Whether the name or the description of a string suggests that it has several values in it."""
    is_plural = field.name.endswith("s") and not field.name.endswith(("ss", "us", "is"))
    return is_plural or bool(_SEVERAL.search(field.text))


def holds_iso_time(field: SchemaField) -> bool:
    """Whether the definition says that this string is an ISO date or time."""
    return field.keyword("format") in ("date", "date-time") or bool(_find_affirmed(_ISO_TIME, field.text))


def holds_unix_time(field: SchemaField) -> bool:
    """Whether the definition says that this number counts from the Unix epoch."""
    return not _list_words(field).isdisjoint(("unix", "epoch", "posix"))


def find_unix_unit(field: SchemaField) -> Literal["s", "ms"] | None:
    """Gives the unit of a Unix time, if the definition leaves no doubt about it."""
    words = _list_words(field)
    if not words.isdisjoint(("microseconds", "micros", "nanoseconds", "nanos", "ns", "days", "minutes")):
        return None
    in_milliseconds = not words.isdisjoint(("milliseconds", "millisecond", "millis", "ms"))
    in_seconds = not words.isdisjoint(("seconds", "second", "secs", "sec"))
    if in_milliseconds:
        return None if in_seconds else "ms"
    # Unix time is in seconds by definition. "Epoch" is used for both units.
    return "s" if in_seconds or "unix" in words else None


def find_new_form(number: SchemaField, text: SchemaField) -> str | None:
    """Gives a sign that a string is something else than the digits of a number, such as "uuid"."""
    if string_format := as_text(text.keyword("format")):
        return None if string_format.startswith(("int", "uint", "decimal")) else string_format
    if new_words := sorted((_list_words(text) - _list_words(number)) & _FORM_WORDS):
        return new_words[0]
    examples = [text.keyword("default"), *_EXAMPLE.findall(text.text)]
    if isinstance(text.keyword("examples"), list):
        examples += text.keyword("examples")
    for example in map(as_text, examples):
        if example and not re.fullmatch(r"-?[\d.]+", example):
            return example
    return None


def find_default(field: SchemaField) -> Json:
    """Gives the default that the schema has, or else the one that the description states. None if neither does."""
    if field.keyword("default") is not None:
        return field.keyword("default")
    stated = list(_STATED_DEFAULT.finditer(field.text))
    if len(stated) != 1:
        return None
    quoted, bare = stated[0]["quoted"], stated[0]["bare"]
    if quoted is not None:
        return quoted if "string" in field.types else None
    if bare in field.choices:
        return bare
    if "string" in field.types:
        return None
    try:
        return parse_json(bare.lower())
    except ValueError:
        return None


def find_described_meanings(boolean: SchemaField, values: list[str]) -> tuple[str, str] | None:
    """Gives the values for true and for false, from a text such as "If true, returns HTML, otherwise text"."""
    text = _QUOTES.sub("", boolean.text)
    named = [value for value in values if _count_mentions("", value, text)]
    if len(named) != 2 or any(_count_mentions("", value, text) > 1 for value in named):
        return None
    for true, false in (named, named[::-1]):
        if _count_mentions(_AFTER_TRUE, true, text) and _count_mentions(_AFTER_FALSE, false, text):
            return true, false
    return None


def _count_mentions(lead: str, value: str, text: str) -> int:
    pattern = re.compile(rf"(?:{lead})(?<![\w-]){re.escape(value)}(?![\w-])", re.IGNORECASE)
    return len(_find_affirmed(pattern, text)) if value else 0


def _list_words(field: SchemaField) -> set[str]:
    """Leaves out the identifiers in its text, which name other things."""
    return {*field.words, *split_words(re.sub(r"\b[^\W_]+_\w+", "", field.text))}
