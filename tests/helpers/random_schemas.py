"""Seeded random schemas, edits to them, and the values that a caller would send. Shares no code with mcpver."""

import copy

from helpers.build import accepts

NAMES = ["a", "b", "c", "d"]
SCALARS = [
    None,
    True,
    False,
    -1,
    0,
    1,
    2,
    3,
    5,
    6,
    10,
    11,
    0.5,
    2.5,
    "",
    "a",
    "b",
    "ab",
    "abc",
    "A1",
    "123",
    "abcdef",
]
PATTERNS = ["^[a-z]+$", "^[a-z]*$", "^a", r"^\d+$", "b", "^.{2,3}$"]
SCALAR_KEYWORDS = {
    "string": {"minLength": [1, 2, 3], "maxLength": [1, 2, 5], "pattern": PATTERNS},
    "integer": {"minimum": [0, 1, 3], "maximum": [2, 5, 10], "multipleOf": [2, 3]},
    "number": {"minimum": [0, 1, 2.5], "exclusiveMaximum": [3, 10], "exclusiveMinimum": [0]},
    "boolean": {},
    "null": {},
}
PYTHON_TYPES = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "null": (type(None),),
}


def choose_keywords(chance, options, probability=0.3):
    """Picks each keyword of `options` with this probability, and one of its values."""
    return {key: chance.choice(values) for key, values in options.items() if chance.random() < probability}


def random_object(chance, depth):
    """Builds an object schema, sometimes with conditions."""
    names = chance.sample(NAMES, chance.randint(1, 3))
    schema = {"type": "object", "properties": {name: random_schema(chance, depth - 1) for name in names}}
    schema["required"] = [name for name in names if chance.random() < 0.4]
    conditions = {
        "additionalProperties": [False, False, True, {"type": "string"}],
        "dependentRequired": [{names[0]: names[-1:]}],
        "minProperties": [1, 2],
        "anyOf": [[{"required": [name]} for name in names]],
        "patternProperties": [{"^z": {"type": "integer"}}],
        "unevaluatedProperties": [False],
    }
    return {**schema, **choose_keywords(chance, conditions, 0.1)}


def random_tagged_union(chance, depth):
    """Builds a union of two objects that a `kind` property tells apart."""
    variants = [random_object(chance, depth) for _ in range(2)]
    for tag, variant in zip("xy", variants, strict=True):
        variant["properties"]["kind"] = {"const": tag}
        variant["required"].append("kind")
    return {"oneOf": variants}


def random_schema(chance, depth):
    """Builds a schema of any kind that nests at most `depth` levels."""
    kinds = ["scalar"] * 4 + ["enum", "types"]
    if depth > 0:
        kinds += [
            "object",
            "object",
            "map",
            "array",
            "tuple",
            "anyOf",
            "oneOf",
            "allOf",
            "tagged",
            "ref",
            "not",
            "if",
        ]
    kind = chance.choice(kinds)

    def child():
        return random_schema(chance, depth - 1)

    match kind:
        case "scalar":
            name = chance.choice(list(SCALAR_KEYWORDS))
            return {"type": name, **choose_keywords(chance, SCALAR_KEYWORDS[name])}
        case "enum":
            return {"enum": chance.sample(SCALARS[5:], chance.randint(1, 3))}
        case "types":
            return {"type": chance.sample(list(SCALAR_KEYWORDS), 2)}
        case "object":
            return random_object(chance, depth)
        case "map":
            return {"type": "object", "additionalProperties": child()}
        case "array":
            lengths = {"minItems": [1, 2], "maxItems": [1, 3], "uniqueItems": [True]}
            return {"type": "array", "items": child(), **choose_keywords(chance, lengths)}
        case "tuple":
            return {
                "type": "array",
                "prefixItems": [child(), child()],
                "items": chance.choice([False, child()]),
            }
        case "anyOf" | "oneOf":
            return {kind: [child(), child()]}
        case "allOf":
            return {"allOf": [random_object(chance, depth - 1), random_object(chance, depth - 1)]}
        case "tagged":
            return random_tagged_union(chance, depth - 1)
        case "ref":
            return {"$ref": "#/$defs/node"}
        case "not":
            return {"type": ["string", "integer"], "not": random_schema(chance, 0)}
    return {
        "if": random_schema(chance, 0),
        "then": random_schema(chance, 0),
        "else": random_schema(chance, 0),
    }


def random_root(chance):
    """Builds a whole schema, with one recursive definition."""
    node = random_object(chance, 1)
    node["properties"]["kids"] = {"type": "array", "items": {"$ref": "#/$defs/node"}}
    return {**random_object(chance, 3), "$defs": {"node": node}}


