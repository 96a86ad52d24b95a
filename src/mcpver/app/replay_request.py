"""What is to be replayed, and where: from the flags, and from a project."""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from mcpver.app.project import Project, ProjectOptions
from mcpver.app.publishing.served_manifest import expected_manifest
from mcpver.config.manifest_file import read_manifest
from mcpver.config.tables import FILE_NAME, ReplayConfig
from mcpver.migrations.manifest import Manifest
from mcpver.protocol.contract import Contract
from mcpver.replay.transcripts.calls import Transcripts
from mcpver.sources.opening import read_source
from mcpver.sources.settings import SourceSettings
from mcpver.sources.spec import Source, parse_source, refuse_shared_headers
from mcpver.storage.files import find_nearest_file
from mcpver.support.errors import McpverError
from mcpver.support.version import Version


class ReplayRequest(Struct, frozen=True, kw_only=True):
    source: Source
    settings: SourceSettings
    transcripts: Transcripts
    options: ReplayConfig
    baseline: Contract | None = None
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
) -> ReplayRequest:
    """A project supplies what is not given. With a server of the user's own, only `--config` names a project."""
    if server is None and not (settings.config or find_nearest_file(FILE_NAME)):
        raise McpverError("--server is missing; give an executable, a URL, 'cmd:COMMAND' or -- COMMAND ARGS")
    is_a_release = bool(baseline and Version.find(baseline) and not Path(baseline).exists())
    project = None
    if server is None or settings.config or is_a_release or find_nearest_file(FILE_NAME):
        project = Project(ProjectOptions(settings, baseline if is_a_release else None, server))
    own = project if project and (server is None or settings.config) else None
    options = _merged(read_replay_config(own), given) if own else given
    if not options.transcripts:
        raise McpverError("--transcripts is missing; record calls with mcpver proxy --record FILE")
    source, access = own.server() if own else (server, settings)
    assert source
    transcripts = Transcripts(options.transcripts)
    before = project.baseline.contract if project and project.baseline else None
    if baseline and not is_a_release:
        refuse_shared_headers((source, parse_source(baseline)), settings.headers)
        before = read_source(parse_source(baseline), settings)
    return ReplayRequest(
        source=source,
        settings=access,
        transcripts=transcripts,
        options=options,
        baseline=before,
        is_baseline_a_guess=not (own or baseline),
        manifest=read_manifest(manifest) if manifest else expected_manifest(own) if own else None,
    )


def read_replay_config(project: Project) -> ReplayConfig:
    options = project.config.replay or ReplayConfig()
    return replace(options, transcripts=tuple(str(project.folder / path) for path in options.transcripts))


def _merged(configured: ReplayConfig, given: ReplayConfig) -> ReplayConfig:
    """What the command line gives wins, but a tool that either skips is skipped."""
    changed = {
        name: getattr(given, name)
        for name in given.__struct_fields__
        if getattr(given, name) != getattr(ReplayConfig(), name)
    }
    return replace(configured, **changed | {"skip": configured.skip + given.skip})
