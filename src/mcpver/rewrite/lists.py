"""A page of tools or prompts, as a view shows it."""

import re
from collections.abc import Container, Iterator

from msgspec.structs import replace

from mcpver.protocol.contract import TOOLS, prompt_as_tool
from mcpver.protocol.meta_keys import ADDED, ORIGINAL
from mcpver.rewrite import notices
from mcpver.rewrite.arguments import MoveLevels
from mcpver.rewrite.schemas import keep_parameters, rename_for_caller
from mcpver.rewrite.unquoted_paths import parse_unquoted_path
from mcpver.rewrite.view import NameView, ViewEntry
from mcpver.support.json_value import Json, JsonObject, as_object, as_text

_WORD = re.compile(r"[A-Za-z_][\w-]*")


def rewrite_page(
    view: NameView, kind: str, page: list[Json], shadowed: Container[tuple[str, str]]
) -> list[Json]:
    """Returns one page of the server's list as the view shows it.

    An alias stands beside its target, so a caller who cannot list the target does not see the alias.
    """
    return [shown for definition in page for shown in _show_definition(view, kind, definition, shadowed)]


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
    """Builds the input schema that callers of this entry are shown."""
    if entry.old_definition:
        schema = _read_input_schema(entry.kind, entry.old_definition) or {"type": "object"}
    else:
        hidden = [*map(parse_unquoted_path, entry.fixed_arguments), *entry.hidden_paths]
        schema = rename_for_caller(target_schema, _find_listed_moves(entry), hidden)
    if entry.parameters is None:
        return schema
    return keep_parameters(schema, entry.parameters - entry.unlisted_parameters)


def _read_input_schema(kind: str, definition: JsonObject) -> JsonObject:
    tool = prompt_as_tool(definition) if kind == "prompt" else definition
    return as_object(tool.get("inputSchema"))


def _show_definition(
    view: NameView, kind: str, definition: Json, shadowed: Container[tuple[str, str]]
) -> Iterator[Json]:
    """Yields what the view lists in place of one of the server's definitions."""
    name = TOOLS.name_of(definition)
    if not view.pin and ((kind, name) not in view.entries or (kind, name) in shadowed):
        yield reword_descriptions(definition, view.shown_names)
    for entry in view.listed_for(kind, name):
        if view.pin or (kind, entry.name) not in shadowed:
            yield _build_definition(view, entry, definition)


def _build_definition(view: NameView, entry: ViewEntry, target: JsonObject) -> JsonObject:
    """Builds an entry's definition. The output schema and safety hints stay the target's, since it is what runs."""
    shown = target | {"name": entry.name}
    if entry.name != entry.target:
        shown = _without_target_name(shown, entry)
    if entry.old_definition:
        shown = {key: value for key, value in shown.items() if key not in ("description", "title")}
        shown |= {
            key: entry.old_definition[key] for key in ("description", "title") if key in entry.old_definition
        }
    own = _read_input_schema(entry.kind, shown)
    if (schema := build_shown_schema(entry, own)) != own:
        shown |= (
            {"arguments": _as_prompt_arguments(schema)} if entry.kind == "prompt" else {"inputSchema": schema}
        )
    if not entry.old_definition:
        moves = (move for level in _find_listed_moves(entry) for move in level if move.is_exclusive)
        shown = reword_descriptions(shown, view.shown_names | {move.new[-1]: move.old[-1] for move in moves})
    shown = notices.add_to_definition(shown, entry.notices)
    if view.pin or shown == target:
        return shown
    return _mark_as_changed(view, entry, shown, target)


def _mark_as_changed(view: NameView, entry: ViewEntry, shown: JsonObject, target: JsonObject) -> JsonObject:
    """Notes in `_meta` what mcpver changed, so that the gate can see the bare server behind a URL."""
    if entry.name != entry.target:
        mark: JsonObject = {ADDED: True}
    elif (
        "description" in shown and shown["description"] != target.get("description") and not view.shown_names
    ):
        mark = {ORIGINAL: {"description": target.get("description")}}
    else:
        return shown
    return shown | {"_meta": as_object(shown.get("_meta")) | mark}


def _find_listed_moves(entry: ViewEntry) -> MoveLevels:
    """Finds the moves whose old names the listed schema shows.

    An old parameter of a current name is accepted, and not listed. An alias lists only its old parameters.
    """
    levels = []
    for level in entry.moves:
        listed = []
        for move in level:
            if entry.parameters is not None:
                if move.declared_old not in entry.unlisted_parameters:
                    listed.append(move)
            elif move.is_exclusive or (entry.is_old and move.declared_old not in entry.old_parameters):
                listed.append(replace(move, is_exclusive=True))
        levels.append(tuple(listed))
    return tuple(levels)


def _without_target_name(shown: JsonObject, entry: ViewEntry) -> JsonObject:
    """Replaces the target's name in titles, where generators put it."""
    result = dict(shown)
    for key in ("inputSchema", "outputSchema", "annotations"):
        if title := as_text(as_object(shown.get(key)).get("title")):
            result[key] = shown[key] | {"title": title.replace(entry.target, entry.name)}
    return result


def _as_prompt_arguments(schema: JsonObject) -> list[JsonObject]:
    return [
        {
            "name": name,
            **{k: v for k, v in fields.items() if k != "type"},
            "required": name in schema["required"],
        }
        for name, fields in schema["properties"].items()
    ]


def _replace_name(word: re.Match[str], shown_names: dict[str, str]) -> str:
    """Replaces one word if it is a hidden name. A plain word, such as `search`, counts only in quotes."""
    is_quoted = word.string[max(word.start() - 1, 0) : word.start()] in ("`", "'", '"')
    is_plain = word[0].isalpha() and word[0][1:].islower()
    return shown_names.get(word[0], word[0]) if is_quoted or not is_plain else word[0]
