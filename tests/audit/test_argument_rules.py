"""A restriction on an argument fails open when its parameter is renamed."""

import pytest
from helpers.build import STRING, record
from helpers.desk import FIND, REFUND, Desk
from helpers.reviewing import Reviewer
from helpers.running import assert_refused

SETTINGS = ".claude/settings.json"
ON_OLD, ON_NEW = "mcp__shop__refund(order:prod*)", "mcp__shop__refund(order_id:prod*)"
RENAMED = {**REFUND, "inputSchema": record("order_id", order_id=STRING)}


@pytest.mark.parametrize(
    ("new", "others", "is_stale"),
    [
        (RENAMED, {}, True),
        (RENAMED, {"ask": [ON_NEW, "mcp__shop__refund"]}, True),
        (RENAMED, {"deny": [ON_OLD, ON_NEW]}, False),
        (RENAMED, {"deny": [ON_OLD, "mcp__shop"]}, False),
        ({**REFUND, "inputSchema": record()}, {}, False),
        ({**REFUND, "inputSchema": record(order=STRING, note=STRING)}, {}, False),
    ],
)
def test_claude_code(tmp_path, new, others, is_stale):
    desk = Desk(tmp_path, new=(FIND, new))
    desk.write(SETTINGS, {"permissions": {"deny": [ON_OLD]} | others})
    assert desk.stale("--fix") == ([("fails-open", ON_OLD)] if is_stale else [])


def test_a_copy_for_the_new_name_of_a_tool_must_have_the_new_parameter(tmp_path):
    desk = Desk(tmp_path, new=(FIND, {**RENAMED, "name": "refund_order"}))
    copy = "mcp__shop__refund_order(order:prod*)"
    desk.write(SETTINGS, {"permissions": {"deny": [ON_OLD, copy]}})
    assert desk.stale() == [("fails-open", copy)]


@pytest.mark.parametrize(
    ("pattern", "is_stale"), [('"order":"prod', True), (r'"order"\s*:', True), ('"note":"order"', False)]
)
def test_gemini(tmp_path, pattern, is_stale):
    desk = Desk(tmp_path, new=(FIND, RENAMED))
    rule = 'mcpName = "shop"\ntoolName = "refund"\ndecision = "deny"\npriority = 1'
    desk.write("~/.gemini/policies/shop.toml", f"[[rule]]\n{rule}\nargsPattern = '{pattern}'\n")
    assert [effect for effect, _ in desk.stale()] == (["fails-open"] if is_stale else [])


def test_accept_refuses_until_the_rule_follows_or_the_old_name_is_kept(tmp_path):
    user = Reviewer(tmp_path)
    user.write(SETTINGS, {"permissions": {"deny": [ON_OLD]}})
    user.offer(FIND, RENAMED)
    fingerprint, lock = user.fingerprints()["refund"], user.read("mcpver.lock")
    assert_refused(user.mcpver("accept", fingerprint), "no longer takes order, and now takes order_id")
    user.accept(fingerprint, "--keep-names")
    user.write("mcpver.lock", lock)
    user.write(SETTINGS, {"permissions": {"deny": [ON_OLD, ON_NEW]}})
    user.accept(fingerprint)
