"""A project on disk: its mcpver.toml, its history and its server."""

import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from mcpver.config.reading import read_config
from mcpver.findings.finding import Finding
from mcpver.protocol.contract import Contract
from mcpver.protocol.meta_keys import remove_runtime_changes
from mcpver.release.store.records import Approval, Lineage, Release, ReleaseStamp, ServedBy
from mcpver.release.store.releases import ReleaseStore
from mcpver.sources.configured import configured_settings, configured_source
from mcpver.sources.opening import open_source
from mcpver.sources.settings import SourceSettings
from mcpver.sources.spec import Source
from mcpver.storage.locks import lock_folders_of
from mcpver.support.errors import McpverError
from mcpver.support.version import Version


class ProjectOptions(Struct, frozen=True):
    """What every project command takes. `settings.config` is the path of mcpver.toml."""

    settings: SourceSettings = SourceSettings()
    baseline: str | None = None
    # Stands in for the configured server.
    source: Source | None = None
    # Recorded calls, to count what each change to an input would reject.
    transcripts: tuple[str, ...] = ()
    server_key: str | None = None
    # Takes a line of progress.
    tell: Callable[[str], None] = lambda _: None


class Project:
    """A folder with an mcpver.toml. Its history is read from disk when it is first needed."""

    def __init__(self, options: ProjectOptions) -> None:
        self.options = options
        self.file = read_config(options.settings.config)
        self.config = self.file.config
        self.folder = self.file.path.parent
        self.store = ReleaseStore(self.folder)
        self.warnings: tuple[str, ...] = ()

    @cached_property
    def lineage(self) -> Lineage:
        return self.store.lineage()

    @cached_property
    def approvals(self) -> dict[Path, Approval]:
        """The sign-offs that wait for a release, by their file."""
        return self.store.approvals()

    @cached_property
    def baseline_stamp(self) -> ReleaseStamp | None:
        return self.lineage.named(self.options.baseline) if self.options.baseline else self.lineage.head()

    @cached_property
    def baseline(self) -> Release | None:
        """The release to compare with: the one that --baseline names, or else the last."""
        return self.store.read(self.baseline_stamp) if self.baseline_stamp else None

    @cached_property
    def main_line_head(self) -> ReleaseStamp | None:
        """The last release of the main line, or None if that is the baseline itself."""
        try:
            head = self.lineage.head()
        except McpverError:
            if not self.options.baseline:
                raise
            return None
        return None if head == self.baseline_stamp else head

    @property
    def manifest_path(self) -> Path | None:
        return self.folder / self.config.server.manifest if self.config.server.manifest else None

    @property
    def shim_path(self) -> Path | None:
        return self.folder / self.config.server.shim if self.config.server.shim else None

    @property
    def served_by(self) -> ServedBy:
        """The runtime that mcpver.toml gives the server. Without one of its own, that leaves the proxy."""
        server = self.config.server
        if server.shim:
            return "shim"
        return "middleware" if server.manifest and not server.behind_proxy else "proxy"

    @property
    def usage_db(self) -> Path | None:
        return self.folder / Path(self.config.usage.db).expanduser() if self.config.usage.db else None

    @property
    def has_server(self) -> bool:
        server = self.config.server
        return bool(self.options.source or server.command or server.url or server.source)

    @property
    def has_behaviour_checks(self) -> bool:
        return bool(self.config.replay or self.config.smoke or self.options.transcripts)

    def server(self) -> tuple[Source, SourceSettings]:
        """Gives the server to read, and the settings to reach it with."""
        server, substitute = self.config.server, self.options.source
        source = substitute or configured_source(server, self.folder)
        # Credentials that were configured for one server must not reach another.
        settings = configured_settings(
            server, self.file.path, self.options.settings, with_credentials=not substitute
        )
        return source, settings

    @contextmanager
    def serving(self) -> Iterator[Callable[[], Contract]]:
        """Starts the server, and gives a function that reads its contract without the runtime's additions."""
        with open_source(*self.server()) as read:

            def read_bare() -> Contract:
                contract = read()
                self.warnings = contract.warnings
                # A server at a URL, in a container or over ssh cannot be told to turn its runtime off.
                return remove_runtime_changes(contract)

            yield read_bare

    def capture(self) -> Contract:
        """Starts the server, reads its contract, and stops it."""
        with self.serving() as read:
            return read()

    @contextmanager
    def locked(self) -> Iterator["Project"]:
        """Keeps other commands from changing the project, and gives it as it is on disk now."""
        with lock_folders_of(self.file.path):
            yield Project(
                replace(self.options, settings=replace(self.options.settings, config=self.file.path))
            )

    def ignore_in_prettier(self) -> dict[Path, bytes]:
        """Gives the new contents of each .prettierignore that has to list the project's JSON files."""
        from mcpver.storage.prettier import ignore_in_prettier

        return ignore_in_prettier(self.folder, [*self.store.json_globs, *filter(None, [self.manifest_path])])

    def locate(self, finding: Finding) -> tuple[str, int]:
        """Gives the file and line at which a report should show a finding."""
        from mcpver.storage.repository_paths import path_in_repository

        return path_in_repository(self.file.path), self.file.line_of_migration(finding.migration)

    def declared_version(self, contract: Contract) -> Version | None:
        """Reads the version from the place that `server.version_from` names."""
        source = self.config.server.version_from
        if source == "server":
            if version := Version.find(contract.reported_version):
                return version
            raise McpverError("the server reports no version; set one, or change server.version_from")
        if not source:
            return None
        from mcpver.release.tooling.version_sources import read_declared_version

        return read_declared_version(self.folder, source)


def project_flags(project: Project) -> str:
    """Gives the flags that a suggested command needs to reach the same project, baseline and source."""
    options = project.options
    flags = config_flag(project)
    if options.baseline:
        flags += f" --baseline {shlex.quote(options.baseline)}"
    if options.source and options.source.kind == "file":
        flags += f" --source {shlex.quote(options.source.target)}"
    return flags


def config_flag(project: Project) -> str:
    """Gives ` --config PATH` if the user passed that flag, and else nothing."""
    config = project.options.settings.config
    return f" --config {shlex.quote(str(config))}" if config else ""
