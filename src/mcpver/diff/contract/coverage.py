"""Says, for one old name, which of its calls work, which do not, and which work only under a pin."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from mcpver.findings.finding import UNDECIDED, CoverageGap, Finding, Witness
from mcpver.migrations.declarations import Conversion, Migration, target_of
from mcpver.support.json_value import JsonObject

if TYPE_CHECKING:
    from mcpver.migrations.plan import Branch
    from mcpver.migrations.proof.release_pair import ReleasePair
    from mcpver.migrations.proof.trial import PlanTrial

OLD_NAME_GETS_AN_ERROR = "otherwise a call by the old name gets an error that names its successor"
# These stop calls although no schema refuses them.
_RULES_THAT_STOP_CALLS = frozenset(
    {"task-support-narrowed", "tool-hidden", "approval-forced", "client-drops-tool"}
)


def list_broken_calls(findings: Iterable[Finding]) -> list[CoverageGap]:
    """Gives a gap for each finding that makes some old call fail, or behave differently."""
    return [CoverageGap(finding.message, finding.witness) for finding in findings if _breaks_calls(finding)]


def _breaks_calls(finding: Finding) -> bool:
    if finding.signed_off or finding.word_diff or finding.level == "compatible":
        return False
    if finding.side is None:
        return finding.rule in _RULES_THAT_STOP_CALLS
    return finding.level == "breaking" or finding.rule == UNDECIDED or finding.witness is not None


def list_refused_calls(trial: "PlanTrial") -> list[CoverageGap]:
    """Gives a gap for each way in which the plan itself refuses an old call, or its result."""
    gaps: dict[str, CoverageGap] = {}
    for run in trial.call_runs:
        if run.refusal and run.branch:
            reason = f"some calls get an error: {run.refusal.removesuffix('.')}"
            gaps.setdefault(
                _identify_refusal(reason), CoverageGap(reason, Witness("input", "rejected", run.given))
            )
    for branch in trial.plan.branches:
        for _, problem in branch.problems:
            gaps[problem] = CoverageGap(problem)
        if branch.target not in trial.new:
            gaps[branch.target] = CoverageGap(
                f"some calls lead to {branch.target}, which the server does not list"
            )
        for run in trial.run_sample_results(branch):
            if run.refusal:
                reason = f"some results give an error after the call has run: {run.refusal.removesuffix('.')}"
                gap = CoverageGap(reason, Witness("output", "rejected", run.given))
                gaps.setdefault(_identify_refusal(reason), gap)
    return list(gaps.values())


def _identify_refusal(reason: str) -> str:
    """Refusals that differ only in a count, as "has 0" and "has 2" do, have one cause."""
    return reason.rstrip("0123456789,")


def list_pin_only_calls(pair: "ReleasePair", trial: "PlanTrial") -> list[CoverageGap]:
    """Gives a gap for each migration that serves old calls only under a pin."""
    unpinned = pair.plan_for_any_caller(trial.plan.name)
    # The calls that work under a pin, and fare differently without one.
    differing = []
    for run in trial.call_runs:
        call = unpinned.convert_call(run.given)
        if not (run.refusal or run.faults) and (call.refusal or call.arguments != run.converted):
            differing.append(run.given)
    gaps: dict[str, CoverageGap] = {}
    for branch in unpinned.branches:
        for entry, reason in _list_pin_only_migrations(pair, branch):
            if branch.renames[:1] == (entry,):
                candidates = [run.given for run in trial.call_runs if not (run.refusal or run.faults)]
            else:
                candidates = [run.given for run in trial.call_runs] if entry.retired else differing
            gaps.setdefault(reason, CoverageGap(reason, _find_call_that_uses(entry, trial, candidates)))
    if differing and not gaps:
        reason = "otherwise some calls cannot be told from current ones"
        return [CoverageGap(reason, Witness("input", "rejected", differing[0]))]
    return list(gaps.values())


def _list_pin_only_migrations(pair: "ReleasePair", branch: "Branch") -> Iterator[tuple[Migration, str]]:
    for rename in branch.renames[:1]:
        if rename.retired or rename.mode == "error":
            yield rename, OLD_NAME_GETS_AN_ERROR
    for entry in branch.pin_only:
        if pair.is_new(entry):
            yield entry, _explain_pin_only(entry)
    for planned in branch.steps:
        for source in planned.sources:
            migration = source.migration
            if migration.retired and migration.key.parameter and pair.is_new(migration):
                yield migration, f"the migration of {target_of(migration)} is retired"


def _explain_pin_only(entry: Conversion) -> str:
    if entry.result is not None:
        return f"result.{entry.path} gets its old form only under a pin, because a result cannot show who reads it"
    if entry.is_fill:
        return f"a call without {entry.path} may be a current one, so only a pin supplies it"
    return f"in {entry.path}, an old value can look like a current one, so only a pin converts it"


def _find_call_that_uses(entry: Migration, trial: "PlanTrial", calls: list[JsonObject]) -> Witness | None:
    for arguments in calls:
        if any(used.key == entry.key for used in trial.plan.convert_call(arguments).used):
            return Witness(
                "input", "rejected" if entry.retired or entry.key.table == "rename" else "default", arguments
            )
    return None
