"""Each command that writes is killed at each of its changes to a file, and is then run again."""

import copy
import itertools
import json
import shutil
import signal
import sys

import pytest
from helpers.build import INTEGER, record, tool
from helpers.desk import FIND, REFUND_ORDER, Desk
from helpers.killing import run_until_change
from helpers.project import BOOK, GET, QUOTE, START, SUNSET, TRACK, InProcessProject
from helpers.reviewing import SCRIPTED_INFO, Reviewer
from helpers.running import scripted, write

from mcpver.lock.seen import load_seen

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform == "win32", reason="uses SIGKILL")]

SETTINGS = ".claude/settings.json"
DENY_REFUND = {"permissions": {"deny": ["mcp__shop__refund"]}}
DRAFTS = "*.mcpver.tmp"


class KilledCommand:
    """A command that runs in `folder`, and changes only files below `root`."""

    def __init__(self, root, folder, env, *words):
        self.root, self.folder, self.env, self.words = root, folder, env, words

    def run(self, *words, fatal_change=None):
        return run_until_change(words, self.folder, self.env, watched=self.root, fatal_change=fatal_change)

    def read_files(self):
        """What was last seen of a server is left out, because it may be deleted at any time."""
        paths = [path for path in self.root.rglob("*") if path.is_file() and "seen" not in path.parts]
        return {path: path.read_bytes() for path in paths}

    def kill_at_each_change(self):
        """Yields after each kill, for further checks. Every file must be whole, and a second run must finish."""
        backup = shutil.copytree(self.root, self.root.with_name(f"{self.root.name}-backup"))
        self.before = self.read_files()
        assert self.run(*self.words) == 0
        self.after = self.read_files()
        assert self.after != self.before
        for change in itertools.count():
            shutil.rmtree(self.root)
            shutil.copytree(backup, self.root)
            code = self.run(*self.words, fatal_change=change)
            if code != -signal.SIGKILL:
                assert (code, change >= 3) == (0, True)
                return
            self.check_whole(change)
            yield
            self.run(*self.words)
            assert self.read_files() == self.after, change

    def check_whole(self, change):
        found = self.read_files()
        for path in {*found, *self.before}:
            if not path.match(DRAFTS):
                assert found.get(path) in (self.before.get(path), self.after.get(path)), (change, path)

    def check_all_kills(self):
        assert list(self.kill_at_each_change())


def users_command(user, *words):
    return KilledCommand(user.folder, user.project, user.env, *words)


def maintainers_command(project, *words):
    return KilledCommand(project.folder, project.folder, {"MCPVER_NOW": START}, *words)


def test_wrap_never_leaves_a_guard_without_its_lock(tmp_path):
    user = Reviewer(tmp_path, is_wrapped=False)
    user.lock.unlink()
    user.configure(".cursor/mcp.json", shop=user.launch)
    for _ in users_command(user, "lock", "--wrap", "--connect").kill_at_each_change():
        if '"guard"' in user.read(".mcp.json") + user.read(".cursor/mcp.json"):
            assert list(user.approvals) == ["find", "refund"]


def test_unwrap(tmp_path):
    user = Reviewer(tmp_path)
    user.configure(".cursor/mcp.json", shop=user.guard)
    users_command(user, "lock", "--unwrap").check_all_kills()


def test_accept_never_approves_a_name_before_its_restriction(tmp_path):
    user = Reviewer(tmp_path)
    user.write(SETTINGS, DENY_REFUND)
    user.offer(FIND, REFUND_ORDER)
    for _ in users_command(user, "accept", *user.fingerprints().values()).kill_at_each_change():
        if "refund_order" in user.approvals:
            assert "refund_order" in user.read(SETTINGS)


def agreed_upgrade(user):
    """The second run has the same fingerprint as the first."""
    tools = {"tools": [FIND, REFUND_ORDER], "serverInfo": SCRIPTED_INFO}
    words = ["upgrade", "shop@2.0.0", "--source", write(user.folder / "release.json", tools)]
    fingerprint = json.loads(user.mcpver(*words, "--format", "json").stdout)["fingerprint"]
    return users_command(user, *words, "--accept", fingerprint)


@pytest.mark.parametrize("is_wrapped", [False, True])
def test_upgrade_finishes_for_entries_of_several_versions_and_locks(tmp_path, is_wrapped):
    user = Reviewer(tmp_path)
    old, older = (["npx", "-y", f"@shop/mcp@{version}"] for version in ("1.0.0", "0.9.0"))
    user.configure(".mcp.json", shop=[*user.guard[:7], *old] if is_wrapped else old)
    user.configure(".roo/mcp.json", shop=old)
    user.configure(".cursor/mcp.json", shop=older)
    user.configure("~/.cursor/mcp.json", shop=old)
    lock = json.loads(user.read("mcpver.lock"))
    user.write("~/.config/mcpver/mcpver.lock", lock)
    lock["servers"]["shop@.cursor/mcp.json"] = copy.deepcopy(lock["servers"]["shop"])
    lock["servers"]["shop@.cursor/mcp.json"]["tools"]["refund"]["denied"] = True
    user.write("mcpver.lock", lock)
    agreed_upgrade(user).check_all_kills()
    assert user.approvals["refund_order"].denied
    assert all("2.0.0" in user.read(name) for name in (".roo/mcp.json", "~/.cursor/mcp.json"))


