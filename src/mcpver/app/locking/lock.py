"""`mcpver lock`: approves the servers that are not locked yet, and wraps or unwraps their entries."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from mcpver.app.locking.capture import AskConsent, capture_targets
from mcpver.app.locking.lock_keys import LockTarget, name_source_for_lock
from mcpver.app.locking.scope import LockScope, is_same_file, is_users_own
from mcpver.app.locking.targets import FoundTargets, find_entries, find_targets
from mcpver.app.locking.wrap import WrapPlan, plan_unwrap, plan_wrap
from mcpver.app.source_reading import ReadingOutcome, SourceRequest
from mcpver.clients.configured_server import ConfiguredServer
from mcpver.lock.lock_file import EMPTY_LOCK, Lock, LockedServer, approve_offer, encode_lock, read_lock
from mcpver.lock.offer import read_offer
from mcpver.lock.seen import forget_seen
from mcpver.lock.wrapping.obstacles import HasSignIn
from mcpver.protocol.contract import Contract
from mcpver.storage.files import write_together
from mcpver.storage.locks import lock_folders_of
from mcpver.support.errors import McpverError
from mcpver.support.phrasing import join_names


class LockedTarget(NamedTuple):
    """What became of one server. With neither an approval nor a failure, a dry run did not start it."""

    target: LockTarget
    # What this run approved. None if the server was locked before.
    approved: LockedServer | None = None
    failure: McpverError | None = None
    warnings: Sequence[str] = ()


class LockResult(Struct, frozen=True, kw_only=True):
    """What `mcpver lock` did, or in a dry run would do."""

    servers: Sequence[LockedTarget] = ()
    # None unless entries were to be wrapped or unwrapped.
    edits: WrapPlan | None = None
    disabled: Sequence[ConfiguredServer] = ()
    # The clients' files that could not be read.
    problems: Sequence[str] = ()
    # The user's own servers that have no guard, and that this run did not cover.
    unguarded_user_keys: Sequence[str] = ()

    @property
    def is_complete(self) -> bool:
        """Whether every file was read, and every server in them is locked."""
        return not self.problems and not any(server.failure for server in self.servers)


def lock_servers(scope: LockScope, ask: AskConsent, *, wraps: bool, is_dry_run: bool) -> LockResult:
    """Approve what the unlocked servers offer now. With `wraps`, put the guard in front of the locked ones."""
    found = find_targets(scope, is_locking=True, wraps=wraps)
    listed = [target for target in found.targets if target.entries or scope.source]
    targets = [_refuse_foreign_lock(target, scope, found.workspace) for target in listed]
    if not targets and not found.disabled:
        raise McpverError(_explain_no_servers(scope, found))
    unlocked = [target for target in targets if target.locked is None]
    outcomes = capture_targets(unlocked, scope, (lambda _: False) if is_dry_run else ask)
    if outcomes is None and not is_dry_run:
        keys = join_names([target.key for target in unlocked])
        raise McpverError(f"to lock {keys}, mcpver must start each; agree on a terminal, or pass --connect")
    by_key = {_identify(target): outcome for target, outcome in zip(unlocked, outcomes or (), strict=False)}
    servers = [_approve(target, by_key.get(_identify(target))) for target in targets]
    lockable = [server.target for server in servers if not server.failure]
    has_sign_in = _make_sign_in_check(scope, servers)
    edits = plan_wrap(lockable, found, has_sign_in) if wraps else None
    if not is_dry_run:
        servers, edits = _save(scope, servers, edits, has_sign_in)
    return LockResult(
        servers=servers,
        edits=edits,
        disabled=found.disabled,
        problems=found.problems,
        unguarded_user_keys=() if scope.keys else found.unguarded_user_keys,
    )


def unwrap_servers(scope: LockScope, *, is_dry_run: bool) -> LockResult:
    """Take the guard out of the entries. It starts nothing and reads no lock, so it works with a damaged one."""
    entries, problems = find_entries(scope)
    edits = plan_unwrap(entries)
    if not is_dry_run:
        with lock_folders_of(*edits.paths):
            if edits.find_changed_files():
                edits = plan_unwrap(find_entries(scope)[0])
            write_together(_encode_edits(edits))
    return LockResult(edits=edits, problems=problems)


def _explain_no_servers(scope: LockScope, found: FoundTargets) -> str:
    if found.problems:
        return f"could not read {join_names(found.problems, 3)}; correct that, and run it again"
    if scope.is_user and not scope.paths:
        return "your own configuration lists no server; without --user, mcpver looks in the project"
    if found.unguarded_user_keys:
        keys = join_names(found.unguarded_user_keys)
        return f"no file of this project lists a server, but your own configuration has {keys}; pass --user"
    return "no client's file here lists a server; pass --user for your own, or give one with --server and --source"


def _refuse_foreign_lock(target: LockTarget, scope: LockScope, project: Path) -> LockTarget:
    """Keep a project's file, which may have come with a clone, from having a lock written outside the project."""
    path = target.lock_path
    is_expected = path.is_relative_to(project) or is_same_file(path, scope.choose_lock(project))
    if is_expected or target.locked is not None or all(map(is_users_own, target.entries)):
        return target
    error = McpverError(f"its guard's lock is outside the project; if you mean that, pass --lock {path}")
    return replace(target, request=error)


