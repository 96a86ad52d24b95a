"""The only module that talks to jsonschema-rs. Nothing here touches the network."""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter
from typing import Literal, TypeAlias

import jsonschema_rs

from mcpver.model.json_value import Json, JsonObject, encode
from mcpver.schema.keywords import references_in

Dialect: TypeAlias = Literal["draft-04", "draft-06", "draft-07", "2019-09", "2020-12"]
Accepts: TypeAlias = Callable[[Json], bool]

DIALECT_URIS: dict[Dialect, str] = {
    "draft-04": "http://json-schema.org/draft-04/schema#",
    "draft-06": "http://json-schema.org/draft-06/schema#",
    "draft-07": "http://json-schema.org/draft-07/schema#",
    "2019-09": "https://json-schema.org/draft/2019-09/schema",
    "2020-12": "https://json-schema.org/draft/2020-12/schema",
}

# The engine writes shared definitions out, which can double its time and memory with each level.
_MAX_UNFOLDED = 20_000
# Each of the library's errors is one of these.
_ENGINE_ERRORS = (ValueError, jsonschema_rs.ReferencingError)


def is_well_formed(schema: JsonObject, dialect: Dialect) -> bool:
    try:
        return jsonschema_rs.meta.is_valid({**schema, "$schema": DIALECT_URIS[dialect]})
    except _ENGINE_ERRORS:
        return False


def validator(schema: JsonObject, dialect: Dialect = "2020-12", *, formats: bool = False) -> Accepts | None:
    """A test for values, or None where the schema does not compile.

    `format` asserts nothing unless asked, so that a proof holds under every validator.
    """
    try:
        return jsonschema_rs.validator_for(
            {**schema, "$schema": DIALECT_URIS[dialect]}, validate_formats=formats, offline=True
        ).is_valid
    except _ENGINE_ERRORS:
        return None


@lru_cache(maxsize=1024)
def compiles(pattern: str) -> bool:
    return validator({"pattern": pattern}) is not None


def covers(wide: JsonObject, narrow: JsonObject) -> bool | None:
    """Does `wide` accept every value that `narrow` accepts? None where the engine cannot tell."""
    try:
        return {"yes": True, "no": False}.get(_canonical(wide).covers(_canonical(narrow)).value)
    except _ENGINE_ERRORS:
        return None


def difference(kept: JsonObject, taken: JsonObject) -> Json:
    """A schema for the values in `kept` and not in `taken`; None where it cannot be written."""
    try:
        return _canonical(kept).subtract(_canonical(taken)).to_json_schema()
    except _ENGINE_ERRORS:
        return None


def _canonical(schema: JsonObject) -> jsonschema_rs.CanonicalSchema:
    if "$defs" in schema and _unfolded_size(schema["$defs"]) > _MAX_UNFOLDED:
        raise ValueError("too many paths through its definitions")
    return jsonschema_rs.canonicalize(
        schema, draft=jsonschema_rs.Draft202012, validate_formats=False, offline=True
    )


def _unfolded_size(definitions: JsonObject) -> int:
    """The most references that one definition holds once written out. Recursive ones are never unfolded."""
    targets = {name: references_in(encode(node)) for name, node in definitions.items()}
    order = TopologicalSorter(targets)
    with suppress(CycleError):
        order.prepare()
    sizes: dict[str, int] = {}
    while ready := order.get_ready():
        for name in ready:
            sizes[name] = 1 + sum(sizes[target] for target in targets.get(name, ()))
        order.done(*ready)
    return max(sizes.values(), default=0)
