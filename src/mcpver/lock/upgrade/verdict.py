"""What an upgrade changes, as far as a person is shown it."""

from collections.abc import Sequence

from msgspec import Struct

from mcpver.audit.result import AuditResult
from mcpver.lock.acceptance import ServerUpdate
from mcpver.lock.server_status import ServerStatus
from mcpver.lock.wrapping.files import EditedFile


class UpgradedServer(Struct, frozen=True):
    """One locked server, with the changes that the new version brings and what becomes of its approvals."""

    status: ServerStatus
    update: ServerUpdate


class UpgradeVerdict(Struct, frozen=True, kw_only=True):
    """Everything that agreeing to an upgrade would approve or edit."""

    key: str
    # As in `npm:@playwright/mcp`.
    package: str
    # As the entries have them now: versions, ranges or tags. Empty text stands for none.
    old_versions: Sequence[str]
    version: str
    servers: Sequence[UpgradedServer]
    pins: Sequence[EditedFile]
    # None if no rule is affected.
    rules: AuditResult | None
    # Whether the changes have the counts of recorded calls.
    has_counted_calls: bool = False
    notes: Sequence[str] = ()
