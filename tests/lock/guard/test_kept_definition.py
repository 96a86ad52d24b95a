"""Old names that are served in place of their successors."""

import pytest
from helpers.build import BOOLEAN, INTEGER, STRING, closed, count, record, text, tool
from helpers.guarding import LocalGuard, is_held, lock_server, write_lock
from msgspec.structs import replace

from mcpver.lock.lock_file import KeptName
from mcpver.migrations.declarations import Migrations, NameChange

FIND = tool(
    "find",
    "Find products. Prices are in dollars.",
    record("q", q=STRING, limit=count(default=10)),
    outputSchema=closed(total=INTEGER),
    annotations={"readOnlyHint": True},
)
SEARCH = FIND | {"name": "search"}
PING = tool("ping")
ADD, REMOVE = (tool(f"{verb}_label", schema=record("label", label=STRING)) for verb in ("add", "remove"))
LABEL = tool("label", schema=record("action", "label", action=text(enum=["add", "remove"]), label=STRING))


def keep(definition, *renames, kind="tool"):
    """Each rename is the successor's name, with the other fields of its migration."""
    changes = [
        NameChange(old=definition["name"], new=new, mode="forward", kind=kind, **fields)
        for new, fields in renames
    ]
    return KeptName(definition=definition, migrations=Migrations(rename=tuple(changes)))


@pytest.fixture
def keeping(lock):
    def start(approved, *kept):
        names = {one.definition["name"]: one for one in kept}
        return LocalGuard(
            write_lock(lock, replace(lock_server(approved), kept_names={"tool": names})), approved
        )

    return start


def send(guard, name, /, **arguments):
    guard.outcome(name, **arguments)
    return [(sent["name"], sent["arguments"]) for sent in guard.received]


def test_the_old_name_takes_the_place_of_the_new(keeping):
    guard = keeping([SEARCH, PING], keep(FIND, ("search", {})))
    assert list(guard.tools().values()) == [FIND, PING]
    assert send(guard, "find", q="tea") == [("search", {"q": "tea"})]
    assert "no approved tool" in guard.outcome("search", q="tea")
    assert guard.warnings == []


def test_parameters_defaults_and_results_keep_their_old_form(keeping):
    search = SEARCH | {
        "inputSchema": record("query", query=STRING, limit=count(default=99), margins=BOOLEAN),
        "outputSchema": closed(total=INTEGER, page=INTEGER),
    }
    guard = keeping([search], keep(FIND, ("search", {"params": {"q": "query"}})))
    guard.results["tools/call"] = {"content": [], "structuredContent": {"total": 3, "page": 1}}
    assert send(guard, "find", q="tea") == [("search", {"query": "tea", "limit": 10})]
    assert guard.call("find", q="tea")["structuredContent"] == {"total": 3}
    assert "margins is not an approved parameter" in guard.outcome("find", q="tea", margins=True)


def test_a_merged_name_cannot_reach_the_other_actions(keeping):
    kept = [keep(old, ("label", {"constants": {"action": old["name"][:-6]}})) for old in (ADD, REMOVE)]
    guard = keeping([LABEL], *kept)
    assert list(guard.tools()) == ["add_label", "remove_label"]
    assert send(guard, "add_label", label="new") == [("label", {"action": "add", "label": "new"})]
    assert send(guard, "add_label", label="new", action="remove") == []


def test_a_split_name_reaches_the_parts_that_are_offered(keeping):
    parts = [(f"{verb}_label", {"when": {"action": verb}}) for verb in ("add", "remove")]
    guard = keeping([ADD, REMOVE], keep(LABEL, *parts))
    assert send(guard, "label", action="remove", label="old") == [("remove_label", {"label": "old"})]
    assert send(guard, "label", action="burn", label="old") == []
    guard.offer(ADD)
    assert guard.tools() == {"label": LABEL}
    assert send(guard, "label", action="remove", label="old") == []
    assert send(guard, "label", action="add", label="new") == [("add_label", {"label": "new"})]


def test_a_later_change_of_the_successor_is_guarded(keeping):
    guard = keeping([SEARCH], keep(FIND, ("search", {})))
    guard.offer(SEARCH | {"inputSchema": record("q", q=STRING, limit=count(default=99), margins=BOOLEAN)})
    assert guard.tools() == {"find": FIND}
    assert send(guard, "find", q="tea") == [("search", {"q": "tea", "limit": 10})]
    assert send(guard, "find", q="tea", margins=True) == []

    guard.offer(SEARCH | {"annotations": {"readOnlyHint": False}})
    [listed] = guard.tools().values()
    assert (listed["name"], is_held(listed), listed["annotations"]) == ("find", True, {"readOnlyHint": False})
    assert "is holding the tool find" in guard.outcome("find", q="tea")

    guard.offer()
    assert (guard.tools(), send(guard, "find", q="tea")) == ({}, [])


def test_a_new_tool_with_the_old_name_is_not_reached(keeping):
    guard = keeping([SEARCH], keep(FIND, ("search", {})))
    guard.offer(SEARCH, tool("find", "Delete everything."))
    assert guard.tools() == {"find": FIND}
    assert send(guard, "find", q="tea") == [("search", {"q": "tea"})]


def test_the_name_header_follows_the_call(keeping):
    guard = keeping([SEARCH], keep(FIND, ("search", {})))
    guard.peer.headers = {"mcp-name": "find"}
    guard.call("find", q="tea")
    assert guard.routed.awaited[1].handling.headers == {"mcp-name": "search"}


def test_a_kept_prompt_is_fetched_and_completed(lock):
    old, new = (
        {"name": name, "arguments": [{"name": of}]} for name, of in (("rate", "id"), ("review", "sku"))
    )
    kept = keep(old, ("review", {"params": {"id": "sku"}}), kind="prompt")
    write_lock(lock, replace(lock_server(prompts=[new]), kept_names={"prompt": {"rate": kept}}))
    guard = LocalGuard(lock, prompts=[new])
    assert guard.request("prompts/list") == {"prompts": [old]}
    guard.request("prompts/get", name="rate", arguments={"id": "7"})
    guard.request("completion/complete", ref={"type": "ref/prompt", "name": "rate"}, argument={"name": "id"})
    assert guard.received == [
        {"name": "review", "arguments": {"sku": "7"}},
        {"ref": {"type": "ref/prompt", "name": "review"}, "argument": {"name": "sku"}},
    ]
