"""A page of tools or prompts, as a view shows it."""

import re
from collections.abc import Container

from mcpver.migrations.history import schema_of
from mcpver.migrations.steps.schema_editing import remove_property, without_unused_definitions
from mcpver.protocol.contract import TOOLS
from mcpver.protocol.meta_keys import ADDED, ORIGINAL
from mcpver.rewrite import notices
from mcpver.rewrite.old_parameters import list_steps_to_undo
from mcpver.rewrite.view import Listing, NameView, ViewEntry
from mcpver.support.json_value import Json, JsonObject, as_object, as_text

_WORDING = ("description", "title")
_WORD = re.compile(r"[A-Za-z_][\w-]*")


def rewrite_page(
    view: NameView,
    kind: str,
    page: list[Json],
    shadowed: Container[tuple[str, str]],
    on_earlier_pages: Container[tuple[str, str]] = (),
) -> list[Json]:
    """Returns one page of the server's list as the view shows it.

    An alias stands beside its target, so a caller who cannot list the target does not see the alias.
    A name that was split stands beside the first of its parts.
    """
    definitions = {TOOLS.name_of(definition): definition for definition in page}
    passed: set[str] = set()
    shown = []
    for definition in page:
        name = TOOLS.name_of(definition)
        if not view.pin and ((kind, name) not in view.entries or (kind, name) in shadowed):
            shown.append(reword_descriptions(definition, view.shown_names))
        for default_entry in view.listed_for(kind, name):
            entry = default_entry.choose_variant(definitions)
            if entry.listing is None:
                continue
            others = [target for target in entry.listed_targets if target != name]
            is_shown_already = any(other in passed or (kind, other) in on_earlier_pages for other in others)
            if not is_shown_already and (view.pin or (kind, entry.name) not in shadowed):
                target = _with_shared_hints(definition, [definitions.get(other) for other in others])
                shown.append(_build_definition(view, entry, target))
        passed.add(name)
    return shown


def reword_descriptions(value: Json, shown_names: dict[str, str]) -> Json:
    """Replaces hidden names in descriptions, which would otherwise send the model to them."""
    if not shown_names:
        return value
    if isinstance(value, list):
        return [reword_descriptions(item, shown_names) for item in value]
    if not isinstance(value, dict):
        return value
    result: JsonObject = {}
    for key, item in value.items():
        if key in ("description", "instructions") and isinstance(item, str):
            result[key] = _WORD.sub(lambda word: _replace_name(word, shown_names), item)
        elif key in ("const", "default", "enum", "_meta"):
            result[key] = item
        else:
            result[key] = reword_descriptions(item, shown_names)
    return result


def build_shown_schema(entry: ViewEntry, target_schema: JsonObject) -> JsonObject:
    """Builds the input schema that callers of this entry hold."""
    first = entry.forwardings[0]
    if entry.listing is None and first.old_input:
        return first.old_input.schema
    listing = entry.listing or Listing(undone_steps=list_steps_to_undo(first.branch, ()))
    if listing.old_definition:
        return schema_of(entry.kind, listing.old_definition) or {"type": "object"}
    return _undo_steps(target_schema, listing)


def with_input_schema(kind: str, definition: JsonObject, schema: JsonObject) -> JsonObject:
    """Gives a tool's definition with another input schema, or a prompt's with the arguments of that schema."""
    if schema == (schema_of(kind, definition) or {}):
        return definition
    if kind == "prompt":
        return definition | {"arguments": _as_prompt_arguments(schema)}
    return definition | {"inputSchema": without_unused_definitions(schema)}


def list_old_keys(entry: ViewEntry) -> list[str]:
    """Lists the fields, beside the input schema, that an entry shows as its old definition had them."""
    listing = entry.listing
    if listing is None or listing.old_definition is None:
        return []
    keys = []
    # Where the old tool had no output schema, the target's still describes results that pass as they are.
    may_change_results = len(entry.forwardings) > 1 or entry.forwardings[0].branch.result_steps
    if "outputSchema" in listing.old_definition or may_change_results:
        keys.append("outputSchema")
    if listing.has_old_description:
        keys += _WORDING
    return keys


