"""Holds the baseline and the candidate, and translates cases and calls into the candidate's names."""

from contextlib import suppress

import msgspec

from mcpver.findings.finding import Rename
from mcpver.migrations.declarations import Migrations, Route, Router
from mcpver.rewrite.arguments import RefusedError, add_fixed_arguments, apply_moves, plan_moves, value_at
from mcpver.rewrite.unquoted_paths import format_step, parse_unquoted_path
from mcpver.schema.reading.parameters import Parameters
from mcpver.smoke.offer import ToolOffer
from mcpver.smoke.result import Expectation, ModelCall, PromptsFile, SmokeCase
from mcpver.support.errors import McpverError, did_you_mean
from mcpver.support.json_value import JsonObject, same_json
from mcpver.support.phrasing import join_names, show_value

_NO_TOOL = "none"


class ServerChange:
    """What a model is shown before and after a change, with the renames that were declared for it."""

    def __init__(self, old: ToolOffer, new: ToolOffer, migrations: Migrations) -> None:
        self.old, self.new = old, new
        self._router = Router(migrations, "tool", new.tools)
        self._replacements = {e.tool: e.replacement for e in migrations.deprecate if e.replacement}
        self._routes = {name: self._find_route(name) for name in old.tools}

    @property
    def is_invisible(self) -> bool:
        """Whether the two sides look the same to a model."""
        return same_json(msgspec.to_builtins(self.old), msgspec.to_builtins(self.new))

    @property
    def renames(self) -> tuple[Rename, ...]:
        """The declared renames that lead from a tool of the baseline to one of the candidate."""
        targets = [route.target for route in self._routes.values()]
        return tuple(
            Rename(
                kind="tool",
                old=name,
                new=route.target,
                confidence=1.0,
                merge=targets.count(route.target) > 1,
                declared=True,
                params=route.params,
                constants=route.constants,
            )
            for name, route in self._routes.items()
            if route != Route(name) and route.target in self.new.tools
        )

    def successor(self, old_tool: str) -> str:
        """Returns the candidate's name for a tool of the baseline."""
        return self._routes[old_tool].target

    def forwarded(self, call: ModelCall) -> ModelCall:
        """Translates a call to the baseline into the call that the candidate would get."""
        route = self._routes.get(call.name)
        if route is None:
            # The model made the name up, and must not get credit where the candidate happens to have it.
            return ModelCall("", None)
        with suppress(RefusedError):
            if call.arguments is not None:
                return ModelCall(route.target, _forward_arguments(route, call.arguments))
        return ModelCall(route.target, None)

    def expectations(self, prompts: PromptsFile) -> list[Expectation]:
        """Translates each case. Raises McpverError for one that names an unknown tool or parameter."""
        found = []
        for case in prompts.cases:
            try:
                found.append(self._build_expectation(case))
            except (McpverError, RefusedError) as error:
                raise McpverError(f"{prompts.file}:{case.line}: {error}") from None
        return found

    def _build_expectation(self, case: SmokeCase) -> Expectation:
        served = self.old.tools.keys() | self.new.tools.keys()
        if case.tool is None or (case.tool.lower() == _NO_TOOL and case.tool not in served):
            if case.arguments:
                raise McpverError("the case expects no tool, and so no arguments; take them out")
            return Expectation(case=case, tool=None)
        route = self._find_route(case.tool)
        arguments = _forward_arguments(route, case.arguments)
        old_tools = tuple(
            name
            for name, old_route in self._routes.items()
            if old_route.target == route.target and _agrees_with_fixed(arguments, old_route.constants)
        )
        if route.target not in self.new.tools and not old_tools:
            hint = did_you_mean(case.tool, sorted(served)) or "; correct the case, or delete it"
            raise McpverError(f"neither side has a tool {show_value(case.tool)}{hint}")
        self._check_arguments(case, route, old_tools)
        replacement = self._find_replacement(route.target) or self._find_replacement(case.tool)
        return Expectation(
            case=case,
            tool=route.target,
            arguments=arguments,
            replacement=replacement,
            old_tools=old_tools,
            is_removed=route.target not in self.new.tools and not replacement,
        )

    def _find_replacement(self, tool: str) -> str | None:
        target = self._router.route(self._replacements.get(tool, "")).target
        return target if target in self.new.tools else None

    def _find_route(self, name: str) -> Route:
        route = self._router.route(name)
        if route.target != name or name not in self.new.tools or not route.params:
            return route
        # A parameter that the tool still has, or has again, means itself.
        current = Parameters(self.new.tools[name].schema)
        return Route(name, {old: new for old, new in route.params.items() if not current.has(old)})

    def _check_arguments(self, case: SmokeCase, route: Route, old_tools: tuple[str, ...]) -> None:
        """Refuses a misspelt argument. It would fail on both sides, and so hide every change to the
        others.
        """
        if not case.arguments:
            return
        tools = [self.old.tools[name] for name in old_tools]
        if route.target in self.new.tools:
            tools.append(self.new.tools[route.target])
        declared = [name for tool in tools for name in Parameters(tool.schema).names]
        renamed = {format_step(parse_unquoted_path(path)[0]) for path in route.params}
        for name in case.arguments:
            if declared and name not in declared and name not in renamed:
                hint = did_you_mean(name, declared) or f"; it has {join_names(sorted(set(declared)))}"
                raise McpverError(f"{case.tool} has no parameter {show_value(name)} on either side{hint}")


def _forward_arguments(route: Route, arguments: JsonObject) -> JsonObject:
    return add_fixed_arguments(apply_moves(arguments, plan_moves(route.params), set()), route.constants)


def _agrees_with_fixed(arguments: JsonObject, constants: JsonObject) -> bool:
    """Whether a case's arguments agree with the fixed arguments of one of the tools that were merged."""
    return all(
        same_json(value_at(arguments, parse_unquoted_path(path), value), value)
        for path, value in constants.items()
    )
