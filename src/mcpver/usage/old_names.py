"""Turns migrations into what the usage report is about: old names, and the keys that dashboards must change."""

from collections.abc import Iterator
from datetime import date

from msgspec import UNSET, Struct

from mcpver.migrations.branch_summary import (
    describe_operation,
    find_pin_need,
    list_fixed_arguments,
    list_moved_paths,
    list_selectors,
)
from mcpver.migrations.declarations import (
    Conversion,
    Deprecation,
    Migration,
    Migrations,
    NameChange,
    ParameterChange,
    Removal,
    target_of,
)
from mcpver.migrations.plan import Plan
from mcpver.migrations.planner import Planner
from mcpver.rewrite.usage_counts import UsageKey
from mcpver.usage.result import KeyChange


class OldName(Struct, frozen=True, kw_only=True):
    """A name or parameter that is retired as a whole, with all the parts of its split or all of its conversions."""

    kind: str
    name: str
    parameter: str
    # TOOL or TOOL.PARAM.
    target: str
    replacement: str | None
    # What its conversions do, in words.
    conversion: str
    sunset: date | None
    is_retired: bool
    is_deprecation: bool
    # It gave up parts in a split, and is still a tool.
    is_partly_split: bool
    is_pin_only: bool

    def is_used_by(self, use: UsageKey) -> bool:
        """Whether a count is a use of it.

        A call through an older alias still needs a deprecated tool, but not a name in the middle of its chain.
        """
        if self.is_deprecation:
            return True
        if self.is_partly_split and use.tool == self.name:
            return False
        return (use.old_name or use.tool) == self.name


def list_old_names(migrations: Migrations, planners: dict[str, Planner]) -> Iterator[OldName]:
    """Lists what has a verdict. `planners` is by kind."""
    groups: dict[tuple[str, str, str, bool], list[Migration]] = {}
    for entry in migrations.entries():
        if not isinstance(entry, Removal):
            key = (entry.key.kind, entry.key.name, entry.key.parameter, isinstance(entry, Deprecation))
            groups.setdefault(key, []).append(entry)
    for (kind, name, parameter, is_deprecation), entries in groups.items():
        plan = planners[kind].plan(name)
        active = [entry for entry in entries if not entry.retired]
        conversions = [entry for entry in entries if isinstance(entry, Conversion)]
        yield OldName(
            kind=kind,
            name=name,
            parameter=parameter,
            target=target_of(entries[0]),
            replacement=_find_replacement(entries, plan, planners[kind]),
            conversion="; ".join(filter(None, map(describe_operation, conversions))),
            sunset=min((entry.sunset for entry in active or entries if entry.sunset), default=None),
            is_retired=not active,
            is_deprecation=is_deprecation,
            is_partly_split=isinstance(entries[0], NameChange)
            and name in plan.targets
            and len(plan.targets) > 1,
            is_pin_only=all(find_pin_need(entry, plan) == "always" for entry in entries),
        )


def list_key_changes(migrations: Migrations, planners: dict[str, Planner]) -> Iterator[KeyChange]:
    """Lists the new key for each old name and moved parameter. A split has one for each part."""
    for entry in migrations.entries():
        kind, name, parameter = entry.key.kind, entry.key.name, entry.key.parameter
        is_moved = isinstance(entry, Conversion) and entry.to is not None and entry.result is None
        if isinstance(entry, NameChange):
            for branch in planners[kind].plan(name).branches:
                if branch.renames[:1] == (entry,):
                    yield KeyChange(
                        kind,
                        name,
                        branch.target,
                        list_fixed_arguments(branch),
                        list_selectors(branch) or UNSET,
                    )
        elif is_moved or isinstance(entry, ParameterChange):
            plan = planners[kind].plan(name)
            new_path = _find_new_path([entry], plan) or parameter
            yield from (
                KeyChange("parameter", target_of(entry), f"{tool}.{new_path}") for tool in plan.targets
            )


def _find_replacement(entries: list[Migration], plan: Plan, planner: Planner) -> str | None:
    first = entries[0]
    if isinstance(first, Deprecation):
        return " or ".join(planner.plan(first.replacement).targets) if first.replacement else None
    if isinstance(first, NameChange):
        return " or ".join(target for target in plan.targets if target != plan.name) or first.new
    return _find_new_path(entries, plan)


def _find_new_path(entries: list[Migration], plan: Plan) -> str | None:
    """Gives the current path of a parameter or of a field of the result. None if it has not moved."""
    moved = list_moved_paths(plan.branches[0])
    for entry in entries:
        if isinstance(entry, ParameterChange):
            return moved.get(entry.old, entry.new)
        if isinstance(entry, Conversion) and entry.to:
            return moved.get(entry.param or "", entry.to)
    return None
