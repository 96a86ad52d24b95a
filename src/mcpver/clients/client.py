"""What a client's module declares, and what it is given to read rules with."""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from mcpver.clients.configured_server import LaunchWords, ServerSpelling
from mcpver.clients.files import ClientFile, FileProblem
from mcpver.clients.policy import Policy
from mcpver.support.documents.node import Node


class LaunchChange(NamedTuple):
    """How the audited server is started or reached, in its old version and in its new one."""

    old: LaunchWords = ()
    new: LaunchWords = ()


class ServerBlock(NamedTuple):
    """The audited server's entry in a map of servers."""

    node: Node
    # The key that its rules apply to. None means any key: the rules move with the block when it is renamed.
    bound_key: str | None


class RuleContext(Struct, kw_only=True):
    """What a client needs to read its rules: its files, and the server that is being audited."""

    key: str
    new_key: str
    # The client's own files and those that look like them, lowest precedence first.
    files: list[ClientFile]
    # The other keys in the client's lists of servers.
    other_keys: set[str]
    launches: LaunchChange
    # The client adds to these two as it reads.
    notes: list[str] = []
    problems: list[FileProblem] = []

    @property
    def keys(self) -> tuple[str, ...]:
        """The server's key, and its new key if that differs."""
        return tuple(dict.fromkeys((self.key, self.new_key)))

    @property
    def data_files(self) -> list[ClientFile]:
        """The files that are not programs or scripts."""
        return [file for file in self.files if not file.is_code]

    def find_blocks(self, servers: Node) -> list[ServerBlock]:
        """Find the audited server's blocks in a map from keys to servers."""
        present = [key for key in self.keys if servers[key]]
        return [ServerBlock(servers[key], key if len(present) > 1 else None) for key in present]


class Client(Struct, frozen=True, kw_only=True):
    """The description of one client. Every one that a module of `clients.known` defines is audited."""

    id: str
    # A regular expression for the ends of its files' paths, from the project's folder on.
    paths: str = ""
    # Globs, which may start with {home}, {config} (~/.config), {app} (each system's own) or {VARIABLE|default}.
    user_files: Sequence[str] = ()
    managed_files: Sequence[str] = ()
    # A regular expression for those of `paths` that an administrator owns, wherever they are found.
    managed_paths: str = ""
    # A file at any other path is read as this client's if it has one of these words.
    markers: Sequence[str] = ()
    # Finds the further files of rules that one of its files names.
    find_named_files: Callable[[ClientFile], Iterable[Path]] = lambda _: ()
    # Finds the maps in a file that list servers by key.
    server_lists: Callable[[Node], Iterable[Node]] = lambda _: ()
    # A regular expression for the paths whose servers do not count as configured, such as copies of plugins.
    unlisted_paths: str = ""
    # Finds, among all its files, the lists at those paths whose servers it starts all the same.
    find_plugin_lists: Callable[[list[ClientFile]], Iterable[tuple[ClientFile, Node]]] = lambda _: ()
    server_spelling: ServerSpelling = ServerSpelling()
    # Its first group takes the server's key out of a rule that names one.
    key_in_rule: re.Pattern[str] | None = None
    policies: Callable[[RuleContext], Iterable[Policy]]
    # How a rule names the whole server, with {} for its key.
    whole_server: str = ""
    # Keys and values that stand beside its rules. They are never secret, so a patch may show them.
    setting_words: Sequence[str] = ()
