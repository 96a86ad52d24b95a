"""The gate checks that the server, as it ships, really serves its migrations."""

import json
import shutil
import subprocess
import sys

import pytest
from helpers.project import GET, LATER, QUOTE, SUNSET, TRACK, Project, aliased
from helpers.running import assert_refused, free_port, installed, listening, scripted

from mcpver.config.manifest_file import decode_manifest, read_manifest
from mcpver.protocol.contract import Contract
from mcpver.release.gate.runtime import compare_runtime
from mcpver.rewrite.pins.builder import build_pinned_view
from mcpver.rewrite.published import build_public_manifest

PYTHON_SERVER = """\
import mcpver
from mcp.server.mcpserver import MCPServer
server = MCPServer("parcels")
@server.tool()
def {name}(id: str) -> str:
    "Show where a parcel is now."
    open("called", "w")
    return id
{lines}
server.run()
"""
INSTALL = 'mcpver.install(server, "build/manifest.json")'
HOSTED_SERVER = """\
import pathlib, sys
import mcpver, uvicorn
from mcp.server import Server
from mcp.types import ListToolsResult
async def list_tools(context, params):
    return ListToolsResult.model_validate_json(pathlib.Path(__file__).with_name("tools.json").read_text())
server = mcpver.install(Server("parcels", on_list_tools=list_tools), "manifest.json", usage_db=False)
uvicorn.run(server.streamable_http_app(), host="127.0.0.1", port=int(sys.argv[1]), log_level="error")
"""
NODE_SERVER = """\
#!/usr/bin/env node
import {{ McpServer }} from "{modules}/@modelcontextprotocol/sdk/dist/esm/server/mcp.js";
import {{ StdioServerTransport }} from "{modules}/@modelcontextprotocol/sdk/dist/esm/server/stdio.js";
const server = new McpServer({{ name: "parcels", version: "1" }});
server.registerTool("{name}", {{ description: "Show where a parcel is now." }}, () => ({{ content: [] }}));
let transport = new StdioServerTransport();
{lines}
await server.connect(transport);
"""
WRAP = 'transport = (await import("./shim.mjs")).withMigrations(transport);'


def declare_rename(project):
    project.ok("rename", "get_parcel", "track_parcel", "--mode", "listed", "--sunset", SUNSET)


def build(project, file):
    (project.folder / "build").mkdir(exist_ok=True)
    shutil.copy(project.folder / file, project.folder / "build")


def write_python(project, name="track_parcel", lines=INSTALL):
    (project.folder / "server.py").write_text(PYTHON_SERVER.format(name=name, lines=lines))


def write_node(project, name="track_parcel", lines=WRAP):
    text = NODE_SERVER.format(modules=installed("node/node_modules"), name=name, lines=lines)
    (project.folder / "server.mjs").write_text(text)
    build(project, "server.mjs")


@pytest.fixture(scope="module")
def _python_project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("python"))
    write_python(project, "get_parcel", "")
    project.ok("init", "--version", "1.0.0", "--", sys.executable, "server.py")
    write_python(project)
    declare_rename(project)
    project.set('server.manifest = "manifest.json"')
    project.ok("manifest", "-o", "manifest.json")
    build(project, "manifest.json")
    return project


@pytest.fixture
def python_project(_python_project, tmp_path):
    """Has an unreleased rename, and the middleware with a current manifest."""
    return Project(shutil.copytree(_python_project.folder, tmp_path / "project"))


@pytest.mark.slow
def test_the_middleware_is_confirmed_without_a_call_or_a_count(python_project):
    database = python_project.folder / "usage.db"
    report = python_project.ok("check", MCPVER_BARE="1", MCPVER_USAGE_DB=str(database))
    assert "the server serves the declared migrations" in report
    assert not (python_project.folder / "called").exists()
    assert not database.exists()


@pytest.mark.slow
def test_a_stale_build_blocks_check_and_not_the_release_that_precedes_a_build(python_project):
    project = python_project
    project.edit(SUNSET, "2027-07-01")
    project.ok("manifest", "-o", "manifest.json")
    [stale] = project.blocking()
    assert (stale["rule"], "get_parcel" in stale["message"]) == ("runtime-stale", True)
    assert "build the server again" in stale["remedy"]
    project.ok("release", "2.0.0")
    assert project.recorded("2.0.0")["servedBy"] == "middleware"


