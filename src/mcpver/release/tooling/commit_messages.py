"""Reads the release that conventional commit messages ask for."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from mcpver.support.bump import BUMPS, Bump
from mcpver.support.version import Version

_HEADER = re.compile(r"(?P<type>\w+)(?:\([^()\n]*\))?(?P<mark>!)?: \S")
_MARKED_LINE = re.compile(r"^\w+(?:\([^()\n]*\))?!: \S", re.MULTILINE)
_BREAKING_FOOTER = re.compile(r"^BREAKING[ -]CHANGE:\s*\S", re.MULTILINE)
# semantic-release takes a footer in any case, in a list, and without its colon, but not with a hyphen.
_LOOSE_BREAKING_FOOTER = re.compile(r"^[ \t|*]*BREAKING CHANGE[:\s]", re.MULTILINE | re.IGNORECASE)
_RELEASE_AS = re.compile(r"^Release-As: *(\S+)", re.MULTILINE | re.IGNORECASE)
_REVERTED = re.compile(r"^This reverts commit ([0-9a-f]{7,64})", re.MULTILINE)
_LISTED_BREAK = re.compile(r"^[*-] \w+(?:\([^()\n]*\))?!: ", re.MULTILINE)
_REQUEST_BY_TYPE: dict[str, Bump] = {"feat": "minor", "fix": "patch", "perf": "patch"}
_REQUEST_BY_TYPE_IN_RELEASE_PLEASE: dict[str, Bump] = {
    **_REQUEST_BY_TYPE,
    "feature": "minor",
    "deps": "patch",
    "revert": "patch",
}


class Commit(NamedTuple):
    id: str
    message: str


class CommitDialect(NamedTuple):
    """Where release tools read commit messages differently."""

    # Empty if neither tool's configuration was found.
    tool: Literal["", "release-please", "semantic-release"] = ""
    # Whether `feat!:` is a breaking change. The default preset of semantic-release ignores such a commit.
    reads_mark: bool = True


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
    read = _read_as_semantic_release if dialect.tool == "semantic-release" else _read_as_release_please
    requests = [request for commit in commits for request in read(commit.message, dialect)]
    return max(requests, key=BUMPS.index, default="none")


def find_forced_version(commits: Sequence[Commit], dialect: CommitDialect) -> Version | None:
    """Gives the version of the newest `Release-As` footer."""
    if dialect.tool != "semantic-release":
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


def _read_as_semantic_release(message: str, dialect: CommitDialect) -> Iterator[Bump]:
    header = _HEADER.match(message)
    if header and not header["mark"]:
        yield _REQUEST_BY_TYPE.get(header["type"], "none")
    if dialect.reads_mark and ((header and header["mark"]) or _BREAKING_FOOTER.search(message)):
        yield "major"
    if _LOOSE_BREAKING_FOOTER.search(message):
        yield "major"
    if _REVERTED.search(message):
        yield "patch"


def _read_as_release_please(message: str, dialect: CommitDialect) -> Iterator[Bump]:
    """Any paragraph may be a message of its own, which is how one squashed commit tells of several changes."""
    paragraphs = re.split(r"\n[ \t]*\n|^BEGIN_NESTED_COMMIT\n", message, flags=re.MULTILINE)
    # Footers count only from the first message on. release-please skips what it cannot parse.
    is_parsed = dialect.tool != "release-please"
    for index, paragraph in enumerate(paragraphs):
        header = _HEADER.match(paragraph)
        if header and (index == 0 or not header["mark"]):
            is_parsed = True
            yield _REQUEST_BY_TYPE_IN_RELEASE_PLEASE.get(header["type"], "none")
        if is_parsed and (_MARKED_LINE.search(paragraph) or _BREAKING_FOOTER.search(paragraph)):
            yield "major"
