"""One schema, normalised, with the means to test values against it and its parts."""

import json
from collections.abc import Container
from functools import cached_property

from mcpver.schema.reading import engine
from mcpver.schema.reading.dialects import detect_dialect
from mcpver.schema.reading.engine import ValueTest
from mcpver.schema.reading.keywords import (
    ALL_TYPES,
    NOTES,
    SchemaNode,
    list_references,
    strip_notes,
    type_family,
    type_of,
)
from mcpver.schema.reading.normalise import Normaliser
from mcpver.schema.reading.shape import SchemaShape, ShapeBuilder
from mcpver.support.json_value import Json, JsonObject, encode_json, same_json

_TYPE_ONLY = frozenset({"type", NOTES})
_OF_A_PLAIN_OBJECT = frozenset(
    {"$schema", "additionalProperties", "description", "properties", "required", "title", "type"}
)


def find_unchanged_optional_parameters(old: Json, new: Json) -> set[str]:
    """The optional parameters that two plain argument objects have alike. No finding, and no witness, needs them."""
    for schema in (old, new):
        is_plain = (
            isinstance(schema, dict)
            and schema.keys() <= _OF_A_PLAIN_OBJECT
            and isinstance(schema.get("properties"), dict)
        )
        if (
            not is_plain
            or schema.get("additionalProperties", False) is not False
            or b'Ref"' in (text := encode_json(schema, sort=False))
            or b'"$ref"' in text
        ):
            return set()
    if old.get("$schema") != new.get("$schema") or not all(
        isinstance(s.get("required", []), list) for s in (old, new)
    ):
        return set()
    required, others = [*old.get("required", ()), *new.get("required", ())], new["properties"]
    return {
        name
        for name, node in old["properties"].items()
        if name in others and name not in required and same_json(node, others[name])
    }


class SchemaDocument:
    """Raises BeyondLimitsError for a schema that is too deep to analyse."""

    def __init__(self, raw: JsonObject | bool, leave_out: Container[str] = ()) -> None:
        """`leave_out` names properties of the root that need no analysis. Values are still tested against them."""
        if isinstance(raw, bool):
            raw = {} if raw else {"enum": []}
        encoded = encode_json(raw, sort=False)
        self.raw: JsonObject = raw
        if b"\\ud" in encoded:
            # The engine takes only well-formed Unicode.
            self.raw = json.loads(json.dumps(raw, ensure_ascii=False).encode(errors="replace"))
        self._is_altered = self.raw is not raw and self.raw != raw
        self.dialect = detect_dialect(self.raw, encoded)
        analysed = self.raw
        if leave_out:
            kept = {name: node for name, node in analysed["properties"].items() if name not in leave_out}
            analysed = {**analysed, "properties": kept}
        normal = Normaliser(analysed, self.dialect)
        self.root = normal.root
        self.definitions = normal.definitions
        self.flaws = list(dict.fromkeys(normal.flaws))
        self._shapes = ShapeBuilder(self.definitions, self.standalone)
        self._validators: dict[bytes, ValueTest | None] = {}

    @cached_property
    def original(self) -> ValueTest | None:
        """Tests a whole value against the schema as its author wrote it, where that is possible."""
        return None if self.flaws or self._is_altered else engine.compile_validator(self.raw, self.dialect)

    def shape(self, node: SchemaNode) -> SchemaShape:
        return self._shapes.of(node)

    def accepts(self, node: SchemaNode, value: Json) -> bool:
        if node.keys() <= _TYPE_ONLY:
            allowed = node.get("type", ALL_TYPES)
            return type_of(value) in allowed or type_family(type_of(value)) in allowed
        key = encode_json(node)
        if key not in self._validators:
            self._validators[key] = engine.compile_validator(self.standalone(node))
        test = self._validators[key]
        return test is not None and test(value)

    def standalone(self, node: SchemaNode, extra: dict[str, SchemaNode] | None = None) -> SchemaNode:
        """The node's assertions as a schema of their own, with just the definitions that they reach."""
        result = strip_notes(node)
        known = {**self.definitions, **extra} if extra else self.definitions
        reached: dict[str, SchemaNode] = {}
        waiting = list_references(encode_json(result)) if known else []
        while waiting:
            name = waiting.pop()
            if name in known and name not in reached:
                reached[name] = strip_notes(known[name])
                waiting += list_references(encode_json(reached[name]))
        return {**result, "$defs": reached} if reached else result
