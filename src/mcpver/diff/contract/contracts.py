"""Compares two whole contracts."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct

from mcpver.diff.contract.client_views import (
    compare_served_clients,
    merge_findings,
    note_unrecorded_legacy_clients,
    pair_views,
)
from mcpver.diff.contract.merging import merge_coverage, merge_renames, rank_finding
from mcpver.diff.contract.pairing_by_name import PairedEntries, pair_by_name
from mcpver.diff.contract.prompts import prepare_prompt
from mcpver.diff.contract.server import compare_server
from mcpver.diff.contract.token_size import compare_sizes
from mcpver.diff.contract.wording import judge_wording_in_context
from mcpver.findings.finding import Comparison, Coverage, Finding, Rename
from mcpver.migrations.declarations import Migrations
from mcpver.protocol.contract import PROMPTS, SECTIONS, TOOLS, Contract, Section
from mcpver.support.json_value import as_object
from mcpver.support.phrasing import show_value

if TYPE_CHECKING:
    from mcpver.diff.contract.callables import ComparisonPart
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
    if old.profiles or new.profiles:
        from mcpver.diff.contract.profiles import compare_profiles

        def compare_one(old_profile: Contract, new_profile: Contract, served: Migrations) -> Comparison:
            return compare_contracts(
                old_profile, new_profile, open_enums, served, released=released, old_version=old_version
            )

        return compare_profiles(old, new, migrations or Migrations(), compare_one)
    pairs = pair_views(old, new)
    declarations = _Declarations(migrations or Migrations(), released, old_version)
    parts = [_compare_view(pair.old, pair.new, open_enums, declarations) for pair in pairs]
    findings = merge_findings(pairs, [part.findings for part in parts])
    findings += compare_served_clients(old, new)
    notes = dict.fromkeys(note for part in parts for note in part.notes)
    return Comparison(
        findings=tuple(sorted(findings, key=rank_finding)),
        renames=merge_renames(parts),
        size=max((part.size for part in parts), key=lambda size: size.new_tokens),
        notes=(*notes, *note_unrecorded_legacy_clients(old, new)),
        coverage=merge_coverage(entry for part in parts for entry in part.coverage),
    )


def _compare_view(
    old: Contract, new: Contract, open_enums: Sequence[str], declarations: _Declarations
) -> Comparison:
    """Compare two contracts as one kind of client gets them."""
    lists = _pair_lists(old, new)
    results: list[ComparisonPart] = []
    for section, entries in lists.items():
        results += entries.findings
        is_callable = section in (TOOLS, PROMPTS)
        pair = declarations.pair_releases(section.kind, entries) if is_callable else None
        if not (entries.removed or entries.added or entries.changed or pair):
            # An unchanged contract starts faster without the comparison of schemas.
            continue
        if is_callable:
            from mcpver.diff.contract.callables import CallableComparer

            comparer = CallableComparer(section.kind, entries, open_enums, pair, new.protocol_version)
            results += comparer.compare(declarations.migrations)
        else:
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
