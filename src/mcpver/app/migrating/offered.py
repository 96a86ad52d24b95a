"""Finds the migrations that would resolve a finding, and declares them once a person has agreed."""

from collections.abc import Sequence
from datetime import date
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from mcpver.app.migrating.detected_renames import detect_renames, list_rename_entries
from mcpver.app.migrating.entries import write_entries
from mcpver.app.project import Project
from mcpver.findings.finding import Finding, Rename
from mcpver.migrations.declarations import Deprecation, Migration, Mode
from mcpver.release.gate.conversions import DetectedConversion
from mcpver.release.gate.gate_input import GateInput
from mcpver.release.gate.guesses import sort_guesses, without_parameters
from mcpver.release.gate.repair_remedies import index_conversions, locate_finding
from mcpver.release.gate.verdict import RENAME_RULES, GateVerdict


class MigrationOffer(Struct, frozen=True):
    """What to declare for some findings. The mode and the sunset are still to be chosen."""

    renames: Sequence[Rename] = ()
    # Conversions and deprecations.
    entries: Sequence[Migration] = ()
    # Why it may be wrong, each as a clause that follows "because".
    doubts: Sequence[str] = ()

    @property
    def needs_mode(self) -> bool:
        """Whether a tool or a prompt gets a new name."""
        return any(rename.old != rename.new and not rename.declared for rename in self.renames)

    def list_entries(self, project: Project, mode: Mode, sunset: date) -> list[Migration]:
        """Lists the entries that declaring it would write."""
        entries = list_rename_entries(project, self.renames, mode, sunset)
        entries += [replace(entry, sunset=sunset) for entry in self.entries]
        return list({entry.key: entry for entry in entries}.values())


def declare_offer(project: Project, offer: MigrationOffer, mode: Mode, sunset: date) -> list[Migration]:
    """Writes the entries of an offer, and returns them."""
    entries = offer.list_entries(project, mode, sunset)
    write_entries(project, entries)
    return entries


class OfferFinder:
    """Finds the offers for the findings of one verdict."""

    def __init__(self, gate: GateInput, verdict: GateVerdict) -> None:
        self._gate, self._verdict = gate, verdict

    def find(self, findings: Sequence[Finding]) -> MigrationOffer:
        """Gives one offer for all of these findings, and for no others. It is empty if there is none."""
        offers = [self._find_for(finding) for finding in findings]
        return MigrationOffer(
            [rename for offer in offers for rename in offer.renames],
            [entry for offer in offers for entry in offer.entries],
            list(dict.fromkeys(doubt for offer in offers for doubt in offer.doubts)),
        )

    @cached_property
    def _renames(self) -> list[Rename]:
        return detect_renames(self._gate)

    @cached_property
    def _conversions(self) -> dict[tuple[str, ...], list[DetectedConversion]]:
        return index_conversions(self._gate, self._verdict.migrations, self._verdict.comparison)

    def _find_for(self, finding: Finding) -> MigrationOffer:
        if finding.repair and finding.deprecation and finding.side is None:
            return MigrationOffer(entries=[Deprecation(finding.name, finding.deprecation.replacement)])
        if (finding.repair or finding.lossy_repair) and (
            found := self._conversions.get(locate_finding(finding))
        ):
            chosen = [one for one in found if not one.doubt] or found[:1]
            doubts = [one.doubt for one in chosen if one.doubt]
            return MigrationOffer(entries=[one.entry for one in chosen], doubts=doubts)
        if finding.repair or finding.rule in RENAME_RULES:
            return self._find_renames(finding)
        return MigrationOffer()

    def _find_renames(self, finding: Finding) -> MigrationOffer:
        guesses = [
            _narrow_to_place(rename, finding.place)
            for rename in self._renames
            if (rename.kind, rename.old) == (finding.kind, finding.name)
        ]
        old, new = self._gate.baseline.contract, self._gate.contract
        renames, _ = sort_guesses(guesses, old, new, is_named=True)
        _, doubtful = sort_guesses(guesses, old, new)
        conversions = [guess.conversion for guess in doubtful if guess.conversion]
        return MigrationOffer(renames, conversions, [guess.reason for guess in doubtful])


def _narrow_to_place(rename: Rename, place: str) -> Rename:
    """Leaves out the other parameters, which have findings of their own."""
    if place not in rename.guessed_params:
        return rename
    return without_parameters(rename, [path for path in rename.guessed_params if path != place])
