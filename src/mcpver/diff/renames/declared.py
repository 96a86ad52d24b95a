"""Finds the successors of each old tool or prompt: the declared ones, or else a guess."""

from typing import TYPE_CHECKING

from msgspec.structs import replace

from mcpver.diff.contract.pairing_by_name import PairedEntries
from mcpver.diff.renames.guessed import guess_renames
from mcpver.findings.finding import Rename
from mcpver.migrations.declarations import Migrations
from mcpver.protocol.contract import EntryKind

if TYPE_CHECKING:
    from mcpver.migrations.proof.release_pair import ReleasePair


def resolve_successors(
    kind: EntryKind, entries: PairedEntries, migrations: Migrations, pair: "ReleasePair | None"
) -> dict[str, list[Rename]]:
    """Map each old name that has successors to its renames. Moved parameters are left to the comparison.

    Only a split has several, in the order of its plan's branches, and only its name may still be served.
    """
    successors = _find_declared_renames(kind, pair) if pair else {}
    explained = set(successors) | {removal.tool for removal in migrations.remove if removal.kind == kind}
    if kind == "tool":
        # The replacement of a deprecated tool is another tool, and not its new name.
        explained.update(deprecation.tool for deprecation in migrations.deprecate)
    unexplained = [tool for tool in entries.removed if tool["name"] not in explained]
    # A tool that was declared the only successor of another is no candidate.
    taken = {rename.new for renames in successors.values() for rename in renames if not rename.constants}
    candidates = [tool for tool in entries.added if tool["name"] not in taken]
    changed = [(old, new) for old, new in entries.changed if old["name"] not in explained]
    successors |= guess_renames(kind, unexplained, candidates, entries.kept, changed)
    predecessors: dict[str, set[str]] = {}
    for name, renames in successors.items():
        for rename in renames:
            predecessors.setdefault(rename.new, set()).add(name)
    return {
        name: [replace(rename, merge=rename.merge or len(predecessors[rename.new]) > 1) for rename in renames]
        for name, renames in successors.items()
    }


def _find_declared_renames(kind: EntryKind, pair: "ReleasePair") -> dict[str, list[Rename]]:
    from mcpver.migrations.branch_summary import list_fixed_arguments, list_moved_paths, list_selectors

    successors: dict[str, list[Rename]] = {}
    for name in sorted(pair.names & pair.old.keys()):
        for branch in pair.plan_for_old_callers(name).branches:
            if branch.renames and branch.target in pair.new:
                rename = Rename(
                    kind=kind,
                    old=name,
                    new=branch.target,
                    confidence=1,
                    declared=True,
                    merge=branch.target in pair.old,
                    params={old: new for old, new in list_moved_paths(branch).items() if "*" in old},
                    constants=list_fixed_arguments(branch),
                    when=list_selectors(branch),
                    family=branch.renames[0].family,
                )
                successors.setdefault(name, []).append(rename)
    return successors
