"""Which JSON Schema dialect a document is in, and how its keywords read in 2020-12."""

import re

from mcpver.schema.reading import engine
from mcpver.schema.reading.engine import Dialect
from mcpver.schema.reading.keywords import ASSERTIONS
from mcpver.support.json_value import JsonObject, as_object, as_text

# Marks a keyword that asserts nothing in the dialect of its document.
IGNORED = " (ignored)"

_SINCE_2020 = {"prefixItems"}
_SINCE_2019 = _SINCE_2020 | {"dependentRequired", "dependentSchemas", "maxContains", "minContains"}
_SINCE_2019 |= {"unevaluatedItems", "unevaluatedProperties"}
_SINCE_7 = _SINCE_2019 | {"if", "then", "else"}
_UNKNOWN_TO: dict[Dialect, set[str]] = {
    "2019-09": _SINCE_2020,
    "draft-07": _SINCE_2019,
    "draft-06": _SINCE_7,
    "draft-04": _SINCE_7 | {"const", "contains", "propertyNames"},
}
# Without one of these, an older dialect fits only because it ignores a newer keyword that is malformed.
_SIGNS: dict[Dialect, re.Pattern[bytes]] = {
    "draft-07": re.compile(
        rb'"items":\[|"dependencies":\{|"\$recursiveAnchor":'
        rb'|\A(?!.*"unevaluated\w++":).*?"\$id":"[^"#]*+#'
    ),
    "draft-04": re.compile(rb'"exclusiveM(?:in|ax)imum":(?:true|false)'),
}


def detect_dialect(schema: JsonObject, encoded: bytes) -> Dialect:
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
    # An older dialect would pass over `$defs`, and so seem to fit whatever is wrong there.
    whole = {"allOf": [schema, *as_object(schema["$defs"]).values()]} if "$defs" in schema else schema
    likely = (guess for guess in guesses if guess not in _SIGNS or _SIGNS[guess].search(encoded))
    return next((guess for guess in likely if engine.is_well_formed(whole, guess)), "2020-12")


def _uses_dependencies(schema: object) -> bool:
    """Is `dependencies` a keyword here, and not only the name of a property?"""
    if isinstance(schema, list):
        return any(map(_uses_dependencies, schema))
    if not isinstance(schema, dict):
        return False
    return "dependencies" in schema or any(
        _uses_dependencies(list(value.values()) if key == "properties" and isinstance(value, dict) else value)
        for key, value in schema.items()
    )


def upgrade_keywords(raw: JsonObject, dialect: Dialect) -> JsonObject:
    """One schema object, not its children, respelled in 2020-12."""
    if dialect == "2020-12":
        return raw
    inert = _UNKNOWN_TO[dialect]
    if dialect != "2019-09" and "$ref" in raw:
        inert = inert | ASSERTIONS
    node = {key + IGNORED if key in inert else key: value for key, value in raw.items()}
    additional_items = node.pop("additionalItems", None)
    if isinstance(node.get("items"), list):
        node["prefixItems"] = node.pop("items")
        if additional_items is not None:
            node["items"] = additional_items
    if dialect != "2019-09" and isinstance(node.get("dependencies"), dict):
        for name, dependency in node.pop("dependencies").items():
            keyword = "dependentRequired" if isinstance(dependency, list) else "dependentSchemas"
            node.setdefault(keyword, {})[name] = dependency
    if dialect == "draft-04":
        for flag, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
            if node.pop(flag, False) is True and bound in node:
                node[flag] = node.pop(bound)
    return node
