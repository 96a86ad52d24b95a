"""Decides which guessed renames are safe to accept without a person naming them.

An accepted guess decides which tool a call runs, under an alias or a pin.
"""

from collections.abc import Container, Iterable, Iterator
from datetime import date

from msgspec import Struct
from msgspec.structs import replace

from mcpver.diff.contract.hints import compare_hints
from mcpver.diff.contract.prompts import index_as_tools
from mcpver.diff.contract.schemas import compare_schemas
from mcpver.diff.conversions.schema_field import find_parameter
from mcpver.diff.conversions.unit_doubts import doubt_unit
from mcpver.diff.renames.guessed import view_guess
from mcpver.diff.renames.merges import is_saving_tool
from mcpver.diff.renames.profile import ToolProfile, find_action
from mcpver.diff.wording.terms import extract_name_terms
from mcpver.findings.finding import Rename
from mcpver.findings.subject import FindingSubject
from mcpver.migrations.declarations import Conversion, Migration, Mode, NameChange, ParameterChange
from mcpver.protocol.contract import Contract
from mcpver.support.json_value import JsonObject

# Below this, two tools share little more than a topic.
MIN_CONFIDENCE = 0.6


class DoubtfulGuess(Struct, frozen=True):
    """A guessed rename that a person has to declare, and the reason for the doubt."""

    rename: Rename
    reason: str
    # The tool itself is not in doubt, only the new names of its parameters.
    concerns_parameters: bool = False
    # If the doubt is about a unit: the conversion to declare in place of the parameter's rename.
    conversion: Conversion | None = None

    @property
    def subject(self) -> str:
        """Names what is in doubt, for a message."""
        if self.concerns_parameters:
            return f"the new parameter names of {self.rename.old}"
        return f"{self.rename.old} → {self.rename.new}"

    def list_entries(self, mode: Mode) -> list[Migration]:
        """Lists what to declare if it is right."""
        return [self.conversion] if self.conversion else as_migrations([self.rename], mode, None)


def as_migrations(renames: Iterable[Rename], mode: Mode, sunset: date | None) -> list[Migration]:
    """Writes the declarations for the renames that a comparison guessed."""
    entries: list[Migration] = []
    for rename in renames:
        if rename.kind != "tool" and rename.kind != "prompt":
            continue
        if rename.old != rename.new and not rename.declared:
            arguments = (rename.params, rename.constants, rename.when)
            entries.append(NameChange(rename.old, rename.new, mode, rename.kind, *arguments, sunset=sunset))
            continue
        for old in rename.guessed_params:
            entries.append(ParameterChange(rename.new, old, rename.params[old], rename.kind, sunset=sunset))
    return list({entry.key: entry for entry in entries}.values())


def sort_guesses(
    renames: Iterable[Rename], old: Contract, new: Contract, *, is_named: bool = False
) -> tuple[list[Rename], list[DoubtfulGuess]]:
    """Gives the renames that may be accepted, and the guesses that a person has to declare.

    `is_named` says that a person asked for these very guesses. Even then a change of unit is no plain rename.
    """
    old_definitions = {kind: index_as_tools(old, kind) for kind in ("tool", "prompt")}
    new_definitions = {kind: index_as_tools(new, kind) for kind in ("tool", "prompt")}
    safe, doubtful = [], []
    for rename in renames:
        if rename.kind not in old_definitions:
            continue
        old_definition = old_definitions[rename.kind][rename.old]
        new_definition = new_definitions[rename.kind][rename.new]
        unit_doubts = list(_doubt_units(rename, old_definition, new_definition))
        plain = without_parameters(rename, [doubt.rename.guessed_params[0] for doubt in unit_doubts])
        if is_named:
            safe.append(plain)
        elif reason := _doubt_about_successor(plain, old_definition, new_definition):
            doubtful.append(DoubtfulGuess(plain, reason))
        elif reason := _doubt_about_parameters(rename, plain, old_definition, new_definition):
            doubtful.append(DoubtfulGuess(plain, reason, concerns_parameters=True))
            safe.append(without_parameters(plain, plain.guessed_params))
        else:
            safe.append(plain)
        doubtful += unit_doubts
    return safe, doubtful


def _doubt_units(rename: Rename, old: JsonObject, new: JsonObject) -> Iterator[DoubtfulGuess]:
    """Finds the guessed parameters that may be in another unit."""
    if rename.kind != "tool":
        return
    for path in rename.guessed_params:
        new_path = rename.params[path]
        if rescaling := doubt_unit(find_parameter(old, path), find_parameter(new, new_path)):
            yield DoubtfulGuess(
                replace(rename, params={path: new_path}, guessed_params=(path,)),
                rescaling.doubt,
                concerns_parameters=True,
                conversion=Conversion(tool=rename.old, param=path, to=new_path, scale=rescaling.scale),
            )


def _doubt_about_successor(rename: Rename, old: JsonObject, new: JsonObject) -> str | None:
    if rename.old == rename.new or rename.declared:
        return None
    hints = compare_hints(FindingSubject(rename.kind, rename.old), old, new)
    if weakened := [hint.message for hint in hints if hint.rule == "hint-weakened"]:
        return f"{rename.new} is less safe: {', '.join(weakened)}"
    if rename.confidence < MIN_CONFIDENCE:
        return f"the guess is weak (confidence {rename.confidence:.2f})"
    # Many servers give no hints. An argument may select the action, and then the verbs say little.
    if not (rename.constants or rename.when) and _does_something_else(old, new):
        return f"the name or description of {rename.new} speaks of another action"
    return None


def _doubt_about_parameters(rename: Rename, plain: Rename, old: JsonObject, new: JsonObject) -> str | None:
    """Weighs the guesses of `plain`, which is `rename` without the parameters whose unit is in doubt."""
    if not plain.guessed_params:
        return None
    if rename.when:
        old, new = view_guess(replace(rename, params={}), old, new)
    subject = FindingSubject(rename.kind, rename.old, "input")
    declared = without_parameters(rename, plain.guessed_params).params
    schemas = compare_schemas(subject, old.get("inputSchema"), new.get("inputSchema"), declared=declared)
    if schemas.confidence < MIN_CONFIDENCE:
        return f"the guess is weak (confidence {schemas.confidence:.2f})"
    return None


def without_parameters(rename: Rename, paths: Container[str]) -> Rename:
    """Gives the rename without the new names of these parameters."""
    return replace(
        rename,
        params={old: new for old, new in rename.params.items() if old not in paths},
        guessed_params=tuple(old for old in rename.guessed_params if old not in paths),
    )


def _does_something_else(old: JsonObject, new: JsonObject) -> bool:
    old_actions, new_actions = _actions_of(old), _actions_of(new)
    if "delete" in new_actions - old_actions:
        return True
    return bool(old_actions and new_actions) and old_actions.isdisjoint(new_actions)


def _actions_of(definition: JsonObject) -> set[str]:
    """The kinds of action, such as get or delete, in its name and in the first word of its description."""
    profile = ToolProfile(definition)
    first_word = "".join(profile.description.split(maxsplit=1)[:1])
    actions = {action for action in (profile.action, find_action(extract_name_terms(first_word))) if action}
    return actions | {"create", "update"} if is_saving_tool(profile) else actions
