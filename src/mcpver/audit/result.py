"""The result of an audit."""

from typing import Literal, TypeAlias

from msgspec import Struct

from mcpver.findings.finding import Finding, Rename
from mcpver.support.errors import McpverError

RenameSurvival: TypeAlias = Literal["any-rename", "some-renames", "no-rename"]


class RuleBreadth(Struct, frozen=True, kw_only=True):
    """How much a working rule covers, and which renames it would survive. The fields are JSON report keys."""

    client: str
    file: str
    line: int
    kind: str
    entry: str
    survives: RenameSurvival
    # How many tools it covers, and how many of those are not read-only.
    tools: int
    writable: int
    # For a restriction, the rule with which its client would cover the whole server.
    instead: str


class AuditResult(Struct, frozen=True, kw_only=True):
    """Everything that an audit found and repaired."""

    sources: tuple[str, ...]
    keys: tuple[str, ...]
    # What is wrong in the files as they are now. After a dry run, that includes what --fix would repair.
    findings: tuple[Finding, ...]
    fixed: tuple[Finding, ...]
    patch: tuple[str, ...]
    is_dry_run: bool
    renames: tuple[Rename, ...]
    removed: tuple[str, ...]
    added: tuple[str, ...]
    breadth: tuple[RuleBreadth, ...]
    tool_count: int
    # The files with a rule on the server.
    files: tuple[str, ...]
    # What could not be read.
    problems: tuple[str, ...]
    notes: tuple[str, ...]
    # The configured servers that could not be read. Each has its sentence in `problems` too.
    failed_servers: tuple[McpverError, ...] = ()
