import os

import pytest
from real_clients.workspace import Workspace, explain_missing_namespaces


@pytest.fixture
def workspace(tmp_path):
    if reason := explain_missing_namespaces():
        if os.environ.get("MCPVER_REQUIRE_CLIENTS"):
            pytest.fail(reason)
        pytest.skip(reason)
    return Workspace(tmp_path)
