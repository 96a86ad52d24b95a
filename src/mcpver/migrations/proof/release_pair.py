"""Plans the calls of one release on a later one, when only those two contracts are at hand."""

from collections.abc import Mapping

from msgspec.structs import replace

from mcpver.migrations.declarations import Migration, Migrations
from mcpver.migrations.history import History
from mcpver.migrations.plan import Plan
from mcpver.migrations.planner import Planner
from mcpver.support.json_value import JsonObject
from mcpver.support.version import UNRELEASED, Version, sort_versions

# Stands for the old release, whose version may not be known.
_OLD_RELEASE = "the old release"


class ReleasePair:
    """The tools, or the prompts, of an old release and a new one, with the migrations that the new one has."""

    def __init__(
        self,
        kind: str,
        old: Mapping[str, JsonObject],
        new: Mapping[str, JsonObject],
        migrations: Migrations,
        *,
        released: Migrations | None = None,
        old_version: str | None = None,
        removed: Mapping[str, JsonObject] | None = None,
    ) -> None:
        """`old` and `new` have the definitions by name, and `removed` those that ended before `old`.

        The old release already had the migrations in `released`, and those dated `old_version` or earlier.
        """
        self.kind, self.old, self.new = kind, old, new
        known = released.by_key() if released else {}
        entries = []
        for entry in migrations.entries():
            if entry.key in known:
                entries.append(replace(entry, since=known[entry.key].since or _OLD_RELEASE))
            else:
                entries.append(entry)
        releases = _order_releases(entries, [old_version, *(entry.since for entry in known.values())])
        changes = {_OLD_RELEASE: {kind: old}, UNRELEASED: {kind: new}}
        self._history = History(releases, changes, {kind: removed or {}})
        self._planner = Planner(Migrations.of(entries), kind, new, self._history)
        self._since = {entry.key: entry.since for entry in entries}
        # Every name that has a rename, a renamed parameter or a conversion.
        self.names = frozenset(self._planner.names)

    def plan_for_old_callers(self, name: str) -> Plan:
        """Plans the calls of those who are known to use the old release, as under a pin."""
        return self._planner.plan(name, _OLD_RELEASE)

    def plan_for_any_caller(self, name: str) -> Plan:
        """Plans the calls that come without a pin."""
        return self._planner.plan(name)

    def is_new(self, migration: Migration) -> bool:
        """Tells whether a migration is about a change after the old release."""
        return self._history.position(self._since[migration.key]) > self._history.position(_OLD_RELEASE)


def _order_releases(entries: list[Migration], past: list[str | None]) -> list[str]:
    """Lists the releases that the entries name, oldest first, with the old release after all of `past`."""
    ordered = sort_versions([*past, *(entry.since for entry in entries)])
    identities = {Version.parse(text).identity for text in sort_versions(past)}
    ends = [index + 1 for index, text in enumerate(ordered) if Version.parse(text).identity in identities]
    end = max(ends, default=0)
    return [*ordered[:end], _OLD_RELEASE, *ordered[end:]]
