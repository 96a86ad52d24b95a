"""Capture contracts, and compare them."""

import importlib
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from mcpver.findings.finding import Comparison
from mcpver.protocol.contract import Contract
from mcpver.sources.opening import open_source, read_source
from mcpver.sources.settings import SourceSettings
from mcpver.sources.spec import Source, SourceLike, parse_source, refuse_shared_headers
from mcpver.support.errors import McpverError

if TYPE_CHECKING:
    from mcpver.migrations.declarations import Migrations


class ComparedSources(NamedTuple):
    """A comparison, with the two contracts that it was made of."""

    comparison: Comparison
    old: Contract
    new: Contract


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
    """Report the changes from `old` to `new`, and how each affects existing callers.

    `open_enums` are `tool/path` globs for output enums whose callers expect new values.
    """
    old_contract, new_contract = (
        side if isinstance(side, Contract) else capture(side) for side in (old, new)
    )
    return _compare_as_declared(old_contract, new_contract, open_enums)


def compare_sources(
    old: Source,
    new: Source,
    settings: SourceSettings,
    *,
    old_headers: Mapping[str, str],
    new_headers: Mapping[str, str],
    open_enums: Sequence[str],
) -> ComparedSources:
    """Read two sources and compare them. Both get `settings`, and each also gets its own headers.

    Raises McpverError rather than send one header, which may be a credential, to two origins.
    """
    refuse_shared_headers((old, new), settings.headers, "use --old-header and --new-header")
    old_settings = msgspec.structs.replace(settings, headers={**settings.headers, **old_headers})
    new_settings = msgspec.structs.replace(settings, headers={**settings.headers, **new_headers})
    # Two servers run one after the other, because two versions may want the same port or lock.
    old_contract = read_source(old, old_settings) if old.is_live else None
    with open_source(new, new_settings) as read_new:
        # Inside this block, our own work overlaps with the server's start and shutdown.
        old_contract = old_contract or read_source(old, old_settings)
        _import_comparison()
        new_contract = read_new(
            None if old.is_live else old_contract, while_restarting=_import_schema_comparison
        )
        comparison = _compare_as_declared(old_contract, new_contract, open_enums)
    return ComparedSources(comparison, old_contract, new_contract)


def _compare_as_declared(old: Contract, new: Contract, open_enums: Sequence[str]) -> Comparison:
    """Compare two contracts through the migrations that the new one declares, and the old one did not."""
    from mcpver.diff.contract.attached_text import attach_new_text
    from mcpver.diff.contract.contracts import compare_contracts

    migrations = read_declared_migrations(new)
    released = read_declared_migrations(old) if migrations else None
    return attach_new_text(compare_contracts(old, new, open_enums, migrations, released=released), old, new)


def _import_comparison() -> None:
    """Import what every comparison needs, while the server starts."""
    importlib.import_module("mcpver.diff.contract.attached_text")
    importlib.import_module("mcpver.diff.contract.contracts")


def _import_schema_comparison() -> None:
    """Import what a changed tool needs. That takes about 25 ms, which the wait for a server's restart hides."""
    importlib.import_module("mcpver.diff.contract.callables")


def read_declared_migrations(contract: Contract) -> "Migrations | None":
    """Give the migrations that a release declares, so that its renames need not be guessed."""
    if not contract.declared_migrations:
        return None
    from mcpver.migrations.declarations import Migrations

    try:
        return msgspec.convert(contract.declared_migrations, Migrations)
    except msgspec.ValidationError as error:
        raise McpverError(f"a release's migrations are damaged ({error}); restore it from git") from None
