import pytest
from real_clients.claude_code import CLAUDE_CODE, spell_tool
from real_clients.client_run import run_client
from real_clients.comparison import compare_with_client
from real_clients.scenario import ARGUMENTS, Scenario, ToolVersions, define_tool

pytestmark = pytest.mark.slow


def test_a_run_tells_what_the_model_and_the_server_saw(workspace):
    CLAUDE_CODE.add_server(workspace, "notes", workspace.server_command)
    workspace.serve([define_tool("get.note")])
    run = run_client(CLAUDE_CODE, workspace, [CLAUDE_CODE.spell_call("notes", "get.note", ARGUMENTS)])
    assert run.offered["mcp__notes__get_note"] == "Does get.note."
    assert "ran get.note" in run.results[0]
    assert [(call["name"], call["arguments"]) for call in run.server_calls] == [("get.note", ARGUMENTS)]


def test_a_deny_comes_off_at_a_rename_and_the_fix_puts_it_back(workspace):
    CLAUDE_CODE.add_server(workspace, "notes", workspace.server_command)
    workspace.write(".claude/settings.json", {"permissions": {"deny": [spell_tool("notes", "delete")]}})
    tools = [ToolVersions(define_tool("delete"), define_tool("remove"))]
    scenario = Scenario(key="notes", tools=tools, runs_unruled=False)
    assert compare_with_client(CLAUDE_CODE, workspace, scenario) == 6
