"""Asks a schema, as its author wrote it, about the value at a path.

Only `accepts_at` loads the validator, so a proxy that serves plain renames starts without it.
"""

from collections.abc import Iterator
from urllib.parse import unquote

from mcpver.migrations.steps.value_editing import JSON_TYPES, NUMBER_TYPES, json_type
from mcpver.support.field_path import EACH_ITEM, EACH_VALUE, FieldPath, PathStep
from mcpver.support.json_value import Json, JsonObject, as_object, as_text, pointer_keys

BRANCH_KEYWORDS = ("allOf", "anyOf", "oneOf")
DEFINITION_KEYWORDS = ("$defs", "definitions")
# These belong to a schema as a whole, and not to the value that its top describes.
ROOT_KEYWORDS = ("$schema", *DEFINITION_KEYWORDS)
_COMBINING_KEYWORDS = frozenset({"$ref", *BRANCH_KEYWORDS})
MEMBER_KEYWORDS: dict[PathStep, str] = {EACH_ITEM: "items", EACH_VALUE: "additionalProperties"}
# Definitions that refer to one another can have exponentially many paths.
_MAX_BRANCHES = 1_000


def write_out_reference(node: JsonObject, root: JsonObject) -> JsonObject:
    """Replaces a local `$ref` by what it refers to. A node without one is given back as it is."""
    reference = as_text(node.get("$ref"))
    if not reference.startswith("#"):
        return node
    target: Json = root
    for key in pointer_keys(unquote(reference)):
        if isinstance(target, list) and key.isdecimal() and int(key) < len(target):
            target = target[int(key)]
        else:
            target = as_object(target).get(key)
    return as_object(target) | {key: value for key, value in node.items() if key != "$ref"}


def list_branches(node: Json, root: JsonObject) -> list[JsonObject]:
    """Lists a node with everything that it refers to or combines, but not the schemas of its members."""
    if isinstance(node, dict) and _COMBINING_KEYWORDS.isdisjoint(node):
        return [node]
    branches: list[JsonObject] = []
    waiting = [node]
    for _, branch in zip(range(_MAX_BRANCHES), waiting, strict=False):
        if not isinstance(branch, dict):
            continue
        written_out = write_out_reference(branch, root)
        if written_out is not branch:
            waiting.append(written_out)
            continue
        branches.append(branch)
        for keyword in BRANCH_KEYWORDS:
            if isinstance(branch.get(keyword), list):
                waiting += branch[keyword]
    return branches


def list_choices(branch: JsonObject) -> list[Json] | None:
    """Gives the values of a branch's `const` or `enum`, or None if it has neither."""
    if "const" in branch:
        return [branch["const"]]
    return branch["enum"] if isinstance(branch.get("enum"), list) else None


def nodes_at(schema: JsonObject, path: FieldPath) -> list[Json]:
    """Lists the schemas that are declared for a path. There are several if it leads through a union."""
    nodes: list[Json] = [schema]
    for step in path:
        branches = [branch for node in nodes for branch in list_branches(node, schema)]
        nodes = [member for branch in branches for member in _members(branch, step)][:_MAX_BRANCHES]
    return nodes


def _members(branch: JsonObject, step: PathStep) -> Iterator[Json]:
    if isinstance(step, str):
        if step in as_object(branch.get("properties")):
            yield branch["properties"][step]
    elif isinstance(branch.get(MEMBER_KEYWORDS.get(step, "items")), dict):
        yield branch[MEMBER_KEYWORDS.get(step, "items")]


def branches_at(schema: JsonObject, path: FieldPath) -> list[JsonObject]:
    """Lists every branch of every schema that is declared for a path."""
    return [branch for node in nodes_at(schema, path) for branch in list_branches(node, schema)]


def declares(schema: JsonObject, path: FieldPath) -> bool:
    """Whether the schema names this path."""
    return bool(nodes_at(schema, path))


def is_in_free_form_object(schema: JsonObject, path: FieldPath) -> bool:
    """Whether a path that is not declared leads into a parameter that takes any keys, as a dispatcher's does."""
    if declares(schema, path):
        return False
    end = next(end for end in reversed(range(len(path))) if declares(schema, path[:end]))
    if end == 0:
        return schema.get("additionalProperties", False) is not False
    if "object" not in types_at(schema, path[:end]):
        return False
    branches = branches_at(schema, path[:end])
    extras = [branch["additionalProperties"] for branch in branches if "additionalProperties" in branch]
    if extras:
        return any(extra is not False for extra in extras)
    return not any(branch.get("properties") for branch in branches)


def is_required(schema: JsonObject, path: FieldPath) -> bool:
    """Whether the object that holds this property requires it, in some form of that object."""
    holders = branches_at(schema, path[:-1])
    return any(isinstance(h.get("required"), list) and path[-1] in h["required"] for h in holders)


def is_always_given(schema: JsonObject, path: FieldPath, scope: FieldPath = ()) -> bool:
    """Whether a property is required, and so is each object around it inside `scope`."""
    return all(is_required(schema, path[:end]) for end in range(len(scope) + 1, len(path) + 1))


def keyword_at(schema: JsonObject, path: FieldPath, keyword: str) -> Json:
    """Gives the first value that a keyword such as `default` has at a path, or None."""
    return next((branch[keyword] for branch in branches_at(schema, path) if keyword in branch), None)


def accepts_at(schema: JsonObject, path: FieldPath, value: Json) -> bool:
    """Whether some schema that is declared for a path accepts the value."""
    from mcpver.schema.reading.value_errors import ValueChecker

    definitions: JsonObject = {key: schema[key] for key in ROOT_KEYWORDS if key in schema}
    for node in nodes_at(schema, path):
        if isinstance(node, dict):
            # Generators also refer to other parameters, as in #/properties/id.
            own = {"allOf": [write_out_reference(node, schema)], **definitions}
            if not ValueChecker(own).faults(value):
                return True
        elif node is True:
            return True
    return False


def types_at(schema: JsonObject, path: FieldPath) -> frozenset[str]:
    """Names the JSON types that a value at this path may have, as `json_type` does. Empty if it is not declared."""
    types: set[str] = set()
    for branch in branches_at(schema, path):
        if (choices := list_choices(branch)) is not None:
            types.update(map(json_type, choices))
        elif "type" in branch:
            types.update(
                map(as_text, branch["type"])
                if isinstance(branch["type"], list)
                else [as_text(branch["type"])]
            )
    if "number" in types:
        types |= NUMBER_TYPES
    if not types and declares(schema, path):
        return JSON_TYPES
    return JSON_TYPES & types
