"""An entry becomes the command, folder, variables and headers that its client would use."""

import json

import pytest
from helpers.desk import Desk

from mcpver.app.configured_sources import resolve_servers, select_servers
from mcpver.clients.discovery import FileDiscovery
from mcpver.sources.settings import SourceSettings


@pytest.fixture
def desk(tmp_path, monkeypatch):
    desk = Desk(tmp_path)
    for name, value in (desk.env | {"T": "set"}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("UNSET", raising=False)
    monkeypatch.chdir(desk.project)
    return desk


def resolve(**given):
    [source] = resolve_servers(select_servers(FileDiscovery([])), SourceSettings(env=given))
    return source.request


def listed(value, key="mcpServers", **more):
    return {key: {"shop": {"command": "run", "args": [value], **more}}}


ARGUMENTS = [
    (".mcp.json", listed("${T} ${UNSET:-else} ${UNSET} $T"), "set else ${UNSET} $T"),
    (".mcp.json", listed(8080), "8080"),
    ("plugin/.mcp.json", listed("${CLAUDE_PLUGIN_ROOT}/a"), "PROJECT/plugin/a"),
    ("~/.claude.json", listed("${CLAUDE_PROJECT_DIR}"), "PROJECT"),
    ("~/.config/Claude/claude_desktop_config.json", listed("${T}"), "${T}"),
    (".vscode/mcp.json", listed("${userHome} ${env:T}${env:UNSET} ${T}", "servers"), "HOME set ${T}"),
    ("~/.config/Code/User/mcp.json", listed("${workspaceFolder}", "servers"), "PROJECT"),
    (".vscode/mcp.json", listed("${input:a}", "servers") | {"inputs": [{"id": "a", "default": "b"}]}, "b"),
    ("a.code-workspace", {"settings": {"mcp": listed("${env:T}", "servers")}}, "set"),
    ("~/.cursor/mcp.json", listed("${workspaceFolderBasename}"), "project"),
    ("~/.gemini/settings.json", listed("$T} ${T} ${UNSET:-else}"), "set} set else"),
    ("~/.copilot/mcp-config.json", listed("${T}"), "set"),
    ("~/.codeium/windsurf/mcp_config.json", listed("${env:T} ${file:~/word}"), "set sesame"),
    ("~/.cline/data/settings/cline_mcp_settings.json", listed("${env:T}"), "set"),
    (".roo/mcp.json", listed("${workspaceFolder}"), "PROJECT"),
    ("~/.kiro/settings/mcp.json", listed("${T}"), "set"),
    ("~/.config/zed/settings.json", listed("${T}", "context_servers"), "${T}"),
    ("~/.config/goose/config.yaml", "extensions:\n  shop: {cmd: run, args: [a], enabled: true}", "a"),
    ("~/.codex/config.toml", '[mcp_servers.shop]\ncommand = "run"\nargs = ["${T}"]', "${T}"),
    (
        "~/.config/opencode/opencode.json",
        {"mcp": {"shop": {"command": ["run", "{env:T}{env:UNSET} {file:../../word}"]}}},
        "set sesame",
    ),
]


@pytest.mark.parametrize(("name", "content", "expected"), ARGUMENTS)
def test_references_are_filled_in_as_the_client_does(desk, name, content, expected):
    desk.write("~/word", "sesame\n")
    desk.write(name, content)
    expected = expected.replace("PROJECT", str(desk.project)).replace("HOME", str(desk.home))
    assert resolve().source.arguments == (expected,)


def test_an_env_file_gives_way_to_the_entry_and_that_to_the_user(desk):
    desk.write(".env", "\ufeffA=1\r\n# note\r\nexport B = \"x # y\"\r\n\r\nC='z' # note\r\nD=file\r\nE=\r\n")
    env = {"D": "${input:d}", "F": "${input:unanswered}"}
    desk.write(".vscode/mcp.json", listed("a", "servers", envFile="${workspaceFolder}/.env", env=env))
    given = {"d": "answer", "F": "mine"}
    assert resolve(**given).settings.env == {
        "A": "1",
        "B": "x # y",
        "C": "z",
        "D": "answer",
        "E": "",
        **given,
    }


def test_codex_takes_headers_from_variables(desk):
    settings = '[mcp_servers.shop]\nurl = "http://127.0.0.1/mcp"\nhttp_headers = {X-A = "a"}\n'
    settings += 'env_http_headers = {X-B = "T", X-C = "UNSET"}\nbearer_token_env_var = '
    desk.write(".codex/config.toml", settings + '"T"')
    assert resolve().settings.headers == {"x-a": "a", "x-b": "set", "authorization": "Bearer set"}
    desk.write(".codex/config.toml", settings + '"UNSET"')
    assert "bearer token is not set" in resolve().message


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"command": "run", "cwd": "missing"}, "check its cwd"),
        ({"command": "run", "envFile": "missing"}, "cannot read"),
        ({"command": "run", "args": ["${command:pick}"]}, "only the editor knows"),
        ({"command": "run", "args": ["a\0"]}, "no program can be given"),
        ({"url": "${env:UNSET}/mcp"}, "does not start with http"),
    ],
)
def test_an_entry_that_cannot_be_started_says_why(desk, entry, cause):
    desk.write(".vscode/mcp.json", json.dumps({"servers": {"shop": entry}}))
    assert cause in resolve().message


def test_codex_merges_a_projects_block_with_the_users_entry(desk):
    desk.write(
        "~/.codex/config.toml", '[mcp_servers.shop]\ncommand = "run"\nargs = ["a"]\nenv = {A = "1", B = "1"}'
    )
    desk.write(".codex/config.toml", '[mcp_servers.shop]\nargs = ["b"]\nenv = {B = "2"}')
    request = resolve()
    assert (request.source.arguments, request.settings.env) == (("b",), {"A": "1", "B": "2"})
