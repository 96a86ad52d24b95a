"""Decides which clients' views of two contracts are compared, and finds the clients that were shut out."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from mcpver.diff.contract.server import make_server_subject
from mcpver.findings.finding import Finding
from mcpver.findings.subject import narrow_fingerprints
from mcpver.protocol.client_views import align_contracts, apply_view, era_of
from mcpver.protocol.contract import ClientKind, ClientView, Contract, Era

_ERA_NAMES: dict[Era, str] = {
    "legacy": "the legacy protocol (2025-11-25 and earlier)",
    "modern": "the modern protocol (2026-07-28)",
}


class ViewPair(NamedTuple):
    """The old and the new contract, as these clients get them."""

    clients: list[ClientKind]
    old: Contract
    new: Contract


def pair_views(old: Contract, new: Contract) -> list[ViewPair]:
    """Pairs the views of the clients that both contracts serve. Clients that get the same share a pair."""
    old_views, new_views = _index_served_views(old), _index_served_views(new)
    pairs: list[ViewPair] = []
    for client, view in old_views.items():
        if client not in new_views:
            continue
        contracts = (apply_view(old, view), apply_view(new, new_views[client]))
        if equal_pair := next((pair for pair in pairs if (pair.old, pair.new) == contracts), None):
            equal_pair.clients.append(client)
        else:
            pairs.append(ViewPair([client], *contracts))
    return pairs or [ViewPair([], *align_contracts(old, new))]


def merge_findings(pairs: Sequence[ViewPair], findings_by_pair: Sequence[Sequence[Finding]]) -> list[Finding]:
    """Gives each finding once, and says whom it concerns if that is not every client."""
    unique: dict[str, Finding] = {}
    affected: dict[str, set[ClientKind]] = {}
    for pair, findings in zip(pairs, findings_by_pair, strict=True):
        for finding in findings:
            unique[finding.fingerprint] = finding
            affected.setdefault(finding.fingerprint, set()).update(pair.clients)
    everyone = {client for pair in pairs for client in pair.clients}
    return [
        finding if affected[key] == everyone else _restrict_finding(finding, affected[key], everyone)
        for key, finding in unique.items()
    ]


def compare_served_clients(old: Contract, new: Contract) -> Iterator[Finding]:
    """Finds the protocol generations that were added or removed, and the clients that are now refused."""
    if not new.views:
        return
    subject = make_server_subject(old)
    old_eras, new_eras = _find_served_eras(old), _find_served_eras(new)
    for era in sorted(old_eras - new_eras):
        message = f"clients of {_ERA_NAMES[era]} can no longer connect, or list"
        yield subject.finding("protocol-era-removed", message, old=era)
    if not old.views:
        # It recorded one era, and may have served the other as well.
        return
    for era in sorted(new_eras - old_eras):
        yield subject.finding("protocol-era-added", f"{_ERA_NAMES[era]} is now served", new=era)
    for view in new.views:
        if view.refused and view.client in _index_served_views(old):
            message = f"{view.client.description} can no longer connect, or list"
            yield subject.finding("client-no-longer-served", message, old=list(view.client))


def note_unrecorded_legacy_clients(old: Contract, new: Contract) -> Iterator[str]:
    """Notes that an older snapshot of a modern server cannot show whether legacy clients were lost."""
    if not old.views and new.views and _find_served_eras(old) == _find_served_eras(new) == {"modern"}:
        yield "Legacy clients are not served. The old source does not record whether they were."


def _index_served_views(contract: Contract) -> dict[ClientKind, ClientView]:
    return {view.client: view for view in contract.views if not view.refused}


def _find_served_eras(contract: Contract) -> set[Era]:
    if contract.views:
        return {client.era for client in _index_served_views(contract)}
    return {era_of(contract.protocol_version)} if contract.protocol_version else set()


def _restrict_finding(finding: Finding, affected: set[ClientKind], everyone: set[ClientKind]) -> Finding:
    # A sign-off of a change for some clients must not pass the same change for all of them.
    clients = [tuple(client) for client in sorted(affected)]
    return replace(narrow_fingerprints(finding, clients), only_for=_describe_clients(affected, everyone))


def _describe_clients(affected: set[ClientKind], everyone: set[ClientKind]) -> str:
    one = min(affected)
    if affected == {client for client in everyone if client.era == one.era}:
        return f"{one.era} clients"
    if affected == {client for client in everyone if client.is_capable == one.is_capable}:
        return f"clients {'with' if one.is_capable else 'without'} capabilities"
    return " and ".join(client.description for client in sorted(affected))
