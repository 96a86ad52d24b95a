"""Turns the guesses about removed and split tools, or prompts, into renames."""

from mcpver.findings.finding import Rename
from mcpver.protocol.contract import EntryKind, get_parameters
from mcpver.support.json_value import Json, JsonObject, as_object

# A tool that is this surely the successor of one tool is no part of another.
_SURE_RENAME = 0.8


def guess_renames(
    kind: EntryKind,
    removed: list[JsonObject],
    added: list[JsonObject],
    kept: list[tuple[JsonObject, JsonObject]],
    changed: list[tuple[JsonObject, JsonObject]],
) -> dict[str, list[Rename]]:
    """Map each old name to its probable successors. Only a split has several, and only its name may stay.

    `kept` has the (old, new) definitions of the tools in both versions, and `changed` those that may be split.
    """
    narrowed = [(old, new) for old, new in changed if _may_have_lost_operations(old, new)] if added else []
    if not removed and not narrowed:
        return {}
    # Most comparisons have nothing to guess, and start faster without the word lists.
    from mcpver.diff.renames.splits import guess_splits
    from mcpver.diff.renames.successors import guess_successors

    guesses = guess_successors(removed, added, kept) if removed else {}
    renames = {
        name: [
            Rename(
                kind=kind,
                old=name,
                new=guess.name,
                confidence=guess.confidence,
                merge=guess.merge,
                params=dict(guess.params),
                constants=guess.fixed_arguments,
            )
        ]
        for name, guess in guesses.items()
    }
    sure = {guess.name: name for name, guess in guesses.items() if guess.confidence >= _SURE_RENAME}
    for name, parts in guess_splits(removed, added, narrowed, sure).items():
        renames[name] = [
            Rename(
                kind=kind,
                old=name,
                new=part.name,
                confidence=part.confidence,
                when={part.parameter: part.value},
                constants={part.parameter: part.value} if part.keeps_parameter else {},
            )
            for part in parts
        ]
    return renames


def view_guess(rename: Rename, old: JsonObject, new: JsonObject) -> tuple[JsonObject, JsonObject]:
    """Give the two definitions without the parameters that the guess itself accounts for."""
    supplied = {*rename.constants, *(path.partition(".")[0] for path in rename.params.values())}
    if "*" in rename.params:
        old = old | {"inputSchema": {"type": "object", "properties": {}}}
    return _omit_parameters(old, {*rename.when, *rename.params}), _omit_parameters(new, supplied)


def _omit_parameters(definition: JsonObject, names: set[str]) -> JsonObject:
    if not names:
        return definition
    schema = as_object(definition.get("inputSchema"))
    properties = {key: node for key, node in get_parameters(definition).items() if key not in names}
    result = schema | {"properties": properties}
    if isinstance(schema.get("required"), list):
        result["required"] = [
            key for key in schema["required"] if not isinstance(key, str) or key not in names
        ]
    return definition | {"inputSchema": result}


def _may_have_lost_operations(old: JsonObject, new: JsonObject) -> bool:
    """A quick test, which spares most changed tools the search for a split."""
    if _get_definitions(old) != _get_definitions(new):
        return True
    new_parameters = get_parameters(new)
    return any(
        node != new_parameters.get(name) and _may_list_values(as_object(node))
        for name, node in get_parameters(old).items()
    )


def _get_definitions(definition: JsonObject) -> Json:
    return as_object(definition.get("inputSchema")).get("$defs")


def _may_list_values(node: JsonObject) -> bool:
    has_enum = not node.keys().isdisjoint(("enum", "anyOf", "oneOf", "allOf", "$ref"))
    return has_enum or (node.get("type") == "string" and " or " in str(node.get("description")))
