"""Decides which guessed renames are safe to accept without a person naming them.

An accepted guess decides which tool a call runs, under an alias or a pin.
"""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from mcpver.diff.contract.callables import index_as_tools
from mcpver.diff.contract.hints import compare_hints
from mcpver.diff.contract.schemas import compare_schemas
from mcpver.diff.renames.profile import ToolProfile, find_action
from mcpver.diff.wording.terms import extract_name_terms
from mcpver.findings.finding import Rename
from mcpver.findings.subject import FindingSubject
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


def sort_guesses(
    renames: Iterable[Rename], old: Contract, new: Contract
) -> tuple[list[Rename], list[DoubtfulGuess]]:
    """Gives the renames that may be accepted, and the guesses that a person has to declare."""
    old_definitions = {kind: index_as_tools(old, kind) for kind in ("tool", "prompt")}
    new_definitions = {kind: index_as_tools(new, kind) for kind in ("tool", "prompt")}
    safe, doubtful = [], []
    for rename in renames:
        if rename.kind not in old_definitions:
            continue
        old_definition = old_definitions[rename.kind][rename.old]
        new_definition = new_definitions[rename.kind][rename.new]
        if reason := _doubt_about_successor(rename, old_definition, new_definition):
            doubtful.append(DoubtfulGuess(rename, reason))
        elif reason := _doubt_about_parameters(rename, old_definition, new_definition):
            doubtful.append(DoubtfulGuess(rename, reason, concerns_parameters=True))
            safe.append(replace(rename, params=_declared_parameters(rename), guessed_params=()))
        else:
            safe.append(rename)
    return safe, doubtful


def _doubt_about_successor(rename: Rename, old: JsonObject, new: JsonObject) -> str | None:
    if rename.old == rename.new or rename.declared:
        return None
    hints = compare_hints(FindingSubject(rename.kind, rename.old), old, new)
    if weakened := [hint.message for hint in hints if hint.rule == "hint-weakened"]:
        return f"{rename.new} is less safe: {', '.join(weakened)}"
    if rename.confidence < MIN_CONFIDENCE:
        return f"the guess is weak (confidence {rename.confidence:.2f})"
    # Many servers give no hints. A fixed argument selects the action, so there the verbs say little.
    if not rename.constants and _does_something_else(old, new):
        return f"the name or description of {rename.new} speaks of another action"
    return None


def _doubt_about_parameters(rename: Rename, old: JsonObject, new: JsonObject) -> str | None:
    if not rename.guessed_params:
        return None
    subject, declared = FindingSubject(rename.kind, rename.old, "input"), _declared_parameters(rename)
    schemas = compare_schemas(subject, old.get("inputSchema"), new.get("inputSchema"), declared=declared)
    if schemas.confidence < MIN_CONFIDENCE:
        return f"the guess is weak (confidence {schemas.confidence:.2f})"
    return None


def _declared_parameters(rename: Rename) -> dict[str, str]:
    return {old: new for old, new in rename.params.items() if old not in rename.guessed_params}


def _does_something_else(old: JsonObject, new: JsonObject) -> bool:
    old_actions, new_actions = _actions_of(old), _actions_of(new)
    if "delete" in new_actions - old_actions:
        return True
    return bool(old_actions and new_actions) and old_actions.isdisjoint(new_actions)


def _actions_of(definition: JsonObject) -> set[str]:
    """The kinds of action, such as get or delete, in its name and in the first word of its description."""
    profile = ToolProfile(definition)
    first_word = "".join(profile.description.split(maxsplit=1)[:1])
    return {action for action in (profile.action, find_action(extract_name_terms(first_word))) if action}
