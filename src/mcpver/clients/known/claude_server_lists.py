"""Claude Code's lists of allowed and denied servers. A new key, command or URL detaches them."""

import shlex
from collections.abc import Iterator
from urllib.parse import urlsplit

from mcpver.clients.client import RuleContext, matches_glob
from mcpver.clients.documents.node import Node
from mcpver.clients.files import ClientFile
from mcpver.clients.policy import Allowlist, ClientTool, Decision, LaunchWords, PermissionRule, Policy
from mcpver.support.secrets.redaction import Redactor


def server_policies(reading: RuleContext, sets: list[list[ClientFile]]) -> Iterator[Policy]:
    for files in sets:
        managed = [file for file in files if file.place.level == "managed"]
        is_locked = any(file.root["allowManagedMcpServersOnly"].value is True for file in managed)
        allowing = [
            file for file in (managed if is_locked else files) if file.root["allowedMcpServers"].is_list
        ]
        allowed = [(file, entry) for file in allowing for entry in file.root["allowedMcpServers"].items()]
        gate, rules = Allowlist(), []
        # A name is enough only where the list has no entry for that kind of server.
        strict = {key for _, entry in allowed for key in ("serverUrl", "serverCommand") if entry[key]}
        rules += [_rule(reading, file, entry, gate, strict) for file, entry in allowed]
        for file in files:
            rules += [
                _rule(reading, file, entry, None, set()) for entry in file.root["deniedMcpServers"].items()
            ]
            rules += [
                _rule(reading, file, name, None, set())
                for name in file.root["disabledMcpjsonServers"].strings()
            ]
        yield Policy(rules, Decision.UNRULED, [gate] * bool(allowing))


def _rule(
    reading: RuleContext, file: ClientFile, entry: Node, gate: Allowlist | None, strict: set[str]
) -> PermissionRule:
    name = entry if entry.text else entry["serverName"]
    command = tuple(word.text for word in entry["serverCommand"].items())
    url = entry["serverUrl"].text

    def matches(tool: ClientTool) -> bool:
        launch = reading.launches[not tool.is_old]
        if name:
            return name.text == tool.server and not (launch and _kind(launch) in strict)
        return bool(launch) and (
            launch == command or (_kind(launch) == "serverUrl" and _is_at(launch[0], url))
        )

    redactor = Redactor([])
    return PermissionRule(
        file=file,
        node=name or entry,
        unit=entry,
        decision=Decision.ALLOW if gate else Decision.DENY,
        matches=matches,
        spell=(lambda tool: tool.server) if name else None,
        gate=gate,
        noun=f"{'allowed' if gate else 'denied'} server",
        written=name.text or redactor.redacted(url, "") or shlex.join(redactor.redacted(list(command), "")),
        by_hand="" if name else "list the new command or URL too",
    )


def _kind(launch: LaunchWords) -> str:
    return "serverUrl" if len(launch) == 1 and "://" in launch[0] else "serverCommand"


def _is_at(url: str, pattern: str) -> bool:
    """The host is matched in any case, and a pattern without a path takes any path."""
    scheme, _, rest = pattern.partition("://")
    host, slash, path = rest.partition("/")
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    tail = parts.path + f"?{parts.query}" * bool(parts.query)
    is_host = matches_glob(f"{parts.scheme}://{parts.netloc}".lower(), f"{scheme}://{host}".lower())
    return pattern == "*" or (is_host and (not slash or matches_glob(tail or "/", slash + path)))
