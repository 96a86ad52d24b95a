"""One suite for every way to serve migrations: the proxy, the middleware on three SDKs, and the shim on two."""

import json
import sqlite3
from contextlib import ExitStack, contextmanager

import jsonschema
import pytest
from helpers.clients import LEGACY, MODERN, HttpClient, StdioClient, http_proxy, proxy, text_of
from helpers.depot import depot
from helpers.running import ROOT, listening, wait_until
from helpers.shimmed import ShimmedProject, node_server

PYTHON_WAYS = [
    *(
        f"{shell} {revision}"
        for shell in ("stdio", "http", "remote", "mcp2", "fastmcp")
        for revision in (LEGACY, MODERN)
    ),
    f"mcp1 {LEGACY}",
    f"mcp1-http {LEGACY}",
    f"mcp2-http {MODERN}",
    f"fastmcp-http {MODERN}",
]
# The shim has no pins, surfaces, usage counts, recordings or get_server_info.
SHIM_WAYS = [
    f"shim-ts1-stdio {LEGACY}",
    f"shim-ts1-stateful {LEGACY}",
    f"shim-ts1-stateless {LEGACY}",
    f"shim-ts2-stdio {LEGACY}",
    f"shim-ts2-stdio {MODERN}",
    f"shim-ts2-stateful {LEGACY}",
    f"shim-ts2-stateless {LEGACY}",
    f"shim-ts2-stateless {MODERN}",
]
FLAGS = {"pin_clients": "--pin-client"}


@pytest.fixture(scope="module")
def upstream():
    with listening(depot()) as url:
        yield f"{url}/mcp"


@pytest.fixture(scope="module")
def shimmed_depot(manifest, tmp_path_factory):
    return ShimmedProject(tmp_path_factory.mktemp("shimmed"), "depot.mjs", manifest)


@pytest.fixture
def serve(way, manifest, upstream, shimmed_depot):
    shell, revision = way.split()

    @contextmanager
    def serving(name="tester", **options):
        flags = ["--manifest", manifest]
        for key, value in options.items():
            flags.append(FLAGS.get(key, f"--{key.replace('_', '-')}"))
            flags += [] if value is True else ["=".join(*value.items()) if isinstance(value, dict) else value]
        with ExitStack() as stack:
            if way in SHIM_WAYS:
                _, sdk, transport = shell.split("-")
                server = stack.enter_context(node_server(shimmed_depot.program(sdk), transport))
                if transport == "stdio":
                    client = stack.enter_context(StdioClient(server, revision, name))
                else:
                    client = HttpClient(*server, revision, name)
            elif shell == "http":
                client = HttpClient(stack.enter_context(http_proxy(upstream, *flags)).url, revision, name)
            elif shell.endswith("-http"):
                command = depot(shell.removesuffix("-http"), manifest=manifest, **options)
                client = HttpClient(f"{stack.enter_context(listening(command))}/mcp", revision, name)
            else:
                own = {"stdio": proxy(*flags, "--", *depot()), "remote": proxy(*flags, upstream)}
                command = own.get(shell) or depot(shell, manifest=manifest, **options)
                client = stack.enter_context(StdioClient(command, revision, name))
            yield client.open()

    return serving


def ran(result):
    assert not result.get("isError"), result
    return result["structuredContent"]["tool"], result["structuredContent"]["arguments"]


def refused(result):
    assert result["isError"]
    assert "structuredContent" not in result
    return text_of(result)


