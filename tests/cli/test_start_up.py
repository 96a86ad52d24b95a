"""Start-up time is a feature, and imports are most of it."""

import subprocess
import sys

from helpers.build import tool
from helpers.running import scripted, write


def test_a_diff_over_stdio_imports_no_heavy_library(tmp_path):
    old = write(tmp_path / "old.json", [tool("a")])
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "mcpver",
        "diff",
        old,
        "--",
        *scripted(tools=[tool("a")]),
    ]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "msgspec" in imported or "msgspec.json" in imported
    # `inspect` is not on the list, because msgspec loads it wherever typing_extensions is installed.
    assert imported.isdisjoint({"asyncio", "httpx2", "mcp", "tomlkit"})
    assert imported.isdisjoint({"difflib", "filelock", "packaging"})


def test_an_unchanged_file_is_compared_without_the_schema_engine(tmp_path):
    contract = write(tmp_path / "old.json", [tool("a")])
    command = [sys.executable, "-X", "importtime", "-m", "mcpver", "diff", contract, contract]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "mcpver.diff.contract.new_text" in log
    assert "jsonschema_rs" not in log
