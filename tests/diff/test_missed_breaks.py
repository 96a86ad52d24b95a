"""Changes that leave every old call valid, and still fail a client or weaken its checks."""

import pytest
from helpers.build import (
    BOOLEAN,
    INTEGER,
    NULL,
    NUMBER,
    STRING,
    array,
    at_x,
    closed,
    compare_tools,
    count,
    mapping,
    record,
    rules,
    schema_findings,
    text,
    tool,
)

import mcpver
from mcpver.config.tables import LintConfig
from mcpver.lint.contracts import lint_contract
from mcpver.protocol.client_views import merge_views
from mcpver.protocol.contract import ClientKind

ABOUT = "Show where a parcel is now."
APP_ONLY = {"ui": {"visibility": ["app"]}}
FORCED = {"anthropic/requiresUserInteraction": True}
READ_ONLY = {"readOnlyHint": True}


def serious_rules(findings):
    return rules([f for f in getattr(findings, "findings", findings) if f.level != "compatible"])


def lint(definition, **settings):
    return lint_contract(mcpver.Contract(tools=(definition,)), "shop", LintConfig(**settings)).comparison


@pytest.mark.parametrize(
    ("fields", "rule"),
    [
        ({"annotations": None}, "client-refuses-list"),
        ({"outputSchema": None}, "client-refuses-list"),
        ({"outputSchema": array(STRING)}, "client-refuses-list"),
        ({"outputSchema": record(a=text(pattern=r"\d\-\d"))}, "client-refuses-list"),
        ({"schema": record(data=True)}, "client-refuses-list"),
        ({"schema": record(kg={**NUMBER, "x-mcp-header": "Kg"})}, "client-drops-tool"),
        ({"schema": record(zone={**STRING, "x-mcp-header": "The zone"})}, "client-drops-tool"),
        ({"schema": record(cc=text(pattern=r"^(?!\.)\S+$"))}, "client-pattern-risk"),
        ({"schema": record(cc=array(text(pattern=r"(?<=a)b")))}, "client-pattern-risk"),
        ({"schema": record(cc=text(pattern=r"^[a-z[\]]+$"))}, "client-pattern-risk"),
    ],
)
def test_a_fault_is_reported_where_it_is_new_and_by_lint(fields, rule):
    sound, faulty = tool("get_parcel", ABOUT), tool("get_parcel", ABOUT, **fields)
    renamed = {**faulty, "name": "track_parcel"}
    assert serious_rules(compare_tools([sound], [faulty])) == [rule]
    assert serious_rules(compare_tools([], [faulty])) == [rule]
    assert serious_rules(compare_tools([sound], [renamed])) == [rule, "tool-renamed"]
    assert rules(compare_tools([faulty], [{**faulty, "title": "Parcel"}])) == ["metadata-changed"]
    assert rules(compare_tools([faulty], [renamed])) == ["tool-renamed"]
    assert serious_rules(lint(faulty)) == [rule]


def test_a_second_fault_is_new_and_one_that_moved_is_not():
    [finding] = [f for f in schema_findings(record(a=True), record(a=True, b=True)) if f.level == "breaking"]
    assert finding.message.startswith("inputSchema/properties/b is true, and must be an object")
    moved = schema_findings(record(user_id=True), record(userId=True))
    assert rules(moved) == ["parameter-renamed"]


def test_an_invalid_schema_is_reported_once():
    assert rules(schema_findings(record(a=STRING), record(a=7))) == ["schema-invalid"]


@pytest.mark.parametrize("pattern", [r"\(?=a\)", r"[(?!]", r"(?<year>\d+)", r"[\[\]]", r"[a]\[[b]"])
def test_a_pattern_that_only_looks_risky(pattern):
    assert rules(schema_findings(record(), record(a=text(pattern=pattern)))) == ["parameter-added"]


def test_lint_allows_any_output_root_only_in_the_modern_revision():
    def lint_under(revision):
        contract = mcpver.Contract(tools=(tool(outputSchema=array(STRING)),), protocol_version=revision)
        return serious_rules(lint_contract(contract, "shop", LintConfig()).comparison)

    assert (lint_under("2025-11-25"), lint_under("2026-07-28")) == (["client-refuses-list"], [])


def test_lint_checks_what_legacy_clients_get():
    def lint_serving(legacy_output):
        modern = mcpver.Contract(tools=(tool(outputSchema=array(STRING)),), protocol_version="2026-07-28")
        legacy = mcpver.Contract(tools=(tool(outputSchema=legacy_output),), protocol_version="2025-11-25")
        contract = merge_views({ClientKind("modern", False): modern, ClientKind("legacy", False): legacy})
        return serious_rules(lint_contract(contract, "shop", LintConfig()).comparison)

    assert lint_serving(array(STRING)) == ["client-refuses-list"]
    assert lint_serving(record(result=array(STRING))) == []


def test_lint_reads_prompts_and_resources():
    prompt = {"name": "claim", "arguments": [{"name": "id", "required": "yes"}]}
    contract = mcpver.Contract(tools=(), prompts=(prompt,), resources=({"uri": "parcels://rates"},))
    findings = lint_contract(contract, "shop", LintConfig()).comparison.findings
    assert [(f.rule, f.kind, f.message.split()[0]) for f in findings] == [
        ("client-refuses-list", "prompt", "arguments/0/required"),
        ("client-refuses-list", "resource", "name"),
    ]


