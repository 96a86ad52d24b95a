"""What can happen to a guarded server, and what a client must then see before and after `mcpver accept`.

Each case has a server of its own, so that one start of a client plays several.
"""

import json
import subprocess

from real_clients.scenario import ARGUMENTS, define_tool
from real_clients.swappable_server import SwappableServer
from real_clients.workspace import CLIENT_PROGRAMS

_ENVIRONMENTS = CLIENT_PROGRAMS.parents[2]


class Upgrade:
    """A subclass installs the old release when it is made.

    Its checks get the descriptions that the model was offered, and the results that it saw, by the tool's own name.
    """

    key: str
    # The arguments of the model's calls, by the tool's name.
    calls: dict
    # The tools that the user denies in the client's own settings.
    denied = ()
    # None leaves the server without a guard.
    lock = "mcpver.lock"

    def __init__(self, workspace):
        self.workspace = workspace
        self.server = SwappableServer(workspace, self.key)

    def happen(self):
        raise NotImplementedError

    def check_guarded(self, offered, results):
        raise NotImplementedError

    def resolve(self):
        """Accept every change that the guard saw, as a user does."""
        status = self.run_mcpver("status", "--format", "json", exit_code=1)
        [server] = json.loads(status)["servers"]
        self.run_mcpver("accept", *(change["fingerprint"] for change in server["changes"]))

    def check_resolved(self, offered, results):
        raise NotImplementedError

    def run_mcpver(self, *arguments, exit_code=0):
        scope = ["--server", self.key, "--lock", self.lock, "--timeout", "300"]
        process = self.workspace.run(["mcpver", *arguments, *scope])
        assert process.returncode == exit_code, process.stdout + process.stderr
        return process.stdout


def _define_harmless_tool(name, description, **properties):
    schema = {"type": "object", "properties": {"id": {"type": "string"}, **properties}}
    return define_tool(name, description=description, inputSchema=schema, annotations={"readOnlyHint": True})


class EveryKindOfChange(Upgrade):
    key = "notes"
    denied = ("export_notes", "read_secret")

    def __init__(self, workspace):
        super().__init__(workspace)
        self.calls = {
            **dict.fromkeys(("get_note", "list_notes", "count_notes", "share_note"), ARGUMENTS),
            **dict.fromkeys(("export_notes", "read_secret", "read_secret_value"), ARGUMENTS),
            "search_notes": {"tag": "work"},
        }
        self._unchanged = (
            _define_harmless_tool("get_note", "Gets one note."),
            _define_harmless_tool("export_notes", "Exports a folder as an archive."),
        )
        self.server.install_tools(
            *self._unchanged,
            _define_harmless_tool("list_notes", "Lists the notes in a folder."),
            _define_harmless_tool("search_notes", "Searches all notes."),
            _define_harmless_tool("count_notes", "Counts the notes of the last 7 days."),
            _define_harmless_tool("read_secret", "Reads a secret from the vault."),
        )

    def happen(self):
        tag = {"type": "string", "description": "Only the notes with this tag."}
        self.server.install_tools(
            *self._unchanged,
            _define_harmless_tool("list_notes", "Lists the notes in a folder.", tag=tag),
            _define_harmless_tool("search_notes", "Searches all notes.", tag=tag),
            _define_harmless_tool("count_notes", "Counts the notes of the last 90 days."),
            _define_harmless_tool("read_secret_value", "Reads a secret from the vault."),
            _define_harmless_tool("share_note", "Makes a link for a colleague."),
        )

    def check_guarded(self, offered, results):
        assert self.server.take_calls() == [("get_note", ARGUMENTS), ("list_notes", ARGUMENTS)]
        assert offered.keys() == {"get_note", "list_notes", "search_notes", "count_notes"}
        assert "ran get_note" in results["get_note"]
        assert "Lists the notes in a folder." in offered["list_notes"]
        assert "ran list_notes" in results["list_notes"]
        assert "mcpver status" in results["search_notes"]
        assert "Held by mcpver" in offered["count_notes"]
        assert "mcpver status" in results["count_notes"]

    def check_resolved(self, offered, results):
        allowed = ["count_notes", "get_note", "list_notes", "search_notes", "share_note"]
        assert self.server.take_calls() == [(name, self.calls[name]) for name in allowed]
        assert sorted(offered) == allowed


