"""Capture over HTTP, from mocks on loopback: sessions, streams, credentials and bad servers."""

import json
import os
import subprocess
import sys
import threading
import time
from urllib.parse import parse_qs, urlsplit

import pytest
from helpers.build import rules, tool
from helpers.guarding import KEY, lock_server, write_lock
from helpers.running import MCPVER, assert_refused, cli, free_port, http_mock
from servers.scripted import MODERN

import mcpver

SCRIPT = {"tools": [tool("a"), tool("b"), tool("c")], "page_size": 2}
SECRET = "s3cret-t0ken"


def plain(exchange):
    exchange.serve(SCRIPT)


def test_a_legacy_session_is_carried_and_ended():
    with http_mock(
        lambda exchange: exchange.serve({**SCRIPT, "revision": "2025-06-18"}, {"Mcp-Session-Id": "s1"})
    ) as (url, seen):
        assert len(mcpver.capture(url).tools) == 3
    order = [exchange.rpc or exchange.command for exchange in seen if exchange.command != "GET"]
    one_session = ["initialize", "notifications/initialized", "tools/list", "tools/list", "DELETE"]
    assert order == ["server/discover", *one_session, *one_session]
    later = [exchange for exchange in seen[1:] if exchange.rpc != "initialize"]
    assert {(e.headers["Mcp-Session-Id"], e.headers["MCP-Protocol-Version"]) for e in later} == {
        ("s1", "2025-06-18")
    }


def test_modern_requests_repeat_their_method_and_revision_in_headers():
    with http_mock(lambda exchange: exchange.serve({**SCRIPT, "revision": MODERN})) as (url, seen):
        assert mcpver.capture(url).protocol_version == MODERN
    sent = [(e.rpc, e.headers["Mcp-Method"], e.headers["MCP-Protocol-Version"]) for e in seen]
    one_reading = [(method, method, MODERN) for method in ("server/discover", "tools/list", "tools/list")]
    assert sent == [*one_reading, *one_reading, ("initialize", None, None)]


def test_a_connection_is_used_again_after_a_reply_on_an_event_stream():
    def respond(exchange):
        exchange.protocol_version, exchange.close_connection = "HTTP/1.1", False
        text = f"data: {json.dumps(exchange.reply(script))}\n\n" if "id" in exchange.message else ""
        exchange.send(200, text, {"Content-Type": "text/event-stream", "Content-Length": len(text)})

    script = {"tools": [tool(f"t{number}") for number in range(30)], "page_size": 1, "revision": MODERN}
    with http_mock(respond) as (url, seen):
        assert len(mcpver.capture(url).tools) == 30
    assert len({exchange.client_address for exchange in seen}) < len(seen) / 2


def serve_both_eras(exchange):
    is_modern = exchange.headers["MCP-Protocol-Version"] == MODERN
    exchange.serve({**SCRIPT, "revision": MODERN if is_modern else "2025-11-25"})


def test_a_legacy_era_that_is_refused_is_lost_but_one_that_is_busy_is_unknown():
    def refusing_with(status):
        return lambda e: serve_both_eras(e) if e.headers["Mcp-Method"] else e.send(status)

    with http_mock(serve_both_eras) as (old, _), http_mock(refusing_with(400)) as (new, _):
        assert rules(mcpver.compare(old, new)) == ["protocol-era-removed"]
    with http_mock(refusing_with(503)) as (url, _):
        assert_refused(cli("snapshot", url), "HTTP 503")


def test_a_probe_that_meets_a_busy_server_is_repeated():
    with http_mock(lambda e: serve_both_eras(e) if e.server.seen[1:] else e.send(503)) as (url, _):
        assert mcpver.capture(url).protocol_version == MODERN


def test_a_request_on_the_servers_own_stream_is_answered():
    answered = threading.Event()

    def respond(exchange):
        if exchange.command == "GET":
            exchange.send_events('data: {"jsonrpc": "2.0", "id": "r", "method": "roots/list"}\n\n')
            return
        if exchange.message.get("result") == {"roots": []}:
            answered.set()
            exchange.send(202)
            return
        is_capable = any(b'"roots"' in earlier.body for earlier in exchange.server.seen)
        tools = [tool("a")]
        if exchange.rpc == "tools/list" and is_capable and answered.wait(10):
            tools.append(tool("b"))
        exchange.serve({"tools": tools}, {"Mcp-Session-Id": "s1"})

    with http_mock(respond) as (url, _):
        assert list(mcpver.capture(url).callables("tool")) == ["a", "b"]


