"""Compares two whole contracts."""

from collections.abc import Iterator, Sequence

from mcpver.comparison.callables import compare_callables, prompt_as_tool
from mcpver.comparison.inventory import take_inventory
from mcpver.comparison.resources import compare_resources
from mcpver.comparison.server import compare_server
from mcpver.model.contract import PROMPTS, SECTIONS, TOOLS, Contract, Section
from mcpver.model.finding import BUMPS, LEVELS, Comparison, Finding, Rename, Size
from mcpver.model.json_value import as_object, encode, show

_BYTES_PER_TOKEN = 4
# What a client puts in front of the model. Icons and `_meta` can be large, and stay behind.
_SHOWN_TO_MODEL = ("name", "description", "inputSchema")


def compare_contracts(old: Contract, new: Contract, open_enums: Sequence[str] = ()) -> Comparison:
    results = [result for section in SECTIONS for result in _compare_section(section, old, new, open_enums)]
    unique = {r.fingerprint: r for r in (*results, *compare_server(old, new)) if isinstance(r, Finding)}
    findings = sorted(
        unique.values(),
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
    renames = sorted(
        (r for r in results if isinstance(r, Rename)), key=lambda r: (r.kind != "tool", r.kind, r.old)
    )
    notes = (*_uncompared(old, new), *_drift(old, new, findings))
    return Comparison(findings=tuple(findings), renames=tuple(renames), size=_size(old, new), notes=notes)


def _compare_section(
    section: Section, old: Contract, new: Contract, open_enums: Sequence[str]
) -> Iterator[Finding | Rename]:
    before, after = old.definitions(section), new.definitions(section)
    if before is None or after is None:
        return
    if section is PROMPTS:
        before, after = tuple(map(prompt_as_tool, before)), tuple(map(prompt_as_tool, after))
    inventory = take_inventory(section, before, after)
    yield from inventory.findings
    if section in (TOOLS, PROMPTS):
        yield from compare_callables(section.kind, inventory, open_enums)
    else:
        yield from compare_resources(section, inventory, new.resource_templates or ())


def _uncompared(old: Contract, new: Contract) -> Iterator[str]:
    for label, silent, other in (("old", old, new), ("new", new, old)):
        parts = [s.key for s in SECTIONS if silent.definitions(s) is None and other.definitions(s)]
        parts += ["instructions"] * (silent.instructions is None and bool(other.instructions))
        if parts:
            yield f"Not compared, because the {label} source does not record them: {', '.join(parts)}."


def _drift(old: Contract, new: Contract, findings: list[Finding]) -> Iterator[str]:
    before, after = (as_object(contract.server_info).get("version") for contract in (old, new))
    if before and before == after and any(finding.rule == "schema-collapsed" for finding in findings):
        yield f"The contract changed without a version change (both say {show(before)}): suspect a dependency."


def _size(old: Contract, new: Contract) -> Size:
    before, after = _tokens(old), _tokens(new)
    sizes = {name: (before.get(name, 0), after.get(name, 0)) for name in sorted(before.keys() | after.keys())}
    return Size(
        sum(before.values()),
        sum(after.values()),
        {name: pair for name, pair in sizes.items() if pair[0] != pair[1]},
    )


def _tokens(contract: Contract) -> dict[str, int]:
    return {
        TOOLS.name_of(tool): -(-len(encode([*map(as_object(tool).get, _SHOWN_TO_MODEL)])) // _BYTES_PER_TOKEN)
        for tool in contract.tools
    }
