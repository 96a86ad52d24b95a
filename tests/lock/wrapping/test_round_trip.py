"""Wrapping gives the guard the entry's own words, and unwrapping gives the file back, however it is written."""

import json
import random
import tomllib

import pytest
import yaml

from mcpver.clients.files import ClientFile, FileLocation
from mcpver.clients.known import CLIENTS
from mcpver.clients.servers import list_servers
from mcpver.lock.wrapping.files import unwrap_entries, wrap_entries
from mcpver.lock.wrapping.patch import render_wrap_patch
from mcpver.support.text_encoding import encoding_of

SECRET = "hunter2!plain"
WORDS = ["-y", "pkg@1.0.0", "--", "guard", "a b", "${TOKEN}", "C:\\x\\y", 'say "hi"', "é, [x]", "#", SECRET]
GUARD = ["mcpver", "guard", "--lock", "mcpver.lock", "--server", "key"]
# For each file: the key of its list, and those of a command, a URL, variables and headers.
FILES = {
    ".mcp.json": ("mcpServers", "command", "url", "env", "headers"),
    ".vscode/mcp.json": ("servers", "command", "url", "env", "headers"),
    ".cursor/mcp.json": ("mcpServers", "command", "url", "env", "headers"),
    ".gemini/settings.json": ("mcpServers", "command", "httpUrl", "env", "headers"),
    ".windsurf/mcp_config.json": ("mcpServers", "command", "serverUrl", "env", "headers"),
    ".kiro/settings/mcp.json": ("mcpServers", "command", "url", "env", "headers"),
    ".roo/mcp.json": ("mcpServers", "command", "url", "env", "headers"),
    "cline_mcp_settings.json": ("mcpServers", "command", "url", "env", "headers"),
    "claude_desktop_config.json": ("mcpServers", "command", "url", "env", "headers"),
    ".copilot/mcp-config.json": ("mcpServers", "command", "url", "env", "headers"),
    ".zed/settings.json": ("context_servers", "command", "url", "env", "headers"),
    "opencode.jsonc": ("mcp", "command", "url", "environment", "headers"),
    ".codex/config.toml": ("mcp_servers", "command", "url", "env", "http_headers"),
    "goose/config.yaml": ("extensions", "cmd", "uri", "envs", "headers"),
}


def make_entry(chance, name):
    _, command, url, env, headers = FILES[name]
    arguments = chance.sample(WORDS, chance.choice([0, 0, 1, 4]))
    if chance.random() < 0.3:
        entry = {
            url: "http://localhost:8000/mcp",
            headers: {"X-Api-Key": SECRET, "authorization": "${TOKEN}"},
        }
        if name.endswith(".toml"):
            entry["bearer_token_env_var"] = "TOKEN"
        elif chance.random() < 0.5:
            entry["type"] = chance.choice(["http", "sse", "streamable-http"])
    elif name.startswith("opencode"):
        entry = {command: ["npx", *arguments], env: {"KEY": SECRET}}
    else:
        entry = {command: chance.choice(["npx", "/opt/my server"]), env: {"KEY": SECRET}}
        if arguments or chance.random() < 0.5:
            entry["args"] = arguments
        if name.startswith(".zed") and chance.random() < 0.5:
            entry = {"command": {"path": entry.pop(command), **entry}}
    return dict(chance.sample(list(entry.items()), len(entry)))


def write_values(chance, opener, values, closer, comment, indent):
    """Writes a list or a map on one line or on several, perhaps with comments and a trailing comma."""
    if chance.random() < 0.5:
        return opener + chance.choice([",", ", "]).join(values) + closer
    lines = []
    for index, value in enumerate(values, 1):
        comma = "," if index < len(values) or chance.random() < 0.5 else ""
        lines.append(f"\n{indent}\t{value}{comma}{chance.choice(['', '', f' {comment} {SECRET}'])}")
    return f"{opener}{''.join(lines)}\n{indent}{closer}"


def write_json(chance, value, indent=""):
    if isinstance(value, dict):
        members = [f'"{key}": {write_json(chance, item, indent + "  ")}' for key, item in value.items()]
        return write_values(chance, "{", members, "}", "//", indent)
    if isinstance(value, list):
        return write_values(chance, "[", [json.dumps(item) for item in value], "]", "//", indent)
    return json.dumps(value)


def write_toml_value(chance, value):
    if isinstance(value, dict):
        return (
            "{ "
            + ", ".join(f"{key} = {write_toml_value(chance, item)}" for key, item in value.items())
            + " }"
        )
    if isinstance(value, list):
        return write_values(chance, "[", [write_toml_value(chance, item) for item in value], "]", "#", "")
    return chance.choice([json.dumps(value), f"'{value}'"])


