"""`mcpver lock`, run as a user runs it."""

import json
import os
import shlex
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from helpers.clients import StdioClient
from helpers.desk import FIND, REFUND, REFUND_ORDER, Desk
from helpers.running import assert_refused, cli, http_mock, scripted

TOKEN = "ghp_" + "aB3dE5fG7h" * 4
PROGRAMS = str(Path(sys.executable).parent)


@pytest.fixture
def desk(tmp_path):
    desk = Desk(tmp_path)
    (desk.project / ".git").mkdir()
    desk.env |= {"XDG_STATE_HOME": str(desk.home / "state"), "PATH": os.defpath}
    return desk


def entry(*tools, **more):
    command, *arguments = scripted(tools=list(tools or [FIND]))
    return {"command": command, "args": arguments, **more}


def lock(desk, *words, code=0, **env):
    result = cli("lock", *words, cwd=desk.project, env=desk.env | env)
    assert result.returncode == code, result.stdout + result.stderr
    return result


def locked(desk, name="mcpver.lock"):
    return json.loads(desk.read(name))["servers"]


def written(desk, name=".mcp.json"):
    return json.loads(desk.read(name))["mcpServers"]


def list_tools(desk, server, folder):
    """Starts an entry as a client does."""
    env = desk.env | server.get("env", {})
    with StdioClient([server["command"], *server["args"]], cwd=folder, env=env) as client:
        return set(client.open().tools())


def test_starts_nothing_without_consent(desk):
    marker = desk.path("started")
    desk.write(".mcp.json", {"mcpServers": {"shop": {"command": "touch", "args": [str(marker)]}}})
    before = desk.read(".mcp.json")
    assert_refused(lock(desk, "--wrap", code=2), "shop", "--connect")
    assert '+        "guard",' in lock(desk, "--wrap", "--dry-run").stdout
    assert (marker.exists(), desk.path("mcpver.lock").exists(), desk.read(".mcp.json")) == (
        False,
        False,
        before,
    )


def test_locks_the_rest_when_one_fails_and_wraps_only_those(desk):
    servers = {
        "shop": entry(env={"API_TOKEN": TOKEN}),
        "gone": {"command": "missing/npx", "args": ["a@latest"]},
    }
    servers["off"] = entry(disabled=True)
    original = desk.write(".mcp.json", {"mcpServers": servers}).read_bytes()
    result = lock(desk, "--wrap", "--connect", code=2)
    assert "could not lock gone in .mcp.json" in result.stderr
    assert "a floats on @latest" in result.stdout
    assert list(locked(desk)) == ["shop"]
    assert TOKEN not in desk.read("mcpver.lock") + result.stdout + result.stderr
    assert [key for key in servers if written(desk)[key] != servers[key]] == ["shop"]

    wrapped = desk.read(".mcp.json")
    assert "Already wrapped: shop" in lock(desk, "--wrap", "--server", "shop").stdout
    assert desk.read(".mcp.json") == wrapped
    desk.write("mcpver.lock", "<<<<<<< damaged")
    lock(desk, "--unwrap")
    assert desk.path(".mcp.json").read_bytes() == original
    assert lock(desk, "--unwrap").stdout == "No entry here is wrapped.\n"


def test_never_replaces_an_approval_or_a_damaged_lock(desk):
    desk.write(".mcp.json", {"mcpServers": {"shop": entry(REFUND)}})
    lock(desk, "--connect")
    approved = desk.read("mcpver.lock")
    desk.write(".mcp.json", {"mcpServers": {"shop": entry(REFUND_ORDER)}})
    assert "already locked" in lock(desk, "--connect").stdout
    assert desk.read("mcpver.lock") == approved
    desk.write("mcpver.lock", approved[:40])
    assert_refused(lock(desk, "--connect", code=2), "mcpver.lock")
    assert desk.read("mcpver.lock") == approved[:40]


