"""Tells the user what `mcpver lock` did, and what to do next."""

import shlex
from collections.abc import Iterator

from mcpver.app.locking.lock import LockedTarget, LockResult
from mcpver.app.locking.lock_keys import name_source_for_lock
from mcpver.app.locking.scope import LockScope, is_users_own
from mcpver.app.locking.wrap import WrapPlan
from mcpver.app.source_reading import SourceRequest
from mcpver.clients.launched_package import find_launched_package
from mcpver.lock.lock_file import LockedServer
from mcpver.lock.report.status import describe_lock_path
from mcpver.lock.wrapping.patch import render_wrap_patch
from mcpver.support.phrasing import join_names, plural


def summarize_lock(result: LockResult, scope: LockScope, is_dry_run: bool) -> list[str]:
    """Gives the lines that say what was locked and wrapped."""
    sections = [list(_describe_servers(result, is_dry_run)), list(_describe_floating_packages(result))]
    if result.edits:
        sections.append(list(_describe_edits(result.edits, "wrap", is_dry_run)))
    sections.append(
        ["This was a dry run; nothing was written."] if is_dry_run else list(_advise(result, scope))
    )
    return _join_sections(sections)


def summarize_unwrap(edits: WrapPlan, is_dry_run: bool) -> list[str]:
    """Gives the lines that say what was unwrapped."""
    if not edits.files and not edits.left_alone:
        return ["No entry here is wrapped."]
    sections = [list(_describe_edits(edits, "unwrap", is_dry_run))]
    if is_dry_run:
        sections.append(["This was a dry run; nothing was written."])
    elif edits.files:
        sections.append(["Restart your clients. The lock stays, so mcpver status still reports changes."])
    return _join_sections(sections)


def _join_sections(sections: list[list[str]]) -> list[str]:
    return [line for section in sections if section for line in ("", *section)][1:]


def _describe_servers(result: LockResult, is_dry_run: bool) -> Iterator[str]:
    for path in dict.fromkeys(server.target.lock_path for server in result.servers):
        servers = [server for server in result.servers if server.target.lock_path == path]
        count = sum(server.target.locked is None and not server.failure for server in servers)
        amount = plural(count, "server") if count else "nothing new"
        yield f"{'Would lock' if is_dry_run else 'Locked'} {amount} in {describe_lock_path(path)}:"
        width = max(len(server.target.key) for server in servers)
        yield from (f"  {server.target.key:<{width}}  {_describe_server(server)}" for server in servers)
    for key, place in dict.fromkeys((entry.key, entry.place) for entry in result.disabled):
        yield f"Skipped {key} in {place}, which is disabled."


def _describe_server(server: LockedTarget) -> str:
    target = server.target
    if server.failure:
        return "failed, and is not locked"
    if target.locked is not None:
        source = (
            name_source_for_lock(target.request.source) if isinstance(target.request, SourceRequest) else ""
        )
        if source and target.locked.source not in ("", source):
            return f"already locked, as {target.locked.source}, but it is now {source}; see mcpver status"
        return "already locked"
    if server.approved is None:
        return "not started; with --connect a dry run starts it"
    other_keys = [key for key in target.client_keys if key != target.key]
    also = f"; in the clients also {join_names(other_keys)}" if other_keys else ""
    return f"{_count_definitions(server.approved)} ({server.approved.source}{also})"


def _count_definitions(server: LockedServer) -> str:
    counts = [plural(len(server.tools), "tool")]
    if server.prompts:
        counts.append(plural(len(server.prompts), "prompt"))
    if server.resource_templates:
        counts.append(plural(len(server.resource_templates), "resource template"))
    return ", ".join(counts)


def _describe_floating_packages(result: LockResult) -> Iterator[str]:
    lines = {}
    for server in result.servers:
        for entry in server.target.entries:
            package = find_launched_package(entry.launch)
            if package and not package.is_pinned:
                state = f"floats on @{package.version}" if package.version else "has no version"
                lines[entry.node] = f"  {entry.key} in {entry.place}: {package.name} {state}"
    if lines:
        yield "These packages can change at any start. To pin one, run mcpver upgrade KEY:"
        yield from lines.values()


def _describe_edits(edits: WrapPlan, verb: str, is_dry_run: bool) -> Iterator[str]:
    action = f"Would {verb}" if is_dry_run else f"{verb.capitalize()}ped"
    for edited in edits.files:
        yield f"{action} {', '.join(entry.key for entry in edited.edited)} in {edited.before.location.label}"
    if edits.unchanged:
        yield f"Already wrapped: {', '.join(dict.fromkeys(entry.key for entry in edits.unchanged))}"
    for entry, reason in edits.left_alone:
        yield f"Left {entry.key} in {entry.place} alone: {reason}."
    if edits.left_alone and verb == "wrap":
        yield "Nothing guards an entry that was left alone, but mcpver status --connect still watches its server."
    if is_dry_run:
        for edited in edits.files:
            yield from ("", *render_wrap_patch(edited))


def _advise(result: LockResult, scope: LockScope) -> Iterator[str]:
    words = [*(["--user"] if scope.is_user else []), *(["--lock", str(scope.lock)] if scope.lock else [])]
    options = "".join(f" {shlex.quote(word)}" for word in words)
    paths = "".join(f" {shlex.quote(str(path))}" for path in scope.paths)
    locked = [server for server in result.servers if not server.failure]
    steps = []
    if failed := [server.target.key for server in result.servers if server.failure]:
        steps.append(f"Correct {join_names(failed)}, and run this again.")
    for server in result.servers:
        if server.failure and any(entry.url and not entry.headers for entry in server.target.entries):
            command = f"mcpver lock{paths}{options} --server {shlex.quote(server.target.key)} --oauth"
            steps.append(f"If your client signs in to {server.target.key}: {command}")
    is_new = any(server.approved for server in locked)
    if is_new and not scope.is_user and not any(map(_is_users_server, locked)):
        steps.append("Read the lock and commit it. It approves what the servers offer today.")
    if result.edits and result.edits.files:
        steps.append(f"Restart your clients. To undo the wrapping: mcpver lock{paths}{options} --unwrap")
    if result.edits is None and any(s.target.entries and not s.target.is_guarded for s in locked):
        steps.append(f"To hold the servers to the lock: mcpver lock{paths}{options} --wrap")
    if result.unguarded_user_keys:
        keys = join_names(list(result.unguarded_user_keys))
        steps.append(f"To cover your own configuration too, which has {keys}: mcpver lock --user --wrap")
    if locked:
        if scope.source and not locked[0].target.entries:
            options += f" --server {shlex.quote(locked[0].target.key)} --source SOURCE"
        steps.append(f"To see later what has changed: mcpver status{options}")
    if steps:
        yield "Next:"
        yield from (f"  {step}" for step in steps)


def _is_users_server(server: LockedTarget) -> bool:
    return any(map(is_users_own, server.target.entries))
