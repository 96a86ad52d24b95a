"""The rules of `mcpver lint`, which finds designs that break easily.

In an example, `before` is a server that has the problem, and `after` is one that does not.
"""

from mcpver.findings.rules.examples import COUNT, TEXT, object_schema, tools, with_input, with_output
from mcpver.findings.rules.record import RuleRecord
from mcpver.support.json_value import JsonObject

_READS = {"annotations": {"readOnlyHint": True}}
_STATES = {"enum": ["sent", "delivered"]}


def _join_tools(first: JsonObject, second: JsonObject) -> JsonObject:
    return {"tools": first["tools"] + second["tools"]}


LINT_RULES = [
    RuleRecord(
        id="client-limit",
        command="lint",
        level="breaking",
        bump="none",
        reason=(
            "A client or model API refuses this definition, although MCP allows it. Some refuse the whole "
            "tool list because of one tool."
        ),
        remedy="Keep within the limit, or leave that client out with lint.clients.",
        before=tools("restart_node.js"),
        after=tools("restart_node"),
    ),
    RuleRecord(
        id="client-risk",
        command="lint",
        level="review",
        bump="none",
        reason=(
            "A client silently truncates or drops this definition, or the client's users report that it "
            "fails."
        ),
        remedy="Keep within the limit, or leave that client out with lint.clients.",
        before=tools("list_the_pending_reviews_of_an_assignee_in_every_repository"),
        after=tools("list_pending_reviews"),
    ),
    RuleRecord(
        id="stale-reference",
        command="lint",
        level="review",
        bump="none",
        reason="A description tells the model to use a tool that the server does not list.",
        remedy="Name the tool that does the job now.",
        before=tools("get_label", description="Call get_parcel first."),
        after=tools("get_label", "get_parcel", description="Call get_parcel first."),
    ),
    RuleRecord(
        id="deprecation-vague",
        command="lint",
        level="review",
        bump="none",
        reason=(
            "A tool's description says that it is deprecated, but does not say what to use instead or "
            "when the tool will be removed."
        ),
        remedy="Declare the replacement and the sunset date with mcpver deprecate.",
        before=tools("quote", description="Deprecated."),
        after=_join_tools(
            tools("quote", description="Deprecated: use get_price. Ends 2027-06-01."), tools("get_price")
        ),
    ),
    RuleRecord(
        id="versioned-twin",
        command="lint",
        level="review",
        bump="none",
        reason=(
            "The server lists two versions of a tool, and nothing tells the model or its users which one "
            "will be removed."
        ),
        remedy="Deprecate the older one with mcpver deprecate.",
        before=tools("quote", "quote_v2"),
        after=tools("quote_v2"),
    ),
    RuleRecord(
        id="token-budget",
        command="lint",
        level="review",
        bump="none",
        reason=(
            "The tool list uses more tokens than the budget. It is sent with every conversation, and a "
            "long list makes the model worse at choosing a tool."
        ),
        remedy="Shorten the largest tools, serve sets of tools separately, or raise lint.token_budget.",
        before={**tools(description="Finds parcels by their sender."), "lint": {"token_budget": 15}},
        after={**tools(), "lint": {"token_budget": 15}},
    ),
    RuleRecord(
        id="client-dated",
        command="lint",
        level="compatible",
        bump="none",
        reason="A model API refused such a definition in 2025. It is not known whether it still does.",
        remedy="Keep within the limit if your users are on that API.",
        before=tools(description="Finds parcels. " * 70),
        after=tools(description="Finds parcels."),
    ),
    RuleRecord(
        id="default-unstated",
        command="lint",
        level="compatible",
        bump="none",
        reason=(
            "An optional switch, choice or limit does not state its default. If the server changes that "
            "default, no diff can detect it."
        ),
        remedy="Put the default in the schema.",
        before=with_input(limit=COUNT),
        after=with_input(limit={**COUNT, "default": 20}),
    ),
    RuleRecord(
        id="parameter-untyped",
        command="lint",
        level="compatible",
        bump="none",
        reason="The parameter has no type, so clients send numbers, booleans and objects as strings.",
        remedy="Declare the type, or a union of the types that the server takes.",
        before=with_input("weight", weight={}),
        after=with_input("weight", weight=COUNT),
    ),
    RuleRecord(
        id="output-flat",
        command="lint",
        level="compatible",
        bump="none",
        reason=(
            "The result is a single value or list. You cannot add another field to it, such as a cursor, "
            "without breaking callers."
        ),
        remedy="Return an object with named fields.",
        before=with_output(result=TEXT),
        after=with_output(status=TEXT),
    ),
    RuleRecord(
        id="output-closed",
        command="lint",
        level="compatible",
        bump="none",
        reason=(
            "The output schema forbids undeclared fields. A client that has cached this schema rejects "
            "the result as soon as the result gains a field."
        ),
        remedy="Leave additionalProperties out of output schemas.",
        before=tools(outputSchema={**object_schema(status=TEXT), "additionalProperties": False}),
        after=with_output(status=TEXT),
    ),
    RuleRecord(
        id="enum-openness-unstated",
        command="lint",
        level="compatible",
        bump="none",
        reason=(
            "Callers cannot know whether this output enum may gain values, so the first new value is a "
            "breaking change."
        ),
        remedy=(
            "If it may gain values, say so in its description and list it in policy.open_enums. If it may "
            'not, write "closed set" in its description.'
        ),
        before=with_output(status=_STATES),
        after=with_output(status={**_STATES, "description": "More values may be added."}),
    ),
    RuleRecord(
        id="permission-boundary",
        command="lint",
        level="compatible",
        bump="none",
        reason=(
            "Users allow tools by name. No name prefix separates the read-only tools from the others, so "
            "users must list each tool, and any rename breaks their list."
        ),
        remedy="Start the names of read-only tools, and of no others, with verbs such as get_ and list_.",
        before=_join_tools(tools("get_parcel", **_READS), tools("get_or_create_label")),
        after=_join_tools(tools("get_parcel", **_READS), tools("create_label")),
    ),
]
