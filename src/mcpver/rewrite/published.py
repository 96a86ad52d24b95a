"""The manifest as callers get it: no customer's surface, and nothing about what they cannot list."""

from collections.abc import Callable
from typing import TYPE_CHECKING
from urllib.parse import quote

import msgspec
from msgspec.structs import replace

from mcpver.migrations.declarations import KINDS, Deprecation, Migration, Migrations
from mcpver.migrations.manifest import Manifest, ManifestTool
from mcpver.protocol.meta_keys import ADDED
from mcpver.rewrite.view import NameView
from mcpver.support.json_value import JsonObject
from mcpver.support.version import UNRELEASED

if TYPE_CHECKING:
    from mcpver.migrations.planner import Planner

INFO_TOOL: JsonObject = {
    "name": "get_server_info",
    "description": "Show this server's version, the version of each tool, and what is deprecated or renamed.",
    "inputSchema": {"type": "object", "properties": {}},
    "annotations": {"readOnlyHint": True, "openWorldHint": False},
    "_meta": {ADDED: True},
}


def build_manifest_resource(manifest: Manifest) -> JsonObject:
    """Builds the entry in `resources/list` under which the manifest is served."""
    return {
        "uri": f"mcp://{quote(manifest.name, safe='')}/version-manifest",
        "name": "version-manifest",
        "description": "The version of this server and of each tool, with deprecations and renames.",
        "mimeType": "application/json",
        "_meta": {ADDED: True},
    }


def build_public_manifest(manifest: Manifest, view: NameView, listable: dict[str, list[str]]) -> JsonObject:
    """Builds the manifest for one caller. `listable` has, by kind, the server's names that it can list."""
    known = {tool.name: tool for tool in manifest.tools}
    shown = {
        kind: {name: _list_shown_names(view, kind, name) for name in listable.get(kind, ())} for kind in KINDS
    }
    # What this caller lists under the server's own name. Nothing else may be mentioned.
    visible: dict[str, set[str]] = {
        kind: {name for name, names in shown[kind].items() if name in names} for kind in KINDS
    }
    tools = []
    for target, names in shown["tool"].items():
        tool = known.get(target) or describe_unreleased_tool(target)
        tools += [_describe_tool(tool, name, view, visible["tool"]) for name in names]
    planners: dict[str, Planner] = {kind: manifest.planner(kind) for kind in KINDS}

    def is_visible(kind: str, name: str | None) -> bool:
        if not name or view.pin:
            return False
        return visible[kind].issuperset(planners[kind].plan(name).targets)

    entries = _keep_visible_migrations(manifest, is_visible)
    definitions = {}
    for kind in manifest.definitions:
        by_name = manifest.list_shared_definitions(kind)
        kept = {name: definition for name, definition in by_name.items() if is_visible(kind, name)}
        if kept:
            definitions[kind] = kept
    public = replace(
        manifest,
        version=view.pin or manifest.version,
        pinned=True if view.pin else msgspec.UNSET,
        tools=tuple(sorted(tools, key=lambda tool: tool.name)),
        migrations=Migrations.of(entries),
        definitions=definitions,
        surfaces={},
        names={},
        history={},
        open_outputs=msgspec.UNSET,
        profiles=msgspec.UNSET,
    )
    private = ("surfaces", "names", "history")
    return {key: value for key, value in msgspec.to_builtins(public).items() if key not in private}


def describe_unreleased_tool(name: str) -> ManifestTool:
    """Describes a tool that the server lists and the manifest does not know."""
    return ManifestTool(name, "1.0.0", UNRELEASED, False)


def _keep_visible_migrations(
    manifest: Manifest, is_visible: Callable[[str, str | None], bool]
) -> list[Migration]:
    kept: list[Migration] = []
    for entry in sorted(manifest.migrations.entries(), key=lambda entry: entry.key.name):
        if not is_visible(entry.key.kind, entry.key.name):
            continue
        if isinstance(entry, Deprecation) and not is_visible("tool", entry.replacement):
            kept.append(replace(entry, replacement=None))
        else:
            kept.append(entry)
    return kept


def _list_shown_names(view: NameView, kind: str, target: str) -> list[str]:
    entries = view.listed_for(kind, target)
    if view.pin:
        return [entry.name for entry in entries]
    own = view.entries.get((kind, target))
    return [target] if own is None or own.is_old else [entry.name for entry in entries if not entry.is_old]


def _describe_tool(tool: ManifestTool, name: str, view: NameView, visible: set[str]) -> ManifestTool:
    hides_replacement = bool(tool.replacement) and tool.replacement not in visible
    # A changelog may mention a hidden name.
    hides_changelog = view.pin or name != tool.name or hides_replacement
    return replace(
        tool,
        name=name,
        replacement=None if hides_replacement else tool.replacement,
        changelog="" if hides_changelog else tool.changelog,
    )
