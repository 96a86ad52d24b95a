"""Plans the edits that put the guard in the clients' entries, or take it out."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec import Struct

from mcpver.app.locking.lock_keys import LockTarget
from mcpver.app.locking.scope import find_entry_folder, is_same_file, is_users_own
from mcpver.app.locking.targets import FoundTargets
from mcpver.clients.configured_server import ConfiguredServer
from mcpver.clients.discovery import FileDiscovery
from mcpver.clients.files import ClientFile
from mcpver.clients.locations import ClientLocations
from mcpver.lock.locations import find_guard_lock, find_user_lock
from mcpver.lock.wrapping.files import EditedFile, unwrap_entries, wrap_entries
from mcpver.lock.wrapping.obstacles import HasSignIn, find_obstacle
from mcpver.lock.wrapping.program import choose_program
from mcpver.lock.wrapping.text_edits import LeftAloneError
from mcpver.support.documents.node import Node
from mcpver.support.errors import McpverError


class WrapPlan(Struct):
    """The edited files, which are not written yet."""

    files: list[EditedFile] = []
    # Each with the reason.
    left_alone: list[tuple[ConfiguredServer, str]] = []
    # The entries that have the guard already.
    unchanged: list[ConfiguredServer] = []
    warnings: list[str] = []

    def add(self, edited: EditedFile) -> None:
        """Take in the result for one file."""
        self.left_alone += edited.left_alone
        if edited.edited:
            self.files.append(edited)

    @property
    def paths(self) -> list[Path]:
        """The files to write."""
        return [edited.before.location.path for edited in self.files]

    def find_changed_files(self) -> list[ClientFile]:
        """Find the files that no longer hold what the edits were made from."""
        return [edited.before for edited in self.files if edited.before.differs_from_disk()]


def plan_wrap(targets: Sequence[LockTarget], found: FoundTargets, has_sign_in: HasSignIn) -> WrapPlan:
    """Plan to wrap the entries of these servers, which must be locked by the time that it is written."""
    plan, files = WrapPlan(), _include_shared_files(found.discovery)
    guard_words: dict[Node, list[str]] = {}
    warnings: dict[Node, Sequence[str]] = {}
    wrappable = []
    for target in targets:
        if not target.entries:
            plan.warnings.append(f"no client's list here has {target.key}, so there is no entry to wrap")
        for readings in _group_readings(target.entries):
            entry = readings[0]
            if entry.guard:
                plan.unchanged.append(entry)
                continue
            try:
                for reading in readings:
                    if obstacle := find_obstacle(reading, files, has_sign_in):
                        raise LeftAloneError(obstacle)
                options = _spell_options(target, readings, found.workspace)
            except (LeftAloneError, McpverError) as error:
                plan.left_alone.append((entry, str(error)))
                continue
            program = choose_program(entry, is_shared=not is_users_own(entry))
            guard_words[entry.node] = [*program.words, "guard", *options]
            warnings[entry.node] = program.warnings
            wrappable.append(entry)
    for entries in _group_by_file(wrappable):
        edited = wrap_entries(entries, guard_words)
        plan.add(edited)
        plan.warnings += [warning for entry in edited.edited for warning in warnings[entry.node]]
    return plan


def plan_unwrap(entries: Iterable[ConfiguredServer]) -> WrapPlan:
    """Plan to unwrap those of these entries that are wrapped."""
    plan, wrapped = WrapPlan(), []
    for entry, *_ in _group_readings(entry for entry in entries if entry.guard):
        if entry.file.location.level == "managed":
            plan.left_alone.append((entry, "an administrator manages its file"))
        else:
            wrapped.append(entry)
    for in_one_file in _group_by_file(wrapped):
        plan.add(unwrap_entries(in_one_file))
    return plan


def _include_shared_files(discovery: FileDiscovery) -> list[ClientFile]:
    """Add the user's and the administrator's files that a PATH left out, since they apply all the same."""
    known = {file.location.path for file in discovery.client_files}
    missing = [path for path in ClientLocations().shared if path not in known and path.is_file()]
    return [*discovery.client_files, *(FileDiscovery(missing).client_files if missing else ())]


def _spell_options(target: LockTarget, readings: Sequence[ConfiguredServer], workspace: Path) -> list[str]:
    lock = _spell_lock(target.lock_path, readings, workspace)
    for entry in readings:
        reference = entry.spelling.reference
        if reference and (reference.search(target.key) or reference.search(lock)):
            raise LeftAloneError(
                "its client would take part of its key, or of the lock's path, for a variable"
            )
    server = [f"--server={target.key}"] if target.key.startswith("-") else ["--server", target.key]
    return ["--lock", lock, *server]


def _spell_lock(lock: Path, readings: Sequence[ConfiguredServer], workspace: Path) -> str:
    """Name the lock so that the guard finds it wherever the client starts it, and in a teammate's copy too."""
    entry = next((reading for reading in readings if reading.cwd), readings[0])
    project = entry.project
    is_in_project = project and lock.is_relative_to(workspace) and project.is_relative_to(workspace)
    if is_users_own(entry) or not project or not is_in_project or is_same_file(lock, find_user_lock()):
        return str(lock)
    if all(reading.spelling.project_placeholder for reading in readings):
        return f"{entry.spelling.project_placeholder}/{Path(os.path.relpath(lock, project)).as_posix()}"
    relative = Path(os.path.relpath(lock, project))
    folder = find_entry_folder(entry, workspace)
    if not folder.is_relative_to(project):
        return str(lock)
    # The guard looks upward, and may come upon another file of that name first.
    nearest = find_guard_lock(relative, folder)
    if os.path.lexists(nearest) and not is_same_file(nearest, lock):
        return str(lock)
    return f"./{relative.as_posix()}" if relative.parts[0].startswith(("-", "~")) else relative.as_posix()


def _group_readings(entries: Iterable[ConfiguredServer]) -> list[list[ConfiguredServer]]:
    """Group the readings that several clients have of one entry."""
    groups: dict[Node, list[ConfiguredServer]] = {}
    for entry in entries:
        groups.setdefault(entry.node, []).append(entry)
    return list(groups.values())


def _group_by_file(entries: Iterable[ConfiguredServer]) -> list[list[ConfiguredServer]]:
    groups: dict[ClientFile, list[ConfiguredServer]] = {}
    for entry in entries:
        groups.setdefault(entry.file, []).append(entry)
    return list(groups.values())
