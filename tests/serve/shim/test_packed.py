"""A published server that renamed its tools gets the shim, is packed, and runs where there is no Python."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from helpers.clients import StdioClient, text_of
from helpers.official_clients import results_of
from helpers.running import cli, installed, write
from helpers.shimmed import write_shim

pytestmark = pytest.mark.slow
OLD_RELEASE = "node/node_modules/everything-2025"
NEW_RELEASE = "node/node_modules/@modelcontextprotocol/server-everything"


def npm(*words, cwd):
    run = subprocess.run(["npm", *words, "--ignore-scripts"], cwd=cwd, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


def add_shim(package, manifest):
    """Makes the change that a maintainer would: one new file, one import and one call."""
    write_shim(manifest, package / "dist/transports/mcpver-shim.js")
    entry = package / "dist/transports/stdio.js"
    source = entry.read_text().replace(
        "server.connect(transport)", "server.connect(withMigrations(transport))"
    )
    entry.write_text(f'{source}\nimport {{ withMigrations }} from "./mcpver-shim.js";\n')


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """The command of the installed package, with an environment that has Node and nothing else."""
    folder = tmp_path_factory.mktemp("packed")
    old, new = (f"cmd:node {installed(release)}/dist/index.js" for release in (OLD_RELEASE, NEW_RELEASE))
    manifest = folder / "manifest.json"
    result = cli("manifest", "--from", old, "--to", new, "--accept", "--mode", "listed", "-o", manifest)
    assert result.returncode == 0, result.stderr

    package = Path(shutil.copytree(installed(NEW_RELEASE), folder / "package"))
    add_shim(package, manifest)
    npm("pack", "--pack-destination", folder, cwd=package)
    shutil.rmtree(package)
    manifest.unlink()

    user = write(folder / "user/package.json", {"private": True}).parent
    npm("install", "--prefer-offline", "--no-audit", *folder.glob("*.tgz"), cwd=user)
    programs = folder / "bin"
    programs.mkdir()
    (programs / "node").symlink_to(shutil.which("node"))
    path = os.pathsep.join([str(programs), str(user / "node_modules/.bin")])
    assert not any(shutil.which(name, path=path) for name in ("python", "python3", "mcpver"))
    return ["env", "-i", f"PATH={path}", "mcp-server-everything"]


@pytest.mark.parametrize("client", ["ts1", "ts2", "mcp2"])
def test_the_installed_package_answers_the_old_names(server, client):
    calls = [
        ("getTinyImage", {}),
        ("annotatedMessage", {"messageType": "success"}),
        ("structuredContent", {"location": "Chicago"}),
        ("longRunningOperation", {"duration": 0.1, "steps": 2}),
    ]
    results = results_of(client, calls, *server)
    assert not any(result.get("isError") for result in results), results
    assert all(result["_meta"]["mcpver/notices"] for result in results)
    assert "image" in [block["type"] for block in results[0]["content"]]
    assert "temperature" in results[2]["structuredContent"]
    assert "Use get-structured-content" in text_of(results[2])


def test_the_old_name_is_listed_with_a_schema_for_clients_to_validate(server):
    with StdioClient(server) as client:
        assert "temperature" in client.open().tools()["structuredContent"]["outputSchema"]["required"]


def test_the_package_itself_does_not_know_the_old_names(server):
    *environment, program = server
    with StdioClient([*environment, "MCPVER_BARE=1", program]) as client:
        assert "not found" in text_of(client.open().call("getTinyImage"))
