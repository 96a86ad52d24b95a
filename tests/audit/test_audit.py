"""The audit's engine, its search, and what a repair may not do."""

import json
import os
import shlex
import stat
import sys
from xml.etree import ElementTree

import pytest
from helpers.build import record, tool
from helpers.clients import proxy
from helpers.depot import depot
from helpers.desk import FIND, REFUND, REFUND_ORDER, Desk
from helpers.running import assert_refused, scripted, write

SETTINGS = ".claude/settings.json"
OLD, NEW = "mcp__shop__refund", "mcp__shop__refund_order"


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


def permit(desk, name=SETTINGS, **lists):
    return desk.write(name, {"permissions": lists})


def permissions(desk):
    return json.loads(desk.read(SETTINGS))["permissions"]


def test_a_guess_repairs_a_restriction_and_never_a_grant(desk):
    permit(desk, deny=[OLD])
    permit(desk, "other/.claude/settings.json", allow=[OLD])
    before = desk.read(SETTINGS)
    preview = desk.run("--fix", "--dry-run")
    assert (preview.returncode, desk.read(SETTINGS)) == (1, before)
    assert f'\n-      "{OLD}"\n+      "{OLD}",\n+      "{NEW}"\n' in preview.stdout
    assert "probably renamed to refund_order" in preview.stdout
    assert desk.stale("--fix", "--grants") == [("fails-closed", OLD)]
    assert permissions(desk) == {"deny": [OLD, NEW]}
    assert desk.report("--fix")["fixed"] == []


def test_files_are_judged_together(desk):
    permit(desk, "~/.claude/settings.json", deny=["mcp__shop"])
    permit(desk, deny=[OLD], allow=[OLD])
    desk.write(".claude/agents/a.md", f"---\ndisallowedTools: {OLD}\n---")
    assert desk.stale() == []
    assert desk.stale(".") == [("fails-open", OLD), ("fails-open", OLD), ("dead", OLD)]


@pytest.mark.parametrize(
    ("mode", "effect"), [("default", "dead"), ("auto", "fails-open"), ("bypassPermissions", "fails-open")]
)
def test_a_stale_ask_depends_on_the_mode(desk, mode, effect):
    permit(desk, ask=[OLD], defaultMode=mode)
    assert (desk.stale(), desk.stale("--fix")) == ([(effect, OLD)], [])


def test_what_widens(desk):
    desk.serve(
        [FIND, REFUND],
        [{**FIND, "annotations": {}}, {**REFUND, "name": "get_refund"}, tool("wipe", "Erase all.")],
    )
    permit(desk, allow=["mcp__shop__find", "mcp__shop__get_*", "mcp__shop__w*"])
    found = [(f["effect"], f["name"]) for f in desk.report()["findings"]]
    assert found == [("widened", "find"), ("widened", "refund"), ("widened", "wipe")]
    assert (len(desk.stale("--fix")), permissions(desk)["ask"]) == (2, ["mcp__shop__get_refund"])


def test_a_merge_goes_to_a_person(desk):
    names = ["create_note", "update_note", "close_note", "pin_note"]
    desk.serve(
        [tool(name) for name in names], [tool("note_write", "", record("method", method={"enum": names}))]
    )
    lists = {
        "allow": ["mcp__shop__create_note", "mcp__shop__note_*"],
        "deny": [f"mcp__shop__{n}" for n in names[1:]],
    }
    permit(desk, **lists)
    findings = desk.report("--fix", "--grants")["findings"]
    assert [f["effect"] for f in findings] == ["fails-open"] * 3 + ["widened"] * 3
    assert (findings[0]["suggestion"], permissions(desk)) == ("mcp__shop__note_write", lists)


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ([{**REFUND, "annotations": {"destructiveHint": False}}], [REFUND_ORDER], "hints are weaker"),
        ([REFUND, REFUND_ORDER], [REFUND_ORDER], "merged"),
        (None, [REFUND_ORDER], "pass --from"),
        ([REFUND], [{**REFUND, "name": "*"}], "not safe"),
        ([REFUND], [{**REFUND, "name": 'x", "Bash'}], "not safe"),
    ],
)
def test_a_manifest_cannot_grant_itself_permission(desk, old, new, reason):
    desk.serve(old, new)
    desk.declare(("refund", new[0]["name"]))
    before = desk.write(".cursor/permissions.json", {"mcpAllowlist": ["shop:refund"]}).read_text()
    findings = desk.report("--fix", "--grants")["findings"]
    assert (reason in findings[0]["remedy"], desk.read(".cursor/permissions.json")) == (True, before)


