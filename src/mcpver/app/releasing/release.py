"""init and release."""

from datetime import UTC, date, datetime, time
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from mcpver.app.project import Project
from mcpver.app.publishing.manifest import check_replaceable, encoded, recorded_manifest
from mcpver.app.releasing.behaviour_checks import with_behaviour
from mcpver.config.editing import format_first_config
from mcpver.config.reading import parse_config
from mcpver.config.tables import FILE_NAME, ServerConfig
from mcpver.migrations.declarations import Migrations
from mcpver.protocol.contract import Contract
from mcpver.protocol.meta_keys import remove_runtime_changes
from mcpver.release.gate.record import first_record, next_record
from mcpver.release.gate.verdict import GateVerdict, judge_release
from mcpver.release.store.project_version import find_version_source, read_version
from mcpver.release.store.records import Release, ReleaseRecord, ReleaseStamp
from mcpver.release.store.releases import ReleaseStore
from mcpver.sources.configured import configured_settings, configured_source, describe_source
from mcpver.sources.opening import read_source
from mcpver.sources.settings import SourceSettings
from mcpver.sources.spec import Source
from mcpver.storage.clock import now
from mcpver.storage.files import write_together
from mcpver.storage.locks import lock_folders_of
from mcpver.support.errors import McpverError
from mcpver.support.version import Version

_FIRST_VERSION = "0.1.0"


class Outcome(Struct, frozen=True):
    """`release` is None where nothing was recorded."""

    verdict: GateVerdict | None
    release: Release | None
    files: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()


def init(source: Source, given: SourceSettings, access: ServerConfig, version: Version | None) -> Outcome:
    """`access` has the name, if one was given, and the variables and headers to write down."""
    path = given.config or Path(FILE_NAME)
    path = path / FILE_NAME if path.is_dir() else path
    folder, contracts = path.parent, ReleaseStore(path.parent)
    _refuse_existing_project(path)
    if not folder.is_dir():
        raise McpverError(f"there is no folder {folder}; the server is run from there")
    where = describe_source(source, access.name, folder)
    version_from = find_version_source(folder) if source.kind in ("cmd", "url", "file") else None
    declared = read_version(folder, version_from) if version_from else None
    server = replace(access, command=where.command, url=where.url, source=where.source)
    contract = remove_runtime_changes(
        read_source(configured_source(server, folder), configured_settings(server, path, given))
    )

    notes = []
    if version and declared and version.identity != declared.identity:
        notes.append(
            f"{version_from} says {declared.text}, so it is not followed; set server.version_from when they agree."
        )
        version_from = None
    version = version or declared or source.version
    if not version:
        notes.append(
            f"No version was found, so this is {_FIRST_VERSION}. To start elsewhere, delete both and pass --version."
        )
    name = access.name or (contract.name if contract.name != "server" else folder.resolve().name)
    text = parse_config(path, format_first_config(replace(server, name=name, version_from=version_from))).text
    first = version.text if version else _FIRST_VERSION
    release = _stamped(contract, first, None, first_record(contract, first, Migrations()))
    files = {path: text.encode(), **contracts.file_of(release)}
    with lock_folders_of(path):
        _refuse_existing_project(path)
        write_together(files, new=files)
    return Outcome(None, release, tuple(files), (*notes, *contract.warnings))


def _refuse_existing_project(path: Path) -> None:
    contracts = ReleaseStore(path.parent)
    if path.exists():
        raise McpverError(
            f"{path} exists already; run mcpver check, or give another server its own folder with --config"
        )
    if contracts.lineage().stamps:
        raise McpverError(f"{contracts.folder} holds releases already; give each server a folder of its own")


