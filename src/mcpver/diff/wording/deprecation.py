"""Reads the banner, or the `_meta`, by which a definition says that it is deprecated."""

import re
from collections.abc import Container

from mcpver.findings.finding import DeprecationNotice
from mcpver.migrations.declarations import Deprecation
from mcpver.support.json_value import JsonObject, as_object, as_text
from mcpver.support.lazy_pattern import LazyPattern

# "Deprecated" as a label or said of this thing, and not as in "Lists deprecated packages".
_BANNER = LazyPattern(
    r"(?:^|[.\n\[(*][^\S\n]*+|\b(?:tool|this|parameter|argument|option|field|prompt|it) (?:is|has been) (?:now )?)"
    r"\W{0,4}(?:deprecated|obsolete)"
    r"(?=\s*(?:\W\W|[^\w\s]|$)|\s(?:and|as|in|please|since|tool|use|alias|compatibility|parameter)\b)",
    re.IGNORECASE,
)
_REPLACEMENT = LazyPattern(
    r"\b(?:use|call|prefer|replaced (?:by|with)|superseded by|in favou?r of|renamed to|alias (?:of|for)"
    r"|(?:migrate|switch) to)\s+(?:the\s+)?(?:new\s+)?[`'\"]?([\w.-]*\w)",
    re.IGNORECASE,
)
_ADVICE = LazyPattern(r"\binstead\b|\bwill be removed\b|\bdo not use\b|\bno longer\b", re.IGNORECASE)
_REPLACEMENT_KEYS = ("replacement", "replacedBy", "replaced_by", "successor", "use")
_MESSAGE_KEYS = ("message", "reason")
# A replacement may be named this many characters before the banner, or anywhere after it.
_BANNER_CONTEXT = 80


def has_banner(text: str) -> bool:
    """Tell whether a text says that the thing it describes is deprecated."""
    return bool(_find_banner(text))


def _find_banner(text: str) -> re.Match[str] | None:
    # The pattern is slow, and nearly no text has one of its words.
    folded = text.casefold()
    return _BANNER.search(text) if "deprecated" in folded or "obsolete" in folded else None


def is_part_of_banner(sentence: str) -> bool:
    """Tell whether a sentence announces a deprecation, or says what to do about one."""
    return bool(_find_banner(sentence) or _REPLACEMENT.search(sentence) or _ADVICE.search(sentence))


def list_named_replacements(text: str, start: int = 0) -> list[str]:
    """List the words that a text tells its reader to use, from a position on."""
    return _REPLACEMENT.findall(text, max(start - _BANNER_CONTEXT, 0))


def read_banner(text: str, names: Container[str]) -> DeprecationNotice | None:
    """Read a description's banner, if it has one. `names` are those that may replace the thing."""
    banner = _find_banner(text)
    if not banner:
        return None
    return _make_notice(list_named_replacements(text, banner.start()), names)


def read_marker(definition: JsonObject, names: Container[str]) -> DeprecationNotice | None:
    """Read `deprecated` from a definition's `_meta`, with any prefix, or from the definition itself."""
    fields = {**definition, **as_object(definition.get("annotations")), **as_object(definition.get("_meta"))}
    for key, marker in fields.items():
        if key.rpartition("/")[2] == "deprecated" and marker not in (None, False, "", "false"):
            details = fields | as_object(marker)
            named = [as_text(marker), *(as_text(details.get(name)) for name in _REPLACEMENT_KEYS)]
            for message in (marker, *(details.get(name) for name in _MESSAGE_KEYS)):
                named += list_named_replacements(as_text(message))
            return _make_notice(named, names)
    return None


def list_announced_deprecations(tools: dict[str, JsonObject]) -> tuple[Deprecation, ...]:
    """List the tools, of these by name, that say that they are deprecated and name another as their replacement."""
    deprecations = []
    for name, tool in tools.items():
        notices = (read_marker(tool, tools), read_banner(as_text(tool.get("description")), tools))
        replacements = [notice.replacement for notice in notices if notice and notice.replacement]
        if replacements and replacements[0] != name:
            deprecations.append(Deprecation(tool=name, replacement=replacements[0]))
    return tuple(deprecations)


def _make_notice(named: list[str], names: Container[str]) -> DeprecationNotice:
    return DeprecationNotice(next((name for name in named if name in names), None))
