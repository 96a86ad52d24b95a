"""Every verdict that mcpver can give. `explain`, the rule reference and a test derive from these."""

from typing import NamedTuple

from mcpver.model.finding import UNDECIDED, Bump, Level
from mcpver.model.json_value import Json, JsonObject


class Rule(NamedTuple):
    """`before` and `after` are contracts whose comparison gives this rule and no other."""

    id: str
    level: Level
    bump: Bump
    reason: str
    remedy: str
    before: JsonObject
    after: JsonObject


def _object(*required: str, **properties: Json) -> JsonObject:
    schema: JsonObject = {"type": "object"}
    if properties:
        schema["properties"] = properties
    return {**schema, "required": list(required)} if required else schema


def _tools(*names: str, **fields: Json) -> JsonObject:
    return {
        "tools": [{"name": name, "inputSchema": _object(), **fields} for name in names or ["find_parcels"]]
    }


def _input(*required: str, **properties: Json) -> JsonObject:
    return _tools(inputSchema=_object(*required, **properties))


def _output(*required: str, **properties: Json) -> JsonObject:
    return _tools(outputSchema=_object(*required, **properties))


def _server(**fields: Json) -> JsonObject:
    return {"tools": [], **fields}


_TEXT = {"type": "string"}
_COUNT = {"type": "integer"}
_RATES = {"uri": "parcels://rates/eu", "name": "rates"}
_LABEL = {"uriTemplate": "parcels://labels/{id}", "name": "label"}
_NOTHING_TO_DO = "Nothing to do."

_BREAKING: list[tuple[str, str, str, JsonObject, JsonObject]] = [
    (
        "tool-removed",
        "Calls to the tool fail, and permission rules that name it match nothing.",
        "Keep serving it for a while, with a description that names what to use instead.",
        _tools("find_parcels", "print_label"),
        _tools("find_parcels"),
    ),
    (
        "tool-renamed",
        "Calls to the old name fail, and a deny rule on it stops matching without a warning.",
        "Keep the old name, or tell users to update their calls and their permission rules.",
        _tools("get_parcel", description="Show where a parcel is now."),
        _tools("track_parcel", description="Show where a parcel is now."),
    ),
    (
        "tool-merged",
        "Calls to the old names fail, and a rule that names tools can no longer tell the operations apart.",
        "Keep the old tools beside the new one. Never merge a read with a write.",
        _tools("create_note", "update_note"),
        _tools("note_write", inputSchema=_object("method", method={"enum": ["create", "update"]})),
    ),
    (
        "prompt-removed",
        "Requests for the prompt fail, and its slash command disappears.",
        "Keep the prompt, or announce its removal.",
        _server(prompts=[{"name": "claim"}]),
        _server(prompts=[]),
    ),
    (
        "prompt-renamed",
        "Requests for the old name fail.",
        "Keep the old name beside the new one.",
        _server(prompts=[{"name": "claim", "description": "Draft a claim for a lost parcel."}]),
        _server(prompts=[{"name": "draft_claim", "description": "Draft a claim for a lost parcel."}]),
    ),
    (
        "resource-removed",
        "Reads of the resource, or of the template's URIs, fail.",
        "Keep it, or publish a template that matches its URI.",
        _server(resources=[_RATES]),
        _server(resources=[]),
    ),
    (
        "resource-renamed",
        "A resource or template kept its name and moved to another URI, so reads of the old one fail.",
        "Serve both URIs.",
        _server(resources=[_RATES]),
        _server(resources=[{**_RATES, "uri": "parcels://prices/eu"}]),
    ),
    (
        "parameter-removed",
        "A call that sends it is refused or, worse, runs without it. That holds for optional ones too.",
        "Keep accepting and honouring the parameter.",
        _input(city=_TEXT, limit=_COUNT),
        _input(city=_TEXT),
    ),
    (
        "parameter-renamed",
        "Scripts, and clients that cached the old schema, still send the old name.",
        "Accept both names.",
        _input("shopId", shopId=_TEXT),
        _input("shop_id", shop_id=_TEXT),
    ),
    (
        "parameter-required",
        "Calls that omit the parameter or prompt argument are refused.",
        "Make it optional, with a default that keeps the old behaviour.",
        _input(city=_TEXT),
        _input("city", city=_TEXT),
    ),
    (
        "input-narrowed",
        "Some arguments that the old schema accepted are refused.",
        "Keep accepting the old values, or put the stricter form in a new parameter.",
        _input(limit={**_COUNT, "maximum": 100}),
        _input(limit={**_COUNT, "maximum": 50}),
    ),
    (
        "format-changed",
        "An input has a new format, or an output lost the one it had. Validators may ignore formats, "
        "so there is no witness, but servers and callers parse by them.",
        "Keep the old format, and put the new one in a new property.",
        _input(since={**_TEXT, "format": "date"}),
        _input(since={**_TEXT, "format": "date-time"}),
    ),
    (
        "output-field-removed",
        "Callers that read the field find nothing. A renamed field is a removed one.",
        "Keep returning the field.",
        _output(id=_TEXT, weight=_COUNT),
        _output(id=_TEXT),
    ),
    (
        "output-field-optional",
        "Callers were promised the field, and may not get it.",
        "Keep it required.",
        _output("id", id=_TEXT),
        _output(id=_TEXT),
    ),
    (
        "output-widened",
        "A result may hold what callers were told it never would: another type, null, a new enum value.",
        "Return the new values in a new field. If callers know that an enum grows, pass --open-enum.",
        _output(status={"enum": ["sent", "delivered"]}),
        _output(status={"enum": ["sent", "delivered", "lost"]}),
    ),
    (
        "output-schema-removed",
        "Callers lose every promise about the structured result.",
        "Keep the output schema.",
        _output(id=_TEXT),
        _tools(),
    ),
    (
        "default-changed",
        "A call that omits the parameter still succeeds, and does something else.",
        "Keep the old default.",
        _input(dry_run={"type": "boolean", "default": True}),
        _input(dry_run={"type": "boolean", "default": False}),
    ),
    (
        "hint-weakened",
        "Clients approve and retry calls by these hints, and users granted permissions on their strength.",
        "Put the riskier behaviour in a new tool.",
        _tools(annotations={"readOnlyHint": True}),
        _tools(),
    ),
    (
        "task-support-narrowed",
        "A way of calling the tool, directly or as a task, is now refused.",
        'Set taskSupport to "optional".',
        _tools(),
        _tools(execution={"taskSupport": "required"}),
    ),
    (
        "schema-invalid",
        "Clients drop a tool whose schema they cannot read, and most then drop the whole list.",
        "Repair the schema at the place named. Put remote definitions under $defs.",
        _input(page=_object()),
        _input(page={"$ref": "#/$defs/Page"}),
    ),
    (
        "schema-collapsed",
        "The schema lost both its type and its properties, so a model no longer knows the parameters.",
        "Check the schema library's version: a dependency update usually does this.",
        _input(path=_TEXT),
        _tools(inputSchema={}),
    ),
    (
        "definition-invalid",
        "An entry has no name, or shares its name with another, so clients cannot tell what to call.",
        "Give each entry a name of its own.",
        _tools(),
        {"tools": _tools()["tools"] + _tools(description="Find a parcel.")["tools"]},
    ),
    (
        "client-refuses",
        "MCP allows this, but a major client or model API refuses it, often with the whole request.",
        "Use letters, digits, _ and - in names, a plain object at the root, and items on every array.",
        _input(city=_TEXT),
        _input(city=_TEXT, **{"page[size]": _COUNT}),
    ),
]

