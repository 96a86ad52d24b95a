"""Each call is judged by a list that is current, and no call passes without one."""

import json
from types import SimpleNamespace

import pytest
from helpers.build import tool

from mcpver.protocol.meta_keys import PROTOCOL_VERSION

PAY = tool("pay", "Pay an amount in dollars.")
PAY_CENTS = tool("pay", "Pay an amount in cents.")


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(seconds=0)
    monkeypatch.setattr(
        "mcpver.lock.guard.caller_lists.time", SimpleNamespace(monotonic=lambda: clock.seconds)
    )
    return clock


@pytest.fixture
def guard(guarded, clock):
    return guarded([PAY], [PAY])


def call(key, name):
    return {"jsonrpc": "2.0", "id": key, "method": "tools/call", "params": {"name": name}}


def test_a_call_before_any_list_is_checked_by_one_list_in_the_callers_name(guard):
    meta = {PROTOCOL_VERSION: "2026-07-28"}
    for _ in range(3):
        guard.request("tools/call", name="pay", _meta=meta | {"progressToken": 1})
    assert len(guard.received) == 3
    assert guard.asked == [("tools/list", {"_meta": meta})]


def test_a_changed_tool_is_held_before_any_list(guard):
    guard.offer(PAY_CENTS)
    assert "is holding" in guard.outcome("pay")


def test_an_announced_change_counts_at_once(guard):
    assert guard.outcome("pay") == {}
    guard.offer(PAY_CENTS)
    guard.pass_to_client({"method": "notifications/tools/list_changed"})
    assert "is holding" in guard.outcome("pay")


@pytest.mark.parametrize(("ttl_ms", "seconds"), [(None, 2), (5_000, 5), (10**12, 30), (-1, 2), ("long", 2)])
def test_a_silent_change_is_found_when_the_list_is_stale(guard, clock, ttl_ms, seconds):
    guard.results["tools/list"]["ttlMs"] = ttl_ms
    guard.tools()
    guard.offer(PAY_CENTS)
    clock.seconds = seconds - 0.1
    assert guard.outcome("pay") == {}
    changes = guard.runtime.main.count_own_changes()
    clock.seconds = seconds
    assert "is holding" in guard.outcome("pay")
    assert guard.runtime.main.count_own_changes() == changes + 1


def test_a_slow_list_is_not_read_before_every_call(guard, clock):
    def list_slowly(_):
        clock.seconds += 0.5
        return {"tools": [PAY], "ttlMs": 0}

    guard.results["tools/list"] = list_slowly
    for _ in range(10):
        assert guard.outcome("pay") == {}
    assert len(guard.asked) == 2


@pytest.mark.parametrize(
    "result",
    [
        {"error": {"code": -32603, "message": "busy"}},
        {"error": {"code": -32601, "message": "Method not found"}},
        {"error": "busy"},
        {},
        {"tools": "pay"},
        {"tools": {"pay": PAY}},
        {"tools": [None, 7, [PAY], {"name": ["pay"]}, {}]},
        {"tools": [PAY], "nextCursor": "again"},
    ],
)
def test_no_call_passes_on_an_old_list_once_the_server_gives_no_good_one(guard, clock, result):
    assert guard.outcome("pay") == {}
    guard.results["tools/list"], clock.seconds = result, 60
    for _ in range(2):
        assert guard.outcome("pay").startswith("mcpver")
    assert guard.exchange("tools/list", {}).get("result", {"tools": []}) == {"tools": []}
    guard.offer(PAY)
    assert guard.outcome("pay") == {}


def test_each_call_of_a_batch_is_checked(guard):
    guard.offer(PAY, tool("wipe"))
    listing = {"jsonrpc": "2.0", "id": 3, "method": "tools/list"}
    routed = guard.route(json.dumps([call(1, "wipe"), call(2, "pay"), listing]))
    refusal, listed = map(json.loads, routed.answers)
    assert json.loads(routed.data) == [call(2, "pay")]
    assert refusal["result"]["isError"]
    assert listed["result"] == {"tools": [PAY]}


@pytest.mark.parametrize(
    "message",
    [
        '{"method":"tools/call","params":{"name":"wipe"}}',
        '{"id":1,"method":"tools/call","params":["wipe"]}',
        '{"id":1,"method":"tools/call","params":{"name":["wipe"]}}',
        '{"id":1,"method":"tools/call","params":{"name":"wipe","name":"pay"}}',
        '{"id":1,"method":"tools/call","params":{"name":"pay","Name":"wipe"}}',
        '{"id":1,"method":"Tools/Call","params":{"name":"wipe"}}',
        '{"id":1,"method":"tools/call","params":{"name":"Pay"}}',
        '[[{"id":1,"method":"tools/call","params":{"name":"wipe"}}]]',
    ],
)
def test_a_call_that_is_written_oddly_does_not_pass(guard, message):
    guard.offer(PAY, tool("wipe"))
    assert guard.route(message).data is None


def test_callers_over_http_each_get_their_own_list(guarded, clock):
    refund = tool("refund", "Give money back.")
    guard = guarded([PAY, refund], [PAY, refund])
    guard.peer.headers = {"authorization": "Bearer owner"}
    assert guard.outcome("refund") == {}
    guard.offer(PAY_CENTS)
    guard.peer.headers = {"authorization": "Bearer guest"}
    assert "no approved tool" in guard.outcome("refund")
    assert "is holding" in guard.outcome("pay")
    guard.peer.headers = {"authorization": "Bearer owner"}
    assert guard.outcome("pay") == {}


def test_a_header_cannot_name_another_tool_than_the_body(guard):
    guard.peer.headers = {"mcp-name": "wipe"}
    assert guard.exchange("tools/call", {"name": "pay"})["error"]["code"] == -32020
    assert guard.received == []
