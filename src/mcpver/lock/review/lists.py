"""Sorts the names of one list into those that are as approved and those that wait for review."""

from mcpver.lock.lock_file import Approval, Approvals, LockedServer
from mcpver.lock.offer import DefinitionsByName, LockedKind, Offer
from mcpver.lock.review.change import ListReview, PendingChange
from mcpver.lock.review.local_values import LocalValues
from mcpver.support.json_value import JsonObject, same_json


def review_offer(locked: LockedServer, offer: Offer, local: LocalValues) -> list[PendingChange]:
    """Lists everything of a server that waits for review."""
    changes = []
    for kind, offered in offer.definitions.items():
        changes += review_list(kind, locked.approvals(kind), offered, local).changes
    return changes


def review_list(
    kind: LockedKind, approvals: Approvals, offered: DefinitionsByName, local: LocalValues
) -> ListReview:
    """Compares one list with its approvals."""
    unchanged: dict[str, JsonObject] = {}
    unapproved: DefinitionsByName = {}
    for name, definitions in offered.items():
        approval = approvals.get(name, Approval())
        if approval.denied:
            continue
        others = [definition for definition in definitions if not _is_approved(definition, approval, local)]
        if others:
            unapproved[name] = others
        else:
            unchanged[name] = definitions[0]
    is_any_missing = any(name not in offered and _is_expected(one) for name, one in approvals.items())
    if not unapproved and not is_any_missing:
        return ListReview(unchanged=unchanged, changes=[])
    # A guard in front of an unchanged server starts without the comparison.
    from mcpver.lock.review.comparison import find_changes

    return ListReview(unchanged=unchanged, changes=find_changes(kind, approvals, offered, unapproved, local))


def _is_approved(definition: JsonObject, approval: Approval, local: LocalValues) -> bool:
    if approval.approves(definition):
        return True
    return any(same_json(local.adapt(approved, definition), definition) for approved in approval.definitions)


def _is_expected(approval: Approval) -> bool:
    return not (approval.optional or approval.denied)
