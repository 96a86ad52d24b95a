"""Each profile gets the aliases, notices and old definitions of its own tools."""

import json
import sys

import pytest
from helpers.build import STRING, record, tool
from helpers.clients import StdioClient, proxy, text_of
from helpers.gating import Gate
from helpers.project import Project
from helpers.running import SERVERS, write
from helpers.serving import LocalProxy, manifest_of
from helpers.shimmed import ShimmedProject

from mcpver.protocol.contract import Contract
from mcpver.protocol.profiles import unite_profiles
from mcpver.release.manifest.builder import encode_manifest
from mcpver.rewrite.servability import list_pin_gaps

PARCEL = record("parcel_id", parcel_id=STRING)
LABEL = tool("label", "", record("parcel_id", "action", parcel_id=STRING, action={"enum": ["find", "erase"]}))
MIGRATIONS = {
    "rename": [
        {"from": "purge", "to": "erase", "mode": "listed"},
        {"from": "wipe", "to": "erase", "mode": "error"},
        {"from": "label", "to": "find", "when": {"action": "find"}},
        {"from": "label", "to": "erase", "when": {"action": "erase"}},
    ],
    "deprecate": [{"tool": "erase"}],
    "rename_param": [{"tool": "erase", "from": "id", "to": "parcel_id"}],
}
NODE_TOOLS = """
import { z } from "zod";

export function register(server) {
  for (const name of process.env.ADMIN ? ["find", "erase"] : ["find"]) {
    server.registerTool(name, { inputSchema: z.object({ parcel_id: z.string() }) }, ({ parcel_id }) => ({
      content: [{ type: "text", text: `${name} ${parcel_id}` }],
    }));
  }
}
"""


@pytest.fixture
def manifest_file(tmp_path):
    gate = Gate(tool("purge", "", PARCEL), tool("wipe", "", PARCEL), LABEL)
    gate.check([tool("find", "", PARCEL), tool("erase", "", PARCEL)], MIGRATIONS).release()
    (tmp_path / "manifest.json").write_bytes(encode_manifest(gate.manifest()))
    return tmp_path / "manifest.json"


def start(way, manifest_file, *, is_admin):
    folder = manifest_file.parent
    if way == "shim":
        (folder / "admin.mjs").write_text(NODE_TOOLS)
        program = ShimmedProject(folder, "admin.mjs", manifest_file).program("ts1")
        return StdioClient(["node", program, "stdio"], env={"ADMIN": "1" if is_admin else ""})
    tools = write(folder / "tools.json", {"find": "", "erase": "admin"})
    command = [sys.executable, SERVERS / "profiled.py", tools, *(["--admin"] if is_admin else [])]
    if way == "middleware":
        return StdioClient(command, env={"MANIFEST": str(manifest_file)})
    return StdioClient(proxy("--manifest", manifest_file, "--", *command))


@pytest.mark.slow
@pytest.mark.parametrize("way", ["proxy", "middleware", "shim"])
def test_an_alias_is_served_where_its_target_is_listed(way, manifest_file):
    with start(way, manifest_file, is_admin=True) as client:
        client.open()
        assert client.call("purge", parcel_id="P1")["content"][0]["text"] == "erase P1"
        assert client.call("label", action="erase", parcel_id="P1")["content"][0]["text"] == "erase P1"
        assert "erase is supported until" in text_of(client.call("erase", parcel_id="P1"))
        assert "Use erase instead" in text_of(client.call("wipe", parcel_id="P1"))
        assert sorted(client.tools()) == ["erase", "find", "purge"]


@pytest.mark.slow
@pytest.mark.parametrize("way", ["proxy", "middleware", "shim"])
def test_an_alias_does_not_exist_where_its_target_is_not_listed(way, manifest_file):
    def call_as_unknown(name):
        reply = client.request("tools/call", {"name": name, "arguments": {"parcel_id": "P1"}})
        return str(reply.get("result") or reply["error"]).replace(name, "NAME")

    with start(way, manifest_file, is_admin=False) as client:
        client.open()
        assert call_as_unknown("purge") == call_as_unknown("wipe") == call_as_unknown("never_was")
        assert call_as_unknown("erase") == call_as_unknown("never_was")
        conflicting = client.call("erase", id="P1", parcel_id="P2")
        assert text_of(conflicting) == "This call of erase is not available here."
        assert client.call("label", action="find", parcel_id="P1")["content"][0]["text"] == "find P1"
        refused = client.call("label", action="erase", parcel_id="P1")
        assert (refused["isError"], text_of(refused)) == (True, "This call of label is not available here.")
        assert sorted(client.tools()) == ["find"]


