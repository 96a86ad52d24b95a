"""The rules for changes that a person must judge, because they may or may not affect callers."""

from mcpver.findings.finding import UNDECIDED
from mcpver.findings.rules.examples import (
    COUNT,
    LABEL,
    TEXT,
    object_schema,
    server,
    tools,
    with_input,
    with_output,
)
from mcpver.findings.rules.record import RuleRecord

REVIEW_RULES = [
    RuleRecord(
        id=UNDECIDED,
        level="review",
        bump="major",
        reason=(
            "mcpver could not prove that the change is safe, and could not prove that it breaks callers. "
            "This finding fails a diff, just as a breaking change does."
        ),
        remedy="Review the change yourself, or write the constraint in a simpler form.",
        before=with_input(code={**TEXT, "pattern": r"^(\w)\1$"}),
        after=with_input(code={**TEXT, "pattern": r"^(\w)\1+$"}),
    ),
    RuleRecord(
        id="meaning-changed",
        level="review",
        bump="major",
        reason=(
            "A text that the model reads states something else than before: another default, limit, unit, "
            "format, action or result, a reversed or removed instruction, or a new restriction."
        ),
        remedy=(
            "If the behaviour changed along with the text, put the new behaviour in a new parameter or tool."
        ),
        before=with_input(price={**COUNT, "description": "Price in dollars."}),
        after=with_input(price={**COUNT, "description": "Price in cents."}),
    ),
    RuleRecord(
        id="text-rewritten",
        level="review",
        bump="major",
        reason=(
            "A description, or the server's instructions, is now about something else, or was deleted. The "
            "model may choose or call tools differently."
        ),
        remedy="Check that the model still picks the right tool.",
        before=tools(description="Find the parcels that a customer sent."),
        after=tools(description="Search shipments by route or depot."),
    ),
    RuleRecord(
        id="meaning-in-doubt",
        level="review",
        bump="minor",
        reason=(
            "Words in a text that the model reads gave way to others, and mcpver cannot tell a paraphrase "
            "from a new meaning. The guard holds such a tool."
        ),
        remedy="Read both texts. If the behaviour changed, sign it off with --bump major.",
        before=tools(description="Find the late parcels of a customer."),
        after=tools(description="Show what a customer still owes for storage."),
    ),
    RuleRecord(
        id="deprecation-announced",
        level="review",
        bump="minor",
        reason="A description, or a tool's _meta, now says that it is deprecated. Old calls still work.",
        remedy="Declare a tool's deprecation with mcpver deprecate, so that it gets a sunset and a notice.",
        before=tools(description="Find parcels."),
        after=tools(description="Deprecated. Find parcels."),
    ),
    RuleRecord(
        id="text-edited",
        level="review",
        bump="minor",
        reason=(
            "A text that the model reads was extended, shortened or reworded, or follows a change to the "
            "schema, and contradicts nothing that it stated."
        ),
        remedy="Read the word diff. The model treats added text as an instruction.",
        before=tools(description="Find parcels."),
        after=tools(description="Find parcels. Includes returns."),
    ),
    RuleRecord(
        id="text-corrected",
        level="review",
        bump="patch",
        reason="Only spelling, case or punctuation changed in a text that the model reads.",
        remedy="Glance at the word diff.",
        before=tools(description="Find parcels by adress"),
        after=tools(description="Find parcels by address."),
    ),
    RuleRecord(
        id="extras-closed",
        level="review",
        bump="minor",
        reason=(
            "The schema now restricts undeclared properties, which the old schema did not mention. Schema "
            "generators often make this change."
        ),
        remedy="Check that no caller sends undeclared properties.",
        before=with_input(city=TEXT),
        after=tools(inputSchema={**object_schema(city=TEXT), "additionalProperties": False}),
    ),
    RuleRecord(
        id="null-dropped",
        level="review",
        bump="minor",
        reason=(
            "Null is no longer allowed, although it is still the default. Schema generators often make "
            "this change."
        ),
        remedy="Check that the server still takes an explicit null.",
        before=with_input(city={"type": ["string", "null"], "default": None}),
        after=with_input(city={**TEXT, "default": None}),
    ),
    RuleRecord(
        id="required-with-default",
        level="review",
        bump="minor",
        reason=(
            "A parameter is now required, although it has a default. Schema generators often make this "
            "change."
        ),
        remedy="Check that the server still fills in the default.",
        before=with_input(limit={**COUNT, "default": 20}),
        after=with_input("limit", limit={**COUNT, "default": 20}),
    ),
    RuleRecord(
        id="default-edited",
        level="review",
        bump="minor",
        reason=(
            "A default was added, removed or reordered. This may only document what the server already "
            "did, or it may change the behaviour."
        ),
        remedy="Check that a call which omits the parameter behaves as before.",
        before=with_input(limit=COUNT),
        after=with_input(limit={**COUNT, "default": 20}),
    ),
    RuleRecord(
        id="type-lost",
        level="review",
        bump="minor",
        reason=(
            "A parameter no longer has a type. Old calls stay valid, but clients then send numbers, "
            "booleans and objects as strings."
        ),
        remedy="Declare the type, or a union of the types that the server takes.",
        before=with_input(limit=COUNT),
        after=with_input(limit={}),
    ),
    RuleRecord(
        id="client-pattern-risk",
        level="review",
        bump="minor",
        reason=(
            "Model providers are reported to refuse a whole request if one pattern uses lookaround, or "
            "has an unescaped [ in a character class."
        ),
        remedy=(
            "Escape the bracket. If a check needs lookaround, do it in the server and leave it out of the "
            "schema."
        ),
        before=with_input(code={**TEXT, "pattern": r"^[a-z\[]+$"}),
        after=with_input(code={**TEXT, "pattern": "^[a-z[]+$"}),
    ),
    RuleRecord(
        id="output-map-replaced",
        level="review",
        bump="minor",
        reason=(
            "A result that could hold any keys now declares its fields, so the keys that callers read may "
            "have been removed. This happens when an SDK starts to wrap a value in a field named result."
        ),
        remedy="Check that the server still returns the same keys.",
        before=with_output(),
        after=with_output("result", result=TEXT),
    ),
    RuleRecord(
        id="hint-strengthened",
        level="review",
        bump="minor",
        reason=(
            "The tool claims to be safer than before. Codex relies on these hints to stop asking for "
            "approval."
        ),
        remedy=(
            "Check that the claim is true, and tell users that the tool may now run without their approval."
        ),
        before=tools(),
        after=tools(annotations={"readOnlyHint": True}),
    ),
    RuleRecord(
        id="tool-exposed",
        level="review",
        bump="minor",
        reason="A tool that clients hid from the model, or from the server's app, is now offered to it.",
        remedy="Check that the new caller should have it, and that users' permission rules cover it.",
        before=tools(_meta={"ui": {"visibility": ["app"]}}),
        after=tools(),
    ),
    RuleRecord(
        id="approval-dropped",
        level="review",
        bump="minor",
        reason=(
            "Claude Code no longer requires a person to approve each call, so an allow rule now lets the "
            "tool run without approval."
        ),
        remedy="Check that the tool is safe to run without a person.",
        before=tools(_meta={"anthropic/requiresUserInteraction": True}),
        after=tools(),
    ),
    RuleRecord(
        id="capability-removed",
        level="review",
        bump="minor",
        reason="Clients that use the capability lose it.",
        remedy="Check that an SDK update did not remove it by accident.",
        before=server(capabilities={"logging": {}}),
        after=server(capabilities={}),
    ),
    RuleRecord(
        id="server-renamed",
        level="review",
        bump="minor",
        reason="Some clients show serverInfo.name to users, or store settings under it.",
        remedy="Keep the name, and put the new wording in title.",
        before=server(serverInfo={"name": "parcels"}),
        after=server(serverInfo={"name": "shipping"}),
    ),
    RuleRecord(
        id="resource-changed",
        level="review",
        bump="minor",
        reason="The same URIs still resolve, but the MIME type or a template's variable names changed.",
        remedy="Check the readers that parse the content, and the clients that ask for completions.",
        before=server(resourceTemplates=[{**LABEL, "mimeType": "image/png"}]),
        after=server(resourceTemplates=[{**LABEL, "mimeType": "application/pdf"}]),
    ),
    RuleRecord(
        id="schema-restored",
        level="review",
        bump="minor",
        reason=(
            "The old input schema was missing, or had lost its type and properties, so there is nothing "
            "to compare the new schema with."
        ),
        remedy="Compare with the last release that had a complete schema.",
        before=tools(inputSchema={}),
        after=with_input("path", path=TEXT),
    ),
]
