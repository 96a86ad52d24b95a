"""Reports the faults for which a client would not take a definition, unless its predecessor had them too."""

from collections import Counter
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from mcpver.diff.acceptance.fault import DROPS_TOOL, PATTERN_RISK, REFUSES_LIST, AcceptanceFault
from mcpver.diff.acceptance.fields import OUTPUT_ROOT_CHECK, find_field_faults, find_unparsable_values
from mcpver.diff.acceptance.header_annotations import find_header_faults
from mcpver.diff.acceptance.input_patterns import find_pattern_faults
from mcpver.diff.acceptance.output_compilation import find_compilation_faults
from mcpver.findings.finding import Finding, Side
from mcpver.findings.subject import FindingSubject
from mcpver.protocol.client_views import era_of
from mcpver.protocol.contract import EntryKind
from mcpver.support.json_value import JsonObject, pointer_step

_SIDES: dict[str, Side] = {"inputSchema": "input", "outputSchema": "output"}
_CONSEQUENCES = {
    REFUSES_LIST: "; an official client refuses the whole list",
    DROPS_TOOL: "; clients drop the tool",
    PATTERN_RISK: "",
}


def check_acceptance(
    subject: FindingSubject,
    old: JsonObject | None,
    new: JsonObject,
    revision: str | None = None,
    reported: Iterable[Finding] = (),
) -> list[Finding]:
    """Give a finding for each fault that `new` has and `old` had not.

    `revision` is the protocol revision under which `new` was listed, if that is known. `reported` holds the
    other findings on the definition: a schema that they call invalid is not reported a second time.
    """
    faults = list(_find_faults(subject.kind, new))
    if revision and era_of(revision) == "modern":
        faults = [fault for fault in faults if fault.check != OUTPUT_ROOT_CHECK]
    if faults and old is not None:
        faults = _subtract_faults(faults, list(_find_faults(subject.kind, old)))
    broken_sides = {
        finding.side for finding in reported if finding.rule in ("schema-invalid", "schema-collapsed")
    }
    findings = [_make_finding(subject, fault) for fault in faults]
    return [finding for finding in findings if finding.side not in broken_sides]


def _find_faults(kind: EntryKind, definition: JsonObject) -> Iterator[AcceptanceFault]:
    yield from find_field_faults(kind, definition)
    yield from find_unparsable_values(definition)
    if kind == "tool":
        yield from find_header_faults(definition.get("inputSchema"))
        yield from find_pattern_faults(definition.get("inputSchema"))
        if isinstance(definition.get("outputSchema"), dict):
            yield from find_compilation_faults(definition["outputSchema"])


def _subtract_faults(new: list[AcceptanceFault], old: list[AcceptanceFault]) -> list[AcceptanceFault]:
    """Keep the faults of each check that fails more often than it did. One that only moved is not new."""
    more_frequent = Counter(fault.check for fault in new) - Counter(fault.check for fault in old)
    known = {(fault.check, fault.location) for fault in old}
    return [
        fault for fault in new if fault.check in more_frequent and (fault.check, fault.location) not in known
    ]


def _make_finding(subject: FindingSubject, fault: AcceptanceFault) -> Finding:
    where = "/".join(map(pointer_step, fault.location))
    message = f"{where} {fault.problem}{_CONSEQUENCES[fault.rule]}"
    subject = replace(subject, side=_SIDES.get(fault.location[0]))
    return subject.finding(fault.rule, message, new=[fault.check, where])
