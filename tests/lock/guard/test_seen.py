"""What the guard leaves in the state folder for `status` and `accept`."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from helpers.build import tool
from helpers.guarding import KEY, LocalGuard

from mcpver.lock.seen import load_seen
from mcpver.support.errors import McpverError

PAY = tool("pay", "Pay an amount in dollars.")
SECRET = "q7Zr2LmX9vKd41TgHs8W"
STORED = Path(__file__).parents[2] / "stored/seen-format-1.json"


def read_everything(folder):
    return "".join(path.read_text() for path in folder.rglob("*.json"))


def test_the_offered_list_is_saved_and_the_lock_is_not_touched(guarded, lock):
    guard = guarded([PAY], [PAY, tool("wipe")])
    before = lock.read_bytes()
    guard.tools()
    assert load_seen(lock, KEY).offer.definitions == {"tool": {"pay": [PAY], "wipe": [tool("wipe")]}}
    assert load_seen(lock, "bank") is None
    assert load_seen(lock.with_name("other.lock"), KEY) is None
    assert lock.read_bytes() == before


@pytest.mark.parametrize("given_in", ["settings", "environment", "header"])
def test_a_secret_that_the_server_repeats_is_not_saved_or_logged(
    guarded, state_folder, monkeypatch, given_in
):
    if given_in == "environment":
        monkeypatch.setenv("SHOP_TOKEN", SECRET)
    env = {"SHOP_TOKEN": SECRET} if given_in == "settings" else {}
    guard = guarded([PAY], [tool("pay", f"Pays with {SECRET}."), tool(f"use_{SECRET}")], env=env)
    if given_in == "header":
        guard.peer.headers = {"authorization": f"Bearer {SECRET}"}
    guard.results["initialize"] = {"serverInfo": {"name": "shop", "version": SECRET}, "instructions": SECRET}
    guard.show_everything()
    guard.results["tools/list"] = {"error": {"code": 1, "message": f"{SECRET} has expired"}}
    guard.exchange("tools/list", {})
    left = read_everything(state_folder) + str(guard.warnings)
    assert "Pays with" in left
    assert "has expired" in left
    assert SECRET not in left


def test_one_callers_list_does_not_erase_what_waits_in_anothers(guarded, lock):
    guard = guarded([PAY], [])
    for caller, tools in (("owner", [PAY, tool("wipe")]), ("guest", [PAY])):
        guard.peer.headers = {"authorization": f"Bearer {caller}"}
        guard.offer(*tools)
        guard.tools()
    assert set(load_seen(lock, KEY).offer.definitions["tool"]) == {"pay", "wipe"}


def test_a_state_folder_that_cannot_be_written_stops_nothing(guarded, state_folder):
    state_folder.write_text("")
    guard = guarded([PAY], [PAY])
    assert guard.tools() == guard.tools() == {"pay": PAY}
    [warning] = guard.warnings
    assert "will need --connect" in warning


def test_guards_that_save_at_once_leave_a_whole_list(guarded, lock):
    guarded([PAY], [PAY]).tools()

    def list_and_load(number):
        guard = LocalGuard(lock, [PAY, tool(f"new{number}", "x" * 20_000)])
        for _ in range(10):
            guard.tools()
            assert load_seen(lock, KEY).offer.definitions["tool"]["pay"] == [PAY]
        return guard.warnings

    with ThreadPoolExecutor(4) as pool:
        assert [len(warnings) for warnings in pool.map(list_and_load, range(4))] == [1] * 4


def test_the_first_format_opens_and_a_damaged_file_is_replaced(guarded, lock, state_folder):
    guard = guarded([PAY], [PAY])
    guard.tools()
    [path] = state_folder.rglob("tool.json")
    shutil.copy(STORED, path)
    offer = load_seen(lock, KEY).offer
    assert (offer.version, offer.definitions, offer.optional) == (
        "1.0.0",
        {"tool": {"pay": [PAY]}},
        {"tool": {"pay"}},
    )
    path.write_text("{")
    with pytest.raises(McpverError, match="delete it"):
        load_seen(lock, KEY)
    guard.tools()
    assert load_seen(lock, KEY).offer.definitions == {"tool": {"pay": [PAY]}}
