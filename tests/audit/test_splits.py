"""Permission rules on a tool that was split, or moved behind a dispatcher."""

import json

import pytest
from helpers.build import STRING, record, tool
from helpers.desk import FIND, Desk

SETTINGS = ".claude/settings.json"
MANAGE = tool("manage_label", "Change labels.", record("action", action={"enum": ["add", "remove"]}))
ADD, REMOVE = tool("add_label", "Attach."), tool("remove_label", "Detach.")


def rule(name):
    return f"mcp__shop__{name}"


def part(action, mode="forward"):
    return {"from": "manage_label", "to": f"{action}_label", "when": {"action": action}, "mode": mode}


def deny(desk, *names):
    desk.write(SETTINGS, {"permissions": {"deny": list(map(rule, names))}})


def denied(desk):
    return json.loads(desk.read(SETTINGS))["permissions"]["deny"]


@pytest.mark.parametrize("old", [[FIND, MANAGE], None], ids=["with the old version", "without it"])
def test_a_deny_is_reported_and_repaired_for_every_part(tmp_path, old):
    desk = Desk(tmp_path, old, [FIND, ADD, REMOVE])
    desk.declare(part("add"), part("remove"))
    deny(desk, "manage_label")
    desk.write("guide.md", "Call manage_label.")
    *stale, mention = desk.report()["findings"]
    assert [(f["effect"], f["suggestion"]) for f in stale] == [
        ("fails-open", rule("add_label")),
        ("fails-open", rule("remove_label")),
    ]
    assert stale[0]["fingerprint"] != stale[1]["fingerprint"]
    assert "split into add_label, remove_label" in mention["message"]
    assert desk.stale("--fix") == []
    assert denied(desk) == [rule("manage_label"), rule("add_label"), rule("remove_label")]


def test_a_guessed_split_repairs_a_deny_too(tmp_path):
    desk = Desk(tmp_path, [FIND, MANAGE], [FIND, ADD, REMOVE])
    deny(desk, "manage_label")
    assert all("probably split" in finding["message"] for finding in desk.report()["findings"])
    assert desk.stale("--fix") == []
    assert denied(desk) == [rule("manage_label"), rule("add_label"), rule("remove_label")]


def test_a_tool_that_gave_up_one_part_is_still_current(tmp_path):
    desk = Desk(tmp_path, [MANAGE], [MANAGE, ADD])
    desk.declare(part("add", "listed"))
    deny(desk, "manage_label")
    desk.write("guide.md", "Call manage_label.")
    assert [(f["effect"], f["suggestion"]) for f in desk.report()["findings"]] == [
        ("fails-open", rule("add_label"))
    ]
    desk.serve([MANAGE, ADD], [MANAGE, ADD])
    assert desk.stale() == []


def test_a_deny_on_one_part_is_not_spread_to_the_others(tmp_path):
    desk = Desk(tmp_path, [MANAGE], [MANAGE, ADD, REMOVE])
    desk.declare(part("add", "listed"), part("remove", "listed"))
    deny(desk, "remove_label")
    [finding] = desk.report("--fix")["findings"]
    assert (finding["effect"], denied(desk)) == ("fails-open", [rule("remove_label")])
    assert "remove_label is also reached through manage_label" in finding["message"]


def test_a_tool_behind_a_dispatcher_is_merged(tmp_path):
    execute = tool("execute", "Run anything.", record("name", name=STRING, arguments={"type": "object"}))
    desk = Desk(tmp_path, [FIND, ADD], [FIND, execute])
    moved = {"set": {"name": "add_label"}, "params": {"*": "arguments.*"}}
    desk.declare({"from": "add_label", "to": "execute", "mode": "forward", **moved})
    deny(desk, "add_label")
    [finding] = desk.report("--fix")["findings"]
    assert (finding["effect"], denied(desk)) == ("fails-open", [rule("add_label")])
    assert "every operation of the merged tool" in finding["remedy"]
