"""Decides where a recorded call goes now, whether the schema accepts it, and whether it may be executed."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cache

from msgspec import Struct

from mcpver.config.tables import ReplayConfig
from mcpver.migrations.baseline_planner import BaselinePlanner
from mcpver.migrations.declarations import Migrations
from mcpver.migrations.manifest import Manifest
from mcpver.migrations.plan import Branch, ConvertedCall, Plan
from mcpver.protocol.contract import DEFAULT_PROFILE, Contract
from mcpver.protocol.meta_keys import remove_runtime_changes
from mcpver.replay.recorded_call import INTERACTIVE, RecordedCall
from mcpver.replay.result import NOT_READ_ONLY, NOT_READ_ONLY_IN_BASELINE
from mcpver.replay.runner.spellings import map_spellings
from mcpver.rewrite.aliases import build_current_view
from mcpver.rewrite.calls import resolve_call
from mcpver.rewrite.catalogue import Catalogue
from mcpver.rewrite.view import NameView
from mcpver.schema.reading.value_errors import ValueChecker, ValueFault
from mcpver.support.field_path import FieldPath
from mcpver.support.json_value import Json, JsonObject, as_object

# Reasons why a call is not executed. They appear in reports.
SKIPPED = "named by --skip"
UNSERVED = "no longer served"
AMBIGUOUS = "the client spells several tools in this way"
UNCONVERTIBLE = "its arguments cannot be converted"
MAY_WRITE = (NOT_READ_ONLY, NOT_READ_ONLY_IN_BASELINE, SKIPPED)


class PreparedCall(Struct, gc=False):
    """A recorded call as it would be sent now, and what the input schema says about it."""

    # What is sent, and the server's own tool that it reaches.
    name: str
    arguments: JsonObject
    target: str
    # Why it is not executed.
    obstacle: str = ""
    # Why the server would not take it at all.
    refusal: str = ""
    is_checked: bool = False
    faults: list[ValueFault] = []
    ignored: list[FieldPath] = []
    # The baseline is known, so the faults and the ignored arguments are new.
    has_baseline: bool = False
    # The way that the call goes, if replay itself must take the result back along it.
    result_branch: Branch | None = None
    # What the server's answer must conform to, and what describes the result in the recorded form.
    answer_schema: Json = None
    recorded_schema: Json = None
    # The profile of the server that gets it.
    profile: str = DEFAULT_PROFILE


class CallPlanner:
    """Runs each recorded call through its plan, checks its arguments, and decides whether it may run."""

    def __init__(
        self,
        candidate: Contract,
        baseline: Contract | None,
        manifest: Manifest | None,
        options: ReplayConfig,
        *,
        applies_migrations: bool,
        release: str | None = None,
    ) -> None:
        """With `applies_migrations`, the planner converts each call. Otherwise the server does that itself.

        `release` is the baseline's version, if it is known. The recorded calls are then its callers'.
        """
        self.tools = candidate.callables("tool")
        self.old_tools = baseline.callables("tool") if baseline else None
        self._options, self._applies_migrations = options, applies_migrations
        self._plans = BaselinePlanner(
            manifest.migrations if manifest else Migrations(),
            self.old_tools or {},
            remove_runtime_changes(candidate).callables("tool") if manifest else self.tools,
            # A server that converts calls itself does not know which release they were recorded on.
            release if applies_migrations else None,
            manifest,
        )
        self._view = build_current_view(manifest) if manifest else NameView([])
        self._catalogue = Catalogue(self._view)
        self._catalogue.note("tool", list(candidate.tools), is_first=True)
        self._spellings = map_spellings(
            self.old_tools or (), [name for _, name in self._view.entries], self.tools
        )
        self._checkers: dict[tuple[str, bool], ValueChecker] = {}
        self._obstacle = cache(self._find_obstacle)
        self._surface_names = _list_surface_names(manifest) if manifest else set()

    def list_targets_to_execute(self, name: str, forwarded: str | None) -> list[str]:
        """The server's tools that calls by this name may run. Only a split has several."""
        start = self._restore_spelling(name)
        if forwarded and self._needs_forwarding(start, forwarded, {}):
            start = forwarded
        return [
            branch.target
            for branch in self._plans.plan_for_baseline(start).branches
            if not _has_ended(branch) and not self._obstacle(name, start, branch.target)
        ]

    def only_reads(self, target: str) -> bool:
        """Whether the server marks this tool as read-only."""
        return _is_read_only(self.tools.get(target, {}))

    def had_tool(self, call: RecordedCall) -> bool:
        """Whether the baseline lists the tool that was called."""
        return self._restore_spelling(call.name) in (self.old_tools or {})

    def had_arguments(self, call: RecordedCall) -> bool:
        """Whether the baseline's tool, which must exist, declares and accepts the call's arguments."""
        checker = self._get_checker(self._restore_spelling(call.name), is_old=True)
        return not checker.faults(call.arguments) and not checker.undeclared(call.arguments)

    def plan(self, call: RecordedCall) -> PreparedCall:
        """Prepares one call. Nothing is sent."""
        if len(self._spellings.get(call.name, ())) > 1:
            return PreparedCall(call.name, call.arguments, call.name, obstacle=call.obstacle or AMBIGUOUS)
        name, arguments = self._restore_spelling(call.name), call.arguments
        if call.forwarded and self._needs_forwarding(name, call.forwarded[0], arguments):
            name, arguments = call.forwarded
        migration_plan = self._plans.plan_for_baseline(name)
        converted = migration_plan.convert_call(arguments)
        target, forwarded = converted.branch.target if converted.branch else name, converted.arguments
        plan = (
            PreparedCall(target, forwarded, target)
            if self._applies_migrations
            else PreparedCall(name, arguments, target)
        )
        self._choose_output_schemas(plan, migration_plan, converted.branch)
        plan.obstacle = call.obstacle or self._obstacle(call.name, name, target)
        if ending := self._explain_ending(name, arguments, converted):
            plan.obstacle = call.obstacle or UNSERVED
            plan.refusal = f"the migrations refuse it: {ending}"
        elif converted.refusal:
            plan.obstacle = call.obstacle or UNCONVERTIBLE
            plan.refusal = f"the migrations refuse it: {converted.refusal}"
        elif target not in self.tools:
            missing = "the tool" if target == name else f"its successor {target}"
            plan.refusal = f"{missing} is not listed"
        elif call.obstacle in ("", INTERACTIVE):
            self._check_arguments(plan, name, arguments, forwarded)
        return plan

    def _explain_ending(self, name: str, arguments: JsonObject, converted: ConvertedCall) -> str:
        """Gives the error that the runtime has for a name or parameter that is no longer forwarded, or ""."""
        has_ended = converted.branch is not None and _has_ended(converted.branch)
        if has_ended or any(migration.retired for migration in converted.used):
            return resolve_call(self._view, self._catalogue, "tool", name, arguments).refusal
        return ""

    def _choose_output_schemas(self, plan: PreparedCall, migration_plan: Plan, branch: Branch | None) -> None:
        plan.answer_schema = plan.recorded_schema = self.tools.get(plan.target, {}).get("outputSchema")
        converts_results = branch is not None and bool(branch.result_steps)
        if converts_results or len(migration_plan.branches) > 1:
            plan.recorded_schema = (self.old_tools or {}).get(migration_plan.name, {}).get("outputSchema")
        if converts_results and self._applies_migrations:
            plan.result_branch = branch
        elif converts_results:
            plan.answer_schema = self.tools.get(plan.name, {}).get("outputSchema")

    def _restore_spelling(self, name: str) -> str:
        meanings = self._spellings.get(name, [])
        return meanings[0] if len(meanings) == 1 else name

    def _needs_forwarding(self, name: str, forwarded: str, arguments: JsonObject) -> bool:
        """Whether to send what the recording proxy sent. Migrations that are given must serve the caller's form."""
        if self._applies_migrations or ("tool", name) in self._view.entries:
            return (name, forwarded) in self._surface_names or self._is_recorded_converted(name, arguments)
        return forwarded in self.tools or name not in self.tools

    def _is_recorded_converted(self, name: str, arguments: JsonObject) -> bool:
        """Whether only the forwarded form of a call can be compared, provided that the caller's is still served.

        A recording has the server's own result, and does not say which pin its caller had.
        """
        plan = self._plans.plan_for_anyone(name)
        if not any(branch.result_steps or branch.pin_only for branch in plan.branches):
            return False
        return not self._explain_ending(name, arguments, plan.convert_call(arguments))

    def _check_arguments(
        self, plan: PreparedCall, name: str, arguments: JsonObject, forwarded: JsonObject
    ) -> None:
        checker = self._get_checker(plan.target, is_old=False)
        plan.is_checked = True
        plan.faults, plan.ignored = checker.faults(forwarded), checker.undeclared(forwarded)
        if (plan.faults or plan.ignored) and self.old_tools and name in self.old_tools:
            # Servers let pass some calls that their own schemas refuse. That is no change.
            old = self._get_checker(name, is_old=True)
            old_faults, old_ignored = old.faults(arguments), old.undeclared(arguments)
            plan.faults = [fault for fault in plan.faults if fault not in old_faults]
            plan.ignored = [path for path in plan.ignored if path not in old_ignored]
            plan.has_baseline = True
        plan.ignored = [path for path in plan.ignored if all(fault.path != path for fault in plan.faults)]

    def _get_checker(self, name: str, *, is_old: bool) -> ValueChecker:
        if (name, is_old) not in self._checkers:
            tools = self.old_tools if is_old and self.old_tools else self.tools
            self._checkers[name, is_old] = ValueChecker(tools[name].get("inputSchema"))
        return self._checkers[name, is_old]

    def _find_obstacle(self, *names: str) -> str:
        """Says why a call may not run, or "" if it may. `names` go from the recorded name to the server's."""
        tool = self.tools.get(names[-1])
        if _matches_any(names, self._options.skip):
            return SKIPPED
        if tool and as_object(tool.get("execution")).get("taskSupport") == "required":
            return "it runs only as a task"
        if _matches_any(names, self._options.allow_writes):
            return ""
        if tool is None:
            return UNSERVED
        if not _is_read_only(tool):
            return NOT_READ_ONLY
        if self.old_tools is None:
            return ""
        old = [self.old_tools[name] for name in names if name in self.old_tools]
        return "" if old and all(map(_is_read_only, old)) else NOT_READ_ONLY_IN_BASELINE


def _has_ended(branch: Branch) -> bool:
    """Whether the name that was called only answers with an error."""
    return any(rename.retired or rename.mode == "error" for rename in branch.renames[:1])


def _is_read_only(tool: JsonObject) -> bool:
    return as_object(tool.get("annotations")).get("readOnlyHint") is True


def _matches_any(names: Iterable[str], patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for name in names for pattern in patterns)


def _list_surface_names(manifest: Manifest) -> set[tuple[str, str]]:
    """(The name that a surface shows, the server's name) for each tool that a surface changes."""
    names = set()
    for surface in manifest.surfaces.values():
        for tool in surface.tools | surface.params:
            names.add((surface.tools.get(tool, tool), tool))
    return names
