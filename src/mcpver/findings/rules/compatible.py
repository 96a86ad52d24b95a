"""The rules for changes that affect no working caller."""

from mcpver.findings.rules.examples import (
    COUNT,
    LABEL,
    RATES,
    TEXT,
    object_schema,
    server,
    tools,
    with_input,
    with_output,
)
from mcpver.findings.rules.record import NOTHING_TO_DO, RuleRecord

COMPATIBLE_RULES = [
    RuleRecord(
        id="tool-added",
        level="compatible",
        bump="minor",
        reason="A new tool does not affect any existing call.",
        remedy=NOTHING_TO_DO,
        before=tools(),
        after=tools("find_parcels", "print_label"),
    ),
    RuleRecord(
        id="prompt-added",
        level="compatible",
        bump="minor",
        reason="A new prompt does not affect any existing request.",
        remedy=NOTHING_TO_DO,
        before=server(prompts=[]),
        after=server(prompts=[{"name": "claim"}]),
    ),
    RuleRecord(
        id="resource-added",
        level="compatible",
        bump="minor",
        reason="A new resource or template does not affect any existing read.",
        remedy=NOTHING_TO_DO,
        before=server(resources=[]),
        after=server(resources=[RATES]),
    ),
    RuleRecord(
        id="parameter-added",
        level="compatible",
        bump="minor",
        reason="The parameter is optional, and old callers do not send it.",
        remedy=NOTHING_TO_DO,
        before=with_input(city=TEXT),
        after=with_input(city=TEXT, limit=COUNT),
    ),
    RuleRecord(
        id="input-widened",
        level="compatible",
        bump="minor",
        reason="The tool accepts more values than before, and every old call is still valid.",
        remedy=NOTHING_TO_DO,
        before=with_input(limit={**COUNT, "maximum": 50}),
        after=with_input(limit={**COUNT, "maximum": 100}),
    ),
    RuleRecord(
        id="output-field-added",
        level="compatible",
        bump="minor",
        reason="Callers still find every field that they read.",
        remedy=NOTHING_TO_DO,
        before=with_output(id=TEXT),
        after=with_output(id=TEXT, weight=COUNT),
    ),
    RuleRecord(
        id="output-schema-added",
        level="compatible",
        bump="minor",
        reason="The tool now describes its structured result, and callers lose nothing.",
        remedy=NOTHING_TO_DO,
        before=tools(),
        after=with_output(id=TEXT),
    ),
    RuleRecord(
        id="output-narrowed",
        level="compatible",
        bump="minor",
        reason="Every new result is one that callers already had to expect.",
        remedy=NOTHING_TO_DO,
        before=with_output(eta={"type": ["string", "null"]}),
        after=with_output(eta=TEXT),
    ),
    RuleRecord(
        id="open-enum-extended",
        level="compatible",
        bump="minor",
        reason=(
            "The enum was declared open, so callers expect new values. The example assumes --open-enum "
            "find_parcels/status."
        ),
        remedy=NOTHING_TO_DO,
        before=with_output(status={"enum": ["sent", "delivered"]}),
        after=with_output(status={"enum": ["sent", "delivered", "lost"]}),
    ),
    RuleRecord(
        id="hint-refined",
        level="compatible",
        bump="minor",
        reason=(
            "The tool claims to be safer, but not in a way that makes a client skip an approval. Either "
            "it is now idempotent, or it was already read-only and now sets openWorldHint to false."
        ),
        remedy=NOTHING_TO_DO,
        before=tools(),
        after=tools(annotations={"idempotentHint": True}),
    ),
    RuleRecord(
        id="capability-added",
        level="compatible",
        bump="minor",
        reason="The server, or one tool, can be used in a new way.",
        remedy=NOTHING_TO_DO,
        before=server(capabilities={}),
        after=server(capabilities={"logging": {}}),
    ),
    RuleRecord(
        id="resource-templated",
        level="compatible",
        bump="patch",
        reason="The resource or template is no longer listed, but a template matches all of its URIs.",
        remedy=NOTHING_TO_DO,
        before=server(resources=[{"uri": "parcels://labels/1", "name": "first"}], resourceTemplates=[LABEL]),
        after=server(resources=[], resourceTemplates=[LABEL]),
    ),
    RuleRecord(
        id="dialect-changed",
        level="compatible",
        bump="patch",
        reason=(
            "The $schema value changed. mcpver compares the two schemas by meaning, but each of the "
            "common $schema values has been refused by some client."
        ),
        remedy=NOTHING_TO_DO,
        before=tools(inputSchema={**object_schema(), "$schema": "http://json-schema.org/draft-07/schema#"}),
        after=tools(
            inputSchema={**object_schema(), "$schema": "https://json-schema.org/draft/2020-12/schema"}
        ),
    ),
    RuleRecord(
        id="metadata-changed",
        level="compatible",
        bump="patch",
        reason=(
            "Something changed that no call depends on. This covers titles, icons, most of _meta, "
            "whitespace, descriptions of outputs, a description where there was none, safe-integer "
            "bounds, listChanged, and a default that changes between absent, null and empty."
        ),
        remedy=NOTHING_TO_DO,
        before=tools(title="Find parcels"),
        after=tools(title="Parcel search"),
    ),
]
