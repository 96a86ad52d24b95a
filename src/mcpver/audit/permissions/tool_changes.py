"""What became of each tool, as far as a permission rule can tell."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from mcpver.audit.permissions.likely_successors import find_described_parts
from mcpver.clients.policy import ClientTool
from mcpver.diff.contract.contracts import compare_contracts
from mcpver.diff.contract.hints import compare_hints
from mcpver.diff.renames.dispatchers import find_dispatcher
from mcpver.diff.renames.profile import ToolProfile
from mcpver.findings.finding import Rename
from mcpver.findings.subject import FindingSubject
from mcpver.migrations.declarations import Migrations
from mcpver.migrations.history import History
from mcpver.migrations.planner import Planner
from mcpver.protocol.contract import Contract
from mcpver.protocol.meta_keys import remove_runtime_changes
from mcpver.support.json_value import JsonObject, as_object, as_text

# For `aliased`, the tool is also served under an old name, which a rule on the new name misses.
ToolRelation: TypeAlias = Literal["kept", "renamed", "merged", "replaced", "aliased"]
_WEAK_GUESS = 0.5


class ManifestDeclarations(Struct, frozen=True):
    """What a manifest says about the server's tools."""

    migrations: Migrations = Migrations()
    # The last definitions of old names. Those that a server publishes are left out, as it could forge their hints.
    trusted_definitions: dict[str, JsonObject] = {}


class ToolPair(Struct, frozen=True, eq=False):
    """Two tools that a client should decide alike: an old one and its successor, or a tool and its alias."""

    old: ClientTool
    new: ClientTool
    relation: ToolRelation
    is_guess: bool = False
    # Whether `new` does not directly succeed a tool of the old version. That holds for a rename in an earlier
    # release, an alias and a replacement.
    is_indirect: bool = False
    # Whether the tool with the old name was split, so that the other tool is only one of its parts.
    is_split: bool = False
    # For an alias: calls by that name are forwarded, but it is not in the list of tools.
    is_unlisted: bool = False
    becomes_writable: bool = False
    # Why a grant on the old name may not be copied to the new one.
    no_grant_reason: str = ""


class ToolChanges(Struct, frozen=True):
    """The tools of both versions, and how they are related."""

    old_tools: list[ClientTool]
    new_tools: list[ClientTool]
    pairs: list[ToolPair]
    # The new tools that have no predecessor.
    added: list[ClientTool]
    # By name, for the tools of both versions. A tool that is in both has its new definition here.
    profiles: dict[str, ToolProfile]

    @property
    def callable_tools(self) -> list[ClientTool]:
        """The new tools, and the aliases that can be called although they are not listed."""
        return list(dict.fromkeys([*self.new_tools, *(pair.new for pair in self.pairs if pair.is_unlisted)]))

    def describe_tool(self, tool: ClientTool) -> ToolProfile:
        """Give the words of a tool's definition, or of its name alone if there is none."""
        return self.profiles.get(tool.name) or ToolProfile({"name": tool.name})


def find_tool_renames(old: Contract | None, new: Contract, declared: ManifestDeclarations) -> list[Rename]:
    """Find the declared and the guessed renames of tools, including declared ones from before `old`."""
    without_aliases = _remove_aliases(new, declared)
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
    renames += _guess_dispatched_tools(old_definitions.keys() - explained, without_aliases.callables("tool"))
    # A part that takes several values of the selector has a rename for each, and one is enough here.
    return list({(rename.old, rename.new): rename for rename in renames}.values())


def _guess_dispatched_tools(old_names: set[str], served: dict[str, JsonObject]) -> Iterator[Rename]:
    """Assume that a removed tool is still within reach, if the server has a tool that runs any other by name."""
    profiles = [ToolProfile(definition) for definition in served.values()]
    for name in sorted(old_names - served.keys()):
        if dispatcher := find_dispatcher(name, profiles):
            yield Rename(kind="tool", old=name, new=dispatcher, confidence=_WEAK_GUESS, merge=True)


def _were_both_served(rename: Rename, old_definitions: dict[str, JsonObject], new: Contract) -> bool:
    """Whether a part already stood beside the tool that it was split from, so that no rule has lost anything."""
    return rename.new in old_definitions and rename.old in new.callables("tool")


def _make_planner(declared: ManifestDeclarations, served: dict[str, JsonObject]) -> Planner:
    # Which tools a name leads to does not depend on any definition.
    return Planner(declared.migrations, "tool", served, History((), {}))


