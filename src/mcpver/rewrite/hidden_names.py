"""Keeps the callers of a pin or a surface from the server's own names for their parameters.

Case is ignored throughout, because Go and .NET servers match keys that way.
"""

from mcpver.migrations.plan import PlannedStep
from mcpver.migrations.steps.moves import Move, MoveValues
from mcpver.migrations.steps.step import CannotConvertError, Step
from mcpver.migrations.steps.value_editing import edit_values, remove_value
from mcpver.support.field_path import EACH_ITEM, EACH_VALUE, FieldPath, format_path
from mcpver.support.json_value import Json, JsonObject


class RefuseHiddenNames(Step, frozen=True):
    """Runs just before `step`, and refuses a call that already uses the new name of a `hidden` move."""

    step: MoveValues
    hidden: tuple[Move, ...]

    def apply(self, value: Json) -> Json:
        # A new name may also be another move's old one, which callers do send.
        rest = edit_values(value, self.step.parents, self._without_old_names)
        for move in self.hidden:
            old, new = self.step.parents + move.old, self.step.parents + move.new
            if contains_path(rest, new):
                raise CannotConvertError(
                    f"There is no parameter {format_path(new)} here. Use {format_path(old)}."
                )
        return value

    def convert_schema(self, schema: JsonObject) -> JsonObject:
        return schema

    def _without_old_names(self, holder: Json) -> Json:
        for move in self.step.moves:
            holder = remove_value(holder, move.old)
        return holder


def hide_new_names(step: MoveValues, hidden: tuple[Move, ...]) -> PlannedStep:
    """Gives the step that goes before `step`, so that callers cannot use the new names of some of its moves."""
    return PlannedStep(RefuseHiddenNames(step, hidden), ())


def list_shown_words(steps: list[Step]) -> dict[str, str]:
    """Gives each hidden name with the name that callers use for it, for the rewording of descriptions."""
    words: dict[str, str] = {}
    for step in steps:
        if isinstance(step, RefuseHiddenNames):
            olds = {str(move.new[-1]): str(move.old[-1]) for move in step.hidden}
            words |= {new: words.get(old, old) for new, old in olds.items()}
    return words


def contains_path(value: Json, path: FieldPath) -> bool:
    """Whether a value has anything at a path, in any case of letters."""
    if not path:
        return True
    members: list[Json] = []
    if isinstance(value, list) and path[0] == EACH_ITEM:
        members = value
    elif isinstance(value, dict) and path[0] == EACH_VALUE:
        members = list(value.values())
    elif isinstance(value, dict) and isinstance(path[0], str):
        name = path[0].casefold()
        members = [member for key, member in value.items() if key.casefold() == name]
    return any(contains_path(member, path[1:]) for member in members)