@pytest.mark.slow
def test_a_server_that_fails_as_it_ships_cannot_be_checked_unless_its_manifest_is_missing(tmp_path):
    project = unwired(tmp_path)
    bare_only = ["sh", "-c", '[ "$MCPVER_BARE" = 1 ] && exec "$@"', "sh", *scripted(tools=[TRACK, QUOTE])]
    project.edit('source = "tools.json"', f"command = {json.dumps(bare_only)}")
    assert_refused(project.run("check"), "not as it ships")
    assert_refused(project.run("release", "2.0.1"), "not as it ships")
    (tmp_path / "manifest.json").unlink()
    assert project.blocked_by() == ["manifest-stale"]
    project.ok("release", "2.0.1")


@pytest.mark.slow
def test_a_server_may_ship_pinned_to_its_latest_release(python_project):
    project = python_project
    write_python(project, lines='mcpver.install(server, "build/manifest.json", pin="1.0.0")')
    assert "ships pinned to 1.0.0" in project.ok("check")


def test_a_pinned_server_must_list_the_old_name_of_a_renamed_tool(tmp_path):
    unwired(tmp_path)
    wanted = read_manifest(tmp_path / "manifest.json")
    published = build_public_manifest(wanted, build_pinned_view(wanted, "1.0.0").view, {})
    bare = Contract(tools=(TRACK, QUOTE))

    def compare(*listed):
        shipped = Contract(tools=listed, manifest=json.dumps(published))
        return [finding.message for finding in compare_runtime(shipped, bare, wanted, "build it").findings]

    assert compare(GET, QUOTE) == []
    assert compare(QUOTE) == ["as it ships, it is pinned to 1.0.0, and does not list get_parcel"]


def test_a_server_that_cannot_run_twice_at_once_is_read_in_turn(tmp_path):
    project = unwired(tmp_path)
    _, *script = scripted(tools=[TRACK, QUOTE])
    holding_a_port = (
        f"import runpy, socket, sys; port = socket.create_server(('127.0.0.1', {free_port()})); "
        "del sys.argv[0]; runpy.run_path(sys.argv[0], run_name='__main__')"
    )
    command = [sys.executable, "-c", holding_a_port, *script]
    project.edit('source = "tools.json"', f"command = {json.dumps(command)}")
    assert project.blocked_by() == ["runtime-missing"]


@pytest.mark.slow
def test_a_tool_that_is_retired_at_a_url_needs_its_manifest_written_once(tmp_path):
    project = Project.started(tmp_path, GET, QUOTE)
    project.set('server.manifest = "manifest.json"')
    project.ok("deprecate", "quote", "--sunset", SUNSET)
    project.ok("release", "1.1.0")
    project.today = LATER
    (tmp_path / "server.py").write_text(HOSTED_SERVER)
    command = [sys.executable, str(tmp_path / "server.py")]
    with listening(command) as url:
        project.edit('source = "tools.json"', f'url = "{url}/mcp"')
        assert "Wrote manifest.json again" in project.ok("retire", "quote", "--force")
        assert project.blocked_by() == ["runtime-stale"]
    with listening(command) as deployed:
        project.edit(url, deployed)
        assert project.blocked_by() == []


def unwired(folder):
    project = aliased(folder)
    project.set('server.manifest = "manifest.json"')
    project.ok("manifest", "-o", "manifest.json")
    return project


def test_a_runtime_that_is_not_wired_in_blocks_and_cannot_be_signed_off(tmp_path):
    project = unwired(tmp_path)
    project.edit('source = "tools.json"', f"command = {json.dumps(scripted(tools=[TRACK, QUOTE]))}")
    project.run("approve", "--all", "--reason", "Planned")
    [missing] = project.blocking()
    assert missing["rule"] == "runtime-missing"
    assert 'mcpver.install(server, "manifest.json")' in missing["remedy"]
    waiver = project.run("approve", missing["fingerprint"], "--waive", "--reason", "Planned")
    assert_refused(waiver, "cannot be signed off")
    assert project.blocked_by("release", "2.0.1") == ["runtime-missing"]
    project.set("server.behind_proxy = true")
    assert "Old names work only behind mcpver proxy." in project.ok("check")


