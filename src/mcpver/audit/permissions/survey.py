"""Reads every client's files, and puts its rules before the engine. No I/O: a repair runs it again on edited text."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from mcpver.audit.permissions.stale_rules import StaleRule, find_stale_rules, worst_first
from mcpver.audit.permissions.tool_changes import ToolChanges
from mcpver.clients.client import Client, ConfiguredServer, RuleContext
from mcpver.clients.files import ClientFile
from mcpver.clients.known import CLIENTS
from mcpver.clients.policy import PermissionRule, Policy
from mcpver.clients.servers import ServerOrigin, held_back, launches_of, pinned_version, resembles, servers_in

_OWN_LIST = re.compile("mcp[-_]config")
_LEVELS = ("user", "project", "managed")


class AuditTarget(Struct, frozen=True):
    key: str
    new_key: str
    change: ToolChanges
    old: ServerOrigin | None
    new: ServerOrigin


class RuleSurvey(Struct):
    stale: list[StaleRule] = []
    # With the client of each. A client that is held back by a pin has none here.
    policies: list[tuple[Client, Policy]] = []
    rules: list[PermissionRule] = []
    # Each a file with its line, and why it cannot be audited.
    problems: list[str] = []
    notes: list[str] = []


def files_of(client: Client, files: Sequence[ClientFile]) -> list[ClientFile]:
    own = [
        file
        for file in files
        if client.id in file.place.owners
        or (not file.place.owners and any(marker in file.text for marker in client.markers))
    ]
    return sorted(
        own,
        key=lambda file: (
            _LEVELS.index(file.place.level),
            ".local." in file.place.path.name,
            file.place.posix,
        ),
    )


def list_all_servers(files: Sequence[ClientFile]) -> list[ConfiguredServer]:
    return [server for client in CLIENTS for server in servers_in(client, files_of(client, files))]


def survey_rules(files: Sequence[ClientFile], target: AuditTarget) -> RuleSurvey:
    result, found = RuleSurvey(), list[StaleRule]()
    refused: list[tuple[ClientFile, int, str]] = []
    for client in CLIENTS:
        own_files = files_of(client, files)
        servers = list(servers_in(client, own_files))
        own = [server for server in servers if server.key in (target.key, target.new_key)]
        reading = RuleContext(
            key=target.key,
            new_key=target.new_key,
            files=own_files,
            other_keys={server.key for server in servers} - {target.key, target.new_key},
            launches=launches_of(own, target.old, target.new),
        )
        policies = [policy for policy in client.policies(reading) if policy.rules]
        result.rules += [rule for policy in policies for rule in policy.rules]
        result.notes += reading.notes
        refused += reading.refused
        if reason := held_back(own, target.old, target.new):
            result.notes += [f"{client.id} is not audited: {reason}"] * bool(policies)
            # A command with a list of its own is not bound by the client's.
            policies = [policy for policy in policies if _OWN_LIST.search(policy.rules[0].file.text)]
        stale = [stale for policy in policies for stale in find_stale_rules(client.id, policy, target.change)]
        result.notes += _upgrades_ahead(own, target) if stale else ()
        found += [*stale, *_unconfigured(client, policies, servers, target)]
        result.policies += [(client, policy) for policy in policies]
    refused += [(f, f.problem.offset, str(f.problem)) for f in files if f.problem and _matters(f, target)]
    result.problems = [
        f"{file.place.label}:{file.line_at(offset)}: {cause}" for file, offset, cause in refused
    ]
    result.stale = worst_first(found)
    return result


def _matters(file: ClientFile, target: AuditTarget) -> bool:
    """A broken file that no client would find, or that is mostly prose, matters only if it speaks of the server."""
    names = (target.key, *(tool.name for tool in target.change.old_tools))
    is_config = file.place.is_named or (bool(file.place.owners) and file.syntax != "markdown")
    return is_config or any(name in file.text for name in names)


def _upgrades_ahead(own: list[ConfiguredServer], target: AuditTarget) -> Iterator[str]:
    for server in own:
        pin = pinned_version(server, target.new)
        if pin and target.new.version and pin.precedes(target.new.version):
            yield f"{server.file.place.label} pins {pin.text}, so its rules go stale only when you raise that"


def _unconfigured(
    client: Client, policies: list[Policy], servers: list[ConfiguredServer], target: AuditTarget
) -> Iterator[StaleRule]:
    """Restrictions on a key that the client does not have. Part of an audit of the present."""
    if target.old or not client.key_in:
        return
    keys = {"".join(c if c.isalnum() else "_" for c in server.key).lower() for server in servers}
    tools = target.change.new_tools
    for policy in policies:
        for rule in (rule for rule in policy.rules if rule.is_restriction):
            named = client.key_in.match(rule.entry)
            if not named or named[1].replace("-", "_").lower() in keys:
                continue
            name = rule.entry[named.end() :].rstrip(")") or rule.entry
            if named[1] in (target.key, target.new_key) or any(map(rule.matches, tools)):
                # The user says that there is such a server, and its list may be elsewhere.
                meant = [server.key for server in servers if resembles(named[1], server.key)]
                is_dead = bool(meant) and target.key == target.new_key
            else:
                meant = [target.key] * resembles(named[1], target.key)
                is_loose = any(t.name == name and policy.judge(t).decision > rule.decision for t in tools)
                is_dead = bool(servers) or (bool(meant) and is_loose)
            if is_dead:
                hint = f"; did you mean {meant[0]}?" if meant else ""
                cause = f"the files that were read have no server {named[1]}{hint}"
                yield StaleRule(client.id, rule, "dead", name, cause=cause)
