"""Decides whether a receiver accepts everything that a sender may send, and finds counterexamples."""

from collections.abc import Iterator, Sequence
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
# How many sample values to try at each stage.
_QUICK_PROBES = 3
_FIRST_PROBES = 12
_MAX_PROBES = 600


class Subschema(NamedTuple):
    """A node, with the document that its references point into."""

    document: SchemaDocument
    node: SchemaNode


class Containment:
    """The answer to whether the receiver accepts every value of the sender.

    The answer is in `holds`. It is None if neither the engine nor a search for a counterexample could
    tell. `name` is the name of the property, which helps to make counterexamples look realistic.
    `suspects` are values that are likely to be counterexamples. One that is saves asking the engine.
    """

    def __init__(
        self, sender: Subschema, receiver: Subschema, name: str = "", suspects: Sequence[Json] = ()
    ) -> None:
        self._sender = sender
        self._receiver = receiver
        self._name = name
        self._sent = build_sent_schema(sender.document, sender.node)
        self._received = receiver.document.standalone(receiver.node)
        self.holds = self._decide(suspects)

    def find_counterexamples(self) -> Iterator[Json]:
        """Yields values that the sender may send and the receiver refuses."""
        samples = self._sample_sender()
        # The sender's own examples and bounds are the easiest to read, so they go first.
        yield from self._select_refused(islice(samples, _FIRST_PROBES))
        yield from self._select_refused(islice(self._sample_difference(), _MAX_PROBES))
        yield from self._select_refused(islice(samples, _MAX_PROBES))

    def _decide(self, suspects: Sequence[Json]) -> bool | None:
        if suspects and _yields_anything(self._select_refused(iter(suspects))):
            return False
        branches = self._sender.document.shape(self._sender.node).branches
        is_enum = all("enum" in branch for branch in branches)
        if is_enum and engine.compile_validator(self._sent) and engine.compile_validator(self._received):
            values = (value for branch in branches for value in branch["enum"])
            return not _yields_anything(self._select_refused(values))
        if not _BOUNDS.isdisjoint(self._received):
            # A changed bound is the most common change. Trying the old bound is quicker than the engine.
            samples = islice(self._sample_sender(), _QUICK_PROBES)
            if _yields_anything(self._select_refused(samples)):
                return False
        answer = engine.covers(self._received, self._sent)
        if answer is not None:
            return answer
        if self._is_contained_literally():
            return True
        if _yields_anything(self.find_counterexamples()):
            return False
        return None

    def _is_contained_literally(self) -> bool:
        """Tells whether each alternative of the sender appears word for word in the receiver."""
        sender, receiver = self._sender, self._receiver
        if encode_json(sender.document.standalone(sender.node)) == encode_json(self._received):
            return True
        accepted: set[bytes] = set()
        if receiver.document.shape(receiver.node).exact:
            accepted = _encode_branches(receiver)
        return encode_json(ANYTHING) in accepted or _encode_branches(sender) <= accepted

    def _sample_sender(self) -> Iterator[Json]:
        return ValueSampler(self._sender.document).sample_values(self._sender.node, self._name)

    def _sample_difference(self) -> Iterator[Json]:
        difference = engine.subtract_schemas(self._sent, self._received)
        try:
            document = SchemaDocument(NOTHING if difference is None else difference)
        except BeyondLimitsError:
            return
        yield from ValueSampler(document).sample_values(document.root, self._name)

    def _select_refused(self, values: Iterator[Json]) -> Iterator[Json]:
        is_received = engine.compile_validator(self._received)
        is_sent = None
        for value in values:
            if is_received is None or is_received(value):
                continue
            # Compiled only now, because the receiver usually refuses nothing.
            if is_sent is None:
                is_sent = engine.compile_validator(self._sent)
            if is_sent is not None and is_sent(value):
                yield value


def _encode_branches(subschema: Subschema) -> set[bytes]:
    document, node = subschema
    return {encode_json(document.standalone(branch)) for branch in document.shape(node).branches}


def _yields_anything(values: Iterator[Json]) -> bool:
    """Unlike `any`, this counts values such as null and 0."""
    return any(True for _ in values)
