"""Leaves out of a result the fields that a closed schema does not know."""

import re

from mcpver.migrations.schema_lookup import list_branches
from mcpver.support.field_path import EACH_ITEM, EACH_VALUE, PathStep
from mcpver.support.json_value import Json, JsonObject, as_object

_CLOSING_KEYWORDS = ("additionalProperties", "unevaluatedProperties")


def leave_out_unknown_fields(value: Json, schema: JsonObject) -> Json:
    """Gives a copy in which each object that the schema closes has only the fields that it declares."""
    return _KnownFields([schema], schema).keep_known(value)


class _KnownFields:
    """What the schemas of one place declare. It is read once, however many values are at that place."""

    def __init__(self, nodes: list[Json], root: JsonObject) -> None:
        self._root = root
        self._branches = [branch for node in nodes for branch in list_branches(node, root)]
        self._is_closed = any(map(is_closed, self._branches))
        self._names = {name for branch in self._branches for name in as_object(branch.get("properties"))}
        self._patterns = [
            text for branch in self._branches for text in as_object(branch.get("patternProperties"))
        ]
        self._members: dict[PathStep, _KnownFields] = {}

    def keep_known(self, value: Json) -> Json:
        if not self._branches:
            return value
        if isinstance(value, list):
            return list(map(self._find_member(EACH_ITEM).keep_known, value))
        if not isinstance(value, dict):
            return value
        kept = {}
        for name, member in value.items():
            if name in self._names:
                kept[name] = self._find_member(name).keep_known(member)
            elif not self._is_closed or any(_may_match(pattern, name) for pattern in self._patterns):
                kept[name] = self._find_member(EACH_VALUE).keep_known(member)
        return kept

    def _find_member(self, step: PathStep) -> "_KnownFields":
        if step not in self._members:
            nodes = [find_member_schema(branch, step) for branch in self._branches]
            # Several branches may lead to one definition.
            self._members[step] = _KnownFields(list({id(node): node for node in nodes}.values()), self._root)
        return self._members[step]


def is_closed(branch: JsonObject) -> bool:
    """Tells whether a schema refuses the fields that it does not declare."""
    return any(branch.get(key) is False for key in _CLOSING_KEYWORDS)


def find_member_schema(branch: JsonObject, step: PathStep) -> Json:
    """Gives the schema of a field, of each item or of each undeclared field. It is None if there is none."""
    if isinstance(step, str):
        return as_object(branch.get("properties")).get(step)
    return branch.get("items" if step == EACH_ITEM else "additionalProperties")


def _may_match(pattern: str, name: str) -> bool:
    try:
        return bool(re.search(pattern, name))
    except (re.error, OverflowError):
        return True
