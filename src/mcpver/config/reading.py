"""Finds and reads mcpver.toml. A mistake in it is refused with its line."""

import tomllib
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec import Struct

from mcpver.config.migration_rules import MIGRATION_TABLES
from mcpver.config.mistakes import ConfigMistakeError, explain_syntax_error, explain_validation_error
from mcpver.config.tables import FILE_NAME, FORMAT, Config
from mcpver.config.validation import validate_config
from mcpver.migrations.families import make_member
from mcpver.storage.files import find_nearest_file, read_bounded
from mcpver.support.dates import parse_date
from mcpver.support.errors import McpverError
from mcpver.support.json_value import JsonObject, as_object
from mcpver.support.merge_conflicts import MergeConflictError
from mcpver.support.stored_format import why_too_new
from mcpver.support.text_encoding import decode_text, encoding_of
from mcpver.support.toml_lines import TomlKeyPath, find_toml_line
from mcpver.support.toml_text import CONFLICT_REMEDY, parse_toml

MAX_CONFIG_BYTES = 1024 * 1024


class ConfigFile(Struct, frozen=True):
    """An mcpver.toml as it was read. The text and encoding are kept so that edits preserve them."""

    path: Path
    text: str
    encoding: str
    config: Config

    def encode(self) -> bytes:
        """Gives the file's bytes, in the encoding that it was read in."""
        return self.text.encode(self.encoding)

    def line_of_migration(self, key: tuple[str, ...]) -> int:
        """Finds the line of the migration with this key, or of its family, or else that of the [server] table."""
        for table in MIGRATION_TABLES:
            for index, entry in enumerate(getattr(self.config, table)):
                if entry.key == key:
                    return find_toml_line(self.text, (table, index))
        for index, family in enumerate(self.config.rename):
            if family.is_family and key[:2] == family.key[:2] and make_member(family, key[2]):
                return find_toml_line(self.text, ("rename", index))
        return find_toml_line(self.text, ("server",))


def read_config(path: Path | None) -> ConfigFile:
    """Reads the given file, or the mcpver.toml in the given folder, or else the nearest one upward."""
    path = path or find_nearest_file(FILE_NAME)
    if path is None:
        raise McpverError(f"there is no {FILE_NAME} here or above; run mcpver init SOURCE, or pass --config")
    file = path / FILE_NAME if path.is_dir() else path
    return decode_config(file, read_bounded(file))


def read_migrations_file(path: Path) -> ConfigFile:
    """Reads a file of the migration tables of mcpver.toml, which need not have a [server] table."""
    return decode_config(path, read_bounded(path), needs_server=False)


def decode_config(path: Path, data: bytes, *, needs_server: bool = True) -> ConfigFile:
    """Decodes the contents of an mcpver.toml. `path` names the file in errors."""
    if len(data) > MAX_CONFIG_BYTES:
        raise McpverError(f"cannot use {path}: it holds more than the limit of 1 MiB")
    encoding = encoding_of(data)
    try:
        return parse_config(path, decode_text(data), encoding, needs_server=needs_server)
    except UnicodeError:
        raise McpverError(f"{path} is not Unicode text: save it as UTF-8") from None


def parse_config(path: Path, text: str, encoding: str = "utf-8", *, needs_server: bool = True) -> ConfigFile:
    """Parses the text of an mcpver.toml. Raises McpverError, with the line, for a mistake in it."""
    try:
        raw = parse_toml(text)
        if not needs_server:
            raw.setdefault("server", {"name": path.name})
        config = _convert(raw)
        validate_config(config)
    except tomllib.TOMLDecodeError as error:
        raise McpverError(explain_syntax_error(path, text, error)) from None
    except MergeConflictError as error:
        raise McpverError(f"{path}:{error.line}: unresolved merge conflict; {CONFLICT_REMEDY}") from None
    except (RecursionError, ValueError):
        raise McpverError(f"cannot use {path}: a value is nested too deep, or too long; shorten it") from None
    except ConfigMistakeError as mistake:
        keys = ".".join(step for step in mistake.place if isinstance(step, str))
        where = f"{path}:{find_toml_line(text, mistake.place)}: {keys}".removesuffix(": ")
        raise McpverError(f"{where}: {mistake.problem}") from None
    return ConfigFile(path, text, encoding, config)


def _convert(raw: JsonObject) -> Config:
    if reason := why_too_new(raw.get("format"), FORMAT):
        raise ConfigMistakeError(("format",), f"the file has {reason}")
    for table in MIGRATION_TABLES:
        if isinstance(raw.get(table), list):
            for index, entry in enumerate(raw[table]):
                _normalise_entry(as_object(entry), (table, index))
    try:
        return msgspec.convert(raw, Config)
    except msgspec.ValidationError as error:
        raise explain_validation_error(error, raw) from None


def _normalise_entry(entry: JsonObject, place: TomlKeyPath) -> None:
    """Changes a migration entry in place, so that its sunset is a date and its fixed arguments are JSON."""
    if isinstance(entry.get("sunset"), str | datetime):
        try:
            entry["sunset"] = parse_date(str(entry["sunset"]))
        except ValueError as error:
            raise ConfigMistakeError((*place, "sunset"), str(error)) from None
    if "set" in entry:
        # TOML has dates, and JSON has none.
        entry["set"] = msgspec.to_builtins(entry["set"])
