"""A pin changes the version, and nothing else."""

import shlex

import pytest

from mcpver.clients.discovery import FileDiscovery
from mcpver.clients.servers import list_all_servers
from mcpver.lock.upgrade.pins import find_package, pin_files, pin_words
from mcpver.support.errors import McpverError


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("npx -y @a/b --port 1", "npx -y @a/b@2.0.0 --port 1"),
        ("bunx b@latest b", "bunx b@2.0.0 b"),
        ("pnpm dlx @a/b@^1.2", "pnpm dlx @a/b@2.0.0"),
        ("npx --package=package package", "npx --package=package@2.0.0 package"),
        ("cmd /c npx -p b@1.0.0 b", "cmd /c npx -p b@2.0.0 b"),
        ("uvx b", "uvx b==2.0.0"),
        ("uvx b@latest", "uvx b@2.0.0"),
        ("uvx --with c==1 --from b[x,y]>=1,<2 b", "uvx --with c==1 --from b[x,y]==2.0.0 b"),
        ("pipx run --spec=b==1.0 b", "pipx run --spec=b==2.0.0 b"),
        ("'npm:@a/b@1.0.0 --flag'", "'npm:@a/b@2.0.0 --flag'"),
        ("pypi:pypi", "pypi:pypi==2.0.0"),
    ],
)
def test_words(old, new):
    words = shlex.split(old)
    assert list(pin_words(words, find_package(words), "2.0.0")) == shlex.split(new)


def pin(folder, name, text):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    entries = list_all_servers(FileDiscovery([path]).client_files)
    (edited,) = pin_files([entry for entry in entries if entry.key == "shop"], "2.0.0")
    return edited.after.encode().decode()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".codex/config.toml", "[mcp_servers.shop] # b@1.0.0\r\ncommand = 'npx'\r\nargs = ['b@«']\r\n"),
        ("opencode.jsonc", '{"mcp": {"shop": {"type": "local", "command": ["bunx", /* b */ "b@«",]}}}'),
        (
            ".zed/settings.json",
            '{"context_servers": {"shop": {"command": {"path": "npx", "args": ["b@«"]}}}}',
        ),
        (".config/goose/config.yaml", "extensions:\n  shop:\n    cmd: uvx\n    args:\n    - b==« # old\n"),
    ],
)
def test_files(tmp_path, name, text):
    assert pin(tmp_path, name, text.replace("«", "1.0.0")) == text.replace("«", "2.0.0")


def test_words_that_another_entry_shares_are_not_edited(tmp_path):
    text = "extensions:\n  shop:\n    cmd: uvx\n    args: &a [b]\n  other:\n    cmd: uvx\n    args: *a\n"
    with pytest.raises(McpverError, match="cannot pin shop"):
        pin(tmp_path, ".config/goose/config.yaml", text)


def test_a_tag_is_not_written_as_an_exact_version():
    words = ["uvx", "mcp-server-time"]
    assert pin_words(words, find_package(words), "latest") == ("uvx", "mcp-server-time@latest")
