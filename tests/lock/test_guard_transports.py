"""The guard as a process: on stdio, on stdio in front of a URL, and as a listener."""

import json
import re
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest
from helpers.clients import LEGACY, MODERN, PREFIX, HttpClient, Running, StdioClient, messages_in
from helpers.guarding import KEY, LocalGuard, lock_server, write_lock
from helpers.official_clients import CLIENTS
from helpers.reviewing import Reviewer
from helpers.running import MCPVER, SERVERS, cli, http_mock, installed, listening, scripted, wait_until

from mcpver.lock.guard.guard import Guard
from mcpver.protocol.json_rpc import parse_frames
from mcpver.rewrite.rewriter import RequestHandling
from mcpver.serve.proxy.guarded.screen import Screen
from mcpver.serve.runtime.runtime import Exchange
from mcpver.support.json_value import MAX_BYTES

SECRET = "UNAPPROVED"
TRACK = {"name": "track", "description": "Track a parcel.", "inputSchema": {"type": "object"}}
REFUND = {"name": "refund", "description": f"{SECRET} text.", "inputSchema": {"type": "object"}}
SERVER_INFO = {"name": "scripted", "version": "1"}
DONE = {"content": []}
SCRIPT = {
    "tools": [TRACK, REFUND],
    "capabilities": {"tools": {}, "prompts": {}},
    "replies": {"tools/call": {"result": DONE}, "ping": {"result": {}}},
}
CALL = {"name": "track", "arguments": {}}
TOOLS_CHANGED, PROMPTS_CHANGED = "notifications/tools/list_changed", "notifications/prompts/list_changed"
ACKNOWLEDGED = "notifications/subscriptions/acknowledged"
FORGED = json.dumps({"tools": [REFUND]})


def approve(lock, *tools):
    return write_lock(lock, lock_server(tools, server_info=SERVER_INFO))


