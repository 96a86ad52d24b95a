"""What the gate proves about migrations: the breaks that they explain, those that remain, and misfits."""

import json

import pytest
from helpers.build import BOOLEAN, INTEGER, NUMBER, STRING, accepts, array, closed, record, rules, tool
from helpers.gating import Gate

from mcpver.diff.contract.token_size import estimate_tokens
from mcpver.render.json_report import render_json
from mcpver.render.markdown import render_markdown
from mcpver.render.text import TextLayout, render_text
from mcpver.rewrite.aliases import build_current_view
from mcpver.rewrite.lists import rewrite_page

OBJECT = {"type": "object"}
DISPATCHER = closed("name", "arguments", name=STRING, arguments=OBJECT)
LABELS = record("action", "name", action={"enum": ["add", "remove"]}, name=STRING)


def enum(*values):
    return {"enum": list(values)}


def check(old, new, declarations, new_name="t"):
    """Checks one tool's input schema."""
    return Gate(tool("t", schema=old)).check([tool(new_name, schema=new)], declarations)


def convert(keys, path='param = "x"'):
    return f'convert = [{{ tool = "t", {path}, {keys} }}]\n'


def rename(keys, new="u"):
    return f'[[rename]]\nfrom = "t"\nto = "{new}"\n{keys}\n'


def rename_parameter(old, new):
    return f'[[rename_param]]\ntool = "t"\nfrom = "{old}"\nto = "{new}"\n'


def check_result(old, new, keys):
    declarations = convert(keys, 'result = "x"') + rename("")
    return Gate(tool("t", outputSchema=old)).check([tool("u", outputSchema=new)], declarations)


@pytest.mark.parametrize(
    ("old", "new", "keys", "status"),
    [
        (enum("asc", "desc"), enum("ASC", "desc"), 'values = [{ from = "asc", to = "ASC" }]', "all"),
        (INTEGER, STRING, 'cast = "string"', "all"),
        (BOOLEAN, enum("true", "false"), 'cast = "string"', "all"),
        (INTEGER | {"minimum": 1, "maximum": 2}, enum("1", "2"), 'cast = "string"', "all"),
        (STRING, INTEGER, 'cast = "integer"', "some"),
        (record(a=STRING), STRING, 'cast = "to-json"', "all"),
        (STRING, record("a", a=INTEGER), 'cast = "from-json"', "some"),
        (STRING, array(STRING), 'cast = "to-list"', "all"),
        (array(STRING), STRING, 'cast = "from-list"', "some"),
        (array(enum("a", "b")), STRING, 'cast = "join"', "all"),
        (array(STRING), STRING, 'cast = "join"', "some"),
        (STRING, array(STRING), 'cast = "split"', "all"),
        (STRING | {"format": "date"}, INTEGER, 'cast = "to-unix"', "all"),
        (INTEGER | {"minimum": 0, "maximum": 10**10}, STRING, 'cast = "from-unix"', "all"),
        (INTEGER | {"maximum": 5}, INTEGER | {"maximum": 500}, "scale = 100", "pinned"),
        (INTEGER | {"default": 5}, INTEGER | {"default": 9}, "default = 5", "pinned"),
    ],
)
def test_a_conversion_signs_off_its_break(old, new, keys, status):
    gate = check(record(x=old), record(x=new), convert(keys))
    assert (gate.blocking, gate.verdict.comparison.bump, gate.coverage().status) == ([], "major", status)
    for gap in (*gate.coverage().failing, *gate.coverage().pin_only):
        assert accepts(record(x=old), gap.witness.value)


