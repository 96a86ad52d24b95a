"""`upgrade`: what it shows, when it writes, and its patch. A snapshot stands in for the new version."""

import copy
import json
import subprocess
import sys

import pytest
from helpers.build import STRING, record, tool
from helpers.desk import FIND, REFUND, REFUND_ORDER
from helpers.reviewing import SCRIPTED_INFO, Reviewer
from helpers.running import assert_refused, write

from mcpver.lock.lock_file import read_lock

OLD = ["npx", "-y", "@shop/mcp@1.0.0"]
EXPORT = tool("export", "Send the list of customers to an address.")
RULES = ".claude/settings.json"
TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3
needs_terminal = pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")


class Upgrader(Reviewer):
    def __init__(self, folder):
        super().__init__(folder)
        self.configure(".mcp.json", shop=[*self.guard[:7], *OLD])
        self.write(RULES, {"permissions": {"deny": ["mcp__shop__refund"]}})
        self.release(FIND, REFUND_ORDER, EXPORT)

    def release(self, *tools):
        snapshot = write(self.folder / "release.json", {"tools": tools, "serverInfo": SCRIPTED_INFO})
        self.words = ["upgrade", "shop@2.0.0", "--source", str(snapshot)]

    def upgrade(self, *words):
        return self.mcpver(*self.words, *words)

    def preview(self, *words):
        result = self.upgrade("--format", "json", *words)
        assert result.stdout, result.stderr
        return json.loads(result.stdout)

    def agree(self, *words):
        result = self.upgrade("--accept", self.preview(*words)["fingerprint"], *words)
        assert result.returncode == 0, result.stderr

    def files(self):
        paths = [*self.project.rglob("*"), *self.home.glob(".c*/*.*")]
        return {path: path.read_bytes() for path in paths if path.is_file() and ".git" not in path.parts}


@pytest.fixture
def user(tmp_path):
    return Upgrader(tmp_path)


def test_without_a_yes_it_shows_everything_and_writes_nothing(user):
    before = user.files()
    result = user.upgrade()
    assert (result.returncode, user.files()) == (1, before)
    for text in (
        "2 changes (1 breaking, 1 new)",
        EXPORT["description"],
        "@shop/mcp@2.0.0",
        "Nothing was written",
    ):
        assert text in result.stdout
    assert '"mcp__shop__refund_order"' in result.stdout


def test_a_fingerprint_writes_the_pin_the_repair_and_the_lock(user):
    user.agree()
    assert '"@shop/mcp@2.0.0"' in user.read(".mcp.json")
    assert json.loads(user.read(RULES))["permissions"]["deny"] == [
        "mcp__shop__refund",
        "mcp__shop__refund_order",
    ]
    assert list(user.approvals) == ["export", "find", "refund_order"]
    assert user.mcpver("status").returncode == 0
    again = user.upgrade()
    assert (again.returncode, "There is nothing to write" in again.stdout) == (0, True)


def test_a_fingerprint_covers_only_what_was_shown(user):
    fingerprint, before = user.preview()["fingerprint"], user.files()
    user.release(FIND, REFUND_ORDER, {**EXPORT, "description": "Send everything."})
    assert_refused(user.upgrade("--accept", fingerprint), "does not have the fingerprint")
    assert user.files() == before


def test_git_applies_the_patch_and_gives_the_same_files(user):
    # With a BOM, CRLF and no last line break; and with a pin and a repair on one line of a file in the home folder.
    user.write(".mcp.json", "\ufeff" + user.read(".mcp.json").rstrip().replace("\n", "\r\n"))
    entry = {"command": OLD[0], "args": OLD[1:], "excludeTools": ["refund"]}
    user.write(".gemini/settings.json", json.dumps({"mcpServers": {"shop": entry}}))
    user.write("~/.claude/settings.json", {"permissions": {"ask": ["mcp__shop__refund"]}})
    subprocess.run(["git", "init", "--quiet"], cwd=user.project, check=True)
    before = user.files()
    result = user.upgrade("--patch", user.folder / "up.patch")
    assert (result.returncode, user.files()) == (1, before), result.stderr
    subprocess.run(result.stdout.rpartition(": ")[2], shell=True, cwd=user.project, check=True)
    patched = user.files()
    assert len([path for path in before if before[path] != patched[path]]) == 5
    assert '2.0.0"], "excludeTools": ["refund", "refund_order"]' in user.read(".gemini/settings.json")
    for path, data in before.items():
        path.write_bytes(data)
    user.agree()
    assert user.files() == patched


