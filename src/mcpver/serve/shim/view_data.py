"""A view's entries as the shim holds them: for each name, its plan, notices, refusals and listing."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial

import msgspec

from mcpver.migrations.declarations import Migration, MigrationKey
from mcpver.migrations.history import History, schema_of
from mcpver.migrations.plan import Branch
from mcpver.migrations.steps.moves import MoveValues
from mcpver.migrations.steps.schema_editing import without_title
from mcpver.protocol.contract import DEFAULT_PROFILE
from mcpver.protocol.http_headers import find_argument_headers, make_mismatch_reply
from mcpver.protocol.meta_keys import ADDED
from mcpver.rewrite.lists import build_shown_schema, list_old_keys, with_input_schema
from mcpver.rewrite.notices import add_to_definition
from mcpver.rewrite.results.conversion import introduce_failure
from mcpver.rewrite.view import Forwarding, Listing, NameView, ViewEntry
from mcpver.serve.shim.known_fields import list_known_fields
from mcpver.serve.shim.step_data import plan_as_data
from mcpver.support.errors import McpverError
from mcpver.support.json_value import JsonObject, same_json


def entries_as_data(view: NameView, histories: Mapping[str, History]) -> dict[tuple[str, str], JsonObject]:
    """Gives what the shim does with the calls by each name. `histories` have the server's schemas, by profile."""
    describe = partial(_entry_as_data, view)
    return {key: _with_variants(entry, histories, describe) for key, entry in view.entries.items()}


def _with_variants(
    entry: ViewEntry, histories: Mapping[str, History], describe: Callable[[ViewEntry, History], JsonObject]
) -> JsonObject:
    """Describes an entry, and adds what takes its place in each profile where that is something else."""
    data = describe(entry, histories[DEFAULT_PROFILE])
    variants = [
        {"marks": variant.marks, "data": describe(variant.entry, histories[variant.profile])}
        for variant in entry.variants
    ]
    return data | {"variants": variants} if any(one["data"] != data for one in variants) else data


def _entry_as_data(view: NameView, entry: ViewEntry, history: History) -> JsonObject:
    # Numbered within the entry, so that a new migration leaves the lines of other names as they are.
    numbers: dict[MigrationKey, int] = {}

    def number(migration: Migration) -> int:
        return numbers.setdefault(migration.key, len(numbers))

    branches = plan_as_data(entry.plan, number)["branches"]
    for branch, forwarding in zip(branches, entry.forwardings, strict=False):
        branch |= _forwarding_as_data(forwarding, number) | _old_output_as_data(forwarding, history)
        branch |= _route_as_data(entry, [forwarding.branch.target], view)
        if entry.kind == "prompt":
            branch["argumentNames"] = _find_argument_names(forwarding.branch)
        elif headers := _list_headers(entry, forwarding, history):
            branch["headers"] = headers
    for unselected in branches[len(entry.forwardings) :]:
        unselected |= {"oldName": entry.name if entry.is_old else "", "notices": []}
        unselected |= _route_as_data(entry, entry.plan.targets, view)
    data: JsonObject = {"kind": entry.kind, "name": entry.name, "isOld": entry.is_old, "branches": branches}
    if entry.is_old and len(branches) > 1:
        data["parts"] = entry.plan.targets
    if not entry.is_old and not entry.listing:
        data["isHidden"] = True
    if any("oldOutput" in branch or branch["resultSteps"] for branch in branches):
        data["resultFailure"] = introduce_failure(entry.name)
    return data


def _forwarding_as_data(forwarding: Forwarding, number: Callable[[Migration], int]) -> JsonObject:
    optional = {
        "refusesAll": forwarding.refusal,
        "oldParameters": [
            {
                "migration": number(parameter.migration),
                "path": parameter.path,
                "notice": msgspec.to_builtins(parameter.notice),
                "refusal": parameter.refusal,
                "isOfResult": parameter.is_of_result,
            }
            for parameter in forwarding.old_parameters.values()
        ],
        "hasOpenOutput": forwarding.has_open_output,
    }
    data = {"oldName": forwarding.old_name, "notices": msgspec.to_builtins(forwarding.notices)}
    return data | {key: value for key, value in optional.items() if value}


def _old_output_as_data(forwarding: Forwarding, history: History) -> JsonObject:
    """Gives nothing if results pass as they are: the target has the same schema, and it allows new fields."""
    if not forwarding.old_output:
        return {}
    old = forwarding.old_output.schema
    if known_fields := list_known_fields(old):
        return {"oldOutput": old, "knownFields": known_fields}
    current = schema_of("tool", history.latest_definition("tool", forwarding.branch.target), "outputSchema")
    if current and same_json(without_title(current), old) and not forwarding.branch.result_steps:
        return {}
    return {"oldOutput": old}


