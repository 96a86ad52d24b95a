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
from mcpver.support.json_value import as_object, same_json


def changes_since(
    baseline: Release, contract: Contract, migrations: Migrations, open_enums: Sequence[str] = ()
) -> Comparison:
    """`migrations` are those in force."""
    comparison = compare_contracts(baseline.contract, contract, open_enums, migrations)
    if not any(migrations.entries()) and not any(baseline.record.migrations.entries()):
        return comparison
    # A deprecation that no release announced explains nothing.
    announced = {entry.tool for entry in baseline.record.migrations.deprecate}
    retired = {
        entry.tool: entry for entry in migrations.deprecate if entry.retired and entry.tool in announced
    }
    routers = routers_for(migrations, contract)
    findings = [_explained(finding, retired, routers, baseline.contract) for finding in comparison.findings]
    findings += _migration_changes(baseline, contract, migrations)
    return replace(comparison, findings=tuple(findings))


def surface_changes(old: dict[str, Surface], new: dict[str, Surface]) -> Iterator[Finding]:
    """A customer's names are that customer's contract."""
    for customer, before in old.items():
        after = new.get(customer, Surface())
        tools = before.tools.keys() | before.params.keys()
        for tool in sorted(tools):
            names = [(side.tools.get(tool), side.params.get(tool, {})) for side in (before, after)]
            if names[0] != names[1]:
                message = f"its names on the surface {customer} changed"
                yield FindingSubject("tool", tool).finding(
                    "migration-changed", message, old=[customer, names[0]], new=names[1]
                )


def is_for_one_customer(finding: Finding) -> bool:
    """It names the customer, so it stays out of what all users are told."""
    return finding.rule == "migration-changed" and not finding.migration


def with_approvals(findings: Iterable[Finding], approvals: Iterable[Approval]) -> tuple[Finding, ...]:
    by_fingerprint = {approval.fingerprint: approval for approval in approvals}

    def signed(finding: Finding) -> Finding:
        approval = by_fingerprint.get(finding.fingerprint)
        if approval is None or (finding.is_problem and not approval.waiver):
            return finding
        bump = approval.bump if approval.bump and finding.level == "review" else finding.bump
        return replace(finding, signed_off="approval", bump=bump, remedy="")

    return tuple(map(signed, findings))


def _explained(
    finding: Finding, retired: dict[str, Deprecation], routers: dict[str, Router], old: Contract
) -> Finding:
    if finding.rule == "tool-removed" and finding.name in retired:
        instead = retired[finding.name].replacement
        message = "tool retired" + (f"; use {instead}" if instead else "")
        return replace(finding, signed_off="migration", message=message)
    # The comparison pairs a parameter only with a new one. Its declared successor may have been there already.
    if finding.rule in ("parameter-removed", "parameter-required"):
        params = routers[finding.kind].route(finding.name).params
        if finding.rule == "parameter-removed" and finding.place in params:
            message = f"{finding.place}: replaced by {params[finding.place]}"
            return replace(finding, signed_off="migration", message=message)
        if finding.rule == "parameter-required" and finding.place in params.values():
            schema = as_object(index_as_tools(old, finding.kind)[finding.name].get("inputSchema"))
            if any(
                params[name] == finding.place and name in (schema.get("required") or ()) for name in params
            ):
                return replace(finding, signed_off="migration")
    return finding


def _migration_changes(baseline: Release, contract: Contract, migrations: Migrations) -> Iterator[Finding]:
    released = baseline.record.migrations.by_key()
    before, after = (
        {kind: c.callables(kind) for kind in ("tool", "prompt")} for c in (baseline.contract, contract)
    )
    for entry in migrations.entries():
        table, kind, name, _ = entry.key
        went = name in before[kind] and name not in after[kind]
        old = released.pop(entry.key, None)
        if old is None:
            is_late_alias = table == "rename" and name in baseline.record.removed.get(kind, ())
            if (table == "deprecate" or is_late_alias) and not entry.retired:
                yield migration_finding(entry, "migration-added", _announcement(entry))
        elif entry.retired and not old.retired:
            # Where the tool goes too, its removal is the finding.
            if not (went and table == "deprecate"):
                yield replace(
                    migration_finding(entry, "migration-ended", f"{describe_migration(entry)} retired"),
                    signed_off="migration",
                )
        elif not entry.retired:
            yield from _edits(old, entry)
    for entry in released.values():
        if not entry.retired:
            yield migration_finding(entry, "migration-ended", f"{describe_migration(entry)} withdrawn")


def _announcement(entry: Migration) -> str:
    until = f" until {entry.sunset}" if entry.sunset else ""
    if not isinstance(entry, Deprecation):
        return f"the old name leads to {entry.new}{until}"
    return f"deprecated, and served{until}" + (f"; use {entry.replacement}" if entry.replacement else "")


def _edits(old: Migration, new: Migration) -> Iterator[Finding]:
    if old.sunset and new.sunset and new.sunset < old.sunset:
        message = f"sunset brought forward from {old.sunset} to {new.sunset}"
        yield migration_finding(new, "migration-changed", message, detail=[str(old.sunset), str(new.sunset)])
    elif old.sunset != new.sunset:
        yield migration_finding(
            new, "metadata-changed", f"sunset moved to {new.sunset or 'never'}", detail=str(new.sunset)
        )
    if isinstance(old, Deprecation) or isinstance(new, Deprecation):
        return
    edits = {"to": (old.new, new.new)} if old.new != new.new else {}
    if isinstance(old, NameChange) and isinstance(new, NameChange):
        if new.mode == "error" != old.mode:
            yield migration_finding(new, "migration-ended", f"the alias for {new.new} now gives an error")
        elif old.mode != new.mode:
            edits["mode"] = (old.mode, new.mode)
        maps = {"params": (old.params, new.params), "set": (old.constants, new.constants)}
        edits |= {
            key: (str(sorted(a.items())), str(sorted(b.items())))
            for key, (a, b) in maps.items()
            if not same_json(a, b)
        }
    if edits:
        yield migration_finding(
            new, "migration-changed", f"its released rename has another {' and '.join(edits)}", detail=edits
        )
