"""Grows a value for one place in a schema into a whole call or result, and checks it."""

from collections.abc import Iterable, Iterator
from itertools import islice

from msgspec import Struct

from mcpver.findings.finding import Side, Witness, WitnessKind
from mcpver.schema.reading.document import SchemaDocument
from mcpver.schema.reading.keywords import SchemaNode
from mcpver.schema.witness.samples import ValueSampler
from mcpver.support.field_path import EACH_VALUE, FieldPath, PathStep
from mcpver.support.json_value import Json

_VALUES = 8
_WRAPPINGS = 24


class WalkPosition(Struct, frozen=True):
    """Where the walk stands, in the old schema and in the new one, and the branches that led there."""

    old_path: FieldPath = ()
    new_path: FieldPath = ()
    old_trail: tuple[SchemaNode, ...] = ()
    new_trail: tuple[SchemaNode, ...] = ()

    def into(
        self, old: SchemaNode, new: SchemaNode, step: PathStep, new_step: PathStep | None = None
    ) -> "WalkPosition":
        return WalkPosition(
            (*self.old_path, step),
            (*self.new_path, step if new_step is None else new_step),
            (*self.old_trail, old),
            (*self.new_trail, new),
        )

    @property
    def name(self) -> str:
        return _last_name(self.old_path)


class WitnessBuilder:
    """Every witness passes the sender's original schema; a `rejected` one also fails the receiver's."""

    def __init__(self, old: SchemaDocument, new: SchemaDocument, side: Side) -> None:
        self._old, self._new, self._side = old, new, side
        self._samplers = {old: ValueSampler(old), new: ValueSampler(new)}
        self._sender, self._receiver = (old, new) if side == "input" else (new, old)

    def refused(self, place: WalkPosition, values: Iterable[Json]) -> Witness | None:
        """A whole value that holds one of `values` at `place` and that the receiver refuses."""
        for whole in self._wholes(self._sender, place, values):
            if self._is_refused(whole):
                return Witness(self._side, "rejected", whole)
            if self._side == "input" and place.old_path != place.new_path:
                # Under its old name the value does not even reach the constraint.
                return self._checked("ignored", whole)
        return None

    def omitted(self, place: WalkPosition, sender: SchemaNode, name: str) -> Witness | None:
        """A whole value whose object at `place` lacks a property that the receiver requires."""
        objects = self._samplers[self._sender].objects(sender, {})
        return self.refused(place, (value for value in objects if name not in value))

    def dropped(self, place: WalkPosition, old: SchemaNode) -> Witness | None:
        """An old value with a property that the new schema no longer declares."""
        values = self._samplers[self._old].values(old, place.name)
        for whole in self._wholes(self._old, place, values):
            if self._side == "output":
                return self._checked("missing", whole)
            return self._checked("rejected" if self._is_refused(whole) else "ignored", whole)
        return None

    def defaulted(self, place: WalkPosition) -> Witness | None:
        """An old call that leaves the property at `place` to its default."""
        if not place.old_path or not isinstance(name := place.old_path[-1], str):
            return None
        parent = WalkPosition(
            place.old_path[:-1], place.new_path[:-1], place.old_trail[:-1], place.new_trail[:-1]
        )
        objects = self._samplers[self._old].objects(place.old_trail[-1], {})
        for whole in self._wholes(self._old, parent, (value for value in objects if name not in value)):
            return self._checked("default", whole)
        return None

    def _checked(self, kind: WitnessKind, whole: Json) -> Witness | None:
        return Witness(self._side, kind, whole) if self._old.original and self._new.original else None

    def _is_refused(self, whole: Json) -> bool:
        accepts = self._receiver.original
        return accepts is not None and not accepts(whole)

    def _wholes(
        self, document: SchemaDocument, place: WalkPosition, values: Iterable[Json]
    ) -> Iterator[Json]:
        accepts = document.original
        if accepts is None:
            return
        path, trail = (
            (place.old_path, place.old_trail) if document is self._old else (place.new_path, place.new_trail)
        )
        for value in islice(values, _VALUES):
            wholes = self._wrap(self._samplers[document], path, trail, value)
            yield from filter(accepts, islice(wholes, _WRAPPINGS))

    def _wrap(
        self, sampler: ValueSampler, path: FieldPath, trail: tuple[SchemaNode, ...], value: Json
    ) -> Iterator[Json]:
        if not path:
            yield value
            return
        step, branch = path[-1], trail[-1]
        parents: Iterable[Json]
        if isinstance(step, str):
            parents = sampler.objects(branch, {step: value})
        elif step == EACH_VALUE:
            names = islice(sampler.extra_names(branch), 3)
            parents = (
                parent for name in names for parent in islice(sampler.objects(branch, {name: value}), 4)
            )
        else:
            index = step if step >= 0 else len(branch.get("prefixItems", ()))
            parents = sampler.arrays(branch, _last_name(path), {index: value})
        if len(path) > 1:
            parents = (parent for parent in islice(parents, _WRAPPINGS) if sampler.fits(branch, parent))
        for parent in parents:
            yield from self._wrap(sampler, path[:-1], trail[:-1], parent)


def _last_name(path: FieldPath) -> str:
    return next((step for step in reversed(path) if isinstance(step, str)), "")
