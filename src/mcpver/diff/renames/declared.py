"""Finds the successor of each removed tool or prompt: the declared one, or else a guess."""

from collections import Counter

from msgspec.structs import replace

from mcpver.diff.contract.pairing_by_name import PairedEntries
from mcpver.findings.finding import Rename
from mcpver.migrations.declarations import Migrations, Router
from mcpver.protocol.contract import EntryKind
from mcpver.support.json_value import JsonObject


def resolve_successors(
    kind: EntryKind, entries: PairedEntries, migrations: Migrations, router: Router
) -> dict[str, Rename]:
    """Map each removed name to its rename, if it has one. `params` holds only what was declared."""
    if not entries.removed:
        return {}
    renames = _find_declared_renames(kind, entries, router)
    explained = set(renames)
    if kind == "tool":
        # The replacement of a deprecated tool is another tool, and not its new name.
        explained.update(deprecation.tool for deprecation in migrations.deprecate)
    unexplained = [tool for tool in entries.removed if tool["name"] not in explained]
    if unexplained:
        # A tool that was declared the only successor of another is no candidate.
        taken = {rename.new for rename in renames.values() if not rename.constants}
        candidates = [tool for tool in entries.added if tool["name"] not in taken]
        renames |= _guess_renames(kind, unexplained, candidates, entries)
    predecessor_counts = Counter(rename.new for rename in renames.values())
    return {
        name: replace(rename, merge=rename.merge or predecessor_counts[rename.new] > 1)
        for name, rename in renames.items()
    }


def _find_declared_renames(kind: EntryKind, entries: PairedEntries, router: Router) -> dict[str, Rename]:
    added = {tool["name"] for tool in entries.added}
    kept = {new["name"] for _, new in entries.kept}
    renames = {}
    for tool in entries.removed:
        route = router.route(tool["name"])
        if route.target in added or route.target in kept:
            renames[tool["name"]] = Rename(
                kind=kind,
                old=tool["name"],
                new=route.target,
                confidence=1,
                declared=True,
                merge=route.target in kept,
                params=route.params,
                constants=route.constants,
            )
    return renames


def _guess_renames(
    kind: EntryKind, removed: list[JsonObject], candidates: list[JsonObject], entries: PairedEntries
) -> dict[str, Rename]:
    # Most comparisons have nothing to guess, and start faster without the word lists.
    from mcpver.diff.renames.successors import guess_successors

    return {
        name: Rename(
            kind=kind,
            old=name,
            new=guess.name,
            confidence=guess.confidence,
            merge=guess.merge,
            constants=guess.fixed_arguments,
        )
        for name, guess in guess_successors(removed, candidates, entries.kept).items()
    }
