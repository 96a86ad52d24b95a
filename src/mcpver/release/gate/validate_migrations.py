"""Do the migrations fit the server?"""

from collections.abc import Iterator

from msgspec.structs import replace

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
from mcpver.release.gate.migration_findings import edit_command, migration_finding, retire_command
from mcpver.release.store.records import Release
from mcpver.schema.reading.parameters import Parameters
from mcpver.support.errors import closest_word
from mcpver.support.json_value import JsonObject
from mcpver.support.phrasing import show_value

_MISFIT = "migration-misfit"
_DELETE = "correct or delete its entry in mcpver.toml"


def validate_migrations(baseline: Release, contract: Contract, migrations: Migrations) -> Iterator[Finding]:
    for kind in ("tool", "prompt"):
        if entries := [entry for entry in migrations.entries() if entry.key[1] == kind]:
            yield from _Fitting(baseline, contract, migrations, kind).check(entries)


def validate_surfaces(contract: Contract, surfaces: dict[str, Surface]) -> Iterator[Finding]:
    served = contract.callables("tool") if surfaces else {}
    for customer, surface in surfaces.items():
        for pair in surface.tools.items():
            if served.keys().isdisjoint(pair):
                message = f"the surface {customer} pairs it with {pair[1]}, and the server has neither"
                finding = FindingSubject("tool", pair[0]).finding(_MISFIT, message, old=customer, new=pair)
                yield replace(finding, remedy=_DELETE)