def write_toml(chance, servers):
    style = chance.choice(["tables", "dotted", "inline"])
    lines = [] if style == "tables" else ["[mcp_servers]"]
    for key, entry in servers.items():
        if style == "inline":
            lines.append(f"{key} = {write_toml_value(chance, entry)}")
            continue
        prefix = f"{key}." if style == "dotted" else ""
        lines += [] if prefix else [f"[mcp_servers.{key}]"]
        for name, value in entry.items():
            lines.append(f"{prefix}{name} = {write_toml_value(chance, value)}{chance.choice(['', ' # why'])}")
    return "\n".join(lines)


def write_file(chance, name):
    servers = {f"server{index}": make_entry(chance, name) for index in range(3)}
    document = {FILES[name][0]: servers}
    if name.endswith(".toml"):
        text = write_toml(chance, servers)
    elif name.endswith(".yaml"):
        style = chance.choice([False, False, None, True])
        text = (
            "# mine\n"
            + yaml.safe_dump(document, default_flow_style=style, sort_keys=False, width=200).strip()
        )
    else:
        text = write_json(chance, document)
    text = (text + chance.choice(["", "\n"])).replace("\n", chance.choice(["\n", "\r\n"]))
    return text.encode(chance.choice(["utf-8", "utf-8-sig"]))


def read_entries(path):
    data = path.read_bytes()
    file = ClientFile(FileLocation(path, path.name), data.decode("utf-8-sig"), encoding_of(data))
    return list_servers(
        next(client for client in CLIENTS if client.paths and file.is_at(client.paths)), [file]
    )


def wrap_file(path):
    entries = read_entries(path)
    edited = wrap_entries(entries, {entry.node: GUARD for entry in entries})
    path.write_bytes(edited.after.encode())
    return edited


@pytest.mark.parametrize("name", FILES)
def test_unwrapping_undoes_wrapping(tmp_path, name):
    path = tmp_path / name
    path.parent.mkdir(parents=True, exist_ok=True)
    for seed in range(40 if name.endswith((".toml", ".yaml")) else 10):
        original = write_file(random.Random(f"{name}{seed}"), name)
        path.write_bytes(original)
        before = read_entries(path)
        edited = wrap_file(path)
        assert len(edited.edited) == 3, original

        after = read_entries(path)
        for old, new in zip(before, after, strict=True):
            assert list(new.written_launch[: len(GUARD)]) == GUARD
            assert new.written_launch[-len(old.launch) :] == old.launch
            assert (new.env, new.headers) == (old.env, old.headers)
            assert old.command or SECRET not in " ".join(new.written_launch)
        if b"\r\n" in original:
            assert b"\n" not in path.read_bytes().replace(b"\r\n", b"")

        unwrapped = unwrap_entries(after)
        assert unwrapped.after.encode() == original
        assert SECRET not in "".join([*render_wrap_patch(edited), *render_wrap_patch(unwrapped)])


@pytest.mark.parametrize(
    "entry", [{"command": "a"}, {"command": "a", "args": []}, {"url": "http://localhost/"}]
)
def test_unwraps_a_file_that_its_client_has_written_anew(tmp_path, entry):
    path = tmp_path / ".mcp.json"
    path.write_text(json.dumps({"mcpServers": {"key": entry}}))
    wrap_file(path)
    path.write_text(json.dumps(json.loads(path.read_text()), indent=4, sort_keys=True))
    assert json.loads(unwrap_entries(read_entries(path)).after.text) == {"mcpServers": {"key": entry}}


def test_leaves_an_entry_that_shares_its_words_and_wraps_the_rest(tmp_path):
    path = tmp_path / "goose/config.yaml"
    path.parent.mkdir()
    path.write_text(
        "extensions:\n  a: {cmd: x, args: &same [y]}\n  b: {cmd: x, args: *same}\n  c:\n    cmd: z\n"
    )
    edited = wrap_file(path)
    assert [entry.key for entry, _ in edited.left_alone] == ["a", "b"]
    extensions = yaml.safe_load(path.read_text())["extensions"]
    assert extensions["a"] == extensions["b"] == {"cmd": "x", "args": ["y"]}
    assert extensions["c"] == {"cmd": "mcpver", "args": [*GUARD[1:], "--", "z"]}


def test_codex_passes_the_bearer_variable_and_the_headers_to_the_guard(tmp_path):
    path = tmp_path / ".codex/config.toml"
    path.parent.mkdir()
    path.write_text(
        '[mcp_servers.key]\nurl = "https://example.com/mcp"\nbearer_token_env_var = "TOKEN"\n'
        '[mcp_servers.key.http_headers]\nX-Team = "blue"\n'
    )
    wrap_file(path)
    options = ["--was", "url", "--header", "X-Team: $MCPVER_HEADER_X_TEAM", "--bearer-env", "TOKEN"]
    assert tomllib.loads(path.read_text())["mcp_servers"]["key"] == {
        "command": "mcpver",
        "args": [*GUARD[1:], *options, "https://example.com/mcp"],
        "env_vars": ["TOKEN"],
        "env": {"MCPVER_HEADER_X_TEAM": "blue"},
    }
