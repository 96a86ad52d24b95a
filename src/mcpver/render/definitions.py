"""Finds the old and the new definition that a finding is about, for a report that shows them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, TypeAlias

from mcpver.findings.finding import Finding, Rename, describe_profiles
from mcpver.protocol.contract import SECTIONS, Contract
from mcpver.protocol.profiles import split_profiles
from mcpver.support.json_value import Json, JsonObject, encode_json, same_json

_DefinitionsByName: TypeAlias = dict[tuple[str, str], list[Json]]
_SERVER = ("server", "")


class DefinitionPair(NamedTuple):
    """One definition before and after a change. A side that does not exist is None."""

    old: Json
    new: Json
    # The name that it has now, if that is another.
    successor: str = ""
    # The new path of each renamed parameter, by its old path.
    params: Mapping[str, str] = {}
    # The profiles or clients that get it, if others get another.
    only_for: str = ""


FindDefinitions: TypeAlias = Callable[[Finding], Sequence[DefinitionPair]]


class _IndexedView(NamedTuple):
    """The definitions that some clients get in one profile."""

    audience: str
    old: _DefinitionsByName
    new: _DefinitionsByName


class ChangedDefinitions:
    """The definitions that differ between two contracts. They are read only if a report asks for one."""

    def __init__(self, old: Contract, new: Contract, renames: Sequence[Rename]) -> None:
        self._old, self._new = old, new
        self._renames: dict[tuple[str, str], list[Rename]] = {}
        for rename in renames:
            self._renames.setdefault((rename.kind, rename.old), []).append(rename)

    def find(self, finding: Finding) -> list[DefinitionPair]:
        """Gives a pair for each successor of the finding's subject. Profiles and clients may each have their own."""
        key = _SERVER if finding.kind == "server" else (finding.kind, finding.name)
        views = [view for view in self._views if key in view.old or key in view.new]
        equal: dict[bytes, tuple[DefinitionPair, list[str]]] = {}
        for view in views:
            for pair in self._pair_up(view, key):
                equal.setdefault(encode_json([pair.old, pair.new]), (pair, []))[1].append(view.audience)
        return [
            pair if len(audiences) == len(views) else pair._replace(only_for="; ".join(audiences))
            for pair, audiences in equal.values()
        ]

    @cached_property
    def _views(self) -> list[_IndexedView]:
        # Every report imports this module, and most never compare two contracts.
        from mcpver.diff.contract.client_views import pair_views

        old_profiles, new_profiles = split_profiles(self._old), split_profiles(self._new)
        kept = [profile for profile in new_profiles if profile in old_profiles]
        views = []
        for profile in kept:
            pairs = pair_views(old_profiles[profile], new_profiles[profile])
            for clients, old, new in pairs:
                audience = [describe_profiles([profile])] if len(kept) > 1 else []
                if len(pairs) > 1:
                    audience += [client.description for client in clients]
                views.append(
                    _IndexedView(
                        ", ".join(audience), _index_definitions(old, new), _index_definitions(new, old)
                    )
                )
        return views

    def _pair_up(self, view: _IndexedView, key: tuple[str, str]) -> Iterator[DefinitionPair]:
        kind, name = key
        old = view.old.get(key, [None])[0]
        params = {rename.new: rename.params for rename in self._renames.get(key, ())}
        pairs = [
            DefinitionPair(old, new, "" if new_name == name else new_name, params.get(new_name, {}))
            for new_name in dict.fromkeys([name, *params])
            for new in view.new.get((kind, new_name), ())
        ]
        return (pair for pair in pairs or [DefinitionPair(old, None)] if not same_json(pair.old, pair.new))


def _index_definitions(contract: Contract, other: Contract) -> _DefinitionsByName:
    """Leaves out what either contract does not record, since that was not compared."""
    index: _DefinitionsByName = {}
    for section in SECTIONS:
        if other.definitions(section) is not None:
            for name, definitions in section.by_name(contract.definitions(section) or ()).items():
                index[section.kind, name] = definitions
    own, others = _describe_server(contract), _describe_server(other)
    index[_SERVER] = [{key: value for key, value in own.items() if key in others}]
    return index


def _describe_server(contract: Contract) -> JsonObject:
    # Every release has another version.
    info = contract.server_info and {
        key: value for key, value in contract.server_info.items() if key != "version"
    }
    parts = {
        "serverInfo": info,
        "instructions": contract.instructions,
        "capabilities": contract.capabilities,
    }
    return {key: value for key, value in parts.items() if value is not None}
