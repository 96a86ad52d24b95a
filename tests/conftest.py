import pytest


@pytest.fixture(autouse=True, scope="session")
def _scratch_usage_database(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MCPVER_USAGE_DB", str(tmp_path_factory.mktemp("state") / "usage.db"))
        yield
