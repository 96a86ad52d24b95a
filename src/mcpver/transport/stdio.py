"""The channel to a server that runs as a child process."""

import json
import select
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from queue import SimpleQueue

from mcpver.protocol.json_rpc import UnreadableMessage
from mcpver.support.errors import McpverError
from mcpver.support.json_value import TOO_LARGE, JsonObject
from mcpver.support.phrasing import plural
from mcpver.transport.channel import Channel, ChannelLostError
from mcpver.transport.message_parser import MessageParser
from mcpver.transport.stdio_connection import EXIT_DELAY_SECONDS, StdioConnection

_KEPT_STRAY_BYTES = 4096


class StdioChannel(Channel):
    """Sends and receives parsed messages over a `StdioConnection`, and never blocks on a write."""

    shares_one_stream = True

    def __init__(
        self,
        command: Sequence[str],
        environment: Mapping[str, str],
        folder: Path | None,
        parser: MessageParser | None = None,
    ) -> None:
        super().__init__(parser)
        self._connection = StdioConnection(command, environment, folder)
        self._process = self._connection.process
        # What waits for the writing thread. None asks it to close the server's input.
        self._outbox: SimpleQueue[bytes | None] = SimpleQueue()
        self._queued_count = 0
        self._written_count = 0
        self._stray_line_count = 0
        self._first_stray_line = ""
        threading.Thread(target=self._write_queued, daemon=True).start()
        self._connection.start_reading(
            on_line=self._receive, on_end=self.inbox.put, on_crash=self._report_crash, stop_at_long_line=True
        )

    def send(self, message: JsonObject) -> None:
        data = json.dumps(message).encode() + b"\n"
        # The writing thread cannot run while this one is busy, so the server would get the message late.
        if self._can_write_at_once(data):
            self._connection.write(data)
        else:
            self._queue(data)

    def hang_up(self) -> None:
        self._process.note_descendants()
        if self._queued_count == self._written_count:
            self._connection.close_input()
        self._queue(None)

    def close(self, *, gently: bool = True) -> None:
        self.hang_up()
        self._process.end(gently=gently)

    def log(self) -> str:
        return self._process.log()

    def warnings(self) -> list[str]:
        if not self._stray_line_count:
            return []
        count = plural(self._stray_line_count, "line")
        return [
            f"stdout has {count} of text that is not JSON-RPC, "
            f"which breaks strict clients: {self._first_stray_line}"
        ]

    def _can_write_at_once(self, data: bytes) -> bool:
        """Tells whether `data` is next in line, and fits the pipe without blocking."""
        if sys.platform == "win32" or self._queued_count != self._written_count:
            return False
        pipe = select.poll()
        pipe.register(self._process.stdin, select.POLLOUT)
        return len(data) <= select.PIPE_BUF and bool(pipe.poll(0))

    def _queue(self, data: bytes | None) -> None:
        self._queued_count += 1
        self._outbox.put(data)

    def _write_queued(self) -> None:
        # In a thread, because a server that never reads would block the write for good.
        while data := self._outbox.get():
            self._connection.write(data)
            self._written_count += 1
        self._connection.close_input()

    def _report_crash(self) -> None:
        # Replies that it wrote just before it died come first.
        time.sleep(EXIT_DELAY_SECONDS)
        self.inbox.put(ChannelLostError(self._process.describe_end()))

    def _receive(self, line: bytes | UnreadableMessage) -> None:
        if isinstance(line, UnreadableMessage):
            raise McpverError(f"the server sent a line of {TOO_LARGE}")
        self._count_received(len(line))
        line = line.strip()
        start = find_message_start(line)
        if start >= 0 and self._deliver_line(line, start):
            self._note_stray_text(line[:start])
        else:
            self._note_stray_text(line)

    def _deliver_line(self, line: bytes, start: int) -> bool:
        """Delivers the messages that begin at `start`. False if there are none."""
        try:
            return bool(self._deliver(self._parser.parse(line[start:])))
        except ValueError as error:
            looks_like_reply = b'"jsonrpc"' in line and (b'"result"' in line or b'"error"' in line)
            if start == 0 and looks_like_reply:
                raise McpverError(f"the server sent a reply that cannot be read: {error}") from None
            return False

    def _note_stray_text(self, text: bytes) -> None:
        if not text:
            return
        self._stray_line_count += 1
        if not self._first_stray_line:
            self._first_stray_line = text[:_KEPT_STRAY_BYTES].decode(errors="replace")


def find_message_start(line: bytes) -> int:
    """Gives the position where a line's JSON begins, or -1.

    A banner without a newline ends up in front of the first message.
    """
    return 0 if line.startswith((b"{", b"[{")) else line.find(b'{"')
