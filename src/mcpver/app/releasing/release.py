"""The use case of `mcpver release`: records the server's contract as a release, if the gate passes."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, time
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from mcpver.app.project import Project, config_flag, project_flags
from mcpver.app.releasing.check import add_behaviour_checks, build_check_report
from mcpver.app.releasing.gate_inputs import read_first_gate_input, read_gate_input
from mcpver.app.releasing.late_profiles import add_late_profiles, adds_only_profiles, list_late_profiles
from mcpver.app.releasing.release_tools import add_pending_version, observe_release_tools
from mcpver.app.releasing.second_capture import find_unstable_values
from mcpver.app.releasing.shipped_manifest import refuse_foreign_file
from mcpver.app.releasing.shipping import check_wiring, read_servers
from mcpver.findings.finding import describe_profiles
from mcpver.protocol.contract import Contract
from mcpver.release.gate.record import first_record, next_record
from mcpver.release.gate.sign_offs import is_left_over
from mcpver.release.gate.verdict import GateVerdict, judge_release
from mcpver.release.manifest.builder import encode_manifest
from mcpver.release.manifest.variants import manifest_of_release
from mcpver.release.store.project_version import CONVENTIONAL_COMMITS
from mcpver.release.store.records import Release, ReleaseRecord, ReleaseStamp
from mcpver.render.report import Report
from mcpver.storage.clock import now
from mcpver.storage.files import discard_drafts, write_together
from mcpver.support.errors import McpverError
from mcpver.support.version import Version


class ReleaseResult(Struct, frozen=True):
    """The gate's verdict, and the release that came of it. `release` is None if there is none to record."""

    verdict: GateVerdict
    release: Release | None = None
    files: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()


def release(
    project: Project,
    version: Version | None,
    *,
    dry_run: bool = False,
    shipped_on: date | None = None,
    lists_ignored: bool = False,
) -> Report:
    """Records a release, and reports on it.

    With `shipped_on` it imports a past release, which is recorded whatever the gate says.
    """
    if version and (existing := project.lineage.find(version.text)):
        if project.config.profile and existing == project.baseline_stamp and list_late_profiles(project):
            return _record_late_profiles(project, dry_run=dry_run, lists_ignored=lists_ignored)
        if not dry_run:
            _delete_leftovers(project)
        raise McpverError(
            f"{existing.version} is released already, and is never overwritten; choose a later version"
        )
    _refuse_impossible_import(project, version, shipped_on)
    if project.baseline_stamp is None:
        result = _record_first_release(project, version, shipped_on, dry_run=dry_run)
    else:
        result = _record_next_release(project, version, shipped_on, dry_run=dry_run)
    verdict = result.verdict
    if not (result.release or verdict.blocking or dry_run):
        _delete_leftovers(project)
    if shipped_on:
        # It is too late to act on the findings of a past release.
        findings = tuple(replace(finding, remedy="") for finding in verdict.comparison.findings)
        verdict = replace(verdict, comparison=replace(verdict.comparison, findings=findings))
    elif verdict.baseline:
        verdict = find_unstable_values(project, verdict)
    return _build_report(
        project, replace(result, verdict=verdict), dry_run=dry_run, lists_ignored=lists_ignored
    )


def stamp_release(
    contract: Contract, version: str, predecessor: str | None, record: ReleaseRecord, *, hotfix: bool = False
) -> Release:
    """Makes a release that is dated now."""
    stamp = ReleaseStamp(
        version=version, predecessor=predecessor, date=now(), hotfix=hotfix, ttl_ms=contract.ttl_ms
    )
    return Release(stamp, contract, record)


def _delete_leftovers(project: Project) -> None:
    """Finishes a release that was killed after it was recorded: deletes its draft, and the sign-offs that it used."""
    with project.locked() as current:
        store, lineage = current.store, current.lineage
        discard_drafts(map(store.path_of, lineage.stamps))
        used = [path for path, one in current.approvals.items() if is_left_over(one, lineage, store.read)]
        write_together(dict.fromkeys(used))


