"""Does a receiver accept everything that a sender may send? If not, which values show it?"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from mcpver.schema.reading import engine
from mcpver.schema.reading.document import SchemaDocument
from mcpver.schema.reading.keywords import ANYTHING, NOTHING, SchemaNode
from mcpver.schema.reading.normalise import BeyondLimitsError
from mcpver.schema.reading.sent_values import build_sent_schema
from mcpver.schema.witness.samples import ValueSampler
from mcpver.support.json_value import Json, encode_json

_BOUNDS = frozenset({"maximum", "minimum"})
_QUICK_PROBES = 3
_FIRST_PROBES = 12
_MAX_PROBES = 600


class Subschema(NamedTuple):
    """A node, with the document that its references point into."""

    document: SchemaDocument
    node: SchemaNode


class Containment:
    """`holds` is None where neither the engine nor a search for a counterexample could tell."""

    def __init__(self, sender: Subschema, receiver: Subschema, name: str = "") -> None:
        self._sender = sender
        self._receiver = receiver
        self._name = name
        self._sent = build_sent_schema(*sender)
        self._received = receiver.document.standalone(receiver.node)
        self.holds = self._decide()

    def _decide(self) -> bool | None:
        branches = self._sender.document.shape(self._sender.node).branches
        if all("enum" in branch for branch in branches):
            values = (value for branch in branches for value in branch["enum"])
            if engine.compile_validator(self._sent) and engine.compile_validator(self._received):
                return not any(self._refused(values))
        # A bound that moved is the commonest change, and trying the old bound settles it sooner than the engine.
        if not _BOUNDS.isdisjoint(self._received) and next(
            self._refused(islice(self._own_values(), _QUICK_PROBES)), None
        ):
            return False
        verdict = engine.covers(self._received, self._sent)
        if verdict is not None:
            return verdict
        if self._holds_by_form():
            return True
        return False if next(self.counterexamples(), None) else None

    def _holds_by_form(self) -> bool:
        """Each alternative of the sender appears word for word in the receiver."""
        sender, receiver = self._sender, self._receiver

        def forms(part: Subschema, exact_only: bool) -> set[bytes]:
            shape = part.document.shape(part.node)
            branches = shape.branches if shape.exact or not exact_only else []
            return {encode_json(part.document.standalone(branch)) for branch in branches}

        if encode_json(sender.document.standalone(sender.node)) == encode_json(self._received):
            return True
        accepted = forms(receiver, exact_only=True)
        return encode_json(ANYTHING) in accepted or forms(sender, exact_only=False) <= accepted

    def counterexamples(self) -> Iterator[list[Json]]:
        """Values that are sent and refused, each in a list of one because null is a value."""
        own = self._own_values()
        # The sender's own examples and bounds read best, so they go first.
        yield from self._refused(islice(own, _FIRST_PROBES))
        yield from self._refused(islice(self._from_difference(), _MAX_PROBES))
        yield from self._refused(islice(own, _MAX_PROBES))

    def _own_values(self) -> Iterator[Json]:
        return ValueSampler(self._sender.document).values(self._sender.node, self._name)

    def _from_difference(self) -> Iterator[Json]:
        difference = engine.subtract_schemas(self._sent, self._received)
        try:
            document = SchemaDocument(NOTHING if difference is None else difference)
        except BeyondLimitsError:
            return
        yield from ValueSampler(document).values(document.root, self._name)

    def _refused(self, values: Iterator[Json]) -> Iterator[list[Json]]:
        is_received = engine.compile_validator(self._received)
        refused = (value for value in values if is_received and not is_received(value))
        is_sent = None
        for value in refused:
            is_sent = is_sent or engine.compile_validator(self._sent)
            if is_sent and is_sent(value):
                yield [value]
