"""Says what a branch does to its callers' arguments, and what a call that needs a migration is told."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from mcpver.migrations.declarations import Conversion, MigrationKey, ParameterChange
from mcpver.migrations.history import History, schema_of
from mcpver.migrations.plan import Branch, PlannedStep
from mcpver.migrations.steps.moves import MoveValues, Nest, Unnest, find_destination
from mcpver.migrations.steps.step import Step, ValueStep
from mcpver.migrations.steps.supply import DropValue, FixValue
from mcpver.rewrite import notices
from mcpver.rewrite.schema_checks import find_schema_check
from mcpver.rewrite.view import OldParameter
from mcpver.support.field_path import FieldPath, format_path
from mcpver.support.phrasing import show_value


def find_old_parameters(
    branch: Branch, name: str, history: History, *, shown_name: str = "", to_surface: Sequence[Step] = ()
) -> dict[MigrationKey, OldParameter]:
    """Finds the migrations that a call by `name` may need, with what its caller is then told.

    Of the renamed parameters, only the name's own count: its callers never sent those of a later name.
    `to_surface` takes the server's paths to a customer's.
    """
    found = {}
    applied = [planned for planned in branch.steps if not planned.is_pin_only]
    for index, planned in enumerate(applied):
        for source in planned.sources:
            change = source.migration
            if isinstance(change, ParameterChange) and change.tool == name and source.path:
                later = [*(each.step for each in applied[index:]), *to_surface]
                new = format_path(find_destination(source.path, later), quote=False)
                found[change.key] = _build_renamed_parameter(change, shown_name or name, new)
    for steps in (applied, branch.result_steps):
        for conversion, own_steps in _group_by_conversion(steps):
            parameter = _build_converted_parameter(conversion, own_steps, shown_name or name, history)
            found[conversion.key] = _in_surface_words(parameter, to_surface)
    return found


def _build_renamed_parameter(change: ParameterChange, name: str, new: str) -> OldParameter:
    return OldParameter(
        migration=change,
        path=change.old,
        notice=notices.build_parameter_notice(name, change.old, new, change.sunset),
        refusal=f"The parameter {change.old} has been renamed. Use {new}." if change.retired else "",
    )


def _group_by_conversion(steps: Sequence[PlannedStep]) -> list[tuple[Conversion, list[Step]]]:
    groups: dict[MigrationKey, tuple[Conversion, list[Step]]] = {}
    for planned in steps:
        for source in planned.sources:
            if isinstance(source.migration, Conversion):
                groups.setdefault(source.migration.key, (source.migration, []))[1].append(planned.step)
    return list(groups.values())


def _build_converted_parameter(
    conversion: Conversion, steps: list[Step], name: str, history: History
) -> OldParameter:
    is_of_result = conversion.result is not None
    if is_of_result:
        change = "the result has the form that it had"
        subject = f"the old form of {conversion.path} in the result"
    else:
        change = _describe_conversion(conversion, steps)
        subject = f"the old form of {conversion.path}"
    advice = "Use the tool as it is listed now" if is_of_result else f"Change the call: {change}"
    old = history.definition_before(conversion.kind, conversion.tool, history.position(conversion.since))
    return OldParameter(
        migration=conversion,
        path=conversion.path,
        notice=notices.build_conversion_notice(name, conversion, subject, change),
        refusal=f"{name} no longer supports {subject}. {advice}." if conversion.retired else "",
        is_of_result=is_of_result,
        old_input=find_schema_check(schema_of(conversion.kind, old)),
    )


def _in_surface_words(parameter: OldParameter, to_surface: Sequence[Step]) -> OldParameter:
    """Rewords what a caller is told, so that it has a customer's names for the server's."""
    moves = [move for step in to_surface if isinstance(step, MoveValues) for move in step.moves]
    words = {str(move.old[-1]): str(move.new[-1]) for move in moves}
    notice = parameter.notice
    if not words or parameter.is_of_result or notice is None:
        return parameter

    def reword(text: str) -> str:
        return re.sub(r"[\w-]+", lambda word: words.get(word[0], word[0]), text)

    notice = replace(notice, message=reword(notice.message), parameter=reword(parameter.path))
    if notice.replacement:
        notice = replace(notice, replacement=reword(notice.replacement))
    return replace(parameter, notice=notice, refusal=reword(parameter.refusal))


def _describe_conversion(conversion: Conversion, steps: list[Step]) -> str:
    # One step makes the moves of several migrations.
    parts = [step.describe() for step in steps if not isinstance(step, MoveValues)]
    if any(isinstance(step, MoveValues) for step in steps):
        parts.append(f"{conversion.path} is now {conversion.to}")
    return ", and ".join(parts)


def describe_arguments(steps: list[Step]) -> str:
    """Tells a caller how its arguments change, as in `, with method = "get", id in place of ref`."""
    fixed: dict[FieldPath, str] = {}
    moved: dict[FieldPath, FieldPath] = {}
    others = []
    for index, step in enumerate(steps):
        if isinstance(step, FixValue):
            fixed[find_destination(step.path, steps[index:])] = show_value(step.value)
        elif isinstance(step, Nest):
            others.append(f"its arguments inside {format_path(step.path)}")
        elif isinstance(step, MoveValues):
            for move in step.moves:
                path = step.parents + move.old
                moved.setdefault(
                    find_callers_path(path, steps[:index]), find_destination(path, steps[index:])
                )
    parts = [f"{format_path(path, quote=False)} = {value}" for path, value in fixed.items()]
    parts += [
        f"{format_path(new, quote=False)} in place of {format_path(old, quote=False)}"
        for old, new in moved.items()
        if new != old and new not in fixed
    ]
    parts += others
    return f", with {', '.join(parts)}" if parts else ""


def describe_value_changes(branch: Branch) -> str:
    """Tells a caller who must change its own calls which values change too. It is empty if none does."""
    changes = [step.describe() for step in branch.applied_steps if isinstance(step, ValueStep | DropValue)]
    return f" Its values change too: {'; '.join(changes)}." if changes else ""


def find_callers_path(path: FieldPath, steps: list[Step]) -> FieldPath:
    """Gives the caller's path for the value that is at `path` after the steps."""
    for step in reversed(steps):
        # The members of a dispatcher beside its nested arguments were never the caller's.
        if isinstance(step, MoveValues | Nest):
            path = find_destination(path, [step.inverse()])
    return path


def list_steps_to_undo(branch: Branch, unlisted: Sequence[MigrationKey]) -> tuple[Step, ...]:
    """Lists the steps that a listed schema undoes. Old parameters that are `unlisted` keep their new names."""
    steps: list[Step] = []
    for planned in branch.steps:
        step = planned.step
        if isinstance(step, MoveValues):
            pairs = zip(step.moves, planned.sources, strict=True)
            moves = tuple(move for move, source in pairs if source.migration.key not in unlisted)
            steps.append(MoveValues(step.parents, moves))
        elif isinstance(step, Nest | Unnest | FixValue | ValueStep) and not planned.is_pin_only:
            steps.append(step)
    return tuple(steps)


def converts_values(branch: Branch) -> bool:
    """Whether the branch does more than rename, so that the target's description may mislead its callers."""
    return bool(branch.result_steps) or any(
        isinstance(step, ValueStep | DropValue | Nest | Unnest) for step in branch.applied_steps
    )
