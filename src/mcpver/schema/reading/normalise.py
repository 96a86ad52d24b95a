"""Rewrites a raw schema in the normal form that `keywords` describes.

A part that cannot be read is left out and recorded as a flaw, so that the rest can still be compared.
"""

import math
import re
from graphlib import CycleError, TopologicalSorter

from msgspec import Struct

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
# The most references that may apply to one and the same value.
MAX_EXPANSION = 10_000

# Generators give every integer JavaScript's safe range. Such bounds become a note with this name.
SAFE_BOUNDS = "safe-integer bounds"
_SAFE_INTEGER_BOUNDS = {"minimum": -(2**53 - 1), "maximum": 2**53 - 1}
_REFERENCE_KEYWORDS = ("$ref", "$dynamicRef", "$recursiveRef")
_DEFINITION_KEYWORDS = ("$defs", "definitions")
# These matter only for finding the dialect and resolving references.
_DROPPED_KEYWORDS = frozenset(
    {"$anchor", "$dynamicAnchor", "$id", "$recursiveAnchor", "$schema", *_DEFINITION_KEYWORDS}
)
_SPECIFICATION_DEFAULTS: dict[str, Json] = {
    **dict.fromkeys(("minItems", "minLength", "minProperties"), 0),
    **dict.fromkeys(("deprecated", "nullable", "readOnly", "uniqueItems", "writeOnly"), False),
    "required": [],
}
_COUNT_KEYWORDS = frozenset(
    end + noun for end in ("min", "max") for noun in ("Contains", "Items", "Length", "Properties")
)
# Every other keyword is simply copied.
_SPECIAL_KEYWORDS = _DROPPED_KEYWORDS.union(
    _REFERENCE_KEYWORDS,
    _SPECIFICATION_DEFAULTS,
    _SAFE_INTEGER_BOUNDS,
    HOLDS_ONE,
    HOLDS_LIST,
    HOLDS_MAP,
    ["pattern"],
)
# Generators write a map as `patternProperties` with one of these patterns.
_ANY_NAME_PATTERNS = frozenset({"", ".*", "^.*$", "^(.*)$"})
# The errors of Python's `re` that are errors in every other regular expression dialect too.
_UNIVERSAL_REGEX_ERRORS = (
    "missing ), unterminated",
    "unbalanced",
    "unterminated character",
    "nothing to repeat",
)


class SchemaFlaw(Struct, frozen=True, order=True):
    """A part of a schema that was left out of the analysis."""

    reason: str
    # False if the part may be valid, and mcpver only cannot analyse it.
    invalid: bool
    # Equal for the same flaw in two versions of a schema.
    identity: bytes
    location: SchemaLocation


class BeyondLimitsError(Exception):
    """The schema as a whole is too deep or too large to analyse."""


