"""Ways in which real servers broke their users, and real diff tools failed theirs.

Those of capture (a server that no longer starts, a banner, a long line, a repeated cursor, a shutdown that
hangs) are in test_stdio.py.
"""

import pytest
from helpers.build import (
    DRAFT_7,
    DRAFT_2020,
    INTEGER,
    NULL,
    STRING,
    array,
    closed,
    compare_tools,
    record,
    rules,
    schema_findings,
    tool,
)

import mcpver

COLOURS = {"enum": ["red", "green"]}


def test_a_rename_with_other_parameters_and_no_descriptions():
    old = tool("get-recipe", schema=record(id=STRING, subject=STRING))
    new = tool("query-recipe", schema=record(recipeId=STRING, question=STRING))
    comparison = compare_tools([old], [new])
    assert (comparison.bump, [rename.new for rename in comparison.renames]) == ("major", ["query-recipe"])


def test_tools_folded_into_one_with_a_method_argument():
    merged = tool("card_write", schema=record("method", method={"enum": ["create", "update"]}))
    renames = compare_tools([tool("create_card"), tool("update_card")], [merged]).renames
    assert [(r.merge, r.constants) for r in renames] == [
        (True, {"method": "create"}),
        (True, {"method": "update"}),
    ]


def test_parameters_in_another_case():
    [finding] = schema_findings(closed("orderId", orderId=STRING), closed("order_id", order_id=STRING))
    assert (finding.rule, finding.witness.kind) == ("parameter-renamed", "rejected")


@pytest.mark.parametrize(
    "new",
    [
        {
            **record(body=STRING, tags=array(STRING), icon=STRING),
            "anyOf": [{"required": ["body"]}, {"required": ["icon"]}],
        },
        record("body", body=STRING, tags=array(STRING), **{"filter[year]": INTEGER}),
        record("body", body=STRING, tags={"type": "array"}),
    ],
    ids=["root anyOf", "brackets in a name", "array without items"],
)
def test_old_calls_stay_valid_but_a_client_refuses(new):
    findings = schema_findings(record("body", body=STRING, tags=array(STRING)), new)
    assert [finding.rule for finding in findings if finding.level != "compatible"] == ["client-refuses"]
    assert rules(schema_findings(new, {**new, "title": "Again"})) == ["metadata-changed"]


@pytest.mark.parametrize("name", ["build_vue.js_app", "x" * 65])
def test_a_new_tool_with_a_name_that_clients_refuse(name):
    assert rules(compare_tools([], [tool(name)])) == ["client-refuses", "tool-added"]


def test_limits_that_depend_on_a_prefix_or_are_not_firm_do_not_fail_a_diff():
    old, new = [tool("a", "word " * 200)], [tool("a", "word " * 300), tool("x" * 40)]
    assert not compare_tools(old, new).fails()


def test_a_reference_to_a_missing_definition():
    old, new = record(page={"type": "object"}), record(page={"$ref": "#/$defs/Paging"})
    assert rules(schema_findings(old, new)) == ["schema-invalid"]
    assert schema_findings(old, {**new, "$defs": {"Paging": {"type": "object"}}}) == ()


@pytest.mark.parametrize("dialects", [(DRAFT_7, DRAFT_2020), (DRAFT_2020, DRAFT_7)])
def test_a_change_of_dialect_is_never_normalised_away(dialects):
    assert rules(schema_findings(*({**record(), "$schema": uri} for uri in dialects))) == ["dialect-changed"]


def test_a_new_output_schema_or_field_is_minor():
    bare, first, second = (
        tool(),
        tool(outputSchema=closed(sent=STRING)),
        tool(outputSchema=closed(sent=STRING, id=STRING)),
    )
    assert compare_tools([bare], [first]).bump == compare_tools([first], [second]).bump == "minor"


def test_dependency_drift_empties_the_schemas():
    old, new = (
        mcpver.Contract(tools=(tool(schema=schema),), server_info={"name": "files", "version": "2.1.0"})
        for schema in (record("file", file=STRING), {"$schema": DRAFT_7})
    )
    comparison = mcpver.compare(old, new)
    assert rules(comparison) == ["schema-collapsed"]
    assert "without a version change" in comparison.notes[0]


def test_the_default_tool_set_shrinks():
    assert rules(
        compare_tools([tool("get_job"), tool("list_logs", schema=record(a=STRING))], [tool("get_job")])
    ) == ["tool-removed"]


def test_token_growth_is_reported_for_each_tool():
    comparison = compare_tools([tool("a"), tool("b")], [tool("a"), tool("b"), tool("c", "word " * 800)])
    size = comparison.size
    assert (comparison.bump, list(size.tools)) == ("minor", ["c"])
    assert 1_000 <= size.new_tokens - size.old_tokens == size.tools["c"][1] <= 1_020


def test_key_order_and_number_spelling_are_no_change():
    assert (
        schema_findings(
            record(n={"type": "integer", "minimum": 1000}), record(n={"minimum": 1e3, "type": "integer"})
        )
        == ()
    )


def test_an_enum_moved_into_a_definition_breaks_nothing():
    new = {
        **record(x={"anyOf": [{"$ref": "#/$defs/Colour"}, NULL]}),
        "$defs": {"Colour": {**COLOURS, "title": "Colour"}},
    }
    assert rules(schema_findings(record(x={"anyOf": [COLOURS, NULL]}), new)) == ["metadata-changed"]


@pytest.mark.parametrize(("side", "rule"), [("input", "input-widened"), ("output", "output-widened")])
def test_becoming_nullable_is_one_finding(side, rule):
    assert rules(schema_findings(record(x=COLOURS), record(x={"oneOf": [NULL, COLOURS]}), side)) == [rule]


@pytest.mark.parametrize("union", ["oneOf", "anyOf"])
def test_a_field_made_optional_inside_a_union(union):
    old, new = ({union: [{"type": "object", "required": names}, NULL]} for names in (["key"], []))
    assert rules(schema_findings(old, new, "output")) == ["output-field-optional"]


def test_recursion_through_all_of():
    schema = record(replies=array({"allOf": [{"$ref": "#"}]}))
    assert schema_findings(schema, record(replies=array({"$ref": "#"}))) == ()
    assert rules(schema_findings(schema, record(**schema["properties"], text=STRING))) == ["parameter-added"]
