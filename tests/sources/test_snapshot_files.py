"""Contracts from files, releases and git; and snapshots on disk."""

import json
import subprocess
import sys

import pytest
from helpers.build import STRING, record, rules, tool
from helpers.running import MCPVER, ROOT, assert_refused, cli, write

import mcpver

TOOLS = [tool("a", "Café // not a comment, ]", record(x=STRING))]
PRETTY = json.dumps({"tools": TOOLS}, indent=2, ensure_ascii=False)


@pytest.mark.parametrize(
    "data",
    [
        json.dumps(TOOLS).encode(),
        json.dumps({"jsonrpc": "2.0", "id": 1, "result": {"tools": TOOLS, "nextCursor": None}}).encode(),
        PRETTY.encode("utf-8-sig"),
        PRETTY.encode("utf-16"),
        f"\n\n{PRETTY}\n\n".replace("\n", "\r\n").encode(),
        f"// saved by hand\n{PRETTY[:-1]}, /* done */ }}".encode("utf-8-sig"),
    ],
    ids=["array", "response", "bom", "powershell", "crlf", "comments"],
)
def test_each_form_of_a_tool_list_reads_the_same(data, tmp_path):
    (tmp_path / "tools.json").write_bytes(data)
    assert mcpver.capture(tmp_path / "tools.json").tools == tuple(TOOLS)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"{}", 'no "tools" list'),
        (b"null", 'no "tools" list'),
        (b"[]", "inputSchema"),
        (b'[{"name": "Ada", "age": 36}]', "inputSchema"),
        (b'{"name": "app", "version": "1.0.0"}', 'no "tools" list'),
        (b'{"tools": {"lint": "ruff"}}', 'no "tools" list'),
        (b'{"tools": ["ruff", "mypy"]}', "has a name"),
        (b'{"tools": [{"name": "a", "input_schema": {}}]}', "input_schema"),
        (b'{"name": "agent", "tools": [], "model": "x"}', "no MCP field"),
        (b'{"tools": [{"name": "hammer", "price": 3}]}', "no MCP field"),
        (b'{"tools": [], "prompts": 3}', "not a list"),
        (b'{"tools": [], "nextCursor": ""}', "one page"),
        (b'{"jsonrpc": "2.0", "id": 1, "error": {"code": -32603}}', "holds an error"),
        (b'{"format": 2, "tools": []}', "upgrade mcpver"),
        (b'{"tools": [\n{"name": }', "line 2"),
        (PRETTY.encode("cp1252"), "UTF-8"),
        (b"[" * 100_000, "deeper than the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_contract_is_refused(data, cause, tmp_path):
    (tmp_path / "bad.json").write_bytes(data)
    assert_refused(
        cli("diff", write(tmp_path / "good.json", TOOLS), tmp_path / "bad.json"), "bad.json", cause
    )


def test_a_file_past_the_size_limit_is_refused(tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(2**30)
    assert_refused(cli("snapshot", tmp_path / "huge.json"), "limit of 64 MiB")


def test_what_a_file_does_not_record_is_not_removed(tmp_path):
    whole = write(
        tmp_path / "whole.json", {"tools": TOOLS, "prompts": [{"name": "p"}], "instructions": "Be brief."}
    )
    partial = write(tmp_path / "partial.json", TOOLS)
    assert cli("snapshot", partial, "-o", tmp_path / "resaved.json").returncode == 0
    for path in (partial, tmp_path / "resaved.json"):
        comparison = mcpver.compare(whole, path)
        assert comparison.findings == ()
        assert "prompts, instructions" in comparison.notes[0]
    emptied = write(tmp_path / "emptied.json", {"tools": TOOLS, "capabilities": {"tools": {}}})
    assert rules(mcpver.compare(whole, emptied)) == ["prompt-removed", "text-rewritten"]


def test_a_format_1_snapshot_opens_whole():
    path = ROOT / "tests/stored/snapshot-format-1.json"
    assert json.loads(cli("snapshot", path).stdout) == json.loads(path.read_bytes())


def test_a_snapshot_replaces_the_target_of_a_link_and_keeps_its_mode(tmp_path):
    target, link = write(tmp_path / "target.json", []), tmp_path / "link.json"
    target.chmod(0o600)
    link.symlink_to(target)
    assert cli("snapshot", write(tmp_path / "tools.json", TOOLS), "-o", link).returncode == 0
    assert (link.is_symlink(), target.stat().st_mode & 0o777, mcpver.capture(target).tools) == (
        True,
        0o600,
        tuple(TOOLS),
    )


def test_a_release_is_found_beside_the_nearest_config(tmp_path):
    write(tmp_path / "contracts/1.0.0.json", {"tools": TOOLS})
    write(tmp_path / "outside.json", {"tools": TOOLS})
    (tmp_path / "mcpver.toml").touch()
    (tmp_path / "src").mkdir()
    assert json.loads(cli("snapshot", "release:1.0.0", cwd=tmp_path / "src").stdout)["tools"] == TOOLS
    assert cli("snapshot", "release:1.0.0", "--config", tmp_path / "mcpver.toml").returncode == 0
    assert_refused(cli("snapshot", "release:2.0.0", cwd=tmp_path), "recorded: 1.0.0")
    assert_refused(cli("snapshot", "release:../outside", cwd=tmp_path), "not a version")


def test_a_file_in_git(tmp_path):
    write(tmp_path / "tools.json", TOOLS)
    for words in ("init -q", "add .", "-c user.name=test -c user.email=test@example.com commit -qm first"):
        subprocess.run(["git", *words.split()], cwd=tmp_path, check=True)
    write(tmp_path / "tools.json", {"tools": []})
    assert "a: tool removed" in cli("diff", "git:HEAD:tools.json", "tools.json", cwd=tmp_path).stdout
    assert_refused(cli("snapshot", "git:HEAD:other.json", cwd=tmp_path), "git cannot read")
    assert_refused(cli("snapshot", "git:--batch:x", cwd=tmp_path), "git:REF:PATH")


def test_a_snapshot_to_a_redirected_stdout_keeps_what_the_file_held(tmp_path):
    log = tmp_path / "log"
    log.write_text("earlier\n")
    with log.open("a") as stream:
        command = [*MCPVER, "snapshot", write(tmp_path / "a.json", TOOLS), "-o", "/dev/stdout"]
        subprocess.run(command, stdout=stream, check=True)
    assert log.read_text().startswith("earlier\n{")


@pytest.mark.parametrize("redirection", [">&-", "2>&- >&-"])
def test_a_closed_stream_is_never_taken_for_findings(redirection, tmp_path):
    path = write(tmp_path / "a.json", TOOLS)
    result = subprocess.run(
        ["sh", "-c", f'"$@" {redirection}', "sh", *MCPVER, "diff", path, path], capture_output=True
    )
    assert (result.returncode, b"Traceback" in result.stderr) == (2, False)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_running_out_of_memory_is_named(tmp_path):
    path = tmp_path / "tools.json"
    path.write_text(f"[{'[],' * 10_000_000}[]]")
    capped = ["sh", "-c", 'ulimit -v 400000; exec "$@"', "sh", sys.executable, "-m", "mcpver", "lint", path]
    assert_refused(subprocess.run(capped, capture_output=True, text=True), "out of memory")
