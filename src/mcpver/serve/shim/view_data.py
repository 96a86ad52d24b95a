"""A view's entries as the shim holds them: for each name, its plan, notices, refusals and listing."""

from collections.abc import Callable

import msgspec

from mcpver.migrations.declarations import Migration, MigrationKey
from mcpver.migrations.history import History, schema_of
from mcpver.migrations.plan import Branch
from mcpver.migrations.steps.moves import MoveValues
from mcpver.protocol.http_headers import find_argument_headers, make_mismatch_reply
from mcpver.rewrite.lists import build_shown_schema, list_old_keys, with_input_schema
from mcpver.rewrite.results.conversion import introduce_failure
from mcpver.rewrite.view import Forwarding, Listing, ViewEntry
from mcpver.serve.shim.known_fields import list_known_fields
from mcpver.serve.shim.step_data import plan_as_data
from mcpver.support.errors import McpverError
from mcpver.support.json_value import JsonObject


def entry_as_data(entry: ViewEntry, history: History) -> JsonObject:
    """Gives what the shim does with the calls by one name. `history` has the schemas that the server lists now."""
    # Numbered within the entry, so that a new migration leaves the lines of other names as they are.
    numbers: dict[MigrationKey, int] = {}

    def number(migration: Migration) -> int:
        return numbers.setdefault(migration.key, len(numbers))

    plan = plan_as_data(entry.plan, number)
    for branch, forwarding in zip(plan["branches"], entry.forwardings, strict=True):
        branch |= _forwarding_as_data(forwarding, number)
        if entry.kind == "prompt":
            branch["argumentNames"] = _find_argument_names(forwarding.branch)
        elif headers := _list_headers(entry, forwarding, history):
            branch["headers"] = headers
    data: JsonObject = {"kind": entry.kind, "name": entry.name, "isOld": entry.is_old, "plan": plan}
    data["isListed"] = entry.listing is not None
    if any(each.old_output or each.branch.result_steps for each in entry.forwardings):
        data["resultFailure"] = introduce_failure(entry.name)
    return data


def _forwarding_as_data(forwarding: Forwarding, number: Callable[[Migration], int]) -> JsonObject:
    old_output = forwarding.old_output.schema if forwarding.old_output else None
    optional = {
        "refusesAll": forwarding.refusal,
        "notices": msgspec.to_builtins(forwarding.notices),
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
        "oldOutput": old_output,
        "knownFields": list_known_fields(old_output) if old_output else None,
    }
    return {"oldName": forwarding.old_name} | {key: value for key, value in optional.items() if value}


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


def listing_as_data(entry: ViewEntry, listing: Listing, history: History) -> JsonObject:
    """Gives how a name is listed. An alias is as its target is, without the `replacedKeys` and with the `fields`."""
    data: JsonObject = {"kind": entry.kind, "name": entry.name, "isOld": entry.is_old}
    data |= {"targets": entry.listed_targets, "notices": msgspec.to_builtins(listing.notices)}
    if not entry.is_old:
        return data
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
    return data | {"replacedKeys": keys, "fields": fields}


def _find_input_schema(kind: str, name: str, history: History) -> JsonObject | None:
    return schema_of(kind, history.latest_definition(kind, name))
