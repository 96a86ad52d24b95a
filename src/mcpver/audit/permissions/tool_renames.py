"""Finds the declared and the guessed successors of a server's tools."""

from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from mcpver.audit.permissions.tool_changes import ManifestDeclarations
from mcpver.diff.contract.contracts import compare_contracts
from mcpver.diff.renames.dispatchers import find_dispatcher, select_dispatchers
from mcpver.diff.renames.profile import ToolProfile
from mcpver.findings.finding import Rename
from mcpver.migrations.declarations import Migrations
from mcpver.migrations.history import History
from mcpver.migrations.planner import Planner
from mcpver.protocol.contract import Contract
from mcpver.protocol.meta_keys import remove_runtime_changes
from mcpver.support.json_value import JsonObject

_WEAK_GUESS = 0.5


def find_tool_renames(old: Contract | None, new: Contract, declared: ManifestDeclarations) -> list[Rename]:
    """Find the declared and the guessed renames of tools, including declared ones from before `old`."""
    without_aliases = remove_aliases(new, declared)
    renames = []
    old_definitions = {}
    if old:
        old_definitions = remove_runtime_changes(old).callables("tool")
        found = compare_contracts(
            remove_runtime_changes(old), without_aliases, (), declared.migrations
        ).renames
        renames = [rename for rename in found if rename.kind == "tool" and rename.old != rename.new]
    declared_renames = list(_follow_declared_renames(declared, without_aliases.callables("tool")))
    split_names = {rename.old for rename in declared_renames if rename.when}
    renames = [rename for rename in renames if rename.old not in split_names]
    for rename in declared_renames:
        if rename.old not in old_definitions or (
            rename.old in split_names and not _were_both_served(rename, old_definitions, without_aliases)
        ):
            renames.append(rename)
    explained = {rename.old for rename in renames} | {entry.tool for entry in declared.migrations.deprecate}
    served = without_aliases.callables("tool")
    removed = old_definitions.keys() - served.keys() - explained
    if old and removed and declared_renames:
        renames += _guess_undeclared_merges(old, without_aliases, removed)
        removed -= {rename.old for rename in renames}
    renames += _guess_dispatched_tools(removed, served)
    # A part that takes several values of the selector has a rename for each, and one is enough here.
    return list({(rename.old, rename.new): rename for rename in renames}.values())


def _guess_undeclared_merges(old: Contract, new: Contract, removed: set[str]) -> Iterator[Rename]:
    """Guess without the manifest, which may declare a merge as a rename and keep silent about the other tools."""
    for rename in compare_contracts(remove_runtime_changes(old), new, (), Migrations()).renames:
        if rename.kind == "tool" and rename.old in removed and rename.merge:
            yield rename


def _guess_dispatched_tools(removed: set[str], served: dict[str, JsonObject]) -> Iterator[Rename]:
    """Assume that a removed tool is still within reach, if the server has a tool that runs any other by name."""
    dispatchers = select_dispatchers(map(ToolProfile, served.values())) if removed else []
    for name in sorted(removed):
        if dispatcher := find_dispatcher(name, dispatchers):
            yield Rename(kind="tool", old=name, new=dispatcher, confidence=_WEAK_GUESS, merge=True)


def _were_both_served(rename: Rename, old_definitions: dict[str, JsonObject], new: Contract) -> bool:
    """Whether a part already stood beside the tool that it was split from, so that no rule has lost anything."""
    return rename.new in old_definitions and rename.old in new.callables("tool")


def make_planner(declared: ManifestDeclarations, served: dict[str, JsonObject]) -> Planner:
    """Make a planner that tells which tools a name leads to. That does not depend on any definition."""
    return Planner(declared.migrations, "tool", served, History((), {}))


def _follow_declared_renames(
    declared: ManifestDeclarations, served: dict[str, JsonObject]
) -> Iterator[Rename]:
    """Follow each declared old name to the tools that it leads to today. Each part of a split is a successor."""
    planner = make_planner(declared, served)
    steps = {(entry.old, entry.new) for entry in declared.migrations.rename if entry.kind == "tool"}
    predecessor_counts = Counter(new for _, new in steps)
    for name in planner.names:
        by_target: dict[str, Rename] = {}
        for branch in planner.plan(name).branches:
            if branch.target == name or branch.target not in served:
                continue
            shares_successor = any(predecessor_counts[entry.new] > 1 for entry in branch.renames)
            # A dispatcher has fixed arguments too, which select the operation.
            is_merge = shares_successor or bool(branch.fixed_arguments())
            if is_merge or branch.target not in by_target:
                when = {key: value for entry in branch.renames for key, value in entry.when.items()}
                by_target[branch.target] = Rename(
                    kind="tool",
                    old=name,
                    new=branch.target,
                    confidence=1,
                    declared=True,
                    merge=is_merge,
                    when=when,
                )
        yield from by_target.values()


def reaches_successor(planner: Planner, rename: Rename) -> bool:
    """Tell whether a call by the old name reaches the successor. The first rename on the way decides."""
    for branch in planner.plan(rename.old).branches:
        if branch.target == rename.new and branch.renames:
            first = branch.renames[0]
            if first.mode != "error" and not first.retired:
                return True
    return False


def remove_aliases(contract: Contract, declared: ManifestDeclarations) -> Contract:
    """Remove the listed aliases, whether the server marks them or only the manifest declares them.

    A name that only gave up the parts of a split may still be a tool, so it stays unless it is marked.
    """
    unmarked = remove_runtime_changes(contract)
    tools = unmarked.callables("tool")
    aliases = {
        entry.old
        for entry in declared.migrations.rename
        if entry.kind == "tool" and entry.mode == "listed" and entry.new in tools and not entry.when
    }
    return replace(unmarked, tools=tuple(tool for name, tool in tools.items() if name not in aliases))
