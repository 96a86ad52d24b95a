"""Declarations, compiled into plans, and run on calls and results."""

import tomllib

import msgspec
import pytest
from helpers.build import INTEGER, NUMBER, STRING, array, record, tool

from mcpver.migrations.declarations import Migrations
from mcpver.migrations.history import History
from mcpver.migrations.planner import Planner
from mcpver.migrations.steps.step import CannotConvertError
from mcpver.protocol.contract import Contract
from mcpver.support.json_value import encode_json, parse_json_exactly


def planner(declarations, *releases):
    """Each release is a list of tools. They are named 1.0.0, 2.0.0 and so on."""
    contracts = {f"{number}.0.0": Contract(tools=tuple(tools)) for number, tools in enumerate(releases, 1)}
    migrations = msgspec.convert(tomllib.loads(declarations), Migrations)
    dated = Migrations.of(
        [msgspec.structs.replace(e, since=e.since or "2.0.0") for e in migrations.entries()]
    )
    return Planner(dated, "tool", {entry["name"] for entry in releases[-1]}, History.of_contracts(contracts))


def outcome(plan, arguments):
    """The target with its arguments, or the refusal."""
    before = encode_json(arguments)
    call = plan.convert_call(arguments)
    assert encode_json(arguments) == before
    return call.refusal or (call.branch.target, call.arguments)


def converting(keys, old=None, new=None, side="param"):
    schemas = [record(x=node or {}) for node in (old, new)]
    releases = [[tool("t", schema=schema, outputSchema=schema)] for schema in schemas]
    return planner(f'convert = [{{ tool = "t", {side} = "x", {keys} }}]', *releases).plan("t", "1.0.0")


LOSSLESS = [
    ('values = [{ from = "asc", to = "ASC" }, { from = 1, to = [true] }]', None, "asc", "ASC"),
    ("values = [{ from = 1, to = [true] }]", None, 1, [True]),
    ("values = [{ from = 1, to = 2 }]", None, True, True),
    ('values = [{ from = "a", to = "b" }, { from = "b", to = "a" }]', None, "a", "b"),
    ('cast = "string"', INTEGER, 7, "7"),
    ('cast = "string"', {"type": "boolean"}, True, "true"),
    ('cast = "number"', STRING, "1.5", 1.5),
    ('cast = "integer"', STRING, "12345678901234567890123", 12345678901234567890123),
    ('cast = "boolean"', STRING, "false", False),
    ('cast = "to-json"', None, {"a": ["é", 1]}, '{"a":["é",1]}'),
    ('cast = "from-json"', None, '{"a":1}', {"a": 1}),
    ('cast = "to-list"', None, "x", ["x"]),
    ('cast = "from-list"', None, ["x"], "x"),
    ('cast = "join"', None, ["a", "b"], "a,b"),
    ('cast = "join"', None, [], ""),
    ('cast = "join", separator = " "', array(INTEGER), [1, 2], "1 2"),
    ('cast = "split"', None, "a,b", ["a", "b"]),
    ('cast = "to-unix"', None, "2027-01-01T00:00:01Z", 1798761601),
    ('cast = "to-unix"', {**STRING, "format": "date"}, "2027-01-01", 1798761600),
    ('cast = "from-unix", unit = "ms"', None, 1798761600250, "2027-01-01T00:00:00.250Z"),
    ("scale = 100", None, 19.99, 1999),
    ("scale = 0.001", None, 1500, 1.5),
    ("scale = 100", None, None, None),
]


@pytest.mark.parametrize(("keys", "schema", "old", "new"), LOSSLESS)
def test_an_operation_converts_an_argument_and_takes_a_result_back(keys, schema, old, new):
    assert encode_json(outcome(converting(keys, schema), {"x": old})) == encode_json(["t", {"x": new}])
    [branch] = converting(keys, schema, side="result").branches
    assert encode_json(branch.convert_result({"x": new})) == encode_json({"x": old})


