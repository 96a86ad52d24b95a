"""Sorts the entries of one list, such as the tools, into removed, added and kept."""

from collections.abc import Iterator

from msgspec import Struct

from mcpver.findings.finding import Finding
from mcpver.findings.subject import FindingSubject
from mcpver.protocol.contract import Section
from mcpver.support.json_value import Json, JsonObject, encode_json, same_json
from mcpver.support.phrasing import show_value


class PairedEntries(Struct, frozen=True):
    """The old and the new entries of one list, matched by name."""

    removed: list[JsonObject]
    added: list[JsonObject]
    # (old, new) for the entries in both versions, and for those of them that differ.
    kept: list[tuple[JsonObject, JsonObject]]
    changed: list[tuple[JsonObject, JsonObject]]
    # About entries that newly have no name, or share one.
    findings: list[Finding]


def pair_by_name(section: Section, old: tuple[Json, ...], new: tuple[Json, ...]) -> PairedEntries:
    """Match the old entries of a list with the new ones."""
    old_by_name, new_by_name = section.by_name(old), section.by_name(new)
    findings = list(_report_unnamed(section, old_by_name.pop("", []), new_by_name.pop("", [])))
    removed = [entries[0] for name, entries in old_by_name.items() if name not in new_by_name]
    added = []
    kept = []
    for name, new_entries in new_by_name.items():
        old_entries = old_by_name.get(name, [])
        if len(new_entries) > max(len(old_entries), 1):
            message = f"listed {len(new_entries)} times, with different definitions"
            subject = FindingSubject(section.kind, name)
            findings.append(subject.finding("definition-invalid", message, new=new_entries))
        if not old_entries:
            added.append(new_entries[0])
        elif len(old_entries) == len(new_entries) == 1:
            kept.append((old_entries[0], new_entries[0]))
        else:
            kept += _pair_duplicates(old_entries, new_entries)
    changed = [pair for pair in kept if not same_json(*pair)]
    return PairedEntries(removed, added, kept, changed, findings)


def _report_unnamed(section: Section, old: list[Json], new: list[Json]) -> Iterator[Finding]:
    known = set(map(encode_json, old))
    for entry in new:
        if encode_json(entry) not in known:
            message = f"an entry has no {section.identity}: {show_value(entry)}"
            yield FindingSubject(section.kind, "").finding("definition-invalid", message, new=entry)


def _pair_duplicates(old: list[JsonObject], new: list[JsonObject]) -> list[tuple[JsonObject, JsonObject]]:
    """Pair entries that share a name. A client may have used any old one, so each needs a counterpart."""
    old_forms, new_forms = set(map(encode_json, old)), set(map(encode_json, new))
    replacement = next((entry for entry in new if encode_json(entry) not in old_forms), new[0])
    return [(entry, entry if encode_json(entry) in new_forms else replacement) for entry in old]