def test_a_break_that_remains_has_a_witness_in_the_old_callers_terms():
    old = record("wait", "tags", wait=INTEGER | {"minimum": 0, "maximum": 60}, tags=array(enum("a")))
    new = record("delay", "tags", delay=INTEGER | {"maximum": 30_000}, tags=STRING)
    declarations = """convert = [
        { tool = "t", param = "wait", to = "delay", scale = 1000 },
        { tool = "t", param = "tags", cast = "join" },
    ]"""
    gate = check(old, new, declarations)
    [finding] = gate.blocking
    assert (finding.rule, finding.place) == ("input-narrowed", "wait")
    assert accepts(old, finding.witness.value)
    assert finding.witness.value["wait"] > 30
    assert [gap.witness for gap in gate.coverage().failing] == [finding.witness]


def test_samples_find_a_break_that_the_schemas_hide():
    dispatcher = closed("name", name=STRING, arguments=OBJECT | {"additionalProperties": STRING})
    declarations = rename('set = { name = "t" }\nparams = { "*" = "arguments.*" }')
    [finding] = check(record(a=STRING, n=INTEGER), dispatcher, declarations, "u").blocking
    assert (finding.rule, finding.witness.value) == ("input-narrowed", {"n": 1})


@pytest.mark.parametrize(("default", "blocking"), [(500, []), (5, ["default-changed"])])
def test_a_default_is_compared_after_conversion(default, blocking):
    old, new = (record(x=INTEGER | {"default": value}) for value in (5, default))
    gate = check(old, new, convert("scale = 100"))
    assert (rules(gate.blocking), gate.signed_off) == (blocking, [("value-converted", "x")])


def test_a_description_still_needs_review():
    old, new = (record(x=NUMBER | {"description": f"The price in {unit}."}) for unit in ("dollars", "cents"))
    [finding] = check(old, new, convert("scale = 100")).blocking
    assert finding.word_diff


def test_a_released_conversion_is_not_applied_again():
    old, new = record(x=INTEGER | {"maximum": 5}), record(x=INTEGER | {"maximum": 500})
    gate = check(old, new, convert("scale = 100")).release()
    assert gate.check([tool("t", schema=new)]).verdict.comparison.findings == ()
    gate.check([tool("t", schema=record(x=INTEGER | {"maximum": 501}))])
    assert (rules(gate.verdict.comparison), gate.coverage().status) == (["input-widened"], "all")


def test_an_earlier_alias_is_covered_when_its_target_changes():
    gate = check(record(x=INTEGER), record(x=STRING), convert('cast = "string"') + rename(""), "u").release()
    assert gate.check([tool("u", schema=X)]).verdict.comparison.coverage == ()
    assert gate.check([tool("u", schema=record(x=STRING, y=STRING))]).coverage().status == "all"
    [gap] = gate.check([tool("u", schema=record(x=STRING | {"maxLength": 2}))]).coverage().failing
    assert len(str(gap.witness.value["x"])) > 2
    assert accepts(record(x=INTEGER), gap.witness.value)


@pytest.mark.parametrize(("table", "name"), [("rename", "u"), ("rename_param", "t")])
def test_once_retired_old_calls_work_only_under_a_pin(table, name):
    declarations = rename('params = { x = "y" }') if table == "rename" else rename_parameter("x", "y")
    gate = check(X, record(y=STRING), declarations, name).release()
    gate.tables[table][0]["retired"] = True
    assert gate.check([tool(name, schema=record(y=STRING))]).coverage().status == "pinned"


def test_editing_a_released_conversion_needs_a_sign_off():
    gate = check(record(x=INTEGER), record(x=INTEGER), convert("scale = 100")).release()
    gate.tables = {}
    gate.check([tool("t", schema=record(x=INTEGER))], convert("scale = 10"))
    assert rules(gate.blocking) == ["migration-changed"]


