"""The use case of `mcpver convert --detected`: declares the conversions that are proved, and lists the rest."""

from datetime import date
from typing import NamedTuple

from msgspec.structs import replace

from mcpver.app.migrating.entries import choose_sunset, write_entries
from mcpver.app.project import Project
from mcpver.app.releasing.gate_inputs import open_gate_input
from mcpver.migrations.declarations import KINDS, Conversion, Migration, target_of
from mcpver.release.gate.changes import changes_since
from mcpver.release.gate.conversions import DetectedConversion
from mcpver.release.gate.gate_input import migrations_in_force
from mcpver.release.gate.profile_conversions import detect_profile_conversions
from mcpver.support.errors import McpverError, did_you_mean


class DeclaredConversions(NamedTuple):
    """The entries that were written, and what a person has to decide."""

    entries: list[Migration]
    proposed: list[DetectedConversion]
    # The old names whose successor is only a guess. Their conversions are detected once it is declared.
    undeclared_renames: list[str]


def declare_detected_conversions(
    project: Project, only: str | None, sunset: date | None
) -> DeclaredConversions:
    """Declares the conversions that may be accepted. `only` narrows them to a TOOL or a TOOL.PARAM."""
    with open_gate_input(project) as gate:
        migrations = migrations_in_force(gate.config.migrations, gate.baseline, gate.contract)
    old_names = [name for kind in KINDS for name in gate.baseline.contract.callables(kind)]
    if only and not any(_is_within(only, name) for name in old_names):
        raise McpverError(f"the last release has no tool or prompt {only}{did_you_mean(only, old_names)}")
    open_enums = gate.config.policy.open_enums
    comparison = changes_since(gate.baseline, gate.contract, migrations, open_enums)
    detected = detect_profile_conversions(gate.baseline, gate.contract, migrations, comparison, open_enums)
    detected = [found for found in detected if _is_wanted(found.entry, only)]
    sunset = sunset or choose_sunset(project)
    entries: list[Migration] = [replace(found.entry, sunset=sunset) for found in detected if not found.doubt]
    if entries:
        write_entries(project, entries)
    guessed = [r.old for r in comparison.renames if r.kind in KINDS and r.old != r.new and not r.declared]
    return DeclaredConversions(
        entries,
        proposed=[found for found in detected if found.doubt],
        undeclared_renames=[name for name in dict.fromkeys(guessed) if not only or _is_within(only, name)],
    )


def _is_wanted(entry: Conversion, only: str | None) -> bool:
    return not only or _is_within(target_of(entry), only)


def _is_within(target: str, outer: str) -> bool:
    return target == outer or target.startswith((f"{outer}.", f"{outer}["))
