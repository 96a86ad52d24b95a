"""The published manifest as the shim holds it: each part with the names that a caller must list to see it."""

import msgspec

from mcpver.migrations.declarations import KINDS, Deprecation, Migrations
from mcpver.migrations.manifest import Manifest
from mcpver.rewrite.published import build_public_manifest, describe_unreleased_tool
from mcpver.rewrite.view import NameView
from mcpver.support.json_value import JsonObject


def manifest_as_data(manifest: Manifest, view: NameView) -> JsonObject:
    """Gives what `manifest.js` builds each caller's manifest from."""
    planners = {kind: manifest.planner(kind) for kind in KINDS}
    migrations = []
    for entry in manifest.migrations.entries():
        [(table, [fields])] = msgspec.to_builtins(Migrations.of([entry])).items()
        replacement = entry.replacement if isinstance(entry, Deprecation) else None
        migrations.append(
            {
                "table": table,
                "kind": entry.key.kind,
                "targets": planners[entry.key.kind].plan(entry.key.name).targets,
                "replacements": planners["tool"].plan(replacement).targets if replacement else [],
                "fields": fields,
            }
        )
    has_prompts = any(migration["kind"] == "prompt" for migration in migrations)
    return {
        "head": build_public_manifest(manifest, view, {}),
        "kinds": ["tool", "prompt"] if has_prompts else ["tool"],
        "tools": {tool.name: msgspec.to_builtins(tool) for tool in manifest.tools},
        "unknownTool": msgspec.to_builtins(describe_unreleased_tool("")),
        "migrations": migrations,
        "definitions": [
            {"kind": kind, "name": name, "targets": planners[kind].plan(name).targets, "definition": old}
            for kind in KINDS
            for name, old in manifest.definitions.get(kind, {}).items()
        ],
    }
