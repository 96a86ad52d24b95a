"""The definitions that each release changed, so that a runtime can convert calls and show old schemas."""

from msgspec import UNSET, UnsetType

from mcpver.migrations.declarations import Migrations
from mcpver.migrations.history import list_definition_changes
from mcpver.migrations.manifest import ManifestProfile
from mcpver.protocol.contract import Contract
from mcpver.release.manifest.name_history import build_name_history
from mcpver.support.json_value import Json, JsonObject, sort_keys
from mcpver.support.version import UNRELEASED

_KEPT_KEYS = ("name", "title", "description", "inputSchema", "outputSchema", "arguments")


class DefinitionHistory:
    """Collects a manifest's `history` and `profiles`, one release at a time and oldest first."""

    def __init__(self) -> None:
        self._latest = Contract(tools=(), prompts=())
        self._changes: dict[str, dict[str, dict[str, JsonObject | None]]] = {}
        # By profile, release and name: the definitions of tools that are not those of the united lists.
        self._own_tools: dict[str, dict[str, dict[str, JsonObject]]] = {}

    def add(self, version: str, contract: Contract) -> None:
        """Records how this release's definitions differ from those of the one before."""
        # A release that does not say which prompts it had is taken to have kept them.
        prompts = self._latest.prompts if contract.prompts is None else _shorten_all(contract, "prompt")
        shortened = Contract(tools=_shorten_all(contract, "tool"), prompts=prompts)
        changes = list_definition_changes([("old", self._latest), ("new", shortened)])["new"]
        self._changes[version] = {kind: sort_keys(dict(by_name)) for kind, by_name in changes.items()}
        self._latest = shortened
        united = shortened.callables("tool")
        for name, profile in contract.profiles.items():
            tools = _shorten_all(profile, "tool")
            if own := {tool["name"]: tool for tool in tools if tool != united[tool["name"]]}:
                self._own_tools.setdefault(name, {})[version] = own

    def changes_for(self, migrations: Migrations) -> dict[str, dict[str, dict[str, JsonObject | None]]]:
        """Gives the history. The unreleased state is left out if neither it nor the migrations have any news."""
        has_news = self._changes.get(UNRELEASED) or any(e.since == UNRELEASED for e in migrations.entries())
        if has_news or self._has_unreleased_profile():
            return self._changes
        return {version: changes for version, changes in self._changes.items() if version != UNRELEASED}

    def _has_unreleased_profile(self) -> bool:
        """Whether a profile's own definitions have changed since the last release."""
        *released, latest = self._changes or [""]
        if latest != UNRELEASED or not released:
            return False
        return any(own.get(UNRELEASED) != own.get(released[-1]) for own in self._own_tools.values())

    def describe_profiles(self, migrations: Migrations) -> dict[str, ManifestProfile] | UnsetType:
        """Gives the past of each profile that defines a tool in its own way, or UNSET if none does."""
        profiles = {}
        for name in sorted(self._own_tools):
            releases = self._list_own_releases(name)
            own = DefinitionHistory()
            for release in releases:
                own.add(*release)
            history = {
                version: changes for version, changes in own.changes_for(migrations).items() if changes
            }
            names = {version: changes for version, changes in build_name_history(releases).items() if changes}
            profiles[name] = ManifestProfile(names=names, history=history)
        return profiles or UNSET

    def _list_own_releases(self, profile: str) -> list[tuple[str, Contract]]:
        """Gives each release as a profile had it, with only the tools that it has ever defined in its own way."""
        own_by_release = self._own_tools[profile]
        names = sorted({name for own in own_by_release.values() for name in own})
        united: dict[str, JsonObject | None] = {}
        releases = []
        for version, changes in self._changes.items():
            united |= changes.get("tool", {})
            tools = united | own_by_release.get(version, {})
            releases.append(
                (version, Contract(tools=tuple(tools[name] for name in names if tools.get(name))))
            )
        return releases


def _shorten_all(contract: Contract, kind: str) -> tuple[Json, ...]:
    definitions = contract.callables(kind).values()
    return tuple({key: whole[key] for key in _KEPT_KEYS if key in whole} for whole in definitions)
