"""Where a recorded call goes now, what the schema makes of it, and whether it may be executed."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cache

from msgspec import Struct

from mcpver.config.tables import ReplayConfig
from mcpver.diff.acceptance.limits import sanitize_name
from mcpver.migrations.manifest import Manifest
from mcpver.protocol.contract import Contract
from mcpver.protocol.recorded_call import NOT_READ_ONLY, RecordedCall
from mcpver.replay.transcripts.formats.reader import INTERACTIVE
from mcpver.rewrite.aliases import build_current_view
from mcpver.rewrite.calls import resolve_call
from mcpver.rewrite.catalogue import Catalogue
from mcpver.rewrite.view import NameView
from mcpver.schema.reading.value_errors import ValueChecker, ValueFault
from mcpver.support.field_path import FieldPath
from mcpver.support.json_value import JsonObject, as_object

NOT_READ_ONLY_BEFORE = f"{NOT_READ_ONLY} in the baseline"
SKIPPED = "named by --skip"
UNSERVED = "no longer served"
MAY_WRITE = (NOT_READ_ONLY, NOT_READ_ONLY_BEFORE, SKIPPED)


class PreparedCall(Struct, gc=False):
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


class CallPlanner:
    def __init__(
        self,
        candidate: Contract,
        baseline: Contract | None,
        manifest: Manifest | None,
        options: ReplayConfig,
        *,
        maps: bool,
    ) -> None:
        """With `maps`, the migrations are applied here. Otherwise they are those that the server applies itself."""
        self.tools = candidate.callables("tool")
        self.former_tools = baseline.callables("tool") if baseline else None
        self._options, self._maps = options, maps
        self._view = build_current_view(manifest) if manifest else NameView([])
        self._catalogue = Catalogue(self._view)
        self._catalogue.note("tool", list(candidate.tools), is_first=True)
        known = [*(self.former_tools or ()), *(name for _, name in self._view.entries), *self.tools]
        # Clients respell a name that has a dot or a slash.
        self._spellings = {sanitize_name(name): name for name in known} | {name: name for name in known}
        self._checkers: dict[tuple[str, bool], ValueChecker] = {}
        self._obstacle = cache(self._find_obstacle)
        self._of_customers = {
            (surface.tools.get(own, own), own)
            for surface in (manifest.surfaces.values() if manifest else ())
            for own in surface.tools | surface.params
        }

    def target_to_execute(self, name: str, forwarded: str | None) -> str | None:
        """The server's tool that a call by this name would run."""
        start = forwarded if forwarded and self._needs_forwarding(name, forwarded) else self._spelled(name)
        entry = self._view.entries.get(("tool", start))
        target = resolve_call(self._view, self._catalogue, "tool", start, {}).target
        is_refused = entry and entry.refusal and ("tool", start) not in self._catalogue.shadowed
        return None if is_refused or self._obstacle(name, start, target) else target

    def only_reads(self, target: str) -> bool:
        return _is_read_only(self.tools.get(target, {}))

    def plan(self, call: RecordedCall) -> PreparedCall:
        name, arguments = self._spelled(call.name), call.arguments
        if call.forwarded and self._needs_forwarding(name, call.forwarded[0]):
            name, arguments = call.forwarded
        routed = resolve_call(self._view, self._catalogue, "tool", name, arguments)
        target, forwarded = routed.target, as_object(routed.forwarded)
        plan = (
            PreparedCall(target, forwarded, target) if self._maps else PreparedCall(name, arguments, target)
        )
        plan.obstacle = call.obstacle or self._obstacle(call.name, name, target)
        if routed.refusal:
            plan.obstacle, plan.refusal = (
                call.obstacle or UNSERVED,
                f"the migrations refuse it: {routed.refusal}",
            )
        elif target not in self.tools:
            plan.refusal = f"{'the tool' if target == name else f'its successor {target}'} is not listed"
        elif call.obstacle in ("", INTERACTIVE):
            self._check(plan, name, arguments, forwarded)
        return plan

    def _spelled(self, name: str) -> str:
        return self._spellings.get(name, name)

    def _needs_forwarding(self, name: str, forwarded: str) -> bool:
        """Whether to send what the recording proxy sent. Migrations that are given must serve the caller's form."""
        if self._maps or ("tool", name) in self._view.entries:
            return (name, forwarded) in self._of_customers
        return forwarded in self.tools or name not in self.tools

    def _check(self, plan: PreparedCall, name: str, arguments: JsonObject, forwarded: JsonObject) -> None:
        checker = self._checker(plan.target, is_former=False)
        plan.is_checked = True
        plan.faults, plan.ignored = checker.faults(forwarded), checker.undeclared(forwarded)
        if (plan.faults or plan.ignored) and self.former_tools and name in self.former_tools:
            # Servers let pass some calls that their own schemas refuse. That is no change.
            former = self._checker(name, is_former=True)
            old_faults, old_ignored = former.faults(arguments), former.undeclared(arguments)
            plan.faults = [fault for fault in plan.faults if fault not in old_faults]
            plan.ignored = [path for path in plan.ignored if path not in old_ignored]
            plan.has_baseline = True
        plan.ignored = [path for path in plan.ignored if all(fault.path != path for fault in plan.faults)]

    def _checker(self, name: str, *, is_former: bool) -> ValueChecker:
        if (name, is_former) not in self._checkers:
            tools = self.former_tools if is_former and self.former_tools else self.tools
            self._checkers[name, is_former] = ValueChecker(tools[name].get("inputSchema"))
        return self._checkers[name, is_former]

    def _find_obstacle(self, *names: str) -> str:
        """The names are those of one call, from the recorded one to the server's."""
        tool = self.tools.get(names[-1])
        if _matches(names, self._options.skip):
            return SKIPPED
        if tool and as_object(tool.get("execution")).get("taskSupport") == "required":
            return "it runs only as a task"
        if _matches(names, self._options.allow_writes):
            return ""
        if tool is None:
            return UNSERVED
        if not _is_read_only(tool):
            return NOT_READ_ONLY
        if self.former_tools is None:
            return ""
        former = [self.former_tools[name] for name in names if name in self.former_tools]
        return "" if former and all(map(_is_read_only, former)) else NOT_READ_ONLY_BEFORE


def _is_read_only(tool: JsonObject) -> bool:
    return as_object(tool.get("annotations")).get("readOnlyHint") is True


def _matches(names: Iterable[str], patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for name in names for pattern in patterns)
