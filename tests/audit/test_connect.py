"""`audit --connect` starts the configured servers as their clients would."""

import json
import sys

import pytest
from helpers.desk import FIND, REFUND, REFUND_ORDER, Desk
from helpers.running import SERVERS, assert_refused


@pytest.fixture
def desk(tmp_path):
    desk = Desk(tmp_path)
    desk.flags, desk.sources = [], []
    desk.env["SHOP_LOG"] = str(tmp_path / "starts")
    return desk


def entry(*words, tools=(FIND, REFUND), **more):
    arguments = [str(SERVERS / "filtered.py"), json.dumps(tools), *map(str, words)]
    return {"command": sys.executable, "args": arguments, **more}


def configure(desk, name=".mcp.json", **servers):
    desk.write(name, {"mcpServers": servers})


def deny(desk, *rules, name=".claude/settings.json"):
    desk.write(name, {"permissions": {"deny": rules}})


def read_starts(desk):
    log = desk.folder / "starts"
    return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []


def test_every_server_is_audited_and_they_start_together(desk):
    first, second = desk.folder / "first", desk.folder / "second"
    configure(desk, a=entry("--meet", first, second), b=entry("--meet", second, first, tools=[FIND]))
    deny(desk, "mcp__a__refund", "mcp__b__refund")
    assert desk.stale("--connect") == [("dead", "mcp__b__refund")]


def test_a_shared_server_starts_as_often_as_one_that_is_not_shared(desk):
    configure(desk, shop=entry())
    desk.stale("--connect")
    alone = len(read_starts(desk))
    configure(desk, "~/.cursor/mcp.json", shop=entry())
    configure(desk, ".gemini/settings.json", store=entry())
    assert desk.report("--connect")["servers"] == ["shop", "store"]
    assert len(read_starts(desk)) == 2 * alone


def test_each_way_to_start_a_key_meets_only_its_own_rules(desk):
    configure(desk, shop=entry())
    deny(desk, "mcp__shop__refund")
    configure(desk, "sub/.mcp.json", shop=entry(tools=[FIND, REFUND_ORDER]))
    deny(desk, "mcp__shop__refund_order", name="sub/.claude/settings.json")
    configure(desk, ".roo/mcp.json", shop=entry(tools=[FIND], disabledTools=["find", "refund"]))
    assert desk.stale("--connect") == [("dead", "refund")]


def test_what_no_client_would_start_here_is_not_started(desk):
    crashing = entry("--crash")
    configure(desk, shop=entry(), rejected=crashing)
    desk.write(".claude/settings.local.json", {"disabledMcpjsonServers": ["rejected"]})
    configure(desk, ".roo/mcp.json", off={**crashing, "disabled": True})
    configure(desk, ".mcp.json.example", template=crashing)
    desk.write(".gemini/settings.json", {"mcpServers": {"out": crashing}, "mcp": {"excluded": ["out"]}})
    desk.write("~/.codex/config.toml", '[mcp_servers.muted]\ncommand = "no-such-program"')
    desk.write(".codex/config.toml", "[mcp_servers.muted]\nenabled = false")
    projects = {
        desk.project.as_posix(): {"mcpServers": {"local": entry()}},
        desk.home.as_posix(): {"mcpServers": {"elsewhere": crashing}},
    }
    desk.write("~/.claude.json", {"projects": projects})
    report = desk.report("--connect")
    assert (report["servers"], report["problems"]) == (["local", "shop"], [])
    assert_refused(desk.run("--connect", "--server", "off"), "disabled", "off in .roo/mcp.json:3")


def test_a_failure_is_named_without_secrets_and_the_rest_are_audited(desk):
    desk.write("word.txt", "open sesame\n")
    words = entry("--crash", "--value", "{file:word.txt}")
    desk.write("opencode.json", {"mcp": {"broken": {"command": [words["command"], *words["args"]]}}})
    desk.write(".vscode/mcp.json", {"servers": {"asks": entry(env={"A": "${input:token}"})}})
    configure(desk, shop=entry())
    deny(desk, "mcp__shop__refund")
    result = desk.run("--connect")
    assert result.returncode == 2
    assert "shop: 2 servers not audited" in result.stdout
    assert "broken in opencode.json:3" in result.stdout
    assert 'input variable "token"' in result.stdout
    assert "cannot start with" in result.stderr
    assert "sesame" not in result.stdout + result.stderr
    deny(desk, "mcp__shop__refunds")
    assert desk.run("--connect").returncode == 1


def test_the_folder_and_variables_reach_the_server(desk):
    desk.write("sub/.env", "A=from-file\n")
    server = entry("--value", "${workspaceFolderBasename}", cwd="${workspaceFolder}/sub", envFile="sub/.env")
    desk.write(".vscode/mcp.json", {"servers": {"shop": server}})
    assert desk.stale("--connect") == []
    assert read_starts(desk)[0] == {"cwd": str(desk.path("sub")), "value": "project", "A": "from-file"}


def test_only_the_plugins_in_use_are_started(desk):
    cache = "~/.claude/plugins/cache/market/kit"
    desk.write(f"{cache}/1/.mcp.json", {"shop": entry("--crash")})
    desk.write(f"{cache}/2/.mcp.json", {"shop": entry("--value", "${CLAUDE_PLUGIN_ROOT}")})
    desk.write(f"{cache}/2/.claude-plugin/plugin.json", {"name": "kit"})
    installed = {"kit@market": [{"installPath": str(desk.path(f"{cache}/2"))}]}
    desk.write("~/.claude/plugins/installed_plugins.json", {"plugins": installed})
    desk.write("~/.claude/settings.json", {"enabledPlugins": {"kit@market": True}})
    deny(desk, "mcp__plugin_kit_shop__refund", "mcp__plugin_kit_shop__cancel")
    assert desk.stale("--connect") == [("dead", "mcp__plugin_kit_shop__cancel")]
    assert read_starts(desk)[0]["value"] == str(desk.path(f"{cache}/2"))


def test_no_server_is_no_pass(desk):
    assert_refused(desk.run("--connect"), "no client's list has a server")
    desk.write(".mcp.json", '{"mcpServers": ')
    assert_refused(desk.run("--connect"), "could not read .mcp.json")
    configure(desk, shop=entry("--crash"))
    assert_refused(desk.run("--connect"), "shop in .mcp.json:3")


@pytest.mark.parametrize(
    "server", [entry(env={"DISABLE_TOOLS": "refund"}), entry("--disabled-tools", "refund")]
)
def test_a_tool_that_the_server_hides_is_still_followed(desk, server):
    configure(desk, shop=server)
    deny(desk, "mcp__shop__refund")
    assert desk.stale("--connect") == []
    desk.sources = ["--to", desk.folder / "new.json"]
    assert sorted(desk.stale("--connect")) == [("fails-open", "mcp__shop__refund"), ("fails-open", "refund")]
