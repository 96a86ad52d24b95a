"""Checks the rename of a tool or prompt, with the arguments that it selects by, maps and sets."""

from collections.abc import Iterator

from mcpver.findings.finding import Finding
from mcpver.migrations.declarations import NameChange
from mcpver.migrations.declared_paths import read_path
from mcpver.migrations.plan import Branch
from mcpver.migrations.proof.paths import find_origin, list_destinations, list_moves, list_origins
from mcpver.migrations.proof.schema_views import apply_leniently
from mcpver.migrations.schema_lookup import accepts_at, declares, is_in_free_form_object, keyword_at
from mcpver.migrations.steps.moves import Nest, find_destination
from mcpver.migrations.steps.select import SelectBranch
from mcpver.migrations.steps.supply import DropValue, FixValue
from mcpver.migrations.steps.value_editing import ABSENT, put_value, split_at_last_wildcard, value_at
from mcpver.release.gate.migration_findings import GateRemedy
from mcpver.release.gate.misfits.context import (
    CORRECT_OR_DELETE,
    MisfitContext,
    has_room_for,
    make_misfit,
    suggest_backdating,
    suggest_edit,
)
from mcpver.schema.reading.parameters import Parameters
from mcpver.support.errors import closest_word
from mcpver.support.field_path import EACH_VALUE, FieldPath, format_path
from mcpver.support.json_value import same_json
from mcpver.support.phrasing import show_value


def check_rename(context: MisfitContext, entry: NameChange) -> Iterator[Finding]:
    """Finds what is wrong with a rename that is not retired."""
    plan = context.plan_with(entry)
    branches = [branch for branch in plan.branches if branch.renames and branch.renames[0].key == entry.key]
    if lost := [branch for branch in branches if branch.is_cycle or branch.target not in context.listed]:
        yield from _explain_missing_target(context, entry, lost[0])
        return
    if entry.old not in context.ever_released and not entry.since and entry.old not in context.new_names:
        remedy = suggest_backdating(entry, "if it is older than the history")
        yield make_misfit(entry, f"is renamed, but no release had such a {context.kind}", remedy, "unknown")
    for branch in branches:
        if not branch.problems:
            yield from _ArgumentCheck(context, entry, branch).find_misfits()


def _explain_missing_target(context: MisfitContext, entry: NameChange, branch: Branch) -> Iterator[Finding]:
    target = branch.target
    if branch.is_cycle:
        yield make_misfit(entry, f"its renames lead in a cycle, back to {target}", CORRECT_OR_DELETE, "cycle")
        return
    if entry.key not in context.released:
        remedy = suggest_edit(entry, to=closest_word(target, context.listed) or "NEW")
    elif entry.mode == "error" and target in context.ever_released:
        return  # Its calls failed before, and the removal of its successor is a finding of its own.
    else:
        remedy = context.suggest_ending(entry)
    yield make_misfit(entry, f"is renamed to {target}, which the server does not list", remedy, target)


