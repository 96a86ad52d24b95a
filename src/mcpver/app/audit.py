"""mcpver audit"""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from mcpver.app.audited_server import configured_entry, declared_for, origin_of, read_side
from mcpver.audit.permissions.durability import breadth_of
from mcpver.audit.permissions.findings import finding_of, mention_of
from mcpver.audit.permissions.mentions import find_old_name_mentions
from mcpver.audit.permissions.server_keys import ChooseKey, check_key, find_server_keys
from mcpver.audit.permissions.survey import AuditTarget, RuleSurvey, list_all_servers, survey_rules
from mcpver.audit.permissions.tool_changes import ManifestDeclarations, find_tool_changes, find_tool_renames
from mcpver.audit.repair.patch import render_patch
from mcpver.audit.repair.rounds import RepairRound, identity, repair_rules
from mcpver.audit.result import AuditResult
from mcpver.clients.discovery import FileDiscovery
from mcpver.clients.files import ClientFile
from mcpver.clients.policy import PermissionRule
from mcpver.clients.servers import ServerOrigin
from mcpver.findings.finding import AUDIT_EFFECTS, Finding, Rename
from mcpver.protocol.contract import Contract
from mcpver.sources.settings import SourceSettings
from mcpver.sources.spec import Source, refuse_shared_headers
from mcpver.storage.files import read_bounded, write_atomically
from mcpver.storage.locks import lock_folders_of
from mcpver.support.errors import McpverError


class AuditRequest(Struct, frozen=True, kw_only=True):
    paths: Sequence[Path]
    keys: Sequence[str]
    new_key: str | None
    old: Source | None
    new: Source | None
    manifest: Path | None
    settings: SourceSettings
    # The server of a client's list may be started.
    connects: bool
    fixes: bool
    grants: bool
    is_dry_run: bool


class _Server(Struct, frozen=True, kw_only=True):
    """One audited server: its one or two versions, and what became of its tools."""

    # Empty where they are still to be found in the clients' lists.
    keys: Sequence[str]
    sources: list[Source]
    origins: list[ServerOrigin]
    old: Contract | None
    new: Contract
    declared: ManifestDeclarations
    renames: list[Rename]
    removed: set[str]
    notes: list[str]

    @property
    def gone(self) -> set[str]:
        return self.removed | {rename.old for rename in self.renames}


class _Outcome(Struct, frozen=True):
    """Under one key. `result` is of the files as they are left."""

    server: _Server
    target: AuditTarget
    result: RuleSurvey
    rounds: list[RepairRound]


class _Pass(Struct, frozen=True):
    """One reading of the files, with their repairs made in memory."""

    outcomes: list[_Outcome]
    originals: list[ClientFile]
    files: list[ClientFile]
    problems: list[str]

    @property
    def changes(self) -> list[tuple[ClientFile, ClientFile]]:
        pairs = zip(self.originals, self.files, strict=True)
        return [(before, after) for before, after in pairs if before is not after]


def run_audit(request: AuditRequest, choose: ChooseKey, warn: Callable[[Sequence[str]], None]) -> AuditResult:
    discovery = FileDiscovery(request.paths)
    servers = [
        _read_server(request, keys, sides, warn) for keys, sides in _versions(request, discovery, choose)
    ]
    done = _audit_files(request, servers, discovery, choose)
    if done.changes:
        with lock_folders_of(*(before.place.path for before, _ in done.changes)):
            if _changed_on_disk(done):
                done = _audit_files(request, servers, FileDiscovery(request.paths), choose)
            _save(done)
    return _summarise(request, servers, done)


def _versions(
    request: AuditRequest, discovery: FileDiscovery, choose: ChooseKey
) -> Iterator[tuple[Sequence[str], list[tuple[Source, SourceSettings]]]]:
    """For each server, its keys where they are known by now, and the one or two versions to read."""
    given = [source for source in (request.old, request.new) if source]
    refuse_shared_headers(given, request.settings.headers)
    sides = [(source, request.settings) for source in given]
    if request.connects and len(given) < 2:
        servers, origins = list_all_servers(discovery.configs), [origin_of(source, None) for source in given]
        for key in request.keys or find_server_keys(servers, [], origins, (), choose)[:1]:
            configured = configured_entry(servers, key, request.settings)
            yield [key], [*sides, configured] if request.old else [configured, *sides]
    elif request.new:
        yield request.keys, sides
    else:
        raise McpverError(
            "--to is missing; give the server's new version, or with --connect audit the configured one"
        )


def _read_server(
    request: AuditRequest,
    keys: Sequence[str],
    sides: list[tuple[Source, SourceSettings]],
    warn: Callable[[Sequence[str]], None],
) -> _Server:
    sources, contracts = [source for source, _ in sides], [read_side(*side) for side in sides]
    warn([warning for contract in contracts for warning in contract.warnings])
    old, new = contracts[0] if len(sides) > 1 else None, contracts[-1]
    declared, notes = declared_for(request.manifest, request.settings, new)
    renames = find_tool_renames(old, new, declared)
    missing = (old or new).callables("tool").keys() - new.callables("tool").keys()
    return _Server(
        keys=keys,
        sources=sources,
        origins=list(map(origin_of, sources, contracts)),
        old=old,
        new=new,
        declared=declared,
        renames=renames,
        removed=missing - {rename.old for rename in renames},
        notes=notes,
    )


