"""Finds the migrations that the names, globs and `--due` of `mcpver retire` stand for."""

from collections.abc import Sequence
from typing import NamedTuple

from mcpver.app.migrating.entries import list_released
from mcpver.app.migrating.name_globs import is_glob, select_matching
from mcpver.app.project import Project
from mcpver.migrations.declarations import Migration, NameChange, Removal, target_of
from mcpver.migrations.families import expand_released_families, find_family_key
from mcpver.storage.clock import now
from mcpver.support.errors import McpverError, did_you_mean


class RetireTarget(NamedTuple):
    """The migrations that are retired under one name. For a family, `members` has the released ones."""

    kind: str
    name: str
    entries: list[Migration]
    members: list[Migration]


def select_targets(
    project: Project, names: Sequence[str], kind: str, *, only_due: bool
) -> list[RetireTarget]:
    """Selects what is to be retired. With no names, that is everything that is due."""
    targets = _list_targets(project)
    if names:
        of_kind = {target.name: target for target in targets if target.kind == kind}
        chosen = dict.fromkeys(match for name in names for match in _match(project, name, of_kind))
        targets = [of_kind[name] for name in chosen]
    elif kind == "prompt":
        targets = [target for target in targets if target.kind == kind]
    if only_due:
        targets = [target._replace(entries=list(filter(_is_due, target.entries))) for target in targets]
    return _without_members_of_chosen_families(targets)


def _list_targets(project: Project) -> list[RetireTarget]:
    """Each declared name and family, and each member of a released family."""
    expanded = expand_released_families(project.config.migrations, list_released(project))
    members = [entry for entry in expanded.rename if entry.family]
    targets: dict[tuple[str, str], RetireTarget] = {}
    for entry in (*project.config.entries(), *members):
        if isinstance(entry, Removal):
            continue
        kind, name = entry.key.kind, target_of(entry)
        target = targets.setdefault((kind, name), RetireTarget(kind, name, [], []))
        target.entries.append(entry)
        if isinstance(entry, NameChange) and entry.family:
            targets[kind, entry.family].members.append(entry)
    return list(targets.values())


def _match(project: Project, name: str, targets: dict[str, RetireTarget]) -> list[str]:
    if name in targets:
        return [name]
    if not is_glob(name):
        hint = (
            did_you_mean(name, targets)
            or "; declare one with mcpver deprecate, mcpver rename or mcpver convert"
        )
        raise McpverError(f"{project.file.path} has no migration for {name}{hint}")
    active = [key for key, target in targets.items() if not all(entry.retired for entry in target.entries)]
    matches = select_matching(name, active)
    if not matches:
        raise McpverError(f"{project.file.path} has no migration in force that matches {name}")
    return matches


def _is_due(entry: Migration) -> bool:
    return not entry.retired and entry.sunset is not None and entry.sunset <= now().date()


def _without_members_of_chosen_families(targets: list[RetireTarget]) -> list[RetireTarget]:
    """The family's entry reaches its members. A target with nothing left is dropped."""
    chosen = {entry.key for target in targets for entry in target.entries}
    remaining = []
    for target in targets:
        entries = [entry for entry in target.entries if find_family_key(entry) not in chosen]
        if entries:
            remaining.append(target._replace(entries=entries))
    return remaining
