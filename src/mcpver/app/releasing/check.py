"""The use case of `mcpver check`: runs the gate on a project."""

from collections.abc import Callable
from functools import partial

from mcpver.app.project import Project, project_flags
from mcpver.app.releasing.base_branch import read_base_branch
from mcpver.app.releasing.gate_inputs import read_gate_input
from mcpver.app.releasing.late_profiles import observe_late_profiles
from mcpver.app.releasing.release_tools import add_pending_version, observe_release_tools
from mcpver.app.releasing.second_capture import find_unstable_values
from mcpver.app.releasing.shipping import check_shipping, read_servers
from mcpver.release.gate.gate_input import GateInput
from mcpver.release.gate.pull_request import BaseBranch, narrow_to_pull_request
from mcpver.release.gate.report import build_gate_report
from mcpver.release.gate.verdict import GateVerdict, judge_release
from mcpver.render.report import Report


def check(project: Project, base: str | None = None) -> GateVerdict:
    """Judges the server against its last release, and tells which of the values that fail are unstable.

    For a pull request, `base` is the git branch that it will merge into. What that has decided is left out.
    """
    base_branch = None if base is None else read_base_branch(project, base)
    return find_unstable_values(project, judge_project(project, base_branch))


def judge_project(
    project: Project, base: BaseBranch | None = None, *, suggests_conversions: bool = True
) -> GateVerdict:
    """Judges the server against its last release, with replay and smoke if they are configured."""
    gate, shipped = read_servers(project, partial(read_gate_input, project))
    gate = add_pending_version(project, gate)
    judge = partial(judge_release, suggests_conversions=suggests_conversions)
    verdict = judge(gate)
    # This comes before replay and smoke, because `mcpver manifest` goes by the contract alone.
    shipping = check_shipping(project, gate, verdict, shipped)
    verdict = add_behaviour_checks(project, gate, verdict, judge).with_observations(shipping)
    if base:
        verdict = narrow_to_pull_request(gate, verdict, base)
    verdict = verdict.with_observations(observe_late_profiles(project, gate, verdict))
    return verdict.with_observations(observe_release_tools(project, gate, verdict))


def add_behaviour_checks(
    project: Project,
    gate: GateInput,
    verdict: GateVerdict,
    judge: Callable[[GateInput], GateVerdict] = judge_release,
) -> GateVerdict:
    """Adds what replay and smoke find to a verdict, if the project has them configured."""
    if not project.has_behaviour_checks:
        return verdict
    # Most projects have neither, and replay is slow to import.
    from mcpver.app.releasing.behaviour_checks import run_behaviour_checks

    return run_behaviour_checks(project, gate, verdict, judge)


def build_check_report(project: Project, verdict: GateVerdict, *, lists_ignored: bool = False) -> Report:
    """Builds the report of a verdict, with commands that work for this project."""
    return build_gate_report(
        verdict,
        server=project.config.server.name,
        flags=project_flags(project),
        locate=project.locate,
        lists_ignored=lists_ignored,
    )
