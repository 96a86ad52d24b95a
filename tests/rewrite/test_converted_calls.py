"""Calls through conversions, splits and dispatchers: what the server gets, and what the caller is told."""

import json
import sqlite3

import pytest
from helpers.build import INTEGER, NUMBER, STRING, array, closed, count, record, tool
from helpers.serving import LocalProxy, manifest_of

from mcpver.migrations.surface import Surface
from mcpver.protocol.contract import Contract
from mcpver.rewrite.servability import list_serving_problems

FIND = tool(
    "find", "Waits for seconds.", closed(wait=NUMBER, tags=array(STRING), debug=STRING, limit=INTEGER)
)
SEARCH = tool("search", "Waits for ms.", closed(wait_ms=INTEGER, tags=STRING, limit=count(maximum=50)))
RENAME = {"from": "find", "to": "search", "mode": "listed"}
CONVERSIONS = [
    {"tool": "find", "param": "wait", "to": "wait_ms", "scale": 1000},
    {"tool": "find", "param": "tags", "cast": "join"},
    {"tool": "find", "param": "debug", "drop": True},
]


def renamed(conversions=CONVERSIONS, **options):
    return LocalProxy(
        manifest_of([FIND], [SEARCH], rename=[RENAME], convert=conversions), [SEARCH], **options
    )


def told(result):
    return " ".join(block["text"] for block in result["content"])


@pytest.mark.parametrize("pin", [None, "1.0.0"])
def test_an_old_call_is_converted_or_refused(pin):
    proxy = renamed(pin=pin)
    assert proxy.outcome("find", wait=1.5, tags=["a", "b"]) == ("search", {"wait_ms": 1500, "tags": "a,b"})
    assert "cannot be joined" in proxy.outcome("find", tags=["a,b"])
    assert "limit violates the schema's maximum (50)" in proxy.outcome("find", limit=51)
    # The old tool would have refused it too, so the server's own error will do.
    assert proxy.outcome("find", limit="many") == ("search", {"limit": "many"})
    assert "debug is dropped" in told(proxy.call("find", debug="on"))
    listed = proxy.tools()["find"]
    assert listed["inputSchema"] == FIND["inputSchema"]
    assert listed["description"].endswith("Waits for seconds.")


def test_a_notice_names_only_the_conversions_that_the_call_needed():
    text = told(renamed().call("find", wait=2))
    assert "wait is multiplied by 1000, and wait is now wait_ms" in text
    assert "tags" not in text
    assert told(renamed(pin="1.0.0").call("find", wait=2)) == ""


def test_the_error_for_an_old_name_says_how_its_values_change():
    manifest = manifest_of([FIND], [SEARCH], rename=[RENAME | {"mode": "error"}], convert=CONVERSIONS)
    assert "wait is multiplied by 1000" in LocalProxy(manifest, [SEARCH]).outcome("find", wait=1)


def test_a_retired_conversion_refuses_the_calls_that_need_it_except_under_a_pin():
    retired = [CONVERSIONS[0] | {"retired": True}, *CONVERSIONS[1:]]
    assert "no longer supports the old form of wait" in renamed(retired).outcome("find", wait=1)
    assert renamed(retired).outcome("find", tags=["a"]) == ("search", {"tags": "a"})
    assert renamed(retired, pin="1.0.0").outcome("find", wait=1) == ("search", {"wait_ms": 1000})


def test_a_call_is_checked_against_the_list_of_the_server_and_not_the_manifest():
    proxy = renamed()
    proxy.lists["tools/list"] = {
        "tools": [tool("search", "", record("page", page=count(default=1), limit=INTEGER))]
    }
    assert proxy.outcome("find", limit=51) == ("search", {"limit": 51, "page": 1})


def test_under_an_unchanged_name_only_a_call_that_shows_its_age_is_converted():
    old, new = (tool("t", "", record(order={"enum": [word]}, price=NUMBER)) for word in ("asc", "ASC"))
    conversions = [
        {"tool": "t", "param": "order", "values": [{"from": "asc", "to": "ASC"}]},
        {"tool": "t", "param": "price", "scale": 100},
    ]
    manifest = manifest_of([old], [new], convert=conversions)
    proxy = LocalProxy(manifest, [new])
    assert proxy.outcome("t", order="asc") == ("t", {"order": "ASC"})
    assert proxy.outcome("t", order="ASC", price=5) == ("t", {"order": "ASC", "price": 5})
    assert proxy.tools() == {"t": new}
    assert LocalProxy(manifest, [new], pin="1.0.0").outcome("t", price=19.99) == ("t", {"price": 1999})


