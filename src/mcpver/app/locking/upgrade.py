"""`mcpver upgrade`: reads another version of a package, and works out its pins, rule repairs and lock in memory."""

from collections.abc import Sequence

from msgspec import Struct, to_builtins
from msgspec.structs import replace

from mcpver.app.locking.capture import AskConsent, has_consent
from mcpver.app.locking.rule_check import RuleCheck, TargetUpdate, check_rules, read_rule_files
from mcpver.app.locking.scope import LockScope
from mcpver.app.locking.status import find_guards
from mcpver.app.locking.upgrade_files import FileChange, UpgradedLock, list_client_changes, upgrade_locks
from mcpver.app.locking.upgrade_targets import UpgradeSelection, UpgradeTarget, select_upgrade
from mcpver.app.source_reading import SourceRequest, read_sources
from mcpver.clients.files import ClientFile
from mcpver.findings.finding import Comparison, Size
from mcpver.findings.fingerprints import compute_fingerprint
from mcpver.lock.lock_file import LockedServer
from mcpver.lock.machine import find_local_values
from mcpver.lock.offer import read_offer
from mcpver.lock.packages import find_package, find_source_package
from mcpver.lock.review.change import PendingChange
from mcpver.lock.review.lists import review_offer
from mcpver.lock.server_status import ServerStatus
from mcpver.lock.upgrade.approvals import approve_release
from mcpver.lock.upgrade.git_patch import PATCH_START
from mcpver.lock.upgrade.pins import pin_entry, pin_files, pin_source
from mcpver.lock.upgrade.verdict import UpgradedServer, UpgradeVerdict
from mcpver.lock.wrapping.files import EditedFile
from mcpver.protocol.contract import Contract
from mcpver.sources.package_versions import LATEST, VersionQuery, resolve_version
from mcpver.sources.settings import PATIENT_TIMEOUT
from mcpver.support.errors import McpverError
from mcpver.support.json_value import encode_json


class UpgradeRequest(Struct, frozen=True, kw_only=True):
    """What the user asked to upgrade."""

    # KEY[@VERSION], as written.
    server: str
    scope: LockScope
    # The new or changed tools that are to be denied, and not approved.
    denied_tools: Sequence[str] = ()
    # Renamed tools are to be served under their old names.
    keeps_names: bool = False
    transcripts: Sequence[str] = ()
    # The server's name in the transcripts.
    transcript_key: str | None = None


class UpgradePlan(Struct, frozen=True, kw_only=True):
    """An upgrade that is not written yet."""

    verdict: UpgradeVerdict
    fingerprint: str
    rules: RuleCheck | None
    # The locks come last, so that no guard serves a new name before its restrictions are in place.
    files: list[FileChange]
    warnings: list[str]


def plan_upgrade(request: UpgradeRequest, ask: AskConsent) -> UpgradePlan:
    """Start the new version, and compare it with the lock. It writes nothing."""
    scope = request.scope
    selection = select_upgrade(request.server, scope)
    wanted = _choose_wanted_version(selection, scope)
    # Even to look a version up, a package manager runs with the entry's variables.
    if not has_consent([_pin_target(server, wanted).target for server in selection.servers], scope, ask):
        raise McpverError(
            f"to upgrade {selection.key}, mcpver must start its new version; agree on a terminal, or pass --connect"
        )
    version = _resolve_version(selection, wanted)
    pins = pin_files(selection.entries, version)
    pinned = [_pin_target(server, version) for server in selection.servers]
    contracts = _read_contracts(pinned)
    servers = [
        _review_release(server, contract, request, is_other_release=bool(pins or scope.source))
        for server, contract in zip(pinned, contracts, strict=True)
    ]
    _refuse_unknown_denials(request.denied_tools, servers)
    updates = [TargetUpdate(one.target, server.update) for one, server in zip(pinned, servers, strict=True)]
    workspace = selection.found.workspace
    rule_files = read_rule_files(scope, workspace, updates)
    rule_files = rule_files._replace(files=_put_in_pins(rule_files.files, pins))
    rules = check_rules(rule_files, updates)
    verdict = UpgradeVerdict(
        key=selection.key,
        package=f"{selection.package.registry}:{selection.package.name}",
        old_versions=_list_versions(selection),
        version=version,
        servers=servers,
        pins=pins,
        rules=rules.result if rules else None,
        has_counted_calls=bool(request.transcripts),
        notes=[*selection.notes, *_find_old_launch_words(rule_files.files, pins)],
    )
    locks = list(upgrade_locks(updates, workspace, scope.settings))
    return UpgradePlan(
        verdict=verdict,
        fingerprint=_fingerprint_outcome(verdict, selection, locks),
        rules=rules,
        files=[*list_client_changes(pins, rules), *(lock.change for lock in locks if lock.change)],
        warnings=[f"{selection.key}: {warning}" for contract in contracts for warning in contract.warnings],
    )


def _fingerprint_outcome(
    verdict: UpgradeVerdict, selection: UpgradeSelection, locks: Sequence[UpgradedLock]
) -> str:
    """Hash what will be approved and pinned, and not the edits, so that it also fits a half-written upgrade."""
    entries = sorted({(entry.file.location.label, entry.key) for entry in selection.entries})
    servers = sorted(encode_json(to_builtins(lock.servers)).decode() for lock in locks)
    return compute_fingerprint(encode_json([verdict.package, verdict.version, servers, entries]))


