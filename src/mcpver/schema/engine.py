"""The only module that talks to jsonschema-rs. Nothing here touches the network."""

from collections.abc import Callable
from functools import lru_cache
from typing import Literal, TypeAlias

import jsonschema_rs

from mcpver.model.json_value import Json, JsonObject
from mcpver.schema.cost import is_tractable

Dialect: TypeAlias = Literal["draft-04", "draft-06", "draft-07", "2019-09", "2020-12"]
Accepts: TypeAlias = Callable[[Json], bool]

DIALECT_URIS: dict[Dialect, str] = {
    "draft-04": "http://json-schema.org/draft-04/schema#",
    "draft-06": "http://json-schema.org/draft-06/schema#",
    "draft-07": "http://json-schema.org/draft-07/schema#",
    "2019-09": "https://json-schema.org/draft/2019-09/schema",
    "2020-12": "https://json-schema.org/draft/2020-12/schema",
}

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
    if not is_tractable(schema):
        raise ValueError("too costly for the engine")
    return jsonschema_rs.canonicalize(
        schema, draft=jsonschema_rs.Draft202012, validate_formats=False, offline=True
    )
