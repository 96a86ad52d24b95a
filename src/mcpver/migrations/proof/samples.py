"""Generates sample calls and results: the fullest, the smallest, each optional property, each enum value, bounds."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice, zip_longest

from mcpver.migrations.steps.list_casts import Join
from mcpver.migrations.steps.step import Step, ValueStep
from mcpver.migrations.steps.value_editing import ABSENT
from mcpver.schema.reading.document import SchemaDocument
from mcpver.schema.reading.keywords import ANYTHING, ARGUMENTS, SchemaNode
from mcpver.schema.reading.normalise import BeyondLimitsError
from mcpver.schema.reading.sent_values import declared_properties
from mcpver.schema.witness.samples import ValueSampler
from mcpver.support.field_path import EACH_ITEM, EACH_VALUE, FieldPath, PathStep
from mcpver.support.json_value import Json, JsonObject, encode_json

_MAX_SAMPLES = 2_000
_VALUES_PER_SCALAR = 24
# Deeper than this, only the parts that a step acts on are varied.
_FULL_DEPTH = 2
_VALUES_PER_OTHER_PART = 3
# Values that some step cannot convert without loss.
_AWKWARD_VALUES: tuple[Json, ...] = (
    "x", "", "007", "1.5", "0", "-1", "true", "{}", "2025-01-15T09:30:00.000001Z", "2025-01-15T09:30:00",
    "1969-12-31T00:00:00Z", 1.5, 2, 0.0001234567, 10**15, True, None, {}, [],
)  # fmt: skip


def list_probes(steps: Iterable[tuple[FieldPath, Step]]) -> dict[FieldPath, list[Json]]:
    """Gives, by path, the values that are most likely to trouble the step that acts there."""
    probes: dict[FieldPath, list[Json]] = {}
    for path, step in steps:
        values = probes.setdefault(path, [])
        if isinstance(step, ValueStep):
            # The first value also fills the samples that vary something else, so it should be one that works.
            values += sorted(_AWKWARD_VALUES, key=step.can_convert, reverse=True)
        if isinstance(step, Join):
            with_separator = [f"a{step.separator}b", step.separator, f"example{step.separator}example"]
            probes.setdefault((*path, EACH_ITEM), []).extend([*with_separator, *_AWKWARD_VALUES])
    return probes


def generate_samples(
    schema: JsonObject,
    probes: Mapping[FieldPath, Sequence[Json]],
    *,
    is_input: bool,
    only_probed: bool = False,
) -> list[Json]:
    """Generates candidates for whole values of a schema. The caller must check them against it.

    Each path in `probes` is varied however deep it is, and also gets the values listed for it. With
    `only_probed`, every other part gets just a few values.
    """
    try:
        document = SchemaDocument(schema)
        root = {**document.root, "type": ["object"], ARGUMENTS: True} if is_input else document.root
        return _SampleGenerator(document, probes, 0 if only_probed else _FULL_DEPTH).vary(root, ())
    except (BeyondLimitsError, RecursionError):
        # The comparison reports such a schema as undecided.
        return []


class _SampleGenerator:
    def __init__(
        self, document: SchemaDocument, probes: Mapping[FieldPath, Sequence[Json]], full_depth: int
    ) -> None:
        self._document, self._probes, self._full_depth = document, probes, full_depth
        # Each probed path, and the paths that lead to it.
        self._probed_paths = {path[:end] for path in probes for end in range(len(path) + 1)}
        self._sampler = ValueSampler(document)

    def vary(self, node: SchemaNode, path: FieldPath) -> list[Json]:
        """Lists different values for a node. For an object, the fullest comes first."""
        name = next((step for step in reversed(path) if isinstance(step, str)), "")
        is_probed = path in self._probed_paths
        if len(path) > self._full_depth and not is_probed:
            return list(islice(self._sampler.sample_values(node, name), _VALUES_PER_OTHER_PART))
        groups: list[Iterable[Json]] = []
        branches = self._document.shape(node).branches
        for branch in branches:
            if "enum" in branch:
                groups.append(branch["enum"])
                continue
            if "object" in branch.get("type", ()) or "properties" in branch:
                groups.append(self._vary_object(branch, path))
            if "array" in branch.get("type", ()):
                groups.append(self._vary_array(branch, path, name))
        count = _VALUES_PER_SCALAR if is_probed or not groups else _VALUES_PER_OTHER_PART
        groups.append(islice(self._sampler.sample_values(node, name), count))
        # A probe may ignore a format, and then must not be the first value, which other samples are made with.
        has_format = any("format" in branch for branch in branches)
        groups.insert(len(groups) if has_format else 0, self._probes.get(path, ()))
        distinct = {encode_json(value): value for value in islice(_interleave(groups), _MAX_SAMPLES)}
        return [value for value in distinct.values() if self._document.accepts(node, value)]

    def _vary_object(self, branch: SchemaNode, path: FieldPath) -> Iterator[Json]:
        members = {
            name: self.vary(child, (*path, name))
            for name, child in declared_properties(self._document, branch).items()
        }
        fullest = {name: values[0] for name, values in members.items() if values}
        yield fullest
        smallest = {name: fullest[name] for name in branch.get("required", ()) if name in fullest}
        yield from islice(self._sampler.sample_objects(branch, smallest), _VALUES_PER_SCALAR)
        for extra_name in islice(self._sampler.sample_extra_names(branch), 1):
            members[extra_name] = self._vary_member(branch, "additionalProperties", path, EACH_VALUE)
        yield from _interleave(
            [self._vary_property(branch, smallest, fullest, *member) for member in members.items()]
        )

    def _vary_property(
        self, branch: SchemaNode, smallest: JsonObject, fullest: JsonObject, name: str, values: list[Json]
    ) -> Iterator[Json]:
        for index, value in enumerate(values):
            yield from islice(self._sampler.sample_objects(branch, smallest | {name: value}), 1)
            if index < _VALUES_PER_OTHER_PART:
                yield fullest | {name: value}

    def _vary_array(self, branch: SchemaNode, path: FieldPath, name: str) -> Iterator[Json]:
        index = len(branch.get("prefixItems", ()))
        for item in self._vary_member(branch, "items", path, EACH_ITEM):
            yield from islice(self._sampler.sample_arrays(branch, name, {index: item}), 1)
        yield from self._sampler.sample_arrays(branch, name, {})

    def _vary_member(self, branch: SchemaNode, keyword: str, path: FieldPath, step: PathStep) -> list[Json]:
        return self.vary(branch.get(keyword, ANYTHING), (*path, step))


def _interleave(groups: list[Iterable[Json]]) -> Iterator[Json]:
    """Takes one value of each group in turn, so that a limit cuts off no group as a whole."""
    values = chain.from_iterable(zip_longest(*groups, fillvalue=ABSENT))
    return (value for value in values if value is not ABSENT)
