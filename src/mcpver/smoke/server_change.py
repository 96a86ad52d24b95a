"""The two sides, and the declared renames that put a case or a call into the candidate's names."""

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
    def __init__(self, old: ToolOffer, new: ToolOffer, migrations: Migrations) -> None:
        self.old, self.new = old, new
        self._router = Router(migrations, "tool", new.tools)
        self._replacements = {e.tool: e.replacement for e in migrations.deprecate if e.replacement}
        self._routes = {name: self._route(name) for name in old.tools}

    @property
    def is_invisible(self) -> bool:
        """A model cannot tell the two sides apart."""
        return same_json(msgspec.to_builtins(self.old), msgspec.to_builtins(self.new))

    @property
    def renames(self) -> tuple[Rename, ...]:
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
        return self._routes[old_tool].target

    def forwarded(self, call: ModelCall) -> ModelCall:
        """A call to the baseline, as the candidate would get it."""
        route = self._routes.get(call.name)
        if route is None:
            # The model made the name up, and must not get credit where the candidate happens to have it.
            return ModelCall("", None)
        with suppress(RefusedError):
            if call.arguments is not None:
                return ModelCall(route.target, _along(route, call.arguments))
        return ModelCall(route.target, None)

    def expectations(self, prompts: PromptsFile) -> list[Expectation]:
        found = []
        for case in prompts.cases:
            try:
                found.append(self._expectation(case))
            except (McpverError, RefusedError) as error:
                raise McpverError(f"{prompts.file}:{case.line}: {error}") from None
        return found

    def _expectation(self, case: SmokeCase) -> Expectation:
        served = self.old.tools.keys() | self.new.tools.keys()
        if case.tool is None or (case.tool.lower() == _NO_TOOL and case.tool not in served):
            if case.arguments:
                raise McpverError("the case expects no tool, and so no arguments; take them out")
            return Expectation(case=case, tool=None)
        route = self._route(case.tool)
        arguments = _along(route, case.arguments)
        old_tools = tuple(
            name
            for name, own in self._routes.items()
            if own.target == route.target and _allows(arguments, own.constants)
        )
        if route.target not in self.new.tools and not old_tools:
            hint = did_you_mean(case.tool, sorted(served)) or "; correct the case, or delete it"
            raise McpverError(f"neither side has a tool {show_value(case.tool)}{hint}")
        self._check_arguments(case, route, old_tools)
        replacement = self._replacement_of(route.target) or self._replacement_of(case.tool)
        return Expectation(
            case=case,
            tool=route.target,
            arguments=arguments,
            replacement=replacement,
            old_tools=old_tools,
            is_gone=route.target not in self.new.tools and not replacement,
        )

    def _replacement_of(self, tool: str) -> str | None:
        target = self._router.route(self._replacements.get(tool, "")).target
        return target if target in self.new.tools else None

    def _route(self, name: str) -> Route:
        route = self._router.route(name)
        if route.target != name or name not in self.new.tools or not route.params:
            return route
        # A parameter that the tool still has, or has again, means itself.
        current = Parameters(self.new.tools[name].schema)
        return Route(name, {old: new for old, new in route.params.items() if not current.has(old)})

    def _check_arguments(self, case: SmokeCase, route: Route, old_tools: tuple[str, ...]) -> None:
        """A misspelt one would fail on both sides, and so hide every change to the others."""
        tools = [self.old.tools[name] for name in old_tools] + [self.new.tools.get(route.target)]
        declared = [
            name for tool in tools if tool and case.arguments for name in Parameters(tool.schema).names
        ]
        renamed = {format_step(parse_unquoted_path(path)[0]) for path in route.params}
        for name in case.arguments:
            if declared and name not in declared and name not in renamed:
                hint = did_you_mean(name, declared) or f"; it has {join_names(sorted(set(declared)))}"
                raise McpverError(f"{case.tool} has no parameter {show_value(name)} on either side{hint}")


def _along(route: Route, arguments: JsonObject) -> JsonObject:
    return add_fixed_arguments(apply_moves(arguments, plan_moves(route.params), set()), route.constants)


def _allows(arguments: JsonObject, constants: JsonObject) -> bool:
    """Of the tools that were merged into one, those whose fixed arguments do not contradict the case."""
    return all(
        same_json(value_at(arguments, parse_unquoted_path(path), value), value)
        for path, value in constants.items()
    )
