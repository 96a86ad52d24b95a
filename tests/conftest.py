import signal

import pytest
from helpers.depot import released_depot


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests that are marked slow")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--slow"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("slow")])
        items[:] = [item for item in items if not item.get_closest_marker("slow")]


def pytest_configure():
    # A background job, or nohup, ignores these, and so would the processes that the tests send them to.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if hasattr(signal, "SIGHUP"):
        signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.fixture(autouse=True, scope="session")
def _scratch_usage_database(tmp_path_factory):
    database = tmp_path_factory.mktemp("state") / "usage.db"
    database.touch()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MCPVER_USAGE_DB", str(database))
        yield


@pytest.fixture(scope="session")
def depot_project(tmp_path_factory):
    """Shared, so no test may change it."""
    return released_depot(tmp_path_factory.mktemp("depot"))


@pytest.fixture(scope="session")
def manifest(depot_project):
    return depot_project.folder / "manifest.json"
