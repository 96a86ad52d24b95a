"""A running server: its contract, and the means to call it."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TYPE_CHECKING

from msgspec import structs

from mcpver.protocol.client_views import merge_views
from mcpver.protocol.contract import ClientKind, Contract
from mcpver.protocol.meta_keys import remove_runtime_changes
from mcpver.protocol.replies import UNSUPPORTED_VERSION
from mcpver.sources.access import prepare_authentication, prepare_command, timeout_for
from mcpver.sources.settings import SourceSettings
from mcpver.sources.spec import Source
from mcpver.support.errors import McpverError
from mcpver.support.phrasing import shorten
from mcpver.support.progress import working_on
from mcpver.transport.capture import Capture
from mcpver.transport.channel import Channel
from mcpver.transport.handshake import Handshake
from mcpver.transport.message_parser import MessageParser
from mcpver.transport.session import ClientSession, RefusalError
from mcpver.transport.stdio import StdioChannel

if TYPE_CHECKING:
    from mcpver.sources.secret_masking import ServerSecrets
    from mcpver.transport.calling import ToolCaller

_LOG_LINES = 15
_LINE_WIDTH = 400
_NOTHING_LISTED = (
    "the server lists no tools, prompts or resources, so nothing can be checked; the likely cause is "
    "missing credentials, so pass them with --env, --header or --bearer-env, or set them in mcpver.toml"
)

Connect = Callable[[], Channel]


class LiveServer:
    """A server that mcpver has started or connected to. It begins to start as soon as this is made."""

    def __init__(self, source: Source, settings: SourceSettings, stack: ExitStack) -> None:
        self._source, self._settings = source, settings
        self._session: ClientSession | None = None
        # By the Authorization values that had been sent.
        self._secrets: dict[frozenset[str], ServerSecrets] = {}
        timeout = timeout_for(source, settings)
        try:
            if source.kind == "url":
                connect, connect_over_sse = _prepare_http(source.target, settings)
            else:
                connect, connect_over_sse = _prepare_stdio(source, settings, timeout, stack), None
            session = self._session = ClientSession(connect, timeout)
            stack.push(lambda failure, *_: session.channel.close(gently=failure is None))
            self._handshake = Handshake(session, connect_over_sse)
        except McpverError as error:
            raise self._explain_error(error) from None
        # Searching the environment for credentials takes a while, which the wait for the server hides.
        self.secrets()

    def read(
        self,
        baseline: Contract | None = None,
        *,
        is_all: bool = True,
        tool_names: Collection[str] = (),
        while_restarting: Callable[[], None] | None = None,
    ) -> Contract:
        """Reads what every kind of client gets, and lets the server begin to shut down.

        A `baseline` that it is to be compared with may save a connection. If `is_all` is false, calls
        will follow, so the server stays connected, as the client that gets most of `tool_names`.
        """
        assert self._session
        # What was done since the start is not the server's time.
        self._session.reset_limits(self._session.timeout)
        self._handshake.while_restarting = while_restarting
        capture = Capture(self._session, self._handshake, with_manifest=self._settings.reads_manifest)
        try:
            with working_on(_describe_start(self._source)):
                if is_all:
                    contract = self._merge(capture.read_all(baseline), capture.refusals)
                else:
                    unmasked = capture.read_for_calls(tool_names)
                    contract = _mask_contract(unmasked, self.secrets(), self._source.label)
            if remove_runtime_changes(contract).is_empty:
                raise McpverError(_NOTHING_LISTED)
        except McpverError as error:
            raise self._explain_error(error) from None
        return contract

    def caller(self, contract: Contract, call_timeout: float) -> "ToolCaller":
        """Gives the means to call tools, after a `read` that left the server connected."""
        from mcpver.transport.calling import ToolCaller

        assert self._session
        return ToolCaller(self._session, self._handshake, contract, call_timeout)

    def secrets(self) -> "ServerSecrets":
        """Gives the credentials that this server has been given so far."""
        from mcpver.sources.secret_masking import ServerSecrets

        session = self._session
        sent = frozenset(session.channel.credentials | session.earlier_credentials if session else ())
        if sent not in self._secrets:
            environment = {**os.environ, **self._settings.env}
            self._secrets[sent] = ServerSecrets(self._source, self._settings, environment, sent)
        return self._secrets[sent]

    def _merge(
        self, contracts: Mapping[ClientKind, Contract | None], refusals: Mapping[ClientKind, McpverError]
    ) -> Contract:
        assert self._session
        self._session.channel.hang_up()
        secrets, reasons = self.secrets(), _describe_refusals(refusals)
        masked = dict(contracts)
        for client, contract in contracts.items():
            if contract:
                with_reasons = structs.replace(contract, warnings=contract.warnings + reasons)
                masked[client] = _mask_contract(with_reasons, secrets, self._source.label)
        return merge_views(masked)

    def _explain_error(self, error: McpverError) -> McpverError:
        """Adds the source's label and the end of the server's log to an error, and masks secrets in it."""
        # Text is masked before it is cut, so that no cut can split a secret.
        mask = self.secrets().mask_log
        log, warnings = error.log, []
        if self._session:
            log = log or self._session.channel.log()
            warnings = self._session.channel.warnings()
        lines = [*mask(log).strip().splitlines()[-_LOG_LINES:], *map(mask, warnings)]
        tail = "\n".join(shorten(line, _LINE_WIDTH) for line in lines)
        message = shorten(mask(error.message), 2 * _LINE_WIDTH)
        if self._source.kind == "pypi" and "Traceback" in log:
            message += ". If a newer dependency broke it, pin that, as in --with 'mcp<2'"
        return McpverError(f"{self._source.label}: {message}", tail)


@contextmanager
def start_server(source: Source, settings: SourceSettings) -> Iterator[LiveServer]:
    """Starts a server, or connects to it, and ends that when the block is left."""
    with ExitStack() as stack:
        with working_on(_describe_start(source)):
            server = LiveServer(source, settings, stack)
        yield server


def _describe_start(source: Source) -> str:
    if source.kind in ("npm", "pypi"):
        return f"Installing and starting {source.label}"
    return f"Connecting to {source.label}" if source.kind == "url" else f"Starting {source.label}"


def _prepare_stdio(source: Source, settings: SourceSettings, timeout: float, stack: ExitStack) -> Connect:
    command, environment = stack.enter_context(prepare_command(source, settings, timeout))
    return partial(StdioChannel, command, environment, settings.folder, MessageParser())


def _prepare_http(url: str, settings: SourceSettings) -> tuple[Connect, Connect | None]:
    """Gives the ways to connect over Streamable HTTP, and over HTTP+SSE."""
    from mcpver.transport.http import HttpChannel

    connect = partial(
        HttpChannel, url, settings.headers, prepare_authentication(url, settings), MessageParser()
    )
    return connect, partial(connect, over_sse=True)


def _describe_refusals(refusals: Mapping[ClientKind, McpverError]) -> tuple[str, ...]:
    """Says why clients are not served, unless the server simply does not offer their era."""
    clients_by_cause: dict[str, list[ClientKind]] = {}
    for client, error in sorted(refusals.items()):
        if not isinstance(error, RefusalError):
            clients_by_cause.setdefault(error.message, []).append(client)
        elif error.code != UNSUPPORTED_VERSION:
            clients_by_cause.setdefault(error.cause, []).append(client)
    return tuple(
        f"{_describe_clients(clients)} are not served: {cause}" for cause, clients in clients_by_cause.items()
    )


def _describe_clients(clients: list[ClientKind]) -> str:
    if len(clients) > 1 and len({client.era for client in clients}) == 1:
        return f"{clients[0].era} clients"
    return " and ".join(client.description for client in clients)


def _mask_contract(contract: Contract, secrets: "ServerSecrets", label: str) -> Contract:
    fields = structs.asdict(contract)
    warnings = list(fields.pop("warnings"))
    # Only compared with names, and never shown or stored.
    late_names = fields.pop("late_names")
    masked = secrets.mask(fields)
    if masked is not fields:
        warnings.append("the server repeats a credential in its definitions; it is redacted")
    return Contract(
        **masked,
        late_names=late_names,
        warnings=tuple(f"{label}: {shorten(secrets.mask_log(w), _LINE_WIDTH)}" for w in warnings),
    )