def _undo_steps(schema: JsonObject, listing: Listing) -> JsonObject:
    for path in listing.hidden_paths:
        schema = remove_property(schema, path)
    for step in reversed(listing.undone_steps):
        schema = step.inverse().convert_schema(schema)
    return schema


def _with_shared_hints(definition: Json, other_parts: list[Json]) -> Json:
    """Keeps only the safety hints that every part of a split has. A client assumes the worst for the rest."""
    if not other_parts or "annotations" not in definition:
        return definition
    others = [as_object(as_object(part).get("annotations")) for part in other_parts]
    hints = as_object(definition["annotations"]).items()
    shared = {key: value for key, value in hints if all(other.get(key) == value for other in others)}
    return definition | {"annotations": shared}


def _build_definition(view: NameView, entry: ViewEntry, target: JsonObject) -> JsonObject:
    """Builds an entry's definition. The safety hints stay the target's, since it is what runs."""
    listing = entry.listing
    assert listing
    shown = target | {"name": entry.name}
    if entry.name != target["name"]:
        shown = _without_target_name(shown, target["name"])
    old = listing.old_definition
    schema = build_shown_schema(entry, schema_of(entry.kind, shown) or {})
    if old is None:
        shown = with_input_schema(entry.kind, shown, schema)
    shown = reword_descriptions(shown, view.shown_names | listing.shown_words)
    if old is not None:
        shown = with_input_schema(entry.kind, shown, schema)
        shown = _take_fields(shown, old, list_old_keys(entry))
    shown = notices.add_to_definition(shown, listing.notices)
    if view.pin or shown == target:
        return shown
    return _mark_as_changed(view, entry, shown, target)


def _take_fields(shown: JsonObject, old: JsonObject, keys: list[str]) -> JsonObject:
    """Gives a definition with these fields as the old one has them, and without those that it lacks."""
    kept = {key: value for key, value in shown.items() if key not in keys}
    return kept | {key: old[key] for key in keys if key in old}


def _mark_as_changed(view: NameView, entry: ViewEntry, shown: JsonObject, target: JsonObject) -> JsonObject:
    """Notes in `_meta` what mcpver changed, so that the gate can see the bare server behind a URL."""
    if entry.name != target["name"]:
        mark: JsonObject = {ADDED: True}
    elif (
        "description" in shown and shown["description"] != target.get("description") and not view.shown_names
    ):
        mark = {ORIGINAL: {"description": target.get("description")}}
    else:
        return shown
    return shown | {"_meta": as_object(shown.get("_meta")) | mark}


def _without_target_name(shown: JsonObject, target: str) -> JsonObject:
    """Replaces the target's name in titles, where generators put it."""
    result = dict(shown)
    for key in ("inputSchema", "outputSchema", "annotations"):
        if title := as_text(as_object(shown.get(key)).get("title")):
            result[key] = shown[key] | {"title": title.replace(target, shown["name"])}
    return result


def _as_prompt_arguments(schema: JsonObject) -> list[JsonObject]:
    return [
        {
            "name": name,
            **{k: v for k, v in fields.items() if k != "type"},
            "required": name in schema.get("required", ()),
        }
        for name, fields in schema["properties"].items()
    ]


def _replace_name(word: re.Match[str], shown_names: dict[str, str]) -> str:
    """Replaces one word if it is a hidden name. A plain word, such as `search`, counts only in quotes."""
    is_quoted = word.string[max(word.start() - 1, 0) : word.start()] in ("`", "'", '"')
    is_plain = word[0].isalpha() and word[0][1:].islower()
    return shown_names.get(word[0], word[0]) if is_quoted or not is_plain else word[0]
