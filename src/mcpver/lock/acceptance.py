"""Applies a person's decisions to the approvals of one server. It does no I/O."""

from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from mcpver.findings.finding import Rename
from mcpver.lock.approval_editor import ApprovalEditor, NameOutcome
from mcpver.lock.kept_names import (
    UnprovenNameError,
    find_kept_names,
    follow_successors,
    keep_name,
    keeps_parameters,
    list_successors,
    shows_successor,
)
from mcpver.lock.lock_file import KeptName, LockedServer
from mcpver.lock.offer import LockedKind, Offer
from mcpver.lock.review.change import PendingChange
from mcpver.lock.review.lists import review_offer
from mcpver.lock.review.local_values import LocalValues
from mcpver.lock.review.settled import ReviewItem
from mcpver.support.errors import McpverError
from mcpver.support.phrasing import join_names

# keep-names: accept, and serve each renamed tool, prompt and parameter under its old name.
ReviewAction: TypeAlias = Literal["accept", "keep-names", "deny"]


class ReviewDecision(NamedTuple):
    """What a person decided about one change, or about a name that was settled."""

    item: ReviewItem
    action: ReviewAction


class ServerUpdate(Struct, frozen=True, kw_only=True):
    """A server's approvals before and after some decisions."""

    before: LockedServer
    after: LockedServer
    # By kind and name.
    outcomes: dict[tuple[LockedKind, str], NameOutcome]
    # The guesses that lead to a name which was decided. Clients' rules must follow these.
    renames: tuple[Rename, ...]
    # The changes that still wait.
    waiting: list[PendingChange]
    # By kind and name, why an old name that was to be kept is not.
    unkept: dict[tuple[LockedKind, str], str] = {}


def apply_decisions(
    locked: LockedServer,
    offer: Offer,
    local: LocalValues,
    pending: Sequence[PendingChange],
    decisions: Sequence[ReviewDecision],
    *,
    skips_unproven_names: bool = False,
) -> ServerUpdate:
    """Applies the decisions. `pending` is all that waits, as `review_offer` gives it for these approvals.

    Raises UnprovenNameError if an old name is to be kept, and its calls may not work. With
    `skips_unproven_names`, that change is only accepted.
    """
    editor = ApprovalEditor(locked, offer, local)
    ended: list[Rename] = []
    # Denials come last, so that one wins over an acceptance of the same successor.
    for item, action in sorted(decisions, key=lambda decision: decision.action == "deny"):
        if action == "deny":
            editor.deny(item)
        elif isinstance(item, PendingChange):
            editor.accept(item)
        elif item.successors and action == "accept":
            ended += editor.switch_to_successors(item)
        else:
            editor.lift_denial(item)
    renames = [rename for change in pending for rename in editor.settle_predecessor(change)]
    _update_kept_names(editor, locked, renames, decisions)
    unkept = _keep_old_names(editor, locked, pending, decisions)
    if unkept and not skips_unproven_names:
        raise UnprovenNameError(next(iter(unkept.values())))
    renames += [rename for rename in ended if rename.old != rename.new]
    waiting = review_offer(editor.server, offer, local)
    # The version tells a new release from another person's view of the old one, until the last change is decided.
    after = editor.server if waiting or not offer.version else replace(editor.server, version=offer.version)
    return ServerUpdate(
        before=locked,
        after=after,
        outcomes=editor.outcomes,
        renames=tuple(renames),
        waiting=waiting,
        unkept=unkept,
    )


