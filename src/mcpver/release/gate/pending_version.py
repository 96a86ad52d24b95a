"""The version that a release tool is going to choose, from changesets or from commit messages."""

from typing import Literal

from msgspec import Struct

from mcpver.release.gate.migration_findings import GateRemedy
from mcpver.support.bump import BUMPS, Bump
from mcpver.support.version import Version

_COMMIT_FOR = {
    "patch": "a commit that starts with `fix:`",
    "minor": "a commit that starts with `feat:`",
    "major": "a commit with the footer `BREAKING CHANGE: WHAT`",
}


class PendingVersion(Struct, frozen=True, kw_only=True):
    """The version that the release tool would choose now, and those that it could be made to choose."""

    source: Literal["changesets", "commits"]
    # None if nothing asks for a release.
    version: Version | None
    # The version that a patch, a minor and a major request would each lead to.
    by_request: dict[Bump, Version]
    # A commit names the version itself, so that no other kind of commit changes it.
    is_forced: bool = False
    # Why something that looks like a larger request does not count.
    hint: str = ""

    def describe(self) -> str:
        """Says what the tool would do, as a clause."""
        if self.version:
            return f"the {self.source} lead to {self.version.text}"
        return f"no {self.source.removesuffix('s')} asks for a release"

    def suggest_remedy(self, last: Version, refused: Version | None, bump: Bump) -> GateRemedy:
        """Says how to get a version that announces `bump` from the tool, in place of the `refused` one."""
        if self.source == "changesets" and self.version and refused is None:
            return GateRemedy("run changeset version first, and then:", "mcpver release")
        request = find_smallest_request(self.by_request, last, bump)
        if self.source == "changesets":
            return GateRemedy(f"write a {request} changeset:", "mcpver notes --changeset")
        if self.is_forced:
            return GateRemedy(f"ask for {last.next(bump).text} in a new `Release-As` footer")
        advice = f"add {_COMMIT_FOR[request]}, which leads to {self.by_request[request].text}"
        return GateRemedy(f"{advice}. {self.hint}" if self.hint else advice)


def find_smallest_request(by_request: dict[Bump, Version], last: Version, bump: Bump) -> Bump:
    """Gives what to ask the tool for, so that its version announces `bump`. Below 1.0.0 that is less."""
    if last.is_calendar:
        return bump
    for request, version in by_request.items():
        if BUMPS.index(version.announces(last)) >= BUMPS.index(bump):
            return request
    return "major"


def raise_version(version: Version, request: Bump) -> Version:
    """Raises a version as npm does. A pre-release that already covers the request only loses its suffix."""
    major, minor, patch = version.numbers
    if request == "major" and (not version.is_preview or minor or patch):
        major, minor, patch = major + 1, 0, 0
    elif request == "minor" and (not version.is_preview or patch):
        minor, patch = minor + 1, 0
    elif request == "patch" and not version.is_preview:
        patch += 1
    return Version.parse(f"{major}.{minor}.{patch}")