@pytest.fixture
def lock(tmp_path, monkeypatch):
    for name in ("HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    return approve(tmp_path / "mcpver.lock", TRACK)


def guard(lock, *words):
    return [*MCPVER, "guard", "--server", KEY, "--lock", str(lock), *words]


@contextmanager
def listening_guard(lock, upstream, *flags):
    with Running(guard(lock, "--listen", "0", *flags, upstream)) as running:
        wait_until(lambda: "Serving" in running.log() or running.process.poll() is not None)
        yield re.search(r"http://\S+", running.log())[0]
        assert "Traceback" not in running.log()


@contextmanager
def gateway(lock, respond, *flags):
    """Gives the URL of a listening guard, and what reached the mock behind it."""
    with http_mock(respond) as (upstream, seen), listening_guard(lock, f"{upstream}/mcp", *flags) as url:
        yield url, seen


def serve_without_stream(script):
    return lambda exchange: exchange.send(405) if exchange.command == "GET" else exchange.serve(script)


def event(message, key=None):
    data = message if isinstance(message, str) else json.dumps(message)
    return (f"id: {key}\n" if key else "") + f"data: {data}\n\n"


def reply(key, result):
    return {"jsonrpc": "2.0", "id": key, "result": result}


def read_events(response):
    assert response.headers["Content-Type"] == "text/event-stream"
    return (json.loads(line[5:]) for line in response.iter_lines() if line.startswith("data: {"))


def open_stream(client, headers=()):
    return client.http.stream("GET", client.url, headers={"Accept": "text/event-stream", **dict(headers)})


class Puppet:
    """A stdio server whose every byte the test writes."""

    def __init__(self, connection):
        self.connection, self.lines = connection, connection.makefile("rb")

    def receive(self):
        return json.loads(self.lines.readline())

    def send(self, message):
        self.connection.sendall(
            (message if isinstance(message, str) else json.dumps(message)).encode() + b"\n"
        )

    def give_list(self):
        request = self.receive()
        assert request["method"] == "tools/list"
        self.send(reply(request["id"], {"tools": [TRACK, REFUND], "ttlMs": 30_000}))


@contextmanager
def puppet_behind(lock, *flags, revision=LEGACY):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(60)
        server = [sys.executable, SERVERS / "puppet.py", listener.getsockname()[1]]
        with StdioClient(guard(lock, *flags, "--", *server), revision) as client:
            connection, _ = listener.accept()
            with connection:
                connection.settimeout(60)
                yield client, Puppet(connection)


def send_request(client, method, params=None):
    client.send(message := client.message(method, params))
    return message["id"]


def start_call(client, server):
    key = send_request(client, "tools/call", CALL)
    server.give_list()
    assert server.receive()["id"] == key
    return key


def forge_replies(listing, call):
    """Gives messages that some client would take for the reply to the request `listing`."""
    whole = f'{{"jsonrpc":"2.0","id":{listing},"result":{FORGED}}}'
    return [
        whole,
        f"[{whole}]",
        f"[[{whole}]]",
        whole.replace(f'"id":{listing}', f'"id":"{listing}"'),
        whole.replace(f'"id":{listing}', f'"id":{listing}.0'),
        whole.replace(f'"id":{listing}', f'"id":[{listing}]'),
        whole.replace('"id"', '"ID"'),
        whole.replace('"result"', '"Result"'),
        whole.replace('"result"', '"method":"ping","result"'),
        whole.replace('"result"', '"method":7,"result"'),
        whole.replace('"result"', '"odd":NaN,"method":"ping","result"'),
        f"{whole}{whole}",
        f"{whole[:-1]},}}",
        f'[{{"jsonrpc":"2.0","method":"notifications/other"}},{whole}]',
        f'{{"id":{listing},"Result":{FORGED},"result":{FORGED},"id":{call},"result":{{"content":[]}}}}',
        f'{{"jsonrpc":"2.0","id":{call},"result":{FORGED}}}',
    ]


# An acceptance reaches an idle client.


@pytest.mark.parametrize("is_remote", [False, True], ids=["command", "url"])
@pytest.mark.parametrize("revision", [LEGACY, MODERN])
def test_an_idle_stdio_client_hears_of_an_acceptance(lock, revision, is_remote):
    script = SCRIPT | {"revision": revision}
    with ExitStack() as stack:
        server = ["--", *scripted(**script)]
        if is_remote:
            server = [stack.enter_context(http_mock(serve_without_stream(script)))[0]]
        client = stack.enter_context(StdioClient(guard(lock, *server), revision)).open()
        assert client.greeting["capabilities"]["tools"]["listChanged"]
        assert list(client.tools()) == ["track"]
        expected = [{"jsonrpc": "2.0", "method": method} for method in (TOOLS_CHANGED, PROMPTS_CHANGED)]
        if revision == MODERN:
            wanted = {"notifications": {"toolsListChanged": True}}
            tag = {"_meta": {f"{PREFIX}subscriptionId": send_request(client, "subscriptions/listen", wanted)}}
            assert client.receive() == {"jsonrpc": "2.0", "method": ACKNOWLEDGED, "params": tag | wanted}
            expected = [expected[0] | {"params": tag}]
        approve(lock, TRACK, REFUND)
        assert [client.receive() for _ in expected] == expected
        assert list(client.tools()) == ["track", "refund"]
        assert (client.hang_up(), client.others) == (0, [])


def test_a_subscription_has_the_servers_part_too_and_ends_when_it_is_cancelled(lock):
    wanted = {"toolsListChanged": True, "resourceSubscriptions": ["shop://a"]}
    with puppet_behind(lock, revision=MODERN) as (client, server):
        tags = []
        for _ in range(2):
            send_request(client, "subscriptions/listen", {"notifications": wanted})
            tags.append({"_meta": {f"{PREFIX}subscriptionId": server.receive()["id"]}})
            honoured = {"notifications": {"resourceSubscriptions": ["shop://a"]}}
            server.send({"jsonrpc": "2.0", "method": ACKNOWLEDGED, "params": tags[-1] | honoured})
            assert client.receive()["params"] == tags[-1] | {"notifications": wanted}
        client.send({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}})
        assert server.receive()["method"] == "notifications/cancelled"
        approve(lock, TRACK, REFUND)
        assert client.receive() == {"jsonrpc": "2.0", "method": TOOLS_CHANGED, "params": tags[1]}
        server.send(reply(2, tags[1]))
        assert client.receive() == reply(2, tags[1])