def release(
    project: Project, version: Version | None, *, dry_run: bool = False, shipped_on: date | None = None
) -> Outcome:
    """With `shipped_on` it is history already, and is recorded whatever the gate says."""
    if version and (existing := project.lineage.find(version.text)):
        raise McpverError(
            f"{existing.version} is released already, and is never overwritten; choose a later version"
        )
    if shipped_on and shipped_on > now().date():
        raise McpverError(f"{shipped_on} is still to come; --shipped is for a release of the past")
    if project.baseline_stamp is None:
        return _first_release(project, version, shipped_on, dry_run=dry_run)
    last = project.baseline_stamp.version
    if shipped_on and version and version.precedes(Version.parse(last)) and not project.options.baseline:
        raise McpverError(
            f"{version.text} is lower than {last}; name the release that it followed with --baseline"
        )
    with project.case() as case:
        verdict = judge_release(case, version, ships=True)
    if project.has_behaviour_checks and not shipped_on:
        verdict = with_behaviour(project, case, verdict, partial(judge_release, version=version, ships=True))
    if verdict.version is None or (verdict.blocking and not shipped_on):
        return Outcome(verdict, None)
    text = verdict.version.text
    contract = case.contract.completed_by(case.baseline.contract)
    record = next_record(
        case.baseline, contract, verdict.comparison, verdict.migrations, text, verdict.approvals
    )
    shipped = _as_shipped(project, _stamped(contract, text, last, record, hotfix=case.is_hotfix), shipped_on)
    # What no longer matches a change is spent too, but a hotfix leaves the main line's alone.
    spent = [path for path, a in project.approvals.items() if a.baseline == last or not case.is_hotfix]
    source = project.config.server.version_from
    differs = case.declared and case.declared.identity != verdict.version.identity
    notes = (f"{source} does not say {text} yet; make it agree before you publish.",) if differs else ()
    return Outcome(verdict, shipped, _record(project, shipped, spent, dry_run=dry_run), notes)


def _first_release(
    project: Project, version: Version | None, shipped_on: date | None, *, dry_run: bool
) -> Outcome:
    case = project.first_case(version)
    verdict = judge_release(case)
    if project.has_behaviour_checks and not shipped_on:
        verdict = with_behaviour(project, case, verdict, judge_release)
    if verdict.blocking and not shipped_on:
        return Outcome(verdict, None)
    text = case.baseline.stamp.version
    record = replace(first_record(case.contract, text, verdict.migrations), approvals=verdict.approvals)
    shipped = _as_shipped(project, _stamped(case.contract, text, None, record), shipped_on)
    return Outcome(verdict, shipped, _record(project, shipped, list(project.approvals), dry_run=dry_run))


def _stamped(
    contract: Contract, version: str, predecessor: str | None, record: ReleaseRecord, *, hotfix: bool = False
) -> Release:
    stamp = ReleaseStamp(
        version=version, predecessor=predecessor, date=now(), hotfix=hotfix, ttl_ms=contract.ttl_ms
    )
    return Release(stamp, contract, record)


def _as_shipped(project: Project, draft: Release, day: date | None) -> Release:
    stamp = replace(draft.stamp, date=datetime.combine(day, time(), UTC)) if day else draft.stamp
    return Release(stamp, draft.contract, replace(draft.record, surfaces=project.config.surface))


def _record(project: Project, shipped: Release, spent: list[Path], *, dry_run: bool) -> tuple[Path, ...]:
    files = project.contracts.file_of(shipped)
    if project.manifest_path:
        check_replaceable(project.manifest_path)
        files[project.manifest_path] = encoded(recorded_manifest(project, shipped))
    if not dry_run:
        with project.locked() as current:
            _refuse_if_changed(project, current)
            write_together(
                files | dict.fromkeys(spent), new=[project.contracts.path_of(shipped.stamp.version)]
            )
    return tuple(files)


def _refuse_if_changed(judged: Project, current: Project) -> None:
    """The verdict holds only for the project as it was when the server was started."""
    if others := sorted(current.lineage.stamps.keys() - judged.lineage.stamps.keys()):
        change = f"{others[0]} was released"
    elif current.config != judged.config:
        change = f"{current.file.path} changed"
    elif current.approvals != judged.approvals:
        change = "the sign-offs changed"
    else:
        return
    raise McpverError(f"{change} while this release was being checked, so nothing was written; run it again")
