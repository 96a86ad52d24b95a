"""Finds the old and the new definition that a finding is about, for a report that shows them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, TypeAlias

from mcpver.findings.finding import Finding, Rename
from mcpver.protocol.contract import SECTIONS, Contract
from mcpver.support.json_value import Json, JsonObject, same_json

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
    # The clients that get it, if others get another.
    only_for: str = ""


FindDefinitions: TypeAlias = Callable[[Finding], Sequence[DefinitionPair]]


class _IndexedView(NamedTuple):
    clients: list[str]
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
        """Gives a pair for each successor of the finding's subject, and for each kind of client that gets another."""
        key = _SERVER if finding.kind == "server" else (finding.kind, finding.name)
        by_view = [list(self._pair_up(view, key)) for view in self._views]
        if all(pairs == by_view[0] for pairs in by_view):
            return by_view[0]
        return [
            pair._replace(only_for=", ".join(view.clients))
            for view, pairs in zip(self._views, by_view, strict=True)
            for pair in pairs
        ]

    @cached_property
    def _views(self) -> list[_IndexedView]:
        from mcpver.diff.contract.client_views import pair_views

        return [
            _IndexedView(
                [client.description for client in pair.clients],
                _index_definitions(pair.old, pair.new),
                _index_definitions(pair.new, pair.old),
            )
            for pair in pair_views(self._old, self._new)
        ]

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
    parts = {
        "serverInfo": contract.server_info,
        "instructions": contract.instructions,
        "capabilities": contract.capabilities,
    }
    return {key: value for key, value in parts.items() if value is not None}
