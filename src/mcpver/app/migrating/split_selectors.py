"""Recognises that two renames of one tool are the parts of a split, although neither has a `when`."""

from mcpver.migrations.schema_lookup import keyword_at
from mcpver.support.field_path import format_path
from mcpver.support.json_value import Json, JsonObject, as_object
from mcpver.support.words import split_words


def find_selectors(schema: JsonObject, new_names: list[str]) -> dict[str, JsonObject] | None:
    """Gives the `when` of each new name, if exactly one parameter has a value of its own for each.

    `action = "add"` belongs to add_label, because its words are in that name and in no other.
    """
    found = []
    for parameter in as_object(schema.get("properties")):
        choices = keyword_at(schema, (parameter,), "enum")
        if isinstance(choices, list) and (values := _match_values(choices, new_names)):
            found.append({name: {format_path((parameter,)): value} for name, value in values.items()})
    return found[0] if len(found) == 1 else None


def _match_values(choices: list[Json], new_names: list[str]) -> dict[str, str] | None:
    words_by_name = {name: set(split_words(name)) for name in new_names}
    values: dict[str, str] = {}
    for choice in choices:
        words = set(split_words(choice)) if isinstance(choice, str) else set()
        owners = [name for name, own_words in words_by_name.items() if words and words <= own_words]
        if len(owners) != 1:
            continue
        if owners[0] in values:
            return None
        values[owners[0]] = choice
    return values if len(values) == len(words_by_name) else None
