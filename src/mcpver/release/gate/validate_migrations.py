"""Checks that the declared migrations fit the server."""

from collections.abc import Iterator

from mcpver.diff.contract.callables import index_as_tools
from mcpver.findings.finding import Finding
from mcpver.findings.subject import FindingSubject
from mcpver.migrations.declarations import (
    Deprecation,
    Migration,
    Migrations,
    NameChange,
    ParameterChange,
    Route,
    Router,
)
from mcpver.migrations.surface import Surface
from mcpver.protocol.contract import Contract, prompt_as_tool
from mcpver.release.gate.migration_findings import (
    GateRemedy,
    edit_command,
    migration_finding,
    retire_command,
    with_remedy,
)
from mcpver.release.store.records import Release
from mcpver.schema.reading.parameters import Parameters
from mcpver.support.errors import closest_word
from mcpver.support.json_value import Json, JsonObject
from mcpver.support.phrasing import show_value

_MISFIT = "migration-misfit"
_CORRECT_OR_DELETE = GateRemedy("correct or delete its entry in mcpver.toml")


def _suggest_edit(entry: Migration, *flags: str, to: str | None = None) -> GateRemedy:
    return GateRemedy(command=edit_command(entry, *flags, to=to))


def _suggest_retiring(entry: Migration) -> GateRemedy:
    return GateRemedy(command=retire_command(entry, "--force"))


def _misfit(entry: Migration, message: str, remedy: GateRemedy, detail: Json) -> Finding:
    return migration_finding(entry, _MISFIT, message, remedy, detail)


def validate_migrations(baseline: Release, contract: Contract, migrations: Migrations) -> Iterator[Finding]:
    """Finds migrations that name tools or parameters which the server lacks, or has reused."""
    for kind in ("tool", "prompt"):
        if entries := [entry for entry in migrations.entries() if entry.key.kind == kind]:
            yield from _MigrationValidator(baseline, contract, migrations, kind).check(entries)


def validate_surfaces(contract: Contract, surfaces: dict[str, Surface]) -> Iterator[Finding]:
    """Finds surfaces that rename a tool which the server does not list."""
    served = contract.callables("tool") if surfaces else {}
    for customer, surface in surfaces.items():
        for pair in surface.tools.items():
            if served.keys().isdisjoint(pair):
                message = f"the surface {customer} pairs it with {pair[1]}, and the server has neither"
                finding = FindingSubject("tool", pair[0]).finding(_MISFIT, message, old=customer, new=pair)
                yield with_remedy(finding, _CORRECT_OR_DELETE)


