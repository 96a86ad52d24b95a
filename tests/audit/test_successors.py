"""Successors that are not one to one, and names that still lead to a tool."""

import json

import pytest
from helpers.build import STRING, record, tool
from helpers.desk import FIND, REFUND, REFUND_ORDER, Desk

SETTINGS = ".claude/settings.json"
EXECUTE = tool(
    "execute_tool", "Run a tool by its name.", record("name", name=STRING, arguments={"type": "object"})
)
DELETE_NOTE = tool("delete_note", "Delete a note.", record("id", id=STRING))


def rules(*names):
    return [f"mcp__shop__{name}" for name in names]


def permit(desk, **lists):
    desk.write(SETTINGS, {"permissions": {key: rules(*names) for key, names in lists.items()}})


def listed(desk, key):
    return sorted(json.loads(desk.read(SETTINGS))["permissions"][key])


def with_actions(name, *actions):
    return tool(name, f"{', '.join(actions)} notes.", record("action", action={"enum": actions}, id=STRING))


def test_parts_that_keep_the_selector_get_the_restriction(tmp_path):
    parts = [with_actions("note_read", "get", "list"), with_actions("note_write", "create", "delete")]
    desk = Desk(tmp_path, [with_actions("note_crud", "get", "list", "create", "delete")], parts)
    permit(desk, deny=["note_crud"])
    report = desk.report("--fix")
    assert (report["findings"], len(report["manual_checks"])) == ([], 2)
    assert listed(desk, "deny") == rules("note_crud", "note_read", "note_write")


def test_a_guessed_part_of_a_tool_that_stays(tmp_path):
    old, new = (
        with_actions("manage_note", "get", "list", "delete"),
        with_actions("manage_note", "get", "list"),
    )
    desk = Desk(tmp_path, [old], [new, DELETE_NOTE])
    permit(desk, deny=["manage_note"])
    assert (desk.stale("--fix"), listed(desk, "deny")) == ([], rules("delete_note", "manage_note"))
    # The old tool no longer deletes, so it gets past no rule on the part.
    permit(desk, deny=["delete_note"])
    assert desk.stale() == []


@pytest.mark.parametrize("stays", [False, True])
def test_a_split_that_only_the_description_shows(tmp_path, stays):
    old = tool("note", "Archive or delete a note.", record("id", id=STRING, permanent={"type": "boolean"}))
    other = tool("note" if stays else "archive_note", "Archive a note.", record("id", id=STRING))
    unrelated = tool("create_note", "Create a note.", record("id", id=STRING))
    desk = Desk(tmp_path, [old], [other, DELETE_NOTE, unrelated])
    permit(desk, deny=["note"])
    assert desk.stale("--fix") == []
    assert listed(desk, "deny") == sorted(set(rules("note", "delete_note", other["name"])))


def test_a_part_that_goes_to_an_existing_tool_is_left_to_a_person(tmp_path):
    get = tool("get_note", "Get a note.", record("id", id=STRING))
    desk = Desk(tmp_path, [with_actions("manage_note", "get", "delete"), get], [get, DELETE_NOTE])
    desk.declare(
        *(
            {"from": "manage_note", "to": f"{a}_note", "when": {"action": a}, "mode": "error"}
            for a in ("get", "delete")
        )
    )
    permit(desk, deny=["manage_note"])
    [finding] = desk.report("--fix")["findings"]
    assert (finding["effect"], finding["successor"]) == ("fails-open", "get_note")
    assert listed(desk, "deny") == rules("delete_note", "manage_note")


def test_a_denied_tool_that_merged_into_a_kept_one_fails_open(tmp_path):
    old, new = (
        with_actions("manage_note", "get", "list"),
        with_actions("manage_note", "get", "list", "delete"),
    )
    desk = Desk(tmp_path, [old, DELETE_NOTE], [new])
    permit(desk, deny=["delete_note"])
    assert desk.stale() == [("fails-open", "mcp__shop__delete_note")]


@pytest.mark.parametrize(
    "old",
    [[DELETE_NOTE], [DELETE_NOTE, EXECUTE], None],
    ids=["new dispatcher", "kept dispatcher", "no old version"],
)
def test_a_denied_tool_that_a_dispatcher_may_run_fails_open(tmp_path, old):
    desk = Desk(tmp_path, old and [FIND, *old], [FIND, EXECUTE])
    permit(desk, deny=["delete_note"])
    [finding] = desk.report("--fix")["findings"]
    assert (finding["effect"], "execute_tool" in finding["message"]) == ("fails-open", True)
    permit(desk, deny=["delete_note", "execute_tool"])
    assert desk.stale() == []


