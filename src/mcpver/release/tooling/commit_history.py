"""Reads the commits since the last release, and the version that a release tool makes of them."""

from pathlib import Path

from mcpver.release.gate.pending_version import PendingVersion, raise_version
from mcpver.release.store.project_version import list_version_tags
from mcpver.release.tooling.commit_messages import (
    Commit,
    drop_reverted,
    explain_unread_marks,
    find_forced_version,
    find_highest_request,
)
from mcpver.release.tooling.commit_settings import CommitSettings, read_commit_settings
from mcpver.storage.git import ask_git
from mcpver.support.bump import BUMPS
from mcpver.support.errors import McpverError
from mcpver.support.version import Version

# A user's git settings must not add to the output.
_LOG = ("log", "--no-show-signature", "--no-follow")


def read_current_version(folder: Path) -> Version | None:
    """Gives the package's version: that in the tool's own file, or of its highest tag if that is higher."""
    settings = read_commit_settings(folder)
    return max(filter(None, (settings.version, *_list_tags(folder, settings).values())), default=None)


def read_pending_version(folder: Path, current: Version, release_file: Path) -> PendingVersion:
    """Works out the version that the commits since `current` lead to.

    They start at its tag. Without one, they start at the commit that added its `release_file`.
    """
    _refuse_incomplete_history(folder)
    settings = read_commit_settings(folder)
    tags = [
        tag for tag, version in _list_tags(folder, settings).items() if version.identity == current.identity
    ]
    start = f"refs/tags/{tags[0]}" if tags else _find_adding_commit(folder, release_file)
    # With neither, the version is being released right now, and covers every commit so far.
    commits = drop_reverted(_read_commits(folder, start, settings)) if start else []

    lowered = {} if current.numbers[0] else settings.requests_below_1
    by_request = {bump: raise_version(current, lowered.get(bump, bump)) for bump in BUMPS[1:]}
    forced = find_forced_version(commits, settings.dialect)
    if commits and settings.forced_version and current.precedes(settings.forced_version):
        forced = settings.forced_version
    return PendingVersion(
        source="commits",
        version=forced or by_request.get(find_highest_request(commits, settings.dialect)),
        by_request=by_request,
        is_forced=forced is not None,
        hint=explain_unread_marks(commits, settings.dialect),
    )


def _refuse_incomplete_history(folder: Path) -> None:
    is_shallow = ask_git(folder, "rev-parse", "--is-shallow-repository")
    if is_shallow == "true":
        raise McpverError(
            "this is a shallow clone, so the commits since the last release cannot be read; "
            "run git fetch --unshallow --tags, or give actions/checkout fetch-depth: 0"
        )
    if not is_shallow:
        raise McpverError(
            f"server.version_from needs the commit messages, and git finds no repository at {folder.resolve()}; "
            "run this in a clone"
        )


def _list_tags(folder: Path, settings: CommitSettings) -> dict[str, Version]:
    for prefix in settings.tag_prefixes:
        if tags := list_version_tags(folder, prefix):
            return tags
    return {}


def _find_adding_commit(folder: Path, path: Path) -> str:
    return ask_git(folder, *_LOG, "-1", "--diff-filter=A", "--format=%H", "--", _as_pathspec(path))


def _read_commits(folder: Path, start: str, settings: CommitSettings) -> list[Commit]:
    """Reads the package's commits after `start`, newest first."""
    log = (*_LOG, "--topo-order", "-z", "--format=%H %B", f"{start}..HEAD")
    commits = _parse_log(ask_git(folder, *log))
    if settings.folder is None and not settings.excluded:
        return commits
    paths = [_as_pathspec(settings.folder) if settings.folder else ":/"]
    paths += [_as_pathspec(path, "exclude,literal") for path in settings.excluded]
    own = _list_changing_commits(folder, start, paths)
    # An empty commit, which is the usual way to add a footer, counts for every package.
    others = _list_changing_commits(folder, start, [":/"]) - own
    return [commit for commit in commits if commit.id not in others]


def _list_changing_commits(folder: Path, start: str, paths: list[str]) -> set[str]:
    return set(ask_git(folder, "rev-list", "--full-history", f"{start}..HEAD", "--", *paths).split())


def _parse_log(output: str) -> list[Commit]:
    entries = (entry.partition(" ") for entry in output.replace("\r\n", "\n").split("\0") if entry)
    return [Commit(commit_id, message) for commit_id, _, message in entries]


def _as_pathspec(path: Path, magic: str = "literal") -> str:
    return f":({magic}){path.resolve().as_posix()}"
