"""Compares two whole contracts."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct

from mcpver.diff.contract.callables import CallableComparer, ComparisonPart, prepare_prompt
from mcpver.diff.contract.client_views import (
    compare_served_clients,
    merge_findings,
    note_unrecorded_legacy_clients,
    pair_views,
)
from mcpver.diff.contract.pairing_by_name import PairedEntries, pair_by_name
from mcpver.diff.contract.server import compare_server
from mcpver.diff.contract.token_size import compare_sizes
from mcpver.diff.contract.wording import judge_wording_in_context
from mcpver.findings.finding import LEVELS, Comparison, Coverage, Finding, Rename
from mcpver.migrations.declarations import Migrations
from mcpver.protocol.contract import PROMPTS, SECTIONS, TOOLS, Contract, Section
from mcpver.support.bump import BUMPS
from mcpver.support.json_value import as_object
from mcpver.support.phrasing import show_value

if TYPE_CHECKING:
    from mcpver.migrations.proof.release_pair import ReleasePair


class _Declarations(Struct, frozen=True):
    """The migrations of the new contract, and what is known of the old one's. See `compare_contracts`."""

    migrations: Migrations
    released: Migrations | None
    old_version: str | None

    def pair_releases(self, kind: str, entries: PairedEntries) -> "ReleasePair | None":
        """Give what plans the old calls, or None if no migration affects a call."""
        if not (self.migrations.rename or self.migrations.rename_param or self.migrations.convert):
            return None
        from mcpver.migrations.proof.release_pair import ReleasePair

        old = {tool["name"]: tool for tool in [*entries.removed, *(old for old, _ in entries.kept)]}
        new = {tool["name"]: tool for tool in [*entries.added, *(new for _, new in entries.kept)]}
        return ReleasePair(
            kind, old, new, self.migrations, released=self.released, old_version=self.old_version
        )


def compare_contracts(
    old: Contract,
    new: Contract,
    open_enums: Sequence[str] = (),
    migrations: Migrations | None = None,
    *,
    released: Migrations | None = None,
    old_version: str | None = None,
) -> Comparison:
    """Compare what each kind of client got from `old` with what it gets from `new`, through `migrations`.

    Those that `old` already had are not applied again: the ones in `released`, and the ones that are dated
    `old_version` or earlier.
    """
    pairs = pair_views(old, new)
    declarations = _Declarations(migrations or Migrations(), released, old_version)
    parts = [_compare_view(pair.old, pair.new, open_enums, declarations) for pair in pairs]
    findings = merge_findings(pairs, [part.findings for part in parts])
    findings += compare_served_clients(old, new)
    notes = dict.fromkeys(note for part in parts for note in part.notes)
    return Comparison(
        findings=tuple(sorted(findings, key=_rank_finding)),
        renames=tuple(sorted(_merge_renames(parts), key=_rank_rename)),
        size=max((part.size for part in parts), key=lambda size: size.new_tokens),
        notes=(*notes, *note_unrecorded_legacy_clients(old, new)),
        coverage=_merge_coverage(parts),
    )


def _merge_renames(parts: list[Comparison]) -> list[Rename]:
    """Where views disagree on the successors of a name, the first one counts."""
    renames: list[Rename] = []
    for part in parts:
        known = {(rename.kind, rename.old) for rename in renames}
        renames += [rename for rename in part.renames if (rename.kind, rename.old) not in known]
    return renames


def _merge_coverage(parts: list[Comparison]) -> tuple[Coverage, ...]:
    """Where views disagree on a name, the one in which the fewest calls work counts."""
    entries = [entry for part in parts for entry in part.coverage]
    entries.sort(key=lambda entry: ("all", "pinned", "some", "none").index(entry.status))
    worst = {(entry.kind != "tool", entry.name): entry for entry in entries}
    return tuple(worst[key] for key in sorted(worst))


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
    old: Contract, new: Contract, open_enums: Sequence[str], declarations: _Declarations
) -> Comparison:
    """Compare two contracts as one kind of client gets them."""
    lists = _pair_lists(old, new)
    results: list[ComparisonPart] = []
    for section, entries in lists.items():
        results += entries.findings
        if section in (TOOLS, PROMPTS):
            pair = declarations.pair_releases(section.kind, entries)
            comparer = CallableComparer(section.kind, entries, open_enums, pair, new.protocol_version)
            results += comparer.compare(declarations.migrations)
        elif entries.removed or entries.added or entries.changed:
            from mcpver.diff.contract.resources import compare_resources

            results += compare_resources(section, entries, new.resource_templates or ())
    findings = [result for result in results if isinstance(result, Finding)]
    findings += compare_server(old, new)
    renames = tuple(result for result in results if isinstance(result, Rename))
    findings = judge_wording_in_context(findings, renames, old, new)
    return Comparison(
        findings=tuple(findings),
        renames=renames,
        size=compare_sizes(old, lists[TOOLS]),
        notes=(*_note_unrecorded_parts(old, new), *_note_unversioned_change(old, new, findings)),
        coverage=tuple(result for result in results if isinstance(result, Coverage)),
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
