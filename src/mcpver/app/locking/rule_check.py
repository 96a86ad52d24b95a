"""Audits the clients' permission rules against an update of the lock, and repairs the restrictions in memory."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from mcpver.app.locking.lock_keys import LockTarget
from mcpver.app.locking.scope import LockScope, is_same_file
from mcpver.audit.file_audit import AuditedServer, FileAudit, RepairOptions, audit_files
from mcpver.audit.permissions.findings import make_stale_finding
from mcpver.audit.permissions.server_origin import ServerOrigin, start_same_server
from mcpver.audit.permissions.server_scope import ServerScope
from mcpver.audit.permissions.stale_rule import StaleRule
from mcpver.audit.permissions.tool_changes import ManifestDeclarations
from mcpver.audit.result import AuditResult
from mcpver.audit.summary import summarize_audit
from mcpver.clients.discovery import FileDiscovery
from mcpver.clients.files import ClientFile
from mcpver.clients.servers import list_all_servers
from mcpver.diff.wording.deprecation import list_announced_deprecations
from mcpver.findings.finding import Finding
from mcpver.lock.acceptance import ServerUpdate
from mcpver.lock.kept_names import list_successors
from mcpver.lock.lock_file import KeptName, LockedServer
from mcpver.lock.offer import GREETING
from mcpver.migrations.declarations import Migrations
from mcpver.protocol.contract import Contract
from mcpver.support.json_value import JsonObject

# A grant is never copied: every rename here is a guess.
_RESTRICTIONS = RepairOptions(is_enabled=True, includes_grants=False, is_dry_run=False)


class TargetUpdate(NamedTuple):
    """A server, and what is about to happen to its approvals."""

    target: LockTarget
    update: ServerUpdate


class RuleFiles(NamedTuple):
    """The files that may have rules, and a sentence for each that could not be read."""

    files: list[ClientFile]
    problems: list[str]


class RuleCheck(Struct, frozen=True, kw_only=True):
    """What an update does to the clients' rules."""

    # With the repairs made in memory. Its `edits` are the files to write.
    audit: FileAudit
    # Only what concerns the tools that were decided.
    result: AuditResult
    # The written restrictions that miss a newly approved tool: those that the repairs fix, and those that remain.
    repaired_restrictions: tuple[Finding, ...]
    open_restrictions: tuple[Finding, ...]
    # The files that could not be read, if a tool gets a new name, so that a restriction in one may fail open.
    unread_files: tuple[str, ...]

    def list_open_restrictions(self, *, is_repaired: bool) -> tuple[Finding, ...]:
        """List the restrictions that will miss their tool, with the repairs or without them."""
        return (
            self.open_restrictions if is_repaired else (*self.repaired_restrictions, *self.open_restrictions)
        )


def read_rule_files(scope: LockScope, workspace: Path, updates: Sequence[TargetUpdate]) -> RuleFiles:
    """Read the project's and the user's files afresh. A scope's paths say where the servers are, not the rules."""
    discoveries = [FileDiscovery([*scope.paths, workspace] if scope.paths else [])]
    old_names = {rename.old for _, update in updates for rename in update.renames if rename.kind == "tool"}
    keys = {key for target, _ in updates for key in target.keys}
    files = list(discoveries[0].client_files)
    if old_names:
        files += discoveries[0].search_other_files(old_names, keys)
    if scope.paths:
        discoveries.append(FileDiscovery([]))
        known = {file.location.path for file in files}
        own_files = [file for file in discoveries[-1].client_files if file.location.level != "project"]
        files += [file for file in own_files if file.location.path not in known]
    locks = {target.lock_path for target, _ in updates}
    return RuleFiles(
        files=[file for file in files if not any(is_same_file(file.location.path, lock) for lock in locks)],
        problems=[problem for discovery in discoveries for problem in discovery.problems],
    )


