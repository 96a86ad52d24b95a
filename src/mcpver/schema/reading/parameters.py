"""Lists the properties of a schema, and looks them up by their paths."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from mcpver.schema.reading.document import SchemaDocument
from mcpver.schema.reading.keywords import SchemaNode, types_of
from mcpver.schema.reading.normalise import BeyondLimitsError
from mcpver.schema.reading.sent_values import declared_properties
from mcpver.schema.reading.shape import SchemaShape
from mcpver.support.field_path import EACH_ITEM, EACH_VALUE, FieldPath, PathStep, format_path
from mcpver.support.json_value import Json, as_object

# Shared definitions can make the paths exponentially many.
_MAX_PLACES = 2_000
_MAX_DEPTH = 8
_KEYWORD_BY_STEP: dict[PathStep, str] = {EACH_ITEM: "items", EACH_VALUE: "additionalProperties"}
_STEP_BY_MARK: dict[str, PathStep] = {"[]": EACH_ITEM, "*": EACH_VALUE}


class _PendingPath(NamedTuple):
    """A path whose own properties have yet to be listed."""

    path: FieldPath
    nodes: list[SchemaNode]
    # Identifies the branches on the way here, so that a recursive definition is entered only once.
    ancestors: frozenset[int]


class Parameters:
    """The properties of a tool's input or output schema, at any depth."""

    def __init__(self, schema: Json) -> None:
        self._schema = as_object(schema)

    @cached_property
    def _document(self) -> SchemaDocument:
        try:
            return SchemaDocument(self._schema)
        except (BeyondLimitsError, RecursionError):
            # The names at the top can be known even so.
            names = as_object(self._schema.get("properties"))
            return SchemaDocument({"properties": {name: {} for name in names}})

    @cached_property
    def names(self) -> list[str]:
        """The names of the top-level properties."""
        return list(self._group_properties(self._list_branches([self._document.root])))

    @cached_property
    def required(self) -> list[str]:
        """The top-level properties that every alternative of the schema requires."""
        branches = self._list_branches([self._document.root])
        return [name for name in self.names if _is_always_required(name, branches)]

    @property
    def indispensable(self) -> list[str]:
        """The top-level properties that are required and have no default."""
        return [name for name in self.required if not self._has_default(self._find_nodes((name,)))]

    def accepts(self, path: str, value: Json) -> bool:
        """Tells whether the schema allows this value at a path."""
        return any(self._document.accepts(node, value) for node in self._find_nodes(self._read_path(path)))

    def places(self) -> Iterator[tuple[FieldPath, SchemaShape]]:
        """Yields the root and each part of it with its path, outermost first. A definition is entered once."""
        waiting: list[tuple[FieldPath, SchemaNode]] = [((), self._document.root)]
        entered: set[int] = set()
        for path, node in waiting:
            shape = self._document.shape(node)
            yield path, shape
            for step, child in self._iter_children(shape):
                if id(child) not in entered and len(waiting) < _MAX_PLACES:
                    entered.add(id(child))
                    waiting.append(((*path, step), child))

    def paths(self) -> dict[str, bool]:
        """Maps the path of each property to whether it is required and has no default.

        The paths are text without quotes, as manifests store them. A very large schema is cut off after
        the last whole level that fits the limit.
        """
        found: dict[str, bool] = {}
        level = [_PendingPath((), [self._document.root], frozenset())]
        for depth in range(_MAX_DEPTH):
            level_paths, next_level = self._list_level(level)
            is_too_many = depth > 0 and len(found) + len(next_level) > _MAX_PLACES
            if not next_level or is_too_many:
                break
            found |= level_paths
            level = next_level
        return found

    def _list_level(self, level: list[_PendingPath]) -> tuple[dict[str, bool], list[_PendingPath]]:
        """Gives the properties directly under these paths, and the paths to look at next."""
        paths = {}
        next_level = []
        for path, nodes, ancestors in level:
            branches = [branch for branch in self._list_branches(nodes) if _identify(branch) not in ancestors]
            ancestors = ancestors.union(map(_identify, branches))
            objects = [branch for branch in branches if "object" in types_of(branch)]
            for name, children in self._group_properties(objects).items():
                is_indispensable = _is_always_required(name, objects) and not self._has_default(children)
                paths[format_path((*path, name), quote=False)] = is_indispensable
                next_level.append(_PendingPath((*path, name), children, ancestors))
            if items := [branch["items"] for branch in branches if "items" in branch]:
                next_level.append(_PendingPath((*path, EACH_ITEM), items, ancestors))
        return paths, next_level

    def _iter_children(self, shape: SchemaShape) -> Iterator[tuple[PathStep, SchemaNode]]:
        for branch in shape.branches:
            yield from declared_properties(self._document, branch).items()
            for step, keyword in _KEYWORD_BY_STEP.items():
                if keyword in branch:
                    yield step, branch[keyword]

    def _list_branches(self, nodes: list[SchemaNode]) -> list[SchemaNode]:
        return [branch for node in nodes for branch in self._document.shape(node).branches]

    def _group_properties(self, branches: list[SchemaNode]) -> dict[str, list[SchemaNode]]:
        """Gives, for each property name, its schema in every branch that declares it."""
        properties: dict[str, list[SchemaNode]] = {}
        for branch in branches:
            for name, child in declared_properties(self._document, branch).items():
                properties.setdefault(name, []).append(child)
        return properties

    def _has_default(self, nodes: list[SchemaNode]) -> bool:
        return "default" in self._document.shape(nodes[0]).notes

    def _read_path(self, text: str) -> FieldPath:
        """Reads a path as migrations and manifests store it.

        That text has no quotes, so `parse_path` would misread a name such as `page[size]`. If the whole
        text is the name of a top-level property, it means that property.
        """
        if text in self.names:
            return (text,)
        return tuple(_STEP_BY_MARK.get(part, part) for part in text.replace("[]", ".[]").split("."))

    def _find_nodes(self, path: FieldPath) -> list[SchemaNode]:
        nodes = [self._document.root]
        for step in path:
            branches = self._list_branches(nodes)
            if isinstance(step, str):
                nodes = self._group_properties(branches).get(step, [])
            else:
                keyword = _KEYWORD_BY_STEP[step]
                nodes = [branch[keyword] for branch in branches if keyword in branch]
            # Several branches may lead to the same definition.
            nodes = list({id(node): node for node in nodes}.values())
        return nodes


def _is_always_required(name: str, branches: list[SchemaNode]) -> bool:
    return all(name in branch.get("required", ()) for branch in branches)


def _identify(branch: SchemaNode) -> int:
    """Identifies a branch by its table of properties, which the copies of one definition share."""
    return id(branch.get("properties", branch))
