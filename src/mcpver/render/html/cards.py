"""Regroups a report by subject: one card for each tool, prompt, resource or server that has findings."""

from msgspec import Struct

from mcpver.findings.finding import LEVELS, Finding, Level
from mcpver.render.outline import ReportEntry, describe_subject
from mcpver.render.report import Report


class Card(Struct):
    """One subject, with its share of each of the report's entries."""

    anchor: str
    entries: list[ReportEntry]

    @property
    def first(self) -> Finding:
        """A finding that names the subject."""
        return self.entries[0].first

    @property
    def title(self) -> str:
        """The subject's name, after its server's key if the report has several servers."""
        server, subject = self.first.facts.get("server"), describe_subject(self.first)
        return f"{server}: {subject}" if server else subject

    @property
    def level(self) -> Level:
        """The level of its most serious finding that is not signed off."""
        levels = (entry.first.level for entry in self.entries if not entry.first.signed_off)
        return min(levels, key=LEVELS.index, default=LEVELS[-1])


class SharedEntry(Struct, frozen=True):
    """One change that several subjects have."""

    entry: ReportEntry
    cards: list[Card]


def build_cards(report: Report) -> tuple[list[Card], list[SharedEntry]]:
    """Gives the cards in the order of the report, so the most urgent first, and the entries that they share."""
    cards: dict[tuple[object, ...], Card] = {}
    shared = []
    for entry in (entry for section in report.sections for entry in section.entries):
        shares: dict[tuple[object, ...], list[Finding]] = {}
        for finding in entry.findings:
            shares.setdefault(_identify_subject(finding), []).append(finding)
        for key, findings in shares.items():
            card = cards.setdefault(key, Card(f"s{len(cards)}", []))
            # A command can name a whole entry or one finding, but not a part of an entry.
            card.entries += [entry] if len(shares) == 1 else [ReportEntry([one]) for one in findings]
        if len(shares) > 1:
            shared.append(SharedEntry(entry, [cards[key] for key in shares]))
    return list(cards.values()), shared


def _identify_subject(finding: Finding) -> tuple[object, ...]:
    """In `status`, each pending change is a subject, whatever names its findings have."""
    if "change" in finding.facts:
        return finding.facts.get("lock"), finding.facts["change"]
    name = "" if finding.kind == "server" else finding.name
    return finding.facts.get("server"), finding.kind, name