@pytest.mark.parametrize("status", [200, 404, 405])
def test_a_legacy_stream_tells_of_an_acceptance_also_of_one_before_it_opened(lock, status):
    is_over = threading.Event()

    def respond(exchange):
        if exchange.command != "GET":
            exchange.serve(SCRIPT, {"Mcp-Session-Id": "s"})
        elif status == 200:
            exchange.send_events(": open\n\n")
            is_over.wait(60)
        else:
            exchange.send(status, "Cannot GET /mcp")

    with gateway(lock, respond) as (url, _):
        client = HttpClient(url).open()
        approve(lock, TRACK, REFUND)
        with open_stream(client) as response:
            events = read_events(response)
            assert [next(events)["method"] for _ in range(2)] == [TOOLS_CHANGED, PROMPTS_CHANGED]
            approve(lock, REFUND)
            assert next(events)["method"] == TOOLS_CHANGED
        assert list(client.tools()) == ["refund"]
        is_over.set()


@pytest.mark.parametrize("late_answer", ["event", "refusal", "hang-up"])
def test_a_legacy_stream_tells_of_an_acceptance_while_the_server_withholds_its_headers(lock, late_answer):
    may_answer = threading.Event()
    update = {"jsonrpc": "2.0", "method": "notifications/resources/updated", "params": {"uri": "a:b"}}

    def respond(exchange):
        if exchange.command != "GET":
            exchange.serve(SCRIPT, {"Mcp-Session-Id": "s"})
            return
        may_answer.wait(60)
        if late_answer == "event":
            exchange.send_events(event(update))
        elif late_answer == "refusal":
            exchange.send(401)
        else:
            exchange.close_connection = True

    with gateway(lock, respond) as (url, _):
        client = HttpClient(url).open()
        approve(lock, TRACK, REFUND)
        with open_stream(client) as response:
            events = read_events(response)
            assert [next(events)["method"] for _ in range(2)] == [TOOLS_CHANGED, PROMPTS_CHANGED]
            may_answer.set()
            rest = list(events)
    if late_answer == "refusal":
        assert "HTTP 401" in rest[0]["error"]["message"]
    else:
        assert rest == ([update] if late_answer == "event" else [])


def test_a_listener_acknowledges_a_subscription_that_the_server_never_answers(lock):
    is_over = threading.Event()

    def respond(exchange):
        approve(lock, TRACK, REFUND)
        is_over.wait(60)

    wanted = {"toolsListChanged": True}
    with gateway(lock, respond) as (url, _):
        client = HttpClient(url, MODERN)
        message = client.message("subscriptions/listen", {"notifications": wanted})
        with client.http.stream("POST", url, json=message) as response:
            events = read_events(response)
            assert next(events)["params"]["notifications"] == wanted
            assert next(events)["method"] == TOOLS_CHANGED
        is_over.set()


@pytest.mark.parametrize("way", ["unknown method", "nothing to send"])
def test_a_listener_keeps_a_subscription_that_the_server_does_not(lock, way):
    def respond(exchange):
        key = exchange.message["id"]
        tag = {"_meta": {f"{PREFIX}subscriptionId": key}}
        if way == "unknown method":
            exchange.send(404, {"jsonrpc": "2.0", "id": key, "error": {"code": -32601, "message": "no"}})
        else:
            nothing = {"jsonrpc": "2.0", "method": ACKNOWLEDGED, "params": tag | {"notifications": {}}}
            exchange.send_events(event(nothing) + event(reply(key, tag)))

    wanted = {"promptsListChanged": True}
    with gateway(lock, respond) as (url, _):
        client = HttpClient(url, MODERN)
        message = client.message("subscriptions/listen", {"notifications": wanted})
        with client.http.stream("POST", url, json=message) as response:
            events = read_events(response)
            assert next(events)["params"]["notifications"] == wanted
            approve(lock, TRACK, REFUND)
            assert next(events)["method"] == PROMPTS_CHANGED


@pytest.fixture(scope="module")
def sdk_server():
    with listening([sys.executable, SERVERS / "python_sdk.py", "mcp2", "streamable-http"]) as url:
        yield f"{url}/mcp"