class Normaliser:
    """Normalises one schema when it is created. The results are `root`, `definitions` and `flaws`.

    Whatever a reference points at becomes a definition. Some methods take `own_references`: the list that
    collects the references which apply to the current definition's own value, and not to a part of it.
    """

    def __init__(self, raw: JsonObject, dialect: Dialect) -> None:
        self._dialect = dialect
        self._resolver = ReferenceResolver(raw)
        self._waiting: list[SchemaLocation] = []
        self._own_references: dict[str, list[str]] = {}
        # These two describe the definition that is being read.
        self._is_malformed = False
        self._deepest = 0
        self.flaws: list[SchemaFlaw] = []
        self.definitions: dict[str, SchemaNode] = {}
        self.root = self._read_definition(raw, ())
        self._read_waiting_definitions()
        if self.definitions:
            self._check_expansion(self._break_reference_cycles())

    def _read_waiting_definitions(self) -> None:
        total_depth = 0
        while self._waiting:
            location = self._waiting.pop()
            raw = self._resolver.get_value(location)
            self.definitions[_encode_location(location)] = self._read_definition(raw, location)
            total_depth += self._deepest + 1
            if total_depth > MAX_REFERENCED_DEPTH:
                raise BeyondLimitsError(f"its references span more than {MAX_REFERENCED_DEPTH:,} levels")

    def _read_definition(self, raw: Json, location: SchemaLocation) -> SchemaNode:
        self._deepest = 0
        self._is_malformed = isinstance(raw, dict) and not engine.is_well_formed(raw, self._dialect)
        own_references = self._own_references.setdefault(_encode_location(location), [])
        return self._read_node(raw, location, 0, own_references)

    def _read_node(
        self, raw: Json, location: SchemaLocation, depth: int, own_references: list[str]
    ) -> SchemaNode:
        if isinstance(raw, bool):
            return ANYTHING if raw else NOTHING
        if not isinstance(raw, dict):
            self._add_flaw(location, raw, f"{show_value(raw)} is not a schema")
            return ANYTHING
        if depth > MAX_DEPTH:
            raise BeyondLimitsError(f"it nests deeper than {MAX_DEPTH} levels")
        self._deepest = max(self._deepest, depth)
        node, notes = self._read_keywords(raw, location, depth, own_references)
        node = _simplify_assertions(node)
        if notes:
            node[NOTES] = notes
        return node

    def _read_keywords(
        self, raw: JsonObject, location: SchemaLocation, depth: int, own_references: list[str]
    ) -> tuple[SchemaNode, JsonObject]:
        """Sorts the keywords of one schema object into its assertions and its notes."""
        assertions: SchemaNode = {}
        notes: JsonObject = {}
        for keyword, value in upgrade_keywords(raw, self._dialect).items():
            if self._is_malformed and not self._check_keyword(keyword, value, location, depth):
                continue
            target = assertions if keyword in ASSERTIONS else notes
            if keyword in _COUNT_KEYWORDS and isinstance(value, float) and not math.isfinite(value):
                # Python writes NaN and Infinity, and the engine takes them for whole numbers.
                self._add_flaw((*location, keyword), value, f"{show_value(value)} is not a valid {keyword}")
            elif keyword == "type":
                assertions[keyword] = [value] if isinstance(value, str) else sorted(value)
            elif keyword not in _SPECIAL_KEYWORDS:
                target[keyword] = value if isinstance(value, str) else normalise_numbers(value)
            elif keyword in _REFERENCE_KEYWORDS:
                self._add_reference(assertions, keyword, value, location, own_references)
            elif _has_no_effect(keyword, value):
                continue
            elif keyword in _SAFE_INTEGER_BOUNDS and value == _SAFE_INTEGER_BOUNDS[keyword]:
                notes.setdefault(SAFE_BOUNDS, {})[keyword] = _SAFE_INTEGER_BOUNDS[keyword]
            elif self._check_patterns(keyword, value, location):
                references = own_references if keyword in IN_PLACE else []
                target[keyword] = self._read_value(
                    keyword, value, (*location, keyword), depth + 1, references
                )
        return assertions, notes

    def _read_value(
        self, keyword: str, value: Json, at: SchemaLocation, depth: int, own_references: list[str]
    ) -> Json:
        if keyword in HOLDS_MAP:
            return {
                name: self._read_node(child, (*at, name), depth, own_references)
                for name, child in value.items()
            }
        if keyword in HOLDS_ONE:
            return self._read_node(value, at, depth, own_references)
        if keyword in HOLDS_LIST:
            return [
                self._read_node(child, (*at, str(i)), depth, own_references) for i, child in enumerate(value)
            ]
        return sorted(value) if keyword == "required" else normalise_numbers(value)

    def _check_keyword(self, keyword: str, value: Json, location: SchemaLocation, depth: int) -> bool:
        """Tells whether one keyword of a malformed schema is valid, and records a flaw if it is not."""
        if keyword in _DEFINITION_KEYWORDS and isinstance(value, dict):
            # Clients also check a definition that nothing refers to, so look for flaws in all of them.
            for name, definition in value.items():
                self._read_node(definition, (*location, keyword, name), depth + 1, [])
        if keyword == "pattern" and isinstance(value, str):
            return True
        dialect = "2020-12" if keyword in ASSERTIONS else self._dialect
        if engine.is_well_formed({keyword: _blank_subschemas(keyword, value)}, dialect):
            return True
        self._add_flaw((*location, keyword), value, f"{show_value(value)} is not a valid {keyword}")
        return False

    def _check_patterns(self, keyword: str, value: Json, location: SchemaLocation) -> bool:
        """Tells whether the engine can use a keyword's regular expressions, and records a flaw if not."""
        if keyword not in ("pattern", "patternProperties"):
            return True
        patterns = [value] if keyword == "pattern" else list(value)
        for pattern in patterns:
            if not engine.can_compile_pattern(pattern):
                invalid = _is_invalid_in_every_dialect(pattern)
                problem = (
                    "is not a regular expression" if invalid else "uses syntax that mcpver cannot analyse"
                )
                self._add_flaw(
                    (*location, keyword), value, f"{show_value(pattern)} {problem}", invalid=invalid
                )
                return False
        return True

    def _add_reference(
        self, node: SchemaNode, keyword: str, value: Json, at: SchemaLocation, own_references: list[str]
    ) -> None:
        if keyword != "$ref" and self._resolver.has_several_resources:
            raise BeyondLimitsError(f"it uses {keyword} across embedded schemas")
        target = self._resolver.locate(value, at) if isinstance(value, str) else None
        if target is None:
            is_local = not isinstance(value, str) or value.startswith("#")
            problem = "points at nothing" if is_local else "is outside the schema, and is never fetched"
            self._add_flaw((*at, keyword), value, f"{show_value(value, 100)} {problem}")
            return
        name = _encode_location(target)
        if name not in self.definitions:
            self.definitions[name] = ANYTHING  # Replaced when the definition is read.
            self._waiting.append(target)
        own_references.append(name)
        node["$ref"] = REF_PREFIX + name

    def _break_reference_cycles(self) -> list[str]:
        """Empties each definition that leads back to itself for the same value, which would never end.

        Gives the names of all definitions, each after those that it refers to.
        """
        while True:
            try:
                return list(TopologicalSorter(self._own_references).static_order())
            except CycleError as error:
                name = min(error.args[1])
                self.definitions[name] = ANYTHING
                self._own_references[name] = []
                self._add_flaw(_decode_location(name), name, "$ref leads back to itself in a cycle")

    def _check_expansion(self, ordered_names: list[str]) -> None:
        expansion: dict[str, int] = {}
        for name in ordered_names:
            expansion[name] = 1 + sum(expansion[target] for target in self._own_references[name])
            if expansion[name] > MAX_EXPANSION:
                raise BeyondLimitsError(f"one value must satisfy more than {MAX_EXPANSION:,} references")

    def _add_flaw(self, location: SchemaLocation, value: Json, problem: str, *, invalid: bool = True) -> None:
        reason = f"at /{'/'.join(location)}, {problem}"
        self.flaws.append(SchemaFlaw(reason, invalid, encode_json([location, value]), location))


