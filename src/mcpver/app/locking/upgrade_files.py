"""Lists the files that an upgrade changes, each with its content before and after."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from mcpver.app.configured_sources import ConfiguredSource
from mcpver.app.locking.lock_keys import LockTarget, match_lock_keys
from mcpver.app.locking.rule_check import RuleCheck, TargetUpdate
from mcpver.clients.files import ClientFile
from mcpver.lock.lock_file import EMPTY_LOCK, Lock, encode_lock, read_lock
from mcpver.lock.upgrade.approvals import inherit_denials
from mcpver.lock.wrapping.files import EditedFile
from mcpver.storage.files import read_bounded
from mcpver.support.errors import McpverError


class FileChange(NamedTuple):
    """A file that an upgrade changes."""

    path: Path
    before: bytes
    after: bytes
    # None for a lock.
    client_file: ClientFile | None = None


def list_file_changes(
    pins: Sequence[EditedFile], rules: RuleCheck | None, updates: Sequence[TargetUpdate]
) -> list[FileChange]:
    """List the clients' files and then the locks, so that no guard serves a new name before its restrictions."""
    changes: dict[Path, FileChange] = {}
    edits = [*((edited.before, edited.after) for edited in pins), *(rules.audit.edits if rules else ())]
    for before, after in edits:
        path = before.location.path
        original = changes[path].before if path in changes else before.encode()
        changes[path] = FileChange(path, original, after.encode(), after)
    for path in dict.fromkeys(target.lock_path for target, _ in updates):
        original, lock = read_bounded(path), read_lock(path)
        updated = _update_lock(lock, path, [one for one in updates if one.target.lock_path == path])
        if updated != lock:
            changes[path] = FileChange(path, original, encode_lock(updated))
    return list(changes.values())


def _update_lock(lock: Lock, path: Path, updates: Sequence[TargetUpdate]) -> Lock:
    for target, update in updates:
        if lock.servers.get(target.key) != update.before:
            raise McpverError(
                f"{target.key} changed in {path} meanwhile, so nothing was written; run it again"
            )
        lock = lock.with_server(target.key, update.after)
    targets = [target for target, _ in updates if target.entries]
    sources = [ConfiguredSource(target.key, list(target.entries), target.request) for target in targets]
    for server in match_lock_keys(sources, path, EMPTY_LOCK):
        nodes = {entry.node for entry in server.entries}
        lock = _merge_servers(lock, [one for one in targets if nodes >= {e.node for e in one.entries}])
    return lock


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
