"""Plans the calls that were made on a baseline, for the commands that try them on a candidate."""

from collections.abc import Mapping

from mcpver.migrations.declarations import Migrations
from mcpver.migrations.history import DefinitionChanges, History
from mcpver.migrations.manifest import Manifest
from mcpver.migrations.plan import Plan
from mcpver.migrations.planner import Planner
from mcpver.protocol.contract import Contract
from mcpver.support.json_value import Json, JsonObject
from mcpver.support.version import UNRELEASED, sort_versions

# Stands for a baseline whose version is not known. It has no number, so it comes before every release.
_UNKNOWN_RELEASE = "the baseline"


class BaselinePlanner:
    """Plans calls of tools, with the definitions of the baseline and of the candidate."""

    def __init__(
        self,
        migrations: Migrations,
        old_tools: Mapping[str, JsonObject],
        new_tools: Mapping[str, JsonObject],
        release: str | None = None,
        manifest: Manifest | None = None,
    ) -> None:
        """`release` is the baseline's version, if it is known. `manifest` adds the other releases."""
        self._release, self._old_tools = release, old_tools
        changes: dict[str, DefinitionChanges] = dict(manifest.history) if manifest else {}
        for version, tools in ((release or _UNKNOWN_RELEASE, old_tools), (UNRELEASED, new_tools)):
            if tools:
                changes[version] = {"tool": {**changes.get(version, {}).get("tool", {}), **tools}}
        releases = (
            manifest.releases if manifest and manifest.releases else _list_releases(migrations, release)
        )
        history = History(releases, changes, manifest.definitions if manifest else None)
        self._planner = Planner(migrations, "tool", new_tools, history)
        self._plans: dict[tuple[str, str | None], Plan] = {}

    def plan_for_baseline(self, name: str) -> Plan:
        """Plans the calls of someone who knows the baseline. One by an older name shows its own age."""
        return self._get_plan(name, self._release if name in self._old_tools else None)

    def plan_for_anyone(self, name: str) -> Plan:
        """Plans the calls of someone who may know any release."""
        return self._get_plan(name, None)

    def _get_plan(self, name: str, release: str | None) -> Plan:
        if (name, release) not in self._plans:
            self._plans[name, release] = self._planner.plan(name, release)
        return self._plans[name, release]


def find_matching_release(manifest: Manifest, contract: Contract) -> str | None:
    """Finds the latest release whose tools are those of a contract, such as a snapshot that has no version."""
    wanted = {name: _summarise(tool) for name, tool in contract.callables("tool").items()}
    tools: dict[str, JsonObject | None] = {}
    found = None
    for release, changes in manifest.history.items():
        tools |= changes.get("tool", {})
        if release != UNRELEASED and wanted == {
            name: _summarise(tool) for name, tool in tools.items() if tool
        }:
            found = release
    return found


def _summarise(tool: JsonObject) -> list[Json]:
    # The description counts, because a change of unit may show nowhere else.
    return [tool.get(key) for key in ("description", "inputSchema", "outputSchema")]


def _list_releases(migrations: Migrations, baseline: str | None) -> list[str]:
    """Lists the baseline and the releases that the migrations came in, oldest first."""
    return sort_versions([baseline, *(entry.since for entry in migrations.entries())])
