"""What changed since a release, in the contract and in the migrations, and what of it is signed off."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from mcpver.diff.contract.callables import index_as_tools
from mcpver.diff.contract.contracts import compare_contracts
from mcpver.findings.finding import Comparison, Finding
from mcpver.findings.subject import FindingSubject
from mcpver.migrations.declarations import Deprecation, Migration, Migrations, NameChange, Router, routers_for
from mcpver.migrations.surface import Surface
from mcpver.protocol.contract import Contract
from mcpver.release.gate.migration_findings import describe_migration, migration_finding
from mcpver.release.store.records import Approval, Release
from mcpver.support.json_value import JsonObject, as_object, same_json


def changes_since(
    baseline: Release, contract: Contract, migrations: Migrations, open_enums: Sequence[str] = ()
) -> Comparison:
    """Compares a contract, and the migrations that are in force, with a release."""
    comparison = compare_contracts(baseline.contract, contract, open_enums, migrations)
    if not any(migrations.entries()) and not any(baseline.record.migrations.entries()):
        return comparison
    # A deprecation that no release announced explains nothing.
    announced = {entry.tool for entry in baseline.record.migrations.deprecate}
    retired = {
        entry.tool: entry for entry in migrations.deprecate if entry.retired and entry.tool in announced
    }
    routers = routers_for(migrations, contract)
    findings = [
        _sign_off_by_migration(finding, retired, routers, baseline.contract)
        for finding in comparison.findings
    ]
    findings += _compare_migrations(baseline, contract, migrations)
    return replace(comparison, findings=tuple(findings))


def surface_changes(old: dict[str, Surface], new: dict[str, Surface]) -> Iterator[Finding]:
    """Finds changes to the names on each customer's surface, which are that customer's contract."""
    for customer, old_surface in old.items():
        new_surface = new.get(customer, Surface())
        for tool in sorted(old_surface.tools.keys() | old_surface.params.keys()):
            old_names = (old_surface.tools.get(tool), old_surface.params.get(tool, {}))
            new_names = (new_surface.tools.get(tool), new_surface.params.get(tool, {}))
            if old_names != new_names:
                message = f"its names on the surface {customer} changed"
                yield FindingSubject("tool", tool).finding(
                    "migration-changed", message, old=[customer, old_names], new=new_names
                )


def is_for_one_customer(finding: Finding) -> bool:
    """Tells whether a finding is about one customer's surface. Other users are not told of those."""
    return finding.rule == "migration-changed" and not finding.migration


def with_approvals(findings: Iterable[Finding], approvals: Iterable[Approval]) -> tuple[Finding, ...]:
    """Marks the findings that have a sign-off. A problem with the gate's own rules needs a waiver."""
    by_fingerprint = {approval.fingerprint: approval for approval in approvals}

    def signed(finding: Finding) -> Finding:
        approval = by_fingerprint.get(finding.fingerprint)
        if approval is None or (finding.is_problem and not approval.waiver):
            return finding
        bump = approval.bump if approval.bump and finding.level == "review" else finding.bump
        return replace(finding, signed_off="approval", bump=bump, remedy="")

    return tuple(map(signed, findings))


def _sign_off_by_migration(
    finding: Finding, retired: dict[str, Deprecation], routers: dict[str, Router], old: Contract
) -> Finding:
    """Signs a change off if a migration accounts for it."""
    if finding.rule == "tool-removed" and finding.name in retired:
        replacement = retired[finding.name].replacement
        detail = f"tool retired; use {replacement}" if replacement else "tool retired"
        return replace(finding, signed_off="migration", detail=detail, only_for="")
    if finding.rule not in ("parameter-removed", "parameter-required"):
        return finding
    # The comparison pairs a parameter only with a new one. Its declared successor may have been there already.
    new_names = routers[finding.kind].route(finding.name).params
    if finding.rule == "parameter-removed" and finding.place in new_names:
        detail = f"replaced by {new_names[finding.place]}"
        return replace(finding, signed_off="migration", detail=detail, only_for="")
    old_names = [name for name in new_names if new_names[name] == finding.place]
    if finding.rule == "parameter-required" and old_names:
        schema = as_object(index_as_tools(old, finding.kind)[finding.name].get("inputSchema"))
        was_required = schema.get("required") or ()
        if any(name in was_required for name in old_names):
            return replace(finding, signed_off="migration")
    return finding


