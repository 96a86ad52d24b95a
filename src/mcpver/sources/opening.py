"""The one way to load a source."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Protocol

from mcpver.protocol.contract import Contract
from mcpver.sources.settings import SourceSettings
from mcpver.sources.spec import Source
from mcpver.sources.stored import read_stored


class ReadContract(Protocol):
    """The function that `open_source` gives."""

    def __call__(
        self, baseline: Contract | None = None, *, while_restarting: Callable[[], None] | None = None
    ) -> Contract:
        """Reads the contract. Knowing the `baseline` that it is compared with may save a connection.

        `while_restarting` is work to do while a server starts again for another kind of client.
        """


@contextmanager
def open_source(source: Source, settings: SourceSettings) -> Iterator[ReadContract]:
    """Gives the function that reads the contract. A server is already starting when it is given."""
    if not source.is_live:
        yield lambda baseline=None, while_restarting=None: read_stored(source, settings)
        return
    from mcpver.sources.live import start_server

    with start_server(source, settings) as server:
        yield server.read


def read_source(source: Source, settings: SourceSettings) -> Contract:
    """Reads the contract of any source. Raises McpverError if it cannot be read whole."""
    with open_source(source, settings) as read:
        return read()
