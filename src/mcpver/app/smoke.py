"""Tries the prompts against a baseline and a candidate, for `mcpver smoke` or for the gate."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import msgspec
from msgspec import Struct

from mcpver.app.project import Project
from mcpver.app.releasing.gate_inputs import open_gate_input
from mcpver.app.smoke_request import read_smoke_config
from mcpver.config.tables import SmokeConfig
from mcpver.findings.finding import GateObservations
from mcpver.migrations.declarations import Migrations
from mcpver.protocol.contract import Contract
from mcpver.release.gate.families import expand_declared
from mcpver.release.gate.gate_input import GateInput, migrations_in_force
from mcpver.release.store.records import Release, ReleaseStamp
from mcpver.smoke.coverage import describe_gaps, summarise_by_tool
from mcpver.smoke.draft import draft_prompts
from mcpver.smoke.embedder import DEFAULT_MODEL, Embedder
from mcpver.smoke.endpoint import ModelEndpoint, parse_endpoint
from mcpver.smoke.findings import build_finding
from mcpver.smoke.offer import build_offer, build_offers
from mcpver.smoke.prompts_file import read_prompts
from mcpver.smoke.ranking import PromptRanker
from mcpver.smoke.report import list_gate_notes
from mcpver.smoke.result import Expectation, ModelUsage, PromptOutcome, PromptsFile, SmokeRun
from mcpver.smoke.server_change import ServerChange
from mcpver.smoke.trial_cache import TrialCache
from mcpver.smoke.trials import TrialRunner
from mcpver.sources.configured import expand
from mcpver.sources.opening import read_source
from mcpver.sources.settings import SourceSettings
from mcpver.sources.spec import Source, refuse_shared_headers
from mcpver.storage.files import create_exclusively
from mcpver.storage.repository_paths import path_in_repository
from mcpver.support.errors import McpverError
from mcpver.support.progress import track, working_on

if TYPE_CHECKING:
    from mcpver.release.gate.verdict import GateVerdict

Progress: TypeAlias = Callable[[str], None]


class SmokeSides(Struct, frozen=True):
    """The baseline and the candidate, with their labels and the warnings from reading them."""

    change: ServerChange
    labels: tuple[str, str]
    warnings: tuple[str, ...]


def read_project_sides(project: Project) -> SmokeSides:
    """Reads a project's baseline release and its current server."""
    with open_gate_input(project) as gate:
        migrations = migrations_in_force(gate.config.migrations, gate.baseline, gate.contract)
    change = ServerChange(
        *build_offers(gate.baseline.contract, gate.contract), migrations, gate.baseline.stamp.version
    )
    return SmokeSides(
        change, (f"{gate.config.server.name} {gate.baseline.stamp.version}", "now"), project.warnings
    )


def read_source_sides(
    old: Source, new: Source, settings: SourceSettings, project: Project | None
) -> SmokeSides:
    """Reads two sources. The migrations that are followed are those that `project` declares."""
    refuse_shared_headers((old, new), settings.headers)
    old_contract, new_contract = read_source(old, settings), read_source(new, settings)
    migrations = Migrations()
    if project and new.kind == "release":
        migrations = project.store.read(project.lineage.named(new.target)).record.migrations
    elif project:
        as_baseline = Release(ReleaseStamp(version=old.label), old_contract)
        migrations = expand_declared(project.config.migrations, as_baseline, new_contract)
    release = project.lineage.named(old.target).version if project and old.kind == "release" else None
    change = ServerChange(*build_offers(old_contract, new_contract), migrations, release)
    return SmokeSides(change, (old.label, new.label), old_contract.warnings + new_contract.warnings)


def run_smoke(
    change: ServerChange,
    prompts: PromptsFile,
    settings: SmokeConfig,
    progress: Progress,
    *,
    reads_cache: bool = True,
) -> SmokeRun:
    """Tries the prompts on both sides, without calling any tool. A prompt that the budget left in doubt is
    `unfinished`; see `require_finished`.
    """
    expectations = change.expectations(prompts)
    served = [expectation for expectation in expectations if not expectation.is_removed]
    if endpoint := resolve_endpoint(settings):
        outcomes, usage = _ask_model(change, served, endpoint, settings, progress, reads_cache=reads_cache)
    else:
        outcomes, usage = _rank_tools(change, served, settings), None
    outcomes += [
        PromptOutcome(expectation=expectation, status="gone", rule="expected-tool-gone")
        for expectation in expectations
        if expectation.is_removed
    ]
    if all(outcome.status == "skipped" for outcome in outcomes):
        raise McpverError(f"no prompt can be checked, because {outcomes[0].remark}; pass --model")
    outcomes.sort(key=lambda outcome: outcome.expectation.case.line)
    file = path_in_repository(Path(prompts.file))
    embedding_model = Path(settings.embedding_dir).name if settings.embedding_dir else DEFAULT_MODEL
    return SmokeRun(
        file=file,
        model=settings.model or embedding_model,
        outcomes=tuple(outcomes),
        findings=tuple(build_finding(outcome, change, file) for outcome in outcomes if outcome.rule),
        renames=change.renames,
        notes=tuple(describe_gaps(change, outcomes)),
        usage=usage,
    )


