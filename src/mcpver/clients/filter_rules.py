"""Reads a server's own tool filters as permission rules, so that they are audited and repaired like a client's."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from mcpver.clients.configured_server import ConfiguredServer
from mcpver.clients.documents.words import WordNode, span_inside_quotes
from mcpver.clients.filter_settings import FilterSetting, find_filter_settings
from mcpver.clients.policy import Allowlist, ClientTool, Decision, PermissionRule, Policy
from mcpver.clients.rule_builders import make_name_rule, matches_glob
from mcpver.clients.server_variables import EntryVariables
from mcpver.diff.renames.profile import ToolProfile
from mcpver.schema.reading import engine
from mcpver.support.documents.node import Node
from mcpver.support.errors import McpverError
from mcpver.support.secrets.credentials import split_name, word_set
from mcpver.support.secrets.launch_credentials import find_in_setting

_REGEX_SYNTAX = re.compile(r"[\^(\\+]|\.\*|\$(?![{\w])")
_SEPARATOR = re.compile(r",\s*|%2[Cc]|[;|]\s*|\s+")
# A reference has no names to read, except in its default.
_REFERENCE = re.compile(r"\$\{\w+:-|\$?\{[\w:./~-]*+\}|\$\w+")
_OUTSIDE_NAMES = re.compile(r"\$\{?\w|\{(?:env|file):|\.(?:txt|json|ya?ml)$")
# Servers let a filter name all the tools of one of these kinds, even if there is only one.
_CATEGORIES = word_set("create read update delete write metadata connect admin search")
_ENTRY = re.compile(r"%[\dA-Fa-f]{2}|(?P<entry>[\w*][\w*./:-]*+)")


class _Entry(NamedTuple):
    """One name or pattern of a filter."""

    text: str
    # Its offset in the text that holds the setting.
    start: int
    is_regex: bool = False


def read_filter_policies(
    entries: Sequence[ConfiguredServer], tool_names: Collection[str], notes: list[str]
) -> Iterator[Policy]:
    """Read the filters in the audited server's entries. `tool_names` has its old names and its new ones.

    Each kind of filter is a policy of its own, because an allow filter may only add to a server's default tools.
    """
    has_two_keys = len({server.key for server in entries}) > 1
    for server in entries:
        allowlist = Allowlist()
        denying: list[PermissionRule] = []
        allowing: list[PermissionRule] = []
        env = _read_env_file(server, notes) | dict(server.env)
        for setting in find_filter_settings(server.launch, env, server.headers):
            reader = _FilterReader(server, setting, tool_names, server.key if has_two_keys else None)
            if setting.name.is_deny:
                denying += reader.read_rules(None)
                notes += reader.explain_unseen_names()
            else:
                allowing += reader.read_rules(allowlist)
        yield Policy(denying, Decision.UNRULED)
        yield Policy(allowing, Decision.UNRULED, [allowlist])


def _read_env_file(server: ConfiguredServer, notes: list[str]) -> dict[str, str]:
    workspace = server.project or server.file.location.path.parent
    try:
        return EntryVariables(server, workspace, {}).read_env_file()
    except McpverError as error:
        notes.append(
            f"the envFile of the entry at {server.place} was not searched for filters: {error.message}"
        )
        return {}


class _FilterReader:
    def __init__(
        self,
        server: ConfiguredServer,
        setting: FilterSetting,
        tool_names: Collection[str],
        bound_key: str | None,
    ) -> None:
        self._server = server
        self._file = server.file
        self._setting = setting
        self._tool_names = tool_names
        self._bound_key = bound_key
        self._is_in_env_file = setting.holder == "env" and setting.key not in server.env
        if self._is_in_env_file:
            self._string = server.node.either(*server.spelling.env_file)
        elif setting.holder == "launch":
            self._string = server.launch_nodes[setting.index]
        else:
            self._string = (server.env_node if setting.holder == "env" else server.headers_node)[setting.key]
        self._start, self._end = span_inside_quotes(self._file.text, self._string)

    def read_rules(self, allowlist: Allowlist | None) -> Iterator[PermissionRule]:
        """Make a rule of each entry that is about tools. Filters also take categories, and paths of files."""
        words = Node([], self._start, self._end, "words")
        words.parent = self._string
        for entry in _split_entries(self._setting):
            rule = self._make_rule(entry, allowlist)
            words.add(rule.node)
            if self._is_about_tools(rule):
                yield rule

    def explain_unseen_names(self) -> Iterator[str]:
        """Give a note if the filter takes names from outside the entry."""
        if _OUTSIDE_NAMES.search(self._setting.value) and not self._setting.name.is_regex:
            place = self._file.describe_offset(self._string.start)
            yield f"the deny filter at {place} takes names from a variable or a file; check those by hand"

    def _is_about_tools(self, rule: PermissionRule) -> bool:
        if rule.exact_name is None:
            return any(rule.matches(ClientTool(self._server.key, name)) for name in self._tool_names)
        if rule.entry in self._tool_names:
            return True
        return self._setting.form != "further" and _looks_like_tool_name(rule.entry, self._tool_names)

    def _make_rule(self, entry: _Entry, allowlist: Allowlist | None) -> PermissionRule:
        if self._is_in_env_file:
            span, manual_reason = None, f"it is in {self._setting.key}, in the file that envFile names"
        elif span := self._locate(entry):
            manual_reason = self._explain_manual_repair(entry)
        else:
            manual_reason = "it is written with escapes"
        node = WordNode(entry.text, *(span or (self._start, self._end)))
        node.separator = self._choose_separator(entry, node.start)
        rule = make_name_rule(
            self._file,
            node,
            Decision.ALLOW if allowlist else Decision.DENY,
            self._bound_key,
            allowlist=allowlist,
            noun="server's own allow filter" if allowlist else "server's own deny filter",
            manual_reason=manual_reason,
        )
        if entry.is_regex:
            # The schema engine limits its own backtracking, which Python's `re` does not.
            accepts = engine.compile_validator({"pattern": entry.text})
            rule.matches = lambda tool: accepts is not None and accepts(tool.name)
            rule.spell = lambda tool: f"^{tool.name}$"
        elif "*" in entry.text or entry.text == "all":
            rule.matches = lambda tool: entry.text == "all" or matches_glob(tool.name, entry.text)
        else:
            return rule
        rule.exact_name = None
        rule.add_condition(lambda tool: self._bound_key in (None, tool.server))
        return rule

    def _locate(self, entry: _Entry) -> tuple[int, int] | None:
        """Find an entry in the file, where escapes may have moved it."""
        if entry.text == self._setting.text:
            return self._start, self._end
        pattern = re.compile(re.escape(entry.text))
        in_value = [found.start() for found in pattern.finditer(self._setting.text)]
        in_file = [found.span() for found in pattern.finditer(self._file.text, self._start, self._end)]
        if len(in_value) != len(in_file) or entry.start not in in_value:
            return None
        return in_file[in_value.index(entry.start)]

    def _choose_separator(self, entry: _Entry, offset: int) -> str:
        """Give the text to write between an entry and a new one."""
        setting = self._setting
        if entry.is_regex:
            return "|"
        quote = re.search(r"""\\?["']$""", self._file.text[max(self._start, offset - 2) : offset])
        if quote and setting.value.lstrip().startswith("["):
            # The value is a JSON list.
            return f"{quote[0]},{quote[0]}"
        if used := _SEPARATOR.search(setting.value.strip()):
            # A line break would need the escape or the indentation that the file has.
            return used[0] if used[0].isprintable() else self._copy_line_break()
        if self._takes_one_name_per_word():
            return self._begin_next_word()
        return ","

    def _copy_line_break(self) -> str:
        source = self._file.text[self._start : self._end]
        found = re.search(r",?(?:(?:\\r)?\\n|\r?\n)[ \t]*", source)
        return found[0] if found else ","

    def _takes_one_name_per_word(self) -> bool:
        setting = self._setting
        if setting.form == "further" or (setting.name.is_singular and setting.form != "inner"):
            return True
        if setting.form != "flag":
            return False
        if _SEPARATOR.search(setting.value):
            return False
        next_word = self._server.launch[setting.index + 1 : setting.index + 2]
        return any(word in self._tool_names for word in next_word) or self._repeats_flag()

    def _repeats_flag(self) -> bool:
        setting, launch = self._setting, self._server.launch
        return setting.form == "flag" and launch.count(launch[setting.index - 1]) > 1

    def _begin_next_word(self) -> str:
        """Give the text that ends this argument and begins another, with the flag again if that is needed."""
        setting, text = self._setting, self._file.text
        quote = text[self._end : self._string.end]
        before = self._server.launch_nodes[setting.index - 1]
        gap = text[before.end : self._string.start] if before.parent is self._string.parent else ", "
        if setting.form == "assigned":
            return quote + gap + quote + setting.text[: setting.start]
        if setting.name.is_singular or self._repeats_flag():
            return quote + gap + self._file.source_of(before) + gap + quote
        return quote + gap + quote

    def _explain_manual_repair(self, entry: _Entry) -> str:
        setting, parent = self._setting, self._string.parent
        if setting.form == "inner" and (entry.is_regex or setting.name.is_singular):
            return "it is part of a shell line or URL"
        is_unquoted = self._start == self._string.start
        if is_unquoted and parent is not None and parent.layout == "commas":
            # In YAML's brackets, a comma would start another item.
            return "" if self._takes_one_name_per_word() else "the value needs quotes first"
        return ""