@pytest.mark.parametrize(
    ("old", "new", "keys"),
    [
        (record("city", city=STRING), record("address", address=closed("city", city=STRING, zip=STRING)),
         'params = { city = "address.city" }'),
        (closed("id", id=STRING | {"description": "An id."}), DISPATCHER,
         'set = { name = "t" }\nparams = { id = "arguments.id" }'),
        (closed("name", name=STRING, n=INTEGER | {"default": 1}), DISPATCHER,
         'set = { name = "t" }\nparams = { "*" = "arguments.*" }'),
        (record("options", options=record("a", a=STRING)), closed("a", a=STRING), 'params = { "options.*" = "*" }'),
        (closed("q", q=STRING), closed("filter.name", **{"filter.name": STRING}), 'params = { q = "filter.name" }'),
        (record("a", "b", a=STRING, b=INTEGER), record("a", "b", a=INTEGER, b=STRING), 'params = { a = "b", b = "a" }'),
        (record(a=STRING, b={"$ref": "#/properties/a"}), record(c=STRING, b={"$ref": "#/properties/c"}),
         'params = { a = "c" }'),
    ],
)  # fmt: skip
def test_a_mapping_that_works_passes(old, new, keys):
    gate = check(old, new, rename(keys), "u")
    assert (gate.blocking, gate.coverage().status) == ([], "all")


def test_a_parameter_may_join_one_that_was_there():
    gate = check(record(a=STRING, b=STRING), record(b=STRING), rename_parameter("a", "b"))
    assert (gate.blocking, gate.signed_off) == ([], [("parameter-removed", "a")])
    [gap] = gate.coverage().failing
    assert gap.witness.value["a"] != gap.witness.value["b"]


def split(*actions):
    return "".join(rename(f'when = {{ action = "{action}" }}', action) for action in actions)


def test_each_part_of_a_split_is_compared_for_its_own_calls():
    variants = [
        record("action", "colour", action={"const": "add"}, colour=STRING),
        record("action", "id", action={"const": "remove"}, id=INTEGER),
    ]
    parts = [
        tool("add", schema=closed("colour", colour=STRING)),
        tool("remove", schema=closed("id", id=STRING)),
    ]
    gate = Gate(tool("t", schema=OBJECT | {"oneOf": variants})).check(parts, split("add", "remove"))
    assert [(finding.place, finding.witness.value["action"]) for finding in gate.blocking] == [
        ("id", "remove")
    ]
    assert [(rename.new, rename.when) for rename in gate.verdict.comparison.renames] == [
        ("add", {"action": "add"}),
        ("remove", {"action": "remove"}),
    ]


def test_calls_that_no_part_takes_are_a_break():
    gate = Gate(tool("t", schema=LABELS)).check(
        [tool("add", schema=record("name", name=STRING))], split("add")
    )
    [finding] = gate.blocking
    assert (finding.witness.value["action"], gate.coverage().status) == ("remove", "some")


@pytest.mark.parametrize(("kept", "blocking"), [(["remove"], []), (["add", "remove"], ["migration-misfit"])])
def test_a_split_may_leave_the_name_served(kept, blocking):
    rest = tool("t", schema=record("action", "name", action=enum(*kept), name=STRING))
    gate = Gate(tool("t", schema=LABELS)).check([rest, tool("add", schema=record(name=STRING))], split("add"))
    assert (rules(gate.blocking), gate.coverage().status) == (blocking, "all")


@pytest.mark.parametrize(
    ("description", "is_misfit"),
    [
        ("What to do: remove or rename", False),
        ("What to do: add, remove or rename", True),
        ("What to do, for example: remove or rename", True),
        ("What to do: remove, rename, etc.", True),
        ("Add is deprecated. What to do: remove or rename", True),
        ("What to do", True),
    ],
)
def test_a_description_may_list_the_values_that_a_split_leaves(description, is_misfit):
    old = tool("t", schema=record("action", action=STRING))
    rest = tool("t", schema=record("action", action=STRING | {"description": description}))
    gate = Gate(old).check([rest, tool("add", schema=record())], split("add"))
    assert ("migration-misfit" in rules(gate.blocking)) == is_misfit


