"""Codex: its layers of settings, its flags, its hooks, and the approval that a tool's hints decide."""

import json
import re

import pytest
from helpers.desk import FIND, REFUND, REFUND_ORDER, Desk

from mcpver.clients.tool_names import spell_for_codex_hook

USER = "~/.codex/config.toml"
SERVER = '[mcp_servers.shop]\ncommand = "x"\n'
DENY = '[mcp_servers.shop]\ndisabled_tools = ["refund"«, "refund_order"»]\n'
STEPS = "jobs:\n  j:\n    steps:\n"
HARMLESS = {"destructiveHint": False, "openWorldHint": False}


def write_hooks(matcher):
    group = {"matcher": matcher, "hooks": [{"command": "c"}]}
    return json.dumps({"hooks": {"PreToolUse": [group]}}, ensure_ascii=False)


REPAIRED = [
    ("~/.codex/safe.config.toml", DENY),
    ("app/.codex/config.toml", DENY),
    ("~/.codex/hooks.json", write_hooks("Bash|mcp__shop__refund«|mcp__shop__refund_order»")),
    (".codex/config.toml", '[[hooks.PreToolUse]]\nmatcher = "mcp__shop__refund«|mcp__shop__refund_order»"\nhooks = [{command = "c"}]\n'),
    (".github/workflows/w.yml", STEPS + """      - run: |\n          # codex -c 'mcp_servers.shop.disabled_tools=["refund"]'\n          codex exec "it's" \\\n            -c 'mcp_servers.shop.disabled_tools=["refund"«, "refund_order"»]'\n"""),
    (".github/workflows/w.yml", STEPS + """      - run: >\n          codex exec\n          --config="mcp_servers.shop={disabled_tools=['refund'«, 'refund_order'»]}"\n"""),
    (".github/workflows/w.yml", STEPS + """      - uses: openai/codex-action@v1\n        with:\n          codex-args: |\n            ["-c", "mcp_servers.shop.disabled_tools=['refund'«, 'refund_order'»]"]\n"""),
    ("package.json", """{"scripts": {"go": "codex exec -c \\"mcp_servers.shop.disabled_tools=['refund'«, 'refund_order'»]\\""}}"""),
]  # fmt: skip

BY_HAND = [
    ("etc/codex/managed_config.toml", re.sub("«.*»", "", DENY)),
    ("etc/codex/requirements.toml", '[[hooks.PreToolUse]]\nmatcher = "mcp__shop__refund"\nhooks = [{command = "c"}]\n'),
    (".codex/config.toml", '[[hooks.Stop]]\nhooks = [{type = "mcp_tool", server = "shop", tool = "refund"}]\n'),
    (".codex/hooks.json", write_hooks("^mcp__shop__refund$")),
    ("run.sh", """cat <<END\nDon't.\nEND\nout="$(codex exec -c mcp_servers.shop.disabled_tools='["refund"]' go)"\n"""),
    ("run.sh", 'codex -c "mcp_servers.shop.disabled_tools=[\\"refund\\"]"\r\n'),
    ("run.sh", "codex -c mcp_servers.shop.default_tools_approval_mode=approve \\\n  -c mcp_servers.shop.tools.refund.approval_mode=prompt"),
    ("run.sh", """codex -c 'hooks.PreToolUse=[{matcher="mcp__shop__refund", hooks=[{command="c"}]}]'"""),
    ("run.py", """run(["codex", "exec", "-c", 'mcp_servers.shop.disabled_tools=["refund"]'])"""),
    ("run.ts", 'new Codex({ config: { mcp_servers: { shop: { disabled_tools: ["refund"] } } } });'),
]  # fmt: skip

SURVIVING = [
    {USER: SERVER + 'disabled_tools = ["refund"]', "etc/codex/managed_config.toml": "[mcp_servers.shop]\ndisabled_tools = []"},
    {USER: SERVER + "disabled_tools = []", "etc/codex/config.toml": '[mcp_servers.shop]\ndisabled_tools = ["refund"]'},
    {USER: SERVER + 'enabled = false\ndisabled_tools = ["refund"]'},
    {USER: "[features]\nhooks = false", "~/.codex/hooks.json": write_hooks("mcp__shop__refund")},
    {"~/.codex/hooks.json": write_hooks("mcp__shop__refund"), "~/.codex/config.toml": '[[hooks.PreToolUse]]\nhooks = [{command = "c"}]'},
    {"run.sh": """codex -c 'mcp_servers.shop.disabled_tools=["refund"]' -c 'mcp_servers.shop={enabled_tools=["find"]}'"""},
    {"run.sh": 'codex -c "mcp_servers.shop.disabled_tools=$TOOLS"'},
    {"~/.codex/safe.config.toml": '[mcp_servers.shop]\nenabled = false', "run.sh": """codex -p safe -c 'mcp_servers.shop.disabled_tools=["refund"]'"""},
    {".codex/config.toml": SERVER + "enabled = false", "app/.codex/config.toml": '[mcp_servers.shop]\ndisabled_tools = ["refund"]'},
]  # fmt: skip


