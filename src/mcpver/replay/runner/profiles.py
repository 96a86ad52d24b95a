"""Chooses the profile in which each recorded call is replayed. A transcript does not say which one it had."""

from collections.abc import Mapping

from mcpver.replay.recorded_call import RecordedCall
from mcpver.replay.runner.planning import CallPlanner, PreparedCall
from mcpver.support.json_value import JsonObject


class ProfilePlanner:
    """Plans each call in the first profile that could have recorded it, so that no call runs twice."""

    def __init__(self, planners: Mapping[str, CallPlanner]) -> None:
        """`planners` are by profile, with the preferred one first. A server without profiles has one."""
        self._planners = planners
        self.tools: dict[str, JsonObject] = {}
        self.old_tools: dict[str, JsonObject] = {}
        for planner in reversed(list(planners.values())):
            self.tools |= planner.tools
            self.old_tools |= planner.old_tools or {}

    def plan(self, call: RecordedCall) -> PreparedCall:
        """Prepares one call, and names its profile. Nothing is sent."""
        profile = self._choose_profile(call)
        plan = self._planners[profile].plan(call)
        plan.profile = profile
        return plan

    def list_targets_to_execute(self, name: str, forwarded: str | None) -> list[str]:
        """The server's tools that calls by this name may run, in any profile."""
        planners = self._planners.values()
        return [target for planner in planners for target in planner.list_targets_to_execute(name, forwarded)]

    def only_reads(self, target: str) -> bool:
        """Whether every profile that lists this tool marks it as read-only."""
        listing = [planner for planner in self._planners.values() if target in planner.tools]
        return bool(listing) and all(planner.only_reads(target) for planner in listing)

    def _choose_profile(self, call: RecordedCall) -> str:
        if len(self._planners) == 1:
            return next(iter(self._planners))
        # The baseline decides where it can, so that a call which one profile lost is not passed by another.
        had_tool = [name for name, planner in self._planners.items() if planner.had_tool(call)]
        if had_tool:
            return next((name for name in had_tool if self._planners[name].had_arguments(call)), had_tool[0])
        return min(self._planners, key=lambda name: _rank_misfit(self._planners[name].plan(call)))


def _rank_misfit(plan: PreparedCall) -> tuple[bool, bool]:
    return bool(plan.refusal), bool(plan.faults or plan.ignored)
