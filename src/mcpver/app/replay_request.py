"""Decides what to replay and on which server, from the caller's options and the project."""

from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from mcpver.app.profile_reading import build_profile_requests
from mcpver.app.project import Project, ProjectOptions
from mcpver.app.project_search import has_project
from mcpver.app.publishing.served_manifest import expected_manifest
from mcpver.app.source_reading import SourceRequest
from mcpver.config.manifest_file import read_manifest
from mcpver.config.tables import ReplayConfig
from mcpver.migrations.baseline_planner import find_matching_release
from mcpver.migrations.manifest import Manifest
from mcpver.protocol.contract import Contract
from mcpver.replay.transcripts.calls import Transcripts
from mcpver.sources.opening import read_source
from mcpver.sources.settings import SourceSettings
from mcpver.sources.spec import Source, parse_source, refuse_shared_headers
from mcpver.support.errors import McpverError
from mcpver.support.version import Version


class ReplayRequest(Struct, frozen=True, kw_only=True):
    """Everything that one replay needs."""

    source: Source
    settings: SourceSettings
    # The way to reach the server in each of the project's profiles. Empty if it has none.
    profiles: dict[str, SourceRequest] = {}
    transcripts: Transcripts
    options: ReplayConfig
    baseline: Contract | None = None
    # The baseline's version, if it is known to be a release of this server.
    baseline_release: str | None = None
    # It was found nearby, and may be another server's.
    is_baseline_a_guess: bool = False
    manifest: Manifest | None = None
    shows_values: bool = False


def build_replay_request(
    server: Source | None,
    settings: SourceSettings,
    given: ReplayConfig,
    baseline: str | None,
    manifest: Path | None,
    *,
    diff_mode: Literal["structural", "exact"] | None = None,
    shows_values: bool = False,
) -> ReplayRequest:
    """Builds a request from the given options. The project supplies what is not given.

    If a server is given, a project that is merely nearby supplies only the baseline.
    """
    if server is None and not has_project(settings):
        raise McpverError("--server is missing; give an executable, a URL, 'cmd:COMMAND' or -- COMMAND ARGS")
    release = baseline if baseline and Version.find(baseline) and not Path(baseline).exists() else None
    project = Project(ProjectOptions(settings, release, server)) if has_project(settings) or release else None
    chosen_project = project if server is None or settings.config else None
    options = _merge_options(read_replay_config(chosen_project), given) if chosen_project else given
    if not options.transcripts:
        raise McpverError("--transcripts is missing; record calls with mcpver proxy --record FILE")
    source, source_settings = chosen_project.server() if chosen_project else (server, settings)
    assert source
    transcripts = Transcripts(options.transcripts)
    old_contract = project.baseline.contract if project and project.baseline else None
    old_release = project.baseline.stamp.version if project and project.baseline else None
    served_manifest = _choose_manifest(manifest, chosen_project)
    if baseline and not release:
        refuse_shared_headers((source, parse_source(baseline)), settings.headers)
        old_contract = read_source(parse_source(baseline), settings)
        old_release = find_matching_release(served_manifest, old_contract) if served_manifest else None
    return ReplayRequest(
        source=source,
        settings=source_settings,
        profiles=list_replay_profiles(chosen_project) if chosen_project else {},
        transcripts=transcripts,
        options=replace(options, diff_mode=diff_mode or options.diff_mode),
        baseline=old_contract,
        baseline_release=old_release,
        is_baseline_a_guess=not (chosen_project or baseline),
        manifest=served_manifest,
        shows_values=shows_values,
    )


def list_replay_profiles(project: Project) -> dict[str, SourceRequest]:
    """Gives the profiles that calls may be replayed in. A contract in place of the server has none."""
    has_profiles = project.config.profile and project.server()[0].is_live
    return build_profile_requests(project) if has_profiles else {}


def _choose_manifest(path: Path | None, project: Project | None) -> Manifest | None:
    if path:
        return read_manifest(path)
    return expected_manifest(project) if project else None


def read_replay_config(project: Project) -> ReplayConfig:
    """Returns the `[replay]` table, with its paths resolved against the project's folder."""
    options = project.config.replay or ReplayConfig()
    return replace(options, transcripts=tuple(str(project.folder / path) for path in options.transcripts))


def _merge_options(configured: ReplayConfig, given: ReplayConfig) -> ReplayConfig:
    """What the command line gives wins, but a tool that either skips is skipped."""
    changed = {
        name: getattr(given, name)
        for name in given.__struct_fields__
        if getattr(given, name) != getattr(ReplayConfig(), name)
    }
    return replace(configured, **changed | {"skip": configured.skip + given.skip})
