"""Turns the entries in the clients' lists into sources that mcpver can start or connect to."""

import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from mcpver.app.source_reading import SourceRequest
from mcpver.clients.configured_server import ConfiguredServer
from mcpver.clients.disabled_servers import find_disabled_entries
from mcpver.clients.discovery import FileDiscovery, find_project_folder
from mcpver.clients.guard_command import list_moved_headers
from mcpver.clients.server_variables import EntryVariables
from mcpver.clients.servers import list_merged_servers
from mcpver.sources.settings import SourceSettings
from mcpver.sources.spec import Source, parse_source
from mcpver.sources.user_settings import resolve_environment, resolve_headers
from mcpver.support.documents.node import Node
from mcpver.support.errors import McpverError


class ServerSelection(NamedTuple):
    """The entries that the clients would start, and those that are switched off."""

    enabled: list[ConfiguredServer]
    disabled: list[ConfiguredServer]
    # Where the user's own entries, which belong to no project, are started.
    workspace: Path


class ConfiguredSource(NamedTuple):
    """The entries that have one key and are started in one way."""

    key: str
    entries: list[ConfiguredServer]
    # How to reach the server, or why that cannot be known.
    request: SourceRequest | McpverError


def select_servers(
    discovery: FileDiscovery, keys: Collection[str] = (), *, for_every_project: bool = False
) -> ServerSelection:
    """Select the entries with these keys, or all of them.

    Templates and the entries of other projects count only for a key that is asked for and stands nowhere else.
    With `for_every_project`, the user's own entries count for each project that still exists.
    """
    workspace = _find_workspace(discovery.roots)
    merged = list_merged_servers(discovery.client_files, workspace)
    listed = [server for server in merged if not keys or server.key in keys]
    folders = [workspace, *discovery.roots]
    if for_every_project:
        folders += {server.project for server in listed if server.project and os.path.isdir(server.project)}
    servers = [server for server in listed if _is_in_use(server, folders)]
    missing_keys = set(keys) - {server.key for server in servers}
    servers += [server for server in listed if server.key in missing_keys]
    disabled = find_disabled_entries(servers, discovery.client_files, workspace)
    return ServerSelection(
        enabled=[server for server in servers if server.node not in disabled],
        disabled=[server for server in servers if server.node in disabled],
        workspace=workspace,
    )


def resolve_servers(selection: ServerSelection, given: SourceSettings) -> list[ConfiguredSource]:
    """Resolve the enabled entries, and group those of one key that come to the same. The result is sorted by key."""
    readings_by_entry: dict[tuple[str, Node], list[ConfiguredServer]] = {}
    for server in selection.enabled:
        readings_by_entry.setdefault((server.key, server.node), []).append(server)
    sources_by_key: dict[str, list[ConfiguredSource]] = {}
    for readings in readings_by_entry.values():
        # Of the clients that share a file, some may not read `cwd`. The entry is still one server.
        server = next((reading for reading in readings if reading.cwd), readings[0])
        request: SourceRequest | McpverError
        try:
            request = resolve_server(server, selection.workspace, given)
        except McpverError as error:
            request = error
        siblings = sources_by_key.setdefault(server.key, [])
        if same := next((source for source in siblings if source.request == request), None):
            same.entries.extend(readings)
        else:
            siblings.append(ConfiguredSource(server.key, readings, request))
    return [source for key in sorted(sources_by_key) for source in sources_by_key[key]]


def resolve_server(server: ConfiguredServer, workspace: Path, given: SourceSettings) -> SourceRequest:
    """Work out how an entry's client would start it. Raises McpverError if that cannot be known.

    The variables in `given` override the entry's. Its headers are for other sources, and are not passed on.
    """
    workspace = server.project or workspace
    variables = EntryVariables(server, workspace, given.env)
    words = [variables.expand(word) for word in server.launch]
    if server.url or (len(words) == 1 and _is_url(words[0])):
        if not _is_url(words[0]):
            raise McpverError("its URL does not start with http:// or https://; check the variables in it")
        source = Source("url", words[0])
        settings = replace(given, headers=_resolve_headers(server, variables))
    else:
        env = variables.read_env_file()
        env |= {name: variables.expand(value) for name, value in server.env.items() if name not in given.env}
        if any("\0" in text for text in (*words, *env, *env.values())) or any("=" in name for name in env):
            raise McpverError("its command or its variables have a character that no program can be given")
        if server.guard:
            env |= resolve_environment(map(variables.expand, server.guard.values("--env")))
        if server.guard and not server.guard.has_command:
            source = parse_source(words[0])
        else:
            source = parse_source([os.path.expanduser(words[0]), *words[1:]])
        folder = variables.expand_path(server.cwd or ".")
        if not os.path.isdir(folder):
            raise McpverError("the folder that it runs in does not exist; check its cwd")
        settings = replace(given, env={**env, **given.env}, headers={}, folder=folder.resolve())
    return SourceRequest(source, settings, private_values=tuple(variables.inserted_values))


def _resolve_headers(server: ConfiguredServer, variables: EntryVariables) -> dict[str, str]:
    headers = {name.lower(): variables.expand(value).strip() for name, value in server.headers.items()}
    if server.guard:
        moved = list_moved_headers(server.guard)
        written = [text for text in server.guard.values("--header") if text.partition(":")[0] not in moved]
        headers |= resolve_headers(map(variables.expand, written), server.guard.value("--bearer-env"))
    for name, variable in server.node.either(*server.spelling.header_variables).members():
        if value := variables.look_up(variable.text):
            headers[name.text.lower()] = value.strip()
    if bearer := server.node.either(*server.spelling.bearer_variable):
        token = variables.look_up(bearer.text)
        if not token:
            # The name is not shown, because people put the token itself there by mistake.
            raise McpverError("the variable that holds its bearer token is not set; export it first")
        headers["authorization"] = f"Bearer {token.strip()}"
    return headers


def _is_url(word: str) -> bool:
    return re.match("https?://", word, re.IGNORECASE) is not None


def _find_workspace(roots: Sequence[Path]) -> Path:
    """Give the one folder that was searched, unless that is a client's own. Else give the project around here."""
    if len(roots) == 1 and roots[0].is_dir() and not roots[0].name.startswith("."):
        return roots[0]
    return find_project_folder()


def _is_in_use(server: ConfiguredServer, folders: Sequence[Path]) -> bool:
    location, project = server.file.location, server.project
    if location.is_named:
        return True
    if location.level == "project":
        return not location.stands_alone
    return project is None or any(project.is_relative_to(folder) for folder in folders)
