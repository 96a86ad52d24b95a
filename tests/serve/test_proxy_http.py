"""The HTTP proxy, and the stdio proxy in front of a URL, against a mock and real servers."""

import json
import socket
import sqlite3
import sys
import threading
from contextlib import contextmanager

import httpx2
import pytest
from helpers.clients import LEGACY, MODERN, HttpClient, StdioClient, http_proxy, messages_in, proxy, text_of
from helpers.depot import depot
from helpers.running import SERVERS, cli, free_port, http_mock, listening, wait_until

PROPERTIES = {
    "method": {"type": "string", "x-mcp-header": "Op"},
    "parcel_id": {"type": "string", "x-mcp-header": "Parcel"},
}
TOOLS = [
    {"name": "parcel_action", "inputSchema": {"type": "object", "properties": PROPERTIES}},
    {
        "name": "find_parcels",
        "inputSchema": {"properties": {"sender_id": {"type": "string", "x-mcp-header": "Sender"}}},
    },
    {"name": "quote_v2", "inputSchema": {"type": "object"}},
]
SCRIPT = {"tools": TOOLS, "replies": {"tools/call": {"result": {"content": []}}}}
GET = {"name": "get_parcel", "arguments": {"id": "P"}}


@pytest.fixture
def behind(manifest):
    @contextmanager
    def proxied(respond, *flags):
        """Gives the proxy, and what reached the server."""
        with (
            http_mock(respond) as (url, seen),
            http_proxy(f"{url}/mcp", "--manifest", manifest, *flags) as running,
        ):
            yield running, seen

    return proxied


def event(message, key=None):
    return (f"id: {key}\r\n" if key else "") + f"event: message\r\ndata: {json.dumps(message)}\r\n\r\n"


def calls_in(seen):
    return [exchange for exchange in seen if exchange.rpc == "tools/call"]


def test_untouched_bodies_and_headers_pass(behind):
    sent = (
        b'{ "jsonrpc":"2.0", "id":1,"method":"tools/call","params":{"name":"quote_v2","arguments":{"a":1.0}}}'
    )
    stream = (
        ': alive\n\nid: 7\nretry: 5\ndata: {"jsonrpc":"2.0",\ndata:"id":1,"result":{"content":[ ]}}\r\n\r\n'
    )
    headers = {"Content-Type": "text/event-stream", "Mcp-Session-Id": "s", "Set-Cookie": "a=b", "X-Own": "1"}
    with behind(lambda exchange: exchange.send(200, stream, headers)) as (running, seen):
        response = HttpClient(f"{running.url}?k=v").send(
            sent, {"Authorization": "Bearer t", "Mcp-Param-Other": "x"}
        )
        assert (response.text, response.headers["X-Own"], response.headers["Mcp-Session-Id"]) == (
            stream,
            "1",
            "s",
        )
        assert httpx2.delete(running.url, headers={"Mcp-Session-Id": "s"}).status_code == 200
    first, second = seen
    assert (first.body, first.path, first.headers["Authorization"]) == (sent, "/mcp?k=v", "Bearer t")
    assert first.headers["Mcp-Param-Other"] == "x"
    assert (second.command, second.headers["Mcp-Session-Id"], second.headers["Cookie"]) == (
        "DELETE",
        "s",
        None,
    )


def test_headers_are_checked_and_then_made_anew(behind):
    old = {"name": "find_parcels", "arguments": {"client_ref": "s"}}
    with behind(lambda exchange: exchange.serve(SCRIPT)) as (running, seen):
        client = HttpClient(running.url, MODERN)
        for params, headers in [
            (GET, {"Mcp-Name": "quote_v2"}),
            (GET, {"Mcp-Name": None}),
            ({"name": "quote_v2"}, {"Mcp-Name": "get_parcel"}),
            (GET, {"Mcp-Param-Parcel": "another"}),
            (GET, {"Mcp-Param-Op": "destroy"}),
            (GET, {"Mcp-Param-Parcel": "=?base64?!?="}),
            (old, {"Mcp-Param-Sender": "t"}),
            ({"name": "find_parcels", "arguments": {"sender_id": "s", "lines": [{"sku": "a"}]}}, {}),
        ]:
            assert client.request("tools/call", params, headers)["error"]["code"] == -32020
            assert client.response.status_code == 400
        assert not calls_in(seen)
        client.request(
            "tools/call", {"name": "get_parcel", "arguments": {"id": " é"}}, {"Mcp-Param-Other": "x"}
        )
        client.request("tools/call", old, {"Mcp-Param-Sender": "=?base64?cw==?="})
    first, second = ({k.lower(): v for k, v in call.headers.items()} for call in calls_in(seen))
    assert [first[f"mcp-{name}"] for name in ("name", "param-op", "param-parcel", "param-other")] == [
        *("parcel_action", "get", "=?base64?IMOp?=", "x")
    ]
    assert second["mcp-param-sender"] == "s"
    assert [exchange.rpc for exchange in seen].count("tools/list") == 1


