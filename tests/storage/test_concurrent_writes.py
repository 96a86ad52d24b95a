"""Commands that overlap, or are overtaken by an editor, lose nothing."""

import json
import os
import shlex
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from helpers.build import tool
from helpers.project import BOOK, GET, QUOTE, START, TRACK, Project
from helpers.running import MCPVER, cli, scripted, wait_until, write

from mcpver.storage.files import write_atomically, write_together
from mcpver.storage.locks import lock_folders_of
from mcpver.support.errors import McpverError

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses a POSIX shell and POSIX permissions")


@contextmanager
def waiting_for_its_server(project, *words, tools):
    """Runs a command whose server starts only after the block. Then gives its exit code and stderr."""
    started, go = project.folder / "started", project.folder / "go"
    script = (
        f"touch {started}; until [ -e {go} ]; do sleep .05; done; exec {shlex.join(scripted(tools=tools))}"
    )
    command = subprocess.Popen(
        [*MCPVER, *words, "--", "sh", "-c", script],
        cwd=project.folder,
        env={**os.environ, "MCPVER_NOW": START},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )
    outcome = {}
    try:
        wait_until(started.exists)
        yield outcome
    finally:
        go.touch()
        outcome.update(stderr=command.communicate()[1], code=command.returncode)


def test_renames_at_once_are_all_kept(tmp_path):
    project = Project.started(tmp_path, *(tool(f"old{n}") for n in range(6)))
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda n: project.ok("rename", f"old{n}", f"new{n}"), range(6)))
    assert project.config.read_text().count("[[rename]]") == 6
    assert sorted(path.name for path in tmp_path.iterdir()) == ["contracts", "mcpver.toml", "tools.json"]


def test_a_command_waits_for_the_lock_and_reads_again(tmp_path):
    project = Project.started(tmp_path, GET, QUOTE)
    with ThreadPoolExecutor() as pool, lock_folders_of(project.config):
        deprecating = pool.submit(project.ok, "deprecate", "quote")
        with pytest.raises(TimeoutError):
            deprecating.result(1.5)
        project.add("# Written under the lock.")
    deprecating.result()
    assert "# Written under the lock." in project.config.read_text()
    assert "[[deprecate]]" in project.config.read_text()


def test_an_edit_made_while_the_server_starts_is_kept(tmp_path):
    project = Project.started(tmp_path, GET, QUOTE)
    with waiting_for_its_server(project, "rename", "--detected", tools=[TRACK, QUOTE]) as outcome:
        project.add("# A note by hand.")
        project.ok("deprecate", "quote")
    text = project.config.read_text()
    assert (outcome["code"], "# A note by hand." in text) == (0, True)
    assert (text.count("[[deprecate]]"), text.count("[[rename]]")) == (1, 1)


def test_an_entry_that_was_declared_meanwhile_is_not_replaced(tmp_path):
    project = Project.started(tmp_path, GET, QUOTE)
    with waiting_for_its_server(project, "rename", "--detected", tools=[TRACK, QUOTE]) as outcome:
        project.ok("rename", "get_parcel", "quote")
    assert (outcome["code"], "was changed meanwhile" in outcome["stderr"]) == (2, True)
    assert "track_parcel" not in project.config.read_text()


@pytest.mark.parametrize("slow_version", ["1.1.0", "1.2.0"])
def test_a_release_that_was_overtaken_writes_nothing(tmp_path, slow_version):
    project = Project.started(tmp_path, GET)
    with waiting_for_its_server(project, "release", slow_version, tools=[GET, BOOK]) as outcome:
        project.serve(GET, QUOTE)
        project.ok("release", "1.1.0")
    assert (outcome["code"], "1.1.0 was released while" in outcome["stderr"]) == (2, True)
    assert sorted(path.stem for path in tmp_path.glob("contracts/*")) == ["1.0.0", "1.1.0"]
    assert [entry["name"] for entry in project.recorded("1.1.0")["tools"]] == ["get_parcel", "quote"]


def test_an_init_that_was_overtaken_writes_nothing(tmp_path):
    project = Project(tmp_path)
    with waiting_for_its_server(project, "init", "--version", "5.0.0", tools=[BOOK]) as outcome:
        before = Project.started(tmp_path, GET).config.read_text()
    assert (outcome["code"], project.config.read_text()) == (2, before)
    assert [path.stem for path in tmp_path.glob("contracts/*")] == ["1.0.0"]


def test_repairs_of_one_file_at_once_are_all_kept(tmp_path):
    keys = [f"server{n}" for n in range(5)]
    settings = write(
        tmp_path / ".claude/settings.json",
        {"permissions": {"deny": [f"mcp__{key}__get_parcel" for key in keys]}},
    )
    versions = ("--from", write(tmp_path / "old.json", [GET]), "--to", write(tmp_path / "new.json", [TRACK]))
    with ThreadPoolExecutor(5) as pool:
        results = pool.map(
            lambda key: cli("audit", settings.parent, "--server", key, *versions, "--fix"), keys
        )
    assert [result.returncode for result in results] == [0] * 5
    denied = json.loads(settings.read_text())["permissions"]["deny"]
    assert [rule for rule in denied if "track" in rule] == [f"mcp__{key}__track_parcel" for key in keys]


def test_a_new_file_is_never_put_over_one_that_appeared(tmp_path):
    release, manifest = tmp_path / "1.0.0.json", tmp_path / "manifest.json"
    release.write_text("theirs")
    with pytest.raises(McpverError, match="never overwritten"):
        write_together({manifest: b"ours", release: b"ours"}, new=[release])
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"1.0.0.json": "theirs"}


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o755])
def test_a_temporary_file_is_no_more_readable_than_its_target(tmp_path, monkeypatch, mode):
    target = tmp_path / "settings.json"
    target.write_text("old")
    target.chmod(mode)
    modes = []
    monkeypatch.setattr(
        os, "fsync", lambda descriptor: modes.append(stat.S_IMODE(os.fstat(descriptor).st_mode))
    )
    write_atomically(target, b"new")
    assert (modes, stat.S_IMODE(target.stat().st_mode), target.read_text()) == ([mode], mode, "new")


@pytest.mark.skipif(sys.platform == "win32" or os.geteuid() != 0, reason="only root can give a file away")
def test_a_rewritten_file_keeps_its_owner(tmp_path):
    target = tmp_path / "settings.json"
    target.write_text("old")
    os.chown(target, 1234, 5678)
    write_atomically(target, b"new")
    assert (target.stat().st_uid, target.stat().st_gid, target.read_text()) == (1234, 5678, "new")
