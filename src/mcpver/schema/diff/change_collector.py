"""Holds the state of one comparison: the two schemas, and the changes found so far."""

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
    """The facts about a property that are used to guess whether it was renamed."""

    name: str
    description: str
    types: frozenset[str]
    required: bool
    # Its enum values and the names of its own properties, encoded.
    members: frozenset[bytes]


# Guesses the renames in one object. It takes the object's old path, the removed properties and the added
# ones, and gives (old name, new name, confidence) for each rename.
MatchProperties: TypeAlias = Callable[
    [FieldPath, Sequence[PropertyProfile], Sequence[PropertyProfile]], list[tuple[str, str, float]]
]


class ChangeCollector:
    """Collects the changes between two schemas, and knows which schema sends and which receives."""

    def __init__(self, old: SchemaDocument, new: SchemaDocument, side: Side) -> None:
        self.old = old
        self.new = new
        self.is_input = side == "input"
        self.sender, self.receiver = self.to_sender_receiver(old, new)
        self.witnesses = WitnessBuilder(old, new, side)
        self.changes: list[SchemaChange] = []

    def to_sender_receiver(self, old: T, new: T) -> tuple[T, T]:
        """Orders an old and a new thing as (sender, receiver)."""
        return (old, new) if self.is_input else (new, old)

    def to_old_new(self, sender: T, receiver: T) -> tuple[T, T]:
        """Orders the sender's and the receiver's thing as (old, new)."""
        return (sender, receiver) if self.is_input else (receiver, sender)

    def add(
        self,
        kind: ChangeKind,
        position: WalkPosition,
        detail: str,
        old: Json = None,
        new: Json = None,
        witness: Witness | None = None,
    ) -> None:
        """Records one change."""
        self.changes.append(SchemaChange(kind, position.old_path, detail, old, new, witness))

    def check_receiver_accepts(
        self, position: WalkPosition, sent: SchemaNode, received: SchemaNode, suspects: Sequence[Json] = ()
    ) -> Containment:
        """Checks whether the receiver accepts everything that is sent. If it does not, the change breaks."""
        sender, receiver = Subschema(self.sender, sent), Subschema(self.receiver, received)
        return Containment(sender, receiver, position.name, suspects)

    def check_sender_accepts(self, sent: SchemaNode, received: SchemaNode) -> Containment:
        """Checks the opposite direction. If it does not hold, the receiver accepts more than is sent."""
        return Containment(Subschema(self.receiver, received), Subschema(self.sender, sent))

    def is_accepted_only_as_undeclared(
        self, position: WalkPosition, sent: SchemaNode, received: SchemaNode
    ) -> bool:
        """Tells whether some call is accepted only by an open variant that does not declare its arguments."""
        if not self.is_input or len(self.receiver.shape(received).branches) < 2:
            return False
        closed = SchemaDocument(build_sent_schema(self.receiver, received))
        containment = Containment(Subschema(self.sender, sent), Subschema(closed, closed.root), position.name)
        return containment.holds is False

    def add_refusal(
        self,
        position: WalkPosition,
        containment: Containment,
        detail: str,
        old: SchemaNode,
        new: SchemaNode,
        kind: ChangeKind = ChangeKind.REFUSED,
    ) -> None:
        """Records that the receiver refuses something that is sent, or that this could not be decided."""
        old_schema, new_schema = self.old.standalone(old), self.new.standalone(new)
        if containment.holds is None:
            detail = detail or "its constraints changed"
            self.add(ChangeKind.UNDECIDED, position, detail, old_schema, new_schema)
            return
        witness = self.witnesses.for_refused_value(position, containment.find_counterexamples())
        if not detail:
            detail = "accepts fewer values" if self.is_input else "may hold new values"
        self.add(kind, position, detail, old_schema, new_schema, witness)

    def add_relaxation(self, position: WalkPosition, detail: str, old: SchemaNode, new: SchemaNode) -> None:
        """Records that the receiver accepts more than is sent."""
        if not detail:
            detail = "accepts more values" if self.is_input else "holds fewer values"
        self.add(ChangeKind.RELAXED, position, detail, self.old.standalone(old), self.new.standalone(new))