def _list_versions(selection: UpgradeSelection) -> list[str]:
    packages = [find_package(entry.launch) for entry in selection.entries]
    return list(dict.fromkeys(package.version for package in packages if package))


def _choose_wanted_version(selection: UpgradeSelection, scope: LockScope) -> str:
    """Give the version, range or tag to go to: the one after the key, the one in --source, or the latest."""
    if scope.source is None:
        return selection.wanted or LATEST
    given = find_source_package(scope.source)
    if given:
        return selection.wanted or given.version or LATEST
    if not selection.package._replace(version=selection.wanted).is_pinned:
        raise McpverError(f"--source names no package, so say which version it is: {selection.key}@VERSION")
    return selection.wanted


def _resolve_version(selection: UpgradeSelection, wanted: str) -> str:
    package, request = selection.package, selection.servers[0].request
    if package._replace(version=wanted).is_pinned:
        return wanted.removeprefix("v")
    source = request.source
    launched = find_source_package(source)
    runner = (source.target, *source.arguments)[: launched.word_index] if launched else ()
    settings = replace(request.settings, private_values=request.private_values)
    version = resolve_version(VersionQuery(package.registry, package.name, wanted, runner), source, settings)
    if not package._replace(version=version).is_pinned:
        raise McpverError(f"the registry gives no exact version for {wanted}; give one as KEY@VERSION")
    return version


def _pin_target(server: UpgradeTarget, version: str) -> UpgradeTarget:
    """Give a server as it is started with this version, which it may first have to install."""
    old = server.request
    settings = replace(old.settings, timeout=old.settings.timeout or PATIENT_TIMEOUT)
    request = SourceRequest(pin_source(old.source, version), settings, old.private_values)
    entries = tuple(pin_entry(entry, version) for entry in server.target.entries)
    return UpgradeTarget(replace(server.target, entries=entries, request=request), server.locked, request)


def _read_contracts(servers: Sequence[UpgradeTarget]) -> list[Contract]:
    contracts = []
    # One after the other, because two installs of one package can spoil each other's cache.
    for server in servers:
        (outcome,) = read_sources([(server.target.key, server.request)])
        if isinstance(outcome, McpverError):
            raise McpverError(
                f"cannot read the new version of {server.target.key}, so nothing was written: {outcome.message}",
                outcome.log,
            )
        contracts.append(outcome)
    return contracts


def _review_release(
    server: UpgradeTarget, contract: Contract, request: UpgradeRequest, *, is_other_release: bool
) -> UpgradedServer:
    target, offer = server.target, read_offer(contract)
    local = find_local_values(server.request.source, server.request.settings)
    changes = review_offer(server.locked, offer, local)
    update = approve_release(
        server.locked,
        offer,
        local,
        changes,
        denied_tools=request.denied_tools,
        keeps_names=request.keeps_names,
        is_other_release=is_other_release,
    )
    if request.transcripts:
        changes = _count_recorded_calls(changes, server.locked, contract, request, target.client_keys)
    status = ServerStatus(
        key=target.key,
        lock_path=target.lock_path,
        locked=server.locked,
        guards=find_guards(target),
        offer=offer,
        changes=changes,
    )
    return UpgradedServer(status, update)


def _count_recorded_calls(
    changes: list[PendingChange],
    locked: LockedServer,
    new: Contract,
    request: UpgradeRequest,
    client_keys: Sequence[str],
) -> list[PendingChange]:
    """Give the changes, with the number of the user's own calls that each of their findings affects."""
    from mcpver.app.replay import count_affected_calls

    comparison = Comparison(
        findings=tuple(finding for change in changes for finding in change.findings),
        renames=tuple(rename for change in changes for rename in change.renames),
        size=Size(0, 0, {}),
    )
    old = Contract(tools=tuple(one.definition for one in locked.tools.values() if one.definition))
    name = client_keys[0] if client_keys else ""
    comparison = count_affected_calls(comparison, old, new, request.transcripts, request.transcript_key, name)
    counted = {finding.fingerprint: finding for finding in comparison.findings}
    return [
        replace(change, findings=tuple(counted[finding.fingerprint] for finding in change.findings))
        for change in changes
    ]


def _refuse_unknown_denials(names: Sequence[str], servers: Sequence[UpgradedServer]) -> None:
    for name in names:
        if not any(name in server.status.offer.definitions.get("tool", {}) for server in servers):
            raise McpverError(f"the new version has no tool {name}, so it cannot be denied; check the name")


def _put_in_pins(files: list[ClientFile], pins: Sequence[EditedFile]) -> list[ClientFile]:
    """Put the pinned files in the place of those on disk, so that a repair in one builds on its pin."""
    pinned = {edited.after.location.path: edited.after for edited in pins}
    # The patch of an earlier run mentions every old name.
    return [pinned.get(file.location.path, file) for file in files if not file.text.startswith(PATCH_START)]


def _find_old_launch_words(files: Sequence[ClientFile], pins: Sequence[EditedFile]) -> list[str]:
    """Name the other places that have the package as it was written, such as a list of allowed commands."""
    words = set()
    for entry in (entry for edited in pins for entry in edited.edited):
        if package := find_package(entry.launch):
            words.add(entry.launch[package.word_index])
    notes = []
    for file in files:
        offsets = [file.text.find(f'"{word}"') for word in words]
        notes += [
            f"{file.describe_offset(offset)} still names the package as it was; check if it must follow."
            for offset in sorted(offsets)
            if offset >= 0
        ]
    return notes
