"""What the real Claude Code was seen to do. tests/real_clients compares the two directly."""

import json

import pytest
from helpers.desk import FIND, REFUND, Desk

OLD, NEW = "mcp__shop__refund", "mcp__shop__refund_order"
SETTINGS = ".claude/settings.json"
SERVERS = {"mcpServers": {"shop": {"command": "shop"}}}
BLOCK = {"type": "command", "command": "exit 2"}


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


def deny(*rules):
    return {"permissions": {"deny": list(rules)}}


def hook(matcher, condition=None):
    handler = BLOCK | {"if": condition} if condition else BLOCK
    return {"hooks": {"PreToolUse": [{"matcher": matcher, "hooks": [handler]}]}}


@pytest.mark.parametrize(
    ("more", "setting"),
    [
        ({"cleanupPeriodDays": "30"}, "cleanupPeriodDays"),
        ({"hooks": {"PreToolUse": [{"hooks": [{"command": "c"}]}]}}, "hooks.PreToolUse[0].hooks[0]"),
    ],
)
def test_one_wrong_value_voids_the_restrictions_of_a_file(desk, more, setting):
    desk.write(SETTINGS, deny("mcp__*") | more)
    [finding] = desk.report()["findings"]
    assert (finding["effect"], finding["entry"]) == ("fails-open", setting)
    assert "not in force" in finding["message"]


def test_a_voided_file_covers_for_no_other(desk):
    desk.write(SETTINGS, "// Ours.\n" + json.dumps(deny("mcp__shop")))
    desk.write("~/.claude/settings.json", deny(OLD))
    report = desk.report()
    assert [(finding["effect"], finding["entry"]) for finding in report["findings"]] == [("fails-open", OLD)]
    assert "strict JSON" in report["problems"][0]


def test_a_wrong_value_that_voids_no_rule_on_the_server_is_not_reported(desk):
    desk.write(SETTINGS, deny("mcp__shop") | {"theme": 3, "unknown": None})
    desk.write(".claude/settings.local.json", deny("Bash") | {"model": 3})
    desk.write("etc/managed-settings.json", deny("mcp__shop") | {"model": 3})
    assert desk.stale() == []


def test_a_skipped_restriction_costs_a_managed_file_its_grants(desk):
    desk.write(
        "etc/managed-settings.json", {"permissions": {"ask": ["mcp__db__a()"], "allow": ["mcp__shop"]}}
    )
    assert desk.stale() == [("dead", "mcp__shop")]


def test_settings_that_a_command_passes_are_voided_too(desk):
    desk.write("ci/a.json", deny("mcp__shop") | {"model": 3})
    inline = json.dumps(deny("mcp__shop") | {"verbose": "yes"})
    desk.write("run.sh", f"claude --settings ./ci/a.json\nclaude --settings '{inline}'\n")
    assert set(desk.stale()) == {("fails-open", "model"), ("fails-open", "verbose")}


def test_a_rule_on_arguments_works_but_does_not_stand_in_for_a_whole_deny(desk):
    desk.write(SETTINGS, deny(OLD, f"{NEW}(id:1)", "mcp__shop__find(prod)"))
    desk.write("~/.claude/settings.json", deny("mcp__shop__find(id:prod*)"))
    assert desk.stale() == [("fails-open", OLD), ("dead", "mcp__shop__find(prod)")]


def test_a_rule_on_arguments_comes_off_at_a_rename(desk):
    desk.write(SETTINGS, deny(f"{OLD}(id:prod*)"))
    assert desk.stale() == [("fails-open", f"{OLD}(id:prod*)")]


def test_a_plugin_may_have_an_underscore_in_its_name(desk):
    desk.write(".mcp.json", {"mcpServers": {"pet_shop": {"command": "pets"}}})
    desk.write(SETTINGS, deny("mcp__plugin_my_kit_shop__refund", "mcp__plugin_kit_pet_shop__refund"))
    stale = [finding["entry"] for finding in desk.report()["findings"] if finding["effect"] == "fails-open"]
    assert stale == ["mcp__plugin_my_kit_shop__refund"]


def test_a_plain_rule_misses_the_server_of_a_plugin(desk):
    desk.write("kit/.claude-plugin/plugin.json", {"name": "kit"})
    desk.write("kit/.mcp.json", SERVERS)
    desk.write(SETTINGS, deny(OLD, "mcp__shop__find", "mcp__plugin_kit_shop__find"))
    [finding] = [finding for finding in desk.report()["findings"] if finding["effect"] != "mention"]
    assert (finding["effect"], finding["entry"]) == ("dead", OLD)
    assert "mcp__plugin_kit_shop" in finding["message"]


def test_only_the_installed_plugins_that_are_in_use_are_audited(desk):
    folder = "~/.claude/plugins/cache/market/kit"
    for version in "12":
        desk.write(f"{folder}/{version}/hooks/hooks.json", hook(OLD))
    installs = {"kit@market": [{"installPath": str(desk.path(f"{folder}/2"))}]}
    desk.write("~/.claude/plugins/installed_plugins.json", {"plugins": installs})
    assert desk.stale() == []
    desk.write(SETTINGS, {"enabledPlugins": {"kit@market": True}})
    assert desk.stale("--fix") == [("fails-open", OLD)]


@pytest.mark.parametrize(
    ("name", "line", "entry"),
    [
        (".claude/agents/a.md", "disallowedTools", "mcp__shop__ref*"),
        (".claude/agents/a.md", "disallowed-tools", "mcp__shop"),
        (".claude/skills/s/SKILL.md", "disallowedTools", "mcp__shop"),
    ],
)
def test_frontmatter_that_the_client_ignores_is_dead(desk, name, line, entry):
    desk.write(name, f"---\n{line}: {entry}\n---\n")
    assert desk.stale() == [("dead", entry)]


@pytest.mark.parametrize("start", ["", ">\n      "])
def test_a_command_goes_on_where_yaml_folds_its_lines(desk, start):
    step = f"steps:\n  - run: {start}claude -p go --disallowedTools Bash\n      {OLD}\n"
    desk.write(".github/workflows/w.yml", step)
    assert desk.stale() == [("fails-open", OLD)]


def test_a_subagent_in_a_flag_is_read(desk):
    desk.write("run.sh", f"claude --agents '{json.dumps({'a': {'disallowedTools': [OLD]}})}'\n")
    assert desk.stale() == [("fails-open", OLD)]


def test_the_condition_of_a_hook_takes_no_glob(desk):
    desk.write(SETTINGS, hook("mcp__.*", "mcp__shop__*"))
    assert desk.stale() == [("dead", "mcp__shop__*")]


def test_hooks_that_are_turned_off_are_not_audited(desk):
    desk.write(SETTINGS, hook(OLD) | {"disableAllHooks": True})
    assert desk.stale() == []


@pytest.mark.parametrize(
    "meta", [{"anthropic/requiresUserInteraction": True}, {"ui": {"visibility": ["app"]}}]
)
def test_a_restriction_in_meta_that_goes_away_fails_open(desk, meta):
    desk.serve([FIND, REFUND | {"_meta": meta}], [FIND, REFUND])
    desk.write(SETTINGS, {"permissions": {"allow": ["mcp__shop"]}})
    [finding] = desk.report()["findings"]
    assert (finding["client"], finding["effect"], finding["name"]) == ("claude-code", "fails-open", "refund")
    desk.write(".claude/settings.local.json", deny(OLD))
    assert desk.stale() == []