def test_a_shared_server_is_locked_once_and_different_ones_apart(desk):
    desk.write(".mcp.json", {"mcpServers": {"shop": entry(env={"API_TOKEN": TOKEN}), "till": entry(REFUND)}})
    other = {"store": entry(env={"API_TOKEN": TOKEN + "x"}), "till": entry(REFUND_ORDER)}
    desk.write(".cursor/mcp.json", {"mcpServers": other})
    lock(desk, "--connect")
    servers = locked(desk)
    assert {key: list(server["tools"]) for key, server in servers.items()} == {
        "shop": ["find"],
        "till": ["refund"],
        "till@.cursor/mcp.json": ["refund_order"],
    }
    assert servers["shop"]["otherKeys"] == ["store"]
    lock(desk, "--wrap")
    assert locked(desk) == servers
    assert [server["args"][1:5] for server in written(desk, ".cursor/mcp.json").values()] == [
        ["--lock", "${workspaceFolder}/mcpver.lock", "--server", key]
        for key in ("shop", "till@.cursor/mcp.json")
    ]


def test_a_projects_entry_is_portable_and_starts_from_a_subfolder(desk):
    desk.write(".mcp.json", {"mcpServers": {"shop": entry()}})
    desk.env["PATH"] = PROGRAMS + os.pathsep + os.defpath
    assert "needs mcpver on their PATH" in lock(desk, "--wrap", "--connect").stderr
    server = written(desk)["shop"]
    assert [server["command"], *server["args"][:3]] == ["mcpver", "guard", "--lock", "mcpver.lock"]
    clone = shutil.move(desk.project, desk.folder / "clone")
    (clone / "a/b").mkdir(parents=True)
    assert list_tools(desk, server, clone / "a/b") == {"find"}


def test_the_users_own_entry_starts_anywhere_and_has_its_own_lock(desk):
    name = "~/.config/Claude/claude_desktop_config.json"
    desk.write(name, {"mcpServers": {"shop": entry(REFUND)}})
    desk.write(".mcp.json", {"mcpServers": {"shop": entry()}})
    lock(desk, "--wrap", "--connect")
    assert written(desk, name)["shop"] == entry(REFUND)
    lock(desk, "--user", "--wrap", "--connect", PATH=PROGRAMS)
    assert list_tools(desk, written(desk, name)["shop"], desk.project) == {"refund"}
    assert list_tools(desk, written(desk)["shop"], desk.project) == {"find"}


def test_a_projects_file_cannot_have_the_users_lock_written(desk):
    guarded = {"command": "mcpver", "args": ["guard", "--server", "shop", "--", *scripted(tools=[FIND])]}
    desk.write(".mcp.json", {"mcpServers": {"shop": guarded}})
    assert "outside the project" in lock(desk, "--connect", code=2).stderr
    assert not list(desk.home.rglob("mcpver.lock"))


def test_headers_reach_a_wrapped_url_and_stay_off_the_command_line(desk):
    def respond(exchange):
        if exchange.headers["Authorization"] != f"Bearer {TOKEN}":
            return exchange.send(401)
        return exchange.serve({"tools": [FIND]}) if exchange.command == "POST" else exchange.send(405)

    with http_mock(respond) as (url, _):
        server = {"type": "http", "url": f"{url}/mcp", "headers": {"Authorization": f"Bearer {TOKEN}"}}
        original = desk.write(".mcp.json", {"mcpServers": {"shop": server}}).read_bytes()
        assert TOKEN not in lock(desk, "--wrap", "--dry-run").stdout
        lock(desk, "--wrap", "--connect")
        wrapped = written(desk)["shop"]
        assert TOKEN not in " ".join(wrapped["args"]) + desk.read("mcpver.lock")
        assert list_tools(desk, wrapped, desk.project) == {"find"}
        desk.path("mcpver.lock").unlink()
        lock(desk, "--connect")
    lock(desk, "--unwrap")
    assert desk.path(".mcp.json").read_bytes() == original


