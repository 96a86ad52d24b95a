"""Seeded random releases: an old tool, what it became, and the migrations that a maintainer might declare.

Most declarations are right. Some are left out or wrong, and some new schemas are narrower than they should be.
"""

from itertools import pairwise
from typing import NamedTuple

from helpers.build import BOOLEAN, INTEGER, NUMBER, STRING, array, record, tool

DATE = STRING | {"format": "date"}
MOMENT = STRING | {"format": "date-time"}
SMALL = INTEGER | {"minimum": 0, "maximum": 50}
LETTERS = {"enum": ["a", "b"]}
POINT = record("n", n=INTEGER)


class Form(NamedTuple):
    """An operation, with the schema of a value before and after it. None is a value that is not there."""

    old: dict | None
    new: dict | None
    keys: dict


FORMS = [
    Form(STRING, STRING, {}),
    Form(SMALL, INTEGER, {}),
    Form(LETTERS, {"enum": ["A", "b"]}, {"values": [{"from": "a", "to": "A"}]}),
    Form(LETTERS, LETTERS, {"values": [{"from": "a", "to": "b"}, {"from": "b", "to": "a"}]}),
    Form(LETTERS, {"enum": ["b"]}, {"values": [{"from": "a"}]}),
    Form(INTEGER, STRING, {"cast": "string"}),
    Form(BOOLEAN, STRING, {"cast": "string"}),
    Form(STRING, NUMBER, {"cast": "number"}),
    Form({"enum": ["1", "20"]}, SMALL, {"cast": "integer"}),
    Form(NUMBER, INTEGER, {"cast": "integer"}),
    Form({"enum": ["true", "false"]}, BOOLEAN, {"cast": "boolean"}),
    Form(POINT, STRING, {"cast": "to-json"}),
    Form(STRING, POINT, {"cast": "from-json"}),
    Form(STRING, array(STRING), {"cast": "to-list"}),
    Form(array(SMALL), SMALL, {"cast": "from-list"}),
    Form(array(LETTERS), STRING, {"cast": "join"}),
    Form(array(STRING), STRING, {"cast": "join", "separator": " "}),
    Form(STRING, array(STRING), {"cast": "split"}),
    Form(DATE, INTEGER, {"cast": "to-unix"}),
    Form(MOMENT, INTEGER, {"cast": "to-unix", "unit": "ms"}),
    Form(SMALL, MOMENT, {"cast": "from-unix"}),
    Form(SMALL, INTEGER | {"minimum": 0, "maximum": 5000}, {"scale": 100}),
    Form(NUMBER, INTEGER, {"scale": 100}),
    Form(INTEGER, NUMBER, {"scale": 0.001}),
    Form(SMALL | {"default": 5}, SMALL | {"default": 9}, {"default": 5}),
    Form(None, STRING, {"default": "b"}),
    Form(None, STRING, {"copy": "id"}),
    Form(STRING, None, {"drop": True}),
]
NARROWINGS = [{"maxLength": 3}, {"minimum": 2}, {"maximum": 30}, {"minItems": 1}, {"pattern": "^[a-z]*$"}]
VALUES = {
    "string": ["", "a", "x y", "a,b", "7", "007", "1.5", "true", '{"n":1}', "[]", "Hello"],
    "date": ["2027-01-01", "1960-05-06"],
    "date-time": ["2027-01-01T10:00:00Z", "1970-01-01T00:00:07Z", "2027-01-01T10:00:00.0005+02:00"],
    "integer": [0, 1, 7, 50, -3, 1200, 86_400, 10**14],
    "number": [0, 2, 19.99, 0.001, -1.5],
    "boolean": [True, False],
    "null": [None],
}


class RandomRelease(NamedTuple):
    old: dict
    new: list[dict]
    tables: dict


