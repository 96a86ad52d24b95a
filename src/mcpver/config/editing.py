"""Writes mcpver.toml, keeping whatever people wrote in it."""

import re
import tomllib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date
from typing import Literal

import msgspec
import tomlkit
from msgspec import UNSET
from msgspec.structs import replace
from tomlkit.items import AoT, Item, Table

from mcpver.config.migration_rules import MIGRATION_TABLES
from mcpver.config.mistakes import NO_NULL
from mcpver.config.placement import find_entry_headers, find_place, format_headings
from mcpver.config.reading import ConfigFile, parse_config
from mcpver.config.tables import FORMAT, ServerConfig
from mcpver.migrations.declarations import Migration
from mcpver.support.errors import McpverError
from mcpver.support.json_value import Json, JsonObject
from mcpver.support.phrasing import show_value
from mcpver.support.toml_lines import find_toml_line
from mcpver.support.toml_text import toml_key, toml_string

# [server] comes last, so that a key that is appended to the file belongs to it.
_TEMPLATE = """\
# What was decided about this server's contract. contracts/ holds what shipped. Commit both.
# Paths, and the server's working directory, are relative to this file.
format = {format}

[policy]
# Refuse a version that is too small only for a major change, and warn of the rest. Or "all", or "warn".
version_check = "major"
# The days between the release that announces a deprecation, or a rename, and its sunset.
# min_deprecation_days = 90
# Demand the version bump in the same change, not only at release.
# require_bump = true
# Output enums whose callers expect new values, as tool/path globs.
# open_enums = ["get_parcel/status"]

# mcpver rename, convert, deprecate and retire write each entry below the name that it is for.
# These headings keep the entries of two branches apart, so that git can merge them.
{headings}
[server]
{server}
"""
# A line with three quotes may be the last of a multi-line string.
_BLANK_OR_COMMENT = re.compile(r"""[ \t]*(#(?!.*["']{3}).*)?""")
_NO_VERSION_FILE = '# version_from = "pyproject.toml"  # or package.json, Cargo.toml, git-tag, server\n'


def format_first_config(server: ServerConfig, names: Iterable[str]) -> str:
    """Writes the text of a new project's mcpver.toml. `names` are those of its tools and prompts."""
    table = _format_lines(msgspec.to_builtins(server)) + ("" if server.version_from else _NO_VERSION_FILE)
    return _TEMPLATE.format(format=FORMAT, server=table.rstrip("\n"), headings=format_headings(names))


def with_migrations(
    file: ConfigFile, entries: Sequence[Migration], superseded: Sequence[Migration] = ()
) -> ConfigFile:
    """Gives the file with these entries in it, and without the `superseded` ones.

    An entry takes the place of the one with its key, or else of a superseded one, or is added near its name.
    """
    text = file.text.replace("\r\n", "\n").removesuffix("\n") + "\n"
    tables: dict[str, list[Migration]] = {name: list(getattr(file.config, name)) for name in MIGRATION_TABLES}
    to_delete = list(superseded)
    for entry in entries:
        table, declared = entry.key.table, tables[entry.key.table]
        index = _find_index(declared, entry)
        if index is None and (old := next((e for e in to_delete if e.key.table == table), None)):
            to_delete.remove(old)
            index = _find_index(declared, old)
        if index is None and _is_inline(text, table):
            text = _add_inline_entry(text, table, _as_fields(entry))
            declared.append(entry)
        elif index is None:
            offset = find_place(text, tables, entry.key.name)
            declared.insert(len(find_entry_headers(text[:offset], table)), entry)
            text = _insert_table(text, offset, format_entry(entry))
        else:
            text = _update_entry(text, table, index, _compare_fields(declared[index], entry))
            declared[index] = entry
    for entry in to_delete:
        index = tables[entry.key.table].index(entry)
        text = _delete_entry(text, entry.key.table, index)
        del tables[entry.key.table][index]
    if "\r\n" in file.text:
        text = text.replace("\n", "\r\n")
    edited = parse_config(file.path, text, file.encoding)
    if edited.config != replace(file.config, **{name: tuple(rows) for name, rows in tables.items()}):
        raise McpverError(f"cannot edit {file.path} in the form that it has; make the change by hand")
    return edited


