"""What became of each tool, as far as a permission rule can tell."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from mcpver.clients.policy import ClientTool
from mcpver.diff.contract.contracts import compare_contracts
from mcpver.diff.contract.hints import compare_hints
from mcpver.findings.finding import Rename
from mcpver.findings.subject import FindingSubject
from mcpver.migrations.declarations import Migrations, Router
from mcpver.protocol.contract import Contract
from mcpver.protocol.meta_keys import remove_runtime_changes
from mcpver.support.json_value import JsonObject, as_object, as_text

# For `aliased`, the new tool is also listed under an old name, which a rule on the new one misses.
Fate: TypeAlias = Literal["kept", "renamed", "merged", "replaced", "aliased"]


class ManifestDeclarations(Struct, frozen=True):
    """What a manifest says."""

    migrations: Migrations = Migrations()
    # The last definitions of old names. Not those that a server publishes: it could forge their hints.
    trusted_definitions: dict[str, JsonObject] = {}


class ToolPair(Struct, frozen=True, eq=False):
    old: ClientTool
    new: ClientTool
    fate: Fate
    is_guess: bool = False
    # The old name ended before the version that the audit starts from.
    is_former: bool = False
    turns_writable: bool = False
    # Why a grant on the old name may not be copied to the new one.
    no_grant: str = ""


class ToolChanges(Struct, frozen=True):
    old_tools: list[ClientTool]
    new_tools: list[ClientTool]
    pairs: list[ToolPair]
    # The new tools that have no predecessor.
    added: list[ClientTool]


def find_tool_renames(old: Contract | None, new: Contract, declared: ManifestDeclarations) -> list[Rename]:
    """Of tools: as declared, or else as guessed. A name that `old` does not have is there too, if it is declared."""
    after = _own(new, declared)
    served = after.callables("tool")
    before = remove_runtime_changes(old).callables("tool") if old else {}
    found = (
        compare_contracts(remove_runtime_changes(old), after, (), declared.migrations).renames if old else ()
    )
    renames = [rename for rename in found if rename.kind == "tool" and rename.old != rename.new]
    router = Router(declared.migrations, "tool", served)
    links = {entry.old: entry for entry in declared.migrations.rename if entry.kind == "tool"}
    heirs = Counter(entry.new for entry in links.values())
    for name in links:
        route = router.route(name)
        if name not in before and name not in served and route.target in served:
            is_merge = bool(route.constants) or heirs[links[name].new] > 1 or heirs[route.target] > 1
            renames.append(
                Rename(kind="tool", old=name, new=route.target, confidence=1, declared=True, merge=is_merge)
            )
    return renames


def find_tool_changes(
    old: Contract | None,
    new: Contract,
    renames: list[Rename],
    declared: ManifestDeclarations,
    keys: tuple[str, str],
) -> ToolChanges:
    """Without `old`, the server is taken to have been as it is, but for what a manifest says."""
    served = _own(new, declared).callables("tool")
    before = remove_runtime_changes(old).callables("tool") if old else served
    formers = {r.old: declared.trusted_definitions.get(r.old) for r in renames if r.old not in before}
    olds = {
        name: _tool(keys[0], name, d or {}, old or new, is_old=True) for name, d in (before | formers).items()
    }
    news = {name: _tool(keys[1], name, d, new, is_old=False) for name, d in new.callables("tool").items()}
    pairs = [
        ToolPair(olds[name], news[name], "kept", no_grant=_weaker(before[name], served[name]))
        for name in before
        if name in served
    ]
    for rename in renames:
        definition, is_merge = (
            before.get(rename.old) or formers.get(rename.old),
            rename.merge or bool(rename.constants),
        )
        no_grant = (
            "a merged tool does more than the old one"
            if is_merge
            else "the rename is only a guess"
            if not rename.declared
            else "the server still lists the old tool"
            if rename.old in remove_runtime_changes(new).callables("tool")
            else "the old tool's safety hints are unknown; pass --from"
            if definition is None
            else _weaker(definition, served[rename.new])
        )
        fate: Fate = "merged" if is_merge else "renamed"
        pairs.append(
            ToolPair(
                olds[rename.old],
                news[rename.new],
                fate,
                not rename.declared,
                rename.old in formers,
                False,
                no_grant,
            )
        )
        if rename.old in news:
            pairs.append(ToolPair(news[rename.new], news[rename.old], "aliased", not rename.declared, True))
    pairs += _replacements(declared, olds, news, served)
    heirs = {pair.new for pair in pairs if not pair.is_former and pair.fate != "replaced"}
    writers = {pair.new for pair in pairs if not pair.is_former and not pair.old.is_read_only}
    pairs = [
        replace(pair, turns_writable=not (pair.is_former or pair.new.is_read_only or pair.new in writers))
        for pair in pairs
    ]
    return ToolChanges(
        list(olds.values()), list(news.values()), pairs, [news[n] for n in served if news[n] not in heirs]
    )


def _own(new: Contract, declared: ManifestDeclarations) -> Contract:
    """Without its listed aliases, be they marked or only declared."""
    own = remove_runtime_changes(new)
    listed = own.callables("tool")
    aliases = {
        e.old
        for e in declared.migrations.rename
        if e.kind == "tool" and e.mode == "listed" and e.new in listed
    }
    return replace(own, tools=tuple(tool for name, tool in listed.items() if name not in aliases))


def _replacements(
    declared: ManifestDeclarations,
    olds: dict[str, ClientTool],
    news: dict[str, ClientTool],
    served: dict[str, JsonObject],
) -> Iterator[ToolPair]:
    """A rule on a deprecated tool matters for its replacement when that arrives, and when the tool goes."""
    router = Router(declared.migrations, "tool", served)
    for entry in declared.migrations.deprecate:
        instead = router.route(entry.replacement or "").target
        if entry.tool in olds and instead in served and (instead not in olds or entry.tool not in served):
            yield ToolPair(
                olds[entry.tool], news[instead], "replaced", is_former=True, no_grant="it is another tool"
            )


def _tool(key: str, name: str, definition: JsonObject, contract: Contract, *, is_old: bool) -> ClientTool:
    info = as_object(contract.server_info)
    announced = as_text(info.get("title") or info.get("name"))
    return ClientTool(key, name, as_object(definition.get("annotations")), announced, is_old)


def _weaker(old: JsonObject, new: JsonObject) -> str:
    is_weaker = any(
        finding.rule == "hint-weakened" for finding in compare_hints(FindingSubject("tool", ""), old, new)
    )
    return "the new tool's safety hints are weaker" * is_weaker
