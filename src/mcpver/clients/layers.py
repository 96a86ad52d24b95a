"""Settings that a client merges from several places, such as the user's file, a project's and a flag."""

from collections.abc import Sequence
from typing import NamedTuple

from mcpver.clients.files import ClientFile, select_shared_files
from mcpver.support.documents.node import Node


class SettingsLayer(NamedTuple):
    """A map of settings, which is a whole file or a part of one."""

    file: ClientFile
    settings: Node


def group_files_by_folder(files: Sequence[ClientFile]) -> list[list[ClientFile]]:
    """Group the files that are in force together, for a client that reads those of every folder above its own.

    The shared files come first, alone: what a project overrides still decides in every other folder.
    """
    folders = {file.location.project for file in files if _is_in_project(file)}
    groups = [select_shared_files(files), *(_select_files_at(files, folder) for folder in sorted(folders))]
    groups += [[file] for file in files if file.location.stands_alone]
    return [group for group in groups if group]


def select_files_for_script(files: Sequence[ClientFile], script: ClientFile) -> list[ClientFile]:
    """Select the files that are in force when a script starts the client. A workflow runs on another machine."""
    in_force = _select_files_at(files, script.location.posix)
    if script.syntax == "yaml":
        return [file for file in in_force if _is_in_project(file)]
    return in_force


def select_files_around(files: Sequence[ClientFile], script: ClientFile) -> list[ClientFile]:
    """Select the files that are in force for a script, for a client that reads only the nearest project's."""
    in_force = select_files_for_script(files, script)
    nearest = max((file.location.project for file in in_force if _is_in_project(file)), key=len, default="")
    kept = {file for file in in_force if not _is_in_project(file) or file.location.project == nearest}
    return [file for file in files if file in kept]


def _select_files_at(files: Sequence[ClientFile], path: str) -> list[ClientFile]:
    above = [file for file in files if _is_in_project(file) and path.startswith(file.location.project)]
    return [*select_shared_files(files), *above]


def _is_in_project(file: ClientFile) -> bool:
    return file.location.level == "project" and not file.location.stands_alone
