"""The stdio proxy, with the test on both sides of it."""

import io
import json
import signal
import socket
import sqlite3
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import pytest
from helpers.clients import MODERN, StdioClient, proxy, text_of
from helpers.running import MCPVER, SERVERS, assert_refused, cli, is_running, scripted, wait_until

from mcpver.serve.proxy.stdio import PATIENCE_SECONDS, StdioProxy

LIMIT = 64 * 2**20


class Server:
    def __init__(self, connection):
        connection.settimeout(60)
        self.connection, self._lines = connection, connection.makefile("rb")

    def line(self):
        return self._lines.readline()

    def receive(self):
        return json.loads(self.line())

    def send(self, message):
        self.connection.sendall(
            (message if isinstance(message, bytes) else json.dumps(message).encode()) + b"\n"
        )

    def answer(self, result):
        """Gives the request."""
        request = self.receive()
        self.send({"jsonrpc": "2.0", "id": request["id"], "result": result})
        return request

    def die(self):
        self.connection.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def between(manifest):
    @contextmanager
    def connected(*flags, has_listed=True, **options):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            listener.settimeout(60)
            puppet = [sys.executable, SERVERS / "puppet.py", listener.getsockname()[1]]
            with (
                StdioClient(proxy("--manifest", manifest, *flags, "--", *puppet), **options) as client,
                listener.accept()[0] as connection,
            ):
                server = Server(connection)
                # As a real client does. Otherwise the proxy asks for a list before it routes an old name.
                for kind in ("tools", "prompts") if has_listed else ():
                    client.send({"jsonrpc": "2.0", "id": kind, "method": f"{kind}/list"})
                    server.answer({kind: []})
                    client.receive()
                yield client, server

    return connected


def call(key, name, **arguments):
    return {
        "jsonrpc": "2.0",
        "id": key,
        "method": "tools/call",
        "params": {"name": name, "arguments": arguments},
    }


def reply(key, text="done"):
    return {"jsonrpc": "2.0", "id": key, "result": {"content": [{"type": "text", "text": text}]}}


def still_serves(client, server):
    client.send(call("next", "get_parcel", id="P"))
    assert server.answer({"content": []})["id"] == "next"
    return client.receive()["id"] == "next"


def test_untouched_messages_keep_their_bytes(between):
    from_client = [
        b'{ "id":1.0, "method":"tools/call","params":{"name":"find_parcels","arguments":{"sender_id":1e400}},"x":1}\r',
        b'{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"new","arguments":{"a":"\\ud800","b":NaN}}}',
        b'{"jsonrpc":"2.0", "id":3,"method":"tools/list","params":{"cursor":""}}',
        b'{"jsonrpc":"2.0", "id":4,"method":"subscriptions/listen"}',
        b'{"jsonrpc":"2.0", "id":"s1","result":{"roots":[ ]}}',
        b'[{"jsonrpc":"2.0", "id":5,"method":"ping"}, {"jsonrpc":"2.0","method":"future/thing"}]',
        b'{"jsonrpc":"2.0", "method":"notifications/cancelled","params":{"requestId":4}}',
    ]
    from_server = [
        b'{"jsonrpc":"2.0", "method":"notifications/tools/list_changed"}',
        b'{"jsonrpc":"2.0", "method":"notifications/progress","params":{"progress":0.50}}',
        b'{"result":{"content":[], "future":123456789012345678901234567890},"jsonrpc":"2.0","id":1}',
        b'{"jsonrpc":"2.0", "id":2,"result":{"content":[{"type":"text","text":"\\ud800"}]}}',
        b'{"jsonrpc":"2.0", "id":3,"result":{"tools":[{"name":"cancel_parcel"}, 7],"nextCursor":"b"}}',
        b'[ {"jsonrpc":"2.0", "id":5,"result":{}} ]',
    ]
    with between() as (client, server):
        for line in from_client:
            client.send(line)
            assert server.line() == line + b"\n"
        for line in from_server:
            server.send(line)
            assert client.line() == line + b"\n"


