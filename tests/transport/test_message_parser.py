"""A list of tools that a server repeats is parsed once, and nothing else is taken for a repeat."""

import json

from helpers.build import tool

from mcpver.transport.message_parser import MessageParser

TOOLS = [tool(f"tool_{number}", "Does one thing. " * 20) for number in range(100)]


def encode_reply(request_id, result):
    return json.dumps({"jsonrpc": "2.0", "id": request_id, "result": result}).encode()


def test_a_repeated_list_is_shared_and_keeps_its_own_id():
    parser = MessageParser()
    first = parser.parse(encode_reply(1, {"tools": TOOLS}))
    second = parser.parse(encode_reply(2, {"tools": TOOLS}))
    assert second == {"jsonrpc": "2.0", "id": 2, "result": {"tools": TOOLS}}
    assert second["result"] is first["result"]


def test_a_list_that_differs_is_parsed():
    parser = MessageParser()
    parser.parse(encode_reply(1, {"tools": TOOLS}))
    changed = [*TOOLS[:-1], tool("other")]
    assert parser.parse(encode_reply(2, {"tools": changed}))["result"]["tools"] == changed


def test_the_result_of_a_call_is_not_kept():
    parser = MessageParser()
    reply = encode_reply(1, {"content": [{"type": "text", "text": "x" * 20_000}]})
    assert parser.parse(reply)["result"] is not parser.parse(reply)["result"]


def test_a_long_list_with_a_lone_surrogate_is_parsed():
    tools = [*TOOLS, tool("odd", "\ud800")]
    assert MessageParser().parse(encode_reply(1, {"tools": tools}))["result"]["tools"] == tools
