"""Captures a server a second time, to tell whether the values that fail the gate are stable."""

import time

from msgspec.structs import replace

from mcpver.app.project import Project
from mcpver.app.releasing.gate_inputs import read_gate_input
from mcpver.findings.finding import GateObservations
from mcpver.release.gate.unstable_values import could_be_unstable, mark_unstable, shows_a_time
from mcpver.release.gate.verdict import GateVerdict, judge_release
from mcpver.support.errors import McpverError


def find_unstable_values(project: Project, verdict: GateVerdict) -> GateVerdict:
    """Marks the failing values that are unstable. It starts the server again only if there could be one."""
    suspects = [finding for finding in verdict.comparison.findings if could_be_unstable(finding)]
    if not suspects or not project.server()[0].is_live:
        return verdict
    if any(map(shows_a_time, suspects)):
        time.sleep(1)
    try:
        again = judge_release(read_gate_input(project)).comparison.findings
    except McpverError as error:
        note = f"A second capture failed, so it is not known whether these values are stable: {error.message}"
        return verdict.with_observations(GateObservations(notes=(note,)))
    findings = mark_unstable(verdict.comparison.findings, again)
    return replace(verdict, comparison=replace(verdict.comparison, findings=findings))
