"""What one walk over two schemas has found so far, and the means to judge and prove a leaf."""

from collections.abc import Callable, Sequence
from typing import TypeAlias, TypeVar

from msgspec import Struct

from mcpver.findings.finding import Side, Witness
from mcpver.schema.diff.change import Change, Effect, Path
from mcpver.schema.diff.containment import Containment, Part
from mcpver.schema.reading.callers_reading import as_sent
from mcpver.schema.reading.document import Document
from mcpver.schema.reading.keywords import Node
from mcpver.schema.witness.build import Place, Prover
from mcpver.support.json_value import Json

T = TypeVar("T")


class Property(Struct, frozen=True):
    """What a rename guess may know of a property."""

    name: str
    description: str
    types: frozenset[str]
    required: bool
    # Enum values and nested property names.
    members: frozenset[bytes]


# Takes an object's old path, the properties that went and those that came; gives (old name, new name, confidence).
MatchProperties: TypeAlias = Callable[
    [Path, Sequence[Property], Sequence[Property]], list[tuple[str, str, float]]
]


class Ledger:
    def __init__(self, old: Document, new: Document, side: Side) -> None:
        self.old, self.new, self.side = old, new, side
        self.is_input = side == "input"
        self.sender, self.receiver = self.roles(old, new)
        self.prover = Prover(old, new, side)
        self.changes: list[Change] = []

    def roles(self, old: T, new: T) -> tuple[T, T]:
        """(old, new) as (sender, receiver). It is its own inverse."""
        return (old, new) if self.is_input else (new, old)

    def add(
        self,
        effect: Effect,
        place: Place,
        detail: str,
        old: Json = None,
        new: Json = None,
        witness: Witness | None = None,
    ) -> None:
        self.changes.append(Change(effect, place.old_path, detail, old, new, witness))

    def forward(self, place: Place, sent: Node, received: Node) -> Containment:
        return Containment(Part(self.sender, sent), Part(self.receiver, received), place.name)

    def only_tolerates(self, place: Place, sent: Node, received: Node) -> bool:
        """Is some call accepted only by an open variant that does not declare what the call holds?"""
        if not self.is_input or len(self.receiver.shape(received).branches) < 2:
            return False
        closed = Document(as_sent(self.receiver, received))
        return Containment(Part(self.sender, sent), Part(closed, closed.root), place.name).holds is False

    def backward(self, sent: Node, received: Node) -> Containment:
        """Would the sender's schema accept everything that the receiver's describes?"""
        return Containment(Part(self.receiver, received), Part(self.sender, sent))

    def add_refusal(
        self,
        place: Place,
        verdict: Containment,
        detail: str,
        old: Node,
        new: Node,
        effect: Effect = Effect.REFUSED,
    ) -> None:
        """Records a containment that does not hold, or is not known to."""
        before, after = self.old.standalone(old), self.new.standalone(new)
        if verdict.holds is None:
            self.add(Effect.UNDECIDED, place, detail or "its constraints changed", before, after)
            return
        witness = self.prover.refused(place, (found[0] for found in verdict.counterexamples()))
        detail = detail or ("accepts fewer values" if self.is_input else "may hold new values")
        self.add(effect, place, detail, before, after, witness)

    def add_relaxation(self, place: Place, detail: str, old: Node, new: Node) -> None:
        detail = detail or ("accepts more values" if self.is_input else "holds fewer values")
        self.add(Effect.RELAXED, place, detail, self.old.standalone(old), self.new.standalone(new))