@pytest.fixture
def desk(tmp_path):
    desk = Desk(tmp_path)
    desk.declare(("refund", "refund_order"))
    return desk


@pytest.mark.parametrize(("name", "text"), REPAIRED)
def test_a_restriction_is_repaired(desk, name, text):
    desk.write(name, re.sub("«.*?»", "", text))
    report = desk.report("--fix")
    assert desk.read(name) == re.sub("[«»]", "", text)
    [finding] = report["fixed"]
    assert (finding["client"], finding["effect"], finding["name"]) == ("codex", "fails-open", "refund")
    assert "«" in text.splitlines()[finding["line"] - 1]
    assert desk.stale() == []


@pytest.mark.parametrize(("name", "text"), BY_HAND)
def test_a_restriction_goes_to_a_person(desk, name, text):
    desk.write(name, text)
    [finding] = desk.report("--fix")["findings"]
    assert (finding["client"], finding["effect"], finding["name"]) == ("codex", "fails-open", "refund")
    assert desk.read(name) == text


@pytest.mark.parametrize("files", SURVIVING)
def test_a_rule_that_another_layer_makes_needless_is_not_reported(desk, files):
    for name, text in files.items():
        desk.write(name, text)
    assert desk.stale() == []


def test_a_hook_that_the_user_trusts_is_not_edited(desk):
    path = desk.write("~/.codex/hooks.json", write_hooks("mcp__shop__refund"))
    desk.write(USER, f"[hooks.state.'{path}:pre_tool_use:0:0']\ntrusted_hash = 'sha256:0'\n")
    assert "trust it again" in " ".join(desk.run("--fix").stdout.split())
    assert path.read_text() == write_hooks("mcp__shop__refund")


def test_a_matcher_that_looks_ahead_never_ran(desk):
    desk.write("~/.codex/hooks.json", write_hooks("mcp__shop__(?!find)"))
    assert desk.stale() == [("dead", "mcp__shop__(?!find)")]


@pytest.mark.parametrize(
    ("key", "name", "spelling"),
    [
        ("my-notes", "get.note", "mcp__my_notes__get_note"),
        ("mcp__n_", "_a", "mcp__n__a"),
        ("my-notes", "m" * 125, "mcp__my_notes__" + "m" * 100 + "_e179b48db3ed"),
    ],
)
def test_a_hook_sees_the_name_that_the_real_client_gave_it(key, name, spelling):
    assert spell_for_codex_hook(key, name) == spelling


@pytest.mark.parametrize(
    ("settings", "hints", "effects"),
    [
        (SERVER, HARMLESS, ["fails-open"]),
        (SERVER, {"readOnlyHint": True, "destructiveHint": True}, ["fails-open"]),
        (SERVER, {"destructiveHint": False}, []),
        (SERVER + 'default_tools_approval_mode = "writes"', HARMLESS, []),
        (SERVER + 'default_tools_approval_mode = "writes"', {"readOnlyHint": True}, ["fails-open"]),
        (SERVER + 'default_tools_approval_mode = "prompt"', HARMLESS, []),
        (SERVER + 'default_tools_approval_mode = "prompt"\ntools.refund.approval_mode = "auto"', HARMLESS, ["fails-open"]),
        (SERVER + 'tools.refund.approval_mode = "approve"', HARMLESS, []),
        ('approval_policy = "never"\nsandbox_mode = "danger-full-access"\n' + SERVER, HARMLESS, []),
    ],
)  # fmt: skip
def test_hints_decide_whether_a_person_is_asked(tmp_path, settings, hints, effects):
    desk = Desk(tmp_path, new=[FIND, REFUND | {"annotations": hints}])
    desk.write(USER, settings)
    assert [effect for effect, _ in desk.stale()] == effects


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_fix_keeps_asking_about_a_tool_whose_hints_changed(tmp_path, newline):
    desk = Desk(tmp_path, new=[FIND, REFUND | {"annotations": HARMLESS}])
    desk.write(USER, SERVER.replace("\n", newline))
    assert '+approval_mode = "prompt"' in desk.run("--fix", "--dry-run").stdout
    assert desk.stale("--fix") == []
    added = '\n[mcp_servers.shop.tools.refund]\napproval_mode = "prompt"\n'
    assert desk.read(USER) == (SERVER + added).replace("\n", newline)


def test_a_tool_with_a_mode_of_its_own_keeps_it_under_the_new_name(desk):
    desk.write(
        USER, SERVER + 'default_tools_approval_mode = "approve"\ntools.refund.approval_mode = "writes"'
    )
    assert desk.stale() == [("fails-open", "refund")]
    assert desk.stale("--fix") == []
    assert desk.read(USER).endswith('tools.refund_order.approval_mode = "writes"')


def test_a_tool_that_was_only_for_apps_reaches_the_model(desk):
    desk.serve([FIND, REFUND | {"_meta": {"ui": {"visibility": ["app"]}}}], [FIND, REFUND_ORDER])
    desk.write(USER, SERVER)
    assert desk.stale() == [("fails-open", "hides a tool that is for apps")]
