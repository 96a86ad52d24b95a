"""Sorts the entries of one list into those that went, came and stayed."""

from msgspec import Struct

from mcpver.findings.finding import Finding
from mcpver.findings.subject import FindingSubject
from mcpver.protocol.contract import Section
from mcpver.support.json_value import Json, JsonObject, encode_json, same_json
from mcpver.support.phrasing import show_value


class PairedEntries(Struct, frozen=True):
    gone: list[JsonObject]
    fresh: list[JsonObject]
    # (old, new) for the entries in both versions, and for those of them that differ.
    kept: list[tuple[JsonObject, JsonObject]]
    changed: list[tuple[JsonObject, JsonObject]]
    # Entries that newly have no name, or share one.
    findings: list[Finding]


def pair_by_name(section: Section, old: tuple[Json, ...], new: tuple[Json, ...]) -> PairedEntries:
    before, after = section.by_name(old), section.by_name(new)
    inventory = PairedEntries([], [], [], [], [])
    known = set(map(encode_json, before.pop("", [])))
    for entry in after.pop("", []):
        if encode_json(entry) not in known:
            message = f"an entry has no {section.identity}: {show_value(entry)}"
            inventory.findings.append(
                FindingSubject(section.kind, "").finding("definition-invalid", message, new=entry)
            )
    inventory.gone.extend(entries[0] for name, entries in before.items() if name not in after)
    for name, entries in after.items():
        earlier = before.get(name, [])
        if len(entries) > max(len(earlier), 1):
            message = f"listed {len(entries)} times, with different definitions"
            inventory.findings.append(
                FindingSubject(section.kind, name).finding("definition-invalid", message, new=entries)
            )
        if not earlier:
            inventory.fresh.append(entries[0])
        elif len(earlier) == len(entries) == 1:
            inventory.kept.append((earlier[0], entries[0]))
        else:
            # A client may have used any of the namesakes, so each old one needs a counterpart.
            old_forms, new_forms = set(map(encode_json, earlier)), set(map(encode_json, entries))
            counterpart = next(
                (entry for entry in entries if encode_json(entry) not in old_forms), entries[0]
            )
            inventory.kept.extend((e, e if encode_json(e) in new_forms else counterpart) for e in earlier)
    inventory.changed.extend((old, new) for old, new in inventory.kept if not same_json(old, new))
    return inventory
