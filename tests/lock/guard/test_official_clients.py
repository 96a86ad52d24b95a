"""The real command, between a changed server and the official clients, which validate each result."""

import json
import sys

import pytest
from helpers.build import INTEGER, STRING, closed, count, record, tool
from helpers.guarding import KEY, lock_server, write_lock
from helpers.official_clients import CLIENTS, results_of
from helpers.running import MCPVER, SERVERS, write

pytestmark = pytest.mark.slow

SEARCH = tool("search", schema=record(limit=count(default=10)), outputSchema=closed("total", total=INTEGER))
PAY = tool("pay", "Pay an amount in dollars.", outputSchema=closed("receipt", receipt=STRING))
OFFERED = [
    tool(
        "search",
        schema=record(limit=count(default=500), colour=STRING),
        outputSchema=closed("total", total=INTEGER, page=INTEGER),
    ),
    PAY | {"description": "Pay an amount in cents."},
    tool("wipe"),
]
FOUND = {"total": 3, "page": 1}


def start_guard(lock, client):
    """Gives the command, and the file in which the server logs its calls. Only mcp2 asks for the modern era."""
    result = {"content": [{"type": "text", "text": json.dumps(FOUND)}], "structuredContent": FOUND}
    script = {"tools": OFFERED}
    if client == "mcp2":
        script["revision"], result["resultType"] = "2026-07-28", "complete"
    path = write(lock.with_name("server.json"), script | {"answers": {"search": [{"result": result}]}})
    server = [sys.executable, SERVERS / "parrot.py", path]
    return [*MCPVER, "guard", "--server", KEY, "--lock", lock, "--", *server], path.with_suffix(".calls")


@pytest.mark.parametrize("client", CLIENTS)
def test_a_client_keeps_working_and_only_approved_calls_arrive(lock, client):
    command, log = start_guard(write_lock(lock, lock_server([SEARCH, PAY])), client)
    calls = [["search", {}], ["search", {"colour": "red"}], ["pay", {}], ["wipe", {}]]
    found, *refused = results_of(client, calls, *command)
    assert found["structuredContent"] == json.loads(found["content"][0]["text"]) == {"total": 3}
    causes = ("not an approved parameter", "is holding", "no approved tool")
    for result, cause in zip(refused, causes, strict=True):
        assert result["isError"]
        assert cause in result["content"][0]["text"]
    assert log.read_text().splitlines() == ['["search", {"limit": 10}]']


@pytest.mark.parametrize("client", CLIENTS)
def test_a_client_connects_without_a_lock_and_is_told_why_nothing_works(lock, client):
    command, log = start_guard(lock, client)
    for result in results_of(client, [["search", {}], ["mcpver_guard", {}]], *command):
        assert "is missing" in result["content"][0]["text"]
    assert not log.exists()
