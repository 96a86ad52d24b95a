"""Reads every client's rules and checks them. It does no I/O, so a repair can run it again on edited text."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from mcpver.audit.permissions.argument_rules import find_stale_argument_rules
from mcpver.audit.permissions.changed_decisions import find_stale_rules
from mcpver.audit.permissions.pins import ReadHeldNames, apply_pin, infer_held_names
from mcpver.audit.permissions.rule_keys import KeyFindings, NearMiss, RuleKeyCheck
from mcpver.audit.permissions.server_origin import (
    ServerOrigin,
    explain_pinned_client,
    find_pinned_version,
    infer_launch_change,
    read_proxy_option,
)
from mcpver.audit.permissions.server_scope import ServerScope
from mcpver.audit.permissions.stale_rule import StaleRule, keep_worst_effects
from mcpver.audit.permissions.tool_changes import ToolChanges
from mcpver.clients.client import Client, RuleContext
from mcpver.clients.configured_server import ConfiguredServer, passes_own_server_list
from mcpver.clients.files import ClientFile, FileProblem
from mcpver.clients.filter_rules import read_filter_policies
from mcpver.clients.known import CLIENTS
from mcpver.clients.policy import PermissionRule, Policy
from mcpver.clients.servers import list_entries, list_servers, select_client_files


class AuditTarget(Struct, frozen=True):
    """The audited server under one key, and what became of its tools."""

    key: str
    new_key: str
    changes: ToolChanges
    # None if only the present version is audited.
    old: ServerOrigin | None
    new: ServerOrigin
    scope: ServerScope = ServerScope()
    read_held_names: ReadHeldNames = lambda _: None

    @property
    def keys(self) -> set[str]:
        """The server's key and its new key."""
        return {self.key, self.new_key}


class RuleSurvey(Struct):
    """Every rule that was read, and those of them that are stale."""

    stale: list[StaleRule] = []
    # The policies that were checked. A client that pins another version of the server has none here.
    policies: list[tuple[Client, Policy]] = []
    # For a policy behind `mcpver proxy --pin`, the tools as the pin shows them.
    pinned_changes: dict[Policy, ToolChanges] = {}
    rules: list[PermissionRule] = []
    near_misses: list[NearMiss] = []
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
    entries = [
        server for server in servers if server.key in target.keys and target.scope.covers_entry(server)
    ]
    context = RuleContext(
        key=target.key,
        new_key=target.new_key,
        files=[file for file in files if target.scope.covers_file(client.id, file)],
        other_keys={server.key for server in servers} - target.keys,
        launches=infer_launch_change(entries, target.old, target.new),
    )
    all_policies = [*client.policies(context), *_read_server_filters(client, context, target)]
    policies = [policy for policy in all_policies if policy.rules]
    survey.rules += [rule for policy in policies for rule in policy.rules if not rule.is_built_in]
    survey.notes += context.notes
    survey.problems += context.problems
    pin_reason = explain_pinned_client(entries, target.old, target.new)
    if pin_reason and policies:
        survey.notes.append(f"{client.id} is not audited: {pin_reason}")
        # A command that passes its own list of servers is not bound by the pin in the client's list.
        policies = [policy for policy in policies if passes_own_server_list(policy.rules[0].file.text)]
    pinned_changes = _find_pinned_changes(survey, client, entries, target) if policies else None
    stale: list[StaleRule] = []
    for policy in policies:
        survey.policies.append((client, policy))
        if pinned_changes and not passes_own_server_list(policy.rules[0].file.text):
            survey.pinned_changes[policy] = pinned_changes
            stale += _find_stale_rules_behind_pin(client, policy, pinned_changes, target.changes)
        else:
            stale += find_stale_rules(client.id, policy, target.changes)
    # A pin also holds the names of parameters.
    unpinned = [policy for policy in policies if policy not in survey.pinned_changes]
    stale += find_stale_argument_rules(client.id, unpinned, target.changes)
    if stale:
        survey.notes += _describe_older_pins(entries, target)
    survey.stale += stale
    # While a key changes, the lists may have either one, so they prove nothing.
    if target.key == target.new_key:
        is_upgrade = target.old is not None
        check = RuleKeyCheck(client, policies, servers, target.key, target.changes, is_upgrade=is_upgrade)
        _add_key_findings(survey, client, check.run())


def _add_key_findings(survey: RuleSurvey, client: Client, found: KeyFindings) -> None:
    survey.stale += found.stale
    survey.near_misses += found.near_misses
    for key in dict.fromkeys(found.unlisted_keys):
        survey.notes.append(
            f"{client.id} has a restriction on {key}, a server that is in none of the files that were read"
        )


def _find_pinned_changes(
    survey: RuleSurvey, client: Client, entries: list[ConfiguredServer], target: AuditTarget
) -> ToolChanges | None:
    """Give the changes that a client sees, if all of its entries hold the same names with `mcpver proxy --pin`."""
    if not entries or not all(read_proxy_option(entry.launch, "--pin") for entry in entries):
        return None
    first, *others = (
        target.read_held_names(entry) or infer_held_names(entry, target.changes, target.old)
        for entry in entries
    )
    place = entries[0].place
    if first is None or any(held != first for held in others):
        survey.notes.append(
            f"{client.id} is audited as if it had no pin: it is unknown which names {place} holds"
        )
        return None
    survey.notes.append(f"for {client.id}, a name that is hidden by the pin at {place} is not audited")
    return apply_pin(target.changes, first)


def _find_stale_rules_behind_pin(
    client: Client, policy: Policy, pinned: ToolChanges, unpinned: ToolChanges
) -> Iterator[StaleRule]:
    for stale in find_stale_rules(client.id, policy, pinned):
        # A rule on a name that the pin hides will be needed when the pin is lifted.
        if stale.effect != "dead" or not any(
            map(stale.rule.matches, (*unpinned.old_tools, *unpinned.new_tools))
        ):
            yield stale


def _read_server_filters(client: Client, context: RuleContext, target: AuditTarget) -> Iterator[Policy]:
    entries = [
        entry
        for entry in list_entries(client, context.files)
        if entry.key in target.keys and target.scope.covers_entry(entry)
    ]
    tool_names = {tool.name for tool in (*target.changes.old_tools, *target.changes.new_tools)}
    return read_filter_policies(entries, tool_names, context.notes)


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