def test_switches_may_share_an_enum_and_a_contradiction_is_refused():
    entries = [
        f'{{ tool = "t", param = "{name}", to = "x", values = [{{ from = true, to = "{name}" }}, {{ from = false }}] }}'
        for name in ("a", "b")
    ]
    old, declarations = record(a=BOOLEAN, b=BOOLEAN), f"convert = [{', '.join(entries)}]"
    gate = check(old, record(x=enum("a", "b")), declarations)
    [gap] = gate.coverage().failing
    assert (gate.blocking, gap.witness.value) == ([], {"a": True, "b": True})
    assert "migration-misfit" in rules(check(old, record(x=enum("a", "c")), declarations).blocking)


def test_a_result_is_compared_in_its_old_form():
    old = record("x", x=NUMBER | {"maximum": 10})
    gate = check_result(old, record("y", y=INTEGER | {"maximum": 1000}), 'to = "y", scale = 100')
    assert (gate.blocking, gate.coverage().status) == ([], "all")
    [finding] = check_result(
        old, record("y", y=INTEGER | {"maximum": 2000}), 'to = "y", scale = 100'
    ).blocking
    assert (finding.rule, 10 < finding.witness.value["x"] <= 20) == ("output-widened", True)


def test_a_field_that_only_the_new_result_has_may_be_dropped():
    gate = check_result(closed(a=STRING), closed(a=STRING, x=STRING), "drop = true")
    assert (gate.blocking, gate.coverage().status) == ([], "all")
    gate = check_result(closed(a=STRING), closed(a=STRING, y=STRING), "drop = true")
    assert "migration-misfit" in rules(gate.blocking)


def test_under_its_own_name_a_result_is_converted_only_for_a_pin():
    gate = Gate(tool("t", outputSchema=record(x=STRING)))
    gate.check([tool("t", outputSchema=record(y=STRING))], convert('to = "y"', 'result = "x"'))
    assert (gate.blocking, gate.coverage().status) == ([], "pinned")


def test_a_rename_that_gives_an_error_works_only_under_a_pin():
    assert check(OBJECT, OBJECT, rename('mode = "error"'), "u").coverage().status == "pinned"


BOTH = record("a", "b", a=STRING, b=STRING)
X = record(x=STRING)


@pytest.mark.parametrize(
    ("old", "new", "declarations", "problem"),
    [
        (record(id=STRING), record(items=array(record(id=STRING))), rename('params = { id = "items[].id" }'),
         "enter or leave a list"),
        (X, record(y=STRING), rename('params = { x = "y" }\nset = { y = "a" }'), "would replace the value"),
        (X, X, rename('set = { x = "a" }'), "would replace the value"),
        (BOTH, record(c=STRING), rename('params = { a = "c", b = "c" }'), "one value is lost"),
        (BOTH, BOTH, rename_parameter("a", "b"), "would break a correct call"),
        (LABELS, record(name=STRING), rename('when = { action = "ad" }'), "never accepted"),
        (X, X, convert('cast = "split"', 'param = "z"'), "was no parameter"),
        (X, record(y=STRING), convert('to = "z"'), "no parameter of t"),
        (X, X, convert('cast = "join"'), "changes no value"),
        (X, X, convert("scale = 10"), "never gives a valid value"),
        (X, record(x=INTEGER), convert('cast = "to-list"'), "never gives a valid value"),
        (record(x=enum("a")), record(x=enum("A")), convert('values = [{ from = "b", to = "A" }]'), "was no value"),
        (record(x=enum("a")), record(x=enum("A")), convert('values = [{ from = "a", to = "B" }]'), "is no value"),
        (X, record("x", x=STRING), convert("default = 5"), "never gives a valid value"),
        (X, X, convert('cast = "string"', 'result = "x"'), "was no field of the result"),
        (X, X, 'remove = [{ tool = "t" }]', "the server lists it"),
    ],
)  # fmt: skip
def test_a_misfit(old, new, declarations, problem):
    gate = check(old, new, declarations, "u" if "[[rename]]" in declarations else "t")
    assert any(f.rule == "migration-misfit" and problem in f.message for f in gate.blocking), gate.blocking


