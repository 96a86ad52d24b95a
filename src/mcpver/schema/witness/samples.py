"""Generates small, realistic values that fit a node."""

from collections.abc import Iterable, Iterator
from itertools import chain, combinations, cycle, islice

from mcpver.schema.reading.document import SchemaDocument
from mcpver.schema.reading.keywords import ANYTHING, NOTES, NOTHING, SchemaNode, types_of
from mcpver.schema.reading.merging import get_property_schema
from mcpver.schema.reading.sent_values import declared_properties, sendable_extras
from mcpver.schema.witness import patterns, scalars
from mcpver.support.json_value import Json, JsonObject, as_text, encode_json, is_empty

_MAX_DEPTH = 70
_MAX_MEMBERS = 5_000
_MAX_BYTES = 200_000
# The search needs a limit, because a schema can describe only enormous values, or none at all.
# Each value that is tried costs one guess, and a large value costs more.
_GUESS_BUDGET = 20_000
_BYTES_PER_GUESS = 200
_MEMBERS_PER_GUESS = 20
# How many different values to try for one item or property.
_VALUES_PER_MEMBER = 30


class ValueSampler:
    """Generates sample values for the nodes of one document, by guessing values and checking them."""

    def __init__(self, document: SchemaDocument) -> None:
        self._document = document
        self._member_values: dict[tuple[bytes, str], list[Json]] = {}
        self._depth = 0
        self._guesses_left = _GUESS_BUDGET

    def sample_values(self, node: SchemaNode, name: str = "") -> Iterator[Json]:
        """Yields distinct values that a node accepts, best first. The property's `name` hints at their look."""
        seen: set[bytes] = set()
        for value in self._guess_values(node, name):
            if self._guesses_left <= 0:
                return
            key = encode_json(value)
            if key not in seen and self.fits(node, value):
                seen.add(key)
                yield value

    def fits(self, node: SchemaNode, value: Json) -> bool:
        """Tells whether a node accepts a value. Always False once the budget of guesses is used up."""
        if self._guesses_left <= 0:
            return False
        size = len(encode_json(value, sort=False))
        self._guesses_left -= 1 + size // _BYTES_PER_GUESS
        return size < _MAX_BYTES and self._document.accepts(node, value)

    def sample_objects(self, branch: SchemaNode, given: JsonObject) -> Iterator[JsonObject]:
        """Yields candidate objects that hold `given`.

        The smallest comes first. Fuller ones follow, to meet conditions such as "give a or b".
        """
        smallest = self._complete_object(branch, given, [])
        if smallest is None:
            return
        yield smallest
        for names in self._choose_more_names(branch, smallest):
            fuller = self._complete_object(branch, smallest, names)
            if fuller is not None:
                yield fuller

    def _choose_more_names(self, branch: SchemaNode, smallest: JsonObject) -> Iterator[list[str]]:
        """Yields names to add: one at a time, enough for `minProperties`, all of them, and then in pairs."""
        min_properties = branch.get("minProperties", 0)
        optional = [name for name in declared_properties(self._document, branch) if name not in smallest]
        extras = list(islice(self.sample_extra_names(branch), min(min_properties + 2, _MAX_MEMBERS)))
        for name in optional + extras[:3]:
            yield [name]
        missing = max(min_properties - len(smallest), 2)
        yield (optional + extras)[:missing]
        yield optional
        for pair in combinations(optional[:8], 2):
            yield list(pair)

    def sample_arrays(self, branch: SchemaNode, name: str, given: dict[int, Json]) -> Iterator[list[Json]]:
        """Yields candidate arrays that hold each given value at its index."""
        prefix_length = len(branch.get("prefixItems", ()))
        shortest = max(branch.get("minItems", 0), max(given, default=-1) + 1)
        for length in dict.fromkeys((max(shortest, 1, prefix_length), shortest, shortest + 1, shortest + 2)):
            if length > _MAX_MEMBERS:
                return
            for items in self._fill_array(branch, name, length):
                yield [given.get(index, item) for index, item in enumerate(items)]

    def _fill_array(self, branch: SchemaNode, name: str, length: int) -> Iterator[list[Json]]:
        prefix_values = [
            self._sample_member(node, name, 1) for node in branch.get("prefixItems", [])[:length]
        ]
        if not all(prefix_values):
            return
        prefix = [values[0] for values in prefix_values]
        count = length - len(prefix)
        item_node = branch.get("items", ANYTHING)
        # Fill the rest with one value, with distinct values for `uniqueItems`, or with one for `contains`.
        fillers = [self._sample_member(item_node, name, 1)]
        if count > 1:
            fillers.append(self._sample_member(item_node, name, min(count, 50)))
        if "contains" in branch:
            fillers.append(self._sample_member({"allOf": [item_node, branch["contains"]]}, name, 1))
        for filler in fillers:
            if count * len(encode_json(filler[:1])) > _MAX_BYTES:
                continue
            items = prefix + list(islice(cycle(filler), count))
            if len(items) == length:
                yield items

    def sample_extra_names(self, branch: SchemaNode) -> Iterator[str]:
        """Yields names that the branch does not declare, but that its sender may use."""
        for pattern in branch.get("patternProperties", ()):
            yield from islice(patterns.guess_matches(pattern), 2)
        if sendable_extras(self._document, branch) == NOTHING:
            return
        names: Iterator[str] = chain(["extra"], (f"extra{number}" for number in range(1, _MAX_MEMBERS)))
        if "propertyNames" in branch:
            names = self.sample_values({"type": ["string"], "allOf": [branch["propertyNames"]]})
        yield from (name for name in names if name not in branch.get("properties", ()))

    def _guess_values(self, node: SchemaNode, name: str) -> Iterator[Json]:
        shape = self._document.shape(node)
        if isinstance(examples := shape.notes.get("examples"), list):
            yield from examples
        # Null is the least informative example, so it comes last.
        for branch in sorted(shape.branches, key=lambda branch: types_of(branch) == ["null"]):
            if "enum" in branch:
                yield from branch["enum"]
                continue
            if not is_empty(default := shape.notes.get("default")):
                yield default
            description = as_text({**shape.notes, **branch.get(NOTES, {})}.get("description"))
            for type_name in sorted(types_of(branch), key=lambda type_name: type_name == "null"):
                yield from self._guess_of_type(type_name, branch, name, description)

    def _guess_of_type(
        self, type_name: str, branch: SchemaNode, name: str, description: str
    ) -> Iterable[Json]:
        if type_name == "string":
            return scalars.guess_strings(branch, name, description)
        if type_name in ("integer", "number"):
            return scalars.guess_numbers(branch)
        if type_name == "boolean":
            return [True, False]
        if type_name == "null":
            return [None]
        if type_name == "array":
            return self._guess_arrays(branch, name)
        return self._guess_objects(branch)

    def _guess_arrays(self, branch: SchemaNode, name: str) -> Iterator[Json]:
        """Yields the simplest arrays, and then one for each further value of an item."""
        yield from self.sample_arrays(branch, name, {})
        index = len(branch.get("prefixItems", ()))
        for item in self._sample_member(branch.get("items", ANYTHING), name, _VALUES_PER_MEMBER)[1:]:
            yield from islice(self.sample_arrays(branch, name, {index: item}), 1)

    def _guess_objects(self, branch: SchemaNode) -> Iterator[Json]:
        """Yields the simplest objects, and then one for each further value of a property."""
        yield from self.sample_objects(branch, {})
        for name in [
            *declared_properties(self._document, branch),
            *islice(self.sample_extra_names(branch), 3),
        ]:
            for value in self._sample_property(branch, name, _VALUES_PER_MEMBER)[1:]:
                yield from islice(self.sample_objects(branch, {name: value}), 1)
        # Where the names are constrained, the names themselves are worth varying.
        name_count = _VALUES_PER_MEMBER if "propertyNames" in branch else 3
        for name in islice(self.sample_extra_names(branch), 3, name_count):
            for value in self._sample_property(branch, name, 1):
                yield from islice(self.sample_objects(branch, {name: value}), 1)

    def _complete_object(self, branch: SchemaNode, given: JsonObject, more: list[str]) -> JsonObject | None:
        """Adds the required properties, and `more`, to `given`. Gives None if one of them has no value."""
        names = [*branch.get("required", ()), *given, *more]
        self._guesses_left -= len(names) // _MEMBERS_PER_GUESS
        if self._guesses_left <= 0:
            return None
        # The loop also visits the names that it adds, which may require others in turn.
        for name in names:
            dependents = branch.get("dependentRequired", {}).get(name, ())
            names += [other for other in dependents if other not in names]
        result: JsonObject = {}
        for name in dict.fromkeys(names):
            values = [given[name]] if name in given else self._sample_property(branch, name, 1)
            if not values:
                return None
            result[name] = values[0]
        return result

    def _sample_property(self, branch: SchemaNode, name: str, count: int) -> list[Json]:
        node = declared_properties(self._document, branch).get(name, get_property_schema(branch, name))
        by_pattern = [
            child
            for pattern, child in branch.get("patternProperties", {}).items()
            if self._document.accepts({"pattern": pattern}, name)
        ]
        if by_pattern:
            node = {"allOf": [node, *by_pattern]}
        return self._sample_member(node, name, count)

    def _sample_member(self, node: SchemaNode, name: str, count: int) -> list[Json]:
        """Gives up to `count` values for an item or a property, and caches them."""
        key = (encode_json([node, count]), name)
        if key not in self._member_values and self._depth < _MAX_DEPTH:
            # The list is cached before it is filled. A node that recurs inside itself then gets the values
            # found so far, and the recursion ends.
            values = self._member_values[key] = []
            self._depth += 1
            values.extend(islice(self.sample_values(node, name), count))
            self._depth -= 1
        return self._member_values.get(key, [])