def _refuse_impossible_import(project: Project, version: Version | None, shipped_on: date | None) -> None:
    if shipped_on is None:
        return
    if version is None:
        raise McpverError("--shipped needs the VERSION that it shipped as")
    if shipped_on > now().date():
        raise McpverError(f"{shipped_on} is still to come; --shipped is for a release of the past")
    last = project.baseline_stamp
    if last and version.precedes(Version.parse(last.version)) and not project.options.baseline:
        raise McpverError(
            f"{version.text} is lower than {last.version}; name the release that it followed with --baseline"
        )


def _record_first_release(
    project: Project, version: Version | None, shipped_on: date | None, *, dry_run: bool
) -> ReleaseResult:
    gate, server = read_servers(project, partial(read_first_gate_input, project, version))
    verdict = judge_release(gate)
    wiring = check_wiring(project, verdict, server)
    if not shipped_on:
        verdict = add_behaviour_checks(project, gate, verdict)
    verdict = verdict.with_observations(wiring)
    if verdict.blocking and not shipped_on:
        return ReleaseResult(verdict)
    text = gate.baseline.stamp.version
    record = replace(first_record(gate.contract, text, verdict.migrations), approvals=verdict.approvals)
    shipped = _finish_draft(project, stamp_release(gate.contract, text, None, record), verdict, shipped_on)
    files = _write_release(project, shipped, list(project.approvals), dry_run=dry_run)
    return ReleaseResult(verdict, shipped, files)


def _record_next_release(
    project: Project, version: Version | None, shipped_on: date | None, *, dry_run: bool
) -> ReleaseResult:
    judge = partial(judge_release, version=version, ships=True)
    gate, server = read_servers(project, partial(read_gate_input, project))
    if version is None:
        gate = add_pending_version(project, gate)
    verdict = judge(gate)
    wiring = check_wiring(project, verdict, server)
    if not shipped_on:
        verdict = add_behaviour_checks(project, gate, verdict, judge)
        verdict = verdict.with_observations(observe_release_tools(project, gate, verdict))
    verdict = verdict.with_observations(wiring)
    if verdict.version is None or (verdict.blocking and not shipped_on):
        return ReleaseResult(verdict)
    text, last = verdict.version.text, gate.baseline.stamp.version
    contract = gate.contract.completed_by(gate.baseline.contract)
    record = next_record(
        gate.baseline, contract, verdict.comparison, verdict.migrations, text, verdict.approvals
    )
    shipped = _finish_draft(
        project, stamp_release(contract, text, last, record, hotfix=gate.is_hotfix), verdict, shipped_on
    )
    # A sign-off that no longer matches a change is deleted too, but a hotfix leaves the main line's alone.
    spent = [
        path
        for path, approval in project.approvals.items()
        if approval.baseline == last or not gate.is_hotfix
    ]
    notes = []
    source = project.config.server.version_from or ""
    # A tool that reads commits sets its version after this step.
    is_set_later = source.startswith(CONVENTIONAL_COMMITS)
    if gate.declared and gate.declared.identity != verdict.version.identity and not is_set_later:
        notes.append(f"{source} does not say {text} yet; make it agree before you publish.")
    return ReleaseResult(
        verdict, shipped, _write_release(project, shipped, spent, dry_run=dry_run), tuple(notes)
    )


def _record_late_profiles(project: Project, *, dry_run: bool, lists_ignored: bool) -> Report:
    """Adds profiles to the last release. Raises McpverError if anything else has changed since."""
    gate = read_gate_input(project)
    verdict, version = judge_release(gate), gate.baseline.stamp.version
    if not adds_only_profiles(verdict):
        raise McpverError(
            f"{version} is released already, and takes new profiles only if they have no fault and nothing else "
            f"has changed; see mcpver check{project_flags(project)}, or choose a later version"
        )
    completed = add_late_profiles(gate)
    files = _build_shipped_files(project, completed) | project.store.file_of(completed)
    if not dry_run:
        with project.locked() as current:
            _refuse_if_changed(project, current)
            write_together(files)
    report = build_check_report(project, verdict, lists_ignored=lists_ignored)
    profiles, paths = describe_profiles(list_late_profiles(project)), " and ".join(map(str, files))
    return replace(
        report,
        headline=f"{'Would add' if dry_run else 'Added'} {profiles} to {version}",
        footer=(f"Would write {paths}." if dry_run else f"Wrote {paths}. Commit that.",),
        extra={**report.extra, "released": False},
    )


