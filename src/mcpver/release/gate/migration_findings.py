"""Findings about a migration, and the commands that resolve them."""

import shlex

from msgspec.structs import replace

from mcpver.findings.finding import Finding
from mcpver.findings.subject import FindingSubject
from mcpver.migrations.declarations import Deprecation, Migration, NameChange, ParameterChange, target_of
from mcpver.support.json_value import Json, encode_json


def migration_finding(
    entry: Migration, rule: str, message: str, remedy: str = "", detail: Json = None
) -> Finding:
    """`detail` tells this finding from others of its rule on the same migration."""
    table, kind, name, parameter = entry.key
    path = f"/{parameter}" if parameter else ""
    finding = FindingSubject(kind, name).finding(
        rule, message, path=path, place=parameter, old=table, new=detail
    )
    return replace(finding, remedy=remedy, migration=entry.key)


def describe_migration(entry: Migration) -> str:
    return "deprecation" if isinstance(entry, Deprecation) else f"rename to {entry.new}"


def edit_command(entry: Migration, *flags: str, to: str | None = None) -> str:
    """The command that declares this migration, which also edits it."""
    if isinstance(entry, Deprecation):
        words = ["deprecate", entry.tool]
    else:
        words = ["rename", entry.old, to or entry.new, *["--prompt"] * (entry.kind == "prompt")]
        words += ["--param", entry.tool] if isinstance(entry, ParameterChange) else []
    return shlex.join(["mcpver", *words, *flags])


def declaring_command(entry: Migration) -> str:
    """The command that declares this migration with its parameter maps and fixed arguments."""
    flags = []
    if isinstance(entry, NameChange):
        for old, new in entry.params.items():
            flags += ["--map", f"{old}={new}"]
        for name, value in entry.constants.items():
            flags += ["--set", f"{name}={encode_json(value).decode()}"]
    return edit_command(entry, *flags)


def retire_command(entry: Migration, *flags: str) -> str:
    return shlex.join(
        ["mcpver", "retire", target_of(entry), *["--prompt"] * (entry.key[1] == "prompt"), *flags]
    )