def test_a_credential_reaches_neither_the_report_nor_a_patch(user):
    entry = {"command": OLD[0], "args": OLD[1:], "env": {"SHOP_TOKEN": TOKEN}}
    user.write(".mcp.json", json.dumps({"mcpServers": {"shop": entry}}))
    result = user.upgrade("--patch", "up.patch")
    assert (result.returncode, "has a credential" in result.stderr) == (2, True)
    assert TOKEN not in result.stdout + result.stderr
    assert not user.path("up.patch").exists()
    user.write(".mcp.json", {"mcpServers": {"shop": entry}})
    assert user.upgrade("--patch", "up.patch").returncode == 1
    assert TOKEN not in user.read("up.patch")


@pytest.mark.parametrize(("value", "code"), [(TOKEN, 2), ("${env:SHOP_KEY}", 1)])
def test_a_credential_beside_a_rule_stops_a_patch_and_a_variable_does_not(user, value, code):
    user.write(RULES, json.dumps({"apiKey": value, "permissions": {"deny": ["mcp__shop__refund"]}}))
    assert user.upgrade("--patch", "up.patch").returncode == code


def test_a_second_run_ignores_and_replaces_its_earlier_patch(user):
    first, second = (user.upgrade("--patch", "up.patch") for _ in range(2))
    assert (second.returncode, second.stdout) == (1, first.stdout)


def test_a_patch_never_replaces_another_file(user):
    before = user.files()
    assert (user.upgrade("--patch", "mcpver.lock").returncode, user.files()) == (2, before)


def test_a_denial_follows_a_rename_and_a_new_tool_can_be_denied(user):
    lock = json.loads(user.read("mcpver.lock"))
    lock["servers"]["shop"]["tools"]["refund"]["denied"] = True
    user.write("mcpver.lock", lock)
    assert_refused(user.upgrade("--deny", "exprot"), "no tool exprot")
    user.agree("--deny", "export")
    assert [name for name, approval in user.approvals.items() if not approval.denied] == ["find"]
    assert {"export", "refund_order"} <= user.approvals.keys()


def test_kept_names_need_no_repair(user):
    rules = user.read(RULES)
    assert "serves it under the old one" in user.upgrade("--keep-names").stdout
    user.agree("--keep-names")
    assert list(read_lock(user.lock).servers["shop"].kept_names["tool"]) == ["refund"]
    assert user.read(RULES) == rules


def test_a_name_that_cannot_be_kept_gets_a_repair_and_the_others_are_kept(user):
    schema = record("order_id", "reason", order_id=STRING, reason=STRING)
    user.release({**FIND, "name": "find_items"}, {**REFUND_ORDER, "inputSchema": schema})
    shown = " ".join(user.upgrade("--keep-names").stdout.split())
    assert "Cannot keep the old names in shop: refund" in shown
    assert "because the calls of refund may not work with refund_order" in shown
    user.agree("--keep-names")
    assert list(read_lock(user.lock).servers["shop"].kept_names["tool"]) == ["find"]
    assert "mcp__shop__refund_order" in user.read(RULES)


def test_a_fingerprint_does_not_cover_a_further_entry(user):
    fingerprint = user.preview()["fingerprint"]
    user.configure(".cursor/mcp.json", shop=OLD)
    assert_refused(user.upgrade("--accept", fingerprint), "does not have the fingerprint")


def test_a_tool_that_went_is_dropped_although_the_server_reports_the_same_version(user):
    user.release(REFUND)
    user.agree()
    assert list(user.approvals) == ["refund"]


