"""The one way to load a source."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial

from mcpver.model.contract import Contract
from mcpver.sources.settings import Settings
from mcpver.sources.spec import Source
from mcpver.sources.stored import read_stored


def open_source(source: Source, settings: Settings) -> AbstractContextManager[Callable[[], Contract]]:
    """Gives the function that reads the contract. A server is already starting when it is given."""
    if not source.is_live:
        return nullcontext(partial(read_stored, source, settings.config))
    from mcpver.sources.live import started

    return started(source, settings)


def read_source(source: Source, settings: Settings) -> Contract:
    with open_source(source, settings) as read:
        return read()
