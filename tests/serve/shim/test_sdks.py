"""The shim inside both generations of the official TypeScript SDK, on each transport, and after bundling."""

import json
import subprocess

import pytest
from helpers.build import STRING, record, tool
from helpers.clients import LEGACY, MODERN, HttpClient, text_of
from helpers.serving import manifest_of
from helpers.shimmed import SUM, SUM_CONVERSIONS, SUM_RENAME, TOTAL, ShimmedProject, node_server

from mcpver.release.manifest.builder import encode_manifest

pytestmark = pytest.mark.slow
CLIENT_OF = {LEGACY: "ts1", MODERN: "ts2"}


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    by_id, by_parcel_id = record("id", id=STRING), record("parcel_id", parcel_id=STRING)
    unchanged = tool("await_cancellation")
    old = [SUM, tool("whoami"), tool("follow", "", by_id), tool("refund", "", by_id), unchanged]
    new = [TOTAL, tool("show_caller"), unchanged]
    new += [tool("follow_parcel", "", by_parcel_id), tool("refund_parcel", "", by_parcel_id)]
    renames = [
        SUM_RENAME,
        {"from": "whoami", "to": "show_caller", "mode": "forward"},
        {"from": "follow", "to": "follow_parcel", "mode": "listed", "params": {"id": "parcel_id"}},
        {"from": "refund", "to": "refund_parcel", "mode": "forward", "params": {"id": "parcel_id"}},
    ]
    path = tmp_path_factory.mktemp("courier") / "manifest.json"
    path.write_bytes(encode_manifest(manifest_of(old, new, rename=renames, convert=SUM_CONVERSIONS)))
    return path


@pytest.fixture(scope="module")
def project(manifest, tmp_path_factory):
    return ShimmedProject(tmp_path_factory.mktemp("javascript"), "courier.mjs", manifest)


@pytest.fixture(scope="module")
def typescript_project(manifest, tmp_path_factory):
    return ShimmedProject(tmp_path_factory.mktemp("typescript"), "courier.mjs", manifest, "mcpver-shim.ts")


def check_old_client(project, program, transport, revision):
    with node_server(program, transport) as server:
        command = ["node", project.folder / "courier_client.mjs", CLIENT_OF[revision], *server]
        run = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert run.returncode == 0, run.stderr
    seen = json.loads(run.stdout)

    [listed] = [one for one in seen["tools"] if one["name"] == "sum"]
    assert listed["outputSchema"] == SUM["outputSchema"]
    assert seen["sum"]["structuredContent"] == {"price": 39.98}
    assert "Use total instead" in text_of(seen["sum"])

    caller = {}
    if transport != "stdio":
        caller = {"scopes": ["tracking"], "authorization": "Bearer tracking"}
    if transport == "stateful":
        caller["sessionId"] = seen["sessionId"]
    assert seen["caller"] == caller

    assert seen["progress"] == {"progress": 1, "message": "P1"}
    if (transport, revision) != ("stateless", LEGACY):
        assert seen["cancelled"] == "P1"


@pytest.mark.parametrize(
    ("sdk", "transport", "revision"),
    [
        ("ts1", "stdio", LEGACY),
        ("ts1", "stateful", LEGACY),
        ("ts1", "stateless", LEGACY),
        ("ts2", "stdio", LEGACY),
        ("ts2", "stdio", MODERN),
        ("ts2", "stateful", LEGACY),
        ("ts2", "stateless", LEGACY),
        ("ts2", "stateless", MODERN),
    ],
)
def test_an_old_call_keeps_its_session_credentials_progress_and_cancellation(
    project, sdk, transport, revision
):
    check_old_client(project, project.program(sdk), transport, revision)


@pytest.mark.parametrize(
    ("sdk", "bundle", "transport", "revision"),
    [
        ("ts1", "server.mjs", "stdio", LEGACY),
        ("ts1", "server.cjs", "stateful", LEGACY),
        ("ts2", "server.mjs", "stateless", MODERN),
        ("ts2", "server.cjs", "stdio", MODERN),
    ],
)
def test_a_minified_bundle_does_the_same(typescript_project, tmp_path, sdk, bundle, transport, revision):
    program = typescript_project.bundle(sdk, tmp_path / bundle)
    check_old_client(typescript_project, program, transport, revision)


@pytest.mark.parametrize(
    ("transport", "revision"), [("stateful", LEGACY), ("stateless", LEGACY), ("stateless", MODERN)]
)
def test_an_old_name_needs_the_scopes_of_the_tool_that_runs(project, transport, revision):
    with node_server(project.program("ts2"), transport) as [url]:
        allowed = HttpClient(url, revision, headers={"Authorization": "Bearer refunds"}).open()
        assert allowed.call("refund", id="P1")["content"][0]["text"] == '"P1"'

        denied = HttpClient(url, revision, headers={"Authorization": "Bearer tracking"}).open()
        for name, arguments in [("refund_parcel", {"parcel_id": "P1"}), ("refund", {"id": "P1"})]:
            response = denied.send(denied.message("tools/call", {"name": name, "arguments": arguments}))
            assert response.status_code == 403, response.text
            assert 'scope="refunds"' in response.headers["WWW-Authenticate"]
