"""The records of what shipped, and the order of the releases."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal, TypeAlias

from msgspec import UNSET, Struct, UnsetType

from mcpver.findings.finding import Comparison, Size
from mcpver.findings.policy import FindingPolicy
from mcpver.migrations.declarations import Migrations
from mcpver.migrations.surface import Surface
from mcpver.protocol.contract import Contract
from mcpver.support.bump import Bump
from mcpver.support.errors import McpverError
from mcpver.support.json_value import JsonObject
from mcpver.support.version import Version
from mcpver.support.version_lookup import find_recorded_version, require_recorded_version

# The runtime that a server's migrations take effect through.
ServedBy: TypeAlias = Literal["shim", "middleware", "proxy"]


class Approval(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One person's sign-off of one exact change. Only the fingerprint is matched; the rest is for people."""

    fingerprint: str
    rule: str
    name: str
    message: str
    by: str
    date: datetime
    reason: str
    bump: Bump | None = None
    # The release that the change was seen against.
    baseline: str = ""
    # It lifts a rule of the gate, and stays in force for as long as that rule would fail.
    waiver: bool = False


class ToolVersion(Struct, frozen=True, omit_defaults=True):
    """A tool's own version. `since` is the version of the server that introduced its name."""

    version: str
    since: str
    # What its last change was.
    changelog: str = ""


class ReleaseStamp(Struct, frozen=True, kw_only=True, rename="camel"):
    """A release's place in the history."""

    version: str
    predecessor: str | None = None
    date: datetime | None = None
    hotfix: bool = False
    # How long a client may keep its lists.
    ttl_ms: int = 0


class ReleaseRecord(Struct, frozen=True, kw_only=True, rename="camel"):
    """All that the next release needs of the history, so that the gate reads one file."""

    migrations: Migrations = Migrations()
    approvals: tuple[Approval, ...] = ()
    tool_versions: dict[str, ToolVersion] = {}
    surfaces: dict[str, Surface] = {}
    # By kind and name, the last definition of each tool and prompt that is no longer served.
    removed: dict[str, dict[str, JsonObject]] = {}
    # A release that was recorded without this key is taken to have served its migrations.
    served_by: ServedBy | UnsetType = UNSET
    # The levels, bumps and ignores that it was made under, if there were any.
    policy: FindingPolicy | UnsetType = UNSET


class Release(Struct, frozen=True):
    """One shipped version of a server: its contract, and what was decided about it."""

    stamp: ReleaseStamp
    contract: Contract
    record: ReleaseRecord = ReleaseRecord()


NO_CHANGES = Comparison(findings=(), renames=(), size=Size(0, 0, {}))


class ReleaseTransition(Struct, frozen=True):
    """What changed from one release to the next. The first has no `old`."""

    old: Release | None
    new: Release
    comparison: Comparison


class Lineage:
    """The releases as a tree: each names its predecessor, and a hotfix is a side branch."""

    def __init__(self, stamps: Iterable[ReleaseStamp]) -> None:
        self.stamps = {stamp.version: stamp for stamp in stamps}
        self._successors: dict[str | None, list[ReleaseStamp]] = {}
        for stamp in self.stamps.values():
            # Old releases may have been pruned.
            parent = stamp.predecessor if stamp.predecessor in self.stamps else None
            self._successors.setdefault(parent, []).append(stamp)

    def find(self, text: str) -> ReleaseStamp | None:
        """Finds a release by its version, however that is spelled."""
        version = find_recorded_version(text, self.stamps)
        return self.stamps[version] if version else None

    def named(self, text: str) -> ReleaseStamp:
        """Finds a release by its version. Raises McpverError if there is none."""
        return self.stamps[require_recorded_version(text, self.stamps)]

    def head(self) -> ReleaseStamp | None:
        """Finds the last release of the main line."""
        stamp = None
        while successors := self._successors.get(stamp.version if stamp else None):
            stamp = _choose_main_successor(stamp, successors)
        if self.stamps and not stamp:
            raise McpverError("the recorded releases follow one another in a circle; restore them from git")
        return stamp

    def up_to(self, stamp: ReleaseStamp | None) -> list[ReleaseStamp]:
        """A release and those that it descends from, oldest first."""
        line: dict[str, ReleaseStamp] = {}
        while stamp and stamp.version not in line:
            line[stamp.version] = stamp
            stamp = self.stamps.get(stamp.predecessor or "")
        return list(reversed(line.values()))

    def in_order(self) -> list[ReleaseStamp]:
        """Every release, with each side branch right after the release that it left."""
        main = {stamp.version for stamp in self.up_to(self.head())}
        ordered, waiting = [], list(self._successors.get(None, ()))
        while waiting:
            ordered.append(waiting.pop())
            waiting += sorted(
                self._successors.get(ordered[-1].version, ()),
                key=lambda s: (s.version not in main, Version.parse(s.version)),
            )
        return ordered


def _choose_main_successor(stamp: ReleaseStamp | None, successors: list[ReleaseStamp]) -> ReleaseStamp:
    """Picks the successor that continues the main line. After 1.1.0, that is 1.2.0 rather than 1.1.1."""
    candidates = [successor for successor in successors if not successor.hotfix] or successors
    if len(candidates) > 1 and stamp:
        # A patch that was made on its own git branch could not know that it was a hotfix.
        series = Version.parse(stamp.version).numbers[:2]
        beyond_patch = [other for other in candidates if Version.parse(other.version).numbers[:2] != series]
        candidates = beyond_patch or candidates
    if len(candidates) > 1:
        names = " and ".join(sorted(candidate.version for candidate in candidates)[:3])
        raise McpverError(
            f"the releases {names} both follow {stamp.version if stamp else 'none'}; choose with --baseline, "
            'or set "hotfix": true in the file of the side branch'
        )
    return candidates[0]