def _audit_files(
    request: AuditRequest, servers: list[_Server], discovery: FileDiscovery, choose: ChooseKey
) -> _Pass:
    found = list(discovery.configs)
    for server in servers:
        for key in server.keys or ["mcp"]:
            found += discovery.others(server.gone, key)
    snapshots = {Path(s.target).resolve() for server in servers for s in server.sources if s.kind == "file"}
    files = originals = [file for file in found if file.place.path.resolve() not in snapshots]
    outcomes = []
    for server in servers:
        for key in server.keys or find_server_keys(
            list_all_servers(files), files, server.origins, server.gone, choose
        ):
            keys = (key, request.new_key or key)
            change = find_tool_changes(server.old, server.new, server.renames, server.declared, keys)
            target = AuditTarget(*keys, change, server.origins[0] if server.old else None, server.origins[-1])
            result = survey_rules(files, target)
            check_key(files, target, result)
            rounds = repair_rules(files, target, result, grants=request.grants) if request.fixes else []
            if rounds and not request.is_dry_run:
                files, result = rounds[-1].after, rounds[-1].result
            outcomes.append(_Outcome(server, target, result, rounds))
    return _Pass(outcomes, originals, files, discovery.problems)


def _summarise(request: AuditRequest, servers: list[_Server], done: _Pass) -> AuditResult:
    outcomes = done.outcomes
    stale = sorted(_remaining(outcomes, request), key=lambda finding: AUDIT_EFFECTS.index(finding.rule))
    breadth = [rule for outcome in outcomes for rule in breadth_of(outcome.result, outcome.target)]
    rounds = [one for outcome in outcomes for one in outcome.rounds]
    mentions: list[Finding] = []
    changes = []
    for server in servers:
        own = [outcome for outcome in outcomes if outcome.server is server]
        mentions += _mentions(done.files, server.gone, own)
        changes.append(own[0].target.change)
    tools = [tool for change in changes for tool in change.new_tools]
    problems = [*done.problems, *(problem for outcome in outcomes for problem in outcome.result.problems)]
    notes = [note for outcome in outcomes for note in (*outcome.server.notes, *outcome.result.notes)]
    return AuditResult(
        sources=tuple(source.label for server in servers for source in server.sources),
        keys=tuple(outcome.target.key for outcome in outcomes),
        findings=(*stale, *mentions),
        fixed=tuple(finding_of(stale) for one in rounds for stale in one.fixed),
        patch=tuple(line for one in rounds for line in render_patch(one)),
        is_dry_run=request.is_dry_run,
        renames=tuple(rename for server in servers for rename in server.renames),
        removed=tuple(name for server in servers for name in sorted(server.removed)),
        added=tuple(tool.name for change in changes for tool in change.added),
        breadth=tuple(breadth),
        tools=len(tools),
        writable=sum(not tool.is_read_only for tool in tools),
        files=tuple(sorted({*(rule.file for rule in breadth), *(f.site.file for f in stale if f.site)})),
        problems=tuple(dict.fromkeys(problems)),
        notes=tuple(dict.fromkeys(notes)),
    )


def _remaining(outcomes: list[_Outcome], request: AuditRequest) -> Iterator[Finding]:
    for outcome in outcomes:
        repairable = {identity(stale) for done in outcome.rounds for stale in done.fixed}
        for stale in outcome.result.stale:
            was_left = request.fixes and identity(stale) not in repairable
            yield finding_of(stale, tried=was_left, tried_grants=was_left and request.grants)


def _mentions(files: list[ClientFile], gone: set[str], outcomes: list[_Outcome]) -> Iterator[Finding]:
    pairs = {
        pair.old.name: pair
        for pair in outcomes[0].target.change.pairs
        if pair.fate not in ("kept", "aliased")
    }
    keys = [outcome.target.key for outcome in outcomes]
    rules: dict[str, list[PermissionRule]] = {}
    for rule in (rule for outcome in outcomes for rule in outcome.result.rules):
        rules.setdefault(rule.file.place.label, []).append(rule)
    for file in files:
        for line, token, name in find_old_name_mentions(file, gone, keys, rules.get(file.place.label, ())):
            yield mention_of(file.place.label, line, token, name, pairs.get(name))


def _changed_on_disk(done: _Pass) -> list[ClientFile]:
    return [before for before, _ in done.changes if read_bounded(before.place.path) != before.data]


def _save(done: _Pass) -> None:
    if changed := _changed_on_disk(done):
        raise McpverError(
            f"{changed[0].place.label} changed during the audit, or is not UTF-8, so nothing was written"
        )
    for _, after in done.changes:
        write_atomically(after.place.path, after.data)
