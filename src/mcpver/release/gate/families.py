"""Decides which names belong to a family rename, and finds the families that have none."""

from collections.abc import Iterator

from mcpver.findings.finding import Finding
from mcpver.migrations.declarations import Migrations, NameChange
from mcpver.migrations.families import expand_families, list_members, select_renamed_names, translate_name
from mcpver.protocol.contract import Contract
from mcpver.release.gate.migration_findings import GateRemedy, edit_command, migration_finding
from mcpver.release.store.records import Release


def expand_declared(declared: Migrations, baseline: Release, contract: Contract) -> Migrations:
    """Gives the declared migrations, with each family replaced by its members."""

    def choose_members(family: NameChange) -> list[str]:
        served = contract.callables(family.kind)
        names = select_renamed_names(family, baseline.contract.callables(family.kind), served)
        if names or not family.since:
            return names
        # The change is older than the last release, and perhaps older than the history.
        if names := select_renamed_names(family, baseline.record.removed.get(family.kind, ()), served):
            return names
        implied = (
            translate_name(name, family.new, family.old) for name in baseline.contract.callables(family.kind)
        )
        return select_renamed_names(family, filter(None, implied), served)

    return expand_families(declared, baseline.record.migrations, choose_members)


def find_empty_families(declared: Migrations, baseline: Release, in_force: Migrations) -> Iterator[Finding]:
    """Finds the families that match nothing."""
    for family in declared.rename:
        if not family.is_family:
            continue
        if list_members(family, in_force) or list_members(family, baseline.record.migrations):
            continue
        message = f"is renamed to {family.new}, but no {family.kind} of the last release has such a new name"
        remedy = GateRemedy("correct or delete its entry in mcpver.toml")
        if not family.since:
            remedy = GateRemedy(
                f"{remedy.advice}, or if it is older:", edit_command(family, "--since", "VERSION")
            )
        yield migration_finding(family, "migration-misfit", message, remedy, family.new)
