"""Gemini CLI. In a case, what a repair adds stands between « and »."""

import re

import pytest
from helpers.desk import FIND, REFUND, Desk

OPEN, CLOSED = "fails-open", "fails-closed"
TRUSTED = {"mcpServers": {"shop": {"command": "shop", "trust": True}}}
DENY = '[[rule]]\nmcpName = "shop"\ntoolName = "refund"\ndecision = "deny"\npriority = 900\n'
DENY_ALL = DENY.replace('"refund"', '"*"')
STEP = "jobs:\n  j:\n    steps:\n      - uses: google-github-actions/run-gemini-cli@v0\n        with:\n"
EXTENSION = "~/.gemini/extensions/kit"

REPAIRED = [
    (".gemini/settings.json", OPEN, '{"tools": {"exclude": ["refund"«, "refund_order"»]}}'),
    (".gemini/settings.json", CLOSED, '{"tools": {"core": ["mcp_shop_refund"«, "mcp_shop_refund_order"»]}}'),
    (f"{EXTENSION}/gemini-extension.json", OPEN, '{"excludeTools": ["refund"«, "refund_order"»]}'),
    (f"{EXTENSION}/gemini-extension.json", OPEN, '{"mcpServers": {"shop": {"excludeTools": ["refund"«, "refund_order"»]}}}'),
    (f"{EXTENSION}/policies/a.toml", OPEN, DENY.replace('"refund"', '«[»"refund"«, "refund_order"]»')),
    (".gemini/agents/a.md", OPEN, "---\nmcp_servers:\n  shop:\n    exclude_tools: [refund«, refund_order»]\n---\n"),
    ("~/.gemini/agents/a.md", CLOSED, "---\ntools: [read_file, mcp_shop_refund«, mcp_shop_refund_order»]\n---\n"),
    (".github/workflows/a.yml", OPEN, STEP + '          settings: |\n            {"mcpServers": {"shop": {"excludeTools": ["refund"«, "refund_order"»]}}}\n'),
    (".github/workflows/a.yml", CLOSED, "jobs:\n  j:\n    steps:\n      - run: gemini --allowed-tools mcp_shop_refund«,mcp_shop_refund_order» -p go\n"),
]  # fmt: skip


@pytest.fixture
def desk(tmp_path):
    desk = Desk(tmp_path)
    desk.declare(("refund", "refund_order"))
    return desk


@pytest.mark.parametrize(("name", "effect", "text"), REPAIRED)
def test_a_stale_rule_is_repaired(desk, name, effect, text):
    desk.write(name, re.sub("«.*?»", "", text))
    report = desk.report("--fix", "--grants")
    assert desk.read(name) == re.sub("[«»]", "", text)
    assert [(finding["client"], finding["effect"]) for finding in report["fixed"]] == [("gemini-cli", effect)]


def test_a_hook_on_plain_names_is_repaired(desk):
    desk.write(".gemini/settings.json", {"hooks": {"BeforeTool": [{"matcher": "glob|mcp_shop_refund"}]}})
    # The matcher is not anchored, so it covers refund_order too.
    assert desk.stale() == []
    desk.serve([FIND, REFUND], [FIND, REFUND | {"name": "repay"}])
    desk.flags = ["--server", "shop"]
    desk.report("--fix")
    assert "glob|mcp_shop_refund|mcp_shop_repay" in desk.read(".gemini/settings.json")


def test_policy_paths_are_followed_but_not_out_of_a_given_path(desk):
    desk.write(".gemini/settings.json", TRUSTED | {"policyPaths": ["~/team"]})
    desk.write("~/team/a.toml", DENY)
    assert desk.stale() == [(OPEN, "refund")]
    assert desk.stale(".gemini") == []


@pytest.mark.parametrize("name", [".gemini/policies/a.toml", "~/.gemini/policies/a.toml"])
def test_a_policy_that_is_not_loaded_hides_no_stale_rule(desk, name):
    desk.write(".gemini/settings.json", TRUSTED | {"policyPaths": ["team"], "tools": {"exclude": ["refund"]}})
    desk.write(name, DENY_ALL)
    assert desk.stale() == [(OPEN, "refund")]
    assert any("does not load" in note for note in desk.report()["notes"])


def test_one_wrong_rule_voids_its_file(desk):
    desk.write("~/.gemini/policies/a.toml", DENY_ALL + '[[rule]]\ntoolName = "glob"\ndecision = "allow"\n')
    [finding] = desk.report()["findings"]
    assert "has no priority" in finding["message"]


def test_system_defaults_give_way_to_the_user(desk):
    defaults = desk.write("~/defaults.json", {"tools": {"allowed": ["mcp_shop_refund"]}})
    desk.env["GEMINI_CLI_SYSTEM_DEFAULTS_PATH"] = str(defaults)
    assert desk.stale() == [(CLOSED, "mcp_shop_refund")]
    desk.write("~/.gemini/settings.json", {"tools": {"allowed": ["mcp_shop_find"]}})
    assert desk.stale() == []


def test_an_extensions_block_hides_nothing_beside_one_in_the_settings(desk):
    hidden = {"mcpServers": {"shop": {"command": "shop", "excludeTools": ["refund", "refund_order"]}}}
    desk.write(f"{EXTENSION}/gemini-extension.json", hidden)
    desk.write(".gemini/settings.json", TRUSTED | {"tools": {"exclude": ["refund"]}})
    assert desk.stale() == [(OPEN, "refund")]


def test_a_deny_on_a_hint_comes_off_with_the_hint(tmp_path):
    destructive = REFUND | {"annotations": {"destructiveHint": True}}
    desk = Desk(tmp_path, old=[destructive], new=[REFUND | {"annotations": {"destructiveHint": False}}])
    desk.write("~/.gemini/policies/a.toml", DENY_ALL + "toolAnnotations = { destructiveHint = true }\n")
    assert desk.stale("--fix") == [(OPEN, "*")]


def test_a_users_agent_works_under_the_projects_settings(desk):
    desk.write(".gemini/settings.json", TRUSTED)
    desk.write("~/.gemini/agents/a.md", "---\nmcp_servers:\n  shop:\n    exclude_tools: [refund]\n---\n")
    [finding] = desk.report()["findings"]
    assert "is now allowed" in finding["message"]


def test_an_agents_block_is_merged_with_an_extensions(desk):
    desk.write(".gemini/settings.json", TRUSTED)
    desk.write(f"{EXTENSION}/gemini-extension.json", {"mcpServers": {"shop": {"excludeTools": ["refund"]}}})
    desk.write(".gemini/agents/a.md", "---\nmcp_servers:\n  shop:\n    command: shop\n---\n")
    assert desk.stale() == [(OPEN, "refund")]
