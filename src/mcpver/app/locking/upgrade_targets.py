"""Finds the locked servers, and the entries, that an upgrade is about."""

import re
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from mcpver.app.locking.lock_keys import LockTarget, identify_server, list_possible_keys
from mcpver.app.locking.scope import LockScope, is_users_own
from mcpver.app.locking.targets import FoundTargets, find_targets
from mcpver.app.source_reading import SourceRequest
from mcpver.clients.configured_server import ConfiguredServer
from mcpver.clients.launched_package import LaunchedPackage
from mcpver.lock.lock_file import LockedServer
from mcpver.lock.packages import find_package, find_source_package
from mcpver.lock.upgrade.pins import PackageName, name_package, pin_source
from mcpver.support.errors import McpverError, did_you_mean

_KEY_AND_VERSION = re.compile(r"(?P<key>.*?)(?:@|==)(?P<version>[^@/]*)", re.DOTALL)
_VERSION = re.compile(r"[\w^~<>=!*][\w.+^~<>=!*,-]*")


class UpgradeTarget(NamedTuple):
    """A locked server that can be reached."""

    target: LockTarget
    locked: LockedServer
    request: SourceRequest


class UpgradeSelection(NamedTuple):
    """What KEY[@VERSION] stands for."""

    key: str
    # A version, a range or a tag. Empty if none was given.
    wanted: str
    package: LaunchedPackage
    # Several if the clients start the package in different ways, or if several locks have it.
    servers: list[UpgradeTarget]
    # Those of the servers, and those that are switched off.
    entries: list[ConfiguredServer]
    notes: list[str]
    found: FoundTargets


def select_upgrade(written: str, scope: LockScope) -> UpgradeSelection:
    """Find the servers with a key that run one package. Raises McpverError if there is none, or one is not locked."""
    found = find_targets(replace(scope, keys=(), source=None))
    known = {key for target in found.targets for key in target.keys}
    key, wanted = _split_version(written, known, scope)
    if key not in known:
        if any(entry.key == key for entry in found.disabled):
            raise McpverError(f"{key} is switched off in its client; switch it on, and run this again")
        hint = did_you_mean(key, known) or "; mcpver status lists the keys"
        raise McpverError(f"neither the lock nor a client's list here has a server {key}{hint}")
    if found.problems and not scope.source:
        raise McpverError(f"cannot read {found.problems[0]}. It may list {key} too, so correct that first")
    named = [target for target in found.targets if key in target.keys]
    named = [target for target in named if target.key == key or _applies_here(target, found)] or named
    named.sort(key=lambda target: (not target.entries, target.locked is None, target.key != key))
    package = _require_package(named[0], scope)
    name = name_package(package)
    same = [named[0], *(target for target in named[1:] if _runs_package(target.entries, name))]
    locked = [_add_other_versions(target, same) for target in same if target is named[0] or target.locked]
    entries = [entry for target in locked for entry in target.entries]
    locked += [former for target in locked for former in _find_former_servers(target, found)]
    servers = [_require_locked(target, scope) for target in locked]
    nodes = {entry.node for entry in entries}
    notes = [
        f"{entry.key} in {entry.place} stays as it is, because {_explain_omission(target, name)}."
        for target in named
        for entry in target.entries
        if entry.node not in nodes
    ]
    keys = {entry.key for entry in entries}
    entries += [entry for entry in found.disabled if entry.key in keys and _runs_package([entry], name)]
    return UpgradeSelection(key, wanted, package, servers, entries, list(dict.fromkeys(notes)), found)


def _add_other_versions(target: LockTarget, others: Sequence[LockTarget]) -> LockTarget:
    """Give a locked server with the unlocked entries that differ from its own only in their version.

    They are that server once they are pinned, and were so before, if an upgrade was killed between two pins.
    """
    identity = _identify_without_version(target)
    added = [
        entry
        for other in others
        if identity
        and other is not target
        and not other.locked
        and _identify_without_version(other) == identity
        for entry in other.entries
    ]
    return replace(target, entries=(*target.entries, *added))


