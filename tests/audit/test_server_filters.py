"""A server's own tool filter is audited and repaired like a client's rule."""

import json
import re

import pytest
from helpers.build import tool
from helpers.desk import FIND, REFUND_ORDER, Desk

SECRET = "hunter2-sesame"


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


def listed(*arguments, **more):
    return json.dumps(
        {"mcpServers": {"shop": {"command": "run", "args": arguments, **more}}}, ensure_ascii=False
    )


def remote(**entry):
    return json.dumps({"mcpServers": {"shop": entry}}, ensure_ascii=False)


# What --fix must insert stands between « and ». Each row is put in a project of its own.
REPAIRED = [
    (".mcp.json", listed(env={"KEY": SECRET, "DISABLE_TOOLS": "refund«,refund_order»"})),
    (".mcp.json", listed(env={"CB_MCP_DISABLED_TOOLS": "atlas, refund«, refund_order», find"})),
    (".mcp.json", listed(env={"MCP_TOOL_DENYLIST": "find refund« refund_order»"})),
    (".mcp.json", listed(env={"BLOCKED_TOOLS": '["find","refund«","refund_order»"]'})),
    (".mcp.json", listed(env={"BLOCKED_TOOLS": "find\nrefund«\nrefund_order»"})),
    (".mcp.json", listed(env={"DISABLED_TOOLS": "${HIDE:-refund«,refund_order»}"})),
    (".mcp.json", listed(env={"DENIED_TOOLS_REGEX": r"^(\d+|refund)$«|^refund_order$»"})),
    (".mcp.json", listed("--disabled-tools", "find,refund«,refund_order»", SECRET)),
    (".mcp.json", listed("--disabledTools", "refund«,refund_order»", "stdio")),
    (".mcp.json", listed("--exclude-tools=refund«,refund_order»", f"--token={SECRET}")),
    (".mcp.json", listed("--exclude-tools", "find", "refund«", "refund_order»")),
    (".mcp.json", listed("--ignore-tool", "*und«", "--ignore-tool", "refund_order»")),
    (".mcp.json", listed("a", "--deny-tool=refund«", "--deny-tool=refund_order»")),
    (".mcp.json", listed("-e", f"KEY={SECRET}", "-e", "GITHUB_EXCLUDE_TOOLS=refund«,refund_order»", "image")),
    (".mcp.json", listed("--env=EXCLUDE_TOOLS=refund«,refund_order»", "image")),
    (".mcp.json", listed("-c", f"DISABLE_TOOLS=refund«,refund_order» shop --key {SECRET}")),
    (".mcp.json", listed("-c", f"shop --key {SECRET} --disable-tools 'refund«,refund_order»'")),
    (".mcp.json", listed("--header", "X-MCP-Exclude-Tools: refund«,refund_order»")),
    (".mcp.json", remote(url="http://127.0.0.1", headers={"X-MCP-Exclude-Tools": "refund«,refund_order»"})),
    (".mcp.json", remote(url=f"http://127.0.0.1/?k={SECRET}&excludeTools=refund«,refund_order»&a=b")),
    (".mcp.json", remote(url="http://127.0.0.1/?disabled_tools=find%2Crefund«%2Crefund_order»")),
    (".codex/config.toml", '[mcp_servers.shop.env]\nDISABLE_TOOLS = "refund«,refund_order»"\n'),
    (".cursor/mcp.json", listed(env={"DISABLE_TOOLS": "refund«,refund_order»"})),
    (".gemini/settings.json", listed(env={"DISABLE_TOOLS": "$MORE,refund«,refund_order»"})),
    (
        ".vscode/mcp.json",
        '{"servers": {"shop": {"command": "a", // note\r\n"args": ["--deny-tools=refund«,refund_order»"],}}}',
    ),
    ("opencode.json", '{"mcp": {"shop": {"command": ["a", "--exclude-tools", "refund«,refund_order»"]}}}'),
    (
        ".codex/config.toml",
        "[mcp_servers.shop]\ncommand = 'a'\nenv.DISABLE_TOOLS = 'refund«,refund_order»'\n",
    ),
    (
        ".goose/config.yaml",
        "extensions:\n  shop:\n    cmd: a\n    envs:\n      DISABLE_TOOLS: refund«,refund_order»\n",
    ),
]