@pytest.mark.parametrize(
    "odd", [b"0.10000000000000000001", b"123456789012345678901234567890", b'"\\ud800"', b"NaN"]
)
def test_a_rewritten_message_keeps_its_values_and_unknown_fields(between, odd):
    with between() as (client, server):
        client.send(
            b'{"id":1,"x":2,"method":"tools/call","params":{"name":"get_parcel","y":3,"arguments":{"id":%s}}}'
            % odd
        )
        line = server.line()
        assert all(part in line for part in (b'"parcel_id":' + odd, b'"x":2', b'"y":3'))
        server.send(
            b'{"jsonrpc":"2.0","id":1,"z":4,"result":{"structuredContent":%s,"_meta":{"k":%s}}}' % (odd, odd)
        )
        line = client.line()
        assert all(
            part in line for part in (b'"structuredContent":' + odd, b'"k":' + odd, b'"z":4', b"Deprecated")
        )


def test_ids_are_told_apart_by_type_and_direction(between):
    with between() as (client, server):
        client.send(call(1, "get_parcel", id="P"))
        client.send(call("1", "cancel_parcel", parcel_id="P"))
        client.send(call(1, "cancel_parcel", parcel_id="P"))
        assert client.receive()["error"]["message"] == "mcpver: this id is in use"
        assert [server.receive()["id"] for _ in range(2)] == [1, "1"]
        for message in ({"jsonrpc": "2.0", "id": 1, "method": "roots/list"}, reply("1")):
            server.send(message)
            assert client.receive() == message
        server.send(reply(1))
        assert "Deprecated" in text_of(client.receive()["result"])


def test_a_batch_gets_one_reply(between):
    with between() as (client, server):
        client.send(
            [call(1, "get_parcel", id="P"), call(2, "drop_parcel", id="P"), call(3, "cancel_parcel"), 7]
        )
        assert [request["params"]["name"] for request in server.receive()] == [
            "parcel_action",
            "cancel_parcel",
        ]
        server.send([reply(3), reply(1)])
        replies = {message["id"]: message for message in client.receive()}
        assert (replies[3], replies[2]["result"]["isError"], replies[None]["error"]["code"]) == (
            reply(3),
            True,
            -32600,
        )
        assert "Deprecated" in text_of(replies[1]["result"])
        client.send([call(4, "drop_parcel")])
        assert [message["id"] for message in client.receive()] == [4]


def test_the_rounds_of_a_call_are_one_call(between, tmp_path):
    with between("--usage-db", tmp_path / "u.db", "--record", tmp_path / "r.jsonl", revision=MODERN) as (
        client,
        server,
    ):
        params = {"name": "get_parcel", "arguments": {"id": "P"}}
        client.send(client.message("tools/call", params))
        first = server.answer(question := {"resultType": "input_required", "requestState": "opaque"})
        assert client.receive()["result"] == question
        client.send(client.message("tools/call", params | {"requestState": "opaque", "inputResponses": {}}))
        second = server.answer({"resultType": "complete", "content": []})
        assert second["params"] == first["params"] | {"requestState": "opaque", "inputResponses": {}}
        assert "Deprecated" in text_of(client.receive()["result"])
        assert client.hang_up() == 0
    assert sqlite3.connect(tmp_path / "u.db").execute("SELECT sum(calls) FROM calls").fetchone() == (1,)
    assert json.loads((tmp_path / "r.jsonl").read_text())["interactive"]


def test_a_task_gets_its_notice_with_its_result(between):
    done = {"taskId": "t", "status": "completed", "result": {"content": []}}
    with between() as (client, server):
        for created in (
            {"task": {"taskId": "legacy"}},
            {"resultType": "task", "taskId": "t", "status": "working"},
        ):
            client.send(call(1, "get_parcel", id="P"))
            server.answer(created)
            assert client.receive()["result"] == created
        client.send(client.message("tasks/result", {"taskId": "legacy"}))
        server.answer({"content": []})
        assert "Deprecated" in text_of(client.receive()["result"])
        client.send(client.message("tasks/get", {"taskId": "t"}))
        server.answer(done)
        assert "Deprecated" in text_of(client.receive()["result"]["result"])
        server.send({"jsonrpc": "2.0", "method": "notifications/tasks", "params": done})
        assert "Deprecated" in text_of(client.receive()["params"]["result"])
        client.send(client.message("tasks/get", {"taskId": "another"}))
        server.answer(done)
        assert client.receive()["result"] == done


