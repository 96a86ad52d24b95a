"""Rewrites a raw schema as nodes (see `keywords`), setting aside the parts that cannot be read."""

import math
import re
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from mcpver.schema.reading import engine
from mcpver.schema.reading.dialects import upgrade_keywords
from mcpver.schema.reading.engine import Dialect
from mcpver.schema.reading.keywords import (
    ANYTHING,
    ASSERTIONS,
    HOLDS_LIST,
    HOLDS_MAP,
    HOLDS_ONE,
    IN_PLACE,
    NOTES,
    NOTHING,
    REF_PREFIX,
    SchemaNode,
)
from mcpver.schema.reading.references import ReferenceResolver, SchemaLocation
from mcpver.support.json_value import Json, JsonObject, encode_json, normalise_numbers
from mcpver.support.phrasing import show_value

MAX_DEPTH = 64
# The engine follows references on the native stack, which overflows near 10,000 levels.
MAX_REFERENCED_DEPTH = 2_000
MAX_EXPANSION = 10_000

SAFE_BOUNDS = "safe-integer bounds"
_SAFE = {"minimum": -(2**53 - 1), "maximum": 2**53 - 1}
_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
_DEFINITIONS = ("$defs", "definitions")
_SAYS_NOTHING = frozenset(
    {"$anchor", "$dynamicAnchor", "$id", "$recursiveAnchor", "$schema", *_DEFINITIONS, *_REFERENCES}
)
_SPECIFICATION_DEFAULTS: dict[str, Json] = {
    **dict.fromkeys(("minItems", "minLength", "minProperties"), 0),
    **dict.fromkeys(("deprecated", "nullable", "readOnly", "uniqueItems", "writeOnly"), False),
    "required": [],
}
_COUNTS = frozenset(
    end + noun for end in ("min", "max") for noun in ("Contains", "Items", "Length", "Properties")
)
_NEEDS_CARE = _SAYS_NOTHING.union(
    _SPECIFICATION_DEFAULTS, _SAFE, HOLDS_ONE, HOLDS_LIST, HOLDS_MAP, ["pattern"]
)
# How generators spell a map with `patternProperties`.
_ANY_NAME = frozenset({"", ".*", "^.*$", "^(.*)$"})
# Regular expression dialects disagree on much, but not on these.
_BROKEN_EVERYWHERE = ("missing ), unterminated", "unbalanced", "unterminated character", "nothing to repeat")


class SchemaFlaw(NamedTuple):
    """A part of a schema that was set aside: `invalid`, or valid but past what mcpver can analyse."""

    reason: str
    invalid: bool
    # Tells a flaw that stayed from one that is new.
    identity: bytes


class BeyondLimitsError(Exception):
    """The schema as a whole cannot be analysed."""


