"""Cases and the baseline's calls follow the plan."""

import pytest
from helpers.build import INTEGER, NUMBER, STRING, array, record, tool

from mcpver import Contract, McpverError
from mcpver.migrations.declarations import Conversion, Migrations, NameChange
from mcpver.smoke.offer import build_offers
from mcpver.smoke.result import ModelCall, PromptsFile, SmokeCase
from mcpver.smoke.scoring import ReplyScorer
from mcpver.smoke.server_change import ServerChange

MANAGE = tool("manage", schema=record("action", action={"enum": ["add", "remove"]}, label=STRING))
PARTS = [tool("add", schema=record(name=STRING)), tool("remove", schema=record(label=STRING))]
SPLIT = [
    NameChange("manage", "add", "forward", params={"label": "name"}, when={"action": "add"}),
    NameChange("manage", "remove", "forward", when={"action": "remove"}),
]


def change_of(old, new, *migrations):
    offers = build_offers(Contract(tools=tuple(old)), Contract(tools=tuple(new)))
    return ServerChange(*offers, Migrations.of(list(migrations)), "1.0.0")


def expect(change, name, **arguments):
    case = SmokeCase(prompt="Do it", tool=name, arguments=arguments)
    return change.expectations(PromptsFile("smoke.toml", (case,)))[0]


def miss(change, side, expectation, name, arguments):
    return ReplyScorer(change, side).score(expectation, [(ModelCall(name, arguments),)]).grades[0].miss


def test_an_expected_value_is_converted_and_none_is_supplied():
    change = change_of(
        [tool("pay", schema=record(amount=NUMBER, limit=INTEGER))],
        [tool("pay", schema=record(amount=INTEGER, limit=INTEGER))],
        Conversion("pay", "amount", scale=100),
        Conversion("pay", "limit", default=5),
    )
    expectation = expect(change, "pay", amount=19.99)
    assert expectation.arguments == {"amount": 1999}
    assert miss(change, "old", expectation, "pay", {"amount": 19.99}) == ""
    assert miss(change, "new", expectation, "pay", {"amount": 1999}) == ""
    assert miss(change, "new", expectation, "pay", {"amount": 20}) == "gave amount = 20"


def test_a_case_in_the_new_terms_stays_and_one_that_cannot_be_converted_is_refused():
    change = change_of(
        [tool("find", schema=record(tags=array(STRING)))],
        [tool("find", schema=record(labels=STRING))],
        Conversion("find", "tags", to="labels", cast="join"),
    )
    assert expect(change, "find", tags=["a", "b"]).arguments == {"labels": "a,b"}
    assert expect(change, "find", labels="a,b").arguments == {"labels": "a,b"}
    with pytest.raises(McpverError, match=r"smoke\.toml:1: tags"):
        expect(change, "find", tags=["a,b"])


def test_a_case_goes_to_the_part_that_it_selects():
    change = change_of([MANAGE], PARTS, *SPLIT)
    expectation = expect(change, "manage", action="add", label="x")
    assert (expectation.tool, expectation.arguments, expectation.old_tools) == (
        "add",
        {"name": "x"},
        ("manage",),
    )
    assert miss(change, "old", expectation, "manage", {"action": "add", "label": "x"}) == ""
    assert miss(change, "old", expectation, "manage", {"action": "remove", "label": "x"})
    assert miss(change, "new", expectation, "remove", {"label": "x"}) == "called remove"
    with pytest.raises(McpverError, match="no part of it takes this call"):
        expect(change, "manage", action="rename")


def test_a_case_that_selects_no_part_may_reach_any():
    change = change_of([MANAGE], PARTS, *SPLIT)
    expectation = expect(change, "manage", label="x")
    assert miss(change, "new", expectation, "add", {"name": "x"}) == ""
    assert miss(change, "new", expectation, "remove", {"label": "x"}) == ""
    assert miss(change, "new", expectation, "remove", {"label": "y"}) == 'gave label = "y"'


def test_a_case_follows_its_tool_into_a_dispatcher():
    change = change_of(
        [tool("get", schema=record(id=INTEGER))],
        [tool("run", schema=record(name=STRING, arguments={"type": "object"}))],
        NameChange("get", "run", "forward", params={"*": "arguments.*"}, constants={"name": "get"}),
    )
    assert expect(change, "get", id=7).arguments == {"name": "get", "arguments": {"id": 7}}
    assert expect(change, "get").arguments == {"name": "get"}
