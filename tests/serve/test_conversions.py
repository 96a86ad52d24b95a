"""Conversions between the official clients, which validate each result, and a server of the official SDK."""

import json
import sys
from contextlib import ExitStack

import pytest
from helpers.build import STRING, array, record, tool
from helpers.clients import StdioClient, http_proxy, proxy
from helpers.official_clients import results_of
from helpers.project import Project
from helpers.running import SERVERS, installed, listening, scripted
from helpers.serving import manifest_of
from helpers.shimmed import SUM, SUM_CONVERSIONS, SUM_RENAME, TOTAL, ShimmedProject, node_server

from mcpver.release.manifest.builder import encode_manifest

pytestmark = pytest.mark.slow
SERVER = [sys.executable, SERVERS / "priced.py"]


@pytest.fixture
def manifest(tmp_path):
    built = manifest_of([SUM], [TOTAL], rename=[SUM_RENAME], convert=SUM_CONVERSIONS)
    (tmp_path / "manifest.json").write_bytes(encode_manifest(built))
    return tmp_path / "manifest.json"


@pytest.mark.parametrize(
    ("client", "way", "pin"),
    [
        ("ts1", "stdio", None),
        ("mcp2", "url", "1.0.0"),
        ("ts2", "listen", "1.0.0"),
        ("ts1", "mcp2", "1.0.0"),
        ("ts2", "mcp1", None),
        ("mcp1", "shim ts1 stdio", None),
        ("mcp2", "shim ts2 stateless", None),
    ],
)
def test_a_strict_client_accepts_the_converted_result(manifest, tmp_path, client, way, pin):
    flags = ["--manifest", manifest, *(["--pin", pin] if pin else [])]
    calls = [("sum", {"price": 19.99, "skus": ["a", "b"]}), ("sum", {"price": 0.001, "skus": ["a"]})]
    with ExitStack() as stack:
        if way in ("mcp1", "mcp2"):
            server = [installed("mcp1/bin/python") if way == "mcp1" else sys.executable, SERVER[1], *flags]
        elif way.startswith("shim"):
            _, sdk, transport = way.split()
            project = ShimmedProject(tmp_path, "priced.mjs", manifest)
            server = stack.enter_context(node_server(project.program(sdk), transport))
        elif way == "stdio":
            server = proxy(*flags, "--", *SERVER)
        else:
            url = f"{stack.enter_context(listening(SERVER))}/mcp"
            server = (
                proxy(*flags, url) if way == "url" else [stack.enter_context(http_proxy(url, *flags)).url]
            )
        converted, refused = results_of(client, calls, *server)
    assert converted["structuredContent"] == json.loads(converted["content"][0]["text"]) == {"price": 39.98}
    assert refused["isError"]
    assert "no whole number" in refused["content"][0]["text"]


def test_an_unreleased_family_and_conversion_are_served_and_counted(tmp_path):
    project = Project.started(tmp_path, tool("get", "", record(ids=array(STRING))), tool("put", "", record()))
    new = [tool("jira_get", "", record(ids=STRING)), tool("jira_put", "", record())]
    project.serve(*new)
    project.add('[[rename]]\nfrom = "*"\nto = "jira_*"\nmode = "listed"\nsunset = 2099-01-01\n')
    project.add('[[convert]]\ntool = "get"\nparam = "ids"\ncast = "join"\nsunset = 2099-01-01\n')
    server = scripted(tools=new, replies={"tools/call": {"result": {"content": []}}})
    flags = ["--config", "mcpver.toml", "--usage-db", "usage.db", "--record", "calls.jsonl"]
    with StdioClient(proxy(*flags, "--", *server), cwd=tmp_path) as client:
        assert sorted(client.open().tools()) == ["get", "jira_get", "jira_put", "put"]
        client.call("get", ids=["a", "b"])
        client.hang_up()
    forwarded = json.loads((tmp_path / "calls.jsonl").read_text())["forwarded"]
    assert forwarded == {"name": "jira_get", "arguments": {"ids": "a,b"}}
    report = project.json("usage", "--usage-db", "usage.db")
    assert {row["name"]: row["calls"] for row in report["names"]}["get.ids"] == 1
