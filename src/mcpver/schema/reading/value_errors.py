"""Says where a schema refuses a value, and why, without repeating the value."""

from collections.abc import Callable, Iterator
from functools import cached_property

from msgspec import Struct

from mcpver.schema.reading import engine
from mcpver.schema.reading.document import SchemaDocument
from mcpver.schema.reading.keywords import ANYTHING, ARGUMENTS, NOTHING, SchemaNode, types_of
from mcpver.schema.reading.normalise import BeyondLimitsError
from mcpver.schema.reading.sent_values import declared_properties, list_requirable_names, sendable_extras
from mcpver.support.field_path import EACH_ITEM, EACH_VALUE, FieldPath, PathStep
from mcpver.support.json_value import Json, JsonObject, as_object
from mcpver.support.phrasing import show_value

UNDECLARED = "is not declared"
_MOST_FAULTS = 20
_INTO_ITEMS = frozenset({"items", "prefixItems", "additionalItems", "unevaluatedItems"})
_INTO_EXTRAS = frozenset({"additionalProperties", "patternProperties", "unevaluatedProperties"})
_BEFORE_A_NAME = frozenset({"patternProperties", "dependentSchemas", "dependencies"})


class ValueFault(Struct, frozen=True):
    path: FieldPath
    reason: str


class ValueChecker:
    """A schema that cannot be read refuses nothing: `diff` and `lint` report that."""

    def __init__(self, schema: Json, *, formats: bool = False) -> None:
        self._formats = formats
        try:
            self._document = SchemaDocument(as_object(schema))
        except (BeyondLimitsError, RecursionError):
            self._document = SchemaDocument({})
        self._accepts = engine.compile_validator(
            self._document.raw, self._document.dialect, formats=self._formats
        )

    def faults(self, value: Json) -> list[ValueFault]:
        try:
            if not self._accepts or self._accepts(value):
                return []
            explain = self._explainer
            found = (
                [fault for steps, details in explain(value) for fault in _faults(steps, details)]
                if explain
                else []
            )
        except ValueError:
            # The engine takes no lone surrogate.
            return []
        return list(dict.fromkeys(found))[:_MOST_FAULTS]

    def undeclared(self, arguments: JsonObject) -> list[FieldPath]:
        """The properties that a caller who follows the schema does not send."""
        return list(dict.fromkeys(self._root.strangers(arguments, ())))

    @cached_property
    def _explainer(self) -> Callable[[Json], Iterator[engine.EngineRefusal]] | None:
        return engine.compile_explainer(self._document.raw, self._document.dialect, formats=self._formats)

    @cached_property
    def _root(self) -> "_Place":
        # A tool that declares an empty table of parameters has none. One that declares no table is silent.
        root = self._document.root
        return _Place(
            self._document, [{**root, ARGUMENTS: True} if "properties" in self._document.raw else root]
        )


class _Place:
    """What the alternatives of a schema declare at one place. It unfolds as far as values reach."""

    def __init__(self, document: SchemaDocument, nodes: list[SchemaNode]) -> None:
        self._document = document
        self._members: dict[PathStep, list[SchemaNode]] = {}
        self._places: dict[PathStep, _Place] = {}
        branches = [branch for node in nodes for branch in document.shape(node).branches]
        objects = [branch for branch in branches if "object" in types_of(branch)]
        for branch in objects:
            named = dict.fromkeys(list_requirable_names(document, branch), ANYTHING) | declared_properties(
                document, branch
            )
            for name, child in named.items():
                self._members.setdefault(name, []).append(child)
        self._members[EACH_ITEM] = [b.get("items", ANYTHING) for b in branches if "prefixItems" not in b]
        self._is_closed = bool(objects) and all(
            sendable_extras(document, branch) == NOTHING and "patternProperties" not in branch
            for branch in objects
        )

    def strangers(self, value: Json, path: FieldPath) -> Iterator[FieldPath]:
        members = value.items() if isinstance(value, dict) else ((EACH_ITEM, item) for item in value)
        for step, member in members:
            if step not in self._members:
                yield from [(*path, step)] * self._is_closed
            elif isinstance(member, dict | list):
                if step not in self._places:
                    self._places[step] = _Place(self._document, self._members[step])
                yield from self._places[step].strangers(member, (*path, step))


def _faults(steps: list[str | int], details: JsonObject) -> Iterator[ValueFault]:
    """The path is read off the schema, so that the keys of a map stay out of it."""
    path: list[PathStep] = []
    rest, keyword = iter(steps), ""
    for step in rest:
        keyword = step if isinstance(step, str) else keyword
        if step == "properties":
            path.append(str(next(rest, "")))
        elif step in _INTO_ITEMS:
            path.append(EACH_ITEM)
        elif step in _INTO_EXTRAS and "unexpected" not in details:
            path.append(EACH_VALUE)
        if step in _BEFORE_A_NAME:
            next(rest, None)
    if keyword in _INTO_EXTRAS and "unexpected" in details:
        yield from (ValueFault((*path, name), UNDECLARED) for name in details["unexpected"])
    elif "property" in details:
        yield ValueFault((*path, details["property"]), "is required, and missing")
    else:
        yield ValueFault(tuple(path), _reason(keyword, details))


def _reason(keyword: str, details: JsonObject) -> str:
    if keyword == "type":
        return f"must be of type {' or '.join(sorted(details['types']))}"
    if keyword in ("enum", "const"):
        return "is none of the allowed values"
    if keyword in ("anyOf", "oneOf"):
        return "fits no single alternative"
    bound = next((details[key] for key in ("limit", "pattern", "multiple_of") if key in details), None)
    return f"violates the schema's {keyword}" + (f" ({show_value(bound)})" if bound is not None else "")
