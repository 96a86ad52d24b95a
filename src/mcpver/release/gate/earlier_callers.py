"""Adds to a comparison's coverage the callers who are older than the last release, where this one affects them."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from mcpver.diff.contract.contracts import compare_contracts
from mcpver.findings.finding import Comparison, Coverage, CoverageGap
from mcpver.migrations.declarations import KINDS, Migration, Migrations, NameChange, target_of
from mcpver.migrations.history import History
from mcpver.migrations.planner import Planner
from mcpver.protocol.contract import Contract
from mcpver.release.store.records import Release
from mcpver.support.json_value import JsonObject


def cover_earlier_callers(
    comparison: Comparison,
    baseline: Release,
    contract: Contract,
    migrations: Migrations,
    open_enums: Sequence[str],
) -> tuple[Coverage, ...]:
    """Gives the whole coverage: with each alias whose target or entry changed, and each newly retired parameter."""
    coverage: dict[tuple[str, str], Coverage] = {
        (entry.kind, entry.name): entry for entry in comparison.coverage
    }
    for kind in KINDS:
        for entry in _cover_aliases(kind, comparison, baseline, contract, migrations, open_enums):
            coverage[entry.kind, entry.name] = entry
    ended = {finding.migration for finding in comparison.findings if finding.rule == "migration-ended"}
    for migration in migrations.entries():
        kind, name = migration.key.kind, migration.key.name
        if migration.key in ended and migration.key.parameter and name in contract.callables(kind):
            known = coverage.get((kind, name)) or Coverage(
                kind=migration.key.kind, name=name, targets=(name,)
            )
            gap = CoverageGap(f"calls in the old form of {target_of(migration)} are no longer converted")
            coverage[kind, name] = replace(known, pin_only=(*known.pin_only, gap))
    return tuple(coverage.values())


def _cover_aliases(
    kind: str,
    comparison: Comparison,
    baseline: Release,
    contract: Contract,
    migrations: Migrations,
    open_enums: Sequence[str],
) -> Iterator[Coverage]:
    """Compares the last definition of each affected alias with what its calls reach now."""
    removed, served = baseline.record.removed.get(kind, {}), contract.callables(kind)
    history = History((), {})
    earlier_plans = Planner(baseline.record.migrations, kind, baseline.contract.callables(kind), history)
    planner = Planner(migrations, kind, served, history)
    changed = {entry.name for entry in comparison.coverage if entry.kind == kind}
    edited = {finding.migration for finding in comparison.findings}
    for rename in migrations.rename:
        if rename.kind != kind or rename.old not in removed or rename.old in served:
            continue
        is_served = not rename.retired and rename.mode != "error"
        if rename.key in edited or (
            is_served and changed.intersection(earlier_plans.plan(rename.old).targets)
        ):
            targets = [served[name] for name in planner.plan(rename.old).targets if name in served]
            old, new = _make_contract(kind, [removed[rename.old]]), _make_contract(kind, targets)
            released = Migrations.of([entry for entry in migrations.entries() if _precedes(entry, rename)])
            yield from compare_contracts(old, new, open_enums, migrations, released=released).coverage


def _precedes(entry: Migration, rename: NameChange) -> bool:
    """Tells whether a migration is one that the last release with the rename's old name already had."""
    if entry.since is None or rename.since is None:
        return entry.since is not None
    history = History((rename.since,), {})
    return history.position(entry.since) < history.position(rename.since)


def _make_contract(kind: str, definitions: list[JsonObject]) -> Contract:
    if kind == "tool":
        return Contract(tools=tuple(definitions))
    return Contract(tools=(), prompts=tuple(definitions))
