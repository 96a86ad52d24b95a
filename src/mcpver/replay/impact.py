"""Counts the recorded calls that each change to an input would reject, and says whose they are."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from mcpver.findings.finding import Comparison, Finding
from mcpver.findings.rule_groups import DEFAULT_RULES, LOST_PARAMETER_RULES
from mcpver.migrations.baseline_planner import BaselinePlanner
from mcpver.migrations.declarations import Conversion, Migration, Migrations, NameChange, ParameterChange
from mcpver.migrations.declared_paths import read_path
from mcpver.migrations.plan import Branch, ConvertedCall, Plan
from mcpver.protocol.contract import Contract
from mcpver.replay.recorded_call import RecordedCall, has_worked
from mcpver.replay.results.evidence import CallEvidence
from mcpver.replay.runner.spellings import map_spellings
from mcpver.schema.reading.value_errors import ValueChecker, ValueFault
from mcpver.support.field_path import EACH_ITEM, FieldPath, path_as_pointer
from mcpver.support.json_value import Json, JsonObject, pointer_keys
from mcpver.support.phrasing import join_names

_WHOLE_TOOL_RULES = frozenset(
    {"tool-removed", "tool-renamed", "tool-merged", "tool-split", "migration-ended"}
)
_SENT_PARAMETER_RULES = frozenset({*LOST_PARAMETER_RULES, "migration-ended"})
_VALIDATION_RULES = frozenset(
    {"input-narrowed", "parameter-required", "format-changed", "undecided"}
    | {"extras-closed", "null-dropped", "required-with-default"}
)


_PARAMETER_RULES = _SENT_PARAMETER_RULES.union(DEFAULT_RULES)
_INPUT_RULES = _PARAMETER_RULES | _VALIDATION_RULES


def add_impact(
    comparison: Comparison,
    old: Contract,
    new: Contract,
    migrations: Migrations,
    calls: Iterable[RecordedCall],
) -> Comparison:
    """Returns the comparison with the number of affected calls on each finding about a tool's input.

    A call that a conversion keeps working, without a pin, is not affected.
    """
    old_tools, new_tools = old.callables("tool"), new.callables("tool")
    planner = BaselinePlanner(_choose_migrations(comparison, migrations), old_tools, new_tools)
    impacts = {
        name: _ToolImpact(findings, old_tools.get(name), new_tools, planner.plan_for_anyone(name))
        for name, findings in _group_by_tool(comparison.findings).items()
    }
    by_spelling = {
        spelling: impacts[names[0]]
        for spelling, names in map_spellings([*old_tools, *impacts]).items()
        if len(names) == 1 and names[0] in impacts
    }
    for call in filter(has_worked, calls):
        name, arguments = call.forwarded or (call.name, call.arguments)
        if impact := by_spelling.get(call.name):
            impact.observe(call, call.arguments, arguments if name == call.name else call.arguments)
        # A call that a proxy forwarded from an alias counts for the tool that it reached, too.
        was_to_an_alias = name != call.name and call.name not in old_tools
        if was_to_an_alias and name in by_spelling:
            by_spelling[name].observe(call, arguments, arguments)
    counted = {finding.fingerprint: finding for impact in impacts.values() for finding in impact.add_counts()}
    findings = tuple(counted.get(finding.fingerprint, finding) for finding in comparison.findings)
    return replace(comparison, findings=findings)


def _choose_migrations(comparison: Comparison, declared: Migrations) -> Migrations:
    """Leaves out the conversions that have ended, and adds the guessed renames, which the findings assume."""
    entries: list[Migration] = [
        entry for entry in declared.entries() if not (isinstance(entry, Conversion) and entry.retired)
    ]
    for rename in comparison.renames:
        if rename.kind != "tool":
            continue
        if rename.old != rename.new and not rename.declared:
            entries.append(
                NameChange(
                    rename.old, rename.new, "error", "tool", rename.params, rename.constants, rename.when
                )
            )
        else:
            entries += [ParameterChange(rename.old, old, rename.params[old]) for old in rename.guessed_params]
    return Migrations.of(entries)


def _group_by_tool(findings: Iterable[Finding]) -> dict[str, list[Finding]]:
    """Groups the findings that can affect a recorded call."""
    by_tool: dict[str, list[Finding]] = {}
    for finding in findings:
        is_about_an_input = finding.side == "input" and finding.rule in _INPUT_RULES
        if finding.kind == "tool" and (is_about_an_input or finding.rule in _WHOLE_TOOL_RULES):
            by_tool.setdefault(finding.name, []).append(finding)
    return by_tool


class _ToolImpact:
    """Counts the calls that each finding on one tool affects. Findings are keyed by their fingerprints."""

    def __init__(
        self,
        findings: list[Finding],
        old_tool: JsonObject | None,
        new_tools: dict[str, JsonObject],
        plan: Plan,
    ) -> None:
        self._findings = findings
        self._calls = 0
        self._evidence = {finding.fingerprint: CallEvidence() for finding in findings}
        self._old_paths = {finding.fingerprint: _parse_pointer(finding.path) for finding in findings}
        self._plan = plan
        self._old_schema = (old_tool or {}).get("inputSchema")
        self._old_checker = _build_checker(old_tool)
        self._new_checkers = {target: _build_checker(new_tools.get(target)) for target in plan.targets}
        # The findings that only validation can confirm.
        self._validated = [finding.fingerprint for finding in findings if finding.rule in _VALIDATION_RULES]

    def observe(self, call: RecordedCall, sent: JsonObject, received: JsonObject) -> None:
        """Counts one call. `received` is what the old server got, after a proxy's migrations."""
        self._calls += 1
        converted = self._plan.convert_call(received)
        affected: set[str] = set()
        if self._validated and not call.obstacle:
            affected.update(self._find_rejecting(converted, received))
        kept_paths = [] if converted.refusal else self._list_converted_paths(converted.used)
        for finding in self._findings:
            is_kept = _is_within(self._old_paths[finding.fingerprint], kept_paths)
            if finding.rule == "tool-split":
                is_kept = converted.branch is not None and not converted.branch.renames
            if not is_kept and self._affects(
                finding, sent if finding.rule == "migration-ended" else received
            ):
                affected.add(finding.fingerprint)
        for fingerprint in affected:
            self._evidence[fingerprint].add(call)

    def add_counts(self) -> Iterator[Finding]:
        """Yields each finding with its counts."""
        for finding in self._findings:
            evidence = self._evidence[finding.fingerprint]
            counts = {
                "count": evidence.calls,
                "of": self._calls,
                "clients": dict(evidence.clients.most_common()),
            }
            line = ("recorded calls", self._describe_impact(finding, evidence))
            yield replace(finding, evidence=(*finding.evidence, line), facts=finding.facts | counts)

    def _describe_impact(self, finding: Finding, evidence: CallEvidence) -> str:
        if not self._calls:
            return "there is none of this tool"
        is_rejected = finding.rule in _VALIDATION_RULES or (not finding.path and not finding.signed_off)
        text = f"would {'reject' if is_rejected else 'affect'} {evidence.calls:,} of {self._calls:,}"
        if evidence.calls:
            clients = join_names(
                [f"{client} ({count:,})" for client, count in evidence.clients.most_common()]
            )
            first = evidence.places[0]
            text += f", from {clients}; the first is at {first.file}:{first.line}"
        return text

    def _affects(self, finding: Finding, arguments: JsonObject) -> bool:
        """Whether the finding is about the whole tool, or about a parameter that the call sends or omits."""
        path = self._old_paths[finding.fingerprint]
        if not path:
            return finding.rule in _WHOLE_TOOL_RULES
        if finding.rule not in _PARAMETER_RULES:
            return False
        holders = [holder for holder in _find_values(arguments, path[:-1]) if isinstance(holder, dict)]
        if finding.rule in _SENT_PARAMETER_RULES:
            return any(path[-1] in holder for holder in holders)
        return any(path[-1] not in holder for holder in holders)

    def _list_converted_paths(self, used: Iterable[Migration]) -> list[FieldPath]:
        """The old paths whose values these migrations carry over. A dropped value loses its effect."""
        return [
            read_path(entry.path, self._old_schema)
            for entry in used
            if isinstance(entry, Conversion) and not entry.drop
        ]

    def _find_rejecting(self, converted: ConvertedCall, arguments: JsonObject) -> Iterator[str]:
        """Finds the findings for which a conversion, or the new schema, refuses the call."""
        if converted.branch is None:
            selectors = [condition.path for branch in self._plan.branches for condition in branch.conditions]
            yield from (key for key in self._validated if self._old_paths[key] in selectors)
        elif converted.refusal:
            # The last migration that was tried is the one that refused.
            refused = self._list_converted_paths(converted.used[-1:])
            yield from (key for key in self._validated if _is_within(self._old_paths[key], refused))
        else:
            for fault in self._find_new_faults(converted.branch, converted.arguments, arguments):
                yield from self._find_responsible(converted.branch, fault, arguments)

    def _find_new_faults(
        self, branch: Branch, forwarded: JsonObject, arguments: JsonObject
    ) -> list[FieldPath]:
        """Finds the places where the new schema refuses the call, and the old one did not."""
        faults = self._new_checkers[branch.target].faults(forwarded)
        if not faults:
            return []
        old_faults = {
            (branch.find_destination(_fault_path(fault)), fault.reason)
            for fault in self._old_checker.faults(arguments)
        }
        return [
            _fault_path(fault) for fault in faults if (_fault_path(fault), fault.reason) not in old_faults
        ]

    def _find_responsible(self, branch: Branch, fault: FieldPath, arguments: JsonObject) -> list[str]:
        """The findings closest above a fault. If a whole union is refused, those inside it that the call uses."""
        new_paths = {key: branch.find_destination(self._old_paths[key]) for key in self._validated}
        depths = {key: len(path) for key, path in new_paths.items() if fault[: len(path)] == path}
        if depths:
            deepest = max(depths.values())
            return [key for key, depth in depths.items() if depth == deepest]
        inside = [key for key, path in new_paths.items() if path[: len(fault)] == fault]
        return [key for key in inside if _find_values(arguments, self._old_paths[key])]


def _is_within(path: FieldPath, parents: list[FieldPath]) -> bool:
    return any(path[: len(parent)] == parent for parent in parents)


def _build_checker(tool: JsonObject | None) -> ValueChecker:
    return ValueChecker((tool or {}).get("inputSchema"), formats=True)


def _parse_pointer(pointer: str) -> FieldPath:
    """Reads a finding's JSON Pointer. It does not tell items from the values of a map, so both are EACH_ITEM."""
    return tuple(EACH_ITEM if step == "*" or step.isdecimal() else step for step in pointer_keys(pointer))


def _fault_path(fault: ValueFault) -> FieldPath:
    return _parse_pointer(path_as_pointer(fault.path))


def _find_values(value: Json, path: FieldPath) -> list[Json]:
    values = [value]
    for step in path:
        members: list[Json] = []
        for holder in values:
            if step == EACH_ITEM and isinstance(holder, list):
                members += holder
            elif step == EACH_ITEM and isinstance(holder, dict):
                members += holder.values()
            elif isinstance(holder, dict) and step in holder:
                members.append(holder[step])
        values = members
    return values