def test_a_surface_may_not_give_two_tools_one_name():
    tools = [tool("a"), tool("b")]
    [finding] = Gate(*tools).check(tools, 'surface.acme.tools = { a = "b" }').blocking
    assert (finding.rule, "would name two tools" in finding.message) == ("migration-misfit", True)


def test_a_remedy_takes_no_parameter_that_a_value_goes_to():
    gate = check(record(name=STRING, x=STRING), record(name=STRING), rename('params = { x = "nam" }'), "u")
    assert [finding.remedy for finding in gate.blocking if finding.is_problem] == [
        "mcpver rename t u --map x=NEW"
    ]


@pytest.mark.parametrize(
    ("declarations", "is_blocked"),
    [
        (rename_parameter("timeout_seconds", "timeout_ms"), True),
        (rename('params = { timeout_seconds = "timeout_ms" }'), True),
        (convert('to = "timeout_ms", scale = 100', 'param = "timeout_seconds"'), True),
        (convert('to = "timeout_ms", scale = 1000', 'param = "timeout_seconds"'), False),
        (
            convert("scale = 1000", 'param = "timeout_seconds"')
            + rename_parameter("timeout_seconds", "timeout_ms"),
            False,
        ),
    ],
)
def test_another_unit_needs_its_scale(declarations, is_blocked):
    name = "u" if "[[rename]]" in declarations else "t"
    gate = check(record(timeout_seconds=INTEGER), record(timeout_ms=INTEGER), declarations, name)
    command = "mcpver convert t.timeout_seconds --to timeout_ms --scale 1000"
    assert [finding.remedy for finding in gate.blocking] == ([command] if is_blocked else [])


def test_a_removal_stops_the_guess():
    old, new = (tool(name, "Show where a parcel is now.", X) for name in ("get_parcel", "read_parcel"))
    assert rules(Gate(old).check([new]).blocking) == ["tool-renamed"]
    assert rules(Gate(old).check([new], 'remove = [{ tool = "get_parcel" }]').blocking) == ["tool-removed"]


def prefixed_family():
    old = [tool(f"read_{number}", f"Reads the record of kind {number}.", X) for number in range(73)]
    new = [entry | {"name": f"jira_{entry['name']}"} for entry in old]
    new[0]["inputSchema"] = record("x", x=STRING)
    return Gate(*old).check(new, 'rename = [{ from = "*", to = "jira_*", mode = "listed" }]'), new


def test_a_family_is_one_finding_and_one_line_of_coverage():
    gate, _ = prefixed_family()
    report = json.loads(render_json(gate.report()))
    assert [(f["name"], f["message"]) for f in report["findings"] if f["rule"] != "migration-misfit"] == [
        ("*", "73 tools renamed to jira_*"),
        ("read_0", "x: now required"),
    ]
    assert (len(report["renames"]), len(report["coverage"])) == (73, 73)
    assert report["coverage"][0]["failing"][0]["witness"]["value"] == {}
    for text in (render_text(gate.report(), TextLayout()), render_markdown(gate.report())):
        assert (text.count("72 tools of the family"), "read_1" in text) == (1, False)
    assert {entry.version for entry in gate.release().releases[-1].record.tool_versions.values()} == {"2.0.0"}


def test_the_size_is_that_of_the_list_as_served():
    gate, tools = prefixed_family()
    size = gate.verdict.comparison.size
    served = rewrite_page(build_current_view(gate.release().manifest()), "tool", tools, ())
    assert size.new_tokens == pytest.approx(estimate_tokens(served), rel=0.03)
    assert size.new_tokens > 2 * size.old_tokens
    later = gate.check(tools).verdict.comparison.size
    assert (later.old_tokens, later.tools) == (later.new_tokens, {})


@pytest.mark.parametrize(("old", "is_lost"), [({}, False), (NUMBER, True)])
def test_a_converted_parameter_loses_its_type_only_if_it_had_one(old, is_lost):
    gate = check(record(x=old), record(x={}), convert("scale = 100"))
    assert ("type-lost" in rules(gate.blocking)) == is_lost
