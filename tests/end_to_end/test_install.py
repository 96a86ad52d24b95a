"""Installs mcpver as a user does, outside the checkout, and runs each main job."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers.build import count, record, tool
from helpers.providers import NO_KEYS, literal_reader, provider
from helpers.replaying import Stage, line, reader, text
from helpers.running import ROOT, assert_refused, http_mock, write

pytestmark = pytest.mark.slow

UV = str(Path(sys.executable).with_name("uv"))
EXTRAS = ("oauth", "embed", "llm")


def run(*command, stdin="", **options):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, input=stdin, **options)


def succeed(*command, **options):
    result = run(*command, **options)
    assert result.returncode == 0, result.stderr


@pytest.fixture(scope="session")
def origins(tmp_path_factory):
    """A wheel and a git repository, both of the files as they are now."""
    folder = tmp_path_factory.mktemp("origin")
    shutil.copytree(ROOT / "src", folder / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    for words in (
        "init",
        "add -A",
        "-c user.name=Maintainer -c user.email=maintainer@example.com commit -m All",
    ):
        succeed("git", *words.split(), cwd=folder)
    succeed(UV, "build", "--python", sys.executable, cwd=folder)
    return {"wheel": next(folder.glob("dist/*.whl")).as_uri(), "git": f"git+{folder.as_uri()}"}


def check_shim(mcpver, folder):
    """The shim is made from JavaScript files, which the package must carry."""
    folder.mkdir()
    manifest = shutil.copy(ROOT / "tests/stored/project-format-2/manifest.json", folder)
    assert mcpver(shlex.join(["shim", "--manifest", manifest, "-o", f"{folder}/shim.cjs"])).returncode == 0
    loaded = run("node", "--print", "typeof require('./shim.cjs').withMigrations", cwd=folder)
    assert loaded.stdout == "function\n", loaded.stderr


def check_guard(mcpver, folder):
    """The guard lists an approved tool, and hides one that came later."""
    folder.mkdir()
    stage = Stage(folder, [tool("quote")], {})
    options = shlex.join(["--lock", str(folder / "mcpver.lock"), "--server", "parcels"])
    assert mcpver(f"lock {options} --source {shlex.quote(stage.source)}").returncode == 0
    stage.serve([tool("quote"), tool("purge")], {})
    client = {"name": "test", "version": "1"}
    greeting = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}
    messages = [
        {"id": 1, "method": "initialize", "params": greeting},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/list"},
    ]
    stdin = "".join(json.dumps({"jsonrpc": "2.0", **message}) + "\n" for message in messages)
    result = mcpver(f"guard {options} {shlex.quote(stage.source)}", stdin=stdin)
    replies = {reply.get("id"): reply for reply in map(json.loads, result.stdout.splitlines())}
    assert replies[2]["result"]["tools"] == [tool("quote")], result.stderr


@pytest.mark.parametrize("extra", ["", *EXTRAS])
@pytest.mark.parametrize("origin", ["wheel", "git"])
@pytest.mark.parametrize("python", ["3.11", "3.13"])
def test_an_installed_mcpver_does_its_jobs(python, origin, extra, origins, tmp_path):
    found = run(UV, "python", "find", "--no-python-downloads", "--no-project", python, cwd=tmp_path)
    if found.returncode:
        pytest.skip(f"there is no Python {python}")
    succeed(UV, "venv", "--python", found.stdout.strip(), tmp_path / "env")
    name = f"mcpver[{extra}]" if extra else "mcpver"
    requirement = f"{name} @ {origins[origin]}"
    succeed(UV, "pip", "install", "--python", tmp_path / "env", requirement)

    def mcpver(line, program="mcpver", stdin=""):
        folders = {"MCPVER_CACHE_DIR": str(tmp_path / "cache"), "XDG_STATE_HOME": str(tmp_path / "state")}
        command = [tmp_path / "env/bin" / program, *shlex.split(line)]
        return run(*command, stdin=stdin, cwd=tmp_path, env={**os.environ, **NO_KEYS, **folders})

    where, price = "Show where a parcel is now.", "Price a delivery."
    tools = [reader("track", record(n=count(maximum=9)), description=where), tool("quote", price)]
    stage = Stage(tmp_path, tools, {}, line("track", {}, text({"a": 1})))
    assert mcpver(f"init --version 1.0.0 {shlex.quote(stage.source)}").returncode == 0
    tools = [reader("track", record(n=count(maximum=5)), description=price), tool("quote", where)]
    stage.serve(tools, {"track": [text({"b": 1})]})
    assert 'now fails: {"n": 9}' in mcpver("check").stdout
    assert "text.a: is gone" in mcpver("--transcripts calls.jsonl --show-values", "mcp-replay").stdout
    write(tmp_path / "user/.claude/settings.json", {"permissions": {"deny": ["mcp__parcels__gone"]}})
    assert "1 dead" in mcpver("audit user --server parcels --to release:1.0.0").stdout
    assert mcpver("proxy --no-usage-db").returncode == 0

    if not extra:
        assert "[input-narrowed]" in mcpver(f"diff release:1.0.0 {shlex.quote(stage.source)}").stdout
        check_shim(mcpver, tmp_path / "shim")
        check_guard(mcpver, tmp_path / "guard")

    (tmp_path / "smoke.toml").write_text('[[case]]\nprompt = "Where is my parcel?"\ntool = "track"')
    hosted = http_mock(lambda exchange: exchange.serve({"tools": tools}))
    with provider(literal_reader) as (model, _), hosted as (url, _):
        jobs = {
            "oauth": (f"snapshot --oauth {url}", '"scripted"'),
            "embed": ("smoke", "[routing-drifted]"),
            "llm": (f"smoke --model compatible:m --base-url {model}", "[choice-changed]"),
        }
        for name, (words, sign) in jobs.items():
            result = mcpver(words)
            if name == extra:
                assert sign in result.stdout, result.stderr
            else:
                assert_refused(result, f"pip install 'mcpver[{name}]'")
