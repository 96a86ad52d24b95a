"""The rules for changes that make a working caller fail, or get a different result."""

from mcpver.findings.rules.examples import (
    COUNT,
    RATES,
    TEXT,
    object_schema,
    server,
    tools,
    with_input,
    with_output,
)
from mcpver.findings.rules.record import RuleRecord

_IN_A_HEADER = {**TEXT, "x-mcp-header": "Zone"}

BREAKING_RULES = [
    RuleRecord(
        id="tool-removed",
        level="breaking",
        bump="major",
        reason="Calls to the tool fail, and permission rules that name it match nothing.",
        remedy="Keep serving the tool for a while, with a description that says what to use instead.",
        before=tools("find_parcels", "print_label"),
        after=tools("find_parcels"),
    ),
    RuleRecord(
        id="tool-renamed",
        level="breaking",
        bump="major",
        reason="Calls to the old name fail, and a deny rule on it stops matching without a warning.",
        remedy="Keep the old name, or tell users to update their calls and their permission rules.",
        before=tools("get_parcel", description="Show where a parcel is now."),
        after=tools("track_parcel", description="Show where a parcel is now."),
    ),
    RuleRecord(
        id="tool-merged",
        level="breaking",
        bump="major",
        reason=(
            "Calls to the old names fail, and permission rules can no longer tell the merged operations "
            "apart."
        ),
        remedy=(
            "Keep the old tools beside the new one. Never merge a tool that only reads with a tool that "
            "writes."
        ),
        before=tools("create_note", "update_note"),
        after=tools("note_write", inputSchema=object_schema("method", method={"enum": ["create", "update"]})),
    ),
    RuleRecord(
        id="tool-split",
        level="breaking",
        bump="major",
        reason=(
            "Some or all calls of the tool now belong to other tools, and permission rules on its name do "
            "not cover those."
        ),
        remedy="Keep the old tool beside its parts, or declare each part with mcpver rename --when.",
        before=tools("manage_note", inputSchema=object_schema("action", action={"enum": ["add", "remove"]})),
        after=tools("add_note", "remove_note"),
    ),
    RuleRecord(
        id="prompt-removed",
        level="breaking",
        bump="major",
        reason="Requests for the prompt fail, and its slash command disappears.",
        remedy="Keep the prompt, or announce its removal.",
        before=server(prompts=[{"name": "claim"}]),
        after=server(prompts=[]),
    ),
    RuleRecord(
        id="prompt-renamed",
        level="breaking",
        bump="major",
        reason="Requests for the old name fail.",
        remedy="Keep the old name beside the new one.",
        before=server(prompts=[{"name": "claim", "description": "Draft a claim for a lost parcel."}]),
        after=server(prompts=[{"name": "draft_claim", "description": "Draft a claim for a lost parcel."}]),
    ),
    RuleRecord(
        id="resource-removed",
        level="breaking",
        bump="major",
        reason="Reading the resource fails. For a template, reading any of its URIs fails.",
        remedy="Keep the resource, or publish a template that matches its URI.",
        before=server(resources=[RATES]),
        after=server(resources=[]),
    ),
    RuleRecord(
        id="resource-renamed",
        level="breaking",
        bump="major",
        reason="A resource or template kept its name and moved to another URI, so reads of the old one fail.",
        remedy="Serve both URIs.",
        before=server(resources=[RATES]),
        after=server(resources=[{**RATES, "uri": "parcels://prices/eu"}]),
    ),
    RuleRecord(
        id="parameter-removed",
        level="breaking",
        bump="major",
        reason=(
            "A call that sends the parameter is refused or, worse, runs as if it had not been sent. This "
            "applies to optional parameters too."
        ),
        remedy="Keep accepting and honouring the parameter.",
        before=with_input(city=TEXT, limit=COUNT),
        after=with_input(city=TEXT),
    ),
    RuleRecord(
        id="parameter-renamed",
        level="breaking",
        bump="major",
        reason="Scripts, and clients that cached the old schema, still send the old name.",
        remedy="Accept both names.",
        before=with_input("shopId", shopId=TEXT),
        after=with_input("shop_id", shop_id=TEXT),
    ),
    RuleRecord(
        id="parameter-required",
        level="breaking",
        bump="major",
        reason="Calls that omit the parameter or prompt argument are refused.",
        remedy="Make it optional, with a default that keeps the old behaviour.",
        before=with_input(city=TEXT),
        after=with_input("city", city=TEXT),
    ),
    RuleRecord(
        id="input-narrowed",
        level="breaking",
        bump="major",
        reason="Some arguments that the old schema accepted are refused.",
        remedy="Keep accepting the old values, or put the stricter form in a new parameter.",
        before=with_input(limit={**COUNT, "maximum": 100}),
        after=with_input(limit={**COUNT, "maximum": 50}),
    ),
    RuleRecord(
        id="format-changed",
        level="breaking",
        bump="major",
        reason=(
            "An input has a new format, an output lost its format, or a content encoding was replaced. "
            "Servers and callers rely on these to parse values. The finding has no witness, because "
            "validators may ignore them."
        ),
        remedy="Keep the old format, and put the new one in a new property.",
        before=with_input(since={**TEXT, "format": "date"}),
        after=with_input(since={**TEXT, "format": "date-time"}),
    ),
    RuleRecord(
        id="output-field-removed",
        level="breaking",
        bump="major",
        reason="Callers that read the field find nothing. A renamed field counts as a removed field.",
        remedy="Keep returning the field.",
        before=with_output(id=TEXT, weight=COUNT),
        after=with_output(id=TEXT),
    ),
    RuleRecord(
        id="output-field-optional",
        level="breaking",
        bump="major",
        reason="The old schema promised that the field is always present, and a result may now omit it.",
        remedy="Keep it required.",
        before=with_output("id", id=TEXT),
        after=with_output(id=TEXT),
    ),
    RuleRecord(
        id="output-widened",
        level="breaking",
        bump="major",
        reason=(
            "A result may now hold a value that the old schema ruled out, such as another type, null or a "
            "new enum value."
        ),
        remedy=(
            "Return the new values in a new field. If callers already expect the enum to gain values, "
            "pass --open-enum."
        ),
        before=with_output(status={"enum": ["sent", "delivered"]}),
        after=with_output(status={"enum": ["sent", "delivered", "lost"]}),
    ),
    RuleRecord(
        id="output-schema-removed",
        level="breaking",
        bump="major",
        reason="Callers no longer have any guarantee about what the structured result holds.",
        remedy="Keep the output schema.",
        before=with_output(id=TEXT),
        after=tools(),
    ),
    RuleRecord(
        id="default-changed",
        level="breaking",
        bump="major",
        reason="A call that omits the parameter still succeeds, but it now behaves differently.",
        remedy="Keep the old default.",
        before=with_input(dry_run={"type": "boolean", "default": True}),
        after=with_input(dry_run={"type": "boolean", "default": False}),
    ),
    RuleRecord(
        id="hint-weakened",
        level="breaking",
        bump="major",
        reason=(
            "The tool's hints now describe it as riskier. Clients use the hints to approve and retry "
            "calls, and users granted permissions based on the old hints."
        ),
        remedy="Put the riskier behaviour in a new tool.",
        before=tools(annotations={"readOnlyHint": True}),
        after=tools(),
    ),
    RuleRecord(
        id="task-support-narrowed",
        level="breaking",
        bump="major",
        reason="The tool now refuses one way of calling it: either directly or as a task.",
        remedy='Set taskSupport to "optional".',
        before=tools(),
        after=tools(execution={"taskSupport": "required"}),
    ),
    RuleRecord(
        id="schema-invalid",
        level="breaking",
        bump="major",
        reason=(
            "Clients drop a tool whose schema they cannot read, and most of them drop the whole tool list."
        ),
        remedy="Fix the schema at the place that the finding names. Copy remote definitions into $defs.",
        before=with_input(page=object_schema()),
        after=with_input(page={"$ref": "#/$defs/Page"}),
    ),
    RuleRecord(
        id="schema-collapsed",
        level="breaking",
        bump="major",
        reason="The schema lost both its type and its properties, so a model no longer knows the parameters.",
        remedy="Check the version of your schema library. A dependency update is the usual cause.",
        before=with_input(path=TEXT),
        after=tools(inputSchema={}),
    ),
    RuleRecord(
        id="definition-invalid",
        level="breaking",
        bump="major",
        reason="An entry has no name, or shares its name with another, so clients cannot tell what to call.",
        remedy="Give each entry a unique name.",
        before=tools(),
        after={"tools": tools()["tools"] + tools(description="Find a parcel.")["tools"]},
    ),
    RuleRecord(
        id="client-refuses",
        level="breaking",
        bump="major",
        reason=(
            "MCP allows this definition, but a major client or model API refuses it, and often refuses "
            "the whole request."
        ),
        remedy=(
            "Use only letters, digits, _ and - in names. Make the root of the schema a plain object, and "
            "give every array an items schema."
        ),
        before=with_input(city=TEXT),
        after=with_input(city=TEXT, **{"page[size]": COUNT}),
    ),
    RuleRecord(
        id="client-refuses-list",
        level="breaking",
        bump="major",
        reason=(
            "An official TypeScript or Python client cannot read this definition, so it lists nothing at all."
        ),
        remedy=(
            "Fix the field that the finding names. Leave a field out instead of sending null, and write "
            "{} instead of true as a schema."
        ),
        before=tools(),
        after=tools(annotations=None),
    ),
    RuleRecord(
        id="client-drops-tool",
        level="breaking",
        bump="major",
        reason="The specification makes clients drop a tool whose x-mcp-header is invalid.",
        remedy=(
            "Put x-mcp-header directly on a string, integer or boolean parameter, and give it a unique "
            "header name."
        ),
        before=with_input(zone=_IN_A_HEADER),
        after=tools(
            inputSchema={**object_schema(zone={"$ref": "#/$defs/Zone"}), "$defs": {"Zone": _IN_A_HEADER}}
        ),
    ),
    RuleRecord(
        id="tool-hidden",
        level="breaking",
        bump="major",
        reason=(
            "The tool is still listed, but clients no longer offer it to the model, or to the server's app."
        ),
        remedy="Keep the model or the app in _meta.ui.visibility, or announce the change as a removal.",
        before=tools(),
        after=tools(_meta={"ui": {"visibility": ["app"]}}),
    ),
    RuleRecord(
        id="approval-forced",
        level="breaking",
        bump="major",
        reason="Claude Code now asks a person before each call, and refuses the call when it runs headless.",
        remedy="Put the behaviour that needs a person's approval in a new tool.",
        before=tools(),
        after=tools(_meta={"anthropic/requiresUserInteraction": True}),
    ),
]
