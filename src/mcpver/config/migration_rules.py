"""Checks the migration tables of mcpver.toml, as far as that is possible without a server."""

import math
from collections.abc import Sequence
from datetime import date, time

from mcpver.config.conversion_rules import validate_conversion, validate_path
from mcpver.config.mistakes import ConfigMistakeError
from mcpver.migrations.declarations import (
    Conversion,
    Migration,
    Migrations,
    NameChange,
    ParameterChange,
    target_of,
)
from mcpver.support.json_value import Json, JsonObject, same_json
from mcpver.support.phrasing import show_value
from mcpver.support.version import Version

MIGRATION_TABLES = Migrations.__struct_fields__
# Each branch is compared with every other.
_MAX_BRANCHES = 500


def validate_migration_tables(migrations: Migrations) -> None:
    """Raises ConfigMistakeError for the first entry that cannot apply, alone or beside the earlier ones."""
    earlier = _EarlierEntries()
    for table in MIGRATION_TABLES:
        for index, entry in enumerate(getattr(migrations, table)):
            try:
                validate_entry(entry)
                earlier.add(entry)
            except ConfigMistakeError as mistake:
                raise ConfigMistakeError((table, index, *mistake.place), mistake.problem) from None


def validate_entry(entry: Migration) -> None:
    """Raises ConfigMistakeError, with a place inside the entry, if the entry cannot apply."""
    if isinstance(entry, NameChange):
        _validate_rename(entry)
    elif isinstance(entry, Conversion):
        _validate_json("default", entry.default)
        _validate_json("values", [[pair.old, pair.new] for pair in entry.values])
        validate_conversion(entry)
    names = [entry.key.name]
    if isinstance(entry, NameChange | ParameterChange):
        names += [entry.old, entry.new]
    if "" in names:
        raise ConfigMistakeError((), "a name is empty")
    if entry.since and not Version.find(entry.since):
        raise ConfigMistakeError(
            ("since",), f'{show_value(entry.since)} is not a version; write it as "1.2.0"'
        )


def validate_new_branch(entry: NameChange, others: Sequence[NameChange]) -> None:
    """Raises ConfigMistakeError if one call could select both this branch of a split and one of the others."""
    if len(others) >= _MAX_BRANCHES:
        raise ConfigMistakeError(
            (), f"{entry.old} is split into more than the limit of {_MAX_BRANCHES} branches"
        )
    for other in others:
        if entry.when and other.when and _overlap(entry.when, other.when):
            raise ConfigMistakeError(
                ("when",),
                f"a call of {entry.old} could match both this and the branch to {other.new}; "
                "give them different values for one argument",
            )


class _EarlierEntries:
    """The entries read so far, which a further one must not contradict."""

    def __init__(self) -> None:
        self._keys: set[tuple[str, ...]] = set()
        self._renames: dict[tuple[str, str], list[NameChange]] = {}

    def add(self, entry: Migration) -> None:
        key = entry.key
        if key in self._keys:
            raise ConfigMistakeError((), _explain_duplicate(entry))
        self._keys.add(key)
        renames = self._renames.setdefault((key.kind, key.name), [])
        if key.table == "remove" and renames:
            raise ConfigMistakeError((), f"{key.name} is declared both removed and renamed; keep one entry")
        if isinstance(entry, NameChange):
            validate_new_branch(entry, renames)
            renames.append(entry)


def _explain_duplicate(entry: Migration) -> str:
    if isinstance(entry, Conversion):
        return f"{target_of(entry)} has the same operation twice; keep one entry"
    problem = f"{target_of(entry)} is declared twice; keep one entry"
    if isinstance(entry, NameChange) and not entry.is_family:
        return f"{problem}, or for a split, give each its own when"
    return problem


def _overlap(first: JsonObject, second: JsonObject) -> bool:
    return all(same_json(first[name], second[name]) for name in first.keys() & second.keys())


def _validate_rename(entry: NameChange) -> None:
    if entry.family is not None:
        raise ConfigMistakeError(("family",), 'unknown key; write a family as from = "*" and to = "jira_*"')
    _validate_json("when", entry.when)
    for text in entry.when:
        if not all(isinstance(step, str) for step in validate_path("when", text)):
            raise ConfigMistakeError(("when",), f"{text} is inside a list, so it cannot select a branch")
    if "*" not in entry.old + entry.new:
        return
    if entry.old.count("*") != 1 or entry.new.count("*") != 1:
        raise ConfigMistakeError((), "a family has one * in its old name, and one in its new name")
    if entry.old == entry.new:
        raise ConfigMistakeError(("to",), "it is the same as from, so nothing is renamed")
    if entry.when:
        raise ConfigMistakeError(("when",), "a family cannot be split; declare the split for one name")


def _validate_json(key: str, value: Json) -> None:
    """Refuses the values that TOML has and JSON lacks."""
    if isinstance(value, date | time):
        raise ConfigMistakeError(
            (key,), f'JSON has no dates or times; write it in quotes, as "{value.isoformat()}"'
        )
    if isinstance(value, float) and not math.isfinite(value):
        raise ConfigMistakeError((key,), f"JSON has no {value}; write a finite number")
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        for member in value:
            _validate_json(key, member)