def test_the_manifest_has_only_what_the_caller_can_list_on_any_page(between):
    with between() as (client, server):
        client.send(client.message("resources/read", {"uri": "mcp://parcels/version-manifest"}))
        server.answer({"tools": [{"name": "quote"}], "nextCursor": ""})
        assert server.answer({"tools": [{"name": "cancel_parcel"}]})["params"] == {"cursor": ""}
        server.answer({"prompts": []})
        text = client.receive()["result"]["contents"][0]["text"]
        assert [tool["name"] for tool in json.loads(text)["tools"]] == ["cancel_parcel", "quote"]
        assert "drop_parcel" in text
        assert not any(
            name in text for name in ("parcel_action", "get_label", "quote_v2", "find_parcels", "claim")
        )
        for params, count in (({}, 2), ({"cursor": "b"}, 1)):
            client.send(client.message("resources/list", params))
            server.answer({"resources": [{"uri": "a:b"}], "nextCursor": "b"})
            assert len(client.receive()["result"]["resources"]) == count


@pytest.mark.parametrize("revision", ["2024-11-05", MODERN])
def test_a_server_without_resources_gets_the_manifest(manifest, revision):
    server = scripted(
        revision=revision, tools=[{"name": "quote"}], dies_on=["resources/list", "resources/templates/list"]
    )
    with StdioClient(proxy("--manifest", manifest, "--", *server), revision) as client:
        assert client.open().greeting["capabilities"]["resources"] == {}
        listed = client.result("resources/list")
        assert [resource["name"] for resource in listed["resources"]] == ["version-manifest"]
        assert (listed.get("ttlMs"), listed.get("cacheScope")) == (
            (0, "private") if revision == MODERN else (None, None)
        )
        assert client.result("resources/templates/list")["resourceTemplates"] == []
        assert [tool["name"] for tool in client.manifest()["tools"]] == ["quote"]


def test_completion_follows_a_renamed_prompt(between):
    with between() as (client, server):
        params = {"ref": {"type": "ref/prompt", "name": "claim"}, "argument": {"name": "id", "value": "P"}}
        client.send(client.message("completion/complete", params))
        assert server.receive()["params"] == {
            "ref": {"type": "ref/prompt", "name": "draft_claim"},
            "argument": {"name": "parcel_id", "value": "P"},
        }


def test_a_tool_that_the_server_still_lists_wins_over_its_alias(between):
    with between() as (client, server):
        client.send(client.message("tools/list"))
        server.answer(listed := {"tools": [{"name": "get_label"}, {"name": "parcel_action"}]})
        assert client.receive()["result"] == listed
        client.send(message := call(9, "get_label", id="P"))
        server.answer(listed)
        assert server.receive() == message
        assert "the server lists get_label" in client.log()


def test_bad_input_from_the_client_gets_an_error(between):
    deep = b"[" * 100_000 + b"]" * 100_000
    with between() as (client, server):
        for line, key, code in [
            (b"hello", None, -32700),
            (b'{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{', 7, -32700),
            (b'{"jsonrpc":"2.0","id":8,"method":"tools/call","params":%s}' % deep, 8, -32700),
            (b'{"jsonrpc":"2.0","id":9,"method":"tools/call","params":{"name":"\xff"}}', 9, -32700),
            (b"[]", None, -32600),
            (b'{"id":3}', 3, -32600),
            (
                b'{"method":"tools/call","params":{"a":"%s"},"jsonrpc":"2.0","id":"big"}' % (b"x" * LIMIT),
                "big",
                -32600,
            ),
        ]:
            client.send(b"")
            client.send(line)
            answer = client.receive()
            assert (answer["id"], answer["error"]["code"]) == (key, code)
        assert still_serves(client, server)


def test_bad_output_from_the_server_answers_its_request(between):
    with between() as (client, server):
        for line, cause in [
            (b'{"jsonrpc":"2.0","id":1,"result":{"content":[', "not JSON"),
            (b'{"result":{"id":2,"a":"%s"},"jsonrpc":"2.0","id":1}' % (b"x" * LIMIT), "64 MiB"),
        ]:
            client.send(call(1, "get_parcel", id="P"))
            server.line()
            server.send(line)
            assert cause in client.receive()["error"]["message"]
        server.send(b'[env] \x1b[31mloaded\n{"level":"info"}\n42\nno newline{"jsonrpc":"2.0","method":"a"}')
        assert client.receive() == {"jsonrpc": "2.0", "method": "a"}
        assert '[env] \\x1b[31mloaded\n{"level":"info"}\n42\nno newline\n' in client.log()
        assert still_serves(client, server)


