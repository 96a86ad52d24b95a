"""Unites the contracts of a server's profiles, which are the ways in which users configure it."""

from collections.abc import Mapping

from msgspec.structs import replace

from mcpver.protocol.client_views import unite_lists
from mcpver.protocol.contract import DEFAULT_PROFILE, SECTIONS, Contract


def unite_profiles(default: Contract, others: Mapping[str, Contract]) -> Contract:
    """Makes one contract whose lists hold everything that any profile lists, and which keeps each profile.

    Where profiles define one name differently, the lists have the default's definition, or else the first by name.
    """
    if not others:
        return default
    profiles = {DEFAULT_PROFILE: default, **{name: others[name] for name in sorted(others)}}
    contracts = list(profiles.values())
    recorded = [section for section in SECTIONS if default.definitions(section) is not None]
    return replace(
        default.with_lists({section: unite_lists(section, contracts) for section in recorded}),
        ttl_ms=max(contract.ttl_ms for contract in contracts),
        profiles=profiles,
    )


def split_profiles(contract: Contract) -> dict[str, Contract]:
    """Gives the contract of each profile. A server without profiles has only the default one."""
    return contract.profiles or {DEFAULT_PROFILE: contract}


def prefer_profile(contract: Contract, name: str) -> Contract:
    """Gives the united lists, with this profile's definition wherever it has one."""
    if name not in contract.profiles:
        return contract
    contracts = [contract.profiles[name], contract]
    recorded = [section for section in SECTIONS if contract.definitions(section) is not None]
    return contract.with_lists({section: unite_lists(section, contracts) for section in recorded})
