"""`mcpver status`: compares what the locked servers offer with what was approved."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from mcpver.app.locking.capture import AskConsent, capture_targets
from mcpver.app.locking.lock_keys import LockTarget
from mcpver.app.locking.scope import LockScope
from mcpver.app.locking.targets import FoundTargets, find_targets
from mcpver.app.source_reading import ReadingOutcome, SourceRequest
from mcpver.lock.machine import find_local_values
from mcpver.lock.offer import read_offer
from mcpver.lock.packages import find_package, get_requested_version
from mcpver.lock.review.lists import review_offer
from mcpver.lock.review.local_values import LocalValues
from mcpver.lock.seen import load_seen, save_seen
from mcpver.lock.server_status import GuardCoverage, LastSeen, ServerStatus
from mcpver.protocol.contract import Contract
from mcpver.support.errors import McpverError

_NEVER_SEEN = "no guard has seen its tools yet; pass --connect to start it"
_NOT_LOCKED = "it is not locked; approve it with mcpver lock"
_GUARD_WITHOUT_LOCK = "it is not in its lock, so its guard exposes nothing; approve it with mcpver lock"


class CheckedServer(NamedTuple):
    """A server in the scope, with what was found out about it."""

    target: LockTarget
    status: ServerStatus
    local: LocalValues


class StatusResult(NamedTuple):
    """Every server in a scope, checked."""

    servers: list[CheckedServer]
    found: FoundTargets

    @property
    def statuses(self) -> list[ServerStatus]:
        """The status of each server."""
        return [server.status for server in self.servers]

    @property
    def is_complete(self) -> bool:
        """Whether every server was checked, and every client's list was read."""
        return not (self.found.problems or any(status.problem for status in self.statuses))


def check_servers(
    scope: LockScope,
    ask: AskConsent,
    warn: Callable[[Sequence[str]], None],
) -> StatusResult:
    """Check each locked server: as it is now if it may be started, and otherwise as it was last seen."""
    found = find_targets(scope)
    if not found.targets:
        raise McpverError("no server is locked or switched on here, so nothing was checked; run mcpver lock")
    locked = [target for target in found.targets if target.locked]
    outcomes = iter(capture_targets(locked, scope, ask) or ())
    servers = []
    for target in found.targets:
        status = ServerStatus(
            key=target.key, lock_path=target.lock_path, locked=target.locked, guards=find_guards(target)
        )
        request = target.request if isinstance(target.request, SourceRequest) else None
        local = find_local_values(request.source, request.settings) if request else find_local_values()
        if target.locked:
            status = _add_offer(status, target, next(outcomes, None), scope, warn)
            status = replace(status, changes=review_offer(target.locked, status.offer, local))
        elif status.guards.guarded:
            status = replace(status, problem=McpverError(_GUARD_WITHOUT_LOCK))
        elif scope.keys or not locked:
            status = replace(status, problem=McpverError(_NOT_LOCKED))
        servers.append(CheckedServer(target, status, local))
    return StatusResult(servers, found)


def find_guards(target: LockTarget) -> GuardCoverage:
    """Find which of a server's entries have a guard."""
    guards = {entry.place: entry.guard for entry in target.entries}
    return GuardCoverage(
        guarded=tuple(place for place, guard in guards.items() if guard),
        unguarded=tuple(place for place, guard in guards.items() if not guard),
        is_strict=any(guard.values("--strict") for guard in guards.values() if guard),
    )


def _add_offer(
    status: ServerStatus,
    target: LockTarget,
    outcome: ReadingOutcome | None,
    scope: LockScope,
    warn: Callable[[Sequence[str]], None],
) -> ServerStatus:
    """Add what the server offers. `outcome` is None if it was not to be started."""
    if isinstance(outcome, Contract):
        warn([f"{target.key}: {warning}" for warning in outcome.warnings])
        offer = read_offer(outcome)
        observer = f"mcpver --source {scope.source.label}" if scope.source else "mcpver --connect"
        # What --source gives stands in for the entries, whichever version they have.
        package = find_package(target.entries[0].launch) if target.entries and not scope.source else None
        version = get_requested_version(package)
        try:
            save_seen(target.lock_path, target.key, offer, observer, package_version=version)
        except McpverError as error:
            warn([f"{error.message}; accept will have to read {target.key} again"])
        return replace(status, offer=offer)
    status = _add_last_seen(status, target)
    # A gateway has no entry, and some entries can be resolved only by their client. Their guard is the one source.
    was_asked_for = isinstance(target.request, SourceRequest) or (scope.connects and bool(target.entries))
    if outcome and (was_asked_for or status.problem):
        return replace(status, problem=outcome)
    return status


def _add_last_seen(status: ServerStatus, target: LockTarget) -> ServerStatus:
    versions = {get_requested_version(find_package(entry.launch)) for entry in target.entries}
    try:
        seen = load_seen(status.lock_path, status.key, () if "" in versions else versions)
    except McpverError as error:
        return replace(status, problem=error)
    if seen is None:
        return replace(status, problem=McpverError(_NEVER_SEEN))
    status = replace(status, offer=seen.offer, last_seen=LastSeen(seen.time, seen.observer))
    if status.locked and status.locked.tools and "tool" not in seen.offer.definitions:
        return replace(status, problem=McpverError(_NEVER_SEEN))
    return status
