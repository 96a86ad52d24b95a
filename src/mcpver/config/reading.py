"""Finds and reads mcpver.toml. A mistake in it is refused with its line."""

import json
import re
import tomllib
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec import Struct

from mcpver.config.tables import FILE_NAME, FORMAT, Config
from mcpver.migrations.declarations import Deprecation, target_of
from mcpver.storage.files import find_nearest_file, read_bounded
from mcpver.support.dates import parse_date
from mcpver.support.errors import McpverError, did_you_mean
from mcpver.support.json_value import Json, JsonObject, as_object
from mcpver.support.merge_conflicts import MergeConflictError
from mcpver.support.phrasing import show_value
from mcpver.support.toml_lines import TomlKeyPath, find_toml_line
from mcpver.support.toml_text import CONFLICT_REMEDY, PATH_REMEDY, parse_toml, syntax_mistake
from mcpver.support.version import Version

MAX_CONFIG_BYTES = 1024 * 1024
MIGRATION_TABLES = ("rename", "rename_param", "deprecate")
_NAME_NOT_VALUE = "write the NAME of an environment variable, not its value"
# In double quotes, `.venv\bin` and `C:\tools` are valid TOML, and hold a backspace and a tab.
_ESCAPED_PATH = re.compile(r"(?:[A-Za-z]:|\.)[\t\n\r]|[^\n]*[\b\f]")


class ConfigFile(Struct, frozen=True):
    path: Path
    text: str
    encoding: str
    config: Config

    def line_of_migration(self, key: tuple[str, ...]) -> int:
        entries = getattr(self.config, key[0]) if key else ()
        index = next((i for i, entry in enumerate(entries) if entry.key == key), None)
        return find_toml_line(self.text, ("server",) if index is None else (key[0], index))


class _MistakeError(Exception):
    def __init__(self, place: TomlKeyPath, problem: str) -> None:
        self.place, self.problem = place, problem


def read_config(path: Path | None) -> ConfigFile:
    """The given file, or the one in the given folder, or else the nearest one upward."""
    path = path or find_nearest_file(FILE_NAME)
    if path is None:
        raise McpverError(f"there is no {FILE_NAME} here or above; run mcpver init SOURCE, or pass --config")
    path = path / FILE_NAME if path.is_dir() else path
    data = read_bounded(path)
    if len(data) > MAX_CONFIG_BYTES:
        raise McpverError(f"cannot use {path}: it holds more than the limit of 1 MiB")
    encoding = json.detect_encoding(data)
    try:
        return parse_config(path, data.decode(encoding), encoding)
    except UnicodeError:
        raise McpverError(f"{path} is not Unicode text: save it as UTF-8") from None


def parse_config(path: Path, text: str, encoding: str = "utf-8") -> ConfigFile:
    try:
        config = _convert(parse_toml(text))
        for place, problem in _contradictions(config):
            raise _MistakeError(place, problem)
    except tomllib.TOMLDecodeError as error:
        raise McpverError(_syntax_error(path, text, error)) from None
    except MergeConflictError as error:
        raise McpverError(f"{path}:{error.line}: unresolved merge conflict; {CONFLICT_REMEDY}") from None
    except (RecursionError, ValueError):
        raise McpverError(f"cannot use {path}: a value is nested too deep, or too long; shorten it") from None
    except _MistakeError as mistake:
        keys = ".".join(step for step in mistake.place if isinstance(step, str))
        where = f"{path}:{find_toml_line(text, mistake.place)}: {keys}".removesuffix(": ")
        raise McpverError(f"{where}: {mistake.problem}") from None
    return ConfigFile(path, text, encoding, config)


def _syntax_error(path: Path, text: str, error: tomllib.TOMLDecodeError) -> str:
    number, problem, remedy = syntax_mistake(text, error)
    line = text.split("\n")[number - 1].strip()
    if line.startswith("sunset"):
        hint = "write a real date as year-month-day, such as 2027-06-01"
    elif line.startswith("["):
        hint = "a table such as [policy] stands once, and a repeated one has two brackets, as [[rename]] has"
    else:
        hint = "write key = value, once, with text in quotes"
    return f"{path}:{number}: not valid TOML ({problem}); {remedy or hint}"


def _convert(raw: JsonObject) -> Config:
    if isinstance(raw.get("format"), int) and raw["format"] > FORMAT:
        raise _MistakeError(
            ("format",), f"it is {raw['format']}, and this mcpver reads up to {FORMAT}; upgrade mcpver"
        )
    for table in MIGRATION_TABLES:
        for index, entry in enumerate(map(as_object, raw[table] if isinstance(raw.get(table), list) else ())):
            try:
                if isinstance(entry.get("sunset"), str | datetime):
                    entry["sunset"] = parse_date(str(entry["sunset"]))
            except ValueError as error:
                raise _MistakeError((table, index, "sunset"), str(error)) from None
            if "set" in entry:
                # Arguments are JSON, which has no dates.
                entry["set"] = msgspec.to_builtins(entry["set"])
    try:
        return msgspec.convert(raw, Config)
    except msgspec.ValidationError as error:
        raise _explained(str(error), raw) from None


