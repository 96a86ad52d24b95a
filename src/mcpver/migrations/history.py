"""The order of a server's releases, and what each tool and prompt looked like in them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

from mcpver.protocol.contract import Contract, prompt_as_tool
from mcpver.support.json_value import JsonObject, as_object
from mcpver.support.version import UNRELEASED, Version

# By kind and name, the definitions that a release changed. None is a name that ended.
DefinitionChanges: TypeAlias = Mapping[str, Mapping[str, JsonObject | None]]


class History:
    """What a planner knows of the past. Any part of it may be missing."""

    def __init__(
        self,
        releases: Sequence[str],
        changes: Mapping[str, DefinitionChanges],
        last_definitions: Mapping[str, Mapping[str, JsonObject]] | None = None,
    ) -> None:
        """`releases` are oldest first, and `changes` is by release, which may be UNRELEASED.

        `last_definitions` has, by kind and name, those of names that ended before the first of `changes`.
        """
        self._releases = [release for release in releases if release != UNRELEASED]
        self._changes = sorted(changes.items(), key=lambda item: self.position(item[0]))
        self._last_definitions = last_definitions or {}

    @classmethod
    def of_contracts(
        cls,
        contracts: Mapping[str, Contract],
        releases: Sequence[str] = (),
        last_definitions: Mapping[str, Mapping[str, JsonObject]] | None = None,
    ) -> "History":
        """Makes a history of whole contracts, by release and oldest first."""
        return cls(releases or list(contracts), list_definition_changes(contracts.items()), last_definitions)

    def position(self, release: str | None) -> float:
        """Orders releases. None is the coming one, and one that is not recorded goes by its number."""
        if release is None or release == UNRELEASED:
            return len(self._releases)
        if release in self._releases:
            return self._releases.index(release)
        version = Version.find(release)
        earlier = 0
        for index, text in enumerate(self._releases):
            recorded = Version.find(text)
            if version and recorded and version.identity == recorded.identity:
                return index
            if version and recorded and recorded.precedes(version):
                earlier = index + 1
        return earlier - 0.5

    def definition_before(self, kind: str, name: str, position: float) -> JsonObject | None:
        """Gives the last definition that a name had before this position."""
        found = None
        for release, changes in self._changes:
            if self.position(release) < position:
                found = changes.get(kind, {}).get(name) or found
        if found is None and not any(changes.get(kind, {}).get(name) for _, changes in self._changes):
            return self._last_definitions.get(kind, {}).get(name)
        return found

    def definition_at(self, kind: str, name: str, position: float) -> JsonObject | None:
        """Gives the definition of a name in the release at this position, or else in the next that is known."""
        found = None
        for release, changes in self._changes:
            found = changes.get(kind, {}).get(name, found)
            if self.position(release) >= position:
                return found
        return None

    def latest_definition(self, kind: str, name: str) -> JsonObject | None:
        """Gives the definition that a name has in the latest state that is known."""
        found = None
        for _, changes in self._changes:
            found = changes.get(kind, {}).get(name, found)
        return found


def list_definition_changes(contracts: Iterable[tuple[str, Contract]]) -> dict[str, DefinitionChanges]:
    """Gives, for each release in order, the definitions that differ from those of the one before."""
    known: dict[str, dict[str, JsonObject]] = {"tool": {}, "prompt": {}}
    history: dict[str, DefinitionChanges] = {}
    for release, contract in contracts:
        changes = {}
        for kind, old in known.items():
            if kind == "prompt" and contract.prompts is None:
                continue
            new = known[kind] = contract.callables(kind)
            changed = {name: new.get(name) for name in sorted(old | new) if old.get(name) != new.get(name)}
            if changed:
                changes[kind] = changed
        history[release] = changes
    return history


def schema_of(kind: str, definition: JsonObject | None, key: str = "inputSchema") -> JsonObject | None:
    """Gives a definition's input or output schema, or None if it is unknown. A prompt's arguments count as one."""
    if definition is None:
        return None
    as_tool = prompt_as_tool(definition) if kind == "prompt" else definition
    return as_object(as_tool[key]) if key in as_tool else None
