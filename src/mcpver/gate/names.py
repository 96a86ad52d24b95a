"""The names that each release had, so that a runtime can pin it."""

from collections.abc import Iterable

from mcpver.comparison.callables import definitions_of
from mcpver.model.contract import Contract
from mcpver.model.json_value import Json
from mcpver.model.manifest import NameChanges, Signature
from mcpver.model.migration import KINDS, Migrations, in_place_of
from mcpver.schema.parameters import Parameters


def names_over(releases: Iterable[tuple[str, Contract]], migrations: Migrations) -> dict[str, NameChanges]:
    """`releases` are oldest first. Each schema is read only when it has changed."""
    nested = _nested_paths(migrations)
    known: dict[str, dict[str, tuple[Json, Signature]]] = {kind: {} for kind in KINDS}
    history = {}
    for version, contract in releases:
        changes: NameChanges = {}
        for kind in KINDS if contract.prompts is not None else ("tool",):
            before, after = known[kind], {}
            for name, definition in definitions_of(contract, kind).items():
                schema = definition.get("inputSchema")
                is_unchanged = name in before and before[name][0] == schema
                after[name] = before[name] if is_unchanged else (schema, _signature(schema, nested))
            for name in sorted(before.keys() | after.keys()):
                old, new = (side[name][1] if name in side else None for side in (before, after))
                if old != new:
                    changes.setdefault(kind, {})[name] = new
            known[kind] = after
        history[version] = changes
    return history


def _signature(schema: Json, nested: dict[str, list[str]]) -> Signature:
    parameters = Parameters(schema)
    deeper = (path for name in parameters.names for path in nested.get(name, ()) if parameters.has(path))
    return Signature(tuple(sorted({*parameters.names, *deeper})), tuple(sorted(parameters.indispensable)))


def _nested_paths(migrations: Migrations) -> dict[str, list[str]]:
    """By the parameter at their top."""
    pairs = [(entry.old, entry.new) for entry in migrations.rename_param]
    pairs += [pair for entry in migrations.rename for pair in entry.params.items()]
    paths: dict[str, list[str]] = {}
    for path in {path for old, new in pairs for path in (old, in_place_of(old, new)) if "." in path}:
        paths.setdefault(path.partition(".")[0].replace("[]", ""), []).append(path)
    return paths
