"""Small, lifelike values that fit a node."""

from collections.abc import Iterator
from itertools import chain, cycle, islice

from mcpver.schema.reading.document import SchemaDocument
from mcpver.schema.reading.keywords import ANYTHING, NOTES, NOTHING, SchemaNode, types_of
from mcpver.schema.reading.sent_values import declared_properties, sendable_extras
from mcpver.schema.reading.shape import get_property_schema
from mcpver.schema.witness import patterns, scalars
from mcpver.support.json_value import Json, JsonObject, as_text, encode_json, is_empty

_MAX_DEPTH = 70
_MAX_MEMBERS = 5_000
_MAX_BYTES = 200_000
# Bounds the search: a schema can describe values that are astronomically large, or none at all.
_GUESS_BUDGET = 20_000
_BYTES_PER_GUESS = 200
_MEMBERS_PER_GUESS = 20


class ValueSampler:
    def __init__(self, document: SchemaDocument) -> None:
        self._document = document
        self._first: dict[tuple[bytes, str], list[Json]] = {}
        self._depth = 0
        self._guesses_left = _GUESS_BUDGET

    def values(self, node: SchemaNode, name: str = "") -> Iterator[Json]:
        """Distinct values that the node accepts, best first. `name` hints at what they look like."""
        seen: set[bytes] = set()
        for value in self._guesses(node, name):
            if self._guesses_left <= 0:
                return
            key = encode_json(value)
            if key not in seen and self.fits(node, value):
                seen.add(key)
                yield value

    def fits(self, node: SchemaNode, value: Json) -> bool:
        if self._guesses_left <= 0:
            return False
        size = len(encode_json(value, sort=False))
        self._guesses_left -= 1 + size // _BYTES_PER_GUESS
        return size < _MAX_BYTES and self._document.accepts(node, value)

    def objects(self, branch: SchemaNode, given: JsonObject) -> Iterator[JsonObject]:
        """Objects that hold `given`: the smallest, then fuller ones for conditions such as "a or b"."""
        smallest = self._complete(branch, given, [])
        if smallest is None:
            return
        yield smallest
        optional = [name for name in declared_properties(self._document, branch) if name not in smallest]
        unnamed = list(
            islice(self.extra_names(branch), min(branch.get("minProperties", 0) + 2, _MAX_MEMBERS))
        )
        lacking = max(branch.get("minProperties", 0) - len(smallest), 2)
        choices = chain(
            ([name] for name in optional + unnamed[:3]),
            ([*optional, *unnamed][:lacking], optional),
            ([a, b] for index, a in enumerate(optional[:8]) for b in optional[index + 1 : 8]),
        )
        for names in choices:
            fuller = self._complete(branch, smallest, names)
            if fuller is not None:
                yield fuller

    def arrays(self, branch: SchemaNode, name: str, given: dict[int, Json]) -> Iterator[list[Json]]:
        """Arrays that hold each given value at its index."""
        prefix = branch.get("prefixItems", [])
        rest = branch.get("items", ANYTHING)
        shortest = max(branch.get("minItems", 0), max(given, default=-1) + 1)
        for length in dict.fromkeys((max(shortest, 1, len(prefix)), shortest, shortest + 1, shortest + 2)):
            if length > _MAX_MEMBERS:
                return
            heads = [self._some(node, name, 1) for node in prefix[:length]]
            if not all(heads):
                continue
            count = length - len(heads)
            tails = [self._some(rest, name, 1)]
            if count > 1:
                tails.append(self._some(rest, name, min(count, 50)))
            if "contains" in branch:
                tails.append(self._some({"allOf": [rest, branch["contains"]]}, name, 1))
            for tail in tails:
                if count * len(encode_json(tail[:1])) > _MAX_BYTES:
                    continue
                items = [head[0] for head in heads] + list(islice(cycle(tail), count))
                if len(items) == length:
                    yield [given.get(index, item) for index, item in enumerate(items)]

    def extra_names(self, branch: SchemaNode) -> Iterator[str]:
        """Names that the branch does not declare, but that its sender may use."""
        for pattern in branch.get("patternProperties", ()):
            yield from islice(patterns.guess_matches(pattern), 2)
        if sendable_extras(self._document, branch) == NOTHING:
            return
        names: Iterator[str] = (f"extra{number or ''}" for number in range(_MAX_MEMBERS))
        if "propertyNames" in branch:
            names = self.values({"type": ["string"], "allOf": [branch["propertyNames"]]})
        yield from (name for name in names if name not in branch.get("properties", ()))

    def _guesses(self, node: SchemaNode, name: str) -> Iterator[Json]:
        shape = self._document.shape(node)
        if isinstance(examples := shape.notes.get("examples"), list):
            yield from examples
        # Null is the least telling example, so it comes last.
        for branch in sorted(shape.branches, key=lambda branch: types_of(branch) == ["null"]):
            if "enum" in branch:
                yield from branch["enum"]
                continue
            if not is_empty(default := shape.notes.get("default")):
                yield default
            description = as_text({**shape.notes, **branch.get(NOTES, {})}.get("description"))
            for type_name in sorted(types_of(branch), key=lambda type_name: type_name == "null"):
                yield from self._of_type(type_name, branch, name, description)

    def _of_type(self, type_name: str, branch: SchemaNode, name: str, description: str) -> Iterator[Json]:
        if type_name == "string":
            yield from scalars.guess_strings(branch, name, description)
        elif type_name in ("integer", "number"):
            yield from scalars.guess_numbers(branch)
        elif type_name == "boolean":
            yield from (True, False)
        elif type_name == "null":
            yield None
        elif type_name == "array":
            yield from self.arrays(branch, name, {})
            for item in self._some(branch.get("items", ANYTHING), name, 30)[1:]:
                yield from islice(self.arrays(branch, name, {len(branch.get("prefixItems", ())): item}), 1)
        else:
            yield from self.objects(branch, {})
            for member in [
                *declared_properties(self._document, branch),
                *islice(self.extra_names(branch), 3),
            ]:
                for value in self._some(self._member(branch, member), member, 30)[1:]:
                    yield from islice(self.objects(branch, {member: value}), 1)
            for member in islice(self.extra_names(branch), 3, 30 if "propertyNames" in branch else 3):
                for value in self._some(self._member(branch, member), member, 1):
                    yield from islice(self.objects(branch, {member: value}), 1)

    def _member(self, branch: SchemaNode, name: str) -> SchemaNode:
        node = declared_properties(self._document, branch).get(name, get_property_schema(branch, name))
        by_pattern = [
            child
            for pattern, child in branch.get("patternProperties", {}).items()
            if self._document.accepts({"pattern": pattern}, name)
        ]
        return {"allOf": [node, *by_pattern]} if by_pattern else node

    def _complete(self, branch: SchemaNode, given: JsonObject, more: list[str]) -> JsonObject | None:
        names = [*branch.get("required", ()), *given, *more]
        self._guesses_left -= len(names) // _MEMBERS_PER_GUESS
        if self._guesses_left <= 0:
            return None
        for name in names:
            names += [
                other for other in branch.get("dependentRequired", {}).get(name, ()) if other not in names
            ]
        result: JsonObject = {}
        for name in dict.fromkeys(names):
            found = [given[name]] if name in given else self._some(self._member(branch, name), name, 1)
            if not found:
                return None
            result[name] = found[0]
        return result

    def _some(self, node: SchemaNode, name: str, count: int) -> list[Json]:
        """Values for a part of a value. A node met again inside itself offers what it has so far."""
        key = (encode_json([node, count]), name)
        if key not in self._first and self._depth < _MAX_DEPTH:
            found = self._first[key] = []
            self._depth += 1
            found.extend(islice(self.values(node, name), count))
            self._depth -= 1
        return self._first.get(key, [])
