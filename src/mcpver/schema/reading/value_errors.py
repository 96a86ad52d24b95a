"""Says where a schema refuses a value, and why, without repeating the value."""

from collections.abc import Callable, Iterator
from functools import cached_property

from msgspec import Struct

from mcpver.schema.reading import engine
from mcpver.schema.reading.document import SchemaDocument
from mcpver.schema.reading.engine import EngineRefusal
from mcpver.schema.reading.keywords import ANYTHING, ARGUMENTS, NOTHING, SchemaNode, types_of
from mcpver.schema.reading.normalise import BeyondLimitsError
from mcpver.schema.reading.sent_values import declared_properties, list_requirable_names, sendable_extras
from mcpver.support.field_path import EACH_ITEM, EACH_VALUE, FieldPath, PathStep
from mcpver.support.json_value import Json, JsonObject, as_object
from mcpver.support.phrasing import show_value

UNDECLARED = "is not declared"
_MAX_FAULTS = 20
_ITEM_KEYWORDS = frozenset({"items", "prefixItems", "additionalItems", "unevaluatedItems"})
_EXTRAS_KEYWORDS = frozenset({"additionalProperties", "patternProperties", "unevaluatedProperties"})
# In a path through a schema, these are followed by a key that is neither a keyword nor a step into the value.
_FOLLOWED_BY_A_KEY = frozenset({"patternProperties", "dependentSchemas", "dependencies"})


class ValueFault(Struct, frozen=True):
    """One place where a value does not fit its schema."""

    path: FieldPath
    reason: str


class ValueChecker:
    """Checks values against one schema.

    A schema that cannot be read refuses nothing here, because `diff` and `lint` report it.
    """

    def __init__(self, schema: Json, *, formats: bool = False) -> None:
        self._formats = formats
        try:
            self._document = SchemaDocument(as_object(schema))
        except (BeyondLimitsError, RecursionError):
            self._document = SchemaDocument({})
        self._accepts = engine.compile_validator(self._document.raw, self._document.dialect, formats=formats)

    def faults(self, value: Json) -> list[ValueFault]:
        """Lists the reasons why the schema refuses a value. The list is empty if the value is valid."""
        try:
            if self._accepts is None or self._accepts(value) or self._explainer is None:
                return []
            found = [fault for refusal in self._explainer(value) for fault in _describe_refusal(refusal)]
        except ValueError:
            # The engine cannot check a string that has a lone surrogate.
            return []
        return list(dict.fromkeys(found))[:_MAX_FAULTS]

    def undeclared(self, arguments: JsonObject) -> list[FieldPath]:
        """Lists the paths of the arguments that the schema does not declare."""
        return list(dict.fromkeys(self._declarations.find_undeclared(arguments, ())))

    @cached_property
    def _explainer(self) -> Callable[[Json], Iterator[EngineRefusal]] | None:
        return engine.compile_explainer(self._document.raw, self._document.dialect, formats=self._formats)

    @cached_property
    def _declarations(self) -> "_Declarations":
        root = self._document.root
        # A tool with an empty `properties` takes no arguments. A tool without that keyword may take any.
        if "properties" in self._document.raw:
            root = {**root, ARGUMENTS: True}
        return _Declarations(self._document, [root])


class _Declarations:
    """What the alternatives of a schema declare at one path. Deeper paths are read when a value reaches them."""

    def __init__(self, document: SchemaDocument, nodes: list[SchemaNode]) -> None:
        self._document = document
        self._member_nodes: dict[PathStep, list[SchemaNode]] = {}
        self._nested: dict[PathStep, _Declarations] = {}
        branches = [branch for node in nodes for branch in document.shape(node).branches]
        objects = [branch for branch in branches if "object" in types_of(branch)]
        for branch in objects:
            requirable = dict.fromkeys(list_requirable_names(document, branch), ANYTHING)
            for name, child in (requirable | declared_properties(document, branch)).items():
                self._member_nodes.setdefault(name, []).append(child)
        self._member_nodes[EACH_ITEM] = [
            branch.get("items", ANYTHING) for branch in branches if "prefixItems" not in branch
        ]
        self._is_closed = bool(objects) and all(
            sendable_extras(document, branch) == NOTHING and "patternProperties" not in branch
            for branch in objects
        )

    def find_undeclared(self, value: Json, path: FieldPath) -> Iterator[FieldPath]:
        members = value.items() if isinstance(value, dict) else ((EACH_ITEM, item) for item in value)
        for step, member in members:
            if step not in self._member_nodes:
                if self._is_closed:
                    yield (*path, step)
            elif isinstance(member, dict | list):
                if step not in self._nested:
                    self._nested[step] = _Declarations(self._document, self._member_nodes[step])
                yield from self._nested[step].find_undeclared(member, (*path, step))


def _describe_refusal(refusal: EngineRefusal) -> list[ValueFault]:
    path, keyword = _locate_refusal(refusal)
    details = refusal.details
    if keyword in _EXTRAS_KEYWORDS and "unexpected" in details:
        return [ValueFault((*path, name), UNDECLARED) for name in details["unexpected"]]
    if "property" in details:
        return [ValueFault((*path, details["property"]), "is required, and missing")]
    return [ValueFault(path, _describe_keyword(keyword, details))]


def _locate_refusal(refusal: EngineRefusal) -> tuple[FieldPath, str]:
    """Gives the path in the value, and the keyword that refuses it.

    The path is derived from the schema, so that the keys of a map, which are the user's data, stay out of it.
    """
    path: list[PathStep] = []
    keyword = ""
    steps = iter(refusal.schema_path)
    for step in steps:
        if isinstance(step, str):
            keyword = step
        if step == "properties":
            path.append(str(next(steps, "")))
        elif step in _ITEM_KEYWORDS:
            path.append(EACH_ITEM)
        elif step in _EXTRAS_KEYWORDS and "unexpected" not in refusal.details:
            path.append(EACH_VALUE)
        if step in _FOLLOWED_BY_A_KEY:
            next(steps, None)
    return tuple(path), keyword


def _describe_keyword(keyword: str, details: JsonObject) -> str:
    if keyword == "type":
        return f"must be of type {' or '.join(sorted(details['types']))}"
    if keyword in ("enum", "const"):
        return "is none of the allowed values"
    if keyword in ("anyOf", "oneOf"):
        return "fits no single alternative"
    for key in ("limit", "pattern", "multiple_of"):
        if details.get(key) is not None:
            return f"violates the schema's {keyword} ({show_value(details[key])})"
    return f"violates the schema's {keyword}"
