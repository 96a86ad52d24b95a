"""Capture and comparison of what each kind of client gets: by protocol era, and by its capabilities."""

import json
import shlex
import sys

import pytest
from helpers.build import STRING, record, rules, tool
from helpers.project import GET, TRACK, Project
from helpers.replaying import jsonl, line, reader, text
from helpers.running import SERVERS, assert_refused, cli, scripted, write
from servers.scripted import MODERN, error

import mcpver
from mcpver.protocol.client_views import merge_views, split_views
from mcpver.protocol.contract import ClientKind
from mcpver.protocol.meta_keys import ADDED, remove_runtime_changes
from mcpver.sources import snapshots

A, B, C = tool("alpha", "Weigh a parcel."), tool("book", "Reserve a courier."), tool("cancel", "Stop it.")
STRICT_A = tool("alpha", "Weigh a parcel.", record("id", id=STRING))
ONE, TWO = {"tools": [A]}, {"tools": [A, B]}
GATED = {**ONE, "capable": TWO}
LATE = {**ONE, "late": [B], "capabilities": {"tools": {"listChanged": True}}}
BROKEN_LIST = {"replies": {"tools/list": error(-32603, "cannot be expressed")}}


class Server:
    def __init__(self, folder):
        self.folder = folder
        self.command = [sys.executable, str(SERVERS / "by_client.py"), str(folder / "eras.json")]

    def serve(self, **eras):
        write(self.folder / "eras.json", eras)
        (self.folder / "eras.starts").unlink(missing_ok=True)
        return self.command

    @property
    def starts(self):
        return len((self.folder / "eras.starts").read_text().split())

    def save(self, **eras):
        path = self.folder / "old.json"
        path.write_bytes(snapshots.dump(mcpver.capture(self.serve(**eras))))
        return path

    def diff(self, old, **eras):
        """The rule, the name and the message of each finding."""
        result = cli("diff", old, "--format", "json", "--", *self.serve(**eras))
        assert result.returncode < 2, result.stderr
        return [(f["rule"], f["name"], f["message"]) for f in json.loads(result.stdout)["findings"]]


@pytest.fixture
def server(tmp_path):
    return Server(tmp_path)


def snapshot_without_views(script, revision):
    """As the first release of mcpver wrote it: one era, and no capabilities."""
    return {
        "format": 1,
        "serverInfo": {"name": "scripted", "version": "1"},
        "protocolVersion": revision,
        "clientCapabilities": {},
        "capabilities": script.get("capabilities", {"tools": {}}),
        "instructions": "",
        "tools": script["tools"],
    }


@pytest.mark.parametrize(
    ("new", "lost"),
    [
        ({"modern": ONE}, "legacy"),
        ({"modern": ONE, "legacy": BROKEN_LIST}, "legacy"),
        ({"modern": ONE, "legacy": {"dies_on": ["initialize"]}}, "legacy"),
        ({"legacy": ONE}, "modern"),
        ({"modern": BROKEN_LIST, "legacy": ONE}, "modern"),
    ],
)
def test_losing_an_era_is_breaking_and_gaining_one_is_compatible(server, new, lost):
    both, one = (mcpver.capture(server.serve(**eras)) for eras in ({"modern": ONE, "legacy": ONE}, new))
    [loss], [gain] = mcpver.compare(both, one).findings, mcpver.compare(one, both).findings
    assert (loss.rule, loss.level, lost in loss.message) == ("protocol-era-removed", "breaking", True)
    assert (gain.rule, gain.level, gain.bump) == ("protocol-era-added", "compatible", "minor")


def test_the_cause_of_a_failed_era_is_told(server):
    [warning] = mcpver.capture(server.serve(modern=ONE, legacy=BROKEN_LIST)).warnings
    assert "legacy clients" in warning
    assert "cannot be expressed" in warning


def test_a_gained_era_is_not_compared_with_the_other_one(server):
    found = server.diff(server.save(legacy=ONE), modern={"tools": [STRICT_A]}, legacy=ONE)
    assert [rule for rule, *_ in found] == ["protocol-era-added"]


@pytest.mark.parametrize(("era", "other"), [("legacy", "modern"), ("modern", "legacy")])
def test_a_change_in_one_era_is_found(server, era, other):
    old = server.save(modern=TWO, legacy=TWO)
    found = server.diff(old, **{era: {"tools": [STRICT_A]}, other: TWO})
    assert [name for _, name, _ in found] == ["alpha", "book"]
    assert found[1] == ("tool-removed", "book", f"tool removed (only for {era} clients)")


