"""Splits names of the form SERVER_TOOL, where both the server and the tool may have underscores."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from functools import cache
from typing import NamedTuple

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
    label_by_spelling = {_respell(label): label for label in labels}
    known_tools = set(map(_respell, tools))
    is_wanted = cache(is_wanted)
    tools_found: Counter[str] = Counter()
    for name in names:
        tools_found.update(split.server for split in list_splits(name) if _respell(split.tool) in known_tools)

    def rank(split: NameSplit) -> tuple[bool, bool, int]:
        is_a_label = _respell(split.server) in label_by_spelling
        is_a_known_server = is_a_label or is_wanted(split.server)
        has_a_known_tool = _respell(split.tool) in known_tools
        return is_a_known_server, is_a_known_server and has_a_known_tool, tools_found[split.server]

    chosen = {}
    for name in names:
        # A name with no underscore stands for a server of its own, so that it is not taken for the wanted one's.
        server, tool = max(list_splits(name), key=rank, default=NameSplit(name or "?", name))
        chosen[name] = NameSplit(label_by_spelling.get(_respell(server), server), tool)
    return chosen


def _respell(name: str) -> str:
    """Clients differ in which characters they replace, so all are."""
    return re.sub("[^A-Za-z0-9]", "_", name)
