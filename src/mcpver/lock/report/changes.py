"""Describes one change for a person: what happened, how it is treated, and all that accepting it would show."""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from mcpver.diff.contract.new_text import list_new_text
from mcpver.findings.finding import Finding, NewText
from mcpver.findings.subject import FindingSubject
from mcpver.lock.offer import LockedKind
from mcpver.lock.review.change import PendingChange, Treatment
from mcpver.lock.review.settled import ReviewItem, SettledName
from mcpver.lock.server_status import GuardCoverage, ServerStatus
from mcpver.render.escaping import spell_out_blanks
from mcpver.render.outline import ReportEntry, group_findings
from mcpver.render.report import ReportSection
from mcpver.support.phrasing import join_names, shorten

# The most urgent first.
TREATMENT_WORDS: dict[Treatment, str] = {
    "held": "held",
    "hidden": "hidden",
    "served": "served as approved",
    "missing": "missing",
}
_EFFECTS: dict[Treatment, str] = {
    "held": "Its calls are refused",
    "missing": "It was removed, or needs another authorisation",
}
_CAUSES_SHOWN = 3
_MAX_CAUSE_LENGTH = 200


def describe_name(kind: LockedKind, name: str) -> str:
    """Names a definition. Anything except a tool has its kind in front."""
    if kind == "server":
        return "the server's instructions"
    return spell_out_blanks(name if kind == "tool" else f"{kind} {name}")


def find_treatment(change: PendingChange, guards: GuardCoverage) -> Treatment:
    """Says how these guards treat a change."""
    return "held" if guards.is_strict and change.treatment == "served" else change.treatment


def list_text_to_approve(item: ReviewItem) -> tuple[NewText, ...]:
    """Lists, whole, everything that a model could read once this is accepted, and cannot read now."""
    if isinstance(item, SettledName):
        return list_new_text(None, item.definition) if item.is_denied and item.definition else ()
    if not item.renames:
        return list_new_text(item.approved, item.offered.get(item.name, {}))
    # The server chose what its successors look like, so they are shown as new tools are.
    has_several = len(item.offered) > 1
    return tuple(
        text
        for name, definition in item.offered.items()
        for text in list_new_text(None, definition, name if has_several else "")
    )


def build_change_section(
    server: ServerStatus, change: PendingChange, accept_flags: str | None
) -> ReportSection:
    """Builds the section of one change. Its last entry has the change's own finding, with its fingerprint.

    That entry ends in the command that accepts it, with `accept_flags`, unless those are None.
    """
    treatment = find_treatment(change, server.guards)
    fingerprint = change.compute_fingerprint(server.key)
    facts = {"server": server.key, "lock": str(server.lock_path), "change": fingerprint}
    finding = replace(
        FindingSubject(change.kind, change.name).finding(f"change-{treatment}", _explain(server, change)),
        fingerprint=fingerprint,
        new_text=list_text_to_approve(change),
        # All of the fingerprint, because a server could make two definitions that share a short start.
        remedy="" if accept_flags is None else f"mcpver accept {fingerprint}{accept_flags}",
        facts=facts,
    )
    details = [
        replace(detail, fingerprint=own, new_text=(), facts=detail.facts | facts)
        for detail, own in zip(change.findings, change.fingerprint_findings(server.key), strict=True)
    ]
    title = f"{server.key}: {describe_name(change.kind, change.name)} {_describe_event(change)}"
    entries = _list_entries(details, ReportEntry([finding]))
    return ReportSection(title, finding.level, entries, names_subject=True)


def build_served_section(
    server: ServerStatus, changes: Sequence[PendingChange], accept_flags: str | None
) -> ReportSection:
    """Builds one section for many changes that are served as approved, with one command that accepts them all."""
    sections = [build_change_section(server, change, accept_flags) for change in changes]
    details = [
        finding for section in sections for entry in section.entries[:-1] for finding in entry.findings
    ]
    own = [section.entries[-1].first for section in sections]
    fingerprints = " ".join(finding.fingerprint for finding in own)
    command = "" if accept_flags is None else f"mcpver accept {fingerprints}{accept_flags}"
    title = f"{server.key}: {len(changes)} changes that are not held"
    verdict = ReportEntry(own, command, shows_every_name=True)
    return ReportSection(title, own[0].level, _list_entries(details, verdict))


def _list_entries(details: Sequence[Finding], verdict: ReportEntry) -> list[ReportEntry]:
    """Shows each edited text once: whole, with its edits marked, and not again among the verdict's new text."""
    edited = Counter(one.text_edit.new for one in details if one.text_edit and one.word_diff)
    to_approve = Counter(new.text for finding in verdict.findings for new in finding.new_text)
    # If the same text also stands in a place that has no edit, the verdict names all of its places.
    shown = frozenset(text for text, count in edited.items() if to_approve[text] <= count)
    return [*group_findings(details, whole_texts=True), replace(verdict, shown_elsewhere=shown)]


def _describe_event(change: PendingChange) -> str:
    if change.renames:
        verb = "merged into" if change.renames[0].merge else "renamed to"
        if len(change.offered) > 1:
            verb = "split into"
        return f"was probably {verb} {join_names(list(change.offered))}"
    if change.approved is None:
        return "appeared" if change.kind == "server" else "is new"
    return "changed" if change.offered else "is missing"


def _explain(server: ServerStatus, change: PendingChange) -> str:
    treatment = find_treatment(change, server.guards)
    words, reason = TREATMENT_WORDS[treatment], _find_reason(change, treatment)
    if change.is_denied:
        reason += ". Accepting this denies the new name too"
    if treatment == "missing" or not server.guards.is_only_watched:
        effect = _describe_effect(change, treatment)
        return f"{words} in {server.key}, because {reason}" + (f". {effect}" if effect else "")
    return (
        f"{server.key} has no guard, so the model gets this change now. It would be {words}, because {reason}"
    )


def _find_reason(change: PendingChange, treatment: Treatment) -> str:
    if change.is_denied:
        return "it seems to be a denied name that has come back under another"
    if change.renames:
        return "a guessed rename is never followed"
    if treatment == "hidden":
        return "it was never approved"
    if treatment == "missing":
        return "nothing seems to have taken its place"
    if treatment == "served":
        return "the approved definition is still true"
    return _describe_causes(change.causes) if change.causes else "the guard runs with --strict"


def _describe_causes(causes: tuple[Finding, ...]) -> str:
    messages = dict.fromkeys(shorten(cause.message, _MAX_CAUSE_LENGTH) for cause in causes)
    return f"of this: {join_names(list(messages), _CAUSES_SHOWN)}"


def _describe_effect(change: PendingChange, treatment: Treatment) -> str:
    if change.kind == "server" and treatment == "held":
        return "The guard puts a notice in their place"
    if change.renames and treatment == "held":
        return "Calls by both names are refused"
    return _EFFECTS.get(treatment, "")
