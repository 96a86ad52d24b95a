"""Turns one customer's names into the steps that take its calls to the server's names."""

from msgspec import Struct

from mcpver.migrations.declarations import ParameterChange
from mcpver.migrations.declared_paths import read_path
from mcpver.migrations.history import schema_of
from mcpver.migrations.manifest import Manifest
from mcpver.migrations.move_planning import DeclaredMove, MovePlanner
from mcpver.migrations.plan import PlannedStep
from mcpver.migrations.planner import Planner
from mcpver.migrations.steps.moves import MoveValues, Nest, Unnest
from mcpver.migrations.steps.step import Step
from mcpver.rewrite.hidden_names import hide_new_names
from mcpver.support.errors import McpverError, did_you_mean
from mcpver.support.field_path import format_path
from mcpver.support.phrasing import join_names


class PlannedSurface(Struct, frozen=True):
    """One customer's names. The keys are the server's current names of tools."""

    tools: dict[str, str] = {}
    # From the customer's parameters to the server's. Every tool of the surface has an entry.
    steps: dict[str, tuple[PlannedStep, ...]] = {}

    def list_moves(self, tool: str) -> list[Step]:
        """Lists the steps that move a customer's arguments."""
        steps = (planned.step for planned in self.steps.get(tool, ()))
        return [step for step in steps if isinstance(step, MoveValues | Nest | Unnest)]

    def list_steps_back(self, tool: str) -> list[Step]:
        """Lists the steps that take the server's paths to the customer's."""
        return [step.inverse() for step in reversed(self.list_moves(tool))]


def plan_surface(manifest: Manifest, customer: str) -> PlannedSurface:
    """Plans a surface, or raises McpverError if it cannot be served."""
    if customer not in manifest.surfaces:
        hint = did_you_mean(customer, manifest.surfaces) or f"; declare it as [surface.{customer}]"
        raise McpverError(f"there is no surface {customer}{hint}")
    surface, served, planner = (
        manifest.surfaces[customer],
        manifest.served_names("tool"),
        manifest.planner("tool"),
    )
    tools, steps = {}, {}
    for key in surface.tools | surface.params:
        name, shown, pairs = key, surface.tools.get(key, key), surface.params.get(key, {})
        # The gate accepts a pair of names in either order, if the server has only one of the two.
        if planner.plan(key).branches[-1].target not in served and shown in served:
            name, shown, pairs = shown, key, {theirs: ours for ours, theirs in pairs.items()}
        target = planner.plan(name).branches[-1].target
        if shown != target and key in surface.tools:
            tools[target] = shown
        steps[target] = _plan_parameters(planner, name, pairs, customer)
    _refuse_clashes(manifest, customer, tools)
    return PlannedSurface(tools, steps)


def _plan_parameters(
    planner: Planner, name: str, pairs: dict[str, str], customer: str
) -> tuple[PlannedStep, ...]:
    """`pairs` has the customer's name for each of the tool's parameters, which may have been renamed since."""
    branch = planner.plan(name).branches[-1]
    schema = schema_of("tool", planner.history.latest_definition("tool", branch.target))
    declared = []
    for own, theirs in pairs.items():
        current = format_path(branch.find_destination(read_path(own, schema)))
        declared.append(DeclaredMove(current, theirs, ParameterChange(branch.target, own, theirs)))
    # A surface is declared from the server's side, and calls go the other way.
    moves = MovePlanner(schema, None)
    moves.plan(declared)
    if moves.problems:
        _, problem = moves.problems[0]
        raise McpverError(f"on the surface {customer}, {problem}; correct the name")
    steps = []
    for planned in reversed(moves.steps):
        step = planned.step.inverse()
        if isinstance(step, MoveValues):
            _refuse_shared_names(step, customer)
            steps.append(hide_new_names(step, step.moves))
        steps.append(PlannedStep(step, ()))
    return tuple(steps)


def _refuse_shared_names(step: MoveValues, customer: str) -> None:
    names = [format_path(step.parents + move.old) for move in step.moves]
    if clashes := sorted({name for name in names if names.count(name) > 1}):
        raise McpverError(
            f"on the surface {customer}, {join_names(clashes)} would name two parameters; choose another name"
        )


def _refuse_clashes(manifest: Manifest, customer: str, tools: dict[str, str]) -> None:
    taken = manifest.served_names("tool") - tools.keys()
    taken |= {entry.old for entry in manifest.migrations.rename if entry.kind == "tool"}
    names = list(tools.values())
    if clashes := sorted({name for name in names if name in taken or names.count(name) > 1}):
        raise McpverError(
            f"on the surface {customer}, {join_names(clashes)} would name two tools; choose another name"
        )
