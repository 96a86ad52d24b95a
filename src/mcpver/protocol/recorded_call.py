"""A call that a transcript holds, and what a server answers when it is made again."""

from typing import Literal

from msgspec import Struct

from mcpver.findings.finding import Finding
from mcpver.support.json_value import JsonObject

NOT_READ_ONLY = "not marked read-only"


class RecordedCall(Struct, kw_only=True, gc=False):
    """A reader fills it in as the lines of one call go by."""

    name: str
    arguments: JsonObject
    line: int
    file: str = ""
    # With `result` or `error`, as in JSON-RPC. None where the transcript does not have it.
    reply: JsonObject | None = None
    # The result is what a client showed its model: one text, be it from `content` or `structuredContent`.
    is_rendered: bool = False
    # It worked, although its result was not kept.
    succeeded: bool = False
    server: str = ""
    client: str = ""
    # The name and arguments that a proxy passed on, where they differ.
    forwarded: tuple[str, JsonObject] | None = None
    # Why it cannot be made again.
    obstacle: str = ""


class ToolAnswer(Struct, frozen=True):
    reply: JsonObject = {}
    # Why there is no reply to compare: none in time, no server, a server too busy, or one that asks back.
    failure: Literal["", "timeout", "lost", "busy", "asks"] = ""


class ReplayResult(Struct, frozen=True, kw_only=True):
    """How a replay went."""

    sources: tuple[str, str]
    findings: tuple[Finding, ...]
    # How many calls there were, how many were checked against a schema, and how many were made and judged.
    calls: int
    checked: int
    executed: int
    # By reason, and then by tool, how many.
    not_executed: dict[str, dict[str, int]]
    inconclusive: dict[str, dict[str, int]]
    # The first of the lines that could not be read, each with its file, number and cause; and how many in all.
    problems: list[tuple[str, int, str]]
    problem_count: int
    notes: tuple[str, ...]
