"""One schema, normalised, with the means to test values against it and its parts."""

import json
from functools import cached_property

from mcpver.model.json_value import Json, JsonObject, encode
from mcpver.schema import engine
from mcpver.schema.dialects import dialect_of
from mcpver.schema.engine import Accepts
from mcpver.schema.keywords import ALL_TYPES, NOTES, Node, bare, family, references_in, type_of
from mcpver.schema.normalise import Normaliser
from mcpver.schema.shape import Shape, Shapes

_TYPE_ONLY = frozenset({"type", NOTES})


class Document:
    """Raises BeyondLimitsError for a schema that is too deep to analyse."""

    def __init__(self, raw: JsonObject | bool) -> None:
        if isinstance(raw, bool):
            raw = {} if raw else {"enum": []}
        encoded = encode(raw, sort=False)
        self.raw: JsonObject = raw
        if b"\\ud" in encoded:
            # The engine takes only well-formed Unicode.
            self.raw = json.loads(json.dumps(raw, ensure_ascii=False).encode(errors="replace"))
        self._is_altered = self.raw is not raw and self.raw != raw
        self.dialect = dialect_of(self.raw, encoded)
        normal = Normaliser(self.raw, self.dialect)
        self.root = normal.root
        self.definitions = normal.definitions
        self.flaws = list(dict.fromkeys(normal.flaws))
        self._shapes = Shapes(self.definitions, self.standalone)
        self._validators: dict[bytes, Accepts | None] = {}

    @cached_property
    def original(self) -> Accepts | None:
        """Tests a whole value against the schema as its author wrote it, where that is possible."""
        return None if self.flaws or self._is_altered else engine.validator(self.raw, self.dialect)

    def shape(self, node: Node) -> Shape:
        return self._shapes.of(node)

    def accepts(self, node: Node, value: Json) -> bool:
        if node.keys() <= _TYPE_ONLY:
            allowed = node.get("type", ALL_TYPES)
            return type_of(value) in allowed or family(type_of(value)) in allowed
        key = encode(node)
        if key not in self._validators:
            self._validators[key] = engine.validator(self.standalone(node))
        test = self._validators[key]
        return test is not None and test(value)

    def standalone(self, node: Node, extra: dict[str, Node] | None = None) -> Node:
        """The node's assertions as a schema of their own, with just the definitions that they reach."""
        result = bare(node)
        known = {**self.definitions, **extra} if extra else self.definitions
        reached: dict[str, Node] = {}
        waiting = references_in(encode(result)) if known else []
        while waiting:
            name = waiting.pop()
            if name in known and name not in reached:
                reached[name] = bare(known[name])
                waiting += references_in(encode(reached[name]))
        return {**result, "$defs": reached} if reached else result
