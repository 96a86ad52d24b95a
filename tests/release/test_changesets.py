"""The gate reads the pending bump from changesets, and `notes --changeset` writes one."""

import json
import os
import subprocess

import pytest
from helpers.project import BOOK, GET, QUOTE, SUNSET, TRACK, Project
from helpers.running import assert_refused, installed, write

from mcpver.release.tooling.changesets import find_package, read_pending_version
from mcpver.support.errors import McpverError

NAME = "@acme/parcels"
SERVER = """\
import {{ McpServer }} from "@modelcontextprotocol/sdk/server/mcp.js";
import {{ StdioServerTransport }} from "@modelcontextprotocol/sdk/server/stdio.js";
import {{ withMigrations }} from "./shim.mjs";

const server = new McpServer({{ name: "parcels", version: "1" }});
server.registerTool("{tool}", {{ description: "Show where a parcel is now." }}, () => ({{ content: [] }}));
await server.connect(withMigrations(new StdioServerTransport()));
"""


def make_workspace(root, version="1.0.0", **config):
    """Gives the folder of the server's package, which has one sibling."""
    write(root / "package.json", {"name": "acme", "private": True, "workspaces": ["packages/*"]})
    write(root / "packages/parcels/package.json", {"name": NAME, "version": version})
    write(root / "packages/sdk/package.json", {"name": "@acme/sdk", "version": version})
    write(root / ".changeset/config.json", {"baseBranch": "main", **config})
    (root / ".changeset/README.md").write_text("# Changesets\n")
    return root / "packages/parcels"


def add_changeset(root, name, **requests):
    lines = "".join(f'"@acme/{package}": {bump}\n' for package, bump in requests.items())
    (root / ".changeset" / f"{name}.md").write_text(f"---\n{lines}---\n\nA change.\n")


def pending(package):
    version = read_pending_version(find_package(package)).version
    return version and version.text


def changeset(root, *words):
    command = [installed("node/node_modules/.bin/changeset"), *words]
    env = {"PATH": os.environ["PATH"], "HOME": str(root), "CI": "true"}
    run = subprocess.run(command, cwd=root, env=env, capture_output=True, encoding="utf-8", timeout=300)
    assert run.returncode == 0, run.stdout + run.stderr


def version_of(package):
    return json.loads((package / "package.json").read_text())["version"]


def without_quote(root, version="1.0.0"):
    """A project with a breaking change that is signed off."""
    project = Project.started(make_workspace(root, version), GET, QUOTE, version=version)
    project.serve(GET)
    project.ok("approve", "--all", "--reason", "Nobody asked for quotes")
    return project


GROUP = [["@acme/*"]]
CASES = [
    ({}, [], None),
    ({}, [{}], None),
    ({}, [{"parcels": "none"}], None),
    ({}, [{"sdk": "major"}], None),
    ({}, [{"parcels": "patch", "sdk": "major"}, {"parcels": "minor"}], "1.1.0"),
    ({"fixed": GROUP}, [{"sdk": "major"}], "2.0.0"),
    ({"fixed": [["@acme/*", "!@acme/parcels"]]}, [{"sdk": "major"}], None),
    ({"linked": GROUP}, [{"sdk": "major"}], None),
    ({"linked": GROUP}, [{"sdk": "major"}, {"parcels": "patch"}], "2.0.0"),
    ({"ignore": [NAME]}, [{"parcels": "major"}], None),
]


@pytest.mark.parametrize(("config", "changesets", "expected"), CASES)
def test_the_highest_bump_of_this_package_or_its_group_is_pending(tmp_path, config, changesets, expected):
    package = make_workspace(tmp_path, **config)
    for number, requests in enumerate(changesets):
        add_changeset(tmp_path, f"change-{number}", **requests)
    assert pending(package) == expected


@pytest.mark.slow
@pytest.mark.parametrize(("config", "changesets", "expected"), CASES[4:])
def test_the_changeset_command_agrees(tmp_path, config, changesets, expected):
    package = make_workspace(tmp_path, changelog=False, **config)
    for number, requests in enumerate(changesets):
        add_changeset(tmp_path, f"change-{number}", **requests)
    changeset(tmp_path, "version")
    assert version_of(package) == (expected or "1.0.0")


@pytest.mark.slow
def test_each_version_of_pre_mode_is_foreseen(tmp_path):
    package = make_workspace(tmp_path, changelog=False)
    changeset(tmp_path, "pre", "enter", "next")
    for bump, expected in [("minor", "1.1.0-next.0"), ("major", "2.0.0-next.1"), ("patch", "2.0.0-next.2")]:
        assert pending(package) is None
        add_changeset(tmp_path, bump, parcels=bump)
        assert pending(package) == expected
        changeset(tmp_path, "version")
        assert version_of(package) == expected
    changeset(tmp_path, "pre", "exit")
    assert pending(package) == "2.0.0"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff---\r\n'@acme/parcels': major\r\n---\r\n\r\nText\r\n",
        '\n\n---  \n\n# A comment\n"@acme/parcels":   "major"  # Another\n\n---',
        '---\n{ "@acme/parcels": major }\n---\nText\n\n---\n"@acme/parcels": patch\n---\n',
    ],
)
def test_front_matter_is_read_as_people_save_it(tmp_path, text):
    package = make_workspace(tmp_path)
    (tmp_path / ".changeset/a.md").write_bytes(text.encode())
    assert pending(package) == "2.0.0"


