from random import Random

import pytest
from real_clients.client_run import run_client
from real_clients.comparison import compare_with_client
from real_clients.gemini_cli import GEMINI_CLI
from real_clients.gemini_scenarios import generate_scenario
from real_clients.scenario import ARGUMENTS, define_tool, list_seeds

pytestmark = pytest.mark.slow


def test_a_run_tells_what_the_model_and_the_server_saw(workspace):
    GEMINI_CLI.add_server(workspace, "notes", workspace.server_command)
    workspace.serve([define_tool("get.note")])
    # The audit says that the client does not load a project's policies by itself.
    workspace.write(
        ".gemini/policies/a.toml", '[[rule]]\ntoolName = "*"\ndecision = "deny"\npriority = 999\n'
    )
    run = run_client(GEMINI_CLI, workspace, [GEMINI_CLI.spell_call("notes", "get.note", ARGUMENTS)])
    assert run.offered["mcp_notes_get.note"] == "Does get.note."
    assert "ran get.note" in run.results[0]
    assert [(call["name"], call["arguments"]) for call in run.server_calls] == [("get.note", ARGUMENTS)]


@pytest.mark.parametrize("seed", list_seeds(4))
def test_generated_rules_agree(workspace, seed, record_property):
    client, scenario = generate_scenario(Random(seed), workspace, seed)
    record_property("decisions", compare_with_client(client, workspace, scenario))