def test_the_servers_challenge_comes_before_any_answer_or_count(behind, tmp_path):
    challenge = 'Bearer resource_metadata="http://127.0.0.1/.well-known/oauth-protected-resource"'
    with behind(
        lambda e: e.send(401, "no", {"WWW-Authenticate": challenge}), "--usage-db", tmp_path / "u.db"
    ) as (running, _):
        for revision in (LEGACY, MODERN):
            client = HttpClient(running.url, revision)
            for method, params in [
                ("tools/call", GET),
                ("tools/call", {"name": "drop_parcel"}),
                ("resources/list", {}),
                ("resources/read", {"uri": "mcp://parcels/version-manifest"}),
            ]:
                response = client.send(client.message(method, params))
                assert (response.status_code, response.headers["WWW-Authenticate"], response.text) == (
                    401,
                    challenge,
                    "no",
                )
    assert not (tmp_path / "u.db").exists()


def test_only_the_enabled_paths_and_origins_get_through(behind):
    flags = ["--mount", "/mcp/v1=1.0.0", "--mount", "/acme=acme", "--allow-origin", "https://app.example"]
    with behind(lambda e: e.serve(SCRIPT), *flags, "--header", "X-Key: ours", "--pass-path", "/health") as (
        running,
        seen,
    ):
        base = running.url.removesuffix("/mcp")
        assert base.startswith("http://127.0.0.1:")
        assert list(HttpClient(f"{base}/mcp/v1").tools()) == ["get_label", "get_parcel", "find_parcels"]
        assert "quote_v2" in HttpClient(running.url).tools()
        assert "Use book_delivery" in text_of(HttpClient(f"{base}/acme").call("book_slot"))
        seen.clear()
        for path in ("/mcp/2.0.0", "/admin", "/.well-known/%2e%2e/mcp", "/tokens"):
            assert httpx2.post(base + path, json={}).status_code == 404
        for headers in ({"Origin": "http://evil.example"}, {"Origin": "null"}, {"Host": "evil.example"}):
            assert httpx2.get(running.url, headers=headers).status_code == 403
        assert not seen
        for headers in (
            {"Origin": "https://app.example"},
            {"Origin": "http://localhost:6274"},
            {"Host": "app.example"},
        ):
            assert httpx2.get(running.url, headers=headers).status_code == 202
        for path in ("/.well-known/oauth-protected-resource/mcp", "/health"):
            assert httpx2.get(base + path).status_code == 202
            assert (seen[-1].path, seen[-1].headers["X-Key"]) == (path, None)


def test_a_missing_resources_method_becomes_the_manifest(behind):
    with behind(lambda e: e.send(404, e.reply({"replies": {e.rpc: {"error": {"code": -32601}}}}))) as (
        running,
        _,
    ):
        client = HttpClient(running.url, MODERN)
        assert client.result("resources/list")["resources"][0]["name"] == "version-manifest"
        assert client.response.status_code == 200
        client.request("future/thing")
        assert client.response.status_code == 404


def test_a_reply_on_a_resumed_stream_is_rewritten(behind):
    def respond(exchange):
        if exchange.command == "POST":
            exchange.send_events("id: 1\ndata:\n\n")
        else:
            assert exchange.headers["Last-Event-ID"] == "1"
            exchange.send_events(event({"jsonrpc": "2.0", "id": 1, "result": {"tools": TOOLS}}, 2))

    with behind(respond, "--pin", "1.0.0") as (running, _):
        client = HttpClient(running.url, headers={"Mcp-Session-Id": "s"})
        assert client.send(client.message("tools/list")).text == "id: 1\ndata:\n\n"
        for _ in range(2):
            resumed = client.http.get(running.url, headers={"Last-Event-ID": "1"})
            assert resumed.text.startswith("id: 2\n")
            assert "get_parcel" in resumed.text
            assert "quote_v2" not in resumed.text


