"""The result of a replay, before it is rendered."""

from typing import NamedTuple

from msgspec import Struct

from mcpver.findings.finding import Finding

NOT_READ_ONLY = "not marked read-only"
NOT_READ_ONLY_IN_BASELINE = f"{NOT_READ_ONLY} in the baseline"


class LineProblem(NamedTuple):
    """A line of a transcript that could not be read, and why."""

    file: str
    line: int
    message: str


class ReplayResult(Struct, frozen=True, kw_only=True):
    """What a replay found, and which calls it could not judge."""

    # The labels of the transcripts and of the server.
    sources: tuple[str, str]
    findings: tuple[Finding, ...]
    # How many calls there were, how many were checked against a schema, and how many were made and judged.
    calls: int
    checked: int
    executed: int
    # Numbers of calls, by reason and then by tool.
    not_executed: dict[str, dict[str, int]]
    inconclusive: dict[str, dict[str, int]]
    # The first few lines that could not be read, and how many there were in all.
    problems: list[LineProblem]
    problem_count: int
    notes: tuple[str, ...]
