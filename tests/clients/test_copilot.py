"""Copilot CLI. In a case, what a repair adds stands between « and »."""

import re

import pytest
from helpers.desk import REFUND, Desk

OPEN, CLOSED = "fails-open", "fails-closed"
RUN = "jobs:\n  j:\n    steps:\n      - run: copilot --allow-all-tools "
WORKFLOW = ".github/workflows/a.yml"
HOOK = '{"hooks": {"preToolUse": [{"matcher": "shop-refund«|shop-refund_order»", "bash": "c"}]}}'

REPAIRED = [
    ("~/.copilot/hooks/a.json", OPEN, HOOK),
    ("~/.copilot/settings.json", OPEN, HOOK),
    (".github/hooks/a.json", OPEN, HOOK),
    (".github/copilot/settings.local.json", OPEN, HOOK),
    (".claude/settings.json", OPEN, '{"hooks": {"PreToolUse": [{"matcher": "shop-refund«|shop-refund_order»", "hooks": [{"command": "c"}]}]}}'),
    (WORKFLOW, OPEN, RUN + "--excluded-tools Shop/Refund«,shop/refund_order»\n"),
    (WORKFLOW, OPEN, RUN + "--excluded-tools shop-refund«,shop-refund_order»\n"),
    (WORKFLOW, OPEN, RUN + "'--deny-tool=shop(refund)«,shop(refund_order)»' '--allow-tool=shop(find)'\n"),
    (WORKFLOW, CLOSED, RUN + "--available-tools shop/refund«,shop/refund_order»\n"),
    (WORKFLOW, OPEN, RUN + """--additional-mcp-config '{"mcpServers":{"shop":{"excludeTools":["refund"«, "refund_order"»]}}}'\n"""),
    (".github/mcp.json", OPEN, '{"shop": {"command": "shop", "excludeTools": ["refund"«, "refund_order"»]}}'),
    ("~/.copilot/agents/a.agent.md", CLOSED, "---\ntools: [shop/refund«, shop/refund_order»]\n---\n"),
]  # fmt: skip


@pytest.mark.parametrize(("name", "effect", "text"), REPAIRED)
def test_a_stale_rule_is_repaired(tmp_path, name, effect, text):
    desk = Desk(tmp_path)
    desk.declare(("refund", "refund_order"))
    desk.write(name, re.sub("«.*?»", "", text))
    report = desk.report("--fix", "--grants")
    assert desk.read(name) == re.sub("[«»]", "", text)
    assert [(finding["client"], finding["effect"]) for finding in report["fixed"]] == [("copilot", effect)]


@pytest.mark.parametrize(("name", "spelling"), [("order.refund", "order-refund"), ("r" * 67, "r" * 59)])
def test_a_deny_needs_the_name_as_the_client_alters_it(tmp_path, name, spelling):
    desk = Desk(tmp_path, old=None, new=[REFUND | {"name": name}])
    desk.write("run.sh", f"copilot --deny-tool 'shop({spelling})'\n")
    assert desk.stale() == []
    desk.write("run.sh", f"copilot --deny-tool 'shop({name})'\n")
    [finding] = desk.report()["findings"]
    assert f"shop({spelling})" in finding["message"]


@pytest.mark.parametrize("name", [".github/hooks/a.json", ".github/copilot/settings.json"])
def test_only_the_users_settings_may_have_a_comment_beside_hooks(tmp_path, name):
    desk = Desk(tmp_path)
    text = "// Ours.\n" + re.sub("[«»]", "", HOOK)
    desk.write("~/.copilot/settings.json", text)
    assert desk.stale() == []
    desk.write(name, text)
    assert "has a comment" in desk.report()["findings"][0]["message"]


def test_a_tool_that_becomes_read_only_is_no_longer_asked_about(tmp_path):
    desk = Desk(tmp_path, old=[REFUND], new=[REFUND | {"annotations": {"readOnlyHint": True}}])
    desk.write("~/.copilot/mcp-config.json", {"mcpServers": {"shop": {"command": "shop"}}})
    assert desk.stale() == [(OPEN, "runs a read-only tool without asking")]


def test_a_projects_block_replaces_the_users(tmp_path):
    desk = Desk(tmp_path)
    desk.write("~/.copilot/mcp-config.json", {"mcpServers": {"shop": {"command": "shop", "tools": ["find"]}}})
    desk.write(".github/mcp.json", {"mcpServers": {"shop": {"command": "shop"}}})
    desk.write("run.sh", "copilot --yolo --deny-tool 'shop(refund)'\n")
    assert desk.stale() == [(OPEN, "shop(refund)")]
