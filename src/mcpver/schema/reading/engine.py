"""Wraps the engine, jsonschema-rs, which validates values and proves that one schema covers another.

No other module imports that library. Nothing here uses the network.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Literal, TypeAlias

import jsonschema_rs
from msgspec import Struct

from mcpver.schema.reading.engine_limits import has_wide_choice, is_tractable
from mcpver.support.json_value import Json, JsonObject

Dialect: TypeAlias = Literal["draft-04", "draft-06", "draft-07", "2019-09", "2020-12"]
ValueTest: TypeAlias = Callable[[Json], bool]

DIALECT_URIS: dict[Dialect, str] = {
    "draft-04": "http://json-schema.org/draft-04/schema#",
    "draft-06": "http://json-schema.org/draft-06/schema#",
    "draft-07": "http://json-schema.org/draft-07/schema#",
    "2019-09": "https://json-schema.org/draft/2019-09/schema",
    "2020-12": "https://json-schema.org/draft/2020-12/schema",
}

# Each of the library's errors is one of these.
_ENGINE_ERRORS = (ValueError, jsonschema_rs.ReferencingError)


class EngineRefusal(Struct, frozen=True):
    """One reason why a schema refuses a value."""

    # The keys that lead through the schema to the keyword that refuses it.
    schema_path: list[str | int]
    # What the engine says about it, such as the limit that was exceeded.
    details: JsonObject


def is_well_formed(schema: JsonObject, dialect: Dialect) -> bool:
    """Tells whether a schema is valid by the meta-schema of a dialect."""
    try:
        return jsonschema_rs.meta.is_valid({**schema, "$schema": DIALECT_URIS[dialect]})
    except _ENGINE_ERRORS:
        return False


def compile_validator(
    schema: JsonObject, dialect: Dialect = "2020-12", *, formats: bool = False
) -> ValueTest | None:
    """Builds a function that tests values. Gives None if the schema does not compile.

    `format` is checked only on request, so that a proof holds under every validator.
    """
    compiled = _compile(schema, dialect, formats)
    return compiled.is_valid if compiled else None


def compile_explainer(
    schema: JsonObject, dialect: Dialect, *, formats: bool
) -> Callable[[Json], Iterator[EngineRefusal]] | None:
    """Builds a function that says why a value is refused. Gives None if the schema does not compile."""
    compiled = _compile(schema, dialect, formats)
    if compiled is None:
        return None
    return lambda value: _find_causes(compiled.iter_errors(value))


def _compile(schema: JsonObject, dialect: Dialect, formats: bool) -> "jsonschema_rs.Validator | None":
    try:
        return jsonschema_rs.validator_for(
            {**schema, "$schema": DIALECT_URIS[dialect]}, validate_formats=formats, offline=True
        )
    except _ENGINE_ERRORS:
        return None


def _find_causes(errors: Iterable[jsonschema_rs.ValidationError]) -> Iterator[EngineRefusal]:
    """Yields the cause of each error. For a union, those are the errors of the branch that comes closest."""
    for error in errors:
        # An error of `anyOf` or `oneOf` has a list of errors for each of its branches.
        branches = getattr(error.kind, "context", ())
        candidates = [branch for branch in branches if branch and not _has_wrong_type(branch, error)]
        if candidates:
            yield from _find_causes(min(candidates, key=_rank_branch))
        else:
            yield EngineRefusal(list(error.evaluation_path), error.kind.as_dict())


def _has_wrong_type(
    branch: list[jsonschema_rs.ValidationError], union: jsonschema_rs.ValidationError
) -> bool:
    return any(error.kind.name == "type" and error.instance_path == union.instance_path for error in branch)


def _rank_branch(branch: list[jsonschema_rs.ValidationError]) -> tuple[bool, int]:
    # A wrong constant is usually a tag, which means that the value was meant for another branch.
    has_wrong_tag = any(error.kind.name == "const" for error in branch)
    return has_wrong_tag, len(branch)


@lru_cache(maxsize=1024)
def can_compile_pattern(pattern: str) -> bool:
    """Tells whether the engine can use a regular expression."""
    return compile_validator({"pattern": pattern}) is not None


@lru_cache(maxsize=1024)
def is_ecma_pattern(pattern: str) -> bool:
    """Tells whether a pattern follows the grammar of ECMA-262, as the `regex` format reads it."""
    try:
        return jsonschema_rs.is_valid({"format": "regex"}, pattern, validate_formats=True)
    except _ENGINE_ERRORS:
        return False


def covers(wide: JsonObject, narrow: JsonObject) -> bool | None:
    """Tells whether `wide` accepts every value that `narrow` accepts. None if the engine cannot tell."""
    try:
        answer = _canonicalise(wide).covers(_canonicalise(narrow)).value
    except _ENGINE_ERRORS:
        return None
    return {"yes": True, "no": False}.get(answer)


def subtract_schemas(included: JsonObject, excluded: JsonObject) -> Json:
    """Builds a schema for the values in `included` and not in `excluded`. None if the engine cannot."""
    if has_wide_choice(included) or has_wide_choice(excluded):
        return None
    try:
        return _canonicalise(included).subtract(_canonicalise(excluded)).to_json_schema()
    except _ENGINE_ERRORS:
        return None


def _canonicalise(schema: JsonObject) -> jsonschema_rs.CanonicalSchema:
    if not is_tractable(schema):
        raise ValueError("too costly for the engine")
    return jsonschema_rs.canonicalize(
        schema, draft=jsonschema_rs.Draft202012, validate_formats=False, offline=True
    )