@pytest.mark.parametrize("takeover", ["guessed", "deprecated"])
def test_no_grant_for_a_tool_that_took_over_a_denied_one(tmp_path, takeover):
    update = tool("update_note", "Update a note.", record("id", id=STRING))
    new = (
        with_actions("note_write", "update", "delete")
        if takeover == "guessed"
        else {**update, "name": "note_write"}
    )
    desk = Desk(tmp_path, [update, DELETE_NOTE], [new])
    deprecated = [{"tool": "delete_note", "replacement": "note_write"}] if takeover == "deprecated" else []
    desk.declare(("update_note", "note_write"), deprecate=deprecated)
    config = '[mcp_servers.shop]\nenabled_tools = ["update_note"]\n'
    desk.write(".codex/config.toml", config)
    permit(desk, allow=["update_note"], deny=["delete_note"])
    desk.report("--fix", "--grants")
    assert (listed(desk, "allow"), desk.read(".codex/config.toml")) == (rules("update_note"), config)


@pytest.mark.parametrize(
    ("entry", "gets_past"),
    [({"mode": "forward"}, True), ({"mode": "error"}, False), ({"mode": "forward", "retired": True}, False)],
)
def test_an_unlisted_alias_gets_past_a_rule_on_the_new_name(tmp_path, entry, gets_past):
    desk = Desk(tmp_path, None, [FIND, REFUND_ORDER])
    desk.declare({"from": "refund", "to": "refund_order", **entry})
    permit(desk, allow=["*"], deny=["refund_order"])
    assert desk.stale() == ([("fails-open", "mcp__shop__refund_order")] if gets_past else [])
    assert desk.stale("--fix") == []
    assert ("mcp__shop__refund" in listed(desk, "deny")) == gets_past


def test_an_unlisted_alias_needs_no_grant(tmp_path):
    desk = Desk(tmp_path, None, [REFUND_ORDER])
    desk.declare({"from": "refund", "to": "refund_order", "mode": "forward"})
    permit(desk, allow=["refund_order"])
    assert desk.stale() == []


@pytest.mark.parametrize(
    ("names", "is_reported"),
    [
        (["refund", "refund_order"], False),
        (["give_refund", "refund", "refund_order", "find"], False),
        (["remove_note", "find", "delete_note"], False),
        (["cancel_note", "delete_note"], False),
        (["order_refund", "delete_order_note"], True),
        (["refund", "find"], True),
        (["create_note", "delete_note"], True),
        (["launch_rocket", "refund_order"], True),
    ],
)
def test_an_old_name_beside_its_successor_needs_no_old_version(tmp_path, names, is_reported):
    desk = Desk(tmp_path, None, [FIND, REFUND_ORDER, DELETE_NOTE, tool("delete_order_note", "")])
    permit(desk, deny=names)
    findings = desk.report()["findings"]
    assert [finding["name"] for finding in findings] == (names[:1] if is_reported else [])
    assert not any("delete it" in finding["remedy"] for finding in findings)


def test_a_restriction_on_a_removed_tool_points_at_the_new_tools(tmp_path):
    desk = Desk(tmp_path, [FIND, REFUND], [FIND, DELETE_NOTE])
    permit(desk, deny=["refund"])
    [finding] = desk.report()["findings"]
    assert (finding["effect"], "whether delete_note took its place" in finding["remedy"]) == ("dead", True)


@pytest.mark.parametrize("name", ["refund", "refund_order"])
def test_a_client_that_stops_asking_because_of_a_hint(tmp_path, name):
    harmless = {**REFUND, "name": name, "annotations": {"readOnlyHint": True}}
    desk = Desk(tmp_path, [REFUND], [harmless, FIND])
    desk.write(".codex/config.toml", '[mcp_servers.shop]\ncommand = "x"\n')
    [finding] = desk.report()["findings"]
    assert (finding["effect"], "changed its readOnlyHint" in finding["message"]) == ("fails-open", True)
    desk.write(
        ".codex/config.toml", '[mcp_servers.shop]\ncommand = "x"\ndefault_tools_approval_mode = "prompt"'
    )
    assert desk.stale() == []


@pytest.mark.parametrize(
    "announcement",
    [
        {"description": "Read a file. DEPRECATED: Use fetch instead."},
        {"_meta": {"deprecated": {"use": "fetch"}}},
    ],
)
def test_a_new_tool_that_a_deprecated_one_names_needs_its_restriction(tmp_path, announcement):
    old, replacement = tool("read_file", "Read a file."), tool("fetch", "Give some text.")
    desk = Desk(tmp_path, [old], [old | announcement, replacement])
    desk.write(".claude/settings.json", {"permissions": {"deny": ["mcp__shop__read_file"]}})
    assert desk.stale() == [("fails-open", "mcp__shop__read_file")]
