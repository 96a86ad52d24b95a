"""Shows an input schema under the caller's names: the inverse of `arguments`."""

from collections.abc import Callable, Container, Iterable
from functools import partial
from typing import TypeAlias
from urllib.parse import unquote

from mcpver.rewrite.arguments import ArgumentMove, MoveLevels, value_at
from mcpver.rewrite.unquoted_paths import format_step
from mcpver.support.field_path import EACH_ITEM, EACH_VALUE, FieldPath, PathStep
from mcpver.support.json_value import Json, JsonObject, as_object, as_text, encode_json, pointer_keys

_SchemaEdit: TypeAlias = Callable[[JsonObject], JsonObject]
_BRANCHES = ("allOf", "anyOf", "oneOf")
_CONDITIONS = ("if", "then", "else", "not")
_KEYWORD_BY_WILDCARD: dict[PathStep, str] = {EACH_ITEM: "items", EACH_VALUE: "additionalProperties"}
# Definitions that refer to one another can have exponentially many paths.
_MAX_NODES = 10_000


def rename_for_caller(schema: JsonObject, levels: MoveLevels, hidden: Iterable[FieldPath]) -> JsonObject:
    """Returns the server's input schema under the caller's names, without the `hidden` parameters."""
    result = schema
    for path in hidden:
        result = _SchemaEditor(schema).edit_at(
            result, path[:-1], partial(_drop_property, format_step(path[-1]))
        )
    for moves in reversed(levels):
        for parents in dict.fromkeys(move.parents for move in moves):
            siblings = [move for move in moves if move.parents == parents]
            result = _SchemaEditor(schema).edit_at(result, parents, partial(_undo_moves, schema, siblings))
    return _without_unused_definitions(result) if result != schema else schema


def keep_parameters(schema: JsonObject, parameters: Container[str]) -> JsonObject:
    """Returns the schema with only these top-level parameters."""
    result = _SchemaEditor(schema).edit_at(schema, (), partial(_keep_properties, parameters))
    return _without_unused_definitions(result) if result != schema else schema


class _SchemaEditor:
    """Edits the schemas at a field path, following references and combinators."""

    def __init__(self, root: JsonObject) -> None:
        self._root, self._budget = root, _MAX_NODES

    def edit_at(
        self, node: Json, path: FieldPath, change: _SchemaEdit, entered: tuple[str, ...] = ()
    ) -> Json:
        """Returns a copy of `node`, with `change` made to each schema of the value at `path`."""
        self._budget -= 1
        if not isinstance(node, dict) or self._budget < 0:
            return node
        reference = as_text(node.get("$ref"))
        if reference.startswith("#") and reference not in entered and len(entered) < 32:
            # Written out, because other places may share the definition.
            definition = as_object(value_at(self._root, pointer_keys(unquote(reference))))
            whole = definition | {key: value for key, value in node.items() if key != "$ref"}
            changed = self.edit_at(whole, path, change, (*entered, reference))
            return node if changed == whole else changed
        result = dict(node)
        for keyword in _BRANCHES:
            if isinstance(node.get(keyword), list):
                result[keyword] = [self.edit_at(branch, path, change, entered) for branch in node[keyword]]
        for keyword in node.keys() & _CONDITIONS:
            result[keyword] = self.edit_at(node[keyword], path, change, entered)
        if not path:
            return change(result)
        member_keyword, name = _KEYWORD_BY_WILDCARD.get(path[0]), format_step(path[0])
        if member_keyword and member_keyword in node:
            result[member_keyword] = self.edit_at(node[member_keyword], path[1:], change)
        elif name in as_object(node.get("properties")):
            inner = self.edit_at(node["properties"][name], path[1:], change)
            result["properties"] = node["properties"] | {name: inner}
        return result


def _keep_properties(kept: Container[str], node: JsonObject) -> JsonObject:
    return _rename_properties(node, lambda name: [name] if name in kept else [])


def _drop_property(dropped: str, node: JsonObject) -> JsonObject:
    return _rename_properties(node, lambda name: [] if name == dropped else [name])


def _rename_properties(node: JsonObject, spellings: Callable[[str], list[str]]) -> JsonObject:
    """Lists each property under all of its spellings. If it has two, neither is required."""

    def rename_required(names: Json) -> Json:
        options = (spellings(name) for name in names if isinstance(name, str))
        return [option[0] for option in options if len(option) == 1] if isinstance(names, list) else names

    result = dict(node)
    if isinstance(node.get("properties"), dict):
        result["properties"] = {
            spelling: schema if spelling == name else _without_title(schema)
            for name, schema in node["properties"].items()
            for spelling in spellings(name)
        }
    if "required" in node:
        result["required"] = rename_required(node["required"])
    if isinstance(node.get("dependentRequired"), dict):
        result["dependentRequired"] = {
            spelling: rename_required(names)
            for name, names in node["dependentRequired"].items()
            for spelling in spellings(name)
        }
    return result


def _undo_moves(root: JsonObject, moves: list[ArgumentMove], node: JsonObject) -> JsonObject:
    spellings: dict[str, list[str]] = {}
    moved_across = []
    for move in moves:
        if len(move.old) == len(move.new) == 1:
            spellings.setdefault(move.new[0], [] if move.is_exclusive else [move.new[0]]).append(move.old[0])
            continue
        found: list[JsonObject] = []
        node = _SchemaEditor(root).edit_at(node, move.new[:-1], partial(_take_property, move.new[-1], found))
        if found:
            moved_across.append((move.old, found[0], move.new[-1]))
    node = _rename_properties(node, lambda name: spellings.get(name, [name]))
    for path, holder, name in moved_across:
        node = _with_property(
            node, path, _without_title(holder["properties"][name]), name in holder.get("required", ())
        )
    return node


def _take_property(name: str, holders: list[JsonObject], node: JsonObject) -> JsonObject:
    """Drops a property from `node`. If `node` had it, `node` is added to `holders`."""
    if name in as_object(node.get("properties")):
        holders.append(node)
    return _drop_property(name, node)


def _with_property(node: JsonObject, path: tuple[str, ...], schema: Json, is_required: bool) -> JsonObject:
    properties = as_object(node.get("properties"))
    if path[1:]:
        inner = as_object(properties.get(path[0])) or {"type": "object"}
        schema = _with_property(inner, path[1:], schema, is_required)
    required = {"required": list(dict.fromkeys([*node.get("required", ()), path[0]]))} if is_required else {}
    return node | {"properties": properties | {path[0]: schema}} | required


def _without_title(schema: Json) -> Json:
    """Drops the title, in which generators spell out the property's name."""
    return (
        {key: value for key, value in schema.items() if key != "title"}
        if isinstance(schema, dict)
        else schema
    )


def _without_unused_definitions(schema: JsonObject) -> JsonObject:
    """Drops unused `$defs`. One that was written out in place would still show the server's names."""
    if not isinstance(schema.get("$defs"), dict):
        return schema
    rest = {key: value for key, value in schema.items() if key != "$defs"}
    unused, waiting = dict(schema["$defs"]), [rest]
    for part in waiting:
        text = encode_json(part, sort=False)
        # A name that a pointer must escape is kept, without a search.
        named = [
            n for n in unused if not n.isidentifier() or not n.isascii() or f"#/$defs/{n}".encode() in text
        ]
        waiting += map(unused.pop, named)
    used = {name: definition for name, definition in schema["$defs"].items() if name not in unused}
    return rest | {"$defs": used} if used else rest
