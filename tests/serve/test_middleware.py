"""What is particular to mcpver.install. test_behaviour.py has the rest."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers.clients import MODERN, HttpClient, StdioClient, proxy, text_of
from helpers.depot import depot
from helpers.running import ROOT, cli, installed, listening

import mcpver

pytestmark = pytest.mark.slow

GUARDED = {
    "mcp2": """
from mcp.server import MCPServer
from mcp.shared.exceptions import MCPError

async def guard(context, call_next):
    if (context.params or {}).get("name") == "parcel_action":
        raise MCPError(1, "forbidden")
    return await call_next(context)

server = MCPServer("s", middleware=[guard])
server.tool(name="parcel_action")(lambda method, parcel_id: "ran")
mcpver.install(server, MANIFEST)
server.run()
""",
    "fastmcp": """
from fastmcp import FastMCP
from fastmcp.exceptions import ToolError
from fastmcp.server.middleware import Middleware

class Guard(Middleware):
    async def on_call_tool(self, context, call_next):
        if context.message.name == "parcel_action":
            raise ToolError("forbidden")
        return await call_next(context)

server = FastMCP("s", middleware=[Guard()])
server.tool(name="parcel_action")(lambda method, parcel_id: "ran")
mcpver.install(server, MANIFEST)
server.run(show_banner=False)
""",
    # A low-level server, with no resources, whose handlers come after `install`.
    "mcp1": """
import anyio, mcp
from mcp.server.lowlevel import Server

server = mcpver.install(Server("s"), MANIFEST)

@server.list_tools()
async def tools():
    return [mcp.Tool(name="parcel_action", inputSchema={"type": "object", "required": ["parcel_id"]})]

@server.call_tool()
async def call(name, arguments):
    raise PermissionError("forbidden" if name == "parcel_action" else "ran")

async def main():
    async with mcp.stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())

