"""Which key the clients know the audited server by."""

from collections.abc import Callable, Collection, Sequence
from typing import TypeAlias

from mcpver.audit.permissions.server_origin import ServerOrigin, is_audited_server
from mcpver.audit.permissions.survey import AuditTarget, RuleSurvey
from mcpver.clients.configured_server import ConfiguredServer
from mcpver.clients.files import ClientFile
from mcpver.clients.servers import list_all_servers
from mcpver.clients.tool_names import CLAUDE_TOOL_NAME
from mcpver.support.errors import McpverError
from mcpver.support.phrasing import join_names

# Picks one of several keys, or gives None if there is nobody to ask.
ChooseKey: TypeAlias = Callable[[list[str]], str | None]


def find_server_keys(
    servers: Sequence[ConfiguredServer],
    files: Sequence[ClientFile],
    origins: Sequence[ServerOrigin],
    old_names: Collection[str],
    choose: ChooseKey,
) -> list[str]:
    """Find the keys of the audited server. Each client may have its own. If it is unclear, the user chooses."""
    matches = {(server.client, server.key) for server in servers if is_audited_server(server, origins)}
    # A server may have rules although it is in no list that was read.
    in_rules = {found.groups() for file in files for found in CLAUDE_TOOL_NAME.finditer(file.text)}
    likely_keys = {origin.names[0] for origin in origins if origin.names}
    keys = {key for _, key in matches} | {key for key, _ in in_rules if key in likely_keys}
    has_one_match_per_client = len(matches) == len({client for client, _ in matches})
    if keys and has_one_match_per_client:
        return sorted(keys)
    if not keys:
        keys = {server.key for server in servers} | {key for key, name in in_rules if name in old_names}
    if not keys:
        keys = {key for key in likely_keys if any(key in file.text for file in files)}
    return [_choose_key(sorted(keys), choose)]


def _choose_key(keys: list[str], choose: ChooseKey) -> str:
    if not keys:
        raise McpverError("no client's list of servers was found; pass the server's key with --server")
    chosen = keys[0] if len(keys) == 1 else choose(keys)
    if not chosen:
        raise McpverError(f"the server could be any of {join_names(keys, 12)}; pass its key with --server")
    return chosen


def refuse_mistaken_key(files: Sequence[ClientFile], target: AuditTarget, survey: RuleSurvey) -> None:
    """Refuse a key that nothing uses while the server is listed under another. That audit would look clean."""
    if survey.stale or any(rule.names_audited_server for rule in survey.rules):
        return
    servers = list_all_servers(files)
    if any(server.key in target.keys for server in servers):
        return
    origins = [target.old or target.new, target.new]
    meant = sorted({server.key for server in servers if is_audited_server(server, origins)})
    if meant:
        raise McpverError(
            f"no client has a server {target.key}, or a rule on it; did you mean {join_names(meant)}?"
        )
