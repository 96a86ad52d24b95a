"""Designs that break easily. Rows are (id, level, reason, remedy, a server that has it, one that has not)."""

from mcpver.findings.finding import Level
from mcpver.findings.rules.examples import COUNT, TEXT, object_schema, tools, with_input, with_output
from mcpver.support.json_value import JsonObject

_READS = {"annotations": {"readOnlyHint": True}}
_STATES = {"enum": ["sent", "delivered"]}


def _both(first: JsonObject, second: JsonObject) -> JsonObject:
    return {"tools": first["tools"] + second["tools"]}


LINT_RULES: list[tuple[str, Level, str, str, JsonObject, JsonObject]] = [
    (
        "client-limit",
        "breaking",
        "A client or model API refuses this, although MCP allows it. Some refuse the whole list for one tool.",
        "Keep within the limit, or leave that client out with lint.clients.",
        tools("restart_node.js"),
        tools("restart_node"),
    ),
    (
        "client-risk",
        "review",
        "A client cuts or drops this without a word, or its users report that it fails.",
        "Keep within the limit, or leave that client out with lint.clients.",
        tools("list_the_pending_reviews_of_an_assignee_in_every_repository"),
        tools("list_pending_reviews"),
    ),
    (
        "stale-reference",
        "review",
        "A description sends the model to a tool that the server does not list.",
        "Name the tool that does the job now.",
        tools("get_label", description="Call get_parcel first."),
        tools("get_label", "get_parcel", description="Call get_parcel first."),
    ),
    (
        "deprecation-vague",
        "review",
        "A tool is called deprecated, but users are not told what to use, or by when.",
        "Declare both with mcpver deprecate.",
        tools("quote", description="Deprecated."),
        _both(tools("quote", description="Deprecated: use get_price. Ends 2027-06-01."), tools("get_price")),
    ),
    (
        "versioned-twin",
        "review",
        "Two versions of a tool stand side by side, and nothing tells the model, or its users, which one ends.",
        "Deprecate the older one with mcpver deprecate.",
        tools("quote", "quote_v2"),
        tools("quote_v2"),
    ),
    (
        "token-budget",
        "review",
        "Every conversation pays for the tool list, and a long one makes the model choose worse.",
        "Shorten the largest tools, serve sets of tools separately, or raise lint.token_budget.",
        {**tools(description="Finds parcels by their sender."), "lint": {"token_budget": 15}},
        {**tools(), "lint": {"token_budget": 15}},
    ),
    (
        "client-dated",
        "compatible",
        "A model API refused this in 2025. Whether it still does is not known.",
        "Keep within the limit if your users are on that API.",
        tools(description="Finds parcels. " * 70),
        tools(description="Finds parcels."),
    ),
    (
        "default-unstated",
        "compatible",
        "A switch, choice or limit is optional, and says nothing of its default. No diff can see that default change.",
        "Put the default in the schema.",
        with_input(limit=COUNT),
        with_input(limit={**COUNT, "default": 20}),
    ),
    (
        "parameter-untyped",
        "compatible",
        "Where a parameter has no type, clients send numbers, booleans and objects as strings.",
        "Declare the type, or a union of the types that the server takes.",
        with_input("weight", weight={}),
        with_input("weight", weight=COUNT),
    ),
    (
        "output-flat",
        "compatible",
        "A result that is a bare value or list has no room for another field, such as a cursor, without a break.",
        "Return an object with named fields.",
        with_output(result=TEXT),
        with_output(status=TEXT),
    ),
    (
        "output-closed",
        "compatible",
        "A client that holds this output schema rejects the result as soon as it gains a field.",
        "Leave additionalProperties out of output schemas.",
        tools(outputSchema={**object_schema(status=TEXT), "additionalProperties": False}),
        with_output(status=TEXT),
    ),
    (
        "enum-openness-unstated",
        "compatible",
        "Callers cannot know whether to expect new values, so the first new one is a break.",
        'Say in its description that more values may be added, and list it in policy.open_enums; or say "closed set".',
        with_output(status=_STATES),
        with_output(status={**_STATES, "description": "More values may be added."}),
    ),
    (
        "permission-boundary",
        "compatible",
        "Users allow tools by name. Where no prefix sets the read-only tools apart, "
        "they must list each one, and a rename undoes it.",
        "Start the names of read-only tools, and of no others, with verbs such as get_ and list_.",
        _both(tools("get_parcel", **_READS), tools("get_or_create_label")),
        _both(tools("get_parcel", **_READS), tools("create_label")),
    ),
]
