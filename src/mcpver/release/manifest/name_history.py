"""The names that each release had, so that a runtime can pin it."""

from collections.abc import Iterable

from mcpver.diff.contract.callables import index_as_tools
from mcpver.migrations.declarations import KINDS
from mcpver.migrations.manifest import NameChanges, Signature
from mcpver.protocol.contract import Contract
from mcpver.schema.reading.parameters import Parameters
from mcpver.support.json_value import Json


def build_name_history(releases: Iterable[tuple[str, Contract]]) -> dict[str, NameChanges]:
    """`releases` are oldest first. Each schema is read only when it has changed."""
    known: dict[str, dict[str, tuple[Json, Signature]]] = {kind: {} for kind in KINDS}
    history = {}
    for version, contract in releases:
        changes: NameChanges = {}
        for kind in KINDS if contract.prompts is not None else ("tool",):
            before, after = known[kind], {}
            for name, definition in index_as_tools(contract, kind).items():
                schema = definition.get("inputSchema")
                is_unchanged = name in before and before[name][0] == schema
                after[name] = before[name] if is_unchanged else (schema, _signature(schema))
            for name in sorted(before.keys() | after.keys()):
                old, new = (side[name][1] if name in side else None for side in (before, after))
                if old != new:
                    changes.setdefault(kind, {})[name] = new
            known[kind] = after
        history[version] = changes
    return history


def _signature(schema: Json) -> Signature:
    paths = Parameters(schema).paths()
    return Signature(tuple(sorted(paths)), tuple(sorted(path for path in paths if paths[path])))
