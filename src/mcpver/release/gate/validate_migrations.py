"""Checks that the declared migrations fit the server, and that the runtime can serve them."""

from collections.abc import Iterator

from msgspec.structs import replace

from mcpver.findings.finding import Finding
from mcpver.findings.subject import FindingSubject
from mcpver.migrations.declarations import (
    KINDS,
    Conversion,
    Deprecation,
    Migration,
    Migrations,
    NameChange,
    ParameterChange,
    Removal,
)
from mcpver.migrations.surface import Surface
from mcpver.protocol.contract import Contract
from mcpver.protocol.profiles import prefer_profile
from mcpver.release.gate.migration_findings import GateRemedy, migration_finding, with_remedy
from mcpver.release.gate.misfits.context import (
    CORRECT_OR_DELETE,
    MISFIT,
    MisfitContext,
    make_misfit,
    suggest_edit,
)
from mcpver.release.gate.misfits.conversions import check_conversion
from mcpver.release.gate.misfits.parameters import check_moves, check_new_calls, check_parameter
from mcpver.release.gate.misfits.renames import check_rename
from mcpver.release.gate.misfits.unit_changes import check_units
from mcpver.release.gate.serving import find_serving_problems
from mcpver.release.store.records import Release
from mcpver.support.errors import closest_word
from mcpver.support.progress import track


def validate_migrations(
    baseline: Release, contract: Contract, migrations: Migrations, surfaces: dict[str, Surface] | None = None
) -> Iterator[Finding]:
    """Finds migrations that cannot apply, would do harm, or name something that the server has reused."""
    findings: dict[str, Finding] = {}
    for kind in KINDS:
        if entries := [entry for entry in migrations.entries() if entry.key.kind == kind]:
            for finding in _check_kind(_list_contexts(baseline, contract, migrations, kind), entries):
                findings.setdefault(finding.fingerprint, finding)
    yield from findings.values()
    # The runtime would only repeat a cycle or an impossible move, without naming the migration.
    if not any(finding.rule == MISFIT for finding in findings.values()):
        yield from find_serving_problems(baseline, contract, migrations, surfaces or {})


def validate_surfaces(contract: Contract, surfaces: dict[str, Surface]) -> Iterator[Finding]:
    """Finds surfaces that rename a tool which the server does not list."""
    served = contract.callables("tool") if surfaces else {}
    for customer, surface in surfaces.items():
        for pair in surface.tools.items():
            if served.keys().isdisjoint(pair):
                message = f"the surface {customer} pairs it with {pair[1]}, and the server has neither"
                finding = FindingSubject("tool", pair[0]).finding(MISFIT, message, old=customer, new=pair)
                yield with_remedy(finding, CORRECT_OR_DELETE)


def _list_contexts(
    baseline: Release, contract: Contract, migrations: Migrations, kind: str
) -> list[MisfitContext]:
    """Gives a context with the names of all profiles, and another for each profile that defines them its own way."""
    pairs = [(baseline.contract, contract)]
    for profile in contract.profiles:
        pair = prefer_profile(baseline.contract, profile), prefer_profile(contract, profile)
        if any(
            own.callables(kind) != united.callables(kind) for own, united in zip(pair, pairs[0], strict=True)
        ):
            pairs.append(pair)
    return [MisfitContext(replace(baseline, contract=old), new, migrations, kind) for old, new in pairs]


def _check_kind(contexts: list[MisfitContext], entries: list[Migration]) -> Iterator[Finding]:
    """Checks the migrations of tools, or of prompts: each by itself, and then the plan of each name.

    A migration need fit only one profile's definitions, but may do harm in none that it fits.
    """
    misfits = [[list(_check_entry(context, entry)) for entry in entries] for context in contexts]
    for by_context in zip(*misfits, strict=True):
        if all(by_context):
            yield from by_context[0]
    for context, by_entry in zip(contexts, misfits, strict=True):
        yield from _check_plans(context, {finding.migration for found in by_entry for finding in found})


def _check_plans(context: MisfitContext, faulty: set[tuple[str, ...]]) -> Iterator[Finding]:
    for name in track(sorted(context.pair.names), "Checking the migrations"):
        findings = list(check_moves(context, name))
        if name in context.in_baseline:
            findings += check_units(context, name)
        if name in context.listed:
            findings += check_new_calls(context, name)
        yield from (finding for finding in findings if finding.migration not in faulty)


def _check_entry(context: MisfitContext, entry: Migration) -> Iterator[Finding]:
    kind = context.kind
    if isinstance(entry, NameChange) and entry.old in context.listed and not entry.when:
        message = f"is declared renamed to {entry.new}, but the server lists a {kind} of that name"
        advice = f"give the {kind} another name"
        if entry.new not in context.listed and entry.key not in context.released:
            advice = f"rename the {kind} in the server too; if you have, build the server again"
        yield migration_finding(entry, "name-reused", message, GateRemedy(advice))
    elif isinstance(entry, Deprecation):
        yield from _check_retirement(context, entry) if entry.retired else _check_deprecation(context, entry)
    elif entry.retired:
        return
    elif isinstance(entry, NameChange):
        yield from check_rename(context, entry)
    elif isinstance(entry, ParameterChange):
        yield from check_parameter(context, entry)
    elif isinstance(entry, Conversion):
        yield from check_conversion(context, entry)
    else:
        yield from _check_removal(context, entry)


def _check_retirement(context: MisfitContext, entry: Deprecation) -> Iterator[Finding]:
    if entry.tool in context.listed and entry.tool not in context.in_baseline:
        message = "was retired, but the server lists a tool of that name"
        advice = "give the tool another name, or if it is back for good, delete its [[deprecate]] entry"
        yield migration_finding(entry, "name-reused", message, GateRemedy(advice))


def _check_deprecation(context: MisfitContext, entry: Deprecation) -> Iterator[Finding]:
    is_renamed = any(
        rename.old == entry.tool and rename.kind == "tool" for rename in context.migrations.rename
    )
    if not (entry.tool in context.listed or is_renamed or entry.key in context.released):
        remedy = GateRemedy(f"serve it until its sunset, or {CORRECT_OR_DELETE.advice}")
        yield make_misfit(entry, "is deprecated, but the server does not list it", remedy, "tool")
    if not entry.replacement:
        return
    for replacement in context.pair.plan_for_any_caller(entry.replacement).targets:
        if replacement not in context.listed or replacement == entry.tool:
            suggestion = closest_word(replacement, context.listed.keys() - {entry.tool}) or "TOOL"
            message = f"its replacement {replacement} is no other tool of the server"
            yield make_misfit(entry, message, suggest_edit(entry, "--replacement", suggestion), replacement)


def _check_removal(context: MisfitContext, entry: Removal) -> Iterator[Finding]:
    if entry.tool in context.listed:
        yield make_misfit(entry, "is declared removed, but the server lists it", CORRECT_OR_DELETE, "listed")
    elif entry.tool not in context.ever_released and not entry.since:
        message = f"is declared removed, but no release had such a {context.kind}"
        yield make_misfit(entry, message, CORRECT_OR_DELETE, "unknown")
