"""Everything that the gate is given."""

from datetime import datetime

from msgspec import Struct
from msgspec.structs import asdict, replace

from mcpver.config.tables import Config
from mcpver.findings.finding import Finding
from mcpver.migrations.declarations import (
    KINDS,
    Conversion,
    Migration,
    Migrations,
    NameChange,
    ParameterChange,
    Removal,
)
from mcpver.migrations.families import expand_released_families
from mcpver.protocol.contract import Contract
from mcpver.release.gate.families import expand_declared
from mcpver.release.gate.pending_version import PendingVersion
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
    # What its release tool would make of that. Only `check` and `release` read it.
    pending: PendingVersion | None = None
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

    def expand_declared(self) -> Migrations:
        """Gives the migrations of mcpver.toml, with each family replaced by its members."""
        return expand_declared(self.config.migrations, self.baseline, self.contract)


def migrations_in_force(declared: Migrations, baseline: Release, contract: Contract) -> Migrations:
    """Combines the declared migrations with the released ones. Each keeps the `since` of its release.

    Families are expanded. A migration that was released and then deleted stays, as retired, for users who
    skip versions.
    """
    deleted = baseline.record.migrations.by_key()
    entries = []
    for entry in expand_declared(declared, baseline, contract).entries():
        old = deleted.pop(entry.key, None)
        entries.append(replace(entry, since=old.since) if old else entry)
    if not deleted:
        return Migrations.of(entries)
    listed = {kind: contract.callables(kind) for kind in KINDS}
    was_listed = {kind: baseline.contract.callables(kind) for kind in KINDS}
    renamed = {(entry.kind, entry.old) for entry in entries if isinstance(entry, NameChange)}
    for entry in deleted.values():
        kind, name = entry.key.kind, entry.key.name
        if _is_taken_back(entry, is_listed=name in listed[kind], was_listed=name in was_listed[kind]):
            continue
        if not isinstance(entry, Removal):
            entries.append(replace(entry, retired=True))
        elif (kind, name) not in renamed:
            # A removal serves nobody, so there is nothing to end.
            entries.append(entry)
    return Migrations.of(entries)


def _is_taken_back(deleted: Migration, *, is_listed: bool, was_listed: bool) -> bool:
    """Deleting the entry of a name that is listed again undoes its rename, deprecation or removal."""
    if not is_listed or isinstance(deleted, ParameterChange | Conversion):
        return False
    if isinstance(deleted, NameChange):
        is_split_of_listed_name = bool(deleted.when) and was_listed
        return not deleted.retired and not is_split_of_listed_name
    return True


def config_for_hotfix(config: Config, baseline: Release, head: Release) -> Config:
    """Takes out of the configuration the migrations that the main line has released since the baseline."""
    at_baseline = baseline.record.migrations.by_key()
    at_head = head.record.migrations.by_key()
    entries = []
    for entry in expand_released_families(config.migrations, head.record.migrations).entries():
        released = at_head.get(entry.key)
        if released is None or replace(entry, since=released.since) != released:
            entries.append(entry)
        elif entry.key in at_baseline:
            entries.append(at_baseline[entry.key])
    return replace_migrations(config, Migrations.of(entries))


def replace_migrations(config: Config, migrations: Migrations) -> Config:
    """Gives a copy of the configuration that declares these migrations instead."""
    return replace(config, **asdict(migrations))
