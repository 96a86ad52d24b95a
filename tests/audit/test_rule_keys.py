"""How a rule spells the server, against how the server is configured."""

import pytest
from helpers.build import tool
from helpers.desk import Desk

SETTINGS = ".claude/settings.json"
DELETE, REMOVE = (tool(name, "Delete an item.") for name in ("delete_item", "remove_item"))


def configure(desk, *keys, name=".mcp.json", holder="mcpServers", **commands):
    commands = {key: f"start-{key}" for key in keys} | commands
    desk.write(name, {holder: {key: {"command": command} for key, command in commands.items()}})


def deny(desk, *entries):
    desk.write(SETTINGS, {"permissions": {"deny": entries}})


@pytest.fixture
def upgrade(tmp_path):
    return Desk(tmp_path, [DELETE], [REMOVE])


@pytest.fixture
def present(tmp_path):
    return Desk(tmp_path, None, [DELETE])


@pytest.mark.parametrize(
    "key", ["plugin_shop_shop", "plugin_my_tools_shop", "claude_ai_Shop", "Shop", "shopp", "shop-mcp"]
)
def test_a_deny_that_misspells_the_configured_server(present, key):
    configure(present, "shop")
    deny(present, f"mcp__{key}__delete_item")
    assert present.stale() == [("dead", f"mcp__{key}__delete_item")]
    deny(present, f"mcp__{key}__delete_item", "mcp__shop__delete_item")
    assert present.stale() == []


def test_a_misspelt_key_is_found_in_an_upgrade_too(tmp_path):
    desk = Desk(tmp_path, [DELETE], [DELETE])
    configure(desk, "shop")
    hook = {"matcher": "mcp__plugin_shop_shop__.*", "hooks": [{"type": "command", "command": "guard"}]}
    desk.write(SETTINGS, {"permissions": {"deny": ["mcp__Shop"]}, "hooks": {"PreToolUse": [hook]}})
    assert desk.stale() == [("dead", "mcp__Shop"), ("dead", hook["matcher"])]


def test_the_plugin_form_is_right_where_no_list_has_the_server(present):
    deny(present, "mcp__plugin_shop_shop__delete_item")
    assert present.stale() == []


def test_a_dead_rule_in_the_plugin_form_is_found_beside_another_server(present):
    configure(present, "mail")
    deny(present, "mcp__plugin_kit_shop__gone_item")
    assert present.stale() == [("dead", "mcp__plugin_kit_shop__gone_item")]


def test_a_connector_without_its_last_word(present):
    present.flags = ["--server", "claude_ai_Shop_MCP_Server"]
    deny(present, "mcp__claude_ai_Shop_MCP", "mcp__claude_ai_Mail")
    assert present.stale() == [("dead", "mcp__claude_ai_Shop_MCP")]


def test_a_key_with_slashes(present):
    present.flags = ["--server", "io.github.acme/shop"]
    configure(present, "io.github.acme/shop")
    wrong = ["mcp__io.github.acme/shop__delete_item", "mcp__shop__delete_item"]
    deny(present, *wrong)
    assert present.stale() == [("dead", entry) for entry in wrong]
    deny(present, "mcp__io_github_acme_shop__delete_item")
    assert present.stale() == []


@pytest.mark.parametrize(
    ("server", "status"), [("io.github.acme/shop", 1), ("acme/shop-mcp", 2), ("acme/mail", 0)]
)
def test_a_key_with_slashes_in_vscode(upgrade, server, status):
    upgrade.flags = ["--server", "io.github.acme/shop"]
    configure(upgrade, "io.github.acme/shop", name=".vscode/mcp.json", holder="servers")
    upgrade.write(".github/agents/a.agent.md", f"---\ntools: ['{server}/delete_item']\n---")
    assert upgrade.run().returncode == status


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (SETTINGS, {"permissions": {"deny": ["mcp__shop-prod__delete_item"]}}),
        (SETTINGS, {"permissions": {"deny": ["mcp__store__delete_item"]}}),
        ("opencode.json", {"permission": {"shop-prod_delete_item": "deny"}}),
        (".cursor/permissions.json", {"mcpAllowlist": ["shop-prod:delete_item"]}),
        (".codex/config.toml", '[mcp_servers.shop-prod]\ncommand = "x"\ndisabled_tools = ["delete_item"]'),
        (".roo/mcp.json", {"mcpServers": {"store": {"command": "x", "disabledTools": ["delete_item"]}}}),
    ],
)
def test_an_audit_that_matched_no_rule_names_the_similar_one(upgrade, name, content):
    upgrade.write(name, content)
    result = upgrade.run()
    assert (result.returncode, "add --server s" in result.stderr) == (2, True)


def test_another_key_that_starts_the_same_server(upgrade):
    configure(upgrade, shop="start", backup="start")
    deny(upgrade, "mcp__shop", "mcp__backup__delete_item")
    [problem] = upgrade.report()["problems"]
    assert "backup starts the same server" in problem
    assert upgrade.stale("--server", "backup", "--fix") == []
    assert upgrade.stale() == []


@pytest.mark.parametrize("desk", ["upgrade", "present"])
def test_the_rules_of_other_servers_are_no_alarm(desk, request):
    desk = request.getfixturevalue(desk)
    configure(desk, "shop", "shop-dev", "files")
    deny(
        desk,
        "mcp__shop-dev",
        "mcp__files__delete_item",
        "mcp__mail__send",
        "mcp__plugin_shop_db",
        "mcp__claude_ai_Mail",
    )
    desk.write("opencode.json", {"permission": {"external_directory": "deny", "mail_*": "ask"}})
    assert desk.stale() == []


def test_the_old_key_that_a_repair_kept_is_no_finding(present):
    deny(present, "mcp__shop__delete_item")
    assert present.stale("--new-server", "store", "--fix") == []
    present.flags = ["--server", "store"]
    configure(present, "store")
    assert present.stale() == []


@pytest.mark.parametrize(("key", "is_dead"), [("shop_admin", False), ("other", True)])
def test_a_gemini_hook_on_a_server_with_a_longer_key_is_not_ours(tmp_path, key, is_dead):
    desk = Desk(tmp_path)
    hook = {"matcher": "mcp_shop_admin_wipe", "hooks": [{"type": "command", "command": "check"}]}
    servers = {"shop": {"command": "shop"}, key: {"command": "other"}}
    desk.write(".gemini/settings.json", {"mcpServers": servers, "hooks": {"BeforeTool": [hook]}})
    assert desk.stale() == ([("dead", hook["matcher"])] if is_dead else [])


@pytest.mark.parametrize(("key", "is_dead"), [("shop-admin", False), ("other", True)])
def test_a_copilot_hook_on_a_server_with_a_longer_key_is_not_ours(tmp_path, key, is_dead):
    desk = Desk(tmp_path)
    hook = {"type": "command", "matcher": "shop-admin-wipe", "bash": "check"}
    desk.write(".mcp.json", {"mcpServers": {"shop": {"command": "shop"}, key: {"command": "other"}}})
    desk.write(".github/hooks/check.json", {"version": 1, "hooks": {"preToolUse": [hook]}})
    assert desk.stale() == ([("dead", hook["matcher"])] if is_dead else [])
