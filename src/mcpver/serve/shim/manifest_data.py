"""The published manifest as the shim holds it: each part with the names that a caller must list to see it."""

import msgspec

from mcpver.migrations.declarations import KINDS, Deprecation, Migrations
from mcpver.migrations.manifest import Manifest
from mcpver.migrations.planner import Planner
from mcpver.rewrite.published import build_public_manifest, describe_unreleased_tool
from mcpver.rewrite.view import NameView
from mcpver.support.json_value import JsonObject


def manifest_as_data(manifest: Manifest, view: NameView) -> JsonObject:
    """Gives what `manifest.js` builds each caller's manifest from."""
    planners: dict[str, Planner] = {kind: manifest.planner(kind) for kind in KINDS}
    parts: list[JsonObject] = []
    for entry in manifest.migrations.entries():
        [(table, [fields])] = msgspec.to_builtins(Migrations.of([entry])).items()
        targets = planners[entry.key.kind].plan(entry.key.name).targets
        part = {
            "kind": entry.key.kind,
            "name": entry.key.name,
            "targets": targets,
            "table": table,
            "migration": fields,
        }
        if isinstance(entry, Deprecation) and entry.replacement:
            part["replacements"] = planners["tool"].plan(entry.replacement).targets
        parts.append(part)
    has_prompts = any(part["kind"] == "prompt" for part in parts)
    kinds = ["tool", "prompt"] if has_prompts else ["tool"]
    for kind in kinds:
        for name, old in manifest.list_shared_definitions(kind).items():
            targets = planners[kind].plan(name).targets
            parts.append({"kind": kind, "name": name, "targets": targets, "definitions": {name: old}})
    return {
        "head": build_public_manifest(manifest, view, {}),
        "kinds": kinds,
        "tools": [msgspec.to_builtins(tool) for tool in manifest.tools],
        "unknownTool": msgspec.to_builtins(describe_unreleased_tool("")),
        "parts": parts,
    }
