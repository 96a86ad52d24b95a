"""How many recorded calls each change to an input would reject, and whose they are."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress

from msgspec.structs import replace

from mcpver.diff.acceptance.limits import sanitize_name
from mcpver.findings.finding import Comparison, Finding, Rename
from mcpver.protocol.contract import Contract
from mcpver.replay.recorded_call import RecordedCall, has_worked
from mcpver.replay.results.evidence import CallEvidence
from mcpver.rewrite.arguments import MoveLevels, RefusedError, apply_moves, find_destination, plan_moves
from mcpver.schema.reading.value_errors import ValueChecker, ValueFault
from mcpver.support.errors import McpverError
from mcpver.support.field_path import EACH_ITEM, FieldPath, path_as_pointer
from mcpver.support.json_value import Json, JsonObject, pointer_keys
from mcpver.support.phrasing import join_names

_ON_EVERY_CALL = frozenset({"tool-removed", "tool-renamed", "tool-merged", "migration-ended"})
_ON_SENDING = frozenset({"parameter-removed", "parameter-renamed", "migration-ended"})
_ON_OMITTING = frozenset({"default-changed", "default-edited"})
_ON_A_FAULT = frozenset(
    {"input-narrowed", "parameter-required", "format-changed", "undecided"}
    | {"extras-closed", "null-dropped", "required-with-default"}
)


def add_impact(
    comparison: Comparison, old: Contract, new: Contract, calls: Iterable[RecordedCall]
) -> Comparison:
    by_tool: dict[str, list[Finding]] = {}
    for finding in comparison.findings:
        is_of_an_input = finding.side == "input" and finding.rule in _ON_SENDING | _ON_OMITTING | _ON_A_FAULT
        if finding.kind == "tool" and (is_of_an_input or finding.rule in _ON_EVERY_CALL):
            by_tool.setdefault(finding.name, []).append(finding)
    renames = {rename.old: rename for rename in comparison.renames if rename.kind == "tool"}
    before, after = old.callables("tool"), new.callables("tool")
    tools = {
        name: _Tool(found, before.get(name), after, renames.get(name)) for name, found in by_tool.items()
    }
    spellings = {sanitize_name(name): tool for name, tool in tools.items()} | tools
    for call in filter(has_worked, calls):
        name, arguments = call.forwarded or (call.name, call.arguments)
        if tool := spellings.get(call.name):
            tool.observe(call, call.arguments, arguments if name == call.name else call.arguments)
        if name != call.name and call.name not in before and (tool := spellings.get(name)):
            tool.observe(call, arguments, arguments)
    told = {finding.fingerprint: finding for tool in tools.values() for finding in tool.findings()}
    return replace(comparison, findings=tuple(told.get(f.fingerprint, f) for f in comparison.findings))


class _Tool:
    def __init__(
        self,
        findings: list[Finding],
        old: JsonObject | None,
        served: dict[str, JsonObject],
        rename: Rename | None,
    ) -> None:
        self._findings, self._calls = findings, 0
        self._seen = {finding.fingerprint: CallEvidence() for finding in findings}
        self._steps = {finding.fingerprint: _steps(finding.path) for finding in findings}
        self._constants = rename.constants if rename else {}
        self._moves: MoveLevels = ()
        with suppress(McpverError):
            self._moves = plan_moves(rename.params if rename else {})
        new = served.get(rename.new if rename else findings[0].name)
        self._old, self._new = (
            ValueChecker((tool or {}).get("inputSchema"), formats=True) for tool in (old, new)
        )
        self._by_fault = {
            f.fingerprint: find_destination(self._steps[f.fingerprint], self._moves)
            for f in findings
            if f.rule in _ON_A_FAULT
        }

    def observe(self, call: RecordedCall, sent: JsonObject, received: JsonObject) -> None:
        """`received` is what the old server got, after a proxy's migrations."""
        self._calls += 1
        hit = set(self._at_fault(received)) if self._by_fault and not call.obstacle else set()
        for finding in self._findings:
            steps = self._steps[finding.fingerprint]
            if finding.rule in _ON_EVERY_CALL and not steps:
                hit.add(finding.fingerprint)
            elif finding.rule in _ON_SENDING | _ON_OMITTING and steps:
                arguments = sent if finding.rule == "migration-ended" else received
                holders = [holder for holder in _at(arguments, steps[:-1]) if isinstance(holder, dict)]
                if any((steps[-1] in holder) == (finding.rule in _ON_SENDING) for holder in holders):
                    hit.add(finding.fingerprint)
        for fingerprint in hit:
            self._seen[fingerprint].add(call)

    def findings(self) -> Iterator[Finding]:
        for finding in self._findings:
            seen = self._seen[finding.fingerprint]
            is_rejected = finding.rule in _ON_A_FAULT or (not finding.path and not finding.signed_off)
            text = f"would {'reject' if is_rejected else 'affect'} {seen.calls:,} of {self._calls:,}"
            if seen.calls:
                text += (
                    f", from {_shares(seen.clients)}; the first is at {seen.places[0][0]}:{seen.places[0][1]}"
                )
            counts = {"count": seen.calls, "of": self._calls, "clients": dict(seen.clients.most_common())}
            line = ("recorded calls", text if self._calls else "there is none of this tool")
            yield replace(finding, evidence=(*finding.evidence, line), facts=finding.facts | counts)

    def _at_fault(self, arguments: JsonObject) -> Iterator[str]:
        try:
            faults = self._new.faults(apply_moves(arguments, self._moves, set()) | self._constants)
        except RefusedError:
            return
        known = (
            {(find_destination(_path_of(f), self._moves), f.reason) for f in self._old.faults(arguments)}
            if faults
            else set()
        )
        for path in (_path_of(fault) for fault in faults if (_path_of(fault), fault.reason) not in known):
            # The change that is closest above the fault; or, where a whole union is refused, those inside it.
            above = {key: len(steps) for key, steps in self._by_fault.items() if path[: len(steps)] == steps}
            yield from (key for key, depth in above.items() if depth == max(above.values()))
            if not above:
                inside = (key for key, steps in self._by_fault.items() if steps[: len(path)] == path)
                yield from (key for key in inside if _at(arguments, self._steps[key]))


def _steps(path: str) -> FieldPath:
    return tuple(EACH_ITEM if step == "*" or step.isdecimal() else step for step in pointer_keys(path))


def _path_of(fault: ValueFault) -> FieldPath:
    return _steps(path_as_pointer(fault.path))


def _at(value: Json, steps: FieldPath) -> list[Json]:
    values = [value]
    for step in steps:
        if step == EACH_ITEM:
            holders = (v.values() if isinstance(v, dict) else v for v in values if isinstance(v, dict | list))
            values = [member for holder in holders for member in holder]
        else:
            values = [holder[step] for holder in values if isinstance(holder, dict) and step in holder]
    return values


def _shares(clients: Counter[str]) -> str:
    return join_names([f"{client} ({count:,})" for client, count in clients.most_common()])
