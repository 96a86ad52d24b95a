"""Guesses at strings and numbers for a branch, most lifelike first. The caller validates them."""

import math
import re
from collections.abc import Iterator

from mcpver.schema.reading.keywords import SchemaNode
from mcpver.schema.witness import patterns
from mcpver.support.json_value import normalise_numbers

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
_QUOTED_EXAMPLE = re.compile(
    r"""(?:e\.g\.|for example|such as|example)[,:]?\s*(["'`])([^"'`\n]{1,60})\1""", re.I
)
_LAST_WORD = re.compile(r"([A-Z]?[a-z]+|[A-Z]+)[\W\d_]*$")
_NAMES_A_FOLDER = re.compile("repo_|dir|folder", re.IGNORECASE)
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
    shortest = branch.get("minLength", 0)
    if shortest > patterns.MAX_LENGTH:
        return
    lifelike = [match[2] for match in _QUOTED_EXAMPLE.finditer(description)]
    if (format_name := branch.get("format")) in _BY_FORMAT:
        # First, because a server that checks formats never took anything else.
        yield from (_BY_FORMAT[format_name], *_UNUSUAL_BY_FORMAT.get(format_name, ()))
    last_word = _LAST_WORD.search(name[-40:])
    topic = last_word[1].lower() if last_word else ""
    if topic == "path" and _NAMES_A_FOLDER.search(f"{name} {description[:100]}"):
        topic = "folder"
    lifelike.append(_BY_NAME.get(topic, "example"))
    for text in lifelike:
        yield text.ljust(shortest, "x")[: branch.get("maxLength")]
    for part in (branch, *branch.get("allOf", ())):
        if "pattern" in part:
            yield from patterns.guess_matches(part["pattern"], shortest)
    for text in _ODD_STRINGS:
        yield text.ljust(shortest, text[-1:] or "x")
    for part in (branch, *branch.get("allOf", ())):
        if part.get("maxLength", patterns.MAX_LENGTH) < patterns.MAX_LENGTH:
            yield "x" * part["maxLength"]
            yield _BY_FORMAT.get(format_name or "", "").rjust(part["maxLength"], "x")


def guess_numbers(branch: SchemaNode) -> Iterator[int | float]:
    yield 1
    step = branch.get("multipleOf", 1)
    keywords = ("maximum", "minimum", "exclusiveMaximum", "exclusiveMinimum")
    bounds = [branch[keyword] for keyword in keywords if keyword in branch and abs(branch[keyword]) < 1e300]
    yield from bounds
    if not 1e-8 < step < 1e300:
        return
    for anchor in (*bounds, 0):
        nearest = anchor // step if isinstance(anchor + step, int) else math.floor(anchor / step)
        for distance in (1, 0, -1, 2, -2, 3):
            yield normalise_numbers(round((int(nearest) + distance) * step, 10))
    for anchor in (1, *bounds):
        yield from (anchor + 0.5, anchor - 0.5)
    if len(bounds) > 1:
        yield normalise_numbers((bounds[0] + bounds[-1]) / 2)
    yield from (0.25, 0.0625, 10, 1000, -1000)
