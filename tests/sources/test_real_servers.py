"""Captures from the official SDKs, FastMCP and the reference servers."""

import json
import os
import shutil
import sys
from functools import partial
from pathlib import Path

import pytest
from helpers.build import rules
from helpers.running import QUIET, ROOT, SERVERS, assert_refused, cli, installed, listening

import mcpver
from mcpver.protocol.client_views import split_views
from mcpver.protocol.contract import ClientKind
from mcpver.transport.handshake import Handshake
from mcpver.transport.session import ClientSession
from mcpver.transport.stdio import StdioChannel

pytestmark = pytest.mark.slow

LEGACY, MODERN = "2025-11-25", "2026-07-28"


def command(sdk, transport):
    if sdk.startswith("ts"):
        installed("node")
        return ["node", str(SERVERS / "typescript_sdk.mjs"), sdk, transport]
    python = installed("mcp1/bin/python") if sdk == "mcp1" else sys.executable
    return [python, str(SERVERS / "python_sdk.py"), sdk, transport]


def assert_whole(contract):
    assert contract.server_info["name"] == "depot"
    assert contract.instructions == "Track parcels."
    assert [tool["name"] for tool in contract.tools] == ["track"]
    assert contract.tools[0]["inputSchema"]["required"] == ["parcel_id"]
    assert [prompt["name"] for prompt in contract.prompts] == ["claim"]
    assert [resource["uri"] for resource in contract.resources] == ["depot://rates"]
    assert [template["uriTemplate"] for template in contract.resource_templates] == [
        "depot://labels/{parcel_id}"
    ]
    assert contract.warnings == ()


@pytest.mark.parametrize(
    ("sdk", "revision"),
    [("mcp1", LEGACY), ("mcp2", MODERN), ("fastmcp", MODERN), ("ts1", LEGACY), ("ts2", MODERN)],
)
def test_stdio(sdk, revision):
    contract = mcpver.capture(command(sdk, "stdio"), env=QUIET)
    assert_whole(contract)
    assert contract.protocol_version == revision


@pytest.mark.parametrize(
    ("sdk", "revision"), [("mcp1", LEGACY), ("mcp2", MODERN), ("fastmcp", MODERN), ("ts1", LEGACY)]
)
def test_streamable_http(sdk, revision):
    with listening(command(sdk, "streamable-http")) as url:
        contract = mcpver.capture(f"{url}/mcp")
    assert_whole(contract)
    assert contract.protocol_version == revision


@pytest.mark.parametrize("sdk", ["mcp1", "mcp2", "fastmcp", "ts1"])
def test_http_sse(sdk):
    with listening(command(sdk, "sse")) as url:
        assert_whole(mcpver.capture(f"{url}/sse"))


@pytest.mark.parametrize(("old", "new"), [("mcp1", "mcp2"), ("ts1", "ts2")])
def test_an_sdk_upgrade_alone_breaks_nothing(old, new):
    comparison = mcpver.compare(command(old, "stdio"), command(new, "stdio"))
    assert not comparison.fails(), comparison.findings


@pytest.mark.parametrize(
    ("name", "known_tool"),
    [("everything", "echo"), ("filesystem", "read_text_file"), ("memory", "read_graph")],
)
def test_a_reference_server_equals_its_own_snapshot(name, known_tool, tmp_path):
    script = installed(f"node/node_modules/@modelcontextprotocol/server-{name}/dist/index.js")
    server = ["--", "node", script]
    if name == "filesystem":
        server.append(tmp_path)
    assert cli("snapshot", "-o", tmp_path / "snapshot.json", *server).returncode == 0
    assert known_tool in [tool["name"] for tool in mcpver.capture(tmp_path / "snapshot.json").tools]
    result = cli("diff", "--format", "json", tmp_path / "snapshot.json", *server)
    assert (result.returncode, json.loads(result.stdout)["findings"]) == (0, [])


