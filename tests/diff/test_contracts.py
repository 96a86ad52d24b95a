"""Verdicts on everything but schemas and wording; and fingerprints."""

import pytest
from helpers.build import INTEGER, STRING, compare_tools, record, rules, tool

import mcpver

READ_ONLY = {"readOnlyHint": True}


def compare(old, new):
    return mcpver.compare(*(mcpver.Contract(tools=(), **parts) for parts in (old, new)))


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ({"destructiveHint": False}, {}, ["hint-weakened"]),
        ({"idempotentHint": True}, {"idempotentHint": False}, ["hint-weakened"]),
        ({**READ_ONLY, "openWorldHint": False}, READ_ONLY, ["hint-weakened"]),
        ({**READ_ONLY, "destructiveHint": False, "idempotentHint": True}, {}, ["hint-weakened"]),
        ({**READ_ONLY, "destructiveHint": False}, {**READ_ONLY, "destructiveHint": True}, []),
        ({"idempotentHint": True}, READ_ONLY, ["hint-strengthened"]),
        (
            None,
            {"readOnlyHint": False, "destructiveHint": True, "idempotentHint": False, "openWorldHint": True},
            [],
        ),
    ],
)
def test_hints(old, new, expected):
    assert rules(compare_tools([tool(annotations=old)], [tool(annotations=new)])) == expected


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (None, "forbidden", []),
        (None, "optional", ["capability-added"]),
        ("optional", None, ["task-support-narrowed"]),
    ],
)
def test_task_support(old, new, expected):
    before, after = ([tool(execution={"taskSupport": value} if value else {})] for value in (old, new))
    assert rules(compare_tools(before, after)) == expected


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        ([], ["parameter-removed"]),
        ([{"name": "topic", "required": True, "description": "In words."}], ["parameter-required"]),
        ([{"name": "topic", "required": False, "description": "In words."}], []),
        ([{"name": "topic", "description": "In words."}, {"name": "tone[0]"}], ["parameter-added"]),
        ([{"name": "topic", "description": "In tokens."}], ["meaning-changed"]),
    ],
)
def test_prompt_arguments(new, expected):
    old = [{"name": "topic", "description": "In words."}]
    comparison = compare(*({"prompts": ({"name": "p", "arguments": arguments},)} for arguments in (old, new)))
    assert rules(comparison) == expected
    assert {finding.kind for finding in comparison.findings} <= {"prompt"}


@pytest.mark.parametrize(
    ("template", "matches"),
    [
        ("files://docs/{folder}/{name}", True),
        ("files://docs/{+path}", True),
        ("files://docs{/path*}", True),
        ("files://docs/a/{name}.txt{?rev}", True),
        ("files://docs/{name}", False),
        ("files://other/{+path}", False),
    ],
)
def test_a_removed_resource_that_a_template_may_match(template, matches):
    templates = ({"uriTemplate": template, "name": "any"},)
    old = {"resources": ({"uri": "files://docs/a/b.txt", "name": "b"},), "resource_templates": templates}
    assert rules(compare(old, {**old, "resources": ()})) == [
        "resource-templated" if matches else "resource-removed"
    ]


@pytest.mark.parametrize(
    ("narrow", "wide"),
    [("a://{id}", "a://{id}{?fields}"), ("a://{path}", "a://{+path}"), ("a://b{?x}", "a://b{?y,x}")],
)
def test_a_template_may_be_widened_but_not_narrowed(narrow, wide):
    old, new = ({"resource_templates": ({"uriTemplate": uri, "name": "a"},)} for uri in (narrow, wide))
    assert (compare(old, new).bump, compare(new, old).bump) == ("minor", "major")


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ({"tools": {"listChanged": True}}, {"tools": {}}, ["metadata-changed"]),
        ({"tools": {"listChanged": False}, "experimental": {}}, {"tools": {}}, []),
        ({"resources": {"subscribe": True}}, {"resources": {"subscribe": False}}, ["capability-removed"]),
        ({"extensions": {"com.example/x": {}}}, {}, ["capability-removed"]),
    ],
)
def test_capabilities(old, new, expected):
    assert rules(compare({"capabilities": old}, {"capabilities": new})) == expected


def test_one_cause_is_reported_once():
    old = {"capabilities": {"prompts": {}}, "prompts": ({"name": "p", "arguments": [{"name": "a"}]},)}
    assert rules(compare(old, {"capabilities": {}, "prompts": ()})) == ["prompt-removed"]


def test_the_servers_own_version_is_not_trusted():
    assert compare(*({"server_info": {"name": "s", "version": version}} for version in "12")).bump == "none"


@pytest.mark.parametrize(
    ("old", "new", "rule"),
    [("", "Be brief.", "text-edited"), ("Do retry.", "Do not retry.", "meaning-changed")],
)
def test_instructions(old, new, rule):
    assert rules(compare({"instructions": old}, {"instructions": new})) == [rule]


def test_a_fingerprint_names_the_exact_change():
    def fingerprint(maximum, name="t", **others):
        old, new = (
            [tool(name, schema=record(n={**INTEGER, "maximum": m}, **others))] for m in (100, maximum)
        )
        return compare_tools(old, new).findings[0].fingerprint

    # Sign-offs are stored under this value, so it must not drift.
    assert fingerprint(50) == fingerprint(50.0, unrelated=STRING) == "866eec27ee5094a65ffe33a2570d0226"
    assert len({fingerprint(50), fingerprint(40), fingerprint(50, "u")}) == 3
