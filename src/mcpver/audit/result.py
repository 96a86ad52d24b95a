"""What an audit says beside its findings."""

from typing import Literal, TypeAlias

from msgspec import Struct

from mcpver.findings.finding import Finding, Rename

Survival: TypeAlias = Literal["any-rename", "some-renames", "no-rename"]


class RuleBreadth(Struct, frozen=True, kw_only=True):
    """A rule that matches today."""

    client: str
    file: str
    line: int
    kind: str
    entry: str
    survives: Survival
    # How many tools it covers, and how many of those are not read-only.
    tools: int
    writable: int
    # For a restriction, what its client has that covers the whole server.
    instead: str


class AuditResult(Struct, frozen=True, kw_only=True):
    sources: tuple[str, ...]
    keys: tuple[str, ...]
    # What remains. After a dry run, what would.
    findings: tuple[Finding, ...]
    fixed: tuple[Finding, ...]
    patch: tuple[str, ...]
    is_dry_run: bool
    renames: tuple[Rename, ...]
    removed: tuple[str, ...]
    added: tuple[str, ...]
    breadth: tuple[RuleBreadth, ...]
    tools: int
    writable: int
    # The files with a rule that was read.
    files: tuple[str, ...]
    # What could not be read or written.
    problems: tuple[str, ...]
    notes: tuple[str, ...]