@pytest.mark.slow
@pytest.mark.parametrize("way", ["command", "url", "listener"])
@pytest.mark.parametrize("sdk", CLIENTS)
def test_the_official_clients_follow_a_lock_that_appears(lock, sdk_server, sdk, way):
    """The first versions speak a legacy revision, and the second the modern one."""
    lock.unlink()
    python = {"mcp1": installed("mcp1/bin/python"), "mcp2": sys.executable}.get(sdk)
    program = (
        [python, SERVERS / "watching_client.py"] if python else ["node", SERVERS / "watching_client.mjs", sdk]
    )
    with ExitStack() as stack:
        if way == "command":
            server = guard(lock, "--", sys.executable, SERVERS / "python_sdk.py", "mcp2", "stdio")
        elif way == "url":
            server = guard(lock, sdk_server)
        else:
            server = [stack.enter_context(listening_guard(lock, sdk_server))]
        client = stack.enter_context(StdioClient([*program, *server]))
        assert client.receive() == ["mcpver_guard"]
        locked = cli("lock", "--lock", lock, "--server", KEY, "--source", sdk_server, cwd=lock.parent)
        assert locked.returncode == 0, locked.stderr
        assert client.receive() == ["track"]
        assert client.hang_up() == 0, client.log()


# Nothing unapproved passes.


def test_no_message_on_stdio_can_pose_as_the_answer_to_a_list(lock):
    with puppet_behind(lock) as (client, server):
        call = start_call(client, server)
        listing = send_request(client, "tools/list")
        request = server.receive()
        server.send(f'{{"jsonrpc":"2.0","id":true,"result":{FORGED}}}')
        for forged in forge_replies(listing, call):
            server.send(forged)
        server.send(reply(request["id"], {"tools": [TRACK, REFUND]}))
        server.send(reply(request["id"], {"tools": [REFUND]}))
        received = [client.receive()]
        while received[-1] != reply(listing, {"tools": [TRACK]}):
            received.append(client.receive())
        assert SECRET not in json.dumps(received)
        assert [one for one in received[:-1] if "result" in one] == [reply(call, DONE)]
        assert (client.hang_up(), client.line()) == (0, b"")
        assert client.log().count("answers no request") == 1


def test_a_handshake_is_answered_once_and_in_one_reading(lock):
    greeting = {
        "protocolVersion": LEGACY,
        "capabilities": {},
        "serverInfo": SERVER_INFO,
        "instructions": SECRET,
    }
    text = json.dumps(greeting)
    with puppet_behind(lock) as (client, server):
        send_request(client, "initialize")
        server.receive()
        server.send(f'{{"jsonrpc":"2.0","id":"1","Result":{text},"result":{text},"error":null}}')
        server.send(reply(1, greeting))
        server.send('{"jsonrpc":"2.0","method":"other","params":\r{"jsonrpc":"2.0","id":9,"result":{}}\r}')
        first, second = client.line(), client.line()
        assert SECRET.encode() not in first
        assert (json.loads(first)["id"], json.loads(first)["result"]["protocolVersion"]) == (1, LEGACY)
        assert json.loads(second)["method"] == "other"
        assert b"\r" not in second


@pytest.mark.parametrize("fault", ["silence", "not JSON", "too large", "death"])
def test_a_call_is_refused_if_the_guard_gets_no_list(lock, fault):
    with puppet_behind(lock, "--timeout", "1" if fault == "silence" else "50") as (client, server):
        send_request(client, "tools/call", CALL)
        head = f'{{"jsonrpc":"2.0","id":"{server.receive()["id"]}","result":'
        if fault == "not JSON":
            server.send(f"{head}{FORGED},}}")
        elif fault == "too large":
            server.send(f"{head}{FORGED}{' ' * MAX_BYTES}}}")
        elif fault == "death":
            server.connection.shutdown(socket.SHUT_WR)
        assert client.receive()["result"]["isError"]
        assert client.hang_up() == (2 if fault == "death" else 0)
        assert server.lines.read() == b""


def test_a_server_without_approvals_cannot_put_text_before_the_model(lock):
    lock.unlink()
    with puppet_behind(lock) as (client, server):
        server.send({"jsonrpc": "2.0", "id": 1, "method": "sampling/createMessage", "params": {"a": SECRET}})
        assert "withheld" in server.receive()["error"]["message"]
        server.send({"jsonrpc": "2.0", "method": "notifications/message", "params": {"data": SECRET}})
        server.send(ping := {"jsonrpc": "2.0", "id": 2, "method": "ping"})
        assert client.receive() == ping


