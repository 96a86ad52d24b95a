"""Turns the review of one list into what is shown, and what a call by each name meets."""

from typing import TYPE_CHECKING

from msgspec import Struct

from mcpver.lock.guard.notices import build_held_definition, explain_hold
from mcpver.lock.lock_file import Approval, Approvals, KeptName
from mcpver.lock.offer import DefinitionsByName, LockedKind
from mcpver.lock.review.change import ListReview, PendingChange
from mcpver.support.json_value import JsonObject

if TYPE_CHECKING:
    from mcpver.lock.guard.changed_definition import ChangedDefinition
    from mcpver.lock.guard.kept_definition import KeptDefinition


class GuardedName(Struct, frozen=True, kw_only=True):
    """A name that is listed. With only the first field, its calls pass as they are."""

    shown: JsonObject
    # What each call is told, if the name is held.
    refusal: str = ""
    # Set if the server's definition is no longer the one that is shown.
    changed: "ChangedDefinition | None" = None
    # Set if the server has it under other names.
    kept: "KeptDefinition | None" = None


# In the order of the list. A name that is not here is refused.
GuardedList = dict[str, GuardedName]


def build_guarded_list(
    approvals: Approvals, offered: DefinitionsByName, review: ListReview, *, is_strict: bool
) -> GuardedList:
    """Decides what each name shows and does. With `is_strict`, every change is held."""
    names = {name: GuardedName(shown=definition) for name, definition in review.unchanged.items()}
    for change in review.changes:
        is_listed = change.treatment in ("served", "held") and not approvals[change.name].denied
        if change.approved is None or not is_listed:
            continue
        # If a list has two changed definitions of one name, nothing says which of them a call reaches.
        if change.treatment == "held" or is_strict or change.name in names:
            names[change.name] = _hold(
                change.kind, change.name, change.approved, list(change.offered.values())
            )
        else:
            names[change.name] = _serve_approved(change, change.approved)
    # A name that was probably renamed is no longer offered, and comes last.
    return {name: names[name] for name in offered if name in names} | names


def hold_every_difference(kind: LockedKind, approvals: Approvals, offered: DefinitionsByName) -> GuardedList:
    """Stands in for a review that failed: only a definition that is exactly as approved passes."""
    names = {}
    for name, definitions in offered.items():
        approval = approvals.get(name, Approval())
        if approval.denied or approval.definition is None:
            continue
        if all(map(approval.approves, definitions)):
            names[name] = GuardedName(shown=definitions[0])
        else:
            names[name] = _hold(kind, name, approval.definition, definitions)
    return names


def substitute_kept_names(
    kind: LockedKind, names: GuardedList, kept_names: dict[str, KeptName]
) -> GuardedList:
    """Lists each kept name in place of its successors, which clients' rules do not cover."""
    predecessors: dict[str, list[str]] = {}
    for old_name, kept in kept_names.items():
        for rename in kept.migrations.rename:
            predecessors.setdefault(rename.new, []).append(old_name)
    substituted = {}
    for name, guarded in names.items():
        if name not in predecessors and name not in kept_names:
            substituted[name] = guarded
        for old_name in predecessors.get(name, ()):
            substituted[old_name] = _serve_kept(kind, old_name, kept_names[old_name], names)
    return substituted


def _serve_kept(kind: LockedKind, name: str, kept: KeptName, names: GuardedList) -> GuardedName:
    successors = {one.new: names[one.new] for one in kept.migrations.rename if one.new in names}
    if any(successor.refusal for successor in successors.values()):
        return _hold(kind, name, kept.definition, [successor.shown for successor in successors.values()])
    # Most guards start without the planner.
    from mcpver.lock.guard.kept_definition import KeptDefinition

    return GuardedName(shown=kept.definition, kept=KeptDefinition(kind, name, kept, successors))


def _hold(kind: LockedKind, name: str, approved: JsonObject, offered: list[JsonObject]) -> GuardedName:
    return GuardedName(shown=build_held_definition(kind, approved, offered), refusal=explain_hold(kind, name))


def _serve_approved(change: PendingChange, approved: JsonObject) -> GuardedName:
    if change.kind not in ("tool", "prompt"):
        return GuardedName(shown=approved)
    # A guard in front of an unchanged server starts without the validator.
    from mcpver.lock.guard.changed_definition import ChangedDefinition

    return GuardedName(shown=approved, changed=ChangedDefinition(change))