def _split_entries(setting: FilterSetting) -> Iterator[_Entry]:
    value = _REFERENCE.sub(lambda found: " " * len(found[0]), setting.value)
    if not value.strip():
        return
    if setting.name.is_regex:
        yield _Entry(setting.value, setting.start, is_regex=True)
        return
    # A comma inside braces belongs to a regular expression.
    for part in re.finditer(r"(?:\{[\d,]++\}|[^,])++", value):
        offset = setting.start + part.start()
        if _REGEX_SYNTAX.search(part[0]):
            pattern = part[0].strip(" []\"'") if value.lstrip().startswith('["') else part[0].strip()
            yield _Entry(pattern, offset + part[0].index(pattern), is_regex=True)
            continue
        for found in _ENTRY.finditer(part[0]):
            if found["entry"]:
                yield _Entry(found["entry"], offset + found.start())


def _looks_like_tool_name(text: str, tool_names: Collection[str]) -> bool:
    """Tell whether an entry that matches nothing is spelled as this server's tools are, and is no category."""
    if not re.fullmatch(r"[A-Za-z][\w-]*", text) or any(find_in_setting("", text)):
        return False
    words = split_name(text)
    similar_names = [name for name in tool_names if text.removesuffix("s") in name]
    if len(words) == 1:
        return len(similar_names) == 1 and text in split_name(similar_names[0]) and text not in _CATEGORIES
    if len(similar_names) > 1 and not ToolProfile({"name": text}).action:
        return False
    styles = (r"\w_\w", r"\w-\w", r"^[a-z]+[A-Z]")
    return any(
        re.search(style, text) and any(re.search(style, name) for name in tool_names) for style in styles
    )