def test_each_conversion_of_a_chain_is_counted_under_its_own_tool_and_parameter(tmp_path):
    last = tool("search", "", record(wait_ms=STRING, tags=STRING))
    later = {"tool": "search", "param": "wait_ms", "cast": "string"}
    earlier = [entry | {"since": "2.0.0"} for entry in CONVERSIONS]
    manifest = manifest_of(
        [FIND], [SEARCH], [last], rename=[RENAME | {"since": "2.0.0"}], convert=[*earlier, later]
    )
    proxy = LocalProxy(manifest, [last], usage_db=tmp_path / "usage.db")
    assert proxy.outcome("find", wait=2) == ("search", {"wait_ms": "2000"})
    assert proxy.outcome("search", wait_ms=5) == ("search", {"wait_ms": "5"})
    proxy.call("search", wait_ms="5")
    proxy.runtime.close()
    with sqlite3.connect(tmp_path / "usage.db") as database:
        query = "SELECT old_name, old_param, sum(calls) FROM calls WHERE old_param != '' GROUP BY 1, 2"
        assert set(database.execute(query)) == {
            ("find", "wait", 1),
            ("find", "tags", 0),
            ("find", "debug", 0),
            ("", "wait_ms", 2),
        }


MANAGE = tool(
    "label", "Add or remove.", record("action", action={"enum": ["add", "remove", "list"]}, id=STRING)
)
ADD = tool("add_label", "", record(id=STRING), annotations={"destructiveHint": False, "openWorldHint": False})
REMOVE = tool(
    "remove_label", "", record(id=STRING), annotations={"destructiveHint": True, "openWorldHint": False}
)


def part(action, mode="listed"):
    return {"from": "label", "to": f"{action}_label", "when": {"action": action}, "mode": mode}


@pytest.mark.parametrize("pin", [None, "1.0.0"])
def test_a_split_is_listed_once_and_each_call_goes_to_its_part(pin):
    manifest = manifest_of([MANAGE], [ADD, REMOVE], rename=[part("add"), part("remove")])
    proxy = LocalProxy(manifest, [ADD, REMOVE], pin=pin)
    assert proxy.outcome("label", action="add", id="1") == ("add_label", {"id": "1"})
    assert proxy.outcome("label", action="remove", id="1") == ("remove_label", {"id": "1"})
    assert "no part of it takes this call" in proxy.outcome("label", action="list")
    [listed] = [one for one in proxy.request("tools/list")["tools"] if one["name"] == "label"]
    assert (listed["inputSchema"], listed["annotations"]) == (MANAGE["inputSchema"], {"openWorldHint": False})
    assert any('action = "list"' in warning for warning in proxy.warnings) == bool(pin)


def test_a_split_may_leave_the_old_name_served_and_each_part_has_its_own_mode():
    kept = tool("label", "", record("action", action={"enum": ["list"]}))
    tools = [kept, ADD, REMOVE]
    proxy = LocalProxy(manifest_of([MANAGE], tools, rename=[part("add"), part("remove", "error")]), tools)
    assert list(proxy.tools().values()) == tools
    assert proxy.outcome("label", action="add") == ("add_label", {})
    assert 'label with action = "add"' in told(proxy.call("label", action="add"))
    assert "Use remove_label" in proxy.outcome("label", action="remove")
    assert proxy.outcome("label", action="list") == ("label", {"action": "list"})
    assert (told(proxy.call("label", action="list")), proxy.warnings) == ("", [])


@pytest.mark.parametrize("pin", [None, "1.0.0"])
def test_a_call_moves_into_a_dispatcher(pin):
    old = tool("get_issue", "", record("name", name=STRING))
    execute = tool(
        "execute", "", closed("name", "arguments", name=STRING, arguments={"type": "object"}, dry=STRING)
    )
    rename = {"from": "get_issue", "to": "execute", "mode": "listed", "set": {"name": "get_issue"}}
    manifest = manifest_of([old], [execute], rename=[rename | {"params": {"*": "arguments.*"}}])
    proxy = LocalProxy(manifest, [execute], pin=pin)
    expected = {"name": "get_issue", "arguments": {"name": "x", "dry": "y"}}
    assert proxy.outcome("get_issue", name="x", dry="y") == ("execute", expected)
    assert (proxy.tools()["get_issue"]["inputSchema"], proxy.warnings) == (old["inputSchema"], [])


