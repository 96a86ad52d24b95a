"""Merges what each kind of client gets from a server into one contract, and takes that apart again.

A server may answer differently in each protocol era, and may list more to a client that declares
capabilities. The contract's lists hold everything that any client gets. Each view holds only how
one client's answers differ from that.
"""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from mcpver.protocol.contract import SECTIONS, ClientKind, ClientView, Contract, Era, Section
from mcpver.protocol.revisions import MODERN_REVISION
from mcpver.support.json_value import Json

# In the order of preference, where clients get different definitions under one name.
CLIENT_KINDS = (
    ClientKind("modern", is_capable=False),
    ClientKind("modern", is_capable=True),
    ClientKind("legacy", is_capable=False),
    ClientKind("legacy", is_capable=True),
)
_GREETING_FIELDS = ("protocol_version", "server_info", "capabilities", "instructions")


def era_of(revision: str) -> Era:
    """Tells whether a revision is legacy or modern."""
    return "modern" if revision >= MODERN_REVISION else "legacy"


def merge_views(contracts: Mapping[ClientKind, Contract | None]) -> Contract:
    """Makes one contract of what each client got. None stands for a client that was refused."""
    served = [contract for kind in CLIENT_KINDS if (contract := contracts.get(kind))]
    merged = replace(
        served[0].with_lists({section: unite_lists(section, served) for section in SECTIONS}),
        client_capabilities=max((contract.client_capabilities or {} for contract in served), key=len),
        ttl_ms=max(contract.ttl_ms for contract in served),
        late_names=frozenset(name for contract in served for name in contract.late_names),
        warnings=tuple(dict.fromkeys(warning for contract in served for warning in contract.warnings)),
    )
    views = (_describe_view(kind, contracts[kind], merged) for kind in CLIENT_KINDS if kind in contracts)
    return replace(merged, views=tuple(views))


def split_views(contract: Contract) -> dict[ClientKind, Contract | None]:
    """Gives what each recorded client got. This undoes `merge_views`."""
    return {view.client: None if view.refused else apply_view(contract, view) for view in contract.views}


def apply_view(contract: Contract, view: ClientView) -> Contract:
    """Gives the contract as the view's client gets it."""
    lists = {}
    for section in SECTIONS:
        missing = set(view.missing.get(section.key, ()))
        different = section.by_name(view.different.get(section.key, ()))
        if missing or different:
            groups = section.by_name(contract.definitions(section) or ())
            entries: list[Json] = []
            for name, group in groups.items():
                if name not in missing:
                    entries += different.get(name, group)
            lists[section] = tuple(entries)
    greeting = {name: getattr(view, name) for name in _GREETING_FIELDS if getattr(view, name) is not None}
    return replace(contract.with_lists(lists), views=(), **greeting)


def align_contracts(old: Contract, new: Contract) -> tuple[Contract, Contract]:
    """Leaves out of a contract with views what the other one, without views, could not have recorded."""
    if old.views and not new.views:
        return _narrow_to(old, new), new
    if new.views and not old.views:
        return old, _narrow_to(new, old)
    return old, new


def _narrow_to(contract: Contract, other: Contract) -> Contract:
    """Gives `contract` as the one client that captured `other` would have got it."""
    era = era_of(other.protocol_version) if other.protocol_version else None
    served = [view for view in contract.views if not view.refused]
    closest = next((view for view in served if view.era == era), served[0])
    seen = apply_view(contract, closest)
    # A file from another tool does not say what its client declared, so its names speak for it.
    is_client_known = other.client_capabilities == {}
    lists = {}
    for section in SECTIONS:
        definitions = seen.definitions(section)
        if definitions is None:
            continue
        recorded = section.by_name(other.definitions(section) or ())
        groups = section.by_name(definitions)
        if not is_client_known:
            everything = section.by_name(contract.definitions(section) or ())
            groups = {name: everything[name] for name in everything if name in recorded} | groups
        entries: list[Json] = []
        for name, group in groups.items():
            # The other capture did not wait for late entries, so it could not have recorded one.
            if name in recorded or (section.key, name) not in contract.late_names:
                entries += group
        lists[section] = tuple(entries)
    return seen.with_lists(lists)


def unite_lists(section: Section, contracts: list[Contract]) -> tuple[Json, ...]:
    """Gives every entry that any client gets. Under one name, the first contract's definition wins."""
    first, *others = (contract.definitions(section) or () for contract in contracts)
    if all(other == first for other in others):
        return first
    groups = section.by_name(first)
    for other in others:
        groups = section.by_name(other) | groups
    return tuple(entry for name in sorted(groups) for entry in groups[name])


def _describe_view(kind: ClientKind, contract: Contract | None, merged: Contract) -> ClientView:
    """Records how what one client got differs from the merged contract."""
    if contract is None:
        return ClientView(era=kind.era, capable=kind.is_capable, refused=True)
    missing, different = {}, {}
    for section in SECTIONS:
        if contract.definitions(section) == merged.definitions(section):
            continue
        own, everything = (section.by_name(side.definitions(section) or ()) for side in (contract, merged))
        if names := sorted(everything.keys() - own.keys()):
            missing[section.key] = tuple(names)
        entries: list[Json] = []
        for name in sorted(own):
            if own[name] != everything[name]:
                entries += own[name]
        if entries:
            different[section.key] = tuple(entries)
    greeting: dict[str, Any] = {
        name: getattr(contract, name)
        for name in _GREETING_FIELDS
        if getattr(contract, name) != getattr(merged, name)
    }
    return ClientView(era=kind.era, capable=kind.is_capable, missing=missing, different=different, **greeting)
