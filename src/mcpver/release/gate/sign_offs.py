"""Decides which of the waiting sign-offs still count."""

from collections.abc import Callable, Iterable

from mcpver.diff.contract.contracts import compare_contracts
from mcpver.release.store.records import Approval, Lineage, Release, ReleaseStamp


def unspent_sign_offs(
    waiting: Iterable[Approval],
    lineage: Lineage,
    baseline: ReleaseStamp,
    read: Callable[[ReleaseStamp], Release],
) -> tuple[Approval, ...]:
    """Leaves out the sign-offs whose change has shipped since they were made.

    A release deletes the sign-offs that it uses, but an old branch can bring one back. A sign-off
    that only waited on its branch while other changes were released still counts.
    """
    unspent = []
    for approval in waiting:
        if is_left_over(approval, lineage, read):
            continue
        signed_against = lineage.find(approval.baseline)
        known_then = lineage.up_to(signed_against)
        released_since = [stamp for stamp in lineage.up_to(baseline) if stamp not in known_then]
        original = read(signed_against) if signed_against and released_since else None
        if not any(_has_shipped_in(approval, original, read(stamp)) for stamp in released_since):
            unspent.append(approval)
    return tuple(unspent)


def is_left_over(approval: Approval, lineage: Lineage, read: Callable[[ReleaseStamp], Release]) -> bool:
    """Tells whether the release that a sign-off was made for has recorded it, be that a hotfix or not."""
    signed_against = lineage.find(approval.baseline)
    predecessor = signed_against.version if signed_against else None
    successors = [stamp for stamp in lineage.stamps.values() if stamp.predecessor == predecessor]
    return any(approval in read(stamp).record.approvals for stamp in successors)


def _has_shipped_in(approval: Approval, original: Release | None, release: Release) -> bool:
    """`original` is the release that the change was signed off against, unless that was pruned."""
    if any(used.fingerprint == approval.fingerprint for used in release.record.approvals):
        return True
    if original is None:
        return False
    for kind in ("tool", "prompt"):
        # Whatever has this name today is not the thing that the signer looked at.
        was_served = approval.name in original.contract.callables(kind)
        if was_served and approval.name in release.record.removed.get(kind, ()):
            return True
    changes = compare_contracts(original.contract, release.contract).findings
    return any(approval.fingerprint in change.fingerprints for change in changes)