def test_a_change_for_everyone_is_told_once_and_needs_its_own_sign_off(server):
    old = server.save(modern=TWO, legacy=TWO)
    [partial], [whole] = (
        mcpver.compare(old, server.serve(modern=modern, legacy=ONE)).findings for modern in (TWO, ONE)
    )
    assert whole.message == "tool removed"
    assert partial.fingerprint != whole.fingerprint


@pytest.mark.parametrize("era", ["legacy", "modern"])
def test_tools_that_need_a_capability(server, era):
    old = server.save(**{era: GATED})
    assert list(mcpver.capture(old).callables("tool")) == ["alpha", "book"]
    assert server.diff(old, **{era: GATED}) == []
    assert server.diff(old, **{era: ONE}) == [
        ("tool-removed", "book", "tool removed (only for clients with capabilities)")
    ]
    assert server.diff(server.save(**{era: TWO}), **{era: GATED}) == [
        ("tool-removed", "book", "tool removed (only for clients without capabilities)")
    ]


def test_a_first_tool_for_capable_clients_alone_is_seen(server):
    assert server.diff(server.save(legacy=ONE), legacy=GATED) == [
        ("tool-added", "book", "tool added (only for clients with capabilities)")
    ]


def test_a_server_that_starts_to_refuse_capabilities(server):
    refusing = {**ONE, "capable": {"replies": {"initialize": error(-32603, "unknown field")}}}
    comparison = mcpver.compare(server.save(legacy=ONE), server.serve(legacy=refusing))
    assert (rules(comparison), comparison.fails()) == (["client-no-longer-served"], True)
    assert server.diff(server.save(legacy=refusing), legacy=refusing) == []


def test_tools_that_are_registered_just_after_the_handshake(server):
    old = server.save(legacy=LATE)
    assert list(mcpver.capture(old).callables("tool")) == ["alpha", "book"]
    assert server.diff(old, legacy=LATE) == []
    assert server.diff(old, legacy={**LATE, "late": []}) == [("tool-removed", "book", "tool removed")]


@pytest.mark.parametrize(
    ("eras", "revision"),
    [
        ({"legacy": GATED}, "2025-11-25"),
        ({"legacy": LATE}, "2025-11-25"),
        ({"modern": GATED}, MODERN),
        ({"modern": ONE, "legacy": {"tools": [STRICT_A, B]}}, MODERN),
    ],
)
def test_a_release_without_views_shows_only_real_changes(server, eras, revision):
    project = Project(server.folder)
    project.ok("init", "--version", "1.0.0", "--", *server.serve(**eras))
    era, script = next(iter(eras.items()))
    write(project.folder / "contracts/1.0.0.json", snapshot_without_views(script, revision))
    assert project.json("check")["findings"] == []
    server.serve(**{**eras, era: {**script, "tools": [C], "capable": {"tools": [B, C]}}})
    found = {(f["rule"], f["name"]) for f in project.json("check")["findings"] if f["kind"] == "tool"}
    assert found == {("tool-removed", "alpha"), ("tool-added", "cancel")}


def test_a_snapshot_without_views_still_shows_the_loss_of_its_own_era(server):
    old = write(server.folder / "old.json", snapshot_without_views(ONE, "2025-11-25"))
    assert [rule for rule, *_ in server.diff(old, modern=ONE)] == ["protocol-era-removed"]


@pytest.mark.parametrize("saved", [ONE, TWO])
def test_a_list_that_any_client_saved_is_no_change(server, saved):
    assert server.diff(write(server.folder / "old.json", saved), legacy=GATED) == []


@pytest.mark.parametrize(
    ("eras", "starts"), [({"legacy": TWO}, 2), ({"modern": TWO, "legacy": TWO}, 2), ({"modern": TWO}, 2)]
)
def test_a_diff_starts_the_server_no_more_often_than_it_must(server, eras, starts):
    assert server.diff(server.save(**eras), **eras) == []
    assert server.starts == starts


def test_what_a_runtime_added_is_taken_out_of_every_view(server):
    def served_by_a_runtime(script, own):
        added = {"resources": {}, "experimental": {ADDED: {"resources": True, "experimental": True}}}
        alias = tool("old_alpha", _meta={ADDED: True})
        return {"tools": [*script["tools"], alias], "capabilities": own | added}

    own = {"modern": {"tools": {}}, "legacy": {"tools": {"listChanged": False}}}
    plain = mcpver.capture(server.serve(**{era: {**ONE, "capabilities": own[era]} for era in own}))
    marked = mcpver.capture(server.serve(**{era: served_by_a_runtime(ONE, own[era]) for era in own}))
    assert snapshots.dump(remove_runtime_changes(marked)) == snapshots.dump(plain)