def write_rows(desk, rows):
    for number, (name, text) in enumerate(rows):
        desk.write(f"{number}/{name}", re.sub("(?s)«.*?»", "", text))


def test_a_deny_filter_fails_open_and_is_repaired_in_place(desk):
    write_rows(desk, REPAIRED)
    report = desk.report("--fix", "--dry-run")
    found = sorted((int(finding["file"].split("/")[0]), finding["effect"]) for finding in report["findings"])
    assert found == [(number, "fails-open") for number in range(len(REPAIRED))]
    assert SECRET not in json.dumps(report)
    assert '"DISABLE_TOOLS": "refund,refund_order"' in report["patch"]
    assert desk.stale("--fix") == []
    for number, (name, text) in enumerate(REPAIRED):
        assert desk.read(f"{number}/{name}") == re.sub("[«»]", "", text)
    assert desk.report()["findings"] == []


def test_an_allow_filter_fails_closed_and_needs_grants(desk):
    entries = [
        listed(env={"ENABLED_TOOLS": "find,refund"}),
        listed("--tools", "refund"),
        remote(url="http://127.0.0.1", headers={"X-MCP-Tools": "refund"}),
    ]
    write_rows(desk, [(".mcp.json", text) for text in entries])
    desk.declare(("refund", "refund_order"))
    assert desk.stale("--fix") == [("fails-closed", "refund")] * 3
    assert desk.stale("--fix", "--grants") == []
    assert "find,refund,refund_order" in desk.read("0/.mcp.json")


def test_other_values_and_filters_that_still_work_are_no_findings(desk):
    entries = [
        listed("--mode", "refund", env={"TOOLS_DIR": "refund", "DISABLE_TOOL_LOGGING": "refund"}),
        listed("--toolsets", "refund", env={"DISABLE_WRITE_TOOLS": "true", "DISABLED_TOOLS": ""}),
        listed("--tools", "all", env={"DISABLED_TOOLS": "delete,atlas,/etc/my_tools.txt,${MY_TOOLS}"}),
        listed("--enabled-tools", "search,incident", "some_folder"),
        listed(env={"DISABLED_TOOLS": "ref*"}),
        listed(env={"DENIED_TOOLS_REGEX": "^refund"}),
        listed(env={"DISABLED_TOOLS": "refund"}).replace("shop", "other"),
    ]
    write_rows(desk, [(".mcp.json", text) for text in entries])
    assert desk.stale() == []


def test_a_name_that_matches_nothing_is_dead_but_a_category_is_not(desk):
    orders = [tool("list_sales_orders", "List."), tool("get_sales_order", "Get.")]
    desk.serve(None, [FIND, REFUND_ORDER, *orders])
    desk.write(".mcp.json", listed(env={"DISABLE_TOOLS": "cancel_trip,sales_orders,admin,find,refund"}))
    assert desk.stale() == [("dead", "cancel_trip"), ("dead", "refund")]


def test_names_that_stand_outside_the_entry_get_a_note(desk):
    desk.write(".mcp.json", listed(env={"DISABLE_TOOLS": "${HIDDEN}"}))
    assert "the deny filter at .mcp.json:1 takes names from a variable" in desk.run().stdout


def test_a_comma_is_not_added_where_yaml_would_split_at_it(desk):
    text = "extensions:\n  shop: {cmd: a, args: [--disabled-tools, refund]}\n"
    desk.write(".goose/config.yaml", text)
    assert desk.stale("--fix") == [("fails-open", "refund")]
    assert desk.read(".goose/config.yaml") == text


def test_a_filter_in_an_env_file_is_reported_and_left_alone(desk):
    entry = {"command": "run", "envFile": "${workspaceFolder}/.env"}
    config = desk.write(".vscode/mcp.json", {"servers": {"shop": entry}})
    original = config.read_bytes()
    desk.write(".env", f"KEY={SECRET}\nDISABLE_TOOLS=refund\n")
    assert desk.stale() == desk.stale("--fix") == [("fails-open", "refund")]
    assert config.read_bytes() == original
    desk.write(".env", "DISABLE_TOOLS=refund,refund_order\n")
    assert desk.stale() == []
