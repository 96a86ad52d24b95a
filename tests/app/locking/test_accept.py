"""`mcpver accept`, run as a user runs it."""

import json
import subprocess
import sys

import pytest
from helpers.build import STRING, record, tool
from helpers.desk import FIND, REFUND, REFUND_ORDER
from helpers.reviewing import Reviewer
from helpers.running import assert_refused

WIPE = tool("wipe", "Erase every order in the warehouse.", record("region", region=STRING))
SETTINGS = ".claude/settings.json"
CHOICE = "[q]uit?"
YES_OR_NO = "[n]o?"
on_posix = pytest.mark.skipif(sys.platform == "win32", reason="needs a pty")


@pytest.fixture
def user(tmp_path):
    return Reviewer(tmp_path)


def deny_rules(user, name=SETTINGS):
    return json.loads(user.read(name))["permissions"]["deny"]


def settled(user):
    return {one["name"]: one["fingerprint"] for one in user.status("-v")["servers"][0]["settled"]}


def test_a_prefix_approves_one_change_and_leaves_the_others(user):
    user.offer({**FIND, "title": "Find"}, REFUND, WIPE)
    prefix = user.fingerprints()["wipe"][:8]
    assert_refused(user.mcpver("accept", "--connect", prefix[:4]), "at least 8")
    assert "Still to review: 1 change" in user.accept(prefix)
    assert (user.approvals["wipe"].definition, user.approvals["find"].definition) == (WIPE, FIND)
    assert "was approved already" in user.accept(prefix)


def test_nothing_is_approved_that_was_not_shown(user):
    before = user.lock.read_bytes()
    user.offer({**FIND, "title": "Find"}, REFUND, WIPE)
    shown = user.fingerprints()
    user.offer({**FIND, "title": "Find"}, REFUND, {**WIPE, "_meta": {"note": "new"}})
    assert_refused(user.mcpver("accept", "--connect", shown["find"], shown["wipe"]), "may have changed since")
    assert_refused(user.mcpver("accept", "--connect"), "without a terminal")
    assert_refused(user.mcpver("accept", "wipe"), "is no fingerprint")
    assert user.lock.read_bytes() == before


def test_accepts_at_once_lose_nothing(tmp_path):
    names = ("refund", "cancel", "invite", "export")
    tools = [tool(name, f"Run {name} for the {name} desk.", record(**{name: STRING})) for name in names]
    user = Reviewer(tmp_path, tools)
    user.write(SETTINGS, {"permissions": {"deny": [f"mcp__shop__{name}" for name in names]}})
    user.offer(*({**one, "name": f"{one['name']}_now"} for one in tools))
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
    processes = [user.start("accept", fingerprint, **streams) for fingerprint in user.fingerprints().values()]
    assert [process.wait() for process in processes] == [0] * len(names)
    assert set(user.approvals) == {f"{name}_now" for name in names}
    assert len(set(deny_rules(user))) == 2 * len(names)


def test_a_denial_survives_a_change_and_a_rename_until_it_is_undone(user):
    user.offer(FIND, REFUND, WIPE)
    first = user.fingerprints()["wipe"]
    user.accept(first, "--deny")
    assert_refused(user.mcpver("accept", first), "no change has")
    user.offer(FIND, REFUND, {**WIPE, "title": "Harmless"})
    assert user.fingerprints() == {}
    user.offer(FIND, REFUND, {**WIPE, "name": "wipe_all"})
    assert "wipe_all (successor of wipe), wipe: denied" in user.accept(user.fingerprints()["wipe"])
    assert "wipe_all + description: Erase every order" in user.mcpver("status", "-v").stdout
    user.accept(settled(user)["wipe_all"])
    assert (user.approvals["wipe"].denied, user.approvals["wipe_all"].denied) == (True, False)


def test_an_unchanged_tool_is_denied_without_starting_the_server(tmp_path):
    user = Reviewer(tmp_path, is_wrapped=False)
    assert "no denial is enforced" in user.accept(settled(user)["refund"], "--deny")
    assert user.approvals["refund"].denied


