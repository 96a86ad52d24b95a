"""Reads the release that conventional commit messages ask for."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mcpver.support.bump import BUMPS, Bump
from mcpver.support.version import Version

_HEADER = re.compile(r"(?P<type>\w+)(?:\([^()\n]*\))?(?P<mark>!)?: \S")
_BREAKING_FOOTER = re.compile(r"^BREAKING[ -]CHANGE:\s+\S", re.MULTILINE)
_RELEASE_AS = re.compile(r"^Release-As: *(\S+)", re.MULTILINE | re.IGNORECASE)
_REVERTED = re.compile(r"^This reverts commit ([0-9a-f]{7,64})", re.MULTILINE)
_LISTED_BREAK = re.compile(r"^[*-] \w+(?:\([^()\n]*\))?!: ", re.MULTILINE)
_REQUEST_BY_TYPE: dict[str, Bump] = {"feat": "minor", "fix": "patch", "perf": "patch", "revert": "patch"}


class Commit(NamedTuple):
    id: str
    message: str


class CommitDialect(NamedTuple):
    """Where release tools read commit messages differently."""

    # Whether `feat!:` is a breaking change. The default preset of semantic-release ignores such a commit.
    reads_mark: bool = True
    # Whether `Release-As`, and further messages in a commit's body, count. They do in release-please.
    reads_body: bool = True


def drop_reverted(commits: Sequence[Commit]) -> list[Commit]:
    """Leaves out each commit that a later one reverts, and that revert. `commits` are newest first."""
    remaining = {commit.id: commit for commit in commits}
    for commit in commits:
        match = _REVERTED.search(commit.message)
        if match and commit.id in remaining:
            reverted = next((other for other in remaining if other.startswith(match[1])), None)
            if reverted:
                del remaining[reverted]
                remaining.pop(commit.id, None)
    return list(remaining.values())


def find_highest_request(commits: Sequence[Commit], dialect: CommitDialect) -> Bump:
    """Gives the largest bump that any of the commits asks for."""
    requests = [request for commit in commits for request in _list_requests(commit.message, dialect)]
    return max(requests, key=BUMPS.index, default="none")


def find_forced_version(commits: Sequence[Commit], dialect: CommitDialect) -> Version | None:
    """Gives the version of the newest `Release-As` footer."""
    if dialect.reads_body:
        for commit in commits:
            if match := _RELEASE_AS.search(commit.message):
                return Version.find(match[1])
    return None


def explain_unread_marks(commits: Sequence[Commit], dialect: CommitDialect) -> str:
    """Says why a `!` in one of the commits does not count, if there is such a one."""
    for commit in commits:
        header = _HEADER.match(commit.message)
        if header and header["mark"] and not dialect.reads_mark:
            return "semantic-release reads `!` only with the conventionalcommits preset"
        if _LISTED_BREAK.search(commit.message):
            return "Release tools do not read a `!` in the list of a squashed commit"
    return ""


def _list_requests(message: str, dialect: CommitDialect) -> Iterator[Bump]:
    paragraphs = re.split(r"\n\s*\n|^BEGIN_NESTED_COMMIT\n", message, flags=re.MULTILINE)
    headers = [_HEADER.match(text) for text in (paragraphs if dialect.reads_body else paragraphs[:1])]
    for header in filter(None, headers):
        if not header["mark"]:
            yield _REQUEST_BY_TYPE.get(header["type"], "none")
        elif dialect.reads_mark:
            yield "major"
    # release-please skips a commit whose first line it cannot parse, footers and all.
    if _BREAKING_FOOTER.search(message) and (any(headers) or not dialect.reads_body):
        yield "major"
    if _REVERTED.search(message) and not dialect.reads_body:
        yield "patch"