def _keep_old_names(
    editor: ApprovalEditor,
    before: LockedServer,
    pending: Sequence[PendingChange],
    decisions: Sequence[ReviewDecision],
) -> dict[tuple[LockedKind, str], str]:
    """Keeps the old names whose calls still work, and gives the cause for each of the others.

    Merged tools share a successor, which the guard then hides, so all of them keep their names or none does.
    """
    to_hide = {
        (item.kind, rename.new)
        for item, action in decisions
        if action == "keep-names" and isinstance(item, PendingChange)
        for rename in item.all_renames
        if editor.outcomes[item.kind, rename.new] in ("approved", "kept")
    }
    proven: list[tuple[PendingChange, KeptName]] = []
    unkept: dict[tuple[LockedKind, str], str] = {}
    must_show: set[tuple[LockedKind, str]] = set()
    for change in pending:
        is_concerned = not to_hide.isdisjoint(_list_successors_of(change))
        # No client knows a name that was itself served under an older one.
        if is_concerned and change.approved and not find_kept_names(before, change.kind, change.name):
            try:
                kept = keep_name(change.approved, change.all_renames, editor.server.approvals(change.kind))
                proven.append((change, kept))
            except UnprovenNameError as error:
                unkept[change.kind, change.name] = error.message
                must_show |= _list_successors_of(change)
    while merged := [change for change, _ in proven if must_show & _list_successors_of(change)]:
        for change in merged:
            unkept[change.kind, change.name] = "it is merged with one whose old name cannot be kept"
            must_show |= _list_successors_of(change)
        proven = [(change, kept) for change, kept in proven if change not in merged]
    for change, kept in proven:
        editor.put_kept_name(change.kind, change.name, kept, "kept")
    return unkept


def _list_successors_of(change: PendingChange) -> set[tuple[LockedKind, str]]:
    return {(change.kind, rename.new) for rename in change.all_renames}


def _update_kept_names(
    editor: ApprovalEditor,
    before: LockedServer,
    renames: Sequence[Rename],
    decisions: Sequence[ReviewDecision],
) -> None:
    """Keeps the names that were kept earlier in step with their successors."""
    for kind, kept_names in editor.server.kept_names.items():
        for name, kept in kept_names.items():
            # A name that shows its successor's definition gets the new parameter names, unless they are to be kept.
            actions = (
                ["keep-names"] if shows_successor(kept, before.approvals(kind)) else ["keep-names", "accept"]
            )
            later = [*renames, *_list_parameter_renames(decisions, actions)]
            moves = [one for one in later if one.kind == kind and one.old in list_successors(kept)]
            try:
                _update_kept_name(editor, before, kind, name, moves)
            except UnprovenNameError as error:
                raise McpverError(
                    f"{error.message}. Nothing was written; first give up the old name {name}, with the "
                    "command from mcpver status --verbose"
                ) from None


def _list_parameter_renames(decisions: Sequence[ReviewDecision], actions: Collection[str]) -> list[Rename]:
    by_name = {
        (item.kind, item.name): item.parameter_rename
        for item, action in decisions
        if action in actions and isinstance(item, PendingChange)
    }
    return [rename for rename in by_name.values() if rename]


def _update_kept_name(
    editor: ApprovalEditor, before: LockedServer, kind: LockedKind, name: str, moves: Sequence[Rename]
) -> None:
    """`moves` are the accepted renames of its successors and of their parameters."""
    kept, approvals = before.kept_names[kind][name], editor.server.approvals(kind)
    successors, outcome = list_successors(kept), editor.outcomes.get((kind, name))
    targets = {*successors, *(rename.new for rename in moves)}
    if (name in targets and not keeps_parameters(kept)) or targets.isdisjoint(approvals):
        # The server has gone back to the old name, or nothing is left to serve.
        editor.put_kept_name(kind, name, None, outcome or "dropped")
    elif outcome == "approved" and name not in targets:
        raise UnprovenNameError(f"{name} is in use for {join_names(successors)}")
    elif moves or any(editor.outcomes.get((kind, one)) == "approved" for one in successors):
        followed = follow_successors(kept, before.approvals(kind), approvals, moves)
        if followed is None or outcome == "denied":
            editor.put_kept_name(kind, name, followed, outcome or "dropped")
        else:
            editor.put_kept_name(kind, name, followed, "kept")
