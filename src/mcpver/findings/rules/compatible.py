"""No working caller is affected. Rows are (id, bump, reason, before, after)."""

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
from mcpver.support.bump import Bump
from mcpver.support.json_value import JsonObject

COMPATIBLE_RULES: list[tuple[str, Bump, str, JsonObject, JsonObject]] = [
    ("tool-added", "minor", "No existing call changes.", tools(), tools("find_parcels", "print_label")),
    (
        "prompt-added",
        "minor",
        "No existing request changes.",
        server(prompts=[]),
        server(prompts=[{"name": "claim"}]),
    ),
    (
        "resource-added",
        "minor",
        "A new resource or template changes no existing read.",
        server(resources=[]),
        server(resources=[RATES]),
    ),
    (
        "parameter-added",
        "minor",
        "The parameter is optional, and old callers do not send it.",
        with_input(city=TEXT),
        with_input(city=TEXT, limit=COUNT),
    ),
    (
        "input-widened",
        "minor",
        "Every old call is still valid, and more are.",
        with_input(limit={**COUNT, "maximum": 50}),
        with_input(limit={**COUNT, "maximum": 100}),
    ),
    (
        "output-field-added",
        "minor",
        "Callers still find every field that they read.",
        with_output(id=TEXT),
        with_output(id=TEXT, weight=COUNT),
    ),
    ("output-schema-added", "minor", "The tool promises more than it did.", tools(), with_output(id=TEXT)),
    (
        "output-narrowed",
        "minor",
        "Every new result is one that callers already had to expect.",
        with_output(eta={"type": ["string", "null"]}),
        with_output(eta=TEXT),
    ),
    (
        "open-enum-extended",
        "minor",
        "The enum was declared open, here with --open-enum find_parcels/status, so callers expect new values.",
        with_output(status={"enum": ["sent", "delivered"]}),
        with_output(status={"enum": ["sent", "delivered", "lost"]}),
    ),
    (
        "hint-refined",
        "minor",
        "The tool claims to be safer in a way that skips no approval: it is idempotent, "
        "or it was read-only already and now has a closed world.",
        tools(),
        tools(annotations={"idempotentHint": True}),
    ),
    (
        "capability-added",
        "minor",
        "The server, or one tool, can be used in a new way.",
        server(capabilities={}),
        server(capabilities={"logging": {}}),
    ),
    (
        "resource-templated",
        "patch",
        "The resource or template is no longer listed, but a template matches all of its URIs.",
        server(resources=[{"uri": "parcels://labels/1", "name": "first"}], resourceTemplates=[LABEL]),
        server(resources=[], resourceTemplates=[LABEL]),
    ),
    (
        "dialect-changed",
        "patch",
        "The schemas are compared by meaning, but clients have refused each of the common $schema values.",
        tools(inputSchema={**object_schema(), "$schema": "http://json-schema.org/draft-07/schema#"}),
        tools(inputSchema={**object_schema(), "$schema": "https://json-schema.org/draft/2020-12/schema"}),
    ),
    (
        "metadata-changed",
        "patch",
        "No call depends on it: titles, icons, most of _meta, whitespace, output prose, a first description, "
        "safe-integer bounds, listChanged, or a default that moves among absent, null and empty.",
        tools(title="Find parcels"),
        tools(title="Parcel search"),
    ),
]
