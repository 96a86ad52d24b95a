"""An alias is listed and called only in the profiles that list its target."""

import sys

import pytest
from helpers.build import STRING, record, tool
from helpers.clients import StdioClient, proxy, text_of
from helpers.gating import Gate
from helpers.running import SERVERS, write
from helpers.shimmed import ShimmedProject

from mcpver.release.manifest.builder import encode_manifest

PARCEL = record("parcel_id", parcel_id=STRING)
LABEL = tool("label", "", record("parcel_id", "action", parcel_id=STRING, action={"enum": ["find", "erase"]}))
MIGRATIONS = {
    "rename": [
        {"from": "purge", "to": "erase", "mode": "listed"},
        {"from": "wipe", "to": "erase", "mode": "error"},
        {"from": "label", "to": "find", "when": {"action": "find"}},
        {"from": "label", "to": "erase", "when": {"action": "erase"}},
    ]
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
        assert client.call("label", action="find", parcel_id="P1")["content"][0]["text"] == "find P1"
        refused = client.call("label", action="erase", parcel_id="P1")
        assert (refused["isError"], text_of(refused)) == (True, "This call of label is not available here.")
        assert sorted(client.tools()) == ["find"]
