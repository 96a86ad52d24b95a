"""Works out a server's approvals after an upgrade. It does no I/O."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from mcpver.lock.acceptance import ReviewDecision, ServerUpdate, apply_decisions
from mcpver.lock.lock_file import LockedServer
from mcpver.lock.offer import Offer
from mcpver.lock.review.change import PendingChange
from mcpver.lock.review.local_values import LocalValues
from mcpver.lock.review.settled import SettledName


def approve_release(
    locked: LockedServer,
    offer: Offer,
    local: LocalValues,
    changes: Sequence[PendingChange],
    *,
    denied_tools: Collection[str],
    keeps_names: bool,
    is_other_release: bool,
) -> ServerUpdate:
    """Accept every change, and then deny `denied_tools`. Earlier denials stay, and follow their renames."""
    # Many servers report the same version in every release. A tool that went would then pass for an optional one.
    before = replace(locked, version=f"before {offer.version}") if is_other_release else locked
    decisions = [
        ReviewDecision(change, "keep-names" if keeps_names and change.all_renames else "accept")
        for change in changes
    ]
    for name, definitions in offer.definitions.get("tool", {}).items():
        if name in denied_tools:
            tool = SettledName(kind="tool", name=name, definition=definitions[0], is_denied=False)
            decisions.append(ReviewDecision(tool, "deny"))
    update = apply_decisions(before, offer, local, changes, decisions, skips_unproven_names=True)
    return replace(update, before=locked, after=replace(update.after, version=offer.version))


def inherit_denials(server: LockedServer, other: LockedServer) -> LockedServer:
    """Give a server with the denied tools of another, whose place it takes."""
    denied = {name: one for name, one in other.tools.items() if one.denied}
    return replace(server, tools=server.tools | denied)
