"""Says where a schema refuses a value, and why, without repeating the value."""

from collections.abc import Callable, Iterator
from functools import cached_property

from msgspec import Struct

from mcpver.schema.diff.change import EACH_EXTRA, EACH_ITEM, Path, Step
from mcpver.schema.reading import engine
from mcpver.schema.reading.callers_reading import declared, mentioned, sendable_extras
from mcpver.schema.reading.document import Document
from mcpver.schema.reading.keywords import ANYTHING, ARGUMENTS, NOTHING, Node, types_of
from mcpver.schema.reading.normalise import BeyondLimitsError
from mcpver.support.json_value import Json, JsonObject, as_object, show

UNDECLARED = "is not declared"
_MOST_FAULTS = 20
_INTO_ITEMS = frozenset({"items", "prefixItems", "additionalItems", "unevaluatedItems"})
_INTO_EXTRAS = frozenset({"additionalProperties", "patternProperties", "unevaluatedProperties"})
_BEFORE_A_NAME = frozenset({"patternProperties", "dependentSchemas", "dependencies"})


class Fault(Struct, frozen=True):
    path: Path
    reason: str


class Checker:
    """A schema that cannot be read refuses nothing: `diff` and `lint` report that."""

    def __init__(self, schema: Json, *, formats: bool = False) -> None:
        self._formats = formats
        try:
            self._document = Document(as_object(schema))
        except (BeyondLimitsError, RecursionError):
            self._document = Document({})
        self._accepts = engine.validator(self._document.raw, self._document.dialect, formats=self._formats)

    def faults(self, value: Json) -> list[Fault]:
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

    def undeclared(self, arguments: JsonObject) -> list[Path]:
        """The properties that a caller who follows the schema does not send."""
        return list(dict.fromkeys(self._root.strangers(arguments, ())))

    @cached_property
    def _explainer(self) -> Callable[[Json], Iterator[engine.Refusal]] | None:
        return engine.explainer(self._document.raw, self._document.dialect, formats=self._formats)

    @cached_property
    def _root(self) -> "_Place":
        # A tool that declares an empty table of parameters has none. One that declares no table is silent.
        root = self._document.root
        return _Place(
            self._document, [{**root, ARGUMENTS: True} if "properties" in self._document.raw else root]
        )


class _Place:
    """What the alternatives of a schema declare at one place. It unfolds as far as values reach."""

    def __init__(self, document: Document, nodes: list[Node]) -> None:
        self._document = document
        self._members: dict[Step, list[Node]] = {}
        self._places: dict[Step, _Place] = {}
        branches = [branch for node in nodes for branch in document.shape(node).branches]
        objects = [branch for branch in branches if "object" in types_of(branch)]
        for branch in objects:
            named = dict.fromkeys(mentioned(document, branch), ANYTHING) | declared(document, branch)
            for name, child in named.items():
                self._members.setdefault(name, []).append(child)
        self._members[EACH_ITEM] = [b.get("items", ANYTHING) for b in branches if "prefixItems" not in b]
        self._is_closed = bool(objects) and all(
            sendable_extras(document, branch) == NOTHING and "patternProperties" not in branch
            for branch in objects
        )

    def strangers(self, value: Json, path: Path) -> Iterator[Path]:
        members = value.items() if isinstance(value, dict) else ((EACH_ITEM, item) for item in value)
        for step, member in members:
            if step not in self._members:
                yield from [(*path, step)] * self._is_closed
            elif isinstance(member, dict | list):
                if step not in self._places:
                    self._places[step] = _Place(self._document, self._members[step])
                yield from self._places[step].strangers(member, (*path, step))


def _faults(steps: list[str | int], details: JsonObject) -> Iterator[Fault]:
    """The path is read off the schema, so that the keys of a map stay out of it."""
    path: list[Step] = []
    rest, keyword = iter(steps), ""
    for step in rest:
        keyword = step if isinstance(step, str) else keyword
        if step == "properties":
            path.append(str(next(rest, "")))
        elif step in _INTO_ITEMS:
            path.append(EACH_ITEM)
        elif step in _INTO_EXTRAS and "unexpected" not in details:
            path.append(EACH_EXTRA)
        if step in _BEFORE_A_NAME:
            next(rest, None)
    if keyword in _INTO_EXTRAS and "unexpected" in details:
        yield from (Fault((*path, name), UNDECLARED) for name in details["unexpected"])
    elif "property" in details:
        yield Fault((*path, details["property"]), "is required, and missing")
    else:
        yield Fault(tuple(path), _reason(keyword, details))


def _reason(keyword: str, details: JsonObject) -> str:
    if keyword == "type":
        return f"must be of type {' or '.join(sorted(details['types']))}"
    if keyword in ("enum", "const"):
        return "is none of the allowed values"
    if keyword in ("anyOf", "oneOf"):
        return "fits no single alternative"
    bound = next((details[key] for key in ("limit", "pattern", "multiple_of") if key in details), None)
    return f"violates the schema's {keyword}" + (f" ({show(bound)})" if bound is not None else "")
