"""The names that wait for nothing. They have fingerprints too, so that one can be denied, or its denial lifted."""

from typing import TypeAlias, get_args

from msgspec import Struct

from mcpver.lock.kept_names import list_successors
from mcpver.lock.lock_file import LockedServer
from mcpver.lock.offer import LockedKind, Offer
from mcpver.lock.review.change import PendingChange, fingerprint_definitions
from mcpver.support.json_value import JsonObject


class SettledName(Struct, frozen=True, kw_only=True):
    """A name that is approved, denied, or kept in place of its successors."""

    kind: LockedKind
    name: str
    is_denied: bool
    # The approved definition. For a denied name, the one that lifting the denial would approve, if it is offered.
    definition: JsonObject | None
    # If it is a kept name: what its calls reach.
    successors: tuple[str, ...] = ()

    def compute_fingerprint(self, server_key: str) -> str:
        """Gives an approved name the fingerprint by which it was accepted, so accepting twice does no harm.

        A denied one gets another, so that no fingerprint from before a denial can lift it.
        """
        definitions = {self.name: self.definition}
        subject: JsonObject = definitions
        if self.is_denied:
            subject = {"denied": [definitions]}
        elif self.successors:
            subject = {"kept": [definitions, list(self.successors)]}
        return fingerprint_definitions(server_key, self.kind, self.name, subject)


# What a fingerprint can name.
ReviewItem: TypeAlias = PendingChange | SettledName


def list_settled_names(locked: LockedServer, offer: Offer) -> list[SettledName]:
    """Lists every name in a server's lock."""
    names = []
    for kind in get_args(LockedKind):
        offered = offer.definitions.get(kind, {})
        for name, approval in sorted(locked.approvals(kind).items()):
            definition = approval.definition
            if approval.denied:
                definition = offered[name][0] if name in offered else None
            names.append(SettledName(kind=kind, name=name, is_denied=approval.denied, definition=definition))
        for name, kept in sorted(locked.kept_names.get(kind, {}).items()):
            successors = tuple(list_successors(kept))
            names.append(
                SettledName(
                    kind=kind, name=name, is_denied=False, definition=kept.definition, successors=successors
                )
            )
    return names