def _follow_declared_renames(
    declared: ManifestDeclarations, served: dict[str, JsonObject]
) -> Iterator[Rename]:
    """Follow each declared old name to the tools that it leads to today. Each part of a split is a successor."""
    planner = _make_planner(declared, served)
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


def find_tool_changes(
    old: Contract | None,
    new: Contract,
    renames: list[Rename],
    declared: ManifestDeclarations,
    keys: tuple[str, str],
) -> ToolChanges:
    """Pair the old tools with the new ones. `keys` are the server's old key and its new one.

    Without `old`, the server is assumed to have been as it is now, except for what a manifest says.
    """
    return _ToolPairing(old, new, renames, declared, keys).find_changes()


class _ToolPairing:
    def __init__(
        self,
        old: Contract | None,
        new: Contract,
        renames: list[Rename],
        declared: ManifestDeclarations,
        keys: tuple[str, str],
    ) -> None:
        self._renames = renames
        self._declared = declared
        self._has_old_version = old is not None
        self._unmarked_names = set(remove_runtime_changes(new).callables("tool"))
        self._new_definitions = _remove_aliases(new, declared).callables("tool")
        self._old_definitions = (
            remove_runtime_changes(old).callables("tool") if old else self._new_definitions
        )
        # The names that were renamed before the old version.
        earlier_definitions = {
            rename.old: declared.trusted_definitions.get(rename.old, {})
            for rename in renames
            if rename.old not in self._old_definitions
        }
        old_key, new_key = keys
        self._old_tools = _make_tools(
            old_key, self._old_definitions | earlier_definitions, old or new, is_old=True
        )
        self._new_tools = _make_tools(new_key, new.callables("tool"), new, is_old=False)

    def find_changes(self) -> ToolChanges:
        pairs = [*self._pair_kept(), *self._pair_renamed(), *self._pair_aliases(), *self._pair_replaced()]
        pairs = _mark_newly_writable(self._add_described_parts(pairs))
        definitions = self._old_definitions | self._new_definitions
        successors = {pair.new.name for pair in pairs if not pair.is_indirect}
        return ToolChanges(
            old_tools=list(self._old_tools.values()),
            new_tools=list(self._new_tools.values()),
            pairs=pairs,
            added=[self._new_tools[name] for name in self._new_definitions if name not in successors],
            profiles={name: ToolProfile(definition) for name, definition in definitions.items()},
        )

    def _pair_kept(self) -> Iterator[ToolPair]:
        for name, definition in self._old_definitions.items():
            if name in self._new_definitions:
                reason = _explain_weaker_hints(definition, self._new_definitions[name])
                yield ToolPair(self._old_tools[name], self._new_tools[name], "kept", no_grant_reason=reason)

    def _pair_renamed(self) -> Iterator[ToolPair]:
        split_names = {rename.old for rename in self._renames if rename.when}
        predecessor_counts = Counter(rename.new for rename in self._renames)
        for rename in self._renames:
            is_split, is_merge = rename.old in split_names, _is_merge(rename)
            if is_split:
                # A part may be given its selector as a fixed argument. That does not make it do more.
                is_merge = predecessor_counts[rename.new] > 1 or self._could_do_more(rename)
            yield ToolPair(
                self._old_tools[rename.old],
                self._new_tools[rename.new],
                "merged" if is_merge else "renamed",
                is_guess=not rename.declared,
                is_indirect=rename.old not in self._old_definitions,
                is_split=is_split,
                no_grant_reason=self._explain_no_grant(rename),
            )

    def _could_do_more(self, part: Rename) -> bool:
        """Tell whether a part of a split went to a dispatcher, or to a tool that was there before."""
        if self._has_old_version and part.old in self._old_definitions and part.new in self._old_definitions:
            return True
        return find_dispatcher(part.old, [ToolProfile(self._new_definitions[part.new])]) is not None

    def _pair_aliases(self) -> Iterator[ToolPair]:
        """Pair each successor with the old name that still leads to it."""
        split_names = {rename.old for rename in self._renames if rename.when}
        planner = _make_planner(self._declared, self._new_definitions)
        unlisted: dict[str, ClientTool] = {}
        for rename in self._renames:
            successor, is_split = self._new_tools[rename.new], rename.old in split_names
            is_forwarded = rename.declared and _is_forwarded(planner, rename)
            alias = self._new_tools.get(rename.old)
            if alias is None and is_forwarded:
                alias = unlisted.setdefault(rename.old, replace(successor, name=rename.old))
            # A tool that gave up a part leads to it only if a migration says so.
            if alias and (is_forwarded or not is_split):
                yield ToolPair(
                    successor,
                    alias,
                    "aliased",
                    is_guess=not rename.declared,
                    is_indirect=True,
                    is_split=is_split,
                    is_unlisted=rename.old in unlisted,
                )

    def _add_described_parts(self, pairs: list[ToolPair]) -> list[ToolPair]:
        """Add the parts of the splits that no parameter selects, and that nothing declares."""
        known = {pair.new.name for pair in pairs if not pair.is_indirect}
        added = [ToolProfile(tool) for name, tool in self._new_definitions.items() if name not in known]
        declared_names = {rename.old for rename in self._renames if rename.declared}
        parts = []
        for name, definition in self._old_definitions.items():
            remainder = self._new_definitions.get(name)
            if not added or name in declared_names or remainder == definition:
                continue
            for part in find_described_parts(definition, remainder, added):
                parts.append(
                    ToolPair(
                        self._old_tools[name],
                        self._new_tools[part],
                        "renamed",
                        is_guess=True,
                        is_split=True,
                        no_grant_reason="the split is only a guess",
                    )
                )
        split_tools = {part.old for part in parts}
        for pair in pairs:
            is_other_part = pair.old in split_tools and pair.relation == "renamed"
            parts.append(replace(pair, is_split=True) if is_other_part else pair)
        return parts

    def _explain_no_grant(self, rename: Rename) -> str:
        if _is_merge(rename):
            return "a merged tool does more than the old one"
        if not rename.declared:
            return "the rename is only a guess"
        if rename.old in self._unmarked_names:
            return "the server still lists the old tool"
        definition = self._old_definitions.get(rename.old) or self._declared.trusted_definitions.get(
            rename.old
        )
        if definition is None:
            return "the old tool's safety hints are unknown; pass --from"
        return _explain_weaker_hints(definition, self._new_definitions[rename.new])

    def _pair_replaced(self) -> Iterator[ToolPair]:
        """Pair a deprecated tool with its replacement, when the replacement is added or the tool is removed."""
        planner = _make_planner(self._declared, self._new_definitions)
        for entry in self._declared.migrations.deprecate:
            if entry.tool not in self._old_tools or not entry.replacement:
                continue
            for replacement in planner.plan(entry.replacement).targets:
                is_news = replacement not in self._old_tools or entry.tool not in self._new_definitions
                if is_news and replacement in self._new_definitions:
                    yield ToolPair(
                        self._old_tools[entry.tool],
                        self._new_tools[replacement],
                        "replaced",
                        is_indirect=True,
                        no_grant_reason="it is another tool",
                    )