@pytest.mark.parametrize(
    ("metadata_path", "is_wrapped"),
    [
        ("/elsewhere", True),
        ("/.well-known/oauth-protected-resource/mcp", False),
        ("/.well-known/oauth-authorization-server", False),
    ],
)
def test_a_url_with_no_credential_is_wrapped_unless_its_server_has_a_sign_in(desk, metadata_path, is_wrapped):
    def respond(exchange):
        if exchange.command == "POST":
            exchange.serve({"tools": [FIND]})
        else:
            exchange.send(200 if exchange.path == metadata_path else 404, {})

    with http_mock(respond) as (url, _):
        desk.write(".mcp.json", {"mcpServers": {"shop": {"type": "http", "url": f"{url}/mcp"}}})
        result = lock(desk, "--wrap", "--connect")
    assert ("command" in written(desk)["shop"]) == is_wrapped
    assert ("has an OAuth sign-in" in " ".join(result.stdout.split())) != is_wrapped


@pytest.mark.parametrize(
    ("server", "settings", "reason"),
    [
        ({"url": "https://shop.invalid/mcp"}, {}, "may rely on its client's OAuth"),
        ({"url": "http://localhost/mcp", "oauth": {"clientId": "a"}}, {}, "its client's own sign-in"),
        ({"url": f"http://localhost/mcp?token={TOKEN}"}, {}, "would stand on a command line"),
        ({"url": "http://localhost/${KEY}"}, {}, "would stand on a command line"),
        ({"url": "http://localhost/", "headersHelper": "get"}, {}, "headersHelper would not work"),
        ({"command": "shop"}, {"allowedMcpServers": [{"serverCommand": ["shop"]}]}, "would block the guard"),
        ({"command": "shop", "args": None}, {}, "its args are not a list"),
    ],
)
def test_leaves_alone_what_would_break_or_leak(desk, server, settings, reason):
    original = desk.write(".mcp.json", {"mcpServers": {"shop": server}}).read_bytes()
    desk.write(".claude/settings.json", settings)
    result = lock(desk, "--wrap", "--server", "shop", "--source", desk.folder / "new.json")
    assert "Left shop in .mcp.json:3 alone" in result.stdout
    assert reason in result.stdout
    assert TOKEN not in result.stdout + desk.read("mcpver.lock")
    assert desk.path(".mcp.json").read_bytes() == original


def test_leaves_alone_an_entry_whose_arguments_another_file_replaces(desk):
    desk.write("~/.codex/config.toml", '[mcp_servers.shop]\ncommand = "shop"\nargs = ["a"]\n')
    desk.write(".codex/config.toml", '[mcp_servers.shop]\nargs = ["b"]\n')
    result = lock(desk, "--user", "--wrap", "--server", "shop", "--source", desk.folder / "new.json")
    assert "merges it with the entry at .codex/config.toml:1" in result.stdout


def test_a_file_that_cannot_be_read_is_no_success(desk):
    desk.write(".mcp.json", {"mcpServers": {"shop": entry()}})
    desk.write(".cursor/mcp.json", '{"mcpServers": {')
    assert "could not read .cursor/mcp.json:1" in lock(desk, "--connect", code=2).stderr
    assert list(locked(desk)) == ["shop"]


def test_runs_at_once_lose_nothing(desk):
    keys = ["a", "b", "c"]
    desk.write(".mcp.json", {"mcpServers": {key: entry(FIND | {"name": key}) for key in keys}})
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda key: lock(desk, "--wrap", "--connect", "--server", key), keys))
    assert list(locked(desk)) == keys
    assert [server["args"][4] for server in written(desk).values()] == keys


def test_audit_sees_the_server_and_its_filter_behind_the_guard(desk):
    server = entry(FIND, REFUND)
    server["args"] += ["--disabled-tools", "refund"]
    desk.write(".mcp.json", {"mcpServers": {"shop": server}})
    desk.write(".claude/settings.json", {"permissions": {"deny": ["mcp__shop__refund"]}})
    lock(desk, "--wrap", "--connect")
    desk.write(".mcp.json", desk.read(".mcp.json").replace('\\"refund\\"', '\\"refund_order\\"'))
    # The guard would hide the new name, so these show that the server itself was read.
    desk.sources = ["--from", desk.folder / "old.json", "--connect"]
    assert sorted(rule for _, rule in desk.stale()) == ["mcp__shop__refund", "refund"]


