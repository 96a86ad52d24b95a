"""The manifest of a project, or of two sources."""

import shlex
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import msgspec
from msgspec.structs import replace

from mcpver.app.project import Project
from mcpver.findings.finding import Finding
from mcpver.findings.subject import FindingSubject
from mcpver.migrations.manifest import Manifest
from mcpver.protocol.contract import Contract
from mcpver.release.gate.gate_input import GateInput
from mcpver.release.gate.record import first_record, manifest_of, next_record
from mcpver.release.gate.verdict import GateVerdict, judge_release
from mcpver.release.manifest.name_history import build_name_history
from mcpver.release.manifest.open_outputs import find_open_outputs
from mcpver.release.store.records import Release, ReleaseStamp, ReleaseTransition
from mcpver.storage.clock import now
from mcpver.storage.files import read_bounded
from mcpver.support.errors import McpverError
from mcpver.support.json_value import as_object, encode_json_file, parse_json, same_json
from mcpver.support.version import UNRELEASED, Version


def encoded(manifest: Manifest) -> bytes:
    return encode_json_file(msgspec.to_builtins(manifest))


def project_manifest(project: Project) -> Manifest:
    """Of the server as it is now. Where none is configured, of the last release."""
    config, baseline = project.config, project.baseline
    if baseline and project.has_server:
        with project.case() as case:
            return drafted(project, case, judge_release(case))
    if baseline:
        case = GateInput(
            config=config, lineage=project.lineage, baseline=baseline, contract=baseline.contract, now=now()
        )
        return drafted(project, case, judge_release(case))
    contract = project.capture() if project.has_server else Contract(tools=())
    declared = project.declared_version(contract)
    version = declared.text if declared else UNRELEASED
    record = first_record(contract, version, config.migrations)
    manifest = manifest_of(config.server.name, [version] if declared else [], version, record, config.surface)
    return _with_names(manifest, [(version, contract)] * project.has_server)


def drafted(project: Project, case: GateInput, verdict: GateVerdict) -> Manifest:
    """What a release would give. Until the version moves, what is new is `unreleased`."""
    releases = [stamp.version for stamp in case.lineage.up_to(case.baseline.stamp)]
    releases += [verdict.version.text] if verdict.version else []
    since = verdict.version.text if verdict.version else UNRELEASED
    record = next_record(case.baseline, case.contract, verdict.comparison, verdict.migrations, since)
    manifest = manifest_of(case.config.server.name, releases, releases[-1], record, case.config.surface)
    return _with_names(
        manifest, chain(_contracts_up_to(project, case.baseline.stamp), [(since, case.contract)])
    )


def check_replaceable(path: Path) -> None:
    held = read_bounded(path) if path.is_file() else b""
    if len(held.strip()) > len("{}") and not (b'"releases"' in held and b'"migrations"' in held):
        raise McpverError(
            f"{path} is no manifest of mcpver's, and is left alone; point server.manifest at another file"
        )


def staleness(project: Project, case: GateInput, verdict: GateVerdict) -> Iterator[Finding]:
    path = project.manifest_path
    assert path
    check_replaceable(path)
    try:
        # By value, so that a formatter, or git's line ends, make no copy stale.
        held, wanted = (
            as_object(parse_json(read_bounded(path))),
            parse_json(encoded(drafted(project, case, verdict))),
        )
        # A copy without the names of each release serves everything but pins, and a pin says what it lacks.
        # One without `open_outputs` only keeps some notices out of `structuredContent`.
        optional = {key: wanted[key] for key in ("names", "open_outputs") if key in wanted}
        is_current = same_json(optional | held, wanted)
    except (McpverError, ValueError):
        is_current = False
    if not is_current:
        message = f"{path} {'is out of date' if path.exists() else 'is missing'}"
        finding = FindingSubject("server", case.config.server.name).finding("manifest-stale", message)
        yield replace(finding, remedy=f"mcpver manifest -o {shlex.quote(str(path))}")


def recorded_manifest(project: Project, release: Release) -> Manifest:
    """`release` need not be on disk yet."""
    line = [stamp.version for stamp in project.lineage.up_to(release.stamp)]
    manifest = manifest_of(
        project.config.server.name, line, line[-1], release.record, release.record.surfaces
    )
    earlier = _contracts_up_to(project, project.lineage.stamps.get(release.stamp.predecessor or ""))
    return _with_names(manifest, chain(earlier, [(line[-1], release.contract)]))


def manifest_between(name: str, step: ReleaseTransition) -> Manifest:
    assert step.old
    # A label that is no version may be a local path.
    before, after = (
        release.stamp.version if Version.find(release.stamp.version) else word
        for release, word in ((step.old, "old"), (step.new, "new"))
    )
    old = replace(step.old, stamp=replace(step.old.stamp, version=before))
    record = next_record(old, step.new.contract, step.comparison, step.new.record.migrations, after)
    manifest = manifest_of(name, [before, after], after, record, {})
    return _with_names(manifest, [(before, old.contract), (after, step.new.contract)])


def _contracts_up_to(project: Project, last: ReleaseStamp | None) -> Iterator[tuple[str, Contract]]:
    for stamp in project.lineage.up_to(last):
        yield stamp.version, project.contracts.read(stamp).contract


def _with_names(manifest: Manifest, contracts: Iterable[tuple[str, Contract]]) -> Manifest:
    # Each release is read once. Of its tools, only those that a migration names are kept for later.
    migrated = {entry.key[2] for entry in manifest.migrations.entries()}
    excerpts: list[Contract] = []

    def read_contracts() -> Iterator[tuple[str, Contract]]:
        for version, contract in contracts:
            tools = contract.callables("tool")
            excerpts.append(Contract(tools=tuple(tools[name] for name in migrated & tools.keys())))
            yield version, contract

    names = build_name_history(read_contracts())
    is_news = names.get(UNRELEASED) != {}
    return replace(
        manifest,
        names={version: v for version, v in names.items() if version != UNRELEASED or is_news},
        open_outputs=find_open_outputs(manifest.migrations, excerpts) or msgspec.UNSET,
    )
