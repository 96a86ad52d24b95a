"""The only module that talks to jsonschema-rs. Nothing here touches the network."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Literal, TypeAlias

import jsonschema_rs

from mcpver.schema.reading.engine_limits import is_tractable
from mcpver.support.json_value import Json, JsonObject

Dialect: TypeAlias = Literal["draft-04", "draft-06", "draft-07", "2019-09", "2020-12"]
ValueTest: TypeAlias = Callable[[Json], bool]
# The steps through a schema to a keyword that refuses a value, and what the engine says of it.
EngineRefusal: TypeAlias = tuple[list[str | int], JsonObject]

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


def compile_validator(
    schema: JsonObject, dialect: Dialect = "2020-12", *, formats: bool = False
) -> ValueTest | None:
    """A test for values, or None where the schema does not compile.

    `format` asserts nothing unless asked, so that a proof holds under every validator.
    """
    compiled = _compiled(schema, dialect, formats)
    return compiled.is_valid if compiled else None


def compile_explainer(
    schema: JsonObject, dialect: Dialect, *, formats: bool
) -> Callable[[Json], Iterator[EngineRefusal]] | None:
    """As `validator`, but it says why."""
    compiled = _compiled(schema, dialect, formats)
    return (lambda value: _causes(compiled.iter_errors(value))) if compiled else None


def _compiled(schema: JsonObject, dialect: Dialect, formats: bool) -> "jsonschema_rs.Validator | None":
    try:
        return jsonschema_rs.validator_for(
            {**schema, "$schema": DIALECT_URIS[dialect]}, validate_formats=formats, offline=True
        )
    except _ENGINE_ERRORS:
        return None


def _causes(errors: Iterable[jsonschema_rs.ValidationError]) -> Iterator[EngineRefusal]:
    """Of a union, the branch that comes closest, among those that take this type of value."""
    for error in errors:
        branches = [
            branch
            for branch in getattr(error.kind, "context", ())
            if branch
            and not any(e.kind.name == "type" and e.instance_path == error.instance_path for e in branch)
        ]
        if branches:
            yield from _causes(min(branches, key=_distance))
        else:
            yield list(error.evaluation_path), error.kind.as_dict()


def _distance(branch: list[jsonschema_rs.ValidationError]) -> tuple[bool, int]:
    # A wrong constant is the tag of another variant.
    return any(error.kind.name == "const" for error in branch), len(branch)


@lru_cache(maxsize=1024)
def can_compile_pattern(pattern: str) -> bool:
    return compile_validator({"pattern": pattern}) is not None


@lru_cache(maxsize=1024)
def is_ecma_pattern(pattern: str) -> bool:
    """Tell whether a pattern follows the grammar of ECMA-262, as the `regex` format reads it."""
    try:
        return jsonschema_rs.is_valid({"format": "regex"}, pattern, validate_formats=True)
    except _ENGINE_ERRORS:
        return False


def covers(wide: JsonObject, narrow: JsonObject) -> bool | None:
    """Does `wide` accept every value that `narrow` accepts? None where the engine cannot tell."""
    try:
        return {"yes": True, "no": False}.get(_canonical(wide).covers(_canonical(narrow)).value)
    except _ENGINE_ERRORS:
        return None


def subtract_schemas(kept: JsonObject, taken: JsonObject) -> Json:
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
