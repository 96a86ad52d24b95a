"""Files as editors and Windows save them: the same result as a clean one, or an error that names the cause."""

import json
import shutil

import pytest
from helpers.build import INTEGER, count, record, tool
from helpers.desk import Desk
from helpers.project import InProcessProject, aliased
from helpers.reviewing import Reviewer
from helpers.running import ROOT, assert_refused, cli, write

from mcpver import McpverError
from mcpver.lock.lock_file import read_lock
from mcpver.release.store.project_version import read_version

SAVINGS = {
    "notepad": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell": lambda text: f"\n{text}\n".replace("\n", "\r\n").encode("utf-16"),
}
savings = pytest.mark.parametrize("save", SAVINGS.values(), ids=SAVINGS)


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    project = aliased(tmp_path_factory.mktemp("clean"), instructions="Café")
    project.serve(*json.loads((project.folder / "tools.json").read_text())["tools"], instructions="Thé")
    project.ok("approve", "--all", "--reason", "Déjà vu")
    project.ok("manifest", "-o", "manifest.json")
    return project


@savings
def test_a_whole_project(clean, tmp_path, save):
    folder = shutil.copytree(clean.folder, tmp_path / "saved")
    for path in (path for path in folder.rglob("*") if path.is_file()):
        path.write_bytes(save(path.read_text("utf-8")))
    for words in (["check"], ["history"], ["notes", "2.0.0"], ["usage", "--manifest", "manifest.json"]):
        expected = clean.run(*words, "--format", "json")
        result = cli(*words, "--format", "json", cwd=folder, env={"MCPVER_NOW": clean.today})
        assert (result.returncode, result.stdout) == (expected.returncode, expected.stdout), result.stderr
        assert words[0] == "usage" or json.loads(result.stdout)


@savings
def test_an_annotation_has_the_line_of_its_tool(tmp_path, save):
    old = write(tmp_path / "old.json", [tool("find", schema=record(n=INTEGER))])
    text = json.dumps([tool("find", schema=record(n=count(maximum=5)))], indent=1)
    (tmp_path / "new.json").write_bytes(data := save(text))
    line = data.decode(json.detect_encoding(data)).partition('"name"')[0].count("\n") + 1
    assert f"line={line}," in cli("diff", old, tmp_path / "new.json", "--format", "github").stdout


@pytest.mark.parametrize(
    "schema", ["@{type=object; properties=}", {"properties": {"n": "System.Collections.Hashtable"}}]
)
def test_a_list_that_convert_to_json_has_flattened(tmp_path, schema):
    path = write(tmp_path / "tools.json", {"tools": [tool(schema=schema)]})
    assert_refused(cli("diff", path, path), "ConvertTo-Json -Depth")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("name =\xa0'a'", "U+00A0 NO-BREAK SPACE"),
        ("name = \u201ca\u201d", "U+201C LEFT DOUBLE QUOTATION MARK"),
        ("name = 'a'\rsource = 'b'", "LF or CRLF"),
        ("name = 'a'".encode("utf-16-le").decode(), "PowerShell's >>"),
        (r'command = ["C:\Users\me\python.exe"]', "single quotes"),
        (r'command = [".venv\Scripts\python.exe"]', "single quotes"),
        ("name = 'a'\n" + r'command = ["C:\tools\node.exe"]', "single quotes"),
        ("name = 'a'\n" + r'command = ["node", "dist\bundle.js"]', "single quotes"),
    ],
)
def test_a_mistake_in_toml_that_is_hard_to_see(tmp_path, line, cause):
    (tmp_path / "mcpver.toml").write_bytes(f"[server]\n{line}\n".encode())
    assert_refused(cli("check", cwd=tmp_path), f"mcpver.toml:{2 + line.count(chr(10))}:", cause)


def test_the_prompts_file_names_such_a_mistake_too(tmp_path):
    path = write(tmp_path / "tools.json", [tool()])
    (tmp_path / "smoke.toml").write_bytes("[[case]]\nprompt = \u201cWhere?\u201d\n".encode())
    assert_refused(cli("smoke", "--from", path, "--to", path, cwd=tmp_path), "smoke.toml:2:", "U+201C")


@savings
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("VERSION", "2.1.0\n"),
        ("PACKAGE.JSON", '{"version": "2.1.0"}'),
        ("Cargo.toml", '[package]\nversion = "2.1.0" # now'),
        ("about.py", '"""Café"""\n__version__ = "2.1.0"\n'),
    ],
)
def test_a_version_file(tmp_path, save, name, text):
    (tmp_path / name).write_bytes(save(text))
    assert read_version(tmp_path, name).text == "2.1.0"


@savings
def test_client_settings_are_repaired_in_the_form_that_they_have(tmp_path, save):
    files = {
        ".codex/config.toml": '# é\n[mcp_servers.shop]\ndisabled_tools = [\n  "refund",«\n  "refund_order",»\n]\n',
        ".claude/agents/a.md": "---\ndisallowedTools:\n  - mcp__shop__refund«\n  - mcp__shop__refund_order»\n---\né\n",
    }
    desk = Desk(tmp_path)
    for name, text in files.items():
        desk.write(name, save(text.partition("«")[0] + text.partition("»")[2]))
    assert desk.stale("--fix") == []
    for name, text in files.items():
        assert desk.path(name).read_bytes() == save(text.replace("«", "").replace("»", ""))


@savings
def test_conversions_and_a_policy(tmp_path, save):
    project = InProcessProject(shutil.copytree(ROOT / "tests/stored/project-format-2", tmp_path / "saved"))
    project.add('[policy.rules] # Café\ntool-added = { bump = "patch" }')
    project.serve(*json.loads((project.folder / "tools.json").read_text())["tools"], tool("added"))
    expected = project.json("check")
    project.config.write_bytes(save(project.config.read_text("utf-8")))
    assert project.json("check") == expected
    assert [finding["bump"] for finding in expected["findings"] if finding["name"] == "added"] == ["patch"]


@savings
def test_entries_are_wrapped_and_unwrapped_in_the_form_that_they_have(tmp_path, save):
    user = Reviewer(tmp_path)
    files = {
        ".mcp.json": json.dumps({"mcpServers": {"shop": {"command": "shop", "args": ["a"]}}}, indent=2),
        ".codex/config.toml": '# é\n[mcp_servers.shop]\ncommand = "shop"\nargs = [\n  "a",\n]\n',
    }

    def run_on(encode, *flags):
        for name, text in files.items():
            user.write(name, encode(text))
        for flag in flags:
            InProcessProject(user.project).ok("lock", flag, **user.env)
        return [user.path(name).read_bytes() for name in files]

    wrapped = [data.decode() for data in run_on(str.encode, "--wrap")]
    assert all('"guard"' in text for text in wrapped)
    user.lock.write_bytes(save(user.lock.read_text("utf-8")))
    assert run_on(save, "--wrap") == list(map(save, wrapped))
    assert run_on(save, "--wrap", "--unwrap") == list(map(save, files.values()))


def test_a_lock_in_a_windows_code_page_is_refused(tmp_path):
    user = Reviewer(tmp_path)
    user.lock.write_bytes(user.lock.read_text().replace("catalogue", "café").encode("cp1252"))
    with pytest.raises(McpverError, match="is not UTF-8"):
        read_lock(user.lock)
