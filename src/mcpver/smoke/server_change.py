"""Holds the baseline and the candidate, and translates cases and calls into the candidate's terms."""

import msgspec
from msgspec.structs import replace

from mcpver.findings.finding import Rename
from mcpver.migrations.baseline_planner import BaselinePlanner
from mcpver.migrations.branch_summary import list_fixed_arguments, list_moved_paths, list_selectors
from mcpver.migrations.declarations import Migrations
from mcpver.migrations.plan import Branch, Plan
from mcpver.migrations.steps.value_editing import ABSENT, put_value, value_at
from mcpver.schema.reading.parameters import Parameters
from mcpver.smoke.offer import ToolOffer
from mcpver.smoke.result import Expectation, ModelCall, PromptsFile, SmokeCase
from mcpver.support.errors import McpverError, did_you_mean
from mcpver.support.json_value import JsonObject, same_json
from mcpver.support.phrasing import join_names, show_value

_NO_TOOL = "none"


class ServerChange:
    """What a model is shown before and after a change, with the migrations that were declared for it."""

    def __init__(
        self, old: ToolOffer, new: ToolOffer, migrations: Migrations, release: str | None = None
    ) -> None:
        """`release` is the baseline's version, if it is known."""
        self.old, self.new = old, new
        # A case gives only the arguments that matter to it, so nothing is supplied for the others.
        conversions = tuple(entry for entry in migrations.convert if not entry.is_fill)
        self._planner = BaselinePlanner(
            replace(migrations, convert=conversions), _list_definitions(old), _list_definitions(new), release
        )
        self._replacements = {e.tool: e.replacement for e in migrations.deprecate if e.replacement}
        self._plans = {name: self._planner.plan_for_baseline(name) for name in old.tools}

    @property
    def is_invisible(self) -> bool:
        """Whether the two sides look the same to a model."""
        return same_json(msgspec.to_builtins(self.old), msgspec.to_builtins(self.new))

    @property
    def renames(self) -> tuple[Rename, ...]:
        """The declared renames that lead from a tool of the baseline to one of the candidate."""
        targets = [target for plan in self._plans.values() for target in plan.targets]
        renames = []
        for name, plan in self._plans.items():
            for branch in plan.branches:
                moved = list_moved_paths(branch)
                if branch.target in self.new.tools and (branch.target != name or moved):
                    renames.append(
                        Rename(
                            kind="tool",
                            old=name,
                            new=branch.target,
                            confidence=1.0,
                            merge=targets.count(branch.target) > 1,
                            declared=True,
                            params=moved,
                            constants=list_fixed_arguments(branch),
                            when=list_selectors(branch),
                        )
                    )
        return tuple(renames)

    def successors(self, old_tool: str) -> list[str]:
        """Returns the candidate's names for a tool of the baseline. Only a split has several."""
        return self._plans[old_tool].targets

    def forwarded(self, call: ModelCall) -> ModelCall:
        """Translates a call to the baseline into the call that the candidate would get."""
        plan = self._plans.get(call.name)
        converted = plan.convert_call(call.arguments or {}) if plan else None
        if converted is None or converted.branch is None:
            # The model made the name or the operation up, and must not get credit where the candidate has it.
            return ModelCall("", None)
        if call.arguments is None or converted.refusal:
            return ModelCall(converted.branch.target, None)
        return ModelCall(converted.branch.target, converted.arguments)

    def expectations(self, prompts: PromptsFile) -> list[Expectation]:
        """Translates each case. Raises McpverError for one that names an unknown tool or parameter."""
        found = []
        for case in prompts.cases:
            try:
                found.append(self._build_expectation(case))
            except McpverError as error:
                raise McpverError(f"{prompts.file}:{case.line}: {error}") from None
        return found

    def _build_expectation(self, case: SmokeCase) -> Expectation:
        served = self.old.tools.keys() | self.new.tools.keys()
        if case.tool is None or (case.tool.lower() == _NO_TOOL and case.tool not in served):
            if case.arguments:
                raise McpverError("the case expects no tool, and so no arguments; take them out")
            return Expectation(case=case, tool=None)
        plan = self._choose_plan(case.tool, case.arguments)
        (target, arguments), *other_parts = _convert_case(plan, case.arguments).items()
        old_tools = tuple(name for name in self._plans if self._leads_to(name, target, arguments))
        if target not in self.new.tools and not old_tools:
            hint = did_you_mean(case.tool, sorted(served)) or "; correct the case, or delete it"
            raise McpverError(f"neither side has a tool {show_value(case.tool)}{hint}")
        self._check_arguments(case, plan, old_tools)
        replacement = self._find_replacement(target) or self._find_replacement(case.tool)
        return Expectation(
            case=case,
            tool=target,
            arguments=arguments,
            other_parts=dict(other_parts),
            replacement=replacement,
            old_tools=old_tools,
            is_removed=target not in self.new.tools and not replacement,
        )

    def _choose_plan(self, tool: str, arguments: JsonObject) -> Plan:
        """A case is in the baseline's terms if it can be. Any other is converted as far as it shows its age."""
        if tool in self.old.tools and arguments.keys() <= set(Parameters(self.old.tools[tool].schema).names):
            return self._plans[tool]
        return self._planner.plan_for_anyone(tool)

    def _leads_to(self, old_tool: str, target: str, arguments: JsonObject) -> bool:
        """Whether a call of the baseline's tool can become this one. Fixed arguments tell merged tools apart."""
        return any(
            branch.target == target and _agrees_with_fixed(arguments, branch)
            for branch in self._plans[old_tool].branches
        )

    def _find_replacement(self, tool: str) -> str | None:
        targets = self._planner.plan_for_anyone(self._replacements.get(tool, "")).targets
        return next((target for target in targets if target in self.new.tools), None)

    def _check_arguments(self, case: SmokeCase, plan: Plan, old_tools: tuple[str, ...]) -> None:
        """Refuses a misspelt argument. It would fail on both sides, and so hide every change to the others."""
        if not case.arguments:
            return
        tools = [self.old.tools[name] for name in old_tools]
        tools += [self.new.tools[name] for name in plan.targets if name in self.new.tools]
        declared = [name for tool in tools for name in Parameters(tool.schema).names]
        for name in case.arguments:
            if declared and name not in declared and not _is_migrated(plan, name):
                hint = did_you_mean(name, declared) or f"; it has {join_names(sorted(set(declared)))}"
                raise McpverError(f"{case.tool} has no parameter {show_value(name)} on either side{hint}")