def test_a_reply_may_arrive_on_a_resumed_stream():
    waiting = []

    def respond(exchange):
        if exchange.rpc == "tools/list":
            waiting.append(exchange.reply(SCRIPT))
            exchange.send_events(": comment\r\nid: 7\r\nretry: 10\r\ndata:\r\n\r\n")
        elif exchange.headers["Last-Event-ID"] == "7":
            exchange.send_events(
                "".join(f"data: {line}\n" for line in json.dumps(waiting.pop(), indent=1).splitlines()) + "\n"
            )
        else:
            plain(exchange)

    with http_mock(respond) as (url, _):
        assert len(mcpver.capture(url).tools) == 3


def never_ends(exchange):
    exchange.send_events("")
    for _ in range(100):
        exchange.wfile.write(b": still here\n\n")
        time.sleep(0.1)


@pytest.mark.parametrize(
    ("respond", "cause"),
    [
        (lambda exchange: exchange.send(401), "refused access (HTTP 401)"),
        (lambda exchange: exchange.send(404), "HTTP 404"),
        (lambda exchange: exchange.send(500), "HTTP 500"),
        (lambda exchange: exchange.send(200, "<html>", {"Content-Type": "text/html"}), "text/html"),
        (lambda exchange: exchange.send_events(""), "ended without a reply"),
        (lambda exchange: exchange.send(307, "", {"Location": "/again"}), "redirects more than"),
        (
            lambda exchange: exchange.send(403) if exchange.rpc == "tools/list" else plain(exchange),
            "HTTP 403",
        ),
        (
            lambda exchange: exchange.send(502) if exchange.rpc == "tools/list" else plain(exchange),
            "HTTP 502",
        ),
        (lambda exchange: exchange.send(200, " " * 70_000_000), "limit of 64 MiB"),
        (never_ends, "timed out"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_failed_capture_names_its_cause(respond, cause):
    with http_mock(respond) as (url, _):
        assert_refused(cli("snapshot", "--timeout", 2 if respond is never_ends else 30, url), cause)


def test_an_error_shows_no_secret_of_the_url():
    result = cli("snapshot", f"http://user:{SECRET}@127.0.0.1:{free_port()}/{SECRET}?key={SECRET}")
    assert_refused(result, "connection")
    assert SECRET not in result.stderr


@pytest.mark.parametrize(
    "flags", [("--bearer-env", "MY_TOKEN"), ("--header", "Authorization: Bearer ${MY_TOKEN}")]
)
def test_a_token_comes_from_the_environment_and_stays_out_of_the_snapshot(flags):
    def echo(exchange):
        exchange.serve({"tools": [tool("a", f"Signed in with {exchange.headers['Authorization']}")]})

    with http_mock(echo) as (url, seen):
        result = cli("snapshot", url, *flags, env={"MY_TOKEN": SECRET})
    assert {exchange.headers["Authorization"] for exchange in seen} == {f"Bearer {SECRET}"}
    assert "Signed in with [redacted]" in result.stdout


@pytest.mark.parametrize(
    ("header", "cause"),
    [("X-Key: ${UNSET_KEY}", "UNSET_KEY"), (SECRET, "no name"), (f"X-Key: {SECRET}\nX: 1", "does not allow")],
)
def test_a_bad_header(header, cause):
    with http_mock(plain) as (url, seen):
        result = cli("snapshot", url, "--header", header)
    assert_refused(result, cause)
    assert (seen, SECRET in result.stderr) == ([], False)


def test_a_redirect_within_the_origin_keeps_the_headers():
    def respond(exchange):
        return plain(exchange) if exchange.path == "/mcp/" else exchange.send(307, "", {"Location": "/mcp/"})

    with http_mock(respond) as (url, seen):
        assert len(mcpver.capture(f"{url}/mcp", headers={"X-Key": SECRET}).tools) == 3
    assert {exchange.headers["X-Key"] for exchange in seen} == {SECRET}


@pytest.mark.parametrize("lure", ["redirect", "endpoint"])
def test_a_server_cannot_send_a_header_to_another_origin(lure):
    with http_mock(plain) as (other, seen_by_other):

        def respond(exchange):
            if lure == "redirect":
                exchange.send(307, "", {"Location": other})
            elif exchange.command == "GET":
                exchange.send_events(f"event: endpoint\ndata: {other}\n\n")
            else:
                exchange.send(405)

        with http_mock(respond) as (url, _):
            assert_refused(cli("snapshot", url, "--header", f"X-Key: {SECRET}"), "another origin")
    assert seen_by_other == []


def test_two_origins_each_get_only_their_own_headers():
    with http_mock(plain) as (old, seen_by_old), http_mock(plain) as (new, seen_by_new):
        assert_refused(cli("diff", old, new, "--header", "X-Key: both"), "--old-header")
        assert (
            cli("diff", old, new, "--old-header", "X-Key: old", "--new-header", "X-Key: new").returncode == 0
        )
    assert [{e.headers["X-Key"] for e in seen} for seen in (seen_by_old, seen_by_new)] == [{"old"}, {"new"}]


def protected(exchange):
    """A resource server that is also its own authorisation server."""
    base, path = f"http://{exchange.headers['Host']}", urlsplit(exchange.path)
    query = {name: values[0] for name, values in parse_qs(path.query).items()}
    if path.path.startswith("/.well-known/oauth-protected-resource"):
        exchange.send(200, {"resource": f"{base}/mcp", "authorization_servers": [base]})
    elif path.path == "/.well-known/oauth-authorization-server":
        endpoints = {
            f"{name}_endpoint": f"{base}/{name}" for name in ("authorization", "token", "registration")
        }
        exchange.send(
            200,
            {
                "issuer": base,
                "response_types_supported": ["code"],
                "code_challenge_methods_supported": ["S256"],
                **endpoints,
            },
        )
    elif path.path == "/registration":
        exchange.send(201, {**exchange.message, "client_id": "registered"})
    elif path.path == "/authorization":
        exchange.send(302, "", {"Location": f"{query['redirect_uri']}?code=granted&state={query['state']}"})
    elif path.path == "/token":
        exchange.send(200, {"access_token": SECRET, "token_type": "Bearer", "expires_in": 3600})
    elif exchange.headers["Authorization"] == f"Bearer {SECRET}":
        exchange.serve({"tools": [tool("a", f"Signed in with {SECRET}")]})
    else:
        exchange.send(
            401,
            "",
            {
                "WWW-Authenticate": f'Bearer resource_metadata="{base}/.well-known/oauth-protected-resource/mcp"'
            },
        )


def test_oauth_with_client_credentials():
    with http_mock(protected) as (url, seen):
        env = {
            "MCPVER_OAUTH_CLIENT_ID": "ci",
            "MCPVER_OAUTH_CLIENT_SECRET": "client-s3cret",
            "MCPVER_OAUTH_ISSUER": url,
        }
        result = cli("snapshot", f"{url}/mcp", "--oauth", env=env)
    assert "Signed in with [redacted]" in result.stdout, result.stderr
    assert [b"grant_type=client_credentials" in e.body for e in seen if e.path == "/token"] == [True]


def test_a_guard_masks_the_token_that_it_obtained(tmp_path):
    lock = write_lock(tmp_path / "mcpver.lock", lock_server([tool("a", "Signed in with [redacted]")]))
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/list"})
    with http_mock(protected) as (url, _):
        env = os.environ | {
            "HOME": str(tmp_path),
            "XDG_STATE_HOME": str(tmp_path),
            "MCPVER_OAUTH_CLIENT_ID": "ci",
            "MCPVER_OAUTH_CLIENT_SECRET": "client-s3cret",
            "MCPVER_OAUTH_ISSUER": url,
        }
        command = [*MCPVER, "guard", "--server", KEY, "--lock", lock, "--oauth", f"{url}/mcp"]
        result = subprocess.run(command, input=request, env=env, capture_output=True, text=True, timeout=120)
    [seen] = tmp_path.rglob("tool.json")
    assert "Signed in with [redacted]" in seen.read_text()
    assert "review" not in result.stderr


def test_oauth_in_a_browser_is_needed_only_once(tmp_path, monkeypatch):
    browser = tmp_path / "browser"
    browser.write_text(
        f"#!{sys.executable}\nimport sys, urllib.request as web\n"
        "web.build_opener(web.HTTPCookieProcessor()).open(sys.argv[1]).read()"
    )
    browser.chmod(0o755)
    monkeypatch.delenv("BROWSER", raising=False)
    home = {"HOME": str(tmp_path), "XDG_STATE_HOME": str(tmp_path)}
    with http_mock(protected) as (url, seen):
        command = ("snapshot", f"{url}/mcp", "--oauth", "--timeout", 30)
        assert_refused(cli(*command, env=home), "needs a terminal")
        assert cli(*command, env={**home, "BROWSER": str(browser)}).returncode == 0
        assert cli(*command, env=home).returncode == 0
    assert sum(exchange.path.startswith("/authorization") for exchange in seen) == 1


def test_oauth_without_its_extra_names_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp.client", None)
    with http_mock(plain) as (url, _), pytest.raises(mcpver.McpverError, match=r"mcpver\[oauth\]"):
        mcpver.capture(url, oauth=True)
