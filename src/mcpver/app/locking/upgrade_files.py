"""Lists the files that an upgrade changes, each with its content before and after."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from mcpver.app.configured_sources import ServerSelection, resolve_servers
from mcpver.app.locking.lock_keys import LockTarget, match_lock_keys
from mcpver.app.locking.rule_check import RuleCheck, TargetUpdate
from mcpver.clients.files import ClientFile
from mcpver.lock.lock_file import EMPTY_LOCK, Lock, LockedServer, encode_lock, read_lock
from mcpver.lock.upgrade.approvals import inherit_denials
from mcpver.lock.wrapping.files import EditedFile
from mcpver.sources.settings import SourceSettings
from mcpver.storage.files import read_bounded
from mcpver.support.errors import McpverError


class FileChange(NamedTuple):
    """A file that an upgrade changes."""

    path: Path
    before: bytes
    after: bytes
    # None for a lock.
    client_file: ClientFile | None = None


class UpgradedLock(NamedTuple):
    """What an upgrade makes of one lock."""

    # Only those that it is about, by key.
    servers: dict[str, LockedServer]
    change: FileChange | None


def list_client_changes(pins: Sequence[EditedFile], rules: RuleCheck | None) -> list[FileChange]:
    """List the clients' files that get a pin or a repair. A repair was made on top of its file's pin.

    The repairs come first, so that no client starts the new version before its restrictions are in place.
    """
    changes: dict[Path, FileChange] = {}
    edits = [*((edited.before, edited.after) for edited in pins), *(rules.audit.edits if rules else ())]
    for before, after in edits:
        path = before.location.path
        original = changes[path].before if path in changes else before.encode()
        changes[path] = FileChange(path, original, after.encode(), after)
    pinned = {edited.before.location.path for edited in pins}
    repaired = {before.location.path for before, _ in rules.audit.edits} if rules else set()
    return sorted(changes.values(), key=lambda file: (file.path not in repaired, file.path in pinned))


def upgrade_locks(
    updates: Sequence[TargetUpdate], workspace: Path, settings: SourceSettings
) -> Iterator[UpgradedLock]:
    """Read each lock afresh, and update it in memory. The entries of the `updates` have the new version."""
    for path in dict.fromkeys(target.lock_path for target, _ in updates):
        original, lock = read_bounded(path), read_lock(path)
        own = [one for one in updates if one.target.lock_path == path]
        updated = lock
        for target, update in own:
            if lock.servers.get(target.key) != update.before:
                raise McpverError(
                    f"{target.key} changed in {path} meanwhile, so nothing was written; run it again"
                )
            updated = updated.with_server(target.key, update.after)
        for targets in _group_same_servers([one.target for one in own], workspace, settings):
            updated = _merge_servers(updated, targets)
        keys = {target.key for target, _ in own}
        yield UpgradedLock(
            servers={key: server for key, server in updated.servers.items() if key in keys},
            change=FileChange(path, original, encode_lock(updated)) if updated != lock else None,
        )


def _group_same_servers(
    targets: list[LockTarget], workspace: Path, settings: SourceSettings
) -> Iterator[list[LockTarget]]:
    """Group the servers of one lock as every command will once they have the same version."""
    entries = [entry for target in targets for entry in target.entries]
    sources = resolve_servers(ServerSelection(entries, [], workspace), settings)
    for server in match_lock_keys(sources, targets[0].lock_path, EMPTY_LOCK):
        nodes = {entry.node for entry in server.entries}
        yield [one for one in targets if one.entries and all(entry.node in nodes for entry in one.entries)]


def _merge_servers(lock: Lock, targets: list[LockTarget]) -> Lock:
    """Keep one key for servers that differed only in their versions, since they are one server from now on."""
    if len(targets) < 2:
        return lock
    # A guard names its key, so that one must stay.
    kept = min(targets, key=lambda one: (not any(entry.guard for entry in one.entries), len(one.key)))
    servers = dict(lock.servers)
    for target in targets:
        if target is not kept:
            servers[kept.key] = inherit_denials(servers[kept.key], servers.pop(target.key))
    return replace(lock, servers=servers)
