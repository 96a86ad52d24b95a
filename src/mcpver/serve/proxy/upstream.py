"""The server behind a stdio proxy, and the one kind of it that is a child process."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

from mcpver.protocol.json_rpc import Frame, RequestId, UnreadableMessage
from mcpver.transport.process import GRACE_SECONDS
from mcpver.transport.stdio_connection import StdioConnection


class UpstreamListener(Protocol):
    """Is told what the server does. Each method may block for as long as the client does not read."""

    def on_message(self, data: bytes | UnreadableMessage, /) -> None:
        """The server has sent a message, or a batch."""

    def on_failure(self, request_id: RequestId, cause: str, /) -> None:
        """This request will get no reply, unless it has had one."""

    def on_loss(self, cause: str, /) -> None:
        """The server is gone, and no request will get a reply."""


class Upstream(Protocol):
    """The server, as the stdio proxy sees it."""

    max_in_flight: int

    def start(self, listener: UpstreamListener) -> None:
        """Begins to pass on what the server sends."""

    def send(self, data: bytes, frames: list[Frame]) -> None:
        """Sends a message at most once. It blocks while the server does not read."""

    def hang_up(self) -> None:
        """Tells the server that nothing more will be sent."""

    def close(self, *, gently: bool) -> str | None:
        """Ends the connection. Gives the cause, if the server had failed by itself."""


class ChildUpstream:
    """Passes a stdio client's messages over a `StdioConnection`."""

    max_in_flight = 100_000

    def __init__(self, command: Sequence[str], environment: Mapping[str, str], folder: Path | None) -> None:
        self._connection = StdioConnection(command, environment, folder, inherit_stderr=True)
        self._process = self._connection.process

    def start(self, listener: UpstreamListener) -> None:
        self._connection.start_reading(
            on_line=listener.on_message,
            on_end=lambda reason: listener.on_loss(reason.message),
            # Ending what the server started closes its output, so the loss is reported after the last line.
            on_crash=lambda: self._process.end(gently=False),
        )

    def send(self, data: bytes, frames: list[Frame]) -> None:
        self._connection.write(data)

    def hang_up(self) -> None:
        self._process.note_descendants()
        self._connection.close_input()

    def close(self, *, gently: bool) -> str | None:
        self._process.note_descendants()
        try:
            if gently:
                self._process.exited.wait(GRACE_SECONDS)
            return self._process.describe_end() if self._process.exit_code else None
        finally:
            self._process.end(gently=False)
