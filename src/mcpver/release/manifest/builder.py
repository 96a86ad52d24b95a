"""The one place where a manifest is put together."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import msgspec

from mcpver.migrations.history import History
from mcpver.migrations.manifest import Manifest, ManifestTool
from mcpver.migrations.planner import Planner
from mcpver.migrations.stored_formats import choose_format
from mcpver.migrations.surface import Surface
from mcpver.protocol.contract import Contract
from mcpver.release.manifest.definition_history import DefinitionHistory
from mcpver.release.manifest.name_history import build_name_history
from mcpver.release.manifest.open_outputs import find_open_outputs
from mcpver.release.store.records import ReleaseRecord
from mcpver.support.json_layout import encode_laid_out_json
from mcpver.support.json_value import JsonObject, sort_keys
from mcpver.support.version import UNRELEASED


class VersionedContract(NamedTuple):
    """The contract that a server had at one version."""

    version: str
    contract: Contract


def build_manifest(
    name: str,
    version: str,
    *,
    releases: Sequence[str],
    record: ReleaseRecord,
    surfaces: dict[str, Surface],
    history: Iterable[VersionedContract] = (),
) -> Manifest:
    """Builds the manifest of a server from the record of its latest release.

    `releases` and `history` are oldest first. Without `history` the manifest cannot serve pins.
    """
    migrated = {entry.key.name for entry in record.migrations.entries()}
    excerpts: list[Contract] = []
    definition_history = DefinitionHistory()

    def read_history() -> Iterator[VersionedContract]:
        # Each release is read once. Only what it changed, and its tools that a migration names, stay in memory.
        for release in history:
            tools = release.contract.callables("tool")
            excerpts.append(Contract(tools=tuple(tools[tool] for tool in migrated & tools.keys())))
            definition_history.add(*release)
            yield release

    names = build_name_history(read_history())
    profiles = definition_history.describe_profiles(record.migrations)
    if names.get(UNRELEASED) == {} and not any(UNRELEASED in own.names for own in (profiles or {}).values()):
        del names[UNRELEASED]
    return Manifest(
        format=choose_format(record.migrations),
        name=name,
        version=version,
        releases=tuple(releases),
        tools=tuple(_describe_tools(record)),
        migrations=record.migrations,
        definitions=_collect_old_definitions(record),
        surfaces=surfaces,
        names=names,
        open_outputs=find_open_outputs(record.migrations, excerpts) or msgspec.UNSET,
        history=definition_history.changes_for(record.migrations),
        profiles=profiles,
    )


def encode_manifest(manifest: Manifest) -> bytes:
    """Gives the contents of a manifest file."""
    return encode_laid_out_json(msgspec.to_builtins(manifest))


def _describe_tools(record: ReleaseRecord) -> Iterator[ManifestTool]:
    planner = Planner(record.migrations, "tool", record.tool_versions, History((), {}))
    deprecations = {entry.tool: entry for entry in record.migrations.deprecate}
    for name, tool in record.tool_versions.items():
        deprecation = deprecations.get(name)
        replacement = None
        if deprecation and deprecation.replacement:
            targets = {branch.target for branch in planner.plan(deprecation.replacement).branches}
            # A replacement that was split has no one successor.
            replacement = targets.pop() if len(targets) == 1 else deprecation.replacement
        yield ManifestTool(
            name=name,
            version=tool.version,
            since=tool.since,
            deprecated=deprecation is not None,
            sunset_date=deprecation.sunset if deprecation else None,
            replacement=replacement,
            changelog=tool.changelog,
        )


def _collect_old_definitions(record: ReleaseRecord) -> dict[str, dict[str, JsonObject]]:
    """The last definition of each renamed tool and prompt, by kind and old name."""
    definitions: dict[str, dict[str, JsonObject]] = {}
    for rename in record.migrations.rename:
        if old := record.removed.get(rename.kind, {}).get(rename.old):
            definitions.setdefault(rename.kind, {})[rename.old] = sort_keys(old)
    return definitions
