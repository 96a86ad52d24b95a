"""Finds the arguments of a call that were not approved, or that the server has lost.

It follows the call and not the schemas, so it reaches any depth, also of a recursive definition.
"""

from collections.abc import Collection
from functools import cached_property
from itertools import compress
from typing import Literal, NamedTuple

from mcpver.migrations.manifest import Signature
from mcpver.migrations.schema_lookup import BRANCH_KEYWORDS, list_branches, list_choices
from mcpver.rewrite.pins.drift import read_signature_paths
from mcpver.schema.reading.parameters import Parameters
from mcpver.support.field_path import EACH_ITEM, FieldPath, format_path
from mcpver.support.json_value import Json, JsonObject, as_list, as_object, same_json
from mcpver.support.phrasing import shorten

_PATH_WIDTH = 200


class RefusedArgument(NamedTuple):
    """A place in a call, and why the call must not be forwarded."""

    path: FieldPath
    cause: Literal["unapproved parameter", "unapproved value", "lost parameter"]


def describe_refused_argument(refused: RefusedArgument) -> str:
    """Gives the cause as a clause for the model."""
    place = shorten(format_path(refused.path), _PATH_WIDTH)
    if refused.cause == "lost parameter":
        return f"the server no longer has the parameter {place}. Calls without it still work"
    if refused.cause == "unapproved value":
        return f"the value of {place} is none of the approved ones"
    return f"{place} is not an approved parameter"


class ArgumentCheck:
    """Holds calls to an approved input schema, where the server now has another."""

    def __init__(self, approved: JsonObject, offered: JsonObject, lost_names: Collection[str]) -> None:
        """`lost_names` are those of the properties that the server has dropped, wherever they were."""
        self._approved, self._offered, self._lost_names = approved, offered, lost_names

    def find_refused(self, arguments: JsonObject) -> RefusedArgument | None:
        """Finds the first argument that must not reach the server."""
        # The places last for one call, because a recursive schema has no end of them.
        approved, offered = (_Place.of([schema], schema) for schema in (self._approved, self._offered))
        return self._check_value(arguments, (), approved, offered)

    def _check_value(
        self, value: Json, path: FieldPath, approved: "_Place", offered: "_Place"
    ) -> RefusedArgument | None:
        if not approved.branches:
            return None
        if isinstance(value, dict):
            return self._check_members(value, path, approved.select(value), offered.select(value))
        if isinstance(value, list):
            for position, item in enumerate(value):
                places = approved.find_item(position), offered.find_item(position)
                if refused := self._check_value(item, (*path, EACH_ITEM), *places):
                    return refused
        elif value is not None and approved.excludes(value):
            return RefusedArgument(path, "unapproved value")
        return None

    def _check_members(
        self, value: JsonObject, path: FieldPath, approved: "_Place", offered: "_Place"
    ) -> RefusedArgument | None:
        # An object that names no properties is free in form. A tool's own parameters never are.
        has_fixed_names = bool(approved.names) or not path
        for name, member in value.items():
            if name in approved.names:
                if name in self._lost_names and name not in offered.names:
                    return RefusedArgument((*path, name), "lost parameter")
            # Go and .NET servers match keys without regard to case.
            elif has_fixed_names and (name.casefold() in offered.folded_names or not approved.takes_extras):
                return RefusedArgument((*path, name), "unapproved parameter")
            places = approved.find_member(name), offered.find_member(name)
            if refused := self._check_value(member, (*path, name), *places):
                return refused
        return None