def test_a_repair_that_would_change_another_tool_or_do_nothing_is_left(desk):
    desk.serve(
        [REFUND, tool("Refund_Order", "Erase all.")], [REFUND_ORDER, tool("Refund_Order", "Erase all.")]
    )
    desk.declare(("refund", "refund_order"))
    desk.write(".cursor/permissions.json", {"mcpAllowlist": ["shop:refund"]})
    desk.write("opencode.json", {"permission": {"shop_refund": "deny", "shop_*_order": "allow"}})
    permit(desk, deny=[OLD])
    assert [f["file"] for f in desk.report("--fix", "--grants")["fixed"]] == [SETTINGS]


def test_the_present(desk):
    desk.serve(None, [FIND, REFUND_ORDER])
    desk.write(".mcp.json", {"mcpServers": {"shop": {"command": "x"}, "other": {"command": "y"}}})
    lists = {
        "allow": ["mcp__*", "mcp__shop__f*"],
        "deny": ["mcp__shop", OLD, "mcp__shopp__find", "mcp__other"],
    }
    desk.write(
        SETTINGS, {"permissions": lists, "hooks": {"PreToolUse": [{"matcher": "mcp__shop", "hooks": []}]}}
    )
    findings = desk.report()["findings"]
    assert [f["entry"] for f in findings] == [
        "mcp__*",
        OLD,
        "mcp__shopp__find",
        "mcp__shop",
    ]
    assert ({f["effect"] for f in findings}, findings[1]["name"], findings[-1]["line"]) == (
        {"dead"},
        "refund",
        17,
    )


def test_a_deny_on_the_key_without_its_plugin(desk):
    desk.serve(None, [REFUND])
    desk.flags = ["--server", "plugin_shop_shop"]
    permit(desk, deny=[OLD])
    assert desk.stale() == [("dead", OLD)]


def test_a_new_key_detaches_even_wildcards(desk):
    desk.serve(None, [FIND, REFUND])
    desk.flags += ["--new-server", "store"]
    permit(desk, deny=["mcp__shop__ref*"], ask=["mcp__shop"])
    desk.write(".codex/config.toml", '[mcp_servers.shop]\ndisabled_tools = ["refund"]')
    desk.write(
        "~/.gemini/policies/p.toml",
        '[[rule]]\nmcpName = "shop"\ntoolName = "*"\ndecision = "deny"\npriority = 1',
    )
    assert {effect for effect, _ in desk.stale()} == {"fails-open"}
    assert desk.stale("--fix") == []
    assert permissions(desk) == {
        "deny": ["mcp__shop__ref*", "mcp__store__ref*"],
        "ask": ["mcp__shop", "mcp__store"],
    }


@pytest.mark.parametrize(
    ("key", "effect"), [("allowedMcpServers", "fails-closed"), ("deniedMcpServers", "fails-open")]
)
@pytest.mark.parametrize(
    "entry",
    [{"serverCommand": ["shop-mcp", "--token", "hunter22"]}, {"serverUrl": "https://*.example.com/*"}],
)
def test_a_list_of_servers_misses_the_proxy(desk, key, effect, entry):
    desk.serve(None, [FIND])
    behind = ["--", *entry["serverCommand"]] if "serverCommand" in entry else ["https://shop.Example.com/mcp"]
    desk.write(
        ".mcp.json", {"mcpServers": {"shop": {"command": "uvx", "args": ["mcpver", "proxy", *behind]}}}
    )
    desk.write(SETTINGS, {key: [entry]})
    assert [found for found, _ in desk.stale()] == [effect]
    assert "hunter22" not in desk.run().stdout


@pytest.mark.slow
def test_successors_come_from_the_manifest_that_the_server_publishes(desk, manifest):
    desk.sources = ["--to", f"cmd:{shlex.join(map(str, proxy('--manifest', manifest, '--', *depot())))}"]
    permit(desk, deny=["mcp__shop__drop_parcel", "mcp__shop__parcel_action"])
    findings = desk.report()["findings"]
    assert [(f["effect"], f["name"], f["successor"], f["guessed"]) for f in findings] == [
        ("fails-open", "drop_parcel", "cancel_parcel", False),
        # Each of these aliases gets past the rule on parcel_action.
        ("fails-open", "fetchParcel", None, False),
        ("fails-open", "get_label", None, False),
        ("fails-open", "get_parcel", None, False),
    ]
    assert desk.stale("--fix") == []
    assert set(permissions(desk)["deny"]) >= {"mcp__shop__cancel_parcel", "mcp__shop__get_label"}


def test_successors_come_from_the_project_which_is_not_started(desk):
    desk.serve(None, [tool("c")])
    renames = "".join(f'[[rename]]\nfrom = "{a}"\nto = "{b}"\nmode = "error"\n' for a, b in ("ab", "bc"))
    desk.write("mcpver.toml", f'[server]\nname = "shop"\ncommand = ["false"]\n{renames}')
    permit(desk, deny=["mcp__shop__a"])
    assert (desk.stale("--fix"), permissions(desk)["deny"][1]) == ([], "mcp__shop__c")