class Normaliser:
    def __init__(self, raw: JsonObject, dialect: Dialect) -> None:
        self._dialect = dialect
        self._references = ReferenceResolver(raw)
        self._waiting: list[SchemaLocation] = []
        self._in_place: dict[str, list[str]] = {}
        self._checks_keywords = False
        self._deepest = 0
        self.flaws: list[SchemaFlaw] = []
        self.definitions: dict[str, SchemaNode] = {}
        self.root = self._resource(raw, ())
        total_depth = 0
        while self._waiting:
            location = self._waiting.pop()
            self._deepest = 0
            self.definitions[_name(location)] = self._resource(self._references.at(location), location)
            total_depth += self._deepest + 1
            if total_depth > MAX_REFERENCED_DEPTH:
                raise BeyondLimitsError(f"its references span more than {MAX_REFERENCED_DEPTH:,} levels")
        if self.definitions:
            self._break_loops()

    def _resource(self, raw: Json, location: SchemaLocation) -> SchemaNode:
        self._checks_keywords = isinstance(raw, dict) and not engine.is_well_formed(raw, self._dialect)
        return self._node(raw, location, 0, self._in_place.setdefault(_name(location), []))

    def _node(self, raw: Json, location: SchemaLocation, depth: int, in_place: list[str]) -> SchemaNode:
        if isinstance(raw, bool):
            return ANYTHING if raw else NOTHING
        if not isinstance(raw, dict):
            self._set_aside(location, raw, f"{show_value(raw)} is not a schema")
            return ANYTHING
        if depth > MAX_DEPTH:
            raise BeyondLimitsError(f"it nests deeper than {MAX_DEPTH} levels")
        self._deepest = max(self._deepest, depth)
        node: SchemaNode = {}
        notes: JsonObject = {}
        for keyword, value in upgrade_keywords(raw, self._dialect).items():
            if self._checks_keywords and not self._is_sound(keyword, value, location, depth):
                continue
            if keyword in _COUNTS and isinstance(value, float) and not math.isfinite(value):
                # Python writes NaN and Infinity, and the engine takes them for whole numbers.
                self._set_aside((*location, keyword), value, f"{show_value(value)} is not a valid {keyword}")
            elif keyword == "type":
                node[keyword] = [value] if isinstance(value, str) else sorted(value)
            elif keyword not in _NEEDS_CARE:
                (node if keyword in ASSERTIONS else notes)[keyword] = (
                    value if isinstance(value, str) else normalise_numbers(value)
                )
            elif keyword in _REFERENCES:
                self._add_reference(node, keyword, value, location, in_place)
            elif keyword in _SAYS_NOTHING or _SPECIFICATION_DEFAULTS.get(keyword, ...) == value:
                continue
            elif keyword in _SAFE and value == _SAFE[keyword]:
                notes.setdefault(SAFE_BOUNDS, {})[keyword] = _SAFE[keyword]
            elif self._has_readable_patterns(keyword, value, location):
                owner = in_place if keyword in IN_PLACE else []
                normal = self._value(keyword, value, (*location, keyword), depth + 1, owner)
                (node if keyword in ASSERTIONS else notes)[keyword] = normal
        if "const" in node:
            constant = [node.pop("const")]
            allowed = set(map(encode_json, node.get("enum", constant)))
            node["enum"] = constant if encode_json(constant[0]) in allowed else []
        if node.get("not") == ANYTHING:
            node = dict(NOTHING)
        patterns = node.get("patternProperties", {})
        if len(patterns) == 1 and _ANY_NAME.issuperset(patterns) and not node.get("properties"):
            [node["additionalProperties"]] = node.pop("patternProperties").values()
        if notes:
            node[NOTES] = notes
        return node

    def _value(self, keyword: str, value: Json, at: SchemaLocation, depth: int, in_place: list[str]) -> Json:
        if keyword in HOLDS_MAP:
            return {name: self._node(child, (*at, name), depth, in_place) for name, child in value.items()}
        if keyword in HOLDS_ONE:
            return self._node(value, at, depth, in_place)
        if keyword in HOLDS_LIST:
            return [self._node(child, (*at, str(i)), depth, in_place) for i, child in enumerate(value)]
        return sorted(value) if keyword == "required" else normalise_numbers(value)

    def _is_sound(self, keyword: str, value: Json, location: SchemaLocation, depth: int) -> bool:
        """Checks one keyword of a malformed schema, leaving its subschemas to their own turn."""
        outline = value
        if keyword in HOLDS_ONE and isinstance(value, dict):
            outline = {}
        elif keyword in HOLDS_LIST and isinstance(value, list):
            outline = [{} for _ in value]
        elif (keyword in HOLDS_MAP or keyword in _DEFINITIONS) and isinstance(value, dict):
            outline = {}
            if keyword in _DEFINITIONS:
                # Clients check a definition that nothing refers to as well.
                for name, definition in value.items():
                    self._node(definition, (*location, keyword, name), depth + 1, [])
        dialect = "2020-12" if keyword in ASSERTIONS else self._dialect
        if (keyword == "pattern" and isinstance(value, str)) or engine.is_well_formed(
            {keyword: outline}, dialect
        ):
            return True
        self._set_aside((*location, keyword), value, f"{show_value(value)} is not a valid {keyword}")
        return False

    def _has_readable_patterns(self, keyword: str, value: Json, location: SchemaLocation) -> bool:
        patterns = [value] if keyword == "pattern" else value if keyword == "patternProperties" else ()
        for pattern in patterns:
            if not engine.can_compile_pattern(pattern):
                broken = _is_broken(pattern)
                problem = (
                    "is not a regular expression" if broken else "uses syntax that mcpver cannot analyse"
                )
                self._set_aside(
                    (*location, keyword), value, f"{show_value(pattern)} {problem}", invalid=broken
                )
                return False
        return True

    def _add_reference(
        self, node: SchemaNode, keyword: str, value: Json, at: SchemaLocation, in_place: list[str]
    ) -> None:
        if keyword != "$ref" and self._references.has_several_resources:
            raise BeyondLimitsError(f"it uses {keyword} across embedded schemas")
        target = self._references.locate(value, at) if isinstance(value, str) else None
        if target is None:
            local = not isinstance(value, str) or value.startswith("#")
            problem = "points at nothing" if local else "is outside the schema, and is never fetched"
            self._set_aside((*at, keyword), value, f"{show_value(value, 100)} {problem}")
            return
        name = _name(target)
        if name not in self.definitions:
            self.definitions[name] = ANYTHING
            self._waiting.append(target)
        in_place.append(name)
        node["$ref"] = REF_PREFIX + name

    def _break_loops(self) -> None:
        """A reference that comes back to itself without entering the value never ends."""
        while True:
            try:
                order = list(TopologicalSorter(self._in_place).static_order())
                break
            except CycleError as error:
                name = min(error.args[1])
                self.definitions[name], self._in_place[name] = ANYTHING, []
                self._set_aside(_location(name), name, "$ref leads back to itself in a cycle")
        expansion: dict[str, int] = {}
        for name in order:
            expansion[name] = 1 + sum(expansion[target] for target in self._in_place[name])
            if expansion[name] > MAX_EXPANSION:
                raise BeyondLimitsError(f"one value must satisfy more than {MAX_EXPANSION:,} references")

    def _set_aside(self, location: SchemaLocation, value: Json, reason: str, *, invalid: bool = True) -> None:
        flaw = SchemaFlaw(f"at /{'/'.join(location)}, {reason}", invalid, encode_json([location, value]))
        self.flaws.append(flaw)


def _name(location: SchemaLocation) -> str:
    """A name for a definition that needs no escaping in a `$ref`."""
    return "d" + "_".join(step.encode().hex() + "x" for step in location)


def _location(name: str) -> SchemaLocation:
    return tuple(bytes.fromhex(step[:-1]).decode() for step in name[1:].split("_") if step)


def _is_broken(pattern: str) -> bool:
    try:
        re.compile(pattern)
    except re.error as error:
        return error.msg.startswith(_BROKEN_EVERYWHERE)
    except (OverflowError, RecursionError):
        pass
    return False
