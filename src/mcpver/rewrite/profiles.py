"""Serves each profile its own old definitions, where profiles define a tool differently.

A runtime is not told its caller's profile. It tells it from the definition that the server lists to that caller.
"""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from mcpver.migrations.history import History
from mcpver.migrations.manifest import Manifest
from mcpver.rewrite.view import ProfileVariant, ViewEntry
from mcpver.support.json_value import JsonObject, encode_json

_MARKING_KEYS = ("title", "description", "inputSchema", "outputSchema")


def split_manifest(manifest: Manifest) -> dict[str, Manifest]:
    """Gives the manifest of each profile that has definitions of its own."""
    return {name: manifest.for_profile(name) for name in manifest.profiles or {}}


def add_variants(
    manifest: Manifest, entries: list[ViewEntry], by_profile: Mapping[str, list[ViewEntry]]
) -> list[ViewEntry]:
    """Gives the entries, each with those that were built for its name from the manifests of `split_manifest`."""
    default = {entry.name: entry for entry in entries if entry.kind == "tool"}
    variants: dict[str, list[ProfileVariant]] = {}
    for profile, own_entries in by_profile.items():
        for variant in _list_variants(manifest, profile, default, own_entries):
            variants.setdefault(variant.entry.name, []).append(variant)
    return [
        replace(entry, variants=tuple(sorted(variants[entry.name], key=_rank_variant, reverse=True)))
        if entry.kind == "tool" and entry.name in variants
        else entry
        for entry in entries
    ]


def _list_variants(
    manifest: Manifest, profile: str, default: Mapping[str, ViewEntry], entries: list[ViewEntry]
) -> Iterator[ProfileVariant]:
    own_tools = (manifest.profiles or {})[profile].tools
    history = manifest.planner("tool").history
    own_history = manifest.for_profile(profile).planner("tool").history
    for entry in entries:
        names = {entry.declared_name, *entry.plan.targets}
        if entry.kind != "tool" or entry.name not in default or own_tools.isdisjoint(names):
            continue
        marks = {
            target: fields
            for target in entry.plan.targets
            if (fields := _find_own_fields(target, own_history, history))
        }
        # Callers who cannot be told apart all get the larger old definition, so that none loses a parameter or field.
        if marks or _measure_old_schemas(entry) > _measure_old_schemas(default[entry.name]):
            yield ProfileVariant(profile=profile, marks=marks, entry=entry)


def _find_own_fields(tool: str, own_history: History, history: History) -> JsonObject:
    own, default = (one.latest_definition("tool", tool) or {} for one in (own_history, history))
    return {key: own.get(key) for key in _MARKING_KEYS if own.get(key) != default.get(key)}


def _rank_variant(variant: ProfileVariant) -> tuple[int, int]:
    """One profile's marks may be a part of another's, so those with more are tried first."""
    return sum(map(len, variant.marks.values())), _measure_old_schemas(variant.entry)


def _measure_old_schemas(entry: ViewEntry) -> int:
    forwarding = entry.forwardings[0]
    return sum(len(encode_json(old.schema)) for old in (forwarding.old_input, forwarding.old_output) if old)
