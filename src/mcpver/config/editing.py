"""Writes mcpver.toml, keeping whatever people wrote in it."""

import re
import tomllib
from collections.abc import Sequence
from datetime import date

import msgspec
import tomlkit
from tomlkit.items import Item, Table

from mcpver.config.reading import ConfigFile, parse_config
from mcpver.config.tables import FORMAT, ServerConfig
from mcpver.migrations.declarations import Migration
from mcpver.support.errors import McpverError
from mcpver.support.json_value import Json, JsonObject
from mcpver.support.phrasing import show_value
from mcpver.support.toml_text import toml_key, toml_string

_TEMPLATE = """\
# What was decided about this server's contract. contracts/ holds what shipped. Commit both.
# Paths, and the server's working directory, are relative to this file.
format = {format}

# The days between the release that announces a deprecation, or a rename, and its sunset.
# policy.min_deprecation_days = 90
# Demand the version bump in the same change, not only at release.
# policy.require_bump = true
# Output enums whose callers expect new values, as tool/path globs.
# policy.open_enums = ["get_parcel/status"]

[server]
{server}
# manifest = "versions.json"  # a copy to ship with the server; check fails when it is stale

# mcpver rename, deprecate and retire write their entries below.
"""
_NO_VERSION_FILE = '# version_from = "pyproject.toml"  # or package.json, Cargo.toml, git-tag, server\n'


def format_first_config(server: ServerConfig) -> str:
    table = _lines(msgspec.to_builtins(server)) + ("" if server.version_from else _NO_VERSION_FILE)
    return _TEMPLATE.format(format=FORMAT, server=table.rstrip("\n"))


def with_migrations(file: ConfigFile, entries: Sequence[Migration]) -> ConfigFile:
    """Each entry replaces the one with its key, or else is added at the end."""
    text = file.text.replace("\r\n", "\n").removesuffix("\n") + "\n"
    for entry in entries:
        table, fields = entry.key[0], _fields(entry)
        known = getattr(file.config, table)
        index = next((i for i, other in enumerate(known) if other.key == entry.key), None)
        if index is not None:
            before = _fields(known[index])
            fields = {key: value for key, value in fields.items() if before.get(key) != value}
        text = _edited(text, table, index, fields)
    edited = parse_config(
        file.path, text.replace("\n", "\r\n") if "\r\n" in file.text else text, file.encoding
    )
    if any(entry not in edited.config.entries() for entry in entries):
        raise McpverError(f"cannot edit {file.path} in the form that it has; make the change by hand")
    return edited


def _edited(text: str, table: str, index: int | None, fields: JsonObject) -> str:
    """tomlkit gets as little of the file as will do: it regroups repeated tables, away from their comments."""
    starts = [match.start() for match in re.finditer(rf"(?m)^[ \t]*\[\[\s*{table}\s*\]\]", text)]
    is_inline = not starts and table in tomllib.loads(text)
    if index is None and not is_inline:
        return f"{text}\n[[{table}]]\n{_lines(fields)}"
    start = 0 if index is None or is_inline else starts[index]
    header = re.compile(rf"(?m)^[ \t]*\[(?!\s*{table}\s*\.)[^\n,]*\][ \t]*(#.*)?$")
    following = header.search(text, 0 if is_inline else text.index("\n", start))
    end = following.start() if following else len(text)
    part: Json = tomlkit.parse(text[start:end])
    if index is None:
        part[table].append(_value(fields))
    else:
        _update(part[table][index if is_inline else 0], fields)
    return f"{text[:start]}{part.as_string()}{text[end:]}"


def _update(table: Json, fields: JsonObject) -> None:
    for key, value in fields.items():
        if key in table or not isinstance(table, Table):
            table[key] = _value(value)
        else:
            # After the last value. tomlkit would put it after the comment that belongs to the next table.
            items = (item for name, item in table.value.body if name and not isinstance(item, Table))
            list(items)[-1].trivia.trail += _lines({key: value})


def _fields(entry: Migration) -> JsonObject:
    fields: JsonObject = msgspec.to_builtins(entry, builtin_types=[date])
    return fields


def _lines(fields: JsonObject) -> str:
    return "".join(f"{key} = {_spelled(value)}\n" for key, value in fields.items())


def _value(value: Json) -> Item:
    return tomlkit.value(_spelled(value))


def _spelled(value: Json) -> str:
    """tomlkit would leave invisible characters as they are, and write escapes that tomllib cannot read."""
    if value is None:
        raise McpverError("TOML has no null, so --set cannot fix an argument to it; leave the argument out")
    try:
        if isinstance(value, dict):
            return (
                f"{{{', '.join(f'{toml_key(key)} = {_spelled(member)}' for key, member in value.items())}}}"
            )
        if isinstance(value, list | tuple):
            return f"[{', '.join(map(_spelled, value))}]"
        return toml_string(value) if isinstance(value, str) else tomlkit.item(value).as_string()
    except UnicodeError:
        raise McpverError(
            f"TOML cannot hold {show_value(value)}, which is not valid Unicode; use another name"
        ) from None