def _identify(target: LockTarget) -> tuple[Path, str]:
    return target.lock_path, target.key


def _approve(target: LockTarget, outcome: ReadingOutcome | None) -> LockedTarget:
    if target.locked is not None:
        return LockedTarget(target)
    if isinstance(target.request, McpverError):
        return LockedTarget(target, failure=target.request)
    if not isinstance(outcome, Contract):
        return LockedTarget(target, failure=outcome)
    approved = approve_offer(name_source_for_lock(target.request.source), read_offer(outcome))
    return LockedTarget(target, approved, warnings=outcome.warnings)


def _make_sign_in_check(scope: LockScope, servers: list[LockedTarget]) -> HasSignIn:
    """Make a check that asks only the servers that the user has agreed to connect to."""
    agreed = [server for server in servers if scope.connects or (server.approved and not scope.source)]
    urls = {entry.url for server in agreed for entry in server.target.entries}

    @cache
    def check(url: str) -> bool | None:
        if url not in urls:
            return None
        from mcpver.transport.oauth_discovery import has_sign_in

        return has_sign_in(url)

    return check


def _save(
    scope: LockScope, servers: list[LockedTarget], edits: WrapPlan | None, has_sign_in: HasSignIn
) -> tuple[list[LockedTarget], WrapPlan | None]:
    """Write the locks and then the entries, so that no guard ever starts without its approvals."""
    paths = {server.target.lock_path for server in servers if not server.failure}
    for path in paths:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise McpverError(f"cannot write {path}: {error.strerror}") from None
    with lock_folders_of(*paths, *(edits.paths if edits else ())):
        # Another process may have written while the servers were read.
        before = {path: read_lock(path) if os.path.lexists(path) else EMPTY_LOCK for path in paths}
        locks = dict(before)
        servers = [_add_server(locks, server, servers) for server in servers]
        if edits and edits.find_changed_files():
            edits = _plan_wrap_again(scope, servers, has_sign_in)
        for server in servers:
            if server.approved:
                # What was seen under an earlier lock is older than this approval, and would pass for a change.
                forget_seen(server.target.lock_path, server.target.key)
        changes = {path: encode_lock(lock) for path, lock in locks.items() if lock != before[path]}
        if edits:
            changes |= _encode_edits(edits)
        write_together(changes)
    return servers, edits


def _add_server(locks: dict[Path, Lock], server: LockedTarget, servers: list[LockedTarget]) -> LockedTarget:
    """Add a server's approvals and its further keys to its lock. An approval that is there stays."""
    target = server.target
    if server.failure:
        return server
    lock = locks[target.lock_path]
    if target.key in lock.servers:
        target = replace(target, locked=lock.servers[target.key])
        server = LockedTarget(target)
    locked = lock.servers.get(target.key, server.approved)
    if locked is None:
        return LockedTarget(
            target, failure=McpverError("it was taken out of the lock meanwhile; run this again")
        )
    others = [other.target for other in servers if other.target.lock_path == target.lock_path]
    ambiguous = {key for other in others if other.key != target.key for key in other.keys}
    further = {
        key
        for key in target.client_keys
        if key not in ambiguous and not lock.find_key(key) and not f"{target.key}@".startswith(f"{key}@")
    }
    locked = replace(locked, other_keys=(*locked.other_keys, *sorted(further)))
    locks[target.lock_path] = lock.with_server(target.key, locked)
    return server


def _plan_wrap_again(scope: LockScope, servers: list[LockedTarget], has_sign_in: HasSignIn) -> WrapPlan:
    """Plan from the files as they are now, for the servers that are still started as they were when read."""
    found = find_targets(scope, is_locking=True)
    earlier = {_identify(server.target): server.target for server in servers if not server.failure}
    targets = []
    for target in found.targets:
        known = earlier.get(_identify(target))
        is_unchanged = known and isinstance(known.request, SourceRequest) and known.request == target.request
        if target.locked is not None or is_unchanged:
            targets.append(target)
    return plan_wrap(targets, found, has_sign_in)


def _encode_edits(edits: WrapPlan) -> dict[Path, bytes]:
    if changed := edits.find_changed_files():
        label = changed[0].location.label
        raise McpverError(f"{label} keeps changing, or is not valid text, so nothing was written")
    return {edited.after.location.path: edited.after.encode() for edited in edits.files}
