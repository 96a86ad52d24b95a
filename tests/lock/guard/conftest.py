import pytest
from helpers.guarding import LocalGuard, lock_server, write_lock


@pytest.fixture(autouse=True)
def state_folder(tmp_path, monkeypatch):
    for name in ("HOME", "XDG_STATE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def lock(tmp_path):
    return tmp_path / "mcpver.lock"


@pytest.fixture
def guarded(lock):
    """Approves the first list of tools, and puts a server with the second behind a guard."""

    def start(approved, offered, **options):
        return LocalGuard(write_lock(lock, lock_server(approved)), offered, **options)

    return start
