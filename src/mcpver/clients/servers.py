"""Finds the files that a client reads, and the servers that they list."""

from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from mcpver.clients.client import Client
from mcpver.clients.configured_server import ConfiguredServer, ServerSpelling, read_configured_server
from mcpver.clients.files import ClientFile
from mcpver.clients.known import CLIENTS

_LEVELS_BY_PRECEDENCE = ("user", "project", "managed")


def select_client_files(client: Client, files: Sequence[ClientFile]) -> list[ClientFile]:
    """Select the files that a client reads, lowest precedence first."""
    return sorted((file for file in files if _is_read_by(client, file)), key=_precedence)


def list_servers(client: Client, files: Iterable[ClientFile]) -> list[ConfiguredServer]:
    """List the servers in one client's files."""
    return [entry for entry in list_entries(client, files) if not entry.is_partial]


def list_entries(client: Client, files: Iterable[ClientFile]) -> list[ConfiguredServer]:
    """List the entries in one client's files, also the partial ones."""
    spelling = _add_other_spellings(client.server_spelling)
    servers = []
    for file in files:
        if file.is_code or (client.unlisted_paths and file.is_at(client.unlisted_paths)):
            continue
        for server_list in client.server_lists(file.root):
            for key, entry in server_list.members():
                servers.append(read_configured_server(client.id, spelling, file, key.text, entry))
    return servers


def list_clients_of(entries: Iterable[ConfiguredServer]) -> list[Client]:
    """List the clients for which these entries were read, each once."""
    ids = {entry.client for entry in entries}
    return [client for client in CLIENTS if client.id in ids]


def list_all_servers(files: Sequence[ClientFile]) -> list[ConfiguredServer]:
    """List every client's servers. An entry comes once for each client that reads its file."""
    return [
        server for client in CLIENTS for server in list_servers(client, select_client_files(client, files))
    ]


def list_merged_servers(files: Sequence[ClientFile], workspace: Path) -> list[ConfiguredServer]:
    """List the servers of every client and its plugins, each with what is merged into it from other files."""
    servers = []
    for client in CLIENTS:
        own_files = select_client_files(client, files)
        entries = list_entries(client, own_files)
        for file, server_list in client.find_plugin_lists(own_files):
            for key, entry in server_list.members():
                entries.append(
                    read_configured_server(client.id, client.server_spelling, file, key.text, entry)
                )
        for server in entries:
            if not server.is_partial:
                servers.append(_merge_entries(server, entries, workspace))
    return servers


def _merge_entries(
    server: ConfiguredServer, entries: list[ConfiguredServer], workspace: Path
) -> ConfiguredServer:
    if not server.spelling.merges_entries:
        return server
    merged = replace(server, env={}, headers={})
    for entry in entries:
        if entry.key != server.key or entry.project not in (None, server.project or workspace):
            continue
        is_inherited = server.project is not None and entry.project is None
        if not (entry is server or entry.is_partial or is_inherited):
            continue
        merged = replace(
            merged,
            env=merged.env | entry.env,
            headers=merged.headers | entry.headers,
            cwd=entry.cwd or merged.cwd,
        )
        if entry.is_partial and entry.arguments and not is_inherited and server.command:
            merged = replace(merged, arguments=entry.arguments)
    return merged


def _is_read_by(client: Client, file: ClientFile) -> bool:
    if file.location.owners:
        return client.id in file.location.owners
    return file.has_any_marker(tuple(client.markers))


def _precedence(file: ClientFile) -> tuple[int, bool, str]:
    location = file.location
    return _LEVELS_BY_PRECEDENCE.index(location.level), ".local." in location.path.name, location.posix


@cache
def _add_other_spellings(own: ServerSpelling) -> ServerSpelling:
    """Fall back on other clients' keys, since a file that is known only by its shape may be any client's."""
    spellings = [own, *(client.server_spelling for client in CLIENTS)]
    keys_by_field = {}
    for field in ("command", "url", "env", "headers"):
        keys = [key for spelling in spellings for key in getattr(spelling, field)]
        keys_by_field[field] = tuple(dict.fromkeys(keys))
    return replace(own, **keys_by_field)
