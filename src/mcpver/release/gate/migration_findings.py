"""Findings about a migration, and the commands that resolve them."""

import re
import shlex
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from msgspec import UNSET
from msgspec.structs import replace

from mcpver.findings.finding import Finding
from mcpver.findings.subject import FindingSubject
from mcpver.migrations.declarations import (
    Conversion,
    Deprecation,
    Migration,
    NameChange,
    ParameterChange,
    Removal,
    target_of,
)
from mcpver.support.json_value import Json, encode_json

_REPEATABLE_FLAGS = ("--when", "--map", "--set", "--values")
_PLAIN_WORD = re.compile(r"(?!true|false|null|NaN|Infinity)[A-Za-z_][\w.-]*", re.ASCII)


class GateRemedy(NamedTuple):
    """How to resolve a finding: advice in words, a command, or advice that leads up to a command."""

    advice: str = ""
    command: str = ""


NO_REMEDY = GateRemedy()


def with_remedy(finding: Finding, remedy: GateRemedy) -> Finding:
    """Gives a copy of the finding that carries this remedy."""
    text = " ".join(part for part in remedy if part)
    return replace(finding, remedy=text, remedy_ends_in_command=bool(remedy.command))


def migration_finding(
    entry: Migration, rule: str, message: str, remedy: GateRemedy = NO_REMEDY, detail: Json = None
) -> Finding:
    """Builds a finding about a migration. `detail` tells it from others of its rule on that migration."""
    key = entry.key
    path = f"/{key.parameter}" if key.parameter else ""
    # The variant tells apart the branches of a split, and the conversions of one path.
    identity = [key.table, key.variant] if key.variant else key.table
    finding = FindingSubject(key.kind, key.name).finding(
        rule, message, path=path, place=key.parameter, old=identity, new=detail
    )
    return with_remedy(replace(finding, migration=key), remedy)


def describe_migration(entry: Migration) -> str:
    """Names a migration in a message, as "deprecation" or "rename to NEW"."""
    if isinstance(entry, Deprecation):
        return "deprecation"
    if isinstance(entry, Conversion):
        side = "" if entry.result is None else " of the result"
        return f"conversion{side} ({entry.cast or ''.join(entry.operations) or 'move'})"
    if isinstance(entry, Removal):
        return "removal"
    if isinstance(entry, NameChange) and entry.family:
        # The same words for every member, so that a report shows them as one change.
        return f"rename in the family {entry.family}"
    return f"rename to {entry.new}"


def edit_command(entry: Migration, *flags: str, to: str | None = None) -> str:
    """Writes the command that declares this migration again, with other flags or another new name.

    Declaring again replaces an entry, so the command repeats all that the flags do not override.
    """
    if to and isinstance(entry, NameChange | ParameterChange):
        entry = replace(entry, new=to)
    elif to and isinstance(entry, Conversion):
        entry = replace(entry, to=to)
    overridden = {_identify_flag(flag, value) for flag, value in pairwise((*flags, ""))}
    words = _list_command_words(entry)
    for flag, value in _list_flags(entry):
        if _identify_flag(flag, value) in overridden:
            continue
        # argparse would take a value with a leading dash for a flag.
        words += [f"{flag}={value}"] if value.startswith("-") else [flag, value]
    return shlex.join(["mcpver", *words, *flags])


def retire_command(entry: Migration, *flags: str) -> str:
    """Writes the command that retires this migration."""
    words = ["mcpver", "retire", target_of(entry)]
    if entry.key.kind == "prompt":
        words.append("--prompt")
    return shlex.join([*words, *flags])


def declaring_command(entry: Migration) -> str:
    """Writes the command that declares any migration. It leaves the mode and the sunset to be chosen."""
    if isinstance(entry, Deprecation) and entry.replacement:
        return edit_command(entry, "--replacement", entry.replacement)
    return edit_command(entry)


def _list_command_words(entry: Migration) -> list[str]:
    """The command, its names, and the flags that take no value."""
    if isinstance(entry, Deprecation):
        return ["deprecate", entry.tool]
    if isinstance(entry, Conversion):
        words = ["convert", target_of(entry)]
        if entry.result is not None:
            words.append("--result")
        if entry.drop:
            words.append("--drop")
    elif isinstance(entry, Removal):
        words = ["rename", entry.tool, "--removed"]
    else:
        words = ["rename", entry.old, entry.new]
    if entry.kind == "prompt":
        words.append("--prompt")
    return words


def _list_flags(entry: Migration) -> Iterator[tuple[str, str]]:
    if isinstance(entry, ParameterChange):
        yield "--param", entry.tool
    elif isinstance(entry, Conversion):
        yield from _list_conversion_flags(entry)
    elif isinstance(entry, NameChange):
        for name, value in entry.when.items():
            yield "--when", f"{name}={_write_value(value)}"
        for old, new in entry.params.items():
            yield "--map", f"{old}={new}"
        for name, value in entry.constants.items():
            yield "--set", f"{name}={encode_json(value).decode()}"


def _list_conversion_flags(entry: Conversion) -> Iterator[tuple[str, str]]:
    for key in ("to", "cast", "separator", "unit", "scale", "copy"):
        if getattr(entry, key) is not None:
            yield f"--{key}", str(getattr(entry, key))
    if entry.default is not UNSET:
        yield "--default", _write_value(entry.default)
    for pair in entry.values:
        old = _write_value(pair.old)
        yield "--values", old if pair.new is UNSET else f"{old}={_write_value(pair.new)}"


def _identify_flag(flag: str, value: str) -> tuple[str, str]:
    """A flag that may be repeated is overridden only for the same name."""
    return flag, value.partition("=")[0] if flag in _REPEATABLE_FLAGS else ""


def _write_value(value: Json) -> str:
    """Writes a value for a flag that takes JSON or text. Only a plain word goes without JSON's quotes."""
    if isinstance(value, str) and _PLAIN_WORD.fullmatch(value):
        return value
    return encode_json(value).decode()