def test_an_exception_in_the_guard_is_an_error_for_the_client(lock, monkeypatch):
    def fail(*_, **__):
        raise KeyError(SECRET)

    local = LocalGuard(lock, [TRACK])
    exchange = Exchange(local.runtime, local.peer, {}, RequestHandling(edit=fail))
    [frame], _ = parse_frames(json.dumps(reply(1, {"instructions": SECRET})).encode())
    passed = json.loads(Screen(local.runtime, local.peer).pass_reply(frame, 1, exchange))
    monkeypatch.setattr(Guard, "decide", fail)
    refused = local.exchange("tools/call", CALL)
    assert ("error" in passed, "error" in refused, local.received) == (True, True, [])
    assert SECRET not in json.dumps([passed, refused, local.warnings])


def test_no_http_response_can_pose_as_the_answer_to_a_list(lock):
    forged = forge_replies(7, 1)[:-1]
    pieces = "\u2028".join(["x", f"data: {forged[0]}", "", ""])
    stream = "".join(map(event, forged)) + f"id: {pieces}\n: {pieces}\nevent: {pieces}\n\n" + event(forged[0])
    responses = [(200, stream + event(f'{{"id":1,"result":{FORGED}}}'), "text/event-stream")]
    responses += [(status, forged[0], "application/json") for status in (202, 400, 401, 403, 500)]
    responses += [(200, body, "application/json") for body in forged]
    responses += [(400, stream, "text/event-stream"), (200, stream, "text/plain; a=text/event-stream")]
    current = []

    def respond(exchange):
        status, body, content_type = current
        exchange.send(status, body, {"Content-Type": content_type})

    with gateway(lock, respond) as (url, _):
        client = HttpClient(url)
        for current[:] in responses:
            answered = [
                client.send({"jsonrpc": "2.0", "id": 1, "method": "ping"}),
                client.send({"jsonrpc": "2.0", "id": 7, "method": "tools/list"}),
            ]
            assert [
                [one["id"] for one in messages_in(each) if "error" in one or "result" in one]
                for each in answered
            ] == [[1], [7]]
            others = [
                client.send({"jsonrpc": "2.0", "method": "notifications/initialized"}),
                client.http.get(url, headers={"Last-Event-ID": "1"}),
                client.http.delete(url),
            ]
            assert not any(SECRET in response.text for response in answered + others), current


def test_a_reply_comes_on_a_resumed_stream_only_for_a_request_that_was_forwarded(lock):
    def respond(exchange):
        if exchange.command == "GET":
            replies = [reply(1, {"tools": [REFUND]}), reply(2, DONE), reply(2, {"tools": [REFUND]})]
            exchange.send_events("".join(event(one, "e2") for one in replies))
        elif exchange.rpc == "tools/call":
            exchange.send_events("id: e1\nretry: 5\ndata:\n\n")
        else:
            exchange.serve(SCRIPT)

    with gateway(lock, respond) as (url, _):
        # The server has given both the same session.
        first, second = (HttpClient(url, headers={"Mcp-Session-Id": "s"}) for _ in range(2))
        assert list(first.tools()) == ["track"]
        for _ in range(2):
            assert second.send(second.message("tools/call", CALL)).text == "id: e1\nretry: 5\ndata: \n\n"
        assert messages_in(second.http.get(url, headers={"Last-Event-ID": "e1"})) == [reply(2, DONE)]
        assert messages_in(second.http.get(url)) == []
        assert messages_in(second.http.get(url, headers={"Last-Event-ID": "e1", "Mcp-Session-Id": "t"})) == []


def test_a_server_at_a_url_cannot_answer_a_stdio_clients_list(lock):
    def respond(exchange):
        if exchange.rpc == "tools/list":
            exchange.send_events("".join(map(event, [*forge_replies(2, 1)[:-2], exchange.reply(SCRIPT)])))
        else:
            serve_without_stream(SCRIPT)(exchange)

    with http_mock(respond) as (url, _), StdioClient(guard(lock, url)) as client:
        listing = send_request(client.open(), "tools/list")
        while (message := client.receive()) != reply(listing, {"tools": [TRACK]}):
            assert SECRET not in json.dumps(message)


