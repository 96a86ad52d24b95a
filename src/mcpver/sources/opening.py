"""The one way to load a source."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from mcpver.model.contract import Contract
from mcpver.sources.settings import Settings
from mcpver.sources.spec import Source
from mcpver.sources.stored import read_stored


@contextmanager
def open_source(source: Source, settings: Settings) -> Iterator[Callable[[], Contract]]:
    """Gives the function that reads the contract. A server is already starting when it is given."""
    if not source.is_live:
        yield partial(read_stored, source, settings.config)
        return
    from mcpver.sources.live import started

    with started(source, settings) as server:
        yield server.read


def read_source(source: Source, settings: Settings) -> Contract:
    with open_source(source, settings) as read:
        return read()
