"""OpenCode: the files and variables that it merges, and their order."""

import itertools
import re

import pytest
from helpers.desk import Desk

DENY = '{"permission": {"shop_refund": "deny"«, "shop_refund_order": "deny"»}}'
STEPS = "jobs:\n  j:\n    steps:\n      - run: opencode run go\n        env:\n"
# Lowest precedence first. OPENCODE_CONFIG names custom.json, and OPENCODE_CONFIG_DIR names ~/custom.
FILES = [
    "~/.config/opencode/config.json",
    "~/.config/opencode/opencode.json",
    "~/.config/opencode/opencode.jsonc",
    "~/custom.json",
    "opencode.json",
    "opencode.jsonc",
    ".opencode/opencode.json",
    "~/.opencode/opencode.json",
    "~/custom/opencode.json",
    "etc/opencode/opencode.json",
]
REPAIRED = [
    *((name, DENY) for name in FILES[:-1]),
    ("~/.opencode/agents/team/a.md", "---\npermission:\n  shop_refund: deny«\n  shop_refund_order: deny»\n---\n"),
    ("opencode.json", '{"mode": {"a": {"tools": {"shop_refund": false«, "shop_refund_order": false»}}}}'),
    ("opencode.json", '{"permission": {"shop_refund": {"**": "deny"}«, "shop_refund_order": {"**": "deny"}»}}'),
    (".github/workflows/w.yml", f"{STEPS}          OPENCODE_CONFIG_CONTENT: '{DENY}'\n"),
    (".github/workflows/w.yml", STEPS + '          OPENCODE_PERMISSION: |\n            {"shop_refund": "ask"«, "shop_refund_order": "ask"»}\n'),
]  # fmt: skip


@pytest.fixture
def desk(tmp_path):
    desk = Desk(tmp_path)
    desk.declare(("refund", "refund_order"))
    desk.env["OPENCODE_CONFIG"] = str(desk.path("~/custom.json"))
    desk.env["OPENCODE_CONFIG_DIR"] = str(desk.path("~/custom"))
    return desk


@pytest.mark.parametrize(("name", "text"), REPAIRED)
def test_a_restriction_is_repaired(desk, name, text):
    desk.write(name, re.sub("«.*?»", "", text, flags=re.DOTALL))
    [finding] = desk.report("--fix")["fixed"]
    assert (finding["client"], finding["effect"]) == ("opencode", "fails-open")
    assert desk.read(name) == re.sub("[«»]", "", text)


@pytest.mark.parametrize(("lower", "higher"), list(itertools.pairwise(FILES)))
def test_a_later_file_outranks_an_earlier_one(desk, lower, higher):
    # In the other order the pattern would come last, and decide for both names.
    desk.write(lower, {"permission": {"shop_*": "ask"}})
    desk.write(higher, {"permission": {"shop_refund": "deny"}})
    [finding] = desk.report()["findings"]
    assert finding["effect"] == "fails-open"
    desk.write(lower, {"permission": {"shop_refund": "allow"}})
    desk.write(higher, {"permission": {"shop_*": "deny"}})
    assert "fails-closed" not in [effect for effect, _ in desk.stale()]


@pytest.mark.parametrize(
    "script",
    [
        """OPENCODE_PERMISSION='{"shop_refund": "deny"}' opencode run go""",
        'export OPENCODE_CONFIG_CONTENT="{\\"tools\\": {\\"shop_refund\\": false}}"\nopencode run go',
    ],
)
def test_a_variable_in_a_script_is_read(desk, script):
    desk.write("run.sh", f"#!/bin/sh\n{script}\n")
    assert desk.stale() == [("fails-open", "shop_refund")]


def test_a_step_inherits_the_variables_of_its_job(desk):
    job = """jobs:\n  j:\n    env:\n      OPENCODE_CONFIG_CONTENT: '{"permission": {"shop_*": "deny"}}'\n"""
    step = """    steps:\n      - env:\n          OPENCODE_PERMISSION: '{"shop_refund": "ask"}'\n"""
    desk.write(".github/workflows/w.yml", job + step)
    assert desk.stale() == [("fails-closed", "shop_refund")]


def test_a_folder_inherits_the_rules_of_the_one_above(desk):
    desk.write("opencode.json", {"permission": {"shop_*": "deny"}})
    desk.write("app/opencode.json", {"permission": {"shop_refund": "deny"}})
    assert desk.stale() == []


def test_an_agents_later_tools_outrank_its_earlier_permission(desk):
    desk.write("opencode.json", {"agent": {"a": {"permission": {"shop_*": "allow"}}}})
    desk.write(".opencode/agents/a.md", "---\ntools:\n  shop_refund: false\n---\n")
    assert desk.stale() == [("fails-open", "shop_refund")]


def test_a_disabled_agent_is_left_out(desk):
    desk.write("opencode.json", {"agent": {"a": {"disable": True, "tools": {"shop_refund": False}}}})
    assert desk.stale() == []