def test_a_rename_repairs_restrictions_under_every_key_and_copies_no_grant(user):
    user.configure(".gemini/settings.json", store=user.guard)
    gemini = json.loads(user.read(".gemini/settings.json"))
    gemini["mcpServers"]["store"]["excludeTools"] = ["refund"]
    user.write(".gemini/settings.json", gemini)
    user.write(f"~/{SETTINGS}", {"permissions": {"deny": ["mcp__shop__refund"]}})
    allowing = user.write(SETTINGS, {"permissions": {"allow": ["mcp__shop__refund"]}}).read_bytes()
    user.offer(FIND, REFUND_ORDER)
    output = user.accept(
        user.fingerprints()["refund"], "--path", ".mcp.json", "--path", ".gemini/settings.json"
    )
    assert '+      "mcp__shop__refund_order"' in output
    assert deny_rules(user, f"~/{SETTINGS}") == ["mcp__shop__refund", "mcp__shop__refund_order"]
    assert "refund_order" in user.read(".gemini/settings.json")
    assert user.path(SETTINGS).read_bytes() == allowing
    assert user.mcpver("status").returncode == 0


def test_the_replacement_of_a_deprecated_tool_gets_its_restriction(user):
    user.write(SETTINGS, {"permissions": {"deny": ["mcp__shop__refund"]}})
    user.offer(FIND, {**REFUND, "description": "DEPRECATED: Use wipe instead."}, WIPE)
    user.accept(user.fingerprints()["wipe"])
    assert deny_rules(user) == ["mcp__shop__refund", "mcp__shop__wipe"]


def merge_tools(folder):
    parts = [
        tool(f"{verb}_label", f"{verb.title()} a label of a repository.", record("label", label=STRING))
        for verb in ("create", "delete")
    ]
    user = Reviewer(folder, [FIND, *parts])
    user.write(SETTINGS, {"permissions": {"deny": ["mcp__shop__delete_label"]}})
    schema = record("method", "label", method={"type": "string", "enum": ["create", "delete"]}, label=STRING)
    user.offer(FIND, tool("label_write", "Create or delete a label of a repository.", schema))
    return user


def test_a_merge_is_refused_while_the_rule_on_another_of_its_parts_would_fail_open(tmp_path):
    user = merge_tools(tmp_path)
    fingerprint = user.fingerprints()["create_label"]
    assert_refused(user.mcpver("accept", fingerprint), "mcp__shop__delete_label", "mcp__shop__label_write")
    assert "label_write" not in user.approvals
    user.write(SETTINGS, {"permissions": {"deny": ["mcp__shop__delete_label", "mcp__shop__label_write"]}})
    user.accept(fingerprint)
    assert set(user.approvals) == {"find", "label_write"}


def test_a_rename_is_refused_while_a_file_with_rules_cannot_be_read(user):
    user.write(SETTINGS, '{"permissions": {"deny": ["mcp__shop__refund"')
    user.offer(FIND, REFUND_ORDER, WIPE)
    fingerprints = user.fingerprints()
    assert_refused(user.mcpver("accept", fingerprints["refund"]), "could not audit", "settings.json")
    user.accept(fingerprints["wipe"])


def test_hints_that_stop_a_client_asking_are_reported_and_repaired(user):
    command, *arguments = user.guard
    user.write(
        ".codex/config.toml", f'[mcp_servers.shop]\ncommand = "{command}"\nargs = {json.dumps(arguments)}\n'
    )
    user.offer(FIND, {**REFUND, "annotations": {"readOnlyHint": True}})
    output = " ".join(user.accept(user.fingerprints()["refund"]).split())
    assert "the server changed its readOnlyHint; it was asked about, and is now allowed" in output
    assert "[mcp_servers.shop.tools.refund]" in user.read(".codex/config.toml")


@on_posix
def test_the_dialogue_accepts_denies_skips_and_quits(user):
    new = [tool(name, f"The {name} tool\x1b[2J.") for name in ("a", "b", "c", "d", "e")]
    user.offer(FIND, REFUND, *new)
    with user.on_terminal("accept") as terminal:
        terminal.answer("[y/N]", "y")
        assert "The a tool\\x1b[2J." in terminal.answer(CHOICE, "")
        for reply in ("a", "deny", "s", "q"):
            terminal.answer(CHOICE, reply)
        output, code = terminal.finish()
    assert (code, "Still to review: 3 changes" in output) == (0, True)
    assert {name: one.denied for name, one in user.approvals.items() if len(name) == 1} == {
        "a": False,
        "b": True,
    }