class _Place:
    """What a schema says of one place in a call. It is read once, however many items of a list stand there."""

    def __init__(self, branches: list[JsonObject], root: JsonObject) -> None:
        self.branches, self._root = branches, root
        self._selections: dict[tuple[bool, ...], _Place] = {}
        # All names that the schema does not declare share the key None.
        self._members: dict[str | None, _Place] = {}
        self._items: dict[int, _Place] = {}

    @classmethod
    def of(cls, nodes: list[Json], root: JsonObject) -> "_Place":
        return cls([branch for node in nodes for branch in list_branches(node, root)], root)

    def select(self, value: JsonObject) -> "_Place":
        """Gives the place without the variants of a union whose tag is not the value's."""
        if len(self.branches) < 2:
            return self
        fits = tuple(_has_tags(value, tags) for tags in self._tags)
        if fits not in self._selections:
            fitting = _Place(list(compress(self.branches, fits)), self._root)
            self._selections[fits] = fitting if fitting.names else _Place(self.branches, self._root)
        return self._selections[fits]

    def find_member(self, name: str) -> "_Place":
        key = name if name in self.names else None
        if key not in self._members:
            self._members[key] = _Place.of(_list_member_nodes(self.branches, name), self._root)
        return self._members[key]

    def find_item(self, position: int) -> "_Place":
        position = min(position, self._count_of_positions)
        if position not in self._items:
            self._items[position] = _Place.of(_list_item_nodes(self.branches, position), self._root)
        return self._items[position]

    def excludes(self, value: Json) -> bool:
        """Tells whether the schema lists all of its values, and this scalar is none of them."""
        return bool(self._all_choices) and not any(_is_choice(value, choice) for choice in self._all_choices)

    @cached_property
    def names(self) -> set[str]:
        return _list_names(self.branches)

    @cached_property
    def folded_names(self) -> set[str]:
        return {name.casefold() for name in self.names}

    @cached_property
    def takes_extras(self) -> bool:
        """Whether an object says that it takes keys which it does not name."""
        return any(
            "patternProperties" in branch or branch.get("additionalProperties", False) is not False
            for branch in self.branches
        )

    @cached_property
    def _tags(self) -> list[JsonObject]:
        return [_read_tags(branch) for branch in self.branches]

    @cached_property
    def _count_of_positions(self) -> int:
        """How many items have a schema of their own. All later ones share one."""
        return max((len(_list_positions(branch)) for branch in self.branches), default=0)

    @cached_property
    def _all_choices(self) -> list[Json]:
        """It is empty unless the schema lists all of its values."""
        choices = [choice for branch in self.branches for choice in list_choices(branch) or ()]
        return [] if choices and any(map(_takes_unlisted_values, self.branches)) else choices


def _read_tags(branch: JsonObject) -> JsonObject:
    """Gives the properties that can have only one value, each with that value."""
    tags = {}
    for name, member in as_object(branch.get("properties")).items():
        choices = list_choices(as_object(member)) or []
        if len(choices) == 1:
            tags[name] = choices[0]
    return tags


def _has_tags(value: JsonObject, tags: JsonObject) -> bool:
    return all(_is_choice(value[name], tag) for name, tag in tags.items() if name in value)


def _is_choice(value: Json, choice: Json) -> bool:
    return value == choice if isinstance(value, str) else same_json(value, choice)


def _takes_unlisted_values(branch: JsonObject) -> bool:
    if list_choices(branch) or branch.keys() & BRANCH_KEYWORDS:
        return False
    return branch.get("type") not in ("null", "object", "array")


def _list_names(branches: list[JsonObject]) -> set[str]:
    names = {name for branch in branches for name in as_object(branch.get("properties"))}
    for branch in branches:
        # A condition may bring properties of its own.
        conditional = [
            branch.get("then"),
            branch.get("else"),
            *as_object(branch.get("dependentSchemas")).values(),
        ]
        names.update(name for node in conditional for name in as_object(as_object(node).get("properties")))
        names.update(name for name in as_list(branch.get("required")) if names and isinstance(name, str))
    return names


def _list_member_nodes(branches: list[JsonObject], name: str) -> list[Json]:
    named = [as_object(branch.get("properties")).get(name) for branch in branches]
    if any(node is not None for node in named):
        return named
    patterned = [node for branch in branches for node in as_object(branch.get("patternProperties")).values()]
    return patterned + [branch.get("additionalProperties") for branch in branches]


def _list_positions(branch: JsonObject) -> list[Json]:
    # Before 2020-12, a list under `items` gave the schema of each position.
    return as_list(branch.get("prefixItems", branch.get("items")))


def _list_item_nodes(branches: list[JsonObject], position: int) -> list[Json]:
    nodes = []
    for branch in branches:
        positions = _list_positions(branch)
        nodes.append(positions[position] if position < len(positions) else branch.get("items"))
    return nodes


def list_parameter_paths(schema: JsonObject) -> list[FieldPath]:
    """Lists the path of each parameter that an input schema declares, as a pin would know them."""
    return list(read_signature_paths(Signature(tuple(Parameters(schema).paths()))).values())
