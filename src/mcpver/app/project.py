"""A project on disk: its mcpver.toml, its history and its server."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from mcpver.config.reading import read_config
from mcpver.findings.finding import Finding
from mcpver.protocol.contract import Contract
from mcpver.protocol.meta_keys import remove_runtime_changes
from mcpver.release.store.records import Approval, Lineage, Release, ReleaseStamp, ReleaseTransition
from mcpver.release.store.releases import ReleaseStore
from mcpver.sources.configured import configured_settings, configured_source
from mcpver.sources.opening import open_source
from mcpver.sources.settings import SourceSettings
from mcpver.sources.spec import Source
from mcpver.storage.clock import now
from mcpver.storage.locks import lock_folders_of
from mcpver.support.errors import McpverError
from mcpver.support.json_value import as_object, as_text
from mcpver.support.version import UNRELEASED, Version

if TYPE_CHECKING:
    from mcpver.release.gate.gate_input import GateInput


class ProjectOptions(Struct, frozen=True):
    """What every project command takes. `settings.config` is the mcpver.toml."""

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
    def __init__(self, options: ProjectOptions) -> None:
        self.options = options
        self.file = read_config(options.settings.config)
        self.config = self.file.config
        self.folder = self.file.path.parent
        self.contracts = ReleaseStore(self.folder)
        self.warnings: tuple[str, ...] = ()

    @cached_property
    def lineage(self) -> Lineage:
        return self.contracts.lineage()

    @cached_property
    def approvals(self) -> dict[Path, Approval]:
        return self.contracts.approvals()

    @cached_property
    def baseline_stamp(self) -> ReleaseStamp | None:
        return self.lineage.named(self.options.baseline) if self.options.baseline else self.lineage.head()

    @cached_property
    def baseline(self) -> Release | None:
        return self.contracts.read(self.baseline_stamp) if self.baseline_stamp else None

    @cached_property
    def main_line_head(self) -> ReleaseStamp | None:
        """Where the baseline is not the end of the main line, that end."""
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
        server, other = self.config.server, self.options.source
        # What was configured for one server must not reach another.
        return other or configured_source(server, self.folder), configured_settings(
            server, self.file.path, self.options.settings, with_credentials=not other
        )

    @contextmanager
    def serving(self) -> Iterator[Callable[[], Contract]]:
        """Starts the server, and gives the function that reads its bare contract."""
        with open_source(*self.server()) as read:

            def read_bare() -> Contract:
                contract = read()
                self.warnings = contract.warnings
                # The variable does not reach a server at a URL, in a container or over ssh.
                return remove_runtime_changes(contract)

            yield read_bare

    def capture(self) -> Contract:
        with self.serving() as read:
            return read()

    @contextmanager
    def case(self) -> Iterator["GateInput"]:
        """The time that the server takes to start, and to stop, pays for reading the history and judging."""
        with self.serving() as read:
            if self.baseline is None:
                raise McpverError(
                    f"{self.contracts.folder} has no release; record the first with mcpver release VERSION"
                )
            from mcpver.release.gate.gate_input import GateInput, config_for_hotfix
            from mcpver.release.gate.merged_branches import losses_from_merged_branches
            from mcpver.release.gate.sign_offs import unspent_sign_offs

            head = self.main_line_head
            config = (
                config_for_hotfix(self.config, self.baseline, self.contracts.read(head))
                if head
                else self.config
            )
            waiting = self.approvals.values()
            approvals = unspent_sign_offs(waiting, self.lineage, self.baseline.stamp, self.contracts.read)
            import mcpver.release.gate.verdict  # noqa: F401

            contract = read()
            case = GateInput(
                config=config,
                lineage=self.lineage,
                baseline=self.baseline,
                contract=contract,
                now=now(),
                approvals=approvals,
                declared=self.declared_version(contract),
                is_hotfix=bool(self.options.baseline),
            )
            if not case.is_hotfix:
                case = replace(case, beyond_baseline=losses_from_merged_branches(case, self.contracts.read))
            yield case

    def first_case(self, version: Version | None) -> "GateInput":
        """What the gate is given where nothing is released yet."""
        from mcpver.diff.contract.contracts import compare_contracts
        from mcpver.release.gate.gate_input import GateInput

        approvals, contract = tuple(self.approvals.values()), self.capture()
        version = version or self.declared_version(contract)
        if version is None:
            raise McpverError("the first release needs a version; run mcpver release VERSION")
        stamp = ReleaseStamp(version=version.text, date=now())
        additions = compare_contracts(Contract(tools=()), contract).findings
        return GateInput(
            config=self.config,
            lineage=Lineage([stamp]),
            baseline=Release(stamp, contract),
            contract=contract,
            now=now(),
            approvals=approvals,
            beyond_baseline=tuple(finding for finding in additions if finding.blocks),
            is_first_release=True,
        )

    @contextmanager
    def locked(self) -> Iterator["Project"]:
        """Keeps other commands from changing the project, and gives it as it is on disk now."""
        with lock_folders_of(self.file.path):
            yield Project(
                replace(self.options, settings=replace(self.options.settings, config=self.file.path))
            )

    def locate(self, finding: Finding) -> tuple[str, int]:
        from mcpver.storage.repository_paths import path_in_repository

        return path_in_repository(self.file.path), self.file.line_of_migration(finding.migration)

    def published(self, step: ReleaseTransition) -> tuple[str, str] | None:
        """The SOURCEs by which users get the two releases."""
        pattern = self.config.server.published
        if not (pattern and step.old) or step.new.stamp.version == UNRELEASED:
            return None
        return pattern.replace("{version}", step.old.stamp.version), pattern.replace(
            "{version}", step.new.stamp.version
        )

    def declared_version(self, contract: Contract) -> Version | None:
        source = self.config.server.version_from
        if source == "server":
            if version := Version.find(as_text(as_object(contract.server_info).get("version"))):
                return version
            raise McpverError("the server reports no version; set one, or change server.version_from")
        if not source:
            return None
        from mcpver.release.store.project_version import read_version

        return read_version(self.folder, source)
