"""The manifest as callers get it: no customer's surface, and nothing about what they cannot list."""

from urllib.parse import quote

import msgspec
from msgspec.structs import replace

from mcpver.migrations.declarations import KINDS, Deprecation, Migration, Migrations
from mcpver.migrations.manifest import Manifest, ManifestTool
from mcpver.protocol.meta_keys import ADDED
from mcpver.rewrite.view import NameView
from mcpver.support.json_value import JsonObject
from mcpver.support.version import UNRELEASED

INFO_TOOL: JsonObject = {
    "name": "get_server_info",
    "description": "Show this server's version, the version of each tool, and what is deprecated or renamed.",
    "inputSchema": {"type": "object", "properties": {}},
    "annotations": {"readOnlyHint": True, "openWorldHint": False},
    "_meta": {ADDED: True},
}


def build_manifest_resource(manifest: Manifest) -> JsonObject:
    return {
        "uri": f"mcp://{quote(manifest.name, safe='')}/version-manifest",
        "name": "version-manifest",
        "description": "The version of this server and of each tool, with deprecations and renames.",
        "mimeType": "application/json",
        "_meta": {ADDED: True},
    }


def build_public_manifest(manifest: Manifest, view: NameView, listable: dict[str, list[str]]) -> JsonObject:
    """`listable` has, by kind, the server's names of what this caller can list."""
    known = {tool.name: tool for tool in manifest.tools}
    shown = {kind: {name: _names_for(view, kind, name) for name in listable.get(kind, ())} for kind in KINDS}
    # What this caller lists under the server's own name. Only that may be spoken of.
    open_to = {kind: {name for name, names in shown[kind].items() if name in names} for kind in KINDS}
    tools = [
        _tool(
            known.get(target) or ManifestTool(target, "1.0.0", UNRELEASED, False), name, view, open_to["tool"]
        )
        for target, names in shown["tool"].items()
        for name in names
    ]
    routers = {kind: manifest.router(kind) for kind in KINDS}

    def is_open(kind: str, name: str | None) -> bool:
        return bool(name) and not view.pin and routers[kind].route(name or "").target in open_to[kind]

    entries: list[Migration] = [
        replace(entry, replacement=None)
        if isinstance(entry, Deprecation) and not is_open("tool", entry.replacement)
        else entry
        for entry in manifest.migrations.entries()
        if is_open(*entry.key[1:3])
    ]
    definitions = {
        kind: kept
        for kind, former in manifest.definitions.items()
        if (kept := {name: former[name] for name in former if is_open(kind, name)})
    }
    public = replace(
        manifest,
        version=view.pin or manifest.version,
        tools=tuple(sorted(tools, key=lambda tool: tool.name)),
        migrations=Migrations.of(entries),
        definitions=definitions,
        surfaces={},
        names={},
        open_outputs=msgspec.UNSET,
    )
    return {key: v for key, v in msgspec.to_builtins(public).items() if key not in ("surfaces", "names")}


def _names_for(view: NameView, kind: str, target: str) -> list[str]:
    entries = view.listed_for(kind, target)
    if view.pin:
        return [entry.name for entry in entries]
    own = view.entries.get((kind, target))
    return [target] if own is None or own.is_old else [entry.name for entry in entries if not entry.is_old]


def _tool(tool: ManifestTool, name: str, view: NameView, open_to: set[str]) -> ManifestTool:
    hides_replacement = bool(tool.replacement) and tool.replacement not in open_to
    # A changelog may name either.
    is_quiet = view.pin or name != tool.name or hides_replacement
    return replace(
        tool,
        name=name,
        replacement=None if hides_replacement else tool.replacement,
        changelog="" if is_quiet else tool.changelog,
    )
