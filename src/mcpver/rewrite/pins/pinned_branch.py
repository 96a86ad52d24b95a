"""Works out how one branch of a pinned tool or prompt is served, and what it must refuse."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from mcpver.migrations.history import schema_of
from mcpver.migrations.manifest import Signature
from mcpver.migrations.plan import Branch, PlannedStep
from mcpver.migrations.schema_lookup import list_branches
from mcpver.migrations.steps.moves import MoveValues, find_destination
from mcpver.migrations.steps.replace_values import ReplaceValues
from mcpver.migrations.steps.scale import Scale
from mcpver.migrations.steps.step import Step
from mcpver.migrations.units import compare_units, find_unit, find_unit_change
from mcpver.rewrite.hidden_names import hide_new_names
from mcpver.rewrite.old_parameters import find_callers_path
from mcpver.rewrite.pins.defaults import supply_old_defaults
from mcpver.rewrite.pins.drift import ParameterDrift, list_supplied_paths, read_signature_paths, trace_path
from mcpver.rewrite.pins.values import describe_refused_results, describe_refused_values
from mcpver.rewrite.view import PinnedParameters, RefusedPath
from mcpver.support.field_path import EACH_ITEM, FieldPath, format_path
from mcpver.support.json_value import JsonObject, same_json


class KnownDefinition(Struct, frozen=True):
    """What a manifest knows of a tool or prompt in one release. An older manifest has only the signature."""

    kind: str
    name: str
    signature: Signature
    definition: JsonObject | None

    @property
    def input(self) -> JsonObject | None:
        return schema_of(self.kind, self.definition)

    @property
    def output(self) -> JsonObject | None:
        return schema_of(self.kind, self.definition, "outputSchema")

    @property
    def is_free_form(self) -> bool:
        """Whether its schema says nothing of its parameters, so that its callers may have sent any."""
        schema = self.input
        if schema is None or self.signature.params:
            return False
        branches = list_branches(schema, schema)
        return not any("properties" in one or one.get("additionalProperties") is False for one in branches)


class PinnedBranch:
    """One branch of a pinned name's plan, with the steps and refusals that the pin adds."""

    def __init__(self, branch: Branch, old: KnownDefinition, new: KnownDefinition) -> None:
        self._old, self._new = old, new
        self._old_paths = list(read_signature_paths(old.signature).values())
        # Most tools are as they were, and then have no other unit or default.
        is_unchanged = bool(old.input) and not branch.steps and same_json(old.input, new.input)
        self._changed_units = {} if is_unchanged else _find_changed_units(branch, self._old_paths, old, new)
        if old.input and new.input and not is_unchanged:
            paths = [path for path in self._old_paths if path not in self._changed_units]
            branch = supply_old_defaults(branch, paths, old.input, new.input)
        # Where either schema names no parameters, nothing can be said to be lost or added.
        is_comparable = not (old.is_free_form or new.is_free_form)
        unknown = Signature()
        self.drift = (
            ParameterDrift(old.signature, branch, new.signature)
            if is_comparable
            else ParameterDrift(unknown, branch, unknown)
        )
        self._without_hiding = branch
        self.branch = _hide_newer_names(branch, self._old_paths)

    @property
    def has_changed_units(self) -> bool:
        return bool(self._changed_units)

    @property
    def refusal(self) -> str:
        """What every call is told, if none can work."""
        name = self._old.name
        if self.branch.problems:
            _, problem = self.branch.problems[0]
            return f"{name} cannot be served in this version: {problem}."
        if self.drift.has_no_working_call:
            missing = ", ".join(map(format_path, self.drift.added_required))
            return f"{name} cannot be served in this version, because the server now requires {missing}."
        return ""

    def list_refused_paths(self) -> tuple[RefusedPath, ...]:
        """Lists the places at which the server would ignore or misread a value, and those that the pin hides."""
        name, refused = self._old.name, []
        for path in self.drift.lost:
            cause = f"The server no longer has the parameter {format_path(path)} of {name}. Leave it out."
            refused.append(RefusedPath(self.drift.destinations[path], cause))
        for path, change in self._changed_units.items():
            cause = f"The server now reads {format_path(path)} of {name} in another unit ({change})."
            refused.append(RefusedPath(self.branch.find_destination(path), f"{cause} The call was not made."))
        for path in self.drift.added:
            refused.append(RefusedPath(path, f"{name} has no parameter {path[-1]} in this version."))
        return tuple(refused)

    def list_parameters(self, older: set[str], retired: set[str]) -> PinnedParameters | None:
        """`older` are names that were old and still worked in the pinned release, and `retired` no longer work."""
        if self._old.is_free_form:
            return None
        own = {str(path[0]) for path in self._old_paths}
        steps = self._without_hiding.applied_steps
        mentioned = retired | {str(path[0]) for path in list_supplied_paths(steps) if len(path) == 1}
        for step in steps:
            if isinstance(step, MoveValues) and not step.parents:
                mentioned |= {str(path[0]) for move in step.moves for path in (move.old, move.new)}
        return PinnedParameters(
            listed=frozenset(own - {str(path[0]) for path in self.drift.lost if len(path) == 1}),
            accepted=frozenset(own | older),
            hidden=frozenset(mentioned - own - older),
            fixed=frozenset(str(path[0]) for path in self.branch.fixed_arguments() if len(path) == 1),
        )

    def describe_lost(self) -> list[str]:
        return [f"{self._old.name} has lost the parameter {_show(path)}" for path in self.drift.lost]

    def describe_made_required(self) -> list[str]:
        paths = self.drift.made_required
        return [f"{self._old.name} now requires {_show(path)}, which was optional" for path in paths]

    def describe_unservable(self) -> list[str]:
        """Describes what leaves this branch, or an object in its arguments, with no working call."""
        name = self._old.name
        missing = [
            f"{name} now requires {_show(path)}, which its callers lack" for path in self.drift.added_required
        ]
        return missing + [f"in {name}, {problem}" for _, problem in self.branch.problems]

    def describe_refused_values(self) -> Iterator[str]:
        """Describes the values and results that are refused, although their parameters and fields remain."""
        old, new = self._old, self._new
        for path, change in self._changed_units.items():
            yield f"{old.name} now takes {_show(path)} in another unit ({change}), and no conversion is declared"
        if old.input and new.input and not old.is_free_form:
            yield from describe_refused_values(old.name, self._without_hiding, old.input, new.input)
        if old.output and new.definition:
            yield from describe_refused_results(old.name, self._without_hiding, old.output, new.output)


