"""Compares resources and resource templates."""

from collections import Counter
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from mcpver.diff.acceptance.check import check_acceptance
from mcpver.diff.contract.pairing_by_name import PairedEntries
from mcpver.diff.contract.uri_templates import (
    expands_to,
    is_widening,
    remove_variable_names,
    simplify_to_path,
)
from mcpver.findings.finding import Finding, Rename, TextEdit
from mcpver.findings.subject import FindingSubject
from mcpver.protocol.contract import RESOURCES, TEMPLATES, Section
from mcpver.support.json_value import Json, JsonObject, as_text
from mcpver.support.phrasing import show_value

_SAME_NAME_CONFIDENCE = 0.9


def compare_resources(
    section: Section, entries: PairedEntries, new_templates: tuple[Json, ...]
) -> Iterator[Finding | Rename]:
    """Give the findings and the renames for the resources, or for the templates."""
    replacements = _ReplacementFinder(section, entries, new_templates)
    for old in entries.removed:
        yield from replacements.report_removed(old)
    for uri, entry in replacements.unclaimed.items():
        subject = FindingSubject(section.kind, uri)
        yield subject.finding("resource-added", f"{section.kind} added")
        yield from check_acceptance(subject, None, entry)
    for old, new in entries.changed:
        yield from _compare_entries(section, old, new)


class _ReplacementFinder:
    """Finds what replaces each removed resource or template."""

    def __init__(self, section: Section, entries: PairedEntries, new_templates: tuple[Json, ...]) -> None:
        self._section = section
        # The added entries, by URI, that are not yet known to be a removed one under a new URI.
        self.unclaimed = {section.name_of(entry): entry for entry in entries.added}
        self._same_name = _pair_uniquely(section, entries, lambda entry: as_text(entry.get("name")))
        self._templates: list[str] = []
        self._same_uris: dict[str, str] = {}
        self._added_by_path: dict[str, list[str]] = {}
        if section is RESOURCES:
            self._templates = [TEMPLATES.name_of(template) for template in new_templates]
        else:
            self._same_uris = _pair_uniquely(
                section, entries, lambda entry: remove_variable_names(section.name_of(entry))
            )
            for uri in self.unclaimed:
                self._added_by_path.setdefault(simplify_to_path(uri), []).append(uri)

    def report_removed(self, old: JsonObject) -> Iterator[Finding | Rename]:
        """Say what became of one removed entry."""
        section = self._section
        uri = section.name_of(old)
        subject = FindingSubject(section.kind, uri)
        if template := self._find_matching_template(uri):
            message = f"no longer listed, but matched by {template}"
            yield subject.finding("resource-templated", message, new=template)
        elif wider := self._find_wider_template(uri):
            yield subject.finding("resource-templated", f"widened to {wider}", new=wider)
            yield from _compare_entries(section, old, self.unclaimed[wider])
        elif (successor := self._same_uris.get(uri)) in self.unclaimed:
            yield subject.finding("resource-changed", f"variables renamed: now {successor}", new=successor)
            yield from _compare_entries(section, old, self.unclaimed.pop(successor))
        elif (successor := self._same_name.get(uri)) in self.unclaimed:
            yield subject.finding("resource-renamed", f"probably moved to {successor}", new=successor)
            yield Rename(kind=section.kind, old=uri, new=successor, confidence=_SAME_NAME_CONFIDENCE)
            yield from _compare_entries(section, old, self.unclaimed.pop(successor))
        else:
            yield subject.finding("resource-removed", f"{section.kind} removed")

    def _find_matching_template(self, uri: str) -> str | None:
        return next((template for template in self._templates if expands_to(template, uri)), None)

    def _find_wider_template(self, old: str) -> str | None:
        for new in self._added_by_path.get(simplify_to_path(old), ()):
            if new in self.unclaimed and is_widening(old, new):
                return new
        return None


def _compare_entries(section: Section, old: JsonObject, new: JsonObject) -> Iterator[Finding]:
    subject = FindingSubject(section.kind, section.name_of(old))
    compared = [section.identity]
    old_type, new_type = old.get("mimeType"), new.get("mimeType")
    if old_type and new_type and old_type != new_type:
        compared.append("mimeType")
        message = f"mimeType changed from {show_value(old_type)} to {show_value(new_type)}"
        yield subject.finding("resource-changed", message, old=old_type, new=new_type)
    yield from check_acceptance(subject, old, new)
    edit = TextEdit(as_text(old.get("description")), as_text(new.get("description")))
    for finding in subject.metadata(old, new, *compared):
        yield replace(finding, text_edit=edit) if edit.old != edit.new else finding


def _pair_uniquely(
    section: Section, entries: PairedEntries, get_key: Callable[[JsonObject], str]
) -> dict[str, str]:
    """Map an old URI to a new one where exactly one removed entry and one added entry have the same key."""
    removed_counts, added_counts = (
        Counter(map(get_key, entries.removed)),
        Counter(map(get_key, entries.added)),
    )
    new_uris = {get_key(entry): section.name_of(entry) for entry in entries.added}
    pairs = {}
    for entry in entries.removed:
        key = get_key(entry)
        if key and removed_counts[key] == added_counts[key] == 1:
            pairs[section.name_of(entry)] = new_uris[key]
    return pairs
