"""`mcpver audit`: reads the server's versions and the clients' files, audits them, and saves the repairs."""

from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from mcpver.app.audit_connections import ConnectedServer, Connections, connect_to_servers
from mcpver.app.audited_server import (
    ServerVersion,
    describe_origin,
    read_audited_server,
)
from mcpver.audit.file_audit import AuditedServer, FileAudit, RepairOptions, audit_files
from mcpver.audit.permissions.server_keys import ChooseKey, find_server_keys
from mcpver.audit.result import AuditResult
from mcpver.audit.summary import summarize_audit
from mcpver.clients.discovery import FileDiscovery
from mcpver.clients.files import ClientFile
from mcpver.clients.servers import list_all_servers
from mcpver.sources.opening import read_source
from mcpver.sources.settings import SourceSettings
from mcpver.sources.spec import Source, refuse_shared_headers
from mcpver.storage.files import write_together
from mcpver.storage.locks import lock_folders_of
from mcpver.support.errors import McpverError
from mcpver.support.phrasing import join_names


class AuditRequest(Struct, frozen=True, kw_only=True):
    """What the user asked to audit. Options that do not fit together raise McpverError."""

    paths: Sequence[Path]
    keys: Sequence[str]
    new_key: str | None
    old: Source | None
    new: Source | None
    manifest: Path | None
    settings: SourceSettings
    # The server in a client's list may be started.
    connects: bool
    fixes: bool
    grants: bool
    is_dry_run: bool

    def __post_init__(self) -> None:
        if self.grants and not self.repair.is_enabled:
            raise McpverError("--grants says what --fix may copy; pass both")
        if self.new_key and len(self.keys) != 1:
            raise McpverError("--new-server needs the one key that it replaces; pass --server too, once")

    @property
    def repair(self) -> RepairOptions:
        """What to repair. A dry run implies --fix."""
        is_enabled = self.fixes or self.is_dry_run
        return RepairOptions(is_enabled=is_enabled, includes_grants=self.grants, is_dry_run=self.is_dry_run)


def run_audit(
    request: AuditRequest,
    choose: ChooseKey,
    warn: Callable[[Sequence[str]], None],
) -> AuditResult:
    """Audit the clients' rules on each server, and write the repairs if the request asks for that."""
    discovery = FileDiscovery(request.paths)
    sources = [source for source in (request.old, request.new) if source]
    refuse_shared_headers(sources, request.settings.headers)
    is_connecting = request.connects and len(sources) < 2
    if not is_connecting and not request.new:
        raise McpverError(
            "--to is missing; give the server's new version, or with --connect audit the configured one"
        )
    # A rule may be on a tool of any profile.
    settings = replace(request.settings, reads_manifest=True, reads_all_profiles=True)
    given = [ServerVersion(source, read_source(source, settings)) for source in sources]
    connections = Connections([], [], [])
    if is_connecting:
        keys = _choose_keys_to_connect(request, discovery, given, choose)
        connections = connect_to_servers(discovery, keys, settings)
        servers = [_pair_with_given_version(request, server, given) for server in connections.servers]
    else:
        servers = [read_audited_server(request.keys, request.new_key, given, request.manifest, settings)]
    for server in servers:
        warn([*(server.old.warnings if server.old else ()), *server.new.warnings])
    snapshots = {Path(source.target).resolve() for source in sources if source.kind == "file"}
    audit = audit_files(_collect_files(discovery, servers, snapshots), servers, request.repair, choose)
    if audit.edits:
        with lock_folders_of(*(before.location.path for before, _ in audit.edits)):
            if _find_files_changed_on_disk(audit):
                # Another process wrote first, so start again from what it left.
                discovery = FileDiscovery(request.paths)
                audit = audit_files(
                    _collect_files(discovery, servers, snapshots), servers, request.repair, choose
                )
            _save_repairs(audit)
    result = summarize_audit(audit, servers, request.repair, discovery.problems)
    return replace(
        result,
        problems=(*(failure.message for failure in connections.failures), *result.problems),
        failed_servers=tuple(connections.failures),
        notes=(*result.notes, *connections.notes),
    )


def refuse_incomplete_audit(result: AuditResult) -> None:
    """Raise if an audit found no stale rule but could not read every file, so that it does not pass as clean."""
    if result.problems and all(finding.rule == "mention" for finding in result.findings):
        raise McpverError(
            f"could not audit {join_names(list(result.problems), 3)}; correct that, and run it again"
        )


def _choose_keys_to_connect(
    request: AuditRequest, discovery: FileDiscovery, given: list[ServerVersion], choose: ChooseKey
) -> Sequence[str]:
    """Give the keys of the server that --from or --to is a version of. No keys stand for every server."""
    if request.keys or not given:
        return request.keys
    origins = [describe_origin(source, contract) for source, contract in given]
    return find_server_keys(list_all_servers(discovery.client_files), [], origins, (), choose)


def _pair_with_given_version(
    request: AuditRequest, connected: ConnectedServer, given: list[ServerVersion]
) -> AuditedServer:
    configured = ServerVersion(connected.source, connected.contract)
    versions = [*given, configured] if request.old else [configured, *given]
    server = read_audited_server(
        [connected.key], request.new_key, versions, request.manifest, request.settings
    )
    return replace(server, scope=connected.scope)


def _collect_files(
    discovery: FileDiscovery, servers: list[AuditedServer], snapshots: set[Path]
) -> list[ClientFile]:
    """Collect the clients' files and those that mention an old name, except the snapshots being compared."""
    names = {name for server in servers for name in server.old_names}
    keys = {key for server in servers for key in server.keys}
    files = [*discovery.client_files, *discovery.search_other_files(names, keys)]
    return [file for file in files if file.location.path.resolve() not in snapshots]


def _find_files_changed_on_disk(audit: FileAudit) -> list[ClientFile]:
    return [before for before, _ in audit.edits if before.differs_from_disk()]


def refuse_changed_files(audit: FileAudit) -> None:
    """Raise McpverError if writing a repair would change anything else in its file."""
    if changed := _find_files_changed_on_disk(audit):
        label = changed[0].location.label
        raise McpverError(f"{label} changed during the audit, or is not UTF-8, so nothing was written")


def _save_repairs(audit: FileAudit) -> None:
    refuse_changed_files(audit)
    write_together({after.location.path: after.encode() for _, after in audit.edits})
