"""Reads from git what the base branch of a pull request has decided. None of its code runs."""

from pathlib import Path, PurePosixPath

from mcpver.app.project import Project
from mcpver.config.reading import decode_config
from mcpver.release.gate.pull_request import BaseBranch, CommittedProject
from mcpver.release.store.project_version import CHANGESETS, CONVENTIONAL_COMMITS, GIT_TAG
from mcpver.release.store.releases import decode_approval
from mcpver.sources.release_files import RELEASES_FOLDER
from mcpver.storage.commits import has_edits_since, list_committed_files, read_committed_files
from mcpver.storage.git import ask_git
from mcpver.support.errors import McpverError
from mcpver.support.phrasing import show_value
from mcpver.support.version import Version

_RELEASE_TOOL_FILES = (":(top,glob)**/.changeset/*", ":(top,glob)**/.release-please-manifest.json")
_PACKAGE_FILES = ("package.json", "pyproject.toml", "Cargo.toml", "VERSION")
_FETCH_HISTORY = "run git fetch --unshallow, or check out with fetch-depth: 0"


def read_base_branch(project: Project, ref: str) -> BaseBranch:
    """Reads the project as `ref` has it, and as it was where this branch left `ref`.

    Raises McpverError if git knows no such commit, or no history that the two share.
    """
    tip, fork = _find_commits(project.folder, ref)
    projects: dict[str, CommittedProject | None] = {}
    notes = []
    for commit in dict.fromkeys((fork, tip)):
        try:
            projects[commit] = _read_project(project.file.path, commit)
        except McpverError as error:
            # The pull request may be the one that repairs the file.
            projects[commit] = None
            notes.append(f"What {ref} has decided at {commit[:10]} cannot be read: {error.message}.")
    if not notes and not any(projects.values()):
        notes.append(f"{ref} does not have this project yet, so nothing is left out.")
    return BaseBranch(
        ref=ref,
        fork=projects[fork],
        tip=projects[tip],
        may_change_version=_may_change_version(project, fork),
        notes=tuple(notes),
    )


def _find_commits(folder: Path, ref: str) -> tuple[str, str]:
    """Gives the commit that `ref` names, and its merge base with HEAD."""
    shown = show_value(ref)
    if not ref or ref.startswith(("-", "^")):
        raise McpverError(f"--base {shown} is no branch or commit; name one, such as origin/main")
    if not ask_git(folder, "rev-parse", "--verify", "HEAD"):
        raise McpverError(f"--base needs git, and a repository with a commit; git finds none in {folder}")
    is_shallow = ask_git(folder, "rev-parse", "--is-shallow-repository") == "true"
    tip = ask_git(folder, "rev-parse", "--verify", f"{ref}^{{commit}}")
    if not tip:
        remedy = "run git fetch origin BRANCH:refs/remotes/origin/BRANCH, and pass origin/BRANCH"
        if is_shallow:
            remedy += f". This clone is shallow, so also {_FETCH_HISTORY}"
        raise McpverError(f"git knows no branch or commit {shown}; {remedy}")
    # While a merge waits to be committed, the working tree has the history of both sides.
    merging = ask_git(folder, "rev-parse", "--verify", "MERGE_HEAD").split()
    if fork := ask_git(folder, "merge-base", tip, "HEAD", *merging):
        return tip, fork
    if is_shallow:
        raise McpverError(f"this shallow clone lacks the commit at which it left {shown}; {_FETCH_HISTORY}")
    raise McpverError(f"{shown} shares no history with this branch; name the branch that it will merge into")


def _read_project(config_path: Path, commit: str) -> CommittedProject | None:
    """Gives None if the commit has no such project."""
    files = list_committed_files(config_path.parent, commit, [config_path.name, RELEASES_FOLDER])
    if config_path.name not in files:
        return None
    wanted = {config_path.name: files.pop(config_path.name)}
    versions = set()
    for name, object_id in files.items():
        path = PurePosixPath(name)
        if path.match(f"{RELEASES_FOLDER}/approvals/*.json"):
            wanted[name] = object_id
        elif path.match(f"{RELEASES_FOLDER}/*.json") and Version.find(path.stem):
            versions.add(path.stem)
    contents = read_committed_files(config_path.parent, wanted)
    return CommittedProject(
        config=decode_config(config_path, contents.pop(config_path.name)).config,
        approvals=frozenset(decode_approval(data, name) for name, data in contents.items()),
        versions=frozenset(versions),
    )


def _may_change_version(project: Project, fork: str) -> bool:
    """Tells whether this branch has edited a file that the coming version is read from."""
    source = project.config.server.version_from
    if not source or source.startswith(GIT_TAG):
        return False
    if source == "server":
        return True  # Any file of the server may state it.
    kind, _, package = source.partition(":")
    if kind in (CHANGESETS, CONVENTIONAL_COMMITS):
        files = [*_RELEASE_TOOL_FILES, *(str(PurePosixPath(package, name)) for name in _PACKAGE_FILES)]
        return has_edits_since(project.folder, fork, files)
    return has_edits_since(project.folder, fork, [source])