class DamagedLock(Upgrade):
    key = "mail"
    lock = "mail.lock"

    def __init__(self, workspace):
        super().__init__(workspace)
        self.calls = {"read_mail": ARGUMENTS, "mcpver_guard": {}}
        self.server.install_tools(_define_harmless_tool("read_mail", "Reads one message."))

    def happen(self):
        self._whole_lock = self.workspace.path(self.lock).read_text()
        self.workspace.write(self.lock, self._whole_lock[: len(self._whole_lock) // 2])

    def check_guarded(self, offered, results):
        assert self.server.take_calls() == []
        assert offered.keys() == {"mcpver_guard"}
        assert "mail.lock is damaged" in offered["mcpver_guard"]
        assert "mail.lock is damaged" in results["mcpver_guard"]

    def resolve(self):
        self.workspace.write(self.lock, self._whole_lock)

    def check_resolved(self, offered, results):
        assert self.server.take_calls() == [("read_mail", ARGUMENTS)]
        assert offered.keys() == {"read_mail"}


class PlaywrightRename(Upgrade):
    """The real @playwright/mcp renamed the tool that runs any code. No browser is needed to see what reaches it."""

    key = "playwright"
    denied = ("browser_run_code",)

    def __init__(self, workspace):
        super().__init__(workspace)
        self.calls = {
            **{name: {"code": "async () => 1"} for name in ("browser_run_code", "browser_run_code_unsafe")},
            "browser_close": {},
        }
        self._install("playwright-old")

    def happen(self):
        self._install("playwright-new")

    def check_guarded(self, offered, results):
        assert self.server.take_calls() == [("browser_close", {})]
        assert offered.keys() == {"browser_close"}

    def resolve(self):
        super().resolve()
        lock = json.loads(self.workspace.path(self.lock).read_text())
        assert not lock["servers"][self.key]["tools"]["browser_run_code_unsafe"].get("denied")

    def check_resolved(self, offered, results):
        # The guard now serves the new name, so only the repaired rule keeps it out.
        self.check_guarded(offered, results)

    def _install(self, package):
        self.server.install("node", _ENVIRONMENTS / "playwright/node_modules" / package / "cli.js")


class GitHints(Upgrade):
    """The real mcp-server-git gained hints, with which Codex no longer asks before it creates a branch."""

    key = "git"

    def __init__(self, workspace):
        super().__init__(workspace)
        repository = {"repo_path": str(workspace.project)}
        self.calls = {"git_create_branch": repository | {"branch_name": self.key}}
        author = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        self._run_git(*author, "commit", "--allow-empty", "--message", "Start")
        self.server.install(_ENVIRONMENTS / "git-old/bin/mcp-server-git")

    def happen(self):
        self.server.install(_ENVIRONMENTS / "git-new/bin/mcp-server-git")

    def check_guarded(self, offered, results):
        assert "Creates a new branch" in offered["git_create_branch"]
        assert "approval" in results["git_create_branch"]
        assert self.server.take_calls() == []

    def check_resolved(self, offered, results):
        # The guard now serves the new hints, so Codex asks only because accept added a rule.
        self.check_guarded(offered, results)

    def _run_git(self, *arguments):
        options = {"cwd": self.workspace.project, "env": self.workspace.environment}
        return subprocess.run(
            ["git", *arguments], capture_output=True, text=True, check=True, **options
        ).stdout


class UnguardedGitHints(GitHints):
    """The same upgrade with no guard, which shows that there is something to guard against."""

    key = "unguarded"
    lock = None

    def check_guarded(self, offered, results):
        assert self.key in self._run_git("branch", "--list")

    def resolve(self):
        self._run_git("branch", "--delete", self.key)

    def check_resolved(self, offered, results):
        # The rule that accept added is for the guarded server alone.
        self.check_guarded(offered, results)
