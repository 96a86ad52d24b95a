"""Says in a few lines which old calls still work."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct, to_builtins

from mcpver.findings.finding import Coverage
from mcpver.render.escaping import harmless_json
from mcpver.support.json_value import JsonObject
from mcpver.support.phrasing import join_names, plural, shorten

COVERAGE_TITLE = "Old calls"
_MAX_NAMES = 20
_MAX_GAPS = 4
_MAX_WITNESS = 500
_MAX_REASON = 300
_SUMMARIES = {
    "all": "all old calls work",
    "pinned": "all old calls work under a pin",
    "some": "not all old calls work",
    "none": "no old call works",
}


class GapLine(Struct, frozen=True):
    """Some calls that do not simply work. `witness` is one of them as JSON, or empty."""

    label: str
    reason: str
    witness: str


class CoverageLine(Struct, frozen=True):
    """The names whose old calls fare alike."""

    names: str
    summary: str
    gaps: list[GapLine]


def group_coverage(coverage: Sequence[Coverage]) -> list[CoverageLine]:
    """Gives one line for all the names whose calls fare alike, with the best outcome first."""
    groups: dict[tuple[str, ...], list[Coverage]] = {}
    for entry in sorted(coverage, key=lambda entry: list(_SUMMARIES).index(entry.status)):
        reasons = [gap.reason for gap in (*entry.failing, *entry.pin_only)]
        groups.setdefault((entry.status, *reasons), []).append(entry)
    lines = []
    for entries in groups.values():
        first = entries[0]
        gaps = [] if first.status == "none" else list(_list_gap_lines(first, is_shared=len(entries) > 1))
        lines.append(CoverageLine(_name_entries(entries), _SUMMARIES[first.status], gaps))
    return lines


def coverage_as_json(entry: Coverage) -> JsonObject:
    """Converts one name's coverage to its object in the JSON report."""
    row: JsonObject = {
        "kind": entry.kind,
        "name": entry.name,
        "status": entry.status,
        "targets": entry.targets,
    }
    if entry.family:
        row["family"] = entry.family
    return row | {"failing": to_builtins(entry.failing), "pin_only": to_builtins(entry.pin_only)}


def _name_entries(entries: Iterable[Coverage]) -> str:
    names = []
    families: dict[tuple[str, str], int] = {}
    sizes = Counter((entry.kind, entry.family) for entry in entries)
    for entry in entries:
        if entry.family and sizes[entry.kind, entry.family] > 1:
            families[entry.kind, entry.family] = families.get((entry.kind, entry.family), 0) + 1
        else:
            names.append(entry.name if entry.kind == "tool" else f"{entry.kind} {entry.name}")
    counts = [f"{plural(count, kind)} of the family {family}" for (kind, family), count in families.items()]
    return join_names(counts + names, _MAX_NAMES)


def _list_gap_lines(entry: Coverage, *, is_shared: bool) -> Iterator[GapLine]:
    prefix = f"{entry.name} " if is_shared else ""
    for label, gaps in (("does not work", entry.failing), ("only under a pin", entry.pin_only)):
        for gap in gaps[:_MAX_GAPS]:
            witness = prefix + shorten(harmless_json(gap.witness.value), _MAX_WITNESS) if gap.witness else ""
            yield GapLine(label, shorten(gap.reason, _MAX_REASON), witness)
        if len(gaps) > _MAX_GAPS:
            yield GapLine(label, f"{len(gaps) - _MAX_GAPS} more, in the JSON report", "")
