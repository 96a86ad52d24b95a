"""A running server: its contract, and the means to call it."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TYPE_CHECKING

from msgspec import structs

from mcpver.model.contract import Contract
from mcpver.model.errors import McpverError
from mcpver.model.json_value import shorten
from mcpver.sources.access import authentication, command_of, timeout_for
from mcpver.sources.secrets import Secrets
from mcpver.sources.settings import Settings
from mcpver.sources.spec import Source
from mcpver.wire.channel import Channel
from mcpver.wire.handshake import Handshake
from mcpver.wire.listing import read_contract
from mcpver.wire.session import Session
from mcpver.wire.stdio import StdioChannel

if TYPE_CHECKING:
    from mcpver.wire.calling import Caller

_LOG_LINES = 15
_LINE_WIDTH = 400

Connect = Callable[[], Channel]


class LiveServer:
    """It is starting as soon as it is made."""

    def __init__(self, source: Source, settings: Settings, stack: ExitStack) -> None:
        self._source, self._settings = source, settings
        self._session: Session | None = None
        timeout = timeout_for(source, settings)
        try:
            if source.kind == "url":
                connect, self._sse = _over_http(source.target, settings)
            else:
                connect, self._sse = _over_stdio(source, settings, timeout, stack), None
            session = self._session = Session(connect, timeout)
            stack.push(lambda failure, *_: session.channel.close(gently=failure is None))
            self._handshake = Handshake(session, self._sse)
        except McpverError as error:
            raise self._explained(error) from None

    def read(self, *, is_all: bool = True) -> Contract:
        """Where the contract `is_all` that is wanted, the server may begin to shut down."""
        assert self._session
        # What was done since the start is not the server's time.
        self._session.allow(self._session.timeout)
        try:
            greeting = self._handshake.finish()
            contract = read_contract(self._session, greeting, with_manifest=self._settings.reads_manifest)
        except McpverError as error:
            raise self._explained(error) from None
        if is_all:
            self._session.channel.hang_up()
        return _masked(contract, self.secrets(), self._source.label)

    def caller(self, contract: Contract, call_timeout: float) -> "Caller":
        from mcpver.wire.calling import Caller

        assert self._session
        return Caller(self._session, self._sse, contract, call_timeout)

    def secrets(self) -> Secrets:
        sent = tuple(self._session.channel.credentials) if self._session else ()
        return Secrets(self._source, self._settings, {**os.environ, **self._settings.env}, sent)

    def _explained(self, error: McpverError) -> McpverError:
        # Masked before it is cut, so that no cut can split a secret.
        mask, channel = self.secrets().mask_log, self._session and self._session.channel
        log = error.log or (channel.log() if channel else "")
        lines = [
            *mask(log).strip().splitlines()[-_LOG_LINES:],
            *map(mask, channel.warnings() if channel else ()),
        ]
        tail = "\n".join(shorten(line, _LINE_WIDTH) for line in lines)
        message = shorten(mask(error.message), 2 * _LINE_WIDTH)
        if self._source.kind == "pypi" and "Traceback" in log:
            message += ". If a newer dependency broke it, pin that, as in --with 'mcp<2'"
        return McpverError(f"{self._source.label}: {message}", tail)


@contextmanager
def started(source: Source, settings: Settings) -> Iterator[LiveServer]:
    """On the way out the server is gone."""
    with ExitStack() as stack:
        yield LiveServer(source, settings, stack)


def _over_stdio(source: Source, settings: Settings, timeout: float, stack: ExitStack) -> Connect:
    return partial(StdioChannel, *stack.enter_context(command_of(source, settings, timeout)), settings.folder)


def _over_http(url: str, settings: Settings) -> tuple[Connect, Connect | None]:
    from mcpver.wire.http import SseChannel, StreamableChannel

    auth = authentication(url, settings)
    return partial(StreamableChannel, url, settings.headers, auth), partial(
        SseChannel, url, settings.headers, auth
    )


def _masked(contract: Contract, secrets: Secrets, label: str) -> Contract:
    fields = structs.asdict(contract)
    warnings = list(fields.pop("warnings"))
    masked = secrets.mask(fields)
    if masked is not fields:
        warnings.append("the server repeats a credential in its definitions; it is redacted")
    return Contract(
        **masked, warnings=tuple(f"{label}: {shorten(secrets.mask_log(w), _LINE_WIDTH)}" for w in warnings)
    )
