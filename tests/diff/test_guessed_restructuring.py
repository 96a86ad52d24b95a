"""Guesses at splits, merges without a selector, dispatchers and near copies."""

import pytest
from helpers.build import INTEGER, STRING, compare_tools, record, rules, tool


def enum(*values):
    return {"type": "string", "enum": list(values)}


def list_guesses(old, new):
    return [(r.old, r.new, r.when or r.constants) for r in compare_tools(old, new).renames if r.old != r.new]


def manage(*actions, name="manage_label"):
    return tool(name, "Work on a label.", record("action", "name", action=enum(*actions), name=STRING))


def part(name):
    return tool(name, f"{name.replace('_', ' ')}.", record("name", name=STRING))


def test_a_split_is_one_finding_with_a_rename_for_each_part():
    old, new = [manage("add", "remove")], [part("add_label"), part("remove_label")]
    assert list_guesses(old, new) == [
        ("manage_label", "add_label", {"action": "add"}),
        ("manage_label", "remove_label", {"action": "remove"}),
    ]
    [finding] = compare_tools(old, new).findings
    assert (finding.rule, finding.signed_off) == ("tool-split", None)
    assert finding.message.startswith("probably split into add_label")


def test_a_tool_may_stay_and_give_up_one_value():
    old, new = [manage("add", "remove", "list")], [manage("add", "remove"), part("list_labels")]
    assert list_guesses(old, new) == [("manage_label", "list_labels", {"action": "list"})]


def test_a_part_that_keeps_the_selector_is_given_its_value():
    old = [manage("add", "remove", "list", "get")]
    new = [manage("add", "remove"), manage("list", "get", name="manage_label_read")]
    renames = compare_tools(old, new).renames
    assert [(r.when, r.constants) for r in renames] == [
        ({"action": v}, {"action": v}) for v in ("list", "get")
    ]


@pytest.mark.parametrize(
    ("remaining", "is_sure"), [("Action: add or remove", True), ("Action, such as: add or remove", False)]
)
def test_descriptions_may_show_where_the_values_went(remaining, is_sure):
    def described(name, text):
        return tool(name, "Work on a label.", record("action", action=STRING | {"description": text}))

    old = [described("manage_label", "Action: add, remove, list, or get")]
    new = [described("manage_label", remaining), described("manage_label_read", "Action: list or get")]
    renames = compare_tools(old, new).renames
    assert [(r.when["action"], r.confidence >= 0.6) for r in renames] == [("list", is_sure), ("get", is_sure)]


@pytest.mark.parametrize(
    ("explanation", "sharing"),
    [
        ("Create an invoice. If `recipient` is given, it is sent at once.", 2),
        ("Create an invoice.", 1),
        ("Create an invoice. If `amount` is given, it is the total.", 1),
    ],
)
def test_two_tools_share_a_value_only_if_an_argument_tells_them_apart(explanation, sharing):
    both = {"amount": INTEGER, "recipient": STRING}
    old = [
        tool("create_invoice", "Create an invoice.", record("amount", amount=INTEGER)),
        tool("create_sent_invoice", "Create an invoice that is sent.", record(*both, **both)),
    ]
    text = f"Write an invoice, to be sent or not.\n- create: {explanation}\n- void: Void it."
    new = [tool("invoice_write", text, record("method", method=enum("create", "void"), **both))]
    assert [guess[2] for guess in list_guesses(old, new)].count({"method": "create"}) == sharing


def test_a_tool_on_another_subject_is_no_part():
    assert (
        list_guesses([manage("add", "remove", "list")], [manage("add", "remove"), part("list_users")]) == []
    )


def test_creating_and_updating_merge_into_saving():
    old = [
        tool("create_note", "Create a note.", record("title", title=STRING)),
        tool("update_note", "Change an existing note.", record("id", id=STRING, title=STRING)),
    ]
    new = [tool("save_note", "Store it. With an id, this replaces one.", record(id=STRING, title=STRING))]
    assert list_guesses(old, new) == [("create_note", "save_note", {}), ("update_note", "save_note", {})]


def test_tools_that_a_dispatcher_does_not_name_are_only_weak_guesses():
    old = [part("get_issue"), part("close_sprint")]
    new = [tool("execute", "Call a tool by its name.", record("tool", tool=STRING, args={"type": "object"}))]
    comparison = compare_tools(old, new)
    assert [(r.constants["tool"], r.params, r.confidence) for r in comparison.renames] == [
        (name, {"*": "args.*"}, 0.5) for name in ("close_sprint", "get_issue")
    ]
    assert {finding.rule for finding in comparison.findings if finding.level == "breaking"} == {"tool-merged"}


def test_the_same_parameters_and_most_of_the_name_make_a_rename():
    parameters = record("parcel", parcel=STRING, limit=INTEGER)
    old = tool("get_parcel_events", "List the events so far.", parameters)
    new = tool("get_parcel_timeline", "Show the timeline of a delivery.", parameters)
    assert "tool-renamed" in rules(compare_tools([old], [new]).findings)


def test_a_value_that_the_old_name_has_makes_no_part():
    parameters = record(type=enum("app", "mesh"))
    old = [tool("mesh_graph", "Draw the mesh.", parameters)]
    new = [tool("get_mesh_graph", "Draw the mesh.", record(type=enum("app", "pod"))), tool("mesh_status")]
    assert list_guesses(old, new) == [("mesh_graph", "get_mesh_graph", {})]


def test_a_witness_in_a_part_of_a_split_is_a_whole_old_call():
    shorter = tool("add_label", "add label.", record("name", name={**STRING, "maxLength": 3}))
    findings = compare_tools([manage("add", "remove")], [shorter, part("remove_label")]).findings
    [witness] = [finding.witness.value for finding in findings if finding.witness]
    assert (witness["action"], len(witness["name"]) > 3) == ("add", True)