@pytest.mark.parametrize("session", [{"Mcp-Session-Id": "s~1"}, {}], ids=["session", "stateless"])
def test_a_pinned_session_stays_pinned_on_another_replica(behind, session):
    def respond(exchange):
        exchange.serve(SCRIPT, session)

    flags = ("--pin-client", "old*=1.0.0")
    with (
        behind(respond, *flags) as (first, _),
        behind(respond, *flags) as (second, seen),
        behind(respond) as (third, _),
    ):
        client = HttpClient(first.url, name="Old").open()
        client.url = second.url
        assert "quote_v2" not in client.tools()
        assert seen[-1].headers["Mcp-Session-Id"] == session.get("Mcp-Session-Id")
        assert "quote_v2" not in client.tools()
        assert "quote_v2" in HttpClient(second.url, name="New").open().tools()
        client.url = third.url
        assert client.send(client.message("tools/list")).status_code == 404


@pytest.mark.parametrize("as_events", [False, True])
def test_a_batch(behind, as_events):
    def respond(exchange):
        replies = [
            {"jsonrpc": "2.0", "id": m["id"], "result": {"content": []}} for m in json.loads(exchange.body)
        ]
        exchange.send_events("".join(map(event, replies))) if as_events else exchange.send(200, replies)

    with behind(respond) as (running, _):
        client = HttpClient(running.url, "2025-03-26")
        messages = messages_in(
            client.send([client.message("tools/call", p) for p in (GET, {"name": "drop_parcel"})])
        )
    texts = {
        message["id"]: text_of(message["result"]) for message in (messages if as_events else messages[0])
    }
    assert texts[1].startswith("Deprecated")
    assert "renamed" in texts[2]


def test_a_stream_is_not_buffered_and_a_hang_up_reaches_the_server(behind):
    has_ended = threading.Event()

    def respond(exchange):
        exchange.send_events(event({"jsonrpc": "2.0", "method": "notifications/subscriptions/acknowledged"}))
        exchange.connection.settimeout(60)
        if exchange.connection.recv(1) == b"":
            has_ended.set()

    with behind(respond) as (running, _):
        client = HttpClient(running.url, MODERN)
        with client.http.stream("POST", running.url, json=client.message("subscriptions/listen")) as response:
            assert "acknowledged" in next(response.iter_text())
        assert has_ended.wait(30)


def hang_up(exchange):
    exchange.connection.shutdown(socket.SHUT_RDWR)


FAILURES = {
    "hangs up": hang_up,
    "ends its stream": lambda e: e.send_events(event({"jsonrpc": "2.0", "method": "notifications/progress"})),
    "cuts its body": lambda e: e.send(200, '{"jsonrpc"', {"Content-Length": "100"}),
    "sends a page": lambda e: e.send(200, "<html>", {"Content-Type": "text/html"}),
    "redirects elsewhere": lambda e: e.send(307, "", {"Location": f"http://127.0.0.1:{free_port()}/"}),
    "sends too much": lambda e: e.send_events("data: " + "x" * (64 * 2**20 + 1)),
}


@pytest.mark.parametrize("failure", FAILURES)
def test_a_failing_server_gets_the_call_once_and_the_caller_gets_an_answer(behind, manifest, failure):
    def respond(exchange):
        FAILURES[failure](exchange) if exchange.rpc == "tools/call" else exchange.serve(SCRIPT)

    with behind(respond) as (running, seen):
        client = HttpClient(running.url).open()
        assert client.request("tools/call", GET)["error"]["code"] == -32603
        assert client.tools()
    with http_mock(respond) as (url, more), StdioClient(proxy("--manifest", manifest, url)) as client:
        assert client.open().request("tools/call", GET)["error"]["code"] == -32603
        assert client.tools()
    assert (len(calls_in(seen)), len(calls_in(more))) == (1, 1)


