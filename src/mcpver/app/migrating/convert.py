"""The use case of `mcpver convert`: declares that a value has a new form or place."""

from contextlib import suppress

from msgspec.structs import replace

from mcpver.app.migrating.conversion_fit import refuse_unfitting_conversion
from mcpver.app.migrating.entries import (
    Declaration,
    complete_entry,
    declare,
    find_entry,
    find_family_member,
    find_releasing_version,
    list_known_definitions,
    refuse_invalid_entry,
    write_entries,
)
from mcpver.app.project import Project
from mcpver.migrations.declarations import Conversion, Migration
from mcpver.migrations.declared_paths import read_path
from mcpver.migrations.history import schema_of
from mcpver.migrations.schema_lookup import declares
from mcpver.support.errors import McpverError, did_you_mean
from mcpver.support.json_value import JsonObject


def split_target(project: Project, target: str, kind: str, *, in_result: bool) -> tuple[str, str]:
    """Splits TOOL.PARAM into the tool and the path. Both may have dots, so the known tools settle it."""
    definitions = list_known_definitions(project, kind)
    known = {*definitions, *(entry.tool for entry in project.config.convert if entry.kind == kind)}
    splits = [(target[:i], target[i + 1 :]) for i, char in enumerate(target) if char == "." and i > 0]
    # The longest name comes first.
    of_known = [(tool, path) for tool, path in reversed(splits) if tool in known]
    for tool, path in of_known:
        schema = schema_of(kind, definitions.get(tool), "outputSchema" if in_result else "inputSchema") or {}
        if declares(schema, read_path(path, schema)):
            return tool, path
    if not splits or target in known:
        raise McpverError(f"name the parameter too, as in {target}.PARAM")
    if of_known:
        return of_known[0]
    # For a misspelt tool, this is the part that resembles a known one.
    with_as_many_dots = [split for split in reversed(splits) if _resembles_any(split[0], known)]
    return (with_as_many_dots or splits)[0]


def _resembles_any(name: str, known: set[str]) -> bool:
    return bool(did_you_mean(name, [tool for tool in known if tool.count(".") == name.count(".")]))


def declare_conversion(project: Project, entry: Conversion) -> Declaration:
    """Declares a conversion, in place of the unreleased one on its path.

    A default or a copy stands beside any other operation. An entry with only dates changes those of the path.
    """
    on_path = [other for other in project.config.convert if _is_on_same_path(entry, other)]
    if on_path and _has_only_dates(entry):
        return _change_dates(project, entry, on_path)
    refuse_invalid_entry(entry)
    old = find_entry(project, entry.key)
    if not entry.since and not (old and (old.since or find_releasing_version(project, old))):
        _refuse_new_tool_name(project, entry)
        if definition := list_known_definitions(project, entry.kind).get(entry.tool):
            _refuse_unless_a_profile_fits(project, entry, definition)
    if old:
        return declare(project, entry)
    superseded = [
        other
        for other in on_path
        if other.is_fill == entry.is_fill and not find_releasing_version(project, other)
    ]
    if entry.sunset is None and not superseded:
        entry = _with_sunset_of_alias(project, entry)
    return declare(project, entry, superseded)


def _refuse_unless_a_profile_fits(project: Project, entry: Conversion, definition: JsonObject) -> None:
    """The parameter may be one that only some profile's definition of the tool has."""
    profiles = project.baseline.contract.profiles if project.baseline else {}
    for profile in profiles.values():
        if own := profile.callables(entry.kind).get(entry.tool):
            with suppress(McpverError):
                refuse_unfitting_conversion(entry, own)
                return
    refuse_unfitting_conversion(entry, definition)


def _is_on_same_path(entry: Conversion, other: Conversion) -> bool:
    return (entry.kind, entry.tool, entry.param, entry.result) == (
        other.kind,
        other.tool,
        other.param,
        other.result,
    )


def _has_only_dates(entry: Conversion) -> bool:
    bare = Conversion(entry.tool, entry.param, entry.result, kind=entry.kind)
    return entry != bare and replace(entry, sunset=None, since=None) == bare


def _change_dates(project: Project, dates: Conversion, entries: list[Conversion]) -> Declaration:
    changed: list[Migration] = [
        complete_entry(project, replace(entry, sunset=dates.sunset, since=dates.since), entry)
        for entry in entries
    ]
    write_entries(project, changed)
    return Declaration(changed, [])


def _refuse_new_tool_name(project: Project, entry: Conversion) -> None:
    known = list_known_definitions(project, entry.kind)
    if entry.tool in known:
        return
    members = filter(None, (find_family_member(project, entry.kind, name) for name in known))
    for rename in (*project.config.rename, *members):
        if (rename.kind, rename.new) == (entry.kind, entry.tool) and rename.old in known:
            raise McpverError(
                f"no release has a {entry.kind} {entry.tool}; a conversion goes by the name that old callers use, "
                f"which is {rename.old}"
            )


def _with_sunset_of_alias(project: Project, entry: Conversion) -> Conversion:
    """The conversions of a renamed tool are needed for as long as its alias."""
    renames = [r for r in project.config.rename if (r.kind, r.old) == (entry.kind, entry.tool)]
    sunsets = [r.sunset for r in renames if r.sunset and not find_releasing_version(project, r)]
    return replace(entry, sunset=max(sunsets, default=None))