anyio.run(main)
""",
}


@pytest.mark.parametrize("sdk", GUARDED)
def test_authorisation_sees_the_name_that_will_run(sdk, manifest):
    code = f"import mcpver\nMANIFEST = {str(manifest)!r}\n{GUARDED[sdk]}"
    with StdioClient(
        [installed("mcp1/bin/python") if sdk == "mcp1" else sys.executable, "-c", code]
    ) as client:
        assert "resources" in client.open().greeting["capabilities"]
        assert "forbidden" in str(
            client.request("tools/call", {"name": "get_label", "arguments": {"id": "P"}})
        )
        assert [tool["name"] for tool in client.manifest()["tools"]] == ["parcel_action"]
        assert len(client.result("resources/list")["resources"]) == 1


@pytest.mark.parametrize("sdk", ["mcp2", "fastmcp"])
def test_headers_are_checked_under_old_names_too(sdk, manifest):
    with listening(depot(sdk, manifest=manifest)) as url:
        client = HttpClient(f"{url}/mcp", MODERN)
        for name, arguments, header in [
            ("find_parcels", {"client_ref": "s"}, "Mcp-Param-Sender"),
            ("find_parcels", {"sender_id": "s"}, "Mcp-Param-Sender"),
            ("get_parcel", {"id": "s"}, "Mcp-Param-Parcel"),
            ("parcel_action", {"parcel_id": "s", "method": "get"}, "Mcp-Param-Parcel"),
        ]:
            params = {"name": name, "arguments": arguments}
            assert not client.request("tools/call", params, {header: "s"})["result"].get("isError")
            assert client.request("tools/call", params, {header: "t"})["error"]["code"] == -32020
            assert client.response.status_code == 400


@pytest.mark.parametrize("sdk", ["mcp1", "mcp2", "fastmcp"])
def test_the_gate_sees_the_bare_server(sdk, manifest, tmp_path):
    assert cli("init", "--version", "1.0.0", "--", *depot(sdk), cwd=tmp_path).returncode == 0
    served = depot(sdk, manifest=manifest, server_info=True)
    with listening(served) as url:
        for other in (
            ["--source", f"{url}/mcp"],
            ["--", *served],
            ["--", "env", "-u", "MCPVER_BARE", *served],
            ["--", *proxy("--manifest", manifest, "--", *served)],
        ):
            assert '"findings": []' in cli("check", "--format", "json", *other, cwd=tmp_path).stdout


def test_a_proxy_in_front_of_the_middleware_adds_nothing_twice(manifest):
    with StdioClient(proxy("--manifest", manifest, "--", *depot(manifest=manifest))) as client:
        names = [tool["name"] for tool in client.open().result("tools/list")["tools"]]
        assert (names.count("get_label"), client.tools()["quote"]["description"].count("Deprecated")) == (
            1,
            1,
        )
        assert text_of(client.call("quote", weight=1)).count("Deprecated") == 1
        assert len(client.result("resources/list")["resources"]) == 1


def test_mistakes_are_named(manifest):
    from mcp.server import MCPServer

    with pytest.raises(mcpver.McpverError, match="not a dict"):
        mcpver.install({}, manifest)
    with pytest.raises(mcpver.McpverError, match="there is no manifest"):
        mcpver.install(MCPServer("s"), "missing.json")
    with pytest.raises(mcpver.McpverError, match="is no manifest"):
        mcpver.install(MCPServer("s"), manifest.with_name("tools.json"))
    with pytest.raises(mcpver.McpverError, match="already"):
        mcpver.install(mcpver.install(MCPServer("s"), manifest), manifest)


def test_it_works_from_installed_wheels(manifest, tmp_path):
    package, site = tmp_path / "project/shop", tmp_path / "site"
    package.mkdir(parents=True)
    shutil.copy(manifest, package)
    (package.parent / "pyproject.toml").write_text(
        '[project]\nname = "shop"\nversion = "1"\n'
        '[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"'
    )
    (package / "__init__.py").touch()
    (package / "__main__.py").write_text(
        "import mcpver\nfrom mcp.server import MCPServer\n"
        'server = mcpver.install(MCPServer("shop"), "manifest.json")\n'
        'server.tool(name="parcel_action")(lambda method, parcel_id: mcpver.__file__)\nserver.run()'
    )
    install = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--quiet",
        "--no-deps",
        "--target",
        site,
        ROOT,
        package.parent,
    ]
    subprocess.run(install, check=True, capture_output=True)
    (tmp_path / "manifest.json").write_text("Another program's.")
    with StdioClient(
        [sys.executable, "-m", "shop"], cwd=tmp_path, env={"PYTHONPATH": os.fspath(site)}
    ) as client:
        assert Path(text_of(client.open().call("get_parcel", id="P")).splitlines()[0]).is_relative_to(site)


def test_an_sdk_that_would_bypass_the_hook_is_refused(manifest, tmp_path):
    # Only the version that the installed SDK reports is changed.
    (tmp_path / "mcp-1.9.2.dist-info").mkdir()
    (tmp_path / "mcp-1.9.2.dist-info/METADATA").write_text("Name: mcp\nVersion: 1.9.2\n")
    code = f"import mcpver, mcp.server\nmcpver.install(mcp.server.Server('s'), {str(manifest)!r})"
    run = subprocess.run(
        [installed("mcp1/bin/python"), "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert "needs mcp 1.9.3 or later, and this server has 1.9.2" in run.stderr


@pytest.mark.parametrize("sdk", ["mcp1", "mcp2"])
def test_the_servers_own_tool_wins_before_any_list_and_keeps_its_numbers(sdk, manifest):
    kind = "mcp.server.fastmcp import FastMCP" if sdk == "mcp1" else "mcp.server import MCPServer"
    code = f"""
import mcpver
from {kind} as Server

server = mcpver.install(Server("s"), {str(manifest)!r})

@server.tool()
def get_parcel():
    return "own"

@server.tool()
def parcel_action(method: str, parcel_id: list):
    return repr(parcel_id)

server.run()
"""
    with StdioClient(
        [installed("mcp1/bin/python") if sdk == "mcp1" else sys.executable, "-c", code]
    ) as client:
        assert text_of(client.open().call("get_parcel")) == "own"
        numbers = [2**70, 1.0, -0.0]
        assert text_of(client.call("get_label", id=numbers)).startswith(repr(numbers))
