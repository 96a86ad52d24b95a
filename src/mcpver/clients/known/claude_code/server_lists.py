"""Claude Code's lists of allowed and denied servers. An entry stops matching when the key, command or URL changes."""

import shlex
from collections.abc import Collection, Iterator
from urllib.parse import urlsplit

from mcpver.clients.client import RuleContext
from mcpver.clients.configured_server import LaunchWords
from mcpver.clients.files import ClientFile, group_merged_files
from mcpver.clients.policy import Allowlist, ClientTool, Decision, PermissionRule, Policy
from mcpver.clients.rule_builders import matches_glob
from mcpver.support.documents.node import Node
from mcpver.support.secrets.redaction import Redactor


def read_server_list_policies(context: RuleContext, settings_files: list[ClientFile]) -> Iterator[Policy]:
    """Read a policy for each project, from the lists of servers that may and may not be used there."""
    for files in group_merged_files(settings_files):
        rules, allowlists = _read_allowed_servers(context, files)
        for file in files:
            denied = [*file.root["deniedMcpServers"].items(), *file.root["disabledMcpjsonServers"].strings()]
            rules += [_make_rule(context, file, entry) for entry in denied]
        yield Policy(rules, Decision.UNRULED, allowlists)


def _read_allowed_servers(
    context: RuleContext, files: list[ClientFile]
) -> tuple[list[PermissionRule], list[Allowlist]]:
    managed = [file for file in files if file.location.level == "managed"]
    if any(file.root["allowManagedMcpServersOnly"].value is True for file in managed):
        files = managed
    if not any(file.root["allowedMcpServers"].is_list for file in files):
        return [], []
    entries = [(file, entry) for file in files for entry in file.root["allowedMcpServers"].items()]
    listed_kinds = {kind for _, entry in entries for kind in ("serverUrl", "serverCommand") if entry[kind]}
    allowlist = Allowlist()
    return [_make_rule(context, file, entry, allowlist, listed_kinds) for file, entry in entries], [allowlist]


def _make_rule(
    context: RuleContext,
    file: ClientFile,
    entry: Node,
    allowlist: Allowlist | None = None,
    listed_kinds: Collection[str] = (),
) -> PermissionRule:
    """Make the rule for an allowed server, or without an allowlist for a denied one."""
    name = entry if entry.text else entry["serverName"]
    command = tuple(word.text for word in entry["serverCommand"].items())
    url = entry["serverUrl"].text

    def matches(tool: ClientTool) -> bool:
        launch = context.launches.old if tool.is_old else context.launches.new
        kind = _kind_of(launch)
        if name:
            # A name is enough only if the list has no URL, or no command, for that kind of server.
            return name.text == tool.server and kind not in listed_kinds
        if not launch:
            return False
        return launch == command or (kind == "serverUrl" and _matches_url(launch[0], url))

    redactor = Redactor([])
    return PermissionRule(
        file=file,
        node=name or entry,
        node_to_copy=entry,
        decision=Decision.ALLOW if allowlist else Decision.DENY,
        matches=matches,
        spell=(lambda tool: tool.server) if name else None,
        allowlist=allowlist,
        noun="allowed server" if allowlist else "denied server",
        shown_as=name.text or redactor.redacted(url, "") or shlex.join(redactor.redacted(list(command), "")),
        manual_reason="" if name else "list the new command or URL too",
    )


def _kind_of(launch: LaunchWords) -> str | None:
    """Give the key that an entry for this server would have, if it is known how the server is reached."""
    if not launch:
        return None
    return "serverUrl" if len(launch) == 1 and "://" in launch[0] else "serverCommand"


def _matches_url(url: str, pattern: str) -> bool:
    """Match a URL as Claude Code does: the host in any case, and any path if the pattern has none."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    if pattern == "*":
        return True
    scheme, _, rest = pattern.partition("://")
    host, slash, path_pattern = rest.partition("/")
    if not matches_glob(f"{parts.scheme}://{parts.netloc}".lower(), f"{scheme}://{host}".lower()):
        return False
    path = f"{parts.path}?{parts.query}" if parts.query else parts.path
    return not slash or matches_glob(path or "/", slash + path_pattern)
