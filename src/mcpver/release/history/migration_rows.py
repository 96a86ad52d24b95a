"""The old-to-new table of the release notes: renames, splits, conversions, deprecations and removals."""

from collections.abc import Iterator
from datetime import date

from msgspec import Struct
from msgspec.structs import replace

from mcpver.findings.finding import Finding, Rename
from mcpver.migrations.branch_summary import (
    describe_operation,
    find_pin_need,
    list_fixed_arguments,
    list_moved_paths,
    list_selectors,
)
from mcpver.migrations.declarations import (
    KINDS,
    Conversion,
    Deprecation,
    Migration,
    NameChange,
    ParameterChange,
)
from mcpver.migrations.history import History
from mcpver.migrations.plan import Branch, Plan
from mcpver.migrations.planner import Planner
from mcpver.release.store.records import ReleaseTransition
from mcpver.support.json_value import JsonObject
from mcpver.support.phrasing import show_value

_TOLD_IN_THE_TABLE = frozenset({"tool-removed", "prompt-removed"})
_DEPRECATED = "served, and deprecated"
_ENDED_PARAMETER = "fails, or is ignored"


class MigrationRow(Struct, frozen=True, kw_only=True):
    """One row of the old-to-new table."""

    kind: str
    old: str
    new: str | None
    # For a parameter or a field of the result: its tool.
    tool: str | None = None
    is_result: bool = False
    arguments: str = ""
    # For a conversion: what becomes of the value.
    conversion: str = ""
    # What a call by the old name gets.
    meanwhile: str
    sunset: date | None = None
    guessed: bool = False
    # For one member of a family: the family's pattern of old names, such as "*".
    family: str | None = None

    @property
    def is_of_a_tool(self) -> bool:
        """Whether a tool's own name changes or ends, so that permission rules are affected."""
        return self.kind == "tool" and not self.tool

    @property
    def is_deprecation(self) -> bool:
        """Whether the old name is still served as it was."""
        return self.meanwhile == _DEPRECATED

    @property
    def is_plain_removal(self) -> bool:
        """Whether there is nothing to say but that the name is gone."""
        return self == MigrationRow(kind=self.kind, old=self.old, new=None, meanwhile="fails")


def list_migration_rows(transition: ReleaseTransition) -> list[MigrationRow]:
    """Lists what a release begins, changes or ends."""
    table = _Table(transition)
    conversions = list(table.list_conversions())
    converted = {(row.kind, row.tool, row.old) for row in conversions if not row.is_result}
    # A parameter that a conversion moves has the conversion's row.
    renames = [row for row in table.list_renames() if (row.kind, row.tool, row.old) not in converted]
    return list(dict.fromkeys([*renames, *table.list_findings(), *conversions]))


def list_conversion_rows(transition: ReleaseTransition) -> list[MigrationRow]:
    """Lists the conversions that a release begins, changes or ends."""
    return list(_Table(transition).list_conversions())


