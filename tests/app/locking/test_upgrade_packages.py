"""`upgrade` with packages that npx and uvx really install."""

import json
import os
import sys
from pathlib import Path

import pytest
from helpers.desk import FIND, REFUND, REFUND_ORDER
from helpers.registry import NPM_NAME, PYPI_NAME, npm_registry, write_wheels
from helpers.reviewing import Reviewer
from helpers.running import assert_refused

from mcpver.lock.lock_file import read_lock
from mcpver.sources.package_versions import VersionQuery, resolve_version
from mcpver.sources.settings import SourceSettings
from mcpver.sources.spec import Source

pytestmark = pytest.mark.slow

RELEASES = {"1.0.0": [FIND, REFUND], "1.10.0": [FIND, REFUND], "1.9.0": [FIND], "2.0.0": [FIND, REFUND_ORDER]}
UVX = str(Path(sys.executable).parent / "uvx")


@pytest.fixture
def user(tmp_path):
    user = Reviewer(tmp_path)
    user.env |= {
        "npm_config_cache": str(tmp_path / "cache/npm"),
        "npm_config_noproxy": "127.0.0.1",
        "npm_config_update_notifier": "false",
        "UV_CACHE_DIR": str(tmp_path / "cache/uv"),
        "UV_PYTHON": sys.executable,
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }
    return user


@pytest.fixture
def npm_user(user):
    # The tag is not on the highest version.
    with npm_registry({**RELEASES, "3.0.0": []}, latest="2.0.0") as url:
        user.write("~/.npmrc", f"registry={url}/\n")
        yield user


def preview(user, *words):
    result = user.mcpver("upgrade", *words, "--connect", "--format", "json")
    assert result.stdout, result.stderr
    return json.loads(result.stdout)


def agree(user, *words):
    result = user.mcpver("upgrade", *words, "--connect", "--accept", preview(user, *words)["fingerprint"])
    assert result.returncode == 0, result.stderr


def test_entries_that_differ_only_in_the_version_become_one_server(npm_user):
    user = npm_user
    user.lock.unlink()
    user.configure(".mcp.json", shop=["npx", "-y", f"{NPM_NAME}@1.0.0"])
    user.configure(".cursor/mcp.json", shop=["npx", "-y", NPM_NAME])
    assert user.mcpver("lock", "--connect").returncode == 0
    assert len(read_lock(user.lock).servers) == 2
    agree(user, "shop")
    assert user.read(".mcp.json") == user.read(".cursor/mcp.json")
    assert f'"{NPM_NAME}@2.0.0"' in user.read(".mcp.json")
    assert (list(read_lock(user.lock).servers), list(user.approvals)) == (["shop"], ["find", "refund_order"])
    assert user.mcpver("status", "--connect").returncode == 0


def test_a_range_gives_its_highest_version_and_a_missing_version_changes_nothing(npm_user):
    user = npm_user
    user.configure(".mcp.json", shop=["npx", "--yes", f"--package={NPM_NAME}@1.0.0", "mcp"])
    assert preview(user, "shop@^1")["version"] == "1.10.0"
    before = user.read(".mcp.json"), user.read("mcpver.lock")
    assert_refused(user.mcpver("upgrade", "shop@7.0.0", "--connect"), "cannot read the new version", "7.0.0")
    assert_refused(user.mcpver("upgrade", "shop@nightly", "--connect"), "cannot find nightly")
    assert (user.read(".mcp.json"), user.read("mcpver.lock")) == before


def test_uvx_is_asked_for_the_latest_with_the_index_of_the_entry(user):
    index = ["--no-index", "-f", str(write_wheels(user.folder / "wheels", RELEASES))]
    user.configure(".mcp.json", shop=[*user.guard[:7], UVX, *index, "--from", f"{PYPI_NAME}>=1", PYPI_NAME])
    agree(user, "shop")
    assert json.loads(user.read(".mcp.json"))["mcpServers"]["shop"]["args"][-2:] == [
        "shop-mcp==2.0.0",
        PYPI_NAME,
    ]
    assert user.mcpver("status", "--connect").returncode == 0


def test_pip_is_asked_for_pipx(tmp_path):
    wheels = write_wheels(tmp_path / "wheels", RELEASES)
    runner = ("pipx", "run", f"--pip-args=--no-index --find-links '{wheels}'")
    query = VersionQuery("pypi", PYPI_NAME, "<2", runner)
    assert resolve_version(query, Source("cmd", "pipx"), SourceSettings()) == "1.10.0"