class _MigrationValidator:
    """Checks the migrations of one kind, tools or prompts, against the server and its history."""

    def __init__(self, baseline: Release, contract: Contract, migrations: Migrations, kind: str) -> None:
        self._kind = kind
        self._released = baseline.record.migrations.by_key()
        self._listed = index_as_tools(contract, kind)
        self._in_baseline = index_as_tools(baseline.contract, kind)
        removed = baseline.record.removed.get(kind, {})
        if kind == "prompt":
            removed = {name: prompt_as_tool(definition) for name, definition in removed.items()}
        self._ever_released = removed | self._in_baseline
        self._router = Router(migrations, kind, self._listed)
        self._renames = {entry.old: entry for entry in migrations.rename if entry.kind == kind}
        self._new_names = {entry.new for entry in self._renames.values()}
        self._new_parameters = {(entry.tool, entry.new) for entry in migrations.rename_param}

    def check(self, entries: list[Migration]) -> Iterator[Finding]:
        for entry in entries:
            if isinstance(entry, NameChange) and entry.old in self._listed:
                message = (
                    f"is declared renamed to {entry.new}, but the server lists a {self._kind} of that name"
                )
                remedy = GateRemedy(f"give the {self._kind} another name")
                yield migration_finding(entry, "name-reused", message, remedy)
            elif entry.retired:
                yield from self._check_retired(entry)
            elif isinstance(entry, NameChange):
                yield from self._check_rename(entry)
            elif isinstance(entry, ParameterChange):
                yield from self._check_parameter(entry)
            else:
                yield from self._check_deprecation(entry)

    def _check_retired(self, entry: Migration) -> Iterator[Finding]:
        name = entry.key.name
        if isinstance(entry, Deprecation) and name in self._listed and name not in self._in_baseline:
            message = "was retired, but the server lists a tool of that name"
            advice = "give the tool another name, or if it is back for good, delete its [[deprecate]] entry"
            yield migration_finding(entry, "name-reused", message, GateRemedy(advice))

    def _check_rename(self, entry: NameChange) -> Iterator[Finding]:
        route = self._router.route(entry.old)
        if route.target not in self._listed:
            yield from self._explain_missing_target(entry, route.target)
            return
        if entry.old not in self._ever_released and not entry.since and entry.old not in self._new_names:
            advice = f"{_CORRECT_OR_DELETE.advice}, or if it is older than the history:"
            remedy = GateRemedy(advice, edit_command(entry, "--since", "VERSION"))
            yield _misfit(entry, f"is renamed, but no release had such a {self._kind}", remedy, "unknown")
        yield from self._check_arguments(entry, route)

    def _explain_missing_target(self, entry: NameChange, target: str) -> Iterator[Finding]:
        if target in self._renames:
            yield _misfit(
                entry, f"its renames lead in a cycle, back to {target}", _CORRECT_OR_DELETE, "cycle"
            )
            return
        is_released = entry.key in self._released
        if entry.mode == "error" and is_released and target in self._ever_released:
            return  # Its calls failed before, and the removal of its successor is a finding of its own.
        if is_released:
            remedy = _suggest_retiring(entry)
        else:
            remedy = _suggest_edit(entry, to=closest_word(target, self._listed) or "NEW")
        yield _misfit(entry, f"is renamed to {target}, which the server does not list", remedy, target)

    def _check_arguments(self, entry: NameChange, route: Route) -> Iterator[Finding]:
        new = _parameters(self._listed[route.target])
        old = _parameters(self._ever_released[entry.old]) if entry.old in self._ever_released else None
        for name in entry.params:
            new_name = route.params[name]
            if old and not old.has(name):
                message = f"maps {name}, which was no parameter of it"
                yield _misfit(entry, message, _CORRECT_OR_DELETE, ["from", name])
            elif not new.has(new_name):
                remedy = _suggest_edit(entry, "--map", f"{name}={closest_word(new_name, new.names) or 'NEW'}")
                message = f"maps {name} to {new_name}, which is no parameter of {route.target}"
                yield _misfit(entry, message, remedy, ["to", name])
        for name, value in route.constants.items():
            if not new.accepts(name, value):
                message = f"sets {name} = {show_value(value)}, which {route.target} does not accept"
                yield _misfit(entry, message, _suggest_edit(entry, "--set", f"{name}=VALUE"), ["set", name])
        if old is not None:
            yield from _check_required_parameters(entry, route, old, new)

    def _check_parameter(self, entry: ParameterChange) -> Iterator[Finding]:
        route = self._router.route(entry.tool)
        if route.target not in self._listed:
            remedy = _suggest_retiring(entry) if entry.key in self._released else _CORRECT_OR_DELETE
            yield _misfit(
                entry, f"is renamed on a {self._kind} that the server does not list", remedy, "tool"
            )
            return
        parameters = _parameters(self._listed[route.target])
        new = route.params[entry.old]
        if new == entry.old or route.params.get(new, new) != new:
            yield _misfit(entry, "its renames lead in a cycle", _CORRECT_OR_DELETE, "cycle")
        elif not parameters.has(new):
            remedy = _suggest_edit(entry, to=closest_word(new, parameters.names) or "NEW")
            yield _misfit(entry, f"is renamed to {new}, which is no parameter of {route.target}", remedy, new)
        elif route.target not in self._in_baseline or _parameters(self._in_baseline[route.target]).has(
            entry.old
        ):
            return
        elif parameters.has(entry.old):
            message = f"is declared renamed to {new}, but the server has it again"
            yield migration_finding(
                entry, "name-reused", message, GateRemedy("give the parameter another name")
            )
        elif not entry.since and not self._follows_another_rename(entry):
            advice = f"{_CORRECT_OR_DELETE.advice}, or if it is older:"
            remedy = GateRemedy(advice, edit_command(entry, "--since", "VERSION"))
            yield _misfit(entry, "is renamed, but the last release had no such parameter", remedy, "unknown")

    def _follows_another_rename(self, entry: ParameterChange) -> bool:
        return (entry.tool, entry.old) in self._new_parameters or entry.tool in self._new_names

    def _check_deprecation(self, entry: Deprecation) -> Iterator[Finding]:
        is_known = entry.tool in self._listed or entry.tool in self._renames or entry.key in self._released
        if not is_known:
            remedy = GateRemedy(f"serve it until its sunset, or {_CORRECT_OR_DELETE.advice}")
            yield _misfit(entry, "is deprecated, but the server does not list it", remedy, "tool")
        if not entry.replacement:
            return
        replacement = self._router.route(entry.replacement).target
        if replacement not in self._listed or replacement == entry.tool:
            suggestion = closest_word(replacement, self._listed.keys() - {entry.tool}) or "TOOL"
            message = f"its replacement {replacement} is no other tool of the server"
            yield _misfit(entry, message, _suggest_edit(entry, "--replacement", suggestion), replacement)


def _check_required_parameters(
    entry: NameChange, route: Route, old: Parameters, new: Parameters
) -> Iterator[Finding]:
    """Finds parameters that the new tool requires, and that a forwarded call would lack."""
    unmapped = [name for name in old.required if not new.has(route.params.get(name, name))]
    if entry.mode == "error" and not unmapped:
        return  # Nothing is forwarded, so a required parameter may simply be new.
    supplied = {route.params.get(name, name) for name in old.names} | route.constants.keys()
    for name in new.indispensable:
        if name in supplied:
            continue
        if unmapped:
            remedy = _suggest_edit(entry, "--map", f"{closest_word(name, unmapped) or unmapped[0]}={name}")
        else:
            remedy = _suggest_edit(entry, "--set", f"{name}=VALUE")
        message = f"{route.target} requires {name}, which is left unmapped"
        yield _misfit(entry, message, remedy, ["required", name])


def _parameters(definition: JsonObject) -> Parameters:
    return Parameters(definition.get("inputSchema"))