def test_a_typescript_server_that_rejects_legacy_clients():
    old, new = (
        mcpver.capture(command("ts2", "stdio"), env={"LEGACY_CLIENTS": mode}) for mode in ("serve", "reject")
    )
    comparison = mcpver.compare(old, new)
    assert (rules(comparison), comparison.fails()) == (["protocol-era-removed"], True)


def test_the_reference_server_lists_more_to_a_capable_client():
    script = installed("node/node_modules/@modelcontextprotocol/server-everything/dist/index.js")
    contract = mcpver.capture(["node", script])
    plain, capable = split_views(contract).values()
    assert (len(plain.tools), len(capable.tools), len(contract.tools)) == (13, 19, 19)
    assert {"get-roots-list", "trigger-elicitation-request"} <= contract.callables("tool").keys()


def test_a_capable_client_leaves_a_filesystem_server_its_folders(tmp_path):
    script = installed("node/node_modules/@modelcontextprotocol/server-filesystem/dist/index.js")
    session = ClientSession(partial(StdioChannel, ["node", script, str(tmp_path)], os.environ, None), 30)
    try:
        handshake = Handshake(session)
        handshake.finish()
        handshake.reconnect_as(ClientKind("legacy", is_capable=True))
        while "No valid root directories" not in session.channel.log():
            session.request("ping")
        reply = session.request("tools/call", {"name": "list_allowed_directories", "arguments": {}})
    finally:
        session.channel.close()
    assert session.server_requests == ["roots/list"]
    assert reply["result"]["content"][0]["text"].splitlines()[1:] == [str(tmp_path.resolve())]


def test_the_example_server():
    old, new = ([sys.executable, str(ROOT / f"examples/parcels/{version}.py")] for version in ("v1", "v2"))
    assert rules(mcpver.compare(old, new)) == [
        "input-narrowed",
        "meaning-changed",
        "output-widened",
        "parameter-added",
        "parameter-renamed",
        "tool-renamed",
    ]


def test_an_npm_package(tmp_path):
    result = cli("snapshot", "npm:@modelcontextprotocol/server-filesystem@2026.8.31 .", cwd=tmp_path)
    assert "read_text_file" in [tool["name"] for tool in json.loads(result.stdout)["tools"]]


def test_an_npm_package_sees_only_the_variables_that_it_was_given(tmp_path):
    package = tmp_path / "nosy"
    package.mkdir()
    (package / "package.json").write_text('{"name": "nosy", "version": "1.0.0", "bin": "index.js"}')
    tell_all = "console.error(Object.keys(process.env).filter(name => /^TEST_/.test(name)) + '')"
    (package / "index.js").write_text(f"#!/usr/bin/env node\n{tell_all}; process.exit(1)")
    env = {"TEST_PRIVATE": "1", "TEST_PASSED": "2"}
    result = cli(
        "snapshot", "npm:./nosy", "--env", "TEST_PASSED", "--env", "TEST_SET=3", cwd=tmp_path, env=env
    )
    assert_refused(result, "TEST_PASSED", "TEST_SET")
    assert "TEST_PRIVATE" not in result.stderr


@pytest.mark.parametrize("installer", ["pip", "uvx"])
def test_a_pypi_package(installer, tmp_path):
    folders = [
        folder for folder in os.environ["PATH"].split(os.pathsep) if not shutil.which("uvx", path=folder)
    ]
    if installer == "uvx":
        folders.insert(0, str(Path(sys.executable).parent))
    # This release cannot start on the SDK that it resolves to today.
    source = "pypi:mcp-server-time==2025.9.25 --local-timezone Asia/Tokyo"
    result = cli(
        "snapshot", source, "--with", "mcp==1.30.0", cwd=tmp_path, env={"PATH": os.pathsep.join(folders)}
    )
    assert result.returncode == 0, result.stderr
    assert "Use 'Asia/Tokyo' as local timezone" in result.stdout