def _explained(message: str, raw: JsonObject) -> _MistakeError:
    problem = message.partition(" - at `$")[0]
    place = _find_place(message, raw)
    schema = _schema_at(place)
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.DOTALL):
        known = list(schema.get("properties", ()))
        return _MistakeError(
            (*place, unknown[1]),
            "unknown key" + (did_you_mean(unknown[1], known) or f"; the keys here are {', '.join(known)}"),
        )
    if missing := re.fullmatch(r"Object missing required field `(.*)`", problem):
        return _MistakeError(
            place, f"{missing[1]} is missing; add it, as {_wanted(schema['properties'][missing[1]])}"
        )
    got = re.sub(r"Expected `.*`, got `(\w+)`", r"a value of type \1 does not fit", problem).replace("`", "")
    return _MistakeError(place, f"{got[0].lower()}{got[1:]}; write {_wanted(schema)}")


def _find_place(message: str, raw: JsonObject) -> TomlKeyPath:
    """Read the place of a mistake from msgspec's message. This empties the maps of `raw` on the way to it."""
    place: list[str | int] = []
    value: Json = raw
    for key, index in re.findall(r"\.(\w+)|\[(\d+|\.\.\.)\]", message.partition(" - at `$")[2]):
        if index == "...":
            place.append(_find_faulty_key(value, message, raw))
        else:
            place.append(key or int(index))
        value = value[place[-1]]
    return tuple(place)


def _find_faulty_key(table: JsonObject, message: str, raw: JsonObject) -> str:
    """Try each key of a map alone, because msgspec does not say which of them has the mistake."""
    for key, value in list(table.items()):
        table.clear()
        table[key] = value
        try:
            msgspec.convert(raw, Config)
        except msgspec.ValidationError as error:
            if str(error) == message:
                break
    return key


def _schema_at(place: TomlKeyPath) -> JsonObject:
    root = msgspec.json.schema(Config)

    def resolved(schema: JsonObject) -> JsonObject:
        schema = next((option for option in schema.get("anyOf", ()) if option.get("type") != "null"), schema)
        return root["$defs"][schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema

    schema = resolved(root)
    for step in place:
        if isinstance(step, int):
            schema = resolved(schema["items"])
        elif "properties" in schema:
            schema = resolved(schema["properties"][step])
        else:
            schema = resolved(schema["additionalProperties"])
    return schema


def _wanted(schema: Json) -> str:
    if "enum" in schema:
        return " or ".join(map(show_value, schema["enum"]))
    if schema.get("format") == "date":
        return "a date, such as 2027-06-01"
    if schema.get("type") == "array":
        return (
            "tables with two brackets, as in [[rename]]"
            if "$ref" in schema["items"]
            else 'a list, such as ["a", "b"]'
        )
    names = {
        "string": "text in quotes",
        "boolean": "true or false",
        "integer": "a whole number",
        "number": "a number",
    }
    return names.get(schema.get("type"), "a table")


def _contradictions(config: Config) -> Iterator[tuple[TomlKeyPath, str]]:
    server = config.server
    if sum(map(bool, (server.command, server.url, server.source))) > 1:
        yield ("server",), "give only one of command, url and source"
    if any(_ESCAPED_PATH.match(word) for word in server.command or ()):
        yield ("server", "command"), PATH_REMEDY
    if server.url and not re.match(r"https?://|\$\{", server.url):
        yield ("server", "url"), "it must start with http:// or https://"
    if config.policy.require_bump and not server.version_from:
        yield ("policy", "require_bump"), "it needs a version to look at; set server.version_from"
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", config.usage.caller_key_env or "A"):
        yield ("usage", "caller_key_env"), _NAME_NOT_VALUE
    seen = set()
    for table in MIGRATION_TABLES:
        for index, entry in enumerate(getattr(config, table)):
            if entry.key in seen:
                yield (table, index), f"{target_of(entry)} is declared twice; keep one entry"
            if not entry.key[2] or not (isinstance(entry, Deprecation) or (entry.old and entry.new)):
                yield (table, index), "a name is empty"
            if entry.since and not Version.find(entry.since):
                yield (
                    (table, index, "since"),
                    f'{show_value(entry.since)} is not a version; write it as "1.2.0"',
                )
            seen.add(entry.key)
    for index, webhook in enumerate(config.webhook):
        if webhook.name in (other.name for other in config.webhook[:index]):
            yield ("webhook", index, "name"), "another webhook has this name; give each its own"
        if bool(webhook.url) == bool(webhook.url_env):
            yield ("webhook", index), "give one of url and url_env"
        if webhook.format == "json" and not webhook.secret_env:
            yield ("webhook", index), "secret_env is missing; name the variable that holds the signing secret"
        for key in ("url_env", "secret_env"):
            if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", getattr(webhook, key) or "A"):
                yield ("webhook", index, key), _NAME_NOT_VALUE
