"""Everything that the gate is given."""

from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from mcpver.config.tables import Config
from mcpver.findings.finding import Finding
from mcpver.migrations.declarations import Migration, Migrations, NameChange
from mcpver.protocol.contract import Contract
from mcpver.release.store.records import Approval, Lineage, Release
from mcpver.support.version import Version


class GateInput(Struct, frozen=True, kw_only=True):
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
        return self.baseline.record.migrations.by_key()


def migrations_in_force(declared: Migrations, released: Migrations, contract: Contract) -> Migrations:
    """The declared migrations, each with the `since` that it was released with.

    One that was released and then deleted stays, as retired, for users who skip versions.
    """
    earlier = released.by_key()
    entries = [
        replace(entry, since=earlier.pop(entry.key).since) if entry.key in earlier else entry
        for entry in declared.entries()
    ]
    served = {kind: contract.callables(kind) for kind in ("tool", "prompt")} if earlier else {}
    for (table, kind, name, _), entry in earlier.items():
        # Deleting the entry of a name that is served again takes the rename, or the deprecation, back.
        is_undone = name in served[kind] and table != "rename_param"
        if not is_undone or (entry.retired and isinstance(entry, NameChange)):
            entries.append(replace(entry, retired=True))
    return Migrations.of(entries)


def config_for_hotfix(config: Config, baseline: Release, head: Release) -> Config:
    """mcpver.toml without what the main line has released since the baseline."""
    then, since = baseline.record.migrations.by_key(), head.record.migrations.by_key()
    entries = []
    for entry in config.entries():
        if entry.key not in since or replace(entry, since=since[entry.key].since) != since[entry.key]:
            entries.append(entry)
        elif entry.key in then:
            entries.append(then[entry.key])
    kept = Migrations.of(entries)
    return replace(config, rename=kept.rename, rename_param=kept.rename_param, deprecate=kept.deprecate)
