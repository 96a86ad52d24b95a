"""Findings about a migration, and the commands that resolve them."""

import shlex
from typing import NamedTuple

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
    finding = FindingSubject(key.kind, key.name).finding(
        rule, message, path=path, place=key.parameter, old=key.table, new=detail
    )
    return with_remedy(replace(finding, migration=key), remedy)


def describe_migration(entry: Migration) -> str:
    """Names a migration in a message, as "deprecation" or "rename to NEW"."""
    if isinstance(entry, Deprecation):
        return "deprecation"
    if isinstance(entry, Conversion):
        return "conversion"
    if isinstance(entry, Removal):
        return "removal"
    return f"rename to {entry.new}"


def edit_command(entry: Migration, *flags: str, to: str | None = None) -> str:
    """Writes the command that declares this migration. The same command edits an existing entry."""
    if isinstance(entry, Deprecation):
        return shlex.join(["mcpver", "deprecate", entry.tool, *flags])
    words = ["mcpver", "rename", entry.old, to or entry.new]
    if entry.kind == "prompt":
        words.append("--prompt")
    if isinstance(entry, ParameterChange):
        words += ["--param", entry.tool]
    return shlex.join([*words, *flags])


def retire_command(entry: Migration, *flags: str) -> str:
    """Writes the command that retires this migration."""
    words = ["mcpver", "retire", target_of(entry)]
    if entry.key.kind == "prompt":
        words.append("--prompt")
    return shlex.join([*words, *flags])


def declaring_command(entry: Migration) -> str:
    """Writes the command that declares this migration with its parameter maps and fixed arguments."""
    flags = []
    if isinstance(entry, NameChange):
        for old, new in entry.params.items():
            flags += ["--map", f"{old}={new}"]
        for name, value in entry.constants.items():
            flags += ["--set", f"{name}={encode_json(value).decode()}"]
    return edit_command(entry, *flags)
