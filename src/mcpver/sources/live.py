"""Captures the contract of a running server."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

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

_LOG_LINES = 15
_LINE_WIDTH = 400

Connect = Callable[[], Channel]


@contextmanager
def started(source: Source, settings: Settings) -> Iterator[Callable[[], Contract]]:
    """Starts the server, and gives the function that reads it. On the way out the server is gone."""
    timeout = timeout_for(source, settings)
    environment = {**os.environ, **settings.env}
    label = source.label
    session: Session | None = None

    def secrets() -> Secrets:
        return Secrets(source, settings, environment, tuple(session.channel.credentials) if session else ())

    def explained(error: McpverError) -> McpverError:
        # Masked before it is cut, so that no cut can split a secret.
        mask = secrets().mask_log
        log = error.log or (session.channel.log() if session else "")
        lines = [
            *mask(log).strip().splitlines()[-_LOG_LINES:],
            *map(mask, session.channel.warnings() if session else ()),
        ]
        tail = "\n".join(shorten(line, _LINE_WIDTH) for line in lines)
        message = shorten(mask(error.message), 2 * _LINE_WIDTH)
        if source.kind == "pypi" and "Traceback" in log:
            message += ". If a newer dependency broke it, pin that, as in --with 'mcp<2'"
        return McpverError(f"{label}: {message}", tail)

    with ExitStack() as stack:
        try:
            if source.kind == "url":
                connect, sse = _over_http(source.target, settings)
            else:
                connect, sse = _over_stdio(source, settings, timeout, stack), None
            opened = session = Session(connect, timeout)
            stack.push(lambda failure, *_: opened.channel.close(gently=failure is None))
            handshake = Handshake(opened, sse)
        except McpverError as error:
            raise explained(error) from None

        def read() -> Contract:
            try:
                return _masked(
                    read_contract(opened, handshake.finish(), with_manifest=settings.reads_manifest),
                    secrets(),
                    label,
                )
            except McpverError as error:
                raise explained(error) from None

        yield read


def _over_stdio(source: Source, settings: Settings, timeout: float, stack: ExitStack) -> Connect:
    return partial(StdioChannel, *stack.enter_context(command_of(source, settings, timeout)), settings.folder)


def _over_http(url: str, settings: Settings) -> tuple[Connect, Connect]:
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
