"""Runs mcpver, and servers for it to talk to, as real processes on real sockets."""

import json
import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from servers.scripted import answer

ROOT = Path(__file__).resolve().parents[2]
SERVERS = ROOT / "tests/servers"
MCPVER = [sys.executable, "-m", "mcpver"]
QUIET = {"DO_NOT_TRACK": "1", "FASTMCP_CHECK_FOR_UPDATES": "off"}


def installed(path):
    assert (ROOT / ".envs" / path).exists(), "run python3 scripts/check.py once, to set up the test servers"
    return str(ROOT / ".envs" / path)


def cli(*words, cwd=None, env=None):
    environment = {**os.environ, **QUIET, **(env or {})}
    command = [*MCPVER, *map(str, words)]
    return subprocess.run(
        command, capture_output=True, encoding="utf-8", cwd=cwd, env=environment, stdin=subprocess.DEVNULL
    )


def assert_refused(result, *phrases):
    """Exit 2, no report, and one line that names the cause, followed at most by the server's own words."""
    first, *rest = result.stderr.splitlines()
    assert (result.returncode, result.stdout) == (2, ""), result.stderr
    assert first.startswith("error: ")
    assert "has a bug" not in first
    assert all(line.startswith("  | ") for line in rest)
    for phrase in phrases:
        assert phrase in result.stderr


def write(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))
    return path


def scripted(**script):
    return [sys.executable, str(SERVERS / "scripted.py"), json.dumps(script)]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)


def is_running(pid):
    state = subprocess.run(
        ["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True
    ).stdout.strip()
    return bool(state) and not state.startswith("Z")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def listening(command):
    """Runs a server that takes its port as its last argument."""
    port = free_port()
    process = subprocess.Popen([*command, str(port)], env={**os.environ, **QUIET})

    def is_up():
        assert process.poll() is None
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True
        return False

    try:
        wait_until(is_up)
        yield f"http://127.0.0.1:{port}"
    finally:
        process.kill()
        process.wait()


class Exchange(BaseHTTPRequestHandler):
    """One request to the HTTP mock, with the means to answer it."""

    def handle_any(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.message = json.loads(self.body) if self.body.startswith(b"{") else {}
        self.rpc = self.message.get("method")
        self.server.seen.append(self)
        with suppress(ConnectionError):
            self.server.respond(self)

    do_GET = do_PATCH = do_POST = do_DELETE = handle_any  # noqa: N815

    def log_message(self, *_):
        pass

    def send(self, status, body="", headers=()):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **dict(headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def send_events(self, text):
        self.send(200, text, {"Content-Type": "text/event-stream"})

    def reply(self, script):
        return {"jsonrpc": "2.0", "id": self.message["id"], **answer(script, self.message)}

    def serve(self, script, headers=()):
        if "id" in self.message:
            self.send(200, self.reply(script), headers)
        else:
            self.send(202)


@contextmanager
def http_mock(respond):
    """Gives (url, the exchanges so far)."""

    class Listener(ThreadingHTTPServer):
        # With the default of 5, a burst of connections is reset.
        request_queue_size = 128

    with Listener(("127.0.0.1", 0), Exchange) as server:
        server.respond, server.seen = respond, []
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", server.seen
        finally:
            server.shutdown()
