"""Capture over stdio, from servers of every era and from bad ones."""

import json
import signal
import subprocess
import sys

import pytest
from helpers.build import STRING, record, tool
from helpers.running import MCPVER, assert_refused, cli, is_running, scripted, wait_until, write
from servers.scripted import MODERN, error

import mcpver

TOOLS = [tool(name) for name in "abcde"]
PROBE = "server/discover"


def names(contract):
    return "".join(entry["name"] for entry in contract.tools)


@pytest.mark.parametrize("revision", ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", MODERN])
def test_each_revision(revision):
    contract = mcpver.capture(scripted(revision=revision, tools=TOOLS))
    assert (contract.protocol_version, contract.server_info["name"], names(contract)) == (
        revision,
        "scripted",
        "abcde",
    )


@pytest.mark.parametrize(
    "quirk",
    [
        {"replies": {PROBE: error(-32602)}},
        {"replies": {PROBE: {"id": None, **error(-32600)}}},
        {"replies": {PROBE: {"result": {}}}},
        {"replies": {PROBE: {"result": {"supportedVersions": ["2025-06-18"]}}}},
        {"replies": {PROBE: error(-32022, supported=["2025-06-18"])}},
        {"ignores": [PROBE]},
        {"dies_on": [PROBE]},
        {"wedges_on": [PROBE]},
        {"strict_revision": True},
        {"batches": True},
        {"string_ids": True},
        {"asks": True},
        {"capabilities": {}},
        {"delay": 1.2},
    ],
    ids=json.dumps,
)
def test_legacy_quirks(quirk):
    contract = mcpver.capture(scripted(revision="2025-06-18", tools=TOOLS, **quirk), timeout=8)
    assert (contract.protocol_version, names(contract)) == ("2025-06-18", "abcde")


def test_a_slow_modern_server_is_not_taken_for_a_legacy_one():
    assert mcpver.capture(scripted(revision=MODERN, tools=TOOLS, delay=2)).protocol_version == MODERN


def test_pages_may_overlap_and_a_cursor_may_be_empty():
    assert names(mcpver.capture(scripted(tools=TOOLS, page_size=1))) == "abcde"


def test_tools_that_arrive_late_are_captured():
    assert names(mcpver.capture(scripted(tools=TOOLS[:1], late_tools=TOOLS))) == "abcde"


def test_raw_definitions_are_kept():
    odd = [
        {"name": "a", "future": [1, {"x": None}]},
        {"name": "b", "inputSchema": 7, "description": "\ud800"},
    ]
    result = cli("snapshot", "--", *scripted(tools=[*odd, "junk"]))
    assert json.loads(result.stdout)["tools"] == ["junk", *odd]


def test_a_snapshot_is_deterministic_and_holds_nothing_of_the_launch():
    tools = [tool("a", schema=record(x=STRING, y=STRING)), tool("b")]
    shuffled = [dict(reversed(tools[1].items())), tool("a", schema=record(y=STRING, x=STRING))]
    first = cli("snapshot", "--env", "MODE=launch-detail", "--", *scripted(tools=tools))
    assert first.stdout == cli("snapshot", "--", *scripted(tools=shuffled, page_size=1)).stdout
    assert json.loads(first.stdout)["format"] == 1
    assert "launch-detail" not in first.stdout
    assert "scripted.py" not in first.stdout


@pytest.mark.parametrize(
    "banner", ["[dotenv] injected 3 values\n", "Listening...", '{"level":30,"msg":"up"}\n', "7\n"]
)
def test_a_banner_is_survived_and_reported(banner):
    result = cli("snapshot", "--", *scripted(tools=TOOLS, banner=banner))
    assert len(json.loads(result.stdout)["tools"]) == 5
    assert "not JSON-RPC" in result.stderr
    assert banner.strip() in result.stderr


def test_a_line_of_50_megabytes_is_read_whole():
    contract = mcpver.capture(scripted(tools=TOOLS, padding=50_000_000))
    assert len(contract.tools[0]["description"]) == 50_000_000


def test_a_tool_listed_twice(tmp_path):
    twice = scripted(tools=[tool("a", "One."), tool("a", "Two.")])
    snapshot = cli("snapshot", "-o", tmp_path / "twice.json", "--", *twice)
    assert 'lists the tool "a" twice' in snapshot.stderr
    assert cli("diff", tmp_path / "twice.json", "--", *twice).returncode == 0
    result = cli("diff", write(tmp_path / "once.json", [tool("a", "One.")]), "--", *twice)
    assert (result.returncode, "listed 2 times" in result.stdout) == (1, True)


def test_lists_that_are_declared_but_unknown_are_empty():
    unknown = dict.fromkeys(("prompts/list", "resources/templates/list"), error(-32601))
    capabilities = {"tools": {}, "prompts": {}, "resources": {}}
    contract = mcpver.capture(scripted(tools=TOOLS, capabilities=capabilities, replies=unknown))
    assert (contract.prompts, contract.resource_templates, len(contract.warnings)) == ((), (), 1)


def test_a_server_without_tools():
    server = scripted(
        capabilities={"prompts": {}}, prompts=[{"name": "p"}], replies={"tools/list": error(-32601)}
    )
    contract = mcpver.capture(server)
    assert (contract.tools, contract.prompts) == ((), ({"name": "p"},))


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"dies_on": [PROBE, "initialize"]}, "exited with code 3 before it answered initialize"),
        ({"dies_on": ["tools/list"]}, "exited with code 3 before it answered tools/list"),
        ({"wedges_on": [PROBE, "initialize"]}, "timed out after 4 s"),
        ({"ignores": ["tools/list"]}, "timed out after 4 s, waiting for the server to answer tools/list"),
        ({"replies": {"initialize": error(-32603, "no database")}}, "no database"),
        ({"replies": {"tools/list": error(-32603, "no database")}}, "tools/list failed"),
        ({"replies": {"tools/list": error(-32601)}}, "tools/list failed"),
        ({"capabilities": {"prompts": {}}, "replies": {"tools/list": error(-32603)}}, "tools/list failed"),
        ({"capabilities": {"prompts": {}}, "ignores": ["tools/list"]}, "waiting for the server"),
        ({"replies": {"tools/list": {"result": {}}}}, 'no "tools" list'),
        ({"replies": {"tools/list": {"result": {"tools": None}}}}, 'no "tools" list'),
        (
            {"replies": {"tools/list": {"result": {"tools": TOOLS, "nextCursor": "again"}}}},
            'repeats the cursor "again"',
        ),
        ({"replies": {PROBE: error(-32022, supported=["2099-01-01"])}}, "upgrade mcpver"),
        (
            {"capabilities": {"tools": {}, "prompts": {}}, "replies": {"prompts/list": error(-32603)}},
            "prompts/list failed",
        ),
        ({"tools": [tool(deep=json.loads("[" * 300 + "]" * 300))]}, "deeper than the limit of 200"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_failed_capture_is_never_a_verdict(fault, cause, tmp_path):
    server = scripted(**{"tools": TOOLS, "stderr": "early\n" * 50 + "last words", **fault})
    timeout = 4 if fault.keys() & {"wedges_on", "ignores"} else 60
    result = cli("diff", write(tmp_path / "old.json", TOOLS), "--timeout", timeout, "--", *server)
    assert_refused(result, cause, "| last words")


def test_a_line_past_the_limit_is_refused():
    assert_refused(cli("snapshot", "--", *scripted(tools=TOOLS, padding=70_000_000)), "limit of 64 MiB")


def test_a_missing_program():
    assert_refused(cli("snapshot", "--", "no-such-server"), "cannot run no-such-server")


def test_a_failed_capture_leaves_the_old_snapshot(tmp_path):
    path = write(tmp_path / "snapshot.json", TOOLS)
    assert_refused(cli("snapshot", "-o", path, "--", *scripted(dies_on=["tools/list"])))
    assert (json.loads(path.read_text()), list(tmp_path.iterdir())) == (TOOLS, [path])


def assert_all_gone(pid_file):
    pids = pid_file.read_text().split()
    assert pids
    wait_until(lambda: not any(map(is_running, pids)), seconds=10)


@pytest.mark.parametrize(
    ("behaviour", "code"),
    [
        ({}, 0),
        ({"stubborn": True}, 0),
        pytest.param(
            {"detaches": True}, 0, marks=pytest.mark.skipif(sys.platform != "linux", reason="/proc")
        ),
        ({"dies_on": ["tools/list"]}, 2),
        ({"stubborn": True, "ignores": ["tools/list"]}, 2),
    ],
)
def test_no_process_outlives_a_capture(behaviour, code, tmp_path):
    server = scripted(tools=TOOLS, child=str(tmp_path / "pids"), **behaviour)
    timeout = 4 if "ignores" in behaviour else 60
    assert cli("snapshot", "--timeout", timeout, "--", *server).returncode == code
    assert_all_gone(tmp_path / "pids")


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_no_process_outlives_an_interruption(signal_number, tmp_path):
    pids = tmp_path / "pids"
    command = [*MCPVER, "snapshot", "--", *scripted(child=str(pids), stubborn=True, delay=60)]
    # A test runner in the background ignores these signals, and its children would inherit that.
    process = subprocess.Popen(
        command, stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal_number, signal.SIG_DFL)
    )
    wait_until(lambda: pids.exists() and pids.read_text())
    process.send_signal(signal_number)
    assert (process.communicate()[1], process.returncode) == (b"", 128 + signal_number)
    assert_all_gone(pids)
