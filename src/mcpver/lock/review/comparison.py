"""Describes the definitions that are not as approved, and follows the names that went to those that came."""

from collections.abc import Iterator

from msgspec.structs import replace

from mcpver.diff.contract.contracts import compare_contracts
from mcpver.findings.finding import Comparison, Finding, Rename
from mcpver.lock.lock_file import Approvals
from mcpver.lock.offer import LOCKED_SECTIONS, DefinitionsByName, LockedKind
from mcpver.lock.review.change import PendingChange
from mcpver.lock.review.holds import find_causes_to_hold
from mcpver.lock.review.local_values import LocalValues
from mcpver.protocol.contract import Contract
from mcpver.support.json_value import JsonObject
from mcpver.support.progress import track


def find_changes(
    kind: LockedKind,
    approvals: Approvals,
    offered: DefinitionsByName,
    unapproved: DefinitionsByName,
    local: LocalValues,
) -> list[PendingChange]:
    """Gives a change for each of the `unapproved` definitions, and for each approved name that is missing."""
    approved = {name: one.definition for name, one in approvals.items() if one.definition is not None}
    missing = {name: definition for name, definition in approved.items() if name not in offered}
    new = {name: definitions for name, definitions in unapproved.items() if name not in approved}
    changes = []
    for name in track(unapproved.keys() & approved.keys(), "Reviewing the changed definitions"):
        changes += [_compare_one(kind, name, approved[name], one, local) for one in unapproved[name]]
    moves = _compare(kind, list(missing.values()), [definitions[0] for definitions in new.values()])
    for name, definition in missing.items():
        change = _describe_missing(kind, name, definition, moves, new)
        if change.renames and approvals[name].denied:
            changes.append(replace(change, treatment="hidden", causes=(), is_denied=True))
        elif change.renames or not (approvals[name].optional or approvals[name].denied):
            changes.append(change)
    successors = {name for change in changes for name in change.offered}
    changes += _describe_new(kind, {name: new[name] for name in new.keys() - successors}, moves)
    return sorted(changes, key=lambda change: change.name)


def _compare_one(
    kind: LockedKind, name: str, approved: JsonObject, offered: JsonObject, local: LocalValues
) -> PendingChange:
    approved = local.adapt(approved, offered)
    comparison = _compare(kind, [approved], [offered])
    findings = comparison.findings
    causes = find_causes_to_hold(kind, findings, approved, offered)
    return PendingChange(
        kind=kind,
        name=name,
        treatment="held" if causes else "served",
        approved=approved,
        offered={name: offered},
        findings=findings,
        causes=causes,
        parameter_rename=next((one for one in comparison.renames if one.params and one.new == name), None),
    )


def _describe_missing(
    kind: LockedKind, name: str, approved: JsonObject, moves: Comparison, new: DefinitionsByName
) -> PendingChange:
    renames: tuple[Rename, ...] = tuple(rename for rename in moves.renames if rename.old == name)
    findings = _select_findings(moves, name)
    return PendingChange(
        kind=kind,
        name=name,
        treatment="held" if renames else "missing",
        approved=approved,
        offered={rename.new: new[rename.new][0] for rename in renames},
        findings=findings,
        causes=findings if renames else (),
        renames=renames,
    )


def _describe_new(kind: LockedKind, new: DefinitionsByName, moves: Comparison) -> Iterator[PendingChange]:
    for name, definitions in new.items():
        for definition in definitions:
            yield PendingChange(
                kind=kind,
                name=name,
                treatment="hidden",
                approved=None,
                offered={name: definition},
                findings=_select_findings(moves, name),
            )


def _select_findings(comparison: Comparison, name: str) -> tuple[Finding, ...]:
    return tuple(finding for finding in comparison.findings if finding.name == name)


def _compare(kind: LockedKind, approved: list[JsonObject], offered: list[JsonObject]) -> Comparison:
    return compare_contracts(_as_contract(kind, approved), _as_contract(kind, offered))


def _as_contract(kind: LockedKind, definitions: list[JsonObject]) -> Contract:
    if kind != "server":
        return Contract(tools=()).with_lists({LOCKED_SECTIONS[kind]: tuple(definitions)})
    greeting = definitions[0] if definitions else {}
    return Contract(
        tools=(), server_info=greeting.get("serverInfo"), instructions=greeting.get("instructions")
    )