def random_release(chance):
    """Changes the tool `t`: in place, or by a rename, a merge, a split or a move into a dispatcher."""
    inputs, outputs = random_schemas(chance, "param"), random_schemas(chance, "result")
    old = tool("t", schema=inputs.old, outputSchema=outputs.old)
    shape = chance.choice(["kept", "kept", "renamed", "merged", "split", "dispatched"])
    schemas, renames = {"t" if shape == "kept" else "u": inputs.new}, [{"to": "u"}]
    if shape == "kept":
        renames = []
    elif shape == "merged":
        add_member(inputs.new, ["method"], {"enum": ["get", "put"]}, is_required=True)
        renames = [{"to": "u", "set": {"method": "get"}}]
    elif shape == "split":
        actions = chance.choice([["u", "v"], ["u", "v"], ["u", "v", "w"]])
        add_member(inputs.old, ["action"], {"enum": actions}, is_required=chance.random() < 0.9)
        schemas["v"] = inputs.new
        renames = [{"to": name, "when": {"action": name}} for name in "uv"]
    elif shape == "dispatched":
        arguments = chance.choice([{"type": "object"}, inputs.new])
        schemas["u"] = record("name", "arguments", name=STRING, arguments=arguments)
        renames = [{"to": "u", "set": {"name": "t"}, "params": {"*": "arguments.*"}}]
    mode = chance.choice(["forward", "forward", "listed", "error"])
    tables = {
        "rename": [{"from": "t", "mode": mode, **rename} for rename in renames],
        "convert": inputs.conversions + outputs.conversions,
    }
    new = [tool(name, schema=schema, outputSchema=outputs.new) for name, schema in schemas.items()]
    return RandomRelease(old, new, tables)


class RandomSchemas(NamedTuple):
    old: dict
    new: dict
    conversions: list[dict]


def random_schemas(chance, side):
    old, new = record("id", id=STRING), record("id", id=STRING)
    if chance.random() < 0.4:
        old["additionalProperties"] = new["additionalProperties"] = False
    conversions = []
    for name in "xyz"[: chance.randint(1, 3) if side == "param" else chance.randint(0, 1)]:
        form = chance.choice([form for form in FORMS if side == "param" or form.old])
        parents = [] if "copy" in form.keys else chance.choice([[], [], ["options"], ["rows", "[]"]])
        old_path = new_path = [*parents, name]
        if form.new and (not form.keys or chance.random() < 0.4):
            new_path = [*parents, *chance.choice([[f"{name}2"], [f"{name}2"], ["inner", name]])]
        add_members(chance, form, (old, old_path), (new, new_path))
        keys = chance.choice(FORMS).keys if chance.random() < 0.05 else form.keys
        if new_path != old_path and "drop" not in keys:
            keys = keys | {"to": write_path(new_path)}
        if keys and chance.random() < 0.97:
            conversions.append({"tool": "t", side: write_path(old_path), **keys})
    return RandomSchemas(old, new, conversions)


def add_members(chance, form, old_place, new_place):
    is_required = chance.random() < 0.4 and "default" not in form.keys
    old_node, new_node = form.old, form.new
    if new_node and chance.random() < 0.12:
        new_node = new_node | chance.choice(NARROWINGS)
    if old_node and new_node and chance.random() < 0.15:
        old_node, new_node = ({"anyOf": [node, {"type": "null"}]} for node in (old_node, new_node))
    add_member(*old_place, old_node, is_required=is_required)
    add_member(*new_place, new_node, is_required=is_required or not old_node or chance.random() < 0.05)


def add_member(schema, path, node, *, is_required):
    """Adds a property and the objects around it. Without a node, it adds only those."""
    for step, following in pairwise(path):
        if step == "[]":
            schema = schema["items"]
            continue
        holder = record("k", k=BOOLEAN) if step != "inner" else record()
        schema = schema["properties"].setdefault(step, array(holder) if following == "[]" else holder)
    if node:
        schema["properties"][path[-1]] = node
        if is_required:
            schema["required"].append(path[-1])


def write_path(path):
    return ".".join(path).replace(".[]", "[]")


def random_value(chance, schema):
    """Guesses a value, with only declared properties. The caller checks it."""
    if "anyOf" in schema:
        return random_value(chance, chance.choice(schema["anyOf"]))
    if "enum" in schema:
        return chance.choice(schema["enum"])
    if schema["type"] == "array":
        return [random_value(chance, schema["items"]) for _ in range(chance.choice([0, 1, 1, 1, 2]))]
    if schema["type"] == "object":
        names = [name for name in schema["properties"] if name in schema["required"] or chance.random() < 0.6]
        return {name: random_value(chance, schema["properties"][name]) for name in names}
    values = VALUES[schema.get("format", schema["type"])]
    if "maximum" in schema and schema["type"] == "integer":
        values = [*(value for value in values if 0 <= value <= schema["maximum"]), schema["maximum"]]
    return chance.choice(values)