class _Table:
    def __init__(self, transition: ReleaseTransition) -> None:
        self._transition = transition
        old, new = transition.old, transition.new
        self._migrations = new.record.migrations
        self._entries = self._migrations.by_key()
        contracts = {release.stamp.version: release.contract for release in (old, new) if release}
        history = History.of_contracts(contracts, last_definitions=new.record.removed)
        self._planners: dict[str, Planner] = {
            kind: Planner(self._migrations, kind, new.contract.callables(kind), history) for kind in KINDS
        }
        self._needs_proxy = new.record.served_by == "proxy"
        self._statuses = {(one.kind, one.name): one.status for one in transition.comparison.coverage}

    def list_renames(self) -> Iterator[MigrationRow]:
        for rename in self._transition.comparison.renames:
            if rename.old == rename.new:
                yield from (self._build_parameter_row(rename, old) for old in rename.params)
            else:
                yield self._build_rename_row(rename)

    def list_findings(self) -> Iterator[MigrationRow]:
        """Removals, and the migrations that begin, change or end while the server stays as it is."""
        renamed = {(r.kind, r.old) for r in self._transition.comparison.renames if r.old != r.new}
        for finding in self._transition.comparison.findings:
            entries = self._find_entries(finding)
            if not entries and finding.rule in _TOLD_IN_THE_TABLE:
                yield MigrationRow(kind=finding.kind, old=finding.name, new=None, meanwhile="fails")
            for entry in entries:
                if isinstance(entry, NameChange) and (entry.kind, entry.old) not in renamed:
                    yield from self._build_alias_rows(entry)
                elif isinstance(entry, Deprecation):
                    yield self._build_deprecation_row(entry, is_removed=finding.rule in _TOLD_IN_THE_TABLE)
                elif isinstance(entry, ParameterChange):
                    yield self._build_old_parameter_row(entry)

    def list_conversions(self) -> Iterator[MigrationRow]:
        old = self._transition.old
        released = old.record.migrations.by_key() if old else {}
        for entry in self._migrations.convert:
            if released.get(entry.key) != entry:
                yield MigrationRow(
                    kind=entry.kind,
                    tool=entry.tool,
                    old=entry.path,
                    new=None if entry.drop else entry.to or entry.path,
                    is_result=entry.result is not None,
                    conversion=describe_operation(entry),
                    meanwhile=self._describe_old_value(entry),
                    sunset=entry.sunset,
                )

    def _plan(self, kind: str, name: str) -> Plan:
        return self._planners[kind].plan(name)

    def _find_entries(self, finding: Finding) -> list[Migration]:
        """The migrations whose row a finding calls for. A finding on a family stands for all of its members."""
        if finding.migration in self._entries and finding.migration[0] != "remove":
            return [self._entries[finding.migration]]
        if finding.rule in _TOLD_IN_THE_TABLE:
            return [e for e in self._migrations.deprecate if (finding.kind, finding.name) == ("tool", e.tool)]
        if not finding.migration:
            return []
        return [e for e in self._migrations.rename if (e.kind, e.family) == (finding.kind, finding.name)]

    def _build_rename_row(self, rename: Rename) -> MigrationRow:
        row = MigrationRow(
            kind=rename.kind,
            old=rename.old,
            new=rename.new,
            arguments=_describe_arguments(rename.when, rename.constants, rename.params),
            meanwhile="fails",
            guessed=not rename.declared,
        )
        if not rename.declared or rename.kind not in KINDS:
            return row
        for branch in self._plan(rename.kind, rename.old).branches:
            if branch.renames and branch.target == rename.new:
                entry = branch.renames[0]
                if entry.when.items() <= rename.when.items() or not rename.when:
                    meanwhile = self._describe_old_name(entry)
                    return replace(row, meanwhile=meanwhile, sunset=entry.sunset, family=entry.family)
        return row

    def _build_parameter_row(self, rename: Rename, old: str) -> MigrationRow:
        entry = next(
            (
                e
                for e in self._migrations.rename_param
                if (e.kind, e.tool, e.old) == (rename.kind, rename.old, old)
            ),
            None,
        )
        return MigrationRow(
            kind=rename.kind,
            tool=rename.old,
            old=old,
            new=rename.params[old],
            meanwhile=self._say_where("accepted") if entry and not entry.retired else _ENDED_PARAMETER,
            sunset=entry.sunset if entry else None,
            guessed=old in rename.guessed_params,
        )

    def _build_alias_rows(self, entry: NameChange) -> Iterator[MigrationRow]:
        row = MigrationRow(
            kind=entry.kind,
            old=entry.old,
            new=entry.new,
            meanwhile=self._describe_old_name(entry),
            sunset=entry.sunset,
            family=entry.family,
        )
        for branch in self._plan(entry.kind, entry.old).branches:
            if branch.renames[:1] == (entry,):
                yield replace(row, new=branch.target, arguments=_describe_branch(branch))

    def _build_deprecation_row(self, entry: Deprecation, *, is_removed: bool) -> MigrationRow:
        replacement = (
            " or ".join(self._plan("tool", entry.replacement).targets) if entry.replacement else None
        )
        meanwhile = "fails" if entry.retired or is_removed else _DEPRECATED
        return MigrationRow(
            kind="tool", old=entry.tool, new=replacement, meanwhile=meanwhile, sunset=entry.sunset
        )

    def _build_old_parameter_row(self, entry: ParameterChange) -> MigrationRow:
        branch = self._plan(entry.kind, entry.tool).branches[-1]
        return MigrationRow(
            kind=entry.kind,
            tool=branch.target,
            old=entry.old,
            new=list_moved_paths(branch).get(entry.old, entry.new),
            meanwhile=_ENDED_PARAMETER if entry.retired else self._say_where("accepted"),
            sunset=entry.sunset,
        )

    def _describe_old_name(self, entry: NameChange) -> str:
        if _only_gives_an_error(entry):
            if self._needs_proxy:
                return f"gets an error, which names the new {entry.kind} only behind mcpver proxy"
            return f"gets an error that names the new {entry.kind}"
        text = "listed and forwarded" if entry.mode == "listed" else "forwarded"
        if self._needs_proxy:
            text = self._say_where("works")
        status = self._statuses.get((entry.kind, entry.old))
        if status == "pinned":
            return f"{text}, but some calls work only under a pin"
        return f"{text}, but some calls do not work" if status in ("some", "none") else text

    def _describe_old_value(self, entry: Conversion) -> str:
        plan = self._plan(entry.kind, entry.tool)
        first_renames = [rename for branch in plan.branches for rename in branch.renames[:1]]
        pin_need = find_pin_need(entry, plan)
        if entry.retired or pin_need == "always" or any(map(_only_gives_an_error, first_renames)):
            return "converted only under a pin"
        if pin_need == "sometimes":
            return f"{self._say_where('converted')}, but some values only under a pin"
        if entry.drop:
            return f"{self._say_where('accepted')}, and dropped"
        has_failures = self._statuses.get((entry.kind, entry.tool)) in ("some", "none")
        text = self._say_where("converted")
        return f"{text}, but see the calls that do not work" if has_failures else text

    def _say_where(self, outcome: str) -> str:
        """A server with no runtime of its own does none of this."""
        return f"{outcome} only behind mcpver proxy" if self._needs_proxy else outcome


def _only_gives_an_error(entry: NameChange) -> bool:
    return entry.retired or entry.mode == "error"


def _describe_branch(branch: Branch) -> str:
    return _describe_arguments(list_selectors(branch), list_fixed_arguments(branch), list_moved_paths(branch))


def _describe_arguments(when: JsonObject, fixed: JsonObject, moved: dict[str, str]) -> str:
    parts = [f"when {name} = {show_value(value)}" for name, value in when.items()]
    parts += [f"{name} = {show_value(value)}" for name, value in fixed.items()]
    return ", ".join(parts + [f"{old} → {new}" for old, new in moved.items()])
