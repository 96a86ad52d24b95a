"""Whether a result that fits an output schema still fits it with a deprecation notice added."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from mcpver.protocol.meta_keys import STRUCTURED_NOTICE
from mcpver.support.json_value import Json, JsonObject, as_object, pointer_keys

# With any of these, one more key may change the verdict in ways that are not worked out here.
_UNCERTAIN_KEYWORDS = frozenset(
    {
        *("maxProperties", "propertyNames", "const", "enum", "not", "if", "oneOf"),
        *("dependencies", "dependentRequired", "dependentSchemas", "$dynamicRef", "$recursiveRef"),
    }
)
_MAX_PARTS = 100


def has_room_for_notice(schema: Json) -> bool:
    """True if the schema declares properties, and is sure to allow the notice beside them.

    An object without declared properties may be a map, whose reader would take the notice for data.
    """
    parts: list[JsonObject] = []
    waiting = [schema]
    while waiting:
        part = waiting.pop()
        if not isinstance(part, dict) or not _allows_notice(part) or len(parts) == _MAX_PARTS:
            return False
        # A nested `$id` changes what the references below it mean.
        if parts and "$id" in part:
            return False
        parts.append(part)
        waiting += _parts_of(part, schema)
    return any(as_object(part.get("properties")) for part in parts)


def _allows_notice(part: JsonObject) -> bool:
    return (
        _UNCERTAIN_KEYWORDS.isdisjoint(part)
        and STRUCTURED_NOTICE not in as_object(part.get("properties"))
        and _allows_anything(part.get("additionalProperties", True))
        and _allows_anything(part.get("unevaluatedProperties", True))
        and all(
            _allows_anything(values) or not _may_match_notice(pattern)
            for pattern, values in as_object(part.get("patternProperties")).items()
        )
    )


def _allows_anything(schema: Json) -> bool:
    return schema is True or schema == {}


def _may_match_notice(pattern: str) -> bool:
    try:
        return bool(re.search(pattern, STRUCTURED_NOTICE))
    except (re.error, OverflowError, RecursionError):
        return True


def _parts_of(part: JsonObject, root: Json) -> Iterator[Json]:
    """The other schemas that apply to the same object. None stands for one that cannot be found."""
    if "$ref" in part:
        yield _follow_reference(part["$ref"], root)
    for keyword in ("allOf", "anyOf"):
        branches = part.get(keyword, [])
        if isinstance(branches, list):
            yield from branches
        else:
            yield None


def _follow_reference(reference: Json, root: Json) -> Json:
    if not (isinstance(reference, str) and reference.startswith("#/")):
        return None
    target = root
    for key in pointer_keys(unquote(reference)):
        target = as_object(target).get(key)
    return target
