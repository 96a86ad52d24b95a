"""Reads every client's rules and checks them. It does no I/O, so a repair can run it again on edited text."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from mcpver.audit.permissions.changed_decisions import find_stale_rules
from mcpver.audit.permissions.server_origin import (
    ServerOrigin,
    explain_pinned_client,
    find_pinned_version,
    has_words_of,
    infer_launch_change,
)
from mcpver.audit.permissions.stale_rule import StaleRule, keep_worst_effects
from mcpver.audit.permissions.server_scope import ServerScope
from mcpver.audit.permissions.tool_changes import ToolChanges
from mcpver.clients.client import Client, RuleContext
from mcpver.clients.configured_server import ConfiguredServer, passes_own_server_list
from mcpver.clients.files import ClientFile, FileProblem
from mcpver.clients.filter_rules import read_filter_policies
from mcpver.clients.known import CLIENTS
from mcpver.clients.policy import PermissionRule, Policy
from mcpver.clients.servers import list_servers, select_client_files


class AuditTarget(Struct, frozen=True):
    """The audited server under one key, and what became of its tools."""

    key: str
    new_key: str
    changes: ToolChanges
    # None if only the present version is audited.
    old: ServerOrigin | None
    new: ServerOrigin
    scope: ServerScope = ServerScope()

    @property
    def keys(self) -> set[str]:
        """The server's key and its new key."""
        return {self.key, self.new_key}


class RuleSurvey(Struct):
    """Every rule that was read, and those of them that are stale."""

    stale: list[StaleRule] = []
    # The policies that were checked. A client that pins another version of the server has none here.
    policies: list[tuple[Client, Policy]] = []
    rules: list[PermissionRule] = []
    problems: list[FileProblem] = []
    notes: list[str] = []


def survey_rules(files: Sequence[ClientFile], target: AuditTarget) -> RuleSurvey:
    """Check the rules of every client in these files."""
    survey = RuleSurvey()
    for client in CLIENTS:
        _survey_client(survey, client, select_client_files(client, files), target)
    for file in files:
        if file.problem and _is_relevant(file, target):
            survey.problems.append(FileProblem(file, file.problem.offset, str(file.problem)))
    survey.stale = keep_worst_effects(survey.stale)
    return survey


def _survey_client(survey: RuleSurvey, client: Client, files: list[ClientFile], target: AuditTarget) -> None:
    servers = list_servers(client, files)
    entries = [server for server in servers if server.key in target.keys and target.scope.covers_entry(server)]
    context = RuleContext(
        key=target.key,
        new_key=target.new_key,
        files=[file for file in files if target.scope.covers_file(client.id, file)],
        other_keys={server.key for server in servers} - target.keys,
        launches=infer_launch_change(entries, target.old, target.new),
    )
    tool_names = {tool.name for tool in (*target.changes.old_tools, *target.changes.new_tools)}
    all_policies = [*client.policies(context), *read_filter_policies(entries, tool_names)]
    policies = [policy for policy in all_policies if policy.rules]
    survey.rules += [rule for policy in policies for rule in policy.rules if not rule.is_built_in]
    survey.notes += context.notes
    survey.problems += context.problems
    pin_reason = explain_pinned_client(entries, target.old, target.new)
    if pin_reason and policies:
        survey.notes.append(f"{client.id} is not audited: {pin_reason}")
        # A command that passes its own list of servers is not bound by the pin in the client's list.
        policies = [policy for policy in policies if passes_own_server_list(policy.rules[0].file.text)]
    stale = [found for policy in policies for found in find_stale_rules(client.id, policy, target.changes)]
    if stale:
        survey.notes += _describe_older_pins(entries, target)
    survey.stale += stale
    for policy in policies:
        survey.policies.append((client, policy))
        if target.old is None:
            survey.stale += _find_rules_on_missing_servers(client, policy, servers, target)


def _is_relevant(file: ClientFile, target: AuditTarget) -> bool:
    """Tell whether it matters that a file is broken. Prose and unknown files must speak of the server."""
    if file.location.is_named or (file.location.owners and file.syntax != "markdown"):
        return True
    return target.key in file.text or any(tool.name in file.text for tool in target.changes.old_tools)


def _describe_older_pins(entries: list[ConfiguredServer], target: AuditTarget) -> Iterator[str]:
    for entry in entries:
        pin = find_pinned_version(entry, target.new)
        if pin and target.new.version and pin.precedes(target.new.version):
            yield f"{entry.file.location.label} pins {pin.text}, so its rules go stale only when you raise that"


def _find_rules_on_missing_servers(
    client: Client, policy: Policy, servers: list[ConfiguredServer], target: AuditTarget
) -> Iterator[StaleRule]:
    """Find the restrictions that name a key which is in none of the client's lists."""
    if client.key_in_rule is None:
        return
    known_keys = {_normalize_key(server.key) for server in servers}
    for rule in policy.rules:
        found = client.key_in_rule.match(rule.entry)
        if not rule.is_restriction or not found or found[1].replace("-", "_").lower() in known_keys:
            continue
        key, name = found[1], rule.entry[found.end() :].rstrip(")") or rule.entry
        if key in target.keys or any(map(rule.matches, target.changes.new_tools)):
            # The user says that this server exists, and its list may be elsewhere. So it takes a similar key
            # to call the rule dead.
            meant = [server.key for server in servers if has_words_of(server.key, key)]
            is_dead = bool(meant) and target.key == target.new_key
        else:
            meant = [target.key] if has_words_of(target.key, key) else []
            is_dead = bool(servers) or (bool(meant) and _is_looser_than_rule(policy, rule, name, target))
        if is_dead:
            hint = f"; did you mean {meant[0]}?" if meant else ""
            yield StaleRule(
                client.id,
                rule,
                "dead",
                name,
                advice="correct it",
                cause=f"the files that were read have no server {key}{hint}",
            )


def _is_looser_than_rule(policy: Policy, rule: PermissionRule, name: str, target: AuditTarget) -> bool:
    """Tell whether the audited server has a tool of this name, which is treated more loosely than the rule wants."""
    tools = [tool for tool in target.changes.new_tools if tool.name == name]
    return any(policy.judge(tool).decision > rule.decision for tool in tools)


def _normalize_key(key: str) -> str:
    return "".join(char if char.isalnum() else "_" for char in key).lower()
