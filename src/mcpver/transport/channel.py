"""What every transport offers: messages go out with `send`, and come in through `inbox`."""

from abc import ABC, abstractmethod
from queue import SimpleQueue

from mcpver.support.errors import McpverError
from mcpver.support.json_value import MAX_BYTES, Json, JsonObject

MAX_TOTAL_BYTES = 2 * MAX_BYTES
# Added by the HTTP transports to the error that a failed request gets.
HTTP_STATUS = "httpStatus"


class ChannelLostError(McpverError):
    """The server went away. A new connection might do better."""


class Channel(ABC):
    # On stdio a slow server and one that ignores a request look the same.
    shares_one_stream = False

    def __init__(self) -> None:
        self.inbox: SimpleQueue[JsonObject | McpverError] = SimpleQueue()
        self.protocol_version: str | None = None
        # The Authorization values that were sent. A sign-in obtains them, so no setting has them.
        self.credentials: set[str] = set()
        # By tool, the input schema: HTTP repeats some arguments in headers.
        self.schemas: JsonObject = {}
        self.received_bytes = 0

    @abstractmethod
    def send(self, message: JsonObject) -> None:
        """Never blocks. A failure arrives in the inbox."""

    @abstractmethod
    def close(self, *, gently: bool = True) -> None:
        """Releases everything, in bounded time. It may be called again."""

    def hang_up(self) -> None:  # noqa: B027
        """Says that nothing more will be sent, so that the server can start to shut down."""

    def listen(self) -> None:  # noqa: B027
        """Starts to receive what a legacy server sends unasked, if that takes a stream of its own."""

    def log(self) -> str:
        """The end of what the server wrote to stderr."""
        return ""

    def warnings(self) -> list[str]:
        return []

    def _count(self, size: int) -> None:
        self.received_bytes += size
        if self.received_bytes > MAX_TOTAL_BYTES:
            raise McpverError(f"the server sent more than the limit of {MAX_TOTAL_BYTES // 2**20} MiB in all")

    def _deliver(self, payload: Json) -> list[JsonObject]:
        """Passes on the JSON-RPC messages of one payload, which may be a batch, and returns them."""
        messages = [
            message
            for message in (payload if isinstance(payload, list) else [payload])
            if isinstance(message, dict)
            and ("jsonrpc" in message or ("id" in message and ("result" in message or "error" in message)))
        ]
        for message in messages:
            self.inbox.put(message)
        return messages
