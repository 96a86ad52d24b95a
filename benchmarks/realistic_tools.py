"""Seeded tools that look like those of a real API: nested objects, lists, $defs, unions and output schemas."""

import random
from copy import deepcopy

VERBS = ["get", "list", "create", "update", "delete", "search", "export", "archive", "assign", "approve"]
READING_VERBS = {"get", "list", "search", "export"}
NOUNS = """
    account address alert attachment batch branch budget campaign carrier channel comment contact contract coupon
    customer dashboard dataset deployment device document domain employee event expense folder incident invoice
    issue label ledger licence meeting member message milestone order parcel payment payout pipeline policy product
    project quote receipt refund region report review route schedule shipment supplier survey task team template
    ticket vehicle vendor warehouse webhook workflow
""".split()  # noqa: SIM905
STATES = ["draft", "open", "pending", "active", "paused", "closed", "failed", "archived", "expired", "held"]
SENTENCES = [
    "Use it when the user asks about a {noun} of a particular {owner}.",
    "The caller must be a member of the {owner}, or have the {other} role.",
    "Results are sorted by the time of their last change, with the newest first.",
    "A {noun} that belongs to a closed {other} is left out unless the filter names it.",
    "Each {noun} has one {owner}, and may have any number of {other} records.",
    "Amounts are in the currency of the {owner}, and include tax.",
    "If the {other} does not exist, the call fails with a not-found error.",
    "Pass the cursor of the last page to continue a long {noun} listing.",
]
# Of every ten tools, the one at this place is changed, renamed or converted. The others stay as they are.
CHANGED, RENAMED, CONVERTED = 0, 1, 2


def make_realistic_tools(count, seed=0):
    """No two tools are alike, but they share their vocabulary and some definitions, as those of one API do."""
    chance = random.Random(seed)
    names = [(verb, owner, noun) for verb in VERBS for owner in NOUNS for noun in NOUNS if owner != noun]
    return [make_tool(chance, *words) for words in chance.sample(names, count)]


def make_tool(chance, verb, owner, noun):
    other = chance.choice(NOUNS)
    sentences = [text.format(noun=noun, owner=owner, other=other) for text in chance.sample(SENTENCES, 3)]
    opening = f"{verb.capitalize()} the {noun} of a {owner}. Links expire after 30 seconds."
    return {
        "name": f"{verb}_{owner}_{noun}",
        "title": f"{verb.capitalize()} {owner} {noun}",
        "description": " ".join([opening, *sentences]),
        "inputSchema": make_input_schema(chance, owner, noun),
        "outputSchema": make_output_schema(chance, noun),
        "annotations": {"readOnlyHint": verb in READING_VERBS, "destructiveHint": verb == "delete"},
    }


def make_input_schema(chance, owner, noun):
    properties = {
        f"{owner}_id": {"type": "string", "description": f"The identifier of the {owner}."},
        "limit": {"type": "integer", "minimum": 1, "maximum": chance.randrange(100, 1000), "default": 20},
        "timeout_seconds": {"type": "integer", "minimum": 1, "description": "How long to wait, in seconds."},
        "filter": {"$ref": "#/$defs/Filter", "description": f"Which {noun} records to include."},
        "lines": {"type": "array", "items": {"$ref": "#/$defs/Line"}, "maxItems": 50},
        "notify": {
            "oneOf": [make_variant(chance, kind) for kind in chance.sample(NOUNS, chance.randint(2, 4))]
        },
    }
    definitions = {
        "Filter": make_object(
            chance, state={"type": "string", "enum": chance.sample(STATES, 4)}, created=make_period()
        ),
        "Line": make_object(
            chance, quantity={"type": "integer", "minimum": 0}, price={"$ref": "#/$defs/Money"}
        ),
        "Money": make_money(),
    }
    return {"type": "object", "properties": properties, "required": [f"{owner}_id"], "$defs": definitions}


