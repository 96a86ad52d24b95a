"""The base of the mock models, which play a script of tool calls to a client over HTTP."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class ModelCall(NamedTuple):
    """A call as the model makes it, so with the client's name for the tool."""

    name: str
    arguments: dict
    # Only the Responses API has namespaces.
    namespace: str = ""

    @property
    def full_name(self):
        """The tool's name in `offered`."""
        return f"{self.namespace}__{self.name}" if self.namespace else self.name


class Reply(NamedTuple):
    body: str
    content_type: str = "application/json"
    status: int = 200


NOT_FOUND = Reply("{}", status=404)


def reply_with_json(value):
    return Reply(json.dumps(value))


def reply_with_events(events, *, are_named=False):
    """Make a stream of server-sent events. A string is sent as it is. `are_named` names each by its `type`."""
    lines = []
    for event in events:
        if are_named:
            lines.append(f"event: {event['type']}\n")
        lines.append(f"data: {event if isinstance(event, str) else json.dumps(event)}\n\n")
    return Reply("".join(lines), "text/event-stream")


class MockModel:
    """A subclass speaks one API. Its `answer` also fills in `offered` and `results`."""

    def __init__(self, calls):
        self.waiting = [(f"call_{number}", call) for number, call in enumerate(calls)]
        self.call_ids = [call_id for call_id, _ in self.waiting]
        # The description of each tool that the model was offered, by the client's name for it.
        self.offered = {}
        # The text that the model saw as the result of each call, by the call's id.
        self.results = {}
        self.requests = []
        self._lock = threading.Lock()

    def answer(self, path, request):
        """Give the Reply to a POST with this JSON body."""
        raise NotImplementedError

    def take_calls(self, limit=None):
        """Take the script's next calls, as pairs of an id and a ModelCall. Without a limit, take them all."""
        taken = self.waiting[:limit]
        del self.waiting[:limit]
        return taken

    @contextmanager
    def serve(self, listener):
        server = ThreadingHTTPServer(listener.getsockname(), _Handler, bind_and_activate=False)
        server.socket.close()
        server.socket = listener
        server.respond = self._respond
        thread = threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.05})
        thread.start()
        try:
            yield
        finally:
            server.shutdown()
            thread.join()

    def _respond(self, path, request):
        with self._lock:
            self.requests.append(request)
            return self.answer(path, request)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self._send(self.server.respond(self.path, json.loads(body or "{}")))

    def do_GET(self):
        self._send(NOT_FOUND)

    def log_message(self, *_):
        pass

    def _send(self, reply):
        body = reply.body.encode()
        # A client may exit without waiting for the answer to a request that it made on the side.
        with suppress(ConnectionError):
            self.send_response(reply.status)
            self.send_header("Content-Type", reply.content_type)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)
