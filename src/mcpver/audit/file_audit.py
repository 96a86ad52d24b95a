"""Audits a set of files for one or more servers, and repairs them in memory."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from mcpver.audit.permissions.other_keys import find_rules_under_other_keys, report_near_misses
from mcpver.audit.permissions.pins import ReadHeldNames
from mcpver.audit.permissions.server_keys import ChooseKey, find_server_keys, refuse_mistaken_key
from mcpver.audit.permissions.server_origin import ServerOrigin
from mcpver.audit.permissions.server_scope import ServerScope
from mcpver.audit.permissions.survey import AuditTarget, RuleSurvey, survey_rules
from mcpver.audit.permissions.tool_changes import ManifestDeclarations
from mcpver.audit.permissions.tool_pairing import find_tool_changes
from mcpver.audit.repair.rounds import RepairRound, repair_rules
from mcpver.clients.files import ClientFile
from mcpver.clients.servers import list_all_servers
from mcpver.findings.finding import Rename
from mcpver.protocol.contract import Contract
from mcpver.support.progress import working_on


class RepairOptions(Struct, frozen=True, kw_only=True):
    """What an audit is to repair."""

    is_enabled: bool
    includes_grants: bool
    # The repairs are worked out and shown, but the files stay as they are.
    is_dry_run: bool


class AuditedServer(Struct, frozen=True, kw_only=True):
    """A server with its one or two versions."""

    # Empty if they are still to be found in the clients' lists.
    keys: Sequence[str]
    # Set if the key is about to change.
    new_key: str | None
    # These two have an item for each version, the old one first.
    source_labels: list[str]
    origins: list[ServerOrigin]
    old: Contract | None
    new: Contract
    declared: ManifestDeclarations
    renames: list[Rename]
    notes: list[str]
    scope: ServerScope = ServerScope()
    read_held_names: ReadHeldNames = lambda _: None

    @property
    def removed(self) -> set[str]:
        """The names of the tools that were removed without a successor."""
        if self.old is None:
            return set()
        missing = self.old.callables("tool").keys() - self.new.callables("tool").keys()
        return missing - {rename.old for rename in self.renames}

    @property
    def old_names(self) -> set[str]:
        """The names of the tools that were removed or renamed. One that only gave up a part is still current."""
        served = self.new.callables("tool")
        current = {rename.old for rename in self.renames if rename.when and rename.old in served}
        return self.removed | {rename.old for rename in self.renames} - current


class KeyAudit(Struct, frozen=True):
    """The audit of a server under one of its keys."""

    server: AuditedServer
    target: AuditTarget
    # Of the files as they are left.
    survey: RuleSurvey
    rounds: list[RepairRound]


class FileAudit(Struct, frozen=True):
    """The audit of a set of files, with the repairs made in memory."""

    key_audits: list[KeyAudit]
    original_files: list[ClientFile]
    files: list[ClientFile]

    @property
    def edits(self) -> list[tuple[ClientFile, ClientFile]]:
        """Each repaired file, before and after."""
        pairs = zip(self.original_files, self.files, strict=True)
        return [(before, after) for before, after in pairs if before is not after]


@working_on("Auditing the permission rules")
def audit_files(
    original_files: list[ClientFile], servers: list[AuditedServer], repair: RepairOptions, choose: ChooseKey
) -> FileAudit:
    """Audit the files under each key of each server. Each audit sees the repairs of those before it."""
    files = original_files
    key_audits = []
    for server in servers:
        keys = server.keys or find_server_keys(
            list_all_servers(files), files, server.origins, server.old_names, choose
        )
        for key in keys:
            target = _make_target(server, key)
            survey = survey_rules(files, target)
            refuse_mistaken_key(files, target, survey)
            rounds = (
                repair_rules(files, target, survey, grants=repair.includes_grants)
                if repair.is_enabled
                else []
            )
            if rounds and not repair.is_dry_run:
                files, survey = rounds[-1].after, rounds[-1].survey
            key_audits.append(KeyAudit(server, target, survey, rounds))
    audited_keys = {key for key_audit in key_audits for key in key_audit.target.keys}
    for key_audit in key_audits:
        _report_other_keys(key_audit, files, audited_keys)
    return FileAudit(key_audits, original_files, files)


def _report_other_keys(key_audit: KeyAudit, files: list[ClientFile], audited_keys: set[str]) -> None:
    """Add the rules that may be about the same server under another key, so that the audit does not pass as clean."""
    survey, target = key_audit.survey, key_audit.target
    server = replace(key_audit.server, new_key=None, scope=ServerScope())
    report_near_misses(survey, target, audited_keys)
    survey.problems += find_rules_under_other_keys(
        survey,
        target,
        list_all_servers(files),
        audited_keys,
        lambda key: survey_rules(files, _make_target(server, key)),
    )


def _make_target(server: AuditedServer, key: str) -> AuditTarget:
    new_key = server.new_key or key
    return AuditTarget(
        key=key,
        new_key=new_key,
        changes=find_tool_changes(server.old, server.new, server.renames, server.declared, (key, new_key)),
        old=server.origins[0] if server.old else None,
        new=server.origins[-1],
        scope=server.scope,
        read_held_names=server.read_held_names,
    )