def make_output_schema(chance, noun):
    record = make_object(
        chance,
        id={"type": "string", "description": f"The identifier of the {noun}."},
        total={"$ref": "#/$defs/Money"},
        history={"type": "array", "items": make_object(chance, at={"type": "string", "format": "date-time"})},
    )
    return {
        "type": "object",
        "properties": {
            "items": {"type": "array", "items": {"$ref": "#/$defs/Record"}},
            "next_cursor": {"anyOf": [{"type": "string"}, {"type": "null"}]},
        },
        "required": ["items"],
        "$defs": {"Record": record | {"required": ["id", "total"]}, "Money": make_money()},
    }


def make_object(chance, **properties):
    """An object with these properties, and up to three more."""
    more = dict(make_field(chance, noun) for noun in chance.sample(NOUNS, chance.randint(1, 3)))
    return {"type": "object", "properties": properties | more}


def make_field(chance, noun):
    return chance.choice(
        [
            (f"{noun}_name", {"type": "string", "maxLength": 200, "description": f"The name of the {noun}."}),
            (f"{noun}_code", {"type": "string", "pattern": "^[A-Z]{3}-[0-9]{4}$"}),
            (f"{noun}_note", {"anyOf": [{"type": "string"}, {"type": "null"}], "default": None}),
            (f"{noun}_tags", {"type": "array", "items": {"type": "string"}, "uniqueItems": True}),
            (f"has_{noun}", {"type": "boolean", "description": f"Whether it has a {noun}."}),
        ]
    )


def make_variant(chance, kind):
    variant = make_object(chance, kind={"const": kind}, target={"type": "string"})
    return variant | {"required": ["kind", "target"], "additionalProperties": False}


def make_period():
    return {
        "type": "object",
        "properties": {end: {"type": "string", "format": "date"} for end in ("from", "to")},
    }


def make_money():
    properties = {"amount": {"type": "number"}, "currency": {"type": "string", "enum": ["EUR", "GBP", "USD"]}}
    return {"type": "object", "properties": properties, "required": ["amount", "currency"]}


def make_next_release(tools):
    """A copy in which a tenth of the tools are changed, a tenth are renamed, and a tenth need a conversion."""
    tools = deepcopy(tools)
    for turn, tool in enumerate(tools[CHANGED::10]):
        change_tool(tool, turn)
    for tool in tools[RENAMED::10]:
        tool["name"] += "_record"
    for tool in tools[CONVERTED::10]:
        properties = tool["inputSchema"]["properties"]
        del properties["timeout_seconds"]
        description = "How long to wait, in milliseconds."
        properties["timeout_ms"] = {"type": "integer", "minimum": 1000, "description": description}
    return tools


def change_tool(tool, turn):
    properties, definitions = tool["inputSchema"]["properties"], tool["inputSchema"]["$defs"]
    match turn % 7:
        case 0:
            properties["limit"]["maximum"] = 50
        case 1:
            definitions["Filter"]["properties"]["state"]["enum"].pop()
        case 2:
            tool["description"] = tool["description"].replace("30 seconds", "30 minutes")
        case 3:
            definitions["Line"]["required"] = ["quantity"]
        case 4:
            properties["notify"]["oneOf"].pop()
        case 5:
            tool["outputSchema"]["$defs"]["Record"]["required"].remove("total")
        case 6:
            definitions["Filter"]["properties"]["is_starred"] = {"type": "boolean"}


def make_arguments(tool, number):
    """Valid arguments, which differ with the number."""
    schema = tool["inputSchema"]
    states = schema["$defs"]["Filter"]["properties"]["state"]["enum"]
    kinds = [variant["properties"]["kind"]["const"] for variant in schema["properties"]["notify"]["oneOf"]]
    return {
        schema["required"][0]: f"id-{number}",
        "limit": number % 100 + 1,
        "timeout_seconds": 30,
        "filter": {"state": states[number % len(states)], "created": {"from": "2026-01-01"}},
        "lines": [{"quantity": number, "price": {"amount": 9.5, "currency": "EUR"}}],
        "notify": {"kind": kinds[number % len(kinds)], "target": "ops"},
    }