_REVIEW: list[tuple[str, Bump, str, str, JsonObject, JsonObject]] = [
    (
        UNDECIDED,
        "major",
        "mcpver could prove neither that the change is safe nor that it breaks. It fails a diff as a break does.",
        "Read the change, or write the constraint in a simpler form.",
        _input(code={**_TEXT, "pattern": r"^(\w)\1$"}),
        _input(code={**_TEXT, "pattern": r"^(\w)\1+$"}),
    ),
    (
        "meaning-changed",
        "major",
        "A number, unit, negation, identifier or opposite in a text that the model reads was replaced or removed.",
        "If the behaviour changed with the text, use a new parameter or tool for it.",
        _input(price={**_COUNT, "description": "Price in dollars."}),
        _input(price={**_COUNT, "description": "Price in cents."}),
    ),
    (
        "text-rewritten",
        "major",
        "Most of a description, or of the instructions, is gone. The model may choose or call tools differently.",
        "Check that the model still picks the right tool.",
        _tools(description="Find the parcels that a customer sent."),
        _tools(description="Search shipments by route or depot."),
    ),
    (
        "text-edited",
        "minor",
        "A text that the model reads was added to, lightly reworded, or deleted from a parameter.",
        "Read the word diff: added text is an instruction to the model.",
        _tools(description="Find parcels."),
        _tools(description="Find parcels. Includes returns."),
    ),
    (
        "text-corrected",
        "patch",
        "Only spelling, case or punctuation changed in a text that the model reads.",
        "Glance at the word diff.",
        _tools(description="Find parcels by adress"),
        _tools(description="Find parcels by address."),
    ),
    (
        "extras-closed",
        "minor",
        "The schema now restricts undeclared properties, on which it was silent. Generators often do this.",
        "Check that no caller sends undeclared properties.",
        _input(city=_TEXT),
        _tools(inputSchema={**_object(city=_TEXT), "additionalProperties": False}),
    ),
    (
        "null-dropped",
        "minor",
        "Null is no longer allowed although it is still the default. Generators often do this.",
        "Check that the server still takes an explicit null.",
        _input(city={"type": ["string", "null"], "default": None}),
        _input(city={**_TEXT, "default": None}),
    ),
    (
        "required-with-default",
        "minor",
        "A parameter is newly required although it has a default. Generators often do this.",
        "Check that the server still fills in the default.",
        _input(limit={**_COUNT, "default": 20}),
        _input("limit", limit={**_COUNT, "default": 20}),
    ),
    (
        "default-edited",
        "minor",
        "A default was added, removed or reordered. It may document what the server did, or change it.",
        "Check that a call which omits the parameter behaves as before.",
        _input(limit=_COUNT),
        _input(limit={**_COUNT, "default": 20}),
    ),
    (
        "capability-removed",
        "minor",
        "Clients that use the capability lose it.",
        "Check that it was not an accident of an SDK update.",
        _server(capabilities={"logging": {}}),
        _server(capabilities={}),
    ),
    (
        "server-renamed",
        "minor",
        "Some clients show serverInfo.name, or key settings to it.",
        "Keep the name, and put the new wording in title.",
        _server(serverInfo={"name": "parcels"}),
        _server(serverInfo={"name": "shipping"}),
    ),
    (
        "resource-changed",
        "minor",
        "The same URIs still resolve, but the MIME type or a template's variable names changed.",
        "Check the readers that parse the content, and the clients that ask for completions.",
        _server(resourceTemplates=[{**_LABEL, "mimeType": "image/png"}]),
        _server(resourceTemplates=[{**_LABEL, "mimeType": "application/pdf"}]),
    ),
    (
        "schema-restored",
        "minor",
        "The old input schema was missing or collapsed, so there is nothing to compare the new one with.",
        "Compare with the last release whose schema was whole.",
        _tools(inputSchema={}),
        _input("path", path=_TEXT),
    ),
]

