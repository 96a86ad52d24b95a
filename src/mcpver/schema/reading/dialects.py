"""Detects the JSON Schema dialect of a document, and rewrites its keywords in the 2020-12 dialect."""

import re

from mcpver.schema.reading import engine
from mcpver.schema.reading.engine import Dialect
from mcpver.schema.reading.keywords import ASSERTIONS
from mcpver.support.json_value import JsonObject, as_object, as_text

# Added to the name of a keyword that the document's dialect ignores, which turns it into a note.
IGNORED = " (ignored)"

_NEW_IN_2020 = {"prefixItems"}
_NEW_IN_2019 = {
    "dependentRequired",
    "dependentSchemas",
    "maxContains",
    "minContains",
    "unevaluatedItems",
    "unevaluatedProperties",
}
_NEW_IN_7 = {"if", "then", "else"}
_NEW_IN_6 = {"const", "contains", "propertyNames"}
_UNKNOWN_TO: dict[Dialect, set[str]] = {
    "2019-09": _NEW_IN_2020,
    "draft-07": _NEW_IN_2020 | _NEW_IN_2019,
    "draft-06": _NEW_IN_2020 | _NEW_IN_2019 | _NEW_IN_7,
    "draft-04": _NEW_IN_2020 | _NEW_IN_2019 | _NEW_IN_7 | _NEW_IN_6,
}
# An older dialect is guessed only if the JSON text has syntax that is typical of it. Otherwise it might
# fit merely because it ignores a newer keyword that is malformed.
_TYPICAL_SYNTAX: dict[Dialect, re.Pattern[bytes]] = {
    "draft-07": re.compile(
        rb'"items":\[|"dependencies":\{|"\$recursiveAnchor":'
        # An `$id` with a fragment, in a schema that has no `unevaluated*` keyword.
        rb'|\A(?!.*"unevaluated\w++":).*?"\$id":"[^"#]*+#'
    ),
    "draft-04": re.compile(rb'"exclusiveM(?:in|ax)imum":(?:true|false)'),
}


def detect_dialect(schema: JsonObject, encoded: bytes) -> Dialect:
    """Gives the dialect that `$schema` names, or else the one that the keywords suggest.

    `encoded` is the schema as compact JSON.
    """
    declared = as_text(schema.get("$schema"))
    for dialect in engine.DIALECT_URIS:
        if dialect in declared:
            return dialect
    if b'"prefixItems":[' in encoded:
        return "2020-12"
    # 2020-12 is the default, but generators write older keywords without saying so.
    guesses: tuple[Dialect, ...] = ("2020-12", "draft-07", "draft-04")
    if b'"dependencies":{' in encoded and _uses_dependencies(schema):
        guesses = ("draft-07", "2020-12")
    if "$defs" in schema:
        # An older dialect would skip `$defs`, and so seem to fit whatever is wrong there.
        schema = {"allOf": [schema, *as_object(schema["$defs"]).values()]}
    for guess in guesses:
        is_plausible = guess not in _TYPICAL_SYNTAX or _TYPICAL_SYNTAX[guess].search(encoded)
        if is_plausible and engine.is_well_formed(schema, guess):
            return guess
    return "2020-12"


def _uses_dependencies(schema: object) -> bool:
    """Tells whether `dependencies` occurs as a keyword, and not only as the name of a property."""
    if isinstance(schema, list):
        return any(map(_uses_dependencies, schema))
    if not isinstance(schema, dict):
        return False
    if "dependencies" in schema:
        return True
    for key, value in schema.items():
        is_name_table = key == "properties" and isinstance(value, dict)
        if _uses_dependencies(list(value.values()) if is_name_table else value):
            return True
    return False


def upgrade_keywords(raw: JsonObject, dialect: Dialect) -> JsonObject:
    """Rewrites the keywords of one schema object in the 2020-12 dialect. Its subschemas are left as they are."""
    if dialect == "2020-12":
        return raw
    ignored = _UNKNOWN_TO[dialect]
    if dialect != "2019-09" and "$ref" in raw:
        # The drafts ignore everything beside a `$ref`.
        ignored = ignored | ASSERTIONS
    node = {key + IGNORED if key in ignored else key: value for key, value in raw.items()}
    _upgrade_tuple_items(node)
    if dialect != "2019-09":
        _upgrade_dependencies(node)
    if dialect == "draft-04":
        _upgrade_exclusive_bounds(node)
    return node


def _upgrade_tuple_items(node: JsonObject) -> None:
    additional_items = node.pop("additionalItems", None)
    if isinstance(node.get("items"), list):
        node["prefixItems"] = node.pop("items")
        if additional_items is not None:
            node["items"] = additional_items


def _upgrade_dependencies(node: JsonObject) -> None:
    if isinstance(node.get("dependencies"), dict):
        for name, dependency in node.pop("dependencies").items():
            keyword = "dependentRequired" if isinstance(dependency, list) else "dependentSchemas"
            node.setdefault(keyword, {})[name] = dependency


def _upgrade_exclusive_bounds(node: JsonObject) -> None:
    for flag, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if node.pop(flag, False) is True and bound in node:
            node[flag] = node.pop(bound)
