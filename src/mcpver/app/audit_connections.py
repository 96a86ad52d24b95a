"""Reads the configured servers for `audit --connect`."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from mcpver.app.configured_sources import ConfiguredSource, resolve_servers, select_servers
from mcpver.app.source_reading import SourceRequest, read_sources
from mcpver.audit.permissions.server_scope import ServerScope
from mcpver.clients.configured_server import ConfiguredServer
from mcpver.clients.discovery import FileDiscovery
from mcpver.clients.filter_settings import find_filter_settings
from mcpver.protocol.contract import Contract
from mcpver.sources.settings import SourceSettings
from mcpver.sources.spec import Source
from mcpver.support.errors import McpverError
from mcpver.support.phrasing import join_names

# Takes the place of a filter's value where the filter cannot be left out.
_NO_TOOL = "mcpver_no_tool"


class ConnectedServer(NamedTuple):
    """A configured server that has been read."""

    key: str
    source: Source
    contract: Contract
    scope: ServerScope


class Connections(NamedTuple):
    """What came of starting the configured servers."""

    servers: list[ConnectedServer]
    # Each names its server, and where that is configured.
    failures: list[McpverError]
    notes: list[str]


def connect_to_servers(discovery: FileDiscovery, keys: Sequence[str], given: SourceSettings) -> Connections:
    """Read the servers with these keys, or all of them. Raises McpverError if none can be read."""
    selection = select_servers(discovery, keys)
    configured = resolve_servers(selection, given)
    _refuse_missing_servers(keys, configured, selection.disabled, discovery)
    requests = [
        (source.key, _lift_deny_filters(source.request))
        for source in configured
        if isinstance(source.request, SourceRequest)
    ]
    outcomes = iter(read_sources(requests))
    connections = Connections([], [], [])
    for source in configured:
        outcome = source.request if isinstance(source.request, McpverError) else next(outcomes)
        if isinstance(outcome, McpverError):
            message = f"the server {_describe_entry(source.entries[0])}: {outcome.message}"
            connections.failures.append(McpverError(message, outcome.log))
        elif isinstance(source.request, SourceRequest):
            siblings = [other for other in configured if other.key == source.key and other is not source]
            scope = ServerScope(source.entries, [entry for other in siblings for entry in other.entries])
            connections.servers.append(ConnectedServer(source.key, source.request.source, outcome, scope))
    if not connections.servers:
        messages = ". And ".join(failure.message for failure in connections.failures)
        raise McpverError(f"could not audit {messages}", connections.failures[-1].log)
    for entry in dict.fromkeys(map(_describe_entry, selection.disabled)):
        connections.notes.append(f"the server {entry} is disabled, and was not started")
    return connections


def _describe_entry(server: ConfiguredServer) -> str:
    return f"{server.key} in {server.place}"


def _refuse_missing_servers(
    keys: Sequence[str],
    configured: list[ConfiguredSource],
    disabled: list[ConfiguredServer],
    discovery: FileDiscovery,
) -> None:
    missing = [key for key in keys if all(source.key != key for source in configured)]
    if configured and not missing:
        return
    if off := [server for server in disabled if not keys or server.key in missing]:
        names = join_names(list(dict.fromkeys(map(_describe_entry, off))), 3)
        raise McpverError(f"a disabled server is not started ({names}); enable it, or give it with --to")
    broken = [file.location.label for file in discovery.client_files if file.problem]
    if unread := [*broken, *discovery.problems]:
        raise McpverError(f"could not read {join_names(unread, 3)}; correct that, and run it again")
    wanted = f"a server {missing[0]}" if missing else "a server"
    raise McpverError(f"no client's list has {wanted} to connect to; give it with --to")


def _lift_deny_filters(request: SourceRequest) -> SourceRequest:
    """Take the server's own deny filters out of a request.

    Otherwise the tools that they hide would not be listed. A filter that works would then look dead, and the
    rename of a hidden tool would go unseen. No tool is ever called.
    """
    source, settings = request.source, request.settings
    words = [source.target, *source.arguments]
    maps = {"env": dict(settings.env), "headers": dict(settings.headers)}
    found = find_filter_settings(words, settings.env, settings.headers)
    followed = {setting.index - 1 for setting in found if setting.form == "further"}
    # From the end, so that the places of the earlier ones stay true.
    for setting in reversed(found):
        index = setting.index
        if not setting.name.is_deny or (setting.form == "further" and "_" not in setting.value):
            continue
        if setting.holder != "launch":
            del maps[setting.holder][setting.key]
        elif setting.form == "flag" and index not in followed:
            del words[index - 1 : index + 1]
        elif setting.form == "assigned" and setting.text.startswith("-"):
            del words[index]
        else:
            words[index] = words[index][: setting.start] + _NO_TOOL + words[index][setting.end :]
    return replace(
        request,
        source=Source(source.kind, words[0], tuple(words[1:])) if words else source,
        settings=replace(settings, env=maps["env"], headers=maps["headers"]),
    )
