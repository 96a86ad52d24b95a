"""What shipped, and in which order."""

from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct

from mcpver.findings.finding import Comparison
from mcpver.migrations.declarations import Migrations
from mcpver.migrations.surface import Surface
from mcpver.protocol.contract import Contract
from mcpver.support.bump import Bump
from mcpver.support.errors import McpverError
from mcpver.support.json_value import JsonObject
from mcpver.support.phrasing import join_names
from mcpver.support.version import Version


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


class Release(Struct, frozen=True):
    stamp: ReleaseStamp
    contract: Contract
    record: ReleaseRecord = ReleaseRecord()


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
        if text in self.stamps or not (wanted := Version.find(text)):
            return self.stamps.get(text)
        return next(
            (s for s in self.stamps.values() if Version.parse(s.version).identity == wanted.identity), None
        )

    def named(self, text: str) -> ReleaseStamp:
        if stamp := self.find(text):
            return stamp
        recorded = join_names(sorted(self.stamps, key=Version.parse, reverse=True), 10)
        raise McpverError(f"there is no release {Version.parse(text).text} (recorded: {recorded or 'none'})")

    def head(self) -> ReleaseStamp | None:
        """The end of the main line."""
        stamp = None
        while options := self._successors.get(stamp.version if stamp else None):
            main = [option for option in options if not option.hotfix] or options
            if len(main) > 1 and stamp:
                # A patch made on its own git branch could not know that it was a hotfix.
                series = Version.parse(stamp.version).numbers[:2]
                main = [
                    option for option in main if Version.parse(option.version).numbers[:2] != series
                ] or main
            if len(main) > 1:
                names = " and ".join(sorted(option.version for option in main)[:3])
                raise McpverError(
                    f"the releases {names} both follow {stamp.version if stamp else 'none'}; choose with --baseline, "
                    'or set "hotfix": true in the file of the side branch'
                )
            stamp = main[0]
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
