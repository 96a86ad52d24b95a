"""Recognises a server's own tool filter among its arguments, variables and headers, or in its URL.

No standard names these settings, so they are known by the words in their names, as in `DISABLE_TOOLS`,
`--exclude-tools` and `X-MCP-Tools`.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from mcpver.support.secrets.credentials import split_name, word_set

_DENYING = word_set(
    "disable disabled deny denied denylist exclude excluded excludes block blocked blocklist blacklist "
    "blacklisted disallow disallowed ignore ignored hide hidden skip omit forbid forbidden without"
)
_ALLOWING = word_set("enable enabled allow allowed allowlist include included whitelist only expose exposed")
# What else such a name may end with. `TOOLS_DIR` and `DISABLE_TOOL_LOGGING` are no filters.
_LAST_WORDS = (
    word_set("tool tools name names list filter regex regexp pattern patterns") | _DENYING | _ALLOWING
)
# Lists of tools that do something other than hide the rest.
_OTHER_PURPOSES = word_set(
    "confirm confirmation approval approve auto require required extra additional custom cache cached log "
    "always deferred pinned"
)
_SWITCH_VALUES = word_set("true false yes no on off none null 0 1")
_FLAG = re.compile(r"--?[A-Za-z][\w.-]*+")
_PLAIN_WORD = re.compile(r"[\w*][\w*-]*+")
# `NAME=VALUE` or `--flag VALUE` among other things: in a shell line, or in the query of a URL.
_INNER_SETTING = re.compile(
    r"""(?<![^\s?&;="'])(?:(?P<name>[\w.-]++)=|(?P<flag>--[\w-]++)[ ]++(?!-))"""
    r"""(?=(?P<value>"[^"]*+"|'[^']*+'|[^\s&;#"']++))"""
)
_WHOLE_SETTING = re.compile(
    r"(?:--?\w++=(?=\w+=))?(?P<name>[\w.-]++)(?:=|: *+(?!//))(?P<value>.*)", re.DOTALL
)


class FilterName(NamedTuple):
    """What the name of a setting says about the filter."""

    is_deny: bool
    is_regex: bool
    # It names one tool, and is repeated for more, as `--ignore-tool` is.
    is_singular: bool


class FilterSetting(Struct, frozen=True, kw_only=True):
    """The value of one filter, with its place."""

    name: FilterName
    holder: Literal["launch", "env", "headers"]
    # The index of the word, or the name of the variable or header.
    index: int = 0
    key: str = ""
    # The text that holds the value, and where in it the value stands.
    text: str
    start: int
    end: int
    # `own`: all of the text. `flag`: all of the word after a flag. `further`: a later word, which may also be an
    # unrelated argument. `assigned`: the rest of a word after the name. `inner`: part of a shell line or URL.
    form: Literal["own", "flag", "further", "assigned", "inner"]

    @property
    def value(self) -> str:
        """The value as the server reads it."""
        return self.text[self.start : self.end]


def find_filter_settings(
    launch: Sequence[str], env: Mapping[str, str], headers: Mapping[str, str]
) -> list[FilterSetting]:
    """Find the settings that filter a server's tools."""
    found = list(_find_in_launch(launch))
    maps: dict[Literal["env", "headers"], Mapping[str, str]] = {"env": env, "headers": headers}
    for holder, values in maps.items():
        for key, text in values.items():
            if name := _read_filter_name(key):
                found.append(
                    FilterSetting(
                        name=name, holder=holder, key=key, text=text, start=0, end=len(text), form="own"
                    )
                )
    return [setting for setting in found if setting.value.strip().lower() not in {"", *_SWITCH_VALUES}]


def _read_filter_name(name: str) -> FilterName | None:
    words = split_name(name)
    if {"tool", "tools"}.isdisjoint(words) or words[-1] not in _LAST_WORDS:
        return None
    is_deny = not _DENYING.isdisjoint(words)
    if not is_deny and not _OTHER_PURPOSES.isdisjoint(words):
        return None
    is_regex = words[-1] in ("regex", "regexp")
    return FilterName(is_deny, is_regex, is_singular=name.startswith("-") and words[-1] == "tool")


def _find_in_launch(launch: Sequence[str]) -> Iterator[FilterSetting]:
    # A proxy that does nothing but filter, such as mcp-filter, has no need to say "tools" in its flags.
    is_filter_proxy = any(re.search("mcp-filter|tool-filter", word) for word in launch)
    name = None
    for index, word in enumerate(launch):
        if _FLAG.fullmatch(word):
            name = _read_filter_name(word)
            if is_filter_proxy and word in ("--deny", "--exclude", "--include"):
                name = _read_filter_name(f"{word}-tool")
            continue
        follows_flag = index > 0 and _FLAG.fullmatch(launch[index - 1])
        if name and not word.startswith("-") and (follows_flag or _PLAIN_WORD.fullmatch(word)):
            yield FilterSetting(
                name=name,
                holder="launch",
                index=index,
                text=word,
                start=0,
                end=len(word),
                form="flag" if follows_flag else "further",
            )
            if name.is_singular or not _PLAIN_WORD.fullmatch(word):
                name = None
            continue
        name = None
        yield from _find_in_word(word, index)


def _find_in_word(word: str, index: int) -> Iterator[FilterSetting]:
    whole = _WHOLE_SETTING.fullmatch(word)
    if whole and not _is_shell_line(whole["value"]) and (name := _read_filter_name(whole["name"])):
        start, end = whole.span("value")
        yield FilterSetting(
            name=name, holder="launch", index=index, text=word, start=start, end=end, form="assigned"
        )
        return
    for found in _INNER_SETTING.finditer(word):
        if name := _read_filter_name(found["name"] or found["flag"]):
            start, end = found.span("value")
            if word[start] in "\"'":
                start, end = start + 1, end - 1
            yield FilterSetting(
                name=name, holder="launch", index=index, text=word, start=start, end=end, form="inner"
            )


def _is_shell_line(value: str) -> bool:
    """Tell whether a command follows the value of `NAME=VALUE`. In a list, a space follows only a comma."""
    return re.search(r"(?<!,)\s", value) is not None