def slots(schema):
    """Yields each (container, key) that holds a subschema."""
    for keyword, value in schema.items():
        if keyword in ("properties", "patternProperties", "$defs"):
            places = [(value, name) for name in value]
        elif keyword in ("anyOf", "oneOf", "allOf", "prefixItems"):
            places = [(value, index) for index in range(len(value))]
        elif keyword in ("items", "additionalProperties", "not", "then", "else"):
            places = [(schema, keyword)]
        else:
            continue
        for container, key in places:
            if isinstance(container[key], dict):
                yield container, key
                yield from slots(container[key])


def edited(chance, root):
    """Gives a copy of a schema with one small edit."""
    root = copy.deepcopy(root)
    container, key = chance.choice(list(slots(root)))
    node = container[key]
    edit = chance.choice(["replace", "drop", "borrow", "borrow", "nullable", "unite", "swap"])
    if edit == "drop" and node:
        del node[chance.choice(list(node))]
    elif edit == "borrow":
        relatives = (random_schema(chance, 1) for _ in range(40))
        donor = next(
            (other for other in relatives if other.get("type") == node.get("type") and "$ref" not in other),
            node,
        )
        if donor:
            keyword, value = chance.choice(list(donor.items()))
            node[keyword] = value
    elif edit == "nullable":
        container[key] = {"anyOf": [node, {"type": "null"}]}
    elif edit == "unite":
        container[key] = {chance.choice(["anyOf", "oneOf"]): [random_object(chance, 1), node]}
    elif edit == "swap" and {"anyOf", "oneOf"} & node.keys():
        container[key] = {{"anyOf": "oneOf", "oneOf": "anyOf"}.get(k, k): v for k, v in node.items()}
    elif container is not root["$defs"]:
        container[key] = random_schema(chance, 1)
    return root


def respelled(chance, root):
    """Gives a copy of a schema that is written differently and means the same."""
    root = copy.deepcopy(root)
    for number in range(3):
        container, key = chance.choice(list(slots(root)))
        node = container[key]
        match chance.choice(["ref", "allOf", "split", "order"]):
            case "ref":
                root["$defs"][f"moved{number}"] = node
                container[key] = {"$ref": f"#/$defs/moved{number}"}
            case "allOf":
                container[key] = {"allOf": [node]}
            case "split" if node.keys() == {"type"} and isinstance(node["type"], list):
                container[key] = {"anyOf": [{"type": name} for name in node["type"]]}
            case _:
                unordered = ("enum", "required", "anyOf", "oneOf")
                container[key] = {k: v[::-1] if k in unordered else v for k, v in reversed(node.items())}
    return root


def guess_value(chance, schema, root, depth=0):
    """Guesses a value that often, but not always, fits the schema."""
    if not isinstance(schema, dict) or depth > 6:
        return chance.choice(SCALARS)

    def guess(child):
        return guess_value(chance, child, root, depth + 1)

    if "$ref" in schema:
        return guess(root["$defs"][schema["$ref"].rpartition("/")[2]])
    if "const" in schema or "enum" in schema:
        return chance.choice(schema.get("enum") or [schema["const"]])
    members = schema.get("anyOf") or schema.get("oneOf")
    if members and "properties" not in schema:
        # A value that fits only another variant would hold properties which that one does not declare.
        member = chance.choice(members)
        value = guess(member)
        return value if accepts({**member, "$defs": root["$defs"]}, value) else None
    if "allOf" in schema and "properties" not in schema:
        return merge_values([guess(member) for member in schema["allOf"]])
    if "properties" in schema or schema.get("type") == "object":
        return guess_object(chance, schema, guess)
    if schema.get("type") == "array":
        members = schema.get("prefixItems", []) + [schema.get("items")] * 4
        return [guess(member) for member in members[: chance.randint(0, 4)]]
    wanted = PYTHON_TYPES.get(str(schema.get("type")))
    return chance.choice([value for value in SCALARS if not wanted or type(value) in wanted])


def merge_values(values):
    """Merges the values if all are objects, and otherwise gives the first."""
    if not all(isinstance(value, dict) for value in values):
        return values[0]
    return {name: member for value in values for name, member in value.items()}


def guess_object(chance, schema, guess):
    """Guesses an object with declared properties, and with others only if the schema invites them."""
    value = {}
    for name, child in schema.get("properties", {}).items():
        if name in schema.get("required", []) or chance.random() < 0.5:
            value[name] = guess(child)
    if schema.get("additionalProperties") and chance.random() < 0.5:
        value["other"] = guess(schema["additionalProperties"])
    if "patternProperties" in schema and chance.random() < 0.5:
        value["zed"] = guess(schema["patternProperties"]["^z"])
    return value
