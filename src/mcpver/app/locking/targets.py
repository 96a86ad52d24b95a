"""Finds the servers that a command is about, each with its lock and its key in that lock."""

import os
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from mcpver.app.configured_sources import ServerSelection, resolve_servers, select_servers
from mcpver.app.locking.lock_keys import LockTarget, match_lock_keys
from mcpver.app.locking.scope import LockScope, find_wrapped_lock, is_same_file, is_users_own
from mcpver.app.source_reading import SourceRequest
from mcpver.clients.configured_server import ConfiguredServer
from mcpver.clients.discovery import FileDiscovery
from mcpver.lock.locations import find_user_lock
from mcpver.lock.lock_file import EMPTY_LOCK, Lock, read_lock
from mcpver.support.errors import McpverError, did_you_mean

_NOT_LISTED = "no client's list here has it; say how to reach it with --source"


class FoundTargets(NamedTuple):
    """The servers in a scope."""

    # In the order of their locks, and then of their keys.
    targets: list[LockTarget]
    # The content of each lock in the scope, as it was read. One that does not exist yet is empty.
    locks: dict[Path, Lock]
    # The entries in the scope that their clients do not start.
    disabled: list[ConfiguredServer]
    # A sentence for each of the clients' files that could not be read, and may list further servers.
    problems: list[str]
    discovery: FileDiscovery
    # The project's folder.
    workspace: Path
    # The keys of the user's own entries that have no guard, if the scope leaves those out.
    unguarded_user_keys: list[str]


def find_targets(scope: LockScope, *, is_locking: bool = False, wraps: bool = False) -> FoundTargets:
    """Find the configured servers, and the locked ones that no client lists.

    Unless `is_locking`, a scope that names no lock covers the project's and the user's, whichever exist.
    Raises McpverError if a lock is damaged, if none exists, or if a key in the scope stands nowhere.
    """
    discovery = FileDiscovery(scope.paths)
    selection = _select_entries(discovery, scope)
    entries_by_lock = _assign_locks(scope, selection, is_locking)
    locks = {path: read_lock(path) if os.path.lexists(path) else EMPTY_LOCK for path in entries_by_lock}
    targets, disabled = [], []
    for path, entries in entries_by_lock.items():
        own = selection._replace(enabled=[entry for entry in entries if entry not in selection.disabled])
        found = match_lock_keys(resolve_servers(own, scope.settings), path, locks[path])
        off = [entry for entry in entries if entry in selection.disabled]
        found += _list_unlisted(scope, path, locks[path], found, off)
        targets += sorted(found, key=lambda target: target.key)
        disabled += [entry for entry in off if not scope.keys or entry.key in scope.keys]
    targets = _select_keys(scope, targets, disabled, next(iter(locks)))
    # A server that is given with --source needs no file, but one that cannot be read may hide its entry.
    is_given = scope.source and (not wraps or targets[0].entries)
    problems = [] if is_given else _describe_problems(discovery, scope, is_locking)
    covered = {entry.node for entries in entries_by_lock.values() for entry in entries}
    left_out = [entry for entry in selection.enabled if is_users_own(entry) and entry.node not in covered]
    user_keys = sorted({entry.key for entry in left_out if not entry.guard})
    return FoundTargets(targets, locks, disabled, problems, discovery, selection.workspace, user_keys)


def find_entries(scope: LockScope) -> tuple[list[ConfiguredServer], list[str]]:
    """Find the entries in a scope without reading a lock, and the problems of the files that cannot be read."""
    discovery = FileDiscovery(scope.paths)
    entries_by_lock = _assign_locks(scope, _select_entries(discovery, scope), is_locking=True)
    entries = [entry for in_one_lock in entries_by_lock.values() for entry in in_one_lock]
    selected = []
    for key in scope.keys:
        named = [
            entry for entry in entries if key in (entry.key, entry.guard and entry.guard.value("--server"))
        ]
        if not named:
            hint = did_you_mean(key, {entry.key for entry in entries}) or "; check the key"
            raise McpverError(f"no client's list here has a server {key}{hint}")
        selected += named
    return selected or entries, _describe_problems(discovery, scope, is_locking=True)