def test_upgrade_never_pins_or_approves_a_version_before_its_restriction(tmp_path):
    user = Reviewer(tmp_path)
    user.env["XDG_STATE_HOME"] = str(user.home)
    assert user.mcpver("status", "--connect").returncode == 0
    # With no guard, the pin alone gives the client the new names.
    user.configure(".mcp.json", shop=["npx", "-y", "@shop/mcp@1.0.0"])
    user.write(SETTINGS, DENY_REFUND)
    command = agreed_upgrade(user)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(user.home))
        for _ in command.kill_at_each_change():
            if "refund_order" in user.approvals or "2.0.0" in user.read(".mcp.json"):
                assert "refund_order" in user.read(SETTINGS)
            if "refund_order" in user.approvals and (seen := load_seen(user.lock, "shop")):
                assert "refund" not in seen.offer.definitions.get("tool", {})


def test_audit(tmp_path):
    desk = Desk(tmp_path)
    # Once one of these is repaired, it covers the tool for the others, but only here.
    for name in (SETTINGS, ".claude/settings.local.json", f"~/{SETTINGS}"):
        desk.write(name, DENY_REFUND)
    desk.write(".codex/config.toml", '[mcp_servers.shop]\ncommand = "shop"\ndisabled_tools = ["refund"]\n')
    users_command(desk, "audit", *desk.flags, *desk.sources, "--fix").check_all_kills()


@pytest.fixture
def project(tmp_path):
    """It has a shim, and its server has changed since 1.0.0."""
    project = InProcessProject.started(tmp_path, GET, QUOTE, tool("wait", schema=record(seconds=INTEGER)))
    project.set('server.shim = "shim.js"')
    project.ok("shim")
    project.serve(TRACK, tool("wait", schema=record(ms=INTEGER)))
    return project


def test_rename(project):
    words = ["rename", "--detected", "--mode", "forward", "--sunset", SUNSET]
    maintainers_command(project, *words).check_all_kills()


def test_convert(project):
    words = ["convert", "wait.seconds", "--to", "ms", "--scale", "1000", "--sunset", SUNSET]
    maintainers_command(project, *words).check_all_kills()


def test_shim(project):
    project.add('[[rename]]\nfrom = "get_parcel"\nto = "track_parcel"\nmode = "error"')
    maintainers_command(project, "shim").check_all_kills()


def test_approve_never_loses_the_earlier_sign_off(tmp_path):
    project = InProcessProject.started(tmp_path, GET, QUOTE)
    project.serve(GET)
    [finding] = project.blocking()
    project.ok("approve", finding["fingerprint"], "--reason", "Unused")
    command = maintainers_command(project, "approve", finding["fingerprint"], "--reason", "Nobody calls it")
    for _ in command.kill_at_each_change():
        assert project.blocking() == []


def test_a_release_is_recorded_only_with_its_manifest_and_shim(tmp_path):
    project = InProcessProject.started(tmp_path, GET, QUOTE)
    project.set('server.shim = "shim.js"')
    project.set('server.manifest = "manifest.json"')
    # The gate only asks that the server publishes a manifest, since no build can have the new one yet.
    replies = {"resources/read": {"result": {"contents": [{"text": "{}"}]}}}
    resources = [{"name": "versions", "uri": "mcp://parcels/version-manifest"}]
    server = scripted(
        tools=[TRACK], resources=resources, replies=replies, capabilities={"tools": {}, "resources": {}}
    )
    project.edit('source = "tools.json"', f"command = {json.dumps(server)}")
    project.add('[profile.couriers]\nenv = { MODE = "couriers" }')
    project.ok("rename", "get_parcel", "track_parcel", "--mode", "error", "--map", "id=parcel_id")
    project.ok("approve", "--all", "--reason", "Unused")
    maintainers_command(project, "release", "2.0.0").check_all_kills()
    assert "couriers" in json.dumps(project.recorded("2.0.0"))


def test_a_release_never_leaves_a_sign_off_that_approves_a_later_change(tmp_path):
    project = InProcessProject.started(tmp_path, GET, QUOTE, BOOK)
    project.serve(GET)
    project.ok("approve", "--all", "--reason", "Unused")
    # The removal of one tool is taken back, so its sign-off matches nothing.
    project.serve(GET, QUOTE)
    for _ in maintainers_command(project, "release", "2.0.0").kill_at_each_change():
        if (tmp_path / "contracts/2.0.0.json").exists():
            project.serve(GET)
            assert project.blocked_by() == ["tool-removed"]
            project.serve(GET, QUOTE)


def test_changeset(tmp_path):
    write(tmp_path / "package.json", {"name": "parcels", "version": "1.0.0"})
    write(tmp_path / ".changeset/config.json", {})
    project = InProcessProject.started(tmp_path, GET)
    project.serve(GET, QUOTE)
    maintainers_command(project, "notes", "--changeset").check_all_kills()
