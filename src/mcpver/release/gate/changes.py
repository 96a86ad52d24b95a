"""What changed since a release, in the contract and in the migrations, and what of it is signed off."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import to_builtins
from msgspec.structs import replace

from mcpver.diff.contract.attached_text import add_unnoticed_text
from mcpver.diff.contract.contracts import compare_contracts
from mcpver.diff.contract.profiles import compare_profiles, name_profiles
from mcpver.findings.finding import Comparison, Finding
from mcpver.findings.rules import RULES
from mcpver.findings.subject import FindingSubject
from mcpver.migrations.declarations import (
    Conversion,
    Deprecation,
    Migration,
    Migrations,
    NameChange,
    ParameterChange,
    Removal,
)
from mcpver.migrations.declared_paths import read_path
from mcpver.migrations.history import schema_of
from mcpver.migrations.proof.paths import overlaps
from mcpver.migrations.surface import Surface
from mcpver.protocol.contract import Contract
from mcpver.release.gate.earlier_callers import cover_earlier_callers
from mcpver.release.gate.migration_findings import describe_migration, migration_finding
from mcpver.release.gate.serving import add_listed_aliases
from mcpver.release.store.records import Approval, Release
from mcpver.support.json_value import JsonObject, same_json
from mcpver.support.version import Version


def changes_since(
    baseline: Release, contract: Contract, migrations: Migrations, open_enums: Sequence[str] = ()
) -> Comparison:
    """Compares a contract, and the migrations that are in force, with a release."""

    def compare_profile(old: Contract, new: Contract, served: Migrations) -> Comparison:
        comparison = compare_contracts(
            old,
            new,
            open_enums,
            served,
            released=baseline.record.migrations,
            old_version=baseline.stamp.version,
        )
        return add_unnoticed_text(comparison, old, new)

    comparison = compare_profiles(baseline.contract, contract, migrations, compare_profile)
    if not any(migrations.entries()) and not any(baseline.record.migrations.entries()):
        return comparison
    # A deprecation that no release announced explains nothing.
    announced = {entry.tool for entry in baseline.record.migrations.deprecate}
    retired = {
        entry.tool: entry for entry in migrations.deprecate if entry.retired and entry.tool in announced
    }
    findings = [_sign_off_retirement(finding, retired) for finding in comparison.findings]
    findings += _report_unseen_conversions(baseline, migrations, comparison)
    findings += name_profiles(_compare_migrations(baseline, contract, migrations), contract)
    comparison = replace(comparison, findings=tuple(findings))
    return replace(
        comparison,
        size=add_listed_aliases(comparison.size, baseline, contract, migrations),
        coverage=cover_earlier_callers(comparison, baseline, contract, migrations, open_enums),
    )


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
        approval = next((by_fingerprint[one] for one in finding.fingerprints if one in by_fingerprint), None)
        if approval is None or (finding.is_problem and not approval.waiver):
            return finding
        # A policy may have given the rule another level since the sign-off was made.
        takes_bump = "review" in (finding.level, RULES[finding.rule].level)
        bump = approval.bump if approval.bump and takes_bump else finding.bump
        return replace(finding, signed_off="approval", bump=bump, remedy="", fingerprint=approval.fingerprint)

    return tuple(map(signed, findings))


def _sign_off_retirement(finding: Finding, retired: dict[str, Deprecation]) -> Finding:
    """Signs off the removal of a tool whose deprecation has run its course."""
    if finding.rule != "tool-removed" or finding.name not in retired:
        return finding
    replacement = retired[finding.name].replacement
    detail = f"tool retired; use {replacement}" if replacement else "tool retired"
    return replace(finding, signed_off="migration", detail=detail, only_for="")


def _report_unseen_conversions(
    baseline: Release, migrations: Migrations, comparison: Comparison
) -> Iterator[Finding]:
    """Reports each new conversion for which the schemas show no break, such as dollars that became cents."""
    released = baseline.record.migrations.by_key()
    breaks = [finding for finding in comparison.findings if finding.signed_off and finding.bump == "major"]
    for entry in migrations.convert:
        old = baseline.contract.callables(entry.kind).get(entry.tool)
        if entry.key in released or old is None or _is_dated_by(entry, baseline):
            continue
        side = "input" if entry.result is None else "output"
        path = read_path(entry.path, schema_of(entry.kind, old, f"{side}Schema"))
        pointers = [f.path for f in breaks if (f.kind, f.name, f.side) == (entry.kind, entry.tool, side)]
        if not any(overlaps(pointer, [path]) for pointer in pointers):
            finding = migration_finding(
                entry, "value-converted", f"changed, as its {describe_migration(entry)} declares"
            )
            yield replace(finding, signed_off="migration")


def _is_dated_by(entry: Migration, baseline: Release) -> bool:
    since, version = Version.find(entry.since or ""), Version.find(baseline.stamp.version)
    return since is not None and version is not None and not version.precedes(since)


def _compare_migrations(baseline: Release, contract: Contract, migrations: Migrations) -> Iterator[Finding]:
    """Finds the migrations that were added, retired, edited or withdrawn since the baseline."""
    unmatched = baseline.record.migrations.by_key()
    removed_tools = baseline.contract.callables("tool").keys() - contract.callables("tool").keys()
    for entry in migrations.entries():
        old = unmatched.pop(entry.key, None)
        if isinstance(entry, Removal):
            continue  # It only stops a guess, and serves no caller.
        if old is None:
            if _needs_announcement(entry, baseline):
                yield migration_finding(entry, "migration-added", _describe_new_migration(entry))
        elif not entry.retired:
            yield from _compare_sunsets(old, entry)
            yield from _compare_renames(old, entry)
            yield from _compare_conversions(old, entry)
        elif not old.retired:
            if isinstance(entry, Deprecation) and entry.tool in removed_tools:
                continue  # The removal of the tool is the finding.
            finding = migration_finding(entry, "migration-ended", f"{describe_migration(entry)} retired")
            yield replace(finding, signed_off="migration")
    for entry in unmatched.values():
        if not entry.retired and not isinstance(entry, Removal):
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
    if not isinstance(old, NameChange | ParameterChange) or not isinstance(new, NameChange | ParameterChange):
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


def _compare_conversions(old: Migration, new: Migration) -> Iterator[Finding]:
    if not isinstance(old, Conversion) or not isinstance(new, Conversion):
        return
    old_keys = to_builtins(replace(old, sunset=new.sunset, since=new.since, retired=new.retired))
    new_keys = to_builtins(new)
    edits = {
        key: [old_keys.get(key), new_keys.get(key)]
        for key in sorted(old_keys | new_keys)
        if not same_json(old_keys.get(key), new_keys.get(key))
    }
    if edits:
        message = f"its released conversion has another {' and '.join(edits)}"
        yield migration_finding(new, "migration-changed", message, detail=edits)


def _format_sorted(table: JsonObject) -> str:
    # This text goes into fingerprints, which stored sign-offs refer to, so it must not change.
    return str(sorted(table.items()))


def _describe_new_migration(entry: Migration) -> str:
    until = f" until {entry.sunset}" if entry.sunset else ""
    if isinstance(entry, NameChange):
        return f"the old name leads to {entry.new}{until}"
    assert isinstance(entry, Deprecation)
    return f"deprecated, and served{until}" + (f"; use {entry.replacement}" if entry.replacement else "")