def _route_as_data(entry: ViewEntry, targets: list[str], view: NameView) -> JsonObject:
    """Says whether a call depends on the caller's list, and the names of which that list must have one."""
    if not entry.is_old and targets[0] == entry.name:
        return {}
    target = view.entries.get((entry.kind, targets[0]))
    # The caller of a retired target is told that it has gone.
    if target and all(forwarding.refusal for forwarding in target.forwardings):
        return {"followsRename": True}
    return {"followsRename": True, "requiredTargets": targets}


def _find_argument_names(branch: Branch) -> dict[str, str]:
    """Gives the server's name for each argument of a prompt that a step moves, for completions."""
    moves = [move for step in branch.applied_steps if isinstance(step, MoveValues) for move in step.moves]
    return {str(move.old[0]): str(branch.find_destination(move.old[:1])[0]) for move in moves}


def _list_headers(entry: ViewEntry, forwarding: Forwarding, history: History) -> list[JsonObject]:
    """Lists the `Mcp-Param-*` headers of a branch, with the arguments that each may repeat."""
    schema = _find_input_schema(entry.kind, forwarding.branch.target, history) or {}
    old = list(find_argument_headers(build_shown_schema(entry, schema)))
    new = list(find_argument_headers(schema))
    known_to_caller = dict(old) if entry.listing else {}
    return [
        {
            "header": header,
            "oldPaths": [path for name, path in old if name == header],
            "newPaths": [path for name, path in new if name == header],
            "isRequired": header in known_to_caller,
            "mismatch": make_mismatch_reply(header),
        }
        for header in dict(old + new)
    ]


def listings_as_data(
    view: NameView, histories: Mapping[str, History]
) -> dict[tuple[str, str], list[JsonObject]]:
    """Gives, by the kind and the server's name of a definition, the listings that stand beside it."""
    listings: dict[tuple[str, str], list[JsonObject]] = {}
    for entry in view.entries.values():
        if entry.listing is None:
            continue
        for target in entry.listed_targets:
            listing = _with_variants(entry, histories, partial(_listing_as_data, target))
            listings.setdefault((entry.kind, target), []).append(listing)
    return listings


def _listing_as_data(target: str, entry: ViewEntry, history: History) -> JsonObject:
    assert entry.listing
    data: JsonObject = {"name": entry.name, "isOld": entry.is_old}
    if entry.is_old:
        data |= _alias_as_data(entry, entry.listing, history)
    elif entry.listing.notices:
        data["notices"] = msgspec.to_builtins(entry.listing.notices)
    if others := [other for other in entry.listed_targets if other != target]:
        data["otherParts"] = others
    return data


def list_with_variants(items: Iterable[JsonObject]) -> list[JsonObject]:
    """Lists entries or listings, each followed by those that may take its place."""
    return [one for item in items for one in (item, *(other["data"] for other in item.get("variants", ())))]


def _alias_as_data(entry: ViewEntry, listing: Listing, history: History) -> JsonObject:
    """An alias is as its target is, without the `replacedKeys`, and with the `fields` and the `meta`."""
    old = listing.old_definition or {}
    keys = list_old_keys(entry)
    fields = {key: old[key] for key in keys if key in old}
    target_schema = _find_input_schema(entry.kind, entry.listed_targets[0], history)
    if old or target_schema is not None:
        keys.append("arguments" if entry.kind == "prompt" else "inputSchema")
        fields |= with_input_schema(entry.kind, {}, build_shown_schema(entry, target_schema or {}))
    elif listing.undone_steps:
        raise McpverError(
            f"the manifest has no schema from which to list {entry.name} with its old parameters; "
            'write the manifest again with mcpver manifest, or set mode = "forward"'
        )
    if "description" not in keys:
        # They go before the target's description, which only the running server has.
        notices = msgspec.to_builtins(listing.notices)
        return {"replacedKeys": keys, "fields": fields, "meta": {ADDED: True}, "notices": notices}
    fields = add_to_definition(fields, listing.notices)
    meta = fields.pop("_meta", {}) | {ADDED: True}
    return {"replacedKeys": keys, "fields": fields, "meta": meta}


def _find_input_schema(kind: str, name: str, history: History) -> JsonObject | None:
    return schema_of(kind, history.latest_definition(kind, name))