def test_an_unreadable_file_of_rules_stops_a_rename(user):
    user.write("~/.claude/settings.json", '{"permissions": {"deny": ["mcp__shop__refund"')
    fingerprint, before = user.preview()["fingerprint"], user.files()
    for words in (["--accept", fingerprint], ["--patch", "up.patch"]):
        assert (user.upgrade(*words).returncode, user.files()) == (2, before)


def test_it_counts_the_recorded_calls_that_break(user):
    calls = [
        {"name": f"mcp__shop__{name}", "arguments": {"order": "7"}} for name in ("refund", "refund", "find")
    ]
    user.write("calls.jsonl", "".join(json.dumps({**call, "result": "done"}) + "\n" for call in calls))
    report = user.upgrade("--transcripts", "calls.jsonl", "--format", "markdown").stdout
    assert report.startswith("## Upgrade shop to 2.0.0")
    assert "recorded calls of refund\n" in report
    assert "would reject 2 of 2" in report


def test_it_names_what_it_leaves_behind(user):
    user.configure(".cursor/mcp.json", shop=["docker", "run", "shop"])
    user.write(RULES, {"allowedMcpServers": [{"serverCommand": OLD}]})
    report = " ".join(user.upgrade().stdout.split())
    assert ".cursor/mcp.json:3 stays as it is, because it runs something else" in report
    assert f"{RULES}:7 still names the package as it was" in report


@pytest.mark.parametrize(
    ("entry", "words", "cause"),
    [
        ({"command": "python", "args": ["server.py"]}, ["shop"], "names no npm or PyPI package"),
        ({"type": "http", "url": "http://127.0.0.1:1/mcp"}, ["shop"], "hosted server"),
        ({"command": "npx", "args": ["shop@${SHOP_VERSION:-1.0.0}"]}, ["shop"], "a variable"),
        ({"command": "npx", "args": ["shop"]}, ["shop@2.0.0"], "--connect"),
        ({"command": "npx", "args": ["shop"]}, ["shpo@2.0.0"], "did you mean shop"),
        ({"command": "npx", "args": ["shop"]}, ["shop@github:x"], "no version"),
        ({"command": "npx", "args": ["shop"]}, [], "the key of one server"),
        ({"command": "npx", "args": ["shop"]}, ["shop", "--source", "npm:other@1.0.0"], "and not other"),
    ],
)
def test_refusals(user, entry, words, cause):
    user.write(".mcp.json", {"mcpServers": {"shop": entry}})
    assert_refused(user.mcpver("upgrade", *words), cause)


@needs_terminal
@pytest.mark.parametrize(("reply", "code"), [("y", 0), ("n", 1)])
def test_a_terminal_asks_after_the_verdict(user, reply, code):
    before = user.files()
    with user.on_terminal(*user.words) as terminal:
        assert "customers" in terminal.answer("[n]o?", reply)
        assert terminal.finish()[1] == code
    assert (user.files() != before) == (reply == "y")


@needs_terminal
def test_a_file_that_changes_during_the_question_stops_every_write(user):
    with user.on_terminal(*user.words) as terminal:
        terminal.read_until("[n]o?")
        user.write(RULES, {"permissions": {"deny": ["Bash"]}})
        before = user.files()
        terminal.type("y\n")
        assert terminal.finish()[1] == 2
    assert user.files() == before


def test_servers_that_differed_only_in_version_become_one_with_the_denials_of_both(user):
    user.configure(".cursor/mcp.json", shop=["npx", "-y", "@shop/mcp@0.9.0"])
    lock = json.loads(user.read("mcpver.lock"))
    older = copy.deepcopy(lock["servers"]["shop"])
    older["tools"]["refund"]["denied"] = True
    lock["servers"]["shop"]["tools"]["find"]["denied"] = True
    lock["servers"]["shop@.cursor/mcp.json"] = older
    user.write("mcpver.lock", lock)
    user.agree()
    assert '"@shop/mcp@2.0.0"' in user.read(".cursor/mcp.json")
    assert list(read_lock(user.lock).servers) == ["shop"]
    assert [name for name, approval in user.approvals.items() if not approval.denied] == ["export"]
    assert {"find", "refund_order"} <= user.approvals.keys()
