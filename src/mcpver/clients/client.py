"""What a client's module declares, and what it is given to read rules with."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

from msgspec import Struct

from mcpver.clients.documents.node import Node
from mcpver.clients.files import ClientFile
from mcpver.clients.policy import (
    FILTER_RANK,
    Allowlist,
    ClientTool,
    Decision,
    LaunchWords,
    PermissionRule,
    Policy,
)


class ConfiguredServer(Struct, frozen=True):
    """An entry in a client's list of servers."""

    client: str
    file: ClientFile
    key: str
    node: Node
    launch: LaunchWords


class RuleContext(Struct, kw_only=True):
    """One client's files, and the server that is being audited."""

    key: str
    new_key: str
    # Its own, lowest precedence first, and those that only their shape can claim.
    files: list[ClientFile]
    # The other keys in its lists of servers.
    other_keys: set[str]
    # How the server is started, or reached, before and after.
    launches: tuple[LaunchWords, LaunchWords]
    notes: list[str] = []
    # The files that the client refuses, with the place and the cause.
    refused: list[tuple[ClientFile, int, str]] = []

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((self.key, self.new_key)))

    @property
    def data(self) -> list[ClientFile]:
        return [file for file in self.files if not file.is_code]

    def blocks(self, servers: Node) -> Iterator[tuple[Node, str | None]]:
        """The server's blocks in a map by key, each with the key that it is bound to.

        A lone block is bound to none: its rules move with it when its key is renamed.
        """
        present = [key for key in self.keys if servers[key]]
        for key in present:
            yield servers[key], key if len(present) > 1 else None

    def demand_strict_json(self, policies: Iterable[Policy]) -> None:
        files = {rule.file for policy in policies for rule in policy.rules if rule.is_ours}
        for file in files:
            if file.extension is not None and file.place.owners and not file.place.stands_alone:
                cause = (
                    "the client takes only strict JSON here, so a comment or trailing comma voids every rule"
                )
                self.refused.append((file, file.extension, cause))


class Client(Struct, frozen=True, kw_only=True):
    id: str
    # A pattern for the ends of its files' paths, from the project's folder on.
    paths: str = ""
    # Globs, which may start with {home}, {config} (~/.config), {app} (each system's own) or {VARIABLE|default}.
    user_files: Sequence[str] = ()
    managed_files: Sequence[str] = ()
    # A pattern for those of `paths` that an administrator owns, wherever they are found.
    managed_paths: str = ""
    # A file at another path is read by its shape if it has one of these words.
    markers: Sequence[str] = ()
    # The maps in a file that list servers by key.
    server_lists: Callable[[Node], Iterable[Node]] = lambda _: ()
    # Takes the server's key out of an entry that names one.
    key_in: re.Pattern[str] | None = None
    policies: Callable[[RuleContext], Iterable[Policy]]
    # How a rule names the whole server, with {} for its key.
    whole_server: str = ""


class RuleGrammar(Struct, frozen=True):
    """Rules that spell a tool with its server in one string."""

    spell: Callable[[ClientTool], str]
    wildcards: str = ""
    # Other strings that match a tool, such as one for its whole server.
    synonyms: Callable[[ClientTool], Iterable[str]] = lambda _: ()
    ignores_case: bool = False

    def rule(
        self, reading: RuleContext, file: ClientFile, node: Node, decision: Decision, **options: Any
    ) -> PermissionRule:
        entry = self._folded(node.text)

        def matches(tool: ClientTool) -> bool:
            name = self._folded(self.spell(tool))
            return matches_glob(name, entry, self.wildcards) or entry in map(
                self._folded, self.synonyms(tool)
            )

        # `sentry_dev_find` starts as the rules for `sentry` do.
        own, other = (
            max((len(p) for key in keys if entry.startswith(p := self._prefix(key))), default=0)
            for keys in (reading.keys, reading.other_keys)
        )
        is_ours = own > other or any(entry in self.synonyms(ClientTool(key, "")) for key in reading.keys)
        defaults: dict[str, Any] = {"spell": self.spell, "is_ours": is_ours, "matches": matches}
        if "matches" not in options and not any(mark in entry for mark in self.wildcards):
            defaults["literal"] = (entry, self._spellings)
        return PermissionRule(file=file, node=node, decision=decision, **defaults | options)

    def _spellings(self, tool: ClientTool) -> Iterable[str]:
        return map(self._folded, (self.spell(tool), *self.synonyms(tool)))

    def _prefix(self, key: str) -> str:
        return self._folded(self.spell(ClientTool(key, "\0"))).rstrip(")")[:-1]

    def _folded(self, text: str) -> str:
        return text.lower() if self.ignores_case else text


def matches_glob(name: str, pattern: str, wildcards: str = "*") -> bool:
    if not any(mark in pattern for mark in wildcards):
        return name == pattern
    return fnmatchcase(name, re.sub(r"[\[?*]", lambda m: m[0] if m[0] in wildcards else f"[{m[0]}]", pattern))


def make_name_rule(
    file: ClientFile,
    node: Node,
    decision: Decision,
    server: str | None,
    *,
    has_star: bool = False,
    takes_arguments: bool = False,
    **options: Any,
) -> PermissionRule:
    """A tool's own name, in the block of its server."""

    name = node.text.partition("(")[0] if takes_arguments else node.text

    def matches(tool: ClientTool) -> bool:
        return server in (None, tool.server) and (tool.name == name or (has_star and node.text == "*"))

    defaults: dict[str, Any] = {"matches": matches, "spell": lambda tool: tool.name, "is_ours": True}
    defaults["rank"] = FILTER_RANK if decision is Decision.DENY else 0
    if "matches" not in options and node.text != "*":
        defaults["literal"] = (name, _own_name)
    return PermissionRule(file=file, node=node, decision=decision, **defaults | options)


def _own_name(tool: ClientTool) -> tuple[str]:
    return (tool.name,)


def make_server_rule(
    file: ClientFile, node: Node, decision: Decision, server: str | None, **options: Any
) -> PermissionRule:
    """A setting in the block of a server, for all of its tools."""
    assert node.key is not None
    value = node.text or str(node.value).lower()
    defaults: dict[str, Any] = {
        "matches": lambda tool: server in (None, tool.server),
        "written": f"{node.key.text} = {value}",
    }
    return PermissionRule(file=file, node=node, decision=decision, **defaults | options)


def read_allowlist(
    file: ClientFile, names: Node, server: str | None, **options: Any
) -> tuple[list[PermissionRule], list[Allowlist]]:
    """A list of the only tools, where there is one."""
    gate = Allowlist(server)
    rules = [
        make_name_rule(file, node, Decision.ALLOW, server, gate=gate, **options) for node in file.names(names)
    ]
    return rules, [gate] * names.is_list


def group_merged_files(files: Sequence[ClientFile]) -> list[list[ClientFile]]:
    """The sets of files that a client reads together: the user's own, with those of each project."""
    shared = [file for file in files if file.place.level != "project"]
    projects: dict[str, list[ClientFile]] = {}
    for file in files:
        if file.place.level == "project" and not file.place.stands_alone:
            projects.setdefault(file.place.project, []).append(file)
    sets = [[file for file in files if file in shared or file in own] for own in projects.values()]
    return [*filter(None, sets or [shared]), *([file] for file in files if file.place.stands_alone)]


def read_decision(words: Mapping[Any, Decision], node: Node) -> Decision | None:
    return words.get(node.value) if isinstance(node.value, str | bool) else None
