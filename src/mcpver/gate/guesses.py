"""Decides which guessed renames are safe to accept without a person naming them.

An accepted guess decides which tool a call runs, under an alias or a pin.
"""

from collections.abc import Iterable

from msgspec import Struct

from mcpver.comparison.callables import definitions_of
from mcpver.comparison.hints import compare_hints
from mcpver.comparison.profile import Profile, action_of
from mcpver.comparison.schemas import compare_schemas
from mcpver.comparison.subject import Subject
from mcpver.comparison.terms import name_terms
from mcpver.model.contract import Contract
from mcpver.model.finding import Rename
from mcpver.model.json_value import JsonObject

# Below this, two tools share little more than a topic.
MIN_CONFIDENCE = 0.6


class DoubtfulGuess(Struct, frozen=True):
    rename: Rename
    reason: str


def sort_guesses(
    renames: Iterable[Rename], old: Contract, new: Contract
) -> tuple[list[Rename], list[DoubtfulGuess]]:
    """Gives the renames that may be accepted, and the guesses that a person has to declare."""
    before = {kind: definitions_of(old, kind) for kind in ("tool", "prompt")}
    after = {kind: definitions_of(new, kind) for kind in ("tool", "prompt")}
    safe, doubtful = [], []
    for rename in renames:
        if rename.kind not in before:
            continue
        old_definition, new_definition = before[rename.kind][rename.old], after[rename.kind][rename.new]
        if reason := _reason_for_doubt(rename, old_definition, new_definition):
            doubtful.append(DoubtfulGuess(rename, reason))
        else:
            safe.append(rename)
    return safe, doubtful


def _reason_for_doubt(rename: Rename, old: JsonObject, new: JsonObject) -> str | None:
    if rename.old != rename.new and not rename.declared:
        hints = compare_hints(Subject(rename.kind, rename.old), old, new)
        if weakened := [hint.message for hint in hints if hint.rule == "hint-weakened"]:
            return f"{rename.new} is less safe: {', '.join(weakened)}"
        if rename.confidence < MIN_CONFIDENCE:
            return f"the guess is weak (confidence {rename.confidence:.2f})"
        # Many servers give no hints. A fixed argument selects the action, so there the verbs say little.
        if not rename.constants and _does_something_else(old, new):
            return f"the name or description of {rename.new} speaks of another action"
    if rename.guessed_params:
        declared = {name: to for name, to in rename.params.items() if name not in rename.guessed_params}
        subject = Subject(rename.kind, rename.old, "input")
        schemas = compare_schemas(subject, old.get("inputSchema"), new.get("inputSchema"), declared=declared)
        if schemas.confidence < MIN_CONFIDENCE:
            return f"the guess about a parameter is weak (confidence {schemas.confidence:.2f})"
    return None


def _does_something_else(old: JsonObject, new: JsonObject) -> bool:
    before, after = _actions_of(old), _actions_of(new)
    if "delete" in after - before:
        return True
    return bool(before and after) and before.isdisjoint(after)


def _actions_of(definition: JsonObject) -> set[str]:
    """The kinds of action, such as get or delete, in its name and in the first word of its description."""
    profile = Profile(definition)
    first_word = "".join(profile.description.split(maxsplit=1)[:1])
    return {action for action in (profile.action, action_of(name_terms(first_word))) if action}
