"""Starts the server that a replay runs on, in each profile that is needed."""

from collections.abc import Collection
from contextlib import ExitStack

from msgspec.structs import replace

from mcpver.app.profile_reading import naming_profile
from mcpver.app.replay_request import ReplayRequest
from mcpver.app.source_reading import SourceRequest
from mcpver.protocol.contract import DEFAULT_PROFILE, Contract
from mcpver.replay.runner.run import ReplayTarget
from mcpver.sources.live import LiveServer, start_server
from mcpver.sources.opening import read_source
from mcpver.sources.settings import DEFAULT_TIMEOUT, SourceSettings

# A short limit for one call must not stop the server from starting.
_LEAST_SECONDS_TO_START = 15


class ReplayServers:
    """The servers of one replay, which end with `stack`. One that has no profiles begins to start at once."""

    def __init__(self, request: ReplayRequest, stack: ExitStack) -> None:
        self._request, self._stack = request, stack
        self._profiles = request.profiles or {
            DEFAULT_PROFILE: SourceRequest(request.source, request.settings)
        }
        self._called: Collection[str] = ()
        self._started: list[LiveServer] = []
        self._only_server = None
        if request.source.is_live and not request.profiles:
            self._only_server = self._start(DEFAULT_PROFILE, stack)
        self._contracts: dict[str, Contract] = {}

    def read_contracts(self, called: Collection[str]) -> dict[str, Contract]:
        """Reads each profile, as the kind of client that gets most of the `called` tools."""
        self._called = called
        if self._only_server:
            self._contracts[DEFAULT_PROFILE] = self._read(self._only_server)
        elif not self._request.source.is_live:
            settings = self._choose_start_settings(DEFAULT_PROFILE)
            self._contracts[DEFAULT_PROFILE] = read_source(self._request.source, settings)
        else:
            # In turn, because a server that holds a port or a lock cannot run twice at once.
            for profile in self._profiles:
                with naming_profile(profile), ExitStack() as stack:
                    self._contracts[profile] = self._read(self._start(profile, stack))
        return self._contracts

    def connect(self, profile: str) -> ReplayTarget:
        """Gives the means to call the tools of a profile, after `read_contracts`."""
        timeout = self._request.settings.timeout or DEFAULT_TIMEOUT
        if self._only_server:
            return self._only_server.caller(self._contracts[profile], timeout)
        with naming_profile(profile):
            server = self._start(profile, self._stack)
            return server.caller(self._read(server), timeout)

    def list_secrets(self) -> list[str]:
        """Lists the credentials that any of the servers was given."""
        return [value for server in self._started for value in server.secrets().values]

    def _start(self, profile: str, stack: ExitStack) -> LiveServer:
        source = self._profiles[profile].source
        server = stack.enter_context(start_server(source, self._choose_start_settings(profile)))
        self._started.append(server)
        return server

    def _read(self, server: LiveServer) -> Contract:
        return server.read(is_all=self._request.options.schema_only, tool_names=self._called)

    def _choose_start_settings(self, profile: str) -> SourceSettings:
        """`--timeout` is the limit for one call, so starting the server gets its own."""
        kind = self._request.source.kind
        settings = replace(self._profiles[profile].settings, reads_manifest=not self._request.manifest)
        if settings.timeout and kind in ("cmd", "url"):
            return replace(settings, timeout=max(settings.timeout, _LEAST_SECONDS_TO_START))
        if kind in ("npm", "pypi"):
            return replace(settings, timeout=None)
        return settings
