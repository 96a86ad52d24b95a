"""Compares two whole contracts."""

from collections.abc import Iterator, Sequence

from mcpver.diff.contract.callables import compare_callables, prepare_prompt
from mcpver.diff.contract.client_views import (
    compare_served_clients,
    merge_findings,
    note_unrecorded_legacy_clients,
    pair_views,
)
from mcpver.diff.contract.pairing_by_name import PairedEntries, pair_by_name
from mcpver.diff.contract.server import compare_server
from mcpver.diff.contract.token_size import compare_sizes
from mcpver.findings.finding import LEVELS, Comparison, Finding, Rename
from mcpver.migrations.declarations import Migrations
from mcpver.protocol.contract import PROMPTS, SECTIONS, TOOLS, Contract, Section
from mcpver.support.bump import BUMPS
from mcpver.support.json_value import as_object
from mcpver.support.phrasing import show_value


def compare_contracts(
    old: Contract, new: Contract, open_enums: Sequence[str] = (), migrations: Migrations | None = None
) -> Comparison:
    """Compare what each kind of client got from `old` with what it gets from `new`."""
    pairs = pair_views(old, new)
    parts = [_compare_view(pair.old, pair.new, open_enums, migrations or Migrations()) for pair in pairs]
    findings = merge_findings(pairs, [part.findings for part in parts])
    findings += compare_served_clients(old, new)
    # Where views disagree on a successor, the first one counts.
    renames = {(rename.kind, rename.old): rename for part in reversed(parts) for rename in part.renames}
    notes = dict.fromkeys(note for part in parts for note in part.notes)
    return Comparison(
        findings=tuple(sorted(findings, key=_rank_finding)),
        renames=tuple(sorted(renames.values(), key=_rank_rename)),
        size=max((part.size for part in parts), key=lambda size: size.new_tokens),
        notes=(*notes, *note_unrecorded_legacy_clients(old, new)),
    )


def _rank_finding(finding: Finding) -> tuple[int | str, ...]:
    """Put the most serious findings first, and tools before other kinds."""
    return (
        LEVELS.index(finding.level),
        -BUMPS.index(finding.bump),
        finding.kind != "tool",
        finding.kind,
        finding.name,
        finding.path,
        finding.rule,
        finding.message,
    )


def _rank_rename(rename: Rename) -> tuple[bool, str, str]:
    return rename.kind != "tool", rename.kind, rename.old


def _compare_view(
    old: Contract, new: Contract, open_enums: Sequence[str], migrations: Migrations
) -> Comparison:
    """Compare two contracts as one kind of client gets them."""
    lists = _pair_lists(old, new)
    results: list[Finding | Rename] = []
    for section, entries in lists.items():
        results += entries.findings
        if section in (TOOLS, PROMPTS):
            results += compare_callables(section.kind, entries, open_enums, migrations, new.protocol_version)
        elif entries.removed or entries.added or entries.changed:
            from mcpver.diff.contract.resources import compare_resources

            results += compare_resources(section, entries, new.resource_templates or ())
    findings = [result for result in results if isinstance(result, Finding)]
    findings += compare_server(old, new)
    return Comparison(
        findings=tuple(findings),
        renames=tuple(result for result in results if isinstance(result, Rename)),
        size=compare_sizes(old, lists[TOOLS]),
        notes=(*_note_unrecorded_parts(old, new), *_note_unversioned_change(old, new, findings)),
    )


def _pair_lists(old: Contract, new: Contract) -> dict[Section, PairedEntries]:
    """Pair the entries of each list that both contracts record."""
    lists = {}
    for section in SECTIONS:
        old_entries, new_entries = old.definitions(section), new.definitions(section)
        if old_entries is None or new_entries is None:
            continue
        if section is PROMPTS:
            old_entries = tuple(map(prepare_prompt, old_entries))
            new_entries = tuple(map(prepare_prompt, new_entries))
        lists[section] = pair_by_name(section, old_entries, new_entries)
    return lists


def _note_unrecorded_parts(old: Contract, new: Contract) -> Iterator[str]:
    for label, contract, other in (("old", old, new), ("new", new, old)):
        parts = [
            section.key
            for section in SECTIONS
            if contract.definitions(section) is None and other.definitions(section)
        ]
        if contract.instructions is None and other.instructions:
            parts.append("instructions")
        if parts:
            yield f"Not compared, because the {label} source does not record them: {', '.join(parts)}."


def _note_unversioned_change(old: Contract, new: Contract, findings: list[Finding]) -> Iterator[str]:
    version = as_object(old.server_info).get("version")
    if not version or version != as_object(new.server_info).get("version"):
        return
    if any(finding.rule == "schema-collapsed" for finding in findings):
        yield (
            f"The contract changed without a version change (both say {show_value(version)}): "
            "suspect a dependency."
        )