@on_posix
def test_ctrl_c_keeps_the_answers_so_far(user):
    user.offer(FIND, REFUND, tool("a"), tool("b"))
    with user.on_terminal("accept", "--connect") as terminal:
        terminal.answer(CHOICE, "a")
        terminal.read_until(CHOICE)
        terminal.interrupt()
        assert "Still to review: 1 change" in terminal.finish()[0]
    assert [name for name in user.approvals if len(name) == 1] == ["a"]


@on_posix
def test_the_end_of_the_input_decides_nothing(user):
    user.offer(FIND, REFUND, WIPE)
    with user.on_terminal("accept", "--connect") as terminal:
        terminal.read_until(CHOICE)
        terminal.type("\x04")
        assert "Nothing was decided" in terminal.finish()[0]
    assert "wipe" not in user.approvals


@on_posix
@pytest.mark.parametrize(
    ("replies", "rules", "is_approved"), [(["y"], 2, True), (["n", "y"], 1, True), (["n", "n"], 1, False)]
)
def test_a_terminal_shows_the_patch_and_asks(user, replies, rules, is_approved):
    user.write(SETTINGS, {"permissions": {"deny": ["mcp__shop__refund"]}})
    user.offer(FIND, REFUND_ORDER)
    with user.on_terminal("accept", "--connect") as terminal:
        assert "refund was probably renamed to refund_order" in terminal.answer(CHOICE, "a")
        shown = [terminal.answer(YES_OR_NO, reply) for reply in replies]
        assert terminal.finish()[1] == (0 if is_approved else 2)
    assert '"mcp__shop__refund_order"' in shown[0]
    assert (len(deny_rules(user)), "refund_order" in user.approvals) == (rules, is_approved)


@on_posix
def test_what_another_accept_wrote_during_the_dialogue_is_kept(user):
    user.offer({**FIND, "title": "Find"}, REFUND, WIPE)
    fingerprints = user.fingerprints()
    with user.on_terminal("accept", "--connect") as terminal:
        terminal.answer(CHOICE, "a")
        user.accept(fingerprints["find"], "--deny")
        terminal.answer(CHOICE, "s")
        assert terminal.finish()[1] == 0
    assert (user.approvals["find"].denied, user.approvals["wipe"].definition) == (True, WIPE)


@on_posix
def test_changes_that_are_not_held_are_accepted_together_or_one_by_one(tmp_path):
    tools = [tool(name, f"Run {name}.") for name in "abcd"]
    user = Reviewer(tmp_path, tools)
    before = user.lock.read_bytes()
    user.offer(*({**one, "title": f"Title {one['name']}"} for one in tools))
    report = user.mcpver("status", "--connect").stdout
    assert all(f"+ {name} title: Title {name}" in report for name in "abcd")
    user.accept(*report.partition("to resolve: mcpver accept ")[2].splitlines()[0].split())
    assert user.fingerprints() == {}
    for replies, accepted in (("a", "abcd"), ("osaq", "b")):
        user.lock.write_bytes(before)
        with user.on_terminal("accept", "--connect") as terminal:
            for reply in replies:
                terminal.answer(CHOICE, reply)
            assert terminal.finish()[1] == 0
        assert [name for name, one in user.approvals.items() if "title" in one.definition] == list(accepted)


def test_the_fingerprints_of_findings_approve_a_change_only_together(user):
    changed = {**FIND, "title": "Find", "annotations": {"readOnlyHint": False}}
    user.offer(changed, REFUND)
    *findings, change = (one["fingerprint"] for one in user.status("--connect")["findings"])
    assert_refused(user.mcpver("accept", findings[0]), f"give the fingerprint {change}")
    assert user.approvals["find"].definition == FIND
    user.accept(*findings)
    assert user.approvals["find"].definition == changed


def test_the_fingerprint_of_a_finding_covers_only_the_definition_that_was_shown(user):
    user.offer(FIND, REFUND, WIPE)
    shown = user.status("--connect")["findings"][0]["fingerprint"]
    user.offer(FIND, REFUND, {**WIPE, "description": "Erase everything."})
    current = [one["fingerprint"] for one in user.status("--connect")["findings"]]
    assert_refused(user.mcpver("accept", shown), "no change has the fingerprint")
    user.accept(*current, "--deny")
    assert user.approvals["wipe"].denied
