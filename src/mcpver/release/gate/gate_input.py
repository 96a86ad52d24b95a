"""Everything that the gate is given."""

from datetime import datetime

from msgspec import Struct
from msgspec.structs import asdict, replace

from mcpver.config.tables import Config
from mcpver.findings.finding import Finding
from mcpver.migrations.declarations import KINDS, Migration, Migrations, NameChange, ParameterChange
from mcpver.protocol.contract import Contract
from mcpver.release.store.records import Approval, Lineage, Release
from mcpver.support.version import Version


class GateInput(Struct, frozen=True, kw_only=True):
    """The server as it is now, with the project's configuration, history and sign-offs."""

    config: Config
    lineage: Lineage
    baseline: Release
    contract: Contract
    now: datetime
    approvals: tuple[Approval, ...] = ()
    # What the project says that its version is.
    declared: Version | None = None
    # The baseline was chosen by hand.
    is_hotfix: bool = False
    # What replay and smoke found.
    behaviour: tuple[Finding, ...] = ()
    # What a comparison with the baseline cannot show: a merged branch's losses, a first release's faults.
    beyond_baseline: tuple[Finding, ...] = ()
    # Nothing is released yet, and `baseline` is only the server itself, under its coming version.
    is_first_release: bool = False

    @property
    def released(self) -> dict[tuple[str, ...], Migration]:
        """The migrations as the baseline recorded them, by key."""
        return self.baseline.record.migrations.by_key()


def migrations_in_force(declared: Migrations, released: Migrations, contract: Contract) -> Migrations:
    """Combines the declared migrations with the released ones. Each keeps the `since` of its release.

    A migration that was released and then deleted stays, as retired, for users who skip versions.
    """
    deleted = released.by_key()
    entries = []
    for entry in declared.entries():
        old = deleted.pop(entry.key, None)
        entries.append(replace(entry, since=old.since) if old else entry)
    if not deleted:
        return Migrations.of(entries)
    listed = {kind: contract.callables(kind) for kind in KINDS}
    for entry in deleted.values():
        # Deleting the entry of a name that is listed again takes the rename, or the deprecation, back.
        is_undone = entry.key.name in listed[entry.key.kind] and not isinstance(entry, ParameterChange)
        if not is_undone or (entry.retired and isinstance(entry, NameChange)):
            entries.append(replace(entry, retired=True))
    return Migrations.of(entries)


def config_for_hotfix(config: Config, baseline: Release, head: Release) -> Config:
    """Takes out of the configuration the migrations that the main line has released since the baseline."""
    at_baseline = baseline.record.migrations.by_key()
    at_head = head.record.migrations.by_key()
    entries = []
    for entry in config.entries():
        released = at_head.get(entry.key)
        if released is None or replace(entry, since=released.since) != released:
            entries.append(entry)
        elif entry.key in at_baseline:
            entries.append(at_baseline[entry.key])
    return replace_migrations(config, Migrations.of(entries))


def replace_migrations(config: Config, migrations: Migrations) -> Config:
    """Gives a copy of the configuration that declares these migrations instead."""
    return replace(config, **asdict(migrations))
