"""Guesses strings and numbers for a branch, the most realistic first. The caller checks each guess."""

import math
import re
from collections.abc import Iterator

from mcpver.schema.reading.keywords import SchemaNode
from mcpver.schema.witness import patterns
from mcpver.support.json_value import normalise_numbers
from mcpver.support.lazy_pattern import LazyPattern

_BY_FORMAT = {
    "date": "2025-01-15",
    "date-time": "2025-01-15T09:30:00Z",
    "duration": "PT1H",
    "email": "user@example.com",
    "hostname": "example.com",
    "idn-email": "user@example.com",
    "idn-hostname": "example.com",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "iri": "https://example.com",
    "json-pointer": "/a",
    "time": "09:30:00Z",
    "uri": "https://example.com",
    "url": "https://example.com",
    "uuid": "3f2b8c1e-5d4a-4e6f-9a7b-1c2d3e4f5a6b",
}
_UNUSUAL_BY_FORMAT = {
    "date-time": ("2025-01-15T09:30:00+02:00", "2025-01-15T09:30:00.250Z", "2025-01-15t09:30:00z"),
    "email": ("first.last+tag@mail.example.org", "a@b.io", "o'neil=x@example.com"),
    "hostname": ("localhost", "a-1.example.org"),
    "time": ("09:30:00+02:00",),
    "uri": ("http://example.org/docs/page?q=1#top", "file:///notes.txt", "urn:a:b"),
    "uuid": ("3F2B8C1E-5D4A-4E6F-9A7B-1C2D3E4F5A6B", "12345678-1234-0234-0234-123456789012"),
}
# Keyed by the last word of a property's name.
_BY_NAME = {
    **_BY_FORMAT,
    **dict.fromkeys(("path", "paths", "file", "files", "filename"), "docs/notes.txt"),
    **dict.fromkeys(("dir", "directory", "folder"), "docs"),
    **dict.fromkeys(("since", "until", "timestamp", "at"), _BY_FORMAT["date-time"]),
    **dict.fromkeys(("id", "ids", "ref", "key"), "a1"),
    **dict.fromkeys(("text", "message", "body", "content", "comment"), "Hello"),
    "branch": "main",
    "city": "Paris",
    "country": "FR",
    "currency": "EUR",
    "language": "en",
    "namespace": "default",
    "sha": "3f2b8c1",
    "timezone": "Europe/Paris",
    "version": "1.0.0",
}
_QUOTED_EXAMPLE = LazyPattern(
    r"""(?:e\.g\.|for example|such as|example)[,:]?\s*(["'`])([^"'`\n]{1,60})\1""", re.I
)
_LAST_WORD = LazyPattern(r"([A-Z]?[a-z]+|[A-Z]+)[\W\d_]*$")
_NAMES_A_FOLDER = LazyPattern("repo_|dir|folder", re.IGNORECASE)
_ODD_STRINGS = (
    "a",
    "",
    "Example 1",
    "123",
    "a-b",
    "A",
    "a_b",
    "a.b/c",
    "é",
    *(f"a{mark}b" for mark in "@:+*#\n"),
)


def guess_strings(branch: SchemaNode, name: str, description: str) -> Iterator[str]:
    """Yields candidate strings. The property's name and description hint at what a real value looks like."""
    min_length = branch.get("minLength", 0)
    if min_length > patterns.MAX_LENGTH:
        return
    format_name = branch.get("format", "")
    if format_name in _BY_FORMAT:
        # These come first, because a server that checks formats never accepted anything else.
        yield _BY_FORMAT[format_name]
        yield from _UNUSUAL_BY_FORMAT.get(format_name, ())
    quoted_examples = [match[2] for match in _QUOTED_EXAMPLE.finditer(description)]
    for text in (*quoted_examples, _guess_from_name(name, description)):
        yield text.ljust(min_length, "x")[: branch.get("maxLength")]
    parts = (branch, *branch.get("allOf", ()))
    for part in parts:
        if "pattern" in part:
            yield from patterns.guess_matches(part["pattern"], min_length)
    for text in _ODD_STRINGS:
        yield text.ljust(min_length, text[-1:] or "x")
    for part in parts:
        if part.get("maxLength", patterns.MAX_LENGTH) < patterns.MAX_LENGTH:
            yield "x" * part["maxLength"]
            yield _BY_FORMAT.get(format_name, "").rjust(part["maxLength"], "x")


def _guess_from_name(name: str, description: str) -> str:
    last_word = _LAST_WORD.search(name[-40:])
    topic = last_word[1].lower() if last_word else ""
    if topic == "path" and _NAMES_A_FOLDER.search(f"{name} {description[:100]}"):
        topic = "folder"
    return _BY_NAME.get(topic, "example")


def guess_numbers(branch: SchemaNode) -> Iterator[int | float]:
    """Yields candidate numbers: 1, the bounds, the multiples near the bounds, and then some fractions."""
    yield 1
    keywords = ("maximum", "minimum", "exclusiveMaximum", "exclusiveMinimum")
    # Arithmetic on more extreme bounds or steps would overflow, or be lost in rounding.
    bounds = [branch[keyword] for keyword in keywords if keyword in branch and abs(branch[keyword]) < 1e300]
    yield from bounds
    step = branch.get("multipleOf", 1)
    if not 1e-8 < step < 1e300:
        return
    for anchor in (*bounds, 0):
        yield from _list_multiples_near(anchor, step)
    for anchor in (1, *bounds):
        yield from (anchor + 0.5, anchor - 0.5)
    if len(bounds) > 1:
        yield normalise_numbers((bounds[0] + bounds[-1]) / 2)
    yield from (0.25, 0.0625, 10, 1000, -1000)


def _list_multiples_near(anchor: float, step: float) -> Iterator[int | float]:
    # Integers are divided exactly, because a float cannot hold a large one.
    are_integers = isinstance(anchor, int) and isinstance(step, int)
    nearest = int(anchor // step) if are_integers else math.floor(anchor / step)
    for distance in (1, 0, -1, 2, -2, 3):
        yield normalise_numbers(round((nearest + distance) * step, 10))
