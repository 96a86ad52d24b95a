"""`mcpver replay` on the logs that the real clients write."""

import json
import sys
from collections.abc import Callable
from typing import NamedTuple

import pytest
from helpers.replaying import Stage, both, failure, reader, text
from real_clients.claude_code import CLAUDE_CODE
from real_clients.client_run import RealClient, run_client
from real_clients.codex import CODEX
from real_clients.copilot_cli import COPILOT_CLI
from real_clients.gemini_cli import GEMINI_CLI
from real_clients.opencode import OPENCODE

pytestmark = pytest.mark.slow

KEY = "my_notes"
LONG_NAME = "list_" + "very_long_" * 6 + "name"
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
OTHER_BLOCKS = [
    {"type": "image", "mimeType": "image/png", "data": PIXEL},
    {"type": "resource", "resource": {"uri": "note://1", "text": "Milk"}},
    {"type": "resource_link", "uri": "note://2", "name": "Eggs"},
]
ANSWERS = {
    "get.note": both({"title": "Milk", "stars": 3}),
    "list_notes": text({"title": "Milk", "stars": 3}, {"title": "Eggs", "stars": 4}),
    "show_note": {"content": [*text("A picture")["content"], *OTHER_BLOCKS]},
    "export_notes": text("".join(f"Note {number} says nothing at all.\n" for number in range(6000))),
    "dump_notes": {**text("All notes"), "structuredContent": {"notes": [{"title": "Milk" * 9}] * 6000}},
    LONG_NAME: text("None"),
    "rejects": {"error": {"code": -32602, "message": "The id is malformed"}},
    "fails": failure("No such note"),
    "denied": text("This must not run"),
    "hooked": text("This must not run"),
}
REFUSING_HOOK = {
    "matcher": ".*hooked",
    "hooks": [{"type": "command", "command": "echo Not today >&2; exit 2"}],
}


def restrict_claude_code(workspace):
    settings = {"permissions": {"ask": [f"mcp__{KEY}__denied"]}, "hooks": {"PreToolUse": [REFUSING_HOOK]}}
    workspace.write(".claude/settings.json", settings)


def restrict_codex(workspace):
    with workspace.path("~/.codex/config.toml").open("a") as settings:
        settings.write(f'\n[mcp_servers.{KEY}.tools.denied]\napproval_mode = "prompt"\n')
    workspace.write("~/.codex/hooks.json", {"hooks": {"PreToolUse": [REFUSING_HOOK]}})


def restrict_copilot(workspace):
    decision = json.dumps({"permissionDecision": "deny", "permissionDecisionReason": "Not today"})
    hook = {"type": "command", "matcher": ".*hooked", "bash": f"echo '{decision}'"}
    workspace.write("~/.copilot/hooks/refuse.json", {"version": 1, "hooks": {"preToolUse": [hook]}})


def restrict_gemini(workspace):
    path = workspace.path("~/.gemini/settings.json")
    settings = json.loads(path.read_text())
    settings |= {"tools": {"exclude": [f"mcp_{KEY}_denied"]}, "hooks": {"BeforeTool": [REFUSING_HOOK]}}
    workspace.write("~/.gemini/settings.json", settings)


def restrict_opencode(workspace):
    workspace.write("~/.config/opencode/opencode.json", {"permission": {f"{KEY}_denied": "ask"}})
    plugin = """export const Refuse = async () => ({
      "tool.execute.before": async ({ tool }) => { if (tool.endsWith("hooked")) throw new Error("Not today") },
    })"""
    workspace.write("~/.config/opencode/plugin/refuse.js", plugin)


class LoggingClient(NamedTuple):
    client: RealClient
    folder: str
    # Makes the client refuse `denied` by a rule or by `flags`, and `hooked` by a hook.
    restrict: Callable
    flags: tuple[str, ...] = ()
    # Tools that ran, although the log does not show it.
    unconfirmed: tuple[str, ...] = ()


CLIENTS = [
    LoggingClient(CLAUDE_CODE, "~/.claude", restrict_claude_code),
    LoggingClient(CODEX, "~/.codex", restrict_codex),
    LoggingClient(COPILOT_CLI, "~/.copilot", restrict_copilot, flags=("--deny-tool", f"{KEY}(denied)")),
    LoggingClient(GEMINI_CLI, "~/.gemini", restrict_gemini),
    LoggingClient(OPENCODE, "~/.local/share/opencode", restrict_opencode, unconfirmed=("fails",)),
]


def serve(stage, answers):
    stage.serve(
        [reader(name, {"type": "object"}) for name in answers], {name: [answers[name]] for name in answers}
    )


def replay(workspace, folder, stage, *flags):
    words = ["replay", "--transcripts", workspace.path(folder), "--server", stage.source, "--format", "json"]
    result = workspace.run([sys.executable, "-m", "mcpver", *words, *flags])
    assert result.returncode < 2, result.stderr
    return json.loads(result.stdout)


@pytest.mark.parametrize("case", CLIENTS, ids=lambda case: case.client.id)
def test_replay_runs_what_the_client_sent_and_nothing_else(case, workspace):
    client, stage = case.client, Stage(workspace.folder, [], {})
    serve(stage, ANSWERS)
    client.add_server(workspace, KEY, stage.command)
    case.restrict(workspace)
    script = [client.spell_call(KEY, name, {}) for name in ANSWERS]
    run_client(client, workspace, script, command=[*client.command, *case.flags])
    sent = sorted(name for name, _ in stage.executed)
    assert sent == sorted(ANSWERS.keys() - {"denied", "hooked"})

    serve(stage, ANSWERS)
    report = replay(workspace, case.folder, stage, "--diff-mode", "exact", "--allow-writes", "*")
    assert sorted(name for name, _ in stage.executed) == [
        name for name in sent if name not in case.unconfirmed
    ]
    assert (report["findings"], report["inconclusive"], report["calls"]) == ([], [], len(ANSWERS))

    changes = {
        "get.note": both({"title": "Milk"}),
        "list_notes": text({"title": "Milk"}, {"title": "Eggs"}),
        "export_notes": failure(),
        "rejects": text("Milk"),
    }
    serve(stage, ANSWERS | changes)
    findings = replay(workspace, case.folder, stage)["findings"]
    assert sorted(finding["rule"] for finding in findings) == [
        "call-fails",
        "call-now-succeeds",
        "result-field-gone",
        "result-field-gone",
    ]