def test_views_are_stored_whole_and_in_one_way(server):
    eras = {"modern": GATED, "legacy": {"tools": [STRICT_A, C], "capable": BROKEN_LIST}}
    stored = server.save(**eras).read_bytes()
    assert server.save(**eras).read_bytes() == stored
    contract = snapshots.load(stored, "")
    views = split_views(contract)
    assert {client: view and list(view.tools) for client, view in views.items()} == {
        ClientKind("modern", False): [A],
        ClientKind("modern", True): [A, B],
        ClientKind("legacy", False): [STRICT_A, C],
        ClientKind("legacy", True): None,
    }
    assert snapshots.dump(contract) == snapshots.dump(merge_views(views)) == stored


@pytest.mark.parametrize(
    "views", [7, [{"era": "next"}], [{"era": "legacy", "capable": True, "refused": True}]]
)
def test_damaged_views_are_refused(tmp_path, views):
    assert_refused(
        cli("snapshot", write(tmp_path / "s.json", {"format": 1, **ONE, "views": views})), '"views"'
    )


@pytest.mark.parametrize("eras", [{"legacy": "gated"}, {"modern": "plain", "legacy": "gated"}])
def test_replay_calls_tools_that_need_a_capability(server, eras):
    scripts = {"plain": ONE, "gated": {**ONE, "capable": {"tools": [A, reader("rates"), reader("confirm")]}}}
    command = server.serve(**{era: scripts[name] for era, name in eras.items()})
    calls = jsonl(server.folder / "calls.jsonl", line("rates", {}, text("rates")), line("confirm"))
    result = cli(
        "replay", "--transcripts", calls, "--format", "json", "--server", f"cmd:{shlex.join(command)}"
    )
    report = json.loads(result.stdout)
    assert report["findings"] == []
    # Nobody was there to confirm, so that result says nothing about the server.
    assert [entry["name"] for entry in report["inconclusive"]] == ["confirm"]


def test_a_non_object_result_is_a_fault_only_for_legacy_clients(server):
    listing = {"tools": [A, tool("book", outputSchema={"type": "array", "items": STRING})]}
    found = server.diff(server.save(modern=ONE, legacy=ONE), modern=listing, legacy=listing)
    assert [(rule, "only for legacy clients" in message) for rule, _, message in found] == [
        ("client-refuses-list", True),
        ("tool-added", False),
    ]


@pytest.mark.parametrize(
    ("key", "entry"), [("tools", A), ("prompts", {"name": "p"}), ("resources", {"uri": "a://b", "name": "b"})]
)
def test_a_list_that_is_no_longer_declared_is_breaking(tmp_path, key, entry):
    old, new = ({"tools": [A], key: [entry], "capabilities": declared} for declared in ({key: {}}, {}))
    comparison = mcpver.compare(write(tmp_path / "old.json", old), write(tmp_path / "new.json", new))
    assert (rules(comparison), comparison.fails()) == (["list-capability-removed"], True)
    assert mcpver.compare(scripted(**old), scripted(**new)).fails()


@pytest.mark.parametrize(
    "words", [["init"], ["snapshot"], ["lint"], ["diff", "old.json", "--fail-on", "never"]]
)
def test_a_server_that_lists_nothing_is_refused(tmp_path, words):
    old = write(tmp_path / "old.json", ONE)
    assert_refused(cli(*words, "--", *scripted(), cwd=tmp_path), "lists no tools", "credentials")
    assert list(tmp_path.iterdir()) == [old]


@pytest.mark.parametrize("words", [["check"], ["release", "2.0.0"]])
def test_the_gate_refuses_a_server_that_now_lists_nothing(server, words):
    project = Project(server.folder)
    project.ok("init", "--", *server.serve(legacy=ONE))
    server.serve(legacy={"tools": []})
    assert_refused(project.run(*words), "lists no tools", "credentials")


def test_a_server_that_lists_only_resources_or_only_to_capable_clients_is_not_empty(server):
    resources = {"capabilities": {"resources": {}}, "resources": [{"uri": "a://b", "name": "b"}]}
    assert len(mcpver.capture(server.serve(legacy=resources)).resources) == 1
    assert mcpver.capture(server.serve(legacy={"capable": ONE})).tools == (A,)


@pytest.mark.parametrize("form", ["release:{}", "contracts/{}.json"])
def test_a_diff_of_two_releases_knows_their_declared_rename(tmp_path, form):
    project = Project.started(tmp_path, GET)
    project.serve(TRACK)
    project.ok("rename", "get_parcel", "track_parcel", "--map", "id=parcel_id")
    project.ok("release", "2.0.0")
    result = project.run("diff", form.format("1.0.0"), form.format("2.0.0"))
    assert "renamed to track_parcel" in result.stdout
    assert ("probably" in result.stdout, result.returncode) == (False, 1)
