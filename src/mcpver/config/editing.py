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
    """Writes the text of a new project's mcpver.toml."""
    table = _format_lines(msgspec.to_builtins(server)) + ("" if server.version_from else _NO_VERSION_FILE)
    return _TEMPLATE.format(format=FORMAT, server=table.rstrip("\n"))


def with_migrations(file: ConfigFile, entries: Sequence[Migration]) -> ConfigFile:
    """Gives the file with these entries in it. Each replaces the one with its key, or is added at the end."""
    text = file.text.replace("\r\n", "\n").removesuffix("\n") + "\n"
    for entry in entries:
        table, fields = entry.key.table, _as_fields(entry)
        declared = getattr(file.config, table)
        index = next((i for i, other in enumerate(declared) if other.key == entry.key), None)
        if index is None:
            text = _add_entry(text, table, fields)
        else:
            old_fields = _as_fields(declared[index])
            changed = {key: value for key, value in fields.items() if old_fields.get(key) != value}
            text = _update_entry(text, table, index, changed)
    if "\r\n" in file.text:
        text = text.replace("\n", "\r\n")
    edited = parse_config(file.path, text, file.encoding)
    if any(entry not in edited.config.entries() for entry in entries):
        raise McpverError(f"cannot edit {file.path} in the form that it has; make the change by hand")
    return edited


def _add_entry(text: str, table: str, fields: JsonObject) -> str:
    if not _is_inline(text, table):
        return f"{text}\n[[{table}]]\n{_format_lines(fields)}"
    end = _find_next_header(text, table, 0)
    part: Json = tomlkit.parse(text[:end])
    part[table].append(_as_toml_item(fields))
    return f"{part.as_string()}{text[end:]}"


def _update_entry(text: str, table: str, index: int, fields: JsonObject) -> str:
    """tomlkit gets as little of the file as will do, because it moves repeated tables from their comments."""
    if _is_inline(text, table):
        start, end = 0, _find_next_header(text, table, 0)
        index_in_part = index
    else:
        start = _find_entry_headers(text, table)[index]
        end = _find_next_header(text, table, text.index("\n", start))
        index_in_part = 0
    part: Json = tomlkit.parse(text[start:end])
    _update_table(part[table][index_in_part], fields)
    return f"{text[:start]}{part.as_string()}{text[end:]}"


def _is_inline(text: str, table: str) -> bool:
    """Tells whether the entries are written as `rename = [{...}]`, at the top of the file."""
    return not _find_entry_headers(text, table) and table in tomllib.loads(text)


def _find_entry_headers(text: str, table: str) -> list[int]:
    """Gives the offset of each `[[table]]` line."""
    return [match.start() for match in re.finditer(rf"(?m)^[ \t]*\[\[\s*{table}\s*\]\]", text)]


def _find_next_header(text: str, table: str, offset: int) -> int:
    """Gives the offset of the next header that is no sub-table such as `[rename.params]`, or the text's end."""
    header = re.compile(rf"(?m)^[ \t]*\[(?!\s*{table}\s*\.)[^\n,]*\][ \t]*(#.*)?$")
    match = header.search(text, offset)
    return match.start() if match else len(text)


def _update_table(table: Json, fields: JsonObject) -> None:
    for key, value in fields.items():
        if key in table or not isinstance(table, Table):
            table[key] = _as_toml_item(value)
        else:
            # After the last value. tomlkit would put it after the comment that belongs to the next table.
            items = (item for name, item in table.value.body if name and not isinstance(item, Table))
            list(items)[-1].trivia.trail += _format_lines({key: value})


def _as_fields(entry: Migration) -> JsonObject:
    fields: JsonObject = msgspec.to_builtins(entry, builtin_types=[date])
    return fields


def _format_lines(fields: JsonObject) -> str:
    return "".join(f"{key} = {_format_value(value)}\n" for key, value in fields.items())


def _as_toml_item(value: Json) -> Item:
    return tomlkit.value(_format_value(value))


def _format_value(value: Json) -> str:
    """Writes a value as TOML. tomlkit would keep invisible characters, and write escapes that tomllib refuses."""
    if value is None:
        raise McpverError("TOML has no null, so --set cannot fix an argument to it; leave the argument out")
    try:
        if isinstance(value, dict):
            return f"{{{', '.join(f'{toml_key(key)} = {_format_value(member)}' for key, member in value.items())}}}"
        if isinstance(value, list | tuple):
            return f"[{', '.join(map(_format_value, value))}]"
        return toml_string(value) if isinstance(value, str) else tomlkit.item(value).as_string()
    except UnicodeError:
        raise McpverError(
            f"TOML cannot hold {show_value(value)}, which is not valid Unicode; use another name"
        ) from None