def test_when_the_server_dies_each_pending_request_gets_one_answer(between):
    with between() as (client, server):
        for key in ("a", "b", "cancelled"):
            client.send(call(key, "get_parcel", id="P"))
        client.send(
            {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": "cancelled"}}
        )
        client.send(client.message("resources/read", {"uri": "mcp://parcels/version-manifest"}))
        assert all(server.line() for _ in range(5))
        server.die()
        answers = [json.loads(line) for line in iter(client.line, b"")]
        assert sorted(str(answer["id"]) for answer in answers) == ["1", "a", "b"]
        assert {answer["error"]["message"] for answer in answers} == {"mcpver: the server exited with code 3"}
        assert client.process.wait(30) == 2
        assert "exited with code 3" in client.log()


def test_replies_still_arrive_after_the_client_hangs_up(between):
    with between("--timeout", "0.3") as (client, server):
        client.send(call(1, "get_parcel", id="P"))
        client.process.stdin.close()
        assert server.line()
        # The server's input ends once it has been silent for the timeout, and the proxy still waits.
        assert server.line() == b""
        server.send(reply(1))
        assert "Deprecated" in text_of(client.receive()["result"])
        assert client.process.wait(30) == 0
        assert "still owes a reply" in client.log()


def test_a_slow_reader_holds_the_server_back(between):
    line = json.dumps(
        {"jsonrpc": "2.0", "method": "notifications/message", "params": {"data": "x" * 2**20}}
    ).encode()
    with between(reads=False, has_listed=False) as (client, server):
        sent = []

        def flood():
            for _ in range(100):
                server.send(line)
                sent.append(line)

        flooding = threading.Thread(target=flood)
        flooding.start()
        flooding.join(1)
        # What the sockets and pipes on the way can hold.
        assert len(sent) < 30
        client.start_reading()
        assert all(client.line() == line + b"\n" for _ in range(100))


def test_many_calls_in_flight_find_their_replies(between):
    with between() as (client, server):
        for start in range(0, 1_000, 100):
            for key in range(start, start + 100):
                client.send(call(key, "get_parcel" if key % 2 else "parcel_action", id=key))
            for request in reversed([server.receive() for _ in range(100)]):
                server.send(reply(request["id"], str(request["id"])))
            for message in (client.receive() for _ in range(100)):
                [own, *notices] = message["result"]["content"]
                assert (own["text"], len(notices)) == (str(message["id"]), message["id"] % 2)


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_no_child_outlives_the_proxy(manifest, tmp_path, ending):
    server = scripted(child=str(tmp_path / "pids"), stubborn=True, wedges_on=["tools/call"])
    with StdioClient(proxy("--manifest", manifest, "--", *server)) as client:
        client.open().send(call("stuck", "get_parcel", id="P"))
        client.call("drop_parcel")
        client.process.send_signal(ending)
        if ending != signal.SIGKILL:
            assert client.receive()["id"] == "stuck"
        wait_until(lambda: not any(map(is_running, (tmp_path / "pids").read_text().split())), 20)


def test_a_locked_database_and_a_full_disk_fail_no_call(between, tmp_path):
    database = sqlite3.connect(tmp_path / "u.db", isolation_level=None)
    database.execute("BEGIN EXCLUSIVE")
    with between("--usage-db", tmp_path / "u.db", "--record", "/dev/full") as (client, server):
        assert still_serves(client, server)
        wait_until(lambda: "database is locked" in client.log())
        assert still_serves(client, server)
        database.execute("ROLLBACK")
        assert client.hang_up() == 0
        assert "No space left" in client.log()
        assert "2 calls are missing" in client.log()
    with database:
        assert database.execute("SELECT sum(calls) FROM calls").fetchone() == (2,)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--pin", "3.0.0", "--", "true"], "no such release (recorded: 2.0.0, 1.0.0)"),
        (["--surface", "acne", "--", "true"], "did you mean acme?"),
        (["--pin", "1.0.0", "--surface", "acme", "--", "true"], "only one"),
        (["--listen", "0", "--", "true"], "needs a server at a URL"),
        (["--listen", "here", "http://127.0.0.1:1"], "no address"),
        (["--mount", "/v1=1.0.0", "--", "true"], "needs --listen"),
        (["--caller-header", "Authorization", "--", "true"], "holds a credential"),
        (["--record", "/dev/stdout", "--", "true"], "only the protocol"),
        (["--", "no-such-program"], "cannot run no-such-program"),
        (["--", "false"], "exited with code 1"),
        (["tools.json"], "no running server"),
        ([], "SOURCE is missing"),
    ],
)
def test_refusals_at_the_start(manifest, words, cause):
    assert_refused(cli("proxy", "--manifest", manifest, *words), cause)