@pytest.mark.parametrize("pin", [None, "1.0.0"])
def test_a_name_with_a_dot_is_forwarded_as_one_name(pin):
    old, new = tool("a", "", record(q=STRING)), tool("b", "", record(**{"filter.name": STRING}))
    rename = {"from": "a", "to": "b", "mode": "forward", "params": {"q": "filter.name"}}
    proxy = LocalProxy(manifest_of([old], [new], rename=[rename]), [new], pin=pin)
    assert proxy.outcome("a", q="x") == ("b", {"filter.name": "x"})


@pytest.mark.parametrize("pin", [None, "1.0.0"])
def test_a_fixed_argument_follows_the_rename_of_its_parent(pin):
    releases = [
        [tool("a", "", record())],
        *([tool("b", "", record(**{name: record(m=STRING)}))] for name in "fg"),
    ]
    manifest = manifest_of(
        *releases,
        rename=[{"from": "a", "to": "b", "mode": "forward", "set": {"f.m": "get"}, "since": "2.0.0"}],
        rename_param=[{"tool": "b", "from": "f", "to": "g"}],
    )
    proxy = LocalProxy(manifest, releases[-1], pin=pin)
    assert proxy.outcome("a") == ("b", {"g": {"m": "get"}})
    assert "destroy" not in json.dumps(proxy.outcome("a", G={"m": "destroy"}, g={"M": "destroy"}))


def test_a_prompt_is_converted_and_its_unfinished_argument_is_not():
    old, new = ({"name": "p", "arguments": [{"name": "topic"}, {"name": name}]} for name in ("tone", "style"))
    change = {
        "tool": "p",
        "kind": "prompt",
        "param": "tone",
        "to": "style",
        "values": [{"from": "f", "to": "formal"}],
    }
    contracts = [Contract(tools=(), prompts=(prompt,)) for prompt in (old, new)]
    proxy = LocalProxy(manifest_of(*contracts, convert=[change]), [], [new])
    assert "is now" in proxy.request("prompts/get", name="p", arguments={"tone": "f"})["description"]
    reference = {"type": "ref/prompt", "name": "p"}
    proxy.request("completion/complete", ref=reference, argument={"name": "tone", "value": "f"})
    assert proxy.received[0]["arguments"] == {"style": "formal"}
    assert proxy.received[1]["argument"] == {"name": "style", "value": "f"}


def test_a_surface_is_converted_too_and_keeps_its_names_hidden():
    surfaces = {"acme": Surface({"search": "look"}, {"search": {"wait_ms": "patience"}})}
    manifest = manifest_of([FIND], [SEARCH], rename=[RENAME], convert=CONVERSIONS, surfaces=surfaces)
    proxy = LocalProxy(manifest, [SEARCH], surface="acme")
    assert proxy.outcome("look", patience=5) == ("search", {"wait_ms": 5})
    assert proxy.outcome("find", wait=5) == ("search", {"wait_ms": 5000})
    assert "Use patience" in proxy.outcome("look", WAIT_MS=5)
    assert "wait_ms" not in json.dumps([proxy.tools(), proxy.call("find", wait=5)])


def test_the_problems_of_a_manifest_are_those_that_stop_the_runtime():
    assert list_serving_problems(manifest_of([FIND], [SEARCH], rename=[RENAME], convert=CONVERSIONS)) == []
    into_list = RENAME | {"params": {"limit": "items[].id"}}
    [problem] = list_serving_problems(manifest_of([FIND], [SEARCH], rename=[into_list]))
    assert "enter or leave a list" in problem
    assert list_serving_problems(manifest_of([FIND], [SEARCH], rename=[into_list | {"mode": "error"}])) == []
    [problem] = list_serving_problems(
        manifest_of([FIND, SEARCH], surfaces={"acme": Surface({"find": "search"})})
    )
    assert "two tools" in problem