@pytest.mark.parametrize(
    "text", ["Text", "---\n@acme/parcels: major\n---", "---\nparcels: huge\n---", "---\n- major\n---"]
)
def test_a_changeset_that_cannot_be_read_is_named(tmp_path, text):
    package = make_workspace(tmp_path)
    (tmp_path / ".changeset/broken.md").write_text(text)
    with pytest.raises(McpverError, match=r"broken\.md"):
        pending(package)


@pytest.mark.parametrize(
    ("version", "too_small", "enough"), [("1.0.0", "minor", "major"), ("0.4.2", "patch", "minor")]
)
def test_a_break_needs_a_changeset_that_announces_it(tmp_path, version, too_small, enough):
    project = without_quote(tmp_path, version)
    [finding] = project.blocking()
    assert finding["remedy"] == f"write a {enough} changeset: mcpver notes --changeset"
    add_changeset(tmp_path, "small", parcels=too_small, sdk="major")
    assert project.blocked_by() == ["version-too-small"]
    assert f"a {enough} release of {NAME}" in project.ok("notes", "--changeset")
    assert project.blocked_by() == []
    [finding] = project.blocking("release")
    assert "run changeset version first" in finding["remedy"]


def test_a_small_change_without_a_changeset_obeys_the_policy(tmp_path):
    project = Project.started(make_workspace(tmp_path), GET)
    assert "no changeset was written" in project.ok("notes", "--changeset")
    project.serve(GET, BOOK)
    assert "Warning: no changeset asks for a release" in project.ok("check")
    assert "Nothing to release: the version is still 1.0.0" in project.ok("release")
    project.check_versions("all")
    assert project.blocked_by() == ["version-too-small"]


def test_writing_again_updates_the_one_changeset_and_keeps_what_a_person_added(tmp_path):
    project = Project.started(make_workspace(tmp_path), GET, QUOTE)
    project.serve(GET, QUOTE, BOOK)
    project.ok("notes", "--changeset")
    [path] = tmp_path.glob(".changeset/mcpver-*")
    path.write_text(
        path.read_text().replace("Compatible changes to the MCP interface.", "Ours.") + "\nThanks.\n"
    )
    project.serve(GET, BOOK)
    project.ok("notes", "--changeset")
    text = path.read_text()
    assert f'"{NAME}": major\n---\n\nOurs.\n' in text
    assert "quote" in text
    assert text.endswith("\nThanks.\n")
    project.ok("notes", "--changeset")
    assert [file.read_text() for file in tmp_path.glob(".changeset/mcpver-*")] == [text]
    assert_refused(project.run("notes", "--changeset", "--all"), "--all")


def test_a_project_that_reads_package_json_is_told_of_its_changesets(tmp_path):
    project = without_quote(tmp_path)
    project.edit('"changesets"', '"package.json"')
    assert 'set server.version_from = "changesets"' in " ".join(project.ok("check").split())


def test_a_project_beside_the_workspace_names_its_package(tmp_path):
    make_workspace(tmp_path)
    project = Project.started(tmp_path, GET)
    project.set('server.version_from = "changesets"')
    assert_refused(project.run("check"), '"changesets:packages/server"')
    project.edit('from = "changesets"', 'from = "changesets:packages/parcels"')
    add_changeset(tmp_path, "a", parcels="minor")
    assert project.json("check")["pending_version"] == "1.1.0"


@pytest.mark.slow
def test_from_pull_request_to_release_with_the_changeset_command(tmp_path):
    project = Project(make_workspace(tmp_path, "1.4.2"))
    server, shim = project.folder / "server.mjs", project.folder / "shim.mjs"
    (tmp_path / "node_modules").symlink_to(installed("node/node_modules"))
    (tmp_path / ".gitignore").write_text("node_modules\n")
    server.write_text(SERVER.format(tool=GET["name"]))
    shim.write_text("export const withMigrations = (transport) => transport;\n")
    project.git("init", "--initial-branch=main", str(tmp_path))
    project.ok("init", "--", "node", "server.mjs")
    assert 'version_from = "changesets"' in project.config.read_text()
    shim.unlink()
    project.set('server.shim = "shim.mjs"')
    project.ok("shim")
    project.commit()

    # The pull request renames a tool, and comes with a patch changeset.
    server.write_text(SERVER.format(tool=TRACK["name"]))
    project.ok("rename", "--detected", "--mode", "forward", "--sunset", SUNSET)
    project.ok("shim")
    add_changeset(tmp_path, "tidy", parcels="patch")
    assert project.blocked_by() == ["version-too-small"]
    project.ok("notes", "--changeset")
    assert project.json("check")["pending_version"] == "2.0.0"
    assert project.blocked_by() == []
    project.commit()

    # The version step. The gate passes between its two commands, and after them.
    changeset(tmp_path, "version")
    assert version_of(project.folder) == "2.0.0"
    assert project.blocked_by() == []
    assert "Released 2.0.0" in project.ok("release")
    assert "no changes since 2.0.0" in project.ok("check")
    assert "2.0.0" in shim.read_text()
    changelog = (project.folder / "CHANGELOG.md").read_text()
    assert all(words in changelog for words in ("Major Changes", "get_parcel", "track_parcel", SUNSET))

    # A release of the other package runs the same step.
    add_changeset(tmp_path, "other", sdk="major")
    changeset(tmp_path, "version")
    assert "Nothing to release" in project.ok("release")