def _is_forwarded(planner: Planner, rename: Rename) -> bool:
    """Tell whether a call by the old name reaches the successor. The first rename on the way decides."""
    for branch in planner.plan(rename.old).branches:
        if branch.target == rename.new and branch.renames:
            first = branch.renames[0]
            if first.mode != "error" and not first.retired:
                return True
    return False


def _is_merge(rename: Rename) -> bool:
    return rename.merge or bool(rename.constants)


def _mark_newly_writable(pairs: list[ToolPair]) -> list[ToolPair]:
    """Mark the pairs whose new tool can write although none of its predecessors could."""
    had_writer = {pair.new for pair in pairs if not pair.is_indirect and not pair.old.is_read_only}
    marked = []
    for pair in pairs:
        becomes_writable = not (pair.is_indirect or pair.new.is_read_only or pair.new in had_writer)
        marked.append(replace(pair, becomes_writable=becomes_writable))
    return marked


def _remove_aliases(contract: Contract, declared: ManifestDeclarations) -> Contract:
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


def _make_tools(
    key: str, definitions: dict[str, JsonObject], contract: Contract, *, is_old: bool
) -> dict[str, ClientTool]:
    info = as_object(contract.server_info)
    title = as_text(info.get("title") or info.get("name"))
    return {
        name: ClientTool(
            server=key,
            name=name,
            hints=as_object(definition.get("annotations")),
            server_title=title,
            is_old=is_old,
            meta=as_object(definition.get("_meta")),
        )
        for name, definition in definitions.items()
    }


def _explain_weaker_hints(old: JsonObject, new: JsonObject) -> str:
    if any(
        finding.rule == "hint-weakened" for finding in compare_hints(FindingSubject("tool", ""), old, new)
    ):
        return "the new tool's safety hints are weaker"
    return ""
