"""A page of tools or prompts, as a view shows it."""

import re
from collections.abc import Container, Iterator

from msgspec.structs import replace

from mcpver.protocol.contract import TOOLS, prompt_as_tool
from mcpver.protocol.meta_keys import ADDED, ORIGINAL
from mcpver.rewrite import notices
from mcpver.rewrite.arguments import MoveLevels, steps_of
from mcpver.rewrite.schemas import keep_parameters, rename_for_caller
from mcpver.rewrite.view import NameView, ViewEntry
from mcpver.support.json_value import Json, JsonObject, as_object, as_text

_WORD = re.compile(r"[A-Za-z_][\w-]*")


def rewrite_page(
    view: NameView, kind: str, page: list[Json], shadowed: Container[tuple[str, str]]
) -> list[Json]:
    """An alias stands beside its target, so a caller who cannot list the one does not see the other."""
    return [shown for definition in page for shown in _shown(view, kind, definition, shadowed)]


def reword_descriptions(value: Json, words: dict[str, str]) -> Json:
    """Descriptions that name a hidden tool or parameter would send the model there."""
    if not words:
        return value
    if isinstance(value, list):
        return [reword_descriptions(item, words) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: _WORD.sub(lambda word: _respelled(word, words), item)
        if key in ("description", "instructions") and isinstance(item, str)
        else item
        if key in ("const", "default", "enum", "_meta")
        else reword_descriptions(item, words)
        for key, item in value.items()
    }


def build_shown_schema(entry: ViewEntry, target_schema: JsonObject) -> JsonObject:
    """The input schema that callers of this entry are shown."""
    if entry.former:
        former = prompt_as_tool(entry.former) if entry.kind == "prompt" else entry.former
        schema = as_object(former.get("inputSchema")) or {"type": "object"}
    else:
        schema = rename_for_caller(
            target_schema, _listed_moves(entry), [*map(steps_of, entry.constants), *entry.withheld]
        )
    return (
        schema
        if entry.parameters is None
        else keep_parameters(schema, entry.parameters - entry.unlisted_parameters)
    )


def _shown(
    view: NameView, kind: str, definition: Json, shadowed: Container[tuple[str, str]]
) -> Iterator[Json]:
    name = TOOLS.name_of(definition)
    if not view.pin and ((kind, name) not in view.entries or (kind, name) in shadowed):
        yield reword_descriptions(definition, view.words)
    for entry in view.listed_for(kind, name):
        if view.pin or (kind, entry.name) not in shadowed:
            yield _definition(view, entry, definition)


def _definition(view: NameView, entry: ViewEntry, target: JsonObject) -> JsonObject:
    """The output schema and the safety hints are the target's: the target is what runs."""
    shown = target | {"name": entry.name}
    if entry.name != entry.target:
        shown = _without_target_name(shown, entry)
    if entry.former:
        shown = {key: value for key, value in shown.items() if key not in ("description", "title")}
        shown |= {key: entry.former[key] for key in ("description", "title") if key in entry.former}
    own = as_object((prompt_as_tool(shown) if entry.kind == "prompt" else shown).get("inputSchema"))
    if (schema := build_shown_schema(entry, own)) != own:
        shown |= {"arguments": _arguments(schema)} if entry.kind == "prompt" else {"inputSchema": schema}
    if not entry.former:
        moves = (move for level in _listed_moves(entry) for move in level if move.is_exclusive)
        shown = reword_descriptions(shown, view.words | {move.new[-1]: move.old[-1] for move in moves})
    shown = notices.add_to_definition(shown, entry.notices)
    if view.pin or shown == target:
        return shown
    # For the gate, which must see the bare server behind a URL.
    if entry.name != entry.target:
        mark: JsonObject = {ADDED: True}
    elif "description" in shown and shown["description"] != target.get("description") and not view.words:
        mark = {ORIGINAL: {"description": target.get("description")}}
    else:
        return shown
    return shown | {"_meta": as_object(shown.get("_meta")) | mark}


def _listed_moves(entry: ViewEntry) -> MoveLevels:
    """An old parameter of a current name is accepted, and not listed. An alias lists only its old ones."""
    if entry.parameters is not None:
        return tuple(
            tuple(m for m in level if m.names[0] not in entry.unlisted_parameters) for level in entry.moves
        )
    return tuple(
        tuple(
            replace(move, is_exclusive=True)
            for move in level
            if move.is_exclusive or (entry.is_old and move.names[0] not in entry.old_parameters)
        )
        for level in entry.moves
    )


def _without_target_name(shown: JsonObject, entry: ViewEntry) -> JsonObject:
    """Generators put a tool's name into the titles of its schemas."""
    result = dict(shown)
    for key in ("inputSchema", "outputSchema", "annotations"):
        if title := as_text(as_object(shown.get(key)).get("title")):
            result[key] = shown[key] | {"title": title.replace(entry.target, entry.name)}
    return result


def _arguments(schema: JsonObject) -> list[JsonObject]:
    return [
        {
            "name": name,
            **{k: v for k, v in fields.items() if k != "type"},
            "required": name in schema["required"],
        }
        for name, fields in schema["properties"].items()
    ]


def _respelled(word: re.Match[str], words: dict[str, str]) -> str:
    """A name that is also a plain word, such as `search`, counts only in quotes."""
    is_quoted = word.string[max(word.start() - 1, 0) : word.start()] in ("`", "'", '"')
    is_plain = word[0].isalpha() and word[0][1:].islower()
    return words.get(word[0], word[0]) if is_quoted or not is_plain else word[0]
