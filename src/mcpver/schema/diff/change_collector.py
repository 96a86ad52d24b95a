"""What one walk over two schemas has found so far, and the means to judge and prove a leaf."""

from collections.abc import Callable, Sequence
from typing import TypeAlias, TypeVar

from msgspec import Struct

from mcpver.findings.finding import Side, Witness
from mcpver.schema.diff.change import ChangeKind, SchemaChange
from mcpver.schema.diff.containment import Containment, Subschema
from mcpver.schema.reading.document import SchemaDocument
from mcpver.schema.reading.keywords import SchemaNode
from mcpver.schema.reading.sent_values import build_sent_schema
from mcpver.schema.witness.builder import WalkPosition, WitnessBuilder
from mcpver.support.field_path import FieldPath
from mcpver.support.json_value import Json

T = TypeVar("T")


class PropertyProfile(Struct, frozen=True):
    """What a rename guess may know of a property."""

    name: str
    description: str
    types: frozenset[str]
    required: bool
    # Enum values and nested property names.
    members: frozenset[bytes]


# Takes an object's old path, the properties that went and those that came; gives (old name, new name, confidence).
MatchProperties: TypeAlias = Callable[
    [FieldPath, Sequence[PropertyProfile], Sequence[PropertyProfile]], list[tuple[str, str, float]]
]


class ChangeCollector:
    def __init__(self, old: SchemaDocument, new: SchemaDocument, side: Side) -> None:
        self.old, self.new, self.side = old, new, side
        self.is_input = side == "input"
        self.sender, self.receiver = self.roles(old, new)
        self.prover = WitnessBuilder(old, new, side)
        self.changes: list[SchemaChange] = []

    def roles(self, old: T, new: T) -> tuple[T, T]:
        """(old, new) as (sender, receiver). It is its own inverse."""
        return (old, new) if self.is_input else (new, old)

    def add(
        self,
        effect: ChangeKind,
        place: WalkPosition,
        detail: str,
        old: Json = None,
        new: Json = None,
        witness: Witness | None = None,
    ) -> None:
        self.changes.append(SchemaChange(effect, place.old_path, detail, old, new, witness))

    def forward(self, place: WalkPosition, sent: SchemaNode, received: SchemaNode) -> Containment:
        return Containment(Subschema(self.sender, sent), Subschema(self.receiver, received), place.name)

    def only_tolerates(self, place: WalkPosition, sent: SchemaNode, received: SchemaNode) -> bool:
        """Is some call accepted only by an open variant that does not declare what the call holds?"""
        if not self.is_input or len(self.receiver.shape(received).branches) < 2:
            return False
        closed = SchemaDocument(build_sent_schema(self.receiver, received))
        return (
            Containment(Subschema(self.sender, sent), Subschema(closed, closed.root), place.name).holds
            is False
        )

    def backward(self, sent: SchemaNode, received: SchemaNode) -> Containment:
        """Would the sender's schema accept everything that the receiver's describes?"""
        return Containment(Subschema(self.receiver, received), Subschema(self.sender, sent))

    def add_refusal(
        self,
        place: WalkPosition,
        verdict: Containment,
        detail: str,
        old: SchemaNode,
        new: SchemaNode,
        effect: ChangeKind = ChangeKind.REFUSED,
    ) -> None:
        """Records a containment that does not hold, or is not known to."""
        before, after = self.old.standalone(old), self.new.standalone(new)
        if verdict.holds is None:
            self.add(ChangeKind.UNDECIDED, place, detail or "its constraints changed", before, after)
            return
        witness = self.prover.refused(place, (found[0] for found in verdict.counterexamples()))
        detail = detail or ("accepts fewer values" if self.is_input else "may hold new values")
        self.add(effect, place, detail, before, after, witness)

    def add_relaxation(self, place: WalkPosition, detail: str, old: SchemaNode, new: SchemaNode) -> None:
        detail = detail or ("accepts more values" if self.is_input else "holds fewer values")
        self.add(ChangeKind.RELAXED, place, detail, self.old.standalone(old), self.new.standalone(new))
