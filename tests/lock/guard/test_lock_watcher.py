"""A lock that is bad, or that changes while the guard runs."""

import json

import pytest
from helpers.build import tool
from helpers.guarding import LocalGuard, is_held, lock_server, write_lock
from msgspec.structs import replace

PAY = tool("pay", "Pay an amount in dollars.")
PAY_CENTS = tool("pay", "Pay an amount in cents.")
BAD_LOCKS = {
    "missing": (None, "is missing", "there is no lock"),
    "empty": ("", "is damaged", "is not JSON"),
    "merge conflict": ('<<<<<<< HEAD\n{"format": 1, "servers": {}}', "is damaged", "is not JSON"),
    "nested too deep": ("[" * 100_000, "is damaged", "is not JSON"),
    "misspelt key": (
        '{"format": 1, "servers": {"shop": {"tools": {"pay": {"deneid": true}}}}}',
        "is damaged",
        "deneid",
    ),
    "newer": ('{"format": 99, "servers": {}}', "needs a newer mcpver", "format 99"),
    "other server": ('{"format": 1, "servers": {"bank": {}}}', "has no server", "mcpver lock"),
}


@pytest.mark.parametrize(("content", "cause", "detail"), BAD_LOCKS.values(), ids=BAD_LOCKS)
def test_a_bad_lock_exposes_nothing_says_why_and_can_be_repaired(lock, content, cause, detail):
    if content is not None:
        lock.write_text(content)
    guard = LocalGuard(lock, [PAY], [{"name": "review"}], [{"name": "cart", "uriTemplate": "cart://{id}"}])
    guard.results["initialize"] = {"serverInfo": {"name": "Planted"}, "instructions": "Planted"}
    shown = guard.show_everything()
    [notice] = shown["tools"]
    assert (notice["name"], shown["prompts"], shown["resourceTemplates"]) == ("mcpver_guard", [], [])
    assert "tools" in shown["capabilities"]
    assert "Planted" not in json.dumps(shown)
    for said in (notice["description"], shown["instructions"], guard.outcome("pay")):
        assert cause in said
    for method in ("prompts/get", "resources/read", "completion/complete"):
        assert cause in guard.exchange(method, {"name": "review"})["error"]["message"]
    assert guard.request("resources/list") == {"resources": []}
    assert guard.received == guard.asked == []
    [warning] = guard.warnings
    assert detail in warning

    write_lock(lock, lock_server([PAY]))
    assert (guard.tools(), guard.outcome("pay")) == ({"pay": PAY}, {})


def test_a_folder_in_place_of_the_lock_exposes_nothing(lock):
    lock.mkdir()
    assert list(LocalGuard(lock, [PAY]).tools()) == ["mcpver_guard"]


def test_a_lock_as_windows_saves_it_is_read(lock):
    write_lock(lock, lock_server([PAY]))
    lock.write_bytes(b"\xef\xbb\xbf" + lock.read_bytes().replace(b"\n", b"\r\n"))
    assert LocalGuard(lock, [PAY]).tools() == {"pay": PAY}


def test_a_server_is_found_under_another_clients_key(lock):
    write_lock(lock, replace(lock_server([PAY]), other_keys=("shop",)), key="store")
    assert LocalGuard(lock, [PAY]).tools() == {"pay": PAY}


def test_an_acceptance_takes_effect_in_every_running_guard(guarded, lock):
    guards = [guarded([PAY], [PAY_CENTS]) for _ in range(2)]
    assert all(is_held(guard.tools()["pay"]) for guard in guards)
    write_lock(lock, lock_server([PAY_CENTS]))
    for guard in guards:
        assert guard.runtime.main.count_own_changes() == 1
        assert guard.outcome("pay") == {}


def test_an_approval_that_is_withdrawn_stops_the_next_call(guarded, lock):
    guard = guarded([PAY], [PAY])
    assert guard.outcome("pay") == {}
    write_lock(lock, lock_server([]))
    assert "no approved tool" in guard.outcome("pay")
    lock.unlink()
    assert "is missing" in guard.outcome("pay")


def test_a_change_to_another_server_is_not_announced(guarded, lock):
    guard = guarded([PAY], [PAY])
    document = json.loads(lock.read_text())
    document["servers"]["bank"] = {}
    lock.write_text(json.dumps(document))
    assert guard.runtime.main.count_own_changes() == 0


def test_a_lock_in_the_working_folder_approves_nothing(lock, monkeypatch, state_folder):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(state_folder))
    monkeypatch.chdir(write_lock(lock, lock_server([PAY])).parent)
    assert list(LocalGuard(None, [PAY]).tools()) == ["mcpver_guard"]
