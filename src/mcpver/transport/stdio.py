"""Newline-delimited JSON-RPC with a child process."""

import json
import os
import select
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue

from mcpver.support.errors import McpverError
from mcpver.support.json_value import MAX_BYTES, TOO_LARGE, JsonObject, parse_json
from mcpver.support.phrasing import plural
from mcpver.transport.channel import Channel, ChannelLostError
from mcpver.transport.process import ChildProcess

_LAST_WORDS_SECONDS = 0.5


class StdioChannel(Channel):
    shares_one_stream = True

    def __init__(self, command: Sequence[str], environment: Mapping[str, str], folder: Path | None) -> None:
        super().__init__()
        self._child = ChildProcess(command, environment, folder)
        self._outbox: SimpleQueue[bytes | None] = SimpleQueue()
        self._queued = self._written = self._stray_lines = 0
        self._first_stray_line = ""
        for task in (self._write, self._read, self._watch):
            threading.Thread(target=task, daemon=True).start()

    def send(self, message: JsonObject) -> None:
        data = json.dumps(message).encode() + b"\n"
        if self._has_room_for(data):
            with suppress(OSError):
                os.write(self._child.stdin.fileno(), data)
        else:
            self._queued += 1
            self._outbox.put(data)

    def hang_up(self) -> None:
        self._child.note_descendants()
        self._queued += 1
        self._outbox.put(None)

    def close(self, *, gently: bool = True) -> None:
        self.hang_up()
        self._child.end(gently=gently)

    def log(self) -> str:
        return self._child.log()

    def warnings(self) -> list[str]:
        if not self._stray_lines:
            return []
        count = plural(self._stray_lines, "line")
        return [
            f"stdout has {count} of text that is not JSON-RPC, which breaks strict clients: {self._first_stray_line}"
        ]

    def _has_room_for(self, data: bytes) -> bool:
        """Written from here, a request reaches the server although this thread goes on to hold the interpreter."""
        if sys.platform == "win32" or self._queued != self._written or len(data) > select.PIPE_BUF:
            return False
        pipe = select.poll()
        pipe.register(self._child.stdin, select.POLLOUT)
        return bool(pipe.poll(0))

    def _write(self) -> None:
        # In a thread, because a server that never reads would block the write for good.
        with suppress(OSError), self._child.stdin as stream:
            while data := self._outbox.get():
                stream.write(data)
                stream.flush()
                self._written += 1

    def _read(self) -> None:
        try:
            with self._child.stdout as stream:
                while line := stream.readline(MAX_BYTES + 1):
                    if len(line) > MAX_BYTES:
                        raise McpverError(f"the server sent a line of {TOO_LARGE}")
                    self._count(len(line))
                    self._receive(line.strip())
        except McpverError as error:
            self.inbox.put(error)
            return
        self._child.exited.wait(_LAST_WORDS_SECONDS)
        self.inbox.put(ChannelLostError(self._child.fate))

    def _watch(self) -> None:
        """A server can die while something that it started keeps its stdout open."""
        self._child.exited.wait()
        if self._child.exit_code:
            time.sleep(_LAST_WORDS_SECONDS)
            self.inbox.put(ChannelLostError(self._child.fate))

    def _receive(self, line: bytes) -> None:
        start = find_message_start(line)
        delivered = False
        if start >= 0:
            try:
                delivered = bool(self._deliver(parse_json(line[start:])))
            except ValueError as error:
                if start == 0 and b'"jsonrpc"' in line and (b'"result"' in line or b'"error"' in line):
                    raise McpverError(f"the server sent a reply that cannot be read: {error}") from None
        if line and (start or not delivered):
            self._stray_lines += 1
            stray = line[:start] if delivered else line
            self._first_stray_line = self._first_stray_line or stray[:4096].decode(errors="replace")


def find_message_start(line: bytes) -> int:
    """A banner without a newline ends up in front of the first message."""
    return 0 if line.startswith((b"{", b"[{")) else line.find(b'{"')