def _show(path: FieldPath) -> str:
    return format_path(path, quote=False)


def _find_changed_units(
    branch: Branch, paths: list[FieldPath], old: KnownDefinition, new: KnownDefinition
) -> dict[FieldPath, str]:
    """Finds the parameters whose name or description shows another unit, and that no step scales."""
    steps = branch.applied_steps
    converted = {
        find_callers_path(step.path, steps[:index])
        for index, step in enumerate(steps)
        if isinstance(step, Scale | ReplaceValues)
    }
    # The items of a list are converted, and its name shows their unit.
    converted |= {path[:-1] for path in converted if path[-1:] == (EACH_ITEM,)}
    changed = {}
    for path in paths:
        destination = trace_path(path, steps)
        if not destination or path in converted:
            continue
        if old.input and new.input:
            change = find_unit_change(old.input, path, new.input, destination)
        else:
            change = compare_units(find_unit(str(path[-1])), find_unit(str(destination[-1])))
        if change:
            changed[path] = f"{change.new.name} in place of {change.old.name}"
    return changed


def _hide_newer_names(branch: Branch, old_paths: list[FieldPath]) -> Branch:
    """Refuses each name that a move gives, unless the pinned release itself had a parameter of that name."""
    steps: list[PlannedStep] = []
    earlier: list[Step] = []
    for planned in branch.steps:
        step = planned.step
        if isinstance(step, MoveValues):
            known = {find_destination(path, earlier) for path in old_paths}
            hidden = tuple(
                move for move in step.moves if step.parents + move.new not in known and not move.overwrites
            )
            if hidden:
                steps.append(hide_new_names(step, hidden))
        steps.append(planned)
        earlier.append(step)
    return replace(branch, steps=tuple(steps))
