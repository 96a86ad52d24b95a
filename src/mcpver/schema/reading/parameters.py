"""Looks up the properties of a schema by the paths that people write."""

from collections.abc import Iterator
from functools import cached_property

from mcpver.schema.reading.document import SchemaDocument
from mcpver.schema.reading.keywords import SchemaNode, types_of
from mcpver.schema.reading.normalise import BeyondLimitsError
from mcpver.schema.reading.sent_values import declared_properties
from mcpver.schema.reading.shape import SchemaShape
from mcpver.support.field_path import EACH_ITEM, EACH_VALUE, FieldPath, PathStep
from mcpver.support.json_value import Json, as_object

# Shared definitions can make the paths exponentially many.
_MAX_PLACES = 2_000
_MAX_DEPTH = 8
_MEMBERS = ((EACH_ITEM, "items"), (EACH_VALUE, "additionalProperties"))


class Parameters:
    def __init__(self, schema: Json) -> None:
        self._schema = as_object(schema)

    @cached_property
    def _document(self) -> SchemaDocument:
        try:
            return SchemaDocument(self._schema)
        except (BeyondLimitsError, RecursionError):
            return SchemaDocument(
                {"properties": {name: {} for name in as_object(self._schema.get("properties"))}}
            )

    @cached_property
    def names(self) -> list[str]:
        """Those at the top."""
        return list(self._members(self._document.root))

    @cached_property
    def required(self) -> list[str]:
        """Those that every form of the call needs."""
        forms = [branch.get("required", ()) for branch in self._document.shape(self._document.root).branches]
        return [name for name in self.names if all(name in form for form in forms)]

    @property
    def indispensable(self) -> list[str]:
        """Those that are required, and have no default."""
        return [
            name for name in self.required if "default" not in self._document.shape(self._at(name)[0]).notes
        ]

    def has(self, path: str) -> bool:
        return path in as_object(self._schema.get("properties")) or bool(self._at(path))

    def accepts(self, path: str, value: Json) -> bool:
        return any(self._document.accepts(node, value) for node in self._at(path))

    def places(self) -> Iterator[tuple[FieldPath, SchemaShape]]:
        """The root and each part of it, outermost first. A definition is entered once."""
        waiting: list[tuple[FieldPath, SchemaNode]] = [((), self._document.root)]
        entered: set[int] = set()
        for path, node in waiting:
            shape = self._document.shape(node)
            yield path, shape
            for branch in shape.branches:
                parts: list[tuple[PathStep, SchemaNode]] = list(
                    declared_properties(self._document, branch).items()
                )
                parts += [(step, branch[key]) for step, key in _MEMBERS if key in branch]
                for step, child in parts:
                    if id(child) not in entered and len(waiting) < _MAX_PLACES:
                        entered.add(id(child))
                        waiting.append(((*path, step), child))

    def paths(self) -> dict[str, bool]:
        """Each property by its written path, and whether its object cannot do without it.

        Level by level, for as many whole levels as the limit allows. A recursive definition is entered once.
        """
        found: dict[str, bool] = {}
        level: list[tuple[str, list[SchemaNode], frozenset[int]]] = [("", [self._document.root], frozenset())]
        for depth in range(_MAX_DEPTH):
            paths, deeper = {}, []
            for path, nodes, above in level:
                forms = [branch for node in nodes for branch in self._document.shape(node).branches]
                forms = [form for form in forms if id(form.get("properties", form)) not in above]
                above |= {id(form.get("properties", form)) for form in forms}
                objects = [form for form in forms if "object" in types_of(form)]
                members: dict[str, list[SchemaNode]] = {}
                for form in objects:
                    for name, child in declared_properties(self._document, form).items():
                        members.setdefault(name, []).append(child)
                for name, children in members.items():
                    is_required = all(name in form.get("required", ()) for form in objects)
                    has_default = "default" in self._document.shape(children[0]).notes
                    paths[inner := f"{path}.{name}" if path else name] = is_required and not has_default
                    deeper.append((inner, children, above))
                if items := [form["items"] for form in forms if "items" in form]:
                    deeper.append((f"{path}[]", items, above))
            if not deeper or (depth and len(found) + len(deeper) > _MAX_PLACES):
                break
            found, level = found | paths, deeper
        return found

    def _members(self, node: SchemaNode) -> dict[str, list[SchemaNode]]:
        members: dict[str, list[SchemaNode]] = {}
        for branch in self._document.shape(node).branches:
            for name, child in declared_properties(self._document, branch).items():
                members.setdefault(name, []).append(child)
        return members

    def _at(self, path: str) -> list[SchemaNode]:
        nodes = [self._document.root]
        for step in [path] if path in self.names else path.replace("[]", ".[]").split("."):
            if keyword := {"[]": "items", "*": "additionalProperties"}.get(step):
                nodes = [
                    b[keyword] for node in nodes for b in self._document.shape(node).branches if keyword in b
                ]
            else:
                nodes = [child for node in nodes for child in self._members(node).get(step, ())]
            nodes = list({id(node): node for node in nodes}.values())
        return nodes
