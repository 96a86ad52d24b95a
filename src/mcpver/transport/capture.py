"""Reads a server as each kind of client, over as few connections as that takes, one after the other."""

from collections.abc import Callable, Collection

from msgspec.structs import replace

from mcpver.protocol.client_views import CLIENT_KINDS, split_views
from mcpver.protocol.contract import SECTIONS, ClientKind, Contract
from mcpver.protocol.replies import UNSUPPORTED_VERSION
from mcpver.support.errors import McpverError
from mcpver.support.json_value import Json
from mcpver.transport.channel import ChannelLostError
from mcpver.transport.handshake import Greeting, Handshake
from mcpver.transport.listing import ContractReader
from mcpver.transport.session import ClientSession, RefusalError

_MODERN, _CAPABLE_MODERN, _LEGACY, _CAPABLE_LEGACY = CLIENT_KINDS


class Capture:
    """Reads a server's contracts, first as a client without capabilities in the newest revision that works."""

    def __init__(self, session: ClientSession, handshake: Handshake, *, with_manifest: bool) -> None:
        self._session, self._handshake = session, handshake
        self._with_manifest = with_manifest
        self._contracts: dict[ClientKind, Contract] = {}
        self.refusals: dict[ClientKind, McpverError] = {}
        self._expected: Contract | None = None

    def read_all(self, baseline: Contract | None = None) -> dict[ClientKind, Contract | None]:
        """Gives what each client gets, with None for one that is refused in an era that is served.

        A legacy-only server is read just once if `baseline` has nothing to compare a second client with.
        """
        self._expected = baseline
        first = self._read_first()
        if first == _MODERN or baseline is None or not self._is_enough_for(baseline):
            self._read_others(first)
        if not self._contracts:
            raise self.refusals[first]
        eras = {client.era for client in self._contracts}
        refused = {client: None for client in self.refusals if client.era in eras}
        return {**refused, **self._contracts}

    def read_for_calls(self, tool_names: Collection[str]) -> Contract:
        """Leaves the session connected as the client that gets most of these tools, and gives its contract."""
        self._expected = Contract(tools=tuple({"name": name} for name in tool_names))
        first = self._read_first()
        if first in self.refusals:
            raise self.refusals[first]
        wanted = set(tool_names)
        if wanted <= self._contracts[first].callables("tool").keys():
            return self._contracts[first]
        self._read_others(first)
        served = [client for client in CLIENT_KINDS if client in self._contracts]
        best = max(served, key=lambda client: len(wanted & self._contracts[client].callables("tool").keys()))
        return self._read_contract(self._handshake.reconnect_as(best))

    def _read_first(self) -> ClientKind:
        greeting = self._handshake.finish()
        client = _MODERN if self._session.is_modern else _LEGACY
        try:
            self._contracts[client] = self._read_contract(greeting)
        except RefusalError as error:
            self.refusals[client] = error
        return client

    def _read_others(self, first: ClientKind) -> None:
        if first == _LEGACY:
            self._read_as(_CAPABLE_LEGACY, self._handshake.reconnect_as)
            return
        self._read_as(_CAPABLE_MODERN, self._handshake.continue_as)
        self._read_as(_CAPABLE_LEGACY, self._handshake.reconnect_as)
        refusal = self.refusals.get(_CAPABLE_LEGACY)
        if isinstance(refusal, RefusalError) and refusal.code == UNSUPPORTED_VERSION:
            return
        if self._got_the_same(_MODERN, _CAPABLE_MODERN, _CAPABLE_LEGACY):
            # Three clients got the same, so capabilities do not matter, and a third start is saved.
            self._contracts[_LEGACY] = replace(self._contracts[_CAPABLE_LEGACY], client_capabilities={})
        else:
            self._read_as(_LEGACY, self._handshake.reconnect_as)

    def _got_the_same(self, *clients: ClientKind) -> bool:
        if any(client not in self._contracts for client in clients):
            return False
        first, *others = (_outline(self._contracts[client]) for client in clients)
        return all(other == first for other in others)

    def _read_as(self, client: ClientKind, greet: Callable[[ClientKind], Greeting]) -> None:
        try:
            self._contracts[client] = self._read_contract(greet(client))
        except RefusalError as error:
            self.refusals[client] = error
        except ChannelLostError as error:
            # A process that dies of a client has refused it. A network that fails proves nothing.
            if not self._session.channel.shares_one_stream:
                raise
            self.refusals[client] = error

    def _read_contract(self, greeting: Greeting) -> Contract:
        reader = ContractReader(self._session, greeting)
        return reader.read(with_manifest=self._with_manifest, expected=self._expected)

    def _is_enough_for(self, baseline: Contract) -> bool:
        """Whether the baseline was taken by a client without capabilities alone, and that client is served."""
        contract = self._contracts.get(_LEGACY)
        if contract is None or contract.is_empty:
            return False
        return not split_views(baseline) and baseline.client_capabilities == {}


def _outline(contract: Contract) -> list[Json]:
    """Gives what a server's author decides, without the fields that an SDK adds for one revision."""
    fields = ("description", "inputSchema", "annotations", "_meta", "arguments")
    outline: list[Json] = [contract.instructions]
    for section in SECTIONS:
        for entry in contract.definitions(section) or ():
            content = [entry.get(key) for key in fields] if isinstance(entry, dict) else entry
            outline.append((section.name_of(entry), content))
    return outline