def read_checked_prompts(settings: SmokeConfig) -> PromptsFile:
    """Reads the prompts and checks the model's settings, so that a mistake is refused before a server starts."""
    prompts = read_prompts(Path(settings.prompts))
    resolve_endpoint(settings)
    return prompts


def resolve_endpoint(settings: SmokeConfig) -> ModelEndpoint | None:
    """Returns the chat model that the settings name, or None if they name none."""
    if settings.base_url and not settings.model:
        raise McpverError(
            "the base URL is for a chat model, and none is named; give compatible:NAME as the model"
        )
    return (
        parse_endpoint(settings.model, expand(settings.base_url or ""), os.environ)
        if settings.model
        else None
    )


def require_finished(run: SmokeRun, settings: SmokeConfig) -> None:
    """Raises McpverError if the budget ran out while a prompt was still in doubt."""
    if unfinished := run.select_outcomes("unfinished"):
        raise McpverError(
            f"the budget of {settings.budget} calls ran out with {len(unfinished)} of {len(run.outcomes)} "
            "prompts in doubt; raise --budget, or budget in [smoke]"
        )


def smoke_for_gate(
    project: Project, gate: GateInput, verdict: "GateVerdict", progress: Progress
) -> GateObservations:
    """Runs a project's prompts, and returns the findings and notes that the gate should add."""
    settings = read_smoke_config(project)
    prompts = read_prompts(Path(settings.prompts))
    offers = build_offers(gate.baseline.contract, gate.contract)
    change = ServerChange(*offers, verdict.migrations, gate.baseline.stamp.version)
    if change.is_invisible:
        # A mistake in the file is refused in the change that makes it, not in the next that needs the file.
        change.expectations(prompts)
        return GateObservations(notes=("Smoke: nothing that a model sees has changed, so none was asked.",))
    run = run_smoke(change, prompts, settings, progress)
    require_finished(run, settings)
    return GateObservations(
        # The gate has its own finding on a tool that is gone.
        findings=tuple(finding for finding in run.findings if finding.rule != "expected-tool-gone"),
        notes=tuple(list_gate_notes(run)),
        on_wording=summarise_by_tool(change, run.outcomes, is_ranking=run.usage is None),
    )


def write_draft(path: Path, capture: Callable[[], Contract]) -> None:
    """Writes a first prompts file from the tools that `capture` returns. It never overwrites a file."""
    if os.path.lexists(path):
        raise McpverError(f"{path} exists, and is never overwritten; name another file, or delete it")
    create_exclusively(path, draft_prompts(build_offer(capture())).encode())


def _rank_tools(
    change: ServerChange, expectations: Sequence[Expectation], settings: SmokeConfig
) -> list[PromptOutcome]:
    with working_on("Loading the embedding model"):
        embedder = Embedder(Path(settings.embedding_dir) if settings.embedding_dir else None)
    ranker = PromptRanker(change, embedder)
    return [
        ranker.rank(expectation) for expectation in track(expectations, "Ranking the tools for each prompt")
    ]


def _ask_model(
    change: ServerChange,
    expectations: Sequence[Expectation],
    endpoint: ModelEndpoint,
    settings: SmokeConfig,
    progress: Progress,
    *,
    reads_cache: bool,
) -> tuple[list[PromptOutcome], ModelUsage]:
    from mcpver.smoke.chat import ChatModel

    trials = TrialRunner(change, expectations, settings.trials)
    cache = TrialCache([endpoint.provider, endpoint.name, endpoint.url, msgspec.to_builtins(change.old)])
    if reads_cache:
        for prompt, replies in trials.baseline.items():
            replies += cache.read(prompt)
    cached = {prompt: len(replies) for prompt, replies in trials.baseline.items()}
    try:
        with ChatModel(endpoint, change, settings, progress) as chat:
            outcomes = trials.run(chat.ask, settings.budget)
    finally:
        _save_baseline_replies(cache, trials, progress)
    chat.usage.cached = sum(
        min(cached[outcome.expectation.case.prompt], outcome.old.facts["trials"])
        for outcome in outcomes
        if outcome.old
    )
    return outcomes, chat.usage


def _save_baseline_replies(cache: TrialCache, trials: TrialRunner, progress: Progress) -> None:
    cache.drop_expired()
    try:
        for prompt, replies in trials.baseline.items():
            cache.write(prompt, replies)
    except McpverError as error:
        progress(f"warning: the baseline is not cached: {error.message}")