_COMPATIBLE: list[tuple[str, Bump, str, JsonObject, JsonObject]] = [
    ("tool-added", "minor", "No existing call changes.", _tools(), _tools("find_parcels", "print_label")),
    (
        "prompt-added",
        "minor",
        "No existing request changes.",
        _server(prompts=[]),
        _server(prompts=[{"name": "claim"}]),
    ),
    (
        "resource-added",
        "minor",
        "A new resource or template changes no existing read.",
        _server(resources=[]),
        _server(resources=[_RATES]),
    ),
    (
        "parameter-added",
        "minor",
        "The parameter is optional, and old callers do not send it.",
        _input(city=_TEXT),
        _input(city=_TEXT, limit=_COUNT),
    ),
    (
        "input-widened",
        "minor",
        "Every old call is still valid, and more are.",
        _input(limit={**_COUNT, "maximum": 50}),
        _input(limit={**_COUNT, "maximum": 100}),
    ),
    (
        "output-field-added",
        "minor",
        "Callers still find every field that they read.",
        _output(id=_TEXT),
        _output(id=_TEXT, weight=_COUNT),
    ),
    ("output-schema-added", "minor", "The tool promises more than it did.", _tools(), _output(id=_TEXT)),
    (
        "output-narrowed",
        "minor",
        "Every new result is one that callers already had to expect.",
        _output(eta={"type": ["string", "null"]}),
        _output(eta=_TEXT),
    ),
    (
        "open-enum-extended",
        "minor",
        "The enum was declared open, here with --open-enum find_parcels/status, so callers expect new values.",
        _output(status={"enum": ["sent", "delivered"]}),
        _output(status={"enum": ["sent", "delivered", "lost"]}),
    ),
    (
        "hint-strengthened",
        "minor",
        "The tool claims to be safer than before.",
        _tools(),
        _tools(annotations={"readOnlyHint": True}),
    ),
    (
        "capability-added",
        "minor",
        "The server, or one tool, can be used in a new way.",
        _server(capabilities={}),
        _server(capabilities={"logging": {}}),
    ),
    (
        "resource-templated",
        "patch",
        "The resource is no longer listed, but a template matches its URI.",
        _server(resources=[{"uri": "parcels://labels/1", "name": "first"}], resourceTemplates=[_LABEL]),
        _server(resources=[], resourceTemplates=[_LABEL]),
    ),
    (
        "dialect-changed",
        "patch",
        "The schemas are compared by meaning, but clients have refused each of the common $schema values.",
        _tools(inputSchema={**_object(), "$schema": "http://json-schema.org/draft-07/schema#"}),
        _tools(inputSchema={**_object(), "$schema": "https://json-schema.org/draft/2020-12/schema"}),
    ),
    (
        "metadata-changed",
        "patch",
        "No call depends on it: titles, icons, _meta, whitespace, output prose, a first description, "
        "safe-integer bounds, listChanged, or a default that moves among absent, null and empty.",
        _tools(title="Find parcels"),
        _tools(title="Parcel search"),
    ),
]

RULES: dict[str, Rule] = {
    rule.id: rule
    for rule in (
        *(Rule(row[0], "breaking", "major", *row[1:]) for row in _BREAKING),
        *(Rule(row[0], "review", *row[1:]) for row in _REVIEW),
        *(Rule(row[0], "compatible", row[1], row[2], _NOTHING_TO_DO, *row[3:]) for row in _COMPATIBLE),
    )
}