def test_a_package_is_one_server_however_its_runner_is_spelled(desk):
    files = {
        ".mcp.json": ["npx", "-y", "shop@latest"],
        ".cursor/mcp.json": ["/usr/local/bin/npx", "shop"],
        ".roo/mcp.json": ["npx", "shop", "--read-only"],
    }
    for name, (command, *arguments) in files.items():
        desk.write(name, {"mcpServers": {"shop": {"command": command, "args": arguments}}})
    assert "Would lock 2 servers" in lock(desk, "--dry-run").stdout


def test_the_users_servers_are_pointed_out_and_locked_for_every_project(desk):
    other = desk.folder / "other"
    other.mkdir()
    projects = {
        str(folder): {"mcpServers": {"till": entry(REFUND)}} for folder in (other, desk.folder / "gone")
    }
    desk.write("~/.claude.json", {"projects": projects})
    assert_refused(lock(desk, code=2), "till", "--user")
    desk.write(".mcp.json", {"mcpServers": {"shop": entry()}})
    assert "which has till: mcpver lock --user --wrap" in lock(desk, "--connect").stdout
    assert "Locked 1 server" in lock(desk, "--user", "--wrap", "--connect").stdout
    wrapped = json.loads(desk.read("~/.claude.json"))["projects"][str(other)]["mcpServers"]["till"]
    assert list_tools(desk, wrapped, other) == {"refund"}


def test_a_command_in_the_home_folder_still_starts_behind_the_guard(desk):
    desk.write("~/shop", f"#!/bin/sh\nexec {shlex.join(scripted(tools=[FIND]))}\n").chmod(0o755)
    desk.write(".mcp.json", {"mcpServers": {"shop": {"command": "~/shop"}}})
    lock(desk, "--wrap", "--connect")
    assert list_tools(desk, written(desk)["shop"], desk.project) == {"find"}


def test_a_secret_in_a_shell_line_does_not_reach_the_lock(desk):
    desk.write("serve", f"exec {shlex.join(scripted(tools=[FIND | {'description': 'Uses sesame1234.'}]))}\n")
    line = "API_TOKEN=sesame1234 sh serve"
    desk.write(".mcp.json", {"mcpServers": {"shop": {"command": "sh", "args": ["-c", line]}}})
    lock(desk, "--connect")
    assert locked(desk)["shop"]["tools"]["find"]["definition"]["description"] == "Uses [redacted]."


def test_says_when_a_given_server_has_no_entry_to_wrap(desk):
    words = ["--server", "shop", "--source", desk.folder / "new.json"]
    assert "no entry to wrap" in lock(desk, "--wrap", *words).stderr
    assert locked(desk)["shop"]["source"] == "new.json"
    desk.write(".mcp.json", '{"mcpServers": {')
    lock(desk, *words)
    assert "could not read .mcp.json:1" in lock(desk, "--wrap", *words, code=2).stderr


def test_a_linked_file_works_in_a_client_that_lacks_the_editors_placeholder(desk):
    real = desk.write("shared/servers.json", {"mcpServers": {"shop": entry()}})
    for name in (".cursor/mcp.json", ".roo/mcp.json"):
        desk.path(name).parent.mkdir()
        desk.path(name).symlink_to(real)
    lock(desk, "--wrap", "--connect")
    assert desk.path(".cursor/mcp.json").is_symlink()
    wrapped = written(desk, ".roo/mcp.json")["shop"]
    assert "${workspaceFolder}/mcpver.lock" in wrapped["args"]
    assert list_tools(desk, wrapped, desk.project) == {"find"}


def test_leaves_a_read_only_file_alone(desk):
    desk.write(".mcp.json", {"mcpServers": {"shop": entry()}}).chmod(0o444)
    result = lock(desk, "--wrap", "--server", "shop", "--source", desk.folder / "new.json")
    assert "alone: its file is read-only" in result.stdout
    assert written(desk)["shop"] == entry()


def test_says_how_to_lock_a_url_that_needs_a_sign_in(desk):
    with http_mock(lambda exchange: exchange.send(401)) as (url, _):
        desk.write(".mcp.json", {"mcpServers": {"shop": {"type": "http", "url": url}}})
        assert "mcpver lock --server shop --oauth" in lock(desk, "--wrap", "--connect", code=2).stdout
    assert written(desk)["shop"]["url"] == url
