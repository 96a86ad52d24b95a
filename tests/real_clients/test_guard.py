"""Each real client uses guarded servers after they changed, and again after the user accepted the changes."""

import json
import sys
from pathlib import Path

import pytest
from real_clients import project_settings
from real_clients.claude_code import CLAUDE_CODE
from real_clients.client_run import run_client
from real_clients.codex import CODEX
from real_clients.copilot_cli import COPILOT_CLI
from real_clients.gemini_cli import GEMINI_CLI
from real_clients.opencode import OPENCODE
from real_clients.upgrades import (
    DamagedLock,
    EveryKindOfChange,
    GitHints,
    PlaywrightRename,
    UnguardedGitHints,
)

# Words of the later release of `notes`: from a new parameter, a changed description and a new tool.
NEW_TEXTS = ("with this tag", "last 90 days", "link for a colleague")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("client", "write_settings", "real_servers"),
    [
        pytest.param(CLAUDE_CODE, project_settings.write_claude_code, [PlaywrightRename], id="claude-code"),
        pytest.param(CODEX, project_settings.write_codex, [GitHints, UnguardedGitHints], id="codex"),
        pytest.param(COPILOT_CLI, project_settings.write_copilot_cli, [], id="copilot"),
        pytest.param(GEMINI_CLI, project_settings.write_gemini_cli, [], id="gemini-cli"),
        pytest.param(OPENCODE, project_settings.write_opencode, [], id="opencode"),
    ],
)
def test_a_model_gets_only_what_was_approved(workspace, client, write_settings, real_servers):
    workspace.environment["PATH"] += f":{Path(sys.executable).parent}"
    upgrades = [make(workspace) for make in (EveryKindOfChange, DamagedLock, *real_servers)]
    commands = {upgrade.key: upgrade.server.command for upgrade in upgrades}
    write_settings(
        workspace, commands, [(upgrade.key, name) for upgrade in upgrades for name in upgrade.denied]
    )
    for upgrade in upgrades:
        if upgrade.lock:
            upgrade.run_mcpver("lock", "--wrap", "--connect")
        upgrade.happen()

    sent, views = play(client, workspace, upgrades)
    assert [text for text in NEW_TEXTS if text in sent] == []
    for upgrade, view in zip(upgrades, views, strict=True):
        upgrade.check_guarded(*view)
        upgrade.resolve()

    sent, views = play(client, workspace, upgrades)
    assert [text for text in NEW_TEXTS if text not in sent] == []
    for upgrade, view in zip(upgrades, views, strict=True):
        upgrade.check_resolved(*view)


def play(client, workspace, upgrades):
    """Make every call in one run. Give all that the model was sent, and each upgrade's descriptions and results."""
    script = {
        (upgrade.key, name): client.spell_call(upgrade.key, name, arguments)
        for upgrade in upgrades
        for name, arguments in upgrade.calls.items()
    }
    run = run_client(client, workspace, list(script.values()))
    views = {upgrade.key: ({}, {}) for upgrade in upgrades}
    for ((key, name), call), result in zip(script.items(), run.results, strict=True):
        offered, results = views[key]
        results[name] = result
        if call.full_name in run.offered:
            offered[name] = run.offered[call.full_name]
    return json.dumps(run.requests), views.values()
