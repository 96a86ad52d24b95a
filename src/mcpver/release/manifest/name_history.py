"""The names that each release had, so that a runtime can pin it."""

from collections.abc import Iterable
from typing import NamedTuple

from mcpver.diff.contract.prompts import index_as_tools
from mcpver.migrations.declarations import KINDS
from mcpver.migrations.manifest import Signature, SignatureChanges
from mcpver.protocol.contract import Contract
from mcpver.schema.reading.parameters import Parameters
from mcpver.support.json_value import Json


class _SchemaSignature(NamedTuple):
    """An input schema, kept beside its signature so that an unchanged schema is not read again."""

    schema: Json
    signature: Signature


def build_name_history(releases: Iterable[tuple[str, Contract]]) -> dict[str, SignatureChanges]:
    """Records how each release's names differ from those of the one before. `releases` are oldest first."""
    latest: dict[str, dict[str, _SchemaSignature]] = {kind: {} for kind in KINDS}
    history: dict[str, SignatureChanges] = {}
    for version, contract in releases:
        history[version] = {}
        for kind in KINDS:
            if kind == "prompt" and contract.prompts is None:
                continue  # This release does not say which prompts it had.
            new = _read_signatures(contract, kind, latest[kind])
            if changes := _compare_signatures(latest[kind], new):
                history[version][kind] = changes
            latest[kind] = new
    return history


def _read_signatures(
    contract: Contract, kind: str, old: dict[str, _SchemaSignature]
) -> dict[str, _SchemaSignature]:
    new = {}
    for name, definition in index_as_tools(contract, kind).items():
        schema = definition.get("inputSchema")
        is_unchanged = name in old and old[name].schema == schema
        new[name] = old[name] if is_unchanged else _SchemaSignature(schema, _read_signature(schema))
    return new


def _compare_signatures(
    old: dict[str, _SchemaSignature], new: dict[str, _SchemaSignature]
) -> dict[str, Signature | None]:
    changes: dict[str, Signature | None] = {}
    for name in sorted(old.keys() | new.keys()):
        if name not in new:
            changes[name] = None
        elif name not in old or old[name].signature != new[name].signature:
            changes[name] = new[name].signature
    return changes


def _read_signature(schema: Json) -> Signature:
    paths = Parameters(schema).paths()
    return Signature(tuple(sorted(paths)), tuple(sorted(path for path in paths if paths[path])))