def check_rules(rule_files: RuleFiles, updates: Sequence[TargetUpdate]) -> RuleCheck | None:
    """Audit the files under every key of each server. Gives None if the updates affect no rule."""
    servers = [_describe_audited_server(target, update, rule_files.files) for target, update in updates]
    audit = audit_files(rule_files.files, servers, _RESTRICTIONS, lambda _: None)
    result = summarize_audit(audit, servers, _RESTRICTIONS, rule_files.problems)
    approved: set[str] = set()
    repaired, remaining = [], []
    for server, (_, update) in zip(servers, updates, strict=True):
        names = {
            name
            for (kind, name), outcome in update.outcomes.items()
            if kind == "tool" and outcome in ("approved", "kept")
        }
        approved |= names
        for key_audit in audit.key_audits:
            if key_audit.server is server:
                fixed = [stale for repair in key_audit.rounds for stale in repair.fixed]
                repaired += [make_stale_finding(stale) for stale in fixed if _misses_tool(stale, names)]
                left = [stale for stale in key_audit.survey.stale if _misses_tool(stale, names)]
                remaining += [make_stale_finding(stale, fix_failed=True) for stale in left]
    has_new_name = any(rename.new in approved for rename in result.renames)
    concerned = approved | {name for server in servers for name in server.old_names}
    findings = tuple(finding for finding in result.findings if _is_about(finding, concerned))
    if not (has_new_name or findings or any(_is_about(finding, concerned) for finding in result.fixed)):
        return None
    return RuleCheck(
        audit=audit,
        result=replace(result, findings=findings, breadth=(), added=(), removed=()),
        repaired_restrictions=tuple(repaired),
        open_restrictions=tuple(remaining),
        unread_files=result.problems if has_new_name else (),
    )


def _misses_tool(stale: StaleRule, names: set[str]) -> bool:
    is_written_restriction = stale.effect == "fails-open" and not stale.rule.is_built_in
    return is_written_restriction and stale.pair is not None and stale.pair.new.name in names


def _is_about(finding: Finding, names: set[str]) -> bool:
    return finding.name in names or (finding.site is not None and finding.site.successor in names)


def _describe_audited_server(
    target: LockTarget, update: ServerUpdate, files: list[ClientFile]
) -> AuditedServer:
    """Describe the step from the old approvals to the new ones, which is all that a guard's client sees."""
    keys = sorted(target.keys)
    namesakes = [entry for entry in list_all_servers(files) if entry.key in keys and not entry.is_partial]
    foreign = [
        entry for entry in namesakes if not any(start_same_server(entry, own) for own in target.entries)
    ]
    old, new = _list_tools_for_clients(target, update)
    # A tool's banner may still wait for review when the replacement that it names is accepted.
    waiting = {
        name: tool for one in update.waiting if one.kind == "tool" for name, tool in one.offered.items()
    }
    return AuditedServer(
        keys=keys,
        new_key=None,
        source_labels=[f"{target.key} as approved", f"{target.key} as accepted"],
        # The launch does not change, and no version is given, so that a client with a pin is audited too.
        origins=[ServerOrigin(), ServerOrigin()],
        old=_as_contract(update.before, old),
        new=_as_contract(update.after, new),
        declared=ManifestDeclarations(Migrations(deprecate=list_announced_deprecations(new | waiting))),
        renames=[one for one in update.renames if one.kind == "tool" and one.old in old and one.new in new],
        notes=[],
        scope=ServerScope(target.entries, foreign) if target.entries else ServerScope(),
    )


def _list_tools_for_clients(
    target: LockTarget, update: ServerUpdate
) -> tuple[dict[str, JsonObject], dict[str, JsonObject]]:
    """List the tools that clients get before and after an update. Only a guard serves a kept name."""
    before, after = (server.kept_names.get("tool", {}) for server in (update.before, update.after))
    if not all(entry.guard for entry in target.entries):
        before, after = {name: kept for name, kept in before.items() if name not in after}, {}
    return _list_tools(update.before, before), _list_tools(update.after, after)


def _list_tools(server: LockedServer, kept_names: dict[str, KeptName]) -> dict[str, JsonObject]:
    """Denied tools are included, because a client without a guard still gets them."""
    hidden = {successor for kept in kept_names.values() for successor in list_successors(kept)}
    tools = {
        name: one.definition for name, one in server.tools.items() if one.definition and name not in hidden
    }
    return tools | {name: kept.definition for name, kept in kept_names.items()}


def _as_contract(server: LockedServer, tools: dict[str, JsonObject]) -> Contract:
    greeting = server.server[GREETING].definition if GREETING in server.server else None
    return Contract(tools=tuple(tools.values()), server_info=(greeting or {}).get("serverInfo"))
