"""Guesses from a field's name or value what it holds: an id, a date, a label, or something that varies by
run.
"""

import re
from functools import lru_cache

from mcpver.support.words import split_ascii_words

_ID_WORDS = frozenset(
    {"id", "uuid", "guid", "uid", "key", "token", "cursor", "handle", "ref", "reference", "number", "no"}
    | {"sha", "slug", "url", "uri", "arn", "sid", "gid", "pk", "identifier", "next"}
)
_TIME_WORDS = frozenset({"at", "time", "timestamp", "date", "ts", "created", "updated", "modified", "now"})
MEASUREMENT_WORDS = frozenset({"duration", "elapsed", "latency", "took", "uptime"})
_PER_RUN_WORDS = frozenset({"etag", "hash", "nonce", "seed", "version", "host", "hostname", "node", "pid"})
_LABEL_WORDS = frozenset(
    {"status", "state", "type", "kind", "phase", "stage", "level", "severity", "priority", "category", "mode"}
    | {"role", "outcome", "unit", "currency", "tier", "visibility", "conclusion", "resolution", "condition"}
)
CREATING_VERBS = frozenset(
    {"create", "add", "new", "open", "start", "insert", "post", "submit", "book", "make", "begin"}
)
COMMON_VERBS = CREATING_VERBS | {
    "get",
    "list",
    "read",
    "update",
    "delete",
    "find",
    "search",
    "set",
    "remove",
    "fetch",
    "show",
}

# A key that is anything else, such as an address, a path or an id, is data.
_FIELD_NAME = re.compile(r"[$@_]{0,2}[A-Za-z]+(?:[_-][A-Za-z]+)*(?:_?\d{1,3}(?:_?[A-Za-z]+)*)?_{0,2}")
ID_IN_TEXT = re.compile(r"(?<![\w-])(?=[\w-]{0,200}\d)[A-Za-z\d][\w-]{2,200}+")

_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}"
_DAYS = {
    "YYYY-MM-DD": r"\d{4}-[01]\d-[0-3]\d",
    "YYYY/MM/DD": r"\d{4}/[01]?\d/[0-3]?\d",
    "NN/NN/YYYY": r"[0-3]?\d/[0-3]?\d/\d{4}",
    "NN.NN.YYYY": r"[0-3]?\d\.[0-3]?\d\.\d{4}",
    "NN-NN-YYYY": r"[0-3]?\d-[0-3]?\d-\d{4}",
    "NN/NN/YY": r"[0-3]?\d/[0-3]?\d/\d\d",
    "DD Month YYYY": rf"(?:[A-Z][a-z]{{2,8}},? )?[0-3]?\d[ -]{_MONTH}[ -]\d{{4}}",
    "Month DD, YYYY": rf"(?:[A-Z][a-z]{{2,8}},? )?{_MONTH} [0-3]?\d,? \d{{4}}",
}
_DAY_FORMATS = list(_DAYS)
# Fractions of a second, and the spelling of a zone, vary from one value to the next.
DATE = re.compile(
    rf"(?<![\w./-])(?:{'|'.join(f'({pattern})' for pattern in _DAYS.values())})"
    r"(?:(?P<gap>T|,? )\d?\d:\d\d(?P<seconds>:\d\d(?:\.\d+)?)?(?: ?[AP]M)?"
    r"(?P<zone> ?(?:Z|UTC|GMT)?[+-]\d\d:?\d\d| ?(?:Z|UTC|GMT))?)?(?![\w/-])"
)
_EPOCHS = {10: "Unix seconds", 13: "Unix milliseconds", 16: "Unix microseconds", 19: "Unix nanoseconds"}


@lru_cache(4096)
def words_of(name: str) -> tuple[str, ...]:
    """In lower case, and in the singular."""
    words = (word.lower() for word in split_ascii_words(name[:200].replace("IDs", "Ids")))
    return tuple(re.sub(r"(?<=\w[^su])s$", "", word) for word in words)


@lru_cache(4096)
def names_an_id(name: str) -> bool:
    """Whether a field of this name holds an id, a token or a link."""
    return not _ID_WORDS.isdisjoint(words_of(name)[-1:])


def names_a_label(name: str) -> bool:
    """Whether a field of this name holds one of a few fixed values, as `status` and `status_code` do."""
    words = words_of(name)
    return not _LABEL_WORDS.isdisjoint(words[-2:] if words[-1:] == ("code",) else words[-1:])


def word_stems(name: str) -> set[str]:
    """The first four letters of each word, so that `insure` matches `insured_value`."""
    return {word[:4] for word in words_of(name)}


def names_a_time(name: str) -> bool:
    """Whether a field of this name holds a date or a time."""
    return not _TIME_WORDS.isdisjoint(words_of(name))


@lru_cache(4096)
def is_volatile(name: str) -> bool:
    """Whether a field of this name differs from run to run, even on a server that has not changed."""
    words = words_of(name)
    varies_by_run = not MEASUREMENT_WORDS.isdisjoint(words) or not _PER_RUN_WORDS.isdisjoint(words[-1:])
    return varies_by_run or names_an_id(name) or not _TIME_WORDS.isdisjoint(words[-1:])


@lru_cache(4096)
def is_field_name(key: str) -> bool:
    """Whether a key looks like a name that a programmer chose, and not like data."""
    return len(key) <= 64 and bool(_FIELD_NAME.fullmatch(key))


def looks_like_an_id(text: str) -> bool:
    """Whether a text is a single word that has a digit in it, and is no date."""
    return " " not in text and len(text) <= 2_000 and bool(ID_IN_TEXT.search(text)) and not DATE.match(text)


def is_an_id(value: object, name: str) -> bool:
    """Whether a value is an id, judged by its form and by the `name` of its field."""
    if isinstance(value, str):
        return bool(value) and (names_an_id(name) or (not value.isdecimal() and looks_like_an_id(value)))
    return type(value) is int and names_an_id(name)


def detect_date_format(value: object) -> str:
    """Names the format of a date, such as "YYYY-MM-DD" or "Unix seconds". Returns "" for any other value."""
    text = str(int(value)) if isinstance(value, int | float) and 0 < value < 1e20 else value
    if not isinstance(text, str) or len(text) > 50:
        return ""
    if text.isdecimal():
        return _name_numeric_format(text)
    date = DATE.fullmatch(text)
    if not date:
        return ""
    day = _name_day_format(date)
    if not date["gap"]:
        return day
    time = "hh:mm:ss" if date["seconds"] else "hh:mm"
    zone = "with a zone" if date["zone"] else "without a zone"
    return f"{day}{date['gap']}{time} {zone}"


def _name_numeric_format(digits: str) -> str:
    if re.fullmatch(r"20\d\d[01]\d[0-3]\d", digits):
        return "YYYYMMDD"
    return _EPOCHS.get(len(digits), "") if digits[0] in "12" else ""


def _name_day_format(date: re.Match[str]) -> str:
    """NN/NN stands for a day and a month in an unknown order. A number above 12 settles the order."""
    name = next(name for name, group in zip(_DAY_FORMATS, date.groups(), strict=False) if group)
    if not name.startswith("NN"):
        return name
    first, second = map(int, re.findall(r"\d+", date[0])[:2])
    if first > 12:
        return name.replace("NN", "DD", 1).replace("NN", "MM", 1)
    if second > 12:
        return name.replace("NN", "MM", 1).replace("NN", "DD", 1)
    return name