def with_shipped_file(file: ConfigFile, key: Literal["shim", "manifest"], path: str) -> ConfigFile:
    """Gives the file with `server.shim` or `server.manifest` added, on the line after `[server]`."""
    lines = file.text.split("\n")
    ending = "\r" if "\r\n" in file.text else ""
    key_line = f"{key} = {toml_string(path)}"
    lines.insert(find_toml_line(file.text, ("server",)), key_line + ending)
    with suppress(McpverError):
        edited = parse_config(file.path, "\n".join(lines), file.encoding)
        if edited.config == replace(file.config, server=replace(file.config.server, **{key: path})):
            return edited
    raise McpverError(f"cannot edit {file.path} in the form that it has; add server.{key_line} by hand")


def format_entry(entry: Migration) -> str:
    """Writes one migration as a table of mcpver.toml."""
    return f"[[{entry.key.table}]]\n{_format_lines(_as_fields(entry))}"


def _find_index(declared: list[Migration], entry: Migration) -> int | None:
    key = entry.key
    return next((index for index, other in enumerate(declared) if other.key == key), None)


def _compare_fields(old: Migration, new: Migration) -> JsonObject:
    """Gives the keys that have a new value, and UNSET for each that is to be deleted."""
    old_fields, new_fields = _as_fields(old), _as_fields(new)
    changed: JsonObject = {key: UNSET for key in old_fields if key not in new_fields}
    for key, value in new_fields.items():
        # As text, because Python takes 1 and true to be equal.
        if key not in old_fields or _format_value(old_fields[key]) != _format_value(value):
            changed[key] = value
    return changed


def _insert_table(text: str, offset: int, lines: str) -> str:
    """Inserts a table with a blank line on each side."""
    before, after = text[:offset], text[offset:]
    if after and before.endswith("\n\n"):
        return f"{before}{lines}\n{after}"
    return f"{before}\n{lines}\n{after}" if after else f"{before}\n{lines}"


def _add_inline_entry(text: str, table: str, fields: JsonObject) -> str:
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
        start, end = _find_entry_span(text, table, index)
        index_in_part = 0
    part: Json = tomlkit.parse(text[start:end])
    _update_table(part[table][index_in_part], fields)
    return f"{text[:start]}{part.as_string()}{text[end:]}"


def _delete_entry(text: str, table: str, index: int) -> str:
    if _is_inline(text, table):
        end = _find_next_header(text, table, 0)
        part: Json = tomlkit.parse(text[:end])
        del part[table][index]
        return f"{part.as_string()}{text[end:]}"
    start, end = _find_entry_span(text, table, index)
    comments = re.findall(r"(?m)^[ \t]*#.*\n", text[start:end])
    return f"{text[:start]}{''.join(comments)}{text[end:]}"


def _find_entry_span(text: str, table: str, index: int) -> tuple[int, int]:
    """Gives the offsets of an entry's `[[table]]` line, and of its end. Comments after it belong to what follows."""
    start = find_entry_headers(text, table)[index]
    end = _find_next_header(text, table, text.index("\n", start))
    lines = text[start:end].removesuffix("\n").split("\n")
    while _BLANK_OR_COMMENT.fullmatch(lines[-1]):
        end -= len(lines.pop()) + 1
    return start, end


def _is_inline(text: str, table: str) -> bool:
    """Tells whether the entries are written as `rename = [{...}]`, at the top of the file."""
    return not find_entry_headers(text, table) and table in tomllib.loads(text)


def _find_next_header(text: str, table: str, offset: int) -> int:
    """Gives the offset of the next header that is no sub-table such as `[rename.params]`, or the text's end."""
    header = re.compile(rf"(?m)^[ \t]*\[(?!\[?\s*{table}\s*\.)[^\n,]*\][ \t]*(#.*)?$")
    for match in header.finditer(text, offset):
        # A line of a longer list, such as `["a"]`, looks like a header. The text before it is then incomplete.
        with suppress(tomllib.TOMLDecodeError):
            tomllib.loads(text[offset : match.start()])
            return match.start()
    return len(text)


def _update_table(table: Json, fields: JsonObject) -> None:
    added = {}
    for key, value in fields.items():
        if value is UNSET:
            del table[key]
        elif key in table or not isinstance(table, Table):
            table[key] = _as_toml_item(value)
        else:
            added[key] = value
    if added:
        # After the last value. tomlkit would put them after the comment that belongs to the next table.
        items = [item for name, item in table.value.body if name and not isinstance(item, Table | AoT)]
        items[-1].trivia.trail += _format_lines(added)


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
        raise McpverError(NO_NULL)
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
