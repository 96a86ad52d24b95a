"""Splits names of the form SERVER_TOOL, where both the server and the tool may have underscores."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from functools import cache, cached_property
from typing import TYPE_CHECKING, NamedTuple

from mcpver.replay.field_kinds import COMMON_VERBS, words_of

if TYPE_CHECKING:
    from mcpver.clients.configured_server import ConfiguredServer

_LONGEST_SERVER_KEY = 100


class NameSplit(NamedTuple):
    """One way to read a joined name."""

    server: str
    tool: str


def list_splits(name: str) -> Iterator[NameSplit]:
    """Yields each way to split a name at an underscore, the shortest server first."""
    for underscore in re.finditer("(?<=.)_(?=.)", name[:_LONGEST_SERVER_KEY]):
        yield NameSplit(name[: underscore.start()], name[underscore.end() :])


def split_joined_names(
    names: Collection[str], labels: Collection[str], tools: Collection[str], is_wanted: Callable[[str], bool]
) -> dict[str, NameSplit]:
    """Chooses the server and the tool for each name.

    `labels` are the servers that other calls name, `tools` those of the wanted server, and `is_wanted` says
    whether a key is a spelling of that server's name.
    """
    label_by_spelling = {respell(label): label for label in labels}
    known_tools = set(map(respell, tools))
    is_wanted = cache(is_wanted)
    tools_found: Counter[str] = Counter()
    for name in names:
        tools_found.update(split.server for split in list_splits(name) if respell(split.tool) in known_tools)

    def rank(split: NameSplit) -> tuple[bool, bool, int]:
        is_a_label = respell(split.server) in label_by_spelling
        is_a_known_server = is_a_label or is_wanted(split.server)
        has_a_known_tool = respell(split.tool) in known_tools
        return is_a_known_server, is_a_known_server and has_a_known_tool, tools_found[split.server]

    chosen = {}
    for name in names:
        # A name with no underscore stands for a server of its own, so that it is not taken for the wanted one's.
        server, tool = max(list_splits(name), key=rank, default=NameSplit(name or "?", name))
        chosen[name] = NameSplit(label_by_spelling.get(respell(server), server), tool)
    return chosen


class UnknownNameJudge:
    """Decides whose call `notes_admin_wipe` is, if the wanted server `notes` has no tool `admin_wipe`.

    It may be a tool that was removed, or the tool `wipe` of a server `notes_admin`.
    """

    def __init__(self, tools: Collection[str], labels: Collection[str], *, has_baseline: bool) -> None:
        self._labels, self._has_baseline = labels, has_baseline
        names = [words for words in map(words_of, tools) if words]
        self._first_words = COMMON_VERBS | {words[0] for words in names}
        self._nouns = {words[-1] for words in names if len(words) > 1}

    def choose_split(self, name: str, own: NameSplit, client: str) -> NameSplit | None:
        """Gives `own`, or the split for another server. None if nothing shows which is right."""
        others = [split for split in list_splits(name) if split.tool != own.tool]
        longer = [split for split in others if len(split.tool) < len(own.tool)]
        if not others:
            return own
        if self._has_baseline:
            # The old version did not have the tool either.
            return (longer or others)[0]
        keys = {respell(key) for key in self._labels}
        configured = {respell(entry.key) for entry in self._configured if entry.client == client}
        for split in reversed(longer):
            if respell(split.server) in keys | configured:
                return split
        if not longer or respell(own.server) in configured or self._is_named_like_our_tools(own.tool):
            return own
        return None

    def _is_named_like_our_tools(self, tool: str) -> bool:
        first, *others = words_of(tool) or [""]
        return first in self._first_words or (len(others) == 1 and others[0] in self._nouns)

    @cached_property
    def _configured(self) -> "list[ConfiguredServer]":
        # Few logs have such a name, so only those pay for reading the clients' files.
        from mcpver.clients.discovery import FileDiscovery
        from mcpver.clients.servers import list_all_servers

        return list_all_servers(FileDiscovery([]).client_files)


def respell(name: str) -> str:
    """Clients differ in which characters they replace, so all are."""
    return re.sub("[^A-Za-z0-9]", "_", name)
