"""The official clients, which validate output, call old names."""

from contextlib import ExitStack

import pytest
from helpers.clients import http_proxy, proxy, text_of
from helpers.depot import depot
from helpers.official_clients import CLIENTS, results_of
from helpers.running import cli, installed, listening

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("way", ["stdio", "http", "middleware"])
@pytest.mark.parametrize("client", CLIENTS)
def test_old_names(client, way, manifest):
    calls = [
        ("get_parcel", {"id": "P1"}),
        ("get_label", {"id": "P2"}),
        ("find_parcels", {"client_ref": "é s"}),
        ("quote", {"weight": 1}),
        ("drop_parcel", {"id": "P3"}),
    ]
    with ExitStack() as stack:
        if way == "stdio":
            server = proxy("--manifest", manifest, "--", *depot())
        elif way == "http":
            upstream = f"{stack.enter_context(listening(depot()))}/mcp"
            server = [stack.enter_context(http_proxy(upstream, "--manifest", manifest)).url]
        else:
            server = [f"{stack.enter_context(listening(depot(manifest=manifest)))}/mcp"]
        *forwarded, refused = results_of(client, calls, *server)
    assert [result["structuredContent"]["arguments"] for result in forwarded] == [
        {"method": "get", "parcel_id": "P1"},
        {"method": "label", "parcel_id": "P2"},
        {"sender_id": "é s"},
        {"weight": 1},
    ]
    assert all("Deprecated" in text_of(result) and result["_meta"]["mcpver/notices"] for result in forwarded)
    assert refused["isError"]


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    """A new server-everything, and the manifest that leads to it from 2025.9.25."""
    server = ["node", installed("node/node_modules/@modelcontextprotocol/server-everything/dist/index.js")]
    old = f"cmd:node {installed('node/node_modules/everything-2025/dist/index.js')}"
    path = tmp_path_factory.mktemp("everything") / "manifest.json"
    result = cli(
        "manifest",
        "--from",
        old,
        "--to",
        f"cmd:{' '.join(server)}",
        "--accept",
        "--mode",
        "listed",
        "-o",
        path,
    )
    assert result.returncode == 0, result.stderr
    return path, server


@pytest.mark.parametrize("flags", [(), ("--pin", "old", "--partial")], ids=["aliases", "pin"])
@pytest.mark.parametrize("client", CLIENTS)
def test_a_real_rename(client, flags, everything):
    calls = [
        ("getTinyImage", {}),
        ("annotatedMessage", {"messageType": "success"}),
        ("structuredContent", {"location": "Chicago"}),
        ("longRunningOperation", {"duration": 0.1, "steps": 2}),
    ]
    path, server = everything
    results = results_of(client, calls, *proxy("--manifest", path, *flags, "--", *server))
    assert not any(result.get("isError") for result in results)
    assert "image" in [block["type"] for block in results[0]["content"]]
    assert "temperature" in results[2]["structuredContent"]
    assert ("Use get-structured-content" in text_of(results[2])) == (not flags)