def test_the_end_waits_for_an_answer_that_another_thread_has_taken_on():
    output, is_written_at_the_end = io.BytesIO(), []
    stdio = StdioProxy(SimpleNamespace(main=None), None, (io.BytesIO(), output), 1, print)
    stdio._pending[7] = None
    ending = threading.Thread(
        target=lambda: (stdio.on_loss("shutting down"), is_written_at_the_end.append(bool(output.getvalue())))
    )

    def pause_before_writing(_key):
        ending.start()
        ending.join(0.5)
        return []

    stdio._release = pause_before_writing
    stdio.on_loss("the server is gone")
    ending.join()
    assert is_written_at_the_end == [True]
    assert json.loads(output.getvalue())["id"] == 7


def records_in(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_a_large_last_reply_is_written_and_recorded(between, tmp_path):
    rows = [{"id": number, "price": number * 1.5} for number in range(20_000)]
    with between("--record", tmp_path / "r.jsonl") as (client, server):
        client.send(call(1, "get_parcel", id=rows))
        client.process.stdin.close()
        server.answer({"content": [], "structuredContent": {"rows": rows}})
        assert client.receive()["result"]["structuredContent"] == {"rows": rows}
        assert client.process.wait(30) == 0
    [record] = records_in(tmp_path / "r.jsonl")
    assert (record["arguments"], record["result"]["structuredContent"]) == ({"id": rows}, {"rows": rows})


def test_a_slow_call_outlasts_the_input_and_needs_no_answer_from_the_client(between, tmp_path):
    with between("--record", tmp_path / "r.jsonl") as (client, server):
        client.send(call(1, "get_parcel", id="P"))
        client.process.stdin.close()
        server.line()
        # Its input is still open, which a server that stops at the end of it depends on.
        server.send({"jsonrpc": "2.0", "id": "ask", "method": "elicitation/create"})
        assert server.receive()["error"]["message"] == "mcpver: the client has hung up"
        with pytest.raises(subprocess.TimeoutExpired):
            client.process.wait(PATIENCE_SECONDS + 1)
        server.send(reply(1))
        assert [client.receive()["id"], client.receive()["result"]["content"][0]["text"]] == ["ask", "done"]
        assert (server.line(), client.process.wait(30)) == (b"", 0)
    assert records_in(tmp_path / "r.jsonl")[0]["result"] == reply(1)["result"]


def test_calls_are_recorded_although_the_client_is_gone(between, tmp_path):
    with between("--record", tmp_path / "r.jsonl", reads=False, has_listed=False) as (client, server):
        for key in range(3):
            client.send(call(key, "cancel_parcel", parcel_id=key))
        client.process.stdin.close()
        client.process.stdout.close()
        server.answer({"content": []})
        server.answer({"content": []})
        # The third is never answered, and the proxy ends all the same.
        assert client.process.wait(30) == 0
    assert ["result" in record for record in records_in(tmp_path / "r.jsonl")] == [True, True, False]


def test_cancelled_and_lost_calls_are_recorded_without_a_result(between, tmp_path):
    with between("--record", tmp_path / "r.jsonl") as (client, server):
        for key in ("cancelled", "lost"):
            client.send(call(key, "get_parcel", id=key))
        client.send({"method": "notifications/cancelled", "params": {"requestId": "cancelled"}})
        assert all(server.line() for _ in range(3))
        server.die()
        assert client.process.wait(30) == 2
    records = records_in(tmp_path / "r.jsonl")
    assert sorted(record["arguments"]["id"] for record in records) == ["cancelled", "lost"]
    assert not any("result" in record or "error" in record for record in records)


@pytest.mark.parametrize(
    ("listed", "route"),
    [("get_parcel", "get_parcel"), ("parcel_action", "parcel_action"), ("quote", "get_parcel")],
)
def test_a_call_has_one_route_before_a_list_after_it_and_after_a_change(between, listed, route):
    with between(has_listed=False) as (client, server):

        def route_taken():
            client.send(call("c", "get_parcel", id="P"))
            if (request := server.receive())["method"] == "tools/list":
                server.send({"id": request["id"], "result": {"tools": [], "nextCursor": "b"}})
                server.answer({"tools": [{"name": listed}]})
                request = server.receive()
            server.send(reply("c"))
            assert client.receive()["id"] == "c"
            return request["params"]["name"]

        routes = [route_taken()]
        client.send(client.message("tools/list"))
        server.answer({"tools": [{"name": listed}]})
        client.receive()
        routes.append(route_taken())
        server.send({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"})
        client.receive()
        assert [*routes, route_taken()] == [route] * 3


def test_calls_keep_their_order_while_the_list_is_read(between):
    with between(has_listed=False) as (client, server):
        for key, name in enumerate(["get_parcel", "cancel_parcel", "get_label"]):
            client.send(call(key, name))
        server.answer({"tools": []})
        assert [server.receive()["id"] for _ in range(3)] == [0, 1, 2]


def test_an_alias_works_where_the_server_refuses_to_list(between):
    with between(has_listed=False) as (client, server):
        client.send(call(1, "get_parcel", id="P"))
        server.send({"id": server.receive()["id"], "error": {"code": 1, "message": "forbidden"}})
        assert server.receive()["params"]["name"] == "parcel_action"


# Each may be read as a use of something that both the pin and the surface hide.
AMBIGUOUS = [
    b'{"id":1,"method":"tools/call","params":{"name":"HIDDEN","name":"cancel_parcel"}}',
    b'{"id":1,"method":"tools/call","params":{"n\\u0061me":"HIDDEN","name":"quote"}}',
    b'{"id":1,"method":"tools/call","params":{"name":"HIDDEN"},"params":{"name":"quote"}}',
    b'{"id":1,"method":"tools/call","method":"ping","params":{"name":"HIDDEN"}}',
    b'{"id":1,"method":"tools/call","params":{"name":"quote","arguments":{"a":{"b":1,"b":2}}}}',
    b'{"id":1,"method":"tools/call","params":{"name":"quote","Name":"HIDDEN"}}',
    b'{"id":1,"method":"tools/call","params":{"name\\u0000":"HIDDEN","name":"quote"}}',
    b'{"id":1,"method":"tools/call","params":{"name":"quote"},"param\\u017f":{"name":"HIDDEN"}}',
    b'{"id":1,"method":"ping","METHOD":"tools/call","params":{"name":"HIDDEN"}}',
    b'{"id":1,"result":{},"Method":"tools/call","params":{"name":"HIDDEN"}}',
    b'{"id":1,"result":{},"method":["tools/call"],"params":{"name":"HIDDEN"}}',
    b'{"id":1,"method":"Tools/Call","params":{"name":"HIDDEN"}}',
    b'{"id":1,"method":"tools/call","params":{"name":["HIDDEN"]}}',
    b'{"id":1,"method":"tools/call","params":{"name":"HIDDEN",}}',
    b'{"id":null,"method":"tools/list"}',
    b'{"id":1,"method":"completion/complete","params":{"ref":{"Type":"ref/prompt","name":"HIDDEN"}}}',
    b'[{"id":1,"method":"tools/call","params":{"name":"HIDDEN","name":"quote","x":"\\ud800"}}]',
]


@pytest.mark.parametrize(
    ("flags", "hidden"), [(("--pin", "1.0.0"), b"quote_v2"), (("--surface", "acme"), b"book_slot")]
)
def test_a_message_with_two_readings_never_reaches_the_server(between, flags, hidden):
    with between(*flags) as (client, server):
        for line in AMBIGUOUS:
            client.send(line.replace(b"HIDDEN", hidden))
            answer = client.receive()
            assert "error" in (answer[0] if line.startswith(b"[") else answer), line
        # Python's servers end a line at a carriage return.
        inner = json.dumps(call(2, hidden.decode())).encode()
        client.send(b'{"id":1,"method":"ping","params":\r%s\r}' % inner)
        assert server.line() == b'{"id":1,"method":"ping","params": %s }\n' % inner
        client.send(plain := b'{ "id":3,"method":"tools/call","params":{"name":"quote","_meta":{"Name":1}}}')
        assert server.line() == plain + b"\n"


def test_a_pin_filters_a_list_that_comes_after_its_cancellation(between):
    with between("--pin", "1.0.0") as (client, server):
        client.send({"id": 5, "method": "tools/list"})
        client.send({"method": "notifications/cancelled", "params": {"requestId": 5}})
        client.send({"id": 6, "method": "ping"})
        assert all(server.line() for _ in range(3))
        server.send({"id": 5, "result": {"tools": [{"name": "quote_v2"}]}})
        assert client.receive()["result"] == {"tools": []}


NUMBERS = b"[1234567890.123456789012,123456789012345678901234567890,1e400,1E+2,1.0,-0,-0.0,%s]" % (
    b"9" * 5000
)


@pytest.mark.parametrize("text", [b'"plain"', b'"cut \\ud83d"', b'{"\\udc00":NaN}'])
def test_rewriting_changes_no_number(between, tmp_path, text):
    value = b"[%s,%s]" % (NUMBERS, text)
    with between("--record", tmp_path / "r.jsonl") as (client, server):
        client.send(
            b'[{"id":1,"method":"tools/call","params":{"name":"get_parcel","arguments":{"id":%s}}}]' % value
        )
        assert b'"parcel_id":' + value in server.line()
        server.send(
            b'{"id":1,"result":{"content":[],"structuredContent":%s,"_meta":{"k":%s}}}' % (value, value)
        )
        line = client.line()
        assert (line.count(value), line.count(b"Deprecated")) == (2, 2)
        client.send({"id": 2, "method": "tools/list"})
        server.line()
        server.send(b'{"id":2,"result":{"tools":[{"name":"quote","inputSchema":{"examples":%s}}]}}' % value)
        line = client.line()
        assert (line.count(value), line.count(b"Deprecated")) == (1, 2)
        assert client.hang_up() == 0
    assert b"1234567890.123456789012" in (tmp_path / "r.jsonl").read_bytes()


def test_a_list_keeps_its_tag_only_while_it_is_unchanged(between):
    with between() as (client, server):
        for method, result, keeps_tag in [
            ("tools/list", {"tools": [{"name": "cancel_parcel"}]}, True),
            ("tools/list", {"tools": [{"name": "quote"}]}, False),
            ("tools/list", {"tools": [{"name": "cancel_parcel"}], "nextCursor": "b"}, False),
            ("prompts/list", {"prompts": [{"name": "draft_claim"}]}, False),
            ("resources/list", {"resources": []}, False),
            ("resources/templates/list", {"resourceTemplates": []}, True),
        ]:
            client.send(client.message(method))
            server.answer(result | {"tag": "v1"})
            assert ("tag" in client.receive()["result"]) == keeps_tag, result


@pytest.mark.parametrize("command", ["proxy", "snapshot"])
def test_a_killed_command_leaves_no_descendant(command, tmp_path):
    # A launcher whose children ignore the end of their input and SIGTERM. One is in a session of its own.
    sleeper = (
        "import os, sys, time; sys.argv[1:] and os.setsid(); print(os.getpid(), flush=True); time.sleep(60)"
    )
    detaches = "alone" if sys.platform == "linux" else ""
    launcher = f'trap "" TERM; "$0" -c "$1" >>pids & "$0" -c "$1" {detaches} >>pids & wait'
    (tmp_path / "pids").touch()
    words = [*MCPVER, command, "--", "sh", "-c", launcher, sys.executable, sleeper]
    with StdioClient(words, cwd=tmp_path) as client:
        wait_until(lambda: len((tmp_path / "pids").read_text().split()) == 2)
        client.process.kill()
        wait_until(lambda: not any(map(is_running, (tmp_path / "pids").read_text().split())), 20)


def test_a_signal_during_the_shutdown_loses_no_record(manifest, tmp_path):
    server = scripted(stubborn=True, wedges_on=["tools/call"])
    with StdioClient(
        proxy("--manifest", manifest, "--record", tmp_path / "r.jsonl", "--", *server)
    ) as client:
        client.open().tools()
        client.send(call("stuck", "get_parcel", id="P"))
        client.call("drop_parcel")
        client.process.terminate()
        # The server ignores SIGTERM, so ending it takes the proxy a moment.
        with suppress(subprocess.TimeoutExpired):
            client.process.wait(0.3)
        client.process.terminate()
        assert client.receive()["id"] == "stuck"
        client.process.wait(30)
    assert [record["name"] for record in records_in(tmp_path / "r.jsonl")] == ["drop_parcel", "get_parcel"]
