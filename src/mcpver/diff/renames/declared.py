"""Says what became of each tool or prompt that is gone: as declared, or else as guessed."""

from collections import Counter

from msgspec.structs import replace

from mcpver.diff.contract.pairing_by_name import PairedEntries
from mcpver.findings.finding import Rename
from mcpver.migrations.declarations import Migrations, Router
from mcpver.protocol.contract import EntryKind


def resolve_successors(
    kind: EntryKind, inventory: PairedEntries, migrations: Migrations, router: Router
) -> dict[str, Rename]:
    """By old name. `params` has what was declared."""
    if not inventory.gone:
        return {}
    fresh, kept = {tool["name"] for tool in inventory.fresh}, {new["name"] for _, new in inventory.kept}
    # A deprecated tool ends beside its replacement, which is another tool.
    spoken_for = {entry.tool for entry in migrations.deprecate if kind == "tool"}
    found: dict[str, Rename] = {}
    for name in (tool["name"] for tool in inventory.gone):
        route = router.route(name)
        if route.target in fresh or route.target in kept:
            found[name] = Rename(
                kind=kind,
                old=name,
                new=route.target,
                confidence=1,
                declared=True,
                merge=route.target in kept,
                params=route.params,
                constants=route.constants,
            )
    if unexplained := [t for t in inventory.gone if t["name"] not in found and t["name"] not in spoken_for]:
        from mcpver.diff.renames.successors import guess_successors

        # A tool that was declared the one successor of another is taken.
        taken = {rename.new for rename in found.values() if not rename.constants}
        candidates = [tool for tool in inventory.fresh if tool["name"] not in taken]
        for name, guess in guess_successors(unexplained, candidates, inventory.kept).items():
            found[name] = Rename(
                kind=kind,
                old=name,
                new=guess.name,
                confidence=guess.confidence,
                merge=guess.merge,
                constants=dict([guess.selector] if guess.selector else []),
            )
    heirs = Counter(rename.new for rename in found.values())
    return {name: replace(r, merge=r.merge or heirs[r.new] > 1) for name, r in found.items()}