class _ArgumentCheck:
    """Checks the arguments of the calls that one rename sends down one branch."""

    def __init__(self, context: MisfitContext, entry: NameChange, branch: Branch) -> None:
        self._context, self._entry, self._branch = context, entry, branch
        self._steps = branch.applied_steps
        self._old, self._new = context.old_schema(entry.old), context.new_schema(branch.target)
        if entry.old in context.in_baseline and not context.pair.is_new(entry):
            # The name outlived its split, so its last definition is not the one that these calls follow.
            self._old = {}
        # These never reach the target.
        self._omitted = [
            path for path, step in list_origins(self._steps) if isinstance(step, DropValue | SelectBranch)
        ]

    def find_misfits(self) -> Iterator[Finding]:
        yield from self._check_selectors()
        yield from self._check_mapped_parameters()
        for index, step in enumerate(self._steps):
            if isinstance(step, FixValue):
                yield from self._check_fixed_argument(step, index)
        if self._old:
            yield from self._check_required_parameters()

    def _check_selectors(self) -> Iterator[Finding]:
        for text, value in self._entry.when.items():
            path = read_path(text, self._old)
            if self._old and not accepts_at(self._old, path, value):
                message = f"selects the calls with {text} = {show_value(value)}, which it never accepted"
                yield make_misfit(self._entry, message, CORRECT_OR_DELETE, ["when", text])

    def _check_mapped_parameters(self) -> Iterator[Finding]:
        entry, target = self._entry, self._branch.target
        for name in entry.params:
            path = _without_last_star(read_path(name, self._old))
            destination = self._branch.find_destination(path)
            if self._old and not declares(self._old, path):
                message = f"maps {name}, which was no parameter of it"
                yield make_misfit(entry, message, CORRECT_OR_DELETE, ["from", name])
            elif entry.params[name] != "*" and self._is_lost(path):
                new_name = format_path(destination, quote=False)
                suggestion = closest_word(new_name, self._list_free_parameters()) or "NEW"
                remedy = suggest_edit(entry, "--map", f"{name}={suggestion}{'' if path else '.*'}")
                message = f"maps {name} to {new_name}, which is no parameter of {target}"
                yield make_misfit(entry, message, remedy, ["to", name])

    def _check_fixed_argument(self, step: FixValue, index: int) -> Iterator[Finding]:
        later = self._steps[index + 1 :]
        path, value = find_destination(step.path, later), step.value
        name = format_path(path, quote=False)
        if not split_at_last_wildcard(path)[0]:
            # A later release may convert it, or drop it.
            value = value_at(apply_leniently(put_value({}, step.path, value), later), path)
        if lost := self._find_overwritten(step, index):
            message = (
                f"sets {name}, which would replace the value that the caller gave as {format_path(lost)}"
            )
            remedy = GateRemedy(f"take {name} out of `set`, or map {format_path(lost)} to another parameter")
            yield make_misfit(self._entry, message, remedy, ["overwrites", name])
        elif not (
            value is ABSENT or accepts_at(self._new, path, value) or is_in_free_form_object(self._new, path)
        ):
            message = f"sets {name} = {show_value(value)}, which {self._branch.target} does not accept"
            yield make_misfit(
                self._entry, message, suggest_edit(self._entry, "--set", f"{name}=VALUE"), ["set", name]
            )

    def _find_overwritten(self, step: FixValue, index: int) -> FieldPath | None:
        """Finds a parameter of the old caller's whose value is at the fixed argument's place by then."""
        earlier = self._steps[:index]
        for origin, destination in list_moves(earlier).items():
            if destination[: len(step.path)] == step.path and origin not in self._omitted:
                return origin
        origin = find_origin(step.path, earlier)
        if not self._context.pair.is_new(self._entry) or origin in self._omitted:
            return None
        only_value = keyword_at(self._old, origin, "enum") or [keyword_at(self._old, origin, "const")]
        if find_destination(origin, earlier) != step.path or same_json(only_value, [step.value]):
            return None
        return origin if declares(self._old, origin) else None

    def _check_required_parameters(self) -> Iterator[Finding]:
        """Finds parameters that the new tool requires, and that a forwarded call would lack."""
        entry = self._entry
        unmapped = [name for name in Parameters(self._old).required if self._is_lost((name,))]
        if entry.mode == "error" and not unmapped:
            return  # Nothing is forwarded, so a required parameter may simply be new.
        free = self._list_free_parameters()
        for name in Parameters(self._new).indispensable:
            if name not in free:
                continue
            if unmapped:
                remedy = suggest_edit(entry, "--map", f"{closest_word(name, unmapped) or unmapped[0]}={name}")
            else:
                remedy = suggest_edit(entry, "--set", f"{name}=VALUE")
            message = f"{self._branch.target} requires {name}, which is left unmapped"
            yield make_misfit(entry, message, remedy, ["required", name])

    def _is_omitted(self, path: FieldPath) -> bool:
        return any(path[: len(omitted)] == omitted for omitted in self._omitted)

    def _is_lost(self, path: FieldPath) -> bool:
        return not self._is_omitted(path) and not has_room_for(self._new, self._branch.find_destination(path))

    def _list_free_parameters(self) -> list[str]:
        """Lists the target's parameters into which nothing goes, so that a remedy can use one without harm."""
        supplied = [*list_moves(self._steps).values()]
        supplied += [path for path, step in list_destinations(self._steps) if not isinstance(step, DropValue)]
        supplied += [step.path for step in self._steps if isinstance(step, Nest)]
        old_paths = [read_path(text, self._old) for text in Parameters(self._old).paths()]
        supplied += [self._branch.find_destination(path) for path in old_paths if not self._is_omitted(path)]
        taken = {path[0] for path in supplied if path}
        return [name for name in Parameters(self._new).names if name not in taken]


def _without_last_star(path: FieldPath) -> FieldPath:
    """`options.*` stands for the members of an object, and `*` for all arguments."""
    return path[:-1] if path[-1:] == (EACH_VALUE,) else path
