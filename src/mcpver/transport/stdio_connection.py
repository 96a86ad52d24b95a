"""The MCP client over stdio: lines to and from a child process.

It carries messages as bytes. Capture uses it through `StdioChannel`, and the proxy through `ChildUpstream`.
"""

import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from mcpver.protocol.json_rpc import UnreadableMessage, read_lines
from mcpver.support.errors import McpverError
from mcpver.transport.channel import ChannelLostError
from mcpver.transport.process import ChildProcess

# How far apart the end of a server's output and its exit may be.
EXIT_DELAY_SECONDS = 0.5


class StdioConnection:
    """A conversation with a server that is started as a child process."""

    def __init__(
        self,
        command: Sequence[str],
        environment: Mapping[str, str],
        folder: Path | None,
        *,
        inherit_stderr: bool = False,
    ) -> None:
        self.process = ChildProcess(command, environment, folder, inherit_stderr=inherit_stderr)
        self._writing = threading.Lock()

    def start_reading(
        self,
        *,
        on_line: Callable[[bytes | UnreadableMessage], None],
        on_end: Callable[[McpverError], None],
        on_crash: Callable[[], None],
        stop_at_long_line: bool = False,
    ) -> None:
        """Reads the server's output in a thread.

        `on_end` gets the reason when the output ends, or the McpverError that `on_line` raised.
        `on_crash` is called when the server exits with an error. Its output may stay open after that,
        if something that it started lives on.
        """
        threading.Thread(target=self._read, args=(on_line, on_end, stop_at_long_line), daemon=True).start()
        threading.Thread(target=self._watch_exit, args=(on_crash,), daemon=True).start()

    def write(self, data: bytes) -> None:
        """Writes one message, and blocks while the server does not read."""
        if not data.endswith(b"\n"):
            data += b"\n"
        # The reading thread reports a server that is gone.
        with self._writing, suppress(OSError, ValueError):
            self.process.stdin.write(data)
            self.process.stdin.flush()

    def close_input(self) -> None:
        """Closes the server's stdin, which tells it to exit."""
        with self._writing, suppress(OSError):
            self.process.stdin.close()

    def _read(
        self,
        on_line: Callable[[bytes | UnreadableMessage], None],
        on_end: Callable[[McpverError], None],
        stop_at_long_line: bool,
    ) -> None:
        reason: McpverError | None = None
        try:
            with self.process.stdout as stream:
                for line in read_lines(stream, stop_at_long_line=stop_at_long_line):
                    on_line(line)
        except McpverError as error:
            reason = error
        finally:
            if reason is None:
                self.process.exited.wait(EXIT_DELAY_SECONDS)
                reason = ChannelLostError(self.process.describe_end())
            on_end(reason)

    def _watch_exit(self, on_crash: Callable[[], None]) -> None:
        self.process.exited.wait()
        if self.process.exit_code:
            on_crash()
