"""Sorts the findings of a release into what its notes tell, so that each fact is told once."""

from collections.abc import Iterable, Sequence
from typing import Literal, TypeAlias

from msgspec import Struct

from mcpver.findings.finding import Finding
from mcpver.release.history.migration_rows import MigrationRow
from mcpver.release.store.records import ReleaseTransition
from mcpver.render.edit_lines import format_edit_lines, list_edit_lines
from mcpver.render.outline import ReportEntry, describe_subject, group_findings

# - "table": a row of the old-to-new table says it.
# - "calls": a caller has to act on it.
# - "meaning": a text says something else now.
# - "wording" and "metadata": the notes only name the tools.
Topic: TypeAlias = Literal["table", "calls", "new", "other", "meaning", "wording", "metadata"]

_RULES_OF_THE_TABLE = frozenset(
    {
        "tool-renamed", "tool-merged", "tool-split", "tool-removed",
        "prompt-renamed", "prompt-removed", "resource-renamed",
        "migration-added", "migration-ended",
    }
)  # fmt: skip
_RULES_OF_ADDITIONS = frozenset(
    {
        "tool-added", "prompt-added", "resource-added", "capability-added",
        "parameter-added", "output-field-added", "output-schema-added",
    }
)  # fmt: skip
_RULES_OF_METADATA = frozenset({"metadata-changed", "dialect-changed"})
# The reason of whoever ran a suggested `approve` command without filling it in.
_PLACEHOLDER_REASON = "WHY"


class ToldChange(Struct, frozen=True, kw_only=True):
    """One change, at the same places of one or more tools."""

    topic: Topic
    places: tuple[str, ...]
    # The changed sentences of a text that has a new meaning, each after "- " or "+ ".
    edits: tuple[str, ...]
    entry: ReportEntry

    @property
    def subjects(self) -> list[str]:
        """The tools, prompts and resources that it is about."""
        return list(dict.fromkeys(map(describe_subject, self.entry.findings)))


def list_told_changes(transition: ReleaseTransition, rows: Sequence[MigrationRow]) -> list[ToldChange]:
    """Gives the changes, the most serious first. `rows` are those that the notes' table shows."""
    topics = _TopicChooser(transition, rows)
    by_subject: dict[tuple[str, Topic, str, str, tuple[str, ...]], list[Finding]] = {}
    for entry in group_findings(transition.comparison.findings):
        for finding in entry.findings:
            topic = topics.choose(finding)
            edits = _list_changed_sentences(finding) if topic == "meaning" else ()
            key = (describe_subject(finding), topic, finding.rule, finding.description, edits)
            by_subject.setdefault(key, []).append(finding)
    changes: dict[tuple[object, ...], ToldChange] = {}
    for (_, topic, rule, description, edits), findings in by_subject.items():
        places = tuple(dict.fromkeys(finding.place for finding in findings))
        change = ToldChange(topic=topic, places=places, edits=edits, entry=ReportEntry([]))
        changes.setdefault((topic, rule, description, edits, places), change).entry.findings.extend(findings)
    return list(changes.values())


def list_subjects(changes: Iterable[ToldChange]) -> list[str]:
    """Names what some changes are about, each once."""
    return list(dict.fromkeys(subject for change in changes for subject in change.subjects))


def index_reasons(transition: ReleaseTransition) -> dict[str, str]:
    """Gives the reason of each sign-off by its fingerprint."""
    approvals = transition.new.record.approvals
    return {one.fingerprint: one.reason for one in approvals if one.reason != _PLACEHOLDER_REASON}


def list_reasons(transition: ReleaseTransition) -> dict[str, list[str]]:
    """Gives each reason for which a major change was signed off, with the subjects of those changes."""
    reasons = index_reasons(transition)
    subjects: dict[str, set[str]] = {}
    for finding in transition.comparison.findings:
        for fingerprint in finding.fingerprints:
            if finding.bump == "major" and reasons.get(fingerprint):
                subjects.setdefault(reasons[fingerprint], set()).add(describe_subject(finding))
    return {reason: sorted(names) for reason, names in subjects.items()}


def _list_changed_sentences(finding: Finding) -> tuple[str, ...]:
    edit = ReportEntry([finding]).text_edit
    lines = list_edit_lines(edit, "brief") if edit else []
    return tuple(format_edit_lines(line for line in lines if line.kind != "same"))


class _TopicChooser:
    def __init__(self, transition: ReleaseTransition, rows: Sequence[MigrationRow]) -> None:
        comparison = transition.comparison
        self._names = {(row.kind, name) for row in rows if not row.tool for name in (row.old, row.family)}
        self._with_moved_values = {(row.kind, row.tool) for row in rows if row.tool}
        self._with_renamed_parameters = {(one.kind, one.old) for one in comparison.renames if one.params}
        self._gaps = {(one.kind, one.name, gap.reason) for one in comparison.coverage for gap in one.failing}

    def choose(self, finding: Finding) -> Topic:
        if self._has_row(finding):
            return "table"
        if finding.deprecation:
            return "calls"
        if finding.word_diff and finding.bump == "major":
            return "meaning"
        if finding.word_diff and finding.kind != "server":
            return "wording"
        stops_calls = (finding.kind, finding.name, finding.message) in self._gaps
        if finding.bump == "major" or finding.level == "breaking" or stops_calls:
            return "calls"
        if finding.rule in _RULES_OF_METADATA:
            return "metadata"
        return "new" if finding.rule in _RULES_OF_ADDITIONS else "other"

    def _has_row(self, finding: Finding) -> bool:
        name = (finding.kind, finding.name)
        if finding.rule == "parameter-renamed" and name in self._with_renamed_parameters:
            return True
        if finding.rule in ("value-converted", "migration-added") and name in self._with_moved_values:
            return True
        if finding.signed_off == "migration" and finding.side and name in self._with_moved_values:
            return True
        return finding.rule in _RULES_OF_THE_TABLE and name in self._names
