"""Works out which of the JavaScript's optional lines, marked `// only with NAME`, one shim's data needs."""

from mcpver.serve.shim.view_data import list_with_variants
from mcpver.support.json_value import JsonObject


def find_features(
    entries: list[JsonObject], listings: dict[tuple[str, str], list[JsonObject]], manifest: JsonObject
) -> dict[str, bool]:
    """Tells for each feature whether these entries, listings and parts of the manifest use it."""
    branches = [branch for entry in entries for branch in entry["branches"]]
    steps = [step for branch in branches for step in branch["steps"]]
    listed = list_with_variants(listing for beside in listings.values() for listing in beside)
    current = [entry for entry in entries if not entry["isOld"]]
    changed_lists = {kind for kind, _ in listings} | {entry["kind"] for entry in current}
    return {
        "prompts": any(entry["kind"] == "prompt" for entry in entries),
        "splits": any(len(entry["branches"]) > 1 for entry in entries),
        "profiles": _any_has(entries + listed, "variants"),
        "steps": _any_has(branches, "steps", "oldParameters"),
        "oldParameters": _any_has(branches, "oldParameters"),
        "ambiguities": _any_has(steps, "ambiguity"),
        "headers": _any_has(branches, "headers"),
        "results": _any_has(entries, "resultFailure"),
        "knownFields": _any_has(branches, "knownFields"),
        "openOutputs": _any_has(branches, "hasOpenOutput"),
        "outputSchemas": _any_has(branches, "hasOpenOutput", "oldOutput"),
        "toolListings": "tool" in changed_lists,
        "promptListings": "prompt" in changed_lists,
        "aliases": _any_has(listed, "isOld"),
        "liveDescriptions": _any_has(listed, "notices"),
        "replacements": _any_has(manifest["tools"] + manifest["parts"], "replacement", "replacements"),
        "definitions": _any_has(manifest["parts"], "definitions"),
    }


def _any_has(items: list[JsonObject], *keys: str) -> bool:
    return any(item.get(key) for item in items for key in keys)
