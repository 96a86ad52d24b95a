"""Grows a value for one position in a schema into a whole call or result, and checks it."""

from collections.abc import Iterable, Iterator
from itertools import islice

from msgspec import Struct

from mcpver.findings.finding import Side, Witness, WitnessKind
from mcpver.schema.reading.document import SchemaDocument
from mcpver.schema.reading.keywords import SchemaNode
from mcpver.schema.witness.samples import ValueSampler
from mcpver.support.field_path import EACH_ITEM, EACH_VALUE, FieldPath, PathStep
from mcpver.support.json_value import Json

# How many values to try at a position, and how many ways to build a whole value around each.
_MAX_VALUES = 8
_MAX_WRAPPINGS = 24


class WalkPosition(Struct, frozen=True):
    """Where the comparison is, in the old schema and in the new one. The paths differ under a rename."""

    old_path: FieldPath = ()
    new_path: FieldPath = ()
    # For each step of the path, the object or array branch in which it was taken.
    old_parents: tuple[SchemaNode, ...] = ()
    new_parents: tuple[SchemaNode, ...] = ()

    def descend(
        self, old: SchemaNode, new: SchemaNode, step: PathStep, new_step: PathStep | None = None
    ) -> "WalkPosition":
        """Gives the position one step into the branches `old` and `new`. `new_step` is for a rename."""
        return WalkPosition(
            (*self.old_path, step),
            (*self.new_path, step if new_step is None else new_step),
            (*self.old_parents, old),
            (*self.new_parents, new),
        )

    def ascend(self) -> "WalkPosition":
        """Gives the position of the enclosing object or array."""
        return WalkPosition(
            self.old_path[:-1], self.new_path[:-1], self.old_parents[:-1], self.new_parents[:-1]
        )

    @property
    def name(self) -> str:
        """The old name of the nearest property, or "" at the root."""
        return _find_last_name(self.old_path)


class WitnessBuilder:
    """Builds the witness for each kind of change. A method gives None if it finds no witness.

    Every witness is checked against the schemas as their authors wrote them.
    """

    def __init__(self, old: SchemaDocument, new: SchemaDocument, side: Side) -> None:
        self._old = old
        self._new = new
        self._side = side
        self._samplers = {old: ValueSampler(old), new: ValueSampler(new)}
        self._sender, self._receiver = (old, new) if side == "input" else (new, old)

    def for_refused_value(self, position: WalkPosition, values: Iterable[Json]) -> Witness | None:
        """Builds a whole value that holds one of `values` at `position`, and that the receiver refuses."""
        for whole in self._build_whole_values(self._sender, position, values):
            if self._is_refused(whole):
                return Witness(self._side, "rejected", whole)
            if self._side == "input" and position.old_path != position.new_path:
                # The parameter was renamed, so under its old name the value never reaches the constraint.
                return self._make_witness("ignored", whole)
        return None

    def for_omitted_property(self, position: WalkPosition, sender: SchemaNode, name: str) -> Witness | None:
        """Builds a whole value whose object at `position` lacks a property that the receiver requires."""
        objects = self._samplers[self._sender].sample_objects(sender, {})
        return self.for_refused_value(position, (value for value in objects if name not in value))

    def for_removed_property(self, position: WalkPosition, old: SchemaNode) -> Witness | None:
        """Builds an old value with a property that the new schema no longer declares."""
        values = self._samplers[self._old].sample_values(old, position.name)
        for whole in self._build_whole_values(self._old, position, values):
            if self._side == "output":
                return self._make_witness("missing", whole)
            return self._make_witness("rejected" if self._is_refused(whole) else "ignored", whole)
        return None

    def for_changed_default(self, position: WalkPosition) -> Witness | None:
        """Builds an old call that omits the property at `position`, and so relies on its default."""
        if not position.old_path or not isinstance(position.old_path[-1], str):
            return None
        objects = self._samplers[self._old].sample_objects(position.old_parents[-1], {})
        omitting = (value for value in objects if position.name not in value)
        for whole in self._build_whole_values(self._old, position.ascend(), omitting):
            return self._make_witness("default", whole)
        return None

    def _make_witness(self, kind: WitnessKind, whole: Json) -> Witness | None:
        if self._old.original_validator is None or self._new.original_validator is None:
            return None
        return Witness(self._side, kind, whole)

    def _is_refused(self, whole: Json) -> bool:
        accepts = self._receiver.original_validator
        return accepts is not None and not accepts(whole)

    def _build_whole_values(
        self, document: SchemaDocument, position: WalkPosition, values: Iterable[Json]
    ) -> Iterator[Json]:
        """Yields whole values that `document` accepts, each with one of `values` at `position`."""
        accepts = document.original_validator
        if accepts is None:
            return
        if document is self._old:
            path, parents = position.old_path, position.old_parents
        else:
            path, parents = position.new_path, position.new_parents
        for value in islice(values, _MAX_VALUES):
            wholes = _wrap_value(self._samplers[document], path, parents, value)
            yield from filter(accepts, islice(wholes, _MAX_WRAPPINGS))


def _wrap_value(
    sampler: ValueSampler, path: FieldPath, parents: tuple[SchemaNode, ...], value: Json
) -> Iterator[Json]:
    """Puts a value into an object or array for each step of the path, from the inside out."""
    if not path:
        yield value
        return
    containers = _sample_containers(sampler, path, parents[-1], value)
    if len(path) > 1:
        # The outermost one is not checked here, because the caller checks it against the original schema.
        containers = (each for each in islice(containers, _MAX_WRAPPINGS) if sampler.fits(parents[-1], each))
    for container in containers:
        yield from _wrap_value(sampler, path[:-1], parents[:-1], container)


def _sample_containers(
    sampler: ValueSampler, path: FieldPath, branch: SchemaNode, value: Json
) -> Iterator[Json]:
    """Yields objects or arrays for `branch` that hold `value` at the last step of the path."""
    step = path[-1]
    if isinstance(step, str):
        yield from sampler.sample_objects(branch, {step: value})
    elif step == EACH_VALUE:
        for name in islice(sampler.sample_extra_names(branch), 3):
            yield from islice(sampler.sample_objects(branch, {name: value}), 4)
    else:
        index = len(branch.get("prefixItems", ())) if step == EACH_ITEM else step
        yield from sampler.sample_arrays(branch, _find_last_name(path), {index: value})


def _find_last_name(path: FieldPath) -> str:
    return next((step for step in reversed(path) if isinstance(step, str)), "")
