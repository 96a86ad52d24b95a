"""Edits the approvals of one server, one name at a time."""

from typing import Literal, TypeAlias

from msgspec.structs import replace

from mcpver.diff.contract.new_text import PROSE_KEYS
from mcpver.findings.finding import Rename
from mcpver.lock.kept_names import (
    list_kept_renames,
    list_successors,
)
from mcpver.lock.lock_file import Approval, KeptName, LockedServer
from mcpver.lock.offer import LockedKind, Offer
from mcpver.lock.review.change import PendingChange
from mcpver.lock.review.local_values import LocalValues
from mcpver.lock.review.settled import ReviewItem, SettledName
from mcpver.support.json_value import Json, JsonObject, same_json

# optional: it is missing, and stays approved for those who get it. unchanged: it was decided so before.
# kept: it is served in place of its successors.
NameOutcome: TypeAlias = Literal["approved", "denied", "dropped", "kept", "optional", "unchanged"]

_MAX_EARLIER_WORDINGS = 3


class ApprovalEditor:
    """The approvals of one server while decisions are applied, with what became of each name."""

    def __init__(self, locked: LockedServer, offer: Offer, local: LocalValues) -> None:
        self.server = locked
        self.outcomes: dict[tuple[LockedKind, str], NameOutcome] = {}
        self._offer = offer
        self._local = local
        self._is_same_version = locked.version == offer.version

    def accept(self, change: PendingChange) -> None:
        """Approves what a change offers, or settles a missing name."""
        for name, definition in change.offered.items():
            self._approve(change.kind, name, definition)
        if change.treatment == "missing" and self._is_same_version:
            approval = replace(self._find(change.kind, change.name), optional=True)
            self._put(change.kind, change.name, approval, "optional")
        elif change.treatment == "missing":
            self._put(change.kind, change.name, None, "dropped")

    def deny(self, item: ReviewItem) -> None:
        """Denies a name and its successors."""
        if isinstance(item, SettledName):
            # A kept name stays, so that it is served again if the denial of its successors is lifted.
            for name in item.successors or [item.name]:
                self._deny_name(item.kind, name, item.definition)
            return
        self._deny_name(item.kind, item.name, item.offered.get(item.name))
        for rename in item.renames:
            self._deny_name(item.kind, rename.new, item.offered[rename.new])

    def lift_denial(self, item: SettledName) -> None:
        """Approves a denied name as it is offered now."""
        if not item.is_denied:
            self.outcomes.setdefault((item.kind, item.name), "unchanged")
            return
        self._put(item.kind, item.name, None, "dropped")
        if item.definition is not None:
            self._approve(item.kind, item.name, item.definition)

    def switch_to_successors(self, item: SettledName) -> list[Rename]:
        """Gives up a kept name, with those that hide the same successors, and gives the renames that follow."""
        renames = []
        for name, kept in self.server.kept_names.get(item.kind, {}).items():
            if not set(item.successors).isdisjoint(list_successors(kept)):
                renames += list_kept_renames(kept)
                self.put_kept_name(item.kind, name, None, "dropped")
        for rename in renames:
            successor = self._find(item.kind, rename.new)
            if successor.definition and not successor.denied:
                self.outcomes[item.kind, rename.new] = "approved"
        return renames

    def put_kept_name(self, kind: LockedKind, name: str, kept: KeptName | None, outcome: NameOutcome) -> None:
        """Adds, replaces or removes a kept name."""
        names = {other: one for other, one in self.server.kept_names.get(kind, {}).items() if other != name}
        if kept:
            names[name] = kept
        by_kind = self.server.kept_names | {kind: names}
        self.server = replace(self.server, kept_names={key: one for key, one in by_kind.items() if one})
        self.outcomes[kind, name] = outcome

    def settle_predecessor(self, change: PendingChange) -> list[Rename]:
        """Follows an old name to those of its successors that were decided, and gives those renames.

        Merged tools share a successor, so a decision about one of them settles the others too.
        """
        kind, name = change.kind, change.name
        renames = [rename for rename in change.renames if (kind, rename.new) in self.outcomes]
        is_denied = self._find(kind, name).denied
        if is_denied:
            for rename in renames:
                self._deny_name(kind, rename.new, change.offered[rename.new])
        if renames and len(renames) == len(change.renames):
            if is_denied:
                # Without its definition, no later tool is taken for its successor.
                self._put(kind, name, Approval(denied=True), "denied")
            else:
                self._put(kind, name, None, "dropped")
        return renames

    def _approve(self, kind: LockedKind, name: str, definition: JsonObject) -> None:
        earlier = self._find(kind, name)
        is_optional = earlier.optional or name in self._offer.optional.get(kind, ())
        variants = self._select_variants(kind, name, earlier, definition)
        self._put(
            kind, name, Approval(definition=definition, variants=variants, optional=is_optional), "approved"
        )

    def _select_variants(
        self, kind: LockedKind, name: str, earlier: Approval, definition: JsonObject
    ) -> tuple[JsonObject, ...]:
        """Keeps the earlier forms that some client still gets, and those that a teammate may."""
        offered = self._offer.definitions.get(kind, {}).get(name, [])
        still_offered, reworded = [], []
        for form in earlier.definitions:
            if same_json(form, definition):
                continue
            if any(same_json(self._local.adapt(form, other), other) for other in offered):
                still_offered.append(form)
            elif self._is_same_version and same_json(_remove_prose(form), _remove_prose(definition)):
                reworded.append(form)
        return (*still_offered, *reworded[:_MAX_EARLIER_WORDINGS])

    def _deny_name(self, kind: LockedKind, name: str, offered: JsonObject | None) -> None:
        # A definition is kept, because a rename is recognised by it.
        definition = self._find(kind, name).definition or offered
        self._put(kind, name, Approval(definition=definition, denied=True), "denied")

    def _find(self, kind: LockedKind, name: str) -> Approval:
        return self.server.approvals(kind).get(name, Approval())

    def _put(self, kind: LockedKind, name: str, approval: Approval | None, outcome: NameOutcome) -> None:
        approvals = dict(self.server.approvals(kind))
        if approval is None:
            approvals.pop(name, None)
        else:
            approvals[name] = approval
        self.server = self.server.with_approvals(kind, approvals)
        self.outcomes[kind, name] = outcome


def _remove_prose(value: Json) -> Json:
    if isinstance(value, list):
        return [_remove_prose(item) for item in value]
    if not isinstance(value, dict):
        return value
    prose = {key for key in PROSE_KEYS if isinstance(value.get(key), str)}
    return {key: _remove_prose(item) for key, item in value.items() if key not in prose}