# Only an admin may ask for the cost, and gets it.
COSTING_TOOLS = """
import { z } from "zod";

export function register(server) {
  const cost = process.env.ADMIN ? { cost: z.number().optional() } : {};
  const withCost = process.env.ADMIN ? { with_cost: z.boolean().optional() } : {};
  const inputSchema = z.object({ id: z.string(), ...withCost });
  const outputSchema = z.object({ id: z.string(), ...cost });
  server.registerTool(process.env.TOOL, { inputSchema, outputSchema }, ({ id, with_cost }) => ({
    content: [],
    structuredContent: with_cost ? { id, cost: 7 } : { id },
  }));
}
"""


@pytest.fixture(scope="module")
def costing(tmp_path_factory):
    """A project in which get_parcel became show_parcel. Its server has a shim with no migrations."""
    project = Project(tmp_path_factory.mktemp("costing"))
    (project.folder / "costing.mjs").write_text(COSTING_TOOLS)
    empty = project.folder / "empty.json"
    empty.write_bytes(encode_manifest(Gate().manifest()))
    command = ["node", str(ShimmedProject(project.folder, "costing.mjs", empty).program("ts1")), "stdio"]
    project.config.write_text(
        f'[server]\nname = "parcels"\ncommand = {json.dumps(command)}\nenv = {{ TOOL = "get_parcel" }}\n'
        '[profile.admin]\nenv = { ADMIN = "1" }\n'
    )
    project.ok("release", "1.0.0")
    project.edit("get_parcel", "show_parcel")
    project.ok("rename", "get_parcel", "show_parcel", "--mode", "listed")
    project.ok("release", "2.0.0")
    project.ok("manifest", "-o", "manifest.json")
    return project, command


@pytest.mark.slow
@pytest.mark.parametrize("is_admin", [True, False])
@pytest.mark.parametrize("way", ["proxy", "pin", "shim"])
def test_an_old_name_has_the_definition_that_it_had_in_the_callers_profile(costing, way, is_admin, tmp_path):
    project, command = costing
    manifest = project.folder / "manifest.json"
    if way == "shim":
        (tmp_path / "costing.mjs").write_text(COSTING_TOOLS)
        command = ["node", ShimmedProject(tmp_path, "costing.mjs", manifest).program("ts1"), "stdio"]
    else:
        pin = ["--pin", "1.0.0"] if way == "pin" else []
        command = proxy("--manifest", manifest, *pin, "--env", "TOOL", "--env", "ADMIN", "--", *command)
    with StdioClient(command, env={"TOOL": "show_parcel", "ADMIN": "1" if is_admin else ""}) as client:
        client.open()
        if is_admin:
            result = client.call("get_parcel", id="P1", with_cost=True)
            assert result.get("structuredContent") == {"id": "P1", "cost": 7}, result
        listed = client.tools()["get_parcel"]
        assert ("with_cost" in listed["inputSchema"]["properties"]) == is_admin
        assert ("cost" in listed["outputSchema"]["properties"]) == is_admin


PLAIN, DEEP = tool("find", "", PARCEL), tool("find", "", record("parcel_id", parcel_id=STRING, depth=STRING))
DEEP_FOR_ADMINS = unite_profiles(Contract(tools=(PLAIN,)), {"admin": Contract(tools=(DEEP,))})


def test_profiles_that_now_list_the_same_tool_get_the_larger_old_one():
    served = LocalProxy(manifest_of(DEEP_FOR_ADMINS, [DEEP]), [DEEP], pin="1.0.0")
    call = {"name": "find", "arguments": {"parcel_id": "P1", "depth": "all"}}
    served.exchange("tools/call", call)
    assert served.received == [call]


def test_a_pin_reports_what_only_one_profile_has_lost():
    [gap] = list_pin_gaps(manifest_of(DEEP_FOR_ADMINS, [PLAIN]), "1.0.0")
    assert (gap.text, gap.needs_partial) == ("find has lost the parameter depth (profile admin)", True)
