"""Finds the arguments of a call that were not approved, or that the server has lost.

It follows the call and not the schemas, so it reaches any depth, also of a recursive definition.
"""

from collections.abc import Collection, Iterator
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
        return next(self._check_value(arguments, (), [self._approved], [self._offered]), None)

    def _check_value(
        self, value: Json, path: FieldPath, approved_nodes: list[Json], offered_nodes: list[Json]
    ) -> Iterator[RefusedArgument]:
        approved = _select_branches(approved_nodes, self._approved, value)
        if not approved:
            return
        offered = _select_branches(offered_nodes, self._offered, value)
        if isinstance(value, dict):
            yield from self._check_members(value, path, approved, offered)
        elif isinstance(value, list):
            for position, item in enumerate(value):
                nodes = _list_item_nodes(approved, position), _list_item_nodes(offered, position)
                yield from self._check_value(item, (*path, EACH_ITEM), *nodes)
        elif value is not None and _is_unapproved_choice(value, approved):
            yield RefusedArgument(path, "unapproved value")

    def _check_members(
        self, value: JsonObject, path: FieldPath, approved: list[JsonObject], offered: list[JsonObject]
    ) -> Iterator[RefusedArgument]:
        approved_names, offered_names = _list_names(approved), _list_names(offered)
        # Go and .NET servers match keys without regard to case.
        new_names = {name.casefold() for name in offered_names}
        # An object that names no properties is free in form. A tool's own parameters never are.
        has_fixed_names = bool(approved_names) or not path
        for name, member in value.items():
            if name in approved_names:
                if name in self._lost_names and name not in offered_names:
                    yield RefusedArgument((*path, name), "lost parameter")
            elif has_fixed_names and (name.casefold() in new_names or not _takes_extras(approved)):
                yield RefusedArgument((*path, name), "unapproved parameter")
            nodes = _list_member_nodes(approved, name), _list_member_nodes(offered, name)
            yield from self._check_value(member, (*path, name), *nodes)


def _select_branches(nodes: list[Json], root: JsonObject, value: Json) -> list[JsonObject]:
    """Lists the branches of the nodes, without the variants of a union whose tag is not the value's."""
    branches = [branch for node in nodes for branch in list_branches(node, root)]
    if not isinstance(value, dict):
        return branches
    fitting = [branch for branch in branches if not _has_other_tag(branch, value)]
    return fitting if _list_names(fitting) else branches


def _has_other_tag(branch: JsonObject, value: JsonObject) -> bool:
    for name, member in as_object(branch.get("properties")).items():
        choices = list_choices(as_object(member)) or []
        if name in value and len(choices) == 1 and not same_json(choices[0], value[name]):
            return True
    return False


def _is_unapproved_choice(value: Json, approved: list[JsonObject]) -> bool:
    """Tells whether the approved schema lists all of its values, and this is none of them."""
    choices = [choice for branch in approved for choice in list_choices(branch) or ()]
    if not choices or any(map(_takes_unlisted_values, approved)):
        return False
    return not any(same_json(value, choice) for choice in choices)


def _takes_unlisted_values(branch: JsonObject) -> bool:
    if list_choices(branch) or branch.keys() & BRANCH_KEYWORDS:
        return False
    return branch.get("type") not in ("null", "object", "array")


def _takes_extras(branches: list[JsonObject]) -> bool:
    """Tells whether an object says that it takes keys which it does not name."""
    return any(
        "patternProperties" in branch or branch.get("additionalProperties", False) is not False
        for branch in branches
    )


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


def _list_item_nodes(branches: list[JsonObject], position: int) -> list[Json]:
    nodes = []
    for branch in branches:
        # Before 2020-12, a list under `items` gave the schema of each position.
        positions = as_list(branch.get("prefixItems", branch.get("items")))
        nodes.append(positions[position] if position < len(positions) else branch.get("items"))
    return nodes


def list_parameter_paths(schema: JsonObject) -> list[FieldPath]:
    """Lists the path of each parameter that an input schema declares, as a pin would know them."""
    return list(read_signature_paths(Signature(tuple(Parameters(schema).paths()))).values())
