"""Edits the parts of a schema, as its author wrote it, by the path of the values that they describe."""

from collections.abc import Callable
from typing import TypeAlias

from mcpver.migrations.schema_lookup import BRANCH_KEYWORDS, MEMBER_KEYWORDS, write_out_reference
from mcpver.support.field_path import FieldPath
from mcpver.support.json_value import Json, JsonObject, as_object, encode_json

SchemaEdit: TypeAlias = Callable[[JsonObject], JsonObject]
_CONDITION_KEYWORDS = ("if", "then", "else", "not")
# Definitions that refer to one another can have exponentially many paths.
_MAX_NODES = 10_000
_MAX_REFERENCE_CHAIN = 32


def edit_schema(
    schema: JsonObject,
    path: FieldPath,
    edit: SchemaEdit,
    *,
    whole: bool = False,
    root: JsonObject | None = None,
) -> JsonObject:
    """Gives a copy with `edit` applied to each schema of the value at `path`.

    References on the way are written out, because other places may share the definition. With `whole`, a
    union at the path is edited as one, and otherwise each of its branches is. `root` holds the definitions,
    if `schema` is only a part.
    """
    edited: JsonObject = _Editor(root or schema, edit, whole=whole).edit(schema, path, 0)
    return edited


class _Editor:
    def __init__(self, root: JsonObject, edit: SchemaEdit, *, whole: bool) -> None:
        self._root, self._edit, self._whole = root, edit, whole
        self._budget = _MAX_NODES

    def edit(self, node: Json, path: FieldPath, references: int) -> Json:
        self._budget -= 1
        if not isinstance(node, dict) or self._budget < 0:
            return node
        if self._whole and not path:
            return self._edit(self._written_out(node, references))
        written_out = write_out_reference(node, self._root)
        if written_out is not node and references < _MAX_REFERENCE_CHAIN:
            edited = self.edit(written_out, path, references + 1)
            return node if edited == written_out else edited
        result = dict(node)
        for keyword in BRANCH_KEYWORDS:
            if isinstance(node.get(keyword), list):
                result[keyword] = [self.edit(branch, path, references) for branch in node[keyword]]
        for keyword in node.keys() & _CONDITION_KEYWORDS:
            result[keyword] = self.edit(node[keyword], path, references)
        return self._edit_member(result, path) if path else self._edit(result)

    def _edit_member(self, node: JsonObject, path: FieldPath) -> JsonObject:
        keyword, properties = MEMBER_KEYWORDS.get(path[0]), as_object(node.get("properties"))
        if keyword in node:
            return node | {keyword: self.edit(node[keyword], path[1:], 0)}
        if isinstance(path[0], str) and path[0] in properties:
            return node | {"properties": properties | {path[0]: self.edit(properties[path[0]], path[1:], 0)}}
        return node

    def _written_out(self, node: Json, references: int) -> Json:
        """Resolves the references at the top of a node and of its branches."""
        self._budget -= 1
        if not isinstance(node, dict) or references > _MAX_REFERENCE_CHAIN or self._budget < 0:
            return node
        written_out = write_out_reference(node, self._root)
        if written_out is not node:
            return self._written_out(written_out, references + 1)
        unions = {
            keyword: [self._written_out(branch, references + 1) for branch in node[keyword]]
            for keyword in BRANCH_KEYWORDS
            if isinstance(node.get(keyword), list)
        }
        return node | unions


def rename_properties(node: JsonObject, new_name: Callable[[str], str | None]) -> JsonObject:
    """Renames the properties of an object's schema, wherever it names them. None removes a property."""

    def rename_all(names: Json) -> Json:
        if not isinstance(names, list):
            return names
        renamed = (new_name(name) for name in names if isinstance(name, str))
        return list(dict.fromkeys(name for name in renamed if name is not None))

    result = dict(node)
    if isinstance(node.get("properties"), dict):
        result["properties"] = {}
        for name, member in node["properties"].items():
            renamed = new_name(name)
            if renamed == name:
                result["properties"].setdefault(name, member)
            elif renamed is not None:
                result["properties"][renamed] = without_title(member)
    if "required" in node:
        result["required"] = rename_all(node["required"])
    if isinstance(node.get("dependentRequired"), dict):
        rules = {new_name(name): rename_all(names) for name, names in node["dependentRequired"].items()}
        result["dependentRequired"] = {name: names for name, names in rules.items() if name is not None}
    return result


def remove_property(schema: JsonObject, path: FieldPath, root: JsonObject | None = None) -> JsonObject:
    """Gives the schema without the property at a path."""

    def remove(node: JsonObject) -> JsonObject:
        return rename_properties(node, lambda name: None if name == path[-1] else name)

    return edit_schema(schema, path[:-1], remove, root=root)


def add_property(
    node: JsonObject, names: FieldPath, member: Json, *, required: bool, root: JsonObject
) -> JsonObject:
    """Gives an object's schema with a property at a path of names. Objects that are missing on the way are made."""
    properties, name = as_object(node.get("properties")), str(names[0])
    if names[1:]:
        inner = write_out_reference(as_object(properties.get(name)), root) or {"type": "object"}
        member = add_property(inner, names[1:], member, required=required, root=root)
    result = node | {"properties": properties | {name: member}}
    return set_required(result, name, required=True) if required else result


def set_required(node: JsonObject, name: str, *, required: bool) -> JsonObject:
    """Gives an object's schema in which one property is required, or optional."""
    names = node["required"] if isinstance(node.get("required"), list) else []
    if (name in names) == required:
        return node
    return node | {"required": [*names, name] if required else [other for other in names if other != name]}


def without_title(schema: Json) -> Json:
    """Drops the title, in which generators spell out a property's name."""
    if not isinstance(schema, dict):
        return schema
    return {key: value for key, value in schema.items() if key != "title"}


def without_unused_definitions(schema: JsonObject) -> JsonObject:
    """Drops unused `$defs`. One that was written out in place would still show the old names."""
    if not isinstance(schema.get("$defs"), dict):
        return schema
    rest = {key: value for key, value in schema.items() if key != "$defs"}
    unused, waiting = dict(schema["$defs"]), [rest]
    for part in waiting:
        text = encode_json(part, sort=False)
        for name in list(unused):
            # A name that a pointer must escape is kept, without a search.
            if not (name.isidentifier() and name.isascii()) or f"#/$defs/{name}".encode() in text:
                waiting.append(unused.pop(name))
    used = {name: definition for name, definition in schema["$defs"].items() if name not in unused}
    return rest | {"$defs": used} if used else rest
