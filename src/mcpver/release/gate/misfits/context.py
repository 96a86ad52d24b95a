"""What every check of a migration needs: the definitions on both sides, the plans, and the wording of a misfit."""

from mcpver.diff.contract.prompts import index_as_tools
from mcpver.findings.finding import Finding
from mcpver.migrations.declarations import Migration, Migrations
from mcpver.migrations.plan import Plan
from mcpver.migrations.proof.release_pair import ReleasePair
from mcpver.migrations.proof.trial import PlanTrial, get_trial
from mcpver.migrations.schema_lookup import declares, is_in_free_form_object
from mcpver.protocol.contract import Contract, prompt_as_tool
from mcpver.release.gate.migration_findings import GateRemedy, edit_command, migration_finding, retire_command
from mcpver.release.store.records import Release
from mcpver.support.field_path import FieldPath
from mcpver.support.json_value import Json, JsonObject, as_object

MISFIT = "migration-misfit"
CORRECT_OR_DELETE = GateRemedy("correct or delete its entry in mcpver.toml")


class MisfitContext:
    """The tools, or the prompts, of the last release and of the server, with the migrations in force."""

    def __init__(self, baseline: Release, contract: Contract, migrations: Migrations, kind: str) -> None:
        self.kind, self.migrations = kind, migrations
        self.released = baseline.record.migrations.by_key()
        self.listed = index_as_tools(contract, kind)
        self.in_baseline = index_as_tools(baseline.contract, kind)
        removed = baseline.record.removed.get(kind, {})
        if kind == "prompt":
            removed = {name: prompt_as_tool(definition) for name, definition in removed.items()}
        self.ever_released = removed | self.in_baseline
        self.new_names = {entry.new for entry in migrations.rename if entry.kind == kind}
        self.pair = ReleasePair(
            kind,
            baseline.contract.callables(kind),
            contract.callables(kind),
            migrations,
            released=baseline.record.migrations,
            old_version=baseline.stamp.version,
            removed=baseline.record.removed.get(kind),
        )
        self._trials: dict[str, PlanTrial] = {}

    def plan_with(self, entry: Migration) -> Plan:
        """Plans the calls that go through a migration."""
        name = entry.key.name
        if name in self.in_baseline and self.pair.is_new(entry):
            return self.get_trial(name).plan
        return self.pair.plan_for_any_caller(name)

    def get_trial(self, name: str) -> PlanTrial:
        """Gives the trial of the calls that the last release accepted under a name."""
        if name not in self._trials:
            plan = self.pair.plan_for_old_callers(name)
            self._trials[name] = get_trial(plan, self.in_baseline[name], self.listed)
        return self._trials[name]

    def old_schema(self, name: str, key: str = "inputSchema") -> JsonObject:
        """Gives a name's last released schema, which is empty if there is none."""
        return as_object(self.ever_released.get(name, {}).get(key))

    def new_schema(self, name: str, key: str = "inputSchema") -> JsonObject:
        """Gives the schema that the server lists for a name, which is empty if there is none."""
        return as_object(self.listed.get(name, {}).get(key))

    def suggest_ending(self, entry: Migration) -> GateRemedy:
        """Says how to get rid of a migration that can no longer work."""
        if entry.key in self.released:
            return GateRemedy(command=retire_command(entry, "--force"))
        return CORRECT_OR_DELETE


def make_misfit(entry: Migration, message: str, remedy: GateRemedy, detail: Json) -> Finding:
    """Builds the finding. `detail` tells it from the other misfits of that migration."""
    return migration_finding(entry, MISFIT, message, remedy, detail)


def suggest_edit(entry: Migration, *flags: str, to: str | None = None) -> GateRemedy:
    """Gives the command that declares the migration again, with other flags or another new name."""
    return GateRemedy(command=edit_command(entry, *flags, to=to))


def suggest_backdating(entry: Migration, condition: str) -> GateRemedy:
    """For a migration of something that the last release lacks, which may be right if it is older."""
    return GateRemedy(
        f"{CORRECT_OR_DELETE.advice}, or {condition}:", edit_command(entry, "--since", "VERSION")
    )


def has_room_for(schema: JsonObject, path: FieldPath) -> bool:
    """Tells whether a schema declares a path, or takes any keys there."""
    return declares(schema, path) or is_in_free_form_object(schema, path)
