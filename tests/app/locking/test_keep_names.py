"""`mcpver accept --keep-names`: what it writes, and what a guard then serves."""

import json
import sys

import pytest
from helpers.build import STRING, record, tool
from helpers.desk import FIND, REFUND, REFUND_ORDER
from helpers.guarding import LocalGuard, lock_server
from helpers.reviewing import Reviewer
from helpers.running import assert_refused

from mcpver.lock.acceptance import ReviewDecision, apply_decisions
from mcpver.lock.offer import Offer
from mcpver.lock.review.lists import review_offer
from mcpver.lock.review.local_values import LocalValues
from mcpver.support.errors import McpverError

LOCAL = LocalValues(set)
SETTINGS = ".claude/settings.json"
WITH_NEW_PARAMETER_NAME = {**REFUND_ORDER, "inputSchema": record("order_id", order_id=STRING)}


def decide(locked, action, *tools):
    """Decides on the first change, and gives the approvals."""
    offer = Offer(version=f"{locked.version}.1", definitions={"tool": {one["name"]: [one] for one in tools}})
    pending = review_offer(locked, offer, LOCAL)
    return apply_decisions(locked, offer, LOCAL, pending, [ReviewDecision(pending[0], action)]).after


def targets(server):
    kept_names = server.kept_names.get("tool", {})
    return {name: [entry.new for entry in kept.migrations.rename] for name, kept in kept_names.items()}


def test_the_old_name_is_served_and_no_rule_changes_until_it_is_given_up(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    user = Reviewer(tmp_path)
    rules = user.write(SETTINGS, {"permissions": {"deny": ["mcp__shop__refund"]}}).read_bytes()
    user.offer(FIND, WITH_NEW_PARAMETER_NAME)
    assert "refund: kept" in user.accept(user.fingerprints()["refund"], "--keep-names")
    assert user.path(SETTINGS).read_bytes() == rules
    guard = LocalGuard(user.lock, [FIND, WITH_NEW_PARAMETER_NAME])
    assert guard.tools() == {"find": FIND, "refund": REFUND}
    assert guard.outcome("refund", order="7") == {"order_id": "7"}
    assert guard.call("refund_order", order_id="7")["isError"]

    [server] = user.status("-v")["servers"]
    assert server["changes"] == []
    user.accept(next(one["fingerprint"] for one in server["settled"] if one["successors"]))
    assert "mcp__shop__refund_order" in json.loads(user.read(SETTINGS))["permissions"]["deny"]
    assert "keptNames" not in user.read("mcpver.lock")


def test_a_client_without_a_guard_gets_the_new_name_so_its_rules_are_repaired(tmp_path):
    user = Reviewer(tmp_path, is_wrapped=False)
    user.write(SETTINGS, {"permissions": {"deny": ["mcp__shop__refund"]}})
    user.offer({**FIND, "title": "Find"}, REFUND_ORDER)
    fingerprints = user.fingerprints()
    assert_refused(user.mcpver("accept", fingerprints["find"], "--keep-names"), "none of these is a renamed")
    assert "the new names are used there" in user.accept(fingerprints["refund"], "--keep-names")
    assert "mcp__shop__refund_order" in user.read(SETTINGS)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pty")
def test_the_dialogue_offers_the_old_name(tmp_path):
    user = Reviewer(tmp_path)
    user.offer(FIND, REFUND_ORDER)
    with user.on_terminal("accept", "--connect") as terminal:
        assert "[k]eep-names" in terminal.answer("[q]uit?", "k")
        assert "refund: kept" in terminal.finish()[0]


def test_a_plain_rename_shows_the_accepted_definition_through_later_changes_and_renames():
    kept = decide(lock_server([REFUND]), "keep-names", REFUND_ORDER)
    titled = {**REFUND_ORDER, "title": "Refund"}
    kept = decide(kept, "accept", titled)
    assert kept.kept_names["tool"]["refund"].definition == {**REFUND, "title": "Refund"}
    for action in ("accept", "keep-names"):
        again = decide(kept, action, {**titled, "name": "refund_an_order"})
        assert targets(again) == {"refund": ["refund_an_order"]}
    back = decide(kept, "accept", {**titled, "name": "refund"})
    assert (targets(back), set(back.tools)) == ({}, {"refund"})
    assert decide(kept, "accept").kept_names == {}


def test_merged_tools_all_keep_their_names():
    parts = [
        tool(f"{verb}_label", f"{verb.title()} a label of a repository.", record("label", label=STRING))
        for verb in ("create", "delete")
    ]
    schema = record("method", "label", method={"type": "string", "enum": ["create", "delete"]}, label=STRING)
    merged = tool("label_write", "Create or delete a label of a repository.", schema)
    kept = decide(lock_server(parts), "keep-names", merged).kept_names["tool"]
    assert {name: one.migrations.rename[0].constants for name, one in kept.items()} == {
        "create_label": {"method": "create"},
        "delete_label": {"method": "delete"},
    }


def test_a_name_is_not_kept_if_its_calls_may_not_work():
    stricter = {
        **REFUND_ORDER,
        "inputSchema": record("order_id", "pin", order_id=STRING, pin={"type": "integer"}),
    }
    with pytest.raises(McpverError, match="may not work with refund_order: pin"):
        decide(lock_server([REFUND]), "keep-names", stricter)
    kept = decide(lock_server([REFUND]), "keep-names", WITH_NEW_PARAMETER_NAME)
    with pytest.raises(McpverError, match="first give up the old name refund"):
        decide(kept, "accept", stricter)


def test_a_parameter_in_another_unit_is_not_forwarded():
    number = {"type": "integer"}
    old = tool("wait", "Wait for a parcel to arrive.", record("timeout_seconds", timeout_seconds=number))
    new = {**old, "name": "wait_for_parcel", "inputSchema": record("timeout_ms", timeout_ms=number)}
    with pytest.raises(McpverError, match="may not work"):
        decide(lock_server([old]), "keep-names", new)
