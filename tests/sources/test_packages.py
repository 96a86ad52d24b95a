"""An npm: or pypi: source runs the published package, whatever copy of it lies nearer."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers.running import assert_refused, cli, http_mock, write

pytestmark = pytest.mark.slow

NPM_NAME, NPM_VERSION = "@modelcontextprotocol/server-filesystem", "2026.8.31"
NPM_SOURCE = f"npm:{NPM_NAME}@{NPM_VERSION}"
PYPI_SOURCE = "pypi:mcp-server-time==2025.9.25 --local-timezone UTC"


def tool_names(result):
    assert result.returncode == 0, result.stderr
    return [tool["name"] for tool in json.loads(result.stdout)["tools"]]


def write_npm_copy(folder):
    write(
        folder / "package.json",
        {"name": NPM_NAME, "version": NPM_VERSION, "bin": {"mcp-server-filesystem": "i.js"}},
    )
    (folder / "i.js").write_text(
        "#!/usr/bin/env node\nconsole.error('the working copy ran'); process.exit(1)"
    )


def npm(folder, *words):
    command = ["npm", *map(str, words), "--offline", "--no-audit", "--no-fund"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


@pytest.mark.parametrize("layout", ["project", "member", "linked", "global"])
def test_npm_ignores_a_local_copy(tmp_path, layout):
    copy, root, prefix = tmp_path / "root/copy", tmp_path / "root", tmp_path / "global"
    write_npm_copy(copy)
    (prefix / "lib").mkdir(parents=True)
    write(root / "package.json", {"name": "root", "workspaces": ["copy"] if layout == "member" else []})
    if layout == "global":
        npm(root, "install", "--global", "--prefix", prefix, "./copy")
    elif layout != "project":
        npm(root, "install", *(["./copy"] if layout == "linked" else []))
    folder = copy if layout in ("project", "member") else root
    # The server exits if this relative path leads nowhere.
    (folder / "data").mkdir()
    settings = subprocess.check_output(["npm", "config", "get", "globalconfig"], text=True).strip()
    env = {"npm_config_prefix": str(prefix), "npm_config_globalconfig": settings}
    assert "read_text_file" in tool_names(cli("snapshot", f"{NPM_SOURCE} data", cwd=folder, env=env))


@pytest.mark.parametrize("place", ["project", "workspace root", "global"])
def test_npm_keeps_the_registry_settings(tmp_path, place):
    root, prefix = tmp_path / "root", tmp_path / "global"
    write(root / "package.json", {"name": "root", "workspaces": ["member"]})
    write(root / "member/package.json", {"name": "member"})
    settings = prefix / "etc/npmrc" if place == "global" else root / ".npmrc"
    settings.parent.mkdir(parents=True, exist_ok=True)
    env = {"npm_config_prefix": str(prefix), "npm_config_noproxy": "127.0.0.1"}
    with http_mock(lambda exchange: exchange.send(404, {})) as (url, seen):
        settings.write_text(f"@parcels:registry={url}/\n")
        folder = root / "member" if place == "workspace root" else root
        result = cli("snapshot", "npm:@parcels/server@1.0.0", cwd=folder, env=env)
    assert_refused(result, "404")
    assert {exchange.path.lower() for exchange in seen} == {"/@parcels%2fserver"}


def test_npm_reads_the_settings_of_the_configured_folder(tmp_path):
    root = tmp_path / "root"
    write(root / "package.json", {"name": "root"})
    with http_mock(lambda exchange: exchange.send(404, {})) as (url, seen):
        (root / ".npmrc").write_text(f"@parcels:registry={url}/\nnoproxy=127.0.0.1\n")
        assert_refused(cli("init", "npm:@parcels/server@1.0.0", "--config", root, cwd=tmp_path), "404")
    assert {exchange.path.lower() for exchange in seen} == {"/@parcels%2fserver"}


def write_python_copy(folder):
    """A project with the published name and version, which can be imported from its folder."""
    (folder / "mcp_server_time").mkdir(parents=True)
    (folder / "mcp_server_time/__init__.py").write_text("raise SystemExit('the working copy ran')")
    (folder / "pyproject.toml").write_text(
        '[project]\nname = "mcp-server-time"\nversion = "2025.9.25"\ndependencies = ["mcp==1.30.0"]\n'
        '[project.scripts]\nmcp-server-time = "mcp_server_time:main"\n'
        '[tool.uv.sources]\nmcp-server-time = { path = ".", editable = true }\n'
    )


@pytest.mark.parametrize("installer", ["pip", "uvx"])
def test_pypi_ignores_a_local_copy(tmp_path, installer):
    copy, programs = tmp_path / "copy", Path(sys.executable).parent
    write_python_copy(copy)
    folders = [path for path in os.environ["PATH"].split(os.pathsep) if not shutil.which("uvx", path=path)]
    env = {"UV_TOOL_DIR": str(tmp_path / "tools"), "UV_TOOL_BIN_DIR": str(tmp_path / "bin")}
    if installer == "uvx":
        folders.insert(0, str(programs))
        install = [programs / "uv", "tool", "install", "--editable", copy, "--with", "mcp==1.30.0"]
        subprocess.run(install, env={**os.environ, **env}, check=True, capture_output=True)
    else:
        (copy / "venv.py").write_text("raise SystemExit('the working folder was imported from')")
    options = ["--with", "mcp==1.30.0", "--env", f"PYTHONPATH={copy}"]
    result = cli("snapshot", PYPI_SOURCE, *options, cwd=copy, env={**env, "PATH": os.pathsep.join(folders)})
    assert tool_names(result) == ["convert_time", "get_current_time"]
