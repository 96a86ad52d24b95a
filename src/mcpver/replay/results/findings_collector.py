"""Collects what a replay sees, and turns it into findings."""

from collections import Counter
from collections.abc import Callable, Iterable
from hashlib import blake2b
from typing import NamedTuple

from msgspec.structs import replace

from mcpver.findings.finding import Finding, Side
from mcpver.findings.subject import FindingSubject
from mcpver.replay.recorded_call import RecordedCall
from mcpver.replay.results.evidence import CallEvidence, DraftFinding
from mcpver.replay.results.key_privacy import KeyPrivacy
from mcpver.replay.results.map_detection import mask_data_keys
from mcpver.replay.results.outcome import STRUCTURED, TEXT
from mcpver.support.field_path import EACH_ITEM, FieldPath, format_path, path_as_pointer
from mcpver.support.json_value import Json, encode_json
from mcpver.support.phrasing import plural, show_value

_INPUT_RULES = ("call-rejected", "call-off-schema", "argument-ignored")
_MOST_FAULTS = 5_000
_EXAMPLE_WIDTH = 300


class _FaultKey(NamedTuple):
    """Calls that have the same key make one finding."""

    tool: str
    rule: str
    path: FieldPath
    message: str


class ReplayCollector:
    """Counts the calls of a replay, and groups their faults. Its memory does not grow with their number."""

    def __init__(self, keys: KeyPrivacy) -> None:
        self._keys = keys
        self.calls: Counter[str] = Counter()
        self.checked = self.executed = 0
        self.not_executed: dict[str, Counter[str]] = {}
        self.inconclusive: dict[str, Counter[str]] = {}
        self._faults: dict[_FaultKey, tuple[CallEvidence, blake2b]] = {}

    def add(self, call: RecordedCall, rule: str, message: str, path: FieldPath = (), **example: Json) -> None:
        """Notes a fault that a single call is enough to prove."""
        key = _FaultKey(call.name, rule, mask_data_keys(path), message)
        if key not in self._faults:
            if len(self._faults) >= _MOST_FAULTS:
                key = _FaultKey(call.name, rule, (), "and in other ways")
            self._faults.setdefault(key, (CallEvidence(), blake2b(digest_size=16)))
        evidence, digest = self._faults[key]
        evidence.add(call, arguments=call.arguments, **example)
        # The digest goes into the fingerprint, so a sign-off covers these calls and no others that fail later.
        digest.update(encode_json(call.arguments))

    def count_call(self, call: RecordedCall, *, is_checked: bool) -> None:
        """Counts a call, whether or not it will be executed."""
        self.calls[call.name] += 1
        if is_checked:
            self.checked += 1

    def count_not_executed(self, call: RecordedCall, reason: str) -> None:
        """Counts a call that was not sent."""
        self.not_executed.setdefault(reason, Counter())[call.name] += 1

    def count_inconclusive(self, call: RecordedCall, reason: str) -> None:
        """Counts a call that was sent, but whose answer proves nothing."""
        self.inconclusive.setdefault(reason, Counter())[call.name] += 1

    def build_findings(
        self, compared: Iterable[tuple[str, DraftFinding]], reveal: Callable[[Json], Json] | None
    ) -> tuple[Finding, ...]:
        """Builds the findings from the faults of single calls, and from the drafts in `compared`.

        `reveal` removes the secrets from a value. Without it, no value is shown, and no key that may be data.
        """
        shown = [(tool, draft) for tool, draft in compared if not draft.evidence.is_explained_by_writes]
        changed_fields = {(tool, draft.path) for tool, draft in shown if draft.rule.startswith("result-")}
        drafts = []
        for key, (evidence, digest) in self._faults.items():
            # A finding that the field was removed or retyped says more than that the schema refuses it.
            if key.rule == "result-invalid" and (key.tool, key.path) in changed_fields:
                continue
            draft = DraftFinding(key.rule, key.message, evidence, key.path, identity=digest.hexdigest())
            drafts.append((key.tool, draft))
        return tuple(self._build_finding(tool, draft, reveal) for tool, draft in (*drafts, *shown))

    def describe_withheld(self, compared: Iterable[tuple[str, DraftFinding]]) -> list[str]:
        """Describes the differences that are no findings, because a skipped write may explain them."""
        return [
            f"{tool} {self._build_finding(tool, draft, None).message}"
            for tool, draft in compared
            if draft.evidence.is_explained_by_writes
        ]

    def _build_finding(
        self, tool: str, draft: DraftFinding, reveal: Callable[[Json], Json] | None
    ) -> Finding:
        subject = FindingSubject("tool", tool, _find_side(draft))
        if reveal:
            path = draft.path
        elif subject.side == "input":
            path = self._keys.mask_argument_path(tool, draft.path)
        else:
            path = self._keys.mask_result_path(tool, draft.path)
        # The fingerprint is that of the whole path, so a sign-off does not depend on what is shown.
        fingerprint = _place_draft(subject, draft, draft.path).fingerprint
        finding = replace(_place_draft(subject, draft, path), fingerprint=fingerprint)
        seen = draft.evidence
        summary = f"{seen.calls:,} of {plural(self.calls[tool], 'call')}, at {_format_places(seen)}"
        if draft.basis:
            summary += f"; {draft.basis}"
        lines = [("seen", summary)]
        facts = {
            "count": seen.calls,
            "of": self.calls[tool],
            "file": seen.places[0].file,
            "line": seen.places[0].line,
            "clients": dict(seen.clients.most_common()),
        }
        if reveal:
            # Redaction goes by the name of a field too, so each value is shown to it under that name.
            name = next((step for step in reversed(path) if isinstance(step, str)), "")
            values = {key: reveal({name: value})[name] for key, value in seen.example.items()}
            facts["values"] = values
            lines += [(key, show_value(value, _EXAMPLE_WIDTH)) for key, value in values.items()]
        return replace(finding, evidence=tuple(lines), facts=facts)


def _find_side(draft: DraftFinding) -> Side | None:
    if draft.rule in _INPUT_RULES:
        return "input"
    return "output" if draft.path else None


def _place_draft(subject: FindingSubject, draft: DraftFinding, path: FieldPath) -> Finding:
    # One text block is the usual case, and the step into it is only noise.
    if path[:2] == (TEXT, EACH_ITEM):
        path = (TEXT, *path[2:])
    within = path[1:] if subject.side == "output" and path[0] in (STRUCTURED, TEXT) else path
    return subject.finding(
        draft.rule,
        draft.message,
        path=path_as_pointer(within),
        place=format_path(path, quote=False),
        old=draft.identity,
        new=draft.message,
    )


def _format_places(evidence: CallEvidence) -> str:
    first_file = evidence.places[0].file
    places = [str(line) if file == first_file else f"{file}:{line}" for file, line in evidence.places]
    if evidence.calls > len(places):
        places.append("…")
    return f"{first_file}:{', '.join(places)}"
