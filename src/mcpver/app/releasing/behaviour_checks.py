"""Runs replay and smoke for the gate, where mcpver.toml configures them."""

from collections.abc import Callable

from msgspec.structs import replace

from mcpver.app.project import Project
from mcpver.app.replay import count_affected_calls, explain_incomplete_replay, refuse_unread_lines, run_replay
from mcpver.app.replay_request import ReplayRequest, list_replay_profiles, read_replay_config
from mcpver.config.tables import ReplayConfig
from mcpver.findings.finding import GateObservations
from mcpver.release.gate.behaviour import add_wording_evidence, drop_known_findings
from mcpver.release.gate.gate_input import GateInput
from mcpver.release.gate.record import first_record
from mcpver.release.gate.verdict import GateVerdict
from mcpver.release.manifest.builder import build_manifest
from mcpver.replay.report import list_caveats, summarise_calls
from mcpver.replay.transcripts.calls import Transcripts
from mcpver.support.errors import McpverError
from mcpver.support.version import UNRELEASED


def run_behaviour_checks(
    project: Project, gate: GateInput, verdict: GateVerdict, judge: Callable[[GateInput], GateVerdict]
) -> GateVerdict:
    """Runs replay and smoke, and judges again with their findings. `verdict` is that of the contracts alone."""
    options = read_replay_config(project)
    replayed = (
        _replay_for_gate(project, gate, verdict, options) if project.config.replay else GateObservations()
    )
    smoked = GateObservations()
    if project.config.smoke:
        from mcpver.app.smoke import smoke_for_gate

        smoked = smoke_for_gate(project, gate, verdict, project.options.tell)
    if observed := (*replayed.findings, *smoked.findings):
        releases = map(project.store.read, gate.lineage.up_to(gate.baseline.stamp))
        shipped = {approval.fingerprint for release in releases for approval in release.record.approvals}
        changes = (*verdict.comparison.findings, *(one.finding for one in verdict.policy.ignored))
        verdict = judge(replace(gate, behaviour=drop_known_findings(observed, changes, shipped)))
    comparison = verdict.comparison
    if paths := project.options.transcripts or options.transcripts:
        key = project.options.server_key or options.server_key
        comparison = count_affected_calls(
            comparison,
            gate.baseline.contract,
            gate.contract,
            paths,
            key,
            gate.config.server.name,
            verdict.migrations,
        )
    return replace(
        verdict,
        comparison=replace(
            comparison,
            findings=tuple(
                add_wording_evidence(finding, smoked.on_wording) for finding in comparison.findings
            ),
            notes=tuple(dict.fromkeys((*comparison.notes, *replayed.notes, *smoked.notes))),
        ),
    )


def _replay_for_gate(
    project: Project, gate: GateInput, verdict: GateVerdict, options: ReplayConfig
) -> GateObservations:
    if not options.transcripts:
        raise McpverError(
            f'{project.file.path}: [replay] names no calls; set transcripts, as ["calls.jsonl"]'
        )
    source, settings = project.server()
    if options.schema_only:
        return GateObservations()
    if project.options.source and not source.is_live:
        return GateObservations(
            notes=(f"Replay: nothing was executed, because {source.label} is only a contract.",)
        )
    record = first_record(gate.contract, UNRELEASED, verdict.migrations)
    releases = [stamp.version for stamp in gate.lineage.up_to(gate.baseline.stamp)]
    manifest = build_manifest(
        gate.config.server.name, UNRELEASED, releases=releases, record=record, surfaces=gate.config.surface
    )
    request = ReplayRequest(
        source=source,
        settings=settings,
        profiles=list_replay_profiles(project),
        transcripts=Transcripts(options.transcripts),
        options=options,
        baseline=gate.baseline.contract,
        baseline_release=gate.baseline.stamp.version,
        manifest=manifest,
    )
    # The gate itself reports migrations that do not fit, and they may not be servable.
    if any(finding.is_problem and finding.migration for finding in verdict.blocking):
        return GateObservations(notes=("Replay: it waits until the migrations are fixed.",))
    replayed = run_replay(request, project.options.tell)
    refuse_unread_lines(request.transcripts)
    problem = explain_incomplete_replay(replayed, request)
    if problem and not (verdict.blocking or replayed.findings):
        remedy = "in [replay], name the tools that are safe to run in allow_writes, or set schema_only = true"
        raise McpverError(f"the replay executed and compared nothing; {remedy}", problem.log)
    notes = (f"Replay: {summarise_calls(replayed)}.", *list_caveats(replayed))
    return GateObservations(findings=replayed.findings, notes=notes)