@pytest.mark.parametrize(
    ("keys", "value", "cause"),
    [
        ('cast = "integer"', 1.5, "without loss"),
        ('cast = "number"', "007", "without loss"),
        ('cast = "boolean"', "yes", "without loss"),
        ('cast = "string"', ["a"], "without loss"),
        ('cast = "from-json"', "{", "is not JSON text"),
        ('cast = "from-list"', ["a", "b"], "exactly one item"),
        ('cast = "join"', ["a,b"], 'with "," in it'),
        ('cast = "join"', [""], "is empty"),
        ('cast = "to-unix"', "yesterday", "is not an ISO date"),
        ('cast = "to-unix"', "2027-01-01T12:00:00", "no time zone"),
        ('cast = "to-unix"', "2027-01-01T12:00:00.5Z", "more exact than whole seconds"),
        ('cast = "from-unix"', 10**30, "outside the years"),
        ("scale = 100", 19.999, "no whole number"),
        ("scale = 100", "19", "must be a number"),
    ],
)
def test_a_value_that_would_lose_something_is_refused(keys, value, cause):
    assert cause in outcome(converting(keys, new=INTEGER), {"x": value})


def test_a_result_that_cannot_be_taken_back_is_an_error():
    [branch] = converting("scale = 3", side="result").branches
    with pytest.raises(CannotConvertError, match="divided by 3 exactly"):
        branch.convert_result({"x": 1})


def test_scaling_keeps_every_digit():
    arguments = parse_json_exactly(b'{"x":1234567890.123456789012}')
    assert encode_json(outcome(converting("scale = 100"), arguments)[1]) == b'{"x":123456789012.3456789012}'


@pytest.mark.parametrize(
    ("keys", "given", "forwarded"),
    [
        ("default = 5", {}, {"x": 5}),
        ("default = 5", {"x": None}, {"x": None}),
        ('copy = "y"', {"y": 1}, {"x": 1, "y": 1}),
        ('copy = "y"', {}, {}),
        ("drop = true", {"x": 1, "y": 2}, {"y": 2}),
        ('values = [{ from = "all" }]', {"x": "all"}, {}),
        ('to = "filter.x"', {"x": 1}, {"filter": {"x": 1}}),
    ],
)
def test_values_are_supplied_omitted_and_moved(keys, given, forwarded):
    assert outcome(converting(keys), given) == ("t", forwarded)


def test_a_conversion_reaches_into_lists():
    declared = 'convert = [{ tool = "t", param = "rows[].price", to = "rows[].cents", scale = 100 }]'
    plan = planner(declared, [tool("t")], [tool("t")]).plan("t")
    assert outcome(plan, {"rows": [{"price": 1.5}, {}]}) == ("t", {"rows": [{"cents": 150}, {}]})


SEARCH = """convert = [
  { tool = "search", param = "timeout_s", to = "timeout_ms", scale = 1000 },
  { tool = "search", param = "order", values = [{ from = "asc", to = "ASC" }] },
  { tool = "search", param = "tags", cast = "join" },
  { tool = "search", param = "scope", default = "all" },
  { tool = "search", param = "limit", default = 10 },
  { tool = "search", param = "price", scale = 100 },
  { tool = "search", result = "total", to = "page.total" },
]"""
OLD_SEARCH = record(
    timeout_s=NUMBER, order={"enum": ["asc"]}, tags=array(STRING), limit=INTEGER, price=NUMBER
)
NEW_SEARCH = record(
    "scope",
    timeout_ms=INTEGER,
    order={"enum": ["ASC"]},
    tags=STRING,
    limit=INTEGER,
    price=INTEGER,
    scope=STRING,
)


@pytest.fixture
def search():
    return planner(SEARCH, [tool("search", schema=OLD_SEARCH)], [tool("search", schema=NEW_SEARCH)])


def test_under_an_unchanged_name_only_a_call_that_shows_its_age_is_converted(search):
    plan = search.plan("search")
    current = {"scope": "mine", "timeout_ms": 5, "order": "ASC", "tags": "a,b", "price": 1999}
    assert plan.convert_call(current).arguments is current
    assert outcome(plan, {"timeout_s": 30, "order": "asc", "tags": ["a", "b"]}) == (
        "search",
        {"timeout_ms": 30000, "order": "ASC", "tags": "a,b", "scope": "all"},
    )
    [branch] = plan.branches
    assert ([entry.path for entry in branch.pin_only], branch.result_steps) == (
        ["limit", "price", "total"],
        (),
    )