def _has_no_effect(keyword: str, value: Json) -> bool:
    if keyword in _SPECIFICATION_DEFAULTS:
        return bool(value == _SPECIFICATION_DEFAULTS[keyword])
    return keyword in _DROPPED_KEYWORDS


def _simplify_assertions(node: SchemaNode) -> SchemaNode:
    """Rewrites `const`, `not: {}` and a catch-all `patternProperties` in their usual forms."""
    if "const" in node:
        constant = node.pop("const")
        is_allowed = "enum" not in node or encode_json(constant) in map(encode_json, node["enum"])
        node["enum"] = [constant] if is_allowed else []
    if node.get("not") == ANYTHING:
        return dict(NOTHING)
    patterns = node.get("patternProperties", {})
    if len(patterns) == 1 and _ANY_NAME_PATTERNS.issuperset(patterns) and not node.get("properties"):
        [node["additionalProperties"]] = node.pop("patternProperties").values()
    return node


def _blank_subschemas(keyword: str, value: Json) -> Json:
    """Empties a keyword's subschemas, so that a flaw inside one of them is not blamed on the keyword."""
    if keyword in HOLDS_LIST and isinstance(value, list):
        return [{} for _ in value]
    if isinstance(value, dict) and (
        keyword in HOLDS_ONE or keyword in HOLDS_MAP or keyword in _DEFINITION_KEYWORDS
    ):
        return {}
    return value


def _encode_location(location: SchemaLocation) -> str:
    """Names the definition at a location, in a way that needs no escaping in a `$ref`."""
    return "d" + "_".join(step.encode().hex() + "x" for step in location)


def _decode_location(name: str) -> SchemaLocation:
    return tuple(bytes.fromhex(step[:-1]).decode() for step in name[1:].split("_") if step)


def _is_invalid_in_every_dialect(pattern: str) -> bool:
    try:
        re.compile(pattern)
    except re.error as error:
        return error.msg.startswith(_UNIVERSAL_REGEX_ERRORS)
    except (OverflowError, RecursionError):
        pass
    return False