def test_a_list_of_types_matters_only_to_gemini_parameters():
    definition = tool(schema=record(tags={"type": ["array", "null"], "items": STRING}))
    [finding] = lint(definition, clients=("gemini-parameters",)).findings
    assert (finding.rule, "list of types" in finding.message) == ("client-risk", True)
    assert lint(definition).findings == ()


@pytest.mark.parametrize(
    ("old", "new", "forward", "backward"),
    [
        ({}, APP_ONLY, ["tool-hidden"], ["tool-exposed"]),
        ({}, {"ui": {"visibility": ["model"]}}, ["tool-hidden"], ["tool-exposed"]),
        ({}, FORCED, ["approval-forced"], ["approval-dropped"]),
        (dict.fromkeys(FORCED, False), FORCED, ["approval-forced"], ["approval-dropped"]),
        (
            {},
            {**FORCED, "a": 1},
            ["approval-forced", "metadata-changed"],
            ["approval-dropped", "metadata-changed"],
        ),
        ({}, {"ui": {"visibility": ["app", "model"]}}, ["metadata-changed"], ["metadata-changed"]),
    ],
)
def test_meta_that_hides_a_tool_or_forces_a_prompt(old, new, forward, backward):
    before, after = [tool(_meta=old)], [tool(_meta=new)]
    assert rules(compare_tools(before, after)) == forward
    assert rules(compare_tools(after, before)) == backward


@pytest.mark.parametrize(
    ("old", "new", "level"),
    [
        ({}, READ_ONLY, "review"),
        ({}, {"destructiveHint": False}, "review"),
        ({"destructiveHint": False}, {"destructiveHint": False, "openWorldHint": False}, "review"),
        ({**READ_ONLY, "destructiveHint": True}, READ_ONLY, "review"),
        ({}, {"idempotentHint": True}, "compatible"),
        (READ_ONLY, {**READ_ONLY, "openWorldHint": False}, "compatible"),
    ],
)
def test_a_safer_hint_needs_review_where_it_can_skip_an_approval(old, new, level):
    [finding] = compare_tools([tool(annotations=old)], [tool(annotations=new)]).findings
    assert (finding.rule, finding.level) == (
        "hint-strengthened" if level == "review" else "hint-refined",
        level,
    )


@pytest.mark.parametrize(
    ("old", "new", "path"),
    [
        (INTEGER, {}, "/x"),
        (count(minimum=1), {"minimum": 1}, "/x"),
        ({"anyOf": [BOOLEAN, NULL]}, {"anyOf": [{}, NULL]}, "/x"),
        ({"enum": [1, 2]}, {}, "/x"),
        (record(a=STRING), {"properties": {"a": STRING}}, "/x"),
        (array(STRING), {"items": STRING}, "/x"),
        (record(a=NUMBER), record(a=True), "/x/a"),
        (array(INTEGER), array({}), "/x/*"),
    ],
)
def test_a_parameter_that_loses_its_type(old, new, path):
    [finding] = at_x(old, new)
    assert (finding.rule, finding.level, finding.path) == ("type-lost", "review", path)


def test_a_wider_type_is_not_a_lost_one():
    assert rules(at_x(INTEGER, {"type": ["integer", "string"]})) == ["input-widened"]
    assert rules(at_x({"minimum": 2}, {"minimum": 1})) == ["input-widened"]
    assert rules(lint(tool(schema=record("a", "b", a={}, b=mapping({}))))) == ["parameter-untyped"]


@pytest.mark.parametrize("old", [{"type": "object"}, mapping(True), mapping(STRING)])
@pytest.mark.parametrize(
    "new", [record("result", result=STRING), {**record(result=STRING), "additionalProperties": STRING}]
)
def test_an_open_result_that_becomes_a_wrapper(old, new):
    assert serious_rules(schema_findings(old, new, "output")) == ["output-map-replaced"]
    assert serious_rules(at_x(old, new, "output")) == ["output-map-replaced"]


def test_a_result_that_only_gains_a_field_is_compatible():
    still_open = {**record(id=STRING), "additionalProperties": True}
    assert rules(schema_findings(mapping(True), still_open, "output")) == ["output-field-added"]
    assert rules(schema_findings(closed(), closed(result=STRING), "output")) == ["output-field-added"]


@pytest.mark.parametrize(
    ("new", "rule", "message"),
    [
        ("title,id,state", "default-edited", "x: default reordered"),
        ("state, title, id", "default-edited", "x: default reordered"),
        ("id,state", "default-changed", 'x: default changed from "id,state,title" to "id,state"'),
    ],
)
def test_a_default_that_is_a_comma_separated_list(new, rule, message):
    [finding] = at_x(text(default="id,state,title"), text(default=new))
    assert (finding.rule, finding.message) == (rule, message)


@pytest.mark.parametrize(
    ("old", "new", "fingerprint"),
    [
        (
            tool(schema=record(x=text(default="a,b"))),
            tool(schema=record(x=text(default="b,a"))),
            "c32f6b2843fa02f664547942a80f8697",
        ),
        (tool(schema=record(x=INTEGER)), tool(schema=record(x={})), "f6db65f86626c31c05ce200b3311dddf"),
        (tool(), tool(annotations=READ_ONLY), "bcac77f95f9cf50ff8c4c12fb14be5bd"),
        (tool(), tool(annotations={"idempotentHint": True}), "caf1443823278db9365653125659032e"),
    ],
)
def test_a_finding_under_a_new_rule_keeps_the_fingerprint_that_sign_offs_name(old, new, fingerprint):
    assert [finding.fingerprint for finding in compare_tools([old], [new]).findings] == [fingerprint]
