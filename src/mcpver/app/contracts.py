"""Capture contracts, and compare them."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import msgspec

from mcpver.findings.finding import Comparison
from mcpver.protocol.contract import Contract
from mcpver.sources.opening import open_source, read_source
from mcpver.sources.settings import SourceSettings
from mcpver.sources.spec import Source, SourceLike, parse_source
from mcpver.support.errors import McpverError

if TYPE_CHECKING:
    from mcpver.migrations.declarations import Migrations


def capture(
    source: SourceLike,
    *,
    timeout: float | None = None,
    env: Mapping[str, str] | None = None,
    headers: Mapping[str, str] | None = None,
    oauth: bool = False,
    requirements: Sequence[str] = (),
) -> Contract:
    """Read the contract of a SOURCE, a path, or a command given as a list. Calls no tool.

    Raises McpverError where the contract cannot be read whole.
    """
    settings = SourceSettings(
        timeout=timeout, env=env or {}, headers=headers or {}, oauth=oauth, requirements=tuple(requirements)
    )
    return read_source(parse_source(source), settings)


def compare(
    old: Contract | SourceLike, new: Contract | SourceLike, *, open_enums: Sequence[str] = ()
) -> Comparison:
    """Say what a caller of `old` meets in `new`.

    `open_enums` are `tool/path` globs for output enums whose callers expect new values.
    """
    from mcpver.diff.contract.contracts import compare_contracts

    before, after = (side if isinstance(side, Contract) else capture(side) for side in (old, new))
    return compare_contracts(before, after, open_enums, _declared_migrations(after))


def diff(
    old: Source,
    old_settings: SourceSettings,
    new: Source,
    new_settings: SourceSettings,
    open_enums: Sequence[str],
) -> tuple[Comparison, Contract, Contract]:
    """The comparison, and what it is of."""
    # Two servers run one after the other, because two versions may want the same port or lock.
    before = read_source(old, old_settings) if old.is_live else None
    with open_source(new, new_settings) as read:
        # The time that a server takes to start, and to stop, pays for the work in between.
        before = before or read_source(old, old_settings)
        from mcpver.diff.contract.contracts import compare_contracts

        after = read(None if old.is_live else before)
        return compare_contracts(before, after, open_enums, _declared_migrations(after)), before, after


def _declared_migrations(contract: Contract) -> "Migrations | None":
    """A release says which renames were declared, so that they need not be guessed."""
    if not contract.declared_migrations:
        return None
    from mcpver.migrations.declarations import Migrations

    try:
        return msgspec.convert(contract.declared_migrations, Migrations)
    except msgspec.ValidationError as error:
        raise McpverError(
            f"the new release's migrations are damaged ({error}); restore it from git"
        ) from None
