"""Serves a manifest in this process, through the proxy's own path for messages."""

import json

import msgspec

from mcpver.app.runtime import ServingOptions, build_runtime
from mcpver.migrations.declarations import Migrations
from mcpver.protocol.contract import Contract
from mcpver.protocol.json_rpc import parse_frames
from mcpver.release.gate.record import first_record
from mcpver.release.manifest.builder import VersionedContract, build_manifest
from mcpver.serve.proxy.relay import rewrite_server_message, route_client_message
from mcpver.serve.runtime.runtime import Peer


def manifest_of(*releases, surfaces=None, **tables):
    """Builds the manifest of releases 1.0.0, 2.0.0 and so on, each a list of tools or a contract.

    A migration without `since` belongs to the last release.
    """
    history = [
        VersionedContract(f"{major}.0.0", one if isinstance(one, Contract) else Contract(tools=tuple(one)))
        for major, one in enumerate(releases, 1)
    ]
    version, contract = history[-1]
    return build_manifest(
        "shop",
        version,
        releases=[release.version for release in history],
        record=first_record(contract, version, msgspec.convert(tables, Migrations)),
        surfaces=surfaces or {},
        history=history,
    )


class LocalProxy:
    """A proxy with one client, in front of a server that lists `tools` and gives `result` for all else."""

    def __init__(self, manifest, tools, prompts=(), **options):
        self.warnings, self.received = [], []
        self.runtime, _ = build_runtime(manifest, ServingOptions(**options), [], self.warnings.append)
        self.result = {"content": []}
        self.lists = {"tools/list": {"tools": list(tools)}, "prompts/list": {"prompts": list(prompts)}}
        self._peer = Peer(rewriter=self.runtime.main)

    def exchange(self, method, params):
        """Gives the bytes of the reply to one request."""
        data = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()
        routing = route_client_message(self.runtime, self._peer, data, *parse_frames(data))
        try:
            asked, _ = next(routing)
            while True:
                asked, _ = routing.send({"result": self.lists[asked]})
        except StopIteration as stop:
            routed = stop.value
        routed.admit()
        if routed.answers:
            return routed.answers[0]
        self.received.append(json.loads(routed.data)["params"])
        result = self.lists.get(method, self.result)
        text = result if isinstance(result, bytes) else json.dumps(result).encode()
        [frame], _ = parse_frames(b'{"jsonrpc":"2.0","id":1,"result":%s}' % text)
        return rewrite_server_message(self.runtime, self._peer, frame, routed.awaited[1])

    def request(self, method, **params):
        return json.loads(self.exchange(method, params))["result"]

    def tools(self):
        return {tool["name"]: tool for tool in self.request("tools/list")["tools"]}

    def call(self, name, /, **arguments):
        return self.request("tools/call", name=name, arguments=arguments)

    def outcome(self, name, /, **arguments):
        """Gives the name and arguments that the server got, or the refusal if it got nothing."""
        self.received.clear()
        result = self.call(name, **arguments)
        if self.received:
            return self.received[0]["name"], self.received[0]["arguments"]
        assert result["isError"]
        return result["content"][0]["text"]
