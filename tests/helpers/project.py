"""A project in a folder, driven through the command line, with a clock of its own."""

import json
import os
import re
import subprocess
from contextlib import chdir, redirect_stderr, redirect_stdout
from tempfile import TemporaryFile
from unittest.mock import patch

from helpers.build import STRING, record, tool
from helpers.running import QUIET, cli, write

from mcpver.cli.main import main

GET = tool("get_parcel", "Show where a parcel is now.", record("id", id=STRING))
TRACK = tool("track_parcel", "Show where a parcel is now.", record("parcel_id", parcel_id=STRING))
QUOTE = tool("quote", "Price a delivery, in dollars.", record(weight=STRING))
BOOK = tool("book", "Reserve a courier.")
START, SUNSET, LATER = "2027-01-01", "2027-06-01", "2027-06-02"


class Project:
    def __init__(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.config, self.today = folder, folder / "mcpver.toml", START

    @classmethod
    def started(cls, folder, *tools, version="1.0.0", **more):
        """Its server is a file, which is quick."""
        project = cls(folder)
        project.serve(*tools, **more)
        project.ok("init", "tools.json", "--version", version, "--name", "parcels")
        return project

    def serve(self, *tools, **more):
        write(self.folder / "tools.json", {"tools": tools, **more})

    def run(self, *words, **env):
        return cli(*words, cwd=self.folder, env={"MCPVER_NOW": self.today, **env})

    def ok(self, *words, **env):
        result = self.run(*words, **env)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def json(self, *words):
        result = self.run(*words, "--format", "json")
        assert result.returncode < 2, result.stderr
        return json.loads(result.stdout)

    def blocking(self, *words):
        """The findings that make `check`, or the given command, exit 1. Each must say what resolves it."""
        result = self.run(*(words or ["check"]), "--format", "json")
        assert result.returncode < 2, result.stderr
        findings = [
            f
            for f in json.loads(result.stdout)["findings"]
            if f["level"] != "compatible" and "signed_off" not in f
        ]
        assert result.returncode == bool(findings)
        assert all(finding["remedy"] for finding in findings)
        return findings

    def blocked_by(self, *words):
        return sorted(finding["rule"] for finding in self.blocking(*words))

    def add(self, text):
        self.config.write_text(f"{self.config.read_text()}\n{text}\n")

    def edit(self, old, new):
        assert old in self.config.read_text()
        self.config.write_text(self.config.read_text().replace(old, new))

    def delete_entries(self, table):
        self.config.write_text(re.sub(rf"\[\[{table}\]\]\n(.+\n)+", "", self.config.read_text()))

    def set(self, line):
        """A dotted key, such as `policy.require_bump = true`."""
        table, _, key = line.partition(".")
        if f"\n[{table}]\n" in self.config.read_text():
            self.edit(f"\n[{table}]\n", f"\n[{table}]\n{key}\n")
        else:
            self.edit("format = 1\n", f"format = 1\n{line}\n")

    def check_versions(self, mode):
        """Replaces the `version_check` that `init` wrote."""
        self.edit('version_check = "major"', f'version_check = "{mode}"')

    def recorded(self, version):
        return json.loads((self.folder / "contracts" / f"{version}.json").read_text())

    def files(self):
        return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}

    def git(self, *words):
        identity = ["-c", "user.name=Maintainer", "-c", "user.email=maintainer@example.com"]
        subprocess.run(["git", *identity, *words], cwd=self.folder, check=True, capture_output=True)

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-m", "Change")


class InProcessProject(Project):
    """Runs each command without starting a new Python, which is much quicker."""

    def run(self, *words, **env):
        with (
            TemporaryFile("w+", encoding="utf-8") as out,
            TemporaryFile("w+", encoding="utf-8") as err,
            chdir(self.folder),
            patch.dict(os.environ, {**QUIET, "MCPVER_NOW": self.today, **env}),
            redirect_stdout(out),
            redirect_stderr(err),
        ):
            code = main(list(map(str, words)))
            out.seek(0)
            err.seek(0)
            return subprocess.CompletedProcess(words, code, out.read(), err.read())


def aliased(folder, **more):
    """At 2.0.0, in which get_parcel became track_parcel."""
    project = Project.started(folder, GET, QUOTE, **more)
    project.serve(TRACK, QUOTE, **more)
    project.ok("rename", "--detected", "--mode", "forward", "--sunset", SUNSET)
    project.ok("release", "2.0.0")
    return project
