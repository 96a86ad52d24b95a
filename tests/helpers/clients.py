"""Clients that send just what they are told to, and keep the bytes."""

import itertools
import json
import os
import re
import subprocess
import tempfile
import threading
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue

import httpx2
from helpers.running import MCPVER, QUIET, wait_until

MODERN, LEGACY = "2026-07-28", "2025-11-25"
PREFIX = "io.modelcontextprotocol/"


class Client:
    def __init__(self, revision, name):
        self.revision, self.info, self.ids = revision, {"name": name, "version": "1.2"}, itertools.count(1)

    def open(self):
        if self.revision == MODERN:
            self.greeting = self.result("server/discover")
        else:
            params = {"protocolVersion": self.revision, "capabilities": {}, "clientInfo": self.info}
            self.greeting = self.result("initialize", params)
            self.send({"jsonrpc": "2.0", "method": "notifications/initialized"})
        return self

    def message(self, method, params=None):
        meta = {"protocolVersion": MODERN, "clientCapabilities": {}, "clientInfo": self.info}
        envelope = (
            {"_meta": {PREFIX + key: value for key, value in meta.items()}} if self.revision == MODERN else {}
        )
        return {
            "jsonrpc": "2.0",
            "id": next(self.ids),
            "method": method,
            "params": {**(params or {}), **envelope},
        }

    def result(self, method, params=None):
        reply = self.request(method, params)
        assert "result" in reply, reply
        return reply["result"]

    def call(self, name, /, **arguments):
        return self.result("tools/call", {"name": name, "arguments": arguments})

    def tools(self):
        return {tool["name"]: tool for tool in self.result("tools/list")["tools"]}

    def manifest(self):
        [content] = self.result("resources/read", {"uri": "mcp://parcels/version-manifest"})["contents"]
        return json.loads(content["text"])


class Running:
    """A process whose stderr is kept."""

    def __init__(self, command, cwd=None, env=None, **streams):
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115
        environment = {**os.environ, **QUIET, **(env or {})}
        self.process = subprocess.Popen(
            list(map(str, command)), stderr=self._log, cwd=cwd, env=environment, **streams
        )

    def log(self):
        return Path(self._log.name).read_text()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        try:
            self.process.wait(20)
        finally:
            self.process.kill()
            self._log.close()


class StdioClient(Client, Running):
    def __init__(self, command, revision=LEGACY, name="tester", *, reads=True, **where):
        Client.__init__(self, revision, name)
        Running.__init__(self, command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **where)
        self.lines, self.others = SimpleQueue(), []
        if reads:
            self.start_reading()

    def start_reading(self):
        def read():
            for line in self.process.stdout:
                self.lines.put(line)
            self.lines.put(b"")

        threading.Thread(target=read, daemon=True).start()

    def send(self, message):
        self.process.stdin.write(
            (message if isinstance(message, bytes) else json.dumps(message).encode()) + b"\n"
        )
        self.process.stdin.flush()

    def line(self):
        return self.lines.get(timeout=60)

    def receive(self):
        line = self.line()
        assert line, self.log()
        return json.loads(line)

    def request(self, method, params=None):
        self.send(message := self.message(method, params))
        while (reply := self.receive()).get("id") != message["id"] or "method" in reply:
            self.others.append(reply)
        return reply

    def hang_up(self):
        """Gives the exit code."""
        with suppress(BrokenPipeError):
            self.process.stdin.close()
        return self.process.wait(30)


class HttpClient(Client):
    def __init__(self, url, revision=LEGACY, name="tester", headers=()):
        super().__init__(revision, name)
        self.url = url
        accept = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
        self.http = httpx2.Client(headers={**accept, **dict(headers)}, timeout=60)
        self.mirrors = {}

    def send(self, message, headers=()):
        """A header whose value is None is left out."""
        own = {}
        if self.revision == MODERN and isinstance(message, dict):
            params = message["params"]
            own = {"MCP-Protocol-Version": MODERN, "Mcp-Method": message["method"]}
            own["Mcp-Name"] = params.get("name") or params.get("uri")
            for name, header in self.mirrors.get(params.get("name"), {}).items():
                own[f"Mcp-Param-{header}"] = params["arguments"].get(name)
        sent = {name: value for name, value in (own | dict(headers)).items() if value is not None}
        body = message if isinstance(message, bytes) else json.dumps(message)
        response = self.http.post(self.url, content=body, headers=sent)
        if "Mcp-Session-Id" in response.headers:
            self.http.headers["Mcp-Session-Id"] = response.headers["Mcp-Session-Id"]
        return response

    def request(self, method, params=None, headers=()):
        self.response = self.send(self.message(method, params), headers)
        return messages_in(self.response)[-1]

    def open(self):
        """Like a real client, it mirrors the arguments that the list tells it to."""
        super().open()
        for name, tool in self.tools().items() if self.revision == MODERN else ():
            properties = tool["inputSchema"].get("properties", {})
            self.mirrors[name] = {
                key: p["x-mcp-header"] for key, p in properties.items() if "x-mcp-header" in p
            }
        return self


def messages_in(response):
    if response.headers["Content-Type"].startswith("text/event-stream"):
        return [json.loads(data) for data in re.findall(r"^data: ?(\S.*)", response.text, re.MULTILINE)]
    return [response.json()]


def proxy(*words):
    return [*MCPVER, "proxy", *words]


@contextmanager
def http_proxy(upstream, *words, **where):
    """Gives its process, with its `url`."""
    with Running(proxy("--listen", "0", *words, upstream), **where) as running:
        wait_until(lambda: "Serving" in running.log() or running.process.poll() is not None)
        assert "Serving" in running.log(), running.log()
        running.url = re.search(r"http://\S+", running.log())[0]
        yield running


def text_of(result):
    return "\n".join(block["text"] for block in result["content"])
