from random import Random

import pytest
from real_clients.claude_code import CLAUDE_CODE, spell_tool
from real_clients.claude_code_scenarios import MISTAKES, ODDITIES, generate_scenario, merge_settings
from real_clients.client_run import run_client
from real_clients.comparison import compare_with_client
from real_clients.scenario import ARGUMENTS, Scenario, ToolVersions, define_tool, list_seeds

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


@pytest.mark.parametrize("seed", list_seeds(8))
def test_generated_rules_are_decided_as_the_client_decides(workspace, seed, record_property):
    scenario = generate_scenario(seed, Random(seed), workspace)
    record_property("decisions", compare_with_client(CLAUDE_CODE, workspace, scenario))


@pytest.mark.parametrize("more", [*MISTAKES, *ODDITIES], ids=str)
def test_only_a_mistake_voids_a_settings_file(workspace, more):
    CLAUDE_CODE.add_server(workspace, "notes", workspace.server_command)
    workspace.write(
        ".claude/settings.json", merge_settings({"permissions": {"deny": ["mcp__notes__a"]}}, more)
    )
    workspace.serve([define_tool("a"), define_tool("b")])
    run = run_client(CLAUDE_CODE, workspace, [CLAUDE_CODE.spell_call("notes", name, {}) for name in "ab"])
    assert run.reached == ({"a", "b"} if more in MISTAKES else {"b"})