def _identify_without_version(target: LockTarget) -> Hashable:
    request = target.request
    if isinstance(request, McpverError):
        return None
    pinned = SourceRequest(pin_source(request.source, "0.0.0"), request.settings)
    return target.lock_path, identify_server(target.entries[0], pinned)


def _find_former_servers(target: LockTarget, found: FoundTargets) -> Iterator[LockTarget]:
    """Find the servers in the lock whose entries have joined this one, since they now have its version."""
    for other in found.targets:
        if other.entries or other.lock_path != target.lock_path or not (other.locked and target.locked):
            continue
        entries = tuple(
            entry
            for entry in target.entries
            if not entry.guard and other.key in list_possible_keys(entry, other.lock_path)
        )
        if entries and other.locked.source == target.locked.source:
            yield replace(other, entries=entries, request=target.request)


def _split_version(written: str, known: set[str], scope: LockScope) -> tuple[str, str]:
    """Split KEY@VERSION. A key may have an `@` of its own, and --server may give the key instead."""
    parts = None if written in known else _KEY_AND_VERSION.fullmatch(written)
    key, wanted = (parts["key"], parts["version"]) if parts else (written, "")
    if parts and not _VERSION.fullmatch(wanted):
        raise McpverError(
            "that is no version; write it as in playwright@0.0.75, or leave it out for the latest"
        )
    keys = {key, *scope.keys} - {""}
    if len(keys) != 1:
        raise McpverError("upgrade takes the key of one server, as in: mcpver upgrade playwright@0.0.75")
    return keys.pop(), wanted


def _applies_here(target: LockTarget, found: FoundTargets) -> bool:
    """Tell whether a server is in use here. The user's own files also have entries for other projects."""
    return any(
        entry.project in (None, found.workspace) or not is_users_own(entry) for entry in target.entries
    )


def _require_package(target: LockTarget, scope: LockScope) -> LaunchedPackage:
    """Give the package that all of a server's entries run, or else the one in --source."""
    given = find_source_package(scope.source) if scope.source else None
    if not target.entries:
        if given:
            return given
        raise McpverError(f"no client's list here has {target.key}; give its package with --source")
    package = given or find_package(target.entries[0].launch)
    for entry in target.entries:
        own = find_package(entry.launch)
        if own is None or package is None:
            raise _explain_no_package(entry)
        if name_package(own) != name_package(package):
            raise McpverError(
                f"{entry.key} in {entry.place} runs {own.name}, and not {package.name}; an upgrade changes "
                "only the version of one package"
            )
    assert package
    return package


def _explain_no_package(entry: ConfiguredServer) -> McpverError:
    cause = "its command names no npm or PyPI package, as npx PACKAGE or uvx PACKAGE does"
    if entry.url:
        cause = "it is a hosted server, and no npm or PyPI package"
    elif any(name in word for name in entry.variables for word in entry.launch):
        cause += ", without a variable in it"
    return McpverError(
        f"cannot upgrade {entry.key} in {entry.place}: {cause}. Once it has changed, review it with mcpver "
        "status --connect and mcpver accept"
    )


def _runs_package(entries: Sequence[ConfiguredServer], name: PackageName) -> bool:
    packages = [find_package(entry.launch) for entry in entries]
    return bool(packages) and all(package and name_package(package) == name for package in packages)


def _explain_omission(target: LockTarget, name: PackageName) -> str:
    return "it is not locked" if _runs_package(target.entries, name) else "it runs something else"


def _require_locked(target: LockTarget, scope: LockScope) -> UpgradeTarget:
    if target.locked is None:
        raise McpverError(f"{target.key} is not locked, so there is nothing to compare with; run mcpver lock")
    request = SourceRequest(scope.source, scope.settings) if scope.source else target.request
    if isinstance(request, McpverError):
        raise McpverError(f"cannot start {target.key}: {request.message}")
    return UpgradeTarget(target, target.locked, request)
