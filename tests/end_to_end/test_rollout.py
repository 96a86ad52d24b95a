"""One breaking change from start to finish, each step by the command that the step before suggested."""

import json
import re
import shlex
import shutil
import sys
from datetime import date, timedelta

import pytest
from helpers.clients import HttpClient, StdioClient, http_proxy, proxy, text_of
from helpers.project import Project
from helpers.running import ROOT, installed, listening, write

pytestmark = pytest.mark.slow


class Rollout(Project):
    def __init__(self, folder, language):
        super().__init__(folder)
        self.suffix = {"python": ".py", "typescript": ".ts"}[language]
        example = ROOT / "examples" / ("parcels" if language == "python" else "parcels-ts")
        shutil.copytree(example, folder, dirs_exist_ok=True)
        self.command = [sys.executable, str(folder / "server.py")]
        if language == "typescript":
            (folder / "node_modules").symlink_to(installed("node/node_modules"))
            self.command = [
                "node",
                "--import",
                installed("node/node_modules/tsx/dist/loader.mjs"),
                str(folder / "server.ts"),
            ]

    def become(self, version):
        shutil.copy(self.folder / f"{version}{self.suffix}", self.folder / f"server{self.suffix}")

    def follow(self, output, command, *more):
        """Runs the suggestion in `output` that starts with these words."""
        suggested = re.search(rf"mcpver ({command}\b.*)", output)
        assert suggested, output
        return self.run(*shlex.split(suggested[1]), *more)

    def declare_version(self, version):
        if self.suffix == ".ts":
            [stuck] = self.blocking("release")
            assert ("package.json" in stuck["remedy"], version in stuck["remedy"]) == (True, True)
            package = self.folder / "package.json"
            write(package, json.loads(package.read_text()) | {"version": version})

    def client(self, *words):
        return StdioClient(proxy(*words), cwd=self.folder, env={"MCPVER_NOW": self.today})

    def verdict(self):
        return self.json("usage")["names"][0]["verdict"]


@pytest.mark.parametrize("language", ["python", "typescript"])
def test_a_whole_rollout(language, tmp_path):
    project = Rollout(tmp_path / "parcels", language)
    project.become("v1")
    begun = project.ok("init", "--version", "1.0.0", "--", *project.command)
    project.add('[usage]\ndb = "usage.db"\nquiet_days = 2')
    with project.client("--record", "calls.jsonl") as client:
        client.open().call("get_parcel", id="PX-1042")
        client.call("find_parcels", sender_id="acme", limit=10)
        client.hang_up()

    project.become("v2")
    blocked = project.follow(begun, "check", "--transcripts", "calls.jsonl")
    assert (blocked.returncode, "would reject 1 of 1, from tester" in blocked.stdout) == (1, True)
    assert project.run("replay", "--transcripts", "calls.jsonl").returncode == 1
    declared = project.follow(blocked.stdout, "rename", "--mode", "forward", "--sunset", "2027-06-01")
    assert "maximum lowered" in project.follow(declared.stdout, "check").stdout
    signed = project.follow(blocked.stdout, "approve --all")
    passing = project.follow(signed.stdout, "check")
    assert passing.returncode == 0
    project.declare_version("2.0.0")
    released = project.follow(passing.stdout, "release")
    assert "Released 2.0.0" in released.stdout
    project.set('server.published = "release:{version}"')
    notes = project.follow(released.stdout, "notes").stdout
    assert "| `get_parcel` | `track_parcel` |" in notes

    assert "mcpver proxy" in released.stdout
    where = {"cwd": project.folder, "env": {"MCPVER_NOW": project.today}}
    with (
        listening(project.command) as url,
        http_proxy(f"{url}/mcp", "--mount", "/v1=1.0.0", **where) as front,
    ):
        old, new = (HttpClient(front.url.replace("/mcp", path)).open() for path in ("/v1", "/mcp"))
        assert ("get_parcel" in old.tools(), "track_parcel" in old.tools()) == (True, False)
        assert ("get_parcel" in new.tools(), "track_parcel" in new.tools()) == (False, True)
        assert "PX-7" in text_of(old.call("get_parcel", id="PX-7"))
        assert "Use track_parcel" in text_of(new.call("get_parcel", id="PX-7"))
    assert "No breaks: 2 of 2 calls executed" in project.ok("replay", "--transcripts", "calls.jsonl")

    settings = write(
        tmp_path / "user/.claude/settings.json", {"permissions": {"deny": ["mcp__parcels__get_parcel"]}}
    )
    stale = project.follow(notes, "audit", tmp_path / "user")
    assert (stale.returncode, "run again with --fix" in stale.stdout) == (1, True)
    assert project.follow(notes, "audit", tmp_path / "user", "--fix").returncode == 0
    assert "mcp__parcels__track_parcel" in json.loads(settings.read_text())["permissions"]["deny"]

    early = project.run("retire", "get_parcel")
    assert (early.returncode, "still used" in project.follow(early.stdout, "usage").stdout) == (1, True)
    verdicts = []
    for day, old_calls in enumerate((3, 1, 0, 0, 0)):
        project.today = str(date(2027, 6, 1) + timedelta(day))
        with project.client() as client:
            client.open().call("track_parcel", parcel_id="PX-7")
            for _ in range(old_calls):
                client.call("get_parcel", id="PX-7")
            client.hang_up()
        verdicts.append(project.verdict())
    assert verdicts == [*["still-used"] * 4, "safe-to-retire"]
    assert project.blocked_by() == ["sunset-passed"]
    retired = project.follow(project.ok("usage"), "retire")
    passing = project.follow(retired.stdout, "check")
    project.declare_version("3.0.0")
    assert "Released 3.0.0" in project.follow(passing.stdout, "release").stdout
    with project.client() as client:
        refused = client.open().call("get_parcel", id="PX-7")
    assert (refused["isError"], "Use track_parcel" in text_of(refused)) == (True, True)
    assert (language == "python") == any(project.folder.glob("*.py"))