def _finish_draft(project: Project, draft: Release, verdict: GateVerdict, shipped_on: date | None) -> Release:
    """Adds the project's surfaces, runtime and policy, and the date of a past release."""
    stamp = draft.stamp
    if shipped_on:
        stamp = replace(stamp, date=datetime.combine(shipped_on, time(), UTC))
    record = replace(draft.record, surfaces=project.config.surface, served_by=project.served_by)
    if project.config.policy.rules or project.config.policy.ignore:
        record = replace(record, policy=project.config.policy.for_findings)
    if any(finding.rule == "runtime-missing" for finding in verdict.blocking):
        # An imported release may be older than the server's runtime.
        record = replace(record, served_by="proxy")
    return Release(stamp, draft.contract, record)


def _write_release(
    project: Project, shipped: Release, spent: list[Path], *, dry_run: bool
) -> tuple[Path, ...]:
    """Writes the release, its manifest and its shim, and deletes the `spent` sign-offs. Gives the written paths."""
    store = project.store
    record = store.file_of(shipped)
    others = _build_shipped_files(project, shipped) | project.ignore_in_prettier()
    if not dry_run:
        with project.locked() as current:
            _refuse_if_changed(project, current)
            # A version cannot be released twice, so a command that is killed must not have recorded it early.
            # Only a sign-off that the record has may outlast it, because any other could approve a later change.
            used = [path for path in spent if project.approvals[path] in shipped.record.approvals]
            unused = [path for path in spent if path not in used]
            write_together(others | dict.fromkeys(unused) | record | dict.fromkeys(used), new=record)
    return (*record, *others)


def _build_shipped_files(project: Project, shipped: Release) -> dict[Path, bytes]:
    """Gives the new contents of the manifest and the shim, where they are configured."""
    if not project.manifest_path and not project.shim_path:
        return {}
    files = {}
    manifest = manifest_of_release(project.config.server.name, shipped, project.lineage, project.store.read)
    if project.manifest_path:
        refuse_foreign_file(project.manifest_path)
        files[project.manifest_path] = encode_manifest(manifest)
    if project.shim_path:
        from mcpver.app.releasing.shipped_shim import build_shim_file

        files[project.shim_path] = build_shim_file(project.shim_path, manifest)
    return files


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


def _build_report(project: Project, result: ReleaseResult, *, dry_run: bool, lists_ignored: bool) -> Report:
    report = build_check_report(project, result.verdict, lists_ignored=lists_ignored)
    report = replace(report, extra={**report.extra, "released": result.release is not None and not dry_run})
    if result.release is None:
        if report.failing:
            return report
        if result.verdict.comparison.bump != "none":
            return replace(
                report,
                headline=f"Nothing to release: the version is still {result.verdict.baseline}",
                footer=report.comparison.notes,
            )
        return replace(
            report, headline=f"Nothing to release: no bump is needed since {result.verdict.baseline}"
        )
    version = result.release.stamp.version
    files = " and ".join(map(str, result.files))
    if dry_run:
        headline, ending = f"Would release {version}", [f"Would write {files}."]
    else:
        headline, ending = (
            f"Released {version}",
            [f"Wrote {files}.", *_suggest_next_steps(project, result.release)],
        )
    footer = (*report.comparison.notes, *result.notes, *ending)
    return replace(report, headline=headline, failing=frozenset(), footer=footer)


def _suggest_next_steps(project: Project, shipped: Release) -> Iterator[str]:
    version = shipped.stamp.version
    if project.served_by != "proxy":
        action = "Deploy" if project.config.server.url else "Build"
        yield f"{action} the server again, so that it ships with the new files."
    elif any(entry.since == version and not entry.retired for entry in shipped.record.migrations.entries()):
        yield f"Serve its migrations with mcpver shim or mcpver.install, or with: mcpver proxy{config_flag(project)}"
    yield f"Commit that, then tell users: mcpver notes {version}{project_flags(project)}"