def _list_definitions(offer: ToolOffer) -> dict[str, JsonObject]:
    return {name: {"name": name, "inputSchema": tool.schema} for name, tool in offer.tools.items()}


def _convert_case(plan: Plan, arguments: JsonObject) -> dict[str, JsonObject]:
    """Gives the expected arguments by tool. A case that does not select a part of a split may reach any."""
    expected: dict[str, JsonObject] = {}
    for branch in plan.branches:
        selecting = arguments
        for condition in branch.conditions:
            if value_at(selecting, condition.path) is ABSENT:
                selecting = put_value(selecting, condition.path, condition.value)
        converted = replace(plan, branches=(branch,)).convert_call(selecting)
        if converted.branch is None:
            continue
        if converted.refusal:
            raise McpverError(converted.refusal)
        # The empty object that a dispatcher gets is nothing that the case asked for.
        kept = {name: value for name, value in converted.arguments.items() if arguments or value != {}}
        expected.setdefault(branch.target, kept)
        if selecting is arguments:
            break
    if not expected:
        raise McpverError(plan.convert_call(arguments).refusal)
    return expected


def _is_migrated(plan: Plan, name: str) -> bool:
    """Whether a migration moves this argument or selects by it, which shows that it once existed."""
    for branch in plan.branches:
        paths = [condition.path for condition in branch.conditions]
        paths += [source.path for step in branch.steps for source in step.sources if source.path]
        if any(path[0] == name for path in paths):
            return True
    return False


def _agrees_with_fixed(arguments: JsonObject, branch: Branch) -> bool:
    """Whether a case's arguments agree with the fixed arguments of one of the tools that were merged."""
    for path, fixed in branch.fixed_arguments().items():
        given = value_at(arguments, path)
        if given is not ABSENT and not same_json(given, fixed):
            return False
    return True
