"""Captures a server a second time, to tell whether the values that fail the gate are stable."""

import time

from msgspec.structs import replace

from mcpver.app.project import Project
from mcpver.app.releasing.gate_inputs import read_gate_input
from mcpver.findings.finding import GateObservations
from mcpver.protocol.contract import ClientKind, Contract
from mcpver.protocol.profiles import split_profiles
from mcpver.release.gate.unstable_values import could_be_unstable, mark_unstable, shows_a_time
from mcpver.release.gate.verdict import GateVerdict, judge_release
from mcpver.support.errors import McpverError

# A capture never reads the server as this client on its first connection.
_RECONNECTING_CLIENT = ClientKind("legacy", is_capable=True)


def find_unstable_values(project: Project, verdict: GateVerdict) -> GateVerdict:
    """Marks the failing values that are unstable. It starts the server again only if there could be one."""
    suspects = [finding for finding in verdict.comparison.findings if could_be_unstable(finding)]
    if not suspects or not project.server()[0].is_live:
        return verdict
    if any(map(shows_a_time, suspects)):
        time.sleep(1)
    elif _was_compared_twice(*verdict.contracts) and not any(finding.only_for for finding in suspects):
        return verdict
    try:
        again = judge_release(read_gate_input(project), suggests_conversions=False).comparison.findings
    except McpverError as error:
        note = f"A second capture failed, so it is not known whether these values are stable: {error.message}"
        return verdict.with_observations(GateObservations(notes=(note,)))
    findings = mark_unstable(verdict.comparison.findings, again)
    return replace(verdict, comparison=replace(verdict.comparison, findings=findings))


def _was_compared_twice(baseline: Contract, contract: Contract) -> bool:
    """Tells whether each profile was compared as two kinds of client, which had a connection each.

    A stdio server is started anew for each connection, so a value that both clients got has come again already.
    """
    old_profiles = split_profiles(baseline)
    for name, new in split_profiles(contract).items():
        clients = _list_served_clients(new) & _list_served_clients(old_profiles.get(name, new))
        if _RECONNECTING_CLIENT not in clients or len(clients) < 2:
            return False
    return True


def _list_served_clients(contract: Contract) -> set[ClientKind]:
    return {view.client for view in contract.views if not view.refused}
