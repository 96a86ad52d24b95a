"""Says where mcpver.toml breaks the syntax or the types of its tables, and what to write instead."""

import re
import tomllib
from pathlib import Path

import msgspec

from mcpver.config.tables import Config
from mcpver.support.errors import did_you_mean
from mcpver.support.json_value import Json, JsonObject
from mcpver.support.phrasing import show_value
from mcpver.support.toml_lines import TomlKeyPath
from mcpver.support.toml_text import syntax_mistake

NO_NULL = "TOML has no null, so mcpver.toml cannot hold one; leave the value out"
_WANTED_BY_TYPE = {
    "string": "text in quotes",
    "boolean": "true or false",
    "integer": "a whole number",
    "number": "a number",
}
# msgspec gives the place of a validation error only in its message, after this text.
_PLACE_MARKER = " - at `$"


class ConfigMistakeError(Exception):
    """A mistake at one key of mcpver.toml. The reader adds the file's name and the line."""

    def __init__(self, place: TomlKeyPath, problem: str) -> None:
        self.place = place
        self.problem = problem


def explain_syntax_error(path: Path, text: str, error: tomllib.TOMLDecodeError) -> str:
    """Writes the message for text that is not TOML, with a hint that fits the faulty line."""
    number, problem, remedy = syntax_mistake(text, error)
    line = text.split("\n")[number - 1].strip()
    if line.startswith("sunset"):
        hint = "write a real date as year-month-day, such as 2027-06-01"
    elif re.search(r"[=\[,]\s*(null|None|nil)\b", line):
        hint = NO_NULL
    elif line.startswith("["):
        hint = "a table such as [policy] stands once, and a repeated one has two brackets, as [[rename]] has"
    else:
        hint = "write key = value, once, with text in quotes"
    return f"{path}:{number}: not valid TOML ({problem}); {remedy or hint}"


def explain_validation_error(error: msgspec.ValidationError, raw: JsonObject) -> ConfigMistakeError:
    """Turns msgspec's error about the document `raw` into a mistake that people can act on."""
    problem = str(error).partition(_PLACE_MARKER)[0]
    place = _find_place(str(error), raw)
    schema = _find_schema(place)
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.DOTALL):
        # Only releases and manifests have `family`.
        known = [key for key in schema.get("properties", ()) if key != "family"]
        hint = did_you_mean(unknown[1], known) or f"; the keys here are {', '.join(known)}"
        return ConfigMistakeError((*place, unknown[1]), f"unknown key{hint}")
    if missing := re.fullmatch(r"Object missing required field `(.*)`", problem):
        wanted = _describe_wanted(schema["properties"][missing[1]])
        return ConfigMistakeError(place, f"{missing[1]} is missing; add it, as {wanted}")
    invalid = re.fullmatch(r"Invalid enum value '(.*)'", problem)
    hint = did_you_mean(invalid[1], schema["enum"]) if invalid else ""
    got = re.sub(r"Expected `.*`, got `(\w+)`", r"a value of type \1 does not fit", problem).replace("`", "")
    return ConfigMistakeError(place, f"{got[0].lower()}{got[1:]}; write {_describe_wanted(schema)}{hint}")


def _find_place(message: str, raw: JsonObject) -> TomlKeyPath:
    """Reads the place of a mistake from msgspec's message. This empties the maps of `raw` on the way to it."""
    place: list[str | int] = []
    value: Json = raw
    for key, index in re.findall(r"\.(\w+)|\[(\d+|\.\.\.)\]", message.partition(_PLACE_MARKER)[2]):
        if index == "...":
            place.append(_find_faulty_key(value, message, raw))
        else:
            place.append(key or int(index))
        value = value[place[-1]]
    return tuple(place)


def _find_faulty_key(table: JsonObject, message: str, raw: JsonObject) -> str:
    """Tries each key of a map alone, because msgspec does not say which of them has the mistake."""
    for key, value in list(table.items()):
        table.clear()
        table[key] = value
        try:
            msgspec.convert(raw, Config)
        except msgspec.ValidationError as error:
            if str(error) == message:
                break
    return key


def _find_schema(place: TomlKeyPath) -> JsonObject:
    """Gives the JSON Schema of the value at a place in mcpver.toml."""
    root = msgspec.json.schema(Config)

    def resolve(schema: JsonObject) -> JsonObject:
        # Of an integer and a number, the last is the wider.
        options = [option for option in schema.get("anyOf", ()) if option.get("type") != "null"]
        schema = options[-1] if options else schema
        return root["$defs"][schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema

    schema = resolve(root)
    for step in place:
        if isinstance(step, int):
            schema = resolve(schema["items"])
        elif "properties" in schema:
            schema = resolve(schema["properties"][step])
        else:
            schema = resolve(schema["additionalProperties"])
    return schema


def _describe_wanted(schema: Json) -> str:
    if not schema:
        return "any value"
    if "enum" in schema:
        return " or ".join(map(show_value, schema["enum"]))
    if schema.get("format") == "date":
        return "a date, such as 2027-06-01"
    if schema.get("type") != "array":
        return _WANTED_BY_TYPE.get(schema.get("type"), "a table")
    if schema["items"].get("$ref", "").endswith("/ValueChange"):
        return 'a list, such as [{ from = "asc", to = "ASC" }]'
    if "$ref" in schema["items"]:
        return "tables with two brackets, as in [[rename]]"
    return 'a list, such as ["a", "b"]'
