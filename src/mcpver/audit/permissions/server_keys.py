"""Which key the clients know the audited server by."""

import re
from collections.abc import Callable, Collection, Sequence
from typing import TypeAlias

from mcpver.audit.permissions.survey import AuditTarget, RuleSurvey, list_all_servers
from mcpver.clients.client import ConfiguredServer
from mcpver.clients.files import ClientFile
from mcpver.clients.servers import ServerOrigin, is_origin
from mcpver.support.errors import McpverError
from mcpver.support.phrasing import join_names

# Picks one of several keys, or gives None where there is nobody to ask.
ChooseKey: TypeAlias = Callable[[list[str]], str | None]


def find_server_keys(
    servers: Sequence[ConfiguredServer],
    files: Sequence[ClientFile],
    origins: Sequence[ServerOrigin],
    gone: Collection[str],
    choose: ChooseKey,
) -> list[str]:
    """Each client may have a key of its own for the server."""
    likely = {(server.client, server.key) for server in servers if is_origin(server, origins)}
    # A server may have rules and be in no list that was read.
    in_rules = {
        found.groups() for file in files for found in re.finditer(r"mcp__([\w-]+?)__([\w-]*)", file.text)
    }
    names = {origin.names[0] for origin in origins if origin.names}
    keys = sorted({key for _, key in likely} | {key for key, _ in in_rules if key in names})
    if keys and len(likely) == len(dict(likely)):
        return keys
    keys = keys or sorted(
        {server.key for server in servers} | {key for key, name in in_rules if name in gone}
    )
    keys = keys or sorted(name for name in names if any(name in file.text for file in files))
    if not keys:
        raise McpverError("no client's list of servers was found; pass the server's key with --server")
    if chosen := keys[0] if len(keys) == 1 else choose(keys):
        return [chosen]
    raise McpverError(f"the server could be any of {join_names(keys, 12)}; pass its key with --server")


def check_key(files: Sequence[ClientFile], target: AuditTarget, result: RuleSurvey) -> None:
    """An audit under a key that nothing uses would look clean."""
    if result.stale or any(rule.is_ours for rule in result.rules):
        return
    servers = list_all_servers(files)
    meant = sorted(
        {server.key for server in servers if is_origin(server, [target.old or target.new, target.new])}
    )
    if meant and {target.key, target.new_key}.isdisjoint(server.key for server in servers):
        raise McpverError(
            f"no client has a server {target.key}, or a rule on it; did you mean {join_names(meant)}?"
        )