def check_aliases(client):
    tools = client.tools()
    assert sorted(tools.keys() - {"get_server_info"}) == [
        *("book_slot", "cancel_parcel", "find_parcels", "get_label"),
        *("parcel_action", "quote", "quote_v2"),
    ]
    result = client.call("get_parcel", id="P1")
    assert ran(result) == ("parcel_action", {"method": "get", "parcel_id": "P1"})
    assert result["content"][-1]["text"] == (
        "Deprecated: get_parcel is supported until 2027-06-01. "
        'Use parcel_action instead, with method = "get", parcel_id in place of id.'
    )
    [notice] = result["_meta"]["mcpver/notices"]
    assert (notice["replacement"], notice["sunset"]) == ("parcel_action", "2027-06-01")
    assert result.get("resultType") == ("complete" if client.revision == MODERN else None)
    assert ran(client.call("fetchParcel", ref="P2")) == (
        "parcel_action",
        {"method": "get", "parcel_id": "P2"},
    )
    assert ran(client.call("get_parcel", id="P1", method="destroy"))[1]["method"] == "get"

    listed = tools["get_label"]
    assert list(listed["inputSchema"]["properties"]) == ["id"]
    assert listed["description"].startswith("Deprecated: get_label is supported until 2027-06-01.")
    assert listed["description"].endswith("Print a parcel's label.")
    result = client.call("get_label", id="P3")
    assert ran(result) == ("parcel_action", {"method": "label", "parcel_id": "P3"})
    jsonschema.validate(result["structuredContent"], listed["outputSchema"])

    assert refused(client.call("drop_parcel", id="P1")) == (
        "drop_parcel has been renamed. Use cancel_parcel instead, with parcel_id in place of id."
    )
    assert tools["quote"]["description"].startswith(
        "Deprecated: quote is supported until 2027-08-01. Use quote_v2"
    )
    assert "Use quote_v2" in text_of(client.call("quote", weight=2))
    assert "Deprecated" not in json.dumps([tools["quote_v2"], client.call("quote_v2", grams=2)])


def check_parameters(client):
    expected = ("find_parcels", {"sender_id": "s", "lines": [{"code": "a"}, {"code": "b"}]})
    result = client.call("find_parcels", client_ref="s", lines=[{"sku": "a"}, {"code": "b"}])
    assert ran(result) == expected
    assert [notice["parameter"] for notice in result["_meta"]["mcpver/notices"]] == [
        "client_ref",
        "lines[].sku",
    ]
    assert ran(client.call("find_parcels", client_ref="s", sender_id="s")) == (
        "find_parcels",
        {"sender_id": "s"},
    )
    assert "Deprecated" not in text_of(client.call("find_parcels", sender_id="s"))
    assert "different values" in refused(client.call("find_parcels", client_ref="s", sender_id="t"))
    assert "lines[].sku" in refused(
        client.call("find_parcels", sender_id="s", lines=[{"sku": "a", "code": "b"}])
    )


def check_prompts(client):
    prompts = {prompt["name"]: prompt for prompt in client.result("prompts/list")["prompts"]}
    assert [argument["name"] for argument in prompts["claim"]["arguments"]] == ["id"]
    result = client.result("prompts/get", {"name": "claim", "arguments": {"id": "P1"}})
    assert [message["content"]["text"] for message in result["messages"]] == ["Draft a claim for P1."]
    assert result["description"].startswith("Deprecated: claim")


def check_manifest(client):
    assert [r["uri"] for r in client.result("resources/list")["resources"]] == [
        "mcp://parcels/version-manifest"
    ]
    manifest = client.manifest()
    jsonschema.validate(manifest, json.loads((ROOT / "schemas/manifest.schema.json").read_text()))
    assert (manifest["version"], len(manifest["tools"]), len(manifest["migrations"]["rename"])) == (
        "2.0.0",
        6,
        5,
    )
    assert "acme" not in json.dumps(manifest)


def check_server_info(client):
    assert "get_server_info" in client.tools()
    assert json.loads(text_of(client.call("get_server_info")))["tools"] == client.manifest()["tools"]


@pytest.mark.parametrize("way", PYTHON_WAYS + SHIM_WAYS)
def test_old_callers_keep_working(way, serve, tmp_path):
    database, recording = tmp_path / "usage.db", tmp_path / "calls.jsonl"
    with serve(server_info=True, usage_db=database, record=recording) as client:
        for check in (check_manifest, check_aliases, check_parameters, check_prompts):
            check(client)
        if way in PYTHON_WAYS:
            check_server_info(client)
            check_counts(database)
            check_recording(recording)