def test_bad_requests_and_a_server_that_is_down(manifest):
    with http_proxy(
        f"http://user:s3cret@127.0.0.1:{free_port()}/mcp?key=s3cret", "--manifest", manifest
    ) as running:
        client = HttpClient(running.url)
        for body, status, code in [
            (b"{", 400, -32700),
            (b"[]", 400, -32600),
            (b" " * (64 * 2**20 + 1), 413, -32600),
        ]:
            response = client.send(body)
            assert (response.status_code, response.json()["error"]["code"]) == (status, code)
        message = client.request("tools/call", GET)["error"]["message"]
        assert "cannot connect" in message
        assert "s3cret" not in message + running.log()


def test_a_request_in_flight_is_answered_at_shutdown(behind, tmp_path):
    release, answers = threading.Event(), []
    with behind(lambda _: release.wait(60), "--usage-db", tmp_path / "u.db") as (running, seen):
        calling = threading.Thread(
            target=lambda: answers.append(HttpClient(running.url).request("tools/call", GET))
        )
        calling.start()
        wait_until(lambda: seen)
        running.process.terminate()
        calling.join()
        release.set()
        assert running.process.wait(30) == 0
    assert answers[0]["error"]["code"] == -32603
    assert sqlite3.connect(tmp_path / "u.db").execute("SELECT sum(calls) FROM calls").fetchone() == (1,)


def test_the_gate_sees_the_bare_server_behind_the_proxy(depot_project, manifest):
    with (
        listening(depot()) as url,
        http_proxy(f"{url}/mcp", "--manifest", manifest, "--server-info") as running,
    ):
        assert depot_project.json("check", "--source", running.url)["findings"] == []
        assert "get_label" in cli("snapshot", running.url).stdout


def test_stdio_to_a_url_keeps_the_session_and_resumes_a_stream(manifest):
    ask = {"jsonrpc": "2.0", "id": 1, "method": "roots/list"}

    def respond(exchange):
        if exchange.rpc == "tools/call":
            exchange.send_events("id: c1\nretry: 10\ndata:\n\n")
        elif exchange.headers["Last-Event-ID"] == "c1":
            exchange.send_events(event({"jsonrpc": "2.0", "id": 2, "result": {"content": []}}))
        elif exchange.command == "GET":
            exchange.send(405) if exchange.headers["Last-Event-ID"] else exchange.send_events(
                event(ask, "g1")
            )
        else:
            exchange.serve(SCRIPT, {"Mcp-Session-Id": "s"}) if exchange.rpc else exchange.send(202)

    with (
        http_mock(respond) as (url, seen),
        StdioClient(proxy("--manifest", manifest, "--header", "X-Key: k", url)) as client,
    ):
        assert client.open().receive() == ask
        client.send(answer := {"jsonrpc": "2.0", "id": 1, "result": {"roots": []}})
        assert "Deprecated" in text_of(client.call("get_parcel", id="P"))
        assert client.hang_up() == 0
    assert answer in [exchange.message for exchange in seen]
    assert (len(calls_in(seen)), seen[-1].command) == (1, "DELETE")
    sent = {
        tuple(e.headers[name] for name in ("Mcp-Session-Id", "MCP-Protocol-Version", "X-Key"))
        for e in seen[1:]
    }
    assert sent == {("s", LEGACY, "k")}


def test_stdio_to_a_url_cancels_a_modern_request_by_hanging_up(manifest):
    has_ended = threading.Event()

    def respond(exchange):
        exchange.connection.settimeout(60)
        if exchange.connection.recv(1) == b"":
            has_ended.set()

    with http_mock(respond) as (url, seen), StdioClient(proxy("--manifest", manifest, url), MODERN) as client:
        client.send(client.message("subscriptions/listen"))
        wait_until(lambda: seen)
        client.send({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}})
        assert has_ended.wait(30)
        assert client.hang_up() == 0
    assert [exchange.headers["Mcp-Method"] for exchange in seen] == ["subscriptions/listen"]


def test_stdio_to_a_url_tells_of_a_challenge_and_an_ended_session(manifest):
    def respond(exchange):
        status = {"tools/list": 401, "ping": 404}.get(exchange.rpc)
        exchange.send(status) if status else exchange.serve(SCRIPT, {"Mcp-Session-Id": "s"})

    with http_mock(respond) as (url, _), StdioClient(proxy("--manifest", manifest, url)) as client:
        assert "--bearer-env" in client.open().request("tools/list")["error"]["message"]
        assert "ended the session" in client.request("ping")["error"]["message"]
        assert client.process.wait(30) == 2


