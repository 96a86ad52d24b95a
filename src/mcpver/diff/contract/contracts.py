"""Compares two whole contracts."""

from collections.abc import Iterable, Iterator, Sequence

from mcpver.diff.contract.callables import compare_callables, prepare_prompt
from mcpver.diff.contract.client_views import (
    compare_served_clients,
    merge_findings,
    note_unrecorded_legacy_clients,
    pair_views,
)
from mcpver.diff.contract.pairing_by_name import PairedEntries, pair_by_name
from mcpver.diff.contract.server import compare_server
from mcpver.findings.finding import LEVELS, Comparison, Finding, Rename, Size
from mcpver.migrations.declarations import Migrations
from mcpver.protocol.contract import PROMPTS, SECTIONS, TOOLS, Contract, Section
from mcpver.support.bump import BUMPS
from mcpver.support.json_value import Json, as_object, encode_json
from mcpver.support.phrasing import show_value

_BYTES_PER_TOKEN = 4
# What a client puts in front of the model. Icons and `_meta` can be large, and stay behind.
_SHOWN_TO_MODEL = ("name", "description", "inputSchema")


def compare_contracts(
    old: Contract, new: Contract, open_enums: Sequence[str] = (), migrations: Migrations | None = None
) -> Comparison:
    """Compares what each kind of client got from `old` with what it gets from `new`."""
    pairs = pair_views(old, new)
    parts = [_compare_view(pair.old, pair.new, open_enums, migrations or Migrations()) for pair in pairs]
    findings = sorted(
        [*merge_findings(pairs, [part.findings for part in parts]), *compare_served_clients(old, new)],
        key=lambda f: (
            LEVELS.index(f.level),
            -BUMPS.index(f.bump),
            f.kind != "tool",
            f.kind,
            f.name,
            f.path,
            f.rule,
            f.message,
        ),
    )
    # Where views disagree on a successor, the first one counts.
    renames = {(rename.kind, rename.old): rename for part in reversed(parts) for rename in part.renames}
    return Comparison(
        findings=tuple(findings),
        renames=tuple(sorted(renames.values(), key=lambda r: (r.kind != "tool", r.kind, r.old))),
        size=max((part.size for part in parts), key=lambda size: size.new_tokens),
        notes=(
            *dict.fromkeys(note for part in parts for note in part.notes),
            *note_unrecorded_legacy_clients(old, new),
        ),
    )


def _compare_view(
    old: Contract, new: Contract, open_enums: Sequence[str], migrations: Migrations
) -> Comparison:
    inventories = {section: found for section in SECTIONS if (found := _inventory(section, old, new))}
    results: list[Finding | Rename] = []
    for section, inventory in inventories.items():
        results += inventory.findings
        if section in (TOOLS, PROMPTS):
            results += compare_callables(
                section.kind, inventory, open_enums, migrations, new.protocol_version
            )
        elif inventory.gone or inventory.fresh or inventory.changed:
            from mcpver.diff.contract.resources import compare_resources

            results += compare_resources(section, inventory, new.resource_templates or ())
    findings = [*(result for result in results if isinstance(result, Finding)), *compare_server(old, new)]
    return Comparison(
        findings=tuple(findings),
        renames=tuple(result for result in results if isinstance(result, Rename)),
        size=_size(old, inventories[TOOLS]),
        notes=(*_uncompared(old, new), *_drift(old, new, findings)),
    )


def _inventory(section: Section, old: Contract, new: Contract) -> PairedEntries | None:
    before, after = old.definitions(section), new.definitions(section)
    if before is None or after is None:
        return None
    if section is PROMPTS:
        before, after = tuple(map(prepare_prompt, before)), tuple(map(prepare_prompt, after))
    return pair_by_name(section, before, after)


def _uncompared(old: Contract, new: Contract) -> Iterator[str]:
    for label, silent, other in (("old", old, new), ("new", new, old)):
        parts = [s.key for s in SECTIONS if silent.definitions(s) is None and other.definitions(s)]
        parts += ["instructions"] * (silent.instructions is None and bool(other.instructions))
        if parts:
            yield f"Not compared, because the {label} source does not record them: {', '.join(parts)}."


def _drift(old: Contract, new: Contract, findings: list[Finding]) -> Iterator[str]:
    before, after = (as_object(contract.server_info).get("version") for contract in (old, new))
    if before and before == after and any(finding.rule == "schema-collapsed" for finding in findings):
        yield f"The contract changed without a version change (both say {show_value(before)}): suspect a dependency."


def _size(old: Contract, tools: PairedEntries) -> Size:
    pairs = [*tools.changed, *((tool, None) for tool in tools.gone), *((None, tool) for tool in tools.fresh)]
    sizes = {TOOLS.name_of(a or b): (estimate_tokens([a]), estimate_tokens([b])) for a, b in pairs}
    changed = {name: sizes[name] for name in sorted(sizes) if sizes[name][0] != sizes[name][1]}
    total = estimate_tokens(old.tools)
    return Size(total, max(total + sum(after - before for before, after in changed.values()), 0), changed)


def estimate_tokens(tools: Iterable[Json]) -> int:
    shown = [tool.get(key) for tool in tools if isinstance(tool, dict) for key in _SHOWN_TO_MODEL]
    return round(len(encode_json(shown, sort=False)) / _BYTES_PER_TOKEN) if shown else 0