def check_counts(database):
    def counts():
        query = "SELECT tool, old_name, old_param, client, calls FROM calls WHERE calls"
        with sqlite3.connect(database) as connection:
            return (
                set(connection.execute(query))
                if connection.execute("PRAGMA user_version").fetchone()[0]
                else set()
            )

    wait_until(lambda: database.exists() and ("draft_claim", "claim", "", "tester", 1) in counts())
    assert counts() >= {
        ("parcel_action", "get_parcel", "", "tester", 2),
        ("cancel_parcel", "drop_parcel", "", "tester", 1),
        ("find_parcels", "", "", "tester", 5),
        ("find_parcels", "", "client_ref", "tester", 3),
        ("quote", "quote", "", "tester", 1),
    }


def check_recording(recording):
    wait_until(lambda: len(recording.read_text().splitlines()) == 12)
    first = json.loads(recording.read_text().splitlines()[0])
    assert (first["name"], first["arguments"], first["forwarded"]["name"]) == (
        "get_parcel",
        {"id": "P1"},
        "parcel_action",
    )
    assert ran(first["result"])[0] == "parcel_action"
    assert "Deprecated" not in json.dumps(first)


def check_pinned(client):
    tools = client.tools()
    assert {name: sorted(tool["inputSchema"]["properties"]) for name, tool in tools.items()} == {
        "get_parcel": ["id"],
        "get_label": ["id"],
        "drop_parcel": ["id"],
        "find_parcels": ["client_ref", "lines"],
        "quote": ["weight"],
        "book_slot": ["owner"],
    }
    shown = json.dumps([tools, client.result("prompts/list"), client.manifest()])
    for newer in (
        "parcel_action",
        "cancel_parcel",
        "quote_v2",
        "sender_id",
        "parcel_id",
        '"code"',
        "draft_claim",
    ):
        assert newer not in shown
    arguments = {"client_ref": "s", "lines": [{"sku": "a"}]}
    jsonschema.validate(arguments, tools["find_parcels"]["inputSchema"])
    assert ran(client.call("find_parcels", **arguments)) == (
        "find_parcels",
        {"sender_id": "s", "lines": [{"code": "a"}]},
    )
    # Its mode is `error`.
    assert ran(client.call("drop_parcel", id="P1")) == ("cancel_parcel", {"parcel_id": "P1"})
    assert ran(client.call("get_parcel", id="P1", method="destroy"))[1]["method"] == "get"
    assert "Use drop_parcel" in refused(client.call("cancel_parcel", parcel_id="P1"))
    for name, arguments in [
        ("quote_v2", {"grams": 1}),
        ("find_parcels", {"sender_id": "s"}),
        ("find_parcels", {"client_ref": "s", "offset": 1}),
        ("find_parcels", {"client_ref": "s", "lines": [{"code": "a"}]}),
    ]:
        assert refused(client.call(name, **arguments))
    assert (
        client.request("prompts/get", {"name": "draft_claim", "arguments": {"parcel_id": "P"}})["error"][
            "code"
        ]
        == -32602
    )


@pytest.mark.parametrize("way", PYTHON_WAYS)
def test_a_pin_serves_only_that_releases_names(serve):
    with serve(pin="1.0") as client:
        check_pinned(client)


@pytest.mark.parametrize("way", PYTHON_WAYS)
def test_a_rule_pins_a_legacy_session_and_a_surface_serves_the_rest(serve):
    with serve(name="OldApp", surface="acme", pin_clients={"oldapp/1.*": "1.0.0"}) as client:
        if client.revision == LEGACY:
            check_pinned(client)
            return
        assert client.greeting["instructions"] == "Start with find_parcels, then book_delivery."
        tools = client.tools()
        assert "book_slot" not in tools
        assert tools["book_delivery"]["inputSchema"]["required"] == ["driver"]
        assert ran(client.call("book_delivery", driver="d")) == ("book_slot", {"owner": "d"})
        assert "Use book_delivery" in refused(client.call("book_slot", owner="d"))
        assert "Use driver" in refused(client.call("book_delivery", owner="d"))
        assert ran(client.call("get_parcel", id="P1"))[0] == "parcel_action"
