from random import Random

import pytest
from real_clients.client_run import run_client
from real_clients.comparison import compare_with_client
from real_clients.opencode import OPENCODE
from real_clients.opencode_scenarios import generate_scenario
from real_clients.scenario import ARGUMENTS, define_tool, list_seeds

pytestmark = pytest.mark.slow


def test_a_run_tells_what_the_model_and_the_server_saw(workspace):
    OPENCODE.add_server(workspace, "notes", workspace.server_command)
    workspace.serve([define_tool("get.note")])
    run = run_client(OPENCODE, workspace, [OPENCODE.spell_call("notes", "get.note", ARGUMENTS)])
    assert run.offered["notes_get_note"] == "Does get.note."
    assert "ran get.note" in run.results[0]
    assert [(call["name"], call["arguments"]) for call in run.server_calls] == [("get.note", ARGUMENTS)]


@pytest.mark.parametrize("seed", list_seeds(3))
def test_the_audit_agrees_with_the_client(workspace, seed, record_property):
    count = compare_with_client(OPENCODE, workspace, generate_scenario(Random(seed), workspace))
    record_property("decisions", count)