class _Fitting:
    def __init__(self, baseline: Release, contract: Contract, migrations: Migrations, kind: str) -> None:
        self._kind, self._released = kind, baseline.record.migrations.by_key()
        self._served = index_as_tools(contract, kind)
        self._last = index_as_tools(baseline.contract, kind)
        removed = baseline.record.removed.get(kind, {})
        self._former = {
            n: prompt_as_tool(d) if kind == "prompt" else d for n, d in removed.items()
        } | self._last
        self._router = Router(migrations, kind, self._served)
        self._renames = {entry.old: entry for entry in migrations.rename if entry.kind == kind}
        self._new_parameters = {(entry.tool, entry.new) for entry in migrations.rename_param}

    def check(self, entries: list[Migration]) -> Iterator[Finding]:
        for entry in entries:
            if isinstance(entry, NameChange) and entry.old in self._served:
                message = (
                    f"is declared renamed to {entry.new}, but the server lists a {self._kind} of that name"
                )
                yield migration_finding(entry, "name-reused", message, f"give the {self._kind} another name")
            elif entry.retired:
                if (
                    isinstance(entry, Deprecation)
                    and entry.tool in self._served
                    and entry.tool not in self._last
                ):
                    remedy = "give the tool another name, or if it is back for good, delete its [[deprecate]] entry"
                    yield migration_finding(
                        entry, "name-reused", "was retired, but the server lists a tool of that name", remedy
                    )
            elif isinstance(entry, NameChange):
                yield from self._rename(entry)
            elif isinstance(entry, ParameterChange):
                yield from self._parameter(entry)
            else:
                yield from self._deprecation(entry)

    def _rename(self, entry: NameChange) -> Iterator[Finding]:
        route = self._router.route(entry.old)
        if route.target in self._renames and route.target not in self._served:
            yield migration_finding(
                entry, _MISFIT, f"its renames lead in a cycle, back to {route.target}", _DELETE, "cycle"
            )
            return
        if route.target not in self._served:
            if entry.mode == "error" and entry.key in self._released and route.target in self._former:
                return  # Its calls failed before, and the removal of its successor is a finding of its own.
            close = closest_word(route.target, self._served)
            remedy = (
                retire_command(entry, "--force")
                if entry.key in self._released
                else edit_command(entry, to=close or "NEW")
            )
            message = f"is renamed to {route.target}, which the server does not list"
            yield migration_finding(entry, _MISFIT, message, remedy, route.target)
            return
        is_a_step = any(other.new == entry.old for other in self._renames.values())
        if entry.old not in self._former and not entry.since and not is_a_step:
            remedy = (
                f"{_DELETE}, or if it is older than the history: {edit_command(entry, '--since', 'VERSION')}"
            )
            yield migration_finding(
                entry, _MISFIT, f"is renamed, but no release had such a {self._kind}", remedy, "unknown"
            )
        yield from self._arguments(entry, route)

    def _arguments(self, entry: NameChange, route: Route) -> Iterator[Finding]:
        target = _parameters(self._served[route.target])
        old = _parameters(self._former[entry.old]) if entry.old in self._former else None
        for name in entry.params:
            if old and not old.has(name):
                yield migration_finding(
                    entry, _MISFIT, f"maps {name}, which was no parameter of it", _DELETE, ["from", name]
                )
            elif not target.has(route.params[name]):
                remedy = edit_command(
                    entry, "--map", f"{name}={closest_word(route.params[name], target.names) or 'NEW'}"
                )
                message = f"maps {name} to {route.params[name]}, which is no parameter of {route.target}"
                yield migration_finding(entry, _MISFIT, message, remedy, ["to", name])
        for name, value in route.constants.items():
            if not target.accepts(name, value):
                message = f"sets {name} = {show_value(value)}, which {route.target} does not accept"
                yield migration_finding(
                    entry, _MISFIT, message, edit_command(entry, "--set", f"{name}=VALUE"), ["set", name]
                )
        if old is None:
            return
        supplied = {route.params.get(name, name) for name in old.names} | route.constants.keys()
        strays = [name for name in old.required if not target.has(route.params.get(name, name))]
        # An error forwards nothing, so there a parameter may simply be new.
        for name in target.indispensable if entry.mode != "error" or strays else ():
            if name not in supplied:
                flag = (
                    ("--map", f"{closest_word(name, strays) or strays[0]}={name}")
                    if strays
                    else ("--set", f"{name}=VALUE")
                )
                message = f"{route.target} requires {name}, which is left unmapped"
                yield migration_finding(
                    entry, _MISFIT, message, edit_command(entry, *flag), ["required", name]
                )

    def _parameter(self, entry: ParameterChange) -> Iterator[Finding]:
        route = self._router.route(entry.tool)
        if route.target not in self._served:
            remedy = retire_command(entry, "--force") if entry.key in self._released else _DELETE
            yield migration_finding(
                entry, _MISFIT, f"is renamed on a {self._kind} that the server does not list", remedy, "tool"
            )
            return
        target, new = _parameters(self._served[route.target]), route.params[entry.old]
        if new == entry.old or route.params.get(new, new) != new:
            yield migration_finding(entry, _MISFIT, "its renames lead in a cycle", _DELETE, "cycle")
        elif not target.has(new):
            remedy = edit_command(entry, to=closest_word(new, target.names) or "NEW")
            yield migration_finding(
                entry, _MISFIT, f"is renamed to {new}, which is no parameter of {route.target}", remedy, new
            )
        elif route.target in self._last:
            was_there = _parameters(self._last[route.target]).has(entry.old)
            is_a_step = (entry.tool, entry.old) in self._new_parameters
            if not was_there and target.has(entry.old):
                message = f"is declared renamed to {new}, but the server has it again"
                yield migration_finding(entry, "name-reused", message, "give the parameter another name")
            elif not (
                was_there
                or entry.since
                or is_a_step
                or any(r.new == entry.tool for r in self._renames.values())
            ):
                remedy = f"{_DELETE}, or if it is older: {edit_command(entry, '--since', 'VERSION')}"
                yield migration_finding(
                    entry,
                    _MISFIT,
                    "is renamed, but the last release had no such parameter",
                    remedy,
                    "unknown",
                )

    def _deprecation(self, entry: Deprecation) -> Iterator[Finding]:
        if (
            entry.tool not in self._served
            and entry.tool not in self._renames
            and entry.key not in self._released
        ):
            remedy = f"serve it until its sunset, or {_DELETE}"
            yield migration_finding(
                entry, _MISFIT, "is deprecated, but the server does not list it", remedy, "tool"
            )
        instead = entry.replacement and self._router.route(entry.replacement).target
        if instead and (instead not in self._served or instead == entry.tool):
            close = closest_word(instead, self._served.keys() - {entry.tool})
            message = f"its replacement {instead} is no other tool of the server"
            yield migration_finding(
                entry, _MISFIT, message, edit_command(entry, "--replacement", close or "TOOL"), instead
            )


def _parameters(definition: JsonObject) -> Parameters:
    return Parameters(definition.get("inputSchema"))