def test_stdio_to_a_server_on_http_and_sse(tmp_path):
    (tmp_path / "mcpver.toml").write_text(
        '[server]\nname = "d"\n[[rename]]\nfrom = "where"\nto = "track"\nmode = "forward"'
    )
    with (
        listening([sys.executable, str(SERVERS / "python_sdk.py"), "mcp2", "sse"]) as url,
        StdioClient(proxy(f"{url}/sse"), "2024-11-05", cwd=tmp_path) as client,
    ):
        assert text_of(client.open().call("where", parcel_id="P")).startswith("P\nDeprecated")


def test_one_callers_list_does_not_route_anothers_call(behind):
    def respond(exchange):
        is_early = exchange.headers["X-Tenant"] == "early" or exchange.path.endswith("?tenant=early")
        exchange.serve(SCRIPT | ({"tools": [{"name": "get_parcel"}]} if is_early else {}))

    with behind(respond) as (running, seen):
        callers = [
            (HttpClient(running.url, headers={"X-Tenant": "early"}), "get_parcel"),
            (HttpClient(running.url, headers={"X-Tenant": "late"}), "parcel_action"),
            (HttpClient(f"{running.url}?tenant=early"), "get_parcel"),
            (HttpClient(running.url), "parcel_action"),
        ]
        for lister in [None, *(client for client, _ in callers)]:
            if lister:
                lister.tools()
            for client, route in callers:
                client.request("tools/call", GET)
                assert calls_in(seen)[-1].message["params"]["name"] == route


def test_an_alias_works_for_a_caller_who_may_not_list(behind):
    def respond(exchange):
        return exchange.send(403) if exchange.rpc == "tools/list" else exchange.serve(SCRIPT)

    with behind(respond) as (running, _):
        assert "Use parcel_action" in text_of(HttpClient(running.url).result("tools/call", GET))


def test_a_pin_refuses_a_body_with_two_readings(behind):
    twice = b'{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"quote_v2","name":"quote"}}'
    once = twice.replace(b'"name":"quote_v2",', b"")
    with behind(lambda exchange: exchange.serve(SCRIPT), "--pin", "1.0.0") as (running, seen):
        client = HttpClient(running.url)
        assert (
            client.send(twice).json()["error"]["message"]
            == 'mcpver: the key "name" occurs twice in one object'
        )
        assert client.send(once.decode().encode("utf-16")).status_code == 400
        assert client.send(once, {"Content-Type": "application/json; charset=utf-7"}).status_code == 415
        assert not seen
        assert client.send(once, {"Content-Type": "application/json; charset=UTF-8"}).status_code == 200
        assert calls_in(seen)[0].body == once


def test_a_rewritten_list_has_no_tag(behind):
    def respond(exchange):
        reply = {"jsonrpc": "2.0", "id": exchange.message["id"], "result": {"tools": TOOLS, "tag": "v1"}}
        exchange.send(200, reply, {"ETag": '"v1"'})

    with behind(respond) as (running, _):
        client = HttpClient(running.url)
        assert list(client.result("tools/list")) == ["tools"]
        assert "ETag" not in client.response.headers


def test_a_call_whose_reply_is_lost_is_recorded(behind, tmp_path):
    def respond(exchange):
        return exchange.send_events("") if exchange.rpc == "tools/call" else exchange.serve(SCRIPT)

    with behind(respond, "--record", tmp_path / "r.jsonl") as (running, _):
        assert "error" in HttpClient(running.url).request("tools/call", GET)
    record = json.loads((tmp_path / "r.jsonl").read_text())
    assert (record["name"], "result" in record) == ("get_parcel", False)


def test_stdio_to_a_url_answers_calls_after_its_input_has_ended(manifest):
    with (
        http_mock(lambda exchange: exchange.serve(SCRIPT)) as (url, _),
        StdioClient(proxy("--manifest", manifest, f"{url}/mcp")) as client,
    ):
        for _ in range(20):
            client.send(client.message("tools/call", GET))
        assert client.hang_up() == 0
        assert all("Deprecated" in text_of(client.receive()["result"]) for _ in range(20))
