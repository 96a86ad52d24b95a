"""What a client is offered when it runs the server behind `mcpver proxy --pin`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeAlias

from msgspec.structs import replace

from mcpver.audit.permissions.server_origin import ServerOrigin, read_proxy_option
from mcpver.audit.permissions.tool_changes import ToolChanges, ToolPair
from mcpver.clients.configured_server import ConfiguredServer
from mcpver.clients.policy import ClientTool
from mcpver.support.version import Version

# Each name that a pin lists, with the names of the server's tools that it leads to.
HeldNames: TypeAlias = Mapping[str, Sequence[str]]
# Reads them from the manifest of an entry's proxy. It gives None if that cannot be read.
ReadHeldNames: TypeAlias = Callable[[ConfiguredServer], HeldNames | None]


def infer_held_names(
    entry: ConfiguredServer, changes: ToolChanges, old: ServerOrigin | None
) -> HeldNames | None:
    """Give the names of the old version, if the entry's pin is called like that version."""
    release = read_proxy_option(entry.launch, "--pin")
    version = Version.find(release)
    if old is None:
        return None
    if release != "old" and not (version and old.version and version.identity == old.version.identity):
        return None
    held: dict[str, list[str]] = {}
    for pair in changes.pairs:
        if not pair.is_indirect:
            held.setdefault(pair.old.name, []).append(pair.new.name)
    return held


def apply_pin(changes: ToolChanges, held: HeldNames) -> ToolChanges:
    """Give the changes that a pin lets through. It holds names only, so a tool's hints are still the new ones."""
    served = {tool.name: tool for tool in changes.new_tools}
    unchanged = dict.fromkeys(tool for tool in changes.new_tools if tool.name in held.get(tool.name, ()))
    pairs = [pair for pair in changes.pairs if pair.new in unchanged and not _is_held_apart(pair, held)]
    for pair in changes.pairs:
        # The aliases that the pinned release had itself still work.
        if pair.relation == "aliased" and pair.old in unchanged and pair.new.name not in held:
            pairs.append(replace(pair, is_unlisted=True))
    renamed_back = []
    for name, targets in held.items():
        for target in targets:
            if target != name and target in served:
                shown = replace(served[target], name=name)
                renamed_back.append(shown)
                pairs += _pair_held_name(changes, served[target], shown)
    return replace(
        changes,
        old_tools=list(dict.fromkeys(pair.old for pair in pairs)),
        new_tools=[*unchanged, *renamed_back],
        pairs=pairs,
        added=[tool for tool in changes.added if tool in unchanged],
    )


def _is_held_apart(pair: ToolPair, held: HeldNames) -> bool:
    """Tell whether the pin lists the old tool of a pair under a name of its own, so that its rules still match."""
    return pair.relation in ("renamed", "merged") and pair.old.name in held


def _pair_held_name(changes: ToolChanges, target: ClientTool, shown: ClientTool) -> Iterator[ToolPair]:
    """Pair a held name with what it led to in the old version."""
    direct = [pair for pair in changes.pairs if pair.new is target and not pair.is_indirect]
    own = [pair for pair in direct if pair.old.name == shown.name]
    for pair in own or direct:
        old = replace(pair.old, name=shown.name)
        yield ToolPair(old, shown, "kept", becomes_writable=pair.becomes_writable)
    if not direct:
        # Only the pin's own manifest knows of this rename.
        for old in changes.old_tools:
            if old.name == shown.name:
                yield ToolPair(
                    old, shown, "kept", becomes_writable=old.is_read_only and not shown.is_read_only
                )
