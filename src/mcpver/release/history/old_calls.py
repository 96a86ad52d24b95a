"""Says which old calls still work after a release. It says only what the comparison has proved."""

from collections.abc import Container, Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from mcpver.findings.finding import Comparison, Coverage, CoverageGap, CoverageStatus
from mcpver.support.phrasing import plural, show_value

_LONGEST_EXAMPLE = 200
_VERDICTS: dict[CoverageStatus, str] = {
    "some": "some old calls do not work",
    "pinned": "not all old calls work without a pin",
    "all": "all old calls work",
}


class OldCallException(Struct, frozen=True):
    """Some old calls that do not simply work."""

    # Whether a pin makes them work.
    works_under_a_pin: bool
    reason: str
    # A call or a result as JSON text, or "".
    example: str = ""

    @property
    def text(self) -> str:
        """The exception in words, without its example."""
        return f"{'Only under a pin' if self.works_under_a_pin else 'Not working'}: {self.reason}"


class OldCalls(Struct, frozen=True, kw_only=True):
    """What becomes of the old calls of one name, or of the members of a family that fare alike."""

    kind: str
    names: tuple[str, ...]
    family: str | None = None
    status: CoverageStatus
    exceptions: tuple[OldCallException, ...] = ()

    @property
    def subject(self) -> str:
        """Names the tool, the prompt or the family."""
        if self.family and len(self.names) > 1:
            return f"{self.family} ({plural(len(self.names), self.kind)})"
        return self.names[0] if self.kind == "tool" else f"{self.kind} {self.names[0]}"

    @property
    def verdict(self) -> str:
        """The status, as a clause."""
        return _VERDICTS[self.status]


def list_coverage_to_tell(comparison: Comparison, migrated: Container[tuple[str, str]]) -> Iterator[Coverage]:
    """Selects the coverage of the names that a release breaks, or that are `migrated` in it, as (kind, name).

    A new meaning or behaviour shows in no schema. So a name with such a break is never said to be fine.
    A name with no successor is left to the table, which says that it fails.
    """
    major = [finding for finding in comparison.findings if finding.bump == "major"]
    broken = {(finding.kind, finding.name) for finding in major if finding.signed_off != "migration"}
    for coverage in comparison.coverage:
        name = (coverage.kind, coverage.name)
        is_news = coverage.status != "all" if name in broken else name in migrated
        if is_news and coverage.status != "none":
            yield coverage


def summarise_coverage(coverage: Iterable[Coverage]) -> list[OldCalls]:
    """Lists the worst first. The members of a family that fare alike are told once."""
    groups: dict[tuple[object, ...], list[Coverage]] = {}
    for one in coverage:
        reasons = tuple(exception.text for exception in _list_exceptions(one))
        groups.setdefault((one.kind, one.family or one.name, one.status, reasons), []).append(one)
    summaries = map(_summarise_group, groups.values())
    return sorted(summaries, key=lambda summary: list(_VERDICTS).index(summary.status))


def _summarise_group(members: list[Coverage]) -> OldCalls:
    first = members[0]
    exceptions = tuple(_list_exceptions(first))
    if len(members) > 1:
        # An example is a call of only one of them.
        exceptions = tuple(replace(exception, example="") for exception in exceptions)
    names = tuple(member.name for member in members)
    return OldCalls(
        kind=first.kind, names=names, family=first.family, status=first.status, exceptions=exceptions
    )


def _list_exceptions(coverage: Coverage) -> Iterator[OldCallException]:
    for gap in coverage.failing:
        yield OldCallException(False, gap.reason, _show_example(gap))
    for gap in coverage.pin_only:
        yield OldCallException(True, gap.reason, _show_example(gap))


def _show_example(gap: CoverageGap) -> str:
    return show_value(gap.witness.value, _LONGEST_EXAMPLE) if gap.witness else ""