def test_an_old_call_with_a_value_that_could_mean_either_is_refused(search):
    assert "price could be meant in the old way or the new" in outcome(search.plan("search"), {"price": 20})


def test_a_pin_gets_every_conversion_since_its_release(search):
    plan = search.plan("search", "1.0.0")
    assert outcome(plan, {"price": 20}) == ("search", {"price": 2000, "scope": "all", "limit": 10})
    assert plan.branches[0].convert_result({"page": {"total": 3}}) == {"total": 3}
    assert outcome(search.plan("search", "2.0.0"), {"price": 20, "scope": "a"})[1] == {
        "price": 20,
        "scope": "a",
    }


def test_a_chain_of_releases_is_a_concatenation():
    declared = """
    rename = [
      { from = "a", to = "b", mode = "forward", params = { n = "count" }, set = { "f.m" = 1 } },
      { from = "b", to = "c", mode = "error", params = { f = "g" }, since = "4.0.0" },
    ]
    convert = [{ tool = "b", param = "count", scale = 10, since = "3.0.0" }]
    """
    chain = planner(declared, [tool("a")], [tool("b")], [tool("b")], [tool("c")])
    assert outcome(chain.plan("a"), {"n": 2}) == ("c", {"count": 20, "g": {"m": 1}})
    assert outcome(chain.plan("b"), {"count": 20}) == ("c", {"count": 20})
    assert outcome(chain.plan("b", "2.0.0"), {"count": 2}) == ("c", {"count": 20})
    assert chain.plan("a").branches[0].fixed_arguments() == {("g", "m"): 1}


def test_a_split_sends_each_call_to_its_part():
    declared = """rename = [
      { from = "manage", to = "add", when = { action = "add" }, mode = "forward" },
      { from = "manage", to = "remove", when = { action = "remove" }, mode = "forward" },
    ]"""
    old = tool("manage", schema=record(action={"enum": ["add", "remove", "list"], "default": "add"}))
    plan = planner(declared, [old], [tool("add"), tool("remove")]).plan("manage")
    assert outcome(plan, {"action": "remove", "id": 1}) == ("remove", {"id": 1})
    assert outcome(plan, {"id": 1}) == ("add", {"id": 1})
    assert 'with action = "add", use add' in outcome(plan, {"action": "list"})
    staying = planner(declared, [old], [tool("add"), tool("remove"), tool("manage")]).plan("manage")
    assert outcome(staying, {"action": "list"}) == ("manage", {"action": "list"})


def test_a_move_into_a_dispatcher_keeps_the_callers_own_name_argument():
    declared = """rename = [
      { from = "get", to = "run", mode = "error", set = { name = "get" }, params = { "*" = "arguments.*", n = "id" } },
    ]"""
    plan = planner(declared, [tool("get")], [tool("run")]).plan("get")
    assert outcome(plan, {"name": "x", "n": 1}) == (
        "run",
        {"name": "get", "arguments": {"name": "x", "id": 1}},
    )
    assert outcome(plan, {}) == ("run", {"name": "get", "arguments": {}})


@pytest.mark.parametrize(
    ("written", "properties"), [("filter.name", {"filter.name": STRING}), ('"filter.name"', {})]
)
def test_a_name_with_a_dot_is_one_name(written, properties):
    declared = f"rename = [{{ from = 'a', to = 'b', mode = 'forward', params = {{ q = '{written}' }} }}]"
    plan = planner(declared, [tool("a")], [tool("b", schema=record(**properties))]).plan("a")
    assert outcome(plan, {"q": "x"}) == ("b", {"filter.name": "x"})


def test_a_move_into_a_list_is_a_problem_of_its_branch():
    declared = "rename = [{ from = 'a', to = 'b', mode = 'forward', params = { id = 'items[].id' } }]"
    [(migration, problem)] = planner(declared, [tool("a")], [tool("b")]).plan("a").branches[0].problems
    assert (migration.old, "enter or leave a list" in problem) == ("a", True)