def test_a_file_cannot_be_started_and_the_report_says_so(tmp_path):
    assert "it was not checked that the server serves its migrations" in unwired(tmp_path).ok("check")


def test_an_alias_that_is_declared_and_not_listed_blocks(tmp_path):
    project = unwired(tmp_path)
    project.edit('mode = "forward"', 'mode = "listed"')
    project.ok("manifest", "-o", "manifest.json")
    wanted = decode_manifest((tmp_path / "manifest.json").read_bytes(), "manifest.json")
    shipped = Contract(tools=(TRACK, QUOTE), manifest=(tmp_path / "manifest.json").read_text())
    [stale] = compare_runtime(shipped, shipped, wanted, "build it").findings
    assert stale.message == "as it ships, it does not list get_parcel"


def test_the_notes_promise_what_each_release_served(tmp_path):
    project = Project.started(tmp_path, GET, QUOTE)
    assert "mcpver proxy" not in project.ok("check")
    project.serve(TRACK, QUOTE)
    project.ok("rename", "--detected", "--mode", "listed", "--sunset", SUNSET)
    for text in project.ok("check"), project.ok("notes"):
        assert "Old names work only behind mcpver proxy" in text
        assert "listed and forwarded" not in text
    project.set('server.manifest = "manifest.json"')
    project.ok("release", "2.0.0")
    project.edit('manifest = "manifest.json"\n', "")
    notes = project.ok("notes", "2.0.0")
    assert "listed and forwarded" in notes
    assert "mcpver proxy" not in notes


def test_the_shim_file_is_kept_current(tmp_path):
    project, shim = aliased(tmp_path), tmp_path / "src/shim.ts"
    project.set('server.shim = "src/shim.ts"')
    [missing] = project.blocking()
    assert missing["rule"] == "shim-stale"
    project.ok(*missing["remedy"].split()[1:])
    shim.write_bytes(b"\xef\xbb\xbf" + shim.read_bytes().replace(b"\n", b"\r\n"))
    project.today = "2027-02-01"
    assert project.blocked_by() == []
    project.edit(SUNSET, "2027-07-01")
    assert project.blocked_by() == ["shim-stale"]
    project.ok("release", "2.1.0")
    assert project.blocked_by() == []


def test_a_foreign_file_is_never_replaced_by_a_shim(tmp_path):
    project = aliased(tmp_path)
    (tmp_path / "index.ts").write_text("export const answer = 42;\n")
    project.set('server.shim = "index.ts"')
    before = project.files()
    assert_refused(project.run("check"), "never overwritten")
    assert_refused(project.run("release", "2.0.1"), "never overwritten")
    assert project.files() == before


@pytest.mark.slow
def test_the_cycle_of_a_node_server_up_to_its_tarball(tmp_path):
    project = Project(tmp_path)
    write_node(project, "get_parcel", "")
    project.ok("init", "--version", "1.0.0", "--", "node", "build/server.mjs")
    write_node(project, lines="")
    declare_rename(project)
    project.set('server.shim = "shim.mjs"')
    project.ok("shim", "-o", "shim.mjs")
    [missing] = project.blocking()
    assert (missing["rule"], "withMigrations(" in missing["remedy"]) == ("runtime-missing", True)

    write_node(project)
    build(project, "shim.mjs")
    assert "the server serves the declared migrations" in project.ok("check")
    package = {"name": "@shop/parcels", "version": "2.0.0", "bin": {"serve": "build/server.mjs"}}
    (tmp_path / "package.json").write_text(json.dumps({**package, "files": ["build"]}))
    npm = {"npm_config_cache": str(tmp_path / "cache"), "npm_config_offline": "true"}
    pack = ["npm", "pack", "--cache", npm["npm_config_cache"], "--no-update-notifier"]
    subprocess.run(pack, cwd=tmp_path, check=True, capture_output=True)

    project.edit(SUNSET, "2027-07-01")
    project.ok("release", "2.0.0")
    build(project, "shim.mjs")
    early = project.run("check", "--source", "shop-parcels-2.0.0.tgz", **npm)
    assert (early.returncode, "build and pack the server again" in early.stdout) == (1, True), early.stderr
    subprocess.run(pack, cwd=tmp_path, check=True, capture_output=True)
    report = project.ok("check", "--source", "npm:./shop-parcels-2.0.0.tgz", **npm)
    assert "the server serves the declared migrations" in report