def _compare_migrations(baseline: Release, contract: Contract, migrations: Migrations) -> Iterator[Finding]:
    """Finds the migrations that were added, retired, edited or withdrawn since the baseline."""
    unmatched = baseline.record.migrations.by_key()
    removed_tools = baseline.contract.callables("tool").keys() - contract.callables("tool").keys()
    for entry in migrations.entries():
        old = unmatched.pop(entry.key, None)
        if old is None:
            if _needs_announcement(entry, baseline):
                yield migration_finding(entry, "migration-added", _describe_new_migration(entry))
        elif not entry.retired:
            yield from _compare_sunsets(old, entry)
            yield from _compare_renames(old, entry)
        elif not old.retired:
            if isinstance(entry, Deprecation) and entry.tool in removed_tools:
                continue  # The removal of the tool is the finding.
            finding = migration_finding(entry, "migration-ended", f"{describe_migration(entry)} retired")
            yield replace(finding, signed_off="migration")
    for entry in unmatched.values():
        if not entry.retired:
            yield migration_finding(entry, "migration-ended", f"{describe_migration(entry)} withdrawn")


def _needs_announcement(entry: Migration, baseline: Release) -> bool:
    """Tells whether a new migration is news although the contract shows no change for it."""
    if entry.retired:
        return False
    if isinstance(entry, NameChange):
        return entry.old in baseline.record.removed.get(entry.kind, ())
    return isinstance(entry, Deprecation)


def _compare_sunsets(old: Migration, new: Migration) -> Iterator[Finding]:
    if old.sunset and new.sunset and new.sunset < old.sunset:
        message = f"sunset brought forward from {old.sunset} to {new.sunset}"
        yield migration_finding(new, "migration-changed", message, detail=[str(old.sunset), str(new.sunset)])
    elif old.sunset != new.sunset:
        message = f"sunset moved to {new.sunset or 'never'}"
        yield migration_finding(new, "metadata-changed", message, detail=str(new.sunset))


def _compare_renames(old: Migration, new: Migration) -> Iterator[Finding]:
    if isinstance(old, Deprecation) or isinstance(new, Deprecation):
        return
    # The old and new value of each key of mcpver.toml that differs.
    edits: dict[str, tuple[str, str]] = {}
    if old.new != new.new:
        edits["to"] = (old.new, new.new)
    if isinstance(old, NameChange) and isinstance(new, NameChange):
        if new.mode == "error" and old.mode != "error":
            yield migration_finding(new, "migration-ended", f"the alias for {new.new} now gives an error")
        elif old.mode != new.mode:
            edits["mode"] = (old.mode, new.mode)
        if not same_json(old.params, new.params):
            edits["params"] = (_format_sorted(old.params), _format_sorted(new.params))
        if not same_json(old.constants, new.constants):
            edits["set"] = (_format_sorted(old.constants), _format_sorted(new.constants))
    if edits:
        message = f"its released rename has another {' and '.join(edits)}"
        yield migration_finding(new, "migration-changed", message, detail=edits)


def _format_sorted(table: JsonObject) -> str:
    # This text goes into fingerprints, which stored sign-offs refer to, so it must not change.
    return str(sorted(table.items()))


def _describe_new_migration(entry: Migration) -> str:
    until = f" until {entry.sunset}" if entry.sunset else ""
    if not isinstance(entry, Deprecation):
        return f"the old name leads to {entry.new}{until}"
    return f"deprecated, and served{until}" + (f"; use {entry.replacement}" if entry.replacement else "")
