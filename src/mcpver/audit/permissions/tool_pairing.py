"""Pairs the tools that a client should decide alike."""

from collections.abc import Iterator

from msgspec.structs import replace

from mcpver.audit.permissions.likely_successors import find_described_parts
from mcpver.audit.permissions.tool_changes import ManifestDeclarations, ToolChanges, ToolPair
from mcpver.audit.permissions.tool_renames import make_planner, reaches_successor, remove_aliases
from mcpver.clients.policy import ClientTool
from mcpver.diff.contract.hints import compare_hints
from mcpver.diff.renames.dispatchers import find_dispatcher
from mcpver.diff.renames.profile import ToolProfile
from mcpver.diff.wording.deprecation import list_announced_deprecations
from mcpver.findings.finding import Rename
from mcpver.findings.subject import FindingSubject
from mcpver.protocol.contract import Contract, get_parameters
from mcpver.protocol.meta_keys import remove_runtime_changes
from mcpver.support.json_value import JsonObject, as_object, as_text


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
        self._guessed_merges = {rename.new for rename in renames if rename.merge and not rename.declared}
        self._split_names = {rename.old for rename in renames if rename.when}
        self._has_old_version = old is not None
        self._unmarked_names = set(remove_runtime_changes(new).callables("tool"))
        self._new_definitions = remove_aliases(new, declared).callables("tool")
        self._planner = make_planner(declared, self._new_definitions)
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
        for rename in self._renames:
            is_split, is_merge = rename.old in self._split_names, _is_merge(rename)
            if is_split:
                # A part may be given its selector as a fixed argument. That does not make it do more.
                is_merge = self._could_do_more(rename)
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
        """Tell whether a part of a split went to a dispatcher, or to a tool with another past."""
        # An earlier name of the tool that was split leads to the same parts, so it does not count.
        others = {rename.old for rename in self._renames if rename.new == part.new and rename.old != part.old}
        if not others.isdisjoint(self._old_definitions) and part.old in self._old_definitions:
            return True
        if part.merge and any(rename.new == part.new and not rename.when for rename in self._renames):
            return True
        if self._has_old_version and part.old in self._old_definitions and part.new in self._old_definitions:
            return True
        return find_dispatcher(part.old, [ToolProfile(self._new_definitions[part.new])]) is not None

    def _pair_aliases(self) -> Iterator[ToolPair]:
        """Pair each successor with the old name that still leads to it."""
        unlisted: dict[str, ClientTool] = {}
        for rename in self._renames:
            successor, is_split = self._new_tools[rename.new], rename.old in self._split_names
            is_forwarded = rename.declared and reaches_successor(self._planner, rename)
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
        if _is_merge(rename) or rename.new in self._guessed_merges:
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
        announced = {entry.tool: entry for entry in list_announced_deprecations(self._new_definitions)}
        # What is declared of a tool replaces what it announces.
        entries = announced | {entry.tool: entry for entry in self._declared.migrations.deprecate}
        renamed = {rename.old for rename in self._renames}
        for entry in entries.values():
            if entry == announced.get(entry.tool) and entry.tool in renamed:
                continue
            if entry.tool not in self._old_tools or not entry.replacement:
                continue
            for replacement in self._planner.plan(entry.replacement).targets:
                is_news = replacement not in self._old_tools or entry.tool not in self._new_definitions
                if is_news and replacement in self._new_definitions:
                    yield ToolPair(
                        self._old_tools[entry.tool],
                        self._new_tools[replacement],
                        "replaced",
                        is_indirect=True,
                        no_grant_reason="it is another tool",
                    )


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
            parameters=frozenset(get_parameters(definition)),
        )
        for name, definition in definitions.items()
    }


def _explain_weaker_hints(old: JsonObject, new: JsonObject) -> str:
    if any(
        finding.rule == "hint-weakened" for finding in compare_hints(FindingSubject("tool", ""), old, new)
    ):
        return "the new tool's safety hints are weaker"
    return ""
