"""Writes an upgrade: into the files themselves, or as a patch for `git apply`."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mcpver.app.locking.accept import refuse_open_restrictions
from mcpver.app.locking.upgrade import UpgradePlan
from mcpver.app.locking.upgrade_files import FileChange
from mcpver.clients.files import ClientFile
from mcpver.clients.servers import list_all_servers
from mcpver.findings.fingerprints import SHORTEST_PREFIX_IN_LOCK, complete_fingerprint
from mcpver.lock.seen import forget_seen, save_seen
from mcpver.lock.upgrade.git_patch import PATCH_START, write_file_patch
from mcpver.storage.files import read_bounded, write_together
from mcpver.storage.git import ask_git
from mcpver.storage.locks import lock_folders_of
from mcpver.support.errors import McpverError
from mcpver.support.secrets.credential_search import find_credentials
from mcpver.support.secrets.credentials import looks_generated
from mcpver.support.secrets.launch_credentials import find_in_command, find_in_setting

_LOCK_CONTEXT = 3
# The lines around a pin may hold a token, so a client's file gets the least that git accepts.
_CLIENT_CONTEXT = 1
_WITHOUT_PATCH = "so no patch was written; agree on a terminal, or with --accept"


class GitPatch(NamedTuple):
    """An upgrade as one patch."""

    text: str
    # Where `git apply` must run.
    folder: Path


def require_fingerprint(plan: UpgradePlan, written: str) -> None:
    """Raise McpverError unless a fingerprint, or its start, is that of this very upgrade."""
    if complete_fingerprint(written, [plan.fingerprint], SHORTEST_PREFIX_IN_LOCK) is None:
        raise McpverError(
            f"the upgrade to {plan.verdict.version} does not have the fingerprint {written}, so nothing was "
            "written; run it without --accept, and review it again"
        )


def save_upgrade(plan: UpgradePlan, *, allows_open_restrictions: bool) -> None:
    """Write the pins, the repairs and the lock, all or nothing."""
    if plan.rules and not allows_open_restrictions:
        refuse_open_restrictions(plan.rules, is_repaired=True)
    with lock_folders_of(*(file.path for file in plan.files)):
        _refuse_changed_files(plan.files)
        for server in plan.verdict.servers:
            # Otherwise `status` would compare the new lock with the old version.
            with suppress(McpverError):
                forget_seen(server.status.lock_path, server.status.key)
        write_together({file.path: file.after for file in plan.files})
    for server in plan.verdict.servers:
        with suppress(McpverError):
            status, version = server.status, plan.verdict.version
            save_seen(status.lock_path, status.key, status.offer, "mcpver upgrade", package_version=version)


def build_git_patch(plan: UpgradePlan, destination: Path) -> GitPatch:
    """Build the patch. Raises McpverError if it would hold a credential, or let a restriction miss its tool."""
    if destination.is_file() and read_bounded(destination)[: len(PATCH_START)] not in (
        b"",
        PATCH_START.encode(),
    ):
        raise McpverError(f"{destination} exists and is no patch, so it was left alone; name another file")
    if plan.rules:
        refuse_open_restrictions(plan.rules, is_repaired=True)
    _refuse_changed_files(plan.files)
    # git replaces a link, where mcpver writes through it.
    paths = [Path(os.path.realpath(file.path)) for file in plan.files]
    folder = _choose_patch_folder(paths)
    patches = [
        _write_patch(file, path.relative_to(folder).as_posix())
        for file, path in zip(plan.files, paths, strict=True)
    ]
    return GitPatch("".join(patches), folder)


def _refuse_changed_files(files: Sequence[FileChange]) -> None:
    for file in files:
        if read_bounded(file.path) != file.before:
            raise McpverError(
                f"{file.path} changed meanwhile, or is not valid text, so nothing was written; run it again"
            )


def _choose_patch_folder(paths: Sequence[Path]) -> Path:
    """Choose a folder that has all of the files. In a repository, git reads paths from its top."""
    here = Path(os.path.realpath(os.curdir))
    folder = here
    if not all(path.is_relative_to(here) for path in paths):
        try:
            folder = Path(os.path.commonpath([path.parent for path in paths]))
        except ValueError:
            raise McpverError(f"its files are on several drives, {_WITHOUT_PATCH}") from None
    return Path(os.path.realpath(ask_git(folder, "rev-parse", "--show-toplevel") or folder))


def _write_patch(file: FileChange, name: str) -> str:
    try:
        before, after = file.before.decode(), file.after.decode()
    except UnicodeDecodeError:
        raise McpverError(f"{name} is not UTF-8, {_WITHOUT_PATCH}") from None
    if file.client_file is None:
        return write_file_patch(name, before, after, _LOCK_CONTEXT)
    patch = write_file_patch(name, before, after, _CLIENT_CONTEXT)
    has_known = any(credential in patch for credential in _list_credentials(file.client_file))
    if has_known or any(looks_generated(patch[start:end]) for start, end, _ in find_credentials(patch)):
        raise McpverError(f"{name} has a credential beside a line that changes, {_WITHOUT_PATCH}")
    return patch


def _list_credentials(file: ClientFile) -> Iterator[str]:
    for entry in list_all_servers([file]):
        yield from find_in_command(entry.written_launch)
        for name, value in (*entry.env.items(), *entry.headers.items()):
            yield from find_in_setting(name, value)
    # Claude Code's settings have variables of their own, beside the rules.
    for name_node, value_node in file.root["env"].members():
        yield from find_in_setting(name_node.text, value_node.text)
