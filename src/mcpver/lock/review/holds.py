"""Decides whether an approved definition is still true of a changed one."""

from collections.abc import Sequence

from mcpver.diff.wording.doubt import may_mislead
from mcpver.findings.finding import Finding
from mcpver.findings.rule_groups import DEFAULT_RULES, LOST_PARAMETER_RULES
from mcpver.lock.offer import LockedKind
from mcpver.migrations.history import schema_of
from mcpver.migrations.schema_lookup import (
    accepts_at,
    branches_at,
    declares,
    is_required,
    keyword_at,
    list_choices,
    types_at,
)
from mcpver.support.field_path import EACH_ITEM, EACH_VALUE, FieldPath
from mcpver.support.json_value import (
    JsonObject,
    as_text,
    encode_json,
    normalise_numbers,
    pointer_keys,
)

# Under these rules the approved definition can still be served. Any other rule holds, also one that is added later.
_STILL_TRUE = frozenset(
    {
        # The server takes or gives more, or promises more. The guard refuses what was not approved.
        "parameter-added", "input-widened", "type-lost", "capability-added",
        "output-field-added", "output-schema-added", "output-narrowed",
        # The server is stricter, and its own error reaches the model.
        "extras-closed", "null-dropped",
        # The client keeps the approved hints, which are the more careful ones.
        "hint-strengthened", "hint-refined", "approval-dropped", "tool-exposed",
        # Only a client that got the new definition would be troubled.
        "client-refuses", "client-refuses-list", "client-pattern-risk", "dialect-changed",
        # Nothing that a call depends on.
        "metadata-changed", "text-edited", "deprecation-announced", "server-renamed",
    }
)  # fmt: skip


def find_causes_to_hold(
    kind: LockedKind, findings: Sequence[Finding], approved: JsonObject, offered: JsonObject
) -> tuple[Finding, ...]:
    """Selects the findings because of which the approved definition can no longer be served."""
    old, new = schema_of(kind, approved) or {}, schema_of(kind, offered) or {}
    return tuple(finding for finding in findings if _must_hold(finding, old, new))


def _must_hold(finding: Finding, old: JsonObject, new: JsonObject) -> bool:
    """`old` is the approved input schema, and `new` the offered one."""
    if finding.text_edit:
        return may_mislead(finding)
    if finding.rule in _STILL_TRUE:
        return False
    if finding.side != "input":
        return True
    path = find_schema_path(old, finding.path)
    if finding.rule == "input-narrowed":
        return _is_in_every_call(old, path) and _refuses_every_value(old, new, path)
    if finding.rule in LOST_PARAMETER_RULES:
        return _affects_every_call(old, path)
    if finding.rule == "required-with-default":
        return not _can_supply_default(old, new, path)
    if finding.rule in DEFAULT_RULES:
        if keyword_at(old, path, "default") is None:
            return _is_switched_on(old, new, path)
        return not _can_supply_default(old, new, path)
    if finding.rule == "format-changed":
        # A first format is only stricter. Under another one, the same value may mean something else.
        return keyword_at(old, path, "format") is not None
    return True


def find_schema_path(schema: JsonObject, pointer: str) -> FieldPath:
    """Reads a finding's path, in which `*` is every item of a list or every value of a map."""
    path: FieldPath = ()
    for key in pointer_keys(pointer):
        if key != "*":
            path += (key,)
        else:
            path += (EACH_ITEM if declares(schema, (*path, EACH_ITEM)) else EACH_VALUE,)
    return path


def _affects_every_call(old: JsonObject, path: FieldPath) -> bool:
    """Tells whether refusing the calls that use a lost parameter would not be enough."""
    # A call that omits a switch such as `dry_run` relies on its being on.
    return keyword_at(old, path, "default") is True or _is_in_every_call(old, path)


def _is_in_every_call(old: JsonObject, path: FieldPath) -> bool:
    properties = [path[: index + 1] for index, step in enumerate(path) if isinstance(step, str)]
    return all(is_required(old, outer) for outer in properties)


def _refuses_every_value(old: JsonObject, new: JsonObject, path: FieldPath) -> bool:
    """Tells whether the two schemas have no type in common at a path, or no choice. Null does not count."""
    old_types, new_types = types_at(old, path) - {"null"}, types_at(new, path)
    if old_types and new_types and old_types.isdisjoint(new_types):
        return True
    old_choices, new_choices = _encode_choices(old, path), _encode_choices(new, path)
    return bool(old_choices and new_choices) and old_choices.isdisjoint(new_choices)


def _encode_choices(schema: JsonObject, path: FieldPath) -> set[bytes]:
    """Gives the values besides null that a path allows, encoded. Empty unless the schema lists them all."""
    choices = []
    for branch in branches_at(schema, path):
        if (own := list_choices(branch)) is not None:
            choices += own
        elif branch.get("type") not in (None, "null"):
            return set()
    return {encode_json(normalise_numbers(choice)) for choice in choices if choice is not None}


def _can_supply_default(old: JsonObject, new: JsonObject, path: FieldPath) -> bool:
    """Tells whether there is one approved default, which the guard can put in a call and the server takes."""
    defaults = [branch["default"] for branch in branches_at(old, path) if "default" in branch]
    if len({encode_json(default) for default in defaults}) != 1:
        return False
    # If the server fills in an omitted object, a call has no place for the default of one of its members.
    outer_defaults = [keyword_at(new, path[:end], "default") for end in range(1, len(path))]
    if any(isinstance(default, dict) for default in outer_defaults):
        return False
    # Some schemas state a default that they do not accept, and their servers take it all the same.
    return accepts_at(new, path, defaults[0]) or not accepts_at(old, path, defaults[0])


def _is_switched_on(old: JsonObject, new: JsonObject, path: FieldPath) -> bool:
    """A first default usually documents what the server did. But an omitted switch was taken to be off."""
    was_described = "true" in as_text(keyword_at(old, path, "description")).lower()
    return keyword_at(new, path, "default") is True and not was_described