def _select_entries(discovery: FileDiscovery, scope: LockScope) -> ServerSelection:
    """Select every entry, whatever keys are asked for, because the others decide which lock key each one has."""
    selection = select_servers(discovery, for_every_project=not scope.paths)
    if len(scope.paths) == 1 and not scope.paths[0].is_dir():
        projects = [entry.project for entry in selection.enabled if not is_users_own(entry)]
        return selection._replace(workspace=next(filter(None, projects), selection.workspace))
    return selection


def _assign_locks(
    scope: LockScope, selection: ServerSelection, is_locking: bool
) -> dict[Path, list[ConfiguredServer]]:
    """Give the locks in the scope, each with the entries that it is for."""
    chosen = scope.choose_lock(selection.workspace)
    entries_by_lock: dict[Path, list[ConfiguredServer]] = {chosen: []}
    names_lock = bool(scope.lock or scope.is_user)
    covers_both = not (is_locking or names_lock)
    if covers_both and not scope.paths:
        entries_by_lock.setdefault(find_user_lock(), [])
    for entry in (*selection.enabled, *selection.disabled):
        path = find_wrapped_lock(entry, selection.workspace)
        if scope.lock and path:
            is_covered = is_same_file(path, chosen)
        else:
            is_covered = bool(scope.paths) or covers_both or is_users_own(entry) == scope.is_user
        if not is_covered:
            continue
        if path is None:
            path = find_user_lock() if is_users_own(entry) and not names_lock else chosen
        path = next((known for known in entries_by_lock if is_same_file(known, path)), path)
        entries_by_lock.setdefault(path, []).append(entry)
    if is_locking:
        return entries_by_lock
    # A guard whose lock is missing exposes nothing, which is worth a report.
    in_use = {
        path: entries
        for path, entries in entries_by_lock.items()
        if os.path.lexists(path) or any(entry.guard for entry in entries)
    }
    if not in_use:
        command = "mcpver lock --user" if scope.is_user else "mcpver lock"
        raise McpverError(f"there is no lock at {chosen}; write it with {command}")
    return in_use


def _list_unlisted(
    scope: LockScope, path: Path, lock: Lock, listed: list[LockTarget], disabled: list[ConfiguredServer]
) -> list[LockTarget]:
    """List the locked servers that no entry stands for. A PATH narrows the scope to the servers in it."""
    if scope.paths and not scope.keys:
        return []
    known = {target.key for target in listed} | {lock.find_key(entry.key) for entry in disabled}
    return [
        LockTarget(lock_path=path, key=key, locked=server, entries=(), request=McpverError(_NOT_LISTED))
        for key, server in lock.servers.items()
        if key not in known
    ]


def _select_keys(
    scope: LockScope, targets: list[LockTarget], disabled: list[ConfiguredServer], first_lock: Path
) -> list[LockTarget]:
    """Keep the servers whose keys were asked for, and put --source in the place of an entry."""
    if not scope.keys:
        return targets
    selected = [target for target in targets if not set(scope.keys).isdisjoint(target.keys)]
    if scope.source:
        key, request = scope.keys[0], SourceRequest(scope.source, scope.settings)
        if not selected:
            return [LockTarget(lock_path=first_lock, key=key, locked=None, entries=(), request=request)]
        target = min(selected, key=lambda target: (target.locked is None, target.key != key))
        return [replace(target, request=request)]
    known = {key for target in targets for key in target.keys}
    for key in scope.keys:
        if key not in known and all(entry.key != key for entry in disabled):
            hint = did_you_mean(key, known) or "; check the key, or give the server with --source"
            raise McpverError(f"neither the lock nor a client's list here has a server {key}{hint}")
    return selected


def _describe_problems(discovery: FileDiscovery, scope: LockScope, is_locking: bool) -> list[str]:
    problems = list(discovery.problems)
    covers_both = bool(scope.paths) or not (is_locking or scope.lock or scope.is_user)
    for file in discovery.client_files:
        is_covered = covers_both or (file.location.level != "project") == scope.is_user
        may_list_servers = file.syntax != "markdown" and "/.github/workflows/" not in file.location.posix
        if file.problem and not file.root and is_covered and may_list_servers:
            problems.append(f"{file.describe_offset(file.problem.offset)}: {file.problem}")
    return problems