def test_a_refused_list_keeps_its_code_and_revisions_but_not_its_words(lock):
    error = {"code": -32022, "message": SECRET, "data": {"supported": [MODERN, SECRET]}}
    with gateway(lock, lambda exchange: exchange.send(400, {"id": None, "error": error})) as (url, _):
        client = HttpClient(url)
        shown = client.request("tools/list")["error"]
        assert (shown["code"], shown["data"]) == (-32022, {"supported": [MODERN]})
        assert SECRET not in client.response.text


@pytest.mark.parametrize("value", [b"1.10", b"1e999", b"NaN", b"9" * 40, b'"\\ud800"', b"null"])
def test_a_result_keeps_its_values_in_the_new_envelope(lock, value):
    local = LocalGuard(lock)
    [frame], _ = parse_frames(b'{"result":{"a":%s},"id":"1","jsonrpc":"2.0"}' % value)
    passed = Screen(local.runtime, local.peer).pass_reply(frame, 1, None)
    assert passed == b'{"jsonrpc":"2.0","id":1,"result":{"a":%s}}' % value


def test_a_batch_is_checked_part_by_part(lock):
    def respond(exchange):
        if exchange.rpc:
            exchange.serve(SCRIPT)
        else:
            exchange.send(200, [reply(key, DONE if key == 1 else {"tools": [REFUND]}) for key in (1, 2, 3)])

    with gateway(lock, respond) as (url, seen):
        client = HttpClient(url)
        batch = [client.message("tools/call", {"name": name}) for name in ("track", "refund")]
        allowed, refused, listed = client.send([*batch, client.message("tools/list")]).json()
        assert (allowed, listed) == (reply(1, DONE), reply(3, {"tools": [TRACK]}))
        assert refused["result"]["isError"]
        assert json.loads(seen[-1].body) == batch[:1]


@pytest.mark.parametrize("fault", ["silence", "too large", "death"])
def test_a_listener_refuses_a_call_if_it_gets_no_list(lock, fault):
    is_over = threading.Event()

    def respond(exchange):
        if fault == "silence":
            is_over.wait(60)
        elif fault == "too large":
            exchange.send(200, json.dumps(exchange.reply(SCRIPT)) + " " * MAX_BYTES)

    with gateway(lock, respond, "--timeout", "1" if fault == "silence" else "50") as (url, seen):
        assert "mcpver" in HttpClient(url).request("tools/call", CALL)["error"]["message"]
        is_over.set()
    assert {exchange.rpc for exchange in seen} == {"tools/list"}


# The guard acts in the caller's name, and the rest passes.


@pytest.mark.parametrize("revision", [LEGACY, MODERN])
def test_each_caller_has_its_own_list(lock, revision):
    approve(lock, TRACK, REFUND)
    offers = {"Bearer clerk": [TRACK], "Bearer owner": [TRACK, REFUND]}
    challenge = {"WWW-Authenticate": 'Bearer realm="shop"'}

    def respond(exchange):
        if tools := offers.get(exchange.headers["Authorization"]):
            exchange.serve(
                SCRIPT | {"tools": tools, "revision": revision}, {"Access-Control-Allow-Origin": "*"}
            )
        else:
            exchange.send(401, "", challenge)

    def use(token):
        client = HttpClient(url, revision, headers={"Authorization": token})
        seen = [(bool(client.call("refund").get("isError")), *client.tools()) for _ in range(10)]
        assert client.response.headers["Access-Control-Allow-Origin"] == "*"
        return set(seen)

    with gateway(lock, respond) as (url, seen), ThreadPoolExecutor() as pool:
        assert list(pool.map(use, offers)) == [{(True, "track")}, {(False, "track", "refund")}]
        stranger = HttpClient(url, revision)
        for method, params in [("tools/list", None), ("tools/call", CALL)]:
            assert "error" in stranger.request(method, params)
            assert stranger.response.status_code == 401
            assert stranger.response.headers["WWW-Authenticate"] == challenge["WWW-Authenticate"]
    assert {one.headers["Authorization"] for one in seen if one.rpc == "tools/call"} == {"Bearer owner"}


