"""Shows an input schema under the caller's names: the inverse of `arguments`."""

from collections.abc import Callable, Container, Iterable
from functools import partial
from typing import TypeAlias
from urllib.parse import unquote

from mcpver.rewrite.arguments import EACH_ITEM, EACH_VALUE, ArgumentMove, MoveLevels, Steps, value_at
from mcpver.support.json_value import Json, JsonObject, as_object, as_text, encode_json, pointer_keys

_Change: TypeAlias = Callable[[JsonObject], JsonObject]
_BRANCHES = ("allOf", "anyOf", "oneOf")
_CONDITIONS = ("if", "then", "else", "not")
_MEMBERS = {EACH_ITEM: "items", EACH_VALUE: "additionalProperties"}
# Definitions that refer to one another can have exponentially many paths.
_MAX_NODES = 10_000


def rename_for_caller(schema: JsonObject, levels: MoveLevels, hidden: Iterable[Steps]) -> JsonObject:
    result = schema
    for path in hidden:
        result = _Walk(schema).at(result, path[:-1], partial(_keeping, path[-1].__ne__))
    for moves in reversed(levels):
        for parents in dict.fromkeys(move.parents for move in moves):
            siblings = [move for move in moves if move.parents == parents]
            result = _Walk(schema).at(result, parents, partial(_moved_back, schema, siblings))
    return _without_unused_definitions(result) if result != schema else schema


def keep_parameters(schema: JsonObject, parameters: Container[str]) -> JsonObject:
    result = _Walk(schema).at(schema, (), partial(_keeping, parameters.__contains__))
    return _without_unused_definitions(result) if result != schema else schema


class _Walk:
    def __init__(self, root: JsonObject) -> None:
        self._root, self._budget = root, _MAX_NODES

    def at(self, node: Json, path: Steps, change: _Change, entered: tuple[str, ...] = ()) -> Json:
        """A copy, with `change` made to each schema of the value at `path`."""
        self._budget -= 1
        if not isinstance(node, dict) or self._budget < 0:
            return node
        reference = as_text(node.get("$ref"))
        if reference.startswith("#") and reference not in entered and len(entered) < 32:
            # Written out, because other places may share the definition.
            definition = as_object(value_at(self._root, pointer_keys(unquote(reference))))
            whole = definition | {key: value for key, value in node.items() if key != "$ref"}
            changed = self.at(whole, path, change, (*entered, reference))
            return node if changed == whole else changed
        result = dict(node)
        for keyword in _BRANCHES:
            if isinstance(node.get(keyword), list):
                result[keyword] = [self.at(branch, path, change, entered) for branch in node[keyword]]
        for keyword in node.keys() & _CONDITIONS:
            result[keyword] = self.at(node[keyword], path, change, entered)
        if not path:
            return change(result)
        if path[0] in _MEMBERS and _MEMBERS[path[0]] in node:
            result[_MEMBERS[path[0]]] = self.at(node[_MEMBERS[path[0]]], path[1:], change)
        elif path[0] in as_object(node.get("properties")):
            inner = self.at(node["properties"][path[0]], path[1:], change)
            result["properties"] = node["properties"] | {path[0]: inner}
        return result


def _keeping(is_kept: Callable[[str], bool], node: JsonObject) -> JsonObject:
    return _respelled(node, lambda name: [name] * is_kept(name))


def _respelled(node: JsonObject, spellings: Callable[[str], list[str]]) -> JsonObject:
    """Each property under its spellings. Of two, neither is required."""

    def demanded(names: Json) -> Json:
        options = (spellings(name) for name in names if isinstance(name, str))
        return [option[0] for option in options if len(option) == 1] if isinstance(names, list) else names

    result = dict(node)
    if isinstance(node.get("properties"), dict):
        result["properties"] = {
            spelling: schema if spelling == name else _untitled(schema)
            for name, schema in node["properties"].items()
            for spelling in spellings(name)
        }
    if "required" in node:
        result["required"] = demanded(node["required"])
    if isinstance(node.get("dependentRequired"), dict):
        result["dependentRequired"] = {
            spelling: demanded(names)
            for name, names in node["dependentRequired"].items()
            for spelling in spellings(name)
        }
    return result


def _moved_back(root: JsonObject, moves: list[ArgumentMove], node: JsonObject) -> JsonObject:
    spellings: dict[str, list[str]] = {}
    arrivals = []
    for move in moves:
        if len(move.old) == len(move.new) == 1:
            spellings.setdefault(move.new[0], [] if move.is_exclusive else [move.new[0]]).append(move.old[0])
            continue
        found: list[JsonObject] = []
        node = _Walk(root).at(node, move.new[:-1], partial(_taking, move.new[-1], found))
        arrivals += [(move.old, holder, move.new[-1]) for holder in found[:1]]
    node = _respelled(node, lambda name: spellings.get(name, [name]))
    for path, holder, name in arrivals:
        node = _with_property(
            node, path, _untitled(holder["properties"][name]), name in holder.get("required", ())
        )
    return node


def _taking(name: str, holders: list[JsonObject], node: JsonObject) -> JsonObject:
    holders += [node] * (name in as_object(node.get("properties")))
    return _keeping(name.__ne__, node)


def _with_property(node: JsonObject, path: Steps, schema: Json, is_required: bool) -> JsonObject:
    properties = as_object(node.get("properties"))
    if path[1:]:
        inner = as_object(properties.get(path[0])) or {"type": "object"}
        schema = _with_property(inner, path[1:], schema, is_required)
    required = {"required": list(dict.fromkeys([*node.get("required", ()), path[0]]))} if is_required else {}
    return node | {"properties": properties | {path[0]: schema}} | required


def _untitled(schema: Json) -> Json:
    """Generators spell a property's name in its title."""
    return (
        {key: value for key, value in schema.items() if key != "title"}
        if isinstance(schema, dict)
        else schema
    )


def _without_unused_definitions(schema: JsonObject) -> JsonObject:
    """One that was written out would still show the server's names."""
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