def test_the_key_is_worked_out_or_asked_for(desk):
    desk.flags = []
    assert_refused(desk.run(), "--server")
    permit(desk, deny=[OLD])
    desk.write(".mcp.json", {"mcpServers": {"shop": {"command": "x"}}})
    assert desk.report()["servers"] == ["shop"]
    desk.write(".mcp.json", {"mcpServers": {"shop": {"command": "x"}, "other": {"url": "https://x"}}})
    assert_refused(desk.run(), "any of other, shop")
    desk.serve([REFUND], {"tools": [REFUND_ORDER], "serverInfo": {"name": "Shop MCP Server"}})
    assert desk.stale() == [("fails-open", OLD)]


@pytest.mark.parametrize(
    ("words", "is_audited"),
    [
        ("shop-mcp@1.0.0", True),
        ("mcp-remote@0.1.0 https://shop", True),
        ("shop-mcp@0.9.0", False),
        ("mcpver proxy --pin 1.0.0 -- s", False),
    ],
)
def test_a_pin_is_respected(desk, words, is_audited):
    desk.sources = [
        "--from",
        write(desk.folder / "1.0.0.json", [REFUND]),
        "--to",
        write(desk.folder / "2.0.0.json", [REFUND_ORDER]),
    ]
    desk.write(".mcp.json", {"mcpServers": {"shop": {"command": "npx", "args": words.split()}}})
    permit(desk, deny=[OLD])
    report = desk.report()
    assert (len(report["findings"]), "not audited" in str(report["notes"])) == (is_audited, not is_audited)


def test_each_client_may_have_its_own_key(desk):
    desk.serve([REFUND], {"tools": [REFUND_ORDER], "serverInfo": {"name": "Shop"}})
    desk.write(
        ".mcp.json", {"mcpServers": {"s": {"command": "npx", "args": ["@shop/mcp"]}, "db": {"command": "pg"}}}
    )
    permit(desk, deny=["mcp__s__refund"])
    assert_refused(desk.run(), "did you mean s?")
    desk.write(".cursor/mcp.json", {"mcpServers": {"shop": {"command": "x"}}})
    desk.flags = []
    assert (desk.report()["servers"], desk.stale()) == (["s", "shop"], [("fails-open", "mcp__s__refund")])


@pytest.mark.parametrize("home", [".", "home"])
def test_the_project_is_searched_wherever_home_is(desk, home):
    desk.env["HOME"] = str(desk.project / home)
    desk.write(".roo/mcp.json", {"mcpServers": {"shop": {"disabledTools": ["refund"]}}})
    assert desk.stale() == [("fails-open", "refund")]


def test_the_actions_own_github_server_is_pinned(desk):
    desk.flags = ["--server", "github"]
    step = "- uses: anthropics/claude-code-action@v1\n  with:\n    claude_args: --allowedTools mcp__github__refund"
    desk.write(".github/workflows/w.yml", step)
    assert desk.stale() == []
    desk.write(".github/workflows/w.yml", f"{step} --mcp-config own.json")
    assert desk.stale() == [("fails-closed", "mcp__github__refund")]


def test_a_configured_command_runs_only_with_connect(desk):
    program, *words = scripted(tools=[REFUND], child=str(ran := desk.folder / "ran"))
    desk.write(".mcp.json", {"mcpServers": {"shop": {"command": program, "args": words}}})
    permit(desk, deny=[OLD])
    desk.sources = desk.sources[2:]
    assert (desk.stale(), ran.exists()) == ([("dead", OLD)], False)
    assert desk.stale("--connect") == [("fails-open", OLD)]
    desk.sources = []
    assert desk.stale("--connect") == []
    assert_refused(desk.run(), "--to is missing")


def test_mentions(desk):
    desk.write(
        "AGENTS.md",
        "Call refund_order, not `refund`.\nrefunds, no-refund, mcp__other__refund\nmcp__plugin_a_shop__refund.",
    )
    desk.write("ops/alerts.yml", 'expr: calls{tool="refund"}'.encode("utf-16"))
    desk.write("ops/.gitignore", "*.log\n!kept.log")
    desk.write(".gitignore", "build/\n.claude/\n")
    for name in (
        "CHANGELOG.md",
        "build/a.md",
        "ops/a.log",
        "ops/kept.log",
        "node_modules/a.js",
        "sub/mcpver.toml",
        ".claude/notes.md",
    ):
        desk.write(name, "refund")
    desk.write("contracts/1.0.0.json", {"format": 1, "version": "1.0.0", "tools": [REFUND]})
    desk.write("picture.png", b"\0refund")
    found = [(f["effect"], f["file"], f["line"]) for f in desk.report()["findings"]]
    assert sorted(found) == [
        ("mention", *at)
        for at in [("AGENTS.md", 1), ("AGENTS.md", 3), ("ops/alerts.yml", 1), ("ops/kept.log", 1)]
    ]
    permit(desk, ".claude/settings.local.json", deny=[OLD])
    assert desk.stale() == [("fails-open", OLD)]


