"""What a replay has seen so far, by cause, and the findings that come of it."""

from collections import Counter
from collections.abc import Callable, Iterable
from hashlib import blake2b

from msgspec.structs import replace

from mcpver.findings.finding import Finding, Side
from mcpver.findings.subject import FindingSubject
from mcpver.protocol.recorded_call import RecordedCall
from mcpver.replay.results.evidence import CallEvidence, DraftFinding
from mcpver.replay.results.key_privacy import KeyPrivacy
from mcpver.replay.results.map_detection import mask_data_keys
from mcpver.replay.results.outcome import STRUCTURED, TEXT
from mcpver.support.field_path import EACH_ITEM, FieldPath, format_path, path_as_pointer
from mcpver.support.json_value import Json, encode_json
from mcpver.support.phrasing import plural, show_value

_OF_THE_INPUT = ("call-rejected", "call-off-schema", "argument-ignored")
_MOST_CAUSES = 5_000
_EXAMPLE_WIDTH = 300


class ReplayCollector:
    def __init__(self, keys: KeyPrivacy) -> None:
        self._keys = keys
        self.calls: Counter[str] = Counter()
        self.checked = self.executed = 0
        self.not_executed: dict[str, Counter[str]] = {}
        self.inconclusive: dict[str, Counter[str]] = {}
        self._causes: dict[tuple[str, str, FieldPath, str], tuple[CallEvidence, blake2b]] = {}

    def add(self, call: RecordedCall, rule: str, message: str, path: FieldPath = (), **example: Json) -> None:
        """A cause that one call is enough to show."""
        key = (call.name, rule, mask_data_keys(path), message)
        if key not in self._causes:
            key = key if len(self._causes) < _MOST_CAUSES else (call.name, rule, (), "and in other ways")
            self._causes.setdefault(key, (CallEvidence(), blake2b(digest_size=16)))
        seen, digest = self._causes[key]
        seen.add(call, arguments=call.arguments, **example)
        # So that a sign-off covers these calls, and no others that fail later.
        digest.update(encode_json(call.arguments))

    def leave_out(self, call: RecordedCall, reason: str) -> None:
        self.not_executed.setdefault(reason, Counter())[call.name] += 1

    def doubt(self, call: RecordedCall, reason: str) -> None:
        self.inconclusive.setdefault(reason, Counter())[call.name] += 1

    def findings(
        self, compared: Iterable[tuple[str, DraftFinding]], reveal: Callable[[Json], Json] | None
    ) -> tuple[Finding, ...]:
        """`reveal` takes the secrets out of a value. Without it, no value is shown, and no key that may be data."""
        shown = [(tool, cause) for tool, cause in compared if not cause.seen.is_explained_by_writes]
        # What the output schema refuses is mostly a field that went, or was retyped, which says more.
        told = {(tool, cause.path) for tool, cause in shown if cause.rule.startswith("result-")}
        causes = [
            (tool, DraftFinding(rule, message, seen, path, identity=digest.hexdigest()))
            for (tool, rule, path, message), (seen, digest) in self._causes.items()
            if rule != "result-invalid" or (tool, path) not in told
        ]
        return tuple(self._finding(tool, cause, reveal) for tool, cause in (*causes, *shown))

    def withheld(self, compared: Iterable[tuple[str, DraftFinding]]) -> list[str]:
        return [
            f"{tool} {self._finding(tool, cause, None).message}"
            for tool, cause in compared
            if cause.seen.is_explained_by_writes
        ]

    def _finding(self, tool: str, cause: DraftFinding, reveal: Callable[[Json], Json] | None) -> Finding:
        side: Side | None = "input" if cause.rule in _OF_THE_INPUT else "output" if cause.path else None
        path = cause.path
        if not reveal:
            mask = self._keys.mask_argument_path if side == "input" else self._keys.mask_result_path
            path = mask(tool, path)
        subject = FindingSubject("tool", tool, side)
        # The fingerprint is that of the whole path, so a sign-off does not depend on what is shown.
        fingerprint = _describe_cause(subject, cause, cause.path).fingerprint
        finding = replace(_describe_cause(subject, cause, path), fingerprint=fingerprint)
        seen = cause.seen
        sighting = f"{seen.calls:,} of {plural(self.calls[tool], 'call')}, at {_places(seen)}"
        evidence = [("seen", "; ".join(filter(None, (sighting, cause.basis))))]
        facts = {
            "count": seen.calls,
            "of": self.calls[tool],
            "file": seen.places[0][0],
            "line": seen.places[0][1],
            "clients": dict(seen.clients.most_common()),
        }
        if reveal:
            name = next((step for step in reversed(path) if isinstance(step, str)), "")
            facts["values"] = values = {
                key: reveal({name: value})[name] for key, value in seen.example.items()
            }
            evidence += [(key, show_value(value, _EXAMPLE_WIDTH)) for key, value in values.items()]
        return replace(finding, evidence=tuple(evidence), facts=facts)


def _describe_cause(subject: FindingSubject, cause: DraftFinding, path: FieldPath) -> Finding:
    # One text block is the usual case, and the step into it is only noise.
    if path[:2] == (TEXT, EACH_ITEM):
        path = (TEXT, *path[2:])
    within = path[1:] if subject.side == "output" and path[0] in (STRUCTURED, TEXT) else path
    return subject.finding(
        cause.rule,
        cause.message,
        path=path_as_pointer(within),
        place=format_path(path),
        old=cause.identity,
        new=cause.message,
    )


def _places(seen: CallEvidence) -> str:
    first = seen.places[0][0]
    places = [f"{file}:{line}" if file != first else str(line) for file, line in seen.places]
    return f"{first}:{', '.join(places)}{', …' * (seen.calls > len(places))}"
