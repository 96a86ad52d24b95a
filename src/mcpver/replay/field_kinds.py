"""What a name, or a value, says about the kind of thing that it is."""

import re
from functools import lru_cache

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_OF_AN_ID = frozenset(
    {"id", "uuid", "guid", "uid", "key", "token", "cursor", "handle", "ref", "reference", "number", "no"}
    | {"sha", "slug", "url", "uri", "arn", "sid", "gid", "pk", "identifier", "next"}
)
_OF_A_TIME = frozenset({"at", "time", "timestamp", "date", "ts", "created", "updated", "modified", "now"})
_OF_A_MEASUREMENT = frozenset({"duration", "elapsed", "latency", "took", "uptime"})
_OF_A_RUN = frozenset({"etag", "hash", "nonce", "seed", "version", "host", "hostname", "node", "pid"})
_OF_A_LABEL = frozenset(
    {"status", "state", "type", "kind", "phase", "stage", "level", "severity", "priority", "category", "mode"}
    | {"role", "outcome", "unit", "currency", "tier", "visibility", "conclusion", "resolution", "condition"}
)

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
    words = (word.lower() for word in _WORD.findall(name[:200].replace("IDs", "Ids")))
    return tuple(re.sub(r"(?<=\w[^su])s$", "", word) for word in words)


@lru_cache(4096)
def names_an_id(name: str) -> bool:
    return not _OF_AN_ID.isdisjoint(words_of(name)[-1:])


def names_a_label(name: str) -> bool:
    words = words_of(name)
    return not _OF_A_LABEL.isdisjoint(words[-2:] if words[-1:] == ("code",) else words[-1:])


def word_stems(name: str) -> set[str]:
    """So that `insure` meets `insured_value`."""
    return {word[:4] for word in words_of(name)}


def names_a_time(name: str) -> bool:
    return not _OF_A_TIME.isdisjoint(words_of(name))


@lru_cache(4096)
def is_volatile(name: str) -> bool:
    """Its value differs from run to run, on a server that has not changed."""
    words = words_of(name)
    is_of_a_run = not _OF_A_MEASUREMENT.isdisjoint(words) or not _OF_A_RUN.isdisjoint(words[-1:])
    return is_of_a_run or names_an_id(name) or not _OF_A_TIME.isdisjoint(words[-1:])


@lru_cache(4096)
def is_field_name(key: str) -> bool:
    return len(key) <= 64 and bool(_FIELD_NAME.fullmatch(key))


def looks_like_an_id(text: str) -> bool:
    return " " not in text and len(text) <= 2_000 and bool(ID_IN_TEXT.search(text)) and not DATE.match(text)


def is_an_id(value: object, name: str) -> bool:
    if isinstance(value, str):
        return bool(value) and (names_an_id(name) or (not value.isdecimal() and looks_like_an_id(value)))
    return type(value) is int and names_an_id(name)


def detect_date_format(value: object) -> str:
    """Empty for what is no date."""
    text = str(int(value)) if isinstance(value, int | float) and 0 < value < 1e20 else value
    if not isinstance(text, str) or len(text) > 50:
        return ""
    if text.isdecimal():
        is_a_day = re.fullmatch(r"20\d\d[01]\d[0-3]\d", text)
        return "YYYYMMDD" if is_a_day else _EPOCHS.get(len(text), "") if text[0] in "12" else ""
    date = DATE.fullmatch(text)
    if not date:
        return ""
    day = next(name for name, group in zip(_DAY_FORMATS, date.groups(), strict=False) if group)
    if day.startswith("NN"):
        first, second = (int(part) for part in re.findall(r"\d+", text)[:2])
        order = ("DD", "MM") if first > 12 else ("MM", "DD") if second > 12 else ("NN", "NN")
        day = order[0] + day[2] + order[1] + day[5:]
    if not date["gap"]:
        return day
    return f"{day}{date['gap']}hh:mm{':ss' * bool(date['seconds'])} with{'out' * (not date['zone'])} a zone"
