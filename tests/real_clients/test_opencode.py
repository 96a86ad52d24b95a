import pytest
from real_clients.client_run import run_client
from real_clients.opencode import OPENCODE
from real_clients.scenario import ARGUMENTS, define_tool

pytestmark = pytest.mark.slow


def test_a_run_tells_what_the_model_and_the_server_saw(workspace):
    OPENCODE.add_server(workspace, "notes", workspace.server_command)
    workspace.serve([define_tool("get.note")])
    run = run_client(OPENCODE, workspace, [OPENCODE.spell_call("notes", "get.note", ARGUMENTS)])
    assert run.offered["notes_get_note"] == "Does get.note."
    assert "ran get.note" in run.results[0]
    assert [(call["name"], call["arguments"]) for call in run.server_calls] == [("get.note", ARGUMENTS)]
