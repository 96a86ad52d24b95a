"""Mutates every field of a definition, and holds `diff` against what the official clients then do."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

import pytest
from helpers.build import DRAFT_4, DRAFT_7, DRAFT_2020, INTEGER, STRING, array, record, rules, text
from helpers.running import SERVERS, installed

import mcpver

pytestmark = pytest.mark.slow

REFUSAL_RULES = {"client-refuses-list", "client-drops-tool"}
CLIENTS = [
    ("mcp1", "legacy"),
    ("mcp2", "legacy"),
    ("mcp2", "modern"),
    ("ts1", "legacy"),
    ("ts2", "legacy"),
    ("ts2", "modern"),
]
COMMON = {
    "name": "parcel",
    "title": "Parcel",
    "description": "Show a parcel.",
    "icons": [{"src": "data:,", "mimeType": "image/png", "sizes": ["48x48"], "theme": "dark"}],
    "_meta": {"example.com/team": "depot"},
}
READABLE = {
    **COMMON,
    "mimeType": "text/plain",
    "annotations": {"audience": ["user"], "priority": 0.5, "lastModified": "2026-01-02T03:04:05Z"},
}
DEFINITIONS = {
    "tools": {
        **COMMON,
        "inputSchema": {
            "$schema": DRAFT_2020,
            **record(
                "id",
                id={**STRING, "x-mcp-header": "Parcel"},
                route=record(zone={**INTEGER, "x-mcp-header": "Zone"}),
                tags=array(STRING),
            ),
        },
        "outputSchema": {
            "$schema": DRAFT_7,
            **record(
                "id",
                id=text(pattern="^P", format="uuid", nullable=True),
                stops=array({"$ref": "#/$defs/Stop"}, minItems=1),
                state={"anyOf": [{"enum": ["sent"]}, {**INTEGER, "minimum": 0}]},
            ),
            "additionalProperties": False,
            "$defs": {"Stop": record(city=text(maxLength=9))},
        },
        "annotations": {
            "title": "Parcel",
            "readOnlyHint": False,
            "destructiveHint": True,
            "idempotentHint": False,
            "openWorldHint": True,
        },
        "execution": {"taskSupport": "forbidden"},
    },
    "prompts": {
        **COMMON,
        "arguments": [{"name": "id", "title": "Id", "description": "Which one.", "required": False}],
    },
    "resources": {**READABLE, "uri": "parcels://rates", "size": 10},
    "resourceTemplates": {**READABLE, "uriTemplate": "parcels://labels/{id}"},
}
MISSING = object()
VALUES = [MISSING, None, True, False, 0, 7, 1.5, "", "two words", [], ["x"], [7], {}, {"x": 7}]
PATTERNS = [
    *(
        r"^\d+\-\d+$",
        r"[\w\-]",
        r"[\w-.]",
        r"[\w.-]",
        r"\_",
        r"\/",
        r"a\ b",
        r"\\-",
        r"a{",
        r"a{,2}",
        "]",
        "[[a]",
    ),
    *(
        "(?i)a",
        "(?P<n>a)",
        r"(?<n>a)\k<n>",
        "(?<!a)b",
        "(?=a)*",
        r"\1",
        r"\Aa\Z",
        "a++",
        "[[:alpha:]]",
        "[z-a]",
    ),
    *(r"\p{L}", r"\pL", r"\p{Han}", r"\p{Script=Han}", r"\p{Alnum}", r"\p{Nothing}", r"\u{1F600}", r"\x4"),
]
# Each of these takes the place of a property, in either schema.
SUBSCHEMAS = [
    *(text(pattern=pattern) for pattern in PATTERNS),
    {"patternProperties": {r"\-": STRING}},
    {"nullable": True},
    {"nullable": False, "type": ["string", "null"]},
    {"nullable": True, "anyOf": [STRING, INTEGER]},
    {"nullable": True, "$ref": "#"},
    {"then": {"nullable": True}},
    {"if": STRING, "then": {"nullable": True}},
    {"enum": []},
    {"type": "float"},
    {"type": "number", "minimum": 0, "exclusiveMinimum": True},
    {"type": "number", "maximum": float("inf")},
    {"type": "array", "items": [STRING]},
    {"type": "array", "items": STRING, "prefixItems": [text(pattern=r"\-")]},
    {"type": "object", "$defs": {"Unused": {"nullable": True}}},
    record(id=True, nullable=STRING, pattern=STRING),
    record(a={"$id": "urn:twice", **STRING}, b={"$id": "urn:twice", **INTEGER}),
    text(id="urn:old"),
    text(required=True),
    text(formatMinimum="2026-01-01"),
    text(format="date", formatMinimum="2026-01-01"),
    text(default={"nullable": True, "x-mcp-header": 7}),
    text(description="cut \ud83d"),
    text(description="whole \U0001f4e6"),
    text(**{"$anchor": "no good"}),
    text(**{"$async": True}),
    {"$ref": "#/nowhere"},
    {"type": "number", "x-mcp-header": "Weight"},
    {"type": ["string", "null"], "x-mcp-header": "Note"},
    {"type": "boolean", "x-mcp-header": "Rush"},
    {**STRING, "x-mcp-header": "zONE"},
    {**STRING, "x-mcp-header": "Größe"},
    {"anyOf": [{**STRING, "x-mcp-header": "Note"}]},
    array({**STRING, "x-mcp-header": "Note"}),
    record(**{"x-mcp-header": STRING}),
]
OTHER_MUTATIONS = {
    "tools": [
        *(
            ((side, "properties", "more"), node)
            for side in ("inputSchema", "outputSchema")
            for node in SUBSCHEMAS
        ),
        (("inputSchema", "type"), ["object"]),
        (("inputSchema", "x-mcp-header"), "All"),
        (("outputSchema",), array(STRING)),
        (("outputSchema",), {"$ref": "#/$defs/A", "$defs": {"A": record()}}),
        (("outputSchema",), {"$schema": DRAFT_4, **record(n={"minimum": 0, "exclusiveMinimum": True})}),
        (("outputSchema", "$defs", "Stop", "properties", "city", "pattern"), r"\-"),
        (("annotations", "readOnlyHint"), "true"),
        (("annotations", "unknownHint"), None),
        (("unknown",), None),
    ],
    "resources": [
        *(
            (("uri",), uri)
            for uri in ("rates.txt", "/rates", "file:///a b", "https://", "https://a b/", "urn:a")
        ),
        *((("annotations", "lastModified"), time) for time in ("2026-01-02", "2026-01-02T03:04:05")),
    ],
}


def list_paths(value, path=()):
    members = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    for key, member in members:
        yield (*path, key)
        yield from list_paths(member, (*path, key))


def mutate(definition, path, value):
    mutant = parent = deepcopy(definition)
    for key in path[:-1]:
        parent = parent[key]
    if value is MISSING:
        del parent[path[-1]]
    else:
        parent[path[-1]] = value
    return mutant


def list_mutants():
    """Yield the key of a list, a label and a definition. The first of each list is left as it is."""
    for key, definition in DEFINITIONS.items():
        yield key, "unchanged", definition
        mutations = [(path, value) for path in list_paths(definition) for value in VALUES]
        for path, value in mutations + OTHER_MUTATIONS.get(key, []):
            label = f"{path} = {'missing' if value is MISSING else ascii(value)}"
            yield key, label, mutate(definition, path, value)


def ask_client(client, era, folder):
    python = {"mcp1": installed("mcp1/bin/python"), "mcp2": sys.executable}.get(client)
    start = [python, SERVERS / "list_client.py"] if python else ["node", SERVERS / "list_client.mjs", client]
    server = [sys.executable, SERVERS / "list_server.py", folder / "cases.json", era]
    run = subprocess.run([*start, folder / "keys.json", *server], capture_output=True, text=True, timeout=300)
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout)


@pytest.fixture(scope="module")
def trials(tmp_path_factory):
    """Each mutant, with the reason of every client that did not take it."""
    folder = tmp_path_factory.mktemp("lists")
    mutants = list(list_mutants())
    (folder / "cases.json").write_text(json.dumps([[key, mutant] for key, _, mutant in mutants]))
    (folder / "keys.json").write_text(json.dumps([key for key, _, _ in mutants]))
    with ThreadPoolExecutor() as pool:
        outcomes = dict(zip(CLIENTS, pool.map(lambda pair: ask_client(*pair, folder), CLIENTS), strict=True))
    return [
        (*mutant, {client: reasons[index] for client, reasons in outcomes.items() if reasons[index]})
        for index, mutant in enumerate(mutants)
    ]


def compare_lists(key, old, new):
    field = "resource_templates" if key == "resourceTemplates" else key
    return mcpver.compare(*(mcpver.Contract(**{"tools": (), field: tuple(side)}) for side in (old, new)))


def test_each_client_takes_the_originals_and_refuses_some_mutants(trials):
    assert [refusals for _, label, _, refusals in trials if label == "unchanged"] == [{}] * len(DEFINITIONS)
    assert {client for *_, refusals in trials for client in refusals} == set(CLIENTS)
    assert any(refusals.get(("mcp2", "modern")) == "dropped" for *_, refusals in trials)


def test_diff_fails_on_exactly_what_a_client_does_not_take(trials):
    missed, false_alarms = [], []
    for key, label, mutant, refusals in trials:
        for how, old in (("changed", [DEFINITIONS[key]]), ("added", [])):
            comparison = compare_lists(key, old, [mutant])
            if refusals and not comparison.fails():
                missed.append(f"{key} {how} {label}: {refusals}")
            if not refusals and REFUSAL_RULES.intersection(rules(comparison)):
                false_alarms.append(f"{key} {how} {label}")
    assert (missed, false_alarms) == ([], [])


def test_only_the_modern_revision_allows_any_output_root(trials):
    [(mutant, refusals)] = [(m, r) for _, _, m, r in trials if m.get("outputSchema") == array(STRING)]
    assert {era for _, era in refusals} == {"legacy"}
    for revision, fails in (("2025-11-25", True), ("2026-07-28", False)):
        old, new = (mcpver.Contract(tools=tools, protocol_version=revision) for tools in ((), (mutant,)))
        assert mcpver.compare(old, new).fails() is fails
