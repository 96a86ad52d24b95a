"""Works out, for the shim, which fields an old output schema knows at each place of a result."""

from mcpver.migrations.schema_lookup import list_branches
from mcpver.rewrite.results.unknown_fields import find_member_schema, is_closed
from mcpver.support.field_path import EACH_ITEM, EACH_VALUE, PathStep
from mcpver.support.json_value import Json, JsonObject, as_object, encode_json

# Unions of definitions that refer to one another can have exponentially many places.
_MAX_PLACES = 2_000


def list_known_fields(schema: JsonObject) -> list[JsonObject]:
    """Lists the places of a result, the top first. They refer to one another by index, or by None to no place.

    The list is empty if the schema closes no object, so that no field is ever left out.
    """
    places = _Places(schema)
    places.find_index([schema])
    described = [places.describe(branches) for branches in places.branches]
    return described if any(place["isClosed"] for place in described) else []


class _Places:
    def __init__(self, root: JsonObject) -> None:
        self._root = root
        self._indexes: dict[bytes, int] = {}
        # The schemas that apply at each place. Describing a place adds those of its members.
        self.branches: list[list[JsonObject]] = []

    def find_index(self, nodes: list[Json]) -> int | None:
        found = {encode_json(branch): branch for node in nodes for branch in list_branches(node, self._root)}
        key = b"\n".join(found)
        if key not in self._indexes:
            if not any(map(_describes_members, found.values())) or len(self.branches) == _MAX_PLACES:
                return None
            self._indexes[key] = len(self.branches)
            self.branches.append(list(found.values()))
        return self._indexes[key]

    def describe(self, branches: list[JsonObject]) -> JsonObject:
        def find_member(step: PathStep) -> int | None:
            return self.find_index([find_member_schema(branch, step) for branch in branches])

        names = sorted({name for branch in branches for name in as_object(branch.get("properties"))})
        patterns = {text for branch in branches for text in as_object(branch.get("patternProperties"))}
        return {
            "fields": {name: find_member(name) for name in names},
            "others": find_member(EACH_VALUE),
            "items": find_member(EACH_ITEM),
            "isClosed": _refuses_other_fields(branches),
            "patterns": sorted(patterns),
        }


def _describes_members(branch: JsonObject) -> bool:
    return is_closed(branch) or not branch.keys().isdisjoint(("properties", "additionalProperties", "items"))


def _refuses_other_fields(branches: list[JsonObject]) -> bool:
    """The shim cannot tell which branch of a union a value takes, so one open object keeps every field."""
    if not any(map(is_closed, branches)):
        return False
    is_union = any("anyOf" in branch or "oneOf" in branch for branch in branches)
    objects = [branch for branch in branches if branch.get("type") == "object" or "properties" in branch]
    return not is_union or all(map(is_closed, objects))
