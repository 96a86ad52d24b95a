"""What every transport offers: messages go out with `send`, and come in through `inbox`."""

from abc import ABC, abstractmethod
from queue import SimpleQueue

from mcpver.support.errors import McpverError
from mcpver.support.json_value import MAX_BYTES, Json, JsonObject
from mcpver.transport.message_parser import MessageParser

MAX_TOTAL_BYTES = 2 * MAX_BYTES
# Added by the HTTP transports to the error that a failed request gets.
HTTP_STATUS = "httpStatus"
# A server that answers `initialize` with one of these may speak the older HTTP+SSE.
TRY_SSE_STATUSES = (400, 404, 405)


class ChannelLostError(McpverError):
    """The server went away. A new connection might do better."""


class Channel(ABC):
    """One connection to a server, which carries parsed JSON-RPC messages."""

    # On stdio a slow server and one that ignores a request look the same.
    shares_one_stream = False

    def __init__(self, parser: MessageParser | None = None) -> None:
        self._parser = parser or MessageParser()
        self.inbox: SimpleQueue[JsonObject | McpverError] = SimpleQueue()
        # The Authorization values that were sent. A sign-in obtains them, so no setting has them.
        self.credentials: set[str] = set()
        # By tool, the input schema: HTTP repeats some arguments in headers.
        self.schemas: JsonObject = {}
        self.received_bytes = 0

    @abstractmethod
    def send(self, message: JsonObject) -> None:
        """Sends a message without blocking. A failure arrives in the inbox."""

    @abstractmethod
    def close(self, *, gently: bool = True) -> None:
        """Releases everything, in bounded time. It may be called again."""

    def hang_up(self) -> None:  # noqa: B027
        """Says that nothing more will be sent, so that the server can start to shut down."""

    def set_revision(self, revision: str) -> None:  # noqa: B027
        """Notes the legacy revision that the server agreed to, if later messages must name it."""

    def listen(self) -> None:  # noqa: B027
        """Starts to receive what a legacy server sends unasked, if that takes a stream of its own."""

    def log(self) -> str:
        """The end of what the server wrote to stderr."""
        return ""

    def warnings(self) -> list[str]:
        """Describes what the server did wrong on this connection without breaking it."""
        return []

    def _count_received(self, size: int) -> None:
        self.received_bytes += size
        if self.received_bytes > MAX_TOTAL_BYTES:
            raise McpverError(f"the server sent more than the limit of {MAX_TOTAL_BYTES // 2**20} MiB in all")

    def _deliver(self, payload: Json) -> list[JsonObject]:
        """Passes on the JSON-RPC messages of one payload, which may be a batch, and returns them."""
        candidates = payload if isinstance(payload, list) else [payload]
        messages = [candidate for candidate in candidates if _is_json_rpc(candidate)]
        for message in messages:
            self.inbox.put(message)
        return messages


def _is_json_rpc(value: Json) -> bool:
    if not isinstance(value, dict):
        return False
    is_reply = "id" in value and ("result" in value or "error" in value)
    return is_reply or "jsonrpc" in value
