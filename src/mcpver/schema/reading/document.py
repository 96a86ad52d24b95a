"""One schema in normal form, with the means to test values against it and against its parts."""

import json
from collections.abc import Container
from functools import cached_property

from mcpver.schema.reading import engine
from mcpver.schema.reading.dialects import detect_dialect
from mcpver.schema.reading.engine import ValueTest
from mcpver.schema.reading.keywords import (
    ALL_TYPES,
    NOTES,
    REF_PREFIX,
    SchemaNode,
    has_type,
    list_references,
    strip_notes,
)
from mcpver.schema.reading.normalise import Normaliser
from mcpver.schema.reading.shape import SchemaShape, ShapeBuilder
from mcpver.support.json_value import Json, JsonObject, encode_json, same_json

_TYPE_ONLY = frozenset({"type", NOTES})
_PLAIN_OBJECT_KEYWORDS = frozenset(
    {"$schema", "additionalProperties", "description", "properties", "required", "title", "type"}
)


class SchemaDocument:
    """A whole schema, as its author wrote it (`raw`) and in normal form (`root` and `definitions`).

    The parts that could not be read are listed in `flaws`.
    """

    def __init__(self, raw: JsonObject | bool, leave_out: Container[str] = ()) -> None:
        """Reads a schema. Raises BeyondLimitsError if it is too deep to analyse.

        `leave_out` names properties of the root that need no analysis. Values are still tested against them.
        """
        if isinstance(raw, bool):
            raw = {} if raw else {"enum": []}
        encoded = encode_json(raw, sort=False)
        self.raw: JsonObject = raw
        if b"\\ud" in encoded:
            # The engine takes only well-formed Unicode, so any lone surrogate is replaced.
            self.raw = json.loads(json.dumps(raw, ensure_ascii=False).encode(errors="replace"))
        self._is_altered = self.raw is not raw and self.raw != raw
        self.dialect = detect_dialect(self.raw, encoded)
        analysed = self.raw
        if leave_out:
            kept = {name: node for name, node in analysed["properties"].items() if name not in leave_out}
            analysed = {**analysed, "properties": kept}
        normalised = Normaliser(analysed, self.dialect)
        self.root = normalised.root
        self.definitions = normalised.definitions
        self.flaws = list(dict.fromkeys(normalised.flaws))
        self._shapes = ShapeBuilder(self.definitions, self.standalone)
        self._validators: dict[bytes, ValueTest | None] = {}

    @cached_property
    def original_validator(self) -> ValueTest | None:
        """Tests a whole value against the schema as its author wrote it. None if that is not possible."""
        if self.flaws or self._is_altered:
            return None
        return engine.compile_validator(self.raw, self.dialect)

    def shape(self, node: SchemaNode) -> SchemaShape:
        """Gives a node of this document as a flat list of alternatives."""
        return self._shapes.get_shape(node)

    def allows_some_value(self, node: SchemaNode) -> bool:
        """Tells whether a node may accept anything at all. It does not if it is `false`, for example."""
        return bool(self.shape(node).branches)

    def follow_reference(self, node: SchemaNode) -> SchemaNode:
        """Gives the definition that a node's `$ref` points at."""
        return self.definitions[node["$ref"].removeprefix(REF_PREFIX)]

    def accepts(self, node: SchemaNode, value: Json) -> bool:
        """Tells whether a value is valid for a node of this document."""
        if node.keys() <= _TYPE_ONLY:
            return has_type(value, node.get("type", ALL_TYPES))
        key = encode_json(node)
        if key not in self._validators:
            self._validators[key] = engine.compile_validator(self.standalone(node))
        test = self._validators[key]
        return test is not None and test(value)

    def standalone(
        self, node: SchemaNode, extra_definitions: dict[str, SchemaNode] | None = None
    ) -> SchemaNode:
        """Makes a node into a complete schema, without notes and with just the definitions that it uses."""
        result = strip_notes(node)
        known = {**self.definitions, **extra_definitions} if extra_definitions else self.definitions
        used: dict[str, SchemaNode] = {}
        waiting = list_references(encode_json(result)) if known else []
        while waiting:
            name = waiting.pop()
            if name in known and name not in used:
                used[name] = strip_notes(known[name])
                waiting += list_references(encode_json(used[name]))
        return {**result, "$defs": used} if used else result


def find_unchanged_optional_parameters(old: Json, new: Json) -> set[str]:
    """Finds the parameters that a comparison can leave out, because no finding and no witness needs them.

    This saves time. It finds none unless both schemas are plain objects.
    """
    if not _is_plain_object(old) or not _is_plain_object(new) or old.get("$schema") != new.get("$schema"):
        return set()
    required = [*old.get("required", ()), *new.get("required", ())]
    new_properties = new["properties"]
    return {
        name
        for name, node in old["properties"].items()
        if name in new_properties and name not in required and same_json(node, new_properties[name])
    }


def _is_plain_object(schema: Json) -> bool:
    """Tells whether a schema is an object whose properties cannot affect each other."""
    if not isinstance(schema, dict) or not schema.keys() <= _PLAIN_OBJECT_KEYWORDS:
        return False
    if not isinstance(schema.get("properties"), dict) or not isinstance(schema.get("required", []), list):
        return False
    if schema.get("additionalProperties", False) is not False:
        return False
    encoded = encode_json(schema, sort=False)
    # The second test covers `$dynamicRef` and `$recursiveRef`.
    return b'"$ref"' not in encoded and b'Ref"' not in encoded