def test_what_would_survive_and_what_to_check_by_hand(desk):
    permit(desk, deny=["mcp__shop__ref*", "mcp__shop__find"], ask=["mcp__shop"])
    report = desk.report()
    assert [(r["survives"], r["tools"], r["writable"]) for r in report["durability"]] == [
        *(("some-renames", 1, 1), ("no-rename", 1, 0), ("any-rename", 2, 1))
    ]
    assert "refund is probably renamed to refund_order" in report["manual_checks"][0]
    assert "claude.ai" in desk.run().stdout


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".cursor/cli.json", '{"env": {"K": "hunter22"}, "permissions": '),
        (".cursor/cli.json", "[" * 100_000),
        (".codex/config.toml", "key = hunter22"),
        (".codex/config.toml", '[mcp_servers.shop]\ndisabled_tools = "find"'),
        ("~/.config/goose/config.yaml", "a: [hunter22"),
        (".claude/agents/a.md", "---\ntools: [mcp__shop__find\n---"),
        (".claude/settings.local.json", '{"permissions": {"deny": ["mcp__shop__find",]}}'),
    ],
)
def test_a_broken_config_is_named_and_never_clean(desk, name, text):
    desk.write(name, text)
    permit(desk, deny=[OLD])
    report = desk.report("--fix")
    assert (
        len(report["fixed"]),
        [problem.partition(":")[0].endswith(name.lstrip("~")) for problem in report["problems"]],
    ) == (1, [True])
    result = desk.run()
    assert (result.returncode, "hunter22" in result.stdout + result.stderr) == (2, False)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_repair_keeps_encoding_line_ends_link_and_mode(desk, encoding):
    text = '{"permissions": {"deny": [\r\n "%s"%s\r\n]}, "é": 1}\r\n'
    real = desk.write("~/dotfiles/claude", (text % (OLD, "")).encode(encoding))
    real.chmod(0o640)
    desk.path(".claude").mkdir()
    desk.path(SETTINGS).symlink_to(real)
    assert desk.stale("--fix") == []
    assert real.read_bytes() == (text % (OLD, f',\r\n "{NEW}"')).encode(encoding)
    assert (desk.path(SETTINGS).is_symlink(), stat.S_IMODE(real.stat().st_mode)) == (True, 0o640)


@pytest.mark.parametrize("form", ["text", "markdown", "json", "sarif", "junit", "github"])
def test_no_format_prints_a_neighbour_or_hostile_text(desk, form):
    desk.write(
        ".roo/mcp.json",
        '{"mcpServers":{"shop":{"env":{"K":"a hunter22"},'
        '"disabledTools":["refund","\\u001b[2J<b>\\n::error::x"],"headers":{"H":"hunter22"}}}}',
    )
    desk.write("notes.txt", "refund with TOKEN=hunter22")
    output = desk.run("--fix", "--dry-run", "--format", form).stdout
    assert ("refund_order" in output, "hunter22" in output, "\x1b" in output, "\n::error::" in output) == (
        True,
        False,
        False,
        False,
    )
    if form == "junit":
        assert ElementTree.fromstring(output).get("failures") == "2"


def test_loops_pipes_and_a_pathological_regex_do_not_hang_it(desk):
    desk.serve([tool("a" * 60)], [tool("a" * 60)])
    desk.write(
        SETTINGS,
        {
            "hooks": {
                "PreToolUse": [{"matcher": m} for m in ("mcp__shop__(a+)+b", r"mcp__shop__(a*)*\1(?=b)")]
            }
        },
    )
    desk.write(".gitignore", "*a" * 30 + "b\n!\n")
    desk.write(
        "laughs.yaml",
        "mcp__shop: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30)),
    )
    for name, target in [
        ("loop", "."),
        (".claude/again", "."),
        (".claude/up", ".."),
        (".cursor", ".cursor"),
        (".mcp.json", ".mcp.json"),
    ]:
        desk.path(name).symlink_to(target)
    os.mkfifo(desk.path("opencode.json"))
    report = desk.report()
    assert ([f["effect"] for f in report["findings"]], len(report["problems"])) == (["dead", "dead"], 2)


def test_mistakes_on_the_command_line(desk):
    assert_refused(desk.run("nowhere"), "no file or folder nowhere")
    assert_refused(desk.run("--grants"), "pass both")
    assert_refused(desk.run("--manifest", sys.executable), "not JSON")
