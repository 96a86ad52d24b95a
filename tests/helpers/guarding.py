"""Runs a guard in this process, through the proxy's own path for messages."""

import json

from mcpver.app.guard import GuardRequest, build_guard_runtime
from mcpver.lock.acceptance import ReviewDecision, apply_decisions
from mcpver.lock.lock_file import EMPTY_LOCK, approve_offer, encode_lock
from mcpver.lock.offer import read_offer
from mcpver.lock.review.lists import review_offer
from mcpver.protocol.contract import Contract
from mcpver.protocol.json_rpc import parse_frames
from mcpver.serve.proxy.relay import rewrite_server_message, route_client_message
from mcpver.serve.runtime.runtime import Peer
from mcpver.sources.settings import SourceSettings
from mcpver.sources.spec import parse_source
from mcpver.storage.files import write_atomically

KEY = "shop"
SERVER_INFO = {"name": "shop", "version": "1.0.0"}
GUARDS_TEXTS = {
    *("tools", "prompts", "resourceTemplates", "instructions", "serverInfo", "capabilities", KEY),
    *("name", "description", "inputSchema", "type", "object", "properties"),
    "mcpver is holding this server's instructions, because they changed. Ask the user to run `mcpver status`.",
    *(
        f"Held by mcpver: this {kind} changed, and cannot be used now. Ask the user to run `mcpver status`."
        for kind in ("tool", "prompt", "template")
    ),
}


def lock_server(tools=(), prompts=(), templates=(), instructions="", server_info=SERVER_INFO):
    """Gives the approvals of a server that offers these."""
    contract = Contract(
        tools=tuple(tools),
        prompts=tuple(prompts),
        resource_templates=tuple(templates),
        instructions=instructions,
        server_info=server_info,
    )
    return approve_offer("shop", read_offer(contract))


def accept_everything(locked, offer, local):
    pending = review_offer(locked, offer, local)
    decisions = [ReviewDecision(change, "accept") for change in pending]
    return apply_decisions(locked, offer, local, pending, decisions)


def write_lock(path, server, key=KEY):
    write_atomically(path, encode_lock(EMPTY_LOCK.with_server(key, server)))
    return path


def is_held(definition):
    return definition.get("description", "").startswith("Held by mcpver")


def list_texts(value):
    """Yields every string in a JSON value, keys too."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from list_texts([*value, *value.values()])
    elif isinstance(value, list | tuple):
        for item in value:
            yield from list_texts(item)


def find_unapproved_texts(shown, approved):
    """Finds the strings in `show_everything` that are neither in the approved definitions nor the guard's own."""
    return set(list_texts(shown)) - set(list_texts(approved)) - GUARDS_TEXTS


class LocalGuard:
    """A guard in front of a server that gives `results` by method. The caller must set a scratch state folder.

    A result may be a function of the request's params, and one that has the key "error" is an error.
    """

    def __init__(
        self, lock, tools=(), prompts=(), templates=(), *, is_strict=False, env=None, command="shop-server"
    ):
        self.lock, self.warnings, self.received, self.asked = lock, [], [], []
        request = GuardRequest(
            server_key=KEY,
            source=parse_source(command.split()),
            settings=SourceSettings(env=env or {}),
            lock=lock,
            is_strict=is_strict,
        )
        self.runtime = build_guard_runtime(request, self.warnings.append)
        self.peer = Peer(rewriter=self.runtime.main)
        self.results = {
            "tools/list": {"tools": list(tools)},
            "prompts/list": {"prompts": list(prompts)},
            "resources/templates/list": {"resourceTemplates": list(templates)},
        }

    def offer(self, *tools):
        self.results["tools/list"] = {"tools": list(tools)}

    def route(self, message):
        """Gives what the guard makes of a client's message, which is JSON text."""
        data = message.encode()
        routing = route_client_message(self.runtime, self.peer, data, *parse_frames(data))
        try:
            question = next(routing)
            while True:
                self.asked.append(question)
                question = routing.send(self._answer(*question))
        except StopIteration as stop:
            return stop.value

    def exchange(self, method, params):
        """Gives the reply to one request."""
        self.routed = self.route(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
        self.routed.admit()
        if self.routed.answers:
            return json.loads(self.routed.answers[0])
        self.received.append(json.loads(self.routed.data)["params"])
        return self.pass_to_client({"id": 1, **self._answer(method, params)}, self.routed.awaited[1])

    def pass_to_client(self, message, exchange=None):
        [frame], _ = parse_frames(json.dumps({"jsonrpc": "2.0", **message}).encode())
        return json.loads(rewrite_server_message(self.runtime, self.peer, frame, exchange))

    def request(self, method, **params):
        return self.exchange(method, params)["result"]

    def tools(self):
        return {tool["name"]: tool for tool in self.request("tools/list")["tools"]}

    def show_everything(self):
        """Gives the handshake and the three lists in one object, without the server's version."""
        shown = self.request("initialize")
        del shown["serverInfo"]["version"]
        for method in ("tools/list", "prompts/list", "resources/templates/list"):
            shown |= self.request(method)
        return shown

    def call(self, name, /, **arguments):
        return self.request("tools/call", name=name, arguments=arguments)

    def outcome(self, name, /, **arguments):
        """Gives the arguments that the server got, or the refusal if it got nothing."""
        self.received.clear()
        result = self.call(name, **arguments)
        if self.received:
            return self.received[0]["arguments"]
        assert result["isError"]
        return result["content"][0]["text"]

    def _answer(self, method, params):
        result = self.results.get(method, {"content": []})
        if callable(result):
            result = result(params)
        return result if "error" in result else {"result": result}
