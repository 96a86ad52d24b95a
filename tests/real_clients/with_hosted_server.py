"""Runs a command while a server that needs a bearer token listens: with_hosted_server.py PORT TOKEN COMMAND..."""

import subprocess
import sys
import threading
from http.server import ThreadingHTTPServer
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from helpers.running import Exchange

port, token, *command = sys.argv[1:]
SCRIPT = {
    "tools": [{"name": "ping", "description": "Ping.", "inputSchema": {"type": "object"}}],
    "replies": {"tools/call": {"result": {"content": [{"type": "text", "text": "hosted pong"}]}}},
}


def respond(exchange):
    if exchange.headers["Authorization"] != f"Bearer {token}":
        exchange.send(401)
    elif exchange.command == "POST":
        exchange.serve(SCRIPT)
    else:
        exchange.send(405)


server = ThreadingHTTPServer(("127.0.0.1", int(port)), Exchange)
server.respond, server.seen = respond, []
threading.Thread(target=server.serve_forever, daemon=True).start()
sys.exit(subprocess.run(command).returncode)