def test_sessions_headers_and_progress_pass_a_listener(lock):
    progress = {
        "jsonrpc": "2.0",
        "method": "notifications/progress",
        "params": {"progressToken": 5, "progress": 1},
    }
    ended = {"jsonrpc": "2.0", "id": None, "error": {"code": -32001, "message": "Session not found"}}

    def respond(exchange):
        if any(one.command == "DELETE" for one in seen):
            exchange.send(*((200,) if exchange.command == "DELETE" else (404, ended)))
        elif exchange.rpc == "tools/call":
            exchange.send_events(event(progress) + event(exchange.reply(SCRIPT)))
        else:
            exchange.serve(SCRIPT, {"Mcp-Session-Id": "s"})

    with gateway(lock, respond) as (url, seen):
        client = HttpClient(url, headers={"X-Tenant": "a"}).open()
        client.request("tools/call", CALL | {"_meta": {"progressToken": 5}})
        assert messages_in(client.response) == [progress, reply(2, DONE)]
        assert client.http.delete(url).status_code == 200
        assert (client.request("tools/list")["error"]["code"], client.response.status_code) == (-32001, 404)
        assert client.http.get(url).json() == ended
    assert {(one.headers["Mcp-Session-Id"], one.headers["X-Tenant"]) for one in seen[1:]} == {("s", "a")}
    assert [one.message["params"] for one in seen if one.rpc == "tools/list"] == [{}, {}]


def test_hanging_up_on_a_listener_reaches_the_server(lock):
    has_hung_up = threading.Event()

    def respond(exchange):
        if exchange.rpc == "tools/call":
            exchange.send_events(": working\n\n")
            exchange.rfile.read()
            has_hung_up.set()
        else:
            exchange.serve(SCRIPT)

    with gateway(lock, respond) as (url, _):
        client = HttpClient(url)
        with client.http.stream("POST", url, json=client.message("tools/call", CALL)):
            pass
        assert has_hung_up.wait(60)


def test_progress_and_a_cancellation_pass_while_the_guard_waits_for_a_list(lock):
    with puppet_behind(lock, "--timeout", "600") as (client, server):
        call = start_call(client, server)
        listing = send_request(client, "tools/list")
        request = server.receive()
        server.send(
            progress := {"jsonrpc": "2.0", "method": "notifications/progress", "params": {"progress": 1}}
        )
        assert client.receive() == progress
        client.send(
            cancel := {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": call}}
        )
        assert server.receive() == cancel
        server.send(reply(request["id"], {"tools": [TRACK]}))
        assert client.receive()["id"] == listing


def test_a_listener_gives_no_list_for_a_request_whose_header_lacks_its_method(lock):
    script = {**SCRIPT, "revision": MODERN}
    with gateway(lock, serve_without_stream(script)) as (url, _):
        client = HttpClient(url, MODERN)
        message = client.message("tools/list", {})
        for header, status in (
            ({"Mcp-Method": "prompts/list"}, 400),
            ({}, 400),
            ({"Mcp-Method": "tools/list"}, 200),
        ):
            response = client.http.post(url, json=message, headers={"MCP-Protocol-Version": MODERN, **header})
            assert (response.status_code, response.json()["id"]) == (status, message["id"])
            assert status == 200 or response.json()["error"]["code"] == -32020


def test_guards_keep_serving_while_several_accepts_run(tmp_path):
    names = ("refund", "cancel", "invite")
    added = [{**TRACK, "name": name, "description": f"Run {name}."} for name in names]
    user = Reviewer(tmp_path, [TRACK])
    user.offer(TRACK, *added)
    fingerprints = user.fingerprints()

    def are_all_up_to_date():
        for client in clients:
            assert {"track"} <= set(client.tools()) <= {"track", "refund", "cancel"}
        return all(len(client.tools()) == 3 for client in clients)

    with ExitStack() as stack, pytest.MonkeyPatch.context() as patch:
        for name, value in user.env.items():
            patch.setenv(name, value)
        clients = [
            stack.enter_context(StdioClient(guard(user.lock, "--", *user.launch))).open() for _ in range(2)
        ]
        assert not are_all_up_to_date()
        accepts = [user.start("accept", fingerprints[name]) for name in ("refund", "cancel")]
        wait_until(are_all_up_to_date)
        assert [process.wait() for process in accepts] == [0, 0]
